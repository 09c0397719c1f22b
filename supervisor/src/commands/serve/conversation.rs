//! What `cordon serve` keeps between requests. The configuration and the known values are checked anew for each.

use std::collections::{BTreeMap, HashMap};

use anyhow::Context as _;
use cordon_guard::record::Recorder;
use cordon_guard::redaction::{KnownValue, Redaction, Restorer};
use cordon_guard::{Context, Options, known};
use cordon_plan::{Lookout, secrets};
use serde_json::{Value, json};

use super::RunFlags;
use super::commands::Commands;
use super::protocol::Request;
use crate::session::Address;

pub struct Conversation {
    options: Options,
    pub context: Context,
    pub commands: Commands,
    /// Made when it is first needed, and dropped when the configuration changes.
    lookout: Option<Lookout>,
    known: Vec<KnownValue>,
    /// For what tools return.
    pub output: Redaction,
    /// For prompts and whole requests, as at the gateway.
    pub input: Redaction,
    /// The replies that are being restored, by the adapter's name for them.
    pub streams: HashMap<String, Restorer>,
    /// Occurrences by category.
    pub findings: BTreeMap<&'static str, u64>,
    /// Each thing to tell the user, and whether it has been told.
    notes: BTreeMap<String, bool>,
}

impl Conversation {
    pub fn open(flags: RunFlags) -> anyhow::Result<Self> {
        let mut options = flags.options()?;
        options.session.as_ref().filter(|id| !id.is_empty()).context("`serve` needs --session ID")?;
        let context = Context::load(&options)?;
        let mut flags = flags.flags;
        if options.workspace.replace(context.workspace.clone()).is_none() {
            flags.extend(["--workspace".into(), context.workspace.clone().into()]);
        }
        let (output, input) = redactions(&context, &[]);
        let notes = context.notes.iter().map(|note| (note.clone(), false)).collect();
        let (lookout, known, streams, findings) = Default::default();
        let commands = Commands::new(flags);
        Ok(Self { options, context, commands, lookout, known, output, input, streams, findings, notes })
    }

    pub fn answer(&mut self, request: Request) -> anyhow::Result<Value> {
        if !matches!(request, Request::Restore { .. } | Request::Run { .. } | Request::Eval { .. } | Request::Stop {}) {
            self.reload()?;
        }
        match request {
            Request::Check(check) => self.check(check),
            Request::Approved { approval } => self.approved(approval),
            Request::Arguments { tool, arguments } => self.arguments(&tool, arguments),
            Request::Hidden { paths } => self.hidden(&paths),
            Request::Redact { value, source } => self.redact(value, source.unwrap_or_default()),
            Request::RedactLines { lines, source } => self.redact_lines(&lines, source.unwrap_or_default()),
            Request::ToModel { value, provider, model } => self.request(value, &provider, model.as_deref()),
            Request::Restore { text, stream, end } => self.restore(&text, stream, end.unwrap_or_default()),
            Request::Preview { text } => self.preview(&text),
            Request::Run { command, input, timeout, limit, judged } => {
                self.commands.run(&command, input, timeout, limit, judged.unwrap_or_default())
            }
            Request::Eval { language, code, timeout, limit } => self.commands.eval(language, code, timeout, limit),
            Request::Stop {} => {
                self.commands.forget_interpreters();
                Ok(json!({ "stopped": Address::of(&self.context.state, self.session()).stop()? }))
            }
            Request::AddTerms { terms } => self.add_terms(&terms),
            Request::AddDataset { name, csv, columns } => self.add_dataset(&name, &csv, columns.unwrap_or_default()),
            Request::Status {} => self.status(),
            Request::Audit { limit } => self.audit(limit),
            Request::Verify {} => self.verify(),
            Request::Export { days } => self.export(days),
        }
    }

    pub fn session(&self) -> &str {
        self.context.session.as_deref().unwrap_or_default()
    }

    pub fn recorder(&self) -> Recorder {
        Recorder::beside(&self.output, "serve")
    }

    /// Tells the user each of `notes` once.
    pub fn note(&mut self, notes: impl IntoIterator<Item = String>) {
        for note in notes {
            self.notes.entry(note).or_default();
        }
    }

    pub fn with_notes(&mut self, mut answer: Value) -> Value {
        self.note([self.output.take_notes(), self.input.take_notes()].concat());
        let untold = self.notes.iter_mut().filter_map(|(note, told)| (!std::mem::replace(told, true)).then_some(note));
        if let notes @ [_, ..] = &untold.collect::<Vec<_>>()[..] {
            answer["notes"] = json!(notes);
        }
        answer
    }

    /// Tells the scanners the secrets that are now in the workspace's credential files.
    pub fn survey(&mut self) -> anyhow::Result<()> {
        let (lookout, has_changed) = match self.lookout.take() {
            Some(mut lookout) => {
                let has_changed = lookout.refresh();
                (lookout, has_changed)
            }
            None => {
                let mut lookout = known::lookout(&self.context)?;
                lookout.watch();
                lookout.refresh();
                (lookout, true)
            }
        };
        if has_changed {
            let known = [secrets::of_user(&self.context.config.env), lookout.known_values()].concat();
            if known != self.known {
                (self.output, self.input) = redactions(&self.context, &known);
                self.known = known;
            }
        }
        self.lookout = Some(lookout);
        Ok(())
    }

    fn reload(&mut self) -> anyhow::Result<()> {
        let context = Context::load(&self.options)?;
        self.note(context.notes.clone());
        if context.config != self.context.config || context.mode_locked != self.context.mode_locked {
            (self.output, self.input) = redactions(&context, &self.known);
            self.lookout = None;
        }
        self.context = context;
        Ok(())
    }
}

fn redactions(context: &Context, known: &[KnownValue]) -> (Redaction, Redaction) {
    let at = |level| Redaction::new(context, level, known.to_vec());
    let levels = &context.config.levels;
    (at(levels.output), at(levels.input).with_entropy_for_user_only().expecting_repeats())
}
