//! Address classes: which addresses are on the internet, and which need a rule that names them.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::IpNet;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AddressClass {
    Public,
    Private,
    Loopback,
    /// Cloud metadata services live here.
    LinkLocal,
    /// Unspecified, multicast or unassigned.
    Reserved,
}

const fn v4(octets: [u8; 4], prefix: u8) -> IpNet {
    IpNet::new_assert(IpAddr::V4(Ipv4Addr::from_octets(octets)), prefix)
}

const fn v6(first: u16, second: u16, prefix: u8) -> IpNet {
    IpNet::new_assert(IpAddr::V6(Ipv6Addr::new(first, second, 0, 0, 0, 0, 0, 0)), prefix)
}

pub(super) const ALL_V4: IpNet = v4([0, 0, 0, 0], 0);
pub(super) const GLOBAL_V6: IpNet = v6(0x2000, 0, 3);
const NAT64: IpNet = v6(0x64, 0xff9b, 96);
const SIX_TO_FOUR: IpNet = v6(0x2002, 0, 16);

/// The first block that holds an address gives its class.
const BLOCKS: &[(IpNet, AddressClass)] = &[
    (v4([0, 0, 0, 0], 8), AddressClass::Reserved),
    (v4([10, 0, 0, 0], 8), AddressClass::Private),
    // Carrier NAT, which overlay networks and one cloud's metadata service also use.
    (v4([100, 64, 0, 0], 10), AddressClass::Private),
    (v4([127, 0, 0, 0], 8), AddressClass::Loopback),
    // Azure's host agent: a public number that never leaves the machine.
    (v4([168, 63, 129, 16], 32), AddressClass::LinkLocal),
    (v4([169, 254, 0, 0], 16), AddressClass::LinkLocal),
    (v4([172, 16, 0, 0], 12), AddressClass::Private),
    (v4([192, 0, 0, 0], 24), AddressClass::Private),
    (v4([192, 168, 0, 0], 16), AddressClass::Private),
    (v4([198, 18, 0, 0], 15), AddressClass::Private),
    (v4([224, 0, 0, 0], 4), AddressClass::Reserved),
    (v4([240, 0, 0, 0], 4), AddressClass::Reserved),
    (ALL_V4, AddressClass::Public),
    (IpNet::new_assert(IpAddr::V6(Ipv6Addr::LOCALHOST), 128), AddressClass::Loopback),
    // Teredo, which tunnels to an IPv4 address of the sender's choice.
    (v6(0x2001, 0, 32), AddressClass::Reserved),
    (GLOBAL_V6, AddressClass::Public),
    (v6(0xfc00, 0, 7), AddressClass::Private),
    (v6(0xfe80, 0, 10), AddressClass::LinkLocal),
    (v6(0xfec0, 0, 10), AddressClass::Private),
];

impl AddressClass {
    pub fn of(address: IpAddr) -> Self {
        block_of(unwrapped(address)).1
    }
}

impl fmt::Display for AddressClass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Public => "public",
            Self::Private => "private",
            Self::Loopback => "loopback",
            Self::LinkLocal => "link-local",
            Self::Reserved => "reserved",
        })
    }
}

fn block_of(address: IpAddr) -> (IpNet, AddressClass) {
    let block = BLOCKS.iter().find(|(block, _)| block.contains(&address));
    block.copied().unwrap_or((address.into(), AddressClass::Reserved))
}

/// The IPv4 address that a mapped, NAT64 or 6to4 address leads to; any other address as it is.
fn unwrapped(address: IpAddr) -> IpAddr {
    match address {
        IpAddr::V6(v6) if NAT64.contains(&address) => Ipv4Addr::from_bits(v6.to_bits() as u32).into(),
        IpAddr::V6(v6) if SIX_TO_FOUR.contains(&address) => Ipv4Addr::from_bits((v6.to_bits() >> 80) as u32).into(),
        _ => address.to_canonical(),
    }
}

/// Whether `range` holds `address`, in any of its spellings.
pub(super) fn holds(range: &IpNet, address: IpAddr) -> bool {
    range.contains(&address) || range.contains(&unwrapped(address))
}

/// Whether `range` was written with `address` in mind. `0.0.0.0/0` holds every private address, and names none.
pub(super) fn names(range: &IpNet, address: IpAddr) -> bool {
    let (block, class) = block_of(unwrapped(address));
    let exact = *range == IpNet::from(address);
    holds(range, address) && (class == AddressClass::Public || exact || block.contains(range))
}
