//! `cordon run`: check, confine, scan.

mod ending;
pub mod flags;
mod gateway;
mod hints;
mod input;
mod limits;
mod output;
mod relay;
mod report;
mod terminal;
mod unreached;
mod wiring;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context as _, bail, ensure};
use cordon_guard::decide::{Call, Checkpoint, Decider};
use cordon_guard::record::Recorder;
use cordon_guard::redaction::{Redaction, Source};
use cordon_guard::{Context, Options};
use cordon_limits::{Gauge, Resource};
use cordon_plan::environment::{Environment, INSIDE};
use cordon_shim::process::Signals;
use cordon_shim::{Command, Exit, MARKER, Stage};
use cordon_store::State;
use cordon_store::state::expand_home;
use rustix::fs::Mode;
use rustix::process::umask;

use self::hints::Evidence;
use self::limits::{Allowance, KILLED, Signs};
use self::relay::{Outcome, Relay};
use self::report::{Report, ReportFile};
pub use self::wiring::OwnStreams;
use self::wiring::Wiring;
use crate::cli::{FAILED, say};
use crate::session::keeper::{Keeper, borrowed};
use crate::session::protocol::Ask;
use crate::session::{Address, Joining, Link, build};

const TIMED_OUT: u8 = 124;
const REFUSED: u8 = 126;
const NOT_FOUND: u8 = 127;
const MAX_SESSION_ID: usize = 256;

#[derive(Default)]
pub struct Request {
    pub argv: Vec<OsString>,
    /// With `cwd`, the command starts exactly there or not at all.
    pub options: Options,
    pub report: Option<PathBuf>,
    /// Whether Cordon chose the shell that `argv` starts with, and may choose again for another system tree.
    pub any_shell: bool,
    /// The text of the file that `argv` runs, for the rules to judge.
    pub script: Option<String>,
    /// The user, or the rules, have already passed this command.
    pub approved: bool,
    /// No sandbox: the user let this command out. It is still scanned and audited.
    pub unconfined: bool,
    /// The model provider of whole-agent mode.
    pub gateway: Option<String>,
    /// The caller has restored the placeholders in `argv`, whose quoting only it knows.
    pub restored: bool,
    /// A sandbox to itself: the session gives only its vault.
    pub alone: bool,
}

/// The rules do not allow the command.
#[derive(Debug)]
pub struct Refused(String);

