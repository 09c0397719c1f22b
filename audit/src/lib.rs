//! The audit log: JSON Lines under a keyed hash chain, shared by any number of processes.
//!
//! A log is a folder. Each of its files is named for its first record, and `head` says where the chain ends.

mod chain;
mod export;
mod files;
mod head;
mod reader;
mod record;
mod repeats;
mod summary;
#[cfg(test)]
mod tests;
mod verify;
mod writer;

pub use chain::ChainKey;
pub use reader::{Filter, Log};
pub use record::{Event, Outcome, Record};
pub use summary::{Counter, Summary};
pub use verify::{Fault, Problem, Verdict};
pub use writer::{Settings, Writer};

/// The log's folder in the state folder.
const FOLDER: &str = "audit";
