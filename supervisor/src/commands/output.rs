//! Standard output of the commands that print more than a line.

use std::io;
use std::process::ExitCode;

/// `cordon redact | head` ends as `cat | head` does.
pub fn quiet_if_reader_left(result: anyhow::Result<ExitCode>) -> anyhow::Result<ExitCode> {
    result.or_else(|error| match error.downcast_ref().map(io::Error::kind) {
        Some(io::ErrorKind::BrokenPipe) => Ok(ExitCode::from(128 + libc::SIGPIPE as u8)),
        _ => Err(error),
    })
}
