//! Writes events to the audit log. Nothing raw gets past this file: values, paths and commands become fingerprints, and
//! the few names that are kept, such as a host's, are scanned first.

use std::ffi::OsStr;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

pub use cordon_audit::Outcome;
use cordon_audit::{ChainKey, Event, Record, Settings, Writer};
use cordon_policy::config::Action;
use cordon_store::keys::{Key, KeyedHash};
use serde_json::Value;

use crate::redaction::{Counts, Level, Redaction, Sighting, Tally};
use crate::{Context, Stance};

const LONGEST_NAME: usize = 253;
const LONGEST_COMMAND: usize = 4096;

static HAS_WARNED: AtomicBool = AtomicBool::new(false);

/// Each method is one append, and records nothing under `bypass`. It fails only under `audit.required`, and then the
/// caller must stop; otherwise the process's first failure is a warning on stderr. Clones may be used from any thread.
#[derive(Clone)]
pub struct Recorder(Arc<Shared>);

struct Shared {
    /// Has the context, and the values that must not turn up in a name.
    redaction: Redaction,
    purpose: &'static str,
    log: OnceLock<Log>,
    /// The `seq` of the start record, and its time.
    run: OnceLock<(Option<u64>, Instant)>,
}

struct Log {
    writer: Writer,
    fingerprints: KeyedHash,
    workspace_fp: String,
}

/// What the rules said about a tool call.
pub struct Ruling<'a> {
    pub tool: &'a str,
    pub arguments: &'a Value,
    /// What the rule says, even if it was not enforced.
    pub action: Action,
    /// `None` if no rule matched.
    pub rule: Option<&'a str>,
    /// False in monitor mode, and for a rule with `enforce: false`.
    pub enforced: bool,
}

/// A request that the gateway was given.
pub struct Request<'a> {
    /// The upstream's host name.
    pub provider: &'a str,
    pub model: Option<&'a str>,
    /// `Allowed` if it goes upstream, `Blocked` if it is refused, `Failed` if it could not be scanned.
    pub outcome: Outcome,
    pub tally: &'a Tally,
}

/// A connection or look-up that a sandbox asked for.
#[derive(Clone, Copy)]
pub struct Connection<'a> {
    pub host: &'a str,
    pub port: Option<u16>,
    /// `Observed` if only `network.monitor` let it through, `Replaced` if it left with placeholders in it, `Failed` if
    /// an allowed host could not be reached.
    pub outcome: Outcome,
    /// Such as `lookup`, `connect` or `direct`.
    pub via: &'static str,
    /// The rule that allowed it, or the cause of its refusal.
    pub reason: Option<&'a str>,
    pub sent: u64,
    pub received: u64,
    /// Refusals before this one that came too fast to get a record.
    pub skipped: u64,
}

/// Which way scanned text was going.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// From the user.
    Input,
    /// From a command, tool or file.
    Output,
}

impl Recorder {
    /// `purpose` is the way in, such as `run`, `check`, `hook`, `mcp` or `gateway`. Touches no file.
    pub fn new(context: &Context, purpose: &'static str) -> Self {
        Self::beside(&Redaction::new(context, Level::Balanced, Vec::new()), purpose)
    }

    /// The same for a caller that redacts. Its known values are then kept out of host names and command text too.
    pub fn beside(redaction: &Redaction, purpose: &'static str) -> Self {
        Self(Arc::new(Shared { redaction: redaction.clone(), purpose, log: OnceLock::new(), run: OnceLock::new() }))
    }

    /// A command is about to run. This recorder's later records point at this one, so it serves one run.
    pub fn start(&self, argv: &[impl AsRef<OsStr>]) -> io::Result<()> {
        let words: Vec<_> = argv.iter().map(|word| word.as_ref().as_bytes()).collect();
        let seq = self.write(|log, base| {
            let (args_fp, command) = (Some(log.fingerprints.hex(words.join(&0))), self.command(&words.join(&b' '))?);
            Ok(vec![Record { event: Event::Start, args_fp, command, ..base }])
        })?;
        self.0.run.get_or_init(|| (seq, Instant::now()));
        Ok(())
    }

    /// The command has ended with `status`, and its output held what `tally` counts.
    pub fn finish(&self, status: u8, tally: &Tally) -> io::Result<()> {
        let duration_ms = self.0.run.get().map(|(_, start)| start.elapsed().as_millis() as u64);
        self.record(|_, base| {
            let mut records = self.sightings(tally, "output", &base);
            records.push(Record { event: Event::Finish, status: Some(status.into()), duration_ms, ..base });
            Ok(records)
        })
    }

