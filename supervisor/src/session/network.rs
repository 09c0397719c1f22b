//! Joins a sandbox to its proxy, and the proxy to the scanner and the audit log.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::io;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::sync::{Arc, Mutex, MutexGuard};

use anyhow::Context as _;
use cordon_egress::{Decision, Egress, Event, Redactor, Supervisor};
use cordon_guard::Context;
use cordon_guard::record::{Connection, Direction, Outcome, Recorder};
use cordon_guard::redaction::{KnownValue, Pause, Redaction, Source, Stream};
use cordon_plan::environment::Environment;
use cordon_policy::config::Config;
use cordon_scanner::known;
use cordon_shim::{Sandbox, Sockets};

use super::build::has_namespaces;
use crate::cli::say;

/// The most lines about the network that one command is told.
const MAX_NOTICES: usize = 10;

/// A sandbox with no network namespace has none of this.
pub struct Network(Option<(Egress, Arc<Outside>)>);

struct Outside {
    sockets: Sockets,
    shared: Mutex<Shared>,
}

struct Shared {
    context: Context,
    known: Vec<KnownValue>,
    /// The secrets in the variables of every command so far: its background processes still have them.
    let_in: Vec<KnownValue>,
    /// Made when they are first needed.
    tools: Option<(Redaction, Recorder)>,
    notes: Vec<String>,
    /// The notices since the last command began.
    said: HashSet<String>,
}

pub fn set_variables(environment: &mut Environment, config: &Config) {
    if !has_namespaces(config) && (config.network.is_open() || !config.network.publish.is_empty()) {
        say("with no namespaces there is no network at all, whatever is allowed or published");
    }
    for (name, value) in cordon_egress::environment(&config.network) {
        match value.filter(|_| has_namespaces(config) && !environment.denies(name)) {
            _ if config.env.set.contains_key(name) => {}
            Some(value) => environment.set(name, value),
            None => drop(environment.variables.remove(OsStr::new(name))),
        }
    }
}

impl Network {
    pub fn new(sandbox: &mut Sandbox, context: &Context) -> anyhow::Result<Self> {
        let Some([udp, tcp]) = sandbox.first_sockets() else { return Ok(Self(None)) };
        let (known, let_in, tools, notes, said) = Default::default();
        let shared = Mutex::new(Shared { context: context.clone(), known, let_in, tools, notes, said });
        let outside = Arc::new(Outside { sockets: sandbox.sockets(), shared });
        let egress = Egress::new(&context.config.network, udp, tcp, outside.clone());
        Ok(Self(Some((egress.context("cannot set up the network")?, outside))))
    }

    pub fn descriptors(&self) -> Vec<BorrowedFd<'_>> {
        self.0.iter().flat_map(|(egress, _)| egress.descriptors()).collect()
    }

    /// Gives the sandbox this address of the host's loopback, where a server of Cordon's own listens.
    pub fn forward(&mut self, address: std::net::SocketAddr) -> io::Result<()> {
        self.0.iter_mut().try_for_each(|(egress, _)| egress.forward(address.port(), address))
    }

    pub fn wake(&mut self) -> io::Result<()> {
        self.0.iter_mut().try_for_each(|(egress, _)| egress.wake())
    }

    pub fn update(&mut self, context: &Context) -> io::Result<()> {
        let Some((egress, outside)) = &mut self.0 else { return Ok(()) };
        let mut shared = outside.shared();
        (shared.context, shared.tools) = (context.clone(), None);
        drop(shared);
        egress.update(&context.config.network)
    }

    /// A command is about to start, and `known` are the secrets in the sandbox's files.
    pub fn learn(&self, known: &[KnownValue]) {
        let Some(mut shared) = self.0.as_ref().map(|(_, outside)| outside.shared()) else { return };
        shared.said = shared.notes.iter().cloned().collect();
        // The dictionary may have changed too.
        (shared.known, shared.tools) = (known.to_vec(), None);
    }

    /// A session's later commands can be let in on variables that the keeper's own environment never held.
    pub fn learn_variables(&self, environment: &[OsString]) {
        let Some(mut shared) = self.0.as_ref().map(|(_, outside)| outside.shared()) else { return };
        let Shared { context, let_in, tools, .. } = &mut *shared;
        let settings = &context.config.env;
        let variables = environment.iter().filter_map(|variable| variable.to_str()?.split_once('='));
        let named = variables
            .filter(|(name, _)| settings.allow.iter().any(|it| it == name) || settings.set.contains_key(*name));
        for value in named.flat_map(|(name, value)| known::from_variable(name, value)) {
            if !let_in.contains(&value) {
                let_in.push(value);
                *tools = None;
            }
        }
    }

    pub fn take_notes(&self) -> Vec<String> {
        self.0.iter().flat_map(|(_, outside)| std::mem::take(&mut outside.shared().notes)).collect()
    }

    /// Returns the last notes, which may be about what the sandbox sent as it ended.
    pub fn shutdown(&mut self) -> Vec<String> {
        let Some((egress, outside)) = self.0.take() else { return Vec::new() };
        egress.shutdown();
        std::mem::take(&mut outside.shared().notes)
    }
}

