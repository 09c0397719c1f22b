//! A list of a tree's folders, with the few entries in each that matter. Only a folder that changed is listed again.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use cordon_shim::RawPath;
use cordon_store::State;
use rustix::fs::{AtFlags, CWD, FileType, OFlags};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::files::{self, Facts, Stamp};

/// Leaves room for a name below the kernel's limit on a path. A folder beyond it counts as unlistable.
const MAX_PATH: usize = 3800;
/// From this many folders on, a second thread pays for itself.
const MANY_FOLDERS: usize = 600;
/// Part of each cache file's name, so that a change of format starts afresh.
const FORMAT: &str = concat!("1-", env!("CARGO_PKG_VERSION"));
/// So is this, since an index that was made with other tables would leave newly protected names out.
const NAME_TABLES: &[u8] = include_bytes!("names.rs");

/// Which entries matter.
pub trait Interest {
    fn notable(&self, folder: &Path, name: &Path, kind: FileType, inode: u64) -> bool;
    /// A folder that is not entered can still be notable.
    fn enter(&self, folder: &Path) -> bool;
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Folder {
    /// Relative to the tree's root.
    pub path: RawPath,
    parent: usize,
    /// `None` if the folder had only just changed when it was listed, and might change again unseen.
    stamp: Option<Stamp>,
    pub identity: Stamp,
    pub notable: Vec<OsString>,
    /// Whether git could take this for a git folder, under any name.
    pub git: bool,
    pub unlistable: bool,
}

/// Parents come before their children.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Index {
    pub folders: Vec<Folder>,
}

/// What a refresh found.
#[derive(Clone, Copy, Debug, Default)]
pub struct Refreshed {
    /// Some folder was listed again.
    pub changed: bool,
    /// The index is worth saving.
    pub improved: bool,
}

impl Index {
    pub fn refresh(&mut self, root: &Path, interest: &impl Interest) -> Refreshed {
        let Ok(top) = files::open_at(CWD, root, OFlags::PATH | OFlags::DIRECTORY) else {
            return Refreshed { changed: !std::mem::take(&mut self.folders).is_empty(), improved: false };
        };
        if self.folders.is_empty() {
            self.folders.push(Folder::default());
        }
        let stale = self.stale(&top);
        if !stale.contains(&true) {
            return Refreshed::default();
        }
        let old = std::mem::take(&mut self.folders);
        let mut refreshed = Refreshed { changed: true, improved: false };
        let mut position: Vec<Option<usize>> = Vec::with_capacity(old.len());
        // For each folder that was listed again, its subfolders that no old entry has claimed yet.
        let mut unclaimed: HashMap<usize, HashSet<OsString>> = HashMap::new();
        for (mut folder, stale) in old.into_iter().zip(stale) {
            let parent = if position.is_empty() { Some(0) } else { position[folder.parent] };
            let name = folder.path.file_name().unwrap_or_default();
            let parent = parent.filter(|parent| unclaimed.get_mut(parent).is_none_or(|names| names.remove(name)));
            position.push(parent.map(|_| self.folders.len()));
            let Some(parent) = parent else { continue };
            folder.parent = parent;
            if stale {
                let (listed, subfolders) = list(&top, root, folder.path, parent, interest);
                refreshed.improved |= listed.stamp.is_some();
                unclaimed.insert(self.folders.len(), subfolders.into_iter().collect());
                folder = listed;
            }
            self.folders.push(folder);
        }
        let mut fresh: Vec<(usize, OsString)> = unclaimed
            .into_iter()
            .flat_map(|(parent, names)| names.into_iter().map(move |name| (parent, name)))
            .collect();
        while let Some((parent, name)) = fresh.pop() {
            let (folder, subfolders) = list(&top, root, self.folders[parent].path.join(name).into(), parent, interest);
            fresh.extend(subfolders.into_iter().map(|name| (self.folders.len(), name)));
            self.folders.push(folder);
            refreshed.improved = true;
        }
        refreshed
    }

    fn stale(&self, top: &OwnedFd) -> Vec<bool> {
        let check = |folders: &[Folder]| -> Vec<bool> {
            folders.iter().map(|folder| folder.stamp.is_none() || folder.stamp != stamp(top, &folder.path)).collect()
        };
        if self.folders.len() < MANY_FOLDERS {
            return check(&self.folders);
        }
        let (first, second) = self.folders.split_at(self.folders.len() / 2);
        std::thread::scope(|scope| {
            let helper = std::thread::Builder::new().spawn_scoped(scope, || check(second));
            let mut stale = check(first);
            stale.extend(helper.ok().and_then(|helper| helper.join().ok()).unwrap_or_else(|| check(second)));
            stale
        })
    }

