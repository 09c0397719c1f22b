//! The settings of the scanner.

pub use cordon_scanner::{Category, Level};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::tighten::Tighter;

pub(super) const TIGHTER: &[(&str, Tighter)] = &[
    ("levels.input", LEVELS),
    ("levels.output", LEVELS),
    ("categories.*", Tighter::Only(true)),
    ("dictionary", Tighter::More),
    ("datasets.maxRows", Tighter::Lower),
    ("extra", Tighter::More),
    ("nameStrict", Tighter::Only(false)),
];
const LEVELS: Tighter = Tighter::Later(&["minimal", "balanced", "aggressive"]);

/// How much the scanner looks for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Levels {
    /// In what the user types.
    pub input: Level,
    /// In what commands and tools print.
    pub output: Level,
}

impl Default for Levels {
    fn default() -> Self {
        Self { input: Level::Aggressive, output: Level::Balanced }
    }
}

/// Findings that are let through.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Allowlist {
    /// Exact values.
    pub values: Vec<String>,
    /// A finding passes if one of these matches anywhere in it.
    pub patterns: Vec<ScanRegex>,
    /// Values by their fingerprint, as `cordon audit report` gives it. They hold only for this machine's key.
    pub fingerprints: Vec<Fingerprint>,
}

/// A format of your own.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ExtraPattern {
    /// A built-in category such as `custom` or `phone`, which can be restored. Any other word names a kind of secret.
    pub category: String,
    /// Matched within one line. Its group named `value` is hidden, or else the whole match.
    pub pattern: ScanRegex,
}

impl ExtraPattern {
    pub fn kind(&self) -> Category {
        let named = Category::ALL.into_iter().find(|category| category.name().eq_ignore_ascii_case(&self.category));
        named.unwrap_or(Category::Secret)
    }
}

/// A regular expression in the syntax of Rust's `regex` crate.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct ScanRegex(String);

impl TryFrom<String> for ScanRegex {
    type Error = String;

    /// Parses without compiling, which is left until there is something to scan.
    fn try_from(text: String) -> Result<Self, String> {
        // The error's own text would quote the pattern, and that may hold a secret.
        let cause = match regex_syntax::ParserBuilder::new().utf8(false).build().parse(&text) {
            Ok(parsed) if parsed.properties().minimum_len() != Some(0) => return Ok(Self(text)),
            Ok(_) => "it matches the empty text".to_owned(),
            Err(regex_syntax::Error::Parse(error)) => error.kind().to_string(),
            Err(regex_syntax::Error::Translate(error)) => error.kind().to_string(),
            Err(_) => "it cannot be read".to_owned(),
        };
        Err(format!("invalid regular expression: {cause}"))
    }
}

impl AsRef<str> for ScanRegex {
    fn as_ref(&self) -> &str {
        &self.0
    }
}

/// The 32 hex digits of a `value_fp` in the audit log.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Fingerprint(String);

impl TryFrom<String> for Fingerprint {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let is_valid = text.len() == 32 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
        is_valid.then(|| Self(text.to_lowercase())).ok_or("a fingerprint is 32 hex digits; see `cordon audit report`")
    }
}

impl AsRef<str> for Fingerprint {
    fn as_ref(&self) -> &str {
        &self.0
    }
}

/// What holds once a data set is registered with `cordon dictionary import`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Datasets {
    /// How many rows of a table may pass.
    pub max_rows: usize,
}

impl Default for Datasets {
    fn default() -> Self {
        Self { max_rows: 20 }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum PlaceholderStyle {
    /// `[EMAIL_1]`, numbered per session.
    #[default]
    Numbered,
    /// `[[PII_EMAIL_3f9a2c1d]]`, the same in every session.
    Stable,
}
