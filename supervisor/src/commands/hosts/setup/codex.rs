//! Codex's settings: the hooks, the user's trust in them, and the rule that lets Cordon start.
//!
//! Codex's own sandbox stays as the user set it. Only the form of command that the hook writes is let out of it, so
//! if the hook is ever skipped, commands are no less confined than they were without Cordon.

use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Context as _, ensure};
use cordon_guard::context::read_settings;
use cordon_policy::rules::quote;
use serde_json::{Value, json};
use toml_edit::{DocumentMut, Item, Table};

use super::settings::{Settings, change};
use super::{EVENTS, Setup, binary};
use crate::commands::hosts::Host;

/// If Cordon is missing or dies, this makes Codex block the call.
const HOOK_END: &str = " hook codex || exit 2";
const PATIENCE: Duration = Duration::from_secs(30);
const AGAIN: &str = "run `cordon setup codex`";

/// The start of a command that the hook has rewritten.
pub fn entry(binary: &Path) -> [String; 4] {
    [&binary.to_string_lossy(), "hook", "codex", "--run"].map(str::to_owned)
}

fn is_ours(hook: &Value) -> bool {
    hook["command"].as_str().is_some_and(|command| command.ends_with(HOOK_END))
}

fn hooks() -> anyhow::Result<Settings> {
    Settings::read(Host::Codex.folder()?.join("hooks.json"))
}

fn rule(binary: &str) -> anyhow::Result<(PathBuf, String)> {
    let text = format!("prefix_rule(pattern={}, decision=\"allow\")\n", json!(entry(Path::new(binary))));
    Ok((Host::Codex.folder()?.join("rules/cordon.rules"), text))
}

pub fn config() -> anyhow::Result<(PathBuf, DocumentMut)> {
    let file = Host::Codex.folder()?.join("config.toml");
    // The parser's own message would quote the file.
    let document = read_settings(&file)?.unwrap_or_default().parse().ok();
    let document = document.with_context(|| format!("{} is not TOML, so it is left alone", file.display()))?;
    Ok((file, document))
}

/// Returns whether there is a change.
pub fn apply(setup: &Setup) -> anyhow::Result<bool> {
    let (mut settings, (config_file, mut config), binary) = (hooks()?, config()?, binary()?);
    // Asked first, so that nothing is written if Codex cannot be started.
    let before = if setup.undo { listed(&settings.file).unwrap_or_default() } else { listed(&settings.file)? };
    let hook = json!({"type": "command", "command": format!("{}{HOOK_END}", quote(&binary))});
    settings.set_hook(Some(&hook).filter(|_| !setup.undo), is_ours);
    let mut has_changed = settings.save(setup.dry_run)?;

    let (file, text) = rule(&binary)?;
    let wanted = Some(text.as_str()).filter(|_| !setup.undo);
    let sign = if setup.undo { '-' } else { '+' };
    let changes =
        Vec::from_iter((read_settings(&file)?.as_deref() != wanted).then(|| format!("{sign} {}", text.trim())));
    has_changed |= change(&file, &changes, wanted, setup.dry_run)?;

    // Codex skips a hook in silence until its hash is recorded as trusted.
    let (mut changes, now) = (Vec::new(), if setup.undo { before } else { listed(&settings.file)? });
    for hook in now.iter().filter(|hook| setup.undo || !is_live(hook)) {
        let (key, hash) =
            hook["key"].as_str().zip(hook["currentHash"].as_str()).context("Codex lists hooks in an unknown form")?;
        let state = section(section(config.as_item_mut(), "hooks")?, "state")?
            .as_table_like_mut()
            .context("`hooks.state` is no table")?;
        if state.remove(key).is_some() || !setup.undo {
            changes.push(format!("{sign} hooks.state.\"{key}\".trusted_hash"));
        }
        if !setup.undo {
            state.insert(key, Item::Table(Table::from_iter([("trusted_hash", hash)])));
        }
    }
    let text = config.to_string();
    Ok(change(&config_file, &changes, Some(text.as_str()).filter(|text| !text.is_empty()), setup.dry_run)?
        || has_changed)
}

fn section<'a>(parent: &'a mut Item, name: &str) -> anyhow::Result<&'a mut Item> {
    let mut unwritten = Table::new();
    unwritten.set_implicit(true);
    Ok(parent
        .as_table_like_mut()
        .context("`hooks` in config.toml is no table")?
        .entry(name)
        .or_insert(Item::Table(unwritten)))
}

fn is_live(hook: &Value) -> bool {
    hook["trustStatus"] == "trusted" && hook["enabled"] == true
}

/// Whether the settings name Cordon. Fails if they do and it is not in effect.
pub fn check(workspace: &Path) -> anyhow::Result<bool> {
    let settings = hooks()?;
    if !EVENTS.iter().any(|event| settings.hooks(event).any(is_ours)) {
        return Ok(false);
    }
    let binary = binary()?;
    let ((file, text), hooks) = (rule(&binary)?, listed_in(&settings.file, workspace)?);
    let is_this_one = |hook: &Value| hook["command"] == format!("{}{HOOK_END}", quote(&binary));
    ensure!(hooks.iter().all(is_this_one), "{} names another Cordon than this one; {AGAIN}", settings.file.display());
    ensure!(
        hooks.iter().filter(|hook| is_live(hook)).count() == EVENTS.len(),
        "Codex skips Cordon's hooks, which are untrusted or off; {AGAIN}"
    );
    ensure!(
        read_settings(&file)? == Some(text),
        "{} is missing or changed, so no command can start; {AGAIN}",
        file.display()
    );
    Ok(true)
}

fn listed(file: &Path) -> anyhow::Result<Vec<Value>> {
    listed_in(file, &cordon_store::state::home()?)
}

/// Cordon's hooks in `file`, as Codex itself sees them when it is started in `folder`.
fn listed_in(file: &Path, folder: &Path) -> anyhow::Result<Vec<Value>> {
    let mut command = Command::new("codex");
    command.arg("app-server").current_dir(folder).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut server = command.spawn().context("cannot start `codex` to ask about its hooks; put it on PATH")?;
    let (mut input, output) = server.stdin.take().zip(server.stdout.take()).context("cannot talk to Codex")?;
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        let messages =
            BufReader::new(output).lines().map_while(Result::ok).filter_map(|line| line.parse::<Value>().ok());
        messages.filter(|message| message["id"] == 2).for_each(|answer| drop(sender.send(answer)));
    });
    let client = json!({"clientInfo": {"name": "cordon", "version": env!("CARGO_PKG_VERSION")}});
    let hello = json!({"id": 1, "method": "initialize", "params": client});
    let asked = writeln!(
        input,
        "{hello}\n{}\n{}",
        json!({"method": "initialized"}),
        json!({"id": 2, "method": "hooks/list", "params": {}})
    );
    let answer = asked.ok().and_then(|()| receiver.recv_timeout(PATIENCE).ok());
    // It ends when its input does.
    drop(input);
    if answer.is_none() {
        server.kill()?;
    }
    server.wait()?;
    let hooks = answer.as_ref().and_then(|answer| answer["result"]["data"][0]["hooks"].as_array());
    let hooks = hooks.context("`codex app-server` did not list its hooks; check that Codex starts, and update it")?;
    let is_in_file = |hook: &Value| {
        hook["sourcePath"].as_str().is_some_and(|path| Path::new(path).canonicalize().ok() == file.canonicalize().ok())
    };
    Ok(hooks.iter().filter(|hook| is_ours(hook) && is_in_file(hook)).cloned().collect())
}
