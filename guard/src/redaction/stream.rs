//! Redacts one stream.
//!
//! The scanner runs with no lock held, and leaves a hole for each finding. The holes of a whole read are then filled
//! in one batch, which costs at most one sync of the vault.

use std::collections::HashSet;
use std::io;
use std::ops::Range;

use cordon_scanner::terms::RowCap;
use cordon_scanner::{Finding, Pause, PlaceholderError, Placeholders, Redactor};

use super::book::{Book, unbracketed};
use super::literals::{self, Literal};
use super::utf16::Utf16;
use super::{Error, Redaction, Source};
use crate::Stance;

/// Each method appends to `out` what may now pass. After an error, write that and stop.
pub struct Stream {
    utf16: Utf16,
    /// For the text of a stream in UTF-16. Its bytes still go through the other pass, as it may turn into anything.
    decoded: Pass,
    bytes: Pass,
}

struct Pass {
    redaction: Redaction,
    source: Source,
    phase: Phase,
    cap: Option<RowCap>,
}

enum Phase {
    Unstarted,
    Passing,
    Monitoring(Box<Scan>),
    Enforcing(Box<Scan>),
    Stopped,
}

#[derive(Clone, Copy)]
enum Step<'a> {
    Push(&'a [u8]),
    Pause(Pause),
    Finish,
}

struct Scan {
    redactor: Redactor,
    holes: Holes,
    /// How much text the redactor has passed, in all.
    passed: usize,
    /// The end of that text, held back in case it begins a literal placeholder, and what came before it.
    held: Vec<u8>,
    before: Vec<u8>,
    /// Names that this stream was the first to use. Its own input cannot have got them from Cordon.
    minted: HashSet<String>,
}

#[derive(Default)]
pub(super) struct Holes {
    /// Each finding, where it was cut from the passed text, and where its value is in `values`.
    pub list: Vec<(Finding, usize, Range<usize>)>,
    pub values: Vec<u8>,
    /// How many bytes have been cut from the stream, in all.
    cut: usize,
}

impl Holes {
    pub fn clear(&mut self) {
        self.list.clear();
        self.values.clear();
    }
}

impl Placeholders for Holes {
    fn placeholder(&mut self, finding: &Finding, value: &[u8]) -> Result<String, PlaceholderError> {
        let kept = self.values.len()..self.values.len() + value.len();
        self.list.push((finding.clone(), finding.span.start - self.cut, kept));
        self.values.extend_from_slice(value);
        self.cut += value.len();
        Ok(String::new())
    }
}

impl Stream {
    pub(super) fn new(redaction: Redaction, source: Source) -> Self {
        let pass = |redaction| Pass { redaction, source, phase: Phase::Unstarted, cap: None };
        let [decoded, bytes] = [redaction.clone(), redaction].map(pass);
        Self { utf16: Utf16::default(), decoded, bytes }
    }

    /// Takes more input. Output trails until the next pause or the end.
    pub fn push(&mut self, input: &[u8], out: &mut Vec<u8>) -> Result<(), Error> {
        if input.is_empty() { Ok(()) } else { self.step(Step::Push(input), out) }
    }

    /// Releases what a reader should not have to wait for.
    pub fn pause(&mut self, pause: Pause, out: &mut Vec<u8>) -> Result<(), Error> {
        self.step(Step::Pause(pause), out)
    }

    /// Ends the stream, and releases everything.
    pub fn finish(&mut self, out: &mut Vec<u8>) -> Result<(), Error> {
        self.step(Step::Finish, out)?;
        (self.utf16, self.decoded.phase, self.bytes.phase) = (Utf16::default(), Phase::Unstarted, Phase::Unstarted);
        Ok(())
    }

    /// Whether input is held back. That can be so even after a pause, and a second pause releases no more.
    pub fn is_holding(&self) -> bool {
        self.utf16.is_holding() || self.decoded.is_holding() || self.bytes.is_holding()
    }

