//! People's names in alphabetic scripts. A title or a label makes any capitalised words a name; a weaker cue needs a
//! known given name too. In loose mode the given name is enough.

use super::vocabulary::{ACTS, COMMON, EMPLOYER, FIRM, GIVEN, INTRODUCES, NAME_KIND, PARTICLE, PERSON, TITLE, WORDS};
use super::word::{Word, continues_as_code};
use super::{Scan, chinese, context, organisation};
use crate::{Category, Validation, bytes};

const MOST_WORDS: usize = 5;

/// Words that could be one name.
struct Run {
    end: usize,
    words: usize,
    /// It starts with a given name, or has an initial in the middle.
    is_likely: bool,
}

impl Run {
    fn read(text: &[u8], first: &Word, any_case: bool) -> Option<Self> {
        let mut run = None::<Self>;
        let (mut next, mut words, mut has_initial) = (Some(first.clone()), 0, false);
        while let Some(word) = next.take().filter(|word| words < MOST_WORDS && !continues_as_code(text, word.end)) {
            let is_initial = word.is_initial(text);
            let is_plain = !word.has(COMMON | TITLE | FIRM)
                || words == 0 && word.has(GIVEN)
                || has_initial && !word.has(TITLE | FIRM) && first.has(GIVEN) && words == 2;
            let is_part = (word.is_capitalised || any_case) && is_plain && !is_camel_case(word.bytes(text));
            if !(is_initial || is_part || words > 0 && word.has(PARTICLE)) {
                break;
            }
            words += 1;
            has_initial |= is_initial && words > 1;
            if is_part && !is_initial {
                let is_given = first.has(GIVEN) && (words > 1 || !first.has(COMMON));
                run = Some(Self {
                    end: word.end,
                    words,
                    is_likely: is_given || has_initial && text[first.start + 1] != b' ' && has_dot(text, first, &word),
                });
            }
            next = Word::after(text, word.end + usize::from(is_initial && bytes::at(text, word.end) == b'.'));
        }
        run.filter(|run| run.words > 1 || !first.has(COMMON))
    }
}

fn has_dot(text: &[u8], first: &Word, last: &Word) -> bool {
    first.gap(text, last).contains(&b'.')
}

/// `HttpClient` is, and `McDonald`, `DeShawn` and `MacLeod` are not.
fn is_camel_case(word: &[u8]) -> bool {
    word.windows(2).skip(3).any(|pair| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase())
}

pub(super) fn find(scan: &mut Scan, word: &Word, previous: Option<&Word>) {
    let text = scan.text;
    let previous = previous.filter(|previous| previous.has(TITLE | PERSON | INTRODUCES));
    let is_followed = bytes::at(text, word.end) == b' ' && !bytes::at(text, word.end + 1).is_ascii_lowercase();
    if !word.has(GIVEN) && (word.has(COMMON) || previous.is_none() && !is_followed) {
        return;
    }
    let Some(run) = Run::read(text, word, false) else { return };
    let is_whole = run.words > 1 && word.bytes(text).iter().any(u8::is_ascii_lowercase);
    let is_introduced = previous.is_some_and(|previous| {
        let gap = previous.gap(text, word);
        if previous.has(TITLE) {
            // `MS` and `ms` are not titles.
            let title = previous.bytes(text);
            matches!(gap, b" " | b". ")
                && (previous.is_capitalised && title[1].is_ascii_lowercase() || title.starts_with(b"mr"))
        } else if previous.labels(text, word) {
            run.is_likely || is_whole && (previous.has(PERSON) || previous.is(text, "by"))
        } else {
            matches!(gap, b" " | b", ") && run.is_likely
        }
    });
    let acts =
        || run.is_likely && Word::after(text, run.end).is_some_and(|verb| verb.has(ACTS) && !verb.is_capitalised);
    let is_cued = is_introduced || acts() || (is_whole || run.is_likely) && has_mailbox(text, run.end);
    if (is_cued || scan.options.loose_names && run.is_likely) && !context::in_notice(text, word.start) {
        scan.report(Category::Name, "name", word.start..run.end, Validation::Context);
    }
}

/// Whether ` <ann@example.com>` follows.
fn has_mailbox(text: &[u8], end: usize) -> bool {
    let rest = text[end..].strip_prefix(b"\"").unwrap_or(&text[end..]);
    let inside = rest.strip_prefix(b" <").unwrap_or_default().iter().take(64);
    inside.take_while(|byte| byte.is_ascii_graphic() && **byte != b'>').any(|&byte| byte == b'@')
}

/// Finds the value of the key or phrase whose `name` is at `at`: `"last_name": "Lee"`, `my name is Ann`.
pub(super) fn after_key(scan: &mut Scan, at: usize) {
    let text = scan.text;
    static GAP: bytes::Set = bytes::Set::of(b" \t\"'\\:=?>");
    let is_phrase = bytes::begins(&text[at + 4..], " is ");
    let key_end = at + if is_phrase { 7 } else { 4 };
    let start = GAP.end(text, key_end, 12);
    let gap = &text[key_end..start];
    let start = if text[start..].starts_with("：".as_bytes()) { start + 3 } else { start };
    if !is_phrase && !gap.iter().any(|byte| b":=?>".contains(byte)) && start == key_end + gap.len() {
        return;
    }
    let qualifier_end = at - usize::from(b" _-".contains(&bytes::before(text, at)));
    let qualifier = &text[context::word_start(text, qualifier_end, at.saturating_sub(16))..qualifier_end];
    let roles = if qualifier.eq_ignore_ascii_case(b"user") { 0 } else { WORDS.roles(qualifier) };
    if bytes::at(text, start) >= 0xe3 {
        return chinese::after_key(scan, start, roles & (NAME_KIND | PERSON) != 0);
    }
    let is_quoted = matches!(gap.last(), Some(b'"' | b'\'' | b'>'));
    let any_case = roles & NAME_KIND != 0 && (is_quoted || is_phrase && qualifier.eq_ignore_ascii_case(b"my"));
    if !any_case && bytes::at(text, start).is_ascii_lowercase() {
        return;
    }
    let Some(word) = Word::at(text, start) else { return };
    if roles & EMPLOYER != 0 && (is_quoted || is_phrase || bytes::before(text, at) == b' ') {
        return organisation::named(scan, &word);
    }
    let Some(run) = Run::read(text, &word, any_case) else { return };
    let is_closed = !is_quoted || b"\"'\\<,".contains(&bytes::at(text, run.end));
    let is_prose = is_phrase || bytes::before(text, at) == b' ';
    let is_form_field = qualifier.is_empty()
        && text[at] == b'N'
        && gap.starts_with(b":")
        && bytes::at(text, run.end).is_ascii_control();
    let is_name = match roles {
        _ if roles & NAME_KIND != 0 => is_quoted || is_prose || run.is_likely || run.words > 1,
        _ if roles & PERSON != 0 => run.is_likely || run.words > 1,
        _ => run.is_likely || is_form_field && run.words > 1,
    };
    if is_name && is_closed {
        scan.report(Category::Name, "name", start..run.end, Validation::Context);
    }
}
