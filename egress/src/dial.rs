//! Decides on a target and connects to it: resolve once, check the addresses, dial those addresses.

use std::collections::HashMap;
use std::io;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::{Duration, Instant};

use cordon_policy::config::Network;
use cordon_policy::network::{Grant, Host, Refusal, Target};
use socket2::{SockRef, TcpKeepalive};
use tokio::net::{TcpSocket, TcpStream};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use crate::doors::LOOPBACK;
use crate::failure::Failure;
use crate::gate::{Gate, locked};
use crate::link::{Link, Pass, Peer};
use crate::upstream::Upstream;
use crate::{Decision, Event, Via, limits};

/// How long one address is tried alone (RFC 8305).
const HEAD_START: Duration = Duration::from_millis(250);
const ADDRESS_LIFE: Duration = Duration::from_secs(30);
/// Behind a proxy, the host's own resolver may never answer.
const LOOKUP_TIME_BEHIND_PROXY: Duration = Duration::from_secs(2);

/// What a client asked for.
#[derive(Clone)]
pub struct Visit {
    pub target: Target,
    pub spelling: String,
    pub via: Via,
}

impl Visit {
    /// An address that the resolver made up stands for its name.
    pub fn parse(gate: &Gate, text: &str, default_port: Option<u16>, via: Via) -> Option<Self> {
        let Target { host, port } = Target::parse(text, default_port)?;
        let spelling = match &host {
            Host::Name(name) => text.get(..name.len())?.to_owned(),
            Host::Address(address) => locked(&gate.transparent).names.spelling(*address).unwrap_or(host.to_string()),
        };
        Some(Self { target: Target { host: Host::parse(&spelling)?, port }, spelling, via })
    }

    pub fn event(&self, decision: Decision) -> Event {
        Event::new(self.spelling.clone(), Some(self.target.port), self.via, decision)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Tunnel,
    /// Requests that an upstream proxy can forward itself.
    Http,
}

/// Recent answers of the host's resolver.
#[derive(Default)]
pub struct Resolved(HashMap<String, (Instant, Vec<IpAddr>)>);

impl Resolved {
    fn get(&self, name: &str) -> Option<Vec<IpAddr>> {
        self.0.get(name).filter(|(time, _)| time.elapsed() < ADDRESS_LIFE).map(|(_, addresses)| addresses.clone())
    }

