//! Passwords that no syntax ties to a name: they stand somewhere after a word for one, and look the part.

use std::ops::Range;

use super::lexicon::{self, Role};
use super::name::Strength;
use super::value::{self, Form};
use super::{randomness, style};
use crate::bytes::{self, ALNUM, BLANK, Set};
use crate::search::Search;
use crate::{Validation, placeholder};

/// How far after the word a password may start, and how many line ends may come between.
const REACH: usize = 100;
const LINES: usize = 3;

static TYPED: Set = ALNUM.with(b"_-.!@#$%^&*+?~");
static STOPS: Set = TYPED.with(b"\n[");

/// Tries the words after the one that ends at `from`.
pub(super) fn after(search: &mut Search, from: usize) {
    let text = search.text;
    // In Chinese, mostly no four bytes in a row are from `!` to 0x7f. The sum sets the top bit from `!` on.
    let is_typed = |four: u32| four.wrapping_add(0x5f5f_5f5f) & !four & 0x8080_8080 == 0x8080_8080;
    let is_foreign = |rest: &[u8; REACH + 12]| {
        !rest.as_chunks().0.iter().fold(false, |any, four| any | is_typed(u32::from_le_bytes(*four)))
    };
    if text[from..].first_chunk().is_some_and(is_foreign) {
        return;
    }
    let limit = text.len().min(from + REACH);
    let (mut at, mut lines, mut has_ended) = (from, 0, false);
    while let Some(skipped) = text.get(at..limit).and_then(|rest| rest.iter().position(|&byte| STOPS.has(byte))) {
        at += skipped;
        match text[at] {
            b'\n' if lines == LINES || has_ended => return,
            b'\n' => (lines, has_ended, at) = (lines + 1, !goes_on(&text[from..at]), at + 1),
            b'[' if placeholder::length(&text[at..]).is_some() => return,
            b'[' => at += 1,
            _ => {
                let word = at..TYPED.end(text, at, 72);
                search.read(at, word.end);
                at = word.end;
                if let Some(span) = (word.len() >= 7).then(|| password(text, from, word, has_ended)).flatten() {
                    return search.secret("password", span, Validation::Context);
                }
            }
        }
    }
    search.read(text.len(), from + REACH - 1);
}

/// The same after a name that ends with a word for a password.
pub(super) fn after_name(search: &mut Search, span: Range<usize>) {
    let (before, name, rest) = (&search.text[..span.start], &search.text[span.clone()], &search.text[span.end..]);
    let speaks_of_one = match lexicon::words(name).next().map(|(_, word)| lexicon::role(word)) {
        // In FTP and POP, and not the verdict on a test.
        _ if name == b"PASS" => before[span.start.saturating_sub(120)..].windows(5).any(|word| word == b"USER "),
        Some(Role::Password) => true,
        Some(Role::Pass) => name.contains(&b'_') && !rest.starts_with(b"(") || name == b"pw",
        Some(Role::Token) => name == b"AUTH" || lexicon::is_among!(name, "creds credentials"),
        // Java's key store.
        _ => bytes::ends(name, "store") && rest.starts_with(b".load("),
    };
    if speaks_of_one {
        after(search, span.end);
    }
}

/// The same after a word such as `login`, where a password is what follows `USER / `.
pub(super) fn after_user(search: &mut Search, from: usize) {
    let line = &search.text[from..bytes::line_end(search.text, from, REACH / 2)];
    if let Some(slash) = line.windows(3).position(|mark| mark == b" / ") {
        after(search, from + slash + 2);
    }
}

/// Whether what has followed the word leaves its value to the next line.
fn goes_on(rest: &[u8]) -> bool {
    matches!(
        rest.trim_ascii_end(),
        [] | [b'"' | b'>']
            | [b'"', .., b',']
            | [.., b':' | b'?' | b'{' | b'|']
            | [.., b':', b'"']
            | [.., 0xef, 0xbc, 0x9a | 0x9f]
    )
}

/// Once the statement with the word `has_ended`, only an answer counts: a line that holds nothing else.
fn password(text: &[u8], from: usize, mut span: Range<usize>, has_ended: bool) -> Option<Range<usize>> {
    let (before, after) = (bytes::before(text, span.start), bytes::at(text, span.end));
    let gap = &text[from..span.start];
    let lead = &gap[memchr::memrchr(b'\n', gap).map_or(0, |at| at + 1)..];
    let is_alone = lead.len() < gap.len() && BLANK.all(lead) && b"\r\n".contains(&after);
    let is_quoted = b"\"'`".contains(&before) && (after == before || after == b'\\');
    let is_apart = |byte: u8| byte <= b' ' || byte >= 0xe2 || (0x80..0xc0).contains(&byte);
    let is_in_prose = || {
        (is_apart(before) || b">:".contains(&before))
            && (is_apart(after) || b",<\"'".contains(&after))
            && !lead.iter().any(|byte| b"=(){};".contains(byte))
    };
    if !(is_alone || (!has_ended || lead.ends_with(b"value: ")) && (is_quoted || is_in_prose())) {
        return None;
    }
    span.end -= usize::from(!is_quoted && b".?".contains(&text[span.end - 1]));
    let value = &text[span.clone()];
    let looks_the_part = style::stands_out(value) || is_alone && value.len() >= 20 && randomness::is_random(value);
    let is_about_another = || {
        let label = lexicon::words(lead).next().filter(|(at, word)| lead.len() - at - word.len() <= 4);
        label.is_some_and(|(_, word)| {
            lexicon::role(word) == Role::Label
                || lexicon::is_among!(word, "for of user login host database db bug issue")
        })
    };
    let is_secret = || !bytes::begins(value, "test") && value::is_secret(value, Strength::Password, Form::Quoted);
    (looks_the_part && !is_about_another() && is_secret()).then_some(span)
}
