//! Whole-agent mode: a gateway, outside the sandbox, as the command's way to a model.

use std::net::{Ipv4Addr, TcpListener};
use std::os::unix::ffi::OsStrExt;

use anyhow::{Context as _, ensure};
use cordon_gateway::{Gateway, Surroundings, random_token};
use cordon_guard::Context;
use cordon_guard::redaction::KnownValue;
use cordon_plan::environment::Environment;
use cordon_store::{State, vault};

use crate::cli::say;
use crate::session::build;
use crate::session::network::Network;

/// A port that the sandbox has, and that nobody answers yet.
pub struct Way {
    upstream: String,
    listener: TcpListener,
}

/// The vault of a run that has no session. It is erased when the run ends.
pub struct PassingVault(State, String);

/// Anywhere else the agent could read the real key, or reach the provider directly.
pub fn check(confined: bool, context: &Context) -> anyhow::Result<()> {
    let is_sealed = confined && build::has_namespaces(&context.config);
    ensure!(is_sealed, "--gateway needs a sandbox of its own, with namespaces; here, use `cordon gateway`");
    Ok(())
}

impl Way {
    pub fn open(upstream: String, network: &mut Network) -> anyhow::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).context("cannot listen for the gateway")?;
        network.forward(listener.local_addr()?)?;
        Ok(Self { upstream, listener })
    }

    /// Serves until the process ends. The configuration stays as it was before the agent could touch the workspace.
    pub fn serve(
        self,
        context: &Context,
        known: &[KnownValue],
        environment: &mut Environment,
    ) -> anyhow::Result<Option<PassingVault>> {
        let (mut context, known) = (context.clone(), known.to_vec());
        let passing = match &mut context.session {
            Some(_) => None,
            none => Some(PassingVault(context.state.clone(), none.insert(format!("run-{}", random_token()?)).clone())),
        };
        let surroundings = Surroundings {
            load: Box::new(move || Ok(context.clone())),
            known: Box::new(move |_| Ok(known.clone())),
            say: |message| say(message),
        };
        let url = format!("http://{}", self.listener.local_addr()?);
        let (gateway, variables) = Gateway::confined(&self.upstream, &url, surroundings)?;
        environment.variables.retain(|_, value| !gateway.is_key(value.as_bytes()));
        variables.into_iter().for_each(|(name, value)| environment.set(&name, value));
        std::thread::Builder::new().spawn(move || {
            let Err(error) = gateway.serve(self.listener);
            say(format_args!("the gateway cannot start: {error}"));
        })?;
        Ok(passing)
    }
}

impl Drop for PassingVault {
    fn drop(&mut self) {
        // Failing that, it expires like any other.
        let _ = vault::forget(&self.0, &self.1);
    }
}
