//! What a sandbox consists of. Every path is absolute and free of symbolic links.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

/// Holds the sources of masks inside a sandbox. Only Cordon can make it, so it also shows that there is a sandbox.
pub const MARKER: &str = "/dev/.cordon";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Plan {
    /// The host user and group that root becomes. `None` keeps the caller's own.
    pub shift: Option<(u32, u32)>,
    /// Parents come before their children. Without namespaces they yield only Landlock rules, on their sources.
    pub mounts: Vec<Mount>,
    pub covers: Vec<Cover>,
    /// The Landlock ABI to enforce, if any.
    pub landlock: Option<u8>,
    /// Whether to filter system calls and drop privileges. Off for a command that the user let out.
    pub confined: bool,
    /// The cap on `/tmp`, `/run` and `/dev/shm` together, in bytes.
    pub scratch_bytes: Option<u64>,
    /// The cap on processes and threads, which the kernel counts per user namespace.
    pub processes: Option<u64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Mount {
    pub target: RawPath,
    pub content: Content,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Content {
    Bind(Source, Access),
    /// Shows `parts` of `lower` at the same paths below the target. Writes go to `layer`, which holds `upper/`.
    Overlay {
        lower: Source,
        layer: Source,
        parts: Vec<RawPath>,
    },
    /// Empty, writable and in memory, with this mode.
    Scratch(u32),
    File(Vec<u8>),
    Symlink(RawPath),
    Proc,
    Terminals,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Source {
    pub path: RawPath,
    /// After a shift, shows root's files as the sandbox user's own.
    pub owned: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Access {
    Read,
    Write,
    /// Like `Write`, in a tree of Cordon's own, where whatever is in a mount point's way is removed.
    Private,
    Device,
    Socket,
}

/// A mount on top of something that is already visible.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cover {
    pub path: RawPath,
    /// The inode that the survey found there.
    pub inode: Option<u64>,
    pub veil: Veil,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Veil {
    Hide,
    ReadOnly,
    /// Changes nothing, except that a mount point cannot be renamed.
    Pin,
    /// These bytes, read-only.
    Replace(Vec<u8>),
}

/// A path that need not be UTF-8 to be serialised.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct RawPath(OsString);

impl<P: Into<PathBuf>> From<P> for RawPath {
    fn from(path: P) -> Self {
        Self(path.into().into_os_string())
    }
}

impl std::ops::Deref for RawPath {
    type Target = Path;

    fn deref(&self) -> &Path {
        Path::new(&self.0)
    }
}
