//! A command's environment.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::path::Path;

use cordon_policy::config::Env;
use cordon_scanner::known;
use globset::{Glob, GlobSet};

/// Set in every sandbox.
pub const INSIDE: &str = "CORDON_SANDBOX";

/// Each names a socket or folder of the host's, which a sandbox does not have.
#[rustfmt::skip]
const OF_THE_HOST: &[&str] = &[
    "SSH_AUTH_SOCK", "SSH_AGENT_PID", "GPG_AGENT_INFO", "DOCKER_HOST", "CONTAINER_HOST", "DBUS_SESSION_BUS_ADDRESS",
    "DBUS_SYSTEM_BUS_ADDRESS", "DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "SESSION_MANAGER", "PULSE_SERVER", "TMUX",
    "STY", "NVIM", "SWAYSOCK", "I3SOCK", "KITTY_LISTEN_ON", "NOTIFY_SOCKET", "GNOME_KEYRING_CONTROL", "WSL_INTEROP",
    "VSCODE_IPC_HOOK", "VSCODE_IPC_HOOK_CLI", "VSCODE_GIT_IPC_HANDLE", "KRB5CCNAME", "XDG_RUNTIME_DIR",
    "GIT_CONFIG_GLOBAL",
];
/// A sandbox can use these only where they lie in the home folder.
const HOME_FOLDERS: [&str; 4] = ["XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"];
/// These would look for a release that they could not install, and each look would be reported as a blocked host.
const NO_UPDATE_CHECKS: [(&str, &str); 3] =
    [("npm_config_update_notifier", "false"), ("NO_UPDATE_NOTIFIER", "1"), ("PIP_DISABLE_PIP_VERSION_CHECK", "1")];

#[derive(Debug, Default)]
pub struct Environment {
    pub variables: BTreeMap<OsString, OsString>,
    /// The names of the variables that the user could let in.
    pub withheld: Vec<String>,
    /// `env.deny`, unless it is empty.
    pub denied: Option<GlobSet>,
}

impl Environment {
    /// This process's environment, as a command in `workspace` gets it.
    pub fn inherit(settings: &Env, workspace: &Path) -> io::Result<Self> {
        let denied = settings.deny.iter().map(|pattern| Glob::new(pattern.as_str())).collect::<Result<Vec<_>, _>>();
        let denied = denied.and_then(|globs| (!globs.is_empty()).then(|| GlobSet::new(globs)).transpose());
        let denied = denied.map_err(io::Error::other)?;
        let is_denied = |name: &str| denied.as_ref().is_some_and(|denied| denied.is_match(name));
        let home = cordon_store::state::home()?;

        let mut environment = Self::default();
        for (name, value) in std::env::vars_os() {
            let (label, text) = (name.to_string_lossy(), value.to_string_lossy());
            let names_a_socket = text.starts_with("unix:") || (text.starts_with('/') && text.ends_with(".sock"));
            let elsewhere = match &*label {
                "TMPDIR" => !Path::new(&value).starts_with(workspace),
                label => HOME_FOLDERS.contains(&label) && !Path::new(&value).starts_with(&home),
            };
            // No grant lets in Cordon's own keys.
            if label.starts_with("CORDON_") || is_denied(&label) {
                continue;
            }
            if settings.allow.iter().any(|allowed| *allowed == label) {
                environment.variables.insert(name, value);
            } else if known::is_secret_variable(&label, &text) {
                environment.withheld.push(label.into_owned());
            } else if !(OF_THE_HOST.contains(&&*label) || names_a_socket || elsewhere) {
                environment.variables.insert(name, value);
            }
        }
        environment.keep_git_settings_whole();
        environment.set("HOME", home);
        environment.set(INSIDE, "1");
        // Run as root, tar would fail on trying to give files away.
        let for_root = rustix::process::geteuid().is_root().then_some(("TAR_OPTIONS", "--no-same-owner"));
        for (name, value) in NO_UPDATE_CHECKS.into_iter().chain(for_root) {
            environment.variables.entry(name.into()).or_insert_with(|| value.into());
        }
        settings.set.iter().filter(|(name, _)| !is_denied(name)).for_each(|(name, value)| environment.set(name, value));
        Ok(Self { denied, ..environment })
    }

    /// Whether `env.deny` covers `name`.
    pub fn denies(&self, name: &str) -> bool {
        self.denied.as_ref().is_some_and(|denied| denied.is_match(name))
    }

    /// Git stops at once if `GIT_CONFIG_COUNT` counts a variable that is missing.
    fn keep_git_settings_whole(&mut self) {
        let numbered = |name: &&String| name.starts_with("GIT_CONFIG_KEY_") || name.starts_with("GIT_CONFIG_VALUE_");
        for name in self.withheld.iter().filter(numbered) {
            let stand_in = if name.contains("KEY") { "cordon.withheld" } else { "" };
            self.variables.insert(name.into(), stand_in.into());
        }
    }

    /// The caller's `PWD` stays if it leads to `folder`, since it keeps the links that a shell went through.
    pub fn enter(&mut self, folder: &Path) {
        let typed = self.variables.get(std::ffi::OsStr::new("PWD")).map(Path::new);
        if typed.is_some_and(|typed| typed != folder && typed.canonicalize().ok().as_deref() != Some(folder)) {
            self.set("PWD", folder);
        }
    }

    pub fn set(&mut self, name: &str, value: impl Into<OsString>) {
        self.variables.insert(name.into(), value.into());
    }

    pub fn entries(&self) -> Vec<OsString> {
        self.variables.iter().map(|(name, value)| [name.as_os_str(), value].join("=".as_ref())).collect()
    }
}
