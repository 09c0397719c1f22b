//! `cordon serve`: one conversation's rules, scanners and sandbox, for an adapter that speaks JSON lines.

mod calls;
mod cell;
mod commands;
mod conversation;
mod log;
mod protocol;
mod texts;

use std::ffi::OsString;
use std::io::{self, BufRead, Read, Write};
use std::process::ExitCode;

use anyhow::{Context as _, anyhow, ensure};
use clap::Parser;
use cordon_guard::Options;
use serde_json::{Value, json};

use self::conversation::Conversation;
use crate::cli::refuse_inside;
use crate::run::flags::Flags;

/// Changes when an adapter written for the last one would misread an answer.
const PROTOCOL: u32 = 1;
const MAX_LINE_BYTES: usize = 256 << 20;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Answer an adapter's requests, one JSON object a line, for one workspace and session
    Serve(RunFlags),
    /// Run the code on standard input in a session's interpreter, for `serve`
    #[command(hide = true)]
    Cell(cell::Cell),
}

#[derive(clap::Args)]
pub struct RunFlags {
    /// The flags of `cordon run`, other than --timeout and --report
    #[arg(value_name = "FLAG", trailing_var_arg = true, allow_hyphen_values = true)]
    flags: Vec<OsString>,
}

impl RunFlags {
    fn options(&self) -> anyhow::Result<Options> {
        #[derive(Parser)]
        #[command(no_binary_name = true)]
        struct Run {
            #[command(flatten)]
            flags: Flags,
        }
        let parsed = Run::try_parse_from(self.flags.iter().cloned().chain(["--".into(), "true".into()]));
        let first_line =
            |error: clap::Error| error.to_string().lines().next().unwrap_or_default().replace("error: ", "");
        let request = parsed.map_err(|error| anyhow!(first_line(error)))?.flags.into_request()?;
        ensure!(
            request.argv.len() == 1 && request.report.is_none() && request.options.flags["limits"]["timeout"].is_null(),
            "`serve` takes no command, --report or --timeout; each `run` request has its own"
        );
        Ok(request.options)
    }
}

impl Command {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        refuse_inside()?;
        match self {
            Self::Serve(flags) => serve(flags).map(|()| ExitCode::SUCCESS),
            Self::Cell(cell) => cell.run().map(ExitCode::from),
        }
    }
}

fn serve(flags: RunFlags) -> anyhow::Result<()> {
    let mut conversation = match Conversation::open(flags) {
        Ok(conversation) => conversation,
        Err(error) => {
            send(&json!({ "error": format!("{error:#}") }))?;
            return Err(error);
        }
    };
    let workspace = conversation.context.workspace.to_string_lossy().into_owned();
    let greeting = json!({ "protocol": PROTOCOL, "version": env!("CARGO_PKG_VERSION"), "workspace": workspace });
    let served = send(&conversation.with_notes(greeting)).and_then(|()| answer_each_line(&mut conversation));
    conversation.commands.end_interpreters();
    served
}

fn answer_each_line(conversation: &mut Conversation) -> anyhow::Result<()> {
    let mut input = io::stdin().lock();
    loop {
        let mut line = Vec::new();
        let answer = match input.by_ref().take(MAX_LINE_BYTES as u64 + 1).read_until(b'\n', &mut line)? {
            0 => return Ok(()),
            length if length > MAX_LINE_BYTES && !line.ends_with(b"\n") => {
                input.skip_until(b'\n')?;
                Err(anyhow!("the request is over the limit of {} MiB; split it", MAX_LINE_BYTES >> 20))
            }
            _ if line.trim_ascii().is_empty() => continue,
            _ => protocol::parse(&line).and_then(|request| conversation.answer(request)),
        };
        send(&conversation.with_notes(answer.unwrap_or_else(|error| json!({ "error": format!("{error:#}") }))))?;
    }
}

fn send(answer: &Value) -> anyhow::Result<()> {
    let mut line = serde_json::to_vec(answer)?;
    line.push(b'\n');
    io::stdout().write_all(&line).context("cannot answer the adapter")
}
