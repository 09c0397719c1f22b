//! Carries out a [`Plan`]. The shim decides nothing.
//!
//! [`Nascent::start`] clones PID 1 into new namespaces, and [`Nascent::build`] hands it the plan. `init::set_up`
//! reads top to bottom as the order in which the sandbox is built. PID 1 confines itself once, and every command is
//! its child.

mod birth;
pub mod channel;
mod cover;
mod error;
mod identity;
mod init;
mod landlock;
mod leader;
#[cfg(all(target_env = "gnu", target_feature = "crt-static"))]
pub mod lookups;
mod loopback;
mod mount;
mod overlay;
mod plan;
mod privilege;
pub mod process;
mod protocol;
mod root;
mod sandbox;
mod seccomp;
mod spawn;

pub use birth::Birthplace;
pub use error::{Error, Stage};
pub use landlock::{MIN_LANDLOCK_ABI, SCOPE_LANDLOCK_ABI, SOCKET_LANDLOCK_ABI, landlock_abi};
pub use plan::*;
pub use protocol::{Command, Event, Exit, Stream};
pub use sandbox::{Nascent, Sandbox, Sockets};
