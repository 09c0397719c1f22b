//! The audit log: JSON Lines under a keyed hash chain, shared by any number of processes.
//!
//! A log is a folder. Each of its files is named for its first record, and `head` says where the chain ends.

mod chain;
mod files;
mod head;
mod record;
mod repeats;
mod writer;

pub use chain::ChainKey;
pub use record::{Event, Outcome, Record};
pub use writer::{Settings, Writer};

/// The log's folder in the state folder.
const FOLDER: &str = "audit";
