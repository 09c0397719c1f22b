//! The far side of a connection. Dropping it reports the connection.

use std::io::{self, IoSlice};
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use cordon_policy::config::Network;
use cordon_policy::network::Target;
use hyper::header::HeaderValue;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio::runtime::Handle;

use crate::Event;
use crate::gate::Gate;
use crate::pump::Traffic;

pub struct Link {
    pub stream: TcpStream,
    pub traffic: Traffic,
    pub peer: Peer,
    gate: Arc<Gate>,
    /// `None` if the connection stays within the sandbox.
    pass: Option<Pass>,
}

/// Who is at the other end of the stream.
#[derive(Clone)]
pub enum Peer {
    Server,
    /// An upstream proxy that takes whole URLs, and these credentials with each.
    Proxy(Option<HeaderValue>),
}

/// What the policy allowed.
pub struct Pass {
    pub target: Target,
    pub address: Option<SocketAddr>,
    pub event: Event,
}

impl Link {
    pub fn new(gate: &Arc<Gate>, stream: TcpStream, peer: Peer, pass: Option<Pass>) -> Self {
        Self { stream, traffic: Traffic::default(), peer, gate: gate.clone(), pass }
    }

    pub fn is_inside(&self) -> bool {
        self.pass.is_none()
    }

    /// Ends when a change of policy refuses this connection.
    pub fn revoked(&self) -> impl Future<Output = ()> + use<> {
        let allowed = self.pass.as_ref().map(|pass| (pass.target.clone(), pass.address));
        let refuses = move |network: &Arc<Network>| {
            allowed.as_ref().is_some_and(|(target, address)| {
                network.check(&target.host, Some(target.port)).is_err()
                    || address.is_some_and(|address| network.check_resolved(address).is_err())
            })
        };
        let mut network = self.gate.watch_network();
        async move { drop(network.wait_for(refuses).await) }
    }

    /// Closes the connection, and reports `event` for it.
    pub fn end_with(mut self, event: Event) {
        self.pass = None;
        self.gate.report(event);
    }

    fn count_sent(&mut self, written: Poll<io::Result<usize>>) -> Poll<io::Result<usize>> {
        if let Poll::Ready(Ok(count)) = written {
            self.traffic.sent.bytes += count as u64;
        }
        written
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        if let Some(Pass { event, .. }) = self.pass.take() {
            let (sent, received) = (self.traffic.sent.bytes, self.traffic.received.bytes);
            let report = Report(self.gate.clone(), Some(Event { sent, received, ..event }));
            // The client gets its last bytes before the log is written.
            if let Ok(runtime) = Handle::try_current() {
                runtime.spawn(async move {
                    tokio::task::yield_now().await;
                    drop(report);
                });
            }
        }
    }
}

/// Made on being dropped, so also when the runtime ends first.
struct Report(Arc<Gate>, Option<Event>);

impl Drop for Report {
    fn drop(&mut self) {
        self.1.take().into_iter().for_each(|event| self.0.report(event));
    }
}

impl AsyncRead for Link {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        let before = buffer.filled().len();
        let read = Pin::new(&mut self.stream).poll_read(context, buffer);
        self.traffic.received.bytes += (buffer.filled().len() - before) as u64;
        read
    }
}

impl AsyncWrite for Link {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        let written = Pin::new(&mut self.stream).poll_write(context, bytes);
        self.count_sent(written)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        parts: &[IoSlice],
    ) -> Poll<io::Result<usize>> {
        let written = Pin::new(&mut self.stream).poll_write_vectored(context, parts);
        self.count_sent(written)
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}
