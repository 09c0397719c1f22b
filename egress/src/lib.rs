//! The only way out of a sandbox: a resolver and a proxy that run in the supervisor.
//!
//! Their listening sockets belong to the sandbox's network namespace, and those that they dial with belong to the
//! host's. A client arrives by asking the proxy ([`proxy`], [`socks`]), or by connecting to the address that the
//! resolver gave it ([`dns`], [`transparent`]). Either way [`dial`] decides and connects, and [`tunnel`] looks at the
//! client's first bytes before any of them leave.

mod dial;
mod dns;
mod doors;
mod event;
mod failure;
mod gate;
mod http;
mod limits;
mod link;
mod opening;
mod proxy;
mod pump;
mod socks;
#[cfg(test)]
mod tests;
mod transparent;
mod tunnel;
mod upstream;

/// For the fuzzer.
#[doc(hidden)]
pub mod parsers {
    pub use crate::dns::{Query, Reply};
    pub use crate::opening::Opening;
    pub use crate::proxy::{Request, parse as proxy_request};
    pub use crate::socks::{greeting, request as socks_request};
}

use std::collections::HashMap;
use std::net::{Ipv4Addr, SocketAddr, SocketAddrV4};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::Arc;
use std::{io, thread};

use cordon_policy::config::Network;
use socket2::Socket;
use tokio::runtime::{Builder, Handle};
use tokio::task::JoinHandle;

use self::doors::Door;
pub use self::event::{Decision, Event, Via};
use self::gate::Gate;

const RESOLVER: SocketAddrV4 = SocketAddrV4::new(Ipv4Addr::new(127, 0, 0, 53), 53);
/// No command can bind a port below 1024, so this one is in no server's way.
const PROXY: SocketAddrV4 = SocketAddrV4::new(*RESOLVER.ip(), 808);

/// What the proxy needs from the process that it runs in. It is called on the proxy's thread.
pub trait Supervisor: Send + Sync {
    /// A new socket in the sandbox's network namespace.
    fn socket(&self, domain: i32, kind: i32, protocol: i32) -> io::Result<OwnedFd>;
    /// An error means that it had to be recorded and was not. The network then closes until the next update.
    fn event(&self, event: Event) -> io::Result<()>;
    fn redactor(&self) -> Box<dyn Redactor>;
}

/// Redacts one stream. Each method appends to `out` what may now pass.
pub trait Redactor: Send {
    fn push(&mut self, input: &[u8], out: &mut Vec<u8>) -> io::Result<()>;
    fn finish(&mut self, out: &mut Vec<u8>) -> io::Result<()>;
}

/// One sandbox's network. It has no thread until a client knocks, or a rule needs a listener of its own.
pub struct Egress {
    gate: Arc<Gate>,
    asleep: Option<[Socket; 2]>,
    awake: Option<(Handle, thread::JoinHandle<()>)>,
    /// The listeners that rules asked for.
    doors: HashMap<(SocketAddr, Door), JoinHandle<()>>,
}

impl Egress {
    /// `udp` and `tcp` are unbound IPv4 sockets in the sandbox's network namespace.
    pub fn new(network: &Network, udp: OwnedFd, tcp: OwnedFd, supervisor: Arc<dyn Supervisor>) -> io::Result<Self> {
        let (udp, tcp) = (Socket::from(udp), Socket::from(tcp));
        udp.bind(&RESOLVER.into())?;
        tcp.bind(&PROXY.into())?;
        tcp.listen(doors::BACKLOG)?;
        let gate = Arc::new(Gate::new(supervisor));
        let mut egress = Self { gate, asleep: Some([udp, tcp]), awake: None, doors: HashMap::new() };
        egress.update(network)?;
        Ok(egress)
    }

