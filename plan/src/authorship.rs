//! Whether a sandbox, and not the user, wrote a file with a credential's name.
//!
//! The kernel does not say who wrote a file, and the user may save one while a command runs. In doubt it is the user's,
//! and so gets hidden.

use std::path::Path;
use std::time::{Duration, SystemTime};

use rustix::fs::FileType;

use crate::files::{self, Facts, SMALL, Time, name_of, time_of};
use crate::{Scope, names, secrets, system};

/// Nobody edits a file by hand within a command this short.
const BRIEF: Duration = Duration::from_secs(1);
/// File times lag behind the clock by up to a tick.
pub const TICK: Time = 10_000_000;

/// A command that has ended.
#[derive(Clone, Debug)]
pub struct Ran {
    pub started: SystemTime,
    /// Its arguments, joined.
    pub text: Vec<u8>,
    pub wrote_to_disk: bool,
}

/// `was_own` if a sandbox wrote this inode the time before.
pub fn is_own(scope: &Scope, path: &Path, facts: &Facts, was_own: bool, ran: Option<&Ran>) -> bool {
    match facts.kind {
        FileType::Socket => return !system::host_sockets().iter().any(|socket| name_of(socket) == name_of(path)),
        _ if scope.in_dependencies(path) => return true,
        FileType::RegularFile if facts.links > 1 => return false,
        // The user may be in the middle of saving it, and a write within the same tick would keep its stamp.
        FileType::RegularFile if ran.is_none() && !facts.stamp.is_settled() => return false,
        FileType::RegularFile if facts.size == 0 || copies_a_template(path) => return true,
        _ => {}
    }
    let Some(ran) = ran.filter(|ran| facts.stamp.changed >= time_of(ran.started) - TICK) else { return false };
    let named = memchr::memmem::find(&ran.text, name_of(path)).is_some();
    let brief = ran.started.elapsed().is_ok_and(|elapsed| elapsed < BRIEF);
    match facts.kind {
        FileType::RegularFile => {
            // The kernel does not count a write to a page that is still waiting for the disk.
            let rewrote = was_own && (brief || (named && ran.text.contains(&b'>')));
            (ran.wrote_to_disk || rewrote || is_in_memory(path))
                && (named || brief || secrets::in_path(path).is_empty())
        }
        // What a folder holds is judged file by file.
        FileType::Directory => facts.born >= time_of(ran.started) - TICK,
        _ => named || brief,
    }
}

fn copies_a_template(path: &Path) -> bool {
    let (content, siblings) = (files::read(path, SMALL), path.parent().map(files::entries).unwrap_or_default());
    let mut templates = siblings.iter().filter(|(sibling, _)| names::is_template(name_of(sibling)));
    content.is_some() && templates.any(|(template, _)| files::read(template, SMALL) == content)
}

/// The kernel does not count writes to such a file system.
fn is_in_memory(path: &Path) -> bool {
    const TMPFS: u64 = 0x0102_1994;
    rustix::fs::statfs(path).is_ok_and(|system| system.f_type as u64 == TMPFS)
}
