//! Leads the terminal session of a command whose background processes are to outlive it.
//!
//! When a session's leader exits, the kernel hangs up on the terminal's foreground group, and a script's background
//! jobs are in that group. So, like a shell, the leader is a process of its own, and takes the terminal away first.

use std::io;
use std::os::fd::{AsFd, BorrowedFd};

use rustix::process::{Pid, WaitOptions, ioctl_tiocsctty, setpgid, setsid, waitpid};

use crate::channel::Channel;
use crate::error::checked;
use crate::init::{Waited, wait};
use crate::{Exit, process};

fn fork() -> io::Result<Option<Pid>> {
    // SAFETY: PID 1 and its copies have one thread, so the child inherits no held lock.
    Ok(Pid::from_raw(checked(unsafe { libc::fork() })? as i32))
}

/// Returns the leader, which exits with the status of what `start_command` starts.
pub fn start(terminal: BorrowedFd, start_command: impl FnOnce() -> io::Result<Pid>) -> io::Result<Pid> {
    let (answer, leaders_answer) = Channel::pair()?;
    let Some(leader) = fork()? else {
        process::block_all_signals();
        let started =
            setsid().and_then(|_| ioctl_tiocsctty(terminal)).map_err(io::Error::from).and_then(|()| start_command());
        let _ = leaders_answer.send(&started.err().map(|error| error.raw_os_error().unwrap_or(libc::EINVAL)), &[]);
        // SAFETY: this process uses only the terminal from here on, and exits without dropping anything.
        let _ = unsafe { process::close_all_but([terminal, leaders_answer.as_fd()]) };
        let status = match wait(0) {
            Waited::Ended(_, Exit::Finished { status, .. }) => status,
            _ => u8::MAX,
        };
        // An unreaped child is a group that a hang-up cannot harm.
        match fork() {
            Ok(Some(child)) => {
                let _ = setpgid(Some(child), Some(child)).and_then(|()| rustix::termios::tcsetpgrp(terminal, child));
            }
            Ok(None) => process::exit_now(0),
            Err(_) => {}
        }
        process::exit_now(status.into())
    };
    drop(leaders_answer);
    match answer.receive::<Option<i32>>()?.0 {
        None => Ok(leader),
        Some(errno) => waitpid(Some(leader), WaitOptions::empty())
            .map_err(io::Error::from)
            .and(Err(io::Error::from_raw_os_error(errno))),
    }
}
