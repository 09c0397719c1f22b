//! The `hosts` section.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::tighten::Tighter;

pub(super) const TIGHTER: &[(&str, Tighter)] = &[];

/// Claude Code and Codex.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Hosts {
    /// Hooks and MCP servers that run with no sandbox, each by its whole command line. Their output is still scanned.
    pub unconfined: Vec<String>,
}
