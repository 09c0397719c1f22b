//! JSON whose nodes know their place in the text, so that a change to one value leaves every other byte alone.
//! Signatures, big numbers, key order and prompt caches all depend on that.

use std::borrow::Cow;
use std::ops::{Index, Range};

use jiter::{Jiter, JiterError, Peek};

const MAX_DEPTH: usize = 128;
const MAX_VALUES: usize = 4_000_000;

pub struct Node<'a> {
    /// The value as written.
    pub raw: &'a str,
    pub kind: Kind<'a>,
}

pub enum Kind<'a> {
    Text(Cow<'a, str>),
    Number,
    Array(Vec<Node<'a>>),
    Object(Vec<(Node<'a>, Node<'a>)>),
    /// `true`, `false`, `null`, or a member that is absent.
    Literal,
}

pub static ABSENT: Node<'static> = Node { raw: "", kind: Kind::Literal };

impl<'a> Node<'a> {
    /// An error says what is wrong and where, and never quotes the text.
    pub fn parse(source: &'a str) -> Result<Self, String> {
        let mut parser = Parser { source, jiter: Jiter::new(source.as_bytes()), values: 0 };
        let node = parser.value(0)?;
        parser.jiter.finish().map_err(describe)?;
        Ok(node)
    }

    pub fn text(&self) -> Option<&str> {
        match &self.kind {
            Kind::Text(text) => Some(text),
            _ => None,
        }
    }

    /// The text, or nothing if this is not a string.
    pub fn str(&self) -> &str {
        self.text().unwrap_or_default()
    }

    pub fn number(&self) -> Option<u64> {
        self.raw.parse().ok()
    }

    pub fn is_null(&self) -> bool {
        matches!(self.raw, "" | "null")
    }

    pub fn is_object(&self) -> bool {
        matches!(self.kind, Kind::Object(_))
    }

    pub fn is_array(&self) -> bool {
        matches!(self.kind, Kind::Array(_))
    }

    pub fn items(&self) -> &[Node<'a>] {
        match &self.kind {
            Kind::Array(items) => items,
            _ => &[],
        }
    }

    pub fn members(&self) -> &[(Node<'a>, Node<'a>)] {
        match &self.kind {
            Kind::Object(members) => members,
            _ => &[],
        }
    }
}

impl<'a> Index<&str> for Node<'a> {
    type Output = Node<'a>;

    /// Of two members with one name the last counts, as in the providers' and clients' parsers.
    fn index(&self, name: &str) -> &Node<'a> {
        self.members().iter().rev().find(|(key, _)| key.str() == name).map_or(&ABSENT, |(_, value)| value)
    }
}

struct Parser<'a> {
    source: &'a str,
    jiter: Jiter<'a>,
    values: usize,
}

fn describe(error: JiterError) -> String {
    format!("{} at byte {}", error.error_type, error.index)
}

impl<'a> Parser<'a> {
    fn value(&mut self, depth: usize) -> Result<Node<'a>, String> {
        self.values += 1;
        if depth > MAX_DEPTH || self.values > MAX_VALUES {
            return Err(format!("over the limit of {MAX_DEPTH} levels or {MAX_VALUES} values"));
        }
        let first = self.jiter.peek().map_err(describe)?;
        let start = self.jiter.current_index();
        let kind = match first {
            Peek::String => {
                let text = self.jiter.known_str().map_err(describe)?;
                // A string without escapes is lent straight from the source.
                let plain = self.source.get(start + 1..).is_some_and(|rest| rest.as_ptr() == text.as_ptr());
                Kind::Text(if plain { self.source[start + 1..][..text.len()].into() } else { text.to_owned().into() })
            }
            Peek::Array => {
                let mut items = Vec::new();
                let mut next = self.jiter.known_array().map_err(describe)?;
                while next.is_some() {
                    items.push(self.value(depth + 1)?);
                    next = self.jiter.array_step().map_err(describe)?;
                }
                Kind::Array(items)
            }
            Peek::Object => {
                let mut members = Vec::new();
                while let Some(key) = self.key(members.is_empty())? {
                    members.push((key, self.value(depth + 1)?));
                }
                Kind::Object(members)
            }
            other => {
                self.jiter.known_skip(other).map_err(describe)?;
                if other.is_num() { Kind::Number } else { Kind::Literal }
            }
        };
        Ok(Node { raw: &self.source[start..self.jiter.current_index()], kind })
    }

    fn key(&mut self, first: bool) -> Result<Option<Node<'a>>, String> {
        let start = self.jiter.current_index();
        let key = if first { self.jiter.known_object() } else { self.jiter.next_key() };
        let Some(key) = key.map_err(describe)? else { return Ok(None) };
        let in_source = self.source.as_bytes().as_ptr_range().contains(&key.as_ptr());
        let unescaped = (!in_source && !key.is_empty()).then(|| key.to_owned());
        let raw = self.source[start..self.jiter.current_index()].trim_matches(|character| character != '"');
        Ok(Some(Node { raw, kind: Kind::Text(unescaped.map_or(raw[1..raw.len() - 1].into(), Cow::Owned)) }))
    }
}

