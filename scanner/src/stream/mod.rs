//! A sliding window over a stream, which decides when a byte is safe to pass on.
//!
//! Each position is tried as an anchor once, when its line has ended or [`REACH`] bytes follow it, so the cuts between
//! reads cannot matter. While the writer is busy, output trails by a constant. When it pauses, the unsettled end is
//! searched provisionally, and all but the unfinished token goes out.

mod colours;
mod overlap;
#[cfg(test)]
mod tests;

use crate::search::{Cursor, Ending, Search};
use crate::{Finding, Pause, Scanner, bytes, wrapped};
use colours::Colours;
pub(crate) use colours::without_colours;

/// How far from its anchor a detector may look without saying that it needs more text.
pub(crate) const REACH: usize = 8 * 1024;
/// Input is taken in steps that stay in the processor's cache.
const STEP: usize = 64 * 1024;

pub(crate) enum Piece<'a> {
    Text(&'a [u8]),
    /// The span counts from the start of the stream. Colour codes from inside the value follow as text.
    Finding {
        finding: Finding,
        value: &'a [u8],
        next: Option<u8>,
    },
}

#[derive(Default)]
pub(crate) struct Stream {
    /// The window, without colour codes. Every position here is an index into it.
    text: Vec<u8>,
    colours: Colours,
    cursor: Cursor,
    /// Findings at settled anchors that have not been passed on.
    settled: Vec<Finding>,
    /// The end of the text that has been passed on.
    passed: usize,
    /// The same as an offset in the stream.
    offset: usize,
    /// How much input has come since the last search.
    unsearched: usize,
}

impl Stream {
    pub fn push<E>(
        &mut self,
        scanner: &Scanner,
        input: &[u8],
        sink: &mut impl FnMut(Piece) -> Result<(), E>,
    ) -> Result<(), E> {
        for step in input.chunks(STEP) {
            self.colours.strip(step, &mut self.text);
            self.unsearched += step.len();
            if self.unsearched >= 2 * REACH {
                self.settle(scanner);
                self.release(self.cursor.next.saturating_sub(REACH), Vec::new(), sink)?;
            }
        }
        Ok(())
    }

    pub fn pause<E>(
        &mut self,
        scanner: &Scanner,
        pause: Pause,
        sink: &mut impl FnMut(Piece) -> Result<(), E>,
    ) -> Result<(), E> {
        self.settle(scanner);
        let floor = self.cursor.next.saturating_sub(REACH);
        let token = unfinished_token(&self.text, floor);
        if pause == Pause::Pipe && token == floor {
            return self.release(floor, Vec::new(), sink);
        }
        let (mut cursor, mut guessed) = (self.cursor.clone(), Vec::new());
        let mut search = Search::new(&self.text, Ending::Guess, &mut cursor, &mut guessed);
        search.seams = &self.colours.seams;
        scanner.search(&mut search, self.text.len());
        let held = match pause {
            Pause::Pipe => [Some(token), search.undecided, scanner.unfinished(&self.text)].into_iter().flatten().min(),
            Pause::Terminal => search.open_token,
        };
        self.release(held.unwrap_or(self.text.len()).max(floor), guessed, sink)
    }

    pub fn finish<E>(&mut self, scanner: &Scanner, sink: &mut impl FnMut(Piece) -> Result<(), E>) -> Result<(), E> {
        self.colours.close(&mut self.text);
        self.search(scanner, Ending::Closed, self.text.len());
        self.release(self.text.len(), Vec::new(), sink)
    }

    pub fn is_holding(&self) -> bool {
        self.passed < self.text.len() || self.colours.is_holding()
    }

    fn settle(&mut self, scanner: &Scanner) {
        self.unsearched = 0;
        self.search(scanner, Ending::Wait, bytes::line_start(&self.text, self.text.len(), REACH));
    }

    fn search(&mut self, scanner: &Scanner, ending: Ending, end: usize) {
        let mut search = Search::new(&self.text, ending, &mut self.cursor, &mut self.settled);
        search.seams = &self.colours.seams;
        scanner.search(&mut search, end);
    }

    /// Passes on everything before `limit`, except for a finding that crosses it.
    fn release<E>(
        &mut self,
        mut limit: usize,
        mut findings: Vec<Finding>,
        sink: &mut impl FnMut(Piece) -> Result<(), E>,
    ) -> Result<(), E> {
        findings.extend_from_slice(&self.settled);
        overlap::sort(&mut findings);
        let mut rest = &findings[..];
        while let Some(first) = rest.first() {
            if first.span.end <= self.passed {
                rest = &rest[1..];
                continue;
            }
            let (finding, count) = overlap::join(rest, self.passed);
            if finding.span.end.min(finding.span.start + REACH) > limit {
                limit = limit.min(finding.span.start);
                break;
            }
            // The end of a very long finding may still move while it touches the end of the window.
            if finding.span.end == self.text.len() && limit < self.text.len() {
                limit = limit.min(finding.span.start);
                break;
            }
            rest = &rest[count..];
            self.pass_finding(finding, sink)?;
        }
        self.pass_text(limit, sink)?;
        self.slide();
        Ok(())
    }

    fn pass_text<E>(&mut self, end: usize, sink: &mut impl FnMut(Piece) -> Result<(), E>) -> Result<(), E> {
        let end = end.max(self.passed);
        while let Some((seam, sequence)) = self.colours.take(end) {
            let text = &self.text[self.passed..seam.max(self.passed)];
            sink(Piece::Text(text))?;
            sink(Piece::Text(sequence))?;
            self.passed += text.len();
            self.offset += text.len() + sequence.len();
        }
        sink(Piece::Text(&self.text[self.passed..end]))?;
        self.offset += end - self.passed;
        self.passed = end;
        Ok(())
    }

    fn pass_finding<E>(
        &mut self,
        mut finding: Finding,
        sink: &mut impl FnMut(Piece) -> Result<(), E>,
    ) -> Result<(), E> {
        let span = finding.span.clone();
        self.pass_text(span.start, sink)?;
        finding.span = self.offset..self.offset + span.len() + self.colours.length_before(span.end);
        self.offset += span.len();
        self.passed = span.end;
        sink(Piece::Finding { finding, next: self.text.get(span.end).copied(), value: &self.text[span] })
    }

    /// Forgets what has been passed on and is too far back for any detector to see.
    fn slide(&mut self) {
        self.settled.retain(|finding| finding.span.end > self.passed);
        let dropped = self.passed.min(self.cursor.next.saturating_sub(2 * REACH));
        if dropped < 2 * REACH {
            return;
        }
        self.text.drain(..dropped);
        self.colours.shift(dropped);
        self.cursor.shift(dropped);
        self.passed -= dropped;
        for finding in &mut self.settled {
            finding.span = finding.span.start.saturating_sub(dropped)..finding.span.end - dropped;
        }
    }
}

/// Where the token at the end of `text` starts, at `floor` at the earliest. No known value has a say in this.
fn unfinished_token(text: &[u8], floor: usize) -> usize {
    let is_separator = |byte: &u8| byte.is_ascii_whitespace() || *byte == 0;
    let start = text[floor..].iter().rposition(is_separator).map_or(floor, |index| floor + index + 1);
    // A JSON-RPC message has no line end, and its writer waits for an answer.
    if text.ends_with(b"}") && text[bytes::line_start(text, text.len(), REACH)..].starts_with(b"{\"jsonrpc\"") {
        return text.len();
    }
    wrapped::unfinished(text, start, floor)
}
