//! Appends records. A writer may be killed between any two system calls, and the next one carries on.
//!
//! The head names a file before a line goes into it, and counts a line only after it is written. So after a crash the
//! file can be longer than the head says, but never shorter.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use cordon_store::State;

use crate::chain::Link;
use crate::files::{self, Line, Lines};
use crate::head::{Head, Lock, Reading};
use crate::repeats::{self, Seen};
use crate::{ChainKey, Event, FOLDER, Record};

const DAY_MS: i64 = 24 * 3600 * 1000;

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub rotate_bytes: u64,
    pub retention_days: u32,
    pub dedupe: bool,
    /// Waits for the disk.
    pub durable: bool,
}

/// It keeps no file open, so it can be used from several threads and across a fork.
pub struct Writer {
    state: State,
    folder: PathBuf,
    key: ChainKey,
    settings: Settings,
}

/// One turn with the lock.
struct Turn<'a> {
    writer: &'a Writer,
    lock: Lock,
    head: Head,
    now: i64,
    /// The log's own records, still to be written.
    notices: Vec<Record>,
}

impl Writer {
    pub fn new(state: &State, key: ChainKey, settings: Settings) -> Self {
        Self { state: state.clone(), folder: state.path(FOLDER), key, settings }
    }

    /// Appends `records`, which are of one session, with no others between them. Returns the `seq` of the last.
    pub fn append(&self, records: Vec<Record>) -> io::Result<u64> {
        self.append_at(records, || SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as i64)
    }

    pub(crate) fn append_at(&self, records: Vec<Record>, clock: impl FnOnce() -> i64) -> io::Result<u64> {
        let lock = match Lock::for_writing(&self.folder) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Lock::for_writing(&self.state.folder(FOLDER)?),
            lock => lock,
        };
        let appended = lock.and_then(|lock| {
            let now = clock();
            Turn { writer: self, lock, head: Head::origin(day(now)), now, notices: Vec::new() }.append(records)
        });
        appended.map_err(|error| cordon_store::keys::unwritable(&self.folder, &error))
    }
}

