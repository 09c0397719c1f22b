//! Catches connections from clients that know of no proxy.
//!
//! Each allowed name gets a loopback address, and each allowed range a local route. One nftables rule in the sandbox's
//! namespace then hands connections to any port of those addresses to one listener. On a kernel without `nft_tproxy`,
//! each address gets listeners of its own instead, on the ports that are likely to be wanted.

mod names;
mod netlink;

use std::collections::HashSet;
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;

use cordon_policy::network::{Host, IpNet};

use self::names::Names;
use crate::doors::{self, Door};
use crate::gate::{Gate, locked};
use crate::{Decision, Event, RESOLVER, Via};

const USUAL_PORTS: [u16; 3] = [22, 80, 443];
const MAX_LISTENERS: usize = 256;

#[derive(Default)]
pub struct State {
    pub names: Names,
    routes: HashSet<IpNet>,
    /// For IPv4 and IPv6, whether the rule is in place. `None` until it has been tried.
    diverted: [Option<bool>; 2],
    listeners: HashSet<SocketAddr>,
}

/// The address at which the sandbox reaches `host`.
pub fn catch_name(gate: &Arc<Gate>, host: &Host, spelling: &str) -> Ipv4Addr {
    let mut state = locked(&gate.transparent);
    let address = state.names.address(spelling);
    state.catch(gate, address.into(), host);
    address
}

pub fn catch_range(gate: &Arc<Gate>, range: IpNet, port: Option<u16>) {
    let mut state = locked(&gate.transparent);
    // A route outlives its rule: the policy is checked for each connection.
    if state.routes.insert(range)
        && let Err(error) = netlink::route_locally(&*gate.supervisor, range)
        && range.addr().is_ipv4()
    {
        let notice = format!("only clients that use the proxy variables can reach {range}: {error}");
        gate.report(Event::new(range.to_string(), port, Via::Direct, Decision::Fail).because("cannot-route", notice));
    }
    if range.prefix_len() == range.max_prefix_len() {
        state.catch(gate, range.addr(), &range.addr().into());
    } else {
        state.divert(gate, range.addr().is_ipv6());
    }
}

impl State {
    fn catch(&mut self, gate: &Arc<Gate>, address: IpAddr, host: &Host) {
        if self.divert(gate, address.is_ipv6()) {
            return;
        }
        let (mut ports, any) = gate.network().ports_of(host);
        ports.extend(USUAL_PORTS.iter().filter(|_| any));
        for address in ports.into_iter().map(|port| SocketAddr::new(address, port)) {
            if self.listeners.len() < MAX_LISTENERS && !self.listeners.contains(&address) {
                match doors::open(gate, address, Door::Direct) {
                    Ok(_) => drop(self.listeners.insert(address)),
                    Err(error) => gate.report(Event::closed_door(address, Door::Direct, &error)),
                }
            }
        }
    }

    fn divert(&mut self, gate: &Arc<Gate>, ipv6: bool) -> bool {
        *self.diverted[usize::from(ipv6)].get_or_insert_with(|| divert(gate, ipv6).is_ok())
    }
}

fn divert(gate: &Arc<Gate>, ipv6: bool) -> io::Result<()> {
    let address = SocketAddr::new(if ipv6 { Ipv6Addr::LOCALHOST.into() } else { IpAddr::V4(*RESOLVER.ip()) }, 0);
    let listener = gate.inside_socket(address)?;
    // A connection that it accepts keeps, as its own address, the one that the client dialled.
    if ipv6 { listener.set_ip_transparent_v6(true) } else { listener.set_ip_transparent_v4(true) }?;
    listener.bind(&address.into())?;
    listener.listen(doors::BACKLOG)?;
    netlink::divert(&*gate.supervisor, listener.local_addr()?.as_socket().ok_or(io::ErrorKind::InvalidData)?)?;
    doors::serve(gate, listener, Door::Direct).map(drop)
}
