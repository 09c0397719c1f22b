//! The `gateway` section.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::tighten::Tighter;

pub(super) const TIGHTER: &[(&str, Tighter)] = &[];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Gateway {}