/// `text` as a JSON string.
pub fn quote(text: &str) -> String {
    serde_json::to_string(text).expect("a string is always JSON")
}

/// Changes to one JSON text. They must not overlap.
pub struct Edits<'a> {
    source: &'a str,
    changes: Vec<(Range<usize>, String)>,
}

impl<'a> Edits<'a> {
    /// `source` is the text that was parsed, or the `raw` of the node within which all changes fall.
    pub fn new(source: &'a str) -> Self {
        Self { source, changes: Vec::new() }
    }

    fn span(&self, node: &Node) -> Range<usize> {
        let start = node.raw.as_ptr().addr() - self.source.as_ptr().addr();
        start..start + node.raw.len()
    }

    pub fn replace(&mut self, node: &Node, json: impl Into<String>) {
        if !node.raw.is_empty() {
            self.changes.push((self.span(node), json.into()));
        }
    }

    /// Makes `node` the string `text`, unless it already is.
    pub fn set_text(&mut self, node: &Node, text: &str) {
        match node.text() {
            Some(old) if old == text => {}
            // The closing quote stays, so that `extend` can add to the same string.
            Some(_) => {
                let (span, mut json) = (self.span(node), quote(text));
                json.pop();
                self.changes.push((span.start..span.end - 1, json));
            }
            None => self.replace(node, quote(text)),
        }
    }

    /// Replaces or adds a member of `object`.
    pub fn set(&mut self, object: &Node, name: &str, json: &str) {
        match &object[name] {
            Node { raw: "", .. } => self.extend(object, &format!("{}:{json}", quote(name))),
            member => self.replace(member, json),
        }
    }

    /// Adds at the end: text to a string, a value to an array, or a member to an object.
    pub fn extend(&mut self, node: &Node, addition: &str) {
        let addition = match &node.kind {
            Kind::Text(_) => {
                let quoted = quote(addition);
                quoted[1..quoted.len() - 1].to_owned()
            }
            Kind::Number | Kind::Literal => return,
            _ if node.items().is_empty() && node.members().is_empty() => addition.to_owned(),
            _ => format!(",{addition}"),
        };
        let end = self.span(node).end - 1;
        self.changes.push((end..end, addition));
    }

    /// Makes `json` the first item of `array`.
    pub fn prepend(&mut self, array: &Node, json: &str) {
        let start = self.span(array).start + 1;
        self.changes.push((start..start, format!("{json}{}", if array.items().is_empty() { "" } else { "," })));
    }

    pub fn apply(mut self) -> Cow<'a, str> {
        if self.changes.is_empty() {
            return self.source.into();
        }
        self.changes.sort_by_key(|(span, _)| (span.start, span.end));
        let added: usize = self.changes.iter().map(|(_, json)| json.len()).sum();
        let removed: usize = self.changes.iter().map(|(span, _)| span.len()).sum();
        let (mut result, mut copied) = (String::with_capacity(self.source.len() + added - removed), 0);
        for (span, json) in &self.changes {
            result.push_str(&self.source[copied..span.start]);
            result.push_str(json);
            copied = span.end;
        }
        result.push_str(&self.source[copied..]);
        result.into()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn value(node: &Node) -> Value {
        match &node.kind {
            Kind::Text(text) => json!(text),
            Kind::Array(items) => items.iter().map(value).collect(),
            Kind::Object(members) => members.iter().map(|(key, member)| (key.str(), value(member))).collect(),
            _ => serde_json::from_str(node.raw).unwrap(),
        }
    }

    #[test]
    fn untouched_bytes_stay() {
        let source = r#" { "n" : 123456789012345678901234567890, "\u00e9":"\u00e9", "a":"x", "l":[ ] } "#;
        let (node, mut edits) = (Node::parse(source).unwrap(), Edits::new(source));
        edits.extend(&node["a"], "\"");
        edits.set_text(&node["a"], "y\n");
        edits.set_text(&node["é"], "é");
        edits.prepend(&node["l"], "1");
        edits.set(&node, "b", "2");
        let expected = r#" { "n" : 123456789012345678901234567890, "\u00e9":"\u00e9", "a":"y\n\"", "l":[1 ] ,"b":2} "#;
        assert_eq!(edits.apply(), expected);
    }

    #[test]
    fn damaged_documents_are_read_as_serde_reads_them() {
        let sample = r#"{"a":[1,-2.5,true,null,{"":"","k\"\u4e2d":"中\n\ud83d\ude00"}], "b" : {} ,"c":"\\"}"#;
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let mut text: Vec<char> = sample.chars().collect();
            for _ in 0..random.usize(..3) {
                let at = random.usize(..text.len());
                text.splice(at..at + random.usize(..2), random.choice("\"\\{}[],: 0u中".chars().collect::<Vec<_>>()));
            }
            let text = String::from_iter(text);
            assert_eq!(Node::parse(&text).ok().as_ref().map(value), serde_json::from_str(&text).ok(), "{text}");
        }
    }

    #[test]
    fn deep_nesting_is_refused() {
        assert!(Node::parse(&"[".repeat(100_000)).err().unwrap().contains("128 levels"));
    }
}
