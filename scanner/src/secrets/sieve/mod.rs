//! One pass over the text that picks the few positions worth a detector's look.
//!
//! A batch of text becomes masks with a bit for each byte. Whole masks are then combined, and positions filtered,
//! with hardly a branch: on most text a mispredicted branch costs more than all the arithmetic.

mod kernel;
mod keywords;

use std::ops::Range;

use fearless_simd::{Level, Simd, dispatch};

use crate::bytes;
use kernel::SPAN;
pub(super) use keywords::{Keyword, keyword};

/// The 64-byte blocks in a batch. A mask has one more word on each side, for what comes before and after.
const BLOCKS: usize = 62;
type Mask = [u64; BLOCKS + 2];
const NONE: Mask = [0; BLOCKS + 2];

/// The bytes of each class.
struct Classes {
    /// Where a keyword may start.
    keywords: Mask,
    letters: Mask,
    digits: Mask,
    /// See [`bytes::RUN`].
    run: Mask,
    /// Hexadecimal digits and dashes.
    hexadecimal: Mask,
    /// `\` and `%`.
    escapes: Mask,
}

impl Classes {
    const NONE: Self =
        Self { keywords: NONE, letters: NONE, digits: NONE, run: NONE, hexadecimal: NONE, escapes: NONE };
}

/// What the classes add up to.
struct Starts {
    /// Where at least 16 token characters start.
    long: Mask,
    /// The same, at the start of a word.
    words: Mask,
    /// The words that may begin with a vendor's prefix.
    prefixes: Mask,
    /// The same as `long`, at the start of a run.
    runs: Mask,
    /// A letter after a digit, or a digit after a letter.
    turns: Mask,
}

/// Why a position is worth a look.
#[derive(Clone, Copy)]
pub(super) struct Candidate {
    pub keyword: bool,
    pub prefix: bool,
    /// A run of token characters starts here, in which letters and digits alternate.
    pub run: bool,
    /// That run starts as a UUID or a digest does.
    pub digest: bool,
}

/// Passes `visit` the candidates among `anchors` in order, until it returns false, and returns where it stopped.
///
/// A word that `is_prefix` accepts is a candidate, and so is one that starts at one of the `seams`.
pub(super) fn sift(
    text: &[u8],
    anchors: Range<usize>,
    seams: &[usize],
    is_prefix: impl Fn(usize) -> bool,
    visit: impl FnMut(usize, Candidate) -> bool,
) -> usize {
    dispatch!(Level::new(), simd => sift_with(simd, text, anchors, seams, is_prefix, visit))
}

#[inline(always)]
fn sift_with(
    simd: impl Simd,
    text: &[u8],
    anchors: Range<usize>,
    seams: &[usize],
    is_prefix: impl Fn(usize) -> bool,
    mut visit: impl FnMut(usize, Candidate) -> bool,
) -> usize {
    let (mut classes, mut positions) = (Classes::NONE, Positions([0; 4096]));
    let mut starts = Starts { long: NONE, words: NONE, prefixes: NONE, runs: NONE, turns: NONE };
    for base in anchors.clone().step_by(BLOCKS * 64) {
        let length = (anchors.end - base).min(BLOCKS * 64);
        let end = 1 + length.div_ceil(64);
        classify(simd, text, base, end, &mut classes);
        find_starts(&classes, end, &mut starts);
        let Starts { long, words, prefixes, runs, turns } = &mut starts;
        let word = |offset: usize| (1 + offset / 64) % (BLOCKS + 2);
        let bit = |is_set: bool, offset: usize| u64::from(is_set) << (offset % 64);
        let has = |mask: &Mask, offset: usize| mask[word(offset)] >> (offset % 64) & 1 == 1;

        for offset in positions.of::<3>(&words[1..end]) {
            prefixes[word(offset)] |= bit(is_prefix(base + offset), offset);
        }
        let seams = seams[seams.partition_point(|&seam| seam < base)..].iter().map(|seam| seam - base);
        for offset in seams.take_while(|&offset| offset < length) {
            prefixes[word(offset)] |= bit(has(long, offset), offset);
        }
        for offset in positions.of::<2>(&runs[1..end]) {
            let run = ahead(&classes.run, offset);
            let turns = ahead(turns, offset) & run & !run.wrapping_add(1);
            runs[word(offset)] ^= bit(turns & turns.wrapping_sub(1) == 0, offset);
        }

        for block in 1..end {
            words[block] = classes.keywords[block] | prefixes[block] | runs[block];
        }
        for offset in positions.of::<2>(&words[1..end]).take_while(|&offset| offset < length) {
            let (keyword, prefix, run) = (has(&classes.keywords, offset), has(prefixes, offset), has(runs, offset));
            let digest = run && ahead(&classes.hexadecimal, offset) as u32 == u32::MAX;
            if !visit(base + offset, Candidate { keyword, prefix, run, digest }) {
                return base + offset;
            }
        }
    }
    anchors.end
}

