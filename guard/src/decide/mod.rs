//! Consults the rules about a tool call.

pub mod approvals;
mod facts;
mod file;

use std::io;
use std::path::PathBuf;

pub use cordon_policy::config::Action;
use cordon_policy::config::ToolUse;
pub use cordon_policy::rules::{Call, HiddenPattern, MAX_CALL_BYTES, Places, Reach, ToolKind};
use cordon_policy::rules::{Judgement, RuleSet, Verdict};
use serde::Serialize;

use self::approvals::Ticket;
use self::facts::Surroundings;
pub use self::file::rules_file;
use crate::context::ContextError;
use crate::record::{Recorder, Ruling};
use crate::redaction::{Destination, Level, Redaction};
use crate::{Context, Stance};

/// Where a call is checked, in the order in which it gets there. An approval serves once at each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Checkpoint {
    Gateway,
    /// `cordon check`, or an adapter.
    Host,
    /// `cordon hook`.
    Hook,
    /// Right before Cordon carries the call out.
    Run,
}

impl Checkpoint {
    const ALL: [Self; 4] = [Self::Gateway, Self::Host, Self::Hook, Self::Run];

    fn name(self) -> &'static str {
        ["gateway", "check", "hook", "run"][self as usize]
    }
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
    const UNOPPOSED: Self = Self { action: Action::Allow, rule: None, reason: None, approval: None };

    /// The answer to a call that could not be judged.
    pub fn error(cause: impl std::fmt::Display) -> Self {
        Verdict::new(Action::Deny, "evaluation-error", "", &cause.to_string()).into()
    }

    /// What to tell the model where nobody can be asked, with the way to lift the block. `None` if the call may run.
    pub fn refusal(&self) -> Option<String> {
        let reason = self.reason.as_deref().filter(|_| self.action != Action::Allow)?;
        Some(match &self.approval {
            Some(id) => format!("{reason}. The user can allow this call once with `cordon approve {id}`"),
            None => reason.to_owned(),
        })
    }
}

impl From<Verdict> for Decision {
    fn from(verdict: Verdict) -> Self {
        Self { action: verdict.action, rule: Some(verdict.rule), reason: Some(verdict.reason), approval: None }
    }
}

/// The rules of one workspace. It can be kept, and shared between threads.
pub struct Decider {
    /// Has the context, and finds the secrets in a call.
    redaction: Redaction,
    recorder: Recorder,
    checkpoint: Checkpoint,
    rules: RuleSet,
    notes: Vec<String>,
    own_folders: Option<Vec<(PathBuf, Reach)>>,
}

impl Decider {
    /// Fails, with file and line, on an invalid rule file.
    pub fn new(context: &Context, checkpoint: Checkpoint) -> Result<Self, ContextError> {
        let (rules, notes) = file::load(context)?;
        let redaction = Redaction::new(context, Level::Minimal, Vec::new());
        let recorder = Recorder::beside(&redaction, checkpoint.name());
        Ok(Self { redaction, recorder, checkpoint, rules, notes, own_folders: None })
    }

    /// Lets the host's file tools into folders of the host's own, such as the one for its plans. The first that fits
    /// counts. They take the place of `/tmp`, which is otherwise open to those tools.
    pub fn with_own_folders(self, own_folders: Vec<(PathBuf, Reach)>) -> Self {
        Self { own_folders: Some(own_folders), ..self }
    }

    /// Things to tell the user, each on a `cordon:` line.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// How many of the user's rules are in force.
    pub fn rule_count(&self) -> usize {
        self.rules.count()
    }

    /// Applies the stance and the user's approvals, and records the decision. An error denies.
    pub fn decide(&self, call: &Call) -> Decision {
        self.try_to_decide(call).unwrap_or_else(Decision::error)
    }

