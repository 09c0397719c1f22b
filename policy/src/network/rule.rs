//! One entry of `network.allow` or `network.deny`.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::str::FromStr;

use ipnet::IpNet;

use super::host::{Host, parse_port, split_port};
use super::{address, presets};

/// A name, wildcard, address or range, with or without a port; or a preset.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HostRule {
    text: String,
    pub(super) patterns: Vec<Pattern>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Pattern {
    pub hosts: Hosts,
    /// `None` is every port.
    pub port: Option<u16>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Hosts {
    Any,
    Name(String),
    /// Every name that ends with this text, which starts with a dot.
    Below(String),
    Range(IpNet),
}

impl Pattern {
    pub fn has_host(&self, host: &Host) -> bool {
        match (&self.hosts, host) {
            (Hosts::Any, _) => true,
            (Hosts::Name(exact), Host::Name(name)) => exact == name,
            (Hosts::Below(suffix), Host::Name(name)) => name.ends_with(suffix),
            (Hosts::Range(range), Host::Address(address)) => address::holds(range, *address),
            _ => false,
        }
    }

    /// With no `port`, as in a lookup, any port will do.
    pub fn has_port(&self, port: Option<u16>) -> bool {
        self.port.is_none() || port.is_none() || self.port == port
    }
}

impl HostRule {
    /// Whether the rule covers `host` on `port` or, with no port given, on every port.
    pub fn covers(&self, host: &Host, port: Option<u16>) -> bool {
        self.patterns.iter().any(|pattern| pattern.has_host(host) && (pattern.port.is_none() || pattern.port == port))
    }

    pub(crate) fn is_all_of_loopback(&self) -> bool {
        self.patterns.iter().any(|pattern| {
            pattern.port.is_none() && matches!(pattern.hosts, Hosts::Range(range) if range.addr().is_loopback())
        })
    }
}

impl FromStr for HostRule {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim().to_lowercase();
        let preset = text.strip_prefix("preset:");
        let mut patterns = Vec::new();
        match presets::rules_of(preset.unwrap_or(&text)) {
            Some(rules) => {
                for rule in rules {
                    patterns.extend(parse(rule, Some(443))?);
                }
            }
            None if preset.is_some() => {
                let names: Vec<_> = presets::PRESETS.iter().map(|(name, _)| *name).collect();
                return Err(format!("`{text}` is not a preset; use one of {}", names.join(", ")));
            }
            None => patterns = parse(&text, None)?,
        }
        Ok(Self { text, patterns })
    }
}

impl fmt::Display for HostRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

fn parse(text: &str, default_port: Option<u16>) -> Result<Vec<Pattern>, String> {
    let (host, port) = split_port(text).ok_or_else(|| advice(text))?;
    let range = |address: IpAddr| Hosts::Range(address.into());
    let hosts = if host == "*" {
        vec![Hosts::Any]
    } else if let Ok(range) = host.trim_matches(['[', ']']).parse::<IpNet>() {
        vec![Hosts::Range(range.trunc())]
    } else {
        let below = host.strip_prefix("*.");
        match (typed_host(below.unwrap_or(host)), below) {
            (Some(Host::Name(name)), Some(_)) => vec![Hosts::Below(format!(".{name}"))],
            (Some(Host::Name(name)), None) if name == "localhost" => {
                vec![range(Ipv4Addr::LOCALHOST.into()), range(Ipv6Addr::LOCALHOST.into())]
            }
            (Some(Host::Name(name)), None) => vec![Hosts::Name(name)],
            (Some(Host::Address(address)), None) if !address.is_unspecified() => vec![range(address)],
            _ => return Err(advice(text)),
        }
    };
    Ok(hosts.into_iter().map(|hosts| Pattern { hosts, port: port.or(default_port) }).collect())
}

/// A host as a person types it, which may be an international name.
pub(super) fn typed_host(text: &str) -> Option<Host> {
    if text.is_ascii() { Host::parse(text) } else { Host::parse(&url::Host::parse(text).ok()?.to_string()) }
}

/// Why `text` is no rule. A URL is not quoted, since it may hold a password.
fn advice(text: &str) -> String {
    if text.contains("://") || text.contains('@') {
        let url = url::Url::parse(text).ok();
        let host = url.as_ref().and_then(url::Url::host_str).unwrap_or("example.com");
        let port = url.as_ref().and_then(url::Url::port).map(|port| format!(":{port}")).unwrap_or_default();
        return format!("a network rule names a host, not a URL; write it like {host}{port}");
    }
    let shown = text.escape_debug();
    if parse_port(text).is_some() {
        format!("`{shown}` is only a port; for that port of this machine, write localhost:{shown}")
    } else if text.contains([',', ' ']) {
        format!("`{shown}` is not one host; give each host its own entry or flag")
    } else {
        format!(
            "`{shown}` is not a host; write it like example.com, *.example.com:8443, 10.0.0.0/8 or localhost:5432, \
             with a port from 1 to 65535"
        )
    }
}
