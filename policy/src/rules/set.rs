//! Orders the rules, and finds the strictest answer for a call.

use std::cmp::Reverse;
use std::io;

use super::baseline::{Baseline, Facts};
use super::conditions::{Candidate, Evidence, Subject, applies_here};
use super::paths::Places;
use super::step::{self, Access, Step};
use super::{Call, tool};
use crate::config::{Action, Conditions, Config, Glob, Pattern, Rule};

/// One rule's answer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Verdict {
    pub action: Action,
    pub rule: String,
    /// Holds no text from the call.
    pub reason: String,
    /// False where the kernel would block the call anyway.
    pub is_approvable: bool,
}

impl Verdict {
    pub fn new(action: Action, rule: &str, pattern: &str, advice: &str) -> Self {
        let verb = match action {
            Action::Allow => "allowed",
            Action::Ask => "held for the user's approval",
            Action::Deny => "refused",
        };
        let mut reason = format!("{verb} by rule `{rule}`");
        if !pattern.is_empty() {
            reason.extend([" (", pattern, ")"]);
        }
        if !advice.is_empty() {
            reason.extend([": ", advice.trim_end().trim_end_matches('.')]);
        }
        Self { action, rule: rule.to_owned(), reason, is_approvable: true }
    }

    fn of(rule: &Rule, (key, pattern): Evidence) -> Self {
        Self::new(rule.action, &rule.id, &format!("{key}: {pattern}"), rule.reason.as_deref().unwrap_or_default())
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Judgement {
    /// `None` if no rule matched and the default is to allow.
    pub verdict: Option<Verdict>,
    /// What rules with `enforce: false` would have answered.
    pub trials: Vec<Verdict>,
}

impl Judgement {
    fn weigh(&mut self, verdict: Verdict) {
        if self.verdict.as_ref().is_none_or(|earlier| verdict.action > earlier.action) {
            self.verdict = Some(verdict);
        }
    }
}

/// Paths that a user's rule denies to every tool, which the kernel therefore hides.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HiddenPattern {
    pub pattern: Pattern,
    pub except: Vec<Pattern>,
}

pub struct RuleSet {
    rules: Vec<Rule>,
    default: Action,
    has_baseline: bool,
    /// The ids of the baseline's rules that are turned off.
    disabled: Vec<String>,
    places: Places,
}

impl RuleSet {
    /// At equal priority the configuration's rules go before those `from_file`.
    pub fn new(config: &Config, from_file: Vec<Rule>, places: Places) -> Self {
        let (mut rules, unused): (Vec<_>, _) = config.rules.iter().cloned().chain(from_file).partition(applies_here);
        let disabled =
            unused.into_iter().filter(|rule| !rule.enabled && !rule.tighten_only).map(|rule| rule.id).collect();
        rules.sort_by_key(|rule| Reverse(rule.priority));
        Self { rules, default: config.default_decision, has_baseline: config.policy.builtin, disabled, places }
    }

    /// How many of the user's rules are in force.
    pub fn count(&self) -> usize {
        self.rules.len()
    }

    /// Fails only if `facts` does.
    pub fn judge(&self, call: &Call, facts: &dyn Facts) -> io::Result<Judgement> {
        let mut judgement = Judgement::default();
        let steps = match step::steps(call, &self.places) {
            Ok(steps) => steps,
            Err(problem) => {
                judgement.weigh(Verdict::new(Action::Deny, "unreadable-call", "", &problem.to_string()));
                return Ok(judgement);
            }
        };
        let tools = tool::names(&call.tool);
        let candidates: Vec<_> =
            self.rules.iter().filter_map(|rule| Candidate::new(rule, call, &tools, &self.places)).collect();
        let baseline = self.has_baseline.then(|| Baseline::new(call, &steps, &self.places, facts, &self.disabled));
        for (index, step) in steps.iter().enumerate() {
            let mut answer = |subject| {
                let last_resort = || baseline.as_ref().map_or(Ok(None), |baseline| baseline.judge(index, subject));
                self.first_match(&candidates, step, subject, last_resort, &mut judgement)
            };
            let (mut subjects, mut answered) = (0, 0);
            for subject in self.subjects(step, &candidates) {
                subjects += 1;
                let is_idle =
                    step.is_incidental && matches!(subject, Subject::Path(path, _) if path.access == Access::Named);
                answered += usize::from(answer(subject)? || is_idle);
            }
            // A rule for a path or a URL speaks for the command that uses nothing else.
            let is_answered = answer(Subject::Step)? || step.is_incidental || subjects > 0;
            if self.default != Action::Allow && (answered < subjects || !is_answered) {
                judgement.weigh(Verdict::new(self.default, "defaultDecision", "", "no rule allows this call"));
            }
        }
        Ok(judgement)
    }

