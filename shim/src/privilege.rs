//! Gives up capabilities for good.

use rustix::io::Errno;
use rustix::thread::{
    CapabilitySet, CapabilitySets, remove_capability_from_bounding_set, set_capabilities, set_no_new_privs,
};

pub fn drop_all() -> rustix::io::Result<()> {
    set_no_new_privs(true)?;
    // With an empty bounding set, not even user 0 regains anything on exec.
    for bit in 0..u64::BITS {
        match remove_capability_from_bounding_set(CapabilitySet::from_bits_retain(1 << bit)) {
            // Past the kernel's last capability; or, with no user namespace, no right to change the set, in which
            // case `no_new_privs` keeps exec from granting more than the nothing that is left below.
            Err(Errno::INVAL | Errno::PERM) => break,
            dropped => dropped?,
        }
    }
    let none = CapabilitySet::empty();
    set_capabilities(None, CapabilitySets { effective: none, permitted: none, inheritable: none })
}
