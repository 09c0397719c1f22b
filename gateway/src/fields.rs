//! Finds the text in a request. Everything is scanned unless it is named here as part of the protocol, so a field
//! that a provider adds tomorrow is covered today.

use std::borrow::Cow;

use serde_json::json;

use crate::json::{Edits, Kind, Node};
use crate::refusal::Refusal;
use crate::remote;
use crate::request::Allowed;
use crate::route::Api;

const MEDIA_NOTE: &str = "[Cordon removed an image or file here, because it cannot be scanned. \
                              The user can let such content through with `gateway.allowMedia: true`.]";

/// Members whose values are more of the protocol. All others hold data, where no name is special.
#[rustfmt::skip]
const STRUCTURE: &[&str] = &[
    "annotations", "audio", "caller", "citations", "container", "conversation", "custom", "extra_content",
    "function", "function_call", "functions", "google", "json_schema", "mcp_servers", "messages",
    "output_config", "output_format", "prompt", "reasoning_details", "response_format", "source", "summary", "system",
    "text", "thinking_blocks", "tool_calls", "tool_choice", "tools",
];
/// Members that the provider matches or verifies.
#[rustfmt::skip]
const OPAQUE: &[&str] = &[
    "approval_request_id", "call_id", "caller_id", "container", "conversation", "encrypted_content", "encrypted_index",
    "encrypted_stdout", "fallback_credit_token", "file_id", "fingerprint", "id", "model", "namespace",
    "previous_response_id", "prompt_cache_key", "role", "server_label", "server_name", "signature", "status",
    "thought_signature", "tool_call_id", "tool_name", "tool_use_id", "type",
];
/// Members that choose among the provider's own words, which a dictionary term such as `Max` must not break.
#[rustfmt::skip]
const SETTINGS: &[&str] = &[
    "cache_control", "context_management", "detail", "effort", "encoding_format", "include", "modalities", "phase",
    "reasoning", "reasoning_effort", "service_tier", "speed", "stream_options", "thinking", "tool_choice", "truncation",
    "verbosity",
];
const SCHEMAS: &[&str] = &["format", "input_schema", "output_schema", "parameters", "schema"];
const SCHEMA_PROSE: &[&str] = &["$comment", "default", "description", "examples", "title"];
const SCHEMA_CHOICES: &[&str] = &["const", "enum", "pattern"];
/// Blocks that the provider signed or encrypted, with the member that shows it.
const SEALED: &[(&str, &str)] = &[
    ("compaction", "encrypted_content"),
    ("compaction", "signature"),
    ("program", "fingerprint"),
    ("reasoning", "encrypted_content"),
    ("reasoning.encrypted", "data"),
    ("reasoning.text", "signature"),
    ("redacted_thinking", "data"),
    ("thinking", "signature"),
    ("web_search_result", "encrypted_content"),
    ("web_search_result_location", "encrypted_index"),
];
#[rustfmt::skip]
const MEDIA: &[&str] = &[
    "audio_url", "computer_screenshot", "container_upload", "document", "file", "image", "image_url", "input_audio",
    "input_file", "input_image", "input_video", "video", "video_url",
];
/// The members of a media part that hold its bytes or say where they are.
const PAYLOAD: &[&str] = &["data", "file_data", "file_id", "file_url", "image_url", "media_type", "type", "url"];
/// A shorter number identifies nobody.
const MIN_NUMBER_DIGITS: usize = 6;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Author {
    User,
    /// Earlier replies.
    Model,
    /// System prompts, tool descriptions and tool results.
    Host,
    /// The structure of a schema or a grammar, which only a secret is reason enough to change.
    Schema,
}

pub struct Field<'a> {
    pub text: &'a str,
    /// The member's name, in data: `password` says something about its value.
    pub name: Option<&'a str>,
    pub author: Author,
}

pub struct Walk<'a> {
    pub api: Api,
    pub allowed: Allowed,
    /// Gives a field's new text, if it must change.
    pub scan: &'a mut dyn FnMut(Field) -> Option<String>,
}

type Walked = Result<(), Refusal>;

