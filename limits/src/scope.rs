//! A transient systemd scope.
//!
//! `systemd-run` puts itself in the scope and becomes Cordon again, as the holder. The holder starts PID 1 as a child of
//! the supervisor, which stays outside, and keeps the scope alive until the supervisor has read its counters. systemd
//! learns nothing about the command: no argument, variable or path.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::SystemTime;

use cordon_shim::Nascent;
use cordon_shim::channel::Channel;
use rustix::process::{geteuid, getpid};

use crate::caps::{Caps, PERIOD, Resource};
use crate::cgroup::Cgroup;

/// The only argument of a holder.
pub const HOLDER: &str = "--hold-scope";
/// The caller's own `PATH` may lead into the workspace.
const SYSTEM_PATH: &str = "/usr/bin:/bin:/run/current-system/sw/bin";

pub(crate) struct Scope {
    channel: Option<Channel>,
    holder: Child,
}

pub(crate) fn is_possible() -> bool {
    Path::new("/run/systemd/system").exists()
}

fn properties(caps: &Caps) -> Vec<String> {
    let property = |(resource, cap)| match resource {
        Resource::Memory => vec![format!("MemoryMax={cap}"), "MemorySwapMax=0".to_owned()],
        Resource::Pids => vec![format!("TasksMax={cap}")],
        Resource::Cpus => vec![format!("CPUQuota={:.2}%", (cap * 10_000 / PERIOD) as f64 / 100.0)],
    };
    // Without delegation, systemd stops the whole scope when the kernel kills one process for its memory.
    caps.iter().flat_map(property).chain(["Delegate=yes".to_owned()]).collect()
}

fn command(caps: &Caps) -> Command {
    let (mut command, user) = (Command::new("systemd-run"), geteuid());
    command.env_clear().env("PATH", SYSTEM_PATH).current_dir("/").process_group(0);
    if !user.is_root() {
        // An agent's host may have dropped the variable, and `su` keeps another user's.
        command.arg("--user").env("XDG_RUNTIME_DIR", format!("/run/user/{}", user.as_raw()));
    }
    let unit = format!("cordon-{}-{}", getpid(), SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros());
    command.args(["--scope", "--quiet", "--collect", "--no-ask-password", "--description=Cordon sandbox"]);
    command.arg(format!("--unit={unit}")).args(properties(caps).iter().map(|it| format!("--property={it}")));
    command.args(["--", &format!("/proc/{}/exe", getpid()), HOLDER]);
    command
}

impl Scope {
    /// Also returns the cgroup that holds each cap.
    pub(crate) fn new(asked: &Caps) -> io::Result<(Self, Vec<(Resource, Cgroup)>)> {
        if !is_possible() {
            return Err(io::Error::other("systemd does not run this machine"));
        }
        let mut caps = asked.clone();
        for own in [Resource::Memory, Resource::Pids, Resource::Cpus].map(|resource| Cgroup::of("self", resource)) {
            own.into_iter().flat_map(Cgroup::lineage).for_each(|left| caps.inherit(&left));
        }
        let (ours, theirs) = UnixStream::pair()?;
        let started = command(&caps).stdin(OwnedFd::from(theirs)).stdout(Stdio::null()).stderr(Stdio::piped()).spawn();
        let mut holder = started.map_err(|error| io::Error::other(format!("cannot start systemd-run: {error}")))?;
        let (channel, complaint) = (Channel::from(ours), holder.stderr.take());
        let (is_ready, process) = (channel.receive::<()>().is_ok(), holder.id().to_string());
        let scope = Self { channel: Some(channel), holder };
        if !is_ready {
            let complaint = complaint.map(io::read_to_string).transpose()?.unwrap_or_default();
            return Err(io::Error::other(format!("systemd-run says \"{}\"", complaint.trim())));
        }
        // systemd accepts a limit that it has no controller for, and does nothing.
        let verified = asked.iter().map(|(resource, cap)| match Cgroup::of(&process, resource)? {
            cgroup if cgroup.cap(resource).is_some_and(|set| set <= cap) => Ok((resource, cgroup)),
            _ => Err(io::Error::other(format!("systemd gives this user no {} controller", resource.controller()))),
        });
        let holders = verified.collect::<io::Result<_>>()?;
        Ok((scope, holders))
    }

    pub(crate) fn start(&self, namespaces: bool) -> Result<Nascent, cordon_shim::Error> {
        Nascent::order(self.channel.as_ref().expect("it is taken only on drop"), namespaces)
    }
}

impl Drop for Scope {
    fn drop(&mut self) {
        self.channel = None;
        let _ = self.holder.wait();
    }
}

/// The holder's process. Its standard input leads to the supervisor.
pub fn hold() -> io::Result<()> {
    let supervisor = Channel::from(UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?));
    supervisor.send(&(), &[])?;
    Nascent::deliver(&supervisor)?;
    let _ = supervisor.receive::<()>();
    Ok(())
}
