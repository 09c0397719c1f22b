//! The command line, and what all commands share.

use std::ffi::OsString;
use std::fmt::Display;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use cordon_guard::{Context, Options};
use serde_json::Value;

use crate::commands::Command;

/// The exit status when Cordon itself failed.
pub const FAILED: u8 = 125;

/// A sandbox for AI agents' commands, with secrets and personal data removed from what they print.
#[derive(Parser)]
#[command(name = "cordon", version)]
pub(crate) struct Cli {
    #[command(subcommand)]
    command: Command,
}

/// Flags that choose the workspace and its configuration.
#[derive(clap::Args, Clone, Debug, Default)]
pub(crate) struct Place {
    /// The workspace [default: the enclosing git work tree, else the current folder]
    #[arg(long, value_name = "DIR", env = "CORDON_WORKSPACE")]
    pub workspace: Option<PathBuf>,
    /// One more configuration file, read last
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
}

impl Place {
    /// Loads the configuration with `flags` as its last layer, and prints its notes.
    pub fn load(&self, session: Option<String>, flags: Value) -> anyhow::Result<Context> {
        let (workspace, config) = (self.workspace.clone(), self.config.clone());
        let context = Context::load(&Options { workspace, cwd: None, config, session, flags })?;
        context.notes.iter().for_each(say);
        Ok(context)
    }
}

/// Prints one of Cordon's own lines. Control characters, which a hostile file name can hold, are escaped.
pub(crate) fn say(message: impl Display) {
    let mut line = String::from("cordon: ");
    for character in message.to_string().chars() {
        if character.is_control() { line.extend(character.escape_default()) } else { line.push(character) }
    }
    line.push('\n');
    // With stderr gone there is nobody left to tell.
    let _ = std::io::stderr().write_all(line.as_bytes());
}

pub fn main(arguments: Vec<OsString>) -> ExitCode {
    let command = match Cli::try_parse_from(arguments) {
        Ok(cli) => cli.command,
        Err(error) if error.use_stderr() => {
            let text = error.to_string();
            text.lines().filter(|line| !line.is_empty()).for_each(|line| say(line.trim_start_matches("error: ")));
            return FAILED.into();
        }
        Err(help) => help.exit(),
    };
    command.run().unwrap_or_else(|error| {
        say(format_args!("{error:#}"));
        FAILED.into()
    })
}

/// Stops one of the user's controls inside a sandbox, where it would only change the sandbox's private home.
pub(crate) fn refuse_inside() -> anyhow::Result<()> {
    let inside = std::env::var_os("CORDON_SANDBOX").is_some();
    anyhow::ensure!(
        !inside,
        "this command has no effect inside a sandbox; ask the user to run it in their own terminal"
    );
    Ok(())
}
