//! `cordon hook`: one event from Claude Code or Codex on standard input, and the answer on standard output.

mod before;
mod results;
mod scratch;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context as _, anyhow};
use cordon_guard::decide::Reach;
use serde::Deserialize;
use serde_json::Value;

use super::conversation::{Conversation, claude_temporary};
use super::{Host, messages};
use crate::cli::say;
use crate::commands::rules::read_json;
use crate::run::{self, Request};

/// Both hosts block the call on this status, and carry on after any other failure.
const BLOCK: u8 = 2;

#[derive(clap::Args)]
pub struct Hook {
    host: Host,
    /// Run a command as the hook rewrote it
    #[arg(long, hide = true, num_args = 2, allow_hyphen_values = true, value_names = ["SESSION", "SCRIPT"])]
    run: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Event {
    hook_event_name: String,
    session_id: String,
    cwd: PathBuf,
    /// Why a session starts.
    source: Value,
    transcript_path: Option<PathBuf>,
    permission_mode: Option<String>,
    agent_id: Option<String>,
    agent_type: Option<String>,
    tool_name: String,
    tool_input: Value,
    tool_response: Value,
}

impl Hook {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        if let [id, script] = &self.run[..] {
            let conversation =
                Conversation::find(id)?.context("Cordon's hook has not seen this session; run `cordon doctor`")?;
            let (argv, options) =
                (run::script_argv(script.into()), conversation.command_options(std::env::current_dir()?));
            return Ok(run::run(Request { argv, options, ..Request::default() })?.into());
        }
        Ok(self.answer().map_or_else(
            |error| {
                say(format_args!("{error:#}"));
                BLOCK.into()
            },
            |()| ExitCode::SUCCESS,
        ))
    }

    fn answer(&self) -> anyhow::Result<()> {
        let event = read_json()?.map_err(|limit| anyhow!(limit))?;
        let event: Event = serde_json::from_value(event).ok().context("standard input is not a hook's event")?;
        let answer = match event.hook_event_name.as_str() {
            "PreToolUse" => before::answer(self.host, event)?,
            "PostToolUse" => results::answer(self.host, event),
            "SessionStart" if event.source != "compact" => {
                Conversation::start(self.host, &event.session_id).map(|_| None)?
            }
            "SessionEnd" => Conversation::find(&event.session_id)?.map(Conversation::end).transpose().map(|_| None)?,
            "" => anyhow::bail!("standard input is not a hook's event"),
            _ => None,
        };
        Ok(answer.map_or(Ok(()), |answer| messages::send(&messages::line_of(&answer)))?)
    }
}

/// The folders outside the workspace that the host tells the model to use.
fn own_folders(host: Host, event: &Event, conversation: &Conversation) -> anyhow::Result<Vec<(PathBuf, Reach)>> {
    let (mut written, mut read) = (vec![conversation.scratch.clone()], conversation.shown.clone());
    if host == Host::ClaudeCode {
        let transcript = event.transcript_path.as_ref();
        written.push(host.folder()?.join("plans"));
        written.extend(transcript.map(|transcript| transcript.with_file_name("memory")));
        // Long results, and the output of background commands.
        read.extend(transcript.map(|transcript| transcript.with_extension("")).into_iter().chain(claude_temporary()));
    }
    let all = written
        .into_iter()
        .map(|folder| (folder, Reach::Write))
        .chain(read.into_iter().map(|folder| (folder, Reach::Read)));
    Ok(all.map(|(folder, reach)| (folder.canonicalize().unwrap_or(folder), reach)).collect())
}
