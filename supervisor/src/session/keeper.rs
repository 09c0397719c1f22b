//! The keeper of a sandbox: it admits commands, keeps the covers in place, and sweeps up after each.
//!
//! For a session it is a process of its own. For a single command it is a thread of `cordon run`.

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::time::{Duration, Instant, SystemTime};

use anyhow::Context as _;
use cordon_guard::Context;
use cordon_limits::Enclosure;
use cordon_plan::{Ran, Relocation, Warden};
use cordon_shim::channel::Channel;
use cordon_shim::{Command, Cover, Event, Exit, Sandbox, Stage};
use rustix::event::PollFlags;

use super::build::{ATTEMPTS, Built};
use super::enforced::Enforced;
use super::network::Network;
use super::protocol::{Ask, Policy, Ready, Tell, release};
use super::resident::Resident;
use crate::wait::Waiting;

/// While processes live, the disk is looked at this often, or less often where that takes long.
const TICK: Duration = Duration::from_millis(250);
const SLOWEST_TICK: Duration = Duration::from_millis(1500);
/// No event tells that the host has renamed a covered file and written a new one, as editors do. Closing an inotify
/// descriptor would add some 10 ms to a command, so hidden files are looked at this often while one runs.
const GLANCE: Duration = Duration::from_millis(20);
/// How long a client that was stopped halfway through a message can hold up the others.
const CLIENT_PATIENCE: Duration = Duration::from_secs(5);
/// The most notes that wait for the next command.
const MAX_NOTES: usize = 50;

struct Client {
    id: u64,
    channel: Channel,
    greeted: bool,
    joined: bool,
}

#[derive(Clone, Copy)]
enum Source {
    Init,
    Mounts,
    Network,
    Listener,
    Signal,
    Client(u64),
    Discarded(usize),
}

pub struct Keeper {
    pub(super) resident: Option<Resident>,
    pub network: Network,
    sandbox: Sandbox,
    enclosure: Enclosure,
    relocation: Option<Relocation>,
    warden: Option<Warden>,
    enforced: Enforced,
    context: Context,
    release: String,
    clients: Vec<Client>,
    next_id: u64,
    /// The commands that have not ended, by their client's id.
    commands: Vec<(u64, Ran)>,
    discarded: Vec<OwnedFd>,
    notes: Vec<String>,
    /// Whether any process is in the sandbox.
    inhabited: bool,
    /// When the next tick is due or, with no process, when the session ends.
    deadline: Instant,
    glance: Instant,
    done: bool,
}

impl Keeper {
    pub fn new(mut built: Built, context: &Context) -> anyhow::Result<Self> {
        Ok(Self {
            resident: None,
            network: Network::new(&mut built.sandbox, context)?,
            sandbox: built.sandbox,
            enclosure: built.enclosure,
            relocation: built.relocation,
            warden: built.warden,
            enforced: built.enforced,
            context: context.clone(),
            release: release(),
            clients: Vec::new(),
            next_id: 0,
            commands: Vec::new(),
            discarded: Vec::new(),
            notes: Vec::new(),
            inhabited: false,
            deadline: Instant::now() + context.config.session.idle_timeout.0,
            glance: Instant::now(),
            done: false,
        })
    }

    pub fn admit(&mut self, channel: Channel) {
        self.next_id += 1;
        channel.set_patience(CLIENT_PATIENCE);
        self.clients.push(Client { id: self.next_id, channel, greeted: false, joined: false });
    }

    /// Returns when the sandbox has ended, and the workspace has been swept. On any failure it ends the sandbox.
    pub fn serve(mut self) {
        let mut served = Ok(());
        while served.is_ok() && !self.done {
            served = self.step();
        }
        self.resident.iter().for_each(|resident| resident.address.close());
        drop(self.sandbox);
        drop((self.enclosure, self.relocation));
        self.network.shutdown();
        if let Some(warden) = &mut self.warden {
            if self.inhabited {
                served = served.and(warden.check(None, true).map_err(Into::into));
            }
            warden.save();
        }
        let problem = served.map_or_else(|error| format!("{error:#}"), |()| "the session was stopped".to_owned());
        let notes = self.warden.as_mut().map(Warden::take_notes).unwrap_or_default();
        for client in self.clients.iter().filter(|client| client.joined) {
            notes.iter().for_each(|note| drop(client.channel.send(&Tell::Note(note.clone()), &[])));
            let _ = client.channel.send(&Tell::Failed(problem.clone()), &[]);
        }
    }

