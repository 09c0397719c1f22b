//! What a host's conversation was given at its start. Its hooks and its commands all go by this record, so no `cd`
//! and no change in the workspace can widen it.

use std::fs::{self, DirBuilder};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use anyhow::{Context as _, ensure};
use cordon_guard::{Context, Options};
use cordon_store::State;
use cordon_store::state::file_name;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Host, path_in};
use crate::session::Address;

const VERSION: u32 = 1;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Conversation {
    pub id: String,
    pub workspace: PathBuf,
    /// The one folder outside the workspace that both the host's file tools and commands can write.
    pub scratch: PathBuf,
    /// The host's own files that commands need.
    pub shown: Vec<PathBuf>,
}

impl Conversation {
    pub fn find(id: &str) -> anyhow::Result<Option<Self>> {
        Ok(Some(State::locate()?.load::<Self>(record(id), VERSION)?).filter(|found| found.id == id && !id.is_empty()))
    }

    pub fn find_or_start(host: Host, id: &str) -> anyhow::Result<Self> {
        Self::find(id)?.map_or_else(|| Self::start(host, id), Ok)
    }

    /// If the conversation is resumed somewhere else, its old sandbox ends.
    pub fn start(host: Host, id: &str) -> anyhow::Result<Self> {
        ensure!(!id.is_empty(), "the host gave no session ID; update it");
        let Context { state, workspace, .. } = Context::load(&project())?;
        let mut conversation = Self { id: id.to_owned(), workspace, scratch: scratch(host, id)?, shown: Vec::new() };
        let folder = host.folder()?;
        conversation.shown = vec![folder.join("skills"), folder.join("plugins/cache")];
        if host == Host::ClaudeCode {
            // Each command sources a snapshot of the user's shell, in which `rg` starts Claude Code's own binary.
            let snapshots = folder.join("shell-snapshots");
            fs::create_dir_all(&snapshots)?;
            let binary =
                std::env::var("CLAUDE_PID").ok().and_then(|pid| fs::read_link(format!("/proc/{pid}/exe")).ok());
            conversation.shown.extend([snapshots].into_iter().chain(binary));
        }
        conversation.shown.retain(|path| path.exists());
        let earlier = Self::find(id)?;
        if earlier.as_ref() != Some(&conversation) {
            earlier.map(|_| Address::of(&state, id).stop()).transpose()?;
            state.save(record(id), VERSION, &conversation)?;
        }
        Ok(conversation)
    }

    /// Ends the sandbox, with any servers that were left running in it. The vault stays.
    pub fn end(self) -> anyhow::Result<()> {
        let state = State::locate()?;
        Address::of(&state, &self.id).stop()?;
        // This goes only if nothing was put in it.
        let _ = fs::remove_dir(&self.scratch);
        Ok(fs::remove_file(state.path(record(&self.id)))?)
    }

    /// For the host's own tools.
    pub fn options(&self) -> Options {
        Options { workspace: Some(self.workspace.clone()), session: Some(self.id.clone()), ..Options::default() }
    }

    /// For a command that starts in `cwd`.
    pub fn command_options(&self, cwd: PathBuf) -> Options {
        let flags = json!({"paths": {"read": self.shown, "write": [self.scratch]}});
        Options { cwd: Some(cwd), flags, ..self.options() }
    }
}

/// Finds the workspace from where the host was started.
pub fn project() -> Options {
    Options { workspace: path_in("CORDON_WORKSPACE"), cwd: path_in("CLAUDE_PROJECT_DIR"), ..Options::default() }
}

/// Where Claude Code keeps this conversation's temporary files.
pub fn claude_temporary() -> Option<PathBuf> {
    Some(path_in("CLAUDE_CODE_CHILD_NOTES_DIR")?.parent()?.to_owned())
}

fn record(id: &str) -> PathBuf {
    Path::new("conversations").join(file_name(id) + ".json")
}

fn scratch(host: Host, id: &str) -> anyhow::Result<PathBuf> {
    let user = rustix::process::geteuid().as_raw();
    let own = claude_temporary().filter(|_| host == Host::ClaudeCode).map(|folder| folder.join("scratchpad"));
    let folder = own.unwrap_or_else(|| format!("/tmp/cordon-{}", &file_name(format!("{user} {id}"))[..16]).into());
    let made = DirBuilder::new().recursive(true).mode(0o700).create(&folder);
    let made =
        made.and_then(|()| folder.symlink_metadata()).with_context(|| format!("cannot create {}", folder.display()))?;
    ensure!(made.is_dir() && made.uid() == user, "{} is not a folder of your own; remove it", folder.display());
    Ok(folder.canonicalize()?)
}
