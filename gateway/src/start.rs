//! The two ways to set a gateway up.

use std::io;
use std::net::SocketAddr;

use crate::desk::Desk;
use crate::door::{self, Door, TOKEN_VARIABLE};
use crate::sessions::Surroundings;
use crate::upstream::Upstream;
use crate::{Gateway, keys};

const SHORTEST_TOKEN: usize = 16;

impl Gateway {
    /// A gateway for clients that have their own keys, which will listen on `address`.
    pub fn open(upstream: &str, address: SocketAddr, surroundings: Surroundings) -> io::Result<Self> {
        let is_plain = |token: &str| token.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
        let door = match std::env::var(TOKEN_VARIABLE).ok().filter(|token| !token.is_empty()) {
            Some(token) if token.len() >= SHORTEST_TOKEN && is_plain(&token) => Door::Token(token),
            None if address.ip().is_loopback() => Door::Loopback,
            given => {
                let why = if given.is_some() { "the token is unfit" } else { "other machines could use this address" };
                return Err(io::Error::other(format!(
                    "{why}; set {TOKEN_VARIABLE} to {SHORTEST_TOKEN} or more letters and digits, \
                     as from `openssl rand -hex 16`"
                )));
            }
        };
        let settings = (surroundings.load)()?.config.gateway;
        let upstream = Upstream::new(upstream, &settings)?;
        let desk = Desk::new(surroundings, upstream.host(), false);
        Ok(Self::assemble(door, upstream, desk, settings.max_body.0))
    }

    /// A gateway for one agent in a sandbox, which reaches it at `url`. It adds the key from this process's
    /// environment. Also returns the variables to give the agent, with a stand-in for that key.
    pub fn confined(
        upstream: &str,
        url: &str,
        surroundings: Surroundings,
    ) -> io::Result<(Self, Vec<(String, String)>)> {
        let settings = (surroundings.load)()?.config.gateway;
        let upstream = Upstream::new(upstream, &settings)?;
        let key = keys::find(upstream.host(), |name| std::env::var(name).ok())?;
        let stand_in = format!("cordon-{}", door::random_token()?);
        let variables = keys::variables(key.as_ref().map(|key| key.variable), &stand_in, url);
        let door = Door::Confined { stand_in, key: key.map(|key| key.value) };
        let desk = Desk::new(surroundings, upstream.host(), true);
        Ok((Self::assemble(door, upstream, desk, settings.max_body.0), variables))
    }
}
