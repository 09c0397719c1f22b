//! Refused calls that wait for `cordon approve`, and the passes that it gives them.
//!
//! `approvals/ID` holds the call, encrypted and without its secrets. A pass is the file `ID.CHECKPOINT`. Whoever
//! removes it has used it, so two racing calls cannot both get through.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use cordon_store::State;
use cordon_store::keys::Key;
use serde::{Deserialize, Serialize};

use super::{Call, Checkpoint};
use crate::Context;
use crate::redaction::{Category, Redaction, Source};

const FOLDER: &str = "approvals";
/// Sealed into each record, so one in another format does not open.
const FORMAT: &str = "approval 1";
const ID_DIGITS: usize = 12;
const WAITING_TIME: Duration = Duration::from_secs(24 * 60 * 60);
pub const PASS_TIME: Duration = Duration::from_secs(60 * 60);
/// A longer call is shown in part, and cannot be run from its record.
const LONGEST_KEPT: usize = 128 << 10;

/// A refused call.
#[derive(Debug, Serialize, Deserialize)]
pub struct Waiting {
    pub id: String,
    pub time: SystemTime,
    pub workspace: PathBuf,
    pub cwd: PathBuf,
    pub session: Option<String>,
    pub tool: String,
    /// The script, or else the arguments as JSON.
    pub text: String,
    /// `text` is a script, whole, and no secret was cut from it.
    pub is_runnable: bool,
    pub reason: String,
}

impl Waiting {
    pub fn find(state: &State, id: &str) -> io::Result<Option<Self>> {
        let name = Path::new(FOLDER).join(id);
        if id.len() != ID_DIGITS
            || !id.bytes().all(|byte| byte.is_ascii_hexdigit())
            || !is_fresh(&state.path(&name), WAITING_TIME)
        {
            return Ok(None);
        }
        let sealer = Key::master(state)?.sealer(FORMAT);
        let text = state.read(name)?.and_then(|sealed| sealer.open(id.as_bytes(), &sealed));
        Ok(text.map(|text| serde_json::from_slice(&text)).transpose()?)
    }

    /// Oldest first.
    pub fn all(state: &State) -> io::Result<Vec<Self>> {
        sweep(state);
        let entries = fs::read_dir(state.path(FOLDER)).into_iter().flatten().flatten();
        let found = entries.filter_map(|entry| Self::find(state, &entry.file_name().to_string_lossy()).transpose());
        let mut all = found.collect::<io::Result<Vec<_>>>()?;
        all.sort_by_key(|waiting| waiting.time);
        Ok(all)
    }

    /// Lets the call through once, in any session.
    pub fn approve(&self, state: &State) -> io::Result<()> {
        self.dismiss(state)?;
        Checkpoint::ALL.into_iter().try_for_each(|checkpoint| state.write_cache(pass(&self.id, checkpoint), b""))
    }

    pub fn dismiss(&self, state: &State) -> io::Result<()> {
        fs::remove_file(state.path(FOLDER).join(&self.id))
    }
}

/// Stands for one exact call in one folder.
pub(super) struct Ticket<'a> {
    context: &'a Context,
    key: Key,
    id: String,
    tool: &'a str,
    cwd: PathBuf,
    text: String,
    is_script: bool,
}

impl<'a> Ticket<'a> {
    pub fn new(context: &'a Context, call: &'a Call) -> io::Result<Self> {
        let cwd =
            call.folder(&super::Places { workspace: context.workspace.clone(), home: cordon_store::state::home()? });
        let (cwd, script) = (fs::canonicalize(&cwd).unwrap_or(cwd), call.as_script());
        let (tool, is_script) = (if script.is_some() { "bash" } else { &call.tool }, script.is_some());
        let text = script.unwrap_or_else(|| call.arguments.to_string());
        let key = Key::master(&context.state)?;
        let mut id = key.hasher(FORMAT).hex(format!("{:?}\0{text}", (&context.workspace, &cwd, tool, is_script)));
        id.truncate(ID_DIGITS);
        Ok(Self { context, key, id, tool, cwd, text, is_script })
    }

