//! Whether a user's rule matches.

use std::path::Path;

use fast_glob::glob_match;
use serde_json::Value;

use super::address::Address;
use super::paths::Places;
use super::shell::{Word, joined, listed};
use super::step::{self, Access, PathUse, Step};
use super::{Call, tool};
use crate::config::{Action, Argv, Conditions, Glob, Rule};

/// A program in one of these folders is the one that its name suggests.
const SYSTEM_FOLDERS: &str = "/bin /sbin /usr/bin /usr/sbin /usr/local/bin";

/// The part of a step that is being judged.
#[derive(Clone, Copy)]
pub(super) enum Subject<'a> {
    Step,
    Path(&'a PathUse, &'a Path),
    Address(&'a Address),
}

/// The condition that a reason quotes: its key, and the pattern that matched.
pub(super) type Evidence<'a> = (&'a str, &'a str);

/// A rule whose conditions on the call as a whole hold.
pub(super) struct Candidate<'a> {
    pub rule: &'a Rule,
    evidence: Option<Evidence<'a>>,
    /// `params` patterns for a script. An `allow` rule's `git *` must hold for each command, not for `git; anything`.
    per_command: Option<&'a [Glob]>,
}

pub(super) fn applies_here(rule: &Rule) -> bool {
    let platforms = rule.conditions.when.as_ref().map_or(&[][..], |when| &when.platform);
    rule.enabled && (platforms.is_empty() || find(platforms, |pattern| matches_text(pattern, "linux")).is_some())
}

impl<'a> Candidate<'a> {
    /// `tools` are the names of the call's tool.
    pub fn new(rule: &'a Rule, call: &Call, tools: &[String], places: &Places) -> Option<Self> {
        let Conditions { tools: wanted, agents, params, when, .. } = &rule.conditions;
        let platform = when.as_ref().filter(|when| !when.platform.is_empty()).map(|_| ("platform", "linux"));
        let mut candidate = Self { rule, evidence: platform, per_command: None };
        let agent = call.agent.as_deref().unwrap_or("main");
        let is_agent = |pattern: &str| matches_text(pattern, agent) || agent != "main" && pattern == "subagent";
        require(&mut candidate.evidence, "agents", agents, is_agent)?;
        let is_tool = |pattern: &str| {
            let pattern = if pattern.contains('[') { pattern.to_ascii_lowercase() } else { tool::fold(pattern) };
            tools.iter().any(|name| matches_text(&pattern, name))
        };
        require(&mut candidate.evidence, "tools", wanted, is_tool)?;

        let allows = rule.action == Action::Allow;
        for (key, patterns) in params {
            let mut values = Vec::new();
            collect(key, &call.arguments, false, &mut values);
            let is_spelt_out = || patterns.iter().any(|pattern| values == [pattern.as_str()]);
            if allows && step::is_command_key(key) && tools[0] == "bash" && !is_spelt_out() {
                candidate.per_command = Some(patterns);
                continue;
            }
            let mut hits = values.iter().map(|value| {
                let path = step::is_path_key(key).then(|| places.locate(value, &call.folder(places)));
                let path = path.map(|path| PathUse::new(path, Access::Named));
                find(patterns, |pattern| match &path {
                    Some(path) if allows => path.forms().all(|form| places.matches(pattern, form)),
                    Some(path) if path.forms().any(|form| places.matches(pattern, form)) => true,
                    _ => matches_text(pattern, value),
                })
            });
            let hit = if allows { hits.reduce(Option::and).flatten() } else { hits.find_map(|hit| hit) };
            candidate.evidence = Some((key, hit?));
        }
        Some(candidate)
    }

