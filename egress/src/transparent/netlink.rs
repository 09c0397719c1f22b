//! The two fixed requests that set up the sandbox's network namespace. The numbers are those of `linux/rtnetlink.h`
//! and `linux/netfilter/nf_tables.h`.
//!
//! The supervisor owns the sandbox's user namespace, so it may do this from outside. No command may undo it.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use cordon_policy::network::IpNet;
use rustix::net::netlink::SocketAddrNetlink;
use rustix::net::{AddressFamily, RecvFlags, SendFlags, SocketType};

use super::names::PREFIX;
use crate::Supervisor;

const NETLINK_ROUTE: i32 = 0;
const NETLINK_NETFILTER: i32 = 12;
const REQUEST: u16 = 1;
const CREATE: u16 = REQUEST | 0x400;
const ACKNOWLEDGE: u16 = 4;

/// `ip route add local RANGE dev lo src LOOPBACK`
pub fn route_locally(supervisor: &dyn Supervisor, range: IpNet) -> io::Result<()> {
    const NEW_ROUTE: u16 = 24;
    let (table_local, by_administrator, scope_host, type_local) = (255, 4, 254, 2);
    let (destination, interface, source) = (1, 4, 7);
    // Replies go to this address, and so are not diverted themselves.
    let loopback: IpAddr = if range.addr().is_ipv4() { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() };
    let route = [
        vec![
            family(loopback),
            range.prefix_len(),
            0,
            0,
            table_local,
            by_administrator,
            scope_host,
            type_local,
            0,
            0,
            0,
            0,
        ],
        attribute(destination, &octets(range.addr())),
        attribute(interface, &1u32.to_ne_bytes()),
        attribute(source, &octets(loopback)),
    ];
    send(supervisor, NETLINK_ROUTE, &message(NEW_ROUTE, CREATE | ACKNOWLEDGE, &route))
}

/// Hands `listener` each TCP connection to a name's address, or to one beyond loopback. For IPv4:
///
/// ```text
/// table ip cordon { chain cordon { type filter hook prerouting priority 0
///     ip daddr 127.77.0.0/16 meta l4proto tcp tproxy to LISTENER
///     ip daddr != 127.0.0.0/8 meta l4proto tcp tproxy to LISTENER
/// } }
/// ```
pub fn divert(supervisor: &dyn Supervisor, listener: SocketAddr) -> io::Result<()> {
    const NFTABLES: u8 = 10;
    const BEGIN: u16 = 16;
    const END: u16 = 17;
    const NAME: &[u8] = b"cordon\0";
    let (new_table, new_chain, new_rule) = (0, 3, 6);
    let (equal, unequal) = (0, 1);
    let (network_header, transport_protocol, tcp) = (1, 16, 6);

    let family = family(listener.ip());
    let request = |kind: u8, flags: u16, attributes: &[Vec<u8>]| {
        let parts = [vec![family, 0, 0, 0], attribute(1, NAME), attributes.concat()];
        message(u16::from_be_bytes([NFTABLES, kind]), CREATE | flags, &parts)
    };
    let expression = |name: &[u8], fields: &[Vec<u8>]| nested(1, &[attribute(1, name), nested(2, fields)]);
    let compare = |test: u32, value: &[u8]| {
        expression(b"cmp\0", &[number(1, 1), number(2, test), nested(3, &[attribute(1, value)])])
    };
    let load = |register: u32, value: &[u8]| {
        expression(b"immediate\0", &[number(1, register), nested(2, &[attribute(1, value)])])
    };
    let rule = |offset: u32, test: u32, prefix: &[u8], flags: u16| {
        let length = prefix.len() as u32;
        let expressions = [
            expression(b"payload\0", &[number(1, 1), number(2, network_header), number(3, offset), number(4, length)]),
            compare(test, prefix),
            expression(b"meta\0", &[number(1, 1), number(2, transport_protocol)]),
            compare(equal, &[tcp]),
            load(1, &octets(listener.ip())),
            load(2, &listener.port().to_be_bytes()),
            expression(b"tproxy\0", &[number(1, family.into()), number(2, 1), number(3, 2)]),
        ];
        request(new_rule, flags, &[attribute(2, NAME), nested(4, &expressions)])
    };
    // The offsets are those of the destination in each family's header.
    let rules = match listener.ip() {
        IpAddr::V4(_) => [rule(16, equal, &PREFIX, 0), rule(16, unequal, &[127], ACKNOWLEDGE)].concat(),
        IpAddr::V6(_) => rule(24, unequal, &Ipv6Addr::LOCALHOST.octets(), ACKNOWLEDGE),
    };
    let prerouting = nested(4, &[number(1, 0), number(2, 0)]);
    let batch = [
        message(BEGIN, REQUEST, &[vec![0, 0, 0, NFTABLES]]),
        request(new_table, 0, &[]),
        request(new_chain, 0, &[attribute(3, NAME), prerouting, attribute(7, b"filter\0")]),
        rules,
        message(END, REQUEST, &[vec![0, 0, 0, NFTABLES]]),
    ];
    send(supervisor, NETLINK_NETFILTER, &batch.concat())
}

/// The first answer is the first error, or else the acknowledgement of the last message.
fn send(supervisor: &dyn Supervisor, protocol: i32, messages: &[u8]) -> io::Result<()> {
    let socket =
        supervisor.socket(AddressFamily::NETLINK.as_raw().into(), SocketType::RAW.as_raw() as i32, protocol)?;
    // With an explicit address the kernel checks the rights of the sender, not those of PID 1, which made the socket.
    rustix::net::sendto(&socket, messages, SendFlags::empty(), &SocketAddrNetlink::new(0, 0))?;
    let mut answer = [0; 20];
    rustix::net::recv(&socket, &mut answer, RecvFlags::DONTWAIT)?;
    match i32::from_ne_bytes([answer[16], answer[17], answer[18], answer[19]]) {
        0 => Ok(()),
        error => Err(io::Error::from_raw_os_error(-error)),
    }
}

fn message(kind: u16, flags: u16, parts: &[Vec<u8>]) -> Vec<u8> {
    let body = parts.concat();
    [&(16 + body.len() as u32).to_ne_bytes()[..], &kind.to_ne_bytes(), &flags.to_ne_bytes(), &[0; 8], &body].concat()
}

fn attribute(kind: u16, value: &[u8]) -> Vec<u8> {
    let mut bytes = [&(4 + value.len() as u16).to_ne_bytes(), &kind.to_ne_bytes(), value].concat();
    bytes.resize(bytes.len().next_multiple_of(4), 0);
    bytes
}

fn nested(kind: u16, attributes: &[Vec<u8>]) -> Vec<u8> {
    attribute(kind | 0x8000, &attributes.concat())
}

fn number(kind: u16, value: u32) -> Vec<u8> {
    attribute(kind, &value.to_be_bytes())
}

fn family(address: IpAddr) -> u8 {
    if address.is_ipv4() { AddressFamily::INET } else { AddressFamily::INET6 }.as_raw() as u8
}

fn octets(address: IpAddr) -> Vec<u8> {
    match address {
        IpAddr::V4(address) => address.octets().to_vec(),
        IpAddr::V6(address) => address.octets().to_vec(),
    }
}
