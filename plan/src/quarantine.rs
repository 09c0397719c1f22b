//! Where files go that a command was not allowed to create. Nothing in it is ever deleted.
//!
//! Each entry is a folder with `record.json` and `content`, which is the file, link or folder itself.

use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{fs, iter};

use cordon_shim::RawPath;
use cordon_store::State;
use rustix::fs::{CWD, RenameFlags, renameat_with};
use rustix::io::Errno;
use serde::{Deserialize, Serialize};

use crate::files::{self, Facts};
use crate::ledger::LedgerFile;
use crate::workspace_folder;

const VERSION: u32 = 1;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Record {
    path: RawPath,
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub id: u64,
    /// Where it was.
    pub path: PathBuf,
    /// Where it is.
    pub content: PathBuf,
    pub time: SystemTime,
}

pub struct Quarantine<'a> {
    state: &'a State,
    workspace: &'a Path,
    folder: PathBuf,
}

impl<'a> Quarantine<'a> {
    pub fn of(state: &'a State, workspace: &'a Path) -> Self {
        Self { state, workspace, folder: workspace_folder(workspace).join("quarantine") }
    }

    fn ids(&self) -> impl Iterator<Item = u64> {
        let names = fs::read_dir(self.state.path(&self.folder)).into_iter().flatten().flatten();
        names.filter_map(|entry| entry.file_name().to_str()?.parse().ok())
    }

    /// Oldest first.
    pub fn list(&self) -> io::Result<Vec<Entry>> {
        let mut entries = Vec::new();
        for id in self.ids() {
            let folder = self.folder.join(id.to_string());
            let content = self.state.path(folder.join("content"));
            if Facts::of(&content).is_some() {
                let record: Record = self.state.load(folder.join("record.json"), VERSION)?;
                let time = fs::metadata(self.state.path(folder))?.modified()?;
                entries.push(Entry { id, path: record.path.to_path_buf(), content, time });
            }
        }
        entries.sort_by_key(|entry| entry.id);
        Ok(entries)
    }

    /// Moves `path` here.
    pub(crate) fn take(&self, path: &Path) -> io::Result<u64> {
        let _lock = self.state.lock(self.folder.with_extension("lock"))?;
        let (parent, name) = files::open_parent(path)?;
        // The descriptor stays on this folder, whatever a command does to the path.
        let anchored = PathBuf::from(format!("/proc/self/fd/{}/.", parent.as_raw_fd()));
        let source = anchored.join(name);
        fs::symlink_metadata(&source)?;
        let id = self.ids().max().unwrap_or(0) + 1;
        let folder = self.folder.join(id.to_string());
        self.state.save(folder.join("record.json"), VERSION, &Record { path: path.into() })?;
        // A command can leave folders read-only, and a folder cannot be moved unless both it and its parent are writable.
        let permissions = fs::metadata(&anchored)?.permissions();
        let _ = fs::set_permissions(&anchored, fs::Permissions::from_mode(permissions.mode() | 0o700));
        let moved = relocate(&source, &self.state.path(folder.join("content")));
        let _ = fs::set_permissions(&anchored, permissions);
        moved.map(|()| id)
    }

    /// Puts an entry back. Whatever is in its place becomes a new entry, whose id is returned.
    pub fn restore(&self, entry: &Entry) -> io::Result<Option<u64>> {
        files::make_parents(&entry.path)?;
        let displaced = Facts::plain(&entry.path).map(|_| self.take(&entry.path)).transpose()?;
        // A live sandbox takes this lock before it decides that a file was planted.
        let ledger = LedgerFile::new(self.state, self.workspace);
        let mut locked = ledger.lock()?;
        let (parent, name) = files::open_parent(&entry.path)?;
        relocate(&entry.content, &Path::new(&format!("/proc/self/fd/{}", parent.as_raw_fd())).join(name))?;
        let with_parent = iter::once(&*entry.path).chain(entry.path.parent());
        locked.ledger.restored.extend(with_parent.filter_map(Facts::of).map(|facts| facts.stamp));
        locked.save().map(|()| displaced)
    }
}

/// Never replaces anything. Between file systems it copies, and removes the original only once the copy is whole.
fn relocate(from: &Path, to: &Path) -> io::Result<()> {
    let facts = fs::symlink_metadata(from)?;
    if facts.is_dir() {
        fs::set_permissions(from, fs::Permissions::from_mode(facts.permissions().mode() | 0o700))?;
    }
    match renameat_with(CWD, from, CWD, to, RenameFlags::NOREPLACE) {
        Err(Errno::XDEV | Errno::INVAL) => {}
        renamed => return Ok(renamed?),
    }
    if facts.is_dir() {
        fs::create_dir(to)?;
        fs::read_dir(from)?
            .try_for_each(|entry| entry.and_then(|entry| relocate(&entry.path(), &to.join(entry.file_name()))))?;
        return fs::remove_dir(from);
    }
    if facts.is_symlink() {
        std::os::unix::fs::symlink(fs::read_link(from)?, to)?;
    } else if facts.is_file() {
        let flags = rustix::fs::OFlags::NOFOLLOW | rustix::fs::OFlags::NONBLOCK | rustix::fs::OFlags::CLOEXEC;
        let mut original = fs::File::from(rustix::fs::open(from, flags, rustix::fs::Mode::empty())?);
        let mut copy = fs::File::create_new(to)?;
        io::copy(&mut original, &mut copy)?;
        copy.set_permissions(facts.permissions())?;
        copy.sync_all()?;
    }
    fs::remove_file(from)
}
