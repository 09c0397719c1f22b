//! Finds where in a file its findings are. Nothing is stored, counted or changed, whatever the stance.

use std::io::{self, Read};

use cordon_scanner::{Finding, Redactor};

use super::stream::Holes;
use super::{Error, Redaction, Source, mask};

const PIECE_BYTES: usize = 128 * 1024;

/// Both count from 1, and the column counts characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    pub line: u64,
    pub column: u64,
}

pub struct Located {
    pub finding: Finding,
    pub start: Position,
    /// Just past its last character.
    pub end: Position,
    pub mask: String,
}

/// Serves one file after another with the same buffers.
pub struct Locator {
    redaction: Redaction,
    redactor: Redactor,
    piece: Vec<u8>,
    passed: Vec<u8>,
}

impl Redaction {
    pub fn locator(&self) -> Result<Locator, Error> {
        let redactor = Redactor::new(self.scanner(Source::Relayed)?).allowing_binary();
        Ok(Locator { redaction: self.clone(), redactor, piece: vec![0; PIECE_BYTES], passed: Vec::new() })
    }
}

impl Locator {
    /// Reads `input` to its end, in flat memory. What came before a failed read is still reported.
    pub fn locate(&mut self, mut input: impl Read, mut report: impl FnMut(Located)) -> Result<(), Error> {
        let (mut holes, mut position, mut origin) = (Holes::default(), Position { line: 1, column: 1 }, 0);
        loop {
            self.passed.clear();
            holes.clear();
            let read = self.read(&mut input);
            match read {
                Ok(length @ 1..) => self.redactor.push(&self.piece[..length], &mut holes, &mut self.passed)?,
                _ => self.redactor.finish(&mut holes, &mut self.passed)?,
            }
            let mut done = 0;
            for (finding, at, value) in holes.list.drain(..) {
                let value = &holes.values[value];
                let start = position.after(&self.passed[done..at - origin]);
                (position, done) = (start.after(value), at - origin);
                if !self.redaction.allows(value)? {
                    report(Located { mask: mask(finding.category, value), finding, start, end: position });
                }
            }
            if read? == 0 {
                return Ok(());
            }
            (position, origin) = (position.after(&self.passed[done..]), origin + self.passed.len());
        }
    }

    fn read(&mut self, input: &mut impl Read) -> io::Result<usize> {
        loop {
            match input.read(&mut self.piece) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                read => return read,
            }
        }
    }
}

impl Position {
    fn after(self, text: &[u8]) -> Self {
        let characters = |text: &[u8]| text.iter().filter(|byte| **byte & 0xc0 != 0x80).count() as u64;
        match memchr::memrchr(b'\n', text) {
            Some(end) => Self {
                line: self.line + memchr::memchr_iter(b'\n', text).count() as u64,
                column: 1 + characters(&text[end + 1..]),
            },
            None => Self { column: self.column + characters(text), ..self },
        }
    }
}
