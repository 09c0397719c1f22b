//! Cgroups that Cordon makes by itself.

use std::fs::{self, File};
use std::io;
use std::time::{Duration, SystemTime};

use cordon_shim::{Birthplace, Nascent};
use rustix::io::Errno;
use rustix::process::{Pid, getpid, test_kill_process};

use crate::caps::{Caps, Resource};
use crate::cgroup::Cgroup;

const PREFIX: &str = "cordon-";
/// The kernel may count a process for a moment after it has been reaped.
const REMOVAL: (usize, Duration) = (100, Duration::from_millis(1));

/// One cgroup in version 2, and one for each controller in version 1. Dropping this removes them.
#[derive(Default)]
pub struct Made(Vec<Cgroup>);

impl Made {
    /// Also returns the cgroup that holds each cap.
    pub fn new(asked: &Caps) -> io::Result<(Self, Vec<(Resource, Cgroup)>)> {
        let mut caps = asked.clone();
        for (resource, _) in asked.iter() {
            let own = Cgroup::of("self", resource)?;
            match own.unified {
                true => caps.inherit(&own),
                // Version 1 refuses a quota above the parent's.
                false => own.lineage().for_each(|above| caps.lower(resource, above.cap(resource))),
            }
        }
        let name = format!("{PREFIX}{}-{}", getpid(), SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros());
        let (mut made, mut holders) = (Self::default(), Vec::new());
        for (resource, cap) in caps.iter() {
            let parent = parent_for(resource)?;
            let cgroup = Cgroup { folder: parent.folder.join(&name), ..parent };
            if !made.0.contains(&cgroup) {
                remove_abandoned(&parent);
                fs::create_dir(&cgroup.folder).map_err(|error| {
                    io::Error::other(format!("cannot make a cgroup in {}: {error}", parent.folder.display()))
                })?;
                made.0.push(cgroup.clone());
            }
            cgroup.set_cap(resource, cap)?;
            holders.push((resource, cgroup));
        }
        Ok((made, holders))
    }

    pub fn start(&self, namespaces: bool) -> io::Result<Result<Nascent, cordon_shim::Error>> {
        if let [Cgroup { folder, unified: true }] = &self.0[..] {
            match Nascent::start(namespaces, Birthplace::Cgroup(&File::open(folder)?)) {
                // A container's seccomp profile may refuse `clone3`.
                Err(error) if error.errno == Some(Errno::NOSYS.raw_os_error()) => {}
                started => return Ok(started),
            }
        }
        let lists = self.0.iter().map(|cgroup| cgroup.open(if cgroup.unified { "cgroup.procs" } else { "tasks" }));
        Ok(Nascent::start(namespaces, Birthplace::Joining(&lists.collect::<io::Result<Vec<_>>>()?)))
    }
}

impl Drop for Made {
    fn drop(&mut self) {
        for Cgroup { folder, .. } in &self.0 {
            let is_busy = |_: &usize| fs::remove_dir(folder).is_err_and(|it| it.kind() == io::ErrorKind::ResourceBusy);
            (0..REMOVAL.0).take_while(is_busy).for_each(|_| std::thread::sleep(REMOVAL.1));
        }
    }
}

/// Below the caller's own cgroup where the kernel allows that. In version 2 only the root can have both processes and
/// limited children, so there it is beside the caller's.
fn parent_for(resource: Resource) -> io::Result<Cgroup> {
    let own = Cgroup::of("self", resource)?;
    if !own.unified {
        return Ok(own);
    }
    let parent = if own.has("cgroup.type") { own.parent() } else { Some(own) };
    let parent = parent.ok_or_else(|| io::Error::other("this process is in its container's top cgroup"))?;
    // systemd would turn off the controllers that it does not know to be in use.
    if parent.folder.extension().is_some_and(|kind| kind == "slice") {
        return Err(io::Error::other("systemd manages the cgroups here"));
    }
    parent.open("cgroup.procs")?;
    let controller = resource.controller();
    let lists = |file| parent.read(file).split_whitespace().any(|name| name == controller);
    if !lists("cgroup.controllers") {
        return Err(io::Error::other(format!("{} has no {controller} controller", parent.folder.display())));
    }
    if !lists("cgroup.subtree_control") {
        parent.write("cgroup.subtree_control", format_args!("+{controller}"))?;
    }
    Ok(parent)
}

/// What a killed Cordon left. The kernel refuses to remove a cgroup that is in use.
fn remove_abandoned(parent: &Cgroup) {
    for entry in fs::read_dir(&parent.folder).into_iter().flatten().flatten() {
        let name = entry.file_name();
        let maker = name.to_str().and_then(|name| name.strip_prefix(PREFIX)?.split_once('-')?.0.parse::<u32>().ok());
        let maker = maker.and_then(|pid| Pid::from_raw(pid.try_into().ok()?));
        if maker.is_some_and(|pid| test_kill_process(pid) == Err(Errno::SRCH)) {
            let _ = fs::remove_dir(entry.path());
        }
    }
}