    fn step(&mut self) -> anyhow::Result<()> {
        let mut waiting = Waiting::default();
        waiting.read(Source::Init, self.sandbox.events());
        if let Some(table) = self.sandbox.mount_table() {
            waiting.add(Source::Mounts, table, PollFlags::PRI);
        }
        self.network.descriptors().into_iter().for_each(|descriptor| waiting.read(Source::Network, descriptor));
        // Backwards, so that removing one leaves the positions of the rest as they are.
        self.discarded
            .iter()
            .enumerate()
            .rev()
            .for_each(|(at, output)| waiting.read(Source::Discarded(at), output.as_fd()));
        self.clients.iter().for_each(|client| waiting.read(Source::Client(client.id), client.channel.as_fd()));
        if let Some(resident) = &self.resident {
            waiting.read(Source::Listener, resident.listener.as_fd());
            waiting.read(Source::Signal, resident.signals.as_fd());
        }
        let glances = !self.commands.is_empty() && self.warden.as_ref().is_some_and(Warden::covers_secrets);
        for (source, _) in waiting.until(Some(if glances { self.glance.min(self.deadline) } else { self.deadline }))? {
            match source {
                _ if self.done => {}
                Source::Init => self.hear_init()?,
                Source::Mounts => {
                    self.warden.iter_mut().for_each(Warden::doubt);
                    self.mend()?;
                }
                Source::Network => self.network.wake()?,
                Source::Signal => self.done = true,
                Source::Client(id) => self.hear_client(id)?,
                Source::Listener => {
                    let connection = self.resident.as_ref().and_then(|resident| resident.listener.accept().ok());
                    connection.into_iter().for_each(|(connection, _)| self.admit(connection.into()));
                }
                Source::Discarded(at) => {
                    if rustix::io::read(&self.discarded[at], &mut [0; 64 << 10])
                        .map_or_else(|error| error != rustix::io::Errno::AGAIN, |length| length == 0)
                    {
                        self.discarded.remove(at);
                    }
                }
            }
        }
        match Instant::now() {
            _ if self.done => Ok(()),
            now if now >= self.deadline => self.tick(),
            now if glances && now >= self.glance => self.mend(),
            _ => Ok(()),
        }
    }

    fn tick(&mut self) -> anyhow::Result<()> {
        let began = Instant::now();
        if !self.inhabited {
            self.done = self.clients.is_empty();
            self.deadline = began + TICK;
            return Ok(());
        }
        self.warden.as_mut().map(Warden::expose).transpose()?;
        // What a command has half done is not judged before it ends.
        if self.commands.is_empty() {
            self.check(None)?
        } else {
            self.mend()?
        }
        let running: Vec<u64> = self.commands.iter().map(|(id, _)| *id).collect();
        self.pass_notes(&running);
        self.deadline = Instant::now() + (100 * began.elapsed()).clamp(TICK, SLOWEST_TICK);
        Ok(())
    }

