//! A failed step of building or running the sandbox.

use std::fmt::Display;
use std::io;

use serde::{Deserialize, Serialize};

/// What the caller needs to know to choose a remedy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Stage {
    Namespaces,
    /// Root could not become another user, or could not show that user root's own files.
    Shift,
    Mounts,
    Proc,
    /// A file moved between the survey and its mount.
    Moved,
    Landlock,
    Seccomp,
    Process,
}

#[derive(Clone, Debug, Serialize, Deserialize, thiserror::Error)]
#[error("cannot {action}: {cause}")]
pub struct Error {
    pub stage: Stage,
    pub action: String,
    pub cause: String,
    pub errno: Option<i32>,
}

pub(crate) trait Doing<T> {
    fn doing(self, stage: Stage, action: impl Display) -> Result<T, Error>;
}

impl<T, E: Into<io::Error>> Doing<T> for Result<T, E> {
    fn doing(self, stage: Stage, action: impl Display) -> Result<T, Error> {
        self.map_err(|error| {
            let error: io::Error = error.into();
            Error { stage, action: action.to_string(), cause: error.to_string(), errno: error.raw_os_error() }
        })
    }
}

/// The result of a libc call that returns -1 and sets `errno`.
pub(crate) fn checked(returned: impl Into<i64>) -> io::Result<i64> {
    match returned.into() {
        -1 => Err(io::Error::last_os_error()),
        value => Ok(value),
    }
}
