//! The checks. Each builds a sandbox as `cordon run` would, in an empty workspace.

use std::num::NonZeroU32;

use anyhow::{Context as _, anyhow};
use cordon_guard::Context;
use cordon_limits::Mechanism;
use cordon_policy::config::{Backend, Config, KernelLayer, Limits, Size};
use cordon_store::State;
use serde::Serialize;

use crate::commands::hosts::hookups;
use crate::session::build;
use crate::session::enforced::{Enforced, Loss};
use crate::session::obstacle::Obstacle;

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Status {
    Ok,
    /// Not to be had, and not asked for.
    Unavailable,
    Failed,
}

#[derive(Serialize)]
pub struct Check {
    pub name: &'static str,
    pub status: Status,
    pub detail: String,
    /// A name for the cause that stays the same between releases.
    pub cause: Option<&'static str>,
    pub fix: Option<String>,
}

#[derive(Default, Serialize)]
pub struct Examination {
    version: u32,
    pub ready: bool,
    pub checks: Vec<Check>,
    enforced: Option<Enforced>,
    pub lost: Vec<Loss>,
}

/// A state folder and a workspace that go when the examination ends.
struct Bench {
    context: Context,
    _folder: tempfile::TempDir,
}

impl Bench {
    fn new(real: &Context) -> anyhow::Result<Self> {
        let state = real.state.folder("")?.canonicalize()?;
        let folder = tempfile::Builder::new().prefix("doctor-").tempdir_in(&state);
        let folder = folder
            .with_context(|| format!("cannot write {}; set CORDON_HOME to a writable folder", state.display()))?;
        let state = State::at(folder.path().to_owned());
        let workspace = state.folder("workspace")?;
        Ok(Self {
            context: Context { state: State::at(state.path("state")), workspace, ..real.clone() },
            _folder: folder,
        })
    }

    fn build(&self, change: impl FnOnce(&mut Config)) -> anyhow::Result<Enforced> {
        let mut context = self.context.clone();
        change(&mut context.config);
        Ok(build::confined(build::begin(Some(&context.config))?, &context)?.enforced)
    }
}

impl Examination {
    pub fn of(context: anyhow::Result<Context>) -> Self {
        let mut examination = Self { version: 1, ..Self::default() };
        let kernel = rustix::system::uname();
        let (release, machine) = (kernel.release().to_string_lossy(), kernel.machine().to_string_lossy());
        examination.pass("machine", format!("Cordon {} on Linux {release}, {machine}", env!("CARGO_PKG_VERSION")));
        if let Some(context) = examination.note("configuration", Status::Failed, context, |_| "valid".to_owned()) {
            let state = |_: &Bench| context.state.root().display().to_string();
            if let Some(bench) = examination.note("state", Status::Failed, Bench::new(&context), state) {
                examination.try_sandboxes(&bench);
            }
            examination.look_at_hosts(&context);
        }
        examination.ready = examination.checks.iter().all(|check| check.status != Status::Failed);
        examination.lost = examination.enforced.iter().flat_map(Enforced::lost).collect();
        examination
    }

    fn try_sandboxes(&mut self, bench: &Bench) {
        // What is lost is shown ahead of the user's accepting it.
        let plain = |config: &mut Config| {
            (config.limits, config.sandbox.backend) = (Limits::default(), Backend::Native);
            config.sandbox.accept_unprotected_workspace = true;
        };
        self.enforced = self.note("sandbox", Status::Failed, bench.build(plain), layers);
        let Some(enforced) = self.enforced else {
            // The first obstacle may hide a second.
            let first = self.checks.last().and_then(|check| check.cause);
            let second = bench.build(|config| {
                plain(config);
                let layer = if first.is_some_and(|id| id.starts_with("landlock")) {
                    KernelLayer::Landlock
                } else {
                    KernelLayer::Namespaces
                };
                config.sandbox.without.push(layer);
            });
            if let Some(error) = second.err().filter(|error| first.is_some() && error.is::<Obstacle>()) {
                self.fail("sandbox", Status::Failed, &error);
            }
            return;
        };
        self.pass("default caps", default_caps(&enforced));
        let options: [(_, fn(&mut Config)); 4] = [
            ("--memory", |config| config.limits.memory = Some(Size(1 << 30))),
            ("--pids", |config| config.limits.pids = NonZeroU32::new(64)),
            ("--cpus", |config| config.limits.cpus = 1.0.try_into().ok()),
            ("systemd", |config| config.sandbox.backend = Backend::Systemd),
        ];
        for (name, ask) in options {
            let built = bench.build(|config| {
                plain(config);
                ask(config);
            });
            self.note(name, Status::Unavailable, built, mechanism);
        }
        match bench.build(|_| ()) {
            Ok(enforced) => self.enforced = Some(enforced),
            Err(error) => self.fail("as configured", Status::Failed, &error),
        }
    }

    fn look_at_hosts(&mut self, context: &Context) {
        let hookups = hookups(&context.workspace);
        if hookups.is_empty() {
            let none =
                anyhow!("no agent is set up to use Cordon; run `cordon setup claude-code` or `cordon setup codex`");
            self.fail("hosts", Status::Unavailable, &none);
        }
        for hookup in hookups {
            match hookup.problem {
                None => self.pass(hookup.host.name(), "its commands go through Cordon".to_owned()),
                Some(problem) => self.fail(hookup.host.name(), Status::Failed, &anyhow!(problem)),
            }
        }
    }

    fn pass(&mut self, name: &'static str, detail: String) {
        self.checks.push(Check { name, status: Status::Ok, detail, cause: None, fix: None });
    }

    /// Cordon's errors give the cause, a semicolon, and the fix.
    fn fail(&mut self, name: &'static str, status: Status, error: &anyhow::Error) {
        let (cause, text) = (error.downcast_ref::<Obstacle>().map(|obstacle| obstacle.id), format!("{error:#}"));
        let (detail, fix) =
            text.split_once("; ").map_or((&*text, None), |(detail, fix)| (detail, Some(fix.to_owned())));
        self.checks.push(Check { name, status, detail: detail.to_owned(), cause, fix });
    }

    fn note<T>(
        &mut self,
        name: &'static str,
        otherwise: Status,
        result: anyhow::Result<T>,
        detail: impl Fn(&T) -> String,
    ) -> Option<T> {
        match &result {
            Ok(value) => self.pass(name, detail(value)),
            Err(error) => self.fail(name, otherwise, error),
        }
        result.ok()
    }
}

fn layers(enforced: &Enforced) -> String {
    let namespaces = enforced.namespaces.then(|| "namespaces".to_owned());
    let landlock = enforced.landlock_abi.map(|abi| format!("Landlock ABI {abi}"));
    namespaces.into_iter().chain(landlock).chain(["seccomp".to_owned()]).collect::<Vec<_>>().join(", ")
}

fn default_caps(enforced: &Enforced) -> String {
    let pids = enforced.pids.map_or("no cap on".to_owned(), |pids| pids.to_string());
    let tmp =
        enforced.tmp_bytes.map_or("no cap on temporary files".to_owned(), |size| format!("{} in /tmp", Size(size)));
    format!("{pids} processes and threads, {tmp}")
}

fn mechanism(enforced: &Enforced) -> String {
    match enforced.cgroup {
        Some(Mechanism::CgroupV1) => "through cgroup v1",
        Some(Mechanism::CgroupV2) => "through cgroup v2",
        Some(Mechanism::SystemdScope) => "through a systemd scope",
        None => "through the user namespace's own count",
    }
    .to_owned()
}