    pub fn matches(&self, step: &Step, subject: Subject, places: &Places) -> Option<Evidence<'a>> {
        let (conditions, mut evidence) = (&self.rule.conditions, self.evidence);
        if let Some(patterns) = self.per_command {
            let text = joined(step.words());
            require(&mut evidence, "command", patterns, |pattern| matches_text(pattern, &text))?;
        }
        if let Some(argv) = &conditions.argv {
            self.argv(argv, step, places, &mut evidence)?;
        }
        let names_address =
            !(conditions.domains.is_empty() && conditions.ports.is_empty() && conditions.schemes.is_empty());
        match subject {
            Subject::Step if names_address || !conditions.paths.is_empty() => return None,
            Subject::Path(..) if names_address && conditions.paths.is_empty() => return None,
            Subject::Address(_) if !names_address && !conditions.paths.is_empty() => return None,
            _ => {}
        }
        if names_address {
            evidence = Some(match subject {
                Subject::Address(address) => matches_address(conditions, address)?,
                _ => step.addresses.iter().find_map(|address| matches_address(conditions, address))?,
            });
        }
        require(&mut evidence, "paths", &conditions.paths, |pattern| match subject {
            Subject::Path(_, path) => places.matches(pattern, path),
            _ => uses(step, pattern, places),
        })?;
        evidence
    }

    fn argv(&self, argv: &'a Argv, step: &Step, places: &Places, evidence: &mut Option<Evidence<'a>>) -> Option<()> {
        let (program, arguments) = step.words().split_first()?;
        let allows = self.rule.action == Action::Allow;
        let is_program = |pattern: &str| match allows {
            true => {
                !program.is_computed
                    && (glob_match(pattern, &program.text) || is_usual(program) && glob_match(pattern, program.name()))
            }
            false => glob_match(pattern, program.name()) || glob_match(pattern, &program.text),
        };
        require(evidence, "command", &argv.command, is_program)?;
        let is_argument = |pattern: &str| {
            arguments.iter().any(|argument| matches_text(pattern, &argument.text))
                || !allows && pattern.contains('/') && uses(step, pattern, places)
        };
        require(evidence, "anyArg", &argv.any_arg, is_argument)?;
        for pattern in argv.args.iter() {
            require(evidence, "args", std::slice::from_ref(pattern), is_argument)?;
        }
        require(evidence, "pipeline", &argv.pipeline, |pattern| match &step.pipeline {
            Some(pipeline) => matches_text(pattern, pipeline),
            None => matches_text(pattern, &joined(step.words())),
        })
    }
}

fn is_usual(program: &Word) -> bool {
    program.text.rsplit_once('/').is_some_and(|(folder, _)| listed(SYSTEM_FOLDERS, folder))
}

fn uses(step: &Step, pattern: &str, places: &Places) -> bool {
    step.paths.iter().flat_map(PathUse::forms).any(|path| places.matches(pattern, path))
}

fn matches_address<'a>(conditions: &'a Conditions, address: &Address) -> Option<Evidence<'a>> {
    if !conditions.ports.is_empty() && !conditions.ports.contains(&address.port()?) {
        return None;
    }
    let mut evidence = Some(("ports", "as listed"));
    let matches = |pattern: &str, text: &str| glob_match(pattern.trim_end_matches('.').to_ascii_lowercase(), text);
    require(&mut evidence, "schemes", &conditions.schemes, |pattern| matches(pattern, address.scheme()))?;
    let host = address.host();
    require(&mut evidence, "domains", &conditions.domains, |pattern| matches(pattern, &host))?;
    evidence
}

/// Fails if there are patterns and none passes the test.
fn require<'a>(
    evidence: &mut Option<Evidence<'a>>,
    key: &'a str,
    patterns: &'a [Glob],
    test: impl Fn(&str) -> bool,
) -> Option<()> {
    if !patterns.is_empty() {
        *evidence = Some((key, find(patterns, test)?));
    }
    Some(())
}

fn find(patterns: &[Glob], test: impl Fn(&str) -> bool) -> Option<&str> {
    patterns.iter().map(Glob::as_str).find(|pattern| test(pattern))
}

/// In text that need not be a path, `*` also stands for `/`.
fn matches_text(pattern: &str, text: &str) -> bool {
    glob_match(pattern, text)
        || pattern.contains('*')
            && text.contains('/')
            && glob_match(pattern.replace('/', "\0"), text.replace('/', "\0"))
}

fn collect(key: &str, value: &Value, is_wanted: bool, values: &mut Vec<String>) {
    match value {
        Value::Object(members) => members.iter().for_each(|(name, member)| collect(key, member, name == key, values)),
        Value::Array(words) if is_wanted && step::is_command_key(key) => {
            values.push(words.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(" "));
        }
        Value::Array(items) => items.iter().for_each(|item| collect(key, item, is_wanted, values)),
        Value::String(text) if is_wanted => values.push(text.clone()),
        scalar if is_wanted => values.push(scalar.to_string()),
        _ => {}
    }
}
