//! Decides about a tool call before it runs.

mod call;

pub use self::call::Call;
