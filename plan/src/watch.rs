//! Tells a session that no folder has changed, without looking at each.

use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::path::Path;

use rustix::fs::inotify::{self, CreateFlags, WatchFlags};
use rustix::io::Errno;

/// Every change to these file systems goes through this kernel: ext4, XFS, Btrfs, tmpfs, overlayfs, F2FS, ZFS, bcachefs.
const LOCAL: [u64; 8] =
    [0xef53, 0x5846_5342, 0x9123_683e, 0x0102_1994, 0x794c_7630, 0xf2f5_2010, 0x2fc1_2fc1, 0xca45_1a4e];

pub struct Watch(OwnedFd);

impl Watch {
    pub fn new() -> Option<Self> {
        inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok().map(Self)
    }

    /// Returns whether changes in `folder` will be reported. The user may have run out of watches.
    pub fn add(&self, folder: &Path) -> bool {
        let events =
            WatchFlags::CREATE | WatchFlags::DELETE | WatchFlags::MOVE | WatchFlags::ATTRIB | WatchFlags::MOVE_SELF;
        match inotify::add_watch(&self.0, folder, events | WatchFlags::DONT_FOLLOW | WatchFlags::ONLYDIR) {
            Ok(_) => rustix::fs::statfs(folder).is_ok_and(|system| LOCAL.contains(&(system.f_type as u64))),
            // Its parent reports that it went, or that its mode changed.
            Err(error) => matches!(error, Errno::NOENT | Errno::NOTDIR),
        }
    }

    /// Whether anything has happened since the last call.
    pub fn stirred(&self) -> bool {
        let mut buffer = [MaybeUninit::<u8>::uninit(); 16 << 10];
        // The kernel's queue is bounded, and a busy writer must not hold this loop.
        (0..256).take_while(|_| rustix::io::read(&self.0, &mut buffer).is_ok()).count() > 0
    }
}
