//! `cordon completions`, `manual` and `schema`, each made from the definition of what it describes.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use clap::CommandFactory;
use cordon_policy::config::Config;

use crate::cli::Cli;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print a shell's completion script
    #[command(after_help = "For bash: cordon completions bash > ~/.local/share/bash-completion/completions/cordon")]
    Completions { shell: clap_complete::Shell },
    /// Write the man pages, one for each command
    #[command(after_help = "For example: cordon manual ~/.local/share/man/man1")]
    Manual {
        #[arg(value_name = "DIR")]
        folder: PathBuf,
    },
    /// Print the JSON Schema of the configuration files
    Schema,
}

impl Command {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Completions { shell } => {
                // The generator panics if it cannot write.
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "cordon", &mut script);
                io::stdout().write_all(&script)?;
            }
            Self::Manual { folder } => std::fs::create_dir_all(&folder)
                .and_then(|()| clap_mangen::generate_to(Cli::command(), &folder))
                .with_context(|| format!("cannot write to {}", folder.display()))?,
            Self::Schema => writeln!(io::stdout(), "{:#}", Config::schema().as_value())?,
        }
        Ok(ExitCode::SUCCESS)
    }
}
