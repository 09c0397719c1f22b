//! Tells the passwords that people make up from the names that programmers do. Both mix words and digits.

use super::lexicon;
use super::name::NAME;
use super::randomness::{has_both_cases, is_random};
use crate::bytes::{self, DIGIT, LETTER, LOWER, Set};

static MARK: Set = Set::of(b"!@#$%^&*+?~");
static SPELT: Set = NAME.with(b"#");
static TYPED: Set = NAME.with(b"!@#$%^&*+?~");

/// Whether `value` looks like a password by itself: `Winter24!`, `tiger2165`, `dr4g0n_fly`.
pub(super) fn is_styled(value: &[u8]) -> bool {
    let count = |set: &Set| value.iter().filter(|&&byte| set.has(byte)).count();
    if !(6..=64).contains(&value.len()) || !TYPED.all(value) || count(&LETTER) < 3 || is_technical(value) {
        return false;
    }
    if value[0] == b'#' && bytes::HEX.all(&value[1..]) {
        // A colour.
        return false;
    }
    if value.contains(&b'.') {
        // An address, a file or a version, unless a mark says otherwise.
        return count(&DIGIT) > 0 && value.iter().any(|byte| b"!#%^".contains(byte));
    }
    let is_leet = || value.array_windows().any(|&[a, b, c]| LETTER.has(a) && DIGIT.has(b) && LOWER.has(c));
    let is_numbered =
        || count(&DIGIT) >= 2 && !value.contains(&b'-') && (has_both_cases(value) || !value.contains(&b'_'));
    match count(&DIGIT) {
        0 => has_both_cases(value) && (is_marked(&value[..value.len() - 1]) || LETTER.all(value) && is_random(value)),
        _ => {
            is_marked(value)
                || has_both_cases(value) && is_random(value)
                || !value.contains(&b'-') && is_leet()
                || is_numbered()
        }
    }
}

/// Whether it has a character that no name has. A first one may be a sigil.
pub(super) fn is_marked(value: &[u8]) -> bool {
    value.iter().skip(1).any(|&byte| MARK.has(byte))
}

/// Whether it has a character that hardly an expression has either, or a number that hardly a variable does.
pub(super) fn is_no_code(value: &[u8]) -> bool {
    value.iter().skip(1).any(|byte| b"!@#^".contains(byte))
        || bytes::ALNUM.all(value) && value.len() - DIGIT.start(value, value.len(), 4) == 4
}

/// `scram-sha-256`, `Uint8Array`, `stage2_output`.
pub(super) fn is_technical(value: &[u8]) -> bool {
    const NUMBERED: &str = "sha md aes des utf base int uint float secp ed x rfc iso cp win http oauth ipv rsa hs rs es \
        pbkdf argon chacha latin curve blake pkcs tls ssl v b stage step phase level python ascii crc amd arm";
    let is_numbered = |(at, word): (usize, &[u8])| {
        let end = at + word.len();
        let number = end + usize::from(b"-_#".contains(&bytes::at(value, end)));
        let is_whole = word.len() > 2 || !DIGIT.has(bytes::before(value, at)) && (word.len() > 1 || LOWER.has(word[0]));
        is_whole && DIGIT.has(bytes::at(value, number)) && lexicon::is_among!(word, NUMBERED)
    };
    SPELT.all(value)
        && lexicon::words(value).any(is_numbered)
        && !value.ends_with(b"#")
        && (value.len() < 8 || !is_random(value))
}
