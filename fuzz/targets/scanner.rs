//! Any cutting of a stream gives the same output, and redacting twice changes nothing.
#![no_main]

use std::sync::{Arc, LazyLock};

use cordon_scanner::known::{self, KnownValue};
use cordon_scanner::terms::{Builder, Kind, RowCap};
use cordon_scanner::{Finding, Level, Pause, Redactor, Scanner, Settings};

static SCANNERS: LazyLock<[Arc<Scanner>; 2]> = LazyLock::new(|| {
    let mut terms = Builder::new(Kind::DataSet, vec!["id".into()]);
    for term in ["AB-1001", "Ann Lee", "张伟", "4711"] {
        terms.add(term);
    }
    let known = vec![KnownValue { name: "KNOWN".into(), value: "plain-known-words".into() }];
    let personal =
        Settings { detectors: vec![Arc::new(terms.finish().into_index())], ..Settings::at(Level::Aggressive) };
    [personal, Settings { known, ..Settings::default() }].map(|settings| Arc::new(Scanner::new(settings)))
});

fn redact(scanner: &Arc<Scanner>, text: &[u8], size: usize, pause: Option<Pause>) -> Vec<u8> {
    let (mut redactor, mut out) = (Redactor::new(scanner.clone()).allowing_binary(), Vec::new());
    let mut placeholder = |finding: &Finding, _: &[u8]| Ok(format!("[SECRET:{}:0]", finding.rule));
    for piece in text.chunks(size) {
        redactor.push(piece, &mut placeholder, &mut out).unwrap();
        pause.inspect(|&pause| redactor.pause(pause, &mut placeholder, &mut out).unwrap());
    }
    redactor.finish(&mut placeholder, &mut out).unwrap();
    out
}

fn cap(text: &[u8], size: usize) -> Vec<u8> {
    let (mut cap, mut out) = (RowCap::new(1, &["id".to_owned(), "name".to_owned()]), Vec::new());
    text.chunks(size).for_each(|piece| cap.push(piece, &mut out));
    cap.finish(&mut out);
    out
}

#[track_caller]
fn assert_same(left: &[u8], right: &[u8], what: &str) {
    assert!(left == right, "{what}:\n{}\n{}", left.escape_ascii(), right.escape_ascii());
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [settings, cut, text @ ..] = input else { return };
    let (scanner, size) = (&SCANNERS[usize::from(settings % 2)], 1 + usize::from(cut % 16) + text.len() / 32);
    let whole = redact(scanner, text, usize::MAX, None);
    assert_same(&redact(scanner, text, size, Some(Pause::Pipe)), &whole, "in pieces");
    assert_same(&redact(scanner, &whole, usize::MAX, None), &whole, "twice");
    redact(scanner, text, size, Some(Pause::Terminal));
    assert_same(&cap(text, size), &cap(text, usize::MAX), "the cap in pieces");
    known::from_file([".env", ".netrc", ".pgpass"][usize::from(cut % 3)], text);
    known::holds_credential(text);
    known::without_credentials(text);
});
