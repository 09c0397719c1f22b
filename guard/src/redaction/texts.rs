//! Redacts whole texts that belong together, such as the strings of one request.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::io;
use std::ops::Range;
use std::sync::Arc;

use aho_corasick::AhoCorasick;
use cordon_scanner::known::{self, KnownValue};
use cordon_scanner::{Category, Finding, Scanner, Validation};
use zeroize::Zeroizing;

use super::book::{Book, secret_id};
use super::literals::{self, Literal};
use super::{Error, Redaction, Secrets, Source, Tally};
use crate::Stance;

/// A longer value, or one of several lines, is a document, and its key says nothing about it.
const LONGEST_KEYED: usize = 2048;

#[derive(Clone, Copy, Debug)]
pub struct Text<'a> {
    pub text: &'a str,
    /// The JSON key that it stands under. `hunter2x` is a secret under `password`.
    pub key: Option<&'a str>,
    pub source: Source,
}

impl<'a> Text<'a> {
    pub fn new(text: &'a str, source: Source) -> Self {
        Self { text, key: None, source }
    }
}

#[derive(Default)]
pub struct Redacted {
    /// For each text, what to send in its place, or `None` if it is unchanged.
    pub texts: Vec<Option<String>>,
    /// Drop it unless secrets are to be restored.
    pub secrets: Secrets,
    pub tally: Tally,
}

