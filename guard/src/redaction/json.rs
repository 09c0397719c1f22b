//! Redacts a JSON value and keeps its structure.

use std::borrow::Cow;

use serde_json::Value;

use super::{Error, Redaction, Source, Text};

/// A shorter number is no identifier.
const FEWEST_DIGITS: usize = 6;

impl Redaction {
    /// Redacts every key, string and long whole number, each judged with the key that it stands under. A number that
    /// is a finding becomes a string. Returns whether anything changed; after an error nothing has.
    pub fn json(&self, value: &mut Value, source: Source) -> Result<bool, Error> {
        let mut pieces = Vec::new();
        collect(value, None, &mut pieces);
        let texts: Vec<_> = pieces.iter().map(|(text, key)| Text { text, key: *key, source }).collect();
        let redacted = self.texts(&texts)?;
        self.book().tally.absorb(redacted.tally);
        let has_changed = redacted.texts.iter().any(Option::is_some);
        if has_changed {
            apply(value, &mut redacted.texts.into_iter());
        }
        Ok(has_changed)
    }
}

fn text_of(value: &Value) -> Option<Cow<'_, str>> {
    match value {
        Value::String(text) => Some(text.into()),
        Value::Number(number) => {
            number.as_u64().map(|n| n.to_string().into()).filter(|n: &Cow<str>| n.len() >= FEWEST_DIGITS)
        }
        _ => None,
    }
}

fn collect<'a>(value: &'a Value, key: Option<&'a str>, pieces: &mut Vec<(Cow<'a, str>, Option<&'a str>)>) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| collect(item, key, pieces)),
        Value::Object(members) => {
            // In `{"name": "DB_PASSWORD", "value": …}` the name is the real key.
            let named = || ["name", "Name", "key", "Key"].into_iter().find_map(|key| members.get(key)?.as_str());
            for (key, member) in members {
                pieces.push((key.into(), None));
                let name = key.eq_ignore_ascii_case("value").then(named).flatten();
                collect(member, name.or(Some(key)), pieces);
            }
        }
        _ => pieces.extend(text_of(value).map(|text| (text, key))),
    }
}

/// Visits the pieces in the order of [`collect`].
fn apply(value: &mut Value, changes: &mut impl Iterator<Item = Option<String>>) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| apply(item, changes)),
        Value::Object(members) => {
            for (key, mut member) in std::mem::take(members) {
                let key = changes.next().flatten().unwrap_or(key);
                apply(&mut member, changes);
                members.insert(key, member);
            }
        }
        _ => {
            if let Some(changed) = text_of(value).and_then(|_| changes.next()).flatten() {
                *value = Value::String(changed);
            }
        }
    }
}
