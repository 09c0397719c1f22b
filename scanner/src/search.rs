//! What the secret detectors share during one pass over a window.

use std::ops::Range;

use crate::secrets::table::Table;
use crate::{Category, Finding, Validation};

/// Whether more text may follow the window, and what becomes of a detector that needs it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Ending {
    /// The stream ends here.
    Closed,
    /// The pass stops at the first anchor that needs more text, to try it again later.
    Wait,
    /// The pass only says what would be found if the stream ended here, and what to hold back.
    Guess,
}

/// What a pass leaves for the next one, as positions in the window.
#[derive(Clone, Default)]
pub(crate) struct Cursor {
    /// The first anchor not yet tried.
    pub next: usize,
    /// The end of the last token found. Skipping the anchors inside it keeps the time linear.
    pub token_end: usize,
    /// The same for names that were tried, and the values found by them.
    pub value_end: usize,
    /// Where the last such value starts. What stands between it and its name is judged by itself.
    pub value_start: usize,
    /// The same as `token_end` for base64 that was decoded.
    pub blob_end: usize,
    /// The same for a long run that was nearly a vendor's token.
    pub miss_end: usize,
    /// The last secret found, which may be the first of a list.
    pub last_secret: Range<usize>,
    /// Where the next match of each custom pattern may start.
    pub patterns: Vec<usize>,
    pub table: Option<Table>,
}

impl Cursor {
    pub fn shift(&mut self, dropped: usize) {
        let ends = [&mut self.next, &mut self.token_end, &mut self.value_end, &mut self.blob_end, &mut self.miss_end];
        let last = [&mut self.value_start, &mut self.last_secret.start, &mut self.last_secret.end];
        let row = self.table.as_mut().map(|table| &mut table.next);
        for position in ends.into_iter().chain(last).chain(&mut self.patterns).chain(row) {
            *position = position.saturating_sub(dropped);
        }
    }
}

pub(crate) struct Search<'a> {
    pub text: &'a [u8],
    /// Where colour codes were removed, in order.
    pub seams: &'a [usize],
    pub ending: Ending,
    pub cursor: &'a mut Cursor,
    pub found: &'a mut Vec<Finding>,
    /// The earliest byte whose fate depends on text yet to come.
    pub undecided: Option<usize>,
    /// The same for a vendor's token or a private key, which even a terminal holds back.
    pub open_token: Option<usize>,
    /// How many layers of base64 were taken off the text.
    pub depth: u8,
}

/// How far a pass had come before an anchor was tried.
pub(crate) struct Mark {
    findings: usize,
    ends: [usize; 4],
    value_start: usize,
    last_secret: Range<usize>,
}

impl<'a> Search<'a> {
    pub fn new(text: &'a [u8], ending: Ending, cursor: &'a mut Cursor, found: &'a mut Vec<Finding>) -> Self {
        Self { text, seams: &[], ending, cursor, found, undecided: None, open_token: None, depth: 0 }
    }

    pub fn mark(&self) -> Mark {
        Mark {
            findings: self.found.len(),
            ends: [self.cursor.token_end, self.cursor.value_end, self.cursor.blob_end, self.cursor.miss_end],
            value_start: self.cursor.value_start,
            last_secret: self.cursor.last_secret.clone(),
        }
    }

    /// Whether the current anchor has to be tried again when more text has come.
    pub fn must_wait(&self) -> bool {
        self.ending == Ending::Wait && self.undecided.is_some()
    }

    pub fn undo(&mut self, mark: Mark) {
        self.found.truncate(mark.findings);
        [self.cursor.token_end, self.cursor.value_end, self.cursor.blob_end, self.cursor.miss_end] = mark.ends;
        (self.cursor.value_start, self.cursor.last_secret) = (mark.value_start, mark.last_secret);
    }

    pub fn secret(&mut self, rule: &'static str, span: Range<usize>, validation: Validation) {
        self.cursor.last_secret = span.clone();
        self.found.push(Finding::new(Category::Secret, rule, span, validation));
    }

    /// Reports a secret that its name or its place gave away.
    pub fn value(&mut self, rule: &'static str, span: Range<usize>) {
        (self.cursor.value_start, self.cursor.value_end) = (span.start, span.end);
        self.secret(rule, span, Validation::Context);
    }

    /// Notes that the verdict on the text from `start` rests on the byte at `position`, which may be yet to come.
    pub fn read(&mut self, start: usize, position: usize) {
        if position >= self.text.len() && self.ending != Ending::Closed {
            self.undecided = Some(self.undecided.map_or(start, |earlier| earlier.min(start)));
        }
    }

    /// Like [`Self::read`], for text that starts with a vendor's prefix.
    pub fn read_token(&mut self, start: usize, position: usize) {
        self.read(start, position);
        if position >= self.text.len() && self.ending != Ending::Closed {
            self.open_token = Some(self.open_token.map_or(start, |earlier| earlier.min(start)));
        }
    }
}
