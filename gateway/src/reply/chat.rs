//! OpenAI Chat Completions replies.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use super::calls::Form;
use super::restoring::Text;
use super::{Dialect, Output, Restoring};
use crate::events::Event;
use crate::json::{Edits, Node, quote};
use crate::refusal::Refusal;

/// The signed form of reasoning is in `reasoning_details`, which stays as it is.
const TEXTS: [&str; 4] = ["content", "refusal", "reasoning_content", "reasoning"];

pub fn restore(reply: &Node, restoring: &mut Restoring, edits: &mut Edits) {
    for choice in reply["choices"].items() {
        restore_message(&choice["message"], restoring, edits);
    }
}

fn restore_message(message: &Node, restoring: &mut Restoring, edits: &mut Edits) {
    TEXTS.into_iter().for_each(|name| restoring.text(&message[name], edits));
    message["content"].items().iter().for_each(|part| restoring.text(&part["text"], edits));
    restore_function(&message["function_call"], restoring, edits);
    for call in message["tool_calls"].items() {
        restore_function(&call["function"], restoring, edits);
        let custom = &call["custom"];
        if custom.is_object() {
            let checked = restoring.call(custom["name"].str(), custom["input"].str(), Form::Text);
            edits.set_text(&custom["name"], &checked.name);
            edits.set_text(&custom["input"], &checked.arguments);
        }
    }
}

fn restore_function(function: &Node, restoring: &mut Restoring, edits: &mut Edits) {
    if function.is_object() {
        // Some local servers give the arguments as an object instead of a string.
        let arguments = &function["arguments"];
        let call = restoring.call(function["name"].str(), arguments.text().unwrap_or(arguments.raw), Form::Json);
        edits.set_text(&function["name"], &call.name);
        if arguments.is_object() {
            edits.replace(arguments, call.arguments)
        } else {
            edits.set_text(arguments, &call.arguments)
        }
    }
}

#[derive(Default)]
struct Choice {
    texts: BTreeMap<&'static str, Text>,
    calls: Vec<Value>,
    function_call: Value,
}

#[derive(Default)]
pub struct Stream {
    choices: BTreeMap<u64, Choice>,
    /// The members that every chunk repeats.
    head: Map<String, Value>,
}

/// Adds one fragment of a call to what came before.
fn merge(call: &mut Value, fragment: Value) {
    match (call, fragment) {
        (Value::Object(call), Value::Object(fragment)) => {
            for (name, new) in fragment {
                let grows = matches!(name.as_str(), "arguments" | "input" | "name");
                let is_name = name == "name";
                match (call.entry(name).or_insert(Value::Null), new) {
                    // Some providers repeat the whole name in each fragment.
                    (Value::String(old), Value::String(new)) if is_name && *old == new => {}
                    (Value::String(old), Value::String(new)) if grows || old.is_empty() => old.push_str(&new),
                    (old, new) => merge(old, new),
                }
            }
        }
        (call @ Value::Null, fragment) => *call = fragment,
        _ => {}
    }
}

impl Choice {
    fn collect(&mut self, delta: &Node, edits: &mut Edits) {
        let value = |node: &Node| serde_json::from_str::<Value>(node.raw).unwrap_or_default();
        for fragment in delta["tool_calls"].items().iter().map(value).filter(Value::is_object) {
            // Some providers leave out the index, or give every call the same one.
            let id = fragment["id"].as_str().filter(|id| !id.is_empty());
            let same = |call: &&mut Value| {
                (fragment["index"].is_null() || call["index"] == fragment["index"])
                    && id.is_none_or(|id| call["id"] == id)
            };
            match self.calls.iter_mut().rev().find(same) {
                Some(call) => merge(call, fragment),
                None => self.calls.push(fragment),
            }
        }
        merge(&mut self.function_call, value(&delta["function_call"]));
        edits.replace(&delta["tool_calls"], "null");
        edits.replace(&delta["function_call"], "null");
    }

    /// One delta for each call, checked and restored.
    fn release_calls(&mut self, restoring: &mut Restoring) -> Vec<String> {
        let calls = self.calls.drain(..).enumerate().map(|(index, mut call)| {
            call["index"] = index.into();
            json!({ "tool_calls": [call] })
        });
        let legacy =
            Some(self.function_call.take()).filter(Value::is_object).map(|call| json!({ "function_call": call }));
        let restore = |delta: Value| {
            let source = delta.to_string();
            let (delta, mut edits) = (Node::parse(&source).ok()?, Edits::new(&source));
            restore_message(&delta, restoring, &mut edits);
            Some(edits.apply().into_owned())
        };
        calls.chain(legacy).filter_map(restore).collect()
    }
}

