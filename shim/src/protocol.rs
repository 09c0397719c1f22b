//! What the supervisor and PID 1 say to each other.

use std::ffi::OsString;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{Error, RawPath};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Command {
    pub argv: Vec<OsString>,
    /// Each entry is `NAME=VALUE`.
    pub environment: Vec<OsString>,
    pub cwd: RawPath,
    pub umask: u32,
    pub ignored_signals: Vec<i32>,
    /// Standard input, output and error.
    pub streams: [Stream; 3],
    /// The index of the descriptor that becomes the controlling terminal.
    pub terminal: Option<usize>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Stream {
    Null,
    /// An index into the descriptors that come with the command.
    Passed(usize),
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Request {
    /// With `last`, the sandbox ends when this command does.
    Start { id: u64, command: Command, last: bool },
    /// Goes to the command's process group.
    Signal { id: u64, signal: i32 },
    /// Ends the command and all that it started. If `gently`, the command gets SIGTERM, and the rest die when it ends.
    Kill { id: u64, gently: bool },
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Event {
    /// `alone` is true if no process is left in the sandbox.
    Ended { id: u64, exit: Exit, alone: bool },
    /// The last background process has ended.
    Empty,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Exit {
    NotStarted(Error),
    Finished {
        /// The exit status, or 128 plus the signal.
        status: u8,
        cpu: Duration,
        /// The resident size of the largest process.
        peak_bytes: u64,
        wrote_to_disk: bool,
        /// Whether it failed, and left no room in the scratch folders.
        scratch_full: bool,
    },
}

/// Asks for a descriptor that belongs to the sandbox's namespaces.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Open {
    Socket {
        domain: i32,
        kind: i32,
        protocol: i32,
    },
    /// Both sides of a new pseudo-terminal.
    Terminal,
}
