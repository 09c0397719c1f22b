//! `check`, `approve`, `pause`, `resume` and `status`.

mod approve;
mod check;
mod pause;
mod status;

use std::process::ExitCode;

pub(super) use self::check::read_json;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Read a tool call as JSON on standard input, and print what the rules say about it
    Check(check::Check),
    /// Let one refused call through once, or list the calls that wait
    Approve(approve::Approve),
    /// Suspend rules and scanners for a while; the kernel sandbox stays on
    Pause(pause::Pause),
    /// End a pause
    Resume(pause::Resume),
    /// Show what is in force in this workspace
    Status(status::Status),
}

impl Command {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        super::output::quiet_if_reader_left(match self {
            Self::Check(command) => command.run(),
            Self::Approve(command) => command.run(),
            Self::Pause(command) => command.run(),
            Self::Resume(command) => command.run(),
            Self::Status(command) => command.run(),
        })
    }
}
