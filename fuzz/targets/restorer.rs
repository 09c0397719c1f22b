//! Any cutting gives the same output, nothing else changes, and JSON stays JSON.
#![no_main]

use cordon_scanner::restore::{Placeholder, Restorer, Target, placeholders, restore};
use serde_json::Value;

fn vault(placeholder: &Placeholder) -> Option<Vec<u8>> {
    (!matches!(placeholder, Placeholder::Numbered { number: 2.., .. })).then(|| "A \"B\" O'C $d `e` \\\n".into())
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [target, cut, text @ ..] = input else { return };
    let target = [Target::Text, Target::Json, Target::Shell][usize::from(target % 3)];
    let (whole, counts) = restore(text, target, vault);

    let (mut restorer, mut out) = (Restorer::new(target), Vec::new());
    text.chunks(1 + usize::from(cut % 16)).for_each(|piece| restorer.push(piece, &mut out, vault));
    restorer.finish(&mut out, vault);
    assert_eq!((out.escape_ascii().to_string(), restorer.counts()), (whole.escape_ascii().to_string(), counts));

    assert_eq!(restore(text, target, |_| None).0, text);
    assert!(placeholders(text, target).iter().all(|found| found.range.end <= text.len()));
    if target == Target::Json && serde_json::from_slice::<Value>(text).is_ok() {
        serde_json::from_slice::<Value>(&whole).unwrap();
    }
});
