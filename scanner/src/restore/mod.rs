//! Puts values back in place of their placeholders.
//!
//! The caller's lookup decides which values may come back. This module decides where: never in a URL, never in place
//! of ordinary code, and always escaped for the text around.
//!
//! ```
//! use cordon_scanner::restore::{Placeholder, Target, restore};
//!
//! let vault = |placeholder: &Placeholder| (placeholder.to_string() == "[NAME_1]").then(|| b"Ann O'Neil".to_vec());
//! let (script, counts) = restore(b"grep '[NAME_1]' staff.csv", Target::Shell, vault);
//! assert_eq!(script, br"grep 'Ann O'\''Neil' staff.csv");
//! assert_eq!(counts.restored, 1);
//! ```

mod json;
mod shell;
mod spelling;
mod surroundings;
#[cfg(test)]
mod tests;

use std::ops::{AddAssign, Range};

pub use spelling::Placeholder;
use spelling::{Form, Miss, Spelling};
use surroundings::Line;

/// What the text is, which decides how a value is written into it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Target {
    #[default]
    Text,
    /// JSON text whose placeholders stand in strings, or the still escaped inside of one string.
    Json,
    /// A script for `sh` or `bash`, from its first byte.
    Shell,
}

/// What became of the placeholders in a text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    pub restored: usize,
    /// Of those restored, the ones that were mangled.
    pub repaired: usize,
    /// Left as written, because the lookup had no value.
    pub unknown: usize,
    /// Left as written though known: in a URL, or where the value could not be kept as data.
    pub withheld: usize,
}

impl Counts {
    /// How many placeholders are still in the output.
    pub fn left(&self) -> usize {
        self.unknown + self.withheld
    }
}

impl AddAssign for Counts {
    fn add_assign(&mut self, other: Self) {
        self.restored += other.restored;
        self.repaired += other.repaired;
        self.unknown += other.unknown;
        self.withheld += other.withheld;
    }
}

/// A placeholder in a text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Found {
    pub range: Range<usize>,
    pub placeholder: Placeholder,
    /// It is spelt as Cordon writes it.
    pub exact: bool,
    pub in_url: bool,
}

/// Restores a stream. The output does not depend on how the input is cut, and under 200 bytes are held back.
#[derive(Clone, Debug)]
pub struct Restorer {
    reader: Reader,
    held: Vec<u8>,
    counts: Counts,
}

impl Restorer {
    pub fn new(target: Target) -> Self {
        Self { reader: Reader::new(target), held: Vec::new(), counts: Counts::default() }
    }

    /// Appends to `output` all that is settled so far. `lookup` gives the value of a placeholder that may come back.
    pub fn push(&mut self, input: &[u8], output: &mut Vec<u8>, lookup: impl FnMut(&Placeholder) -> Option<Vec<u8>>) {
        if self.held.is_empty() {
            let settled = self.run(input, false, output, lookup);
            self.held.extend_from_slice(&input[settled..]);
        } else {
            let mut text = std::mem::take(&mut self.held);
            text.extend_from_slice(input);
            let settled = self.run(&text, false, output, lookup);
            text.drain(..settled);
            self.held = text;
        }
    }

    /// Appends what was held back, at the end of the stream.
    pub fn finish(&mut self, output: &mut Vec<u8>, lookup: impl FnMut(&Placeholder) -> Option<Vec<u8>>) {
        let text = std::mem::take(&mut self.held);
        self.run(&text, true, output, lookup);
    }

    pub fn counts(&self) -> Counts {
        self.counts
    }

    fn run(
        &mut self,
        text: &[u8],
        complete: bool,
        output: &mut Vec<u8>,
        mut lookup: impl FnMut(&Placeholder) -> Option<Vec<u8>>,
    ) -> usize {
        let mut done = 0;
        loop {
            let found = match self.reader.next(text, done, complete) {
                Ok(found) => found,
                Err(settled) => {
                    output.extend_from_slice(&text[done..settled]);
                    return settled;
                }
            };
            output.extend_from_slice(&text[done..found.range.start]);
            done = found.range.end;
            let written = &text[found.range];
            let value = lookup(&found.placeholder);
            let known = value.is_some();
            let value = value.filter(|_| !found.in_url).and_then(|value| self.reader.escape(value));
            match value {
                Some(_) => self.counts += Counts { restored: 1, repaired: (!found.exact).into(), ..Counts::default() },
                None if known => self.counts.withheld += 1,
                None => self.counts.unknown += usize::from(found.placeholder.is_built_in()),
            }
            let replacement = value.as_deref().unwrap_or(written);
            self.reader.feed(written, replacement);
            output.extend_from_slice(replacement);
        }
    }
}

