//! Base64 and hexadecimal that a tool has broken into lines.

use std::ops::Range;

use crate::bytes::{self, BASE64, BLANK, HEX};
use crate::window;

/// The narrowest line that counts as wrapped.
pub(crate) const NARROWEST: usize = 40;
/// Room for a line of the usual width with its indentation.
pub(crate) const WIDEST: usize = 128;

/// Lines put back together.
#[derive(Default)]
pub(crate) struct Block {
    pub digits: Vec<u8>,
    /// Where each line starts among the digits, and in the text.
    lines: Vec<(usize, usize)>,
}

impl Block {
    /// Where some of the digits are in the text.
    pub fn span(&self, digits: Range<usize>) -> Range<usize> {
        let position = |digit: usize| {
            let (first, start) = self.lines[self.lines.partition_point(|line| line.0 <= digit) - 1];
            start + digit - first
        };
        position(digits.start)..position(digits.end - 1) + 1
    }

    /// Takes the digits from `start` on, across line ends and up to `limit`, and returns where they end.
    pub fn read(&mut self, text: &[u8], mut start: usize, limit: usize) -> usize {
        self.digits.clear();
        self.lines.clear();
        loop {
            let end = BASE64.end(text, start, limit.saturating_sub(start));
            self.lines.push((self.digits.len(), start));
            self.digits.extend_from_slice(&text[start..end]);
            match next_line(text, end) {
                Some(next) if end - start >= NARROWEST && next < limit && BASE64.has(bytes::at(text, next)) => {
                    start = next
                }
                _ => return end,
            }
        }
    }
}

/// If a line ends at `end`, even in an escaped string, where the text of the next one starts.
pub(crate) fn next_line(text: &[u8], end: usize) -> Option<usize> {
    let breaks: [&[u8]; 4] = [b"\n", b"\r\n", b"\\n", b"\\r\\n"];
    let line_break = breaks.iter().find(|line_break| text[end..].starts_with(line_break))?;
    Some(BLANK.end(text, end + line_break.len(), 32))
}

/// Visits each block of two lines or more in `text[from..]`.
pub(crate) fn blocks(text: &[u8], mut from: usize, mut visit: impl FnMut(&Block)) {
    let mut block = Block::default();
    while let Some(last) = text.get(from..from + NARROWEST).and_then(<[u8]>::last_chunk) {
        // These bytes are part of every full line that starts up to their first.
        if !window::is_base64(*last) {
            from += NARROWEST - last.len() + 1;
            continue;
        }
        let start = BASE64.start(text, from + NARROWEST, NARROWEST);
        if start > from {
            from = start;
            continue;
        }
        from = block.read(text, start, text.len());
        if block.lines.len() > 1 {
            visit(&block);
        }
    }
}

/// Where the full lines start that the token at `token` continues, at `floor` at the earliest.
///
/// Only the widths of `base64`, `openssl` and `xxd` count, and a line with a digest on it is not held up.
pub(crate) fn unfinished(text: &[u8], mut token: usize, floor: usize) -> usize {
    while token > floor && text[token - 1] == b'\n' && (token == text.len() || BASE64.has(text[token])) {
        let end = token - 1 - usize::from(bytes::before(text, token - 1) == b'\r');
        let start = BASE64.start(text, end, 80);
        let is_whole_line = bytes::before(text, start) == b'\n';
        match end - start {
            60 | 76 if is_whole_line => {}
            64 if is_whole_line && !HEX.all(&text[start..end]) => {}
            _ => break,
        }
        token = start.max(floor);
    }
    token
}
