//! Names, organisations and addresses in Chinese, which has no capitals and no spaces to mark where they end.

mod address;
mod name;
mod organisation;
mod vocabulary;

pub(super) use self::address::after_number;
pub(super) use self::name::after_key;
use self::vocabulary::{ADDRESS_LABEL, ANCHORS, COMPANY, INSTITUTION, LABEL, LISTS, ROLE, SURNAME, TITLE, WORDS};
use super::Scan;
use super::lexicon::{Roles, split_word};

/// The length of a character. Those outside the basic plane are too rare to guess by.
const WIDTH: usize = 3;
const FILTER_BITS: u32 = 15;

/// A bit for each pair of characters that is an anchor.
static FILTER: [u64; 1 << FILTER_BITS >> 6] = {
    let (mut filter, mut list) = ([0; 1 << FILTER_BITS >> 6], 0);
    while list < LISTS.len() {
        let mut rest = LISTS[list].1.as_bytes();
        while let Some((word, after)) = split_word(rest) {
            if LISTS[list].0 & ANCHORS != 0 {
                let bit = filter_bit(word.first_chunk().expect("an anchor is a pair"));
                filter[bit / 64] |= 1 << (bit % 64);
            }
            rest = after;
        }
        list += 1;
    }
    filter
};

#[inline(always)]
const fn filter_bit(&[a, b, c, d, e, f]: &[u8; 2 * WIDTH]) -> usize {
    (u64::from_le_bytes([a, b, c, d, e, f, 0, 0]).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - FILTER_BITS)) as usize
}

#[inline(always)]
pub(super) fn may_anchor(text: &[u8], at: usize) -> bool {
    text[at..].first_chunk().map(filter_bit).is_some_and(|bit| FILTER[bit / 64] >> (bit % 64) & 1 != 0)
}

/// Looks around the pair of characters at `at`.
#[inline(never)]
pub(super) fn at_pair(scan: &mut Scan, at: usize) {
    let (roles, end) = (roles(scan.text, at, 2), at + 2 * WIDTH);
    if roles & (LABEL | ROLE) != 0 {
        name::after_label(scan, end, roles & LABEL != 0);
    }
    if roles & TITLE != 0 {
        name::before_title(scan, at);
    }
    if roles & (COMPANY | INSTITUTION) != 0 {
        organisation::ending_at(scan, at, roles & COMPANY != 0);
    }
    if roles & ADDRESS_LABEL != 0 {
        address::after_label(scan, end);
    }
}

/// In loose mode, a common surname starts a name wherever it stands.
#[inline(never)]
pub(super) fn at_character(scan: &mut Scan, at: usize) {
    let is_surname = |back: usize| roles(scan.text, at.wrapping_sub(back * WIDTH), 1) & SURNAME != 0;
    if is_surname(0) && !is_surname(1) && !is_surname(2) {
        name::anywhere(scan, at);
    }
}

fn is_han(text: &[u8], at: usize) -> bool {
    matches!(text.get(at..), Some([0xe4..=0xe9, 0x80..=0xbf, 0x80..=0xbf, ..]))
}

/// The roles of the word of so many `characters` at `at`, which may lie before the text.
fn roles(text: &[u8], at: usize, characters: usize) -> Roles {
    text.get(at..).and_then(|rest| rest.get(..characters * WIDTH)).map_or(0, |word| WORDS.roles(word))
}

/// The length of the one of `words` that is at `at`.
fn word_at(text: &[u8], at: usize, words: &[&str]) -> Option<usize> {
    words.iter().find(|word| text[at..].starts_with(word.as_bytes())).map(|word| word.len())
}

/// Where the value of a label that ends at `at` starts, and whether punctuation or "is" came between.
fn value_start(text: &[u8], label_end: usize) -> (usize, bool) {
    let (mut at, mut is_marked) = (label_end, false);
    for _ in 0..8 {
        if let Some(length) = word_at(text, at, &["：", ":", "=", "是", "为", "叫"]) {
            (at, is_marked) = (at + length, true);
        } else if let Some(length) = word_at(text, at, &[" ", "\t", "\u{3000}", "\"", "'", "\\\"", "“", "「", "*"]) {
            at += length;
        } else {
            break;
        }
    }
    (at, is_marked)
}
