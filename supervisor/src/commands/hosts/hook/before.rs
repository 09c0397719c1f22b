//! `PreToolUse`: restores placeholders, consults the rules, and sends Codex's commands to the sandbox.

use std::path::Path;

use anyhow::{Context as _, ensure};
use cordon_guard::Context;
use cordon_guard::decide::{Action, Call, Checkpoint, Decider, ToolKind};
use cordon_guard::redaction::Error;
use cordon_policy::rules::quote;
use serde_json::{Value, json};

use super::{Event, own_folders, restore, scratch, transcript};
use crate::commands::hosts::conversation::Conversation;
use crate::commands::hosts::{Host, path_in, prefix, setup};

pub fn answer(host: Host, mut event: Event) -> anyhow::Result<Option<Value>> {
    let conversation = Conversation::find_or_start(host, &event.session_id)?;
    let context = Context::load(&conversation.options())?;
    let folders = own_folders(host, &event, &conversation)?;
    let mut call = Call::new(&event.tool_name, event.tool_input.take(), &event.cwd);
    call.agent = event.agent_id.as_ref().map(|_| event.agent_type.clone().unwrap_or_else(|| "subagent".to_owned()));

    let written = call.arguments.clone();
    let mut has_changed = match restore::arguments(host, &context, &mut call) {
        Err(lost @ Error::Unrestorable(_)) => return Ok(Some(verdict("deny", &lost.to_string()))),
        restored => restored?,
    };
    if let Some(fault) = restore::fault(&call, &written).filter(|_| has_changed) {
        return Ok(Some(verdict("deny", &fault)));
    }
    has_changed |= scratch::redirect(&context, &conversation, &folders, &mut call)?;
    let decider = Decider::new(&context, Checkpoint::Hook)?.with_own_folders(folders);
    let decision = decider.decide(&call);
    let mut answer = json!({"hookSpecificOutput": {"hookEventName": "PreToolUse"}});
    if let Some(refusal) = decision.refusal() {
        // Codex runs a call that a hook asks about.
        if decision.action == Action::Deny || host == Host::Codex {
            return Ok(Some(verdict("deny", &refusal)));
        }
        decider.approved_by_host(&decision)?;
        answer = verdict("ask", &refusal);
    }

    if ToolKind::of(&call.tool) == ToolKind::Shell {
        match host {
            Host::ClaudeCode => ensure!(
                path_in(prefix::VARIABLE).is_some_and(|prefix| prefix.ends_with(crate::shell::PROGRAM)),
                "{} does not name cordon-sh, so this command would have no sandbox; the user can run `cordon doctor`",
                prefix::VARIABLE
            ),
            Host::Codex => has_changed = confine(&conversation, event.transcript_path.as_deref(), &mut call)?,
        }
    }
    if has_changed {
        answer["hookSpecificOutput"]["updatedInput"] = call.arguments;
        if host == Host::Codex {
            // Codex takes a rewrite only with this. Its own approvals still follow.
            answer["hookSpecificOutput"]["permissionDecision"] = "allow".into();
        }
    }
    Ok((has_changed || decision.action == Action::Ask).then_some(answer))
}

fn verdict(decision: &str, reason: &str) -> Value {
    let reason = format!("cordon: {reason}");
    json!({"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": decision, "permissionDecisionReason": reason}})
}

/// Rewrites the command to the one form that Codex's rules let out of its own sandbox, in which Cordon's cannot start.
fn confine(conversation: &Conversation, transcript: Option<&Path>, call: &mut Call) -> anyhow::Result<bool> {
    let script = call.as_script().context("Codex sent a command in a form that Cordon does not know; update Cordon")?;
    if is_only_a_patch(&script) {
        return Ok(false);
    }
    let entry = setup::codex_entry(Path::new(&setup::binary()?));
    let is_read_only = transcript.map(transcript::is_read_only).transpose();
    let is_read_only = is_read_only.context("cannot read Codex's transcript to learn its sandbox mode")?;
    let flag = (is_read_only == Some(true)).then_some("--read-only");
    let words = entry.iter().map(String::as_str).chain([conversation.id.as_str(), &script]).chain(flag);
    call.arguments["command"] = words.map(quote).collect::<Vec<_>>().join(" ").into();
    Ok(true)
}

/// Codex applies such a patch itself, and asks the hook again about that.
fn is_only_a_patch(script: &str) -> bool {
    let mut lines = script.trim_end().split('\n');
    let opening = lines.next().and_then(|line| line.strip_prefix("apply_patch <<")).unwrap_or_default().trim();
    let delimiter = ['\'', '"'].into_iter().find_map(|mark| opening.strip_prefix(mark)?.strip_suffix(mark));
    let delimiter = delimiter.filter(|word| !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_alphabetic()));
    delimiter.is_some_and(|delimiter| lines.any(|line| line == delimiter) && lines.next().is_none())
}
