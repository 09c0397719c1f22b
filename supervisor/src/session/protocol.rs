//! What a `cordon run` and the keeper of its sandbox say to each other.
//!
//! A client's first message is its [`release`]. That, and [`Tell::Foreign`] as the first variant, never change, so that
//! any two releases can find out that they differ.

use cordon_limits::Resource;
use cordon_plan::Digest;
use cordon_scanner::known::KnownValue;
use cordon_shim::{Command, Exit, RawPath};
use serde::{Deserialize, Serialize};

use super::enforced::Enforced;

/// The size tells apart two builds of one version.
pub fn release() -> String {
    let size = rustix::fs::stat("/proc/self/exe").map_or(0, |program| program.st_size);
    format!("{}+{size}", env!("CARGO_PKG_VERSION"))
}

#[derive(Serialize, Deserialize)]
pub enum Ask {
    /// Answered with [`Tell::Ready`]. A command that has a sandbox to itself brings no policy.
    Join {
        policy: Option<Policy>,
        terminal: bool,
    },
    Start(Command),
    Signal(i32),
    Kill {
        gently: bool,
    },
    /// Comes with the output streams that background processes still hold. What they print is thrown away.
    Discard,
    /// The user has changed a grant. Answered with a note, or by hanging up if there is nothing to say.
    Reload,
    /// Answered with [`Tell::Surveyed`].
    Survey,
}

/// A command's configuration, and where it came from.
#[derive(Clone, Serialize, Deserialize)]
pub struct Policy {
    /// The whole of it, as JSON.
    pub config: String,
    /// The paths that rules hide, as JSON.
    pub denials: String,
    pub workspace: RawPath,
    pub file: Option<RawPath>,
    pub flags: String,
}

#[derive(Serialize, Deserialize)]
pub enum Tell {
    /// The keeper is of another release. Unless it is `busy`, it has ended.
    Foreign {
        busy: bool,
    },
    /// Comes with both sides of a terminal, if one was asked for.
    Ready(Ready),
    Note(String),
    Failed(String),
    /// A limit of the sandbox's has killed or refused a process.
    Reached(Resource),
    Ended {
        exit: Exit,
        alone: bool,
    },
    Surveyed(Digest),
}

#[derive(Serialize, Deserialize)]
pub struct Ready {
    pub known: Vec<KnownValue>,
    pub enforced: Enforced,
    /// The sandbox's PID 1, as the host numbers it.
    pub init: i32,
}
