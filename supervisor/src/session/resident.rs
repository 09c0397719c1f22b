//! What a keeper needs to serve a session: its socket, its policy, and its process.

use std::ffi::CString;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::{UnixListener, UnixStream};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use anyhow::{Context as _, bail};
use cordon_guard::{Context, Options};
use cordon_policy::config::Config;
use cordon_shim::channel::Channel;
use cordon_shim::process::{Signals, keep_descriptors_from_children};
use rustix::process::Signal;
use serde_json::json;

use super::build;
use super::keeper::Keeper;
use super::protocol::{Policy, Tell};
use super::record::Address;

/// The name under which the program starts as a keeper.
pub const PROGRAM: &str = "cordon-session";

pub struct Resident {
    pub id: String,
    pub address: Address,
    pub listener: UnixListener,
    pub signals: Signals,
    policy: Policy,
}

impl Policy {
    pub fn of(context: &Context, options: &Options) -> anyhow::Result<Self> {
        Ok(Self {
            config: serde_json::to_string(&context.config)?,
            denials: serde_json::to_string(&cordon_guard::known::denials(context)?)?,
            workspace: (&context.workspace).into(),
            file: options.config.as_ref().map(std::path::absolute).transpose()?.map(Into::into),
            flags: options.flags.to_string(),
        })
    }

    fn options(&self, id: &str) -> anyhow::Result<Options> {
        Ok(Options {
            workspace: Some(self.workspace.to_path_buf()),
            cwd: None,
            config: self.file.as_deref().map(ToOwned::to_owned),
            session: Some(id.to_owned()),
            flags: serde_json::from_str(&self.flags)?,
        })
    }
}

/// The settings that are built into a sandbox, by name.
fn fixed(config: &Config) -> [(&'static str, serde_json::Value); 4] {
    let mut limits = config.limits.clone();
    (limits.timeout, limits.output) = (None, None);
    [
        ("paths", json!(config.paths)),
        ("sandbox settings", json!(config.sandbox)),
        ("limits", json!(limits)),
        ("Unix sockets", json!(config.network.sockets)),
    ]
}

impl Resident {
    /// The context to go on with, if `policy` differs from the last and can be applied.
    pub fn reconsider(&mut self, policy: Policy, current: &Context) -> anyhow::Result<Option<Context>> {
        let old = &self.policy;
        if (&policy.config, &policy.denials, &policy.workspace) == (&old.config, &old.denials, &old.workspace) {
            return Ok(None);
        }
        let config: Config = serde_json::from_str(&policy.config)?;
        let differing =
            fixed(&config).into_iter().zip(fixed(&current.config)).find(|(new, old)| new != old).map(|(new, _)| new.0);
        let differing = differing.or((policy.denials != old.denials).then_some("rules about paths"));
        if let Some(what) = differing.or((policy.workspace != old.workspace).then_some("workspace")) {
            bail!(
                "session {id} was started with other {what}, and a running sandbox cannot take the change; \
                 the user can run `cordon session stop {id}`, and the next command starts it afresh",
                id = self.id
            );
        }
        self.policy = policy;
        Ok(Some(Context { config, ..current.clone() }))
    }

    /// The last command's policy, as the user's files and grants now make it.
    pub fn reloaded(&self) -> anyhow::Result<Policy> {
        let options = self.policy.options(&self.id)?;
        Policy::of(&Context::load(&options)?, &options)
    }
}

/// Starts a session's keeper, and returns once it listens. The caller holds the lock.
pub fn spawn(id: &str, policy: &Policy) -> anyhow::Result<Channel> {
    let (ours, theirs) = UnixStream::pair()?;
    keep_descriptors_from_children()?;
    let mut command = Command::new("/proc/self/exe");
    command.arg0(PROGRAM).stdin(OwnedFd::from(theirs)).stdout(Stdio::null()).stderr(Stdio::null());
    // It outlives this process, so nothing waits for it.
    let _keeper = command.spawn().context("cannot start the session")?;
    drop(command);
    let channel = Channel::from(ours);
    channel.send(&(id, policy), &[])?;
    match channel.receive::<Tell>().context("the session ended as it started")?.0 {
        Tell::Failed(problem) => bail!(problem),
        _ => Ok(channel),
    }
}

/// The keeper's process. Its standard input leads to the command that started it.
pub fn main() -> anyhow::Result<()> {
    let first = Channel::from(UnixStream::from(std::io::stdin().as_fd().try_clone_to_owned()?));
    rustix::stdio::dup2_stdin(std::fs::File::open("/dev/null")?)?;
    let ((id, policy), _) = first.receive::<(String, Policy)>()?;
    match set_up(id, policy) {
        Ok(mut keeper) => {
            let _ = first.send(&Tell::Note(String::new()), &[]);
            keeper.admit(first);
            keeper.serve();
            Ok(())
        }
        Err(error) => Ok(first.send(&Tell::Failed(format!("{error:#}")), &[])?),
    }
}

fn set_up(id: String, policy: Policy) -> anyhow::Result<Keeper> {
    rustix::process::setsid()?;
    rustix::thread::set_name(&CString::new(PROGRAM)?)?;
    let context = Context::load(&policy.options(&id)?)?;
    let mut built = build::confined(build::begin(Some(&context.config))?, &context)?;
    if let Some(warden) = &mut built.warden {
        warden.watch();
        warden.save();
    }
    let signals = Signals::catch(&[Signal::TERM, Signal::INT, Signal::HUP])?;
    let mut keeper = Keeper::new(built, &context)?;
    let address = Address::of(&context.state, &id);
    let listener = address.listen(&id, &context.workspace)?;
    listener.set_nonblocking(true)?;
    keeper.resident = Some(Resident { id, address, listener, signals, policy });
    Ok(keeper)
}
