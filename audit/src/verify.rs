//! Checks the chain from its first kept record to its head.

use std::collections::BTreeMap;
use std::{fmt, io};

use crate::chain::{Link, ORIGIN};
use crate::files::Line;
use crate::head::{Head, Reading};
use crate::{ChainKey, Event, Log};

/// An old break must not hide a new one, so the check goes on past it. So many are listed.
const MOST_PROBLEMS: usize = 20;

#[derive(Debug, Default)]
pub struct Verdict {
    /// How many sound records there are under each key, by its id.
    pub records: BTreeMap<String, u64>,
    /// The `seq` and hash of the last of them.
    pub last: Option<(u64, String)>,
    /// In the order of the log. With none, it is whole.
    pub problems: Vec<Problem>,
    pub unlisted_problems: u64,
    /// The log ends in the unfinished line of a killed writer, which the next one will cut off.
    pub is_torn: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    /// The first record that it concerns.
    pub seq: u64,
    pub fault: Fault,
    /// The file, by its first record, and the line at which it shows.
    place: Option<(u64, u64)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fault {
    Changed,
    /// Up to and including this record.
    Removed(u64),
    Reordered,
    /// A line that doesn't belong stands before the record.
    Inserted,
    /// The record is sound, but follows another than the one before it.
    Spliced,
    /// The end is missing, up to and including this record.
    CutOff(u64),
    /// The record is under the key with this id, which was not given.
    UnknownKey(String),
    /// The head is missing or false, or was when the record was written.
    NoHead,
}

impl Verdict {
    pub fn total(&self) -> u64 {
        self.records.values().sum()
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let seq = self.seq;
        let span =
            |last| if last == seq { format!("record {seq} was") } else { format!("records {seq} to {last} were") };
        match &self.fault {
            Fault::Changed => write!(f, "record {seq} was changed"),
            Fault::Removed(last) => write!(f, "{} removed", span(*last)),
            Fault::Reordered => write!(f, "record {seq} was reordered"),
            Fault::Inserted => write!(f, "a line was inserted before record {seq}"),
            Fault::Spliced => write!(f, "record {seq} belongs to another chain"),
            Fault::CutOff(last) => write!(f, "{} cut off the end", span(*last)),
            Fault::UnknownKey(id) => {
                write!(f, "record {seq} was changed, or is under another key ({id}), which CORDON_AUDIT_KEY can supply")
            }
            Fault::NoHead => write!(f, "the file `head` was lost or changed, so records from {seq} on may be missing"),
        }?;
        self.place.map_or(Ok(()), |(file, line)| write!(f, " ({file:012}.jsonl, line {line})"))
    }
}

struct Walk<'a> {
    keys: &'a [ChainKey],
    /// Only if its signature is good.
    head: Option<Head>,
    /// The record that is due, unless this is the first of a log with no head.
    expected: Option<u64>,
    previous_hash: Option<String>,
    /// Unsound lines since the last sound one. Each may stand for a record, or be one too many.
    unsound: u64,
    verdict: Verdict,
}

impl Log {
    /// A record is sound only if one of `keys` wrote it.
    pub fn verify(&self, keys: &[ChainKey]) -> io::Result<Verdict> {
        let snapshot = self.snapshot()?;
        let head = match &snapshot.head {
            Reading::Found(head, signature) if keys.iter().any(|key| head.is_signed(key, signature)) => {
                Some(head.clone())
            }
            _ => None,
        };
        let expected = head.as_ref().map(|head| head.first);
        let previous_hash = (expected == Some(1)).then(|| ORIGIN.to_owned());
        let mut walk = Walk { keys, head, expected, previous_hash, unsound: 0, verdict: Verdict::default() };
        for (index, (file, length)) in snapshot.files.iter().copied().enumerate() {
            let Some(mut lines) = self.open((file, length))? else { return self.verify(keys) };
            while let Some(line) = lines.next()? {
                walk.check(&line, file, index + 1 == snapshot.files.len());
            }
        }
        let has_begun = !snapshot.files.is_empty() || !matches!(snapshot.head, Reading::Empty);
        let next = walk.expected.unwrap_or(1) + walk.unsound;
        let lacks_key =
            matches!(&snapshot.head, Reading::Found(head, _) if walk.follows(&Fault::UnknownKey(head.key.clone())));
        match &walk.head {
            Some(head) if head.seq >= next => walk.report(next, Fault::CutOff(head.seq), None),
            None if has_begun && !lacks_key => walk.report(next, Fault::NoHead, None),
            _ => {}
        }
        Ok(walk.verdict)
    }
}

