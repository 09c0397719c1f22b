//! The table of hashes, and the gate: a small bit set that spares most words a look in the table.

use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use super::spelling::{Tokens, fold};

pub const PAGE_BYTES: usize = 4096;
pub(super) const PAGE_SLOTS: usize = PAGE_BYTES / 8;

/// A slot is a hash whose low bits are these flags. An empty slot is zero.
pub(super) const FLAGS: u64 = 31;
/// A value ends here.
pub(super) const ANYWHERE: u64 = 1;
/// One that counts only with a capital, as `Will` does.
pub(super) const CAPITALISED: u64 = 2;
/// A number, which does not count inside a decimal.
pub(super) const NUMBER: u64 = 4;
/// A number that counts only after its column's name.
pub(super) const LABELLED: u64 = 8;
/// A longer value begins so.
pub(super) const MORE: u64 = 16;

/// Where the gate's parts start, in bits.
const CHARACTERS: usize = 1 << 14;
const GB18030: usize = CHARACTERS + (1 << 16);
const WORDS: usize = GB18030 + (1 << 15);
pub const GATE_BYTES: usize = (WORDS + (1 << 16)) / 8;

/// The gate's bit for a value's first two characters.
#[inline(always)]
pub(super) fn opening_bit(first: char, second: impl FnOnce() -> char) -> usize {
    match fold(first) as usize {
        first @ ..128 => first << 7 | (fold(second()) as usize).min(127),
        first => CHARACTERS + first % (1 << 16),
    }
}

/// The bit for its first two bytes in GB18030.
#[inline(always)]
pub(super) fn gb18030_bit(first: u8, second: u8) -> usize {
    GB18030 + (usize::from(first & 0x7f) << 8 | usize::from(second))
}

/// The bit for its first token. Tokens with digits go by length alone, or a million ids would set every bit.
#[inline(always)]
pub(super) fn word_bit(tokens: &Tokens) -> usize {
    WORDS + if tokens.has_digit { tokens.length } else { (tokens.hash.0 >> 48) as usize }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Kind {
    /// Terms are found in any case, and inside identifiers such as `acmeClient`.
    Dictionary,
    /// Values are found as whole words, and short numbers only after their column's name.
    DataSet,
}

/// What must be known of a table before its pages are read.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Layout {
    pub(super) kind: Kind,
    pub pages: usize,
    /// The names of the columns, in lower case.
    pub(super) labels: Vec<String>,
    pub(super) longest_token: usize,
    pub(super) has_spaces: bool,
    /// Whether any value begins with punctuation, and with a character outside ASCII.
    pub(super) opens_with_sign: bool,
    pub(super) opens_wide: bool,
}

/// The source of a table's pages.
pub trait Pages: Send + Sync {
    /// The page's [`PAGE_BYTES`] bytes, or `None` if it cannot be read.
    fn read(&self, page: usize) -> Option<Vec<u8>>;
}

impl Pages for Vec<u8> {
    fn read(&self, page: usize) -> Option<Vec<u8>> {
        self.chunks(PAGE_BYTES).nth(page).map(<[u8]>::to_vec)
    }
}

type Page = OnceLock<Option<Box<[u8; PAGE_BYTES]>>>;
const SHELF: usize = 64;

/// A [`crate::Detector`] of one dictionary or data set. It reads each page when it first needs it.
pub struct Index {
    pub(super) layout: Layout,
    gate: Box<[u8; GATE_BYTES]>,
    source: Box<dyn Pages>,
    /// In two levels, so that opening a large table touches little memory.
    shelves: Vec<OnceLock<Box<[Page; SHELF]>>>,
}

impl Index {
    pub fn new(layout: Layout, gate: Box<[u8; GATE_BYTES]>, source: Box<dyn Pages>) -> Self {
        let shelves = std::iter::repeat_with(OnceLock::new).take(layout.pages.div_ceil(SHELF)).collect();
        Self { layout, gate, source, shelves }
    }

    #[inline(always)]
    pub(super) fn admits(&self, bit: usize) -> bool {
        self.gate[bit / 8] >> (bit % 8) & 1 != 0
    }

    /// The flags stored with `hash`, or `None` if a page cannot be read.
    pub(super) fn flags(&self, hash: u64) -> Option<u64> {
        let slots = self.layout.pages * PAGE_SLOTS;
        let mut slot = home(hash, slots);
        loop {
            let page = slot / PAGE_SLOTS;
            let shelf = self.shelves[page / SHELF].get_or_init(|| Box::new([const { OnceLock::new() }; SHELF]));
            let bytes = shelf[page % SHELF].get_or_init(|| self.source.read(page)?.try_into().ok()).as_ref()?;
            let entries = bytes.as_chunks().0[slot % PAGE_SLOTS..].iter().map(|entry| u64::from_le_bytes(*entry));
            if let Some(entry) = { entries }.find(|&entry| entry == 0 || (entry ^ hash) & !FLAGS == 0) {
                return Some(entry & FLAGS);
            }
            slot = (page + 1) * PAGE_SLOTS % slots;
        }
    }
}

/// The slot where the search for `hash` starts.
pub(super) fn home(hash: u64, slots: usize) -> usize {
    ((u128::from(hash & !FLAGS) * slots as u128) >> 64) as usize
}
