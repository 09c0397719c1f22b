//! Damages a stored file as a fuzzer's input says.

use std::fs;
use std::path::Path;

/// A place counted from the end, how many bytes to take out there, and what to put in.
pub type Edit<'a> = (u16, u8, &'a [u8]);

pub fn damage(path: &Path, edits: &[Edit]) {
    let mut bytes = fs::read(path).unwrap();
    for &(back, length, new) in edits {
        let start = bytes.len() - usize::from(back) % (bytes.len() + 1);
        bytes.splice(start..bytes.len().min(start + usize::from(length)), new.iter().copied());
    }
    fs::write(path, &bytes).unwrap();
}