    fn put(&mut self, name: &str, addresses: Vec<IpAddr>) {
        if self.0.len() >= limits::NAMES {
            self.0.clear();
        }
        self.0.insert(name.to_owned(), (Instant::now(), addresses));
    }
}

pub async fn open(gate: &Arc<Gate>, visit: &Visit, purpose: Purpose) -> Result<Link, Failure> {
    let network = gate.network();
    let open = async {
        match visit.target.host.is_local() {
            true => open_local(gate, &network, visit).await,
            false => open_remote(gate, &network, visit, purpose).await,
        }
    };
    timeout(limits::DIAL_TIME, open).await.map_err(io::Error::from)?
}

/// `localhost` is the host's on a port that is let in, and otherwise the sandbox's own.
async fn open_local(gate: &Arc<Gate>, network: &Network, visit: &Visit) -> Result<Link, Failure> {
    let port = visit.target.port;
    // A client cannot fall back to the other family once its connection has been accepted, so that is done for it.
    let addresses = match visit.target.host {
        Host::Address(address) if address == LOOPBACK[1] => vec![address, LOOPBACK[0]],
        Host::Address(address) if address.is_loopback() && address != LOOPBACK[0] => vec![address],
        _ => LOOPBACK.to_vec(),
    };
    match allowed(network, &addresses, port) {
        Ok(addresses) => {
            let stream = first_to_answer(addresses).await?;
            let address = stream.peer_addr()?;
            let event = granted(visit, network.check(&address.ip().into(), Some(port))?);
            Ok(Link::new(
                gate,
                stream,
                Peer::Server,
                Some(Pass { target: address.into(), address: Some(address), event }),
            ))
        }
        Err(refusal) if visit.via == Via::Direct => Err(refusal.into()),
        Err(refusal) => Ok(Link::new(gate, inside(gate, &addresses, port).await.or(Err(refusal))?, Peer::Server, None)),
    }
}

async fn open_remote(gate: &Arc<Gate>, network: &Network, visit: &Visit, purpose: Purpose) -> Result<Link, Failure> {
    let target = &visit.target;
    let event = granted(visit, network.check(&target.host, Some(target.port))?);
    let upstream = Upstream::for_target(network, target, purpose)?;
    let addresses = match &target.host {
        Host::Address(address) => vec![*address],
        Host::Name(name) => resolve(gate, name, upstream.is_some()).await?,
    };
    let is_this_machine = !addresses.is_empty() && addresses.iter().all(IpAddr::is_loopback);
    let (stream, peer, address) = match upstream.filter(|_| !is_this_machine) {
        Some(upstream) => {
            // The proxy may pick any of them.
            addresses.iter().try_for_each(|address| network.check_resolved((*address, target.port).into()))?;
            let (stream, peer) = upstream.connect(target, purpose).await?;
            (stream, peer, None)
        }
        None => {
            let stream = first_to_answer(allowed(network, &addresses, target.port)?).await?;
            let address = stream.peer_addr()?;
            (stream, Peer::Server, Some(address))
        }
    };
    // Otherwise a server that vanished would hold its slot for as long as the session lives.
    SockRef::from(&stream).set_tcp_keepalive(&TcpKeepalive::new().with_time(limits::PROBE_TIME))?;
    Ok(Link::new(gate, stream, peer, Some(Pass { target: target.clone(), address, event })))
}

fn granted(visit: &Visit, grant: Grant) -> Event {
    match grant {
        Grant::Rule(rule) => Event { reason: Some(rule.to_string()), ..visit.event(Decision::Allow) },
        Grant::Monitor => visit.event(Decision::Monitor),
    }
}

/// Those of `addresses` that may be dialled or, if there are none, why not the first.
fn allowed(network: &Network, addresses: &[IpAddr], port: u16) -> Result<Vec<SocketAddr>, Refusal> {
    let all = addresses.iter().map(|address| SocketAddr::new(*address, port));
    let allowed: Vec<_> = all.clone().filter(|address| network.check_resolved(*address).is_ok()).collect();
    if allowed.is_empty() {
        all.take(1).try_for_each(|address| network.check_resolved(address))?;
    }
    Ok(allowed)
}

/// Behind a proxy, a name that the host cannot resolve has no addresses, and is left to the proxy.
async fn resolve(gate: &Gate, name: &str, behind_proxy: bool) -> io::Result<Vec<IpAddr>> {
    if let Some(addresses) = locked(&gate.resolved).get(name).filter(|known| behind_proxy || !known.is_empty()) {
        return Ok(addresses);
    }
    let lookup = async { Ok(tokio::net::lookup_host((name, 0)).await?.map(|it| it.ip().to_canonical()).collect()) };
    let found: io::Result<Vec<IpAddr>> = match behind_proxy {
        true => Ok(timeout(LOOKUP_TIME_BEHIND_PROXY, lookup).await.ok().and_then(Result::ok).unwrap_or_default()),
        false => lookup.await,
    };
    found.inspect(|addresses| locked(&gate.resolved).put(name, addresses.clone()))
}

/// Races `addresses`, giving each a head start on the next.
pub async fn first_to_answer(mut addresses: Vec<SocketAddr>) -> io::Result<TcpStream> {
    async fn connect(address: SocketAddr) -> io::Result<TcpStream> {
        let stream = TcpStream::connect(address).await?;
        stream.set_nodelay(true).map(|()| stream)
    }
    // One whole family may be unreachable, so the other gets the second try.
    if let Some(other) = addresses.iter().position(|address| address.is_ipv4() != addresses[0].is_ipv4()) {
        addresses[1..=other].rotate_right(1);
    }
    let (mut attempts, mut waiting, mut first_error) = (JoinSet::new(), addresses.into_iter(), None);
    loop {
        if let Some(address) = waiting.next() {
            attempts.spawn(connect(address));
        }
        tokio::select! {
            ended = attempts.join_next() => match ended.transpose()? {
                Some(Ok(stream)) => return Ok(stream),
                Some(Err(error)) => first_error = first_error.or(Some(error)),
                None => return Err(first_error.unwrap_or(io::ErrorKind::HostUnreachable.into())),
            },
            () = sleep(HEAD_START), if waiting.len() > 0 && attempts.len() < 2 => {}
            // Two attempts at a time, so that one connection never holds more than four descriptors.
            () = sleep(limits::DIAL_TIME / 6), if waiting.len() > 0 => attempts = JoinSet::new(),
        }
    }
}

/// Connects to the first of the sandbox's own `addresses` that listens on `port`.
pub async fn inside(gate: &Gate, addresses: &[IpAddr], port: u16) -> io::Result<TcpStream> {
    for address in addresses.iter().map(|address| SocketAddr::new(*address, port)) {
        let socket = gate.inside_socket(address)?;
        socket.set_nonblocking(true)?;
        socket.set_tcp_nodelay(true)?;
        if let Ok(stream) = TcpSocket::from_std_stream(socket.into()).connect(address).await {
            return Ok(stream);
        }
    }
    Err(io::ErrorKind::ConnectionRefused.into())
}
