//! What the secret detectors' tests share. Values are generated, so that no scanner trips over this repository.

use std::sync::Arc;

use crate::bytes::{ALNUM, HEX, Set};
use crate::{Finding, Level, Pause, Redactor, Scanner, Settings};

/// A seeded source of token-shaped text.
pub(crate) struct Generator(pub u64);

impl Generator {
    pub fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % limit
    }

    pub fn text(&mut self, set: &Set, length: usize) -> String {
        let members: Vec<_> = (0..128).filter(|&byte| set.has(byte)).map(char::from).collect();
        (0..length).map(|_| members[self.below(members.len())]).collect()
    }

    pub fn alphanumeric(&mut self, length: usize) -> String {
        self.text(&ALNUM, length)
    }

    pub fn hexadecimal(&mut self, length: usize) -> String {
        self.text(&HEX, length).to_lowercase()
    }

    pub fn github_token(&mut self) -> String {
        format!("ghp_{}", self.alphanumeric(36))
    }

    pub fn private_key(&mut self, label: &str) -> String {
        let lines: String = [64, 64, 64, 64, 26].map(|width| self.text(&crate::bytes::BASE64, width)).join("\n");
        format!("-----BEGIN {label}-----\n{lines}==\n-----END {label}-----")
    }
}

pub(crate) fn placeholder(finding: &Finding, _value: &[u8]) -> Result<String, crate::PlaceholderError> {
    Ok(format!("[SECRET:{}:0]", finding.rule))
}

/// Redacts `pieces`, with a `pause` after each.
pub(crate) fn stream<'a>(
    scanner: &Arc<Scanner>,
    pieces: impl IntoIterator<Item = &'a [u8]>,
    pause: Option<Pause>,
) -> Vec<u8> {
    let (mut redactor, mut out) = (Redactor::new(scanner.clone()).allowing_binary(), Vec::new());
    for piece in pieces {
        redactor.push(piece, &mut placeholder, &mut out).unwrap();
        pause.inspect(|&pause| redactor.pause(pause, &mut placeholder, &mut out).unwrap());
    }
    redactor.finish(&mut placeholder, &mut out).unwrap();
    out
}

/// Redacts `text`, and checks that a byte at a time gives the same, and that a second pass changes nothing.
#[track_caller]
pub(crate) fn redact_with(settings: Settings, text: &str) -> String {
    let scanner = Arc::new(Scanner::new(settings));
    let run =
        |text: &str, size, pause| String::from_utf8(stream(&scanner, text.as_bytes().chunks(size), pause)).unwrap();
    let whole = run(text, usize::MAX, None);
    assert_eq!(run(text, 1, Some(Pause::Pipe)), whole, "a byte at a time");
    assert_eq!(run(&whole, usize::MAX, None), whole, "a second time");
    whole
}

#[track_caller]
pub(crate) fn redact(text: &str) -> String {
    redact_with(Settings::at(Level::Balanced), text)
}
