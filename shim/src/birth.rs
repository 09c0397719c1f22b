//! Clones PID 1, inside its cgroup.
//!
//! Moving another process into a cgroup takes a global lock, which waits out every processor: ten milliseconds or more.
//! Being born there does not, and neither does a thread that moves itself.

use std::fs::File;
use std::io::Write;
use std::os::fd::AsRawFd;

use rustix::process::Pid;

use crate::channel::Channel;
use crate::error::{Doing, checked};
use crate::{Error, Stage, init, process};

/// `libc`'s constant has too narrow a type.
const CLONE_INTO_CGROUP: u64 = 1 << 33;

#[derive(Clone, Copy)]
pub enum Birthplace<'a> {
    /// The caller's cgroups, from which it moves by writing to each of these lists of tasks.
    Joining(&'a [File]),
    /// The folder of a version 2 cgroup.
    Cgroup(&'a File),
}

/// Returns PID 1, with its control channel and the one for opening descriptors. A `sibling` is the caller's parent's.
pub fn clone_init(namespaces: bool, place: Birthplace, sibling: bool) -> Result<(Pid, [Channel; 2]), Error> {
    let (control, inner_control) = Channel::pair().doing(Stage::Process, "make a socket pair")?;
    let (opener, inner_opener) = Channel::pair().doing(Stage::Process, "make a socket pair")?;
    process::ensure_one_thread().doing(Stage::Process, "start PID 1")?;
    let flags = if namespaces { libc::CLONE_NEWUSER | libc::CLONE_NEWPID } else { 0 };
    let flags = (flags | if sibling { libc::CLONE_PARENT } else { 0 }) as u64;
    // SAFETY: with no stack and no CLONE_VM, either call is fork. There is one thread, so the child inherits no held
    // lock. `arguments` is a whole `struct clone_args`, which the kernel only reads.
    let pid = checked(unsafe {
        match place {
            Birthplace::Joining(_) => {
                libc::syscall(libc::SYS_clone, flags | libc::SIGCHLD as u64, 0u64, 0u64, 0u64, 0u64)
            }
            Birthplace::Cgroup(folder) => {
                let arguments = libc::clone_args {
                    flags: flags | CLONE_INTO_CGROUP,
                    exit_signal: libc::SIGCHLD as u64,
                    cgroup: folder.as_raw_fd() as u64,
                    ..std::mem::zeroed()
                };
                libc::syscall(libc::SYS_clone3, &raw const arguments, size_of_val(&arguments))
            }
        }
    });
    let pid = match namespaces {
        true => pid.doing(Stage::Namespaces, "create a user namespace"),
        false => pid.doing(Stage::Process, "start a process"),
    };
    let Some(pid) = Pid::from_raw(pid? as i32) else {
        let lists = if let Birthplace::Joining(lists) = place { lists } else { &[] };
        let joined = lists.iter().try_for_each(|mut list| list.write_all(b"0")).doing(Stage::Process, "join a cgroup");
        init::main(inner_control, inner_opener, namespaces, joined)
    };
    Ok((pid, [control, opener]))
}
