//! SOCKS5 (RFC 1928): `CONNECT`, with no authentication.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;

use crate::dial::{self, Purpose, Visit};
use crate::failure::Failure;
use crate::gate::Gate;
use crate::{Via, opening, tunnel};

pub const VERSION: u8 = 5;
const NO_AUTHENTICATION: u8 = 0;
const NO_METHOD: u8 = 0xff;
const CONNECT: u8 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reply {
    Granted = 0,
    Malformed = 1,
    NotAllowed = 2,
    Unreachable = 4,
    ConnectionRefused = 5,
    UnknownCommand = 7,
    UnknownAddressType = 8,
}

impl Reply {
    fn to_bytes(self) -> [u8; 10] {
        [VERSION, self as u8, 0, 1, 0, 0, 0, 0, 0, 0]
    }
}

pub async fn serve(gate: &Arc<Gate>, mut client: TcpStream) -> io::Result<()> {
    if !opening::take(&mut client, greeting).await? {
        return tunnel::farewell(client, &[VERSION, NO_METHOD]).await;
    }
    client.write_all(&[VERSION, NO_AUTHENTICATION]).await?;
    let target = opening::take(&mut client, request).await?;
    let reply = match target.and_then(|target| Visit::parse(gate, &target, None, Via::Socks).ok_or(Reply::Malformed)) {
        Err(reply) => reply,
        Ok(visit) => match dial::open(gate, &visit, Purpose::Tunnel).await {
            Ok(link) => {
                client.write_all(&Reply::Granted.to_bytes()).await?;
                return tunnel::carry(gate, client, visit, link).await;
            }
            Err(failure) => {
                gate.report(failure.event(&visit));
                match failure {
                    Failure::Refused(_) => Reply::NotAllowed,
                    Failure::Unreachable(error) if error.kind() == io::ErrorKind::ConnectionRefused => {
                        Reply::ConnectionRefused
                    }
                    _ => Reply::Unreachable,
                }
            }
        },
    };
    tunnel::farewell(client, &reply.to_bytes()).await
}

/// Whether the client can do without authentication, and the length of its greeting.
pub fn greeting(bytes: &[u8]) -> Option<(bool, usize)> {
    let length = 2 + usize::from(*bytes.get(1)?);
    Some((bytes.get(2..length)?.contains(&NO_AUTHENTICATION), length))
}

/// The target as `host:port`, and the length of the request.
pub fn request(bytes: &[u8]) -> Option<(Result<String, Reply>, usize)> {
    let (&[version, command, _, kind], rest) = bytes.split_first_chunk()?;
    let (address, rest) = match kind {
        _ if version != VERSION => return Some((Err(Reply::Malformed), 0)),
        _ if command != CONNECT => return Some((Err(Reply::UnknownCommand), 0)),
        1 => rest.split_at_checked(4)?,
        3 => rest.get(1..)?.split_at_checked(usize::from(rest[0]))?,
        4 => rest.split_at_checked(16)?,
        _ => return Some((Err(Reply::UnknownAddressType), 0)),
    };
    let (port, rest) = rest.split_first_chunk().map(|(port, rest)| (u16::from_be_bytes(*port), rest))?;
    let target = match kind {
        1 => SocketAddr::from((<[u8; 4]>::try_from(address).ok()?, port)).to_string(),
        4 => SocketAddr::from((<[u8; 16]>::try_from(address).ok()?, port)).to_string(),
        // Some clients send an IPv6 address as a name.
        _ if address.contains(&b':') => format!("[{}]:{port}", String::from_utf8_lossy(address)),
        _ => format!("{}:{port}", String::from_utf8_lossy(address)),
    };
    Some((Ok(target), bytes.len() - rest.len()))
}
