//! The sandbox has a `/tmp` of its own, and the host's file tools run outside it. So their files in `/tmp` are kept in
//! the conversation's scratch folder, and the sandbox gets a link under the name that the model chose.

use std::fs::File;
use std::path::{Component, Path, PathBuf};

use cordon_guard::Context;
use cordon_guard::decide::{Call, Reach, ToolKind};
use cordon_guard::known::{Protection, protection};
use cordon_store::state::home;

use crate::commands::hosts::conversation::Conversation;
use crate::run::{Job, Request};

/// Runs in the sandbox, so it can copy only what a command could. `$1` is in `/tmp`, `$2` in the scratch folder.
const SHARE: &str = r#"
if [ -f "$1" ] && ! [ "$1" -ef "$2" ]; then mkdir -p "${2%/*}" && cp -f "$1" "$2" || exit; fi
if [ "$3" = write ]; then ! [ -d "$1" ] && mkdir -p "${1%/*}" "${2%/*}" && ln -sf "$2" "$1"; else [ -f "$2" ]; fi"#;
const PATCH_HEADERS: [&str; 3] = ["*** Add File: ", "*** Update File: ", "*** Move to: "];

/// Returns whether the call was changed.
pub fn redirect(
    context: &Context,
    conversation: &Conversation,
    own: &[(PathBuf, Reach)],
    call: &mut Call,
) -> anyhow::Result<bool> {
    let writes = match ToolKind::of(&call.tool) {
        ToolKind::Write => true,
        ToolKind::Read => false,
        _ => return Ok(false),
    };
    let share = |written: &str| -> anyhow::Result<Option<String>> {
        let path = Path::new(written);
        let Ok(rest) = path.strip_prefix("/tmp") else { return Ok(None) };
        let is_scratch = rest.components().all(|part| matches!(part, Component::Normal(_)))
            && !path.starts_with(&context.workspace)
            && !path.starts_with(home()?)
            && !own.iter().any(|(folder, _)| path.starts_with(folder))
            && protection(context, path)? == Protection::Outside;
        let shared = conversation.scratch.join(rest);
        Ok((is_scratch && run_share(conversation, path, &shared, writes)?)
            .then(|| shared.to_string_lossy().into_owned()))
    };

    let mut has_changed = false;
    for key in ["file_path", "notebook_path", "path"] {
        if let Some(shared) = call.arguments[key].as_str().map(share).transpose()?.flatten() {
            (call.arguments[key], has_changed) = (shared.into(), true);
        }
    }
    if let Some(patch) = call.arguments["command"].as_str().filter(|patch| patch.contains(": /tmp/")) {
        let mut lines = Vec::new();
        for line in patch.split('\n') {
            let header = PATCH_HEADERS.into_iter().find(|header| line.starts_with(header));
            let shared = header.map(|header| share(line[header.len()..].trim())).transpose()?.flatten();
            has_changed |= shared.is_some();
            lines.push(
                header.zip(shared).map_or_else(|| line.to_owned(), |(header, shared)| format!("{header}{shared}")),
            );
        }
        call.arguments["command"] = lines.join("\n").into();
    }
    Ok(has_changed)
}

fn run_share(conversation: &Conversation, path: &Path, shared: &Path, writes: bool) -> anyhow::Result<bool> {
    let purpose = if writes { "write" } else { "read" };
    let argv = vec!["sh".into(), "-c".into(), SHARE.into(), "sh".into(), path.into(), shared.into(), purpose.into()];
    let options = conversation.command_options(conversation.workspace.clone());
    let job = Job::prepare(Request { argv, options, approved: true, restored: true, ..Request::default() })?;
    let null = || File::options().read(true).write(true).open("/dev/null").map(|null| Some(null.into()));
    Ok(job.run([null()?, null()?, null()?])? == 0)
}
