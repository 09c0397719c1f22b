//! Known values: the secrets in variables and files, which are then found exactly, whatever their shape.

mod encodings;
mod files;
mod matcher;
#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};

use crate::bytes::{self, BASE64, DIGIT, TOKEN};
use crate::secrets::name::Strength;
use crate::secrets::{encoded, lexicon, randomness, value};
use crate::{Category, Finding, Scanner, Settings};
pub use encodings::{CODE_MARKS, in_code};
pub use files::{from_file, holds_credential, without_credentials};
pub(crate) use matcher::Matcher;

/// A secret, and the name of the variable or setting that held it.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct KnownValue {
    pub name: String,
    pub value: String,
}

impl std::fmt::Debug for KnownValue {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.debug_struct("KnownValue").field("name", &self.name).finish_non_exhaustive()
    }
}

/// Whether an environment variable should be kept from a sandbox.
pub fn is_secret_variable(name: &str, value: &str) -> bool {
    is_secret_setting(name, value.as_bytes()) || !secrets_in(value.as_bytes()).is_empty()
}

/// The secrets in a variable that are distinctive enough to look for.
pub fn from_variable(name: &str, value: &str) -> Vec<KnownValue> {
    let mut known = Vec::new();
    gather_setting(name, value.as_bytes(), &mut known);
    gather_findings(Some(name), value.as_bytes(), &mut known);
    known
}

/// Whether the setting as a whole is a secret, however weak.
fn is_secret_setting(name: &str, value: &[u8]) -> bool {
    let is_switch = || value.len() <= 2 || lexicon::is_among!(value, "true false yes off none null auto");
    let is_generated = || TOKEN.all(value) && randomness::is_random(value);
    let counts = match Strength::of(name.as_bytes()) {
        _ if name == "PWD" => false,
        Strength::Harmless => false,
        Strength::Unknown => value.len() >= 24 && is_generated() && randomness::has_both_cases(value),
        Strength::Faint => value.len() >= 12 && is_generated(),
        Strength::Key | Strength::Hinted if bytes::ends(name.as_bytes(), "key") => value.len() >= 8,
        Strength::Key | Strength::Hinted => value.len() >= 6 && is_mixed(value) || is_generated(),
        Strength::Token | Strength::Secret => !is_switch(),
        Strength::Password => return !is_switch(),
    };
    counts && !value::is_location(value)
}

fn secrets_in(text: &[u8]) -> Vec<Finding> {
    if text.len() < 12 {
        return Vec::new();
    }
    let others = [Category::IdCard, Category::BankCard, Category::Iban].map(|category| (category, false));
    Scanner::new(Settings { categories: others.into(), ..Settings::default() }).find(text)
}

fn gather_setting(name: &str, value: &[u8], known: &mut Vec<KnownValue>) {
    if is_secret_setting(name, value) {
        gather(name, value, known);
    }
}

fn gather_findings(name: Option<&str>, text: &[u8], known: &mut Vec<KnownValue>) {
    for finding in secrets_in(text) {
        let (name, value) = (name.unwrap_or(&finding.rule), &text[finding.span]);
        gather(name, value, known);
        if finding.rule == "url_password" {
            gather(name, &percent_encoding::percent_decode(value).collect::<Vec<_>>(), known);
        }
    }
}

/// Adds a secret, if it is distinctive. One of several lines is known by each, since tools print parts of it.
fn gather(name: &str, secret: &[u8], known: &mut Vec<KnownValue>) {
    let secret = secret.trim_ascii();
    let mut add = |value: &[u8]| {
        if let Ok(value) = str::from_utf8(value)
            && is_distinctive(value.as_bytes())
            && !known.iter().rev().take(256).any(|other| other.value == value)
        {
            known.push(KnownValue { name: name.into(), value: value.into() });
        }
    };
    if !secret.contains(&b'\n') && !secret.starts_with(b"-----") {
        add(secret);
        return encoded::basic_password(secret).iter().for_each(|password| add(password));
    }
    let lines = secret.split(|&byte| !BASE64.has(byte) && byte != b'=' && byte != b'\\');
    for line in lines.flat_map(|line| line.split(|&byte| byte == b'\\').enumerate()) {
        // After a backslash comes the `n` of an escaped line end.
        let line = line.1.get(line.0.min(1)..).unwrap_or_default();
        if line.len() >= 40 || line.len() >= 8 && randomness::is_random(line) {
            add(line);
        }
    }
}

fn is_mixed(value: &[u8]) -> bool {
    let is_special = |byte: &u8| !byte.is_ascii_alphabetic() && !b"-_. ".contains(byte);
    value.iter().any(u8::is_ascii_alphabetic) && value.iter().any(is_special)
}

/// Whether hiding `value` everywhere leaves ordinary output alone.
fn is_distinctive(value: &[u8]) -> bool {
    const EVERYDAY: &str = "postgres postgresql development production python password administrator elasticsearch";
    let stands_out = match value.len() {
        0..6 => false,
        6..12 if DIGIT.all(value) => value.len() >= 10,
        6..12 => is_mixed(value) || randomness::is_random(value),
        _ => true,
    };
    stands_out && !lexicon::is_among!(value, EVERYDAY) && !value::is_reference(value) && !value::is_masked(value)
}
