//! OpenAI Responses replies. A stream says everything three times: in deltas, when an item is done, and at the end.
//! Reasoning belongs with its encrypted form, so it keeps its placeholders.

use std::collections::BTreeMap;

use serde_json::json;

use super::calls::{Checked, Form};
use super::restoring::Text;
use super::{Dialect, Output, Restoring};
use crate::events::Event;
use crate::json::{Edits, Node, quote};
use crate::refusal::Refusal;

/// Items that the client carries out: the type, the tool's name if the item has none, and the arguments' member.
const CALLS: [(&str, &str, &str); 6] = [
    ("function_call", "", "arguments"),
    ("custom_tool_call", "", "input"),
    ("local_shell_call", "shell", "action"),
    ("shell_call", "shell", "action"),
    ("apply_patch_call", "apply_patch", "operation"),
    ("computer_call", "computer", "action"),
];
const CALL_EVENTS: [&str; 3] = ["function_call_arguments.", "custom_tool_call_input.", "shell_call_command."];

pub fn restore(response: &Node, restoring: &mut Restoring, edits: &mut Edits) {
    if let (Some(original), Some(_)) = (restoring.instructions(), response["instructions"].text()) {
        edits.replace(&response["instructions"], original);
    }
    restoring.response(response["id"].str());
    restoring.text(&response["output_text"], edits);
    for item in response["output"].items() {
        restore_item(item, restoring, edits);
    }
}

fn restore_part(part: &Node, restoring: &mut Restoring, edits: &mut Edits) {
    match part["type"].str() {
        "output_text" | "input_text" => restoring.text(&part["text"], edits),
        "refusal" => restoring.text(&part["refusal"], edits),
        _ => {}
    }
}

fn call_kind(item: &Node) -> Option<(&'static str, &'static str, &'static str)> {
    CALLS.into_iter().find(|(kind, ..)| *kind == item["type"].str())
}

fn restore_item(item: &Node, restoring: &mut Restoring, edits: &mut Edits) -> Option<Checked> {
    item["content"].items().iter().for_each(|part| restore_part(part, restoring, edits));
    let (kind, tool, member) = call_kind(item)?;
    let name = match (item["namespace"].str(), item["name"].text().unwrap_or(tool)) {
        ("" | "functions", name) => name.to_owned(),
        (namespace, name) => format!("{}__{name}", namespace.trim_end_matches('_')),
    };
    // A computer call has one action, or a list of them.
    let arguments = Some(&item[member]).filter(|one| !one.is_null()).unwrap_or(&item["actions"]);
    let call = restoring.once([item["call_id"].str(), &name, arguments.raw], |restoring| match kind {
        "shell_call" => restore_commands(arguments, restoring),
        "custom_tool_call" => restoring.call(&name, arguments.str(), Form::Text),
        _ => restoring.call(&name, arguments.text().unwrap_or(arguments.raw), Form::Json),
    });
    if call.refused {
        let mut refused = json!({
            "type": "function_call", "call_id": item["call_id"].str(), "status": "completed",
            "name": call.name, "arguments": call.arguments,
        });
        // An id's prefix must suit its item's type when the client sends the item back.
        if kind == "function_call" && !item["id"].is_null() {
            refused["id"] = item["id"].str().into();
        }
        edits.replace(item, refused.to_string());
    } else if arguments.text().is_some() {
        edits.set_text(arguments, &call.arguments);
    } else {
        edits.replace(arguments, call.arguments.clone());
    }
    Some(call)
}

