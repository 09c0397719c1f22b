//! The cap on output, and what a command is told about the limits that it ran into.

use std::fmt;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};

use cordon_limits::Resource;
use cordon_policy::config::{Limits, Size};

use crate::session::enforced::Enforced;

/// The exit status of a command that a limit ended: that of SIGKILL.
pub const KILLED: u8 = 128 + libc::SIGKILL as u8;

/// How programs say that they could not start a process or a thread.
const NO_PROCESS: [&str; 6] = [
    "fork: retry: Resource temporarily",
    "fork: Resource temporarily",
    "Cannot fork",
    "can't start new thread",
    "failed to spawn thread",
    "pthread_create",
];

/// What is left of the cap on output, which a command's streams share.
pub struct Allowance(AtomicU64);

#[derive(Debug)]
pub struct Spent;

impl fmt::Display for Spent {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("the command printed more than its limit")
    }
}

impl std::error::Error for Spent {}

impl Allowance {
    pub fn new(limits: &Limits) -> Self {
        Self(limits.output.map_or(u64::MAX, |size| size.0).into())
    }

    /// Cuts `scanned` to what is left. A cut ahead of the scanner could leave half a secret unrecognised.
    pub fn take(&self, scanned: &mut Vec<u8>) -> Result<(), Spent> {
        let wanted = scanned.len() as u64;
        let left = self.0.update(Ordering::Relaxed, Ordering::Relaxed, |left| left.saturating_sub(wanted));
        scanned.truncate(wanted.min(left) as usize);
        if wanted <= left { Ok(()) } else { Err(Spent) }
    }
}

/// Everything that shows which limits a command ran into.
pub struct Signs<'a> {
    pub limits: &'a Limits,
    pub enforced: &'a Enforced,
    pub workspace: &'a Path,
    /// By the cgroup's own count.
    pub reached: &'a [Resource],
    pub output_spent: bool,
    pub tmp_full: bool,
    /// The end of each output stream, if the command failed.
    pub complaints: &'a [Vec<u8>],
}

impl Signs<'_> {
    fn complains(&self, text: &str) -> bool {
        self.complaints.iter().any(|tail| memchr::memmem::find(tail, text.as_bytes()).is_some())
    }

    /// The name of each limit, with its `cordon:` line. The one most likely to have ended the command comes first.
    pub fn read(&self) -> Vec<(&'static str, String)> {
        let Enforced { memory_bytes, pids, tmp_bytes, .. } = *self.enforced;
        let mut found = Vec::new();
        if let Some(size) = self.limits.output.filter(|_| self.output_spent) {
            let advice =
                "send the output to a file and read the part that you need, or --max-output sets a higher limit";
            found
                .push(("output", format!("the output was cut and the command ended at its limit of {size}; {advice}")));
        }
        if let Some(size) = memory_bytes.map(Size).filter(|_| self.reached.contains(&Resource::Memory)) {
            let advice = "use less at a time, or --memory sets a higher one";
            found.push(("memory", format!("a process was killed at the sandbox's memory limit of {size}; {advice}")));
        }
        // Only a cgroup counts refusals.
        let uncounted = self.enforced.cgroup.is_none() || self.limits.pids.is_none();
        let refused =
            self.reached.contains(&Resource::Pids) || (uncounted && NO_PROCESS.iter().any(|it| self.complains(it)));
        if let Some(pids) = pids.filter(|_| refused) {
            let advice = "run fewer at a time, or --pids sets a higher one";
            found.push((
                "pids",
                format!("the sandbox has a limit of {pids} processes and threads, and one could not start; {advice}"),
            ));
        }
        // A program may remove its files as it fails.
        let has_room = || rustix::fs::statvfs(self.workspace).is_ok_and(|disk| disk.f_bavail * disk.f_frsize > 1 << 30);
        let was_full =
            self.tmp_full || (self.limits.tmp.is_some() && self.complains("No space left on device") && has_room());
        if let Some(size) = tmp_bytes.map(Size).filter(|_| was_full) {
            let advice = "remove files there, or set TMPDIR to a folder in the workspace";
            found.push(("tmp", format!("the private /tmp filled up at its limit of {size} (--tmp-size); {advice}")));
        }
        found
    }
}
