//! Turns the configuration, and what is on disk, into a sandbox plan; and checks the workspace afterwards.
//!
//! A [`Scope`] says which host folders a sandbox sees. A [`Lookout`] surveys them, and knows which files to hide or
//! keep read-only. A [`Warden`] keeps one sandbox in step with that, and sweeps up after its commands. [`Layout`] adds
//! the system folders and the private home.

mod authorship;
mod covered;
pub mod environment;
mod explain;
mod files;
mod git;
mod home;
mod index;
mod layout;
mod ledger;
mod lookout;
mod names;
mod patterns;
mod presence;
pub mod quarantine;
mod r;
mod relocation;
mod scope;
pub mod secrets;
mod survey;
mod sweep;
mod system;
mod toolchains;
mod veil;
mod warden;
mod watch;

pub use authorship::Ran;
use cordon_store::state::workspace_folder;
pub use explain::{Explanation, Standing};
pub use layout::Layout;
pub use lookout::{Digest, Lookout};
pub use names::{is_credential_name, may_be_protected};
pub use patterns::Denial;
pub use relocation::Relocation;
pub use scope::Scope;
pub use warden::{WORK_TREE_MARK, Warden};
