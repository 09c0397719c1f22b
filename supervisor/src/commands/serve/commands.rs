//! Runs commands and code in the session's sandbox, for hosts in which starting a process is slow.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::Command;

use anyhow::{Context as _, ensure};
use rustix::fs::{MemfdFlags, memfd_create};
use serde_json::{Value, json};

use super::cell::Language;

const DEFAULT_LIMIT: usize = 1 << 20;
const DEFAULT_CELL_SECONDS: f64 = 120.0;
const LONGEST_SECONDS: f64 = 7.0 * 24.0 * 3600.0;
/// The kernel's limit on one argument.
const MAX_COMMAND_BYTES: usize = 128 << 10;

pub struct Commands {
    flags: Vec<OsString>,
    /// A live interpreter would keep the session from ever idling.
    interpreters: BTreeSet<Language>,
}

impl Commands {
    pub fn new(flags: Vec<OsString>) -> Self {
        Self { flags, interpreters: BTreeSet::new() }
    }

    pub fn run(
        &self,
        command: &str,
        input: Option<String>,
        timeout: Option<f64>,
        limit: Option<usize>,
        judged: bool,
    ) -> anyhow::Result<Value> {
        ensure!(command.len() < MAX_COMMAND_BYTES, "the command is over the limit of 128 KiB; run it from a file");
        let timeout = timeout.map(milliseconds).transpose()?.map(|timeout| format!("--timeout={timeout}ms"));
        let flags = timeout.as_deref().into_iter().chain(judged.then_some("--judged"));
        let arguments: Vec<_> = ["run"].into_iter().chain(flags).chain(["-c", command]).collect();
        self.call(&arguments, &input.unwrap_or_default(), limit)
    }

    pub fn eval(
        &mut self,
        language: Language,
        code: String,
        timeout: Option<f64>,
        limit: Option<usize>,
    ) -> anyhow::Result<Value> {
        let timeout = milliseconds(timeout.unwrap_or(DEFAULT_CELL_SECONDS))?;
        self.interpreters.insert(language);
        self.call(&["cell", language.name(), &timeout.to_string()], &code, limit)
    }

    pub fn forget_interpreters(&mut self) {
        self.interpreters.clear();
    }

    pub fn end_interpreters(&self) {
        for language in &self.interpreters {
            // The adapter has left, so there is nobody to tell of a failure.
            let _ = self.call(&["cell", language.name(), "0"], "", None);
        }
    }

    fn call(&self, arguments: &[&str], input: &str, limit: Option<usize>) -> anyhow::Result<Value> {
        let (reader, writer) = io::pipe()?;
        let mut command = Command::new("/proc/self/exe");
        command.arg0("cordon").args(arguments).args(&self.flags);
        command.stdin(in_memory(input.as_bytes())?).stdout(writer.try_clone()?).stderr(writer);
        let mut child = command.spawn().context("cannot start the command")?;
        drop(command);
        let output = ends_of(reader, limit.unwrap_or(DEFAULT_LIMIT));
        let status = child.wait()?;
        Ok(json!({ "status": status.code().or(status.signal().map(|signal| 128 + signal)), "output": output? }))
    }
}

fn milliseconds(seconds: f64) -> anyhow::Result<u64> {
    ensure!(seconds > 0.0, "`timeout` is a number of seconds above 0");
    Ok((seconds.min(LONGEST_SECONDS) * 1000.0).ceil() as u64)
}

/// A file that holds `content` and never reaches a disk.
pub fn in_memory(content: &[u8]) -> io::Result<File> {
    let mut file = File::from(memfd_create("input", MemfdFlags::CLOEXEC)?);
    file.write_all(content).and_then(|()| file.rewind())?;
    Ok(file)
}

/// Reads to the end, and keeps `limit` bytes: the first and the last.
fn ends_of(mut reader: impl Read, limit: usize) -> io::Result<String> {
    let (mut head, mut tail, mut left_out) = (Vec::new(), Vec::new(), 0);
    reader.by_ref().take((limit / 2) as u64).read_to_end(&mut head)?;
    while reader.by_ref().take(DEFAULT_LIMIT as u64).read_to_end(&mut tail)? > 0 {
        left_out += tail.drain(..tail.len().saturating_sub(limit - limit / 2)).len();
    }
    if left_out > 0 {
        write!(head, "\ncordon: {left_out} bytes of output are left out here; print less, or write to a file\n")?;
    }
    head.append(&mut tail);
    // R's strings cannot hold a NUL.
    Ok(String::from_utf8_lossy(&head).replace('\0', "\u{fffd}"))
}
