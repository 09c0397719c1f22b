//! `run`, and the user's controls over what it confines.

mod explain;
mod grants;
mod quarantine;
mod session;

use std::process::ExitCode;

use crate::run::flags::Flags;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Run a command in the sandbox, and remove secrets from what it prints
    Run(Box<Flags>),
    /// Say what a command sees of a path, or whether it can reach a host, and why
    Explain(explain::Explain),
    /// Let a host, a port, a path or a variable into this workspace's sandboxes, from now on
    Allow(grants::Allow),
    /// Let this workspace's .cordon.yaml and rule file, as they are now, loosen the policy
    Trust(grants::Trust),
    /// List or restore the files that commands were not allowed to create
    #[command(subcommand)]
    Quarantine(quarantine::Command),
    /// List or stop warm sandboxes
    #[command(subcommand)]
    Session(session::Command),
}

impl Command {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Run(flags) => return crate::run::run(flags.into_request()?).map(ExitCode::from),
            Self::Explain(command) => command.run(),
            Self::Allow(command) => command.run(),
            Self::Trust(command) => command.run(),
            Self::Quarantine(command) => command.run(),
            Self::Session(command) => command.run(),
        }
        .map(|()| ExitCode::SUCCESS)
    }
}
