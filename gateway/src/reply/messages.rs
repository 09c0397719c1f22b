//! Anthropic Messages replies. Thinking is signed, so it keeps its placeholders.

use std::collections::BTreeMap;

use serde_json::json;

use super::calls::Form;
use super::restoring::Text;
use super::{Dialect, Output, Restoring};
use crate::events::Event;
use crate::json::{Edits, Node};
use crate::refusal::Refusal;

pub fn restore(message: &Node, restoring: &mut Restoring, edits: &mut Edits) {
    for block in message["content"].items() {
        match block["type"].str() {
            "text" => {
                restoring.text(&block["text"], edits);
                block["citations"].items().iter().for_each(|citation| restore_citation(citation, restoring, edits));
            }
            "tool_use" => {
                let call = restoring.call(block["name"].str(), block["input"].raw, Form::Json);
                edits.set_text(&block["name"], &call.name);
                edits.set(block, "input", &call.arguments);
            }
            _ => {}
        }
    }
}

fn restore_citation(citation: &Node, restoring: &mut Restoring, edits: &mut Edits) {
    if citation["encrypted_index"].is_null() {
        restoring.text(&citation["cited_text"], edits);
        restoring.text(&citation["document_title"], edits);
    }
}

enum Block {
    Text(Text),
    Call { start: String, arguments: String },
}

#[derive(Default)]
pub struct Stream {
    open: BTreeMap<u64, Block>,
}

fn delta(index: u64, kind: &str, name: &str, text: &str) -> Event {
    let data = json!({ "type": "content_block_delta", "index": index, "delta": { "type": kind, name: text } });
    Event::named("content_block_delta", data)
}

fn flush(index: u64, text: Text, restoring: &mut Restoring, out: &mut Output) {
    let rest = restoring.finish(text);
    if !rest.is_empty() {
        out.send(&delta(index, "text_delta", "text", &rest));
    }
}

fn release(index: u64, start: &str, arguments: &str, restoring: &mut Restoring) -> Output {
    let (mut out, mut edits) = (Output::default(), Edits::new(start));
    let data = Node::parse(start).expect("it was parsed on arrival");
    let block = &data["content_block"];
    let arguments = if arguments.is_empty() { block["input"].raw } else { arguments };
    let call = restoring.call(block["name"].str(), arguments, Form::Json);
    edits.set_text(&block["name"], &call.name);
    edits.replace(&block["input"], "{}");
    out.send(&Event::named("content_block_start", edits.apply()));
    out.send(&delta(index, "input_json_delta", "partial_json", &call.arguments));
    out
}

impl Dialect for Stream {
    fn event(&mut self, event: &Event, data: &Node, restoring: &mut Restoring, out: &mut Output) {
        let (index, mut edits) = (data["index"].number().unwrap_or(0), Edits::new(data.raw));
        let (block, change) = (&data["content_block"], &data["delta"]);
        match (data["type"].str(), self.open.get_mut(&index)) {
            ("ping", _) => return out.send_ahead(event),
            ("message_start", _) => restore(&data["message"], restoring, &mut edits),
            ("content_block_start", _) if block["type"].str() == "tool_use" => {
                self.open.insert(index, Block::Call { start: data.raw.to_owned(), arguments: String::new() });
                return out.hold(index);
            }
            ("content_block_start", _) if block["type"].str() == "text" => {
                let mut text = restoring.start();
                restoring.push(&mut text, &block["text"], &mut edits);
                self.open.insert(index, Block::Text(text));
            }
            ("content_block_delta", Some(Block::Call { arguments, .. })) => {
                return arguments.push_str(change["partial_json"].str());
            }
            ("content_block_delta", Some(Block::Text(text))) => {
                restoring.push(text, &change["text"], &mut edits);
                restore_citation(&change["citation"], restoring, &mut edits);
            }
            ("content_block_stop", _) => match self.open.remove(&index) {
                Some(Block::Text(text)) => flush(index, text, restoring, out),
                Some(Block::Call { start, arguments }) => {
                    let mut call = release(index, &start, &arguments, restoring);
                    call.send(event);
                    return out.release(index, call);
                }
                None => {}
            },
            ("message_delta" | "message_stop" | "error", _) => self.end(restoring, out),
            _ => {}
        }
        out.send_edited(event, edits);
    }

    fn end(&mut self, restoring: &mut Restoring, out: &mut Output) {
        out.drop_held();
        for (index, block) in std::mem::take(&mut self.open) {
            if let Block::Text(text) = block {
                flush(index, text, restoring, out);
            }
        }
    }

    fn heartbeat(&self) -> Event {
        Event::named("ping", json!({ "type": "ping" }))
    }

    fn error(&self, refusal: &Refusal) -> Event {
        Event::named("error", refusal.body(true))
    }
}