    fn subjects<'a>(&self, step: &'a Step, candidates: &[Candidate]) -> Vec<Subject<'a>> {
        // The baseline has no use for a path that a command only names, so without rules none is looked up on the disk.
        let wants_all = !candidates.is_empty() || self.default != Action::Allow || step.argv.is_none();
        let paths = step.paths.iter().filter(|path| match path.access {
            Access::Named => wants_all && (!path.is_guess || path.written.symlink_metadata().is_ok()),
            _ => true,
        });
        let paths = paths.flat_map(|path| path.forms().map(move |form| Subject::Path(path, form)));
        paths.chain(step.addresses.iter().map(Subject::Address)).collect()
    }

    /// Returns whether any rule answered.
    fn first_match(
        &self,
        candidates: &[Candidate],
        step: &Step,
        subject: Subject,
        last_resort: impl FnOnce() -> io::Result<Option<Verdict>>,
        judgement: &mut Judgement,
    ) -> io::Result<bool> {
        for candidate in candidates {
            let Some(evidence) = candidate.matches(step, subject, &self.places) else { continue };
            let rule = candidate.rule;
            if rule.enforce {
                judgement.weigh(Verdict::of(rule, evidence));
                if !rule.tighten_only {
                    return Ok(true);
                }
            } else if rule.action != Action::Allow && judgement.trials.iter().all(|trial| trial.rule != rule.id) {
                judgement.trials.push(Verdict::of(rule, evidence));
            }
        }
        // The baseline's `ask` does not soften a default of `deny`.
        let verdict = last_resort()?;
        let is_answered = verdict.as_ref().is_some_and(|verdict| verdict.action >= self.default);
        verdict.into_iter().for_each(|verdict| judgement.weigh(verdict));
        Ok(is_answered)
    }

    /// A path that an earlier rule may let a command use stays visible.
    pub fn hidden_patterns(&self) -> Vec<HiddenPattern> {
        let patterns = |rule: &Rule| -> Vec<Pattern> {
            rule.conditions.paths.iter().filter_map(|glob| Pattern::try_from(glob.as_str().to_owned()).ok()).collect()
        };
        let (mut hidden, mut except) = (Vec::new(), Vec::new());
        for rule in self.rules.iter().filter(|rule| rule.enforce && !rule.conditions.paths.is_empty()) {
            let Conditions { tools, paths, when, .. } = &rule.conditions;
            let names = |tool: &str| {
                tools.is_empty()
                    || tools.iter().map(Glob::as_str).any(|glob| fast_glob::glob_match(tool::fold(glob), tool))
            };
            let unconditional = || Conditions {
                tools: tools.clone(),
                paths: paths.clone(),
                when: when.clone(),
                ..Conditions::default()
            };
            match rule.action {
                Action::Deny if names("\0") && rule.conditions == unconditional() => {
                    hidden.extend(
                        patterns(rule).into_iter().map(|pattern| HiddenPattern { pattern, except: except.clone() }),
                    );
                }
                Action::Allow | Action::Ask if names("bash") && !rule.tighten_only => except.extend(patterns(rule)),
                _ => {}
            }
        }
        hidden
    }
}
