//! Totals over a log.

use std::collections::BTreeMap;
use std::io;

use crate::{Event, Filter, Log, Outcome, Record};

/// A command can invent any number of host names, so each table has a bound.
const MOST_KEYS: usize = 1000;

/// Counts by key. What comes after the first thousand keys is only added up.
#[derive(Debug)]
pub struct Counter<K> {
    pub counts: BTreeMap<K, u64>,
    pub others: u64,
}

#[derive(Debug, Default)]
pub struct Summary {
    /// Records of each kind.
    pub events: BTreeMap<Event, u64>,
    /// The times of the first and the last.
    pub period: Option<(jiff::Timestamp, jiff::Timestamp)>,
    /// Runs whose exit status was not 0.
    pub failed_runs: u64,
    /// By outcome, rule and tool. The rule is empty if none matched.
    pub decisions: Counter<(Outcome, String, String)>,
    /// Occurrences by outcome, category and rule.
    pub findings: Counter<(Outcome, String, String)>,
    /// Further occurrences of values whose own record is older than the period.
    pub earlier_findings: u64,
    /// Occurrences of what monitor mode left in place, by rule, shape and fingerprint.
    pub observed_values: Counter<(String, String, String)>,
    /// By outcome and address.
    pub connections: Counter<(Outcome, String)>,
    /// By outcome, provider and model.
    pub requests: Counter<(Outcome, String, String)>,
    /// By command.
    pub controls: Counter<String>,
    /// Lines that are no record.
    pub damaged: u64,
}

impl<K> Default for Counter<K> {
    fn default() -> Self {
        Self { counts: BTreeMap::new(), others: 0 }
    }
}

impl<K: Ord> Counter<K> {
    fn add(&mut self, key: K, count: u64) {
        let has_room = self.counts.len() < MOST_KEYS || self.counts.contains_key(&key);
        let sum = if has_room { self.counts.entry(key).or_default() } else { &mut self.others };
        *sum = sum.saturating_add(count);
    }
}

impl Log {
    pub fn summary(&self, filter: &Filter) -> io::Result<Summary> {
        let mut summary = Summary::default();
        summary.damaged = self.each(filter, |record| {
            summary.add(record);
            Ok(())
        })?;
        Ok(summary)
    }
}

impl Summary {
    fn add(&mut self, record: Record) {
        *self.events.entry(record.event).or_default() += 1;
        self.period = Some((self.period.map_or(record.time(), |(first, _)| first), record.time()));
        let (outcome, address) = (record.outcome.unwrap_or(Outcome::Allowed), record.address());
        let text = Option::<String>::unwrap_or_default;
        match record.event {
            Event::Finish => self.failed_runs += u64::from(record.status != Some(0)),
            Event::Decision => self.decisions.add((outcome, text(record.rule_id), text(record.tool)), 1),
            Event::Finding => {
                let rule = text(record.rule_id);
                if let Some(fingerprint) = record.value_fp.filter(|_| outcome == Outcome::Observed) {
                    self.observed_values.add((rule.clone(), text(record.value_shape), fingerprint), record.count);
                }
                self.findings.add((outcome, text(record.category), rule), record.count);
            }
            Event::Repeat => self.earlier_findings = self.earlier_findings.saturating_add(record.count),
            Event::Connection => self.connections.add((outcome, text(address)), record.count.max(1)),
            Event::Request => self.requests.add((outcome, text(record.provider), text(record.model)), 1),
            Event::Control => self.controls.add(text(record.action), 1),
            _ => {}
        }
    }
}
