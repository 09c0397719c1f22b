//! A connection to an allowed target. Nothing leaves until its opening has been checked.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use cordon_policy::network::Refusal;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::timeout;

use crate::dial::{self, Purpose, Visit};
use crate::failure::Failure;
use crate::gate::Gate;
use crate::link::Link;
use crate::opening::Opening;
use crate::{Via, http, limits, pump};

/// A fatal `access_denied` alert.
const TLS_REFUSAL: &[u8] = &[0x15, 3, 3, 0, 2, 2, 49];
/// How long a refusal waits to learn in which protocol to answer.
const PATIENCE: Duration = Duration::from_millis(200);

/// Serves a client that believes it has reached the server.
pub async fn serve_direct(gate: &Arc<Gate>, client: TcpStream) -> io::Result<()> {
    let dialled = client.local_addr()?.to_string();
    let visit = Visit::parse(gate, &dialled, None, Via::Direct).ok_or(io::ErrorKind::InvalidInput)?;
    let failure = match dial::open(gate, &visit, Purpose::Tunnel).await {
        Ok(link) => return carry(gate, client, visit, link).await,
        Err(failure) => failure,
    };
    let opening = async || timeout(PATIENCE, Opening::of(&client)).await.ok().and_then(Result::ok);
    // Many proxies allow `CONNECT` only to port 443, and want plain HTTP sent to them.
    if matches!(failure, Failure::Declined(_)) && opening().await == Some(Opening::Http) {
        return http::serve(gate, client, Some(visit), None).await;
    }
    gate.report(failure.event(&visit));
    // A server that is down must not seem to answer: scripts wait for one with `until curl`.
    let answer = match failure {
        Failure::Refused(_) => opening().await,
        _ => None,
    };
    match answer {
        Some(Opening::Http) => farewell(client, &failure.answer(&visit).to_bytes()).await,
        Some(Opening::Tls(_)) => farewell(client, TLS_REFUSAL).await,
        _ => {
            pump::reset(&client);
            Ok(())
        }
    }
}

pub async fn carry(gate: &Arc<Gate>, client: TcpStream, visit: Visit, mut link: Link) -> io::Result<()> {
    let revoked = link.revoked();
    tokio::pin!(revoked);
    let opening = tokio::select! {
        opening = opening(&client, &mut link) => opening.inspect_err(|_| pump::reset(&client))?,
        () = &mut revoked => return Ok(()),
    };
    let checked = match opening {
        _ if link.is_inside() => Ok(()),
        Opening::Http => return http::serve(gate, client, Some(visit), Some(link)).await,
        Opening::Tls(Some(name)) => gate.network().check_server(&visit.target.host, visit.target.port, &name),
        Opening::UnreadableTls => Err(Refusal::UnreadableHello),
        Opening::Tls(None) | Opening::Other => Ok(()),
    };
    if let Err(refusal) = checked {
        link.end_with(Failure::from(refusal).event(&visit));
        return farewell(client, TLS_REFUSAL).await;
    }
    tokio::select! {
        joined = pump::join(gate, &client, &link.stream, &mut link.traffic) => return joined,
        () = revoked => pump::reset(&client),
    }
    Ok(())
}

/// Meanwhile, what the server says goes to the client.
async fn opening(client: &TcpStream, link: &mut Link) -> io::Result<Opening> {
    let opening = Opening::of(client);
    tokio::pin!(opening);
    tokio::select! {
        biased;
        opening = &mut opening => opening,
        ended = link.traffic.received.run(&link.stream, client) => match ended {
            Ok(()) => opening.await,
            Err(error) => Err(error),
        },
    }
}

/// Sends a last message. Closing with input unread would reset the connection, and the client might never see it.
pub async fn farewell(mut client: TcpStream, message: &[u8]) -> io::Result<()> {
    client.write_all(message).await?;
    client.shutdown().await?;
    let mut rest = client.take(limits::HELD_BODY);
    timeout(Duration::from_secs(1), tokio::io::copy(&mut rest, &mut tokio::io::sink())).await?.map(drop)
}
