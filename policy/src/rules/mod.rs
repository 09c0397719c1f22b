//! Decides about a tool call before it runs.
//!
//! A [`Call`] is broken into steps: the tool's own use of paths and URLs, and each command of a script. Every step,
//! and every path and URL in it, gets the answer of the first rule that matches, and the strictest answer is the
//! call's. So a rule that allows one part of a call never lets another part through.

mod address;
mod baseline;
mod call;
mod conditions;
mod paths;
mod set;
mod shell;
mod step;
#[cfg(test)]
mod tests;
mod tool;

pub use self::baseline::{Facts, Reach, Secret};
pub use self::call::{Call, MAX_CALL_BYTES};
pub use self::paths::Places;
pub use self::set::{HiddenPattern, Judgement, RuleSet, Verdict};
pub use self::shell::{quote, simple_commands};
pub use self::tool::ToolKind;
