//! One module per group of commands.

mod audit;
mod demo;
mod doctor;
mod gateway;
pub mod hosts;
mod output;
mod redaction;
mod reference;
mod rules;
mod sandbox;
mod serve;
mod terms;

use std::process::ExitCode;

#[derive(clap::Subcommand)]
pub enum Command {
    #[command(flatten)]
    Sandbox(sandbox::Command),
    #[command(flatten)]
    Redaction(redaction::Command),
    #[command(flatten)]
    Terms(terms::Command),
    #[command(flatten)]
    Rules(rules::Command),
    #[command(flatten)]
    Audit(audit::Command),
    #[command(flatten)]
    Hosts(hosts::Command),
    #[command(flatten)]
    Gateway(gateway::Command),
    #[command(flatten)]
    Serve(serve::Command),
    #[command(flatten)]
    Doctor(doctor::Command),
    #[command(flatten)]
    Demo(demo::Command),
    #[command(flatten)]
    Reference(reference::Command),
}

impl Command {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Sandbox(command) => command.run(),
            Self::Redaction(command) => command.run(),
            Self::Terms(command) => command.run(),
            Self::Rules(command) => command.run(),
            Self::Audit(command) => command.run(),
            Self::Hosts(command) => command.run(),
            Self::Gateway(command) => command.run(),
            Self::Serve(command) => command.run(),
            Self::Doctor(command) => command.run(),
            Self::Demo(command) => output::quiet_if_reader_left(command.run()),
            Self::Reference(command) => output::quiet_if_reader_left(command.run()),
        }
    }
}
