//! Loads the rule file.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use cordon_policy::config::{Action, Rule, RuleFile, parse_yaml};
use cordon_policy::rules::{Places, RuleSet};
use cordon_store::state::home;

use crate::Context;
use crate::context::{ContextError, SYSTEM_FILE, expand_home, read_settings};
use crate::parsed::remembered;

/// The file that `policy.rulesFile` names. In the workspace it must stay read-only, and `cordon trust` covers it.
pub fn rules_file(context: &Context) -> Option<PathBuf> {
    context.config.policy.rules_file.as_ref().map(|file| context.workspace.join(expand_home(file)))
}

pub(super) fn are_locked(context: &Context) -> bool {
    context.config.locked.iter().any(|key| key == "rules")
}

/// The rules, and what to tell the user about them.
pub(super) fn load(context: &Context) -> Result<(RuleSet, Vec<String>), ContextError> {
    let mut notes = Vec::new();
    let from_file = match rules_file(context) {
        Some(file) => read(context, &file, &mut notes)?,
        None => Vec::new(),
    };
    let (count, most) = (context.config.rules.len() + from_file.len(), context.config.policy.max_rules);
    if count > most {
        return Err(
            io::Error::other(format!("there are {count} rules, and `policy.maxRules` is {most}; raise it")).into()
        );
    }
    let home = home()?;
    let places = Places { workspace: context.workspace.clone(), home: fs::canonicalize(&home).unwrap_or(home) };
    Ok((RuleSet::new(&context.config, from_file, places), notes))
}

fn read(context: &Context, file: &Path, notes: &mut Vec<String>) -> Result<Vec<Rule>, ContextError> {
    let fail = |problem: &str| io::Error::other(format!("`policy.rulesFile` names {}, {problem}", file.display()));
    let in_workspace = |path: &Path| path.strip_prefix(&context.workspace).is_ok_and(|rest| !rest.starts_with(".."));
    let Some(text) = read_settings(file)? else {
        // One setting serves every workspace, and not every workspace has rules.
        return if in_workspace(file) { Ok(Vec::new()) } else { Err(fail("which does not exist").into()) };
    };
    let real = fs::canonicalize(file)?;
    let is_trusted = !in_workspace(file) && !in_workspace(&real) || context.grants.trusts(file, &text);
    // Otherwise a repository could have any of the user's files parsed, and quoted in an error.
    let is_yaml = real.extension().is_some_and(|extension| extension == "yaml" || extension == "yml");
    if !(is_trusted || is_yaml && in_workspace(&real)) {
        return Err(
            fail("which is not a .yaml file in the workspace; the user can read it and run `cordon trust`").into()
        );
    }
    let parsed = remembered(&context.state, &[&text], || parse_yaml::<Option<RuleFile>>(file, &text))?;
    let mut rules = parsed.unwrap_or_default().rules;

    let is_locked = are_locked(context) && real.parent() != Path::new(SYSTEM_FILE).parent();
    if !is_trusted || is_locked {
        let count = rules.len();
        rules.retain(|rule| rule.action != Action::Allow);
        rules.iter_mut().for_each(|rule| rule.tighten_only = true);
        if rules.len() < count {
            let name = file.strip_prefix(&context.workspace).unwrap_or(file).display();
            let remedy =
                if is_locked { "`rules` is locked" } else { "the user can read the file and run `cordon trust`" };
            notes.push(format!("ignored the `allow` rules in {name}, which would loosen the policy; {remedy}"));
        }
    }
    Ok(rules)
}
