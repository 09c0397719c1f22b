//! The flags of `cordon run`. Most of them are one more layer of configuration.

use std::ffi::OsString;
use std::num::NonZeroU32;
use std::path::PathBuf;

use cordon_policy::config::{Cpus, Period, Size};
use cordon_scanner::Level;
use serde_json::{Value, json};

use super::Request;
use crate::cli::Place;

#[derive(clap::Args, Default)]
pub struct Flags {
    #[command(flatten)]
    place: Place,
    /// Let in a file or folder, read-only. Naming a hidden file lets it in; its secrets are still redacted
    #[arg(long, value_name = "PATH")]
    read: Vec<PathBuf>,
    /// Let in a file or folder, read-write
    #[arg(long, value_name = "PATH")]
    write: Vec<PathBuf>,
    /// Show the workspace read-only
    #[arg(long)]
    read_only: bool,
    /// Hide what matches. Beats --read and --write
    #[arg(long, value_name = "GLOB")]
    hide: Vec<String>,
    /// Let in a variable that looks secret, or set one
    #[arg(long, value_name = "NAME[=VALUE]")]
    env: Vec<String>,
    /// Allow a host, such as pypi.org, *.example.com:8443 or localhost:5432, or a preset, such as npm
    #[arg(long, value_name = "HOST[:PORT]")]
    allow_host: Vec<String>,
    /// Serve a port of the sandbox on this machine's loopback
    #[arg(long, value_name = "[HOST_PORT:]PORT")]
    publish: Vec<String>,
    /// Run a whole agent, which reaches this model provider through a gateway and never holds its key
    #[arg(long, value_name = "URL")]
    gateway: Option<String>,
    /// Share one warm sandbox, with its /tmp, servers and placeholders, with other commands of this ID
    #[arg(long, value_name = "ID", env = "CORDON_SESSION")]
    session: Option<String>,
    /// End the command after this long, such as 30s, with status 124
    #[arg(long, value_name = "TIME")]
    timeout: Option<Period>,
    /// The most memory for the command and all that it starts, such as 2G
    #[arg(long, value_name = "SIZE")]
    memory: Option<Size>,
    /// The most processes and threads at a time [default: 8192]
    #[arg(long, value_name = "N")]
    pids: Option<NonZeroU32>,
    /// How many processors' worth of time, such as 0.5 or 4
    #[arg(long, value_name = "N")]
    cpus: Option<Cpus>,
    /// The size of the private /tmp [default and most: half the memory]
    #[arg(long, value_name = "SIZE")]
    tmp_size: Option<Size>,
    /// End the command once it has printed this much, such as 10M
    #[arg(long, value_name = "SIZE")]
    max_output: Option<Size>,
    /// Where the sandbox runs: by itself, or in a transient systemd scope
    #[arg(long, value_parser = ["native", "systemd"])]
    backend: Option<String>,
    /// Take the system folders from this tree, such as an exported container image
    #[arg(long, value_name = "DIR")]
    rootfs: Option<PathBuf>,
    /// Do without a kernel layer that this machine lacks
    #[arg(long, value_name = "LAYER", value_parser = ["landlock", "namespaces"])]
    without: Vec<String>,
    /// How much to look for in the output: minimal, balanced or aggressive [default: balanced]
    #[arg(long)]
    level: Option<Level>,
    /// In monitor mode, rules and scanners only record. The kernel sandbox stays on
    #[arg(long, value_parser = ["enforce", "monitor"])]
    mode: Option<String>,
    /// Write a JSON summary to this file
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    /// The command is an adapter's own, for a tool call that the rules have passed
    #[arg(long, hide = true)]
    judged: bool,
    /// Run this script with bash
    #[arg(short = 'c', value_name = "SCRIPT", conflicts_with = "command", allow_hyphen_values = true)]
    script: Option<OsString>,
    /// The program and its arguments
    #[arg(trailing_var_arg = true, value_name = "PROGRAM", required_unless_present = "script")]
    command: Vec<OsString>,
}

/// Sets `section.key`, unless there is nothing to set.
pub fn put(settings: &mut Value, key: &str, value: Value) {
    let is_empty =
        value.as_array().is_some_and(Vec::is_empty) || value.as_object().is_some_and(serde_json::Map::is_empty);
    if !value.is_null() && !is_empty {
        *key.split('.').fold(settings, |section, name| &mut section[name]) = value;
    }
}

/// Paths on the command line start at the current folder, and must exist.
fn existing<'a>(flag: &str, paths: impl IntoIterator<Item = &'a PathBuf>) -> anyhow::Result<Value> {
    let absolute = |path: &PathBuf| match path.symlink_metadata().and_then(|_| std::path::absolute(path)) {
        Ok(path) => Ok(serde_json::to_value(path)?),
        Err(error) => Err(anyhow::anyhow!("--{flag} {}: {error}; name a file or folder that exists", path.display())),
    };
    paths.into_iter().map(absolute).collect()
}

impl Flags {
    pub fn into_request(self) -> anyhow::Result<Request> {
        let mut flags = Value::Null;
        let (set, allow): (Vec<&String>, Vec<&String>) = self.env.iter().partition(|entry| entry.contains('='));
        let set: serde_json::Map<_, _> = set
            .iter()
            .filter_map(|entry| entry.split_once('='))
            .map(|(name, value)| (name.into(), value.into()))
            .collect();
        let settings = [
            ("paths.read", existing("read", &self.read)?),
            ("paths.write", existing("write", &self.write)?),
            ("paths.deny", json!(self.hide)),
            ("env.allow", json!(allow)),
            ("env.set", set.into()),
            ("network.allow", json!(self.allow_host)),
            ("network.publish", json!(self.publish)),
            ("limits.timeout", json!(self.timeout)),
            ("limits.memory", json!(self.memory)),
            ("limits.pids", json!(self.pids)),
            ("limits.cpus", json!(self.cpus)),
            ("limits.tmp", json!(self.tmp_size)),
            ("limits.output", json!(self.max_output)),
            ("sandbox.readOnlyWorkspace", json!(self.read_only.then_some(true))),
            ("sandbox.backend", json!(self.backend)),
            ("sandbox.rootfs", existing("rootfs", &self.rootfs)?[0].clone()),
            ("sandbox.without", json!(self.without)),
            ("levels.output", json!(self.level)),
            ("mode", json!(self.mode)),
        ];
        settings.into_iter().for_each(|(key, value)| put(&mut flags, key, value));
        let options = self.place.options(self.session, flags);
        let any_shell = self.script.is_some();
        let argv = self.script.map_or(self.command, super::script_argv);
        let (report, gateway, approved) = (self.report, self.gateway, self.judged);
        Ok(Request { argv, any_shell, options, report, gateway, approved, ..Request::default() })
    }
}
