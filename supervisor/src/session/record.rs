//! A session's files in the state folder: its record, its socket, and the lock under which it starts.
//!
//! The socket outlives a keeper only if that was killed. The record lasts until `session stop`, because it fixes the
//! workspace.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::fd::AsRawFd;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use cordon_shim::RawPath;
use cordon_store::State;
use cordon_store::state::file_name;
use rustix::process::{Pid, Signal, kill_process};
use serde::{Deserialize, Serialize};

const VERSION: u32 = 1;
const FOLDER: &str = "run";
/// The record of a session that has ended goes after this long.
const KEPT: Duration = Duration::from_secs(30 * 24 * 60 * 60);
/// How long a keeper may take to sweep and end.
const PATIENCE: Duration = Duration::from_secs(20);

#[derive(Default, Serialize, Deserialize)]
struct Record {
    id: String,
    workspace: RawPath,
}

/// A session whose sandbox is running.
#[derive(Clone, Debug)]
pub struct Live {
    pub id: String,
    pub workspace: PathBuf,
    pub pid: Pid,
    pub started: SystemTime,
}

#[derive(Clone)]
pub struct Address {
    state: State,
    name: PathBuf,
}

impl Address {
    pub fn of(state: &State, id: &str) -> Self {
        Self { state: state.clone(), name: Path::new(FOLDER).join(file_name(id)) }
    }

    pub fn all(state: &State) -> Vec<Self> {
        let names = fs::read_dir(state.path(FOLDER))
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| Path::new(FOLDER).join(entry.file_name()));
        let records = names.filter(|name| name.extension().is_some_and(|extension| extension == "json"));
        records.map(|name| Self { state: state.clone(), name: name.with_extension("") }).collect()
    }

    fn file(&self, extension: &str) -> PathBuf {
        self.state.path(self.name.with_extension(extension))
    }

    fn record(&self) -> io::Result<Record> {
        self.state.load(self.name.with_extension("json"), VERSION)
    }

    /// The workspace that the session's first command fixed.
    pub fn workspace(&self) -> io::Result<Option<PathBuf>> {
        Ok(Some(self.record()?.workspace.to_path_buf()).filter(|workspace| workspace.is_absolute()))
    }

    /// One lock serves all sessions, so that no lock file is left for each. Starting takes milliseconds.
    pub fn lock(&self) -> io::Result<File> {
        self.state.lock(Path::new(FOLDER).join("lock"))
    }

    /// A socket's path may have only 107 bytes, so it is reached through a descriptor of its folder.
    fn at_socket<T>(&self, act: impl FnOnce(PathBuf) -> io::Result<T>) -> io::Result<T> {
        let folder = File::open(self.state.path(FOLDER))?;
        let name = self.name.with_extension("sock");
        act(Path::new(&format!("/proc/self/fd/{}", folder.as_raw_fd())).join(name.file_name().unwrap_or_default()))
    }

    pub fn connect(&self) -> Option<UnixStream> {
        self.at_socket(UnixStream::connect).ok()
    }

    /// Why the session's last sandbox is gone, if it had one.
    pub fn fate(&self) -> Option<&'static str> {
        let fate = if self.file("sock").exists() { "was killed" } else { "had ended" };
        self.file("json").exists().then_some(fate)
    }

    /// The caller, or the client that started it, holds the lock.
    pub fn listen(&self, id: &str, workspace: &Path) -> io::Result<UnixListener> {
        self.state.save(
            self.name.with_extension("json"),
            VERSION,
            &Record { id: id.to_owned(), workspace: workspace.into() },
        )?;
        self.close();
        let listener = self.at_socket(UnixListener::bind)?;
        fs::set_permissions(self.file("sock"), std::os::unix::fs::PermissionsExt::from_mode(0o600))?;
        let is_old = |other: &Self| other.started().is_ok_and(|started| started.elapsed().is_ok_and(|age| age > KEPT));
        Self::all(&self.state).iter().filter(|other| is_old(other) && other.connect().is_none()).for_each(Self::forget);
        Ok(listener)
    }

    /// Comes before the listener is closed, so that it never removes a successor's socket.
    pub fn close(&self) {
        let _ = fs::remove_file(self.file("sock"));
    }

    fn forget(&self) {
        self.close();
        let _ = fs::remove_file(self.file("json"));
    }

    fn started(&self) -> io::Result<SystemTime> {
        fs::metadata(self.file("json"))?.modified()
    }

    pub fn live(&self) -> Option<Live> {
        let (pid, record) = (keeper_of(&self.connect()?).ok()?, self.record().ok()?);
        Some(Live { id: record.id, workspace: record.workspace.to_path_buf(), pid, started: self.started().ok()? })
    }

    /// Returns whether there was such a session. It sends only a signal, which any release understands.
    pub fn stop(&self) -> io::Result<bool> {
        if self.fate().is_none() {
            return Ok(false);
        }
        let _lock = self.lock()?;
        if let Some(mut connection) = self.connect() {
            let keeper = keeper_of(&connection)?;
            let _ = kill_process(keeper, Signal::TERM);
            connection.set_read_timeout(Some(PATIENCE))?;
            if connection.read_to_end(&mut Vec::new()).is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock) {
                kill_process(keeper, Signal::KILL)?;
            }
        }
        self.forget();
        Ok(true)
    }
}

fn keeper_of(connection: &UnixStream) -> io::Result<Pid> {
    let pid = nix::sys::socket::getsockopt(connection, nix::sys::socket::sockopt::PeerCredentials)?.pid();
    Pid::from_raw(pid).ok_or_else(|| io::Error::other("the session runs in another PID namespace; stop it from there"))
}
