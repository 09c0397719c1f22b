//! Tells the passwords that people make up from the names that programmers do. Both mix words and digits.

use super::lexicon::{self, Role};
use super::name::NAME;
use super::randomness::{has_both_cases, is_random, score};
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
        return count(&DIGIT) > 0 && value.iter().any(|byte| b"!#%^".contains(byte))
            || is_two_words_and_a_number(value);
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

/// Stricter, for a value with nothing but its looks to tie it to a word for a password.
pub(super) fn stands_out(value: &[u8]) -> bool {
    let has_digit = value.iter().any(u8::is_ascii_digit);
    let digits = value.len() - DIGIT.start(value, value.len(), 8);
    let stem = &value[..value.len() - digits];
    let word = stem.strip_suffix(b"_").filter(|word| has_both_cases(word)).unwrap_or(stem);
    let is_numbered =
        (2..=4).contains(&digits) && word.len() >= 4 && LETTER.all(word) && LOWER.has(word[word.len() - 1]);
    let is_generated = has_both_cases(value) && is_random(value) && !value.contains(&b'_');
    // `ann@host-2`.
    let is_login = matches!(value[LOWER.end(value, 0, 32)..], [b'@', b'a'..=b'z', ..]) && !has_both_cases(value);
    let is_typed = is_marked(value) && (has_digit || is_generated) && value[0] != b'$' && !is_login;
    is_styled(value) && (is_typed || is_numbered || is_two_words_and_a_number(value))
        || is_generated
            && TYPED.all(value)
            && !value.contains(&b'.')
            && (has_digit || score(value) >= value.len() as i32)
}

/// `tiger.Maple77`, which no one would call a field.
pub(super) fn is_two_words_and_a_number(value: &[u8]) -> bool {
    let stem = &value[..DIGIT.start(value, value.len(), 4)];
    let mut words = stem.split(|&byte| byte == b'.');
    let is_word = |word: &[u8]| word.len() >= 3 && LOWER.all(&word[1..]) && LETTER.has(word[0]);
    value.len() - stem.len() >= 2 && words.clone().count() == 2 && words.all(is_word) && !is_technical(value)
}

/// Three words or more that a generator has joined, none of which a programmer would use in the name of a secret.
pub(super) fn is_joined_passphrase(value: &[u8]) -> bool {
    let words = value[..DIGIT.start(value, value.len(), 4)].split(|&byte| byte == b'-');
    let is_word = |word: &[u8]| word.len() >= 4 && LETTER.all(word);
    let is_term = |word| {
        lexicon::names_secrets(word) || matches!(lexicon::role(word), Role::Qualifier | Role::Label | Role::Filler)
    };
    value.len() >= 16 && words.clone().count() >= 3 && words.clone().all(|word| is_word(word) && !is_term(word))
}

/// Whether it has a character that no name has. A first one may be a sigil.
pub(super) fn is_marked(value: &[u8]) -> bool {
    value.iter().skip(1).any(|&byte| MARK.has(byte))
}

/// Whether it has a character that hardly an expression has either, or a number that hardly a variable does.
pub(super) fn is_no_code(value: &[u8]) -> bool {
    value.iter().skip(1).any(|byte| b"!@#^".contains(byte))
        || is_two_words_and_a_number(value)
        || bytes::ALNUM.all(value) && value.len() - DIGIT.start(value, value.len(), 4) == 4
}

/// `scram-sha-256`, `Uint8Array`, `stage2_output`.
pub(super) fn is_technical(value: &[u8]) -> bool {
    const NUMBERED: &str = "sha md aes des utf base int uint float secp ed x rfc iso cp win http oauth ipv rsa hs rs es \
        pbkdf argon chacha latin curve blake pkcs tls ssl v b stage step phase level python ascii crc amd arm bug";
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
