//! What holds a command, and what that leaves open.

use cordon_limits::Mechanism;
use cordon_shim::{SCOPE_LANDLOCK_ABI, SOCKET_LANDLOCK_ABI};
use serde::{Deserialize, Serialize};

/// The default is a command with no sandbox.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Enforced {
    pub namespaces: bool,
    pub landlock_abi: Option<u8>,
    pub seccomp: bool,
    /// Whether the command is the host's root, less its capabilities.
    pub stays_root: bool,
    pub cgroup: Option<Mechanism>,
    pub memory_bytes: Option<u64>,
    pub pids: Option<u32>,
    pub cpus: Option<f64>,
    pub tmp_bytes: Option<u64>,
}

/// A promise of the full sandbox that does not hold.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Loss {
    pub id: &'static str,
    pub text: &'static str,
}

impl Enforced {
    pub fn lost(&self) -> Vec<Loss> {
        if !self.seccomp {
            return vec![Loss { id: "sandbox", text: "this run adds no sandbox of its own" }];
        }
        let (bare, below) = (!self.namespaces, |abi| self.landlock_abi < Some(abi));
        #[rustfmt::skip]
        let losses = [
            (bare, "hiddenFiles",
             "credential files and --hide patterns are readable in the workspace and in --write folders; their secrets are still redacted"),
            (bare, "readOnlyFiles",
             "existing git hooks, git config and other files that the host obeys are writable there; new ones are still quarantined"),
            (bare, "fileMetadata",
             "a command can see whether any file exists, and change the mode, times and attributes of any file that its user owns"),
            (bare, "hostProcesses",
             "a command can list the host's processes with their arguments, and change the priority and limits of its user's"),
            (bare && below(SCOPE_LANDLOCK_ABI), "hostSignals", "a command can signal its user's other processes"),
            (bare, "cleanUp", "a command that kills its supervising process can leave processes behind, which stay confined"),
            (bare, "network", "there is no network at all: no loopback, no allowed host and no published port"),
            (bare && below(SOCKET_LANDLOCK_ABI), "unixSockets", "a command cannot use Unix sockets, except connected pairs"),
            (bare, "scratch",
             "/tmp and /dev/shm are closed; $TMPDIR is private, on disk and not capped; package caches are read-only"),
            (self.landlock_abi.is_none(), "secondFileLayer",
             "mounts alone limit file access, with no second layer behind them"),
            (!bare && below(SOCKET_LANDLOCK_ABI), "lateSockets",
             "a Unix socket that the host makes in a read-only folder after the sandbox has started can be connected to"),
            (self.stays_root, "rootIdentity",
             "the command is the host's root without capabilities, so only masks keep it from root's files in the system folders"),
            (self.pids.is_none(), "processCap", "processes are not capped; --pids caps them where there is a cgroup"),
        ];
        losses.into_iter().filter(|(is_lost, ..)| *is_lost).map(|(_, id, text)| Loss { id, text }).collect()
    }
}
