//! The audit log as the page shows it.

use std::collections::{BTreeMap, HashMap};
use std::io;

use cordon_audit::{ChainKey, Event, Filter, Log, Outcome, Record};
use cordon_store::State;
use serde_json::{Value, json};

/// Every time zone's hours start on a multiple of this.
const QUARTER_HOUR_MS: i64 = 15 * 60 * 1000;
const MAX_ROWS: usize = 5000;
#[rustfmt::skip]
const EVENTS: [Event; 8] = [
    Event::Finding, Event::Decision, Event::Connection, Event::Request, Event::Restore, Event::Finish, Event::Control,
    Event::PauseSkip,
];

pub type Query = HashMap<String, String>;

/// Counts by quarter of an hour and by name. Each record is read once, however often the page asks.
#[derive(Default)]
pub struct Charts {
    last_read: u64,
    findings: BTreeMap<(i64, String), u64>,
    refusals: BTreeMap<(i64, String), u64>,
}

impl Charts {
    /// The counts for the bars that begin at the query's `starts`.
    pub fn draw(&mut self, log: &Log, query: &Query) -> io::Result<Value> {
        if log.newest()?.unwrap_or(0) < self.last_read {
            *self = Self::default();
        }
        log.each(&Filter { after: self.last_read, ..Filter::default() }, |record| {
            self.count(record);
            Ok(())
        })?;
        let starts: Vec<i64> = field(query, "starts").split(',').filter_map(|start| start.parse().ok()).collect();
        let bars = |counts: &BTreeMap<(i64, String), u64>| {
            let mut bars = vec![BTreeMap::<&str, u64>::new(); starts.len()];
            for ((time, name), count) in counts {
                if let Some(bar) = starts.partition_point(|start| start <= time).checked_sub(1) {
                    *bars[bar].entry(name).or_default() += count;
                }
            }
            json!(bars)
        };
        Ok(json!({ "findings": bars(&self.findings), "refusals": bars(&self.refusals) }))
    }

    fn count(&mut self, record: Record) {
        self.last_read = self.last_read.max(record.seq);
        let (counts, name) = match (record.event, record.outcome) {
            (Event::Finding, _) => (&mut self.findings, record.category.unwrap_or_default()),
            (event, Some(Outcome::Blocked)) => (&mut self.refusals, event.name().to_owned()),
            _ => return,
        };
        let count = counts.entry((record.ts - record.ts % QUARTER_HOUR_MS, name)).or_default();
        *count = count.saturating_add(record.occurrences.unwrap_or(1));
    }
}

fn field<'a>(query: &'a Query, name: &str) -> &'a str {
    query.get(name).map_or("", |value| value.trim())
}

pub fn period(query: &Query) -> Filter {
    Filter { since: field(query, "from").parse().ok(), ..Filter::default() }
}

pub fn table(log: &Log, query: &Query) -> io::Result<Value> {
    let limit = field(query, "limit").parse().unwrap_or(MAX_ROWS).min(MAX_ROWS);
    let (search, event, category) =
        (field(query, "search").to_lowercase(), field(query, "event"), field(query, "category"));
    let mentions = |record: &Record| {
        let Record { session_id, rule_id, placeholder, mask, category, tool, command, host, provider, model, .. } =
            record;
        let texts = [session_id, rule_id, placeholder, mask, category, tool, command, host, provider, model];
        texts.into_iter().flatten().any(|text| text.to_lowercase().contains(&search))
    };
    let wanted = |record: &Record| {
        // A finding's row has the count of its repeats.
        record.event != Event::Repeat
            && (event.is_empty() || event == record.event.name())
            && (category.is_empty() || record.category.as_deref() == Some(category))
            && (search.is_empty() || mentions(record))
    };
    let records = log.tail(limit + 1, &period(query), wanted)?;
    let rows: Vec<_> = records.iter().take(limit).map(row).collect();
    Ok(json!({ "rows": rows, "more": records.len() > limit && limit < MAX_ROWS, "events": EVENTS }))
}

fn row(record: &Record) -> Value {
    let details = match record.event {
        Event::Finding => [record.placeholder.clone(), record.mask.clone()],
        Event::Request => [record.provider.clone(), record.model.clone()],
        Event::Control => [record.action.clone(), None],
        _ => [record.tool.clone().or(record.address()), record.command.clone()],
    };
    let numbers = json!({
        "status": record.status, "durationMs": record.duration_ms,
        "restored": record.restored, "repaired": record.repaired, "left": record.left,
    });
    json!({
        "time": record.ts, "event": record.event, "category": record.category, "count": record.count,
        "details": details.into_iter().flatten().collect::<Vec<_>>(), "numbers": numbers,
        "rule": record.rule_id, "session": record.session_id, "outcome": record.outcome,
    })
}

pub fn verify(state: &State) -> io::Result<Value> {
    let keys: Vec<_> = ChainKey::supplied()?.into_iter().chain(ChainKey::local(state)?).collect();
    let verdict = Log::of(state).verify(&keys)?;
    Ok(json!({ "records": verdict.total(), "problem": verdict.problems.first().map(ToString::to_string) }))
}
