//! Characters, and the escapes after which a word starts though a letter or digit comes just before it.

use crate::bytes;

/// The character at `at` and its length. Invalid UTF-8 is a one-byte U+FFFD, and beyond the text is a line feed.
#[inline]
pub(crate) fn char_at(text: &[u8], at: usize) -> (char, usize) {
    let first = bytes::at(text, at);
    if first.is_ascii() {
        return (first.into(), 1);
    }
    let (character, length) = bstr::decode_utf8(&text[at..]);
    character.map_or((char::REPLACEMENT_CHARACTER, 1), |character| (character, length))
}

/// The character that ends at `at`, and its length.
#[inline]
pub(crate) fn char_before(text: &[u8], at: usize) -> (char, usize) {
    let last = bytes::before(text, at);
    if last.is_ascii() {
        return (last.into(), 1);
    }
    let (character, length) = bstr::decode_last_utf8(&text[..at]);
    character.map_or((char::REPLACEMENT_CHARACTER, 1), |character| (character, length))
}

pub(crate) fn is_han(character: char) -> bool {
    matches!(character, '\u{3400}'..='\u{9fff}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{323af}')
}

/// Whether this is a letter, or an accent on one, of a script that puts spaces between words.
#[inline]
pub(crate) fn is_letter(character: char) -> bool {
    character.is_ascii_alphabetic()
        || matches!(character, 'À'..='Ö' | 'Ø'..='ö' | 'ø'..='\u{52f}' | '\u{1e00}'..='\u{1fff}')
        || matches!(character, '\u{530}'..='\u{dff}') && character.is_alphabetic()
}

/// The ASCII form of a full-width character, a no-break space or a typographic dash.
#[inline]
pub(crate) fn narrow(character: char) -> char {
    match character {
        '\0'..='\x7f' => character,
        '！'..='～' => char::from((character as u32 - 0xfee0) as u8),
        '\u{a0}' | '\u{2009}' | '\u{202f}' | '\u{3000}' => ' ',
        '‐'..='—' | '−' => '-',
        _ => character,
    }
}

/// The number that `digits` spell in hex.
pub(crate) fn hex(digits: &[u8]) -> Option<u32> {
    digits.iter().try_fold(0, |code, &digit| Some(code << 4 | char::from(digit).to_digit(16)?))
}

/// The character and length of the `\n`, `\r`, `\t`, `\uXXXX` or `%XX` that ends at `at`.
pub(crate) fn escape_before(text: &[u8], at: usize) -> Option<(char, usize)> {
    let decoded = |digits: &[u8]| hex(digits).map(|code| char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER));
    match text[..at] {
        [.., b'\\', b'n' | b'r'] => Some(('\n', 2)),
        [.., b'\\', b't'] => Some(('\t', 2)),
        [.., b'%', high, low] if high < b'8' => Some((decoded(&[high, low])?, 3)),
        [.., b'%', high, low] => hex(&[high, low]).map(|_| (char::REPLACEMENT_CHARACTER, 3)),
        [.., b'\\', b'u', a, b, c, d] => Some((decoded(&[a, b, c, d])?, 6)),
        _ => None,
    }
}

/// The character that a reader would see before `at`, escaped or not, and how many bytes it takes.
#[inline]
pub(crate) fn seen_before(text: &[u8], at: usize) -> (char, usize) {
    let plain = char_before(text, at);
    if plain.0.is_ascii_alphanumeric() { escape_before(text, at).unwrap_or(plain) } else { plain }
}

/// Whether no letter or digit comes before `at`.
#[inline]
pub(crate) fn starts_word(text: &[u8], at: usize) -> bool {
    let (previous, _) = seen_before(text, at);
    !is_letter(previous) && !previous.is_ascii_digit()
}
