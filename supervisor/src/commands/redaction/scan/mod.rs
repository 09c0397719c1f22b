//! `scan`.

mod git;
mod report;
mod walk;

use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use cordon_guard::redaction::{Level, Located, Locator, Redaction};
use encoding_rs_io::DecodeReaderBytesBuilder;
use indicatif::{ProgressBar, ProgressStyle};

use self::report::Format;
use super::{level_flag, redaction};
use crate::cli::{FAILED, Place, say};

/// A file's further findings are only counted, so a data dump cannot exhaust memory.
const LISTED_PER_FILE: usize = 10_000;

#[derive(clap::Args)]
pub struct Scan {
    /// Files and folders, or `-` for standard input [default: the current folder]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Scan what the next commit would add or change, as it is staged
    #[arg(long, conflicts_with = "no_ignore")]
    staged: bool,
    /// Also scan the files that git ignores
    #[arg(long)]
    no_ignore: bool,
    /// How much to look for: minimal, balanced or aggressive [default: balanced]
    #[arg(long)]
    level: Option<Level>,
    /// How to print the findings. No format shows a value
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    #[command(flatten)]
    place: Place,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Target {
    path: PathBuf,
    /// The id of its staged content, which is read in place of the file.
    blob: Option<String>,
}

/// A file with something to report.
struct Scanned<'a> {
    path: &'a Path,
    findings: Vec<Located>,
    unlisted: usize,
    failure: Option<String>,
}

impl Scan {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let context = self.place.load(None, level_flag(self.level))?;
        let (mut targets, mut failures) = match self.staged {
            true => (git::staged(&self.paths)?, Vec::new()),
            false => walk::files(&self.paths, !self.no_ignore),
        };
        targets.sort_unstable();
        targets.dedup();
        let scanned = scan_all(&targets, &redaction(&context)?)?;
        failures.extend(scanned.iter().filter_map(|file| file.failure.clone()));

        let mut out = BufWriter::new(io::stdout().lock());
        self.format.write(&scanned, targets.len(), &failures, &mut out)?;
        out.flush()?;
        failures.iter().for_each(say);
        let total: usize = scanned.iter().map(|file| file.findings.len() + file.unlisted).sum();
        if total > 0 {
            let files = scanned.iter().filter(|file| !file.findings.is_empty()).count();
            say(format_args!(
                "{total} finding{} in {files} of {} files; remove each, or if it is harmless list it under \
                 `allowlist` in the configuration",
                if total == 1 { "" } else { "s" },
                targets.len()
            ));
        }
        Ok(ExitCode::from(if failures.is_empty() { u8::from(total > 0) } else { FAILED }))
    }
}

fn scan_all<'a>(targets: &'a [Target], redaction: &Redaction) -> anyhow::Result<Vec<Scanned<'a>>> {
    // It draws only on a terminal.
    let bar = ProgressBar::new(targets.len() as u64);
    bar.set_style(ProgressStyle::with_template("cordon: {wide_bar} {human_pos}/{human_len} files, {eta} left")?);
    let next = AtomicUsize::new(0);
    let work = || {
        let (mut locator, mut blobs, mut scanned) = (redaction.locator()?, git::Blobs::default(), Vec::new());
        while let Some(target) = targets.get(next.fetch_add(1, Ordering::Relaxed)) {
            let file = scan(target, &mut locator, &mut blobs);
            scanned.extend(Some(file).filter(|file| !file.findings.is_empty() || file.failure.is_some()));
            bar.inc(1);
        }
        anyhow::Ok(scanned)
    };
    let threads = thread::available_parallelism().map_or(1, usize::from).min(targets.len().div_ceil(4));
    let shares = thread::scope(|scope| {
        let helpers: Vec<_> = (1..threads).map(|_| scope.spawn(work)).collect();
        let theirs = helpers.into_iter().map(|helper| helper.join().expect("a panic ends the process"));
        [work()].into_iter().chain(theirs).collect::<Result<Vec<_>, _>>()
    });
    bar.finish_and_clear();
    let mut scanned: Vec<_> = shares?.into_iter().flatten().collect();
    scanned.sort_by_key(|file| file.path);
    Ok(scanned)
}

fn scan<'a>(target: &'a Target, locator: &mut Locator, blobs: &mut git::Blobs) -> Scanned<'a> {
    let (path, mut findings, mut unlisted) = (&target.path, Vec::new(), 0);
    let mut locate = |input: &mut dyn Read| {
        // UTF-16 with a byte order mark, as Windows tools write it, is decoded. All else passes as it is.
        let input = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input);
        let keep = |found| if findings.len() < LISTED_PER_FILE { findings.push(found) } else { unlisted += 1 };
        locator.locate(input, keep).map_err(io::Error::other)
    };
    let result = match &target.blob {
        Some(id) => blobs.read(id, locate),
        None if path == Path::new("-") => locate(&mut io::stdin().lock()),
        None => File::open(path).and_then(|mut file| locate(&mut file)),
    };
    let failure = result.err().map(|error| format!("cannot read {}: {error}", path.display()));
    Scanned { path, findings, unlisted, failure }
}
