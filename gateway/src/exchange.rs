//! What one request and its reply have in common: the configuration that governs them, and their audit records.

use std::io;

use cordon_guard::Context;
use cordon_guard::record::{Outcome, Recorder, Request};
use cordon_guard::redaction::Tally;

pub struct Exchange {
    pub context: Context,
    pub recorder: Recorder,
    pub provider: String,
    pub model: Option<String>,
    /// No prefix or hook will see the reply's tool calls, so the rules are applied here.
    pub checks_calls: bool,
    pub say: fn(&str),
}

impl Exchange {
    pub fn record_request(&self, outcome: Outcome, tally: &Tally) -> io::Result<()> {
        self.recorder.request(&Request { provider: &self.provider, model: self.model.as_deref(), outcome, tally })
    }
}
