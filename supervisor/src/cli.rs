//! The command line, and what all commands share.

use std::ffi::OsString;
use std::fmt::Display;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Parser;
use cordon_guard::{Context, Options};
use serde_json::Value;

use crate::commands::Command;
use crate::session::resident;
use crate::{run, shell};

/// The exit status when Cordon itself failed.
pub const FAILED: u8 = 125;

/// A sandbox for AI agents' commands, with secrets and personal data removed from what they print.
#[derive(Parser)]
#[command(name = "cordon", version)]
pub(crate) struct Cli {
    #[command(subcommand)]
    command: Command,
}

// Flags that choose the workspace and its configuration. Clap would show a doc comment as each command's summary.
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
        let context = Context::load(&self.options(session, flags))?;
        context.notes.iter().for_each(say);
        Ok(context)
    }

    pub fn options(&self, session: Option<String>, flags: Value) -> Options {
        Options { workspace: self.workspace.clone(), cwd: None, config: self.config.clone(), session, flags }
    }
}

/// `text` with its control characters escaped, which a hostile file name can hold.
pub(crate) fn printable(text: impl AsRef<str>) -> String {
    let mut escaped = String::new();
    for character in text.as_ref().chars() {
        if character.is_control() { escaped.extend(character.escape_default()) } else { escaped.push(character) }
    }
    escaped
}

fn line_of(start: &str, message: impl Display) -> String {
    format!("{start}{}\n", printable(message.to_string()))
}

/// Prints one of Cordon's own lines.
pub(crate) fn say(message: impl Display) {
    // With stderr gone there is nobody left to tell.
    let _ = std::io::stderr().write_all(line_of("cordon: ", message).as_bytes());
}

/// Prints one line of a command's answer. A reader that has left is no failure.
pub(crate) fn print(message: impl Display) -> anyhow::Result<()> {
    match std::io::stdout().write_all(line_of("", message).as_bytes()) {
        Err(error) if error.kind() == std::io::ErrorKind::BrokenPipe => Ok(()),
        written => Ok(written?),
    }
}

/// `run` by itself: describing every other command to the parser would take a tenth of its start-up.
#[derive(Parser)]
#[command(name = "cordon run")]
struct RunOnly {
    #[command(flatten)]
    flags: run::flags::Flags,
}

pub fn main(arguments: Vec<OsString>) -> ExitCode {
    cordon_guard::known::ASK_KEEPER.get_or_init(|| crate::session::digest);
    dispatch(arguments).unwrap_or_else(|error| {
        say(format_args!("{error:#}"));
        run::status_of(&error).into()
    })
}

fn dispatch(arguments: Vec<OsString>) -> anyhow::Result<ExitCode> {
    match arguments.first().and_then(|program| Path::new(program).file_name()?.to_str()) {
        Some(shell::PROGRAM) => return shell::main(arguments[1..].to_vec()).map(ExitCode::from),
        Some(resident::PROGRAM) => return resident::main().map(|()| ExitCode::SUCCESS),
        _ => {}
    }
    if arguments.get(1).is_some_and(|command| command == cordon_limits::scope::HOLDER) {
        return Ok(cordon_limits::scope::hold().map(|()| ExitCode::SUCCESS)?);
    }
    if arguments.get(1).is_some_and(|command| command == "run")
        && let Ok(RunOnly { flags }) = RunOnly::try_parse_from(&arguments[1..])
    {
        return run::run(flags.into_request()?).map(ExitCode::from);
    }
    match Cli::try_parse_from(arguments) {
        Ok(cli) => cli.command.run(),
        Err(error) if error.use_stderr() => {
            let text = error.to_string();
            text.lines().filter(|line| !line.is_empty()).for_each(|line| say(line.trim_start_matches("error: ")));
            Ok(FAILED.into())
        }
        Err(help) => help.exit(),
    }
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
