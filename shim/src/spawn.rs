//! Starts a command as a child of PID 1, in a session of its own.

use std::ffi::{CString, OsStr, OsString, c_char, c_int, c_void};
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::ptr::null;

use rustix::fs::Mode;
use rustix::io::Errno;
use rustix::process::{Pid, WaitOptions, chdir, ioctl_tiocsctty, setsid, umask, waitpid};
use rustix::stdio::{dup2_stderr, dup2_stdin, dup2_stdout};

use crate::error::{Doing, checked};
use crate::{Command, Error, Stage, Stream, leader, process};

const STACK_BYTES: usize = 128 << 10;
const DEFAULT_PATH: &[u8] = b"/usr/local/bin:/usr/bin:/bin";

/// Everything that the child needs, ready made: it shares PID 1's memory until it execs, and must not allocate.
struct Child<'a> {
    command: &'a Command,
    leads: bool,
    streams: [BorrowedFd<'a>; 3],
    terminal: Option<BorrowedFd<'a>>,
    candidates: Vec<CString>,
    /// Starts with a spare slot, for running a script that has no `#!` line through the shell.
    argv: Vec<*const c_char>,
    environment: Vec<*const c_char>,
    failure: Option<Errno>,
}

/// Unless it is the `last`, what the command starts may outlive it.
pub fn spawn(command: &Command, descriptors: &[OwnedFd], last: bool) -> Result<Pid, Error> {
    chdir(&*command.cwd).doing(Stage::Mounts, format_args!("enter {}", command.cwd.display()))?;
    let program = command.argv.first().map_or(OsStr::new(""), OsString::as_os_str);
    let started = match command.terminal.and_then(|index| descriptors.get(index)).filter(|_| !last) {
        Some(terminal) => leader::start(terminal.as_fd(), || start(command, program, descriptors, false)),
        None => start(command, program, descriptors, true),
    };
    let _ = chdir("/");
    started.doing(Stage::Process, format_args!("run {}", program.display()))
}

fn start(command: &Command, program: &OsStr, descriptors: &[OwnedFd], leads: bool) -> io::Result<Pid> {
    let null_device = File::options().read(true).write(true).open("/dev/null")?;
    let passed = |index: usize| descriptors.get(index).map(AsFd::as_fd).ok_or(Errno::MFILE);
    let [input, output, error] = command.streams.map(|stream| match stream {
        Stream::Null => Ok(null_device.as_fd()),
        Stream::Passed(index) => passed(index),
    });
    let (argv, environment) = (c_strings(&command.argv)?, c_strings(&command.environment)?);
    let mut child = Child {
        command,
        leads,
        streams: [input?, output?, error?],
        terminal: command.terminal.map(passed).transpose()?,
        candidates: c_strings(&candidates(program, &command.environment))?,
        argv: [null()].into_iter().chain(argv.iter().map(|word| word.as_ptr())).chain([null()]).collect(),
        environment: environment.iter().map(|entry| entry.as_ptr()).chain([null()]).collect(),
        failure: None,
    };
    let mut stack = Vec::<u128>::with_capacity(STACK_BYTES / size_of::<u128>());
    let top = stack.spare_capacity_mut().as_mut_ptr_range().end.cast();
    let flags = libc::CLONE_VM | libc::CLONE_VFORK | libc::SIGCHLD;
    // SAFETY: the child runs on its own aligned stack, and CLONE_VFORK holds this thread, the only one, until the child
    // has exec'd or exited. So `child` and `stack` outlive it, and nothing else touches them meanwhile.
    let pid = checked(unsafe { libc::clone(in_child, top, flags, (&raw mut child).cast()) })?;
    let pid = Pid::from_raw(pid as i32).ok_or(Errno::SRCH)?;
    match child.failure {
        None => Ok(pid),
        Some(failure) => waitpid(Some(pid), WaitOptions::empty()).and(Err(failure)).map_err(Into::into),
    }
}

fn c_strings(texts: &[impl AsRef<OsStr>]) -> io::Result<Vec<CString>> {
    texts.iter().map(|text| Ok(CString::new(text.as_ref().as_bytes())?)).collect()
}

fn candidates(program: &OsStr, environment: &[OsString]) -> Vec<PathBuf> {
    if program.is_empty() || program.as_bytes().contains(&b'/') {
        return vec![program.into()];
    }
    let path = environment.iter().find_map(|entry| entry.as_bytes().strip_prefix(b"PATH=")).unwrap_or(DEFAULT_PATH);
    std::env::split_paths(OsStr::from_bytes(path)).map(|folder| folder.join(Path::new(program))).collect()
}

extern "C" fn in_child(child: *mut c_void) -> c_int {
    // SAFETY: `start` passed its `Child`, and is suspended.
    let child = unsafe { &mut *child.cast::<Child>() };
    child.failure = Some(child.prepare().map_or_else(|failure| failure, |()| child.exec()));
    127
}

impl Child<'_> {
    fn prepare(&self) -> Result<(), Errno> {
        if self.leads {
            setsid()?;
            self.terminal.map_or(Ok(()), ioctl_tiocsctty)?;
        }
        dup2_stdin(self.streams[0])?;
        dup2_stdout(self.streams[1])?;
        dup2_stderr(self.streams[2])?;
        umask(Mode::from(self.command.umask));
        self.command.ignored_signals.iter().for_each(|&signal| process::set_ignored(signal, true));
        // SAFETY: the set is initialised, and only read.
        unsafe { libc::sigprocmask(libc::SIG_SETMASK, &process::signal_set(&[]), std::ptr::null_mut()) };
        Ok(())
    }

    /// Searches as `execvp` does, but on the command's own `PATH`.
    fn exec(&mut self) -> Errno {
        let mut failure = Errno::NOENT;
        for candidate in &self.candidates {
            match execve(candidate.as_ptr(), &self.argv[1..], &self.environment) {
                Errno::NOENT | Errno::NOTDIR => {}
                Errno::ACCESS => failure = Errno::ACCESS,
                Errno::NOEXEC => {
                    self.argv[..2].copy_from_slice(&[c"/bin/sh".as_ptr(), candidate.as_ptr()]);
                    return execve(self.argv[0], &self.argv, &self.environment);
                }
                other => return other,
            }
        }
        failure
    }
}

fn execve(program: *const c_char, argv: &[*const c_char], environment: &[*const c_char]) -> Errno {
    // SAFETY: `start` built both lists to end in null, from C strings that it still holds.
    unsafe { libc::execve(program, argv.as_ptr(), environment.as_ptr()) };
    Errno::from_io_error(&io::Error::last_os_error()).unwrap_or(Errno::INVAL)
}
