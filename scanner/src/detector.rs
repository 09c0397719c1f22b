//! How other detectors plug into the engine.

use std::ops::Range;

use crate::Finding;

/// A detector sees a window of the stream, with colour codes removed, and reports spans within that window.
///
/// Each finding belongs to one *anchor*, a position of the detector's choice such as an `@` or a first byte. The
/// engine offers each position once. For the result to be the same however the stream is cut, what an anchor yields
/// must depend only on the bytes around it: up to 4 KiB behind, and up to 4 KiB ahead but never past a `\n` or `\r`.
/// Overlaps, allowlists, category switches and existing placeholders are the engine's business.
pub trait Detector: Send + Sync {
    /// Reports the findings whose anchor is in `anchors`.
    fn find(&self, _text: &[u8], _anchors: Range<usize>, _found: &mut Vec<Finding>) {}

    /// Where the earliest span starts that more text could still make, change or unmake, as in `4111 1111 `.
    ///
    /// The engine always holds the bytes after the last white space, so only findings with spaces need this. The
    /// answer must never depend on a confidential value, or the value could be guessed byte by byte.
    fn unfinished(&self, _text: &[u8]) -> Option<usize> {
        None
    }
}
