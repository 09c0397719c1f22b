//! The state of one reply's restoration. A failure is kept until [`Restoring::check`], and nothing that depends on
//! it is restored.

use std::collections::HashMap;

use cordon_guard::redaction::{self, Counts, Destination, Names, Restoration, Restorer};

use super::calls::{self, Checked, Form};
use crate::exchange::Exchange;
use crate::json::{Edits, Node};
use crate::refusal::Refusal;
use crate::sessions::SharedSession;

/// What the request says about its reply.
pub struct Expected {
    pub restoration: Restoration,
    /// The text is JSON, in which values must be escaped.
    pub is_json: bool,
    /// The Responses API repeats the instructions. This is the JSON that the client sent for them.
    pub instructions: Option<String>,
    /// Where to note the placeholders that a request which continues from this response may restore.
    pub chain: Option<(SharedSession, Names)>,
}

pub struct Restoring {
    exchange: Exchange,
    expected: Expected,
    /// Text then comes in deltas, and whole texts only repeat them.
    has_deltas: bool,
    checked: HashMap<[String; 3], Checked>,
    counts: Counts,
    failure: Option<Refusal>,
}

/// One block of text as it streams.
pub struct Text {
    restorer: Restorer,
    ready: Vec<u8>,
}

impl Restoring {
    pub fn new(exchange: Exchange, expected: Expected) -> Self {
        let (checked, counts) = Default::default();
        Self { exchange, expected, has_deltas: false, checked, counts, failure: None }
    }

    pub(super) fn expect_deltas(&mut self) {
        self.has_deltas = true;
    }

    pub(super) fn start(&self) -> Text {
        let Expected { restoration, is_json, .. } = &self.expected;
        let start = if *is_json { Restoration::json_stream } else { Restoration::stream };
        Text { restorer: start(restoration, Destination::User), ready: Vec::new() }
    }

    /// Replaces `delta` by as much of the text as is settled.
    pub(super) fn push(&mut self, text: &mut Text, delta: &Node, edits: &mut Edits) {
        if delta.text().is_some() {
            self.feed(text, delta);
            let settled = if self.exchange.context.config.stream_rehydrate { text.ready.len() } else { 0 };
            edits.set_text(delta, &String::from_utf8_lossy(&text.ready[..settled]));
            text.ready.drain(..settled);
        }
    }

    pub(super) fn push_last(&mut self, mut text: Text, delta: &Node, edits: &mut Edits) {
        self.feed(&mut text, delta);
        edits.set_text(delta, &self.finish(text));
    }

    /// What was still held.
    pub(super) fn finish(&mut self, mut text: Text) -> String {
        let finished = text.restorer.finish(&mut text.ready);
        self.keep(finished);
        self.counts += text.restorer.counts();
        String::from_utf8_lossy(&text.ready).into_owned()
    }

    /// Restores a whole text.
    pub(super) fn text(&mut self, node: &Node, edits: &mut Edits) {
        if node.text().is_some() {
            let before = self.counts;
            self.push_last(self.start(), node, edits);
            if self.has_deltas {
                self.counts = before;
            }
        }
    }

    pub(super) fn call(&mut self, name: &str, arguments: &str, form: Form) -> Checked {
        let checked = calls::check(&self.exchange, &self.expected.restoration, name, arguments, form, &mut self.counts);
        checked.unwrap_or_else(|failure| {
            let refused = Checked::refused(name, &failure.message);
            self.failure.get_or_insert(failure);
            refused
        })
    }

    /// Gives a call that a stream repeats the answer that it got the first time.
    pub(super) fn once(&mut self, call: [&str; 3], check: impl FnOnce(&mut Self) -> Checked) -> Checked {
        let key = call.map(str::to_owned);
        let checked = self.checked.remove(&key).unwrap_or_else(|| check(self));
        self.checked.insert(key, checked.clone());
        checked
    }

    pub(super) fn instructions(&self) -> Option<&str> {
        self.expected.instructions.as_deref()
    }

    /// The provider has named the response.
    pub(super) fn response(&mut self, id: &str) {
        if let Some((session, names)) = self.expected.chain.take_if(|_| !id.is_empty()) {
            session.add_response(id, names);
        }
    }

    pub(super) fn check(&mut self) -> Result<(), Refusal> {
        self.failure.take().map_or(Ok(()), Err)
    }

    pub(super) fn report(&self, message: &str) {
        (self.exchange.say)(message);
    }

    fn feed(&mut self, text: &mut Text, delta: &Node) {
        let pushed = text.restorer.push(delta.str().as_bytes(), &mut text.ready);
        self.keep(pushed);
    }

    fn keep(&mut self, result: Result<(), redaction::Error>) {
        if let Err(error) = result {
            self.failure.get_or_insert(error.into());
        }
    }
}

/// Also when the client has left half-way.
impl Drop for Restoring {
    fn drop(&mut self) {
        if let Err(error) = self.exchange.recorder.restoration(self.counts) {
            self.report(&error.to_string());
        }
    }
}
