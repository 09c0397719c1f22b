//! The state folder.

use std::fs::{self, DirBuilder};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// `$CORDON_HOME`, by default `$XDG_STATE_HOME/cordon`. Nothing is created until something is stored.
#[derive(Clone, Debug)]
pub struct State {
    root: PathBuf,
}

/// A small JSON file with its format version.
#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    #[serde(flatten)]
    record: T,
}

impl State {
    pub fn locate() -> io::Result<Self> {
        let root = match std::env::var_os("CORDON_HOME").filter(|root| !root.is_empty()) {
            Some(root) => std::path::absolute(root)?,
            None => xdg_folder("XDG_STATE_HOME", ".local/state")?.join("cordon"),
        };
        Ok(Self { root })
    }

    pub fn at(root: PathBuf) -> Self {
        Self { root }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.root.join(name)
    }

    /// The folder `name`, created if need be.
    pub fn folder(&self, name: impl AsRef<Path>) -> io::Result<PathBuf> {
        let path = self.path(name);
        DirBuilder::new().recursive(true).mode(0o700).create(&path).map_err(|error| unwritable(&path, &error))?;
        Ok(path)
    }

    /// The file's bytes, or `None` if there is no such file.
    pub fn read(&self, name: impl AsRef<Path>) -> io::Result<Option<Vec<u8>>> {
        let path = self.path(name);
        match fs::read(&path) {
            Ok(bytes) => Ok(Some(bytes)),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(io::Error::new(error.kind(), format!("cannot read {}: {error}", path.display()))),
        }
    }

    /// Replaces the file in one step, and durably.
    pub fn write(&self, name: impl AsRef<Path>, bytes: &[u8]) -> io::Result<()> {
        self.replace(name.as_ref(), bytes, true)
    }

    /// Replaces the file in one step without waiting for the disk, for what can be rebuilt.
    pub fn write_cache(&self, name: impl AsRef<Path>, bytes: &[u8]) -> io::Result<()> {
        self.replace(name.as_ref(), bytes, false)
    }

    /// Reads a JSON record in format `version`. A missing file gives the default.
    pub fn load<T: DeserializeOwned + Default>(&self, name: impl AsRef<Path>, version: u32) -> io::Result<T> {
        let Some(bytes) = self.read(&name)? else { return Ok(T::default()) };
        let problem = match serde_json::from_slice::<Versioned<T>>(&bytes) {
            Ok(file) if file.version == version => return Ok(file.record),
            Ok(file) => format!("is in format {}, which this Cordon does not know; upgrade Cordon", file.version),
            Err(error) => format!("is damaged ({error}); move it away to start afresh"),
        };
        Err(io::Error::new(io::ErrorKind::InvalidData, format!("{} {problem}", self.path(name).display())))
    }

    pub fn save<T: Serialize>(&self, name: impl AsRef<Path>, version: u32, record: &T) -> io::Result<()> {
        self.write(name, &serde_json::to_vec_pretty(&Versioned { version, record })?)
    }

    /// Waits for the exclusive lock `name`, which lasts until the returned file is dropped.
    pub fn lock(&self, name: impl AsRef<Path>) -> io::Result<fs::File> {
        use std::os::unix::fs::OpenOptionsExt;
        let name = name.as_ref();
        self.folder(name.parent().unwrap_or(Path::new("")))?;
        let path = self.path(name);
        let file = fs::OpenOptions::new().append(true).create(true).mode(0o600).open(&path);
        let file = file.map_err(|error| unwritable(&path, &error))?;
        file.lock()?;
        Ok(file)
    }

    fn replace(&self, name: &Path, bytes: &[u8], durable: bool) -> io::Result<()> {
        let folder = self.folder(name.parent().unwrap_or(Path::new("")))?;
        let path = self.path(name);
        let replace = || {
            let mut file = tempfile::NamedTempFile::new_in(&folder)?;
            file.write_all(bytes)?;
            if durable {
                file.as_file().sync_all()?;
            }
            file.persist(&path)?;
            if durable { fs::File::open(&folder)?.sync_all() } else { Ok(()) }
        };
        replace().map_err(|error| unwritable(&path, &error))
    }
}

fn unwritable(path: &Path, error: &io::Error) -> io::Error {
    let message =
        format!("cannot write {}: {error}; fix that, or set CORDON_HOME to a writable folder", path.display());
    io::Error::new(error.kind(), message)
}

/// The SHA-256 of `bytes`, in hex.
pub fn digest(bytes: impl AsRef<[u8]>) -> String {
    let nibbles = Sha256::digest(bytes).into_iter().flat_map(|byte| [byte >> 4, byte & 15]);
    nibbles.filter_map(|nibble| char::from_digit(nibble.into(), 16)).collect()
}

/// A file name that stands for any text, such as a path or a session ID.
pub fn file_name(text: impl AsRef<[u8]>) -> String {
    let mut name = digest(text);
    name.truncate(32);
    name
}

/// The folder, within the state folder, for everything that is kept about `workspace`.
pub fn workspace_folder(workspace: &Path) -> PathBuf {
    Path::new("workspaces").join(file_name(workspace.as_os_str().as_encoded_bytes()))
}

pub fn expand_home(path: &Path) -> PathBuf {
    match (path.strip_prefix("~"), home()) {
        (Ok(rest), Ok(home)) => home.join(rest),
        _ => path.to_owned(),
    }
}

pub fn home() -> io::Result<PathBuf> {
    let home = std::env::home_dir().filter(|home| home.is_absolute());
    home.ok_or_else(|| io::Error::other("there is no home folder; set HOME"))
}

/// The folder that an XDG variable names, or else its default below the home folder.
pub fn xdg_folder(variable: &str, default: &str) -> io::Result<PathBuf> {
    match std::env::var_os(variable).map(PathBuf::from).filter(|folder| folder.is_absolute()) {
        Some(folder) => Ok(folder),
        None => Ok(home()?.join(default)),
    }
}
