//! `audit tail`.

use std::io::{self, BufWriter, Write};
use std::process::ExitCode;
use std::time::Duration;

use cordon_audit::{Event, Record};
use jiff::tz::TimeZone;

use super::Selection;
use crate::cli::printable;

const POLL: Duration = Duration::from_millis(200);

#[derive(clap::Args)]
pub struct Tail {
    #[command(flatten)]
    selection: Selection,
    /// How many records to show
    #[arg(long, short = 'n', value_name = "N", default_value_t = 20)]
    lines: usize,
    /// Go on showing new records
    #[arg(long, short)]
    follow: bool,
    /// Show each record as it is stored
    #[arg(long)]
    json: bool,
}

impl Tail {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let (log, mut filter, zone) = (self.selection.source.log()?, self.selection.filter(), TimeZone::system());
        let (mut out, mut limit) = (BufWriter::new(io::stdout().lock()), self.lines);
        loop {
            let newest = log.newest()?;
            filter.after = log.tail(limit, &filter, |_| true)?.iter().rev().try_fold(
                newest.unwrap_or(filter.after),
                |after, record| {
                    let line = if self.json { serde_json::to_string(record)? } else { describe(record, &zone) };
                    writeln!(out, "{line}").map(|()| after.max(record.seq))
                },
            )?;
            out.flush()?;
            if !self.follow {
                return Ok(ExitCode::SUCCESS);
            }
            while log.newest()? == newest {
                std::thread::sleep(POLL);
            }
            limit = usize::MAX;
        }
    }
}

fn describe(record: &Record, zone: &TimeZone) -> String {
    let number =
        |count: Option<u64>, what: &str| count.filter(|count| *count > 0).map(|count| format!("{count} {what}"));
    let count = if record.event == Event::Repeat { Some(record.count) } else { record.occurrences };
    let details = [
        record.outcome.map(|outcome| outcome.name().to_owned()).or(record.action.clone()),
        record.status.map(|status| format!("exit {status}")),
        record.duration_ms.map(|ms| format!("after {ms} ms")),
        record.tool.clone(),
        record.address(),
        record.provider.clone(),
        record.model.clone(),
        record.category.clone(),
        record.rule_id.clone(),
        record.placeholder.clone().or(record.value_shape.clone()),
        record.mask.clone(),
        count.filter(|count| *count > 1 || record.event == Event::Repeat).map(|count| format!("×{count}")),
        number(record.sent, "B sent"),
        number(record.received, "B received"),
        number(record.restored, "restored"),
        number(record.left, "left"),
        record.first_kept.map(|first| format!("of the records before {first}")),
        record.command.as_ref().map(|command| format!("`{command}`")),
        record.mode.as_ref().map(|mode| format!("({mode})")),
        record.session_id.as_ref().map(|session| format!("session={session}")),
    ];
    let time = zone.to_datetime(record.time()).strftime("%F %T");
    let (purpose, event) = (record.purpose.as_deref().unwrap_or("audit"), record.event.name());
    let details = details.into_iter().flatten().collect::<Vec<_>>().join(" ");
    printable(format!("{:>6}  {time}  {purpose:<7}  {event:<10}  {details}", record.seq).trim_end())
}
