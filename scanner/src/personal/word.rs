//! Words of scripts that have capitals, and steps from one to its neighbours on the line.

use std::ops::Range;

use super::lexicon::Roles;
use super::vocabulary::WORDS;
use crate::bytes;
use crate::letters::{char_at, char_before, is_letter, starts_word};

const LONGEST: usize = 48;
const LONGEST_GAP: usize = 12;

/// Letters, with the hyphens and apostrophes between them. A possessive `'s` is left out.
#[derive(Clone)]
pub(super) struct Word {
    pub start: usize,
    pub end: usize,
    pub roles: Roles,
    pub is_capitalised: bool,
}

impl Word {
    pub fn at(text: &[u8], start: usize) -> Option<Self> {
        let end = end(text, start);
        (end > start).then(|| Self::new(text, start..end))
    }

    /// The word at `start`, if it has a capital and is no part of an identifier, call or path.
    #[inline]
    pub fn capitalised_at(text: &[u8], start: usize) -> Option<Self> {
        let end = end(text, start);
        if end == start || continues_as_code(text, end) || !starts_word(text, start) {
            return None;
        }
        Some(Self::new(text, start..end)).filter(|word| word.is_capitalised)
    }

    #[inline]
    fn new(text: &[u8], span: Range<usize>) -> Self {
        let is_capitalised = char_at(text, span.start).0.is_uppercase();
        Self { start: span.start, end: span.end, roles: WORDS.roles(&text[span]), is_capitalised }
    }

    pub fn has(&self, roles: Roles) -> bool {
        self.roles & roles != 0
    }

    pub fn bytes<'a>(&self, text: &'a [u8]) -> &'a [u8] {
        &text[self.start..self.end]
    }

    /// Whether it is `word`, ignoring ASCII case.
    pub fn is(&self, text: &[u8], word: &str) -> bool {
        self.bytes(text).eq_ignore_ascii_case(word.as_bytes())
    }

    pub fn is_initial(&self, text: &[u8]) -> bool {
        self.is_capitalised && self.start + char_at(text, self.start).1 == self.end
    }

    /// The word after the space at `at`.
    pub fn after(text: &[u8], at: usize) -> Option<Self> {
        (bytes::at(text, at) == b' ').then(|| Self::at(text, at + 1))?
    }

    /// The word before, if only spaces, quotes and the punctuation of a label or list come between.
    #[inline]
    pub fn previous(&self, text: &[u8]) -> Option<Self> {
        Self::before(text, self.start)
    }

    #[inline]
    pub fn before(text: &[u8], at: usize) -> Option<Self> {
        static GAP: bytes::Set = bytes::Set::of(b" \t\"'\\:=,.&");
        let end = GAP.start(text, at, LONGEST_GAP);
        let mut start = end;
        while end - start < LONGEST {
            let (character, length) = char_before(text, start);
            if !is_letter(character) {
                break;
            }
            start -= length;
        }
        start += usize::from(end - start > 1 && matches!(text[..=start], [.., b'\\', b'n' | b't']));
        (start < end).then(|| Self::new(text, start..end))
    }

    /// What stands between it and a `later` word.
    pub fn gap<'a>(&self, text: &'a [u8], later: &Self) -> &'a [u8] {
        &text[self.end..later.start]
    }

    /// Whether it is the label of a `later` word, as in `Owner: Ann` or `"owner": "Ann"`.
    pub fn labels(&self, text: &[u8], later: &Self) -> bool {
        let gap = self.gap(text, later);
        gap.iter().filter(|byte| b":=".contains(byte)).count() == 1 && !gap.iter().any(|byte| b",.&".contains(byte))
    }
}

#[inline]
fn end(text: &[u8], start: usize) -> usize {
    let mut end = start;
    while end - start < LONGEST {
        end = bytes::LETTER.end(text, end, LONGEST);
        let (character, length) = char_at(text, end);
        let joins = || {
            let (next, width) = char_at(text, end + length);
            let is_possessive = character != '-' && !is_letter(char_at(text, end + length + width).0);
            end > start && is_letter(next) && !is_possessive
        };
        if !(is_letter(character) || matches!(character, '-' | '\'' | '’') && joins()) {
            break;
        }
        end += length;
    }
    end
}

/// Whether what follows a word makes it code: `Name(`, `Name_`, `Name::`, `Name.field`, `Name<T>`, `Name2`.
#[inline]
pub(super) fn continues_as_code(text: &[u8], end: usize) -> bool {
    let second = bytes::at(text, end + 1);
    match bytes::at(text, end) {
        b'(' | b'[' | b'{' | b'_' | b'/' | b'=' | b'@' | b'0'..=b'9' => true,
        b':' => second == b':',
        b'.' => second.is_ascii_lowercase(),
        b'<' => second != b'/',
        _ => false,
    }
}
