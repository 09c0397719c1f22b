//! The sandbox's only network interface.

use std::io;
use std::os::fd::{AsRawFd, OwnedFd};

use rustix::net::{AddressFamily, SocketFlags, SocketType, socket_with};

use crate::error::checked;

/// Brings `lo` up, and returns a UDP and a TCP socket for the supervisor's resolver and proxy.
pub fn bring_up() -> io::Result<[OwnedFd; 2]> {
    let open = |kind| socket_with(AddressFamily::INET, kind, SocketFlags::CLOEXEC, None);
    let (datagram, stream) = (open(SocketType::DGRAM)?, open(SocketType::STREAM)?);
    let mut name = [0; libc::IFNAMSIZ];
    name[..2].copy_from_slice(&[b'l' as libc::c_char, b'o' as libc::c_char]);
    let flags = libc::__c_anonymous_ifr_ifru { ifru_flags: (libc::IFF_UP | libc::IFF_LOOPBACK) as libc::c_short };
    let request = libc::ifreq { ifr_name: name, ifr_ifru: flags };
    // SAFETY: SIOCSIFFLAGS reads one `ifreq`, which outlives the call.
    checked(unsafe { libc::ioctl(datagram.as_raw_fd(), libc::SIOCSIFFLAGS as _, &raw const request) })?;
    Ok([datagram, stream])
}
