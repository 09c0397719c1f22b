//! `setup`, `hook` and `mcp`, and what `cordon-sh` does as Claude Code's shell prefix.

mod conversation;
mod hook;
mod mcp;
mod messages;
pub mod prefix;
mod setup;

use std::io;
use std::path::PathBuf;
use std::process::ExitCode;

use cordon_store::state::xdg_folder;

pub use self::mcp::refuse_lost_placeholder;
pub use self::setup::hookups;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Put Cordon under an agent host, by adding to the host's settings
    Setup(setup::Setup),
    /// Answer one of a host's hook events, which `cordon setup` arranges
    Hook(hook::Hook),
    /// Run a stdio MCP server in the sandbox, with its calls checked and its results redacted
    Mcp(Box<mcp::Mcp>),
}

impl Command {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Setup(command) => command.run(),
            Self::Hook(command) => command.run(),
            Self::Mcp(command) => command.run(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Host {
    ClaudeCode,
    Codex,
}

impl Host {
    /// As on the command line.
    pub fn name(self) -> &'static str {
        ["claude-code", "codex"][self as usize]
    }

    /// Where the user's settings for it are.
    fn folder(self) -> io::Result<PathBuf> {
        match self {
            Self::ClaudeCode => xdg_folder("CLAUDE_CONFIG_DIR", ".claude"),
            Self::Codex => xdg_folder("CODEX_HOME", ".codex"),
        }
    }
}

fn path_in(variable: &str) -> Option<PathBuf> {
    std::env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute())
}