impl Walk<'_> {
    fn check(&mut self, line: &Line, file: u64, is_last_file: bool) {
        let place = Some((file, line.number));
        let link = Link::parse(line.text);
        let fault = match &link {
            Some(link) => match self.keys.iter().find(|key| key.id == link.key) {
                Some(key) if key.wrote(line.text, link) => return self.accept(link, place),
                Some(_) => Fault::Changed,
                None => Fault::UnknownKey(link.key.to_owned()),
            },
            None if is_last_file && !line.is_finished => return self.verdict.is_torn = true,
            None => Fault::Changed,
        };
        let due = *self.expected.get_or_insert(link.map_or(file.min(1 << 53), |link| link.seq));
        if !self.follows(&fault) {
            self.report(due + self.unsound, fault, place);
        }
        self.unsound += 1;
    }

    fn accept(&mut self, link: &Link, place: Option<(u64, u64)>) {
        // A writer was killed after it had let this record expire, and before it could delete it.
        if self.head.as_ref().is_some_and(|head| link.seq < head.first) {
            return;
        }
        match self.verdict.records.get_mut(link.key) {
            Some(count) => *count += 1,
            None => drop(self.verdict.records.insert(link.key.to_owned(), 1)),
        }
        let expected = self.expected.unwrap_or(link.seq);
        if link.seq < expected {
            return self.misplaced(link.seq, expected, place);
        }
        let is_next = link.seq == expected;
        let contradicts_head =
            self.head.as_ref().is_some_and(|head| head.seq == link.seq && head.hash != link.record_hash);
        if link.seq > expected + self.unsound {
            self.report(expected + self.unsound, Fault::Removed(link.seq - 1), place);
        } else if is_next && self.previous_hash.as_ref().is_some_and(|hash| hash != link.prev_hash) || contradicts_head
        {
            self.report(link.seq, Fault::Spliced, place);
        } else if let Some(problem) = self.verdict.problems.last_mut().filter(|last| is_next && last.seq == expected) {
            problem.fault = Fault::Inserted;
        }
        if link.event == Event::HeadLost {
            self.report(link.seq, Fault::NoHead, place);
        }
        (self.expected, self.unsound) = (Some(link.seq + 1), 0);
        link.record_hash.clone_into(self.previous_hash.get_or_insert_default());
        let (seq, hash) = self.verdict.last.get_or_insert_default();
        *seq = link.seq;
        link.record_hash.clone_into(hash);
    }

    /// A record that seemed to have been removed has only been moved. Any other is a copy.
    fn misplaced(&mut self, seq: u64, expected: u64, place: Option<(u64, u64)>) {
        let missed = |problem: &&mut Problem| matches!(problem.fault, Fault::Removed(last) if (problem.seq..=last).contains(&seq));
        let is_told =
            self.verdict.problems.last().is_some_and(|last| matches!(last.fault, Fault::Reordered | Fault::Inserted));
        match self.verdict.problems.iter_mut().find(missed) {
            Some(problem) => problem.fault = Fault::Reordered,
            None if is_told => {}
            None => self.report(expected, Fault::Inserted, place),
        }
    }

    /// Whether the line before had this fault too. A run of them is one problem.
    fn follows(&self, fault: &Fault) -> bool {
        self.unsound > 0 && self.verdict.problems.last().is_some_and(|last| last.fault == *fault)
    }

    fn report(&mut self, seq: u64, fault: Fault, place: Option<(u64, u64)>) {
        if self.verdict.problems.len() < MOST_PROBLEMS {
            self.verdict.problems.push(Problem { seq, fault, place });
        } else {
            self.verdict.unlisted_problems += 1;
        }
    }
}
