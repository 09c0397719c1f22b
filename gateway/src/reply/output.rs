//! Events on their way to the client. SDKs number blocks as they arrive, so nothing overtakes a call that is held.

use std::collections::VecDeque;

use crate::events::Event;
use crate::json::Edits;

#[derive(Default)]
pub struct Output {
    ready: String,
    /// The index of each held call (`None` once released), and the events that follow it.
    waiting: VecDeque<(Option<u64>, String)>,
}

impl Output {
    fn tail(&mut self) -> &mut String {
        self.waiting.back_mut().map_or(&mut self.ready, |(_, after)| after)
    }

    pub fn send(&mut self, event: &Event) {
        event.write(self.tail());
    }

    /// Sends `event` with `edits` to its data.
    pub fn send_edited(&mut self, event: &Event, edits: Edits) {
        event.write_with(Some(&edits.apply()), self.tail());
    }

    pub fn send_ahead(&mut self, event: &Event) {
        event.write(&mut self.ready);
    }

    /// Keeps a place for the call `index`.
    pub fn hold(&mut self, index: u64) {
        self.waiting.push_back((Some(index), String::new()));
    }

    pub fn release(&mut self, index: u64, mut events: Output) {
        match self.waiting.iter_mut().find(|(held, _)| *held == Some(index)) {
            Some((held, after)) => {
                *held = None;
                after.insert_str(0, &events.take());
            }
            None => self.tail().push_str(&events.take()),
        }
        while let Some((_, after)) = self.waiting.pop_front_if(|(held, _)| held.is_none()) {
            self.ready.push_str(&after);
        }
    }

    pub fn drop_held(&mut self) {
        self.ready.extend(self.waiting.drain(..).map(|(_, after)| after));
    }

    pub fn take(&mut self) -> String {
        std::mem::take(&mut self.ready)
    }
}
