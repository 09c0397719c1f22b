//! Classifies bytes with AVX2 or NEON. A byte's two halves each index a 16-entry table, and the results are ANDed.
#![allow(unsafe_code)]

use std::ops::Range;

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

#[derive(Clone, Copy)]
pub(super) struct Kernel {
    has_vectors: bool,
}

impl Kernel {
    pub fn detect() -> Self {
        #[cfg(target_arch = "x86_64")]
        let has_vectors =
            is_x86_feature_detected!("avx2") && is_x86_feature_detected!("bmi1") && is_x86_feature_detected!("bmi2");
        #[cfg(not(target_arch = "x86_64"))]
        let has_vectors = cfg!(all(target_arch = "aarch64", target_feature = "neon"));
        Self { has_vectors }
    }

    /// Fills `blocks` of `classes` from the start of `text`, which has [`SPAN`] bytes for each.
    pub fn classify(self, text: &[u8], blocks: Range<usize>, classes: &mut Classes) {
        #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
        if self.has_vectors {
            // SAFETY: `detect` saw that this processor has the one feature that `vectors::classify` enables.
            return unsafe { vectors::classify(text, blocks, classes) };
        }
        for (index, block) in blocks.zip(text.windows(SPAN).step_by(64)) {
            let look_up = |table: &Table, byte: u8| table[0][usize::from(byte & 15)] & table[1][usize::from(byte >> 4)];
            let bank =
                |bank: &[Table; 4], at| (0..4).fold(!0, |all, place| all & look_up(&bank[place], block[at + place]));
            let keywords = |at: usize| bank(&GROUPS[0], at) | bank(&GROUPS[1], at);
            let escapes = mask(|at| b"\\%".contains(&block[at]).into());
            store(classes, index, mask(keywords), escapes, |bits| mask(|at| look_up(&CLASSES, block[at]) & bits));
        }
    }

    /// Runs `work`, compiled for the processor's vector and bit instructions as far as it is inlined.
    #[inline(always)]
    pub fn run<T>(self, work: impl FnOnce() -> T) -> T {
        #[cfg(target_arch = "x86_64")]
        if self.has_vectors {
            // SAFETY: `detect` saw that this processor has the three features that `vectors::run` enables.
            return unsafe { vectors::run(work) };
        }
        work()
    }
}

#[inline(always)]
fn store(classes: &mut Classes, block: usize, keywords: u64, escapes: u64, class: impl Fn(u8) -> u64) {
    (classes.keywords[block], classes.escapes[block]) = (keywords, escapes);
    (classes.letters[block], classes.digits[block]) = (class(LETTERS), class(DIGITS));
    (classes.run[block], classes.hexadecimal[block]) = (class(RUN), class(HEXADECIMAL));
}

fn mask(bits: impl Fn(usize) -> u8) -> u64 {
    (0..64).fold(0, |mask, at| mask | u64::from(bits(at) != 0) << at)
}

#[cfg(target_arch = "x86_64")]
mod vectors {
    use std::arch::x86_64::*;

    use super::*;

    #[target_feature(enable = "avx2")]
    fn load(bytes: &[u8]) -> __m256i {
        // SAFETY: the slice has the 32 bytes that are read, and the load needs no alignment.
        unsafe { _mm256_loadu_si256(bytes[..32].as_ptr().cast()) }
    }

    #[target_feature(enable = "avx2,bmi1,bmi2")]
    pub(super) fn run<T>(work: impl FnOnce() -> T) -> T {
        work()
    }

    #[target_feature(enable = "avx2")]
    pub(super) fn classify(text: &[u8], blocks: Range<usize>, classes: &mut Classes) {
        let widen = |table: &Table| table.map(|half| load([half, half].as_flattened()));
        let (kinds, groups, low) =
            (widen(&CLASSES), GROUPS.each_ref().map(|bank| bank.each_ref().map(widen)), _mm256_set1_epi8(15));
        let look_up = |table: &[__m256i; 2], bytes: &[u8]| {
            let bytes = load(bytes);
            let (lows, highs) = (_mm256_and_si256(bytes, low), _mm256_and_si256(_mm256_srli_epi16(bytes, 4), low));
            _mm256_and_si256(_mm256_shuffle_epi8(table[0], lows), _mm256_shuffle_epi8(table[1], highs))
        };
        let bank = |groups: &[[__m256i; 2]; 4], bytes: &[u8]| {
            let first = _mm256_and_si256(look_up(&groups[0], bytes), look_up(&groups[1], &bytes[1..]));
            _mm256_and_si256(
                first,
                _mm256_and_si256(look_up(&groups[2], &bytes[2..]), look_up(&groups[3], &bytes[3..])),
            )
        };
        let keywords = |bytes: &[u8]| _mm256_or_si256(bank(&groups[0], bytes), bank(&groups[1], bytes));
        let escapes = |bytes: &[u8]| {
            let is = |byte: u8| _mm256_cmpeq_epi8(load(bytes), _mm256_set1_epi8(byte as i8));
            _mm256_or_si256(is(b'\\'), is(b'%'))
        };
        let mask = |halves: [__m256i; 2], bits: u8| {
            let zeros = |half| {
                let kept = _mm256_and_si256(half, _mm256_set1_epi8(bits as i8));
                u64::from(_mm256_movemask_epi8(_mm256_cmpeq_epi8(kept, _mm256_setzero_si256())) as u32)
            };
            !(zeros(halves[0]) | zeros(halves[1]) << 32)
        };
        for (step, index) in blocks.enumerate() {
            let block = &text[step * 64..][..SPAN];
            let found = [look_up(&kinds, block), look_up(&kinds, &block[32..])];
            let (keywords, escapes) = (
                mask([keywords(block), keywords(&block[32..])], !0),
                mask([escapes(block), escapes(&block[32..])], !0),
            );
            store(classes, index, keywords, escapes, |bits| mask(found, bits));
        }
    }
}

