//! The sandbox's resolver. It answers from the policy alone and never asks another, so a lookup carries nothing out.
//!
//! Only the header and one uncompressed question are read. A full DNS parser would let the sandbox reach the code
//! for every record type, and for compression pointers, to no purpose.

use std::net::Ipv4Addr;
use std::sync::Arc;

use cordon_policy::network::Host;
use tokio::net::UdpSocket;

use crate::failure::respelled;
use crate::gate::Gate;
use crate::{Decision, Event, Via, transparent};

const HEADER: usize = 12;
const TYPE_A_CLASS_IN: [u8; 4] = [0, 1, 0, 1];
const SECONDS_TO_LIVE: u32 = 30;

pub struct Query<'a> {
    /// The header and the question.
    bytes: &'a [u8],
    /// `None` if a label holds a dot or is not text.
    pub name: Option<String>,
    wants_address: bool,
}

#[derive(Clone, Copy)]
pub enum Reply {
    Address(Ipv4Addr),
    /// The name exists, with no record of this type.
    Empty,
    NoSuchName,
}

pub async fn serve(gate: Arc<Gate>, socket: UdpSocket) {
    let mut buffer = [0; 512];
    loop {
        if let Ok((count, client)) = socket.recv_from(&mut buffer).await
            && let Some(query) = Query::parse(&buffer[..count])
        {
            let _ = socket.send_to(&query.reply(decide(&gate, &query)), client).await;
        }
    }
}

fn decide(gate: &Arc<Gate>, query: &Query) -> Reply {
    let Some((spelling, host @ Host::Name(_))) = query.name.as_ref().and_then(|name| Some((name, Host::parse(name)?)))
    else {
        return Reply::NoSuchName;
    };
    // Tests look this up in order to fail.
    if host.is_in("invalid") {
        return Reply::NoSuchName;
    }
    let is_own =
        host.is_local() || rustix::system::uname().nodename().to_bytes().eq_ignore_ascii_case(spelling.as_bytes());
    let network = gate.network();
    match network.check(&host, None) {
        Ok(_) if !query.wants_address => Reply::Empty,
        Ok(_) if !is_own => Reply::Address(transparent::catch_name(gate, &host, spelling)),
        Err(refusal) if !is_own => {
            // Clients ask for several types at once, and one line is enough.
            if query.wants_address {
                let notice = respelled(&refusal.notice(&host, None), &host.to_string(), spelling);
                gate.report(
                    Event::new(spelling.clone(), None, Via::Lookup, Decision::Deny).because(refusal.code(), notice),
                );
            }
            Reply::NoSuchName
        }
        _ if query.wants_address => Reply::Address(Ipv4Addr::LOCALHOST),
        _ => Reply::Empty,
    }
}

impl<'a> Query<'a> {
    /// `None` for anything but a standard query with one question.
    pub fn parse(bytes: &'a [u8]) -> Option<Self> {
        let (&[_, _, 0..8, _, 0, 1, ..], mut rest) = bytes.split_first_chunk::<HEADER>()? else { return None };
        let mut labels = Vec::new();
        while let (&length @ 1.., tail) = rest.split_first()? {
            let (label, tail) = tail.split_at_checked(usize::from(length)).filter(|_| length < 64)?;
            labels.push(str::from_utf8(label).ok().filter(|label| !label.contains('.')));
            rest = tail;
        }
        let (kind, rest) = rest[1..].split_first_chunk()?;
        let name = labels.into_iter().collect::<Option<Vec<_>>>().map(|labels| labels.join("."));
        Some(Self { bytes: &bytes[..bytes.len() - rest.len()], name, wants_address: *kind == TYPE_A_CLASS_IN })
    }

    pub fn reply(&self, reply: Reply) -> Vec<u8> {
        const AUTHORITATIVE_RESPONSE: u8 = 0x84;
        const RECURSION_DESIRED: u8 = 1;
        const RECURSION_AVAILABLE: u8 = 0x80;
        const NAME_OF_QUESTION: [u8; 2] = [0xc0, HEADER as u8];
        let mut bytes = self.bytes.to_vec();
        bytes[2] = AUTHORITATIVE_RESPONSE | bytes[2] & RECURSION_DESIRED;
        bytes[3] = RECURSION_AVAILABLE | if matches!(reply, Reply::NoSuchName) { 3 } else { 0 };
        bytes[6..HEADER].fill(0);
        if let Reply::Address(address) = reply {
            bytes[7] = 1;
            let life = SECONDS_TO_LIVE.to_be_bytes();
            bytes.extend([&NAME_OF_QUESTION[..], &TYPE_A_CLASS_IN, &life, &[0, 4], &address.octets()].concat());
        }
        bytes
    }
}