    /// Lets a call that the host's own prompt approved pass the checkpoints after this one, in this session.
    pub fn approved_by_host(&self, decision: &Decision) -> io::Result<()> {
        let Some(id) = decision.approval.as_deref().filter(|_| decision.action == Action::Ask) else { return Ok(()) };
        approvals::pass_on(self.redaction.context(), id, self.checkpoint)
    }

    fn try_to_decide(&self, call: &Call) -> io::Result<Decision> {
        let context = self.redaction.context();
        let stance = context.stance()?;
        let record = |action, rule, enforced| {
            self.recorder.decision(&Ruling { tool: &call.tool, arguments: &call.arguments, action, rule, enforced })
        };
        if matches!(stance, Stance::Paused | Stance::Bypass) {
            return record(Action::Allow, None, false).map(|()| Decision::UNOPPOSED);
        }
        let Judgement { verdict, trials } = self.rules.judge(call, &Surroundings::new(self)).unwrap_or_else(|error| {
            let verdict = Verdict::new(Action::Deny, "evaluation-error", "", &error.to_string());
            Judgement { verdict: Some(Verdict { is_approvable: false, ..verdict }), trials: Vec::new() }
        });
        for trial in &trials {
            record(trial.action, Some(&trial.rule), false)?;
        }
        let Some(verdict) = verdict else {
            // A run's own record says that it was allowed.
            if self.checkpoint != Checkpoint::Run {
                record(Action::Allow, None, true)?;
            }
            return Ok(Decision::UNOPPOSED);
        };
        if verdict.action == Action::Allow || stance == Stance::Monitor {
            record(verdict.action, Some(&verdict.rule), stance == Stance::Enforce)?;
            return Ok(if verdict.action == Action::Allow { verdict.into() } else { Decision::UNOPPOSED });
        }

        let is_locked = context.mode_locked || file::are_locked(context);
        let is_approvable = verdict.is_approvable && !(is_locked && verdict.action == Action::Deny);
        // Without a state folder to keep approvals in, the refusal stands as it is.
        let ticket = is_approvable.then(|| Ticket::new(context, call).ok()).flatten();
        if ticket.as_ref().is_some_and(|ticket| ticket.redeem(self.checkpoint)) {
            record(Action::Allow, Some(&verdict.rule), true)?;
            let reason = Some("approved by the user".to_owned());
            return Ok(Decision { action: Action::Allow, reason, ..verdict.into() });
        }
        record(verdict.action, Some(&verdict.rule), true)?;
        let approval = ticket.and_then(|ticket| ticket.hold(&verdict.reason, &self.redaction).ok());
        Ok(Decision { approval, ..verdict.into() })
    }
}

/// Paths that a user's rule denies to every tool, which the kernel therefore hides. Monitor mode hides none.
pub fn hidden_patterns(context: &Context) -> Result<Vec<HiddenPattern>, ContextError> {
    if context.config.rules.is_empty() && context.config.policy.rules_file.is_none() {
        return Ok(Vec::new());
    }
    let hides = matches!(context.stance()?, Stance::Enforce | Stance::Paused);
    Ok(if hides { file::load(context)?.0.hidden_patterns() } else { Vec::new() })
}

/// Where the arguments of a host's built-in tool go, which decides what may be restored in them.
pub fn destination(tool: &str) -> Destination {
    match ToolKind::of(tool) {
        ToolKind::Shell => Destination::Shell,
        ToolKind::Write => Destination::FileWrite,
        ToolKind::Read | ToolKind::Local => Destination::Local,
        ToolKind::Remote => Destination::Remote,
    }
}

/// The same for any tool, going first by what `gateway.tools` says of it.
pub fn declared_destination(context: &Context, tool: &str) -> Destination {
    match context.config.gateway.tools.get(tool) {
        Some(ToolUse::Write) => Destination::FileWrite,
        Some(ToolUse::Shell) => Destination::Shell,
        Some(ToolUse::Local) => Destination::Local,
        Some(ToolUse::Remote) => Destination::Remote,
        None => destination(tool),
    }
}
