//! The settings in force, and the live sessions.

use std::io;
use std::time::SystemTime;

use cordon_guard::context::user_file;
use cordon_guard::{Stance, pause};
use cordon_scanner::Category;
use serde_json::{Value, json};

use crate::{Console, edit};

pub fn status(console: &Console) -> io::Result<Value> {
    let context = console.context()?;
    let stance = match context.stance()? {
        Stance::Enforce => "enforce",
        Stance::Monitor => "monitor",
        Stance::Paused => "paused",
        Stance::Bypass => "bypass",
    };
    let paused_until = pause::until(&context.state)?.and_then(|end| end.duration_since(SystemTime::UNIX_EPOCH).ok());
    // Only the terms in the user's own file can be taken out from here.
    let terms: Vec<_> = edit::written()?["dictionary"].as_array().into_iter().flatten().map(edit::term).collect();
    Ok(json!({
        "workspace": context.workspace.to_string_lossy(),
        "file": user_file()?.to_string_lossy(),
        "stance": stance,
        "mode": context.config.mode,
        "pausedUntil": paused_until.map(|time| time.as_secs() * 1000),
        "categories": Category::ALL.map(|category| (category, context.config.categories.get(&category))),
        "dictionary": terms,
        "sessions": (console.sessions)(&context),
    }))
}
