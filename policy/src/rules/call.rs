//! A tool call, as a host hands it over.

use std::ffi::OsStr;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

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
}
