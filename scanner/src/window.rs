//! Classifies 64 bytes at a time into bit masks, so that a detector visits only the places that could matter.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u8x16, u8x64};

/// A window shows this many bytes before its first anchor, and ten after its last.
const BEHIND: usize = 6;
const STRIDE: usize = 48;

/// Bit `i` of a mask stands for byte `i`, so `mask >> 1` asks about the next byte and `mask << 1` about the previous.
pub(crate) struct Window<S: Simd> {
    bytes: u8x64<S>,
    first: usize,
    anchors: u64,
}

/// Cuts `anchors` into as many as one window offers.
#[inline(always)]
pub(crate) fn stretches(anchors: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let end = anchors.end;
    anchors.step_by(STRIDE).map(move |first| first..end.min(first + STRIDE))
}

#[cold]
fn padded(text: &[u8], first: usize) -> [u8; 64] {
    std::array::from_fn(|index| crate::bytes::at(text, (first + index).wrapping_sub(BEHIND)))
}

impl<S: Simd> Window<S> {
    /// Beyond the text it shows line feeds.
    #[inline(always)]
    pub fn new(simd: S, text: &[u8], stretch: Range<usize>) -> Self {
        let bytes = match text.get(stretch.start.wrapping_sub(BEHIND)..).and_then(<[u8]>::first_chunk) {
            Some(whole) => u8x64::load_array_ref(simd, whole),
            None => u8x64::load_array(simd, padded(text, stretch.start)),
        };
        Self { bytes, first: stretch.start, anchors: ((1 << stretch.len()) - 1) << BEHIND }
    }

    #[inline(always)]
    pub fn between(&self, low: u8, high: u8) -> u64 {
        (self.bytes - low).simd_le(high - low).to_bitmask()
    }

    #[inline(always)]
    pub fn any_of<const N: usize>(&self, bytes: &[u8; N]) -> u64 {
        let mut any = self.bytes.simd_eq(bytes[0]);
        for &byte in &bytes[1..] {
            any |= self.bytes.simd_eq(byte);
        }
        any.to_bitmask()
    }

    #[inline(always)]
    pub fn letters(&self) -> u64 {
        ((self.bytes | 0x20) - b'a').simd_le(b'z' - b'a').to_bitmask()
    }

    #[inline(always)]
    pub fn non_ascii(&self) -> u64 {
        self.bytes.simd_ge(0x80).to_bitmask()
    }

    /// Where `\n`, `%20` or `\u3000` could just have ended. See [`crate::letters::escape_before`].
    #[inline(always)]
    pub fn after_escapes(&self) -> u64 {
        let openers = self.any_of(b"\\%");
        openers << 2 | openers << 3 | openers << 6
    }

    /// The positions in the text of the anchors that are set in `mask`.
    #[inline(always)]
    pub fn positions(&self, mask: u64) -> impl Iterator<Item = usize> + use<S> {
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
    dispatch!(Level::baseline(), simd => {
        let bytes = u8x16::load_array(simd, bytes);
        let letters = ((bytes | 0x20) - b'a').simd_le(b'z' - b'a');
        (letters | (bytes - b'/').simd_le(b'9' - b'/') | bytes.simd_eq(b'+')).all_true()
    })
}
