//! What the workspace's sandbox would hide, for the ways into Cordon that have no sandbox of their own.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use cordon_plan::{Denial, Digest, Lookout, Scope, Standing, secrets};
pub use cordon_plan::{is_credential_name, may_be_protected};
use cordon_scanner::known::KnownValue;

use crate::context::{ContextError, WORKSPACE_FILE};
use crate::{Context, decide};

/// The paths that rules deny to every tool.
pub fn denials(context: &Context) -> Result<Vec<Denial>, ContextError> {
    let hidden = decide::hidden_patterns(context)?.into_iter();
    Ok(hidden.map(|hidden| Denial { pattern: hidden.pattern, except: hidden.except }).collect())
}

pub fn scope(context: &Context) -> Result<Scope, ContextError> {
    let own = context.workspace.join(WORKSPACE_FILE);
    let settings: Vec<PathBuf> =
        [own].into_iter().chain(context.config_file.clone()).chain(decide::rules_file(context)).collect();
    Ok(Scope::new(&context.state, &context.workspace, &context.config, denials(context)?, &settings)?)
}

/// Asks the keeper of the context's session, if it has one. The binary sets this, since it knows how to reach keepers.
pub static ASK_KEEPER: OnceLock<fn(&Context) -> Option<Digest>> = OnceLock::new();

/// Surveys the workspace. Without a keeper, that takes a walk the first time and a look at each folder after that.
pub fn lookout(context: &Context) -> Result<Lookout, ContextError> {
    let mut lookout = match ASK_KEEPER.get().and_then(|ask| ask(context)) {
        Some(digest) => Lookout::from_digest(scope(context)?, digest)?,
        None => Lookout::new(scope(context)?)?,
    };
    lookout.save();
    Ok(lookout)
}

/// The secrets in this process's environment, in the home folder and in the workspace's credential files.
pub fn known_values(context: &Context) -> Result<Vec<KnownValue>, ContextError> {
    let mut known = secrets::of_user(&context.config.env);
    if context.workspace.parent().is_some() {
        known.extend(lookout(context)?.known_values());
    }
    Ok(known)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protection {
    Open,
    ReadOnly,
    Hidden,
    /// The sandbox does not show that part of the host at all.
    Outside,
}

/// What a command could do with an absolute path. For more than one, keep a [`lookout`] and ask it to explain each.
pub fn protection(context: &Context, path: &Path) -> io::Result<Protection> {
    Ok(match lookout(context).map_err(io::Error::other)?.explain(path).standing {
        Standing::Writable => Protection::Open,
        Standing::ReadOnly => Protection::ReadOnly,
        Standing::Hidden => Protection::Hidden,
        Standing::Absent => Protection::Outside,
    })
}
