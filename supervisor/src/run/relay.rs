//! Attends to a running command: its streams, the caller's signals, and the time limit.
//!
//! A stream gets a thread when it first has something to pass, so a slow reader of one holds up nothing else.

use std::collections::HashSet;
use std::os::fd::{AsFd, OwnedFd};
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Context as _, anyhow};
use cordon_guard::redaction::{Redaction, Source};
use cordon_limits::Resource;
use cordon_shim::Exit;
use cordon_shim::channel::Channel;
use cordon_shim::process::{Signals, is_ignored};
use rustix::event::PollFlags;
use rustix::process::{Signal, getpid, kill_process};

use super::ending::Ending;
use super::input::Input;
use super::limits::{Allowance, Spent};
use super::output::{Output, Passed};
use super::terminal::Terminal;
use super::wiring::{Wiring, pipe};
use crate::cli::say;
use crate::session::keeper::borrowed;
use crate::session::protocol::{Ask, Tell};
use crate::wait::Waiting;

const FORWARDED: [Signal; 8] =
    [Signal::INT, Signal::TERM, Signal::HUP, Signal::QUIT, Signal::USR1, Signal::USR2, Signal::ALARM, Signal::TSTP];
/// How long a command has between SIGTERM and SIGKILL, for instance to remove its lock files.
const GRACE: Duration = Duration::from_millis(500);

/// The signals that the caller has ignored, and that the command therefore ignores too.
pub fn ignored_signals() -> Vec<i32> {
    FORWARDED.into_iter().filter(|signal| is_ignored(*signal)).map(Signal::as_raw).collect()
}

/// Comes before any thread starts.
pub fn catch_signals() -> std::io::Result<Signals> {
    let heeded = FORWARDED.into_iter().filter(|signal| !is_ignored(*signal));
    Signals::catch(&heeded.chain([Signal::WINCH, Signal::CONT]).collect::<Vec<_>>())
}

#[derive(Default)]
pub struct Outcome {
    pub exit: Option<Exit>,
    pub timed_out: bool,
    pub output_spent: bool,
    pub reached: Vec<Resource>,
    /// The end of each output stream.
    pub tails: Vec<Vec<u8>>,
    /// What the keeper said and has not been printed.
    pub notes: Vec<String>,
    pub failure: Option<anyhow::Error>,
    /// A signal that came while a reader was holding up the last output.
    pub interrupted: Option<Signal>,
}

#[derive(Clone, Copy)]
enum Event {
    Output(usize),
    Input,
    Pumped,
    Keeper,
    Signal,
}

pub struct Relay<'a> {
    keeper: &'a Channel,
    redaction: &'a Redaction,
    ending: Arc<Ending>,
    allowance: Arc<Allowance>,
    outputs: Vec<Option<Output>>,
    input: Option<Input>,
    terminal: Option<Terminal>,
    pumps: Vec<Option<JoinHandle<anyhow::Result<Passed>>>>,
    feeder: Option<JoinHandle<()>>,
    /// Each pump writes its number here when it is done.
    pumped: (OwnedFd, Arc<OwnedFd>),
    left_open: Vec<OwnedFd>,
    heard: HashSet<String>,
    alone: bool,
    outcome: Outcome,
}

impl<'a> Relay<'a> {
    pub fn new(
        keeper: &'a Channel,
        redaction: &'a Redaction,
        wiring: &mut Wiring,
        allowance: Allowance,
    ) -> std::io::Result<Self> {
        let (reader, writer) = pipe()?;
        Ok(Self {
            keeper,
            redaction,
            ending: Arc::new(Ending::new()?),
            allowance: Arc::new(allowance),
            pumps: wiring.outputs.iter().map(|_| None).collect(),
            outputs: wiring.outputs.drain(..).map(Some).collect(),
            input: wiring.input.take(),
            terminal: wiring.terminal.take(),
            feeder: None,
            pumped: (reader, Arc::new(writer)),
            left_open: Vec::new(),
            heard: HashSet::new(),
            alone: true,
            outcome: Outcome::default(),
        })
    }

    /// Returns when the command has ended and its output has been passed on.
    pub fn attend(mut self, signals: &Signals, timeout: Option<Duration>) -> anyhow::Result<Outcome> {
        let mut deadline = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        while self.outcome.interrupted.is_none() && !self.is_done() {
            let running = !self.ending.has_come();
            let mut waiting = Waiting::default();
            for (number, output) in self.outputs.iter().enumerate() {
                output.iter().for_each(|output| waiting.read(Event::Output(number), output.source.as_fd()));
            }
            if running {
                self.input.iter().for_each(|_| waiting.read(Event::Input, rustix::stdio::stdin()));
                waiting.read(Event::Keeper, self.keeper.as_fd());
            }
            waiting.read(Event::Pumped, self.pumped.0.as_fd());
            waiting.read(Event::Signal, signals.as_fd());
            for (event, flags) in waiting.until(deadline.filter(|_| running))? {
                match event {
                    Event::Output(number) if flags.contains(PollFlags::IN) => self.start_pump(number)?,
                    Event::Output(number) => self.outputs[number] = None,
                    Event::Input => self.start_feeder()?,
                    Event::Pumped => self.collect_pump()?,
                    Event::Keeper => self.hear_keeper()?,
                    Event::Signal => signals.pending().into_iter().for_each(|signal| self.forward(signal)),
                }
            }
            if deadline.is_some_and(|deadline| Instant::now() >= deadline) && !self.ending.has_come() {
                let gently = !std::mem::replace(&mut self.outcome.timed_out, true);
                self.ask(&Ask::Kill { gently });
                deadline = gently.then(|| Instant::now() + GRACE);
            }
        }
        self.feeder.take().map(JoinHandle::join);
        if !self.alone {
            let _ = self.keeper.send(&Ask::Discard, &borrowed(&self.left_open));
        }
        Ok(self.outcome)
    }