/// Each of a shell call's commands is a script of its own.
fn restore_commands(action: &Node, restoring: &mut Restoring) -> Checked {
    if !action.is_object() {
        return restoring.call("shell", action.raw, Form::Json);
    }
    let mut edits = Edits::new(action.raw);
    for command in action["commands"].items() {
        let call = restoring.call("shell", &format!(r#"{{"command":{}}}"#, command.raw), Form::Json);
        match Node::parse(&call.arguments) {
            Ok(arguments) if !call.refused => edits.replace(command, arguments["command"].raw),
            _ => return call.clone(),
        }
    }
    Checked { name: "shell".to_owned(), arguments: edits.apply().into_owned(), refused: false }
}

/// The text of one content part, and its latest delta, as a model for the one that carries its end.
struct Part {
    text: Text,
    model: String,
}

#[derive(Default)]
pub struct Stream {
    parts: BTreeMap<(u64, u64), Part>,
    /// Each held call's events, with only the first of its deltas.
    calls: BTreeMap<u64, Vec<String>>,
    /// How many events the gateway has added, by which later sequence numbers move up.
    added: u64,
    last_number: u64,
}

impl Stream {
    fn number(&mut self, data: &Node, edits: &mut Edits) {
        if let Some(number) = data["sequence_number"].number() {
            self.last_number = number.saturating_add(self.added);
            if self.added > 0 {
                edits.replace(&data["sequence_number"], self.last_number.to_string());
            }
        }
    }

    fn flush(&mut self, ended: impl Fn(&(u64, u64)) -> bool, restoring: &mut Restoring, out: &mut Output) {
        for (_, part) in self.parts.extract_if(.., |key, _| ended(key)) {
            let rest = restoring.finish(part.text);
            if let (false, Ok(data)) = (rest.is_empty(), Node::parse(&part.model)) {
                let mut edits = Edits::new(&part.model);
                self.added += 1;
                self.last_number = self.last_number.saturating_add(1);
                edits.set_text(&data["delta"], &rest);
                edits.replace(&data["sequence_number"], self.last_number.to_string());
                out.send(&Event::named(data["type"].str(), edits.apply()));
            }
        }
    }
}

/// A held call's events, rewritten to agree with `item`, its final form.
fn release(held: &[String], item: &str, call: &Checked) -> Output {
    let mut out = Output::default();
    let has_delta = !call.refused && held.iter().any(|source| is_argument_delta(source));
    for source in held {
        let (data, mut edits) = (Node::parse(source).expect("it was parsed on arrival"), Edits::new(source));
        match data["type"].str().trim_start_matches("response.") {
            "output_item.added" if has_delta => {
                edits.replace(&data["item"]["arguments"], quote(""));
                edits.replace(&data["item"]["input"], quote(""));
            }
            "output_item.added" => edits.replace(&data["item"], item),
            name if has_delta && !name.starts_with("shell") => {
                ["delta", "arguments", "input"].iter().for_each(|name| edits.set_text(&data[name], &call.arguments));
            }
            _ => continue,
        }
        out.send(&Event::named(data["type"].str(), edits.apply()));
    }
    out
}

fn is_argument_delta(source: &str) -> bool {
    let names = ["response.function_call_arguments.delta", "response.custom_tool_call_input.delta"];
    Node::parse(source).is_ok_and(|data| names.contains(&data["type"].str()))
}

impl Dialect for Stream {
    fn event(&mut self, event: &Event, data: &Node, restoring: &mut Restoring, out: &mut Output) {
        let name = data["type"].str().trim_start_matches("response.");
        let index = data["output_index"].number().unwrap_or(0);
        let key = (index, data["content_index"].number().unwrap_or(0));
        match name {
            "output_text.done" | "refusal.done" | "content_part.done" => {
                self.flush(|open| *open == key, restoring, out)
            }
            "output_item.done" => self.flush(|open| open.0 == index, restoring, out),
            "completed" | "incomplete" | "failed" | "error" => self.end(restoring, out),
            _ => {}
        }
        let mut edits = Edits::new(data.raw);
        self.number(data, &mut edits);
        match name {
            "output_text.delta" | "refusal.delta" => {
                let new = || Part { text: restoring.start(), model: String::new() };
                let part = self.parts.entry(key).or_insert_with(new);
                data.raw.clone_into(&mut part.model);
                restoring.push(&mut part.text, &data["delta"], &mut edits);
            }
            "output_text.done" => restoring.text(&data["text"], &mut edits),
            "refusal.done" => restoring.text(&data["refusal"], &mut edits),
            "content_part.added" | "content_part.done" => restore_part(&data["part"], restoring, &mut edits),
            "output_item.added" if call_kind(&data["item"]).is_some() => {
                self.calls.insert(index, vec![edits.apply().into_owned()]);
                return out.hold(index);
            }
            _ if CALL_EVENTS.iter().any(|start| name.starts_with(start)) => {
                let wanted = |held: &&mut Vec<String>| held.len() == 1 || name.ends_with(".done");
                if let Some(held) = self.calls.get_mut(&index).filter(wanted) {
                    held.push(edits.apply().into_owned());
                }
                return;
            }
            "output_item.added" | "output_item.done" if data["item"].is_object() => {
                let mut item = Edits::new(data["item"].raw);
                let call = restore_item(&data["item"], restoring, &mut item);
                let item = item.apply();
                edits.replace(&data["item"], item.as_ref());
                if let Some(call) = call {
                    let mut events = release(&self.calls.remove(&index).unwrap_or_default(), &item, &call);
                    events.send_edited(event, edits);
                    return out.release(index, events);
                }
            }
            _ => restore(&data["response"], restoring, &mut edits),
        }
        out.send_edited(event, edits);
    }

    fn end(&mut self, restoring: &mut Restoring, out: &mut Output) {
        self.calls.clear();
        out.drop_held();
        self.flush(|_| true, restoring, out);
    }

    fn heartbeat(&self) -> Event {
        Event::named("keepalive", json!({ "type": "keepalive" }))
    }

    fn error(&self, refusal: &Refusal) -> Event {
        // The API's event has these members at the top; the SDKs raise an exception for `error`.
        let mut data = refusal.body(false);
        for name in ["code", "message", "param"] {
            data[name] = data["error"][name].clone();
        }
        data["type"] = "error".into();
        data["sequence_number"] = self.last_number.saturating_add(1).into();
        Event::named("error", data)
    }
}