    fn step(&mut self, step: Step<'_>, out: &mut Vec<u8>) -> Result<(), Error> {
        let input = if let Step::Push(input) = step { input } else { &[] };
        if self.utf16.is_ruled_out(input) {
            return self.bytes.step(step, out);
        }
        let is_last = matches!(step, Step::Finish);
        let bytes = self.utf16.filter(input, is_last, |text, out| self.decoded.take(text, step, out));
        let bytes = bytes.inspect_err(|_| self.bytes.phase = Phase::Stopped)?;
        self.bytes.take(&bytes, step, out)
    }
}

impl Pass {
    /// Pushes `input`, and then pauses or finishes if `step` does.
    fn take(&mut self, input: &[u8], step: Step<'_>, out: &mut Vec<u8>) -> Result<(), Error> {
        if !input.is_empty() {
            self.step(Step::Push(input), out)?;
        }
        if matches!(step, Step::Push(_)) { Ok(()) } else { self.step(step, out) }
    }

    fn is_holding(&self) -> bool {
        matches!(&self.phase, Phase::Enforcing(scan) if scan.redactor.is_holding() || !scan.held.is_empty())
            || self.cap.as_ref().is_some_and(RowCap::is_holding)
    }

    fn step(&mut self, step: Step<'_>, out: &mut Vec<u8>) -> Result<(), Error> {
        let result = self.try_step(step, out);
        if result.is_err() {
            self.phase = Phase::Stopped;
        }
        result
    }

    fn try_step(&mut self, step: Step<'_>, out: &mut Vec<u8>) -> Result<(), Error> {
        if let (Phase::Unstarted, Step::Push(_)) = (&self.phase, step) {
            self.phase = self.start()?;
            self.cap = if let Phase::Enforcing(_) = self.phase { self.redaction.row_cap(self.source)? } else { None };
        }
        if let (Phase::Enforcing(scan), Some(cap)) = (&mut self.phase, &mut self.cap) {
            let mut kept = Vec::new();
            match step {
                Step::Push(input) => cap.push(input, &mut kept),
                Step::Pause(pause) => cap.pause(pause, &mut kept),
                Step::Finish => cap.finish(&mut kept),
            }
            self.redaction.book().tally.rows += cap.take_withheld();
            scan.enforce(Step::Push(&kept), &self.redaction, self.source, out)?;
            if let Step::Push(_) = step {
                return Ok(());
            }
        }
        match &mut self.phase {
            Phase::Stopped => return Err(cordon_scanner::Error::Stopped.into()),
            Phase::Enforcing(scan) => return scan.enforce(step, &self.redaction, self.source, out),
            Phase::Monitoring(scan) => scan.monitor(step, &self.redaction, out)?,
            Phase::Unstarted | Phase::Passing => {}
        }
        if let Step::Push(input) = step {
            out.extend_from_slice(input);
        }
        Ok(())
    }

    fn start(&self) -> Result<Phase, Error> {
        let redactor = || self.redaction.scanner(self.source).map(Redactor::new);
        Ok(match self.redaction.stance()? {
            Stance::Enforce => Phase::Enforcing(Scan::new(redactor()?)),
            Stance::Monitor => Phase::Monitoring(Scan::new(redactor()?.allowing_binary())),
            stance @ (Stance::Paused | Stance::Bypass) => {
                self.redaction.book().tally.paused |= stance == Stance::Paused;
                Phase::Passing
            }
        })
    }
}

impl Scan {
    fn new(redactor: Redactor) -> Box<Self> {
        let (holes, minted) = Default::default();
        Box::new(Self { redactor, holes, passed: 0, held: Vec::new(), before: Vec::new(), minted })
    }

    fn run(&mut self, step: Step<'_>, out: &mut Vec<u8>) -> Result<(), cordon_scanner::Error> {
        self.holes.clear();
        let start = out.len();
        let result = match step {
            Step::Push(input) => self.redactor.push(input, &mut self.holes, out),
            Step::Pause(pause) => self.redactor.pause(pause, &mut self.holes, out),
            Step::Finish => self.redactor.finish(&mut self.holes, out),
        };
        self.passed += out.len() - start;
        result
    }

