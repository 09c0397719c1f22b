//! Shows what a model would get for a text that the user typed. It has no session, so nothing is stored.

use std::collections::HashMap;
use std::io;

use cordon_guard::Context;
use cordon_guard::known::known_values;
use cordon_guard::redaction::{Redaction, Source, Text};
use cordon_policy::config::Mode;
use cordon_scanner::restore::{Target, placeholders};
use serde_json::{Value, json};

/// The redacted text in pieces, of which the placeholders have their category and rule.
pub fn preview(mut context: Context, text: &str) -> io::Result<Value> {
    // It shows enforcement, also to someone who is still monitoring, or has paused.
    (context.config.mode, context.mode_locked) = (Mode::Enforce, true);
    context.config.workspaces.clear();
    let redaction =
        Redaction::new(&context, context.config.levels.input, known_values(&context).map_err(io::Error::other)?);
    let redacted = redaction.texts(&[Text::new(text, Source::User)]).map_err(io::Error::other)?;
    let sightings = redacted.tally.sightings().iter();
    let by_name: HashMap<_, _> = sightings.filter_map(|seen| Some((seen.placeholder.as_deref()?, seen))).collect();

    let text = redacted.texts[0].as_deref().unwrap_or(text);
    let (mut pieces, mut done) = (Vec::new(), 0);
    for found in placeholders(text.as_bytes(), Target::Text) {
        if let Some(seen) = by_name.get(found.placeholder.to_string().as_str()) {
            pieces.push(json!({ "text": text[done..found.range.start] }));
            done = found.range.end;
            pieces.push(json!({ "text": text[found.range], "category": seen.category, "rule": seen.rule }));
        }
    }
    pieces.push(json!({ "text": text[done..] }));
    Ok(pieces.into())
}
