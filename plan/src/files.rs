//! Looks at files in folders that a command can write, where any name may be a link, a FIFO or a device.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::fd::{AsFd, OwnedFd};
use std::path::{Component, Path, PathBuf};
use std::time::SystemTime;

use rustix::fs::{AtFlags, CWD, FileType, Mode, OFlags, ResolveFlags, StatxFlags, StatxTimestamp, openat2, statx};
use serde::{Deserialize, Serialize};

/// The largest credential or configuration file that is read.
pub const SMALL: u64 = 4 << 20;
/// The kernel's own limit on links in one path.
const MAX_LINKS: usize = 40;

/// Nanoseconds since 1970.
pub type Time = i64;

pub fn time_of(time: SystemTime) -> Time {
    time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_nanos() as Time
}

pub fn now() -> Time {
    time_of(SystemTime::now())
}

/// Changes whenever the file does. No program can set a ctime, as it can an mtime.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Stamp {
    pub inode: u64,
    pub changed: Time,
}

impl Stamp {
    /// Whether a later change is sure to give another stamp. File times come from a clock that ticks coarsely.
    pub fn is_settled(&self) -> bool {
        let tick = if self.changed % 1_000_000_000 == 0 { 2_000_000_000 } else { 20_000_000 };
        now() - self.changed > tick
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Facts {
    pub stamp: Stamp,
    /// With the inode number, which is reused, this tells one file from another. Zero where it is not recorded.
    pub born: Time,
    pub mount: u64,
    pub kind: FileType,
    pub mode: u32,
    pub uid: u32,
    pub gid: u32,
    pub links: u32,
    pub size: u64,
}

impl Facts {
    /// Of the last component itself, even if it is a link.
    pub fn of(path: &Path) -> Option<Self> {
        Self::at(CWD, path)
    }

    pub fn at(folder: impl AsFd, path: &Path) -> Option<Self> {
        let flags = AtFlags::SYMLINK_NOFOLLOW | AtFlags::EMPTY_PATH | AtFlags::NO_AUTOMOUNT;
        let found =
            statx(folder, path, flags, StatxFlags::BASIC_STATS | StatxFlags::BTIME | StatxFlags::MNT_ID).ok()?;
        let time = |time: StatxTimestamp| time.tv_sec.wrapping_mul(1_000_000_000).wrapping_add(time.tv_nsec.into());
        Some(Self {
            stamp: Stamp { inode: found.stx_ino, changed: time(found.stx_ctime) },
            born: time(found.stx_btime),
            mount: found.stx_mnt_id,
            kind: FileType::from_raw_mode(found.stx_mode.into()),
            mode: u32::from(found.stx_mode) & 0o7777,
            uid: found.stx_uid,
            gid: found.stx_gid,
            links: found.stx_nlink,
            size: found.stx_size,
        })
    }

    /// Of a path that has no link before its last component.
    pub fn plain(path: &Path) -> Option<Self> {
        Self::at(open_at(CWD, path, OFlags::PATH).ok()?, Path::new(""))
    }

    /// Stays the same while the file changes, and differs for another that gets its inode number.
    pub fn identity(&self) -> Stamp {
        Stamp { inode: self.stamp.inode, changed: self.born }
    }

    pub fn is_folder(&self) -> bool {
        self.kind == FileType::Directory
    }

    pub fn is_file(&self) -> bool {
        self.kind == FileType::RegularFile
    }

    pub fn is_link(&self) -> bool {
        self.kind == FileType::Symlink
    }
}

/// Follows no link, and never waits.
pub fn open_at(folder: impl AsFd, path: &Path, flags: OFlags) -> io::Result<OwnedFd> {
    let patient = if flags.contains(OFlags::PATH) { OFlags::empty() } else { OFlags::NONBLOCK | OFlags::NOCTTY };
    let mode = if flags.contains(OFlags::CREATE) { Mode::from(0o644) } else { Mode::empty() };
    Ok(openat2(folder, path, flags | patient | OFlags::NOFOLLOW | OFlags::CLOEXEC, mode, ResolveFlags::NO_SYMLINKS)?)
}

/// The folder that holds `path`, and its name there.
pub fn open_parent(path: &Path) -> io::Result<(OwnedFd, &Path)> {
    let (parent, name) = path.parent().zip(path.file_name()).ok_or(io::ErrorKind::InvalidInput)?;
    Ok((open_at(CWD, parent, OFlags::PATH | OFlags::DIRECTORY)?, Path::new(name)))
}

/// The content of a regular file of at most `limit` bytes, reached through no link.
pub fn read(path: &Path, limit: u64) -> Option<Vec<u8>> {
    let file = File::from(open_at(CWD, path, OFlags::RDONLY).ok()?);
    let size = Facts::at(&file, Path::new("")).filter(|facts| facts.is_file() && facts.size <= limit)?.size;
    let mut content = Vec::with_capacity(size as usize + 1);
    file.take(limit).read_to_end(&mut content).ok()?;
    Some(content)
}

/// Puts a new file in the place of whatever `path` is, following no link.
pub fn replace(path: &Path, content: &[u8]) -> io::Result<()> {
    let (parent, name) = open_parent(path)?;
    let draft = PathBuf::from(format!("{}.{}.lock", name.display(), now()));
    let mut file = File::from(open_at(&parent, &draft, OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL)?);
    let placed = io::Write::write_all(&mut file, content)
        .and_then(|()| Ok(rustix::fs::renameat(&parent, &draft, &parent, name)?));
    placed.inspect_err(|_| rustix::fs::unlinkat(&parent, &draft, AtFlags::empty()).unwrap_or_default())
}

/// Makes the folders on the way to `path`, following no link.
pub fn make_parents(path: &Path) -> io::Result<()> {
    let Some(parent) = path.parent().filter(|parent| Facts::plain(parent).is_none()) else { return Ok(()) };
    make_parents(parent)?;
    let (above, name) = open_parent(parent)?;
    match rustix::fs::mkdirat(above, name, Mode::from(0o755)) {
        Err(rustix::io::Errno::EXIST) => Ok(()),
        made => Ok(made?),
    }
}

/// The entries of a folder that is reached through no link.
pub fn entries(folder: &Path) -> Vec<(PathBuf, FileType)> {
    let mut found = Vec::new();
    if let Ok(opened) = open_at(CWD, folder, OFlags::RDONLY | OFlags::DIRECTORY) {
        let _ = list(&opened, |name, kind, _| found.push((folder.join(name), kind)));
    }
    found
}

/// Like [`descendants`], less the folders.
pub fn leaves(folder: &Path, limit: usize) -> Option<Vec<(PathBuf, FileType)>> {
    Some(descendants(folder, limit)?.into_iter().filter(|(_, kind)| *kind != FileType::Directory).collect())
}

/// Everything below `folder`, or `None` if there are more than `limit` entries.
pub fn descendants(folder: &Path, limit: usize) -> Option<Vec<(PathBuf, FileType)>> {
    let mut found = entries(folder);
    let mut next = 0;
    while next < found.len() && found.len() <= limit {
        if found[next].1 == FileType::Directory {
            found.extend(entries(&found[next].0));
        }
        next += 1;
    }
    (found.len() <= limit).then_some(found)
}

/// Calls `visit` with each entry's name, kind and inode number.
pub fn list(folder: &OwnedFd, mut visit: impl FnMut(&Path, FileType, u64)) -> io::Result<()> {
    use std::os::unix::ffi::OsStrExt;
    let mut buffer = [std::mem::MaybeUninit::uninit(); 16 << 10];
    let mut listing = rustix::fs::RawDir::new(folder, &mut buffer);
    while let Some(entry) = listing.next() {
        let entry = entry?;
        let name = entry.file_name().to_bytes();
        if name != b"." && name != b".." {
            let name = Path::new(std::ffi::OsStr::from_bytes(name));
            let kind = match entry.file_type() {
                FileType::Unknown => Facts::at(folder, name).map_or(FileType::Unknown, |facts| facts.kind),
                kind => kind,
            };
            visit(name, kind, entry.ino());
        }
    }
    Ok(())
}

/// Where a path leads.
#[derive(Clone, Debug)]
pub struct Route {
    pub real: PathBuf,
    /// `None` if nothing is there.
    pub facts: Option<Facts>,
    /// Each link on the way, with its text.
    pub links: Vec<(PathBuf, PathBuf)>,
}

/// Resolves an absolute path as far as it exists, and the rest by its letters.
pub fn resolve(path: &Path) -> Route {
    let direct = path.components().all(|part| part != Component::ParentDir);
    match open_at(CWD, path, OFlags::PATH).map(|opened| Facts::at(opened, Path::new(""))) {
        Ok(facts @ Some(found)) if direct && !found.is_link() => {
            return Route { real: path.components().collect(), facts, links: Vec::new() };
        }
        Err(error) if direct && error.kind() == io::ErrorKind::NotFound => {
            return Route { real: path.components().collect(), facts: None, links: Vec::new() };
        }
        _ => {}
    }
    let parts = |path: &Path| path.iter().rev().map(OsString::from).collect::<Vec<_>>();
    let (mut real, mut rest, mut links) = (PathBuf::from("/"), parts(path), Vec::new());
    while let Some(part) = rest.pop() {
        if part == ".." {
            real.pop();
        } else if part != "." {
            real.push(part);
            if let Some(text) = fs::read_link(&real).ok().filter(|_| links.len() < MAX_LINKS) {
                rest.extend(parts(&text));
                links.push((real.clone(), text));
                real.pop();
            }
        }
    }
    Route { facts: Facts::plain(&real).filter(|facts| !facts.is_link()), real, links }
}

pub fn name_of(path: &Path) -> &[u8] {
    path.file_name().unwrap_or_default().as_encoded_bytes()
}
