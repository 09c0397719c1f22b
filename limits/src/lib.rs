//! Holds a sandbox's whole process tree to its limits, and measures it.
//!
//! An [`Enclosure`] is the cgroup that PID 1 is born in: one that Cordon makes, or a transient systemd scope. A run
//! that asks for no limit has none, and costs nothing here.

mod caps;
mod cgroup;
mod direct;
mod enclosure;
mod gauge;
pub mod scope;

pub use caps::Resource;
pub use enclosure::{Enclosure, Error, Mechanism};
pub use gauge::Gauge;
