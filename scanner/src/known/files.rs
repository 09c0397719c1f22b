//! The credentials in files: `.env`, INI, TOML, YAML, JSON, netrc, pgpass and key files.

use std::ops::Range;

use serde_json::Value;

use super::{KnownValue, gather, gather_findings, gather_setting, is_secret_setting, secrets_in};
use crate::bytes::{self, BLANK, Set, TOKEN};
use crate::secrets::name::NAME;
use crate::secrets::{private_key, randomness, url, value};

/// The secrets in a credential file that are distinctive enough to look for.
pub fn from_file(file_name: &str, content: &[u8]) -> Vec<KnownValue> {
    let (content, mut known) = (without_mark(content), Vec::new());
    if let Ok(json @ (Value::Object(_) | Value::Array(_))) = serde_json::from_slice(content) {
        gather_json(file_name, &json, &mut known);
        return known;
    }
    if is_lone_token(content) {
        gather(file_name, content, &mut known);
    } else if file_name.contains("netrc") {
        let words: Vec<_> = content.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty()).collect();
        for pair in words.windows(2).filter(|pair| pair[0] == b"password") {
            gather("password", &unquoted(pair[1]), &mut known);
        }
    } else if file_name.contains("pgpass") {
        for line in lines(content).filter(|line| !line.starts_with(b"#")) {
            let password = line.splitn(5, |&byte| byte == b':').nth(4).unwrap_or_default();
            gather("password", &unescaped(password), &mut known);
        }
    } else if !is_armoured(content) {
        lines(content).filter_map(setting).for_each(|(name, value)| gather_setting(name, &value, &mut known));
    }
    gather_findings(None, content, &mut known);
    known
}

/// Whether a file such as `*.pem`, `*.key` or `.npmrc` holds a credential.
pub fn holds_credential(content: &[u8]) -> bool {
    let content = without_mark(content);
    let is_raw_key = matches!(content.len(), 16..=256) && str::from_utf8(content).is_err();
    is_raw_key
        || private_key::is_binary_key(content)
        || is_lone_token(content)
        || private_key::has_header(content)
        || !is_armoured(content) && lines(content).any(sets_credential)
        || !secrets_in(content).is_empty()
}

/// A package manager's or git's configuration, less its credentials.
pub fn without_credentials(content: &[u8]) -> Vec<u8> {
    let logins = memchr::memmem::find_iter(content, "://").filter_map(|at| url::login(content, at));
    let logins = logins.filter(|login| login.is_credential(content)).map(|login| login.user.start..login.end + 1);
    let content = without(content, logins);
    let mut secrets = secrets_in(&content).into_iter().map(|finding| finding.span).peekable();
    let (mut cuts, mut start) = (Vec::new(), 0);
    for line in content.split_inclusive(|&byte| byte == b'\n') {
        let span = start..start + line.len();
        start = span.end;
        let inside: Vec<_> = std::iter::from_fn(|| secrets.next_if(|secret| secret.start < span.end)).collect();
        // In XML, JSON and inline tables the rest of the line is structure.
        let is_structured = b"<{[\"".contains(&bytes::at(line.trim_ascii(), 0)) || line.trim_ascii().ends_with(b"}");
        if !is_structured && !inside.is_empty() || inside.is_empty() && !line.contains(&b',') && sets_credential(line) {
            cuts.push(span);
        }
        cuts.extend(inside);
    }
    without(&content, cuts.into_iter())
}

fn without(text: &[u8], cuts: impl Iterator<Item = Range<usize>>) -> Vec<u8> {
    let (mut kept, mut from) = (Vec::with_capacity(text.len()), 0);
    for cut in cuts {
        kept.extend_from_slice(&text[from..cut.start.max(from)]);
        from = from.max(cut.end);
    }
    kept.extend_from_slice(&text[from..]);
    kept
}

fn gather_json(name: &str, json: &Value, known: &mut Vec<KnownValue>) {
    match json {
        Value::Object(members) => members.iter().for_each(|(name, member)| gather_json(name, member, known)),
        Value::Array(items) => items.iter().for_each(|item| gather_json(name, item, known)),
        Value::String(text) => {
            gather_setting(name, text.as_bytes(), known);
            gather_findings(Some(name), text.as_bytes(), known);
        }
        _ => {}
    }
}

fn without_mark(content: &[u8]) -> &[u8] {
    content.strip_prefix("\u{feff}".as_bytes()).unwrap_or(content)
}

fn lines(content: &[u8]) -> impl Iterator<Item = &[u8]> {
    content.split(|byte| b"\r\n".contains(byte))
}

/// Certificates and keys, with no settings among them.
fn is_armoured(content: &[u8]) -> bool {
    content.trim_ascii_start().starts_with(b"-----BEGIN")
}

fn is_lone_token(content: &[u8]) -> bool {
    let token = content.trim_ascii();
    let is_setting = token.split(|&byte| byte == b'=').skip(1).any(|rest| !rest.is_empty());
    token.len() >= 16 && TOKEN.all(token) && !is_setting && randomness::is_random(token)
}

fn sets_credential(line: &[u8]) -> bool {
    setting(line).is_some_and(|(name, value)| is_secret_setting(name, &value) && !value::is_reference(&value))
}

/// The name and value on a line such as `export NAME="value" # note`, even if it is commented out.
fn setting(line: &[u8]) -> Option<(&str, Vec<u8>)> {
    static LEAD: Set = BLANK.with(b"#;-");
    let line = without_mark(line).trim_ascii_end();
    let line = &line[LEAD.end(line, 0, usize::MAX)..];
    let line = line.strip_prefix(b"export ").unwrap_or(line).trim_ascii_start();
    let is_operator = |at: &usize| line[*at] == b'=' || line[*at] == b':' && BLANK.has(bytes::at(line, at + 1));
    let operator = (0..line.len()).find(is_operator)?;
    let name = line[..operator].trim_ascii_end();
    if name.contains(&b' ') {
        return None;
    }
    // npm puts a registry before the name: `//host/:_authToken`.
    let end = name.iter().rposition(|&byte| NAME.has(byte))? + 1;
    let name = str::from_utf8(&name[NAME.start(name, end, usize::MAX)..end]).ok()?;
    Some((name, unquoted(line[operator + 1..].trim_ascii_start())))
}

fn unquoted(value: &[u8]) -> Vec<u8> {
    match value {
        [b'\'', rest @ ..] => rest.split(|&byte| byte == b'\'').next().unwrap_or_default().to_vec(),
        [b'"', rest @ ..] => {
            let inner = &rest[..bytes::closing_quote(rest, 0, b'"', usize::MAX)];
            serde_json::from_slice(&value[..value.len().min(inner.len() + 2)])
                .map_or_else(|_| unescaped(inner), String::into_bytes)
        }
        _ => {
            let comment = value.windows(2).position(|pair| BLANK.has(pair[0]) && pair[1] == b'#');
            value[..comment.unwrap_or(value.len())].trim_ascii_end().to_vec()
        }
    }
}

/// Drops each backslash that protects a punctuation mark.
fn unescaped(text: &[u8]) -> Vec<u8> {
    let mut bytes = text.iter().copied().peekable();
    let next =
        || bytes.next().map(|byte| bytes.next_if(|next| byte == b'\\' && next.is_ascii_punctuation()).unwrap_or(byte));
    std::iter::from_fn(next).collect()
}
