//! The settings, one file per section. Field comments become the descriptions in the JSON Schema.

mod audit;
mod gateway;
mod hosts;
mod layers;
mod limits;
mod network;
mod rules;
mod sandbox;
mod scanning;
mod tighten;
mod units;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::audit::*;
pub use self::gateway::*;
pub use self::hosts::*;
pub use self::layers::{ConfigError, Layer, Layers, MAX_FILE_BYTES, parse_yaml};
pub use self::limits::*;
pub use self::network::*;
pub use self::rules::*;
pub use self::sandbox::*;
pub use self::scanning::*;
pub use self::units::{Period, Size};

/// Cordon's configuration.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Config {
    /// `monitor` records what rules and scanners would have done and changes nothing. The kernel sandbox stays on.
    pub mode: Mode,
    /// Keys, such as `network` or `levels.output`, that later layers may only tighten.
    pub locked: Vec<String>,
    /// Settings per folder. The longest matching path wins.
    pub workspaces: Vec<WorkspaceEntry>,

    pub paths: Paths,
    pub env: Env,
    pub sandbox: Sandbox,
    pub session: Session,
    pub limits: Limits,
    pub network: Network,

    pub levels: Levels,
    /// Turns single categories of finding on or off, whatever the level.
    pub categories: BTreeMap<Category, bool>,
    /// Terms that are always replaced, such as client and project names.
    pub dictionary: Vec<String>,
    pub allowlist: Allowlist,
    /// Your own secret formats.
    pub extra: Vec<ExtraPattern>,
    /// The fewest characters that a dictionary term may have.
    pub min_custom_length: usize,
    /// Finds a person's name only where the text around it says that it is one.
    pub name_strict: bool,
    /// How personal data is written in redacted text.
    pub placeholders: PlaceholderStyle,
    /// How long a session's vault is kept after its last use.
    pub vault_ttl_hours: u64,
    pub datasets: Datasets,

    /// The answer for a tool call that no rule matches.
    pub default_decision: Action,
    pub policy: Policy,
    /// Rules, tried by priority and then in order, ahead of the built-in baseline.
    pub rules: Vec<Rule>,

    pub audit: Audit,
    pub gateway: Gateway,
    /// Tells the model, in the system prompt, to repeat placeholders unchanged.
    pub prompt_hint: bool,
    /// Restores replies as they stream, instead of at the end of each block.
    pub stream_rehydrate: bool,
    pub hosts: Hosts,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            mode: Mode::Enforce,
            locked: Vec::new(),
            workspaces: Vec::new(),
            paths: Paths::default(),
            env: Env::default(),
            sandbox: Sandbox::default(),
            session: Session::default(),
            limits: Limits::default(),
            network: Network::default(),
            levels: Levels::default(),
            categories: BTreeMap::new(),
            dictionary: Vec::new(),
            allowlist: Allowlist::default(),
            extra: Vec::new(),
            min_custom_length: 2,
            name_strict: true,
            placeholders: PlaceholderStyle::default(),
            vault_ttl_hours: 168,
            datasets: Datasets::default(),
            default_decision: Action::Allow,
            policy: Policy::default(),
            rules: Vec::new(),
            audit: Audit::default(),
            gateway: Gateway::default(),
            prompt_hint: true,
            stream_rehydrate: true,
            hosts: Hosts::default(),
        }
    }
}

impl Config {
    /// The `workspaces:` entry that governs `folder`.
    pub fn entry_for(&self, folder: &Path) -> Option<&WorkspaceEntry> {
        let covering = self.workspaces.iter().filter(|entry| folder.starts_with(&entry.path));
        covering.max_by_key(|entry| entry.path.components().count())
    }

    /// The published JSON Schema.
    pub fn schema() -> schemars::Schema {
        schemars::schema_for!(Config)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Mode {
    Enforce,
    #[serde(alias = "audit")]
    Monitor,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct WorkspaceEntry {
    /// The folder, and everything below it.
    pub path: PathBuf,
    /// Takes the place of `mode` there.
    #[serde(default)]
    pub policy: Option<WorkspacePolicy>,
    /// More dictionary terms for this folder.
    #[serde(default)]
    pub dictionary: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum WorkspacePolicy {
    Enforce,
    /// Like `mode: monitor`.
    #[serde(alias = "monitor")]
    Audit,
    /// No rules, no scanning and no audit record. The kernel sandbox stays on.
    Bypass,
}
