//! The end of a vault: on request, or when it has not been used for its lifetime.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::ledger::Ledger;
use super::{EXTENSION, FOLDER, age, format};
use crate::State;
use crate::keys::unwritable;
use crate::state::file_name;

/// An empty file, as old as the last sweep.
pub(super) const SWEPT: &str = "vaults.swept";
const SWEEP_PERIOD: Duration = Duration::from_secs(3600);

/// Erases a session's vault, with any that was set aside. Returns whether there was one.
pub fn forget(state: &State, session: &str) -> io::Result<bool> {
    Ok(erase(state, &file_name(session))? > 0)
}

/// Erases every session's vault. Returns how many files that was.
pub fn forget_all(state: &State) -> io::Result<usize> {
    files(state)?.iter().map(|path| erase(state, session_name(path))).sum()
}

/// Erases the expired vaults if that was last done over an hour ago. Otherwise it costs one `stat`.
pub fn sweep_if_due(state: &State) {
    if fs::metadata(state.path(SWEPT)).is_ok_and(|meta| age(&meta) > SWEEP_PERIOD) {
        // Others' vaults must not stop the caller's work.
        let _ = sweep(state);
    }
}

/// Erases the vaults that have expired. One that was set aside stays.
pub(super) fn sweep(state: &State) -> io::Result<()> {
    let vaults = files(state)?.into_iter().filter(|path| path.extension().is_some_and(|end| end == EXTENSION));
    vaults.map(|path| expire(state, &path, None)).fold(Ok(()), Result::and).and(state.write_cache(SWEPT, b""))
}

/// Erases the vault at `path` if it has gone unused for `lifetime`, or without one for the lifetime in its header.
pub(super) fn expire(state: &State, path: &Path, lifetime: Option<Duration>) -> io::Result<()> {
    let has_expired = || {
        let mut file = File::open(path).ok()?;
        let mut header = [0; format::HEADER_BYTES];
        file.read_exact(&mut header).ok()?;
        let written = format::lifetime(&header)?;
        Some(file.metadata().ok()?.modified().ok()?.elapsed().ok()? > lifetime.unwrap_or(written))
    };
    if has_expired() == Some(true) {
        let _lock = Ledger::lock(state, session_name(path))?;
        if has_expired() == Some(true) {
            fs::remove_file(path).map_err(|error| unwritable(path, &error))?;
        }
    }
    Ok(())
}

fn erase(state: &State, name: &str) -> io::Result<usize> {
    let of_session = || files(state).map(|files| files.into_iter().filter(|path| session_name(path) == name));
    if of_session()?.next().is_none() {
        return Ok(0);
    }
    // A damaged ledger admits no writer, and must not stand in the way of erasure.
    let _lock = Ledger::lock(state, name).ok();
    let remove = |path: PathBuf| fs::remove_file(&path).map(|()| 1).map_err(|error| unwritable(&path, &error));
    let erased = of_session()?.map(remove).sum();
    File::open(state.path(FOLDER))?.sync_all()?;
    erased
}

fn files(state: &State) -> io::Result<Vec<PathBuf>> {
    match fs::read_dir(state.path(FOLDER)) {
        Ok(entries) => entries.map(|entry| Ok(entry?.path())).collect(),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
        Err(error) => Err(error),
    }
}

fn session_name(path: &Path) -> &str {
    path.file_prefix().and_then(|name| name.to_str()).unwrap_or_default()
}
