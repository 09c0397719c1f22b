//! Host names and addresses as a sandbox sends them, parsed strictly so that each has one spelling.

use std::fmt;
use std::net::{IpAddr, Ipv6Addr, SocketAddr};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Host {
    /// Lower case, with no trailing dot.
    Name(String),
    Address(IpAddr),
}

impl Host {
    /// Accepts an IP address, or ASCII labels of letters, digits, `-` and `_`.
    pub fn parse(text: &str) -> Option<Self> {
        if let Some(bracketed) = text.strip_prefix('[') {
            return Some(IpAddr::V6(bracketed.strip_suffix(']')?.parse::<Ipv6Addr>().ok()?).into());
        }
        if let Ok(address) = text.parse::<IpAddr>() {
            return Some(address.into());
        }
        let name = text.strip_suffix('.').unwrap_or(text).to_ascii_lowercase();
        let is_label = |label: &str| {
            (1..=63).contains(&label.len())
                && !label.starts_with('-')
                && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-' || byte == b'_')
        };
        // The C library reads `127.1`, `2130706433` and `0x7f.0.0.0x1` as addresses.
        let last = name.rsplit('.').next()?;
        let numeric = match last.strip_prefix("0x") {
            Some(digits) => digits.bytes().all(|byte| byte.is_ascii_hexdigit()),
            None => last.bytes().all(|byte| byte.is_ascii_digit()),
        };
        (name.len() <= 253 && !numeric && name.split('.').all(is_label)).then_some(Self::Name(name))
    }

    /// Whether this means "the machine that I am on".
    pub fn is_local(&self) -> bool {
        match self {
            Self::Name(_) => self.is_in("localhost"),
            Self::Address(address) => address.is_loopback() || address.is_unspecified(),
        }
    }

    /// Whether this is the name `domain`, or a name below it.
    pub fn is_in(&self, domain: &str) -> bool {
        let Self::Name(name) = self else { return false };
        name.strip_suffix(domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
    }
}

impl From<IpAddr> for Host {
    fn from(address: IpAddr) -> Self {
        Self::Address(address.to_canonical())
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Name(name) => f.write_str(name),
            Self::Address(IpAddr::V4(address)) => address.fmt(f),
            Self::Address(IpAddr::V6(address)) => write!(f, "[{address}]"),
        }
    }
}

/// Where a connection goes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    pub host: Host,
    pub port: u16,
}

impl Target {
    /// Parses `host:port`, or a bare host if there is a `default_port`.
    pub fn parse(text: &str, default_port: Option<u16>) -> Option<Self> {
        let (host, port) = split_port(text)?;
        Some(Self { host: Host::parse(host)?, port: port.or(default_port)? })
    }
}

impl From<SocketAddr> for Target {
    fn from(address: SocketAddr) -> Self {
        Self { host: address.ip().into(), port: address.port() }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.host, self.port)
    }
}

/// Cuts `:port` from the end. `None` if what stands there is no port.
pub(super) fn split_port(text: &str) -> Option<(&str, Option<u16>)> {
    match text.rsplit_once(':') {
        Some((host, port)) if !host.contains(':') || host.ends_with(']') || host.contains('/') => {
            Some((host, Some(parse_port(port)?)))
        }
        _ => Some((text, None)),
    }
}

pub(super) fn parse_port(text: &str) -> Option<u16> {
    text.parse().ok().filter(|port| *port != 0 && !text.starts_with('+'))
}
