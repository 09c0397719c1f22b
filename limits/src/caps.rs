//! Limits in the kernel's own units.

use std::collections::BTreeMap;

use cordon_policy::config::Limits;
use serde::{Deserialize, Serialize};

use crate::cgroup::Cgroup;

/// The microseconds over which a processor quota is counted.
pub const PERIOD: u64 = 100_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Resource {
    /// In bytes, with no swap.
    Memory,
    /// Processes and threads.
    Pids,
    /// In microseconds for each period.
    Cpus,
}

impl Resource {
    const ALL: [Self; 3] = [Self::Memory, Self::Pids, Self::Cpus];

    pub(crate) fn controller(self) -> &'static str {
        match self {
            Self::Memory => "memory",
            Self::Pids => "pids",
            Self::Cpus => "cpu",
        }
    }

    pub(crate) fn flag(self) -> &'static str {
        match self {
            Self::Memory => "--memory",
            Self::Pids => "--pids",
            Self::Cpus => "--cpus",
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Caps(pub BTreeMap<Resource, u64>);

impl Caps {
    /// Cordon's `own` processes in the cgroup do not count against the command.
    pub fn of(limits: &Limits, own: u64) -> Self {
        let caps = [
            limits.memory.map(|size| size.0),
            limits.pids.map(|pids| u64::from(pids.get()) + own),
            limits.cpus.map(|cpus| (cpus.get() * PERIOD as f64).round() as u64),
        ];
        Self(Resource::ALL.into_iter().zip(caps).filter_map(|(resource, cap)| Some((resource, cap?))).collect())
    }

    pub fn iter(&self) -> impl Iterator<Item = (Resource, u64)> {
        self.0.iter().map(|(resource, cap)| (*resource, *cap))
    }

    /// Takes along the limits of a cgroup that the sandbox will not be below, so that asking for one frees it of none.
    pub fn inherit(&mut self, left: &Cgroup) {
        Resource::ALL.into_iter().for_each(|resource| self.lower(resource, left.cap(resource)));
    }

    pub fn lower(&mut self, resource: Resource, cap: Option<u64>) {
        if let Some(cap) = cap {
            self.0.entry(resource).and_modify(|own| *own = cap.min(*own)).or_insert(cap);
        }
    }
}
