//! A tool call, as a host hands it over.

use std::ffi::OsStr;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Places, ToolKind, quote};

/// The most text that a call's arguments may hold.
pub const MAX_CALL_BYTES: usize = 64 << 20;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Call {
    pub tool: String,
    #[serde(default)]
    pub arguments: Value,
    /// Where relative paths start. If it is relative or empty itself, it starts at the workspace.
    #[serde(default)]
    pub cwd: PathBuf,
    /// `None` is the main agent. Any name but `main` is also a `subagent`.
    #[serde(default)]
    pub agent: Option<String>,
}

impl Call {
    pub fn new(tool: impl Into<String>, arguments: Value, cwd: impl Into<PathBuf>) -> Self {
        Self { tool: tool.into(), arguments, cwd: cwd.into(), agent: None }
    }

    pub fn script(script: &str, cwd: impl Into<PathBuf>) -> Self {
        Self::new("bash", json!({"command": script}), cwd)
    }

    /// A program and its arguments, which no shell expands. `bash -c SCRIPT` is looked into.
    pub fn argv(argv: &[impl AsRef<OsStr>], cwd: impl Into<PathBuf>) -> Self {
        let argv: Vec<_> = argv.iter().map(|word| word.as_ref().to_string_lossy()).collect();
        Self::new("bash", json!({"command": argv}), cwd)
    }

    /// Where the call's relative paths start.
    pub fn folder(&self, places: &Places) -> PathBuf {
        let cwd = places.workspace.join(&self.cwd);
        let given = ["workdir", "cwd"].into_iter().find_map(|key| self.arguments.get(key)?.as_str());
        given.map_or_else(|| cwd.clone(), |folder| places.locate(folder, &cwd))
    }

    /// The script, if the call is to a shell tool. `bash -c SCRIPT` gives `SCRIPT`, so it is the same at every host.
    pub fn as_script(&self) -> Option<String> {
        let command = ["command", "cmd"].into_iter().find_map(|key| self.arguments.get(key));
        match command.filter(|_| ToolKind::of(&self.tool) == ToolKind::Shell)? {
            Value::String(script) => Some(script.clone()),
            Value::Array(words) => match words.iter().map(Value::as_str).collect::<Option<Vec<_>>>()?[..] {
                ["bash" | "/bin/bash" | "/usr/bin/bash", "-c" | "-lc", script] => Some(script.to_owned()),
                ref words => Some(words.iter().map(|word| quote(word)).collect::<Vec<_>>().join(" ")),
            },
            _ => None,
        }
    }
}
