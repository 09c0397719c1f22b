//! Reads text as the characters that it stands for, and hashes them. Building and matching share this.

use encoding_rs::GB18030;

use crate::bytes;
use crate::letters::{char_at, hex, is_letter, narrow};

/// A way to read the character at a position, with its length.
pub(super) type Reader = fn(&[u8], usize) -> (char, usize);

/// The bytes that can begin an escape.
pub(super) const OPENERS: &[u8; 3] = b"\\%<";

/// Reads UTF-8, and the escapes of JSON, URLs, Python, R and git.
#[inline(always)]
pub(super) fn unicode(text: &[u8], at: usize) -> (char, usize) {
    match bytes::at(text, at) {
        b'\t' => (' ', 1),
        b'\r' => ('\n', 1),
        b'\\' | b'%' | b'<' | 0x80.. => unusual(text, at),
        byte => (byte.into(), 1),
    }
}

fn unusual(text: &[u8], at: usize) -> (char, usize) {
    let (character, length) = escaped(&text[at..]).unwrap_or_else(|| char_at(text, at));
    (if character == '’' { '\'' } else { narrow(character) }, length)
}

fn escaped(text: &[u8]) -> Option<(char, usize)> {
    match *text {
        [0x80..=0xff, ..] => None,
        [b'\\', quote @ (b'"' | b'\'' | b'/'), ..] => Some((quote.into(), 2)),
        [b'<', b'U', b'+', a, b, c, d, b'>', ..] => Some((char::from_u32(hex(&[a, b, c, d])?)?, 8)),
        [b'\\', b'u', ..] | [b'\\', b'\\', b'u', ..] => {
            let (first, length) = code_unit(text)?;
            let second = code_unit(&text[length..]).map(|(second, _)| second);
            let character = char::decode_utf16([first].into_iter().chain(second)).next()?.ok()?;
            Some((character, length * character.len_utf16()))
        }
        _ => {
            let (first, width) = escaped_byte(text)?;
            let later = |index: usize| text.get(index * width..).and_then(escaped_byte).map_or(0, |(byte, _)| byte);
            let (character, length) = bstr::decode_utf8([first, later(1), later(2), later(3)]);
            Some((character?, length * width))
        }
    }
}

/// `\uXXXX`, whose backslash is doubled in JSON inside JSON.
fn code_unit(text: &[u8]) -> Option<(u16, usize)> {
    let digits = text.strip_prefix(b"\\u").or_else(|| text.strip_prefix(b"\\\\u"))?;
    Some((hex(digits.get(..4)?)? as u16, text.len() - digits.len() + 4))
}

fn escaped_byte(text: &[u8]) -> Option<(u8, usize)> {
    match *text {
        [b'%', high, low, ..] => Some((hex(&[high, low])? as u8, 3)),
        [b'\\', b'x', high, low, ..] => Some((hex(&[high, low])? as u8, 4)),
        [b'\\', a @ b'2'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', ..] => {
            Some(((a & 3) << 6 | (b & 7) << 3 | c & 7, 4))
        }
        _ => None,
    }
}

pub(super) fn gb18030(text: &[u8], at: usize) -> (char, usize) {
    if bytes::at(text, at).is_ascii() {
        return unicode(text, at);
    }
    let length = if bytes::at(text, at + 1).is_ascii_digit() { 4 } else { 2 };
    let decoded =
        text.get(at..at + length).and_then(|code| GB18030.decode_without_bom_handling_and_without_replacement(code));
    decoded.and_then(|text| text.chars().next()).map_or(('\n', 1), |character| (narrow(character), length))
}

/// A token is a run of one of the first two classes, or a single other character.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Class {
    Latin,
    Alphabetic,
    Other,
}

#[inline(always)]
pub(super) fn class(character: char) -> Class {
    match character {
        '\0'..='\x7f' if bytes::ALNUM.has(character as u8) => Class::Latin,
        _ if character.is_ascii() || !is_letter(character) => Class::Other,
        ..='\u{24f}' | '\u{300}'..='\u{36f}' | '\u{1e00}'..='\u{1eff}' => Class::Latin,
        _ => Class::Alphabetic,
    }
}

#[inline(always)]
pub(super) fn fold(character: char) -> char {
    match character {
        '\0'..='\x7f' | '\u{2000}'.. => character.to_ascii_lowercase(),
        'ς' => 'σ',
        _ => character.to_lowercase().next().unwrap_or(character),
    }
}

/// The hash of some characters. Stored tables depend on it. It need not resist attack, since they are encrypted.
#[derive(Clone, Copy)]
pub(super) struct Hash(pub u64);

impl Hash {
    pub const EMPTY: Self = Self(0x243f_6a88_85a3_08d3);

    #[inline(always)]
    pub fn add(&mut self, character: char) {
        let product = u128::from(self.0 ^ u64::from(fold(character))) * 0x9e37_79b9_7f4a_7c15;
        self.0 = product as u64 ^ (product >> 64) as u64;
    }
}

/// Steps through a line a token at a time. Any run of spaces counts as one.
pub(super) struct Tokens<'a> {
    text: &'a [u8],
    read: Reader,
    /// The end of the last token, and the hash of everything up to there.
    pub end: usize,
    pub hash: Hash,
    pub count: usize,
    /// The last token's length in characters, and whether it had a digit.
    pub length: usize,
    pub has_digit: bool,
}

impl<'a> Tokens<'a> {
    pub fn new(text: &'a [u8], start: usize, read: Reader) -> Self {
        Self { text, read, end: start, hash: Hash::EMPTY, count: 0, length: 0, has_digit: false }
    }

    /// Takes the next token, unless it is over `longest`. `hump` hears of each place in it where a word could end.
    #[inline(always)]
    pub fn advance(&mut self, longest: usize, mut hump: impl FnMut(Hash, usize)) -> bool {
        let (mut at, mut next) = (self.end, (self.read)(self.text, self.end));
        while next.0 == ' ' && at - self.end < 32 {
            at += next.1;
            next = (self.read)(self.text, at);
        }
        if matches!(next.0, '\n' | ' ') {
            return false;
        }
        if at > self.end {
            self.hash.add(' ');
        }
        let kind = class(next.0);
        (self.length, self.has_digit) = (0, false);
        loop {
            let (character, width) = next;
            self.hash.add(character);
            (at, self.length, self.has_digit) =
                (at + width, self.length + 1, self.has_digit | character.is_ascii_digit());
            if kind == Class::Other {
                break;
            }
            next = (self.read)(self.text, at);
            if class(next.0) != kind {
                break;
            }
            if is_hump(character, next.0) {
                hump(self.hash, at);
            }
            if self.length >= longest {
                return false;
            }
        }
        (self.end, self.count) = (at, self.count + 1);
        true
    }

    /// Whether the table says, at this many tokens, if any value goes on. Saying so at each would triple its size.
    pub fn is_checkpoint(&self) -> bool {
        (self.count + 1).is_power_of_two()
    }
}

/// As in `acme|Client`, `acme|2024` and `2024|acme`.
#[inline(always)]
pub(super) fn is_hump(before: char, after: char) -> bool {
    before.is_ascii_lowercase() && after.is_ascii_uppercase() || before.is_ascii_digit() != after.is_ascii_digit()
}
