//! What Cordon keeps on disk. Folders are 0700, files 0600, and each format carries its version.

pub mod keys;
pub mod state;
pub mod terms;
pub mod vault;

pub use state::State;