fn chunk(head: &Map<String, Value>, index: u64, delta: &str) -> Event {
    let head: String = head.iter().map(|(name, value)| format!("{}:{value},", quote(name))).collect();
    Event::named("", format!(r#"{{{head}"choices":[{{"index":{index},"delta":{delta},"finish_reason":null}}]}}"#))
}

fn flush(head: &Map<String, Value>, index: u64, name: &str, text: Text, restoring: &mut Restoring, out: &mut Output) {
    let rest = restoring.finish(text);
    if !rest.is_empty() {
        out.send(&chunk(head, index, &json!({ name: rest }).to_string()));
    }
}

impl Stream {
    fn finish(&mut self, index: u64, with_calls: bool, restoring: &mut Restoring, out: &mut Output) {
        let Some(mut choice) = self.choices.remove(&index) else { return };
        for (name, text) in std::mem::take(&mut choice.texts) {
            flush(&self.head, index, name, text, restoring, out);
        }
        if with_calls {
            choice.release_calls(restoring).iter().for_each(|delta| out.send(&chunk(&self.head, index, delta)));
        }
    }
}

impl Dialect for Stream {
    fn event(&mut self, event: &Event, data: &Node, restoring: &mut Restoring, out: &mut Output) {
        if self.head.get("id").is_none_or(|id| id == "") {
            let member = |name: &str| Some((name.to_owned(), serde_json::from_str(data[name].raw).ok()?));
            self.head = ["id", "object", "created", "model"].into_iter().filter_map(member).collect();
        }
        if !data["error"].is_null() {
            self.end(restoring, out);
        }
        let mut edits = Edits::new(data.raw);
        // A chunk that held only a piece of a call is left with nothing to say.
        let mut silent = !data["choices"].items().is_empty() && data["usage"].is_null();
        for entry in data["choices"].items() {
            let (index, delta) = (entry["index"].number().unwrap_or(0), &entry["delta"]);
            let (choice, finished) = (self.choices.entry(index).or_default(), !entry["finish_reason"].str().is_empty());
            let is_call = |name: &str| matches!(name, "tool_calls" | "function_call");
            let said = delta.members().iter().filter(|(_, value)| !value.is_null() && value.raw != r#""""#);
            let (calls, others): (Vec<_>, Vec<_>) = said.partition(|(key, _)| is_call(key.str()));
            silent &= !finished && !calls.is_empty() && others.is_empty();
            if !calls.is_empty() {
                choice.collect(delta, &mut edits);
            }
            for name in TEXTS {
                // Reasoning is over when the answer starts, and its end must not arrive after that.
                let over = finished || name.starts_with("reasoning") && !delta["content"].str().is_empty();
                let open = choice.texts.remove(name);
                let Some(mut text) = open.or_else(|| delta[name].text().map(|_| restoring.start())) else { continue };
                if !over {
                    restoring.push(&mut text, &delta[name], &mut edits);
                    choice.texts.insert(name, text);
                } else if delta[name].text().is_some() {
                    restoring.push_last(text, &delta[name], &mut edits);
                } else {
                    flush(&self.head, index, name, text, restoring, out);
                }
            }
            restore_message(&entry["message"], restoring, &mut edits);
            if finished {
                self.finish(index, true, restoring, out);
            }
        }
        if !silent {
            out.send_edited(event, edits);
        }
    }

    fn done(&mut self, restoring: &mut Restoring, out: &mut Output) {
        while let Some(&index) = self.choices.keys().next() {
            self.finish(index, true, restoring, out);
        }
    }

    fn end(&mut self, restoring: &mut Restoring, out: &mut Output) {
        while let Some(&index) = self.choices.keys().next() {
            self.finish(index, false, restoring, out);
        }
    }

    fn heartbeat(&self) -> Event {
        chunk(&self.head, self.choices.keys().next().copied().unwrap_or(0), "{}")
    }

    fn error(&self, refusal: &Refusal) -> Event {
        Event::named("", refusal.body(false))
    }
}
