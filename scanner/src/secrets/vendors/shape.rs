//! The notation of `formats.txt`: literal text, and parts such as `{a36}`, `{h32-64}` or `{w20+}`.

use std::ops::{Range, RangeInclusive};

use crate::bytes::{self, ALNUM, BASE64, DIGIT, HEX, LETTER, PADDING, Set, TOKEN, URL_SAFE};
use crate::secrets::LONGEST;

static LOWER_DIGIT: Set = bytes::LOWER.with(b"0123456789");
static UPPER_DIGIT: Set = DIGIT.with(b"ABCDEFGHIJKLMNOPQRSTUVWXYZ");
static GROUPED_HEX: Set = HEX.with(b"-");
static DOTTED: Set = URL_SAFE.with(b".");
static CRYPT: Set = ALNUM.with(b"./");

pub(super) enum Part {
    Literal(u8),
    Run(&'static Set, RangeInclusive<usize>),
    /// `<`: what comes before stays visible.
    Start,
}

pub(super) fn parts(mut shape: &[u8]) -> impl Iterator<Item = Part> {
    std::iter::from_fn(move || {
        let (&first, rest) = shape.split_first()?;
        shape = rest;
        Some(match first {
            b'<' => Part::Start,
            b'{' => {
                let (least, after) = number(&rest[1..]);
                let (most, after) = match after {
                    [b'+', after @ ..] => (LONGEST, after),
                    [b'-', after @ ..] => number(after),
                    _ => (least, after),
                };
                shape = &after[1..];
                Part::Run(class(rest[0]), least..=most)
            }
            literal => Part::Literal(literal),
        })
    })
}

pub(super) const fn number(mut text: &[u8]) -> (usize, &[u8]) {
    let mut number = 0;
    while let [digit @ b'0'..=b'9', rest @ ..] = text {
        (number, text) = (number * 10 + (*digit - b'0') as usize, rest);
    }
    (number, text)
}

pub(super) const fn class(letter: u8) -> &'static Set {
    match letter {
        b'a' => &ALNUM,
        b'b' => &BASE64,
        b'c' => &CRYPT,
        b'd' => &DIGIT,
        b'g' => &GROUPED_HEX,
        b'h' => &HEX,
        b'l' => &LOWER_DIGIT,
        b'p' => &DOTTED,
        b'u' => &UPPER_DIGIT,
        b'w' => &URL_SAFE,
        b'z' => &LETTER,
        _ => &TOKEN,
    }
}

pub(super) struct Match {
    pub span: Range<usize>,
    /// The longest generated part.
    pub body: Range<usize>,
    /// How many literal characters it has.
    pub marks: usize,
}

/// Matches `shape` at `at`, with each part as long as it can be. A failure says where it was.
pub(super) fn find(shape: &[u8], text: &[u8], at: usize) -> Result<Match, usize> {
    let (mut span, mut body, mut marks) = (at..at, at..at, 0);
    for part in parts(shape) {
        match part {
            Part::Start => (span.start, body) = (span.end, at..at),
            Part::Literal(byte) if bytes::at(text, span.end) == byte => (span.end, marks) = (span.end + 1, marks + 1),
            Part::Literal(_) => return Err(span.end),
            Part::Run(set, lengths) => {
                let run = span.end..set.end(text, span.end, *lengths.end());
                if run.len() < *lengths.start() {
                    return Err(run.end);
                }
                span.end = if set.has(b'+') { PADDING.end(text, run.end, 2) } else { run.end };
                body = if run.len() > body.len() { run } else { body };
            }
        }
    }
    if ALNUM.has(bytes::at(text, span.end)) && body.len() < LONGEST {
        Err(span.end)
    } else {
        Ok(Match { span, body, marks })
    }
}