/// Classifies the byte before `base`, and `blocks` blocks from there on. Line feeds extend the text as needed.
#[inline(always)]
fn classify(simd: impl Simd, text: &[u8], base: usize, blocks: usize, classes: &mut Classes) {
    let before = bytes::before(text, base);
    classes.letters[0] = u64::from(bytes::ALNUM.has(before)) << 63;
    classes.run[0] = u64::from(bytes::RUN.has(before)) << 63;
    classes.escapes[0] = u64::from(b"\\%".contains(&before)) << 63;
    let whole = ((text.len() - base).saturating_sub(SPAN - 64) / 64).min(blocks);
    kernel::classify(simd, &text[base..], 1..1 + whole, classes);
    if whole < blocks {
        let (rest, mut padded) = (&text[base + whole * 64..], [b'\n'; 3 * SPAN]);
        padded[..rest.len()].copy_from_slice(rest);
        kernel::classify(simd, &padded, 1 + whole..1 + blocks, classes);
    }
}

/// Where 16 set bits in a row start in `block`.
#[inline(always)]
fn sixteen(block: u64, next: u64) -> u64 {
    let shrink = |bits: u64| [1, 2, 4, 8].iter().fold(bits, |bits, step| bits & bits >> step);
    shrink(block) | shrink(block >> 48 | next << 16) << 48
}

/// Fills `starts` up to the block `end`.
#[inline(always)]
fn find_starts(Classes { letters, digits, run, escapes, .. }: &Classes, end: usize, starts: &mut Starts) {
    for block in 1..end.min(BLOCKS + 1) {
        let after = |mask: &Mask| mask[block] << 1 | mask[block - 1] >> 63;
        let long = sixteen(run[block], run[block + 1]);
        let words = long & (letters[block] | digits[block]) & !(after(letters) | after(digits));
        (starts.long[block], starts.words[block]) = (long, words);
        (starts.prefixes[block], starts.runs[block]) = (words & after(escapes), long & !after(run));
    }
    for block in 1..(end + 1).min(BLOCKS + 2) {
        let after = |mask: &Mask| mask[block] << 1 | mask[block - 1] >> 63;
        starts.turns[block] = letters[block] & after(digits) | digits[block] & after(letters);
    }
}

/// The 64 bits of `mask` from `offset` on.
#[inline(always)]
fn ahead(mask: &Mask, offset: usize) -> u64 {
    let block = 1 + (offset / 64).min(BLOCKS - 1);
    ((u128::from(mask[block]) | u128::from(mask[block + 1]) << 64) >> (offset % 64)) as u64
}

/// A bit for each word of `mask` that has any set.
#[inline(always)]
fn summary(mask: &[u64]) -> u64 {
    mask.iter().rev().fold(0, |summary, &word| summary << 1 | u64::from(word != 0))
}

/// The numbers of the set bits, lowest first.
#[inline(always)]
fn bits(mut word: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let bit = (word != 0).then(|| word.trailing_zeros() as usize);
        word &= word.wrapping_sub(1);
        bit
    })
}

/// Room for the offsets of a mask's set bits.
struct Positions([u16; 4096]);

impl Positions {
    #[inline(always)]
    fn of<'a, const USUAL: usize>(&'a mut self, mask: &[u64]) -> impl Iterator<Item = usize> + use<'a, USUAL> {
        let mut count = 0;
        for block in bits(summary(mask)) {
            let mut word = mask[block];
            // The usual number are written, and kept only if they were set, which makes the loop predictable.
            loop {
                for _ in 0..USUAL {
                    self.0[count % 4096] = (block * 64) as u16 + (word | 1 << 63).trailing_zeros() as u16;
                    count += usize::from(word != 0);
                    word &= word.wrapping_sub(1);
                }
                if word == 0 {
                    break;
                }
            }
        }
        self.0[..count].iter().map(|&offset| usize::from(offset))
    }
}
