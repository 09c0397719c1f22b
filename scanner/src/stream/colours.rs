//! Takes terminal control sequences out of the text that detectors see, and remembers where they were.

use std::borrow::Cow;

const ESCAPE: u8 = 0x1b;
const LONGEST: usize = 48;
/// More sequence bytes than this in one place count as text, which keeps memory flat.
const MOST_IN_ONE_PLACE: usize = 128;

enum Parsed {
    Sequence(usize),
    Incomplete,
    Text,
}

/// Parameters have at most four digits each, so that no number worth hiding fits in a sequence.
fn parse(bytes: &[u8]) -> Parsed {
    match bytes {
        [_] | [_, b'('] => return Parsed::Incomplete,
        [_, b'(', b'B', ..] => return Parsed::Sequence(3),
        [_, b'[', ..] => {}
        _ => return Parsed::Text,
    }
    let mut digits = 0;
    for (index, byte) in bytes.iter().enumerate().skip(2) {
        match byte {
            _ if index == LONGEST => return Parsed::Text,
            b'0'..=b'9' if digits < 4 => digits += 1,
            b';' | b':' | b'?' => digits = 0,
            b'm' | b'h' | b'l' | b'A'..=b'H' | b'J' | b'K' => return Parsed::Sequence(index + 1),
            _ => return Parsed::Text,
        }
    }
    Parsed::Incomplete
}

/// `text` as detectors see it.
pub(crate) fn without_colours(text: &str) -> Cow<'_, str> {
    if !text.as_bytes().contains(&ESCAPE) {
        return text.into();
    }
    let (mut colours, mut plain) = (Colours::default(), Vec::new());
    colours.strip(text.as_bytes(), &mut plain);
    colours.close(&mut plain);
    String::from_utf8_lossy(&plain).into_owned().into()
}

#[derive(Default)]
pub(super) struct Colours {
    /// For each sequence, the position in the text of the byte that follows it.
    pub seams: Vec<usize>,
    lengths: Vec<u8>,
    bytes: Vec<u8>,
    /// How many sequences, and how many of their bytes, have been passed on.
    taken: (usize, usize),
    /// The length of the sequences at the last seam.
    in_one_place: usize,
    incomplete: Vec<u8>,
}

impl Colours {
    /// Appends `input` to `text`, less its sequences.
    pub fn strip(&mut self, input: &[u8], text: &mut Vec<u8>) {
        let joined;
        let mut rest = input;
        if !self.incomplete.is_empty() {
            joined = [&std::mem::take(&mut self.incomplete), input].concat();
            rest = &joined;
        }
        while let Some(start) = memchr::memchr(ESCAPE, rest) {
            text.extend_from_slice(&rest[..start]);
            rest = &rest[start..];
            if self.seams.last() != Some(&text.len()) {
                self.in_one_place = 0;
            }
            match parse(rest) {
                Parsed::Incomplete => return self.incomplete.extend_from_slice(rest),
                Parsed::Sequence(length) if self.in_one_place < MOST_IN_ONE_PLACE => {
                    self.in_one_place += length;
                    self.seams.push(text.len());
                    self.lengths.push(length as u8);
                    self.bytes.extend_from_slice(&rest[..length]);
                    rest = &rest[length..];
                }
                _ => {
                    text.push(ESCAPE);
                    rest = &rest[1..];
                }
            }
        }
        text.extend_from_slice(rest);
    }

    /// At the end of the stream, an incomplete sequence is text.
    pub fn close(&mut self, text: &mut Vec<u8>) {
        text.append(&mut self.incomplete);
    }

    /// The next sequence not yet passed on, with its seam, if that is at most `limit`.
    pub fn take(&mut self, limit: usize) -> Option<(usize, &[u8])> {
        let (index, start) = self.taken;
        let seam = *self.seams.get(index).filter(|&&seam| seam <= limit)?;
        self.taken = (index + 1, start + usize::from(self.lengths[index]));
        Some((seam, &self.bytes[start..self.taken.1]))
    }

    /// The length of the sequences not yet passed on whose seam is before `end`.
    pub fn length_before(&self, end: usize) -> usize {
        let waiting = self.seams.iter().zip(&self.lengths).skip(self.taken.0);
        waiting.take_while(|&(&seam, _)| seam < end).map(|(_, &length)| usize::from(length)).sum()
    }

    pub fn is_holding(&self) -> bool {
        self.taken.0 < self.seams.len()
    }

    /// Follows the text when its first `dropped` bytes, all passed on, are discarded.
    pub fn shift(&mut self, dropped: usize) {
        let count = self.seams.partition_point(|&seam| seam < dropped);
        let length: usize = self.lengths.drain(..count).map(usize::from).sum();
        self.bytes.drain(..length);
        self.seams.drain(..count);
        self.seams.iter_mut().for_each(|seam| *seam -= dropped);
        self.taken = (self.taken.0 - count, self.taken.1 - length);
    }
}
