//! The loopback addresses that stand for names.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv4Addr};

use crate::limits;

/// The first two octets of each.
pub const PREFIX: [u8; 2] = [127, 77];
const FIRST: u32 = Ipv4Addr::new(PREFIX[0], PREFIX[1], 0, 1).to_bits();

/// Once it is full, the oldest name gives up its address.
#[derive(Default)]
pub struct Names {
    spellings: Vec<String>,
    /// By the name in lower case.
    places: HashMap<String, usize>,
    next: usize,
}

impl Names {
    pub fn address(&mut self, spelling: &str) -> Ipv4Addr {
        let name = spelling.to_ascii_lowercase();
        let place = self.places.get(&name).copied().unwrap_or_else(|| {
            let place = self.next;
            self.next = (place + 1) % limits::NAMES;
            match self.spellings.get_mut(place) {
                Some(old) => {
                    self.places.remove(&old.to_ascii_lowercase());
                    *old = spelling.to_owned();
                }
                None => self.spellings.push(spelling.to_owned()),
            }
            self.places.insert(name, place);
            place
        });
        Ipv4Addr::from_bits(FIRST + place as u32)
    }

    pub fn spelling(&self, address: IpAddr) -> Option<String> {
        let IpAddr::V4(address) = address else { return None };
        self.spellings.get(address.to_bits().checked_sub(FIRST)? as usize).cloned()
    }
}
