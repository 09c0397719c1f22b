//! The `paths`, `env`, `sandbox` and `session` sections.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Period;
use super::tighten::Tighter;

pub(super) const TIGHTER: &[(&str, Tighter)] = &[
    ("mode", Tighter::Later(&["monitor", "enforce"])),
    ("locked", Tighter::More),
    ("paths.deny", Tighter::More),
    ("paths.readOnly", Tighter::More),
    ("env.deny", Tighter::More),
    ("sandbox.readOnlyWorkspace", Tighter::Only(true)),
    ("sandbox.gpu", Tighter::Only(false)),
    ("sandbox.acceptUnprotectedWorkspace", Tighter::Only(false)),
    ("session.idleTimeout", Tighter::Lower),
];

/// What a command sees of the file system, beyond the default sandbox.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Paths {
    /// Files and folders to let in read-only, like `--read`.
    pub read: Vec<PathBuf>,
    /// Files and folders to let in read-write, like `--write`.
    pub write: Vec<PathBuf>,
    /// Patterns to hide, like `--hide`. Beats every grant.
    pub deny: Vec<Pattern>,
    /// Patterns that are not credentials, though their names look like it.
    pub allow: Vec<Pattern>,
    /// Patterns to keep read-only.
    pub read_only: Vec<Pattern>,
}

/// A glob. Without a `/` it matches a name at any depth; otherwise a path from the workspace, from `~` or from `/`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Pattern(String);

impl TryFrom<String> for Pattern {
    type Error = globset::Error;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        globset::Glob::new(&text).map(|_| Self(text))
    }
}

impl Pattern {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// The command's environment: inherited, less what looks secret or names a host socket.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Env {
    /// Variables to let in, like `--env NAME`. Their secrets are still redacted.
    pub allow: Vec<String>,
    /// Patterns of variable names to strip. Beats `allow`.
    pub deny: Vec<Pattern>,
    /// Variables to set, like `--env NAME=VALUE`.
    pub set: BTreeMap<String, String>,
}

/// How the sandbox is built.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Sandbox {
    /// Lets in the NVIDIA, AMD and DRI compute devices, and with them their drivers' attack surface.
    pub gpu: bool,
    pub backend: Backend,
    /// Shows the workspace read-only, like `--read-only`.
    pub read_only_workspace: bool,
    /// Takes the system folders from this tree, such as an exported container image.
    pub rootfs: Option<PathBuf>,
    /// Kernel layers to do without, on hosts that lack them.
    pub without: Vec<KernelLayer>,
    /// Enforces no newer Landlock ABI than this, to try what an older kernel would do.
    pub landlock_abi: Option<u8>,
    /// Accepts that without namespaces nothing inside the workspace can be hidden or kept read-only.
    pub accept_unprotected_workspace: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Backend {
    #[default]
    Native,
    /// The same sandbox, in a transient systemd scope.
    Systemd,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum KernelLayer {
    Landlock,
    Namespaces,
}

/// Resident sandboxes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Session {
    /// A session ends after this long with no live process.
    pub idle_timeout: Period,
}

impl Default for Session {
    fn default() -> Self {
        Self { idle_timeout: Period(Duration::from_secs(30 * 60)) }
    }
}
