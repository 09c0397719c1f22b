//! Decides on a destination: first by what the sandbox asked for, then by the address that a name resolved to.

use std::collections::BTreeSet;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use ipnet::IpNet;

use super::address::{self, ALL_V4, GLOBAL_V6};
use super::rule::{Hosts, Pattern};
use super::{AddressClass, Host, HostRule, Target};
use crate::config::Network;

/// Why a destination is let through.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grant<'a> {
    Rule(&'a HostRule),
    /// No rule lists it, but `network.monitor` is on.
    Monitor,
}

/// Why a destination is refused.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Refusal {
    Unlisted,
    /// By this entry of `network.deny`.
    Denied(String),
    /// It is, or resolves to, an address that is not public, and no rule names that address.
    NotPublic(IpAddr),
    /// Once connected, the client asked for this other server, in its TLS hello or `Host` header.
    OtherServer(Host),
    /// The client began a TLS handshake whose server name cannot be read.
    UnreadableHello,
    /// A plain HTTP request holds a finding that cannot be replaced, or the scanner failed.
    Unscannable,
}

impl Network {
    /// Whether anything at all may leave the sandbox.
    pub fn is_open(&self) -> bool {
        self.monitor || !self.allow.is_empty()
    }

    /// Decides on `host` as the sandbox wrote it. With no `port`, decides whether some port of it may be reached.
    pub fn check(&self, host: &Host, port: Option<u16>) -> Result<Grant<'_>, Refusal> {
        self.check_denied(host, port)?;
        if let Host::Address(address) = *host
            && AddressClass::of(address) != AddressClass::Public
        {
            return self.rule_naming(address, port).map(Grant::Rule);
        }
        let listing = self.allowing(|pattern| pattern.has_host(host) && pattern.has_port(port));
        listing.map(Grant::Rule).or(self.monitor.then_some(Grant::Monitor)).ok_or(Refusal::Unlisted)
    }

    /// Decides on an address that an allowed name resolved to.
    pub fn check_resolved(&self, address: SocketAddr) -> Result<(), Refusal> {
        let (address, port) = (address.ip().to_canonical(), Some(address.port()));
        self.check_denied(&address.into(), port)?;
        match AddressClass::of(address) {
            AddressClass::Public => Ok(()),
            _ => self.rule_naming(address, port).map(drop),
        }
    }

    /// Decides on the server that a client asks for inside a connection to `host`. One address can serve many sites,
    /// so a connection to a name is for that name alone; a rule for an address allows whatever is served there.
    pub fn check_server(&self, host: &Host, port: u16, asked: &Host) -> Result<(), Refusal> {
        match host {
            Host::Name(_) if host != asked && !host.is_local() => Err(Refusal::OtherServer(asked.clone())),
            _ => self.check_denied(asked, Some(port)),
        }
    }

    /// Whether plain HTTP goes to `target` without passing the scanner.
    pub fn is_unscanned(&self, target: &Target) -> bool {
        let is_localhost = matches!(target.host, Host::Name(_)) && target.host.is_local();
        let host = if is_localhost { &IpAddr::from(Ipv4Addr::LOCALHOST).into() } else { &target.host };
        self.unscanned.iter().any(|rule| rule.covers(host, Some(target.port)))
    }

    /// The ports that rules name for `host`, and whether all others are allowed too.
    pub fn ports_of(&self, host: &Host) -> (BTreeSet<u16>, bool) {
        let ports = || self.patterns().filter(|pattern| pattern.has_host(host)).map(|pattern| pattern.port);
        (ports().flatten().collect(), self.monitor || ports().any(|port| port.is_none()))
    }

    /// The ports of the host's loopback that are let in.
    pub fn loopback_ports(&self) -> BTreeSet<SocketAddr> {
        let ports = self.patterns().filter_map(|pattern| match pattern.hosts {
            Hosts::Range(range) if range.addr().is_loopback() => {
                Some(SocketAddr::new(range.hosts().next()?, pattern.port?))
            }
            _ => None,
        });
        ports.filter(|address| self.check_resolved(*address).is_ok()).collect()
    }

    /// The ranges beyond loopback that a sandbox may dial by number, each with its port if it has only one.
    pub fn ranges(&self) -> BTreeSet<(IpNet, Option<u16>)> {
        let everything = Pattern { hosts: Hosts::Any, port: None };
        let patterns = self.patterns().chain(self.monitor.then_some(&everything));
        let ranges = patterns.flat_map(|pattern| match pattern.hosts {
            Hosts::Any => vec![(ALL_V4, pattern.port), (GLOBAL_V6, pattern.port)],
            Hosts::Range(range) if !range.addr().is_loopback() => vec![(range, pattern.port)],
            _ => Vec::new(),
        });
        ranges.collect()
    }

    fn patterns(&self) -> impl Iterator<Item = &Pattern> {
        self.allow.iter().flat_map(|rule| &rule.patterns)
    }

    fn allowing(&self, test: impl Fn(&Pattern) -> bool) -> Option<&HostRule> {
        self.allow.iter().find(|rule| rule.patterns.iter().any(&test))
    }

    fn rule_naming(&self, address: IpAddr, port: Option<u16>) -> Result<&HostRule, Refusal> {
        let names = |pattern: &Pattern| matches!(&pattern.hosts, Hosts::Range(range) if address::names(range, address));
        self.allowing(|pattern| names(pattern) && pattern.has_port(port)).ok_or(Refusal::NotPublic(address))
    }

    fn check_denied(&self, host: &Host, port: Option<u16>) -> Result<(), Refusal> {
        let denying = self.deny.iter().find(|rule| rule.covers(host, port));
        denying.map_or(Ok(()), |rule| Err(Refusal::Denied(rule.to_string())))
    }
}
