//! Classifies 64 bytes at a time. A byte's two halves each index a 16-entry table, and the results are ANDed.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{u8x16, u8x64};

use super::Classes;
use super::keywords::KEYWORDS;

/// The bytes that a block's classes depend on: its own 64, and the rest of a keyword that starts in its last.
pub(super) const SPAN: usize = 64 + 3;

/// Indexed by the low half of a byte, and by the high half.
type Table = [[u8; 16]; 2];

const fn with(mut table: Table, bit: usize, byte: u8) -> Table {
    table[0][byte as usize & 15] |= 1 << bit;
    table[1][byte as usize >> 4] |= 1 << bit;
    table
}

const DIGITS: u8 = 0b1;
const LETTERS: u8 = 0b110;
const RUN: u8 = 0b11_1111;
const HEXADECIMAL: u8 = 0b1100_0001;

/// Each bit stands for all the bytes that mix the halves of its members.
static CLASSES: Table = {
    let members: [&[u8]; 8] =
        [b"0123456789", b"ABCDEFGHIJKLMNOa", b"PQRSTUVWXYZp", b"+-./", b"_", b"~", b"ABCDEFa", b"-"];
    let (mut table, mut bit) = ([[0; 16]; 2], 0);
    while bit < members.len() {
        let mut index = 0;
        while index < members[bit].len() {
            table = with(table, bit, members[bit][index]);
            index += 1;
        }
        bit += 1;
    }
    table
};

/// For each eight groups, and each of a keyword's four bytes, the groups that allow a byte there.
static GROUPS: [[Table; 4]; 2] = {
    let (mut banks, mut step) = ([[[[0; 16]; 2]; 4]; 2], 0);
    while step < KEYWORDS.len() * 4 * 256 {
        let ((word, _, group), place, byte) = (KEYWORDS[step / 1024], step / 256 % 4, (step % 256) as u8);
        if word[place] == b'?' || word[place] == byte.to_ascii_lowercase() {
            let table = &mut banks[group as usize / 8][place];
            *table = with(*table, group as usize % 8, byte);
        }
        step += 1;
    }
    banks
};

/// Fills `blocks` of `classes` from the start of `text`, which has [`SPAN`] bytes for each.
#[inline(always)]
pub(super) fn classify<S: Simd>(simd: S, text: &[u8], blocks: Range<usize>, classes: &mut Classes) {
    for (step, index) in blocks.enumerate() {
        let block = &text[step * 64..][..SPAN];
        let (first, mut groups) = (u8x64::from_slice(simd, &block[..64]), [u8x64::splat(simd, !0); 2]);
        for place in 0..4 {
            let bytes = u8x64::from_slice(simd, &block[place..][..64]);
            groups[0] &= look_up(&GROUPS[0][place], bytes);
            groups[1] &= look_up(&GROUPS[1][place], bytes);
        }
        let kinds = look_up(&CLASSES, first);
        classes.keywords[index] = any(groups[0] | groups[1]);
        classes.escapes[index] = (first.simd_eq(b'\\') | first.simd_eq(b'%')).to_bitmask();
        (classes.letters[index], classes.digits[index]) = (any(kinds & LETTERS), any(kinds & DIGITS));
        (classes.run[index], classes.hexadecimal[index]) = (any(kinds & RUN), any(kinds & HEXADECIMAL));
    }
}

#[inline(always)]
fn look_up<S: Simd>(table: &Table, bytes: u8x64<S>) -> u8x64<S> {
    let low = u8x64::block_splat(u8x16::load_array_ref(bytes.simd, &table[0]));
    let high = u8x64::block_splat(u8x16::load_array_ref(bytes.simd, &table[1]));
    low.swizzle_dyn_within_blocks(bytes & 15) & high.swizzle_dyn_within_blocks(bytes >> 4)
}

/// A bit for each byte that has any set.
#[inline(always)]
fn any<S: Simd>(bytes: u8x64<S>) -> u64 {
    !bytes.simd_eq(0).to_bitmask()
}

#[cfg(test)]
mod tests {
    use fearless_simd::{Level, dispatch};

    use super::*;
    use crate::bytes::{self, DIGIT, HEX, LETTER};

    #[test]
    fn each_level_agrees_with_the_byte_sets_and_finds_every_keyword() {
        let keywords = KEYWORDS.iter().flat_map(|(word, ..)| **word);
        let text: Vec<u8> = (0..=255).chain(keywords).cycle().take(64 * 64 + SPAN).collect();
        let mut levels = vec![Level::new(), Level::baseline()];
        #[cfg(target_arch = "x86_64")]
        levels.extend(
            [Level::new().as_avx2().map(Level::Avx2), Level::new().as_sse4_2().map(Level::Sse4_2)].iter().flatten(),
        );
        for level in levels {
            let mut classes = Classes::NONE;
            dispatch!(level, simd => classify(simd, &text, 0..64, &mut classes));
            let has = |class: &[u64], at: usize| class[at / 64] >> (at % 64) & 1 == 1;
            for (at, &byte) in text[..256].iter().enumerate() {
                let found = [classes.letters, classes.digits, classes.run, classes.hexadecimal, classes.escapes];
                let is_hexadecimal = HEX.has(byte) || byte == b'-';
                let expected =
                    [LETTER.has(byte), DIGIT.has(byte), bytes::RUN.has(byte), is_hexadecimal, b"\\%".contains(&byte)];
                assert_eq!(found.map(|class| has(&class, at)), expected, "{level:?} {byte}");
            }
            assert!((0..KEYWORDS.len()).all(|number| has(&classes.keywords, 256 + 4 * number)), "{level:?}");
        }
    }
}