    /// During a pause, only the fact that the check was skipped is recorded.
    pub fn decision(&self, ruling: &Ruling) -> io::Result<()> {
        self.record(|log, base| {
            let is_plain = ruling.tool.len() < 20 && ruling.tool.chars().all(|c| c.is_ascii_alphabetic() || c == '_');
            let tool = Some(if is_plain { ruling.tool.to_owned() } else { self.name(ruling.tool)? });
            let args_fp = Some(log.fingerprints.hex(serde_json::to_vec(ruling.arguments)?));
            if base.mode.as_deref() == Some("paused") {
                return Ok(vec![Record { event: Event::PauseSkip, tool, args_fp, ..base }]);
            }
            let (action, outcome) = match ruling.action {
                Action::Allow => ("allow", Outcome::Allowed),
                Action::Deny => ("deny", if ruling.enforced { Outcome::Blocked } else { Outcome::Observed }),
                Action::Ask => ("ask", if ruling.enforced { Outcome::Asked } else { Outcome::Observed }),
            };
            let script = ruling.arguments.get("command").and_then(Value::as_str);
            let command = script.map(|script| self.command(script.as_bytes())).transpose()?.flatten();
            let (action, outcome, rule_id) = (Some(action.to_owned()), Some(outcome), ruling.rule.map(clipped));
            Ok(vec![Record { event: Event::Decision, action, outcome, tool, args_fp, command, rule_id, ..base }])
        })
    }

    /// An empty tally costs nothing.
    pub fn findings(&self, tally: &Tally, direction: Direction) -> io::Result<()> {
        if tally.sightings().is_empty() && !tally.paused {
            return Ok(());
        }
        let direction = if direction == Direction::Input { "input" } else { "output" };
        self.record(|_, base| Ok(self.sightings(tally, direction, &base)))
    }

    pub fn connection(&self, connection: &Connection) -> io::Result<()> {
        let Connection { host, port, outcome, via, reason, sent, received, skipped } = *connection;
        self.record(|log, base| {
            let name = self.name(host)?;
            let name = if self.0.redaction.holds_known_value(&name) { "[hidden]" } else { &name };
            let labels = name.split('.').map(|label| if is_opaque(label) { "[hidden]" } else { label });
            let [sent, received, occurrences] =
                [sent, received, skipped].map(|count| Some(count).filter(|count| *count > 0));
            Ok(vec![Record {
                event: Event::Connection,
                outcome: Some(outcome),
                args_fp: Some(log.fingerprints.hex(host)),
                host: Some(labels.collect::<Vec<_>>().join(".")),
                port,
                via: Some(via.to_owned()),
                rule_id: reason.map(clipped),
                sent,
                received,
                occurrences: occurrences.map(|skipped| skipped + 1),
                ..base
            }])
        })
    }

    /// Call it before the request goes upstream.
    pub fn request(&self, request: &Request) -> io::Result<()> {
        self.record(|_, base| {
            let model = request.model.map(|model| self.name(model)).transpose()?;
            let base = Record { provider: Some(clipped(request.provider)), model, ..base };
            let mut records = self.sightings(request.tally, "request", &base);
            records.push(Record { event: Event::Request, outcome: Some(request.outcome), ..base });
            Ok(records)
        })
    }

    /// Placeholders were restored in a reply, a command or a file. Text that held none costs nothing.
    pub fn restoration(&self, counts: Counts) -> io::Result<()> {
        if counts == Counts::default() {
            return Ok(());
        }
        let [restored, repaired, left] = [counts.restored, counts.repaired, counts.left()].map(|n| Some(n as u64));
        self.record(|_, base| Ok(vec![Record { event: Event::Restore, restored, repaired, left, ..base }]))
    }

    /// The user ran the control `command`, such as `pause`, `approve`, `allow` or `forget`, on `subject`.
    pub fn control(&self, command: &'static str, subject: &str) -> io::Result<()> {
        self.record(|log, base| {
            let args_fp = (!subject.is_empty()).then(|| log.fingerprints.hex(subject));
            Ok(vec![Record { event: Event::Control, action: Some(command.to_owned()), args_fp, ..base }])
        })
    }

    fn context(&self) -> &Context {
        self.0.redaction.context()
    }

