//! The syntax between a name and its value.

use super::lexicon;
use super::literal::quote_length;
use super::value::Form;
use crate::bytes::{self, BLANK, Set, WORD};
use crate::search::Search;

/// What ties a value to its name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Tie {
    /// `=` with no space around it.
    Equals,
    /// Any other assignment, or a colon.
    Operator,
    /// A call, a comparison or a default, where only a string in quotes counts.
    Argument,
    /// A comma or a method, after which a string may well be about something else.
    Loose,
    /// The `>` that ends a tag.
    Element,
    Space,
    /// A colon at the end of the line before.
    NextLine,
}

/// What follows the name that ends at `end`, and where its value would start.
#[inline]
pub(super) fn tie(text: &[u8], end: usize) -> Option<(Tie, usize)> {
    static CLOSER: Set = Set::of(b"]*");
    let closed = end + quote_length(text, end.min(text.len()));
    let at = BLANK.end(text, CLOSER.end(text, closed, 2), 40);
    let (tie, length) = match text.get(at..)? {
        [b'=' | b'!', b'=', b'=', ..] | [b'?', b'?', b'=', ..] | [b'|', b'|', b'=', ..] => (Tie::Argument, 3),
        [b'=' | b'!', b'=', ..] | [b'|', b'|', ..] | [b'?', b'?', ..] => (Tie::Argument, 2),
        [b':', b':', b':', b'=', ..] => (Tie::Operator, 4),
        [b':', b':', b'=', ..] => (Tie::Operator, 3),
        [b':', b':', ..] | [b':', b'/', b'/', ..] => return None,
        [b':', b'-', ..] if at == end => (Tie::Equals, 2),
        [b':', b'*', b'*', b' ', ..] | [0xef, 0xbc, 0x9a, ..] => (Tie::Operator, 3),
        [b'=', b'>', ..] | [b':' | b'?' | b'.' | b'+', b'=', ..] | [b'<', b'-', ..] | [b'-', b'>', b' ', ..] => {
            (Tie::Operator, 2)
        }
        [b'=', next, ..] if at == end && !BLANK.has(*next) => (Tie::Equals, 1),
        [b'%', b'3', b'D' | b'd', ..] => (Tie::Equals, 3),
        [b'=' | b':', ..] => (Tie::Operator, 1),
        [b'[', b']', b' ', b'=', ..] => (Tie::Operator, 4),
        [b'|' | b'-', b' ', ..] if at > end => (Tie::Space, 1),
        [b'>', ..] if at == closed => (Tie::Element, 1),
        [b',', ..] if closed > end && text[at..].starts_with(b", default=") => (Tie::Argument, 10),
        [b',', ..] if closed > end => (Tie::Argument, 1),
        [b',', b' ', b'<', b'<', ..] if at == end => (Tie::Loose, 4),
        [b',', ..] if at == end => (Tie::Loose, 1),
        [b'(' | b'{', ..] if at == end => (Tie::Argument, 1),
        [b'.', ..] | [b')', b'.', ..] if at == closed => (Tie::Loose, method_length(&text[at..])?),
        [_, ..] if at > closed && closed == end => (Tie::Space, 0),
        _ => return None,
    };
    let mut value = BLANK.end(text, at + length, 40);
    if tie == Tie::Operator && matches!(text[value..], [b'&', b'a'..=b'z', ..] | [b'!', b'!', ..]) && text[at] == b':' {
        // An anchor or a tag in YAML, unless it is a type.
        let after = WORD.end(text, value + 2, 24);
        value = if matches!(text[after..], [b' ', next, ..] if next != b'=') { after + 1 } else { value };
    }
    let first = bytes::at(text, value);
    let is_possible = if matches!(tie, Tie::Argument | Tie::Loose) {
        quote_length(text, value) > 0
    } else {
        first.is_ascii_graphic()
    };
    let opens_block = matches!(text[value..], [b'{', ..] if closed > end)
        || matches!(text[value..], [b'|' | b'>', b'-' | b'\r' | b'\n', ..] | [b'|' | b'>']);
    (is_possible && !opens_block).then_some((tie, value))
}

