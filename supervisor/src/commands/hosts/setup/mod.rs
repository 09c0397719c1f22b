//! `cordon setup`, and the check of its result for `cordon doctor`.

mod claude;
mod codex;
mod proposals;
mod settings;

use std::process::ExitCode;

use anyhow::{Context as _, ensure};
use cordon_guard::{Context, Options};

pub(super) use self::codex::entry as codex_entry;
use super::Host;
use crate::cli::{print, refuse_inside};

/// The events that `cordon hook` answers.
const EVENTS: [&str; 4] = ["SessionStart", "PreToolUse", "PostToolUse", "SessionEnd"];

#[derive(clap::Args)]
pub struct Setup {
    host: Host,
    /// Take Cordon out of the host's settings again
    #[arg(long)]
    undo: bool,
    /// Only show what would change
    #[arg(long)]
    dry_run: bool,
    /// Leave Claude Code's attachments on. They quote files unscanned, so use this with `cordon gateway`
    #[arg(long, conflicts_with = "undo")]
    keep_attachments: bool,
}

impl Setup {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        refuse_inside()?;
        ensure!(!self.keep_attachments || self.host == Host::ClaudeCode, "--keep-attachments is for claude-code");
        let has_changed = match self.host {
            Host::ClaudeCode => claude::apply(&self)?,
            Host::Codex => codex::apply(&self)?,
        };
        let host = self.host.name();
        print(match (has_changed, self.dry_run, self.undo) {
            (false, ..) => "Nothing needs to change.".to_owned(),
            (true, true, _) => "Nothing was written.".to_owned(),
            (true, false, true) => format!("Cordon is out of {host}'s settings. Restart {host}."),
            (true, false, false) => {
                format!("Cordon is under {host} from its next start. `cordon setup {host} --undo` reverses this.")
            }
        })?;
        if !self.undo {
            let context = Context::load(&Options::default())?;
            proposals::of(self.host, &context)?.iter().try_for_each(print)?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// A host whose settings name Cordon.
pub struct Hookup {
    pub host: Host,
    /// Why Cordon is not fully in effect there, with the fix. `None` if it is live.
    pub problem: Option<String>,
}

/// `workspace` is where a project's own settings may switch Cordon off.
pub fn hookups(workspace: &std::path::Path) -> Vec<Hookup> {
    let checks = [(Host::ClaudeCode, claude::check(workspace)), (Host::Codex, codex::check(workspace))];
    let named = checks.into_iter().filter(|(_, outcome)| !matches!(outcome, Ok(false)));
    named.map(|(host, outcome)| Hookup { host, problem: outcome.err().map(|error| format!("{error:#}")) }).collect()
}

/// This program's path.
pub(super) fn binary() -> anyhow::Result<String> {
    std::env::current_exe()?.into_os_string().into_string().ok().context("the path of cordon is not UTF-8; move it")
}
