//! Chooses how a sandbox is limited, and starts PID 1 there.

use std::io;
use std::path::{Path, PathBuf};

use cordon_policy::config::{Backend, Limits};
use cordon_shim::{Birthplace, Nascent};
use rustix::process::geteuid;
use serde::{Deserialize, Serialize};

use crate::caps::{Caps, Resource};
use crate::cgroup::{Cgroup, MOUNT};
use crate::direct::Made;
use crate::scope::{self, Scope};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot enforce {what}: {cause}; {}", remedy(what))]
    Unenforceable { what: String, cause: String },
    #[error(transparent)]
    Sandbox(#[from] cordon_shim::Error),
}

fn remedy(what: &str) -> String {
    let way = match (scope::is_possible(), geteuid().as_raw()) {
        (true, 1..) => {
            "it takes cgroup v2 and the user's own systemd, which `sudo loginctl enable-linger $USER` starts and \
             `Delegate=cpu memory pids` in user@.service equips; "
        }
        (false, _) if what.starts_with("--backend") => "",
        _ => "it takes a cgroup that this user can write, with Cordon running in a child of it; ",
    };
    format!("{way}{}leave out {what}", if way.is_empty() { "" } else { "or " })
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Mechanism {
    CgroupV1,
    CgroupV2,
    SystemdScope,
}

enum Place {
    Made(Made),
    Scope(Scope),
}

/// The cgroups of one sandbox, if it has any. It is to be dropped after the sandbox.
#[derive(Default)]
pub struct Enclosure {
    place: Option<Place>,
    holders: Vec<(Resource, Cgroup)>,
    /// The casualties of each holder that have been told.
    told: [u64; 3],
}

impl Enclosure {
    /// The calling process must have one thread.
    pub fn start(limits: &Limits, backend: Backend, namespaces: bool) -> Result<(Nascent, Self), Error> {
        let caps = Caps::of(limits, 1);
        let unenforceable = |cause: io::Error| {
            let flags = caps.iter().map(|(resource, _)| resource.flag());
            let what: Vec<&str> =
                (backend == Backend::Systemd).then_some("--backend systemd").into_iter().chain(flags).collect();
            Error::Unenforceable { what: what.join(" and "), cause: cause.to_string() }
        };
        let in_scope = || Scope::new(&Caps::of(limits, 2)).map(|(scope, holders)| (Place::Scope(scope), holders));
        let found = match backend {
            Backend::Systemd => in_scope(),
            Backend::Native if caps.0.is_empty() => return Self::none(namespaces),
            Backend::Native => match Made::new(&caps) {
                Ok((made, holders)) => Ok((Place::Made(made), holders)),
                Err(_) if scope::is_possible() => in_scope(),
                Err(error) => Err(error),
            },
        };
        // A user namespace can count its processes without a cgroup.
        if found.is_err() && backend == Backend::Native && namespaces && caps.0.keys().eq(&[Resource::Pids]) {
            return Self::none(namespaces);
        }
        let (place, holders) = found.map_err(unenforceable)?;
        let nascent = match &place {
            Place::Made(made) => made.start(namespaces).map_err(unenforceable)?,
            Place::Scope(scope) => scope.start(namespaces),
        };
        Ok((nascent?, Self { place: Some(place), holders, ..Self::default() }))
    }

    /// Like [`Self::start`], with a cap of `pids` that nobody asked for. `None` unless Cordon can make the cgroup itself.
    pub fn with_default(limits: &Limits, pids: u32, namespaces: bool) -> Option<(Nascent, Self)> {
        let (made, holders) = Made::new(&Caps::of(&Limits { pids: pids.try_into().ok(), ..limits.clone() }, 1)).ok()?;
        let nascent = made.start(namespaces).ok()?.ok()?;
        Some((nascent, Self { place: Some(Place::Made(made)), holders, ..Self::default() }))
    }

    pub fn none(namespaces: bool) -> Result<(Nascent, Self), Error> {
        Ok((Nascent::start(namespaces, Birthplace::Joining(&[]))?, Self::default()))
    }

    pub fn mechanism(&self) -> Option<Mechanism> {
        self.place.as_ref().map(|place| match place {
            Place::Scope(_) => Mechanism::SystemdScope,
            Place::Made(_) if self.holders.iter().all(|(_, cgroup)| cgroup.unified) => Mechanism::CgroupV2,
            Place::Made(_) => Mechanism::CgroupV1,
        })
    }

    pub fn holds(&self, resource: Resource) -> bool {
        self.holders.iter().any(|(held, _)| *held == resource)
    }

    /// Where runtimes look for their limits, to size heaps and thread pools, each with the folder that has them.
    pub fn views(&self) -> Vec<(PathBuf, &Path)> {
        let view = |resource: Resource, unified| {
            if unified { MOUNT.into() } else { Path::new(MOUNT).join(resource.controller()) }
        };
        let mut views: Vec<_> =
            self.holders.iter().map(|(resource, it)| (view(*resource, it.unified), &*it.folder)).collect();
        views.dedup();
        views
    }

    /// The limits that have killed or refused a process since the last call.
    pub fn newly_reached(&mut self) -> Vec<Resource> {
        let counts = self.holders.iter().map(|(resource, cgroup)| (*resource, cgroup.casualties(*resource)));
        let grown = counts
            .zip(&mut self.told)
            .filter_map(|((resource, count), told)| (count > std::mem::replace(told, count)).then_some(resource));
        grown.collect()
    }
}
