//! The supervisor's handle on a sandbox.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use rustix::io::{Errno, retry_on_intr};
use rustix::process::{Pid, Signal, WaitOptions, kill_process, waitpid};
use rustix::thread::{LinkNameSpaceType, move_into_link_name_space};

use crate::channel::Channel;
use crate::error::{Doing, checked};
use crate::protocol::{Open, Request};
use crate::{
    Birthplace, Command, Cover, Error, Event, Plan, Stage, birth, cover, identity, init, mount, process, root,
};

/// PID 1. Dropping it ends the sandbox, and waits until it is gone.
struct Init {
    pid: Pid,
    control: Channel,
    namespaces: bool,
}

impl Init {
    /// Gives up, and hears whether PID 1 had failed first. Once it has exited, its files in `/proc` refuse everything.
    fn failure(&self) -> Option<Error> {
        rustix::net::shutdown(&self.control, rustix::net::Shutdown::Write).ok()?;
        self.control.receive::<Result<(), Error>>().ok()?.0.err().filter(|error| error.errno.is_some())
    }
}

impl Drop for Init {
    fn drop(&mut self) {
        // Without a PID namespace, only PID 1 itself can end its descendants: it does when its channel closes.
        let _ = rustix::net::shutdown(&self.control, rustix::net::Shutdown::Both);
        if self.namespaces {
            let _ = kill_process(self.pid, Signal::KILL);
        }
        let _ = retry_on_intr(|| waitpid(Some(self.pid), WaitOptions::empty()));
    }
}

/// A sandbox that waits for its plan. It sets up its network meanwhile, and holds no secret that is read after it starts.
pub struct Nascent {
    init: Init,
    opener: Channel,
}

impl Nascent {
    /// The calling process must have one thread.
    pub fn start(namespaces: bool, place: Birthplace) -> Result<Self, Error> {
        let (pid, [control, opener]) = birth::clone_init(namespaces, place, false)?;
        Ok(Self { init: Init { pid, control, namespaces }, opener })
    }

    /// Has a child process, which calls [`Self::deliver`], start PID 1 in its own cgroup and as this process's child.
    pub fn order(child: &Channel, namespaces: bool) -> Result<Self, Error> {
        let answer = child.send(&namespaces, &[]).and_then(|()| child.receive::<Result<i32, Error>>());
        let (pid, channels) = answer.doing(Stage::Process, "hear from the scope")?;
        let delivered = Pid::from_raw(pid?).zip(<[OwnedFd; 2]>::try_from(channels).ok());
        let (pid, channels) = delivered.ok_or(Errno::MFILE).doing(Stage::Process, "take over PID 1")?;
        let [control, opener] = channels.map(|channel| UnixStream::from(channel).into());
        Ok(Self { init: Init { pid, control, namespaces }, opener })
    }

    pub fn deliver(parent: &Channel) -> io::Result<()> {
        let born = birth::clone_init(parent.receive()?.0, Birthplace::Joining(&[]), true);
        let channels: Vec<_> = born.iter().flat_map(|(_, channels)| channels).map(AsFd::as_fd).collect();
        parent.send(&born.as_ref().map(|(pid, _)| pid.as_raw_pid()), &channels)
    }

    pub fn build(self, plan: &Plan) -> Result<Sandbox, Error> {
        let Self { init, opener } = self;
        let mut trees = Vec::new();
        if init.namespaces {
            identity::map(init.pid, plan.shift).map_err(|error| init.failure().unwrap_or(error))?;
            // Only the real root may map a mount's ids.
            if plan.shift.is_some() {
                let namespace = identity::namespace(init.pid).map_err(|error| init.failure().unwrap_or(error))?;
                trees = root::open_sources(plan, Some(namespace.as_fd()))?;
            }
        }
        // If PID 1 has already failed, its answer says why.
        let sent = init.control.send(plan, &trees.iter().map(AsFd::as_fd).collect::<Vec<_>>());
        if sent.as_ref().is_err_and(|error| error.raw_os_error().is_none()) {
            sent.doing(Stage::Mounts, "send the plan")?;
        }
        let (built, mut descriptors) =
            init.control.receive::<Result<(), Error>>().doing(Stage::Process, "hear from PID 1")?;
        built?;
        let network = descriptors.split_off(descriptors.len().min(4)).try_into().ok();
        let inside = <[OwnedFd; 4]>::try_from(descriptors).ok();
        let inside = inside.map(|[root, user, mount, table]| Inside { root, user, mount, table });
        Ok(Sandbox {
            inside,
            network,
            sockets: Sockets(Arc::new(Mutex::new(opener))),
            shifted: plan.shift.is_some(),
            init,
        })
    }
}

