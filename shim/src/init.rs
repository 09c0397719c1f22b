//! PID 1: builds the sandbox around itself, then starts commands and reaps them until the supervisor goes.

use std::fs::{self, File};
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, FromRawFd, OwnedFd};
use std::path::Path;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::fs::{CWD, Mode, statvfs};
use rustix::io::retry_on_intr;
use rustix::process::{
    DumpableBehavior, Pid, Resource, Rlimit, Signal, getpid, getrlimit, getuid, kill_process, kill_process_group,
    set_child_subreaper, set_dumpable_behavior, setrlimit, setsid, umask,
};
use rustix::pty::{OpenptFlags, ioctl_tiocgptpeer, unlockpt};
use rustix::stdio::{dup2_stderr, dup2_stdin, dup2_stdout};
use rustix::thread::{UnshareFlags, unshare_unsafe};

use crate::channel::Channel;
use crate::error::{Doing, checked};
use crate::process::{self, Signals};
use crate::protocol::{Open, Request};
use crate::{
    Error, Event, Exit, Plan, SOCKET_LANDLOCK_ABI, Stage, identity, landlock, loopback, mount, privilege, root,
    seccomp, spawn,
};

pub fn main(control: Channel, opener: Channel, namespaces: bool, born: Result<(), Error>) -> ! {
    match born.and_then(|()| set_up(&control, &opener, namespaces)) {
        Err(error) => drop(control.send(&Err::<(), _>(error), &[])),
        Ok((children, handles)) => {
            let ready = control.send(&Ok::<_, Error>(()), &handles.iter().map(AsFd::as_fd).collect::<Vec<_>>());
            drop(handles);
            let mut init = Init { control, opener, children, commands: Vec::new(), namespaces };
            if ready.and_then(|()| init.serve()).is_err() {
                init.end_everything();
            }
        }
    }
    process::exit_now(0)
}

fn set_up(control: &Channel, opener: &Channel, namespaces: bool) -> Result<(Signals, Vec<OwnedFd>), Error> {
    // This much needs no plan, and runs while the supervisor makes one.
    let children = leave_the_caller(control, opener).doing(Stage::Process, "detach from the caller")?;
    let mut handles = Vec::new();
    if namespaces {
        let others = UnshareFlags::NEWIPC | UnshareFlags::NEWUTS | UnshareFlags::NEWCGROUP;
        unshare(UnshareFlags::NEWNS | UnshareFlags::NEWNET | others)?;
        root::isolate()?;
        for name in ["/proc/self/ns/user", "/proc/self/ns/mnt", "/proc/self/mountinfo"] {
            handles.push(File::open(name).doing(Stage::Namespaces, format_args!("open {name}"))?.into());
        }
        handles.extend(loopback::bring_up().doing(Stage::Namespaces, "bring up the loopback interface")?);
    } else {
        set_child_subreaper(Some(getpid())).doing(Stage::Process, "adopt orphans")?;
    }

    let (plan, mut sources) = control.receive::<Plan>().doing(Stage::Process, "receive the plan")?;
    if namespaces {
        match plan.shift {
            Some(_) => identity::assume()?,
            None => sources = root::open_sources(&plan, None)?,
        }
        root::enter(&plan, sources)?;
        handles.insert(0, mount::locate(CWD, Path::new("/")).doing(Stage::Mounts, "open the new root")?);
        plan.processes.map_or(Ok(()), cap_processes).doing(Stage::Process, "cap the number of processes")?;
    }
    // Commands run as the same user, and could otherwise read this process's memory and take its descriptors.
    set_dumpable_behavior(DumpableBehavior::NotDumpable).doing(Stage::Process, "refuse tracing")?;
    if plan.confined {
        privilege::drop_all().doing(Stage::Process, "drop capabilities")?;
        if let Some(abi) = plan.landlock {
            landlock::restrict(&plan, abi, namespaces).doing(Stage::Landlock, "apply Landlock")?;
        }
        let sockets_governed = plan.landlock >= Some(SOCKET_LANDLOCK_ABI);
        let truncation_governed = namespaces || plan.landlock >= Some(landlock::TRUNCATE_ABI);
        seccomp::install(&seccomp::Setting {
            namespaces,
            sockets_governed,
            truncation_governed,
            root: getuid().is_root(),
        })
        .doing(Stage::Seccomp, "install the seccomp filter")?;
    }
    Ok((children, handles))
}

