//! Dictionary terms and protected data sets.
//!
//! Values become a hash table of fixed-size pages, which a caller can encrypt and then read one at a time, so a
//! million values cost nothing at start-up. Text is matched a token at a time, ignoring case, width and escapes.
//!
//! ```
//! use std::sync::Arc;
//! use cordon_scanner::terms::{Builder, Kind};
//! use cordon_scanner::{Scanner, Settings};
//!
//! let mut builder = Builder::new(Kind::DataSet, Vec::new());
//! builder.add("AB-1001");
//! let settings = Settings { detectors: vec![Arc::new(builder.finish().into_index())], ..Settings::default() };
//! assert_eq!(Scanner::new(settings).find(b"AB-10012 ab-1001")[0].span, 9..16);
//! ```

mod builder;
mod find;
mod index;
mod rows;
mod spelling;
#[cfg(test)]
mod tests;

pub use builder::{Builder, Built, LONGEST_VALUE, Reach};
pub use find::UNREADABLE;
pub use index::{GATE_BYTES, Index, Kind, Layout, PAGE_BYTES, Pages};
pub use rows::{RowCap, withheld_note};
