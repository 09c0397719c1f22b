//! Keys that are written as a list of bytes.

use std::ops::Range;

use super::name::Strength;
use crate::bytes::{self, BLANK, HEX, Set, WORD};
use crate::placeholder;
use crate::search::Search;

const LENGTHS: [usize; 5] = [16, 20, 24, 32, 64];

/// Tries the declaration of `name`, as in `AES_KEY[16] = { 0x1f, …` or `hmacKey = new Bytes([31, …`.
pub(super) fn after_name(search: &mut Search, name: Range<usize>) {
    static TYPE: Set = WORD.with(b" :;&[]<>.(){!");
    static BETWEEN: Set = BLANK.with(b"\r\n,");
    static LITERAL: Set = HEX.with(b"x-");
    let text = search.text;
    let equals = TYPE.end(text, name.end, 24);
    // Test vectors have weaker names.
    let names_a_key =
        || Strength::of(&text[name.clone()]) >= Strength::Token || bytes::begins(&text[name.clone()], "hmac");
    if bytes::at(text, equals) != b'=' || !names_a_key() || placeholder::occurs_in(&text[name.end..equals]) {
        return;
    }
    let lead = &text[equals + 1..TYPE.end(text, equals + 1, 32)];
    let Some(opener) = lead.iter().rposition(|byte| b"[{(".contains(byte)) else { return };
    let start = BETWEEN.end(text, equals + opener + 2, 32);
    let (mut at, mut last, mut items) = (start, start, Vec::new());
    while items.len() <= 64 && matches!(bytes::at(text, at), b'0'..=b'9' | b'-') {
        last = LITERAL.end(text, at, 4);
        items.push(&text[at..last]);
        at = BETWEEN.end(text, last, 32);
    }
    search.read(start, at);
    // A table counts up, or repeats itself.
    let falls = items.windows(2).filter(|pair| (pair[0].len(), pair[0]) > (pair[1].len(), pair[1])).count();
    let is_key = b"]})".contains(&bytes::at(text, at))
        && LENGTHS.contains(&items.len())
        && (items.len() / 4..=items.len() * 3 / 4).contains(&falls);
    if is_key {
        search.value("credential", start..last);
    }
}
