//! Reads a log while others write to it. Only [`Log::verify`] checks the chain.

use std::collections::{HashMap, VecDeque};
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use cordon_store::State;
use memchr::memmem::Finder;

use crate::chain::Link;
use crate::files::{self, Line, Lines};
use crate::head::{Lock, Reading};
use crate::{Event, FOLDER, Record};

pub struct Log {
    pub(crate) folder: PathBuf,
}

/// Which records to read. The default is all.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    /// From this time on, in milliseconds since 1970.
    pub since: Option<i64>,
    pub session: Option<String>,
    /// Only those with a higher `seq`.
    pub after: u64,
}

/// The log at one moment.
pub(crate) struct Snapshot {
    pub head: Reading,
    /// The first record of each file, and how much of the file there was.
    pub files: Vec<(u64, u64)>,
}

impl Filter {
    fn admits(&self, record: &Record) -> bool {
        record.seq > self.after
            && self.since.is_none_or(|since| record.ts >= since)
            && (self.session.is_none() || self.session == record.session_id)
    }
}

impl Log {
    pub fn of(state: &State) -> Self {
        Self { folder: state.path(FOLDER) }
    }

    /// A copy of a log's folder, or of the state folder around it.
    pub fn at(path: &Path) -> io::Result<Self> {
        let holds_log = |folder: &PathBuf| files::list(folder).is_ok_and(|files| !files.is_empty());
        let folder = [path.to_owned(), path.join(FOLDER)].into_iter().find(holds_log).ok_or_else(|| {
            let path = path.display();
            io::Error::other(format!("{path} holds no audit log; name the folder with `head` and the numbered files"))
        })?;
        Ok(Self { folder })
    }

    /// The `seq` of the newest record, for next to nothing.
    pub fn newest(&self) -> io::Result<Option<u64>> {
        let head = Lock::for_reading(&self.folder).and_then(|lock| lock.map(|lock| lock.read()).transpose());
        Ok(match head.map_err(|error| self.unreadable(&error))? {
            Some(Reading::Found(head, _)) => Some(head.seq),
            _ => None,
        })
    }

    /// The last `limit` records that `filter` and `keep` admit, newest first. It reads no more files than it must.
    pub fn tail(&self, limit: usize, filter: &Filter, keep: impl Fn(&Record) -> bool) -> io::Result<Vec<Record>> {
        let (mut newest, mut repeats) = (Vec::new(), HashMap::<u64, u64>::new());
        for file in self.files(filter)?.into_iter().rev() {
            let mut last = VecDeque::new();
            self.lines(&[file], |line| {
                let Some(record) = Record::parse(line.text).filter(|record| filter.admits(record)) else {
                    return Ok(());
                };
                for (seq, count) in record.repeats.iter().flatten() {
                    let sum = repeats.entry(*seq).or_default();
                    *sum = sum.saturating_add(*count);
                }
                last.extend(Some(record).filter(&keep));
                last.drain(..last.len().saturating_sub(limit - newest.len()));
                Ok(())
            })?;
            newest.extend(last.into_iter().rev());
            if newest.len() == limit {
                break;
            }
        }
        for record in &mut newest {
            record.count = record.count.saturating_add(repeats.get(&record.seq).copied().unwrap_or(0));
        }
        Ok(newest)
    }

