//! Tells the model what placeholders are. It is in every request alike, so that it never breaks a prompt cache.

use serde_json::json;

use crate::json::{Edits, Node, quote};
use crate::route::Api;

/// It shows no real placeholder, which a model might repeat.
pub const HINT: &str = "Private values in this conversation may have been replaced by placeholders in square brackets, \
    such as [KIND_n] or [SECRET:kind:id]. Each always stands for the same real value, which the user sees in its place. \
    Use a placeholder wherever you would use its value, in answers and in tool calls, and copy it exactly. \
    Never invent, alter or explain one, or guess what it hides.";

pub fn add(api: Api, body: &Node, edits: &mut Edits) {
    let (holder, name) = match api {
        Api::Messages => (body, "system"),
        // New instructions would take the place of a stored prompt's.
        Api::Responses if body["instructions"].is_null() && !body["prompt"].is_null() => return,
        Api::Responses => (body, "instructions"),
        Api::Chat => match body["messages"].items().first() {
            Some(first) if matches!(first["role"].str(), "system" | "developer") => (first, "content"),
            _ => return edits.prepend(&body["messages"], &json!({ "role": "system", "content": HINT }).to_string()),
        },
        Api::Embeddings | Api::Models => return,
    };
    match &holder[name] {
        prompt if prompt.is_null() => edits.set(holder, name, &quote(HINT)),
        prompt if prompt.is_array() => edits.extend(prompt, &json!({ "type": "text", "text": HINT }).to_string()),
        prompt if prompt.text().is_some() => edits.extend(prompt, &format!("\n\n{HINT}")),
        _ => {}
    }
}
