//! What the user granted to one workspace, kept outside it.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use cordon_store::State;
use cordon_store::state::{digest, workspace_folder};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

const VERSION: u32 = 1;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Grants {
    /// Entries that `cordon allow` added, by the list they extend, such as `paths.read`.
    pub allowed: BTreeMap<String, Vec<String>>,
    /// The SHA-256 of each file's content as it was when the user trusted it.
    trusted: BTreeMap<PathBuf, String>,
}

impl Grants {
    pub fn load(state: &State, workspace: &Path) -> io::Result<Self> {
        state.load(workspace_folder(workspace).join("grants.json"), VERSION)
    }

    pub fn update(state: &State, workspace: &Path, change: impl FnOnce(&mut Self)) -> io::Result<()> {
        let folder = workspace_folder(workspace);
        let _lock = state.lock(folder.join("grants.lock"))?;
        let mut grants = Self::load(state, workspace)?;
        change(&mut grants);
        state.save(folder.join("grants.json"), VERSION, &grants)
    }

    pub fn trusts(&self, file: &Path, content: &str) -> bool {
        self.trusted.get(file).is_some_and(|trusted| *trusted == digest(content))
    }

    /// Trusts this content of `file`, or with `None` no content.
    pub fn trust(&mut self, file: PathBuf, content: Option<&str>) {
        match content {
            Some(content) => self.trusted.insert(file, digest(content)),
            None => self.trusted.remove(&file),
        };
    }

    /// The grants in the shape of a configuration file.
    pub fn settings(&self) -> Value {
        let mut settings = Value::Object(Map::new());
        for (key, entries) in &self.allowed {
            *key.split('.').fold(&mut settings, |section, name| &mut section[name]) = json!(entries);
        }
        settings
    }
}
