//! Redacts the body of one request.

use std::ops::Range;

use cordon_guard::redaction::{Category, Redacted, Redaction, Source, Text};

use crate::fields::{Author, Field, Walk};
use crate::json::{Edits, Node};
use crate::refusal::Refusal;
use crate::route::Api;

#[derive(Clone, Copy)]
pub struct Allowed {
    pub media: bool,
    /// Tools by which the provider connects to a server that the client names.
    pub remote_tools: bool,
}

/// The edits that redact `body`, which was parsed from `source`. All its fields are scanned together, so one walk
/// collects them and another puts the results in.
pub fn redact<'a>(
    api: Api,
    source: &'a str,
    body: &Node,
    allowed: Allowed,
    redaction: &Redaction,
) -> Result<(Edits<'a>, Redacted), Refusal> {
    let scanner = redaction.scanner(Source::Relayed)?;
    let counts = |field: &Field| {
        let has_secret = || scanner.find(field.text.as_bytes()).iter().any(|found| found.category == Category::Secret);
        !field.text.is_empty() && (field.author != Author::Schema || has_secret())
    };
    let walk = |scan: &mut dyn FnMut(Field) -> Option<String>| {
        let mut edits = Edits::new(source);
        let scan = &mut |field: Field| counts(&field).then(|| scan(field)).flatten();
        Walk { api, allowed, scan }.request(body, &mut edits).map(|()| edits)
    };

    let (mut pool, mut fields) = (String::with_capacity(source.len()), Vec::new());
    let mut keep = |text: &str| -> Range<usize> {
        pool.push_str(text);
        pool.len() - text.len()..pool.len()
    };
    let edits = walk(&mut |field| {
        let source = if field.author == Author::User { Source::User } else { Source::Relayed };
        fields.push((keep(field.text), field.name.map(&mut keep), source));
        None
    })?;
    let texts = fields.into_iter().map(|(text, key, source)| Text {
        text: &pool[text],
        key: key.map(|key| &pool[key]),
        source,
    });
    let mut redacted = redaction.texts(&texts.collect::<Vec<_>>())?;
    if redacted.texts.iter().all(Option::is_none) {
        return Ok((edits, redacted));
    }
    let mut changes = std::mem::take(&mut redacted.texts).into_iter();
    Ok((walk(&mut |_| changes.next().expect("both walks meet the same fields"))?, redacted))
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;
    use serde_json::{Value, json};

    use super::*;
    use crate::hint;

    #[rustfmt::skip]
    const WORDS: [&str; 28] = [
        "messages", "input", "content", "type", "role", "text", "system", "instructions", "arguments", "data", "source",
        "image", "user", "assistant", "tool_result", "thinking", "signature", "tools", "parameters", "description",
        "media_type", "name", "cache_control", "enum", "{\"a\":\"\\u4e2d\"}", "data:a;base64,AA", "Zenith 中\"", "",
    ];

    fn anything(random: &mut Rng, depth: usize) -> Value {
        match random.usize(..if depth == 0 { 3 } else { 7 }) {
            0 | 1 => json!(WORDS[random.usize(..WORDS.len())]),
            2 => [json!(null), json!(1_234_567), json!(true)][random.usize(..3)].clone(),
            3 => (0..random.usize(..4)).map(|_| anything(random, depth - 1)).collect(),
            _ => (0..random.usize(..6))
                .map(|_| (WORDS[random.usize(..WORDS.len())], anything(random, depth - 1)))
                .collect(),
        }
    }

    #[test]
    fn any_body_is_refused_or_stays_json_with_its_text_replaced() {
        let mut random = Rng::with_seed(1);
        for _ in 0..5_000 {
            let api = [Api::Chat, Api::Responses, Api::Messages][random.usize(..3)];
            let mut part = || anything(&mut random, 4);
            let (history, system) = (json!([part(), part()]), part());
            let source =
                json!({ "messages": history, "input": part(), "system": system, "instructions": part() }).to_string();
            let (body, mut edits) = (Node::parse(&source).unwrap(), Edits::new(&source));
            let scan = &mut |field: Field| field.text.contains("Zenith").then(|| field.text.replace("Zenith", "\n"));
            let allowed = Allowed { media: false, remote_tools: true };
            if (Walk { api, allowed, scan }).request(&body, &mut edits).is_ok() {
                hint::add(api, &body, &mut edits);
                let sent = edits.apply();
                assert!(serde_json::from_str::<Value>(&sent).is_ok(), "{source}\n{sent}");
                assert!(
                    !sent.contains("Zenith") || source.contains("signature") || source.contains("parameters"),
                    "{sent}"
                );
            }
        }
    }
}
