//! UTF-16 with a byte order mark, as Windows tools write it. A model reads it easily, so it is scanned as text.
//!
//! Decoders in libraries replace a lone surrogate. This one gives it the three bytes that UTF-8 would, so that any
//! bytes come back exactly as they were.

use super::Error;

/// Hands the start of a stream to a filter of UTF-8 if, and only if, it is UTF-16.
#[derive(Default)]
pub(super) struct Utf16 {
    state: State,
    /// The first byte of what may be the mark, or the start of a character.
    held: Vec<u8>,
    /// The bits of a character from the filter, and how many of its bytes are still to come.
    partial: (u32, u32),
}

#[derive(Clone, Copy, Default, PartialEq)]
enum State {
    #[default]
    Undecided,
    Other,
    LittleEndian,
    BigEndian,
}

impl Utf16 {
    /// Whether the stream is known to be something else, so that [`Self::filter`] would only copy it.
    pub fn is_ruled_out(&mut self, input: &[u8]) -> bool {
        if self.state == State::Undecided && self.held.is_empty() && input.first().is_some_and(|byte| *byte < 0xfe) {
            self.state = State::Other;
        }
        self.state == State::Other
    }

    pub fn is_holding(&self) -> bool {
        !self.held.is_empty()
    }

    /// Returns `input` after `filter` has had its text. If it `is_last`, nothing is held back.
    pub fn filter(
        &mut self,
        input: &[u8],
        is_last: bool,
        filter: impl FnOnce(&[u8], &mut Vec<u8>) -> Result<(), Error>,
    ) -> Result<Vec<u8>, Error> {
        let mut out = Vec::new();
        self.held.extend_from_slice(input);
        if self.state == State::Undecided && self.held.len() >= 2 {
            self.state = match self.held[..2] {
                [0xff, 0xfe] => State::LittleEndian,
                [0xfe, 0xff] => State::BigEndian,
                _ => State::Other,
            };
            out.extend(self.held.drain(..2));
        }
        if matches!(self.state, State::LittleEndian | State::BigEndian) {
            let mut filtered = Vec::new();
            filter(&self.decode(is_last), &mut filtered)?;
            self.encode(&filtered, &mut out);
        }
        if is_last || self.state == State::Other {
            out.append(&mut self.held);
        }
        Ok(out)
    }

    fn decode(&mut self, is_last: bool) -> Vec<u8> {
        let read = if self.state == State::BigEndian { u16::from_be_bytes } else { u16::from_le_bytes };
        let mut units = self.held.as_chunks().0;
        if let Some((last, rest)) = units.split_last()
            && (0xd800..0xdc00).contains(&read(*last))
            && !is_last
        {
            units = rest;
        }
        let mut text = Vec::with_capacity(units.len());
        for character in char::decode_utf16(units.iter().copied().map(read)) {
            match character.map_err(|error| error.unpaired_surrogate()) {
                Ok(character) => text.extend(character.encode_utf8(&mut [0; 4]).bytes()),
                Err(unit) => text.extend([0xed, 0x80 | (unit >> 6) as u8 & 0x3f, 0x80 | unit as u8 & 0x3f]),
            }
        }
        self.held.drain(..2 * units.len());
        text
    }

    fn encode(&mut self, text: &[u8], out: &mut Vec<u8>) {
        let write = if self.state == State::BigEndian { u16::to_be_bytes } else { u16::to_le_bytes };
        for byte in text {
            let (bits, missing) = self.partial;
            self.partial = match byte.leading_ones() {
                0 => (u32::from(*byte), 0),
                // Only a finding that ends inside a character leaves the rest of one.
                1 if missing == 0 => continue,
                1 => (bits << 6 | u32::from(byte & 0x3f), missing - 1),
                length => (u32::from(*byte) & 0x7f >> length, length.min(4) - 1),
            };
            match (char::from_u32(self.partial.0), self.partial.1) {
                (Some(character), 0) => {
                    out.extend(character.encode_utf16(&mut [0; 2]).iter().flat_map(|unit| write(*unit)))
                }
                (None, 0) => out.extend(write(self.partial.0 as u16)),
                _ => {}
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn any_bytes_come_back_as_they_were_however_they_are_cut(
            input in prop::string::bytes_regex(r"(?s-u)(\xff\xfe|\xfe\xff|\xff)?([\xd8\xdc\x00]|.){0,40}").unwrap(),
            size in 1..9usize,
        ) {
            let (mut utf16, mut lagging, mut out) = (Utf16::default(), Vec::new(), Vec::new());
            for (piece, is_last) in input.chunks(size).map(|piece| (piece, false)).chain([(&[][..], true)]) {
                let lag = |text: &[u8], out: &mut Vec<u8>| {
                    lagging.extend_from_slice(text);
                    out.extend(lagging.drain(..lagging.len().saturating_sub(usize::from(!is_last))));
                    Ok(())
                };
                out.extend(utf16.filter(piece, is_last, lag).unwrap());
            }
            prop_assert_eq!(out, input);
        }
    }
}