struct Inside {
    root: OwnedFd,
    user: OwnedFd,
    mount: OwnedFd,
    table: OwnedFd,
}

pub struct Sandbox {
    inside: Option<Inside>,
    network: Option<[OwnedFd; 2]>,
    sockets: Sockets,
    shifted: bool,
    init: Init,
}

impl Sandbox {
    /// PID 1, as the host numbers it.
    pub fn pid(&self) -> Pid {
        self.init.pid
    }

    pub fn start(&self, id: u64, command: Command, descriptors: &[BorrowedFd], last: bool) -> io::Result<()> {
        self.init.control.send(&Request::Start { id, command, last }, descriptors)
    }

    pub fn signal(&self, id: u64, signal: i32) -> io::Result<()> {
        self.init.control.send(&Request::Signal { id, signal }, &[])
    }

    pub fn kill(&self, id: u64, gently: bool) -> io::Result<()> {
        self.init.control.send(&Request::Kill { id, gently }, &[])
    }

    /// Readable when [`Sandbox::event`] will not block.
    pub fn events(&self) -> BorrowedFd<'_> {
        self.init.control.as_fd()
    }

    pub fn event(&self) -> io::Result<Event> {
        Ok(self.init.control.receive()?.0)
    }

    /// Polls as `POLLPRI` when the mounts change, as when the host replaces a covered file.
    pub fn mount_table(&self) -> Option<BorrowedFd<'_>> {
        self.inside.as_ref().map(|inside| inside.table.as_fd())
    }

    /// Whether the file that commands find at `path`, if any, has a mount on it.
    pub fn is_mounted(&self, path: &Path) -> Option<bool> {
        mount::locate(&self.inside.as_ref()?.root, path.strip_prefix("/").ok()?).and_then(mount::is_root).ok()
    }

    /// A UDP and a TCP socket in the sandbox's network, made in advance. They can be taken once.
    pub fn first_sockets(&mut self) -> Option<[OwnedFd; 2]> {
        self.network.take()
    }

    pub fn sockets(&self) -> Sockets {
        self.sockets.clone()
    }

    /// The controller and the terminal of a new pseudo-terminal.
    pub fn terminal(&self) -> io::Result<Vec<OwnedFd>> {
        // Without namespaces the terminals are the host's, and Landlock keeps PID 1 from all of them.
        if self.init.namespaces { self.sockets.open(&Open::Terminal) } else { init::open_terminal() }
    }

    /// Covers more paths. Nothing under Landlock can mount, so a short-lived process joins from outside.
    pub fn cover(&self, covers: &[Cover]) -> Result<(), Error> {
        let Some(inside) = self.inside.as_ref().filter(|_| !covers.is_empty()) else { return Ok(()) };
        let (answer, child_answer) = Channel::pair().doing(Stage::Process, "make a socket pair")?;
        // SAFETY: the child only allocates, which libc's fork keeps safe, and makes system calls. It never returns.
        let pid = checked(unsafe { libc::fork() }).doing(Stage::Process, "start a process")?;
        let Some(pid) = Pid::from_raw(pid as i32) else {
            let _ = child_answer.send(&self.cover_from_inside(inside, covers), &[]);
            process::exit_now(0);
        };
        drop(child_answer);
        let result = answer.receive::<Result<(), Error>>();
        let _ = retry_on_intr(|| waitpid(Some(pid), WaitOptions::empty()));
        result.doing(Stage::Process, "hear from the mounting process")?.0
    }

    fn cover_from_inside(&self, inside: &Inside, covers: &[Cover]) -> Result<(), Error> {
        move_into_link_name_space(inside.user.as_fd(), Some(LinkNameSpaceType::User))
            .and_then(|()| move_into_link_name_space(inside.mount.as_fd(), Some(LinkNameSpaceType::Mount)))
            .doing(Stage::Namespaces, "join the sandbox")?;
        if self.shifted {
            identity::assume()?;
        }
        cover::apply(covers)
    }
}

/// Makes sockets in the sandbox's network namespace. A socket stays in it wherever it is used.
#[derive(Clone)]
pub struct Sockets(Arc<Mutex<Channel>>);

impl Sockets {
    pub fn socket(&self, domain: i32, kind: i32, protocol: i32) -> io::Result<OwnedFd> {
        self.open(&Open::Socket { domain, kind, protocol })?
            .pop()
            .ok_or_else(|| io::Error::from_raw_os_error(libc::EMFILE))
    }

    fn open(&self, what: &Open) -> io::Result<Vec<OwnedFd>> {
        let channel = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        channel.send(what, &[])?;
        match channel.receive::<Option<i32>>()? {
            (Some(errno), _) => Err(io::Error::from_raw_os_error(errno)),
            (None, descriptors) => Ok(descriptors),
        }
    }
}
