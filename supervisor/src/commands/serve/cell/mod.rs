//! Runs a piece of code in an interpreter that lives on in a session's sandbox.
//!
//! Each piece is a run of its own, whose command hands the code over and prints what came of it. So each is judged by
//! the rules, scanned with the values that are protected by then, and audited.

use std::io;

use cordon_guard::Context;
use cordon_guard::redaction::{Level, Redaction};
use cordon_policy::rules::quote;

use super::RunFlags;
use super::commands::in_memory;
use crate::run::{self, Request};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum, serde::Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Language {
    Python,
    R,
}

impl Language {
    pub fn name(self) -> &'static str {
        match self {
            Self::Python => "python",
            Self::R => "r",
        }
    }

    /// The command that runs code given as its next argument, and the loop that makes it an interpreter.
    fn interpreter(self) -> ([&'static str; 2], &'static str) {
        match self {
            Self::Python => (["python3", "-c"], include_str!("interpreter.py")),
            Self::R => (["Rscript", "-e"], include_str!("interpreter.R")),
        }
    }
}

#[derive(clap::Args)]
pub struct Cell {
    language: Language,
    /// The time limit; 0 ends the interpreter
    milliseconds: u64,
    #[command(flatten)]
    flags: RunFlags,
}

impl Cell {
    pub fn run(self) -> anyhow::Result<u8> {
        let (options, ([program, flag], source)) = (self.flags.options()?, self.language.interpreter());
        let restoration = Redaction::new(&Context::load(&options)?, Level::Minimal, Vec::new()).restoration();
        let code = restoration.code(io::read_to_string(io::stdin())?.trim_start_matches('\u{feff}').as_bytes())?;
        rustix::stdio::dup2_stdin(in_memory(&code)?)?;
        let script = format!("{program} {flag} {}", quote(&String::from_utf8_lossy(&code)));
        let seconds = format!("{}.{:03}", self.milliseconds / 1000, self.milliseconds % 1000);
        let argv = ["bash", "-c", include_str!("hand-over.sh"), "cordon", program, &seconds, source].map(Into::into);
        let approved = self.milliseconds == 0;
        run::run(Request { argv: argv.into(), options, script: Some(script), approved, ..Request::default() })
    }
}