impl Walk<'_> {
    pub fn request(&mut self, body: &Node, edits: &mut Edits) -> Walked {
        let input = &body["input"];
        let known = match self.api {
            Api::Chat | Api::Messages => body["messages"].is_array(),
            Api::Embeddings if input.items().iter().any(|item| item.text().is_none()) => {
                return Err(Refusal::unscannable("token numbers cannot be scanned; send the input as text"));
            }
            Api::Embeddings => input.text().is_some() || input.is_array(),
            Api::Responses | Api::Models => body.is_object(),
        };
        if !known {
            return Err(Refusal::unscannable("the body does not have this endpoint's shape"));
        }
        if !self.allowed.remote_tools && remote::is_asked_for(body, self.allowed.media) {
            return Err(Refusal::unscannable(
                "having the provider connect to another server would get around the sandbox's network rules; \
                 connect from inside the sandbox, to a host that the user has allowed",
            ));
        }
        self.protocol(body, Author::Host, edits)
    }

    fn protocol(&mut self, node: &Node, author: Author, edits: &mut Edits) -> Walked {
        if !node.is_object() {
            node.items().iter().try_for_each(|item| self.protocol(item, author, edits))?;
            return self.prose(node, author, edits);
        }
        let (kind, role) = (node["type"].str(), node["role"].str());
        let author = match role {
            "user" => Author::User,
            "assistant" => Author::Model,
            "" if kind != "tool_result" && !kind.ends_with("_output") => author,
            _ => Author::Host,
        };
        let sealed = |(sealed, seal): &(&str, &str)| kind == *sealed && !node[seal].str().is_empty();
        if author == Author::Model && role.is_empty() && SEALED.iter().any(sealed) {
            return Ok(());
        }
        if MEDIA.contains(&kind) && !matches!(node["source"]["type"].str(), "text" | "content") {
            return self.media(node, author, edits);
        }
        let is_request = kind.is_empty() && role.is_empty() && node["messages"].is_array();
        for (key, value) in node.members() {
            let name = key.str();
            let is_word = || value.text().is_some_and(|text| !text.contains([' ', '\n', '@']));
            match name {
                _ if !is_keyword(name) => self.member(node, key, value, author, edits)?,
                _ if matches!(value.kind, Kind::Number | Kind::Literal) => {}
                _ if SETTINGS.contains(&name) && role.is_empty() && is_setting(value) => {}
                _ if OPAQUE.contains(&name) && is_word() => {}
                // The provider issued these tokens, and wants them back.
                "fallback_credit_token" | "resumption" if is_request && value["token"].text().is_some() => {}
                // Elsewhere it names a tool; on a message it names a person.
                "name" if matches!(role, "" | "tool" | "function") && is_word() => {}
                "result" if kind == "image_generation_call" && is_word() => {}
                // The client hands these to the provider on purpose, for a remote tool server.
                "authorization" | "authorization_token" | "headers"
                    if author == Author::Host && matches!(kind, "mcp" | "url") => {}
                _ if SCHEMAS.contains(&name) && value.is_object() => self.schema(value, edits)?,
                "arguments" if value.text().is_some() => self.arguments(value, author, edits)?,
                "input" if kind.is_empty() && author == Author::Host => {
                    let typed = !value.items().iter().any(Node::is_object);
                    self.protocol(value, if typed { Author::User } else { Author::Model }, edits)?;
                }
                "instructions" | "description" => self.protocol(value, author, edits)?,
                "data" if kind == "text" => self.protocol(value, author, edits)?,
                "content" | "output" => self.content(value, author, edits)?,
                _ if STRUCTURE.contains(&name) => self.protocol(value, author, edits)?,
                "data" | "blob" => self.member(node, key, value, author, edits)?,
                _ => self.data(value, Some(name), author, edits)?,
            }
        }
        Ok(())
    }

    /// Some providers take any object as a tool's result. One without a `type` is data, not a content block.
    fn content(&mut self, node: &Node, author: Author, edits: &mut Edits) -> Walked {
        match &node.kind {
            Kind::Array(items) => items.iter().try_for_each(|item| self.content(item, author, edits)),
            Kind::Object(_) if !node["type"].is_null() || !node["stdout"].is_null() => {
                self.protocol(node, author, edits)
            }
            _ => self.data(node, None, author, edits),
        }
    }

    fn media(&mut self, part: &Node, author: Author, edits: &mut Edits) -> Walked {
        if self.allowed.media {
            let mut described =
                part.members().iter().filter(|(key, value)| value.is_object() || !PAYLOAD.contains(&key.str()));
            return described.try_for_each(|(_, value)| match value.kind {
                Kind::Object(_) => self.media(value, author, edits),
                _ => self.data(value, None, author, edits),
            });
        }
        if part["type"].str() == "computer_screenshot" {
            return Err(Refusal::unscannable(
                "a screenshot cannot be scanned; the user can set `gateway.allowMedia: true`",
            ));
        }
        let kind = if self.api == Api::Responses { "input_text" } else { "text" };
        let mut note = json!({ "type": kind, "text": MEDIA_NOTE });
        if part["cache_control"].is_object() {
            let lifetime = ["5m", "1h"].into_iter().find(|lifetime| *lifetime == part["cache_control"]["ttl"].str());
            note["cache_control"] = json!({ "type": "ephemeral" });
            lifetime.into_iter().for_each(|lifetime| note["cache_control"]["ttl"] = lifetime.into());
        }
        edits.replace(part, note.to_string());
        Ok(())
    }

    fn schema(&mut self, node: &Node, edits: &mut Edits) -> Walked {
        if node.text().is_some_and(|text| !is_keyword(text)) {
            return self.prose(node, Author::Schema, edits);
        }
        node.items().iter().try_for_each(|item| self.schema(item, edits))?;
        node.members().iter().try_for_each(|(key, value)| match value.kind {
            Kind::Text(_) | Kind::Array(_) if SCHEMA_PROSE.contains(&key.str()) => {
                self.data(value, None, Author::Host, edits)
            }
            Kind::Text(_) | Kind::Array(_) if SCHEMA_CHOICES.contains(&key.str()) => {
                self.data(value, None, Author::Schema, edits)
            }
            _ => self.schema(value, edits),
        })
    }

    /// A tool call's arguments: JSON within a string, which must still parse afterwards.
    fn arguments(&mut self, node: &Node, author: Author, edits: &mut Edits) -> Walked {
        let Ok(inner) = Node::parse(node.str()) else { return self.prose(node, author, edits) };
        let mut inner_edits = Edits::new(node.str());
        self.data(&inner, None, author, &mut inner_edits)?;
        if let Cow::Owned(changed) = inner_edits.apply() {
            edits.set_text(node, &changed);
        }
        Ok(())
    }

    fn data(&mut self, node: &Node, name: Option<&str>, author: Author, edits: &mut Edits) -> Walked {
        match &node.kind {
            Kind::Text(text) => self.text(node, Field { text, name, author }, edits),
            Kind::Number if node.raw.len() >= MIN_NUMBER_DIGITS => {
                self.text(node, Field { text: node.raw, name, author }, edits)
            }
            Kind::Array(items) => items.iter().try_for_each(|item| self.data(item, name, author, edits)),
            Kind::Object(members) => {
                members.iter().try_for_each(|(key, value)| self.member(node, key, value, author, edits))
            }
            Kind::Number | Kind::Literal => Ok(()),
        }
    }

    fn member(&mut self, object: &Node, key: &Node, value: &Node, author: Author, edits: &mut Edits) -> Walked {
        let labelled = || ["media_type", "mime_type", "mimeType"].iter().any(|label| !object[label].is_null());
        if matches!(key.str(), "data" | "blob") && !self.allowed.media && value.text().is_some() && labelled() {
            edits.set_text(value, MEDIA_NOTE);
            return Ok(());
        }
        self.prose(key, author, edits)?;
        self.data(value, Some(key.str()), author, edits)
    }

    fn prose(&mut self, node: &Node, author: Author, edits: &mut Edits) -> Walked {
        node.text().map_or(Ok(()), |text| self.text(node, Field { text, name: None, author }, edits))
    }

    fn text(&mut self, node: &Node, field: Field, edits: &mut Edits) -> Walked {
        if !self.allowed.media && is_data_url(field.text) {
            edits.set_text(node, MEDIA_NOTE);
            return Ok(());
        }
        let readable = unescape_json(field.text);
        if let Some(changed) = (self.scan)(Field { text: &readable, ..field }) {
            edits.set_text(node, &changed);
        }
        Ok(())
    }
}

