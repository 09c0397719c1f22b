//! `audit tail`, `verify`, `export` and `report`.

mod report;
mod tail;

use std::fs::File;
use std::io::{self, Write};
use std::num::NonZeroU32;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context as _;
use cordon_audit::{ChainKey, Filter, Log};
use cordon_store::State;

use super::output::quiet_if_reader_left;
use crate::cli::{refuse_inside, say};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Read, check or export the audit log
    #[command(subcommand)]
    Audit(Audit),
}

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Audit {
    /// Show the latest records
    Tail(tail::Tail),
    /// Check that no record was changed, removed or reordered; exit 1 if one was
    Verify(Source),
    /// Write the records as CSV
    Export(Export),
    /// Sum up the records, and give the settings that would allow what monitor mode saw
    Report(Selection),
}

#[derive(clap::Args, Default)]
pub struct Source {
    /// A copy of a log's folder [default: your own log]
    #[arg(value_name = "DIR")]
    folder: Option<PathBuf>,
}

#[derive(clap::Args, Default)]
pub struct Selection {
    #[command(flatten)]
    pub source: Source,
    /// Only the last N days
    #[arg(long, value_name = "N")]
    pub days: Option<NonZeroU32>,
    /// Only this session
    #[arg(long, value_name = "ID")]
    pub session: Option<String>,
}

#[derive(clap::Args)]
pub struct Export {
    #[command(flatten)]
    selection: Selection,
    /// Write to this file [default: standard output]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Command {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let Self::Audit(command) = self;
        quiet_if_reader_left(match command {
            Audit::Tail(tail) => tail.run(),
            Audit::Verify(source) => verify(&source),
            Audit::Export(export) => export.run(),
            Audit::Report(selection) => report::run(&selection),
        })
    }
}

impl Source {
    fn log(&self) -> anyhow::Result<Log> {
        match &self.folder {
            Some(folder) => Ok(Log::at(folder)?),
            None => refuse_inside().and_then(|()| Ok(Log::of(&State::locate()?))),
        }
    }
}

impl Selection {
    pub fn filter(&self) -> Filter {
        let now = jiff::Timestamp::now().as_millisecond();
        let since = self.days.map(|days| now - i64::from(days.get()) * 24 * 3600 * 1000);
        Filter { since, session: self.session.clone(), after: 0 }
    }
}

impl Export {
    fn run(self) -> anyhow::Result<ExitCode> {
        let (log, filter) = (self.selection.source.log()?, self.selection.filter());
        note_damage(match &self.output {
            Some(path) => {
                let file = File::options().write(true).create(true).truncate(true).mode(0o600).open(path);
                log.export(&filter, file.with_context(|| format!("cannot write {}", path.display()))?)?
            }
            None => log.export(&filter, io::stdout().lock())?,
        });
        Ok(ExitCode::SUCCESS)
    }
}

fn verify(source: &Source) -> anyhow::Result<ExitCode> {
    let (is_whole, lines) = verdict(source)?;
    writeln!(io::stdout(), "{}", lines.join("\n"))?;
    Ok(if is_whole { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Whether the log is whole, and the lines that say so.
pub fn verdict(source: &Source) -> anyhow::Result<(bool, Vec<String>)> {
    let (log, supplied) = (source.log()?, ChainKey::supplied()?);
    let supplied_id = supplied.as_ref().map(|key| key.id().to_owned());
    // The supplied key alone vouches for a copy.
    let wants_local = supplied.is_none() || source.folder.is_none();
    let local = if wants_local { ChainKey::local(&State::locate()?)? } else { None };
    let verdict = log.verify(&supplied.into_iter().chain(local).collect::<Vec<_>>())?;

    let mut lines: Vec<_> = verdict.problems.iter().map(|problem| format!("broken: {problem}")).collect();
    lines.extend(
        (verdict.unlisted_problems > 0).then(|| format!("broken in {} more places", verdict.unlisted_problems)),
    );
    let under_supplied = supplied_id.map(|id| verdict.records.get(&id).copied().unwrap_or(0));
    if lines.is_empty() && under_supplied == Some(0) {
        lines.push("broken: no record was written under CORDON_AUDIT_KEY".to_owned());
    }
    let is_whole = lines.is_empty();
    if is_whole {
        let last = verdict.last.as_ref().map(|(seq, hash)| format!("; the last is {seq}, with the hash {hash}"));
        lines.push(format!("intact: {} records{}", verdict.total(), last.unwrap_or_default()));
    }
    if let Some(count) = under_supplied.filter(|count| is_whole && *count < verdict.total()) {
        lines.push(format!("note: {count} are under CORDON_AUDIT_KEY, and the rest under this machine's key"));
    }
    if is_whole && verdict.is_torn {
        lines.push("note: a crash left the last line unfinished; the next record will take its place".to_owned());
    }
    Ok((is_whole, lines))
}

fn note_damage(lines: u64) {
    if lines > 0 {
        say(format_args!("damaged lines left out: {lines}; `cordon audit verify` names them"));
    }
}
