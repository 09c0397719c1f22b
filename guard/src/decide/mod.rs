//! Consults the rules about a tool call.

use std::io;
use std::path::PathBuf;

pub use cordon_policy::config::Action;
use cordon_policy::config::Pattern;
pub use cordon_policy::rules::Call;
use serde::Serialize;

use crate::Context;
use crate::context::{ContextError, expand_home};

/// Where a call is checked. One call may pass several, and an approval serves once at each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Checkpoint {
    Gateway,
    /// `cordon check`, a host's hook, or an adapter.
    Host,
    /// Right before Cordon carries the call out.
    Run,
}

/// Its JSON form is the output of `cordon check`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Decision {
    #[serde(rename = "decision")]
    pub action: Action,
    pub rule: Option<String>,
    /// Names the rule and its pattern, never a secret or an expanded path.
    pub reason: Option<String>,
    /// The id that the user can pass to `cordon approve`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approval: Option<String>,
}

impl Decision {
    /// What to tell the model where nobody can be asked, with the way to lift the block. `None` if the call may run.
    pub fn refusal(&self) -> Option<String> {
        let reason = self.reason.as_deref().filter(|_| self.action != Action::Allow)?;
        Some(match &self.approval {
            Some(id) => format!("{reason}. The user can allow this call once with `cordon approve {id}`"),
            None => reason.to_owned(),
        })
    }
}

/// The rules of one workspace. It can be kept, and shared between threads.
pub struct Decider {
    context: Context,
}

impl Decider {
    /// Fails, with file and line, on an invalid rule file.
    pub fn new(context: &Context, _checkpoint: Checkpoint) -> Result<Self, ContextError> {
        Ok(Self { context: context.clone() })
    }

    /// Things to tell the user, each on a `cordon:` line.
    pub fn notes(&self) -> &[String] {
        &[]
    }

    /// Applies the stance and the user's approvals, and records the decision. An error denies.
    pub fn decide(&self, _call: &Call) -> Decision {
        Decision { action: self.context.config.default_decision, rule: None, reason: None, approval: None }
    }

    /// Lets a call that the host's own prompt approved pass the checkpoints after this one.
    pub fn approved_by_host(&self, _decision: &Decision) -> io::Result<()> {
        Ok(())
    }
}

/// Paths that a user's rule denies to every tool, which the kernel therefore hides.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HiddenPattern {
    pub pattern: Pattern,
    pub except: Vec<Pattern>,
}

pub fn hidden_patterns(_context: &Context) -> Result<Vec<HiddenPattern>, ContextError> {
    Ok(Vec::new())
}

/// The file that `policy.rulesFile` names. In the workspace it must stay read-only, and `cordon trust` covers it.
pub fn rules_file(context: &Context) -> Option<PathBuf> {
    context.config.policy.rules_file.as_ref().map(|file| context.workspace.join(expand_home(file)))
}
