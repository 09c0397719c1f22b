//! Reads the start of a connection, and tells what it is.

use std::io;

use cordon_policy::network::Host;
use rustix::net::RecvFlags;
use rustls::server::Acceptor;
use tokio::io::{AsyncReadExt, Interest};
use tokio::net::TcpStream;

use crate::limits;

/// With an unfinished line that starts otherwise, a client may be waiting for an answer.
const METHODS: [&[u8]; 9] =
    [b"GET ", b"HEAD ", b"POST ", b"PUT ", b"PATCH ", b"DELETE ", b"OPTIONS ", b"TRACE ", b"CONNECT "];

#[derive(Debug, PartialEq, Eq)]
pub enum Opening {
    /// With the server's name, if the hello has one.
    Tls(Option<Host>),
    UnreadableTls,
    Http,
    Other,
}

impl Opening {
    /// Waits for the client's first byte as long as it takes: in some protocols the server speaks first.
    pub async fn of(client: &TcpStream) -> io::Result<Self> {
        client.peek(&mut [0]).await?;
        Ok(peek(client, Self::parse).await?.unwrap_or(Self::Other))
    }

    /// `None` if more bytes are needed to tell.
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        match bytes {
            // Some servers skip other records before the hello.
            [0x14..=0x17, 3, 1..=4, ..] | [0x16, 3, _, _, _, 1, ..] => hello(bytes),
            [] | [0x14..=0x17] | [0x14..=0x17, 3] => None,
            [0x16, 3, ..] if bytes.len() < 6 => None,
            _ => request_line(bytes.trim_ascii_start()),
        }
    }
}

fn hello(mut bytes: &[u8]) -> Option<Opening> {
    let mut acceptor = Acceptor::default();
    while !bytes.is_empty() {
        if !matches!(acceptor.read_tls(&mut bytes), Ok(1..)) {
            return Some(Opening::UnreadableTls);
        }
        match acceptor.accept().map(|hello| hello.map(|hello| hello.client_hello().server_name().map(Host::parse))) {
            Ok(None) => {}
            Ok(Some(Some(None))) | Err(_) => return Some(Opening::UnreadableTls),
            Ok(Some(name)) => return Some(Opening::Tls(name.flatten())),
        }
    }
    None
}

fn request_line(bytes: &[u8]) -> Option<Opening> {
    let line = bytes.split(|byte| *byte == b'\n').next().unwrap_or_default();
    let is_method = |method: &&[u8]| line.starts_with(method) || method.starts_with(line);
    if line.windows(8).any(|part| part == b" HTTP/1.") {
        Some(Opening::Http)
    } else if !line.is_empty() && line.len() == bytes.len() && METHODS.iter().any(is_method) {
        None
    } else {
        Some(Opening::Other)
    }
}

/// Shows `parse` what `stream` has received until it gives a value, and consumes nothing. `None` if the stream ends
/// first; an error past the limits on a head.
pub async fn peek<T>(stream: &TcpStream, parse: impl Fn(&[u8]) -> Option<T>) -> io::Result<Option<T>> {
    let mut buffer = vec![0; 4096];
    let mut look = |is_closed: bool| loop {
        let (count, _) = rustix::net::recv(stream, &mut buffer[..], RecvFlags::PEEK)?;
        match parse(&buffer[..count]) {
            None if count == limits::HEAD => return Err(io::Error::from(io::ErrorKind::InvalidData)),
            None if count == buffer.len() => buffer.resize(limits::HEAD, 0),
            None if count > 0 && !is_closed => return Err(io::ErrorKind::WouldBlock.into()),
            parsed => return Ok(parsed),
        }
    };
    let wait = async {
        loop {
            let ready = stream.ready(Interest::READABLE).await?;
            match stream.try_io(Interest::READABLE, || look(ready.is_read_closed())) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                result => return result,
            }
        }
    };
    tokio::time::timeout(limits::HEAD_TIME, wait).await?
}

/// Consumes one message and nothing after it. `parse` gives its length with it.
pub async fn take<T>(stream: &mut TcpStream, parse: impl Fn(&[u8]) -> Option<(T, usize)>) -> io::Result<T> {
    let (message, length) = peek(stream, parse).await?.ok_or(io::ErrorKind::UnexpectedEof)?;
    stream.read_exact(&mut vec![0; length]).await?;
    Ok(message)
}
