//! The user's own patterns: more to hide, and what never to hide.

use std::borrow::Cow;
use std::ops::Range;

use regex::bytes::Regex;

use crate::finding::rule_id;
use crate::{Category, Finding, Validation, bytes, stream};

/// A regular expression, matched within one line. It hides its group named `value`, or else the whole match.
#[derive(Clone, Debug)]
pub struct Pattern {
    rule: Cow<'static, str>,
    category: Category,
    regex: Regex,
}

impl Pattern {
    pub fn new(name: &str, category: Category, regex: &str) -> Result<Self, regex::Error> {
        Ok(Self { rule: rule_id(name), category, regex: Regex::new(regex)? })
    }

    /// Reports the matches that start in `starts`, and returns where the next may start.
    pub(crate) fn find(&self, text: &[u8], starts: Range<usize>, found: &mut Vec<Finding>) -> usize {
        let mut at = starts.start;
        while at < starts.end {
            let line = bytes::line_start(text, at, stream::REACH);
            let end = bytes::line_end(text, at, usize::MAX);
            while at < end {
                let Some(groups) = self.regex.captures_at(&text[line..end], at - line) else { break };
                let whole = groups.get_match();
                if line + whole.start() >= starts.end {
                    break;
                }
                let value = groups.name("value").unwrap_or(whole);
                let span = line + value.start()..line + value.end();
                let (category, rule) = (self.category, self.rule.clone());
                found.push(Finding { category, rule, span, validation: Validation::Format });
                at = line + whole.end().max(whole.start() + 1);
            }
            at = at.max((end + 1).min(starts.end));
        }
        at
    }
}

/// Values that are never hidden.
#[derive(Clone, Debug, Default)]
pub struct Allowlist {
    values: Vec<String>,
    patterns: Vec<Regex>,
}

impl Allowlist {
    /// A finding passes if it equals one of `values`, or if one of `patterns` matches anywhere in it.
    pub fn new<P: AsRef<str>>(values: Vec<String>, patterns: &[P]) -> Result<Self, regex::Error> {
        let patterns = patterns.iter().map(|pattern| Regex::new(pattern.as_ref())).collect::<Result<_, _>>()?;
        Ok(Self { values, patterns })
    }

    pub(crate) fn allows(&self, value: &[u8]) -> bool {
        self.values.iter().any(|allowed| allowed.as_bytes() == value)
            || self.patterns.iter().any(|pattern| pattern.is_match(value))
    }
}
