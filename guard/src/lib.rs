//! Configuration, rules, scanner, vault and audit log, joined once for every way into Cordon.

pub mod context;
pub mod decide;
pub mod grants;
pub mod known;
mod parsed;
pub mod pause;
pub mod record;
pub mod redaction;

pub use context::{Context, Options, Stance};
