//! Bounds on what a sandbox can make the supervisor hold or wait for. `docs/network.md` states them.

use std::time::Duration;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

const CONNECTIONS: u64 = 1024;
/// The size of a proxy request, HTTP head or TLS hello.
pub const HEAD: usize = 64 << 10;
pub const HEADERS: usize = 256;
/// The time in which it must arrive.
pub const HEAD_TIME: Duration = Duration::from_secs(10);
/// The largest HTTP body that is held whole, so that its length can change.
pub const HELD_BODY: u64 = 1 << 20;
pub const HELD_BODY_TIME: Duration = Duration::from_secs(60);
/// Resolving and connecting, together.
pub const DIAL_TIME: Duration = Duration::from_secs(30);
/// The silence after which each side is asked whether it is still there.
pub const PROBE_TIME: Duration = Duration::from_secs(75);
/// Lookups that run at once on the host.
pub const LOOKUPS: usize = 16;
/// Names that the resolver remembers.
pub const NAMES: usize = 16384;
/// Failures reported in one second. The rest are counted.
pub const FAILURES: u64 = 100;
/// How long data that an ended sandbox sent may take to leave.
pub const DRAIN_TIME: Duration = Duration::from_secs(2);

/// Raises this process's limit on descriptors, and returns how many connections leave it enough for its other work.
/// Commands descend from PID 1, which keeps the caller's limit.
pub fn connections() -> usize {
    const RESERVED: u64 = 512;
    let maximum = getrlimit(Resource::Nofile).maximum;
    let _ = setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum });
    let descriptors = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
    (descriptors.saturating_sub(RESERVED) / 4).clamp(16, CONNECTIONS) as usize
}