    /// When one of these is readable, call [`Self::wake`]. After that there are none.
    pub fn descriptors(&self) -> Vec<BorrowedFd<'_>> {
        self.asleep.iter().flatten().map(AsFd::as_fd).collect()
    }

    /// Starts serving, on a thread of its own.
    pub fn wake(&mut self) -> io::Result<()> {
        let Some([udp, tcp]) = self.asleep.take() else { return Ok(()) };
        let runtime = Builder::new_current_thread().enable_all().max_blocking_threads(limits::LOOKUPS).build()?;
        let (handle, gate) = (runtime.handle().clone(), self.gate.clone());
        let _entered = handle.enter();
        udp.set_nonblocking(true)?;
        handle.spawn(dns::serve(gate.clone(), tokio::net::UdpSocket::from_std(udp.into())?));
        doors::serve(&gate, tcp, Door::Proxy)?;
        let thread = thread::Builder::new().name("egress".to_owned()).spawn(move || {
            runtime.block_on(gate.drained());
            // A lookup that hangs must not hold up the exit.
            runtime.shutdown_background();
        })?;
        self.awake = Some((handle.clone(), thread));
        Ok(())
    }

    /// Applies a new policy. Connections that it refuses are cut.
    pub fn update(&mut self, network: &Network) -> io::Result<()> {
        self.gate.set_network(network);
        let wanted = doors::wanted(network)?;
        let ranges = network.ranges();
        if self.awake.is_none() && wanted.is_empty() && ranges.is_empty() {
            return Ok(());
        }
        let runtime = self.runtime()?;
        for (_, door) in self.doors.extract_if(|key, _| !wanted.contains(key)) {
            door.abort();
            // Its port may be wanted again at once.
            let _ = runtime.block_on(door);
        }
        let _entered = runtime.enter();
        for (address, door) in wanted {
            if !self.doors.contains_key(&(address, door)) {
                match doors::open(&self.gate, address, door) {
                    Ok(task) => drop(self.doors.insert((address, door), task)),
                    // Both loopback addresses are tried, and a machine need not have IPv6.
                    Err(_) if address.is_ipv6() => {}
                    Err(error) => self.gate.report(Event::closed_door(address, door, &error)),
                }
            }
        }
        ranges.into_iter().for_each(|(range, port)| transparent::catch_range(&self.gate, range, port));
        Ok(())
    }

    /// Joins a port of the sandbox's loopback to a server of Cordon's own, with no rule, scan or event.
    pub fn forward(&mut self, port: u16, to: SocketAddr) -> io::Result<()> {
        let runtime = self.runtime()?;
        let _entered = runtime.enter();
        doors::open(&self.gate, (Ipv4Addr::LOCALHOST, port).into(), Door::Forward(to)).map(drop)
    }

    /// Delivers what the sandbox sent before it ended, and returns once every event has been reported.
    pub fn shutdown(self) {
        if let Some((_, thread)) = self.awake {
            self.gate.close();
            let _ = thread.join();
        }
    }

    fn runtime(&mut self) -> io::Result<Handle> {
        self.wake()?;
        let runtime = self.awake.as_ref().map(|(runtime, _)| runtime.clone());
        runtime.ok_or_else(|| io::Error::other("the proxy failed to start"))
    }
}

/// The proxy variables of a command; `None` removes one. The host's own name a proxy that the sandbox cannot reach.
///
/// `ALL_PROXY` stays unset: some clients fail on a SOCKS URL that they have no use for.
pub fn environment(network: &Network) -> Vec<(&'static str, Option<String>)> {
    let proxy = network.is_open().then(|| format!("http://{PROXY}"));
    let own = proxy.as_ref().map(|_| "localhost,.localhost,127.0.0.1,::1,0.0.0.0".to_owned());
    let groups: [(&[&'static str], _); 3] = [
        (&["http_proxy", "HTTP_PROXY", "https_proxy", "HTTPS_PROXY"], proxy),
        (&["no_proxy", "NO_PROXY"], own),
        (&["all_proxy", "ALL_PROXY", "ftp_proxy", "FTP_PROXY"], None),
    ];
    groups.iter().flat_map(|(names, value)| names.iter().map(|name| (*name, value.clone()))).collect()
}
