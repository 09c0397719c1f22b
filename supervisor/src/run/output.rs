//! Passes one of a command's output streams through the scanner to the caller.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::time::{Duration, Instant};

use anyhow::Context as _;
use cordon_guard::redaction::{Pause, Stream};
use rustix::event::PollFlags;
use rustix::io::{Errno, retry_on_intr};

use super::ending::Ending;
use super::limits::Allowance;
use crate::wait::Waiting;

/// After this long a terminal shows an unfinished token, such as a prompt.
const TERMINAL_PAUSE: Duration = Duration::from_millis(30);
const FIRST_READ: usize = 16 << 10;
const LARGEST_READ: usize = 256 << 10;
/// The most that a pipe holds. What comes after that, once the command has ended, is from a background process.
const LARGEST_PIPE: usize = 1 << 20;
/// How much of the end of the output is searched for the cause of a failure.
const TAIL: usize = 8 << 10;

pub struct Output {
    /// Never blocks.
    pub source: OwnedFd,
    pub sink: BorrowedFd<'static>,
    pub is_terminal: bool,
}

#[derive(Default)]
pub struct Passed {
    /// As the caller got it.
    pub tail: Vec<u8>,
    /// The source, if a background process still holds its other end.
    pub left_open: Option<OwnedFd>,
}

impl Output {
    pub fn pump(self, mut stream: Stream, ending: &Ending, allowance: &Allowance) -> anyhow::Result<Passed> {
        let (mut buffer, mut out, mut passed) = (vec![0; FIRST_READ], Vec::new(), Passed::default());
        let (mut left, mut paused) = (LARGEST_PIPE, None);
        loop {
            let has_ended = ending.has_come();
            let read = if left == 0 {
                Err(Errno::AGAIN)
            } else {
                retry_on_intr(|| rustix::io::read(&self.source, &mut buffer))
            };
            let is_last = !matches!(read, Ok(1..)) && (has_ended || read != Err(Errno::AGAIN));
            let scanned = match read {
                _ if is_last => stream.finish(&mut out),
                Ok(length) => {
                    (left, paused) = (if has_ended { left.saturating_sub(length) } else { left }, None);
                    let scanned = stream.push(&buffer[..length], &mut out);
                    if length == FIRST_READ && buffer.len() == FIRST_READ {
                        buffer.resize(LARGEST_READ, 0);
                        // Over the user's quota the pipe stays as it is.
                        let _ = rustix::pipe::fcntl_setpipe_size(&self.source, LARGEST_PIPE);
                    }
                    scanned
                }
                Err(_) => self.idle(&mut stream, &mut paused, ending, &mut out),
            };
            let allowed = allowance.take(&mut out);
            match write_all(self.sink, &out) {
                // Dropping the source gives the command the same news.
                Err(error) if error.kind() == io::ErrorKind::BrokenPipe => return Ok(passed),
                written => written.context("cannot write the command's output")?,
            }
            passed.tail.extend_from_slice(&out[out.len().saturating_sub(TAIL)..]);
            passed.tail.drain(..passed.tail.len().saturating_sub(TAIL));
            out.clear();
            scanned?;
            allowed?;
            if is_last {
                return Ok(Passed { left_open: (read == Err(Errno::AGAIN)).then_some(self.source), ..passed });
            }
        }
    }

    /// Takes the next step while the writer is silent: release what can be, then wait.
    fn idle(
        &self,
        stream: &mut Stream,
        paused: &mut Option<Pause>,
        ending: &Ending,
        out: &mut Vec<u8>,
    ) -> Result<(), cordon_guard::redaction::Error> {
        let Some(last) = *paused else { return stream.pause(*paused.insert(Pause::Pipe), out) };
        let impatient = self.is_terminal && matches!(last, Pause::Pipe) && stream.is_holding();
        let ready = ending.wait(self.source.as_fd(), PollFlags::IN, impatient.then(|| Instant::now() + TERMINAL_PAUSE));
        if impatient && !ready && !ending.has_come() {
            stream.pause(*paused.insert(Pause::Terminal), out)
        } else {
            Ok(())
        }
    }
}

/// The caller may have made its descriptor non-blocking.
fn write_all(sink: BorrowedFd, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        match retry_on_intr(|| rustix::io::write(sink, bytes)) {
            Err(Errno::AGAIN) => {
                let mut waiting = Waiting::default();
                waiting.add((), sink, PollFlags::OUT);
                waiting.until(None)?;
            }
            written => bytes = &bytes[written?..],
        }
    }
    Ok(())
}
