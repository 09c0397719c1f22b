//! Tokens that their format gives away. `formats.txt` lists them, and is indexed at compile time.

mod shape;
#[cfg(test)]
mod tests;

use std::ops::Range;

use super::{randomness, value};
use crate::Validation;
use crate::bytes::{self, DIGIT, RUN};
use crate::search::Search;

static SOURCE: &str = include_str!("formats.txt");

const MOST: usize = 640;
const NONE: u16 = u16::MAX;

/// Places in [`SOURCE`], which need no relocation when the program starts.
#[derive(Clone, Copy)]
struct Format {
    rule: (u16, u16),
    shape: (u16, u16),
    /// The next format on the same chain.
    next: u16,
    /// Where a token has its first literal byte, and that byte.
    probe: (u8, u8),
    /// The first four literal bytes or fewer, and a mask for them.
    start: (u32, u32),
}

impl Format {
    fn rule(&self) -> &'static str {
        &SOURCE[self.rule.0.into()..self.rule.1.into()]
    }

    fn shape(&self) -> &'static [u8] {
        &SOURCE.as_bytes()[self.shape.0.into()..self.shape.1.into()]
    }
}

struct Index {
    formats: [Format; MOST],
    /// A bit for the hash of the first three bytes of each prefix.
    filter: [u64; 1024],
    /// The formats by the hash of their first two bytes.
    chains: [u16; 1024],
    /// The formats that start with a generated part.
    unprefixed: u16,
}

/// The hash of the first three bytes.
const fn hash(bytes: [u8; 4]) -> usize {
    ((u32::from_le_bytes(bytes) << 8).wrapping_mul(0x9e37_79b1) >> 16) as usize
}

static INDEX: Index = {
    let source = SOURCE.as_bytes();
    let blank = Format { rule: (0, 0), shape: (0, 0), next: NONE, probe: (0, 0), start: (0, 0) };
    let mut index = Index { formats: [blank; MOST], filter: [0; 1024], chains: [NONE; 1024], unprefixed: NONE };
    let (mut count, mut end, mut rule) = (0, source.len(), (0, 0));
    // Backwards, so that each chain is in the order of the file.
    while end > 0 {
        let mut start = end - 1;
        while start > 0 && source[start - 1] != b'\n' {
            start -= 1;
        }
        let mut word = start;
        while source[start] != b'#' && word < end - 1 {
            let mut after = word;
            while !source[after].is_ascii_whitespace() {
                after += 1;
            }
            if word == start {
                rule = (word as u16, after as u16);
            } else if after > word {
                index.formats[count] = Format { rule, shape: (word as u16, after as u16), ..blank };
                index.link(count, source.split_at(word).1);
                count += 1;
            }
            word = after + 1;
        }
        end = start;
    }
    index
};

impl Index {
    const fn link(&mut self, number: usize, shape: &[u8]) {
        let head = if shape[0] == b'{' {
            let (length, rest) = shape::number(shape.split_at(2).1);
            self.formats[number].probe = (length as u8, rest[1]);
            &mut self.unprefixed
        } else {
            let mask = u32::MAX >> if shape[2] == b'{' { 16 } else { 8 * (shape[3] == b'{') as u32 };
            self.formats[number].start = (u32::from_le_bytes([shape[0], shape[1], shape[2], shape[3]]) & mask, mask);
            let mut third = 0;
            while third < 128 {
                if shape[2] == third || shape[2] == b'{' && shape::class(shape[3]).has(third) {
                    let bit = hash([shape[0], shape[1], third, 0]);
                    self.filter[bit / 64] |= 1 << (bit % 64);
                }
                third += 1;
            }
            &mut self.chains[hash([shape[0], shape[1], 0, 0]) / 64]
        };
        self.formats[number].next = *head;
        *head = number as u16;
    }

    fn chain(&self, head: u16) -> impl Iterator<Item = &Format> {
        std::iter::successors(self.formats.get(usize::from(head)), |format| self.formats.get(usize::from(format.next)))
    }

    fn prefixed(&self, text: &[u8], at: usize) -> impl Iterator<Item = &Format> {
        let word @ [first, second, ..] = bytes::four(text, at);
        let starts = move |format: &&Format| u32::from_le_bytes(word) & format.start.1 == format.start.0;
        self.chain(self.chains[hash([first, second, 0, 0]) / 64]).filter(starts)
    }
}

/// Whether [`at_word`] could find anything at `at`.
#[inline]
pub(super) fn may_start(text: &[u8], at: usize) -> bool {
    let bit = hash(bytes::four(text, at));
    INDEX.filter[bit / 64] >> (bit % 64) & 1 == 1
}

