//! `redact`, `restore`, `scan` and `forget`.

mod filter;
mod forget;
mod input;
mod scan;

use std::process::ExitCode;

use cordon_guard::Context;
use cordon_guard::known::known_values;
use cordon_guard::redaction::{Level, Redaction};
use serde_json::{Value, json};

use super::output::quiet_if_reader_left;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Replace the secrets and personal data in a file or standard input with placeholders
    Redact(filter::Redact),
    /// Put a session's personal data back in place of its placeholders
    Restore(filter::Restore),
    /// List the secrets and personal data in files; exit 1 if there are any
    Scan(scan::Scan),
    /// Erase the personal data kept for a session or a data set
    Forget(forget::Forget),
}

impl Command {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        quiet_if_reader_left(match self {
            Self::Redact(command) => command.run(),
            Self::Restore(command) => command.run(),
            Self::Scan(command) => command.run(),
            Self::Forget(command) => command.run(),
        })
    }
}

/// The configuration layer for `--level`.
fn level_flag(level: Option<Level>) -> Value {
    level.map_or(Value::Null, |level| json!({ "levels": { "output": level } }))
}

fn redaction(context: &Context) -> anyhow::Result<Redaction> {
    Ok(Redaction::new(context, context.config.levels.output, known_values(context)?))
}