    /// Uses up the pass for `checkpoint`, and those for the checkpoints before it.
    pub fn redeem(&self, checkpoint: Checkpoint) -> bool {
        let path = |checkpoint| self.context.state.path(pass(&self.id, checkpoint));
        let is_ours = |session: String| session.is_empty() || Some(session) == self.context.session;
        let is_valid =
            is_fresh(&path(checkpoint), PASS_TIME) && fs::read_to_string(path(checkpoint)).is_ok_and(is_ours);
        let is_redeemed = is_valid && fs::remove_file(path(checkpoint)).is_ok();
        for earlier in Checkpoint::ALL.into_iter().filter(|earlier| is_redeemed && *earlier < checkpoint) {
            // The call need not have come that way.
            let _ = fs::remove_file(path(earlier));
        }
        is_redeemed
    }

    /// Keeps the call for the user to see, and returns its id.
    pub fn hold(self, reason: &str, redaction: &Redaction) -> io::Result<String> {
        let Self { context, key, id, tool, cwd, mut text, is_script } = self;
        let findings = redaction.find(text.as_bytes(), Source::User).map_err(io::Error::other)?;
        let secrets: Vec<_> = findings.into_iter().filter(|finding| finding.category == Category::Secret).collect();
        let is_runnable = is_script && secrets.is_empty() && text.len() <= LONGEST_KEPT;
        if text.len() > LONGEST_KEPT {
            text.truncate(text.floor_char_boundary(LONGEST_KEPT));
            text.push_str(" [and more]");
        }
        for secret in secrets.iter().rev().filter(|secret| secret.span.start < LONGEST_KEPT) {
            let span =
                text.floor_char_boundary(secret.span.start)..text.ceil_char_boundary(secret.span.end.min(LONGEST_KEPT));
            text.replace_range(span, &format!("[{}]", secret.rule));
        }
        let (workspace, session) = (context.workspace.clone(), context.session.clone());
        let (tool, reason, time) = (tool.to_owned(), reason.to_owned(), SystemTime::now());
        let waiting = Waiting { id, time, workspace, cwd, session, tool, text, is_runnable, reason };
        let sealed = key.sealer(FORMAT).seal(waiting.id.as_bytes(), &serde_json::to_vec(&waiting)?)?;
        context.state.write_cache(Path::new(FOLDER).join(&waiting.id), &sealed)?;
        if waiting.id.starts_with('0') {
            sweep(&context.state);
        }
        Ok(waiting.id)
    }
}

/// Gives passes for the checkpoints after `checkpoint`, which only the context's session can use.
pub(super) fn pass_on(context: &Context, id: &str, checkpoint: Checkpoint) -> io::Result<()> {
    let session = context.session.as_deref().unwrap_or_default();
    let mut later = Checkpoint::ALL.into_iter().filter(|later| *later > checkpoint);
    later.try_for_each(|later| context.state.write_cache(pass(id, later), session.as_bytes()))
}

fn pass(id: &str, checkpoint: Checkpoint) -> PathBuf {
    Path::new(FOLDER).join(format!("{id}.{}", checkpoint.name()))
}

fn is_fresh(path: &Path, lifetime: Duration) -> bool {
    let written = fs::metadata(path).and_then(|metadata| metadata.modified());
    written.is_ok_and(|time| time.elapsed().unwrap_or_default() < lifetime)
}

fn sweep(state: &State) {
    let entries = fs::read_dir(state.path(FOLDER)).into_iter().flatten().flatten();
    for path in entries.map(|entry| entry.path()).filter(|path| !is_fresh(path, WAITING_TIME)) {
        // Another process may be sweeping too.
        let _ = fs::remove_file(path);
    }
}
