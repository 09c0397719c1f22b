//! Requests about what is in force, and about the audit log.

use std::fs::File;
use std::num::NonZeroU32;
use std::os::unix::fs::OpenOptionsExt;

use cordon_audit::{Filter, Log};
use cordon_guard::Stance;
use cordon_store::terms::Edition;
use serde_json::{Value, json};

use super::conversation::Conversation;
use crate::commands::audit;

const MOST_RECORDS: usize = 200;

impl Conversation {
    pub fn status(&self) -> anyhow::Result<Value> {
        let mode = match self.context.stance()? {
            Stance::Enforce => "enforce",
            Stance::Monitor => "monitor",
            Stance::Paused => "paused",
            Stance::Bypass => "bypass",
        };
        let config = &self.context.config;
        Ok(json!({
            "mode": mode,
            "workspace": self.context.workspace.to_string_lossy(),
            "session": self.session(),
            "levels": config.levels,
            "categories": config.categories,
            "findings": self.findings,
            "dataSets": Edition::current(&self.context.state)?.data_sets().count(),
        }))
    }

    /// This session's latest records. A model may read them, so they lose the masks and fingerprints of values.
    pub fn audit(&self, limit: Option<usize>) -> anyhow::Result<Value> {
        let filter = Filter { session: self.context.session.clone(), ..Filter::default() };
        let records = Log::of(&self.context.state).tail(limit.unwrap_or(20).min(MOST_RECORDS), &filter, |_| true)?;
        let shown = records.iter().map(|record| {
            let mut shown = json!({
                "seq": record.seq,
                "time": record.time().to_string(),
                "event": record.event,
                "outcome": record.outcome,
                "tool": record.tool,
                "rule": record.rule_id,
                "category": record.category,
                "placeholder": record.placeholder,
                "occurrences": record.occurrences,
                "host": record.host,
                "status": record.status,
            });
            shown.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
            shown
        });
        Ok(json!({ "records": shown.collect::<Value>() }))
    }

    pub fn verify(&self) -> anyhow::Result<Value> {
        let (intact, lines) = audit::verdict(&audit::Source::default())?;
        Ok(json!({ "intact": intact, "report": lines.join("\n") }))
    }

    /// The file is in the state folder, where no command or file tool reaches it. Each export replaces the last.
    pub fn export(&self, days: Option<NonZeroU32>) -> anyhow::Result<Value> {
        let path = self.context.state.folder("exports")?.join("audit.csv");
        let file = File::options().write(true).create(true).truncate(true).mode(0o600).open(&path)?;
        let filter = audit::Selection { days, ..audit::Selection::default() }.filter();
        let damaged = Log::of(&self.context.state).export(&filter, file)?;
        Ok(json!({ "path": path.to_string_lossy(), "damaged": damaged }))
    }
}
