//! What outlives a session's vault: a bound on the numbers that it gave out. The file is also the vault's lock.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::PathBuf;

use crate::State;
use crate::keys::unwritable;

const FOLDER: &str = "numbers";
const MAGIC: &str = "cordon-numbers-1";

/// Holds the lock until it is dropped.
pub struct Ledger {
    file: File,
    path: PathBuf,
    /// No higher number has left. It is raised in steps, so most batches need no second sync.
    pub ceiling: u64,
    /// How long the vault was after the last batch. A shorter one has lost entries.
    pub length: u64,
}

impl Ledger {
    pub fn lock(state: &State, name: &str) -> io::Result<Self> {
        let path = state.folder(FOLDER)?.join(name);
        let file = File::options().read(true).write(true).create(true).truncate(false).mode(0o600).open(&path);
        let file = file.map_err(|error| unwritable(&path, &error))?;
        file.lock()?;
        let mut text = Vec::new();
        (&file).take(128).read_to_end(&mut text)?;
        let damaged = || {
            let message = format!("{} is damaged or from a newer Cordon; start a new session", path.display());
            io::Error::new(io::ErrorKind::InvalidData, message)
        };
        let (ceiling, length) = if text.is_empty() { (0, 0) } else { parse(&text).ok_or_else(damaged)? };
        Ok(Self { file, path, ceiling, length })
    }

    /// Returns once the disk knows that numbers up to `highest` are in use.
    pub fn cover(&mut self, highest: u64) -> io::Result<()> {
        if highest <= self.ceiling {
            return Ok(());
        }
        let is_new = self.ceiling == 0;
        self.ceiling = (highest + highest / 8).next_multiple_of(100);
        self.write()?;
        let sync = || {
            self.file.sync_data()?;
            self.path
                .ancestors()
                .skip(1)
                .take(2)
                .filter(|_| is_new)
                .try_for_each(|folder| File::open(folder)?.sync_all())
        };
        sync().map_err(|error| unwritable(&self.path, &error))
    }

    /// One write of one size within one sector, so it is never torn.
    pub fn write(&self) -> io::Result<()> {
        let text = format!("{MAGIC} {:020} {:020}\n", self.ceiling, self.length);
        self.file.write_all_at(text.as_bytes(), 0).map_err(|error| unwritable(&self.path, &error))
    }
}

fn parse(text: &[u8]) -> Option<(u64, u64)> {
    let (ceiling, length) = str::from_utf8(text).ok()?.strip_prefix(MAGIC)?.trim().split_once(' ')?;
    Some((ceiling.parse::<u32>().ok()?.into(), length.parse().ok()?))
}
