//! What the gateway keeps between requests. All of it is in memory, and the configuration is read anew each time.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::io;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use cordon_guard::Context;
use cordon_guard::redaction::{KnownValue, Names, Redaction};
use cordon_policy::config::Config;

/// Each holds its vault open. One that is dropped is read from its vault again.
const MAX_SESSIONS: usize = 512;
const MAX_SECRETS: usize = 10_000;
const MAX_RESPONSES: usize = 4096;
/// A search for known values serves for this many times as long as it took. So a huge workspace cannot slow every
/// request, and in an ordinary one a new `.env` counts from the next turn on.
const SEARCH_LIFE: u32 = 100;
const LONGEST_SEARCH_LIFE: Duration = Duration::from_secs(10);

type FindKnown = Box<dyn Fn(&Context) -> io::Result<Vec<KnownValue>> + Send + Sync>;

/// What a gateway needs from the program around it.
pub struct Surroundings {
    /// The configuration as it is now.
    pub load: Box<dyn Fn() -> io::Result<Context> + Send + Sync>,
    pub known: FindKnown,
    /// Tells the user.
    pub say: fn(&str),
}

#[derive(Default)]
struct Session {
    /// With the configuration and known values that it was built from.
    redaction: Option<(Redaction, Arc<Edition>)>,
    /// Secrets that only the words around them gave away. A reply can repeat one where those words are missing.
    secrets: BTreeSet<KnownValue>,
    /// The placeholders behind each response that the provider stores, newest last.
    responses: VecDeque<(String, Names)>,
}

/// One state of the configuration and the known values.
struct Edition {
    config: Config,
    known: Vec<KnownValue>,
}

#[derive(Clone, Default)]
pub struct SharedSession(Arc<Mutex<Session>>);

#[derive(Default)]
pub struct Sessions {
    /// With the time when its known values are due to be looked for again.
    edition: Mutex<Option<(Arc<Edition>, Instant)>>,
    open: Mutex<HashMap<String, (Instant, SharedSession)>>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("a panic ends the process")
}

impl Sessions {
    /// The session that `context` names, and its redaction under that context.
    pub fn open(&self, context: &Context, find_known: &FindKnown) -> io::Result<(SharedSession, Redaction)> {
        let edition = self.edition(context, find_known)?;
        let shared = self.find(context.session.clone().unwrap_or_default());
        let mut session = lock(&shared.0);
        let redaction = match &session.redaction {
            Some((redaction, built_from)) if Arc::ptr_eq(built_from, &edition) => redaction.clone(),
            _ => {
                let known = edition.known.iter().chain(&session.secrets).cloned().collect();
                let redaction = Redaction::new(context, context.config.levels.input, known)
                    .with_entropy_for_user_only()
                    .expecting_repeats();
                session.redaction.insert((redaction, edition)).0.clone()
            }
        };
        drop(session);
        Ok((shared, redaction))
    }

    fn edition(&self, context: &Context, find_known: &FindKnown) -> io::Result<Arc<Edition>> {
        let (mut current, began) = (lock(&self.edition), Instant::now());
        let old = current.take().filter(|(old, _)| old.config == context.config);
        let new = match old {
            Some((old, due)) if began < due => (old, due),
            old => {
                let known = find_known(context)?;
                let same = old.map(|(old, _)| old).filter(|old| old.known == known);
                let edition = same.unwrap_or_else(|| Arc::new(Edition { config: context.config.clone(), known }));
                (edition, Instant::now() + (began.elapsed() * SEARCH_LIFE).min(LONGEST_SEARCH_LIFE))
            }
        };
        Ok(current.insert(new).0.clone())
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
