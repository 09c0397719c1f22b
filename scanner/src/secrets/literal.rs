//! Reads the value that follows a name.

use std::ops::Range;

use super::LONGEST;
use super::name::NAME;
use crate::bytes::{self, BLANK, Set};
use crate::search::Search;

/// How much of a value without quotes is read to judge it. Such values can overlap, so this bounds the time.
pub(super) const SAMPLE: usize = 256;

/// The length of the quote at `at`, with the backslashes of the strings that it is nested in.
#[inline]
pub(super) fn quote_length(text: &[u8], at: usize) -> usize {
    static BACKSLASH: Set = Set::of(b"\\");
    let mark = if bytes::at(text, at) == b'\\' { BACKSLASH.end(text, at, 7) } else { at };
    match bytes::at(text, mark) {
        b'"' | b'\'' | b'`' => mark + 1 - at,
        b'&' if text[at..].starts_with(b"&quot;") => 6,
        _ => 0,
    }
}

/// The inside of the quotes that open at `at`, if they close on the same line.
pub(super) fn quoted(search: &mut Search, mut at: usize) -> Option<Range<usize>> {
    let text = search.text;
    let quote = &text[at..at + quote_length(text, at)];
    if text[at..].starts_with(b"\"\"\"") || text[at..].starts_with(b"'''") {
        at += 2;
    }
    let start = at + quote.len();
    let end = match quote {
        [] => return None,
        [mark] => bytes::closing_quote(text, start, *mark, LONGEST),
        _ => {
            let closes = |end: &usize| text[*end..].starts_with(quote) && text[end - 1] != b'\\';
            let limit = text.len().min(start + LONGEST);
            (start..limit).find(|end| closes(end) || b"\r\n".contains(&text[*end])).unwrap_or(limit)
        }
    };
    search.read(start, end);
    text[end..].starts_with(quote).then_some(start..end)
}

/// The value without quotes at `start`, less the punctuation of what surrounds it.
pub(super) fn bare(text: &[u8], start: usize) -> Range<usize> {
    bare_within(text, start, SAMPLE)
}

/// Where the value ends of which `span` may be only a sample.
pub(super) fn rest(text: &[u8], span: &Range<usize>) -> usize {
    if span.len() == SAMPLE { bare_within(text, span.start, LONGEST).end.max(span.end) } else { span.end }
}

fn bare_within(text: &[u8], start: usize, most: usize) -> Range<usize> {
    let (mut end, mut depth) = (start, 0usize);
    while end < start + most {
        match bytes::at(text, end) {
            // From 0xe2 on come typographic marks, and scripts that put no space before the next word.
            ..=b' ' | b'"' | b'\'' | b'`' | 0x7f | 0xe2.. => break,
            b'\\' if b"\\\"'nrtu".contains(&bytes::at(text, end + 1)) => break,
            // The end of a sentence in a manual page.
            b'\\' if matches!(text[end..], [_, b'&', b'.'] | [_, b'&', b'.', 0..=b' ', ..]) => break,
            b'<' if bytes::at(text, end + 1) == b'/' => break,
            b'&' if text[end..].starts_with(b"&quot;") => break,
            b',' | b';' | b'&' if starts_field(text, end + 1) => break,
            b'(' | b'[' | b'{' | b'<' => depth += 1,
            b')' | b']' | b'}' | b'>' if depth > 0 => depth -= 1,
            b')' | b']' | b'}' | b'>' if !bytes::ALNUM.has(bytes::at(text, end + 1)) => break,
            _ => {}
        }
        end += 1;
    }
    if end == start + most {
        return start..end;
    }
    static TRAILING: Set = Set::of(b",;:\\");
    let end = TRAILING.start(text, end, end - start);
    start..end - usize::from(end > start + 1 && text[end - 1] == b'.' && text[end - 2] != b'.')
}

fn starts_field(text: &[u8], at: usize) -> bool {
    let end = NAME.end(text, at, 48);
    let is_two_words = text[at - 1] == b';' && bytes::at(text, end) == b' ' && bytes::at(text, at).is_ascii_uppercase();
    end > at && (b"=:".contains(&bytes::at(text, end)) || is_two_words || text[at..].starts_with(b"amp;"))
}

/// Whether nothing but a comment follows the value `span` on its line.
pub(super) fn ends_line(search: &mut Search, span: &Range<usize>) -> bool {
    let next = BLANK.end(search.text, span.end, 64);
    search.read(span.start, next);
    matches!(bytes::at(search.text, next), b'\n' | b'\r' | b'#') || search.text[next..].starts_with(b"\\n")
}

/// Whether nothing but indentation, or the prefix that `diff` or `grep` gives a line, comes before `at`.
pub(super) fn starts_line(text: &[u8], at: usize) -> bool {
    static LEAD: Set = BLANK.with(b"-+#");
    let start = LEAD.start(text, at, 64);
    let lead = &text[..start];
    matches!(lead, [] | [.., b'\n' | b'\r' | 0] | [.., b'\\', b'n'] | [.., b'0'..=b'9', b':'] | [.., 0xef, 0xbb, 0xbf])
        || start < at && text[start] == b'\t' && lead.last().is_some_and(u8::is_ascii_digit)
}
