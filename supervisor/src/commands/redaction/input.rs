//! A file or standard input, read in pieces.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::AsFd;
use std::path::Path;

use anyhow::Context as _;
use nix::fcntl::{FcntlArg, fcntl};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

const PIECE_BYTES: usize = 256 * 1024;

pub struct Input {
    file: File,
    name: String,
    is_regular: bool,
    buffer: Vec<u8>,
}

impl Input {
    /// No path, or `-`, is standard input.
    pub fn open(path: Option<&Path>) -> anyhow::Result<Self> {
        let (file, name) = match path.filter(|path| *path != Path::new("-")) {
            Some(path) => (File::open(path), path.display().to_string()),
            None => (io::stdin().as_fd().try_clone_to_owned().map(File::from), "standard input".to_owned()),
        };
        let file = file.with_context(|| format!("cannot read {name}"))?;
        let is_regular = file.metadata()?.is_file();
        widen(&file);
        Ok(Self { file, name, is_regular, buffer: vec![0; PIECE_BYTES] })
    }

    /// The next piece, or `None` at the end.
    pub fn read(&mut self) -> anyhow::Result<Option<&[u8]>> {
        loop {
            match self.file.read(&mut self.buffer) {
                Ok(length) => return Ok(Some(&self.buffer[..length]).filter(|piece| !piece.is_empty())),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => drop(self.is_ready(PollTimeout::NONE)),
                Err(error) => return Err(error).with_context(|| format!("cannot read {}", self.name)),
            }
        }
    }

    pub fn is_silent_for(&self, milliseconds: u16) -> bool {
        !self.is_regular && !self.is_ready(milliseconds.into())
    }

    fn is_ready(&self, timeout: PollTimeout) -> bool {
        poll(&mut [PollFd::new(self.file.as_fd(), PollFlags::POLLIN)], timeout).is_ok_and(|ready| ready > 0)
    }
}

/// Lets a pipe take a whole piece, which saves most switches between its reader and its writer.
pub fn widen(file: &File) {
    if fcntl(file, FcntlArg::F_GETPIPE_SZ).is_ok_and(|size| (size as usize) < PIECE_BYTES) {
        // Over the user's quota the pipe stays as it is.
        let _ = fcntl(file, FcntlArg::F_SETPIPE_SZ(PIECE_BYTES as i32));
    }
}
