//! `audit report`.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::process::ExitCode;

use cordon_audit::{Counter, Event, Outcome, Summary};
use cordon_policy::config::Fingerprint;
use cordon_policy::network::HostRule;
use jiff::tz::TimeZone;
use serde_json::{Value, json};

use super::{Selection, note_damage};
use crate::cli::printable;

/// The rows of a table, the most frequent first.
const ROWS: usize = 25;

pub fn run(selection: &Selection) -> anyhow::Result<ExitCode> {
    let summary = selection.source.log()?.summary(&selection.filter())?;
    let lines = [totals(&summary), tables(&summary), allowances(&summary)].concat();
    writeln!(io::stdout(), "{}", lines.iter().map(printable).collect::<Vec<_>>().join("\n"))?;
    note_damage(summary.damaged);
    Ok(ExitCode::SUCCESS)
}

fn totals(summary: &Summary) -> Vec<String> {
    let Some((first, last)) = summary.period else { return vec!["There are no records.".to_owned()] };
    let [first, last] = [first, last].map(|time| TimeZone::system().to_datetime(time).strftime("%F %R").to_string());
    let count = |event| summary.events.get(&event).copied().unwrap_or(0);
    let (started, finished) = (count(Event::Start), count(Event::Finish));
    let counts = [
        (started.max(finished), "runs"),
        (summary.failed_runs, "runs with an exit status other than 0"),
        (started.saturating_sub(finished), "runs still going, or killed"),
        (count(Event::PauseSkip), "checks skipped during a pause"),
        (count(Event::Restore), "texts in which placeholders were restored"),
        (summary.earlier_findings, "more occurrences of values first seen before this period"),
    ];
    let counts = counts.into_iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!("{count:>9}  {what}"));
    [format!("{} records from {first} to {last}", summary.events.values().sum::<u64>())]
        .into_iter()
        .chain(counts)
        .collect()
}

fn tables(summary: &Summary) -> Vec<String> {
    let row = |outcome: &Outcome, first: &str, second: &str| format!("{:<9} {first} {second}", outcome.name());
    [
        table("Decisions", &summary.decisions, |(outcome, rule, tool)| {
            row(outcome, tool, &if rule.is_empty() { "as no rule matched".to_owned() } else { format!("by {rule}") })
        }),
        table("Findings", &summary.findings, |(outcome, category, rule)| row(outcome, category, rule)),
        table("Connections", &summary.connections, |(outcome, address)| row(outcome, address, "")),
        table("Model requests", &summary.requests, |(outcome, provider, model)| row(outcome, provider, model)),
        table("The user's controls", &summary.controls, String::clone),
    ]
    .concat()
}

fn table<K>(title: &str, counter: &Counter<K>, label: impl Fn(&K) -> String) -> Vec<String> {
    let mut rows: Vec<_> = counter.counts.iter().map(|(key, count)| (*count, label(key))).collect();
    if rows.is_empty() {
        return Vec::new();
    }
    rows.sort_by_key(|(count, _)| std::cmp::Reverse(*count));
    let others = rows.drain(ROWS.min(rows.len())..).fold(counter.others, |sum, (count, _)| sum.saturating_add(count));
    rows.extend((others > 0).then(|| (others, "others".to_owned())));
    let rows = rows.into_iter().map(|(count, label)| format!("{count:>9}  {}", label.trim_end()));
    [String::new(), title.to_owned()].into_iter().chain(rows).collect()
}

/// YAML to paste into a configuration file. A command chose these names, so each is quoted, and none is a pattern.
fn allowances(summary: &Summary) -> Vec<String> {
    let sections = [
        (&["rules:"][..], rules(summary)),
        (&["network:", "  allow:"], hosts(summary)),
        (&["allowlist:", "  fingerprints:"], values(summary)),
    ];
    let mut lines = Vec::new();
    for (keys, entries) in sections.into_iter().filter(|(_, entries)| !entries.is_empty()) {
        let comment = if entries.iter().all(|entry| entry.starts_with('#')) { "# " } else { "" };
        lines.extend(keys.iter().map(|key| format!("{comment}{key}")));
        lines.extend(entries.iter().map(|entry| format!("{}{entry}", "  ".repeat(keys.len()))));
    }
    if !lines.is_empty() {
        let advice =
            "# To allow what monitor mode saw, add these lines to your configuration. Keep only those you mean.";
        lines.splice(..0, [String::new(), advice.to_owned()]);
    }
    lines
}

fn rules(summary: &Summary) -> BTreeSet<String> {
    let is_plain = |tool: &str| tool.chars().all(|c| c.is_alphanumeric() || "_-.:".contains(c));
    let observed = summary.decisions.counts.keys().filter(|(outcome, ..)| *outcome == Outcome::Observed);
    let entries = observed.filter_map(|(_, rule, tool)| match &rule[..] {
        "unreadable-call" | "evaluation-error" => None,
        "defaultDecision" => is_plain(tool).then(
            || json!({"id": format!("allow-{tool}"), "action": "allow", "priority": -1000, "match": {"tools": [tool]}}),
        ),
        _ => Some(json!({"id": rule, "action": "deny", "enabled": false})),
    });
    entries.map(|entry| format!("- {entry}")).collect()
}

fn hosts(summary: &Summary) -> BTreeSet<String> {
    let is_plain = |address: &str| {
        let is_preset = !address.contains(['.', ':']);
        !is_preset
            && address.chars().all(|c| c.is_ascii_alphanumeric() || "._-:[]".contains(c))
            && serde_json::from_value::<HostRule>(address.into()).is_ok()
    };
    let entries = summary.connections.counts.keys().filter(|(_, address)| is_plain(address));
    let entries = entries.filter_map(|(outcome, address)| {
        let host = address.rsplit_once(':').map_or(&address[..], |(host, _)| host);
        // A blocked address or bare name may be this machine's own, or a cloud's metadata service.
        let is_name = host.rsplit_once('.').is_some_and(|(_, end)| {
            end.starts_with(char::is_alphabetic) && !["internal", "local", "localhost"].contains(&end)
        });
        match outcome {
            Outcome::Blocked if !is_name => Some(format!("# - {}", Value::from(&address[..]))),
            Outcome::Blocked | Outcome::Observed => Some(format!("- {}", Value::from(&address[..]))),
            _ => None,
        }
    });
    entries.collect()
}

fn values(summary: &Summary) -> BTreeSet<String> {
    let valid =
        summary.observed_values.counts.iter().filter(|((.., text), _)| Fingerprint::try_from(text.clone()).is_ok());
    valid
        .map(|((rule, shape, fingerprint), count)| format!("- \"{fingerprint}\"  # {rule}, {shape}, ×{count}"))
        .collect()
}
