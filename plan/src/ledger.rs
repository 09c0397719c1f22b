//! What Cordon has learnt about a workspace's files, and cannot tell from looking at them.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};

use cordon_shim::RawPath;
use cordon_store::State;
use rustix::fs::FileType;
use serde::{Deserialize, Serialize};

use crate::files::{Facts, Stamp, Time};

const VERSION: u8 = 1;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Ledger {
    /// Where each protected inode was first seen, so that renaming a folder above it changes nothing.
    pub origins: BTreeMap<u64, Origin>,
    /// Files as a sandbox left them. They need no protection from it.
    pub own: BTreeSet<Stamp>,
    /// Files as the user restored them from quarantine.
    pub restored: BTreeSet<Stamp>,
    /// Read-only files that git tried to change, and could not.
    pub outdated: BTreeSet<RawPath>,
    /// The checksum of each file that was last copied into the private home.
    pub copied: BTreeMap<RawPath, u32>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    pub born: Time,
    pub path: RawPath,
    /// The inode of its folder.
    pub parent: u64,
}

impl Ledger {
    /// Using a socket or a FIFO changes its stamp.
    pub fn mark_of(facts: &Facts) -> Stamp {
        if matches!(facts.kind, FileType::Socket | FileType::Fifo) { facts.identity() } else { facts.stamp }
    }

    /// An inode has one stamp at a time, and the oldest marks go when there are too many: their files get protected.
    pub fn adopt(&mut self, marks: &[Stamp]) {
        const MAX_OWN: usize = 4096;
        self.own.retain(|old| marks.iter().all(|mark| mark.inode != old.inode));
        self.own.extend(marks);
        if self.own.len() > MAX_OWN {
            let mut newest: Vec<Stamp> = self.own.iter().copied().collect();
            newest.sort_by_key(|mark| -mark.changed);
            self.own = newest.into_iter().take(MAX_OWN).collect();
        }
    }

    pub fn owns(&self, facts: &Facts) -> bool {
        self.own.contains(&Self::mark_of(facts))
    }
}

/// The file is one byte of format version, then the ledger in postcard's encoding.
#[derive(Clone)]
pub struct LedgerFile {
    state: State,
    name: PathBuf,
}

impl LedgerFile {
    pub fn new(state: &State, workspace: &Path) -> Self {
        Self { state: state.clone(), name: crate::workspace_folder(workspace).join("ledger") }
    }

    pub fn load(&self) -> io::Result<Ledger> {
        let Some(bytes) = self.state.read(&self.name)? else { return Ok(Ledger::default()) };
        let problem = match bytes.split_first() {
            // A crash of the machine can leave a new file empty.
            None => return Ok(Ledger::default()),
            Some((&VERSION, body)) => match postcard::from_bytes(body) {
                Ok(ledger) => return Ok(ledger),
                Err(_) => "is damaged; delete it to start afresh",
            },
            Some(_) => "is in a format that this Cordon does not know; upgrade Cordon",
        };
        Err(io::Error::other(format!("{} {problem}", self.state.path(&self.name).display())))
    }

    /// Applies `change` to `ledger`, and if that changes anything, to the newest version on disk.
    pub fn update(&self, ledger: &mut Ledger, change: impl Fn(&mut Ledger)) -> io::Result<()> {
        let mut changed = ledger.clone();
        change(&mut changed);
        if changed == *ledger {
            return Ok(());
        }
        let mut locked = self.lock()?;
        change(&mut locked.ledger);
        ledger.clone_from(&locked.ledger);
        locked.save()
    }

    pub fn lock(&self) -> io::Result<Locked<'_>> {
        let lock = self.state.lock(self.name.with_extension("lock"))?;
        Ok(Locked { ledger: self.load()?, file: self, _lock: lock })
    }
}

/// The newest ledger, which nobody else can change meanwhile.
pub struct Locked<'a> {
    pub ledger: Ledger,
    file: &'a LedgerFile,
    _lock: std::fs::File,
}

impl Locked<'_> {
    pub fn save(self) -> io::Result<()> {
        let bytes = postcard::to_extend(&self.ledger, vec![VERSION]).map_err(io::Error::other)?;
        self.file.state.write_cache(&self.file.name, &bytes)
    }
}
