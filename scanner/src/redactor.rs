//! Replaces the findings in a stream with placeholders.

use std::sync::Arc;

use crate::stream::{Piece, Stream};
use crate::{Finding, Scanner};

pub type PlaceholderError = Box<dyn std::error::Error + Send + Sync>;

/// The caller's source of placeholders. A closure will do.
pub trait Placeholders {
    /// The text that stands for `value`, which comes without the colour codes that were inside it.
    fn placeholder(&mut self, finding: &Finding, value: &[u8]) -> Result<String, PlaceholderError>;
}

impl<F: FnMut(&Finding, &[u8]) -> Result<String, PlaceholderError>> Placeholders for F {
    fn placeholder(&mut self, finding: &Finding, value: &[u8]) -> Result<String, PlaceholderError> {
        self(finding, value)
    }
}

/// After an error, what is already in the output buffer is safe to write, and nothing more will be added.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot make a placeholder: {0}")]
    Placeholder(PlaceholderError),
    #[error(
        "binary output holds a finding ({}) at byte {}, and a placeholder would corrupt it; write it to a file instead",
        .0.rule, .0.span.start
    )]
    Binary(Finding),
    #[error("output was stopped by an earlier error")]
    Stopped,
}

/// How much to release when the writer has nothing more to say for now.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pause {
    /// All but the unfinished token. For any stream, as soon as a read would block.
    Pipe,
    /// That token too, unless it starts with a vendor's prefix. For a terminal, after 30 ms of silence.
    Terminal,
}

/// One stream's redaction. Memory stays flat, whatever the input.
pub struct Redactor {
    scanner: Arc<Scanner>,
    stream: Stream,
    output: Output,
    stopped: bool,
}

#[derive(Default)]
struct Output {
    is_binary: bool,
    allows_binary: bool,
}

impl Redactor {
    pub fn new(scanner: Arc<Scanner>) -> Self {
        Self { scanner, stream: Stream::default(), output: Output::default(), stopped: false }
    }

    /// Replaces findings in binary data too, for a caller that discards the output or knows it to be text.
    pub fn allowing_binary(mut self) -> Self {
        self.output.allows_binary = true;
        self
    }

    /// Takes more input, and appends to `out` what is safe so far. Output trails until the next pause or the end.
    pub fn push(&mut self, input: &[u8], source: &mut impl Placeholders, out: &mut Vec<u8>) -> Result<(), Error> {
        self.guarded(|Self { scanner, stream, output, .. }| {
            stream.push(scanner, input, &mut |piece| output.write(piece, source, out))
        })
    }

    /// Releases what a reader should not have to wait for. The rest of a match that began in it is still masked.
    pub fn pause(&mut self, pause: Pause, source: &mut impl Placeholders, out: &mut Vec<u8>) -> Result<(), Error> {
        self.guarded(|Self { scanner, stream, output, .. }| {
            stream.pause(scanner, pause, &mut |piece| output.write(piece, source, out))
        })
    }

    /// Ends the stream, and releases everything. The redactor is then ready for another stream.
    pub fn finish(&mut self, source: &mut impl Placeholders, out: &mut Vec<u8>) -> Result<(), Error> {
        self.guarded(|Self { scanner, stream, output, .. }| {
            std::mem::take(stream).finish(scanner, &mut |piece| output.write(piece, source, out))?;
            output.is_binary = false;
            Ok(())
        })
    }

    /// Whether input is held back. That can be so even after a pause, and a second pause releases no more.
    pub fn is_holding(&self) -> bool {
        !self.stopped && self.stream.is_holding()
    }

    fn guarded(&mut self, step: impl FnOnce(&mut Self) -> Result<(), Error>) -> Result<(), Error> {
        if self.stopped {
            return Err(Error::Stopped);
        }
        step(self).inspect_err(|_| self.stopped = true)
    }
}

impl Output {
    /// As for git and grep, a NUL is what makes data binary.
    fn write(&mut self, piece: Piece, source: &mut impl Placeholders, out: &mut Vec<u8>) -> Result<(), Error> {
        match piece {
            Piece::Text(text) => {
                self.is_binary = self.is_binary || memchr::memchr(0, text).is_some();
                out.extend_from_slice(text);
            }
            Piece::Finding { finding, value, next } => {
                if !self.allows_binary && (self.is_binary || next == Some(0)) {
                    return Err(Error::Binary(finding));
                }
                out.extend_from_slice(source.placeholder(&finding, value).map_err(Error::Placeholder)?.as_bytes());
            }
        }
        Ok(())
    }
}
