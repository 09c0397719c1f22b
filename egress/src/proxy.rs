//! The port that the proxy variables name. It speaks HTTP, `CONNECT` and SOCKS5.

use std::io;
use std::sync::Arc;

use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;

use crate::dial::{self, Purpose, Visit};
use crate::failure::Answer;
use crate::gate::Gate;
use crate::{Via, http, limits, opening, socks, tunnel};

pub enum Request {
    Socks,
    Http,
    /// With the text of its target.
    Connect(String),
    Malformed,
}

pub async fn serve(gate: &Arc<Gate>, mut client: TcpStream) -> io::Result<()> {
    let visit = match opening::take(&mut client, parse).await? {
        Request::Socks => return socks::serve(gate, client).await,
        Request::Http => return http::serve(gate, client, None, None).await,
        Request::Connect(target) => Visit::parse(gate, &target, None, Via::Connect),
        Request::Malformed => None,
    };
    let Some(visit) = visit else { return tunnel::farewell(client, &Answer::malformed().to_bytes()).await };
    match dial::open(gate, &visit, Purpose::Tunnel).await {
        Ok(link) => {
            client.write_all(b"HTTP/1.1 200 Connection established\r\n\r\n").await?;
            tunnel::carry(gate, client, visit, link).await
        }
        Err(failure) => {
            gate.report(failure.event(&visit));
            tunnel::farewell(client, &failure.answer(&visit).to_bytes()).await
        }
    }
}

/// The request, and how many of its bytes to consume. Only `CONNECT` is read here.
pub fn parse(bytes: &[u8]) -> Option<(Request, usize)> {
    if *bytes.first()? == socks::VERSION {
        return Some((Request::Socks, 0));
    }
    let mut headers = [httparse::EMPTY_HEADER; limits::HEADERS];
    let mut head = httparse::Request::new(&mut headers);
    match (head.parse(bytes), head.method) {
        (_, Some(method)) if method != "CONNECT" => Some((Request::Http, 0)),
        (Ok(httparse::Status::Partial), _) => None,
        (Ok(httparse::Status::Complete(length)), _) => Some((Request::Connect(head.path?.to_owned()), length)),
        (Err(_), _) => Some((Request::Malformed, 0)),
    }
}
