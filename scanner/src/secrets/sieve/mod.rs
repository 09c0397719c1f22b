//! One pass over the text, 64 bytes at a time, that picks the few positions worth a detector's look.

mod kernel;

use std::ops::Range;

use kernel::{Classes, Kernel, SPAN};

/// The positions in a block at which each kind of detector might find something, a bit for each.
#[derive(Clone, Copy)]
pub(super) struct Candidates {
    /// One of [`kernel::KEYWORDS`] may start here.
    pub keywords: u64,
    /// 16 token characters start here.
    pub long: u64,
    /// The same, at the start of a word.
    pub words: u64,
    /// A run of at least 16 token characters starts here, in which letters and digits alternate.
    pub runs: u64,
}

/// Passes `visit` each block of `anchors` that has candidates, until it returns the position at which to stop.
pub(super) fn sift(
    text: &[u8],
    anchors: Range<usize>,
    mut visit: impl FnMut(usize, Candidates) -> Option<usize>,
) -> usize {
    /// Blocks are classified in batches, so that the kernel keeps its tables in registers.
    const BATCH: usize = 32;
    let kernel = Kernel::detect();
    let mut classes = [Classes::default(); BATCH + 1];
    let before = crate::bytes::before(text, anchors.start);
    let mut carry = (u64::from(before.is_ascii_alphanumeric()), u64::from(crate::bytes::RUN.has(before)));
    for batch in anchors.clone().step_by(BATCH * 64) {
        let blocks = (anchors.end - batch).div_ceil(64).min(BATCH);
        classify(kernel, &text[batch..], &mut classes[..=blocks]);
        for (index, pair) in classes[..=blocks].windows(2).enumerate() {
            let base = batch + index * 64;
            let found = candidates(&pair[0], &pair[1], carry, u64::MAX >> (base + 64).saturating_sub(anchors.end));
            carry = ((pair[0].letters | pair[0].digits) >> 63, pair[0].run >> 63);
            if found.keywords | found.long != 0
                && let Some(stop) = visit(base, found)
            {
                return stop;
            }
        }
    }
    anchors.end
}

/// Fills `classes` from the start of `text`, which line feeds extend as far as needed.
fn classify(kernel: Kernel, text: &[u8], classes: &mut [Classes]) {
    let whole = (text.len().saturating_sub(SPAN - 64) / 64).min(classes.len());
    let (inside, outside) = classes.split_at_mut(whole);
    kernel.classify(text, inside);
    if !outside.is_empty() {
        let (rest, mut padded) = (&text[whole * 64..], [b'\n'; 3 * SPAN]);
        padded[..rest.len()].copy_from_slice(rest);
        kernel.classify(&padded, outside);
    }
}

#[inline(always)]
fn candidates(block: &Classes, next: &Classes, (after_word, after_run): (u64, u64), wanted: u64) -> Candidates {
    let both = |class: fn(&Classes) -> u64| u128::from(class(block)) | u128::from(class(next)) << 64;
    let (letters, digits, run) = (both(|block| block.letters), both(|block| block.digits), both(|block| block.run));
    let alphanumeric = block.letters | block.digits;
    let starts = alphanumeric & !(alphanumeric << 1 | after_word) & wanted;
    let long = [1, 2, 4, 8].iter().fold(run, |run, step| run & run >> step) as u64;

    let mut runs = long & !(block.run << 1 | after_run) & wanted;
    let turns = letters & digits >> 1 | digits & letters >> 1;
    for bit in bits(runs) {
        let run = (run >> bit) as u64;
        let turns = (turns >> bit) as u64 & run & !run.wrapping_add(1) & u64::MAX >> 1;
        runs ^= u64::from(turns & turns.wrapping_sub(1) == 0) << bit;
    }
    Candidates { keywords: block.keywords & wanted, long: long & wanted, words: starts & long, runs }
}

/// The numbers of the set bits, lowest first.
pub(super) fn bits(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let bit = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        bit
    })
}
