//! One cgroup's files, in either version of the kernel's interface.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::caps::{PERIOD, Resource};

pub const MOUNT: &str = "/sys/fs/cgroup";
/// Version 1 shows no limit as a number near `i64::MAX`.
const UNLIMITED: u64 = 1 << 62;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cgroup {
    pub folder: PathBuf,
    /// Whether this is version 2, which has one tree for all controllers.
    pub unified: bool,
}

/// The path of the cgroup that governs `controller`, in the text of `/proc/PID/cgroup`, and whether it is unified.
fn membership<'a>(table: &'a str, controller: &str) -> Option<(&'a str, bool)> {
    let rows = table.lines().filter_map(|line| line.split_once(':')?.1.split_once(':'));
    let fitting = rows.filter(|(names, _)| names.is_empty() || names.split(',').any(|name| name == controller));
    fitting.map(|(names, path)| (path, names.is_empty())).min_by_key(|(_, unified)| *unified)
}

impl Cgroup {
    /// The cgroup that governs `resource` for a process, given as its number or as `self`.
    pub fn of(process: &str, resource: Resource) -> io::Result<Self> {
        let controller = resource.controller();
        let table = fs::read_to_string(format!("/proc/{process}/cgroup")).unwrap_or_default();
        let found = membership(&table, controller).and_then(|(path, unified)| {
            let top = Path::new(MOUNT).join(if unified { "" } else { controller }).canonicalize().ok()?;
            let cgroup = Self { folder: top.join(path.trim_start_matches('/')).components().collect(), unified };
            (!path.contains("/..") && cgroup.has("cgroup.procs")).then_some(cgroup)
        });
        found.ok_or_else(|| io::Error::other(format!("the {controller} controller is not mounted at {MOUNT}")))
    }

    pub fn parent(&self) -> Option<Self> {
        Some(Self { folder: self.folder.parent()?.to_owned(), ..*self }).filter(|parent| parent.has("cgroup.procs"))
    }

    pub fn lineage(self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self), Self::parent)
    }

    pub fn has(&self, file: &str) -> bool {
        self.folder.join(file).exists()
    }

    pub fn read(&self, file: &str) -> String {
        fs::read_to_string(self.folder.join(file)).unwrap_or_default()
    }

    pub fn open(&self, file: &str) -> io::Result<File> {
        File::options().write(true).open(self.folder.join(file)).map_err(|error| self.unwritable(file, &error))
    }

    pub fn write(&self, file: &str, value: impl ToString) -> io::Result<()> {
        self.open(file)?.write_all(value.to_string().as_bytes()).map_err(|error| self.unwritable(file, &error))
    }

    fn unwritable(&self, file: &str, error: &io::Error) -> io::Error {
        io::Error::new(error.kind(), format!("cannot write {}: {error}", self.folder.join(file).display()))
    }

    fn cap_file(&self, resource: Resource) -> &'static str {
        match (resource, self.unified) {
            (Resource::Memory, true) => "memory.max",
            (Resource::Memory, false) => "memory.limit_in_bytes",
            (Resource::Pids, _) => "pids.max",
            (Resource::Cpus, true) => "cpu.max",
            (Resource::Cpus, false) => "cpu.cfs_quota_us",
        }
    }

    fn number(&self, file: &str, position: usize) -> Option<u64> {
        self.read(file).split_whitespace().nth(position)?.parse().ok()
    }

    pub fn cap(&self, resource: Resource) -> Option<u64> {
        let cap = self.number(self.cap_file(resource), 0).filter(|cap| *cap < UNLIMITED)?;
        match (resource, self.unified) {
            (Resource::Cpus, true) => (cap * PERIOD).checked_div(self.number("cpu.max", 1)?),
            (Resource::Cpus, false) => (cap * PERIOD).checked_div(self.number("cpu.cfs_period_us", 0)?),
            _ => Some(cap),
        }
    }

    /// A new cgroup's period is already [`PERIOD`].
    pub fn set_cap(&self, resource: Resource, cap: u64) -> io::Result<()> {
        self.write(self.cap_file(resource), cap)?;
        // Otherwise a command at its limit would go on in swap. A kernel that does not count swap lacks the first two.
        let swap = [("memory.swap.max", 0), ("memory.memsw.limit_in_bytes", cap), ("memory.swappiness", 0)];
        let swap = swap.into_iter().find(|(file, _)| resource == Resource::Memory && self.has(file));
        swap.map_or(Ok(()), |(file, value)| self.write(file, value))
    }

    /// How many processes the limit has killed or refused. A processor quota only slows them.
    pub fn casualties(&self, resource: Resource) -> u64 {
        let (file, key) = match (resource, self.unified) {
            (Resource::Memory, true) => ("memory.events", "oom_kill "),
            (Resource::Memory, false) => ("memory.oom_control", "oom_kill "),
            (Resource::Pids, _) => ("pids.events", "max "),
            (Resource::Cpus, _) => return 0,
        };
        self.read(file).lines().find_map(|line| line.strip_prefix(key)?.parse().ok()).unwrap_or(0)
    }
}

#[cfg(test)]
mod tests {
    use super::membership;

    #[test]
    fn a_version_1_controller_beats_the_unified_tree() {
        let hybrid = "4:cpuset:/a\n3:cpu,cpuacct:/b:c\n1:name=systemd:/d\n0::/e\n";
        assert_eq!(membership(hybrid, "cpu"), Some(("/b:c", false)));
        assert_eq!(membership(hybrid, "memory"), Some(("/e", true)));
        assert_eq!(membership("4:cpuset:/a\n", "cpu"), None);
    }
}