    fn sightings(&self, tally: &Tally, direction: &str, base: &Record) -> Vec<Record> {
        let base = Record { direction: Some(direction.to_owned()), ..base.clone() };
        let finding = |sighting: &Sighting| Record {
            event: Event::Finding,
            outcome: Some(if sighting.replaced { Outcome::Replaced } else { Outcome::Observed }),
            category: Some(sighting.category.name().to_owned()),
            rule_id: Some(sighting.rule.to_string()),
            placeholder: sighting.placeholder.clone(),
            mask: sighting.mask.clone().filter(|_| self.context().config.audit.mask),
            value_fp: sighting.fingerprint.map(hex::encode),
            value_shape: sighting.shape.clone(),
            validation: Some(sighting.validation.name().to_owned()),
            occurrences: Some(sighting.occurrences),
            ..base.clone()
        };
        let skip = tally.paused.then(|| Record { event: Event::PauseSkip, ..base.clone() });
        tally.sightings().iter().map(finding).chain(skip).collect()
    }

    fn name(&self, name: &str) -> io::Result<String> {
        self.0.redaction.blank(name.as_bytes(), false).map(|name| clipped(&name)).map_err(io::Error::other)
    }

    fn command(&self, text: &[u8]) -> io::Result<Option<String>> {
        if !self.context().config.audit.commands {
            return Ok(None);
        }
        let mut text = self.0.redaction.blank(text, true).map_err(io::Error::other)?;
        text.truncate(text.floor_char_boundary(LONGEST_COMMAND));
        Ok(Some(text))
    }

    fn record(&self, make: impl FnOnce(&Log, Record) -> io::Result<Vec<Record>>) -> io::Result<()> {
        self.write(make).map(drop)
    }

    fn write(&self, make: impl FnOnce(&Log, Record) -> io::Result<Vec<Record>>) -> io::Result<Option<u64>> {
        let context = self.context();
        let settings = &context.config.audit;
        if !settings.enabled && !settings.required {
            return Ok(None);
        }
        let written = context.stance().and_then(|stance| {
            let mode = match stance {
                Stance::Bypass => return Ok(None),
                Stance::Enforce => None,
                Stance::Monitor => Some("monitor".to_owned()),
                Stance::Paused => Some("paused".to_owned()),
            };
            let log = self.log()?;
            let base = Record {
                session_id: context.session.as_deref().map(clipped),
                workspace_fp: Some(log.workspace_fp.clone()),
                purpose: Some(self.0.purpose.to_owned()),
                mode,
                run: self.0.run.get().and_then(|(seq, _)| *seq),
                ..Record::default()
            };
            log.writer.append(make(log, base)?).map(Some)
        });
        written.or_else(|error| {
            if settings.required {
                return Err(io::Error::new(
                    error.kind(),
                    format!("`audit.required` is set, and the audit log failed: {error}"),
                ));
            }
            if !HAS_WARNED.swap(true, Ordering::Relaxed) {
                let cause = error.to_string().replace(char::is_control, "?");
                // With stderr gone there is nobody left to tell.
                let _ = io::stderr().write_all(format!("cordon: going on without the audit log: {cause}\n").as_bytes());
            }
            Ok(None)
        })
    }

    fn log(&self) -> io::Result<&Log> {
        if let Some(log) = self.0.log.get() {
            return Ok(log);
        }
        let Context { state, config, workspace, .. } = self.context();
        let key = Key::fingerprint(state)?;
        let settings = Settings {
            rotate_bytes: config.audit.rotate_bytes.0,
            retention_days: config.audit.retention_days.get(),
            dedupe: config.audit.dedupe,
            durable: config.audit.required,
        };
        let writer = Writer::new(state, ChainKey::supplied()?.unwrap_or_else(|| ChainKey::new(&key)), settings);
        let fingerprints = key.hasher("audit");
        let workspace_fp = fingerprints.hex(workspace.as_os_str().as_bytes());
        Ok(self.0.log.get_or_init(|| Log { writer, fingerprints, workspace_fp }))
    }
}

fn clipped(name: &str) -> String {
    name[..name.floor_char_boundary(LONGEST_NAME)].to_owned()
}

/// Whether a label of a host name could be a secret on its way out. It has lost its letter case, and with it its format.
fn is_opaque(label: &str) -> bool {
    let is_long = |word: &str| word.len() >= 20 || word.len() >= 12 && word.contains(|c: char| c.is_ascii_digit());
    label.len() >= 20 && label.split(['-', '_']).any(is_long)
}
