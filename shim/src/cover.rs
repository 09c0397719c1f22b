//! Hides files or makes them read-only, by mounting over them. Runs inside the new root.

use std::io;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rustix::fs::{CWD, FileType, Mode, fstat, mkdirat, mknodat};
use rustix::io::Errno;

use crate::error::Doing;
use crate::mount::{self, READ_ONLY};
use crate::root::write_new;
use crate::{Cover, Error, MARKER, Stage, Veil};

/// Makes the two masks. With mode 0 on a read-only mount, nobody without capabilities can open or change them.
pub fn prepare(marker: OwnedFd) -> io::Result<()> {
    mknodat(&marker, "file", FileType::RegularFile, Mode::empty(), 0)?;
    Ok(mkdirat(&marker, "folder", Mode::empty())?)
}

pub fn apply(covers: &[Cover]) -> Result<(), Error> {
    let marker = mount::locate(CWD, Path::new(MARKER)).doing(Stage::Mounts, "open the masks")?;
    let mut masks = Masks { marker, writable: None };
    for cover in covers {
        let action = format_args!("protect {}", cover.path.display());
        let (point, kind) = find(cover).doing(Stage::Moved, action)?;
        masks.tree(&cover.veil, &point, kind).and_then(|tree| mount::attach(tree, point)).map_err(|error| {
            let stage = if error.kind() == io::ErrorKind::NotFound { Stage::Moved } else { Stage::Mounts };
            Err::<(), _>(error).doing(stage, action).unwrap_err()
        })?;
    }
    Ok(())
}

fn find(cover: &Cover) -> io::Result<(OwnedFd, FileType)> {
    let point = mount::locate(CWD, &cover.path)?;
    let found = fstat(&point)?;
    // What is under an earlier mask is found as that mask.
    let masked = || rustix::fs::stat(MARKER).is_ok_and(|marker| marker.st_dev == found.st_dev);
    if cover.inode.is_some_and(|inode| inode != found.st_ino) && !masked() {
        return Err(Errno::STALE.into());
    }
    Ok((point, FileType::from_raw_mode(found.st_mode)))
}

struct Masks {
    marker: OwnedFd,
    writable: Option<OwnedFd>,
}

impl Masks {
    fn tree(&mut self, veil: &Veil, point: &OwnedFd, kind: FileType) -> io::Result<OwnedFd> {
        let name = match veil {
            Veil::Pin => return mount::copy(point, true),
            Veil::ReadOnly => {
                let tree = mount::copy(point, true)?;
                mount::restrict(&tree, READ_ONLY, None)?;
                return Ok(tree);
            }
            Veil::Hide => PathBuf::from(if kind == FileType::Directory { "folder" } else { "file" }),
            Veil::Replace(bytes) => self.store(bytes)?,
        };
        mount::copy(mount::locate(&self.marker, &name)?, false)
    }

    fn store(&mut self, bytes: &[u8]) -> io::Result<PathBuf> {
        let writable = match &self.writable {
            Some(writable) => writable,
            None => {
                let copy = mount::copy(&self.marker, false)?;
                mount::set_read_only(&copy, false)?;
                self.writable.insert(copy)
            }
        };
        loop {
            let name = PathBuf::from(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos().to_string());
            match write_new(writable, &name, bytes) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
                written => return written.map(|()| name),
            }
        }
    }
}
