//! What the words around a value say that it is.

use super::lexicon::Roles;
use super::vocabulary::{FILLER, WORDS};
use crate::letters::{char_before, is_han, is_letter, seen_before};
use crate::{bytes, placeholder};

const REACH: usize = 72;

/// The roles of the words before a position, nearest first. `phoneNumber` is two words, and so is `phone_number`.
struct Cues<'a> {
    text: &'a [u8],
    at: usize,
    floor: usize,
    /// A label may stand on the line above a value that begins its own.
    may_leave_line: bool,
    /// How many more digits may be passed. Beyond another number, a cue is that number's.
    digits: usize,
}

impl Iterator for Cues<'_> {
    type Item = Roles;

    fn next(&mut self) -> Option<Roles> {
        while self.at > self.floor {
            let (character, length) = seen_before(self.text, self.at);
            if is_han(character) || is_letter(character) {
                self.may_leave_line = false;
                return Some(if is_han(character) { self.chinese() } else { self.word() });
            }
            // The `PHONE` of a placeholder is no cue, or a second pass would hide the next number too.
            if character == ']' && placeholder::encloses(self.text, &(self.at - 1..self.at)) {
                return None;
            }
            if character.is_ascii_digit() {
                self.digits = self.digits.checked_sub(1)?;
            }
            if character == '\n' && !std::mem::take(&mut self.may_leave_line) {
                return None;
            }
            self.at -= length;
        }
        None
    }
}

impl Cues<'_> {
    fn word(&mut self) -> Roles {
        let end = self.at;
        self.at = word_start(self.text, end, self.floor).min(end - 1);
        WORDS.roles(&self.text[self.at..end])
    }

    /// Up to six characters count as one word, with the roles of all their pairs.
    fn chinese(&mut self) -> Roles {
        let (mut roles, mut later) = (0, None::<char>);
        for _ in 0..6 {
            let (character, length) = seen_before(self.text, self.at);
            if !is_han(character) {
                break;
            }
            if let Some(later) = later.replace(character) {
                let mut pair = [0; 8];
                let first = character.encode_utf8(&mut pair).len();
                let both = first + later.encode_utf8(&mut pair[first..]).len();
                roles |= WORDS.roles(&pair[..both]);
            }
            self.at -= length;
        }
        roles
    }
}

/// Where the word, or the hump of a camel-case word, that ends at `end` starts.
pub(super) fn word_start(text: &[u8], end: usize, floor: usize) -> usize {
    let (mut start, mut has_lower) = (end, false);
    while start > floor {
        let (character, length) = char_before(text, start);
        if !is_letter(character) || character.is_ascii_lowercase() && !has_lower && start < end {
            break;
        }
        start -= length;
        if character.is_ascii_uppercase() && has_lower {
            break;
        }
        has_lower |= !character.is_ascii_uppercase();
    }
    start + usize::from(end - start > 1 && matches!(text[..=start], [.., b'\\', b'n' | b'r' | b't']))
}

fn cues(text: &[u8], at: usize, digits: usize) -> Cues<'_> {
    Cues { text, at, floor: at.saturating_sub(REACH), may_leave_line: true, digits }
}

/// The roles of the word that labels the value at `at`.
pub(super) fn label(text: &[u8], at: usize) -> Roles {
    cues(text, at, 1).take(4).find(|roles| roles & FILLER == 0).unwrap_or(0)
}

/// The roles of the last `words` words before `at`, on its line or in a label above.
pub(super) fn nearby(text: &[u8], at: usize, words: usize) -> Roles {
    cues(text, at, REACH).take(words).fold(0, |all, roles| all | roles)
}

/// The roles of the word after a value, as in `555 0132 (fax)`.
pub(super) fn following(text: &[u8], end: usize) -> Roles {
    let start = end + text[end..].iter().take(2).take_while(|byte| b" -(".contains(byte)).count();
    let length = text[start..].iter().take(16).take_while(|byte| byte.is_ascii_alphabetic()).count();
    // A word with a colon is the next value's label.
    if length == 0 || b":=_".contains(&bytes::at(text, start + length)) {
        0
    } else {
        WORDS.roles(&text[start..][..length])
    }
}

/// Whether `at` is in a copyright notice, whose names are meant to be public.
pub(super) fn in_notice(text: &[u8], at: usize) -> bool {
    let line = &text[bytes::line_start(text, at, 120)..at];
    line.windows(9).any(|word| word.eq_ignore_ascii_case(b"copyright"))
}