    /// Only the folders that a survey reads. It cannot be refreshed.
    pub fn abridged(&self) -> Self {
        let matters = |folder: &&Folder| folder.git || folder.unlistable || !folder.notable.is_empty();
        Self { folders: self.folders.iter().filter(matters).cloned().collect() }
    }

    /// Each notable entry, as an absolute path.
    pub fn notable<'a>(&'a self, root: &'a Path) -> impl Iterator<Item = PathBuf> + 'a {
        self.folders
            .iter()
            .flat_map(move |folder| folder.notable.iter().map(move |name| folder.within(root).join(name)))
    }
}

impl Folder {
    pub fn within(&self, root: &Path) -> PathBuf {
        if self.path.as_os_str().is_empty() { root.to_owned() } else { root.join(&*self.path) }
    }

    pub fn is_too_deep(path: &Path) -> bool {
        path.as_os_str().len() > MAX_PATH
    }
}

fn stamp(top: &OwnedFd, path: &Path) -> Option<Stamp> {
    let found = rustix::fs::statat(top, path, AtFlags::SYMLINK_NOFOLLOW | AtFlags::EMPTY_PATH).ok()?;
    Some(Stamp { inode: found.st_ino, changed: found.st_ctime * 1_000_000_000 + found.st_ctime_nsec as i64 })
}

fn list(top: &OwnedFd, root: &Path, path: RawPath, parent: usize, interest: &impl Interest) -> (Folder, Vec<OsString>) {
    let mut folder = Folder { path, parent, ..Folder::default() };
    let absolute = folder.within(root);
    let mut subfolders = Vec::new();
    let (mut head, mut objects, mut refs, mut common) = (false, false, false, false);
    // Going through `.` needs the right to search the folder, without which its entries cannot be examined.
    let opened = files::open_at(top, &folder.path.join("."), OFlags::RDONLY | OFlags::DIRECTORY);
    let listed = opened.and_then(|opened| {
        if Folder::is_too_deep(&absolute) {
            return Err(std::io::ErrorKind::InvalidFilename.into());
        }
        let facts = Facts::at(&opened, Path::new("")).ok_or(std::io::ErrorKind::NotFound)?;
        (folder.stamp, folder.identity) = (Some(facts.stamp).filter(Stamp::is_settled), facts.identity());
        files::list(&opened, |name, kind, inode| {
            match name.as_os_str().as_encoded_bytes() {
                b"HEAD" => head = true,
                b"objects" => objects = true,
                b"refs" => refs = true,
                b"commondir" => common = true,
                _ => {}
            }
            if interest.notable(&absolute, name, kind, inode) {
                folder.notable.push(name.into());
            }
            if kind == FileType::Directory && interest.enter(&absolute.join(name)) {
                subfolders.push(name.into());
            }
        })
    });
    folder.git = (objects && refs) || (head && common);
    if listed.is_err() {
        let stamp = stamp(top, &folder.path).filter(Stamp::is_settled);
        return (Folder { path: folder.path, parent, stamp, unlistable: true, ..Folder::default() }, Vec::new());
    }
    (folder, subfolders)
}

/// A file of things that can be worked out again. One that is missing or damaged reads as empty.
pub struct CacheFile {
    state: State,
    name: PathBuf,
}

impl CacheFile {
    /// The files in one folder that are kept, since each set of flags has its own.
    const KEPT: usize = 8;

    pub fn new(state: &State, folder: &Path, key: &impl Serialize) -> Self {
        let key = postcard::to_stdvec(&(FORMAT, crc32fast::hash(NAME_TABLES), key)).unwrap_or_default();
        Self { state: state.clone(), name: folder.join(cordon_store::state::file_name(key)) }
    }

    pub fn load<T: DeserializeOwned + Default>(&self) -> T {
        let bytes = self.state.read(&self.name).ok().flatten().unwrap_or_default();
        let checked = bytes.split_last_chunk().filter(|(body, sum)| crc32fast::hash(body) == u32::from_le_bytes(**sum));
        checked.and_then(|(body, _)| postcard::from_bytes(body).ok()).unwrap_or_default()
    }

    pub fn save(&self, content: &impl Serialize) {
        let Ok(mut bytes) = postcard::to_stdvec(content) else { return };
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        let path = self.state.path(&self.name);
        // Renaming over a file makes ext4 write the new one out at once.
        if std::fs::remove_file(&path).is_err() {
            let mut others: Vec<PathBuf> =
                path.parent().map(files::entries).into_iter().flatten().map(|it| it.0).collect();
            others.sort_by_cached_key(|other| Facts::of(other).map(|facts| -facts.stamp.changed));
            others.iter().skip(Self::KEPT).for_each(|other| drop(std::fs::remove_file(other)));
        }
        let _ = self.state.write_cache(&self.name, &bytes);
    }
}