impl Turn<'_> {
    fn append(mut self, mut records: Vec<Record>) -> io::Result<u64> {
        let Writer { state, key, settings, .. } = self.writer;
        let mut file = self.open()?;
        let mut seen = None;
        if settings.dedupe && records.iter().any(|record| record.session_id.is_some() && record.value_fp.is_some()) {
            let folder = state.folder(Path::new(FOLDER).join(repeats::FOLDER))?;
            let next = self.head.seq + self.notices.len() as u64 + 1;
            seen = Some(Seen::thin(&folder, key, &mut records, self.head.first, next)?);
        }
        let mut bytes = Vec::with_capacity(512);
        for record in std::mem::take(&mut self.notices).into_iter().chain(records) {
            if !bytes.is_empty() && self.head.length + bytes.len() as u64 >= settings.rotate_bytes {
                self.write(&file, &std::mem::take(&mut bytes))?;
                file = self.rotate()?;
            }
            self.seal(record, &mut bytes)?;
        }
        let last = self.head.seq;
        std::mem::take(&mut self.notices).into_iter().try_for_each(|notice| self.seal(notice, &mut bytes))?;
        self.write(&file, &bytes)?;
        // Without its entry a value merely gets a second record.
        let _ = seen.map(Seen::save);
        Ok(last)
    }

    fn seal(&mut self, record: Record, bytes: &mut Vec<u8>) -> io::Result<()> {
        self.head.seq += 1;
        let prev_hash = std::mem::take(&mut self.head.hash);
        self.head.hash =
            self.writer.key.seal(Record { seq: self.head.seq, ts: self.now, prev_hash, ..record }, bytes)?;
        Ok(())
    }

    fn write(&mut self, mut file: &File, bytes: &[u8]) -> io::Result<()> {
        let (Writer { folder, key, settings, .. }, head) = (self.writer, &mut self.head);
        file.write_all(bytes).inspect_err(|_| drop(file.set_len(head.length)))?;
        if settings.durable {
            file.sync_data()?;
            if head.length == 0 {
                File::open(folder)?.sync_all()?;
            }
        }
        head.length += bytes.len() as u64;
        self.lock.write(head, key)
    }

    /// Finds the end of the chain, and returns the file in which it goes on.
    fn open(&mut self) -> io::Result<File> {
        let Writer { folder, key, settings, .. } = self.writer;
        match self.lock.read()? {
            Reading::Found(head, signature) if self.believes(&head, &signature) => self.head = head,
            Reading::Empty if files::list(folder)?.is_empty() => self.lock.write(&self.head, key)?,
            _ => return self.start_over(),
        }
        let file = self.current_file()?;
        let length = file.metadata()?.len();
        if length > self.head.length {
            self.catch_up(&file, length)?;
        }
        let is_due = self.head.length >= settings.rotate_bytes || self.head.day != day(self.now);
        // A file that was cut short stays as it is, and the gap in the numbers shows what is missing.
        if length >= self.head.length && (!is_due || self.head.length == 0) {
            return Ok(file);
        }
        self.rotate()
    }

    fn current_file(&self) -> io::Result<File> {
        File::options().append(true).create(true).mode(0o600).open(files::path(&self.writer.folder, self.head.file))
    }

    /// A head under another key cannot be checked here, so it has to name a record under that key.
    fn believes(&self, head: &Head, signature: &str) -> bool {
        let Writer { folder, key, .. } = self.writer;
        if head.key == key.id {
            return head.is_signed(key, signature);
        }
        let names_a_record = || {
            let Some(file) = files::list(folder)?.into_iter().rfind(|file| *file <= head.seq) else { return Ok(false) };
            let mut lines = Lines::open(&files::path(folder, file), 0, u64::MAX)?;
            while let Some(Line { text: line, .. }) = lines.next()? {
                if memchr::memmem::find(line, head.hash.as_bytes()).is_some()
                    && let Some(link) = Link::parse(line)
                {
                    return Ok((link.seq, link.record_hash, link.key) == (head.seq, &head.hash, &head.key));
                }
            }
            io::Result::Ok(false)
        };
        names_a_record().unwrap_or(false)
    }

    /// Takes in the lines of a writer that was killed before it could update the head, and cuts off a torn one.
    fn catch_up(&mut self, file: &File, length: u64) -> io::Result<()> {
        let (Writer { folder, key, .. }, head) = (self.writer, &mut self.head);
        let mut lines = Lines::open(&files::path(folder, head.file), head.length, length)?;
        while let Some(Line { text: line, is_finished: true, .. }) = lines.next()? {
            if let Some(link) = Link::parse(line)
                && (link.seq, link.prev_hash) == (head.seq + 1, &head.hash)
                && !key.disowns(line, &link)
            {
                (head.seq, head.hash) = (link.seq, link.record_hash.to_owned());
            }
        }
        head.length = lines.end;
        if lines.end < length {
            file.set_len(lines.end)?;
            self.notices.push(Record::new(Event::Recovery));
        }
        Ok(())
    }

    /// With no head to go by, continues from the last line there is, and says so. The new head comes after that record,
    /// so a crash cannot hide the loss.
    fn start_over(&mut self) -> io::Result<File> {
        let folder = &self.writer.folder;
        self.lock.clear()?;
        let files = files::list(folder)?;
        self.head.first = files.first().copied().unwrap_or(1).min(1 << 52);
        for file in files.iter().rev() {
            if let Some(link) = Link::parse(&files::last_line(&files::path(folder, *file))?) {
                (self.head.seq, self.head.hash) = (link.seq, link.record_hash.to_owned());
                break;
            }
        }
        self.head.seq = self.head.seq.max(files.last().copied().unwrap_or(0)).min(1 << 52);
        self.head.file = self.head.seq + 1;
        self.notices.push(Record::new(Event::HeadLost));
        self.current_file()
    }

    /// Begins a new file, and deletes those whose last record has expired.
    fn rotate(&mut self) -> io::Result<File> {
        let (Writer { folder, key, settings, .. }, head) = (self.writer, &mut self.head);
        (head.file, head.day, head.length) = (head.seq + 1, day(self.now), 0);
        let (files, first) = (files::list(folder)?, head.first);
        for file in files.iter().filter(|file| (first..head.file).contains(file)) {
            let line = files::last_line(&files::path(folder, *file))?;
            // The time in a line that was tampered with must not get the evidence deleted.
            let Some(last) = Link::parse(&line).filter(|link| !key.disowns(&line, link)) else { continue };
            if self.now.saturating_sub(last.ts) <= i64::from(settings.retention_days) * DAY_MS {
                break;
            }
            head.first = head.first.max(last.seq + 1).min(head.file);
        }
        self.lock.write(head, key)?;
        for file in files.iter().filter(|file| **file < head.first) {
            fs::remove_file(files::path(folder, *file))?;
        }
        if head.first > first {
            self.notices.push(Record { first_kept: Some(head.first), ..Record::new(Event::Expiry) });
        }
        // The folder may not exist, and what stays in it does no harm.
        let _ = repeats::sweep(&folder.join(repeats::FOLDER));
        self.current_file()
    }
}

fn day(ms: i64) -> u64 {
    (ms / DAY_MS).unsigned_abs()
}
