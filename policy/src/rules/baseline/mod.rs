//! The built-in rules, which are tried after the user's. They refuse only what is certain, since the kernel stands
//! behind them and a false refusal makes people turn rules off.

mod files;
mod secrets;
mod system;

use std::io;
use std::ops::Range;
use std::path::Path;

use super::conditions::Subject;
use super::paths::Places;
use super::step::Step;
use super::{Call, ToolKind, Verdict};
use crate::config::Action;

/// What the baseline needs to know about the sandbox and the scanner.
pub trait Facts {
    /// Whether `path` is a credential that the sandbox hides, or would hide if there were such a file.
    fn is_credential(&self, path: &Path) -> io::Result<bool>;
    fn reach(&self, path: &Path) -> io::Result<Reach>;
    /// The secrets in `text` that their shape alone gives away.
    fn secrets(&self, text: &str) -> io::Result<Vec<Secret>>;
}

/// What a command in the sandbox can do to a file of the host.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// The sandbox does not have that part of the host.
    Outside,
    Hidden,
    Read,
    Write,
}

pub struct Secret {
    /// Such as `aws_access_key`.
    pub kind: String,
    pub span: Range<usize>,
}

/// A rule of the baseline: its action, its id, and what to do instead.
#[derive(Clone, Copy)]
struct Builtin(Action, &'static str, &'static str);

impl Builtin {
    fn verdict(self, pattern: &str) -> Verdict {
        Verdict::new(self.0, self.1, pattern, self.2)
    }
}

pub(super) struct Baseline<'a> {
    kind: ToolKind,
    steps: &'a [Step],
    places: &'a Places,
    facts: &'a dyn Facts,
    disabled: &'a [String],
    may_send: bool,
}

impl<'a> Baseline<'a> {
    pub fn new(
        call: &Call,
        steps: &'a [Step],
        places: &'a Places,
        facts: &'a dyn Facts,
        disabled: &'a [String],
    ) -> Self {
        let (kind, may_send) = (ToolKind::suggested_by(&call.tool), steps.iter().any(secrets::may_send));
        Self { kind, steps, places, facts, disabled, may_send }
    }

    pub fn judge(&self, index: usize, subject: Subject) -> io::Result<Option<Verdict>> {
        let step = &self.steps[index];
        let verdicts = match subject {
            Subject::Step => [self.secrets(step)?, system::judge(step, self.places)],
            Subject::Path(used, path) => [self.path(index, used, path)?, None],
            Subject::Address(address) => [secrets::address(address), None],
        };
        let in_force = verdicts.into_iter().flatten().filter(|verdict| !self.disabled.contains(&verdict.rule));
        Ok(in_force.max_by_key(|verdict| verdict.action))
    }
}