    /// Visits the records, oldest first, in flat memory. Returns how many lines were no record.
    ///
    /// The counts add up to the true total: a repeat is counted in its finding, or in its own record if that finding
    /// has expired or was filtered out.
    pub fn each(&self, filter: &Filter, mut visit: impl FnMut(Record) -> io::Result<()>) -> io::Result<u64> {
        let files = self.files(filter)?;
        let (marker, mut repeats) = (Finder::new(r#""event":"repeat""#), Repeats::default());
        self.lines(&files, |line| {
            let record = marker.find(line.text).and_then(|_| Record::parse(line.text));
            let counts = record.filter(|record| filter.admits(record)).and_then(|record| record.repeats);
            counts.into_iter().flatten().try_for_each(|(seq, count)| repeats.add(seq, count))
        })?;
        let (mut damaged, mut oldest) = (0, None);
        self.lines(&files, |line| {
            let Some(mut record) = Record::parse(line.text) else {
                damaged += u64::from(line.is_finished);
                return Ok(());
            };
            if !filter.admits(&record) {
                return Ok(());
            }
            let oldest = *oldest.get_or_insert(record.seq);
            match record.event {
                Event::Finding => record.count = record.count.saturating_add(repeats.get(record.seq)?),
                Event::Repeat => {
                    let orphans = record.repeats.iter().flatten().filter(|(seq, _)| *seq < oldest);
                    record.count = orphans.fold(0, |sum, (_, count)| sum.saturating_add(*count));
                }
                _ => {}
            }
            visit(record)
        })?;
        Ok(damaged)
    }

    pub(crate) fn snapshot(&self) -> io::Result<Snapshot> {
        let take = || {
            let lock = Lock::for_reading(&self.folder)?;
            let head = lock.as_ref().map_or(Ok(Reading::Empty), Lock::read)?;
            let measure = |file| Ok((file, fs::metadata(files::path(&self.folder, file))?.len()));
            let files = files::list(&self.folder)?.into_iter().map(measure).collect::<io::Result<_>>()?;
            Ok(Snapshot { head, files })
        };
        take().map_err(|error| self.unreadable(&error))
    }

    /// `None` if the file has gone since the snapshot, as one that expired would.
    pub(crate) fn open(&self, (file, length): (u64, u64)) -> io::Result<Option<Lines>> {
        match Lines::open(&files::path(&self.folder, file), 0, length) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            lines => lines.map(Some).map_err(|error| self.unreadable(&error)),
        }
    }

    /// The files that can hold what `filter` admits.
    fn files(&self, filter: &Filter) -> io::Result<Vec<(u64, u64)>> {
        let mut files = self.snapshot()?.files;
        let mut first = files.iter().rposition(|(file, _)| *file <= filter.after).unwrap_or(0);
        if let Some(since) = filter.since {
            let start = |file| Some(Link::parse(self.open(file).ok()??.next().ok()??.text)?.ts);
            let earlier = files.iter().take_while(|file| start(**file).is_some_and(|start| start < since)).count();
            first = first.max(earlier.saturating_sub(1));
        }
        Ok(files.split_off(first))
    }

    fn lines(&self, files: &[(u64, u64)], mut visit: impl FnMut(Line) -> io::Result<()>) -> io::Result<()> {
        for file in files {
            let Some(mut lines) = self.open(*file)? else { continue };
            while let Some(line) = lines.next()? {
                visit(line)?;
            }
        }
        Ok(())
    }

    fn unreadable(&self, error: &io::Error) -> io::Error {
        io::Error::new(error.kind(), format!("cannot read the audit log in {}: {error}", self.folder.display()))
    }
}

/// How often each finding was repeated. Past a bound, the counts go to a sparse temporary file, indexed by `seq`.
#[derive(Default)]
struct Repeats {
    memory: HashMap<u64, u64>,
    file: Option<File>,
}

impl Repeats {
    const IN_MEMORY: usize = 100_000;
    /// Keeps a damaged `seq` within the largest file that every file system allows.
    const SLOTS: u64 = 1 << 36;

    fn add(&mut self, seq: u64, count: u64) -> io::Result<()> {
        let sum = self.get(seq)?.saturating_add(count);
        if self.memory.len() < Self::IN_MEMORY || self.memory.contains_key(&seq) {
            self.memory.insert(seq, sum);
            return Ok(());
        }
        let file = match &self.file {
            Some(file) => file,
            None => self.file.insert(tempfile::tempfile()?),
        };
        file.write_all_at(&sum.to_le_bytes(), seq % Self::SLOTS * 8)
    }

    fn get(&self, seq: u64) -> io::Result<u64> {
        let mut bytes = [0; 8];
        match (self.memory.get(&seq), &self.file) {
            (Some(count), _) => Ok(*count),
            (None, Some(file)) => file.read_at(&mut bytes, seq % Self::SLOTS * 8).map(|_| u64::from_le_bytes(bytes)),
            (None, None) => Ok(0),
        }
    }
}
