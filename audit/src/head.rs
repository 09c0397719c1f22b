//! Where the chain begins and ends, under its key. Without that, a log that was cut short would look whole.
//!
//! The file is also the log's lock.

use std::fs::{File, TryLockError};
use std::io;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::Path;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use crate::ChainKey;
use crate::chain::ORIGIN;

const FILE: &str = "head";
const NAME: &str = "cordon-audit-head";
const VERSION: &str = "1";
/// A process that was suspended with the lock in its hands must not stop all others for good.
const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Head {
    /// The oldest record that has not expired.
    pub first: u64,
    /// The newest record, and its hash.
    pub seq: u64,
    pub hash: String,
    /// The file being written, the day on which it was begun, and its length.
    pub file: u64,
    pub day: u64,
    pub length: u64,
    /// The id of the key that signed it.
    pub key: String,
}

pub(crate) enum Reading {
    Empty,
    Damaged,
    /// With its signature, which has not been checked.
    Found(Head, String),
}

impl Head {
    pub fn origin(day: u64) -> Self {
        Self { first: 1, seq: 0, hash: ORIGIN.to_owned(), file: 1, day, length: 0, key: String::new() }
    }

    pub fn is_signed(&self, key: &ChainKey, signature: &str) -> bool {
        self.key == key.id && self.signature(key) == signature
    }

    fn signature(&self, key: &ChainKey) -> String {
        key.sign(self.text(&key.id).as_bytes())
    }

    fn text(&self, key: &str) -> String {
        let Self { first, seq, hash, file, day, length, .. } = self;
        format!("{NAME} {VERSION} {first:016} {seq:016} {hash} {file:016} {day:016} {length:016} {key}")
    }

    fn parse(fields: &[&str]) -> Option<Reading> {
        let [first, seq, hash, file, day, length, key, signature] = fields else { return None };
        let number = |text: &str| text.parse().ok().filter(|number| *number < 1 << 53);
        let (first, seq, file, day, length) =
            (number(first)?, number(seq)?, number(file)?, number(day)?, number(length)?);
        let head = Self { first, seq, hash: (*hash).to_owned(), file, day, length, key: (*key).to_owned() };
        Some(Reading::Found(head, (*signature).to_owned()))
    }
}

/// Holds the log's lock until it is dropped.
pub(crate) struct Lock(File);

impl Lock {
    pub fn for_writing(folder: &Path) -> io::Result<Self> {
        let mut options = File::options();
        Self::take(options.read(true).write(true).create(true).mode(0o600).open(folder.join(FILE))?)
    }

    /// `None` if there is no head.
    pub fn for_reading(folder: &Path) -> io::Result<Option<Self>> {
        match File::open(folder.join(FILE)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            file => Self::take(file?).map(Some),
        }
    }

    fn take(file: File) -> io::Result<Self> {
        match file.try_lock() {
            Ok(()) => return Ok(Self(file)),
            Err(TryLockError::Error(error)) => return Err(error),
            Err(TryLockError::WouldBlock) => {}
        }
        // `flock` has no time limit. A lock that comes too late is dropped with the message that carries it.
        let (sender, receiver) = mpsc::channel();
        let waiter = thread::Builder::new().spawn(move || drop(sender.send(file.lock().map(|()| Self(file)))))?;
        let held = || io::Error::other(format!("another process has held its lock for {} s", PATIENCE.as_secs()));
        let lock = receiver.recv_timeout(PATIENCE).map_err(|_| held())?;
        // A caller may need to be the only thread, in order to fork.
        let _ = waiter.join();
        lock
    }

    pub fn read(&self) -> io::Result<Reading> {
        let mut bytes = [0; 512];
        let length = self.0.read_at(&mut bytes, 0)?;
        let text = String::from_utf8_lossy(&bytes[..length]);
        match &text.trim_start_matches('\u{feff}').split_ascii_whitespace().collect::<Vec<_>>()[..] {
            [] => Ok(Reading::Empty),
            [NAME, VERSION, fields @ ..] => Ok(Head::parse(fields).unwrap_or(Reading::Damaged)),
            [NAME, version, ..] if version.parse::<u8>().is_ok_and(|version| version > 1) => {
                Err(io::Error::other(format!("it is in format {version}, which this Cordon does not know")))
            }
            _ => Ok(Reading::Damaged),
        }
    }

    /// One write of one size within one sector, so it is never torn.
    pub fn write(&self, head: &Head, key: &ChainKey) -> io::Result<()> {
        self.0.write_all_at(format!("{} {}\n", head.text(&key.id), head.signature(key)).as_bytes(), 0)
    }

    pub fn clear(&self) -> io::Result<()> {
        self.0.set_len(0)
    }
}

impl Drop for Lock {
    /// Closing would not do: a child that another thread forked meanwhile has the file open too.
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}
