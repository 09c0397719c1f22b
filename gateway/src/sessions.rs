//! What the gateway keeps between requests. All of it is in memory, and the configuration is read anew each time.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::io;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Instant;

use cordon_guard::Context;
use cordon_guard::redaction::{KnownValue, Names, Redaction};

/// Each holds its vault open. One that is dropped is read from its vault again.
const MAX_SESSIONS: usize = 512;
const MAX_SECRETS: usize = 10_000;
const MAX_RESPONSES: usize = 4096;

/// What a gateway needs from the program around it.
pub struct Surroundings {
    /// The configuration as it is now.
    pub load: Box<dyn Fn() -> io::Result<Context> + Send + Sync>,
    /// Tells the user.
    pub say: fn(&str),
}

#[derive(Default)]
pub struct Session {
    /// With the configuration and known values that it was built from.
    redaction: Option<(Redaction, Arc<Edition>)>,
    /// Secrets that only the words around them gave away. A reply can repeat one where those words are missing.
    secrets: BTreeSet<KnownValue>,
    /// The placeholders behind each response that the provider stores, newest last.
    responses: VecDeque<(String, Names)>,
}

/// One state of the configuration and the known values.
struct Edition {
    context: Context,
    known: Vec<KnownValue>,
}

#[derive(Clone, Default)]
pub struct SharedSession(Arc<Mutex<Session>>);

#[derive(Default)]
pub struct Sessions {
    edition: Mutex<Option<Arc<Edition>>>,
    open: Mutex<HashMap<String, (Instant, SharedSession)>>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("a panic ends the process")
}

impl Sessions {
    /// The session that `context` names, and its redaction under that context.
    pub fn open(&self, context: &Context, known: Vec<KnownValue>) -> (SharedSession, Redaction) {
        let edition = match &mut *lock(&self.edition) {
            Some(old) if old.context.config == context.config && old.known == known => old.clone(),
            other => other.insert(Arc::new(Edition { context: context.clone(), known })).clone(),
        };
        let shared = self.find(context.session.clone().unwrap_or_default());
        let mut session = lock(&shared.0);
        let redaction = match &session.redaction {
            Some((redaction, built_from)) if Arc::ptr_eq(built_from, &edition) => redaction.clone(),
            _ => {
                let known = edition.known.iter().chain(&session.secrets).cloned().collect();
                let redaction =
                    Redaction::new(context, context.config.levels.input, known).with_entropy_for_user_only();
                session.redaction.insert((redaction, edition)).0.clone()
            }
        };
        drop(session);
        (shared, redaction)
    }

    fn find(&self, name: String) -> SharedSession {
        let mut open = lock(&self.open);
        if open.len() >= MAX_SESSIONS && !open.contains_key(&name) {
            let oldest = open.values().map(|(used, _)| *used).min();
            open.retain(|_, (used, _)| Some(*used) != oldest);
        }
        let (used, session) = open.entry(name).or_insert_with(|| (Instant::now(), SharedSession::default()));
        *used = Instant::now();
        session.clone()
    }
}

impl SharedSession {
    /// Hides these secrets in later requests, wherever they stand.
    pub fn learn(&self, secrets: Vec<KnownValue>) {
        let mut session = lock(&self.0);
        for secret in secrets {
            if session.secrets.len() < MAX_SECRETS && session.secrets.insert(secret) {
                session.redaction = None;
            }
        }
    }

    pub fn names_behind(&self, response: &str) -> Names {
        let session = lock(&self.0);
        session.responses.iter().rfind(|(id, _)| id == response).map(|(_, names)| names.clone()).unwrap_or_default()
    }

    pub fn add_response(&self, response: &str, names: Names) {
        let responses = &mut lock(&self.0).responses;
        if responses.len() >= MAX_RESPONSES {
            responses.pop_front();
        }
        responses.push_back((response.to_owned(), names));
    }
}
