//! Finds the workspace and loads the configuration that governs it.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use cordon_policy::config::{Config, ConfigError, Layer, Layers, MAX_FILE_BYTES, Mode, WorkspacePolicy};
use cordon_store::State;
pub use cordon_store::state::expand_home;
use cordon_store::state::{workspace_folder, xdg_folder};
use serde_json::Value;

use crate::grants::Grants;
use crate::parsed::remembered;
use crate::pause;

pub const SYSTEM_FILE: &str = "/etc/cordon/config.yaml";
pub const WORKSPACE_FILE: &str = ".cordon.yaml";

#[derive(Debug, thiserror::Error)]
pub enum ContextError {
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("cannot use {} as the workspace: {cause}; pass --workspace with a project's folder", path.display())]
    Workspace { path: PathBuf, cause: String },
}

/// What the caller chose.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub workspace: Option<PathBuf>,
    /// Where the search for a workspace starts, if not in the current folder.
    pub cwd: Option<PathBuf>,
    pub config: Option<PathBuf>,
    pub session: Option<String>,
    /// Flags, in the shape of a configuration file.
    pub flags: Value,
}

/// What rules and scanners do. The kernel sandbox is on in every case.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stance {
    Enforce,
    /// Record, and change nothing.
    Monitor,
    /// Record only that a check was skipped.
    Paused,
    /// Neither check nor record.
    Bypass,
}

#[derive(Clone, Debug)]
pub struct Context {
    pub state: State,
    /// A real path. It is `/` when a command that needs no sandbox is run there.
    pub workspace: PathBuf,
    /// Its `dictionary` includes the terms of the workspace's entry.
    pub config: Config,
    /// The file that `--config` names.
    pub config_file: Option<PathBuf>,
    pub grants: Grants,
    pub session: Option<String>,
    /// The user's pause is ignored when the system file locks `mode`.
    pub mode_locked: bool,
    /// Things to tell the user, each on a `cordon:` line.
    pub notes: Vec<String>,
}

impl Context {
    pub fn load(options: &Options) -> Result<Self, ContextError> {
        let state = State::locate()?;
        let workspace = find_workspace(&state, options)?;
        let grants = Grants::load(&state, &workspace)?;
        let mut layers = Layers::default();
        let mut notes = Vec::new();
        let layer = |file: &Path, text: &str| {
            remembered(&state, &[&file.to_string_lossy(), text], || Layer::from_yaml(file, text))
        };

        for file in [PathBuf::from(SYSTEM_FILE), user_file()?] {
            if let Some(text) = read_settings(&file)? {
                layers.push(layer(&file, &text)?)?;
            }
        }
        let file = workspace.join(WORKSPACE_FILE);
        if let Some(text) = read_settings(&file)? {
            let layer = layer(&file, &text)?;
            if grants.trusts(&file, &text) {
                layers.push(layer)?;
            } else if let keys @ [_, ..] = &layers.push_untrusted(layer)[..] {
                let keys = keys.join(", ");
                notes.push(format!(
                    "ignored {keys} in {WORKSPACE_FILE}, which would loosen the policy; \
                     the user can read the file and run `cordon trust`"
                ));
            }
        }
        if !grants.allowed.is_empty() {
            layers.push(Layer::from_json("`cordon allow`", &grants.settings())?)?;
        }
        if let Some(file) = &options.config {
            let missing = || io::Error::other(format!("--config {}: no such file", file.display()));
            layers.push(layer(file, &read_settings(file)?.ok_or_else(missing)?)?)?;
        }
        if options.flags.as_object().is_some_and(|flags| !flags.is_empty()) {
            layers.push(Layer::from_json("the command line", &options.flags)?)?;
        }

        let mode_locked = layers.is_locked("mode");
        let mut config = layers.finish();
        for entry in &mut config.workspaces {
            let path = expand_home(&entry.path);
            entry.path = fs::canonicalize(&path).unwrap_or(path);
        }
        let terms = config.entry_for(&workspace).map(|entry| entry.dictionary.clone());
        config.dictionary.extend(terms.into_iter().flatten());
        let config_file = options.config.as_ref().map(std::path::absolute).transpose()?;
        Ok(Self { state, workspace, config, config_file, grants, session: options.session.clone(), mode_locked, notes })
    }

    /// Reads the pause record, so a long-lived process asks again for each request.
    pub fn stance(&self) -> io::Result<Stance> {
        let stance = match (self.config.entry_for(&self.workspace).and_then(|entry| entry.policy), self.config.mode) {
            (Some(WorkspacePolicy::Bypass), _) => return Ok(Stance::Bypass),
            (Some(WorkspacePolicy::Audit), _) | (None, Mode::Monitor) => Stance::Monitor,
            (Some(WorkspacePolicy::Enforce), _) | (None, Mode::Enforce) => Stance::Enforce,
        };
        Ok(if !self.mode_locked && pause::until(&self.state)?.is_some() { Stance::Paused } else { stance })
    }
}

/// `$XDG_CONFIG_HOME/cordon/config.yaml`.
pub fn user_file() -> io::Result<PathBuf> {
    Ok(xdg_folder("XDG_CONFIG_HOME", ".config")?.join("cordon/config.yaml"))
}

/// The text of a configuration or rule file, or `None` if there is no such file.
pub fn read_settings(file: &Path) -> io::Result<Option<String>> {
    let read = || {
        // A repository can put a FIFO or a link to a device under any name.
        let opened = File::options().read(true).custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY).open(file)?;
        let mut text = String::new();
        if opened.take(MAX_FILE_BYTES + 1).read_to_string(&mut text)? as u64 > MAX_FILE_BYTES {
            return Err(io::Error::other(format!("it is over the limit of {} MiB", MAX_FILE_BYTES >> 20)));
        }
        Ok(text)
    };
    match read() {
        Ok(text) => Ok(Some(text)),
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => Ok(None),
        Err(error) if error.kind() == io::ErrorKind::InvalidData => {
            Err(io::Error::other(format!("{} is not UTF-8 text; save it as UTF-8", file.display())))
        }
        Err(error) => Err(io::Error::new(error.kind(), format!("cannot read {}: {error}", file.display()))),
    }
}

fn find_workspace(state: &State, options: &Options) -> Result<PathBuf, ContextError> {
    let start = options.workspace.as_deref().or(options.cwd.as_deref()).unwrap_or(Path::new("."));
    let unusable = |cause: String| ContextError::Workspace { path: start.to_owned(), cause };
    let folder = fs::canonicalize(start).map_err(|error| unusable(error.to_string()))?;
    if !folder.is_dir() {
        return Err(unusable("it is not a folder".to_owned()));
    }
    if options.workspace.is_some() {
        return Ok(folder);
    }
    let is_work_tree = |folder: &&Path| {
        let git = folder.join(".git");
        folder.parent().is_some() && fs::metadata(&git).is_ok_and(|meta| meta.is_file() || git.join("HEAD").exists())
    };
    let Some(top) = folder.ancestors().find(is_work_tree) else { return Ok(folder) };
    // By removing `.git`, a command could otherwise make the next one's workspace some repository further up.
    let was_work_tree =
        |folder: &&Path| state.path(workspace_folder(folder).join(cordon_plan::WORK_TREE_MARK)).exists();
    Ok(folder.ancestors().take_while(|folder| *folder != top).find(was_work_tree).unwrap_or(top).to_owned())
}