    fn monitor(&mut self, step: Step<'_>, redaction: &Redaction, out: &mut Vec<u8>) -> Result<(), Error> {
        let start = out.len();
        let result = self.run(step, out);
        out.truncate(start);
        for (finding, _, value) in &self.holes.list {
            let (mut book, value) = (redaction.book(), &self.holes.values[value.clone()]);
            if let Some(fingerprint) = book.fingerprint(value)? {
                book.tally.add(finding, value, fingerprint, None);
            }
        }
        Ok(result?)
    }

    fn enforce(
        &mut self,
        step: Step<'_>,
        redaction: &Redaction,
        source: Source,
        out: &mut Vec<u8>,
    ) -> Result<(), Error> {
        let (start, origin) = (out.len(), self.passed - self.held.len());
        out.append(&mut self.held);
        let scanned = self.run(step, out);
        self.holes.list.iter_mut().for_each(|(_, at, _)| *at -= origin);

        let mut literals = Vec::new();
        if redaction.0.context.session.is_some() {
            let text = &out[start..];
            literals = literals::find(&self.before, text);
            let is_open = matches!(step, Step::Push(_)) && scanned.is_ok();
            let mut end = if is_open { text.len().saturating_sub(literals::LONGEST) } else { text.len() };
            end = end.max(self.holes.list.last().map_or(0, |(_, at, _)| *at));
            literals.retain(|literal| literal.range.start < end);
            end = end.max(literals.last().map_or(0, |literal| literal.range.end));
            self.before.extend_from_slice(&text[end.saturating_sub(literals::CONTEXT)..end]);
            self.before.drain(..self.before.len().saturating_sub(literals::CONTEXT));
            self.held.extend(out.drain(start + end..));
        }
        if !self.holes.list.is_empty() || !literals.is_empty() {
            let text = out.split_off(start);
            let filled = redaction.book().batch(|book| self.fill(&text, literals, source, book, out));
            filled.inspect_err(|_| out.truncate(start))?;
        }
        Ok(scanned?)
    }

    /// Works in the order of the text, so the numbers do not depend on how it was cut into reads.
    fn fill(
        &mut self,
        text: &[u8],
        literals: Vec<Literal>,
        source: Source,
        book: &mut Book,
        out: &mut Vec<u8>,
    ) -> io::Result<()> {
        let (mut done, mut literals) = (0, literals.into_iter().peekable());
        let values = |book: &Book| book.vault.as_ref().map_or(0, |vault| vault.values().len());
        for hole in self.holes.list.iter().map(Some).chain([None]) {
            let at = hole.map_or(text.len(), |(_, at, _)| *at);
            while let Some(Literal { range, name }) = literals.next_if(|literal| literal.range.start < at) {
                let is_literal = source != Source::Relayed || self.minted.contains(&name);
                if range.start >= done
                    && range.end <= at
                    && let Some(placeholder) = book.protect(&name, &text[range.clone()], is_literal)?
                {
                    out.extend_from_slice(&text[done..range.start]);
                    out.extend_from_slice(placeholder.as_bytes());
                    self.minted.insert(unbracketed(&placeholder).to_owned());
                    book.tally.literals += 1;
                    done = range.end;
                }
            }
            out.extend_from_slice(&text[done..at]);
            done = at;
            let Some((finding, _, value)) = hole else { break };
            let value = &self.holes.values[value.clone()];
            let Some(fingerprint) = book.fingerprint(value)? else {
                out.extend_from_slice(value);
                continue;
            };
            let earlier = values(book);
            let placeholder = book.placeholder(finding, value, &fingerprint)?;
            book.tally.add(finding, value, fingerprint, Some(&placeholder));
            out.extend_from_slice(placeholder.as_bytes());
            if source == Source::Relayed && values(book) > earlier {
                self.minted.insert(unbracketed(&placeholder).to_owned());
            }
        }
        Ok(())
    }
}
