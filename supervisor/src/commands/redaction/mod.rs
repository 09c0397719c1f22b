//! `redact`, `restore`, `scan` and `forget`.

mod filter;
mod input;

use std::process::ExitCode;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Replace the secrets and personal data in a file or standard input with placeholders
    Redact(filter::Redact),
    /// Put a session's personal data back in place of its placeholders
    Restore(filter::Restore),
}

impl Command {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Redact(command) => command.run(),
            Self::Restore(command) => command.run(),
        }
    }
}

/// The configuration layer for `--level`.
fn level_flag(level: Option<cordon_scanner::Level>) -> serde_json::Value {
    level.map_or(serde_json::Value::Null, |level| serde_json::json!({ "levels": { "output": level } }))
}
