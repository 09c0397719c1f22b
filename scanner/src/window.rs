//! Classifies 64 bytes at a time into bit masks, so that a detector visits only the places that could matter.

use std::ops::Range;

use wide::{i8x16, u8x16};

/// A window shows this many bytes before its first anchor, and ten after its last.
const BEHIND: usize = 6;
const STRIDE: usize = 48;

/// Bit `i` of a mask stands for byte `i`, so `mask >> 1` asks about the next byte and `mask << 1` about the previous.
pub(crate) struct Window {
    lanes: [u8x16; 4],
    first: usize,
    anchors: u64,
}

/// Windows that offer each of `anchors` once. Beyond the text they show line feeds.
#[inline(always)]
pub(crate) fn windows(text: &[u8], anchors: Range<usize>) -> impl Iterator<Item = Window> {
    let end = anchors.end;
    anchors.step_by(STRIDE).map(move |first| {
        let whole = text.get(first.wrapping_sub(BEHIND)..).and_then(<[u8]>::first_chunk).copied();
        let bytes: [u8; 64] = whole.unwrap_or_else(|| padded(text, first));
        let lanes: &[[u8; 16]] = bytes.as_chunks().0;
        let lanes = [lanes[0].into(), lanes[1].into(), lanes[2].into(), lanes[3].into()];
        Window { lanes, first, anchors: ((1 << STRIDE.min(end - first)) - 1) << BEHIND }
    })
}

#[cold]
fn padded(text: &[u8], first: usize) -> [u8; 64] {
    std::array::from_fn(|index| crate::bytes::at(text, (first + index).wrapping_sub(BEHIND)))
}

impl Window {
    #[inline(always)]
    fn mask(&self, test: impl Fn(u8x16) -> u8x16) -> u64 {
        let bits = |lane: usize| u64::from(test(self.lanes[lane]).to_bitmask()) << (16 * lane);
        bits(0) | bits(1) | bits(2) | bits(3)
    }

    #[inline(always)]
    pub fn between(&self, low: u8, high: u8) -> u64 {
        self.mask(|lane| between(lane, low, high))
    }

    #[inline(always)]
    pub fn any_of<const N: usize>(&self, bytes: &[u8; N]) -> u64 {
        self.mask(|lane| bytes.iter().fold(u8x16::splat(0), |any, &byte| any | lane.simd_eq(u8x16::splat(byte))))
    }

    #[inline(always)]
    pub fn letters(&self) -> u64 {
        self.mask(|lane| between(lane | u8x16::splat(0x20), b'a', b'z'))
    }

    #[inline(always)]
    pub fn non_ascii(&self) -> u64 {
        self.mask(|lane| lane)
    }

    /// Where `\n`, `%20` or `\u3000` could just have ended. See [`crate::letters::escape_before`].
    #[inline(always)]
    pub fn after_escapes(&self) -> u64 {
        let openers = self.any_of(b"\\%");
        openers << 2 | openers << 3 | openers << 6
    }

    /// The positions in the text of the anchors that are set in `mask`.
    #[inline(always)]
    pub fn positions(&self, mask: u64) -> impl Iterator<Item = usize> + use<> {
        let (mut mask, first) = (mask & self.anchors, self.first);
        std::iter::from_fn(move || {
            let bit = (mask != 0).then(|| mask.trailing_zeros() as usize)?;
            mask &= mask - 1;
            Some(first + bit - BEHIND)
        })
    }
}

/// Whether all 16 bytes are digits of base64.
#[inline(always)]
pub(crate) fn is_base64(bytes: [u8; 16]) -> bool {
    let lane = u8x16::from(bytes);
    let letters = between(lane | u8x16::splat(0x20), b'a', b'z');
    (letters | between(lane, b'/', b'9') | lane.simd_eq(u8x16::splat(b'+'))).to_bitmask() == 0xffff
}

/// Moves `low` to the least signed value, so that one comparison tests both ends.
#[inline(always)]
fn between(lane: u8x16, low: u8, high: u8) -> u8x16 {
    let moved = (lane + u8x16::splat(0x80u8.wrapping_sub(low))).cast_signed();
    i8x16::splat(i8::MIN + (high - low + 1) as i8).simd_gt(moved).cast_unsigned()
}