/// Gives up the caller's descriptors, terminal, arguments, environment and signal dispositions.
fn leave_the_caller(control: &Channel, opener: &Channel) -> io::Result<Signals> {
    // SAFETY: `main` never returns into the code that owns other descriptors, and reads no argument or variable.
    // A cloned process has one thread.
    unsafe {
        process::close_all_but([control.as_fd(), opener.as_fd()])?;
        process::forget_arguments(c"cordon-init")?;
    }
    // Commands get a null device of their own; these only keep the three numbers taken.
    let placeholder = rustix::event::eventfd(0, rustix::event::EventfdFlags::CLOEXEC)?;
    dup2_stdin(&placeholder).and_then(|()| dup2_stdout(&placeholder)).and_then(|()| dup2_stderr(&placeholder))?;
    setsid()?;
    umask(Mode::empty());
    // The kernel discards every signal from inside for which PID 1 has no handler.
    (1..32).for_each(|signal| process::set_ignored(signal, false));
    Signals::catch(&[Signal::CHILD])
}

fn unshare(flags: UnshareFlags) -> Result<(), Error> {
    // SAFETY: only unsharing the descriptor table could invalidate anything, and no caller asks for that.
    unsafe { unshare_unsafe(flags) }.doing(Stage::Namespaces, "create namespaces in a user namespace")
}

fn cap_processes(cap: u64) -> rustix::io::Result<()> {
    let cap = Some(getrlimit(Resource::Nproc).current.map_or(cap, |current| current.min(cap)));
    setrlimit(Resource::Nproc, Rlimit { current: cap, maximum: cap })
}

struct Running {
    id: u64,
    pid: Pid,
    last: bool,
    doomed: bool,
}

struct Init {
    control: Channel,
    opener: Channel,
    children: Signals,
    commands: Vec<Running>,
    namespaces: bool,
}

impl Init {
    /// Returns `Ok` after the last command, and an error when the supervisor has gone.
    fn serve(&mut self) -> io::Result<()> {
        loop {
            let sources = [self.control.as_fd(), self.opener.as_fd(), self.children.as_fd()];
            let mut ready = sources.map(|source| PollFd::from_borrowed_fd(source, PollFlags::IN));
            retry_on_intr(|| poll(&mut ready, None))?;
            let [request, open, child] = ready.map(|ready| !ready.revents().is_empty());
            if open {
                self.open()?;
            }
            if (child && self.reap()?) || (request && self.obey()?) {
                return Ok(());
            }
        }
    }

    /// Returns whether the sandbox is done.
    fn obey(&mut self) -> io::Result<bool> {
        let (request, descriptors) = self.control.receive()?;
        let pid_of = |id| self.commands.iter().find(|command| command.id == id).map(|command| command.pid);
        match request {
            Request::Start { id, command, last } => match spawn::spawn(&command, &descriptors, last) {
                Ok(pid) => self.commands.push(Running { id, pid, last, doomed: false }),
                Err(error) => {
                    let alone = matches!(wait(libc::WNOHANG | libc::WNOWAIT), Waited::NoChildren);
                    self.control.send(&Event::Ended { id, exit: Exit::NotStarted(error), alone }, &[])?;
                    return Ok(last);
                }
            },
            Request::Signal { id, signal } => {
                if let Some((pid, signal)) = pid_of(id).zip(Signal::from_named_raw(signal)) {
                    let _ = kill_process_group(pid, signal);
                }
            }
            Request::Kill { id, gently: false } => pid_of(id).into_iter().for_each(kill_family),
            Request::Kill { id, gently: true } => {
                if let Some(command) = self.commands.iter_mut().find(|command| command.id == id) {
                    command.doomed = true;
                    let _ = kill_process_group(command.pid, Signal::TERM);
                }
            }
        }
        Ok(false)
    }

    fn open(&self) -> io::Result<()> {
        let opened = match self.opener.receive()?.0 {
            Open::Socket { domain, kind, protocol } => {
                // SAFETY: `socket` takes no pointer, and the descriptor that it returns has no other owner.
                checked(unsafe { libc::socket(domain, kind | libc::SOCK_CLOEXEC, protocol) })
                    .map(|socket| vec![unsafe { OwnedFd::from_raw_fd(socket as i32) }])
            }
            Open::Terminal => open_terminal(),
        };
        let errno = opened.as_ref().err().map(|error| error.raw_os_error().unwrap_or(libc::EIO));
        self.opener.send(&errno, &opened.iter().flatten().map(AsFd::as_fd).collect::<Vec<_>>())
    }

    /// Returns whether the sandbox is done.
    fn reap(&mut self) -> io::Result<bool> {
        while self.children.pending().is_some() {}
        let mut ended = Vec::new();
        let mut alone = loop {
            match wait(libc::WNOHANG) {
                Waited::Ended(pid, exit) => {
                    ended.extend(
                        self.commands.extract_if(.., |command| command.pid == pid).map(|it| (it, exit.clone())),
                    );
                }
                Waited::StillRunning => break false,
                Waited::NoChildren => break true,
            }
        };
        ended.iter().filter(|(command, _)| command.doomed).for_each(|(command, _)| kill_family(command.pid));
        let done = ended.iter().any(|(command, _)| command.last);
        if done && !alone {
            self.end_everything();
            alone = true;
        }
        if alone && ended.is_empty() {
            self.control.send(&Event::Empty, &[])?;
        }
        for (Running { id, last, .. }, mut exit) in ended {
            if let Exit::Finished { status, cpu, peak_bytes, scratch_full, .. } = &mut exit {
                // The root shares its file system with the scratch folders.
                *scratch_full = *status != 0 && self.namespaces && statvfs("/").is_ok_and(|it| it.f_bavail == 0);
                if last {
                    (*cpu, *peak_bytes) = usage_of_all();
                }
            }
            self.control.send(&Event::Ended { id, exit, alone }, &[])?;
        }
        Ok(done)
    }

