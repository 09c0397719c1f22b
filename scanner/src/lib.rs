//! Finds secrets and personal data in bytes, and replaces them in a stream. No I/O happens here.
//!
//! ```
//! use std::sync::Arc;
//! use cordon_scanner::{Finding, Redactor, Scanner, Settings};
//!
//! let mut redactor = Redactor::new(Arc::new(Scanner::new(Settings::default())));
//! let mut placeholders = |finding: &Finding, _value: &[u8]| Ok(format!("<{}>", finding.rule));
//! let mut out = Vec::new();
//! redactor.push(b"postgres://app:", &mut placeholders, &mut out)?;
//! redactor.push(b"vR7wq2Lm@db/shop", &mut placeholders, &mut out)?;
//! redactor.finish(&mut placeholders, &mut out)?;
//! assert_eq!(out, b"postgres://app:<url_password>@db/shop");
//! # Ok::<(), cordon_scanner::Error>(())
//! ```

pub mod known;
pub mod personal;
pub mod restore;
pub mod terms;

mod bytes;
mod detector;
mod finding;
mod letters;
mod pattern;
mod placeholder;
mod redactor;
mod scanner;
mod search;
mod secrets;
mod settings;
mod stream;
#[cfg(test)]
mod testing;
mod window;
mod wrapped;

pub use detector::Detector;
pub use finding::{Category, Finding, Validation};
pub use pattern::{Allowlist, Pattern};
pub use redactor::{Error, Pause, PlaceholderError, Placeholders, Redactor};
pub use scanner::Scanner;
pub use settings::{Level, Settings};
