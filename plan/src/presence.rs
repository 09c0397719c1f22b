//! A numbered slot for each live sandbox of a workspace. It names the sandbox's cache layer, and shows after a crash
//! until when commands could write.
//!
//! A slot is a locked file. Its access time is when its processes began, and its modification time their last sign of
//! life, or zero once the workspace has been swept.

use std::fs::{self, File, TryLockError};
use std::io;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use cordon_store::State;

use crate::authorship::TICK;
use crate::files::{self, Time, time_of};
use crate::workspace_folder;

/// The longest time between two signs of life.
const SILENCE: Duration = Duration::from_secs(2);
/// Slots past these are removed after use, so that a burst of runs does not slow later ones.
const LASTING_SLOTS: usize = 4;

/// From when until when.
type Life = (Time, Time);

pub struct Presence {
    pub slot: usize,
    /// Whether another sandbox of the workspace may have processes.
    pub has_company: bool,
    path: PathBuf,
    file: File,
    /// The slots of sandboxes that crashed.
    crashed: Vec<(File, Option<Life>)>,
}

fn try_slot(path: &Path) -> io::Result<Option<(File, Option<Life>)>> {
    let file = File::options().append(true).create(true).mode(0o600).open(path)?;
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => return Ok(None),
        locked => locked?,
    }
    let facts = file.metadata()?;
    // A slot that has never been used is empty.
    let alive =
        (facts.len() > 0 && facts.mtime() > 0).then_some((time_of(facts.accessed()?), time_of(facts.modified()?)));
    if facts.len() == 0 {
        file.set_len(1).and_then(|()| file.set_modified(SystemTime::UNIX_EPOCH))?;
    }
    Ok((facts.nlink() > 0).then_some((file, alive)))
}

impl Presence {
    pub fn announce(state: &State, workspace: &Path) -> io::Result<Self> {
        let name = workspace_folder(workspace).join("slots");
        let others = files::entries(&state.path(&name));
        let folder = if others.is_empty() { state.folder(name)? } else { state.path(name) };
        let mut slot = 0;
        let (path, file, alive) = loop {
            let path = folder.join(slot.to_string());
            match try_slot(&path)? {
                Some((file, alive)) => break (path, file, alive),
                None => slot += 1,
            }
        };
        let (mut crashed, mut has_company) = (Vec::new(), false);
        if alive.is_some() {
            crashed.push((file.try_clone()?, alive));
        }
        for other in others.into_iter().map(|(other, _)| other).filter(|other| *other != path) {
            let is_unswept = fs::metadata(&other).is_ok_and(|facts| facts.mtime() > 0);
            let number = str::from_utf8(files::name_of(&other)).ok().and_then(|name| name.parse().ok());
            let is_surplus = number.is_some_and(|number: usize| number >= LASTING_SLOTS);
            if !is_unswept && !is_surplus {
                continue;
            }
            match try_slot(&other)? {
                None => has_company |= is_unswept,
                // A crash left it, or this very look made it again after its owner had removed it.
                Some((_locked, None)) if is_surplus => drop(fs::remove_file(&other)),
                Some(slot) => crashed.push(slot),
            }
        }
        Ok(Self { slot, has_company, path, file, crashed })
    }

    /// When the commands of crashed sandboxes could write.
    pub fn crash(&self) -> Option<Life> {
        let lives = self.crashed.iter().filter_map(|(_, alive)| *alive);
        let (since, until) = lives.reduce(|one, other| (one.0.min(other.0), one.1.max(other.1)))?;
        Some((since - TICK, until + SILENCE.as_nanos() as Time))
    }

    /// To be called before a command starts, and then several times a second.
    pub fn beat(&self, since: SystemTime) -> io::Result<()> {
        self.file.set_times(fs::FileTimes::new().set_accessed(since).set_modified(SystemTime::now()))
    }

    /// Nothing is left for a later run to sweep.
    pub fn clear(&mut self) -> io::Result<()> {
        let crashed = std::mem::take(&mut self.crashed);
        crashed
            .iter()
            .map(|(file, _)| file)
            .chain([&self.file])
            .try_for_each(|file| file.set_modified(SystemTime::UNIX_EPOCH))
    }
}

impl Drop for Presence {
    fn drop(&mut self) {
        if self.slot >= LASTING_SLOTS && self.file.metadata().is_ok_and(|facts| facts.mtime() == 0) {
            let _ = fs::remove_file(&self.path);
        }
    }
}
