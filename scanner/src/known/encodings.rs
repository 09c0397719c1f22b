//! The ways in which ordinary tools write a value.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::bytes::URL_SAFE;

/// A shorter encoded form would turn up by chance.
const SHORTEST: usize = 7;
/// These could end a string in some language, or make code of it.
pub const CODE_MARKS: &[u8] = b"'\"`\\$;(){}\n";

/// What a spelling leaves out.
#[derive(Clone, Copy, Default)]
pub(super) struct Edges {
    /// The base64 digit before it holds some bits of the value.
    pub before: bool,
    /// The same for the digit after it.
    pub after: bool,
}

/// The value itself, and as URLs, JSON, XML and shells escape it.
pub(super) fn escaped(value: &str) -> Vec<String> {
    const FORM: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
    const STRICT: &AsciiSet = &FORM.remove(b'~');
    const PATH: &AsciiSet = &STRICT.remove(b'/');
    const SCRIPT: &AsciiSet = &STRICT.remove(b'!').remove(b'*').remove(b'\'').remove(b'(').remove(b')');
    const BROWSER: &AsciiSet = &FORM.remove(b'*');

    let mut spellings = vec![value.to_owned()];
    if value.bytes().all(|byte| URL_SAFE.has(byte) || byte == b'.') {
        return spellings;
    }
    // A vault can hold a million values, so spellings that cannot differ are not made.
    let sets = [STRICT, PATH, SCRIPT, BROWSER];
    for set in &sets[..if value.bytes().any(|byte| b"~/!*'()".contains(&byte)) { sets.len() } else { 1 }] {
        let encoded: String = utf8_percent_encode(value, set).collect();
        if value.bytes().any(|byte| !URL_SAFE.has(byte) && !b". @".contains(&byte)) {
            let lower = utf8_percent_encode(value, set).map(|piece| match piece.starts_with('%') {
                true => piece.to_ascii_lowercase(),
                false => piece.to_owned(),
            });
            spellings.push(lower.collect());
        }
        spellings.extend(value.contains(' ').then(|| encoded.replace("%20", "+")));
        spellings.push(encoded);
    }
    if value.bytes().any(|byte| !(b' '..=b'~').contains(&byte) || b"\"\\/<>&'".contains(&byte)) {
        let plain = json(value, |_| false);
        let ascii = json(value, |c| !c.is_ascii());
        spellings.extend([json(value, |c| "<>&".contains(c)), json(&plain, |_| false), ascii.replace('/', "\\/")]);
        let markup = value.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        spellings.extend([plain, ascii, markup.replace('"', "&quot;"), markup, value.replace('\'', "'\\''")]);
    }
    // A traceback quotes the line that a value was restored in.
    spellings.extend(String::from_utf8(in_code(value.as_bytes())));
    spellings.sort_unstable();
    spellings.dedup();
    spellings
}

/// A value as it is restored in Python or R code. Both read `\u0027` in a string, and refuse it anywhere else.
pub fn in_code(value: &[u8]) -> Vec<u8> {
    let mut code = Vec::with_capacity(value.len());
    for &byte in value {
        match CODE_MARKS.contains(&byte) {
            true => code.extend(format!("\\u{byte:04x}").bytes()),
            false => code.push(byte),
        }
    }
    code
}

/// The inside of a JSON string, with `\u` for the characters that a writer `prefers` so.
fn json(value: &str, prefers: impl Fn(char) -> bool) -> String {
    let quoted = serde_json::Value::from(value).to_string();
    let mut text = String::with_capacity(quoted.len());
    for c in quoted[1..quoted.len() - 1].chars() {
        if prefers(c) {
            text.extend(c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")));
        } else {
            text.push(c);
        }
    }
    text
}

/// Passes `add` the value in hexadecimal, and in base64 at each of its three alignments.
pub(super) fn encoded(value: &[u8], mut add: impl FnMut(&[u8], Edges)) {
    let mut add = |spelling: &[u8], edges| (spelling.len() >= SHORTEST).then(|| add(spelling, edges));
    let mut digits = hex::encode(value);
    add(digits.as_bytes(), Edges::default());
    if digits.bytes().any(|digit| digit.is_ascii_lowercase()) {
        digits.make_ascii_uppercase();
        add(digits.as_bytes(), Edges::default());
    }
    let padded = [&[0, 0], value].concat();
    for lead in 0..3 {
        digits.clear();
        STANDARD_NO_PAD.encode_string(&padded[2 - lead..], &mut digits);
        let bits = (lead + value.len()) * 8;
        let own = digits.get((lead * 8).div_ceil(6)..bits / 6).unwrap_or_default();
        let edges = Edges { before: lead > 0, after: !bits.is_multiple_of(6) };
        add(own.as_bytes(), edges);
        if own.contains(['+', '/']) {
            add(own.replace('+', "-").replace('/', "_").as_bytes(), edges);
        }
    }
}