    fn hear_init(&mut self) -> anyhow::Result<()> {
        let event = self.sandbox.event();
        for resource in self.enclosure.newly_reached() {
            self.commands.iter().for_each(|(id, _)| self.tell(*id, &Tell::Reached(resource), &[]));
        }
        let event = event.context("the sandbox was killed")?;
        let (ended, alone) = match event {
            Event::Ended { id, exit, alone } => (Some((id, exit)), alone),
            Event::Empty => (None, true),
        };
        let ran = ended.as_ref().and_then(|(id, exit)| {
            let (_, ran) = self.commands.extract_if(.., |(command, _)| command == id).next()?;
            Some(Ran { wrote_to_disk: matches!(exit, Exit::Finished { wrote_to_disk: true, .. }), ..ran })
        });
        // PID 1 may not yet have heard of the newest command.
        self.inhabited = !alone || !self.commands.is_empty();
        self.done = self.resident.is_none() && !self.inhabited;
        self.check(ran.as_ref())?;
        self.notes.extend(if self.done { self.network.shutdown() } else { Vec::new() });
        if !self.inhabited {
            self.deadline = Instant::now() + self.context.config.session.idle_timeout.0;
        }
        if let Some((id, exit)) = ended {
            self.pass_notes(&[id]);
            self.tell(id, &Tell::Ended { exit, alone }, &[]);
            self.clients.iter_mut().filter(|client| client.id == id).for_each(|client| client.joined = false);
        }
        Ok(())
    }

    fn hear_client(&mut self, id: u64) -> anyhow::Result<()> {
        let Some(client) = self.clients.iter_mut().find(|client| client.id == id) else { return Ok(()) };
        if !std::mem::replace(&mut client.greeted, true) {
            return match client.channel.receive::<String>() {
                Ok((release, _)) if release == self.release => Ok(()),
                Ok(_) => self.give_way(id),
                Err(_) => self.dismiss(id),
            };
        }
        let Ok((ask, descriptors)) = client.channel.receive::<Ask>() else { return self.dismiss(id) };
        match ask {
            Ask::Join { policy, terminal } => {
                client.joined = true;
                self.join(id, policy, terminal)?;
            }
            Ask::Start(command) => self.start(id, command, &descriptors)?,
            Ask::Signal(signal) => self.sandbox.signal(id, signal)?,
            Ask::Kill { gently } => self.sandbox.kill(id, gently)?,
            Ask::Discard => self.discarded.extend(descriptors),
            Ask::Reload => self.reload(id),
            Ask::Survey => {
                self.warden.iter_mut().for_each(Warden::refresh);
                self.warden.iter().for_each(|warden| self.tell(id, &Tell::Surveyed(warden.lookout().digest()), &[]));
            }
        }
        Ok(())
    }

    /// A sandbox that cannot take the user's new grant makes way for one that can.
    fn reload(&mut self, id: u64) {
        let Some(resident) = &self.resident else { return };
        let (name, reloaded) = (resident.id.clone(), resident.reloaded());
        let answer = match reloaded.and_then(|policy| self.apply(policy)) {
            Ok(()) => return self.clients.retain(|client| client.id != id),
            Err(_) if self.end_if_idle() => {
                format!("session {name} starts afresh with its next command, to take this up")
            }
            Err(error) => format!("{error:#}"),
        };
        self.tell(id, &Tell::Note(answer), &[]);
    }

    /// Makes way for a client of another release.
    fn give_way(&mut self, id: u64) -> anyhow::Result<()> {
        let busy = !self.end_if_idle();
        self.tell(id, &Tell::Foreign { busy }, &[]);
        self.dismiss(id)
    }

    /// Ends the session, unless that would end someone's work.
    fn end_if_idle(&mut self) -> bool {
        self.done = !self.inhabited && !self.clients.iter().any(|client| client.joined);
        self.resident.iter().filter(|_| self.done).for_each(|resident| resident.address.close());
        self.done
    }

    /// A command does not outlive the `cordon run` that started it.
    fn dismiss(&mut self, id: u64) -> anyhow::Result<()> {
        self.clients.retain(|client| client.id != id);
        self.done |= self.resident.is_none();
        if self.commands.iter().any(|(command, _)| *command == id) {
            self.sandbox.kill(id, false)?;
        }
        Ok(())
    }

    fn apply(&mut self, policy: Policy) -> anyhow::Result<()> {
        let Some(resident) = &mut self.resident else { return Ok(()) };
        if let Some(context) = resident.reconsider(policy, &self.context)? {
            self.context = context;
            self.network.update(&self.context)?;
        }
        Ok(())
    }