impl std::fmt::Display for Refused {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for Refused {}

/// The exit status for an error.
pub fn status_of(error: &anyhow::Error) -> u8 {
    if error.is::<Refused>() { REFUSED } else { FAILED }
}

/// Agents write for bash. A system without it gets `sh`.
pub fn shell() -> OsString {
    let has_bash = Path::new("/bin/bash").exists()
        || std::env::var_os("PATH").iter().flat_map(std::env::split_paths).any(|it| it.join("bash").exists());
    if has_bash { "bash" } else { "sh" }.into()
}

pub fn script_argv(script: OsString) -> Vec<OsString> {
    vec![shell(), "-c".into(), script]
}

/// Runs a command on this process's own streams, and returns its exit status.
pub fn run(mut request: Request) -> anyhow::Result<u8> {
    let file = request.report.take().as_deref().map(ReportFile::new).transpose()?;
    let mut report = Report::default();
    let status = Job::prepare(request).and_then(|job| {
        let gauge = file.as_ref().map(|_| Gauge::start(job.link.ready.init)).transpose()?;
        let status = job.run_reporting(OwnStreams::default(), &mut report);
        report.peak_memory_bytes = gauge.map_or(0, Gauge::finish).max(report.peak_memory_bytes);
        status
    });
    report.exit_code = status.as_ref().map_or_else(status_of, |status| *status);
    report.error = status.as_ref().err().map(|error| format!("{error:#}"));
    file.map(|file| file.write(report)).transpose()?;
    status
}

/// A sandbox that gets ready while the rules are consulted.
enum Coming {
    Own(build::Begun),
    Session(Joining),
}

/// A command whose sandbox is ready.
pub struct Job {
    pub context: Context,
    pub redaction: Redaction,
    pub environment: Environment,
    argv: Vec<OsString>,
    cwd: PathBuf,
    confined: bool,
    signals: Signals,
    link: Link,
    _vault: Option<gateway::PassingVault>,
}

impl Job {
    /// The calling process must have one thread. From here on its signals are meant for the command.
    pub fn prepare(request: Request) -> anyhow::Result<Self> {
        let Request {
            mut argv,
            mut options,
            any_shell,
            script,
            approved,
            unconfined,
            restored,
            alone,
            gateway: upstream,
            ..
        } = request;
        let is_nested = std::env::var_os(INSIDE).is_some() && Path::new(MARKER).exists();
        let confined = !unconfined && !is_nested;
        options.session = options.session.filter(|id| !id.is_empty());
        // A gateway must not serve other commands, so its sandbox is never a shared one.
        let session = options.session.clone().filter(|_| confined && !alone && upstream.is_none());
        let has_named_workspace = options.workspace.is_some();
        if let Some(id) = &session {
            ensure!(id.len() <= MAX_SESSION_ID, "a session ID may have at most {MAX_SESSION_ID} bytes");
            options.workspace = fixed_workspace(id, options.workspace)?;
        }
        let context = Context::load(&options)?;
        context.notes.iter().for_each(say);
        upstream.iter().try_for_each(|_| gateway::check(confined, &context))?;
        let terminal = wiring::has_terminal();
        let coming = match session {
            Some(id) => Coming::Session(Joining::begin(id, &context, &options, terminal)?),
            // PID 1 is a copy of this process, so it starts before any secret is read.
            None => Coming::Own(build::begin(confined.then_some(&context.config))?),
        };
        let cwd = starting_folder(&context, options.cwd.as_deref(), has_named_workspace && confined)?;
        if is_nested {
            say(
                "this is already inside a sandbox, whose limits on files, network and resources are the ones that apply; \
                 this run adds only its rules, its time limit and scanning",
            );
        }

        if let Some(tree) =
            context.config.sandbox.rootfs.as_ref().filter(|_| confined && any_shell && argv[0] == shell())
        {
            let has = |folder| expand_home(tree).join(folder).join("bash").symlink_metadata().is_ok();
            argv[0] = if ["usr/bin", "bin", "usr/local/bin"].into_iter().any(has) { "bash" } else { "sh" }.into();
        }
        let level = context.config.levels.output;
        if context.session.is_some() && !restored {
            Redaction::new(&context, level, Vec::new()).restoration().argv(&mut argv)?;
        }
        if !approved {
            let decider = Decider::new(&context, Checkpoint::Run)?;
            decider.notes().iter().for_each(say);
            let call = script.map_or_else(|| Call::argv(&argv, &cwd), |script| Call::script(&script, &cwd));
            if let Some(refusal) = decider.decide(&call).refusal() {
                bail!(Refused(refusal));
            }
        }
        let mut environment = match confined {
            true => Environment::inherit(&context.config.env, &context.workspace)?,
            false => Environment { variables: std::env::vars_os().collect(), ..Default::default() },
        };
        if confined {
            crate::session::network::set_variables(&mut environment, &context.config);
            environment.enter(&cwd);
        }
        let mut known = cordon_plan::secrets::of_user(&context.config.env);

        let mut way = None;
        let (signals, mut link) = match coming {
            Coming::Own(nascent) => {
                let built = if confined { build::confined(nascent, &context)? } else { build::unconfined(nascent)? };
                let (signals, mut keeper) = (relay::catch_signals()?, Keeper::new(built, &context)?);
                way = upstream.map(|upstream| gateway::Way::open(upstream, &mut keeper.network)).transpose()?;
                (signals, Link::to_own(keeper, terminal)?)
            }
            Coming::Session(joining) => {
                let link = joining.finish()?;
                (relay::catch_signals()?, link)
            }
        };
        known.append(&mut link.ready.known);
        if !confined {
            known.extend(cordon_guard::known::lookout(&context).iter().flat_map(|lookout| lookout.known_values()));
        }
        let _vault = way.map(|way| way.serve(&context, &known, &mut environment)).transpose()?.flatten();
        let redaction = Redaction::new(&context, level, known);
        Ok(Self { context, redaction, environment, argv, cwd, confined, signals, link, _vault })
    }

    /// Returns the exit status.
    pub fn run(self, own: OwnStreams) -> anyhow::Result<u8> {
        self.run_reporting(own, &mut Report::default())
    }

    fn run_reporting(mut self, own: OwnStreams, report: &mut Report) -> anyhow::Result<u8> {
        let (recorder, began) = (Recorder::beside(&self.redaction, "run"), Instant::now());
        recorder.start(&self.argv)?;
        let mut outcome = self.attend(own)?;
        report.wall_seconds = began.elapsed().as_secs_f64();
        report.enforced = Some(self.link.ready.enforced);
        let status = self.conclude(&mut outcome, report);

        let tally = self.redaction.take_tally();
        report.findings = tally.counts().into_iter().map(|(category, count)| (category.name(), count)).collect();
        report.notes =
            [outcome.notes, self.redaction.take_notes(), tally.closing_line().into_iter().collect()].concat();
        if outcome.interrupted.is_none() {
            report.notes.iter().for_each(say);
        }
        recorder.finish(status.as_ref().map_or_else(status_of, |status| *status), &tally)?;
        status
    }

