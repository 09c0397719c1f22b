//! The JSON summary that `--report` writes.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use anyhow::Context as _;
use serde::Serialize;

use crate::session::enforced::{Enforced, Loss};

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub version: u32,
    pub exit_code: u8,
    /// Why Cordon failed, or refused the command.
    pub error: Option<String>,
    /// The limit that the command failed on.
    pub limit: Option<&'static str>,
    pub wall_seconds: f64,
    pub cpu_seconds: f64,
    /// Of the whole process tree, sampled; never less than the peak of its largest process.
    pub peak_memory_bytes: u64,
    /// Occurrences by category.
    pub findings: BTreeMap<&'static str, u64>,
    pub enforced: Option<Enforced>,
    /// What the full sandbox promises, and this one does not.
    pub lost: Vec<Loss>,
    /// Cordon's own lines about the command.
    pub notes: Vec<String>,
}

pub struct ReportFile(PathBuf);

impl ReportFile {
    /// Fails before the command runs if the file cannot be written.
    pub fn new(path: &Path) -> anyhow::Result<Self> {
        let file = Self(std::path::absolute(path)?);
        if !file.is_stream() {
            file.open().with_context(|| format!("cannot write --report {}", path.display()))?;
        }
        Ok(file)
    }

    fn is_stream(&self) -> bool {
        ["/dev/fd", "/dev/stdout", "/dev/stderr", "/dev/null", "/proc"].iter().any(|start| self.0.starts_with(start))
    }

    /// In the workspace, a command may have put a link in the file's place.
    fn open(&self) -> io::Result<File> {
        if self.is_stream() {
            return File::options().append(true).open(&self.0);
        }
        let _ = fs::remove_file(&self.0);
        File::options().write(true).create_new(true).mode(0o600).open(&self.0)
    }

    pub fn write(&self, report: Report) -> anyhow::Result<()> {
        let lost = report.enforced.iter().flat_map(Enforced::lost).collect();
        let text = serde_json::to_string_pretty(&Report { version: 1, lost, ..report })? + "\n";
        let written = self.open().and_then(|mut file| file.write_all(text.as_bytes()));
        written.with_context(|| format!("cannot write --report {}", self.0.display()))
    }
}
