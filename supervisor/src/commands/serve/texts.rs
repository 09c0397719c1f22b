//! Requests to redact and restore, and to protect more.

use anyhow::ensure;
use cordon_guard::Stance;
use cordon_guard::record::{self, Direction, Outcome};
use cordon_guard::redaction::{Destination, Redaction, Source, Tally};
use cordon_store::terms;
use serde_json::{Value, json};

use super::conversation::Conversation;
use super::protocol::Origin;

const MAX_STREAMS: usize = 4096;
const MAX_PREVIEWED: usize = 1000;

impl Conversation {
    pub fn redact(&mut self, mut value: Value, origin: Origin) -> anyhow::Result<Value> {
        let (redaction, source) = self.redaction_for(origin)?;
        let changed = redaction.json(&mut value, source)?;
        self.record(&redaction, origin)?;
        Ok(changes(changed, value))
    }

    /// Redacts lines as the one text that they are, and keeps each at its place.
    pub fn redact_lines(&mut self, lines: &[String], origin: Origin) -> anyhow::Result<Value> {
        let (redaction, source) = self.redaction_for(origin)?;
        let text = lines.join("\n");
        let redacted = redaction.text(&text, source)?;
        self.record(&redaction, origin)?;
        if redacted == text {
            return Ok(changes(false, Value::Null));
        }
        let mut kept: Vec<&str> = redacted.split('\n').collect();
        if kept.len() < lines.len() {
            let breaks = |part: &[u8]| memchr::memchr_iter(b'\n', part).count();
            let (mut line, mut done, bytes) = (0, 0, text.as_bytes());
            for span in redaction.find(bytes, source)?.into_iter().map(|finding| finding.span) {
                line += breaks(&bytes[done..span.start]);
                let swallowed = breaks(&bytes[span.clone()]);
                if swallowed > 0 && line < kept.len() {
                    kept.splice(line + 1..line + 1, std::iter::repeat_n("", swallowed));
                }
                (line, done) = (line + swallowed, span.end);
            }
        }
        Ok(changes(true, json!(kept)))
    }

    /// `value` holds the texts of a request that is about to go to a model.
    pub fn request(&mut self, mut value: Value, provider: &str, model: Option<&str>) -> anyhow::Result<Value> {
        let (redaction, source) = self.redaction_for(Origin::Prompt)?;
        let changed = redaction.json(&mut value, source)?;
        let tally = self.count(&redaction);
        self.recorder().request(&record::Request { provider, model, outcome: Outcome::Allowed, tally: &tally })?;
        let (config, enforces) = (&self.context.config, self.context.stance()? == Stance::Enforce);
        let mut answer = changes(changed, value);
        answer["hint"] = json!((enforces && config.prompt_hint).then_some(cordon_gateway::HINT));
        answer["allowMedia"] = json!(!enforces || config.gateway.allow_media);
        answer["streamRehydrate"] = json!(config.stream_rehydrate);
        Ok(answer)
    }

    /// Restores text for the user. With a `stream`, the start of a placeholder waits for the rest.
    pub fn restore(&mut self, text: &str, stream: Option<String>, end: bool) -> anyhow::Result<Value> {
        let open = stream.as_ref().and_then(|name| self.streams.remove(name));
        let mut restorer = open.unwrap_or_else(|| self.output.restoration().stream(Destination::User));
        let mut restored = Vec::new();
        restorer.push(text.as_bytes(), &mut restored)?;
        match stream.filter(|_| !end) {
            Some(name) => {
                ensure!(self.streams.len() < MAX_STREAMS, "over {MAX_STREAMS} streams are open; end them");
                self.streams.insert(name, restorer);
            }
            None => {
                restorer.finish(&mut restored)?;
                self.recorder().restoration(restorer.counts())?;
            }
        }
        Ok(json!({ "text": String::from_utf8_lossy(&restored) }))
    }

    /// Where the detectors fire in `text`. It leaves out the vault, known values and stored terms, so that a model
    /// cannot use it to test guesses at them.
    pub fn preview(&self, text: &str) -> anyhow::Result<Value> {
        let mut context = self.context.clone();
        context.session = None;
        let redaction = Redaction::new(&context, context.config.levels.input, Vec::new());
        let mut findings = redaction.find(text.as_bytes(), Source::User)?;
        findings.retain(|finding| finding.validation != cordon_scanner::Validation::Exact);
        let characters = |end: usize| text[..text.floor_char_boundary(end)].chars().count();
        let listed = findings.iter().take(MAX_PREVIEWED).map(|finding| {
            let (start, end) = (characters(finding.span.start), characters(finding.span.end));
            json!({ "category": finding.category, "rule": finding.rule, "start": start, "end": end })
        });
        Ok(json!({ "total": findings.len(), "findings": listed.collect::<Value>() }))
    }

    pub fn add_terms(&self, new: &[String]) -> anyhow::Result<Value> {
        terms::add(&self.context.state, new, self.context.config.min_custom_length)?;
        self.recorder().control("dictionary-add", "")?;
        Ok(json!({}))
    }

    pub fn add_dataset(&self, name: &str, csv: &str, columns: Vec<String>) -> anyhow::Result<Value> {
        let options = terms::Options { columns, no_header: false, source: None };
        let summary = match terms::import(&self.context.state, name, csv, &options) {
            Err(terms::Error::NoHeader) => return Ok(json!({ "columns": [] })),
            summary => summary?,
        };
        self.recorder().control("dictionary-import", name)?;
        Ok(json!(summary))
    }

    fn redaction_for(&mut self, origin: Origin) -> anyhow::Result<(Redaction, Source)> {
        self.survey()?;
        Ok(match origin {
            Origin::User => (self.input.clone(), Source::User),
            Origin::Prompt => (self.input.clone(), Source::Relayed),
            Origin::File => (self.output.clone(), Source::Output),
            Origin::Tool => (self.output.clone(), Source::Relayed),
        })
    }

    fn record(&mut self, redaction: &Redaction, origin: Origin) -> std::io::Result<()> {
        let direction = if let Origin::User | Origin::Prompt = origin { Direction::Input } else { Direction::Output };
        let tally = self.count(redaction);
        self.recorder().findings(&tally, direction)
    }

    fn count(&mut self, redaction: &Redaction) -> Tally {
        let tally = redaction.take_tally();
        for (category, count) in tally.counts() {
            *self.findings.entry(category.name()).or_default() += count;
        }
        tally
    }
}

/// What did not change is not sent back, which also keeps its numbers exact.
fn changes(changed: bool, value: Value) -> Value {
    let mut answer = json!({ "changed": changed });
    if changed {
        answer["value"] = value;
    }
    answer
}
