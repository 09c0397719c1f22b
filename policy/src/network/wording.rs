//! What a model or a user is told about a destination.

use std::net::{IpAddr, Ipv4Addr};
use std::sync::LazyLock;

use super::host::split_port;
use super::presets::PRESETS;
use super::rule::typed_host;
use super::{AddressClass, Grant, Host, HostRule, Refusal, Target};
use crate::config::Network;

impl Refusal {
    /// A stable word for logs and the `X-Cordon-Reason` header.
    pub fn code(&self) -> &'static str {
        match self {
            Self::Unlisted => "not-allowed",
            Self::Denied(_) => "denied",
            Self::NotPublic(_) => "address-not-public",
            Self::OtherServer(_) => "server-name-mismatch",
            Self::UnreadableHello => "unreadable-tls-hello",
            Self::Unscannable => "secret-in-request",
        }
    }

    /// One line that says what was blocked, and how the user can lift the block.
    pub fn notice(&self, host: &Host, port: Option<u16>) -> String {
        // A name is usually wanted on both web ports, and tools that try both should cause one line.
        let is_web = matches!((host, port), (Host::Name(_), Some(80 | 443)));
        let shown = with_port(host, port.filter(|_| !is_web));
        let cause = match self {
            Self::Unlisted => format!("it is not an allowed host. {}", remedy(&shown, preset_of(host, port))),
            Self::Denied(rule) => format!("`{rule}` is in network.deny. Only the user can remove that entry"),
            Self::NotPublic(address) if address.is_unspecified() => {
                format!("this machine resolves it to {address}, as it would a name on a blocklist")
            }
            Self::NotPublic(address) if address.is_loopback() && host.is_local() => {
                format!("the sandbox's loopback is not this machine's. {}", remedy(&rule_for(*address, port), None))
            }
            Self::NotPublic(address) => {
                let verb = if matches!(host, Host::Name(_)) { format!("resolves to {address},") } else { "is".into() };
                let class = AddressClass::of(*address);
                let remedy = remedy(&rule_for(*address, port), None);
                format!("it {verb} a {class} address, which needs a rule that names it. {remedy}")
            }
            Self::OtherServer(asked) => {
                format!("the connection asked for another server, {asked}. Connect to that name itself")
            }
            Self::UnreadableHello => "its TLS hello is malformed, or older than TLS 1.2".to_owned(),
            Self::Unscannable => {
                format!("a plain HTTP request could not be cleared of secrets. {}", send_anyway(host, port))
            }
        };
        format!("blocked network access to {shown}: {cause}")
    }
}

impl Target {
    /// One line that says that a plain HTTP request went here with placeholders in it.
    pub fn redaction_notice(&self) -> String {
        let remedy = send_anyway(&self.host, Some(self.port));
        format!("a plain HTTP request went to {self} with placeholders in place of sensitive values. {remedy}")
    }
}

fn with_port(host: &Host, port: Option<u16>) -> String {
    port.map_or_else(|| host.to_string(), |port| format!("{host}:{port}"))
}

fn rule_for(address: IpAddr, port: Option<u16>) -> String {
    if address == Ipv4Addr::LOCALHOST || (address.is_ipv6() && address.is_loopback()) || address.is_unspecified() {
        return format!("localhost:{}", port.map_or("PORT".to_owned(), |port| port.to_string()));
    }
    with_port(&address.into(), port)
}

/// Brackets are a pattern to the shell.
fn quoted(rule: &str) -> String {
    if rule.contains('[') { format!("'{rule}'") } else { rule.to_owned() }
}

fn send_anyway(host: &Host, port: Option<u16>) -> String {
    let rule = if host.is_local() { rule_for(Ipv4Addr::LOCALHOST.into(), port) } else { with_port(host, port) };
    format!("Use https, or the user can run `cordon allow unscanned {}`", quoted(&rule))
}

fn remedy(rule: &str, preset: Option<&str>) -> String {
    let rule = quoted(rule);
    let preset = preset.map(|name| format!(" (the preset `{name}` covers it and its related hosts)"));
    let preset = preset.unwrap_or_default();
    format!("The user can pass --allow-host {rule}, or run `cordon allow host {rule}`{preset}")
}

fn preset_of(host: &Host, port: Option<u16>) -> Option<&'static str> {
    static RULES: LazyLock<Vec<(&str, HostRule)>> =
        LazyLock::new(|| PRESETS.iter().filter_map(|(name, _)| Some((*name, name.parse().ok()?))).collect());
    RULES.iter().find(|(_, rule)| rule.covers(host, port.or(Some(443)))).map(|(name, _)| *name)
}

/// The answer of `cordon explain` for a host, `host:port` or URL. An error if `text` is none of these.
pub fn explain(network: &Network, text: &str) -> Result<String, String> {
    let (host, port) = destination(text.trim()).ok_or("that is not a host; write it like example.com:443")?;
    let shown = with_port(&host, port);
    if host.is_local() {
        let address = if let Host::Address(address) = host { address } else { Ipv4Addr::LOCALHOST.into() };
        return Ok(match network.check(&address.into(), port) {
            Ok(Grant::Rule(rule)) => format!("{shown} is allowed: the rule `{rule}` lets in that port of this machine"),
            Err(refusal @ Refusal::Denied(_)) => refusal.notice(&host, port),
            _ => format!(
                "{shown} is the sandbox's own loopback; this machine's is blocked. {}",
                remedy(&rule_for(address, port), None)
            ),
        });
    }
    let grant = match network.check(&host, port) {
        Ok(Grant::Rule(rule)) => format!("by the rule `{rule}`"),
        Ok(Grant::Monitor) => "and recorded: no rule lists it, but network.monitor is on".to_owned(),
        Err(refusal) => return Ok(refusal.notice(&host, port)),
    };
    let mut answer = format!("{shown} is allowed {grant}");
    if port.is_none() {
        let list = |ports: Vec<u16>| ports.iter().map(u16::to_string).collect::<Vec<_>>().join(", ");
        if let (ports, false) = network.ports_of(&host) {
            answer += &format!(", on port {} only", list(ports.into_iter().collect()));
        }
        let denying = network.deny.iter().flat_map(|rule| &rule.patterns).filter(|pattern| pattern.has_host(&host));
        let denied: Vec<u16> = denying.filter_map(|pattern| pattern.port).collect();
        if !denied.is_empty() {
            answer += &format!(", but network.deny blocks port {}", list(denied));
        }
    }
    if matches!(host, Host::Name(_)) {
        answer += ". If it resolves to a private, loopback or link-local address, that address needs a rule too";
    }
    Ok(answer)
}

fn destination(text: &str) -> Option<(Host, Option<u16>)> {
    if text.contains("://") {
        let url = url::Url::parse(text).ok()?;
        let port = url.port_or_known_default().or((url.scheme() == "ssh").then_some(22));
        return Some((Host::parse(url.host_str()?)?, port));
    }
    let (host, port) = split_port(text)?;
    Some((typed_host(host)?, port))
}
