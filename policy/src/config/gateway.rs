//! The `gateway` section.

use std::collections::BTreeMap;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Size;
use super::tighten::Tighter;

pub(super) const TIGHTER: &[(&str, Tighter)] = &[
    ("gateway.allowMedia", Tighter::Only(false)),
    ("gateway.maxBody", Tighter::Lower),
    ("promptHint", Tighter::Only(true)),
];

/// The gateway between an agent and its model provider.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Gateway {
    /// Lets images, audio and binary documents reach the provider, although they cannot be scanned.
    pub allow_media: bool,
    /// A PEM file of certificate authorities to trust for the provider, besides the system's.
    pub ca_file: Option<PathBuf>,
    /// The URL of an HTTP proxy through which to reach the provider, in place of `HTTPS_PROXY`.
    pub proxy: Option<String>,
    /// The largest request, reply or stream event, after decompression.
    pub max_body: Size,
    /// What your own tools do, by name. That decides which values are restored in their arguments.
    pub tools: BTreeMap<String, ToolUse>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum ToolUse {
    /// It writes a file on this machine, and gets personal data and secrets.
    Write,
    /// It runs `command`, `cmd` or `script` in a shell on this machine, and gets personal data, quoted.
    Shell,
    /// Its arguments stay on this machine, and it gets personal data.
    Local,
    /// It gets only placeholders, like any tool that Cordon does not know.
    Remote,
}

impl Default for Gateway {
    fn default() -> Self {
        Self { allow_media: false, ca_file: None, proxy: None, max_body: Size(64 << 20), tools: BTreeMap::new() }
    }
}
