//! The `rules` and `policy` sections.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::tighten::Tighter;

pub(super) const TIGHTER: &[(&str, Tighter)] = &[("defaultDecision", Tighter::Later(&["allow", "ask", "deny"]))];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Action {
    Allow,
    Ask,
    Deny,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Policy {}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Rule {}