fn is_keyword(text: &str) -> bool {
    text.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'_' | b'.'))
}

fn is_setting(node: &Node) -> bool {
    // Keywords may carry a date or a length of time: `clear_thinking_20251015`, `1h`.
    let is_choice = |text: &str| text.len() <= 32 && is_keyword(text.trim_matches(|c: char| c.is_ascii_digit()));
    node.text().is_none_or(|text| is_choice(text) && text.contains(char::is_alphabetic))
        && node.items().iter().all(is_setting)
        && node.members().iter().all(|(key, value)| is_keyword(key.str()) && is_setting(value))
}

fn is_data_url(text: &str) -> bool {
    text.starts_with("data:") && text.split_once(";base64,").is_some_and(|(_, bytes)| !bytes.contains(' '))
}

/// Python writes a tool's JSON result with `\u5f20` for each Chinese character. A model reads that; a scanner must too.
fn unescape_json(text: &str) -> Cow<'_, str> {
    fn rewrite(node: &Node, edits: &mut Edits) {
        if node.text().is_some() && node.raw.contains("\\u") {
            edits.replace(node, crate::json::quote(node.str()));
        }
        let members = node.members().iter().flat_map(|(key, value)| [key, value]);
        node.items().iter().chain(members).for_each(|child| rewrite(child, edits));
    }
    let mut edits = Edits::new(text);
    if text.starts_with(['{', '[', '"'])
        && text.contains("\\u")
        && let Ok(node) = Node::parse(text)
    {
        rewrite(&node, &mut edits);
    }
    edits.apply()
}