#[cfg(target_arch = "aarch64")]
mod vectors {
    use std::arch::aarch64::*;

    use super::*;

    #[target_feature(enable = "neon")]
    fn load(bytes: &[u8]) -> uint8x16_t {
        // SAFETY: the slice has the 16 bytes that are read, and the load needs no alignment.
        unsafe { vld1q_u8(bytes[..16].as_ptr()) }
    }

    #[target_feature(enable = "neon")]
    pub(super) fn classify(text: &[u8], blocks: Range<usize>, classes: &mut Classes) {
        let widen = |table: &Table| table.map(|half| load(&half));
        let (kinds, groups) = (widen(&CLASSES), GROUPS.each_ref().map(|bank| bank.each_ref().map(widen)));
        let weights = load(&[1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128]);
        let look_up = |table: &[uint8x16_t; 2], bytes: &[u8]| {
            let bytes = load(bytes);
            vandq_u8(vqtbl1q_u8(table[0], vandq_u8(bytes, vdupq_n_u8(15))), vqtbl1q_u8(table[1], vshrq_n_u8(bytes, 4)))
        };
        let bank = |groups: &[[uint8x16_t; 2]; 4], bytes: &[u8]| {
            let first = vandq_u8(look_up(&groups[0], bytes), look_up(&groups[1], &bytes[1..]));
            vandq_u8(first, vandq_u8(look_up(&groups[2], &bytes[2..]), look_up(&groups[3], &bytes[3..])))
        };
        let keywords = |bytes: &[u8]| vorrq_u8(bank(&groups[0], bytes), bank(&groups[1], bytes));
        let escapes =
            |bytes: &[u8]| vorrq_u8(vceqq_u8(load(bytes), vdupq_n_u8(b'\\')), vceqq_u8(load(bytes), vdupq_n_u8(b'%')));
        // NEON has no instruction that gathers a bit from each byte, so each gets its weight and neighbours are added.
        let mask = |quarters: [uint8x16_t; 4], bits: u8| {
            let [a, b, c, d] = quarters.map(|quarter| vandq_u8(vtstq_u8(quarter, vdupq_n_u8(bits)), weights));
            let sums = vpaddq_u8(vpaddq_u8(a, b), vpaddq_u8(c, d));
            vgetq_lane_u64(vreinterpretq_u64_u8(vpaddq_u8(sums, sums)), 0)
        };
        for (step, index) in blocks.enumerate() {
            let block = &text[step * 64..][..SPAN];
            let found = [0, 16, 32, 48].map(|at| look_up(&kinds, &block[at..]));
            let (keywords, escapes) = (
                mask([0, 16, 32, 48].map(|at| keywords(&block[at..])), !0),
                mask([0, 16, 32, 48].map(|at| escapes(&block[at..])), !0),
            );
            store(classes, index, keywords, escapes, |bits| mask(found, bits));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bytes::{self, DIGIT, HEX, LETTER};

    #[test]
    fn vectors_agree_with_plain_code_and_with_the_byte_sets() {
        let keywords = KEYWORDS.iter().flat_map(|(word, ..)| **word);
        let text: Vec<u8> = (0..=255).chain(keywords).cycle().take(64 * 64 + SPAN).collect();
        let (mut fast, mut plain) = (Classes::NONE, Classes::NONE);
        Kernel::detect().classify(&text, 0..64, &mut fast);
        Kernel { has_vectors: false }.classify(&text, 0..64, &mut plain);
        assert_eq!(fast, plain);
        for (at, &byte) in text[..256].iter().enumerate() {
            let found = [plain.letters, plain.digits, plain.run, plain.hexadecimal];
            let expected = [LETTER.has(byte), DIGIT.has(byte), bytes::RUN.has(byte), HEX.has(byte) || byte == b'-'];
            assert_eq!(found.map(|class| class[at / 64] >> (at % 64) & 1 == 1), expected, "{byte}");
        }
    }
}