    fn end_everything(&self) {
        loop {
            if self.namespaces {
                // SAFETY: `kill` takes no pointer. In PID 1 of a namespace, -1 means every other process in it.
                unsafe { libc::kill(-1, libc::SIGKILL) };
            } else {
                kill_descendants(getpid(), false);
            }
            if matches!(wait(0), Waited::NoChildren) {
                return;
            }
            while matches!(wait(libc::WNOHANG), Waited::Ended(..)) {}
        }
    }
}

pub(crate) fn open_terminal() -> io::Result<Vec<OwnedFd>> {
    let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
    let controller = rustix::pty::openpt(flags)?;
    unlockpt(&controller)?;
    let terminal = ioctl_tiocgptpeer(&controller, flags)?;
    Ok(vec![controller, terminal])
}

/// Kills a command, its descendants, and the orphans that are still in its session.
fn kill_family(leader: Pid) {
    let _ = kill_process_group(leader, Signal::STOP);
    kill_descendants(leader, true);
    let _ = kill_process_group(leader, Signal::KILL);
}

fn kill_descendants(ancestor: Pid, with_session: bool) {
    let lineage = |entry: fs::DirEntry| {
        let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
        let stat = fs::read(entry.path().join("stat")).ok()?;
        let stat = String::from_utf8_lossy(&stat);
        let mut fields = stat.rsplit_once(") ")?.1.split(' ').map(|field| field.parse().ok().and_then(Pid::from_raw));
        Some((pid, fields.nth(1)?, fields.nth(1)?))
    };
    let mut others: Vec<_> = fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(lineage).collect();
    let mut family = vec![ancestor];
    loop {
        let related = |&mut (_, parent, session): &mut (Pid, Option<Pid>, Option<Pid>)| {
            parent.is_some_and(|parent| family.contains(&parent)) || (with_session && session == Some(ancestor))
        };
        let found: Vec<Pid> = others.extract_if(.., related).map(|(pid, ..)| pid).collect();
        if found.is_empty() {
            return;
        }
        for &pid in &found {
            let _ = kill_process(pid, Signal::KILL);
        }
        family.extend(found);
    }
}

/// The processor time, and the size of the largest process.
fn used(usage: &libc::rusage) -> (Duration, u64) {
    let time = |time: libc::timeval| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000);
    (time(usage.ru_utime) + time(usage.ru_stime), usage.ru_maxrss as u64 * 1024)
}

/// What every process that has ended used, orphans included.
fn usage_of_all() -> (Duration, u64) {
    let mut usage = MaybeUninit::<libc::rusage>::zeroed();
    // SAFETY: the kernel fills in the structure, for which all zeroes is valid too.
    used(unsafe {
        libc::getrusage(libc::RUSAGE_CHILDREN, usage.as_mut_ptr());
        usage.assume_init_ref()
    })
}

pub(crate) enum Waited {
    Ended(Pid, Exit),
    StillRunning,
    NoChildren,
}

pub(crate) fn wait(options: i32) -> Waited {
    let (mut info, mut usage) = (MaybeUninit::<libc::siginfo_t>::zeroed(), MaybeUninit::<libc::rusage>::zeroed());
    let options = options | libc::WEXITED | libc::__WALL;
    // SAFETY: the kernel fills in both structures, for which all zeroes is valid too. After `waitid`, the fields of a
    // SIGCHLD are the ones in use.
    let (waited, pid, code, value, usage) = unsafe {
        let waited = libc::syscall(libc::SYS_waitid, libc::P_ALL, 0, info.as_mut_ptr(), options, usage.as_mut_ptr());
        let info = info.assume_init();
        (checked(waited), info.si_pid(), info.si_code, info.si_status(), usage.assume_init())
    };
    let (cpu, peak_bytes) = used(&usage);
    match (waited, Pid::from_raw(pid)) {
        (Err(error), _) if error.raw_os_error() == Some(libc::ECHILD) => Waited::NoChildren,
        (Err(_), _) | (_, None) => Waited::StillRunning,
        (Ok(_), Some(pid)) => Waited::Ended(
            pid,
            Exit::Finished {
                status: if code == libc::CLD_EXITED { value as u8 } else { 128 + value as u8 },
                cpu,
                peak_bytes,
                scratch_full: false,
                wrote_to_disk: usage.ru_oublock > 0,
            },
        ),
    }
}
