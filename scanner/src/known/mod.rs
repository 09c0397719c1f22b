//! Known values: the secrets in variables and files, which are then found exactly, whatever their shape.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::finding::rule_id;
use crate::{Category, Finding, Settings, Validation, bytes};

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
pub fn is_secret_variable(name: &str, _value: &str) -> bool {
    ["TOKEN", "PASSWORD", "_KEY", "SECRET"].iter().any(|word| bytes::ends(name.as_bytes(), word))
}

/// The secrets in a variable that are distinctive enough to look for.
pub fn from_variable(name: &str, value: &str) -> Vec<KnownValue> {
    let counts = is_secret_variable(name, value) && value.len() >= 10;
    counts.then(|| KnownValue { name: name.into(), value: value.into() }).into_iter().collect()
}

/// The secrets in a credential file that are distinctive enough to look for.
pub fn from_file(_file_name: &str, content: &[u8]) -> Vec<KnownValue> {
    let text = String::from_utf8_lossy(content);
    let pairs = text.lines().filter_map(|line| line.split_once('='));
    pairs.flat_map(|(name, value)| from_variable(name.trim(), value.trim())).collect()
}

/// Whether a file such as `*.pem`, `*.key` or `.npmrc` holds a credential.
pub fn holds_credential(content: &[u8]) -> bool {
    bytes::mentions(content, "private key-----") || !from_file("", content).is_empty()
}

/// A package manager's or git's configuration, less its credentials.
pub fn without_credentials(content: &[u8]) -> Vec<u8> {
    content.split_inclusive(|&byte| byte == b'\n').filter(|line| !holds_credential(line)).flatten().copied().collect()
}

#[derive(Default)]
pub(crate) struct Matcher {}

impl Matcher {
    pub fn find(&self, settings: &Settings, text: &[u8], ends: Range<usize>, found: &mut Vec<Finding>) {
        let secrets = settings.known.iter().map(|known| (Category::Secret, known.name.as_str(), &known.value));
        let remembered = settings.remembered.iter().map(|(category, value)| (*category, "remembered", value));
        for (category, name, value) in secrets.chain(remembered) {
            let from = (ends.start + 1).saturating_sub(value.len()).min(ends.end);
            for start in memchr::memmem::find_iter(&text[from..ends.end], value) {
                let span = from + start..from + start + value.len();
                found.push(Finding { category, rule: rule_id(name), span, validation: Validation::Exact });
            }
        }
    }
}
