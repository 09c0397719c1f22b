//! Listening sockets, and where their clients go.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::os::fd::{AsFd, OwnedFd};
use std::sync::Arc;
use std::time::Duration;

use cordon_policy::config::Network;
use socket2::{Domain, Socket, TcpKeepalive, Type};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinHandle;

use crate::gate::Gate;
use crate::{Decision, Event, Via, dial, limits, proxy, pump, tunnel};

pub const BACKLOG: i32 = 4096;
pub const LOOPBACK: [IpAddr; 2] = [IpAddr::V4(Ipv4Addr::LOCALHOST), IpAddr::V6(Ipv6Addr::LOCALHOST)];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Door {
    /// Clients say where they want to go.
    Proxy,
    /// The address that a client dialled says where it wants to go.
    Direct,
    /// To this address of the host.
    Forward(SocketAddr),
    /// On the host, to this port of the sandbox.
    Published(u16),
}

/// The listeners that the rules of `network` ask for.
pub fn wanted(network: &Network) -> io::Result<Vec<(SocketAddr, Door)>> {
    let mut doors: Vec<_> = network.loopback_ports().into_iter().map(|address| (address, Door::Direct)).collect();
    for published in &network.publish {
        if doors.iter().any(|(address, door)| *door == Door::Direct && address.port() == published.inside) {
            return Err(io::Error::other(format!(
                "port {0} of the sandbox cannot both be published and lead to localhost:{0}; remove one of the two",
                published.inside
            )));
        }
        doors.extend(LOOPBACK.map(|address| ((address, published.host).into(), Door::Published(published.inside))));
    }
    Ok(doors)
}

pub fn open(gate: &Arc<Gate>, address: SocketAddr, door: Door) -> io::Result<JoinHandle<()>> {
    let socket = match door {
        Door::Published(_) => Socket::new(Domain::for_address(address), Type::STREAM, None)?,
        _ => gate.inside_socket(address)?,
    };
    socket.set_reuse_address(true)?;
    socket.bind(&address.into())?;
    socket.listen(BACKLOG)?;
    serve(gate, socket, door)
}

pub fn serve(gate: &Arc<Gate>, listener: Socket, door: Door) -> io::Result<JoinHandle<()>> {
    listener.set_nonblocking(true)?;
    // Accepted sockets inherit these.
    listener.set_tcp_nodelay(true)?;
    listener.set_tcp_keepalive(&TcpKeepalive::new().with_time(limits::PROBE_TIME))?;
    pump::unpace(&listener);
    let (gate, mut hold, listener) = (gate.clone(), gate.hold(), TcpListener::from_std(listener.into())?);
    Ok(tokio::spawn(async move {
        loop {
            tokio::select! {
                accepted = listener.accept() => match accepted {
                    Ok((client, _)) => admit(&gate, client, door),
                    // Out of descriptors or memory: the client waits in the backlog.
                    Err(_) => tokio::time::sleep(Duration::from_millis(50)).await,
                },
                () = hold.closing() => break,
            }
        }
        // A command may connect, write and exit before it is accepted.
        while !matches!(door, Door::Published(_))
            && let Ok(client) = accept_now(&listener)
        {
            admit(&gate, client, door);
        }
    }))
}

/// Asks the kernel, since the runtime may not have heard of the client yet.
fn accept_now(listener: &TcpListener) -> io::Result<TcpStream> {
    let flags = rustix::net::SocketFlags::CLOEXEC | rustix::net::SocketFlags::NONBLOCK;
    TcpStream::from_std(rustix::net::accept_with(listener, flags)?.into())
}

fn admit(gate: &Arc<Gate>, client: TcpStream, door: Door) {
    let Some(slot) = gate.slot() else {
        let notice = "dropped a connection: too many are open at once. Close some, or open fewer".to_owned();
        gate.report(
            Event::new(String::new(), None, Via::Direct, Decision::Fail).because("too-many-connections", notice),
        );
        return pump::reset(&client);
    };
    let Ok(watched) = client.as_fd().try_clone_to_owned() else { return pump::reset(&client) };
    let (gate, hold) = (gate.clone(), gate.hold());
    tokio::spawn(async move {
        let serve = async {
            match door {
                Door::Proxy => proxy::serve(&gate, client).await,
                Door::Direct => tunnel::serve_direct(&gate, client).await,
                Door::Forward(to) => forward(&gate, client, to).await,
                Door::Published(port) => publish(&gate, client, port).await,
            }
        };
        tokio::select! {
            // An error here is the client's or the server's, and ends only this connection.
            _ = serve => {}
            () = gone(watched) => {}
        }
        drop((slot, hold));
    });
}

/// Ends once nobody is at the other end of `client`, and all that it sent has been read.
///
/// A client that has only finished sending still awaits its answer, so a server that gives none would hold the slot
/// for ever. Keep-alive probes tell the two apart.
async fn gone(client: OwnedFd) {
    let mut sightings = 0;
    // The second look gives what has been read time to leave.
    while sightings < 2 {
        tokio::time::sleep(Duration::from_secs(4)).await;
        let is_gone = rustix::net::getpeername(&client).is_err() && rustix::io::ioctl_fionread(&client) == Ok(0);
        sightings += u8::from(is_gone);
    }
}

async fn forward(gate: &Gate, client: TcpStream, to: SocketAddr) -> io::Result<()> {
    let server = TcpStream::connect(to).await.inspect_err(|_| pump::reset(&client))?;
    server.set_nodelay(true)?;
    pump::join(gate, &client, &server, &mut Default::default()).await
}

async fn publish(gate: &Gate, visitor: TcpStream, port: u16) -> io::Result<()> {
    let server = dial::inside(gate, &LOOPBACK, port).await.inspect_err(|_| pump::reset(&visitor))?;
    let mut traffic = pump::Traffic::default();
    let joined = pump::join(gate, &server, &visitor, &mut traffic).await;
    let event = Event::new("localhost".to_owned(), Some(port), Via::Published, Decision::Allow);
    gate.report(Event { sent: traffic.sent.bytes, received: traffic.received.bytes, ..event });
    joined
}
