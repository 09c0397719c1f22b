//! Claude Code's settings.

use std::path::Path;

use anyhow::ensure;
use serde_json::{Value, json};

use super::settings::Settings;
use super::{EVENTS, Setup, binary};
use crate::commands::hosts::Host;
use crate::commands::hosts::prefix::VARIABLE;
use crate::shell::PROGRAM;

/// Otherwise Claude Code may answer a command such as `cat` itself, outside the prefix.
const NO_SHORTCUTS: &str = "CLAUDE_CODE_DISABLE_IN_PROCESS_SHELL_READS";
/// An attachment quotes a file that has changed on disk, or that a prompt mentions, and no hook sees it.
const NO_ATTACHMENTS: &str = "CLAUDE_CODE_DISABLE_ATTACHMENTS";
const AGAIN: &str = "run `cordon setup claude-code`";

pub fn user_settings() -> anyhow::Result<Settings> {
    Settings::read(Host::ClaudeCode.folder()?.join("settings.json"))
}

/// Later ones override earlier ones, and all override the user's.
pub fn other_settings(workspace: &Path) -> anyhow::Result<Vec<Settings>> {
    let project = ["settings.json", "settings.local.json"].map(|name| workspace.join(".claude").join(name));
    project.into_iter().chain(["/etc/claude-code/managed-settings.json".into()]).map(Settings::read).collect()
}

pub fn is_ours(hook: &Value) -> bool {
    hook["args"] == json!(["hook", "claude-code"])
}

fn prefix_in(settings: &Settings) -> Option<&Path> {
    settings.json["env"][VARIABLE].as_str().map(Path::new)
}

/// Returns whether there is a change.
pub fn apply(setup: &Setup) -> anyhow::Result<bool> {
    let (mut settings, binary) = (user_settings()?, binary()?);
    let prefix = Path::new(&binary).with_file_name(PROGRAM);
    let has_ours = prefix_in(&settings).is_some_and(|prefix| prefix.ends_with(PROGRAM));
    if !setup.undo {
        ensure!(prefix.exists(), "{} is missing; install cordon and cordon-sh in one folder", prefix.display());
        let is_free = prefix_in(&settings).is_none_or(|prefix| prefix.as_os_str().is_empty());
        ensure!(
            has_ours || is_free,
            "{} already sets {VARIABLE}, and there can be only one; remove it",
            settings.file.display()
        );
    }
    if has_ours || !setup.undo {
        settings.set_variable(VARIABLE, prefix.to_str().filter(|_| !setup.undo));
        settings.set_variable(NO_SHORTCUTS, Some("1").filter(|_| !setup.undo));
        if has_ours || !setup.keep_attachments {
            settings.set_variable(NO_ATTACHMENTS, Some("1").filter(|_| !setup.undo && !setup.keep_attachments));
        }
    }
    // With `args` the hook is started directly, not through the prefix.
    let hook = json!({"type": "command", "command": binary, "args": ["hook", "claude-code"], "onFailure": "block"});
    settings.set_hook(Some(&hook).filter(|_| !setup.undo), is_ours);
    settings.save(setup.dry_run)
}

/// Whether the settings name Cordon. Fails if they do and it is not in effect.
pub fn check(workspace: &Path) -> anyhow::Result<bool> {
    let user = user_settings()?;
    let hooks = EVENTS.map(|event| user.hooks(event).find(|hook| is_ours(hook)));
    let prefix = prefix_in(&user).filter(|prefix| prefix.ends_with(PROGRAM));
    if prefix.is_none() && hooks.iter().all(Option::is_none) {
        return Ok(false);
    }
    for program in hooks.map(|hook| hook?["command"].as_str().map(Path::new)).into_iter().chain([prefix]) {
        ensure!(program.is_some(), "{} has only part of the hook-up; {AGAIN}", user.file.display());
        ensure!(program.is_some_and(Path::exists), "{} names a Cordon that is gone; {AGAIN}", user.file.display());
    }
    for settings in [&user].into_iter().chain(&other_settings(workspace)?) {
        let file = settings.file.display();
        ensure!(
            prefix_in(settings).is_none_or(|other| Some(other) == prefix),
            "{file} overrides {VARIABLE}; remove that"
        );
        for switch in ["disableAllHooks", "allowManagedHooksOnly"] {
            ensure!(settings.json[switch] != true, "`{switch}` in {file} leaves the file tools unchecked; remove it");
        }
    }
    Ok(true)
}