    fn join(&mut self, id: u64, policy: Option<Policy>, terminal: bool) -> anyhow::Result<()> {
        if let Some(policy) = policy {
            if let Err(error) = self.apply(policy) {
                self.tell(id, &Tell::Failed(format!("{error:#}")), &[]);
                return Ok(());
            }
            self.check(None)?;
        }
        let known = self.warden.as_ref().map(|warden| warden.lookout().known_values()).unwrap_or_default();
        self.network.learn(&known);
        let ready = Tell::Ready(Ready { known, enforced: self.enforced, init: self.sandbox.pid().as_raw_pid() });
        match if terminal { self.sandbox.terminal() } else { Ok(Vec::new()) } {
            Ok(terminal) => self.tell(id, &ready, &terminal),
            Err(error) => self.tell(id, &Tell::Failed(format!("cannot open a terminal: {error}")), &[]),
        }
        Ok(())
    }

    fn start(&mut self, id: u64, mut command: Command, descriptors: &[OwnedFd]) -> anyhow::Result<()> {
        self.relocation.iter().for_each(|relocation| relocation.redirect(&mut command.environment));
        self.warden.as_mut().map(Warden::expose).transpose()?;
        let text = command.argv.iter().map(|word| word.as_bytes()).collect::<Vec<_>>().join(&b' ');
        self.network.learn_variables(&command.environment);
        self.commands.push((id, Ran { started: SystemTime::now(), text, wrote_to_disk: false }));
        if !std::mem::replace(&mut self.inhabited, true) {
            self.deadline = Instant::now() + TICK;
            self.glance = Instant::now() + GLANCE;
        }
        Ok(self.sandbox.start(id, command, &borrowed(descriptors), self.resident.is_none())?)
    }

    /// Sweeps, and covers what has appeared.
    fn check(&mut self, ran: Option<&Ran>) -> anyhow::Result<()> {
        let Some(warden) = &mut self.warden else { return Ok(()) };
        warden.check(ran, !self.inhabited)?;
        if self.done { Ok(()) } else { self.cover(|warden| warden.missing()) }
    }

    fn mend(&mut self) -> anyhow::Result<()> {
        let began = Instant::now();
        let mended = self.cover(Warden::mend);
        self.glance = Instant::now() + (10 * began.elapsed()).max(GLANCE);
        mended
    }

    fn cover(&mut self, needed: impl Fn(&mut Warden) -> Vec<Cover>) -> anyhow::Result<()> {
        let Some(warden) = &mut self.warden else { return Ok(()) };
        let mut attempt = 1;
        loop {
            warden.inspect(|path| self.sandbox.is_mounted(path));
            let covers = needed(warden);
            match self.sandbox.cover(&covers) {
                Err(error) if error.stage == Stage::Moved && attempt < ATTEMPTS => warden.refresh(),
                covered => return covered.map(|()| warden.confirm(&covers)).context("the sandbox was ended"),
            }
            attempt += 1;
        }
    }

    /// With nobody to tell, they wait.
    fn pass_notes(&mut self, ids: &[u64]) {
        self.notes.extend(self.warden.iter_mut().flat_map(Warden::take_notes).chain(self.network.take_notes()));
        if self.notes.len() > MAX_NOTES {
            self.notes.truncate(MAX_NOTES - 1);
            self.notes
                .push("there was more of this; `cordon quarantine list` and `cordon audit tail` have all".to_owned());
        }
        let listening = self.clients.iter().filter(|client| ids.contains(&client.id)).count();
        for note in if listening > 0 { std::mem::take(&mut self.notes) } else { Vec::new() } {
            ids.iter().for_each(|id| self.tell(*id, &Tell::Note(note.clone()), &[]));
        }
    }

    /// A client that has gone is dismissed when its channel is next read.
    fn tell(&self, id: u64, message: &Tell, descriptors: &[OwnedFd]) {
        if let Some(client) = self.clients.iter().find(|client| client.id == id) {
            let _ = client.channel.send(message, &borrowed(descriptors));
        }
    }
}

pub fn borrowed(descriptors: &[OwnedFd]) -> Vec<BorrowedFd<'_>> {
    descriptors.iter().map(AsFd::as_fd).collect()
}