impl Outside {
    fn shared(&self) -> MutexGuard<'_, Shared> {
        self.shared.lock().expect("a panic ends the process")
    }

    fn tools(&self) -> (Redaction, Recorder) {
        let Shared { context, known, let_in, tools, .. } = &mut *self.shared();
        let make = || {
            let known = [cordon_plan::secrets::of_user(&context.config.env), known.clone(), let_in.clone()].concat();
            let redaction = Redaction::new(context, context.config.levels.output, known);
            (redaction.clone(), Recorder::beside(&redaction, "run"))
        };
        tools.get_or_insert_with(make).clone()
    }

    fn say(&self, notice: String) {
        let Shared { notes, said, .. } = &mut *self.shared();
        if said.len() <= MAX_NOTICES && said.insert(notice.clone()) {
            let last = "there is more to say about the network; `cordon audit tail` shows it";
            notes.push(if said.len() > MAX_NOTICES { last.to_owned() } else { notice });
        }
    }
}

impl Supervisor for Outside {
    fn socket(&self, domain: i32, kind: i32, protocol: i32) -> io::Result<OwnedFd> {
        self.sockets.socket(domain, kind, protocol)
    }

    fn event(&self, event: Event) -> io::Result<()> {
        let Event { host, port, via, decision, reason, sent, received, skipped, notice } = event;
        let (redaction, recorder) = self.tools();
        if let Some(notice) = notice {
            // It quotes a name that the sandbox chose, and that can hold a secret.
            let clean = redaction.blank(notice.as_bytes(), false);
            self.say(clean.unwrap_or_else(|error| format!("a connection failed, and so did the scanner: {error}")));
        }
        let outcome = match decision {
            Decision::Allow => Outcome::Allowed,
            Decision::Monitor => Outcome::Observed,
            Decision::Deny => Outcome::Blocked,
            Decision::Fail => Outcome::Failed,
            Decision::Redact => Outcome::Replaced,
        };
        let (host, via, reason) = (&host, via.name(), reason.as_deref());
        recorder
            .connection(&Connection { host, port, outcome, via, reason, sent, received, skipped })
            .and_then(|()| recorder.findings(&redaction.take_tally(), Direction::Output))
            .inspect_err(|error| self.say(format!("closed the network: {error}")))
    }

    fn redactor(&self) -> Box<dyn Redactor> {
        Box::new(Scanned(self.tools().0.stream(Source::Relayed)))
    }
}

struct Scanned(Stream);

impl Redactor for Scanned {
    fn push(&mut self, input: &[u8], out: &mut Vec<u8>) -> io::Result<()> {
        // A client may wait for an answer before it sends more of its body.
        self.0.push(input, out).and_then(|()| self.0.pause(Pause::Pipe, out)).map_err(io::Error::other)
    }

    fn finish(&mut self, out: &mut Vec<u8>) -> io::Result<()> {
        self.0.finish(out).map_err(io::Error::other)
    }
}