/// Tries the formats whose prefix could be at `at`.
pub(super) fn at_word(search: &mut Search, at: usize) {
    let at = bytes::after_escape(search.text, at);
    if at >= search.cursor.token_end {
        INDEX.prefixed(search.text, at).any(|format| try_format(search, format, at));
    }
}

/// Tries the formats that have their mark further in.
pub(super) fn at_run(search: &mut Search, at: usize) -> bool {
    let text = search.text;
    let is_marked = |format: &&Format| bytes::at(text, at + usize::from(format.probe.0)) == format.probe.1;
    INDEX.chain(INDEX.unprefixed).filter(is_marked).any(|format| try_format(search, format, at))
}

/// Tries the formats that start with less than 16 token characters and go on at `at`, after a mark such as `$`.
#[inline]
pub(super) fn after_mark(search: &mut Search, at: usize) {
    if matches!(bytes::before(search.text, at), b'$' | b':' | b'|' | b'!') {
        try_short_starts(search, at);
    }
}

fn try_short_starts(search: &mut Search, at: usize) {
    static LEAD: bytes::Set = RUN.with(b"$:|!=,");
    let text = search.text;
    for start in LEAD.start(text, at, 48).max(search.cursor.token_end)..at {
        let is_start = text[start] == b'$' || !bytes::ALNUM.has(bytes::before(text, start));
        if is_start
            && may_start(text, start)
            && INDEX.prefixed(text, start).any(|format| try_format(search, format, start))
        {
            return;
        }
    }
    // A Telegram bot's number has no fixed length.
    let number = DIGIT.start(text, at - 1, 12);
    if let (6.., Ok(found)) = (at - 1 - number, shape::find(b":AA{w32-34}", text, at - 1))
        && is_token(text, &found)
    {
        report(search, "telegram_bot_token", number..found.span.end);
    }
}

fn try_format(search: &mut Search, format: &Format, at: usize) -> bool {
    /// How far a format is followed inside a longer near miss, which may hold any number of prefixes.
    const GLANCE: usize = 256;
    let text = search.text;
    let attempt = |search: &mut Search, text: &[u8]| {
        let found = shape::find(format.shape(), text, at);
        let end = found.as_ref().map_or_else(|&failure| failure, |found| found.span.end);
        search.read(at, end);
        (found.ok().filter(|found| is_token(text, found)), end)
    };
    if at < search.cursor.miss_end && attempt(search, &text[..text.len().min(at + GLANCE)]).0.is_none() {
        return false;
    }
    match attempt(search, text) {
        (Some(found), _) => report(search, format.rule(), found.span),
        (None, end) if end > at + GLANCE => search.cursor.miss_end = end,
        _ => {}
    }
    search.cursor.token_end > at
}

fn is_token(text: &[u8], shape::Match { span, body, marks }: &shape::Match) -> bool {
    let body = &text[body.clone()];
    // The shorter the prefix, the more the rest has to show that it is no identifier, and no part of a blob.
    let is_generated = match marks {
        0..3 => randomness::is_random(body) && !b"+/".contains(&bytes::before(text, span.start)),
        3..6 if is_inside_blob(text, span.start) => false,
        _ if randomness::is_hexadecimal(body) => true,
        3..5 if !bytes::ALNUM.all(body) => randomness::is_random(body),
        _ => randomness::score(body) >= 0 || bytes::ALNUM.all(body) && body.iter().any(u8::is_ascii_digit),
    };
    is_generated && !value::is_stand_in(body)
}

fn report(search: &mut Search, rule: &'static str, mut span: Range<usize>) {
    span.end -= usize::from(search.text[span.end - 1] == b'.' && rule != "password_hash");
    search.cursor.token_end = span.end;
    search.secret(rule, span, Validation::Format);
}

fn is_inside_blob(text: &[u8], at: usize) -> bool {
    let lead = &text[bytes::BASE64.start(text, at, 32)..at];
    lead.len() == 32 && lead.iter().filter(|byte| byte.is_ascii_uppercase()).count() >= 6
}

/// Has even a terminal hold back the last word, if it starts with a vendor's prefix.
pub(super) fn hold_unfinished(search: &mut Search) {
    let text = search.text;
    for at in (bytes::TOKEN.start(text, text.len(), 2048)..text.len()).filter(|&at| bytes::starts_word(text, at)) {
        let is_open = |format: &Format| {
            let prefix = format.shape().split(|byte| b"{<".contains(byte)).next().unwrap_or_default();
            let end = shape::find(format.shape(), text, at).map_or_else(|failure| failure, |found| found.span.end);
            // People type the short ones as parts of words, and wait for the echo.
            text[at..].starts_with(prefix)
                && end == text.len()
                && (prefix.len() > 3 || text.len() - at >= 8 || prefix == b"sk-")
        };
        if INDEX.prefixed(text, at).any(is_open) {
            return search.read_token(at, text.len());
        }
    }
}
