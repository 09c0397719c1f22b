//! Moves bytes between two sockets without copying them.
//!
//! `splice` needs a pipe in between. All connections share one, which is empty whenever a task yields: pipes of their
//! own would cost four descriptors each, and use up the pipe memory that the kernel grants the user.

use std::io::{self, PipeReader, PipeWriter, Read};
use std::os::fd::AsFd;
use std::time::Duration;

use rustix::net::{SendFlags, Shutdown};
use rustix::pipe::{SpliceFlags, splice};
use tokio::io::Interest;
use tokio::net::TcpStream;

use crate::gate::Gate;

const CHUNK: usize = 256 << 10;

thread_local! {
    static PIPE: io::Result<(PipeReader, PipeWriter)> = io::pipe().inspect(|(reader, _)| {
        // A smaller pipe is only slower.
        let _ = rustix::pipe::fcntl_setpipe_size(reader, CHUNK);
    });
}

#[derive(Default)]
pub struct Traffic {
    pub sent: Pump,
    pub received: Pump,
}

/// One direction of a connection.
#[derive(Default)]
pub struct Pump {
    pub bytes: u64,
    /// What was read but did not fit into the other socket.
    unsent: Vec<u8>,
}

impl Pump {
    /// Runs until `from` ends or `to` stops reading. It can be cancelled and run again.
    pub async fn run(&mut self, from: &TcpStream, to: &TcpStream) -> io::Result<()> {
        loop {
            while !self.unsent.is_empty() {
                let send = || Ok(rustix::net::send(to, &self.unsent, SendFlags::NOSIGNAL)?);
                // What `to` said before it left must still arrive, so this is no error.
                let Ok(count) = to.async_io(Interest::WRITABLE, send).await else { return Ok(()) };
                self.unsent = self.unsent.split_off(count);
            }
            let count = from.async_io(Interest::READABLE, || self.splice(from, to)).await?;
            if count == 0 {
                let _ = rustix::net::shutdown(to, Shutdown::Write);
                return Ok(());
            }
            self.bytes += count as u64;
            if count > CHUNK / 4 {
                // Other connections must not wait behind a download.
                tokio::task::yield_now().await;
            }
        }
    }

    fn splice(&mut self, from: &TcpStream, to: &TcpStream) -> io::Result<usize> {
        PIPE.with(|pipe| {
            let (reader, writer) = pipe.as_ref().map_err(io::Error::kind)?;
            let count = splice(from, None, writer, None, CHUNK, SpliceFlags::NONBLOCK)?;
            let mut left = count;
            while left > 0
                && let Ok(moved @ 1..) = splice(reader, None, to, None, left, SpliceFlags::NONBLOCK)
            {
                left -= moved;
            }
            self.unsent.resize(left, 0);
            (&*reader).read_exact(&mut self.unsent).expect("a pipe gives back what was put into it");
            Ok(count)
        })
    }
}

/// Carries both directions to their end. If either side is reset, so is the other.
pub async fn join(gate: &Gate, inside: &TcpStream, outside: &TcpStream, traffic: &mut Traffic) -> io::Result<()> {
    let (send, receive) = (traffic.sent.run(inside, outside), traffic.received.run(outside, inside));
    tokio::pin!(send, receive);
    let (mut sent, mut received, mut hold) = (false, false, gate.hold());
    while !(sent && received) {
        tokio::select! {
            ended = &mut send, if !sent => sent = ended.inspect_err(|_| reset(outside)).map(|()| true)?,
            ended = &mut receive, if !received => received = ended.inspect_err(|_| reset(inside)).map(|()| true)?,
            // Nobody is left to read the answer.
            () = hold.closing(), if sent => break,
        }
    }
    Ok(())
}

/// For a socket on loopback, where a machine's default of BBR would spend time on pacing to no purpose.
pub fn unpace(socket: &impl AsFd) {
    let _ = rustix::net::sockopt::set_tcp_congestion(socket, "reno");
}

/// Makes closing `stream` an error for its peer, not an orderly end.
pub fn reset(stream: &TcpStream) {
    let _ = socket2::SockRef::from(stream).set_linger(Some(Duration::ZERO));
}
