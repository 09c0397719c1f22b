//! Gives a command streams of the same kinds as the caller's, none of which is the caller's own.

use std::io;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;

use cordon_shim::Stream;
use rustix::fs::{FileType, Mode, Stat, fchmod, fstat};
use rustix::io::ioctl_fionbio;
use rustix::pipe::{PipeFlags, pipe_with};
use rustix::stdio::{stderr, stdin, stdout};
use rustix::termios::isatty;

use super::input::{Copy, Input, LARGEST_COPY};
use super::output::Output;
use super::terminal::Terminal;

/// For each standard stream, a descriptor that the caller of [`Job::run`](super::Job::run) attends to, and scans, itself.
pub type OwnStreams = [Option<OwnedFd>; 3];

const NULL_DEVICE: (u32, u32) = (1, 3);

pub struct Wiring {
    pub streams: [Stream; 3],
    /// The command's ends.
    pub passed: Vec<OwnedFd>,
    pub controlling: Option<usize>,
    pub outputs: Vec<Output>,
    pub input: Option<Input>,
    pub copy: Option<Copy>,
    pub terminal: Option<Terminal>,
}

fn callers() -> [BorrowedFd<'static>; 3] {
    [stdin(), stdout(), stderr()]
}

pub fn has_terminal() -> bool {
    callers().into_iter().any(isatty)
}

fn is_same(one: &Stat, other: &Stat) -> bool {
    (one.st_dev, one.st_ino) == (other.st_dev, other.st_ino)
}

impl Wiring {
    /// `pair` is the controller and the terminal, if the caller has a terminal.
    pub fn new(own: OwnStreams, pair: Vec<OwnedFd>) -> io::Result<Self> {
        let (streams, passed, outputs) = ([Stream::Null; 3], Vec::new(), Vec::new());
        let mut wiring = Self { streams, passed, controlling: None, outputs, input: None, copy: None, terminal: None };
        let facts = [fstat(stdin())?, fstat(stdout())?, fstat(stderr())?];
        let mut open = own.each_ref().map(Option::is_none);
        for (number, descriptor) in own.into_iter().enumerate() {
            descriptor.into_iter().for_each(|descriptor| wiring.streams[number] = wiring.pass(descriptor));
        }
        if let Ok([controller, inner]) = <[OwnedFd; 2]>::try_from(pair) {
            wiring.wire_terminal(controller, inner, &facts, &mut open)?;
        }
        if open[0] {
            wiring.streams[0] = wiring.wire_input(&facts[0])?;
        }
        for number in [1, 2].into_iter().filter(|number| open[*number]) {
            // One pipe for both keeps their order.
            wiring.streams[number] = if number == 2 && open[1] && is_same(&facts[1], &facts[2]) {
                wiring.streams[1]
            } else {
                let (source, theirs) = pipe()?;
                ioctl_fionbio(&source, true)?;
                wiring.outputs.push(Output { source, sink: callers()[number], is_terminal: false });
                wiring.pass(theirs)
            };
        }
        Ok(wiring)
    }

    fn pass(&mut self, descriptor: OwnedFd) -> Stream {
        self.passed.push(descriptor);
        Stream::Passed(self.passed.len() - 1)
    }

    fn wire_terminal(
        &mut self,
        controller: OwnedFd,
        inner: OwnedFd,
        facts: &[Stat; 3],
        open: &mut [bool; 3],
    ) -> io::Result<()> {
        let Some(first) = [1, 2, 0].into_iter().find(|&number| open[number] && isatty(callers()[number])) else {
            return Ok(());
        };
        let joined = [0, 1, 2].map(|number| open[number] && is_same(&facts[number], &facts[first]));
        self.controlling = Some(self.passed.len());
        let stream = self.pass(inner.try_clone()?);
        for number in (0..3).filter(|number| joined[*number]) {
            (self.streams[number], open[number]) = (stream, false);
        }
        ioctl_fionbio(&controller, true)?;
        let terminal = self.terminal.insert(Terminal::join(callers()[first], inner, joined[0] && joined[1])?);
        if joined[0] {
            self.input = Some(Input::Terminal { controller: controller.try_clone()?, is_raw: terminal.is_raw() });
        }
        self.outputs.push(Output { source: controller, sink: callers()[first], is_terminal: true });
        Ok(())
    }

    fn wire_input(&mut self, facts: &Stat) -> io::Result<Stream> {
        let device = (rustix::fs::major(facts.st_rdev), rustix::fs::minor(facts.st_rdev));
        let input = match FileType::from_raw_mode(facts.st_mode) {
            FileType::CharacterDevice if device == NULL_DEVICE => return Ok(Stream::Null),
            FileType::RegularFile if facts.st_size as u64 <= LARGEST_COPY => {
                // It may be open only for writing, as under `nohup`.
                let Ok(copy) = Copy::new() else { return Ok(Stream::Null) };
                let theirs = self.copy.insert(copy).0.try_clone()?;
                return Ok(self.pass(theirs.into()));
            }
            FileType::Socket => {
                let (ours, theirs) = UnixStream::pair()?;
                ours.set_nonblocking(true)?;
                self.outputs.push(Output { source: ours.try_clone()?.into(), sink: stdin(), is_terminal: false });
                self.input = Some(Input::Other(ours.into()));
                return Ok(self.pass(theirs.into()));
            }
            FileType::RegularFile => Input::LargeFile,
            FileType::Fifo => Input::Pipe,
            _ => Input::Other,
        };
        let (theirs, ours) = pipe()?;
        ioctl_fionbio(&ours, true)?;
        self.input = Some(input(ours));
        Ok(self.pass(theirs))
    }
}

/// The command may be another user, and opens `/dev/stdout` afresh.
pub fn pipe() -> io::Result<(OwnedFd, OwnedFd)> {
    let (reader, writer) = pipe_with(PipeFlags::CLOEXEC)?;
    fchmod(&reader, Mode::from(0o666))?;
    Ok((reader, writer))
}
