//! The settings of the scanner.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::tighten::Tighter;

pub(super) const TIGHTER: &[(&str, Tighter)] = &[
    ("levels.input", LEVELS),
    ("levels.output", LEVELS),
    ("categories.*", Tighter::Only(true)),
    ("dictionary", Tighter::More),
    ("extra", Tighter::More),
    ("nameStrict", Tighter::Only(false)),
];
const LEVELS: Tighter = Tighter::Later(&["minimal", "balanced", "aggressive"]);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Level {
    Minimal,
    Balanced,
    Aggressive,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Category {
    Secret,
}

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

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Allowlist {}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct ExtraPattern {}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Datasets {}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum PlaceholderStyle {
    /// `[EMAIL_1]`, numbered per session.
    #[default]
    Numbered,
    /// `[[PII_EMAIL_3f9a2c1d]]`, the same in every session.
    Stable,
}
