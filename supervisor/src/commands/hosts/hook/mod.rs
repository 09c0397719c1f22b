//! `cordon hook`: one event from Claude Code or Codex on standard input, and the answer on standard output.

mod before;
mod restore;
mod results;
mod scratch;
mod transcript;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context as _, anyhow};
use cordon_guard::Context;
use cordon_guard::decide::Reach;
use serde::Deserialize;
use serde_json::{Value, json};

use super::conversation::{Conversation, claude_temporary};
use super::{Host, messages};
use crate::cli::say;
use crate::commands::rules::read_json;
use crate::run::{self, Request};

/// Both hosts block the call on this status, and carry on after any other failure.
const BLOCK: u8 = 2;

/// It shows no real placeholder, which a model might repeat.
const HINT: &str = "Cordon runs your commands in a sandbox, and replaces private values in tool results by placeholders \
    such as [KIND_n] and [SECRET:kind:id]. The files hold the real values. In a command or in new text for a file, a \
    [KIND_n] is put back for you; a secret is not, so leave its line alone. The old text of an edit or a patch must \
    hold no placeholder: match on the text around it, or use sed.";

#[derive(clap::Args)]
pub struct Hook {
    host: Host,
    /// Run a command as the hook rewrote it
    #[arg(long, hide = true, num_args = 2, allow_hyphen_values = true, value_names = ["SESSION", "SCRIPT"])]
    run: Vec<String>,
    /// Show that command the workspace read-only
    #[arg(long, hide = true, requires = "run")]
    read_only: bool,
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
            let (argv, mut options) =
                (run::script_argv(script.into()), conversation.command_options(std::env::current_dir()?));
            if self.read_only {
                options.flags["sandbox"] = json!({"readOnlyWorkspace": true});
            }
            // The session's sandbox keeps the mounts that it started with, and the mode can change at any turn.
            return Ok(run::run(Request { argv, options, alone: self.read_only, ..Request::default() })?.into());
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
            "SessionStart" => start(self.host, &event)?,
            "SessionEnd" => Conversation::find(&event.session_id)?.map(Conversation::end).transpose().map(|_| None)?,
            "" => anyhow::bail!("standard input is not a hook's event"),
            _ => None,
        };
        Ok(answer.map_or(Ok(()), |answer| messages::send(&messages::line_of(&answer)))?)
    }
}

fn start(host: Host, event: &Event) -> anyhow::Result<Option<Value>> {
    let open = if event.source == "compact" { Conversation::find_or_start } else { Conversation::start };
    let context = Context::load(&open(host, &event.session_id)?.options())?;
    let hint = json!({"hookSpecificOutput": {"hookEventName": "SessionStart", "additionalContext": HINT}});
    // A resumed conversation has it already.
    Ok((context.config.prompt_hint && event.source != "resume").then_some(hint))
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
