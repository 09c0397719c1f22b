//! A hint for a connection that failed within the sandbox's own network, so that the proxy never saw it.

use std::net::{IpAddr, Ipv4Addr};

use cordon_policy::config::Network;
use cordon_policy::network::{Host, Target};

const COMPLAINTS: [&str; 5] =
    ["onnection refused", "ECONNREFUSED", "etwork is unreachable", "ENETUNREACH", "ailed to connect"];
/// The most addresses that are considered.
const MAX_CANDIDATES: usize = 20;

/// `output` is the end of what the failed `command` printed.
pub fn hint(network: &Network, output: &str, command: &str) -> Option<String> {
    let complains = |line: &&str| COMPLAINTS.iter().any(|complaint| line.contains(complaint));
    let complaints: Vec<_> = output.lines().rev().filter(complains).collect();
    let texts = complaints.iter().copied().chain(complaints.first().map(|_| command));
    texts.flat_map(addresses).take(MAX_CANDIDATES).find_map(|(address, port)| {
        let refusal = network.check(&address.into(), Some(port)).err()?;
        let is_published = network.publish.iter().any(|published| published.host == port);
        // A port that nothing serves would have failed outside too.
        let was_blocked = !address.is_loopback() || (!is_published && is_served_on_the_host(port));
        was_blocked.then(|| refusal.notice(&address.into(), Some(port)))
    })
}

/// Each `ADDRESS:PORT`, and each address with a number close behind it, as in `"localhost" (::1), port 5432`.
fn addresses(text: &str) -> Vec<(IpAddr, u16)> {
    let words = text.split(|it: char| !it.is_ascii_alphanumeric() && !".:[]".contains(it));
    let words: Vec<_> = words.map(|word| word.trim_end_matches([':', '.'])).filter(|word| !word.is_empty()).collect();
    let address_at = |at: usize| {
        let port = words[at + 1..].iter().take(2).find_map(|word| word.parse().ok());
        // Node writes ::1:5432.
        let word = words[at].strip_prefix("::1:").map_or(words[at].to_owned(), |port| format!("localhost:{port}"));
        match Target::parse(&word, port)? {
            Target { host, port } if host.is_local() => Some((Ipv4Addr::LOCALHOST.into(), port)),
            Target { host: Host::Address(address), port } => Some((address, port)),
            _ => None,
        }
    };
    (0..words.len()).filter_map(address_at).collect()
}

fn is_served_on_the_host(port: u16) -> bool {
    const LISTENING: &str = "0A";
    let ending = format!(":{port:04X}");
    let serves = |line: &str| matches!(line.split_whitespace().collect::<Vec<_>>()[..], [_, own, _, LISTENING, ..] if own.ends_with(&ending));
    let tables = ["/proc/net/tcp", "/proc/net/tcp6"].into_iter().flat_map(std::fs::read_to_string);
    tables.into_iter().any(|table| table.lines().any(serves))
}
