//! Passes the caller's standard input to a command, and leaves unread what the command did not read.
//!
//! The command never gets the descriptor itself. Through `/proc/self/fd` it could open the other end of a pipe, and so
//! write to the script that the caller's shell is reading.

use std::fs::File;
use std::io::{self, Seek};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::FileExt;
use std::time::Duration;

use rustix::event::PollFlags;
use rustix::fs::{MemfdFlags, SealFlags, SeekFrom, fcntl_add_seals, memfd_create, seek, tell};
use rustix::io::{Errno, ioctl_fionread, read, write};
use rustix::pipe::{SpliceFlags, fcntl_setpipe_size, splice, tee};
use rustix::stdio::stdin;

use super::ending::Ending;
use super::terminal;

/// A file up to this size is copied, so that the command can seek in it. A larger one comes through a pipe.
pub const LARGEST_COPY: u64 = 8 << 20;
/// A command that has read this much from a pipe is taken to want it all, and gets it in large pieces.
const BULK: usize = 64 << 10;
const PIECE: usize = 1 << 20;

/// Each holds this side of what the command reads. None of those blocks.
pub enum Input {
    Pipe(OwnedFd),
    LargeFile(OwnedFd),
    /// A socket or a device.
    Other(OwnedFd),
    Terminal {
        controller: OwnedFd,
        is_raw: bool,
    },
}

/// A copy of the file that is standard input. Dropping it moves the caller's position to where the command got to.
pub struct Copy(pub File);

impl Copy {
    pub fn new() -> io::Result<Self> {
        let mut copy = File::from(memfd_create("stdin", MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING)?);
        let (original, mut piece) = (File::from(stdin().try_clone_to_owned()?), vec![0; 64 << 10]);
        // What the caller has already read is not the command's to see.
        let mut position = copy.seek(io::SeekFrom::Start(tell(stdin())?))?;
        while let length @ 1.. = original.read_at(&mut piece, position)? {
            copy.write_all_at(&piece[..length], position)?;
            position += length as u64;
        }
        fcntl_add_seals(&copy, SealFlags::WRITE | SealFlags::GROW | SealFlags::SHRINK | SealFlags::SEAL)?;
        Ok(Self(copy))
    }
}

impl Drop for Copy {
    fn drop(&mut self) {
        let _ = tell(&self.0).and_then(|position| seek(stdin(), SeekFrom::Start(position)));
    }
}

impl Input {
    /// A failure ends the command's input, as the same failure would if it read for itself.
    pub fn pump(self, ending: &Ending) {
        let _ = match self {
            Self::Pipe(pipe) => from_pipe(&pipe, ending),
            Self::LargeFile(pipe) => from_file(&pipe, ending),
            Self::Terminal { controller, is_raw } => from_terminal(&controller, is_raw, ending),
            Self::Other(to) => {
                while ending.wait(stdin(), PollFlags::IN, None) && copy_once(&to, ending) == Ok(true) {}
                rustix::net::shutdown(to, rustix::net::Shutdown::Write)
            }
        };
    }
}

/// Lends the command one page at a time, and takes from the caller's pipe only what it read of that.
fn from_pipe(pipe: &OwnedFd, ending: &Ending) -> rustix::io::Result<()> {
    // With one page, a pipe polls as writable only when it is empty.
    fcntl_setpipe_size(pipe, 1)?;
    let (mut total, mut page) = (0, vec![0; BULK]);
    while total < BULK && ending.wait(stdin(), PollFlags::IN, None) {
        let lent = match tee(stdin(), pipe, BULK, SpliceFlags::NONBLOCK) {
            Ok(0) => return Ok(()),
            Err(Errno::AGAIN) => continue,
            lent => lent?,
        };
        ending.wait(pipe.as_fd(), PollFlags::OUT, None);
        let taken = lent.saturating_sub(ioctl_fionread(pipe)? as usize);
        total += read(stdin(), &mut page[..taken.min(ioctl_fionread(stdin())? as usize)])?;
        if taken < lent {
            return Ok(());
        }
    }
    let _ = fcntl_setpipe_size(pipe, PIECE);
    while ending.wait(stdin(), PollFlags::IN, None) && ending.wait(pipe.as_fd(), PollFlags::OUT, None) {
        match splice(stdin(), None, pipe, None, PIECE, SpliceFlags::NONBLOCK) {
            Ok(1..) | Err(Errno::AGAIN) => {}
            ended => return ended.map(drop),
        }
    }
    Ok(())
}

fn from_file(pipe: &OwnedFd, ending: &Ending) -> rustix::io::Result<()> {
    let _ = fcntl_setpipe_size(pipe, PIECE);
    while ending.wait(pipe.as_fd(), PollFlags::OUT, None) {
        match splice(stdin(), None, pipe, None, PIECE, SpliceFlags::NONBLOCK) {
            Ok(0) => return Ok(()),
            Ok(_) | Err(Errno::AGAIN) => {}
            Err(_) => break,
        }
    }
    seek(stdin(), SeekFrom::Current(-(ioctl_fionread(pipe)? as i64))).map(drop)
}

fn from_terminal(controller: &OwnedFd, is_raw: bool, ending: &Ending) -> rustix::io::Result<()> {
    const END_OF_FILE: u8 = 4;
    while ending.wait(stdin(), PollFlags::IN, None) {
        if !terminal::is_ours_to_read(is_raw)? {
            std::thread::sleep(Duration::from_millis(20));
        } else if !copy_once(controller, ending)? {
            write(controller, &[END_OF_FILE])?;
        }
    }
    Ok(())
}

/// Returns false at the end of the input.
fn copy_once(to: &OwnedFd, ending: &Ending) -> rustix::io::Result<bool> {
    let mut buffer = [0; 64 << 10];
    let length = match read(stdin(), &mut buffer) {
        Err(Errno::AGAIN | Errno::INTR) => return Ok(true),
        length => length?,
    };
    let mut rest = &buffer[..length];
    while !rest.is_empty() && ending.wait(to.as_fd(), PollFlags::OUT, None) {
        rest = &rest[write(to, rest).or_else(|error| if error == Errno::AGAIN { Ok(0) } else { Err(error) })?..];
    }
    Ok(length > 0)
}
