//! `redact` and `restore`.

use std::fs::File;
use std::io::{self, Seek, Write};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context as _;
use clap::builder::NonEmptyStringValueParser;
use cordon_guard::Stance;
use cordon_guard::record::{Direction, Recorder};
use cordon_guard::redaction::{Counts, Destination, Level, Pause, Redaction, Restorer, Source, Stream, Tally};

use super::input::{Input, widen};
use super::{level_flag, redaction};
use crate::cli::{FAILED, Place, refuse_inside, say};

const IDLE_MS: u16 = 500;

#[derive(clap::Args)]
struct Filter {
    /// The file to read [default: standard input]
    file: Option<PathBuf>,
    /// How much to look for: minimal, balanced or aggressive [default: balanced]
    #[arg(long)]
    level: Option<Level>,
    /// The conversation whose placeholders these are. Without one, personal data cannot be restored
    #[arg(long, value_name = "ID", env = "CORDON_SESSION", value_parser = NonEmptyStringValueParser::new())]
    session: Option<String>,
    #[command(flatten)]
    place: Place,
}

#[derive(clap::Args)]
pub struct Redact {
    #[command(flatten)]
    filter: Filter,
}

#[derive(clap::Args)]
pub struct Restore {
    #[command(flatten)]
    filter: Filter,
    /// Write to this file, which only you can read. An existing one is replaced only if no placeholder is left
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Redact {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let Filter { file, level, session, place } = self.filter;
        let context = place.load(session, level_flag(level))?;
        let mut input = Input::open(file.as_deref())?;
        match context.stance()? {
            Stance::Enforce => {}
            Stance::Monitor => say("nothing is redacted in monitor mode"),
            Stance::Paused => say("nothing is redacted during a pause; the user can end it with `cordon resume`"),
            Stance::Bypass => say("nothing is redacted in this workspace, whose policy is `bypass`"),
        }
        let redaction = redaction(&context)?;
        let (recorder, mut total) = (Recorder::beside(&redaction, "redact"), Tally::default());
        // A filter that found nothing leaves no record, unless the log has to be shown to work before a byte passes.
        let is_run = context.config.audit.required;
        if is_run {
            recorder.start(&["redact"])?;
        }
        let mut record = || {
            let tally = redaction.take_tally();
            recorder.findings(&tally, Direction::Output).map(|()| total.absorb(tally))
        };
        let result = redact(&mut input, redaction.stream(Source::Relayed), &mut standard_output()?, &mut record);
        redaction.take_notes().iter().for_each(say);
        record()?;
        if is_run {
            recorder.finish(if result.is_ok() { 0 } else { FAILED }, &Tally::default())?;
        }
        result?;
        total.closing_line().inspect(|line| say(line));
        Ok(ExitCode::SUCCESS)
    }
}

/// Calls `on_idle` when the writer falls silent, since behind `tail -f` the end may never come.
fn redact(
    input: &mut Input,
    mut stream: Stream,
    output: &mut File,
    mut on_idle: impl FnMut() -> io::Result<()>,
) -> anyhow::Result<()> {
    let mut out = Vec::new();
    loop {
        let (mut result, is_done) = match input.read()? {
            Some(piece) => (stream.push(piece, &mut out), false),
            None => (stream.finish(&mut out), true),
        };
        let has_paused = !is_done && input.is_silent_for(0);
        if has_paused {
            result = result.and_then(|()| stream.pause(Pause::Pipe, &mut out));
        }
        output.write_all(&out).context("cannot write the output")?;
        out.clear();
        result?;
        if is_done {
            return Ok(());
        }
        if has_paused && input.is_silent_for(IDLE_MS) {
            on_idle()?;
        }
    }
}

impl Restore {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        refuse_inside()?;
        let Filter { file, level, session, place } = self.filter;
        anyhow::ensure!(session.is_some(), "placeholders belong to a session; pass --session ID, as for `redact`");
        let context = place.load(session, level_flag(level))?;
        let mut input = Input::open(file.as_deref())?;
        let redaction = Redaction::new(&context, context.config.levels.output, Vec::new());
        let restorer = redaction.restoration().stream(Destination::User);
        let result = match &self.output {
            Some(path) => restore_to_file(&mut input, restorer, path),
            None => restore(&mut input, restorer, &mut standard_output()?),
        };
        redaction.take_notes().iter().for_each(say);
        let counts = result?;
        what_is_left(counts).into_iter().for_each(say);
        Recorder::new(&context, "restore").restoration(counts)?;
        Ok(ExitCode::SUCCESS)
    }
}

fn restore(input: &mut Input, mut restorer: Restorer, output: &mut impl Write) -> anyhow::Result<Counts> {
    let mut out = Vec::new();
    while let Some(piece) = input.read()? {
        restorer.push(piece, &mut out)?;
        output.write_all(&out).context("cannot write the output")?;
        out.clear();
    }
    restorer.finish(&mut out)?;
    output.write_all(&out).context("cannot write the output")?;
    Ok(restorer.counts())
}

/// The file is replaced in one step, so it may be the input, and an old file's wider permissions do not carry over.
fn restore_to_file(input: &mut Input, restorer: Restorer, path: &Path) -> anyhow::Result<Counts> {
    let unwritable = || format!("cannot write {}", path.display());
    let existing = std::fs::symlink_metadata(path).ok();
    anyhow::ensure!(existing.as_ref().is_none_or(|meta| meta.is_file()), "{} is not a regular file", path.display());
    let folder = std::path::absolute(path)?.parent().map(Path::to_owned).unwrap_or_default();
    // It has no name while it waits for input, so a kill leaves no personal data lying about.
    let mut draft = tempfile::tempfile_in(&folder).with_context(unwritable)?;
    let counts = restore(input, restorer, &mut draft)?;
    if let Some(left) = what_is_left(counts).filter(|_| existing.is_some()) {
        anyhow::bail!("{left}; {} was left as it is, so that they replace no real value", path.display());
    }
    let mut publish = || {
        let mut file = tempfile::NamedTempFile::new_in(&folder)?;
        draft.rewind()?;
        io::copy(&mut draft, file.as_file_mut())?;
        file.as_file().sync_all()?;
        file.persist(path).map_err(io::Error::from)
    };
    publish().map(|_| counts).with_context(unwritable)
}

fn what_is_left(Counts { unknown, withheld, .. }: Counts) -> Option<String> {
    let causes = [(unknown, "secret or unknown to this session"), (withheld, "inside a URL")];
    let causes = causes.iter().filter(|(count, _)| *count > 0).map(|(count, cause)| format!("{count} {cause}"));
    (unknown + withheld > 0).then(|| format!("placeholders not restored: {}", causes.collect::<Vec<_>>().join(", ")))
}

/// Unbuffered, since the standard handle would search every piece for its last line.
fn standard_output() -> io::Result<File> {
    io::stdout().as_fd().try_clone_to_owned().map(File::from).inspect(widen)
}
