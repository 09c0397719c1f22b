//! Restores placeholders in the arguments of the host's own tools.
//!
//! No hook can change the error of a failed call, and errors quote arguments. So a value goes only where the call
//! will not fail over it.

use std::fs::File;

use cordon_guard::Context;
use cordon_guard::decide::{self, Call, ToolKind};
use cordon_guard::record::Recorder;
use cordon_guard::redaction::{Counts, Destination, Error, Redaction, Restoration};
use cordon_scanner::restore::{Target, placeholders};
use ignore::overrides::OverrideBuilder;
use serde_json::Value;

use crate::commands::hosts::Host;
use crate::commands::hosts::mcp::refuse_lost_placeholder;

/// Returns whether anything changed. A command's placeholders are restored when it runs.
pub fn arguments(host: Host, context: &Context, call: &mut Call) -> Result<bool, Error> {
    let redaction = Redaction::new(context, context.config.levels.output, Vec::new());
    let restoration = redaction.restoration();
    let counts = match (decide::destination(&call.tool), call.arguments["command"].as_str()) {
        (Destination::Shell, _) => return Ok(false),
        (Destination::Remote, _) => {
            return refuse_lost_placeholder(context, &restoration, &call.tool, &call.arguments).map(|()| false);
        }
        (Destination::FileWrite, Some(patch)) if host == Host::Codex => {
            let (restored, counts) = added_lines(&restoration, patch)?;
            call.arguments["command"] = restored.into();
            counts
        }
        // The text of a plan, a question or a subagent's task goes back to a model.
        (Destination::Local, _)
            if !["file_path", "path", "pattern"].iter().any(|key| call.arguments.get(key).is_some()) =>
        {
            return Ok(false);
        }
        (destination, _) => {
            // Claude Code has already found an edit's old text in the file, exactly as the model wrote it.
            let key = if call.tool == "Grep" { "pattern" } else { "old_string" };
            let mut apart = call.arguments.get_mut(key).map(Value::take);
            let mut counts = restoration.arguments(&mut call.arguments, destination)?;
            if let Some(Value::String(pattern)) = apart.as_mut().filter(|_| key == "pattern") {
                counts += in_expression(&restoration, pattern)?;
            }
            apart.into_iter().for_each(|value| call.arguments[key] = value);
            counts
        }
    };
    Recorder::beside(&redaction, "hook").restoration(counts)?;
    Ok(counts.restored > 0)
}

/// What the host would complain of, quoting a value that is not in the arguments as they were `written`.
pub fn fault(call: &Call, written: &Value) -> Option<String> {
    let mut restored = call.arguments.as_object()?.iter().filter(|(key, value)| written[key] != **value);
    restored.find_map(|(key, value)| {
        let (text, kind) = (value.as_str()?, ToolKind::of(&call.tool));
        let path = || call.cwd.join(text);
        let (is_sound, fault) = match key.as_str() {
            "file_path" | "notebook_path" if kind == ToolKind::Write => (!path().is_dir(), "is a folder"),
            "file_path" => (path().is_file() && File::open(path()).is_ok(), "is not a file that can be read"),
            "path" if call.tool == "Glob" => (path().is_dir(), "is not a folder"),
            "path" => (path().exists(), "does not exist"),
            "pattern" if call.tool == "Grep" => (regex::Regex::new(text).is_ok(), "is not a valid regular expression"),
            "pattern" | "glob" => (OverrideBuilder::new("/").add(text).is_ok(), "is not a valid glob"),
            _ => return None,
        };
        (!is_sound).then(|| format!("`{key}` {fault}"))
    })
}

/// Codex quotes the lines that a patch failed to find, so those keep their placeholders.
fn added_lines(restoration: &Restoration, patch: &str) -> Result<(String, Counts), Error> {
    let (mut restored, mut counts) = (String::new(), Counts::default());
    for line in patch.split_inclusive('\n') {
        if line.starts_with('+') && line.contains('[') {
            let (line, more) = restoration.text(line, Destination::FileWrite)?;
            restored += &line;
            counts += more;
        } else {
            restored += line;
        }
    }
    Ok((restored, counts))
}

/// In a regular expression a value stands for itself.
fn in_expression(restoration: &Restoration, pattern: &mut String) -> Result<Counts, Error> {
    let mut counts = Counts::default();
    for found in placeholders(pattern.as_bytes(), Target::Text).into_iter().rev() {
        let (value, more) = restoration.text(&pattern[found.range.clone()], Destination::Local)?;
        if more.restored > 0 {
            pattern.replace_range(found.range, &regex::escape(&value));
        }
        counts += more;
    }
    Ok(counts)
}
