//! Builds the sandbox's file system and moves into it.
//!
//! One tmpfs holds the new root, its scratch folders and a staging area, which goes with the old root.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD, FileType, Mode, OFlags, mkdirat, mknodat, openat, readlinkat, symlinkat, unlinkat};
use rustix::io::Errno;
use rustix::mount::{MountAttrFlags, MountPropagationFlags, UnmountFlags, mount_change, unmount};
use rustix::process::{chdir, fchdir, pivot_root};

use crate::error::Doing;
use crate::mount::{self, INERT, NO_SETUID, READ_ONLY};
use crate::{Access, Content, Error, MARKER, Mount, Plan, Source, Stage, cover, overlay};

/// Stops mounts propagating to or from the host. Comes before any source is opened.
pub fn isolate() -> Result<(), Error> {
    mount_change("/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC)
        .doing(Stage::Namespaces, "change mounts in a user namespace")
}

/// A detached tree for each source in the plan, in order.
pub fn open_sources(plan: &Plan, id_map: Option<BorrowedFd>) -> Result<Vec<OwnedFd>, Error> {
    let mut trees = Vec::new();
    for mount in &plan.mounts {
        match &mount.content {
            Content::Bind(source, access) => {
                let attributes = match access {
                    Access::Read | Access::Socket => INERT | READ_ONLY,
                    Access::Write | Access::Private => INERT,
                    // A device is still writable; its mode and owner are not.
                    Access::Device => NO_SETUID | READ_ONLY,
                };
                trees.push(open_source(source, attributes, id_map)?);
            }
            Content::Overlay { lower, layer, .. } => {
                trees.push(open_source(lower, INERT | READ_ONLY, id_map)?);
                trees.push(open_source(layer, INERT, id_map)?);
            }
            _ => {}
        }
    }
    Ok(trees)
}

fn open_source(source: &Source, attributes: MountAttrFlags, id_map: Option<BorrowedFd>) -> Result<OwnedFd, Error> {
    let path = source.path.display();
    let found = mount::locate(CWD, &source.path).and_then(|found| match mount::kind(&found)? {
        FileType::Symlink => Err(Errno::LOOP.into()),
        _ => mount::copy(found, true),
    });
    let tree = found.doing(Stage::Mounts, format_args!("open {path}"))?;
    if let Some(id_map) = id_map.filter(|_| source.owned) {
        match mount::restrict(&tree, attributes, Some(id_map)) {
            Ok(()) => return Ok(tree),
            // Unmapped, a read-only tree shows what is world-readable, which is less.
            Err(_) if attributes.contains(READ_ONLY) => {}
            Err(error) => return Err(error).doing(Stage::Shift, format_args!("map the owner of {path}")),
        }
    }
    mount::restrict(&tree, attributes, None).doing(Stage::Mounts, format_args!("restrict {path}"))?;
    Ok(tree)
}

pub struct Root {
    top: OwnedFd,
    pub(crate) stage: OwnedFd,
    /// Host trees, in which nothing may be created, and private ones, in which anything may. Inner ones come last.
    trees: Vec<(PathBuf, bool)>,
}

pub fn enter(plan: &Plan, sources: Vec<OwnedFd>) -> Result<(), Error> {
    let mut root = Root::new(plan.scratch_bytes).doing(Stage::Mounts, "mount a tmpfs")?;
    let mut sources = sources.into_iter();
    for mount in &plan.mounts {
        let stage = if matches!(mount.content, Content::Proc) { Stage::Proc } else { Stage::Mounts };
        root.add(mount, &mut sources).doing(stage, format_args!("mount {}", mount.target.display()))?;
    }
    root.pivot().doing(Stage::Mounts, "move into the new root")?;
    cover::apply(&plan.covers)
}

impl Root {
    fn new(scratch_bytes: Option<u64>) -> io::Result<Self> {
        let size = scratch_bytes.map_or_else(|| "50%".to_owned(), |bytes| bytes.to_string());
        let stage = mount::create("tmpfs", &[("mode", "755"), ("size", &size)], INERT)?;
        // Any folder would do: every source is already open.
        mount::attach(&stage, mount::locate(CWD, Path::new("/dev"))?)?;
        mkdirat(&stage, "root", Mode::from(0o755))?;
        let point = mount::locate(&stage, Path::new("root"))?;
        let top = mount::copy(&point, false)?;
        mount::attach(&top, point)?;
        let root = Self { top, stage, trees: Vec::new() };
        cover::prepare(root.point(Path::new(MARKER), true)?)?;
        Ok(root)
    }

    fn add(
        &mut self,
        Mount { target, content }: &Mount,
        sources: &mut impl Iterator<Item = OwnedFd>,
    ) -> io::Result<()> {
        let mut source = || sources.next().ok_or(Errno::MFILE);
        let no_programs = MountAttrFlags::MOUNT_ATTR_NOEXEC;
        match content {
            Content::Bind(_, access) => self.place(source()?, target, *access == Access::Private),
            Content::Overlay { parts, .. } => overlay::show(self, target, source()?, source()?, parts),
            Content::Scratch(mode) => {
                let (parent, name) = self.parent(target)?;
                mkdirat(&parent, name, Mode::from(*mode))?;
                let point = mount::locate(parent, name)?;
                mount::attach(mount::copy(&point, false)?, point)
            }
            Content::File(bytes) => {
                let (parent, name) = self.parent(target)?;
                write_new(parent, name, bytes)
            }
            Content::Symlink(to) => {
                let (parent, name) = self.parent(target)?;
                // The private home may hold it from an earlier run.
                if readlinkat(&parent, name, Vec::new()).is_ok_and(|text| text.as_bytes() != to.as_os_str().as_bytes())
                {
                    unlinkat(&parent, name, AtFlags::empty())?;
                }
                Ok(symlinkat(&**to, parent, name)
                    .or_else(|error| if error == Errno::EXIST { Ok(()) } else { Err(error) })?)
            }
            Content::Proc => {
                let proc = mount::create("proc", &[], INERT | no_programs)?;
                // The limit belongs to this user namespace, and holds where seccomp would not.
                File::from(openat(&proc, "sys/user/max_user_namespaces", OFlags::WRONLY, Mode::empty())?)
                    .write_all(b"0")?;
                self.place(proc, target, false)
            }
            Content::Terminals => {
                let options = [("ptmxmode", "666"), ("mode", "620")];
                self.place(mount::create("devpts", &options, NO_SETUID | no_programs)?, target, false)
            }
        }
    }

    pub(crate) fn place(&mut self, tree: OwnedFd, target: &Path, private: bool) -> io::Result<()> {
        mount::attach(&tree, self.point(target, mount::kind(&tree)? == FileType::Directory)?)?;
        self.trees.push((target.to_owned(), private));
        Ok(())
    }

    fn parent<'a>(&self, target: &'a Path) -> io::Result<(OwnedFd, &'a Path)> {
        let (parent, name) = target.parent().zip(target.file_name()).ok_or(Errno::INVAL)?;
        Ok((self.point(parent, true)?, Path::new(name)))
    }

    /// A mount point, which is made if it is missing, except in a host tree.
    fn point(&self, target: &Path, folder: bool) -> io::Result<OwnedFd> {
        let found = mount::locate(&self.top, target.strip_prefix("/").map_err(io::Error::other)?);
        let fits = |kind| kind != FileType::Symlink && (kind == FileType::Directory) == folder;
        let in_the_way = match found {
            Ok(found) if fits(mount::kind(&found)?) => return Ok(found),
            found => found.is_ok(),
        };
        if self.trees.iter().rev().find(|(tree, _)| target.starts_with(tree)).is_some_and(|(_, private)| !private) {
            return Err(Errno::NOENT.into());
        }
        let (parent, name) = self.parent(target)?;
        if in_the_way {
            unlinkat(&parent, name, AtFlags::empty()).or_else(|_| unlinkat(&parent, name, AtFlags::REMOVEDIR))?;
        }
        let made = match folder {
            true => mkdirat(&parent, name, Mode::from(0o755)),
            false => mknodat(&parent, name, FileType::RegularFile, Mode::from(0o600), 0),
        };
        // Sandboxes of one workspace share their private home, and may start together.
        made.or_else(|error| if error == Errno::EXIST { Ok(()) } else { Err(error) })?;
        mount::locate(parent, name)
    }

    fn pivot(self) -> io::Result<()> {
        mount::set_read_only(&self.top, true)?;
        fchdir(&self.top)?;
        // This stacks the old root on the new one, from where it can be detached.
        pivot_root(".", ".")?;
        unmount(".", UnmountFlags::DETACH)?;
        Ok(chdir("/")?)
    }
}

pub fn write_new(folder: impl AsFd, name: &Path, bytes: &[u8]) -> io::Result<()> {
    let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
    File::from(openat(folder, name, flags, Mode::from(0o644))?).write_all(bytes)
}
