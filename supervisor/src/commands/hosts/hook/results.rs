//! `PostToolUse`: redacts what the host's own tools return.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use cordon_guard::decide::ToolKind;
use cordon_guard::record::{Direction, Recorder};
use cordon_guard::redaction::{Redaction, Source};
use cordon_guard::{Context, known};
use cordon_plan::{Lookout, Standing, secrets};
use serde_json::{Value, json};

use super::{Event, own_folders};
use crate::commands::hosts::Host;
use crate::commands::hosts::conversation::Conversation;

/// Claude Code drops a replacement that does not have the shape of the tool's own result.
const SHAPE_KEYS: [&str; 4] = ["type", "mode", "status", "media_type"];
/// No longer start of a line is looked up as a file name.
const LONGEST_PATH: usize = 1024;

/// A result that cannot be scanned is withheld, since a failed hook would let it pass.
pub fn answer(host: Host, mut event: Event) -> Option<Value> {
    let mut response = event.tool_response.take();
    match redact(host, &event, &mut response) {
        Ok(false) => return None,
        Ok(true) => {}
        Err(error) => withhold(&mut response, &format!("cordon: this result is withheld: {error:#}")),
    }
    Some(match (host, response) {
        (Host::ClaudeCode, response) => {
            json!({"hookSpecificOutput": {"hookEventName": "PostToolUse", "updatedToolOutput": response}})
        }
        (Host::Codex, Value::String(text)) => json!({"decision": "block", "reason": text}),
        (Host::Codex, response) => json!({"decision": "block", "reason": response.to_string()}),
    })
}

/// Returns whether anything changed.
fn redact(host: Host, event: &Event, response: &mut Value) -> anyhow::Result<bool> {
    let kind = ToolKind::of(&event.tool_name);
    if kind == ToolKind::Shell {
        // It was scanned as it ran.
        return Ok(false);
    }
    let conversation = Conversation::find_or_start(host, &event.session_id)?;
    let context = Context::load(&conversation.options())?;
    let lookout = known::lookout(&context)?;
    let known = secrets::of_user(&context.config.env).into_iter().chain(lookout.known_values()).collect();
    let redaction = Redaction::new(&context, context.config.levels.output, known);

    // What the host keeps in its own folders, such as a background command's output, has been through Cordon.
    let file = Path::new(event.tool_input["file_path"].as_str().unwrap_or_default());
    let is_hosts = own_folders(host, event, &conversation)?.iter().any(|(folder, _)| file.starts_with(folder));
    let is_fresh = kind == ToolKind::Read && (!is_hosts || file.starts_with(&conversation.scratch));
    let mut has_changed = event.tool_name == "Grep" && drop_hidden_matches(event, &lookout, response);
    has_changed |= redaction.json(response, if is_fresh { Source::Output } else { Source::Relayed })?;
    Recorder::beside(&redaction, "hook").findings(&redaction.take_tally(), Direction::Output)?;
    Ok(has_changed)
}

/// A search of a folder reads the hidden files in it too. Even the name of one that matches gives its content away.
fn drop_hidden_matches(event: &Event, lookout: &Lookout, response: &mut Value) -> bool {
    let mut seen = HashMap::<PathBuf, bool>::new();
    let mut is_hidden = |name: &str| {
        let hides = |file: &PathBuf| file.is_file() && lookout.explain(file).standing == Standing::Hidden;
        *seen.entry(event.cwd.join(name)).or_insert_with_key(hides)
    };
    let mut dropped = 0;
    if let Some(Value::Array(names)) = response.get_mut("filenames") {
        dropped += names.extract_if(.., |name| name.as_str().is_some_and(&mut is_hidden)).count();
    }
    if let Some(Value::String(content)) = response.get_mut("content") {
        // A line is `FILE:…`, or `FILE-…` around a match, and a name may hold either mark.
        let is_of_hidden_file = |line: &mut &str| {
            let ends = line.match_indices([':', '-']).map(|(end, _)| end).take_while(|end| *end < LONGEST_PATH);
            ends.take(32).any(|end| is_hidden(&line[..end]))
        };
        let mut lines: Vec<&str> = content.split('\n').collect();
        dropped += lines.extract_if(.., is_of_hidden_file).count();
        *content = lines.join("\n");
    }
    if dropped > 0 {
        let lines: Vec<_> = response["content"].as_str().unwrap_or_default().lines().collect();
        let matches: usize = lines.iter().filter_map(|line| line.rsplit(':').next()?.parse::<usize>().ok()).sum();
        let files = if response["mode"] == "count" {
            lines.len()
        } else {
            response["filenames"].as_array().map_or(0, Vec::len)
        };
        let totals = [
            ("numFiles", files),
            ("totalFiles", files),
            ("numLines", lines.len()),
            ("totalLines", lines.len()),
            ("numMatches", matches),
        ];
        for (key, total) in totals {
            response.get_mut(key).into_iter().for_each(|old| *old = total.into());
        }
    }
    dropped > 0
}

/// Puts the reason in place of every text.
fn withhold(value: &mut Value, reason: &str) {
    match value {
        Value::String(text) => reason.clone_into(text),
        Value::Array(items) => items.iter_mut().for_each(|item| withhold(item, reason)),
        Value::Object(members) => {
            let texts =
                members.iter_mut().filter(|(key, member)| !(member.is_string() && SHAPE_KEYS.contains(&key.as_str())));
            texts.for_each(|(_, member)| withhold(member, reason));
        }
        _ => {}
    }
}