impl Redaction {
    pub fn text<'a>(&self, text: &'a str, source: Source) -> Result<Cow<'a, str>, Error> {
        let mut redacted = self.texts(&[Text::new(text, source)])?;
        self.book().tally.absorb(redacted.tally);
        Ok(redacted.texts.remove(0).map_or(Cow::Borrowed(text), Cow::Owned))
    }

    /// Redacts `texts` with at most one sync. A value that is found in one is hidden in all, also where nothing
    /// around it gives it away. The stance is read anew, and the tally is returned instead of kept.
    pub fn texts(&self, texts: &[Text<'_>]) -> Result<Redacted, Error> {
        let mut redacted = Redacted { texts: vec![None; texts.len()], ..Redacted::default() };
        let stance = self.stance()?;
        if matches!(stance, Stance::Paused | Stance::Bypass) {
            redacted.tally.paused = stance == Stance::Paused;
            return Ok(redacted);
        }
        self.capping_rows(texts, stance, |texts| self.redact_texts(texts, stance, redacted))
    }

    fn redact_texts(&self, texts: &[Text<'_>], stance: Stance, mut redacted: Redacted) -> Result<Redacted, Error> {
        let mut scanners: [Option<Arc<Scanner>>; 2] = [None, None];
        let mut findings = Vec::with_capacity(texts.len());
        for text in texts {
            let scanner = match &mut scanners[usize::from(text.source == Source::User)] {
                Some(scanner) => scanner,
                unset => unset.insert(self.scanner(text.source)?),
            };
            let find = || find(scanner, text);
            findings.push(self.0.memo.get().map_or_else(find, |memo| memo.findings(scanner, text, find)));
        }
        self.spread(texts, &mut findings)?;

        let looks_for_literals = stance == Stance::Enforce && self.0.context.session.is_some();
        let literals =
            texts.iter().map(|text| literals::find(b"", if looks_for_literals { text.text.as_bytes() } else { b"" }));
        let literals: Vec<_> = literals.collect();
        self.book().batch(|book| replace(book, texts, &findings, literals, stance, &mut redacted))?;
        Ok(redacted)
    }

    /// Adds the other occurrences of each value that was found.
    fn spread(&self, texts: &[Text<'_>], findings: &mut [Vec<Finding>]) -> Result<(), Error> {
        let mut values = BTreeMap::new();
        for (text, findings) in texts.iter().zip(&*findings) {
            for finding in findings.iter().filter(|finding| finding.validation != Validation::Exact) {
                values.entry(&text.text[finding.span.clone()]).or_insert((finding.category, finding.rule.to_string()));
            }
        }
        values.retain(|value, (category, _)| *category != Category::Secret || is_distinctive(value));
        if values.is_empty() {
            return Ok(());
        }
        let occurrences = AhoCorasick::new(values.keys()).map_err(io::Error::other)?;
        let mut exact = None;
        for (text, findings) in texts.iter().zip(findings) {
            let starts = findings.iter().map(|finding| finding.span.start).chain([text.text.len()]);
            let ends = [0].into_iter().chain(findings.iter().map(|finding| finding.span.end));
            if !ends.zip(starts).any(|(from, to)| occurrences.is_match(&text.text[from..to])) {
                continue;
            }
            // The scanner decides where an occurrence counts, as it will once the value is in the vault.
            let scanner = match &exact {
                Some(scanner) => scanner,
                None => {
                    let mut settings = self.book().scanners.settings(&self.0.context, Source::Relayed)?;
                    settings.level = cordon_scanner::Level::Minimal;
                    for (value, (category, rule)) in &values {
                        match category {
                            Category::Secret => {
                                settings.known.push(KnownValue { name: rule.clone(), value: (*value).into() })
                            }
                            _ => settings.remembered.push((*category, (*value).into())),
                        }
                    }
                    exact.insert(Scanner::new(settings))
                }
            };
            findings.extend(scanner.find(text.text.as_bytes()));
            tidy(text.text, findings);
        }
        Ok(())
    }
}

/// Whether hiding a secret wherever it occurs leaves ordinary text alone. `postgres` would not.
fn is_distinctive(value: &str) -> bool {
    let is_mixed =
        value.contains(char::is_alphabetic) && value.contains(|c: char| !c.is_alphabetic() && !"-_. ".contains(c));
    (value.len() >= 6 && is_mixed) || !known::from_variable("PASSWORD", value).is_empty()
}

fn find(scanner: &Scanner, Text { text, key, .. }: &Text<'_>) -> Vec<Finding> {
    let mut findings = scanner.find(text.as_bytes());
    if let Some(key) = key.filter(|_| !text.is_empty() && text.len() <= LONGEST_KEYED && !text.contains('\n')) {
        let (key, quoted) = (serde_json::Value::from(key).to_string(), serde_json::Value::from(*text).to_string());
        let value = key.len() + 4..key.len() + 2 + quoted.len();
        for mut finding in scanner.find(format!("{{{key}: {quoted}}}").as_bytes()) {
            let (start, end) = (finding.span.start.max(value.start), finding.span.end.min(value.end));
            finding.span = match value.len() == text.len() {
                _ if start >= end => continue,
                true => start - value.start..end - value.start,
                false if (start..end) == value => 0..text.len(),
                // Escapes shift the offsets, and what is found in a part of the value was found without the key too.
                false => continue,
            };
            findings.push(finding);
        }
    }
    tidy(text, &mut findings);
    findings
}

/// Leaves the findings in order, on whole characters, and with those that overlap joined.
fn tidy(text: &str, findings: &mut Vec<Finding>) {
    for Finding { span, .. } in findings.iter_mut() {
        *span = text.floor_char_boundary(span.start)..text.ceil_char_boundary(span.end);
    }
    findings.sort_by_key(|finding| finding.span.start);
    findings.dedup_by(|later, earlier| {
        let overlaps = later.span.start < earlier.span.end;
        if overlaps {
            let span = earlier.span.start..earlier.span.end.max(later.span.end);
            if later.category < earlier.category {
                earlier.clone_from(later);
            }
            earlier.span = span;
        }
        overlaps
    });
}

fn replace(
    book: &mut Book,
    texts: &[Text<'_>],
    findings: &[Vec<Finding>],
    literals: Vec<Vec<Literal>>,
    stance: Stance,
    redacted: &mut Redacted,
) -> io::Result<()> {
    let mut changes: Vec<Vec<(Range<usize>, String)>> = vec![Vec::new(); texts.len()];
    // Literals go first, so that no new value takes a name that stands further on.
    for (index, (text, literals)) in texts.iter().zip(literals).enumerate() {
        for Literal { range, name } in literals {
            let next = findings[index].partition_point(|finding| finding.span.end <= range.start);
            if findings[index].get(next).is_none_or(|finding| finding.span.start >= range.end)
                && let Some(placeholder) =
                    book.protect(&name, &text.text.as_bytes()[range.clone()], text.source != Source::Relayed)?
            {
                redacted.tally.literals += 1;
                changes[index].push((range, placeholder));
            }
        }
    }
    let mut secrets = HashMap::new();
    for (index, (Text { text, .. }, mut changes)) in texts.iter().zip(changes).enumerate() {
        for finding in &findings[index] {
            let value = &text.as_bytes()[finding.span.clone()];
            let Some(fingerprint) = book.fingerprint(value)? else { continue };
            if stance == Stance::Monitor {
                redacted.tally.add(finding, value, fingerprint, None);
                continue;
            }
            let placeholder = book.placeholder(finding, value, &fingerprint)?;
            redacted.tally.add(finding, value, fingerprint, Some(&placeholder));
            changes.push((finding.span.clone(), placeholder));
            if finding.category == Category::Secret {
                secrets.entry(secret_id(&fingerprint)).or_insert_with(|| Zeroizing::new(value.to_vec()));
            }
        }
        if !changes.is_empty() {
            changes.sort_by_key(|(range, _)| range.start);
            let (mut changed, mut done) = (String::with_capacity(text.len()), 0);
            for (range, placeholder) in changes {
                changed.extend([&text[done.min(range.start)..range.start], &placeholder]);
                done = range.end;
            }
            redacted.texts[index] = Some(changed + &text[done..]);
        }
    }
    redacted.secrets = Secrets(Arc::new(secrets));
    Ok(())
}
