//! Sandboxes and their keepers, and how a command reaches one.

pub mod build;
pub mod enforced;
pub mod keeper;
pub mod network;
pub mod obstacle;
pub mod protocol;
mod record;
pub mod resident;

use std::os::fd::OwnedFd;
use std::path::Path;
use std::thread::JoinHandle;
use std::time::Duration;

use anyhow::{Context as _, bail};
use cordon_guard::{Context, Options};
use cordon_plan::Digest;
use cordon_shim::channel::Channel;
use cordon_store::State;

use self::keeper::Keeper;
use self::protocol::{Ask, Policy, Ready, Tell, release};
pub use self::record::{Address, Live};
use crate::cli::say;

const RELOAD_PATIENCE: Duration = Duration::from_secs(60);
/// After this, the asker looks for itself.
const SURVEY_PATIENCE: Duration = Duration::from_millis(500);

/// The sessions whose sandboxes are running, oldest first.
pub fn list(state: &State) -> Vec<Live> {
    let mut sessions: Vec<Live> = Address::all(state).iter().filter_map(Address::live).collect();
    sessions.sort_by_key(|session| session.started);
    sessions
}

/// Has the workspace's sessions take up a changed grant. Returns what there is to say of those that cannot.
pub fn reload(state: &State, workspace: &Path) -> Vec<String> {
    let reload = |session: Live| match ask(state, &session.id, &Ask::Reload, RELOAD_PATIENCE)? {
        Tell::Note(note) => Some(note),
        _ => None,
    };
    list(state).into_iter().filter(|session| session.workspace == workspace).filter_map(reload).collect()
}

/// What the keeper of the context's session, which watches the disk, knows of it.
pub fn digest(context: &Context) -> Option<Digest> {
    match ask(&context.state, context.session.as_ref()?, &Ask::Survey, SURVEY_PATIENCE)? {
        Tell::Surveyed(digest) => Some(digest),
        _ => None,
    }
}

fn ask(state: &State, id: &str, question: &Ask, patience: Duration) -> Option<Tell> {
    let channel = Channel::from(Address::of(state, id).connect()?);
    channel.set_patience(patience);
    channel.send(&release(), &[]).and_then(|()| channel.send(question, &[])).ok()?;
    Some(channel.receive().ok()?.0)
}

/// One command's line to a keeper that is ready for it.
pub struct Link {
    pub channel: Channel,
    pub ready: Ready,
    /// Both sides of a terminal, if one was asked for.
    pub terminal: Vec<OwnedFd>,
    _thread: Joined,
}

/// Comes after the channel, whose closing ends the thread.
struct Joined(Option<JoinHandle<()>>);

impl Drop for Joined {
    fn drop(&mut self) {
        self.0.take().map(JoinHandle::join);
    }
}

fn ask_to_join(channel: Channel, policy: Option<Policy>, terminal: bool) -> Channel {
    // If the keeper has already refused, its answer says why.
    let _ = channel.send(&release(), &[]).and_then(|()| channel.send(&Ask::Join { policy, terminal }, &[]));
    channel
}

impl Link {
    /// To a keeper that serves this command alone.
    pub fn to_own(mut keeper: Keeper, terminal: bool) -> anyhow::Result<Self> {
        let (channel, theirs) = Channel::pair()?;
        let channel = ask_to_join(channel, None, terminal);
        keeper.admit(theirs);
        let thread = std::thread::Builder::new().spawn(|| keeper.serve()).context("cannot start a thread")?;
        match channel.receive()? {
            (Tell::Ready(ready), terminal) => Ok(Self { channel, ready, terminal, _thread: Joined(Some(thread)) }),
            (Tell::Failed(problem), _) => bail!(problem),
            _ => bail!("the sandbox did not start"),
        }
    }
}

/// A request to join a session. A live keeper works on it while the caller does something else.
pub struct Joining {
    id: String,
    address: Address,
    policy: Policy,
    terminal: bool,
    asked: Option<Channel>,
}

impl Joining {
    pub fn begin(id: String, context: &Context, options: &Options, terminal: bool) -> anyhow::Result<Self> {
        let (address, policy) = (Address::of(&context.state, &id), Policy::of(context, options)?);
        let asked = address.connect().map(|connection| ask_to_join(connection.into(), Some(policy.clone()), terminal));
        Ok(Self { id, address, policy, terminal, asked })
    }

    /// Starts the session if it has no keeper.
    pub fn finish(self) -> anyhow::Result<Link> {
        const ATTEMPTS: usize = 5;
        let Self { id, address, policy, terminal, mut asked } = self;
        for _ in 0..ATTEMPTS {
            let channel = match asked.take() {
                Some(channel) => channel,
                None => ask_to_join(start(&id, &address, &policy)?, Some(policy.clone()), terminal),
            };
            match channel.receive() {
                Ok((Tell::Ready(ready), terminal)) => {
                    return Ok(Link { channel, ready, terminal, _thread: Joined(None) });
                }
                Ok((Tell::Failed(problem), _)) => bail!(problem),
                Ok((Tell::Foreign { busy: true }, _)) => bail!(
                    "session {id} belongs to another release of Cordon, and has processes running; \
                     the user can run `cordon session stop {id}`, and the next command starts it afresh"
                ),
                // It was just ending.
                _ => {}
            }
        }
        bail!("session {id} ends as soon as it starts; `cordon doctor` may say why")
    }
}

fn start(id: &str, address: &Address, policy: &Policy) -> anyhow::Result<Channel> {
    let _lock = address.lock()?;
    if let Some(connection) = address.connect() {
        return Ok(connection.into());
    }
    let fate = address.fate();
    let channel = resident::spawn(id, policy)?;
    if let Some(fate) = fate {
        say(format_args!("session {id} {fate}, so this is a new sandbox: its /tmp is empty and its servers are gone"));
    }
    Ok(channel)
}