/// The length of `.equals(` or `).send_keys(`, which compare or fill in what comes before them.
fn method_length(text: &[u8]) -> Option<usize> {
    let start = 1 + usize::from(text[0] == b')');
    let end = WORD.end(text, start, 12);
    let fills = || lexicon::is_among!(&text[start..end], "equals assign type fill send_keys sendkeys settext val tobe");
    (bytes::at(text, end) == b'(' && fills()).then_some(end + 1)
}

/// Where a string starts that comes after a type, a prefix or a constructor, as in `&str = "`, `b"` or `Some("`.
pub(super) fn opening_quote(text: &[u8], at: usize) -> Option<(usize, Form)> {
    static LEAD: Set = WORD.with(b"&:.[]<>?!@");
    let skipped = ["&'static ", "new "].iter().find(|word| text[at..].starts_with(word.as_bytes()));
    let at = at + skipped.map_or(0, |word| word.len());
    let end = LEAD.end(text, at, 40);
    let end = end + if text[end..].starts_with(b" | None") { 7 } else { 0 };
    match bytes::at(text, end) {
        // No type or constructor has such a mark inside a word, so this is the value itself.
        _ if text[at..end].windows(3).any(|it| b"!@".contains(&it[1]) && WORD.has(it[0]) && WORD.has(it[2])) => None,
        b'"' | b'\'' if lexicon::is_among!(&text[at..end], "b r u l n br rb") || &text[at..end] == b"@" => {
            Some((end, Form::Quoted))
        }
        b' ' if end > at && text[at] != b'[' && text[end..].starts_with(b" = ") => Some((end + 3, Form::Quoted)),
        b'(' if !text[at..end].contains(&b'.')
            || text[at].is_ascii_uppercase()
            || text[..end].ends_with(b".String") =>
        {
            Some((end + 1, Form::Argument))
        }
        _ => None,
    }
    .filter(|&(quote, _)| quote_length(text, quote) > 0)
}

/// Where the value starts if tags, attributes or a line end come between it and the name that ends at `end`.
pub(super) fn distant(search: &mut Search, name_start: usize, end: usize) -> Option<(Tie, usize)> {
    const ROUTES: [(&[&str], Tie); 12] = [
        (&["</key>", "<string>"], Tie::Element),
        (&["\"", "{", "default", "="], Tie::Operator),
        (&["\"", "{", "type", "=", "string", "default", "="], Tie::Operator),
        (&["\"", ":", "{", "\"value\"", ":"], Tie::Operator),
        (&[":", "|-"], Tie::NextLine),
        (&[":", "|"], Tie::NextLine),
        (&[":", ">-"], Tie::NextLine),
        (&["="], Tie::NextLine),
        (&["("], Tie::NextLine),
        (&[">"], Tie::NextLine),
        (&["\"", ":"], Tie::NextLine),
        (&[":"], Tie::NextLine),
    ];
    static SPACE: Set = BLANK.with(b"\r\n");
    static ATTRIBUTES: Set = bytes::RUN.with(b" \"=:#");
    let text = search.text;
    let mut follow = |route: &[&str], start: usize| {
        route.iter().try_fold(start + usize::from(text[start..].starts_with(b" =")), |at, step| {
            let alike = text[at..].iter().zip(step.as_bytes()).take_while(|(byte, wanted)| byte == wanted).count();
            let next = if alike == step.len() { SPACE.end(text, at + alike, 48) } else { at + alike };
            search.read(text.len(), next);
            (alike == step.len() && next < text.len()).then_some(next)
        })
    };
    let tag_end = ATTRIBUTES.end(text, end, 160);
    let is_tag = b"<:".contains(&bytes::before(text, name_start)) || text[..name_start].ends_with(b"name=\"");
    let found = if is_tag && tag_end > end && bytes::at(text, tag_end) == b'>' {
        (Tie::Element, follow(&[">", "<value>"], tag_end).unwrap_or(tag_end + 1))
    } else {
        let (tie, at) = ROUTES.iter().find_map(|(route, tie)| Some((*tie, follow(route, end)?)))?;
        (tie != Tie::NextLine || BLANK.has(text[at - 1]) && text[end..at].contains(&b'\n')).then_some((tie, at))?
    };
    // The value's line may still be coming.
    search.read(text.len(), bytes::line_end(text, found.1, crate::stream::REACH));
    Some(found)
}
