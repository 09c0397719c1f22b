//! The `audit` section.

use std::num::NonZeroU32;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Size;
use super::tighten::Tighter;

pub(super) const TIGHTER: &[(&str, Tighter)] = &[
    ("audit.enabled", Tighter::Only(true)),
    ("audit.required", Tighter::Only(true)),
    ("audit.retentionDays", Tighter::Higher),
    ("audit.mask", Tighter::Only(false)),
    ("audit.commands", Tighter::Only(false)),
];

/// The audit log.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Audit {
    /// Whether a log is kept.
    pub enabled: bool,
    /// Nothing runs unless its record is on the disk. It overrides `enabled: false`.
    pub required: bool,
    /// How long records are kept.
    pub retention_days: NonZeroU32,
    /// The size at which a new file is begun.
    pub rotate_bytes: Size,
    /// Gives a value one record per session, and only counts its later occurrences.
    pub dedupe: bool,
    /// Records a partial mask of personal data, such as `138*****111`.
    pub mask: bool,
    /// Records the text of each command, redacted.
    pub commands: bool,
}

impl Default for Audit {
    fn default() -> Self {
        Self {
            enabled: true,
            required: false,
            retention_days: const { NonZeroU32::new(90).unwrap() },
            rotate_bytes: Size(5 << 20),
            dedupe: true,
            mask: false,
            commands: false,
        }
    }
}