/// Restores a whole text.
pub fn restore(text: &[u8], target: Target, lookup: impl FnMut(&Placeholder) -> Option<Vec<u8>>) -> (Vec<u8>, Counts) {
    let (mut restorer, mut output) = (Restorer::new(target), Vec::with_capacity(text.len()));
    restorer.run(text, true, &mut output, lookup);
    (output, restorer.counts)
}

/// Every placeholder that restoring `text` would look up. See [`Placeholder::is_built_in`] for look-alikes.
pub fn placeholders(text: &[u8], target: Target) -> Vec<Found> {
    let (mut reader, mut all) = (Reader::new(target), Vec::<Found>::new());
    while let Ok(found) = reader.next(text, all.last().map_or(0, |last| last.range.end), true) {
        let written = &text[found.range.clone()];
        reader.feed(written, written);
        all.push(found);
    }
    all
}

#[derive(Clone, Debug)]
enum Syntax {
    Text,
    Json(json::Unescaper),
    Shell(Box<shell::Quoting>),
}

/// Finds placeholders, and knows what surrounds the spot that it has reached.
#[derive(Clone, Debug)]
struct Reader {
    line: Line,
    syntax: Syntax,
}

impl Reader {
    fn new(target: Target) -> Self {
        let syntax = match target {
            Target::Text => Syntax::Text,
            Target::Json => Syntax::Json(json::Unescaper::default()),
            Target::Shell => Syntax::Shell(Box::default()),
        };
        Self { line: Line::new(target == Target::Shell), syntax }
    }

    /// Reads on from `from` up to the next placeholder or, as the error, up to where the text is settled.
    fn next(&mut self, text: &[u8], from: usize, complete: bool) -> Result<Found, usize> {
        let escape = if matches!(self.syntax, Syntax::Json(_)) { r"\\" } else { r"\" };
        let (mut fed, mut at) = (from, from);
        while let Some(skipped) = text[at..].iter().position(|&byte| spelling::can_open(byte)) {
            at += skipped;
            let found = spelling::read(&text[at..], escape, complete).and_then(|spelling| {
                self.feed(&text[fed..at], &text[fed..at]);
                fed = at;
                self.place(spelling, text, at, complete)
            });
            match found {
                Ok(found) => return Ok(found),
                Err(Miss::No) => at += 1,
                Err(Miss::Cut) => {
                    self.feed(&text[fed..at], &text[fed..at]);
                    return Err(at);
                }
            }
        }
        self.feed(&text[fed..], &text[fed..]);
        Err(text.len())
    }

    fn place(&self, spelling: Spelling, text: &[u8], at: usize, complete: bool) -> Result<Found, Miss> {
        let Spelling { placeholder, length, form } = spelling;
        let after = &text[at + length..];
        if after.is_empty() && !complete {
            return Err(Miss::Cut);
        }
        if self.line.reads_as_code(form, after.first().copied()) {
            return Err(Miss::No);
        }
        let in_url = self.line.in_url(after, complete)?;
        Ok(Found { range: at..at + length, placeholder, exact: form == Form::Exact, in_url })
    }

    /// URLs and code are judged by what was `read`; quoting by what was `written`, since the shell will see that.
    fn feed(&mut self, read: &[u8], written: &[u8]) {
        match &mut self.syntax {
            Syntax::Text => self.line.feed(read),
            Syntax::Json(unescaper) => unescaper.feed(read, |byte| self.line.step(byte)),
            Syntax::Shell(quoting) => {
                self.line.feed(read);
                quoting.feed(written);
            }
        }
    }

    fn escape(&self, value: Vec<u8>) -> Option<Vec<u8>> {
        match &self.syntax {
            Syntax::Text => Some(value),
            Syntax::Json(unescaper) => unescaper.escape(&value),
            Syntax::Shell(quoting) => quoting.escape(&value),
        }
    }
}