    fn is_done(&self) -> bool {
        self.ending.has_come() && self.pumps.iter().all(Option::is_none)
    }

    /// If the keeper has gone, reading from it will say so.
    fn ask(&self, ask: &Ask) {
        let _ = self.keeper.send(ask, &[]);
    }

    fn start_pump(&mut self, number: usize) -> anyhow::Result<()> {
        let Some(output) = self.outputs[number].take() else { return Ok(()) };
        let (stream, ending, pumped) =
            (self.redaction.stream(Source::Output), self.ending.clone(), self.pumped.1.clone());
        let allowance = self.allowance.clone();
        let pump = move || {
            let passed = output.pump(stream, &ending, &allowance);
            let _ = rustix::io::write(pumped, &[number as u8]);
            passed
        };
        self.pumps[number] = Some(thread::Builder::new().spawn(pump).context("cannot start a thread")?);
        Ok(())
    }

    fn start_feeder(&mut self) -> anyhow::Result<()> {
        let (input, ending) = (self.input.take(), self.ending.clone());
        let feeder = input.map(|input| thread::Builder::new().spawn(move || input.pump(&ending)));
        self.feeder = feeder.transpose().context("cannot start a thread")?;
        Ok(())
    }

    fn collect_pump(&mut self) -> anyhow::Result<()> {
        let mut number = [0];
        rustix::io::read(&self.pumped.0, &mut number)?;
        let Some(pump) = self.pumps[usize::from(number[0])].take() else { return Ok(()) };
        match pump.join().unwrap_or_else(|_| Err(anyhow!("the scanner failed"))) {
            Ok(Passed { tail, left_open }) => {
                self.outcome.tails.push(tail);
                self.left_open.extend(left_open);
            }
            Err(error) => {
                match error.is::<Spent>() {
                    true => self.outcome.output_spent = true,
                    false => drop(self.outcome.failure.get_or_insert(error)),
                }
                self.ask(&Ask::Kill { gently: false });
            }
        }
        Ok(())
    }

    fn hear_keeper(&mut self) -> anyhow::Result<()> {
        match self.keeper.receive().map(|(tell, _)| tell) {
            Ok(Tell::Note(note)) => {
                self.note(note);
                return Ok(());
            }
            Ok(Tell::Reached(resource)) => {
                self.outcome.reached.push(resource);
                return Ok(());
            }
            Ok(Tell::Ended { exit, alone }) => (self.outcome.exit, self.alone) = (Some(exit), alone),
            Ok(Tell::Failed(problem)) => drop(self.outcome.failure.get_or_insert(anyhow!(problem))),
            _ => drop(
                self.outcome
                    .failure
                    .get_or_insert(anyhow!("the session was killed; the next command starts a new one")),
            ),
        }
        self.ending.announce();
        let mut waiting = Waiting::default();
        for (number, output) in self.outputs.iter().enumerate() {
            output.iter().for_each(|output| waiting.read(number, output.source.as_fd()));
        }
        for (number, flags) in waiting.until(Some(Instant::now()))? {
            if flags.contains(PollFlags::IN) { self.start_pump(number)? } else { self.outputs[number] = None }
        }
        self.left_open.extend(self.outputs.iter_mut().filter_map(|output| Some(output.take()?.source)));
        Ok(())
    }

    /// A note follows the command's output, unless the command goes on: then its host may kill it before it ends.
    fn note(&mut self, note: String) {
        let mut waiting = Waiting::default();
        waiting.read((), self.keeper.as_fd());
        if self.heard.insert(note.clone()) {
            self.outcome.notes.push(note);
        }
        let goes_on =
            waiting.until(Some(Instant::now() + Duration::from_millis(20))).is_ok_and(|ready| ready.is_empty());
        if goes_on && !self.terminal.as_ref().is_some_and(Terminal::is_raw) {
            self.outcome.notes.drain(..).for_each(say);
        }
    }

    fn forward(&mut self, signal: Signal) {
        match signal {
            Signal::WINCH => self.terminal.iter().for_each(Terminal::resize),
            Signal::CONT => {
                self.terminal.iter().for_each(Terminal::resume);
                self.ask(&Ask::Signal(signal.as_raw()));
            }
            // The command's group has no shell above it, so the kernel would discard SIGTSTP.
            Signal::TSTP => {
                self.ask(&Ask::Signal(Signal::STOP.as_raw()));
                self.terminal.iter().for_each(Terminal::suspend);
                // The keeper may be a thread of this process, and has to pass the signal on first.
                thread::sleep(Duration::from_millis(20));
                let _ = kill_process(getpid(), Signal::STOP);
            }
            _ if self.ending.has_come() => self.outcome.interrupted = Some(signal),
            _ => self.ask(&Ask::Signal(signal.as_raw())),
        }
    }
}
