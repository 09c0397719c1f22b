//! What the supervisor hears about each connection.

use std::io;
use std::net::SocketAddr;

use crate::doors::Door;

/// `host` and `notice` hold text that the sandbox chose. Scan them before they are stored or shown.
#[derive(Clone, Debug)]
pub struct Event {
    /// As the client spelled it.
    pub host: String,
    /// A lookup has none.
    pub port: Option<u16>,
    pub via: Via,
    pub decision: Decision,
    /// The rule that allowed it, or a word for what went wrong.
    pub reason: Option<String>,
    /// Bytes out of the sandbox, and into it.
    pub sent: u64,
    pub received: u64,
    /// Further failures that this event stands for, which came too fast to have their own.
    pub skipped: u64,
    /// A line for the model.
    pub notice: Option<String>,
}

/// How the client came.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Via {
    Lookup,
    Http,
    Connect,
    Socks,
    /// It knew of no proxy.
    Direct,
    /// From the host, to a published port.
    Published,
}

impl Via {
    pub fn name(self) -> &'static str {
        match self {
            Self::Lookup => "lookup",
            Self::Http => "http",
            Self::Connect => "connect",
            Self::Socks => "socks",
            Self::Direct => "direct",
            Self::Published => "published",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decision {
    Allow,
    /// Let through by `network.monitor` alone.
    Monitor,
    Deny,
    /// Allowed, but it could not be done.
    Fail,
    /// A plain HTTP request went out with placeholders in it. Its connection has an event too.
    Redact,
}

impl Event {
    pub(crate) fn new(host: String, port: Option<u16>, via: Via, decision: Decision) -> Self {
        Self { host, port, via, decision, reason: None, sent: 0, received: 0, skipped: 0, notice: None }
    }

    pub(crate) fn because(self, reason: &str, notice: String) -> Self {
        Self { reason: Some(reason.to_owned()), notice: Some(notice), ..self }
    }

    pub(crate) fn closed_door(address: SocketAddr, door: Door, error: &io::Error) -> Self {
        let (via, verb, side) = match door {
            Door::Published(_) => (Via::Published, "publish", "on the host"),
            _ => (Via::Direct, "let in", "in the sandbox"),
        };
        let notice = match error.kind() {
            io::ErrorKind::AddrInUse => format!("cannot {verb} {address}: another program {side} has that port"),
            _ => format!("cannot {verb} {address}: {error}"),
        };
        Self::new(address.ip().to_string(), Some(address.port()), via, Decision::Fail).because("cannot-listen", notice)
    }
}
