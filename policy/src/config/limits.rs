//! The `limits` section.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Period;
use super::tighten::Tighter;

pub(super) const TIGHTER: &[(&str, Tighter)] = &[("limits.timeout", Tighter::Lower)];

/// What a command may use.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Limits {
    /// Ends a command after this long, with exit status 124.
    pub timeout: Option<Period>,
}
