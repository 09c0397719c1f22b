//! The kernel's descriptor-based mount calls. No path is ever resolved through a symbolic link.

use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::path::Path;

use rustix::fs::{AtFlags, FileType, Mode, OFlags, ResolveFlags, StatxAttributes, StatxFlags, fstat, openat2, statx};
use rustix::mount::{
    FsMountFlags, FsOpenFlags, MountAttrFlags, MoveMountFlags, OpenTreeFlags, fsconfig_create, fsconfig_set_flag,
    fsconfig_set_string, fsmount, fsopen, move_mount, open_tree,
};

use crate::error::checked;

pub const READ_ONLY: MountAttrFlags = MountAttrFlags::MOUNT_ATTR_RDONLY;
pub const NO_DEVICES: MountAttrFlags = MountAttrFlags::MOUNT_ATTR_NODEV;
pub const NO_SETUID: MountAttrFlags = MountAttrFlags::MOUNT_ATTR_NOSUID;
pub const INERT: MountAttrFlags = NO_DEVICES.union(NO_SETUID);

/// A handle on `path` itself, even if that is a symbolic link.
pub fn locate(folder: impl AsFd, path: &Path) -> io::Result<OwnedFd> {
    let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    let path = if path.as_os_str().is_empty() { Path::new(".") } else { path };
    Ok(openat2(folder, path, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS)?)
}

pub fn kind(file: impl AsFd) -> io::Result<FileType> {
    Ok(FileType::from_raw_mode(fstat(file)?.st_mode))
}

/// Whether `file` is the top of a mount.
pub fn is_root(file: impl AsFd) -> io::Result<bool> {
    let found = statx(file, "", AtFlags::EMPTY_PATH, StatxFlags::empty())?;
    Ok(found.stx_attributes.contains(StatxAttributes::MOUNT_ROOT))
}

/// A detached bind mount of `source`, with the mounts below it if `recursive`.
pub fn copy(source: impl AsFd, recursive: bool) -> io::Result<OwnedFd> {
    let mut flags = OpenTreeFlags::OPEN_TREE_CLONE | OpenTreeFlags::OPEN_TREE_CLOEXEC | OpenTreeFlags::AT_EMPTY_PATH;
    flags.set(OpenTreeFlags::AT_RECURSIVE, recursive);
    Ok(open_tree(source, "", flags)?)
}

/// A detached new file system. An option with an empty value is a flag.
pub fn create(kind: &str, options: &[(&str, &str)], attributes: MountAttrFlags) -> io::Result<OwnedFd> {
    let context = fsopen(kind, FsOpenFlags::FSOPEN_CLOEXEC)?;
    for &(name, value) in options {
        if value.is_empty() { fsconfig_set_flag(&context, name)? } else { fsconfig_set_string(&context, name, value)? }
    }
    fsconfig_create(&context)?;
    Ok(fsmount(&context, FsMountFlags::FSMOUNT_CLOEXEC, attributes)?)
}

pub fn attach(tree: impl AsFd, point: impl AsFd) -> io::Result<()> {
    let flags = MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH | MoveMountFlags::MOVE_MOUNT_T_EMPTY_PATH;
    Ok(move_mount(tree, "", point, "", flags)?)
}

/// Sets `attributes` on a whole tree, and stops mounts propagating between it and its origin.
pub fn restrict(tree: impl AsFd, attributes: MountAttrFlags, id_map: Option<BorrowedFd>) -> io::Result<()> {
    let mapping = if id_map.is_some() { libc::MOUNT_ATTR_IDMAP } else { 0 };
    let change = libc::mount_attr {
        attr_set: u64::from(attributes.bits()) | mapping,
        attr_clr: 0,
        propagation: libc::MS_PRIVATE,
        userns_fd: id_map.map_or(0, |namespace| namespace.as_raw_fd() as u64),
    };
    set_attributes(tree.as_fd(), libc::AT_RECURSIVE, &change)
}

/// Makes one mount read-only or writable, and leaves those below it alone.
pub fn set_read_only(mount: impl AsFd, read_only: bool) -> io::Result<()> {
    let (attr_set, attr_clr) = if read_only { (libc::MOUNT_ATTR_RDONLY, 0) } else { (0, libc::MOUNT_ATTR_RDONLY) };
    set_attributes(mount.as_fd(), 0, &libc::mount_attr { attr_set, attr_clr, propagation: 0, userns_fd: 0 })
}

fn set_attributes(mount: BorrowedFd, flags: i32, change: &libc::mount_attr) -> io::Result<()> {
    let (mount, flags, size) = (mount.as_raw_fd(), flags | libc::AT_EMPTY_PATH, size_of::<libc::mount_attr>());
    // SAFETY: the path is a C string and `change` is `size` bytes long; the kernel only reads them, during the call.
    checked(unsafe { libc::syscall(libc::SYS_mount_setattr, mount, c"".as_ptr(), flags, &raw const *change, size) })?;
    Ok(())
}
