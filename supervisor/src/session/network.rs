//! Joins a sandbox to its proxy, and the proxy to the scanner and the audit log.

use std::io;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::sync::{Arc, Mutex, MutexGuard};

use anyhow::Context as _;
use cordon_egress::{Decision, Egress, Event, Redactor, Supervisor};
use cordon_guard::Context;
use cordon_guard::record::{Connection, Outcome, Recorder};
use cordon_guard::redaction::{KnownValue, Redaction, Source, Stream};
use cordon_plan::environment::Environment;
use cordon_policy::config::Config;
use cordon_shim::{Sandbox, Sockets};

/// A sandbox with no network namespace has none of this.
pub struct Network(Option<(Egress, Arc<Outside>)>);

struct Outside {
    sockets: Sockets,
    shared: Mutex<Shared>,
}

struct Shared {
    context: Context,
    known: Vec<KnownValue>,
    /// Made when it is first needed.
    redaction: Option<Redaction>,
    notes: Vec<String>,
}

pub fn set_variables(environment: &mut Environment, config: &Config) {
    for (name, value) in cordon_egress::environment(&config.network) {
        match value {
            _ if config.env.set.contains_key(name) => {}
            Some(value) => environment.set(name, value),
            None => drop(environment.variables.remove(std::ffi::OsStr::new(name))),
        }
    }
}

impl Network {
    pub fn new(sandbox: &mut Sandbox, context: &Context) -> anyhow::Result<Self> {
        let Some([udp, tcp]) = sandbox.first_sockets() else { return Ok(Self(None)) };
        let shared = Shared { context: context.clone(), known: Vec::new(), redaction: None, notes: Vec::new() };
        let outside = Arc::new(Outside { sockets: sandbox.sockets(), shared: Mutex::new(shared) });
        let egress =
            Egress::new(&context.config.network, udp, tcp, outside.clone()).context("cannot start the proxy")?;
        Ok(Self(Some((egress, outside))))
    }

    pub fn descriptors(&self) -> Vec<BorrowedFd<'_>> {
        self.0.iter().flat_map(|(egress, _)| egress.descriptors()).collect()
    }

    pub fn wake(&mut self) -> io::Result<()> {
        self.0.iter_mut().try_for_each(|(egress, _)| egress.wake())
    }

    pub fn update(&mut self, context: &Context) -> io::Result<()> {
        let Some((egress, outside)) = &mut self.0 else { return Ok(()) };
        let mut shared = outside.shared();
        (shared.context, shared.redaction) = (context.clone(), None);
        drop(shared);
        egress.update(&context.config.network)
    }

    /// The secrets in the sandbox's files.
    pub fn learn(&self, known: &[KnownValue]) {
        if let Some(mut shared) =
            self.0.as_ref().map(|(_, outside)| outside.shared()).filter(|shared| shared.known != known)
        {
            (shared.known, shared.redaction) = (known.to_vec(), None);
        }
    }

    pub fn take_notes(&self) -> Vec<String> {
        self.0.iter().flat_map(|(_, outside)| std::mem::take(&mut outside.shared().notes)).collect()
    }

    pub fn shutdown(self) {
        self.0.into_iter().for_each(|(egress, _)| egress.shutdown());
    }
}

impl Outside {
    fn shared(&self) -> MutexGuard<'_, Shared> {
        self.shared.lock().expect("a panic ends the process")
    }

    fn redaction(&self) -> Redaction {
        let Shared { context, known, redaction, .. } = &mut *self.shared();
        let known = || [cordon_plan::secrets::of_user(&context.config.env), known.clone()].concat();
        redaction.get_or_insert_with(|| Redaction::new(context, context.config.levels.output, known())).clone()
    }
}

impl Supervisor for Outside {
    fn socket(&self, domain: i32, kind: i32, protocol: i32) -> io::Result<OwnedFd> {
        self.sockets.socket(domain, kind, protocol)
    }

    fn event(&self, event: Event) {
        let redaction = self.redaction();
        let notice =
            event.notice.as_ref().and_then(|notice| Some(redaction.text(notice, Source::Output).ok()?.into_owned()));
        let notes = &mut self.shared().notes;
        notes.extend(notice.filter(|notice| !notes.contains(notice)).into_iter().collect::<Vec<_>>());
        let outcome = match event.decision {
            Decision::Allow => Outcome::Allowed,
            Decision::Monitor => Outcome::Observed,
            Decision::Deny => Outcome::Blocked,
            Decision::Fail => Outcome::Failed,
            Decision::Redact => Outcome::Replaced,
        };
        let Event { port, sent, received, skipped, .. } = event;
        let (host, via, reason) = (&*event.host, event.via.name(), event.reason.as_deref());
        let connection = Connection { host, port, outcome, via, reason, sent, received, skipped };
        notes.extend(Recorder::beside(&redaction, "run").connection(&connection).err().map(|error| error.to_string()));
    }

    fn redactor(&self) -> Box<dyn Redactor> {
        Box::new(Scanned(self.redaction().stream(Source::Relayed)))
    }
}

struct Scanned(Stream);

impl Redactor for Scanned {
    fn push(&mut self, input: &[u8], out: &mut Vec<u8>) -> io::Result<()> {
        self.0.push(input, out).map_err(io::Error::other)
    }

    fn finish(&mut self, out: &mut Vec<u8>) -> io::Result<()> {
        self.0.finish(out).map_err(io::Error::other)
    }
}