    fn attend(&mut self, own: OwnStreams) -> anyhow::Result<Outcome> {
        let mut wiring =
            Wiring::new(own, std::mem::take(&mut self.link.terminal)).context("cannot set up the command's streams")?;
        let mask = umask(Mode::from(0o077));
        umask(mask);
        let command = Command {
            argv: self.argv.clone(),
            environment: self.environment.entries(),
            cwd: (&self.cwd).into(),
            umask: mask.bits(),
            ignored_signals: relay::ignored_signals(),
            streams: wiring.streams,
            terminal: wiring.controlling,
        };
        // If the keeper has gone, the relay will hear why.
        let _ = self.link.channel.send(&Ask::Start(command), &borrowed(&std::mem::take(&mut wiring.passed)));
        let timeout = self.context.config.limits.timeout.map(|timeout| timeout.0);
        let allowance = Allowance::new(&self.context.config.limits);
        Relay::new(&self.link.channel, &self.redaction, &mut wiring, allowance)?.attend(&self.signals, timeout)
    }

    /// The exit status. Adds to the notes what the command ran into.
    fn conclude(&self, outcome: &mut Outcome, report: &mut Report) -> anyhow::Result<u8> {
        let tmp_full = matches!(outcome.exit, Some(Exit::Finished { scratch_full: true, .. }));
        let status = match (outcome.failure.take(), outcome.exit.take()) {
            // The largest process was PID 1.
            (Some(_), None) if outcome.reached.contains(&Resource::Memory) => KILLED,
            (Some(failure), _) => return Err(failure),
            (None, None) => bail!("the command's end is unknown"),
            (None, Some(Exit::NotStarted(error))) if error.stage == Stage::Mounts => bail!(
                "the sandbox does not have the folder {}; its workspace is {}, so change to that{}",
                self.cwd.display(),
                self.context.workspace.display(),
                self.context
                    .session
                    .as_ref()
                    .map(|id| format!(", or use another session than {id}"))
                    .unwrap_or_default()
            ),
            (None, Some(Exit::NotStarted(error))) => {
                outcome.tails.push(error.to_string().into_bytes());
                outcome.notes.push(self.redaction.text(&error.to_string(), Source::Output)?.into_owned());
                if error.errno == Some(libc::ENOENT) { NOT_FOUND } else { REFUSED }
            }
            (None, Some(Exit::Finished { status, cpu, peak_bytes, .. })) => {
                (report.cpu_seconds, report.peak_memory_bytes) = (cpu.as_secs_f64(), peak_bytes);
                status
            }
        };
        let status = if outcome.output_spent { KILLED } else { status };
        let signs = Signs {
            limits: &self.context.config.limits,
            enforced: &self.link.ready.enforced,
            workspace: &self.context.workspace,
            reached: &outcome.reached,
            output_spent: outcome.output_spent,
            tmp_full,
            complaints: if status == 0 { &[] } else { &outcome.tails },
        };
        let (names, notes): (Vec<_>, Vec<_>) = signs.read().into_iter().unzip();
        report.limit = names.first().copied().filter(|_| status != 0);
        outcome.notes.extend(notes);
        if let Some(timeout) = self.context.config.limits.timeout.filter(|_| outcome.timed_out) {
            report.limit = Some("timeout");
            outcome
                .notes
                .push(format!("the command was ended at its time limit of {timeout}; --timeout sets a longer one"));
            return Ok(TIMED_OUT);
        }
        let (context, tails, withheld) = (&self.context, &outcome.tails, &self.environment.withheld);
        let evidence = Evidence { context, cwd: &self.cwd, argv: &self.argv, tails, withheld, failed: status != 0 };
        outcome.notes.extend(self.confined.then(|| evidence.hint()).flatten());
        Ok(outcome.interrupted.map_or(status, |signal| 128 + signal.as_raw() as u8))
    }
}

/// A session's first command fixes its workspace.
fn fixed_workspace(id: &str, named: Option<PathBuf>) -> anyhow::Result<Option<PathBuf>> {
    let Some(fixed) = Address::of(&State::locate()?, id).workspace()? else { return Ok(named) };
    ensure!(
        named.is_none_or(|named| named.canonicalize().is_ok_and(|named| named == fixed))
            && fixed.canonicalize().is_ok_and(|real| real == fixed),
        "session {id} belongs to the workspace {}; use another session, or the user can run `cordon session stop {id}`",
        fixed.display()
    );
    Ok(Some(fixed))
}

/// A named workspace is where the command starts if the current folder is none that the sandbox shows.
fn starting_folder(context: &Context, chosen: Option<&Path>, has_named_workspace: bool) -> anyhow::Result<PathBuf> {
    if let Some(folder) = chosen {
        return Ok(folder.canonicalize().or_else(|_| std::path::absolute(folder))?);
    }
    let (current, paths) = (std::env::current_dir(), &context.config.paths);
    let is_shown = |current: &PathBuf| {
        let mut granted = paths
            .read
            .iter()
            .chain(&paths.write)
            .filter_map(|path| context.workspace.join(expand_home(path)).canonicalize().ok());
        current.starts_with(&context.workspace) || granted.any(|tree| current.starts_with(tree))
    };
    if has_named_workspace && !current.as_ref().is_ok_and(is_shown) {
        return Ok(context.workspace.clone());
    }
    current.context("cannot find the current folder")
}
