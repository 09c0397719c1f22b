//! Turns values into a table.

use std::collections::HashSet;

use encoding_rs::GB18030;

use super::index::{self, ANYWHERE, CAPITALISED, FLAGS, GATE_BYTES, LABELLED, MORE, NUMBER, PAGE_SLOTS};
use super::spelling::{Class, Tokens, class, unicode};
use super::{Index, Kind, Layout};
use crate::letters::{is_han, narrow};
use crate::stream::without_colours;

/// In characters.
pub const LONGEST_VALUE: usize = 256;
/// Six-digit ids count everywhere while they are at most one in a hundred of all six-digit numbers.
const SPARSE: usize = 9000;

/// Where a value will be found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    Everywhere,
    /// A number that a statistic could equal: only after its column's name.
    Labelled,
    /// It is one character, a number below 1000, a decimal, or over [`LONGEST_VALUE`].
    Nowhere,
}

pub struct Builder {
    layout: Layout,
    gate: Box<[u8; GATE_BYTES]>,
    entries: Vec<u64>,
    six_digits: HashSet<u64>,
}

/// A table, ready to be stored or used.
pub struct Built {
    pub layout: Layout,
    pub gate: Box<[u8; GATE_BYTES]>,
    pub pages: Vec<u8>,
    /// Whether the six-digit numbers, for which [`Builder::add`] said [`Reach::Labelled`], are found everywhere.
    pub is_sparse: bool,
}

impl Built {
    pub fn into_index(self) -> Index {
        Index::new(self.layout, self.gate, Box::new(self.pages))
    }
}

impl Builder {
    /// `labels` are the names of a data set's columns.
    pub fn new(kind: Kind, mut labels: Vec<String>) -> Self {
        labels.iter_mut().for_each(|label| label.make_ascii_lowercase());
        let (has_spaces, opens_with_sign, opens_wide) = Default::default();
        let layout = Layout { kind, pages: 0, labels, longest_token: 0, has_spaces, opens_with_sign, opens_wide };
        Self { layout, gate: Box::new([0; GATE_BYTES]), entries: Vec::new(), six_digits: HashSet::new() }
    }

    /// Adds a value of one line.
    pub fn add(&mut self, value: &str) -> Reach {
        let value = without_colours(value);
        let value = value.trim();
        let length = value.chars().count();
        let flag = if self.layout.kind == Kind::Dictionary { ANYWHERE } else { flag(value, length) };
        let fewest = if self.layout.kind == Kind::Dictionary { 1 } else { 2 };
        if flag == 0 || !(fewest..=LONGEST_VALUE).contains(&length) {
            return Reach::Nowhere;
        }
        let hash = self.insert(value, flag);
        if flag == LABELLED && length == 6 {
            self.six_digits.insert(hash);
        }
        // Spreadsheets pad a two-character Chinese name with a space, and code joins a term's words.
        let joints: &[&str] = match value.contains(char::is_whitespace) {
            true if value.chars().all(|character| is_han(character) || character.is_whitespace()) => &[""],
            true if self.layout.kind == Kind::Dictionary && length >= 8 => &["", "_", "-"],
            _ => &[],
        };
        for joint in joints {
            self.insert(&value.split_whitespace().collect::<Vec<_>>().join(joint), flag);
        }
        if flag == LABELLED { Reach::Labelled } else { Reach::Everywhere }
    }

    fn insert(&mut self, value: &str, flag: u64) -> u64 {
        let text = value.as_bytes();
        let (first, length) = unicode(text, 0);
        if length < text.len() || !first.is_ascii() {
            self.open(index::opening_bit(first, || unicode(text, length).0));
        } else {
            ('\0'..='\x7f').for_each(|second| self.open(index::opening_bit(first, || second)));
        }
        if is_han(first) {
            let code = GB18030.encode(first.encode_utf8(&mut [0; 4])).0.into_owned();
            self.open(index::gb18030_bit(code[0], code[1]));
        }
        self.layout.has_spaces |= value.contains(char::is_whitespace);
        self.layout.opens_with_sign |= first.is_ascii() && class(first) == Class::Other;
        self.layout.opens_wide |= !text[0].is_ascii() || !first.is_ascii();

        let (mut tokens, mut hash) = (Tokens::new(text, 0, unicode), 0);
        while tokens.advance(usize::MAX, |_, _| {}) {
            if tokens.count == 1 {
                self.open(index::word_bit(&tokens));
            }
            hash = tokens.hash.0 & !FLAGS;
            // Neighbouring values mostly share their start.
            if tokens.end < text.len()
                && tokens.is_checkpoint()
                && !self.entries.iter().rev().take(4).any(|&entry| entry == hash | MORE)
            {
                self.entries.push(hash | MORE);
            }
            self.layout.longest_token = self.layout.longest_token.max(tokens.length);
        }
        self.entries.push(hash | flag);
        hash
    }

    fn open(&mut self, bit: usize) {
        self.gate[bit / 8] |= 1 << (bit % 8);
    }

    pub fn finish(mut self) -> Built {
        let is_sparse = self.six_digits.len() <= SPARSE;
        self.entries.extend(self.six_digits.iter().filter(|_| is_sparse).map(|hash| hash | NUMBER));
        self.entries.sort_unstable();
        self.entries.dedup_by(|later, earlier| {
            let is_same = (*later ^ *earlier) & !FLAGS == 0;
            *earlier |= if is_same { *later } else { 0 };
            is_same
        });
        self.layout.pages = (self.entries.len() * 3 / 2 + 1).div_ceil(PAGE_SLOTS);
        let mut slots = vec![[0; 8]; self.layout.pages * PAGE_SLOTS];
        for entry in self.entries {
            let mut slot = index::home(entry, slots.len());
            while slots[slot] != [0; 8] {
                slot = (slot + 1) % slots.len();
            }
            slots[slot] = entry.to_le_bytes();
        }
        Built { layout: self.layout, gate: self.gate, pages: slots.into_flattened(), is_sparse }
    }
}

/// How a data set's value of so many characters is matched, or 0 if it is not.
fn flag(value: &str, length: usize) -> u64 {
    let is_digits = |text: &str| text.chars().all(|character| narrow(character).is_ascii_digit());
    let is_decimal = value
        .trim_start_matches('-')
        .split_once('.')
        .is_some_and(|(whole, part)| whole.len() <= 3 && is_digits(whole) && is_digits(part));
    match length {
        _ if is_decimal || value.strip_prefix('-').is_some_and(is_digits) || !value.contains(char::is_alphanumeric) => {
            0
        }
        _ if !is_digits(value) && value.starts_with(char::is_uppercase) && value.chars().all(char::is_alphabetic) => {
            CAPITALISED
        }
        _ if !is_digits(value) => ANYWHERE,
        ..4 => 0,
        4..7 if !value.starts_with('0') => LABELLED,
        _ => NUMBER,
    }
}
