//! Sets of bytes, and bounded steps through a text.

/// A set of bytes, as a constant table.
pub(crate) struct Set([bool; 256]);

impl Set {
    pub const fn of(members: &[u8]) -> Self {
        Self([false; 256]).with(members)
    }

    pub const fn with(&self, members: &[u8]) -> Self {
        let (mut table, mut index) = (self.0, 0);
        while index < members.len() {
            table[members[index] as usize] = true;
            index += 1;
        }
        Self(table)
    }

    pub const fn with_non_ascii(&self) -> Self {
        let (mut table, mut byte) = (self.0, 0x80);
        while byte < table.len() {
            table[byte] = true;
            byte += 1;
        }
        Self(table)
    }

    pub const fn has(&self, byte: u8) -> bool {
        self.0[byte as usize]
    }

    pub fn all(&self, text: &[u8]) -> bool {
        text.iter().all(|&byte| self.has(byte))
    }

    /// Where the run of members that starts at `from` ends, after `most` bytes at the latest.
    #[inline]
    pub fn end(&self, text: &[u8], from: usize, most: usize) -> usize {
        let (mut end, text) = (from, &text[..text.len().min(from.saturating_add(most))]);
        while end < text.len() && self.has(text[end]) {
            end += 1;
        }
        end
    }

    /// Where the run of members that ends at `to` starts, `most` bytes back at the earliest.
    #[inline]
    pub fn start(&self, text: &[u8], to: usize, most: usize) -> usize {
        let floor = to.saturating_sub(most);
        let mut rest = &text[floor..to];
        while let [before @ .., last] = rest
            && self.has(*last)
        {
            rest = before;
        }
        floor + rest.len()
    }
}

pub(crate) static DIGIT: Set = Set::of(b"0123456789");
pub(crate) static HEX: Set = DIGIT.with(b"abcdefABCDEF");
pub(crate) static LOWER: Set = Set::of(b"abcdefghijklmnopqrstuvwxyz");
pub(crate) static UPPER: Set = Set::of(b"ABCDEFGHIJKLMNOPQRSTUVWXYZ");
pub(crate) static LETTER: Set = LOWER.with(b"ABCDEFGHIJKLMNOPQRSTUVWXYZ");
pub(crate) static ALNUM: Set = LETTER.with(b"0123456789");
pub(crate) static WORD: Set = ALNUM.with(b"_");
pub(crate) static URL_SAFE: Set = ALNUM.with(b"_-");
pub(crate) static BASE64: Set = ALNUM.with(b"+/");
pub(crate) static PADDING: Set = Set::of(b"=");
/// What vendors' tokens are made of, padding aside.
pub(crate) static RUN: Set = ALNUM.with(b"_-+/.~");
pub(crate) static TOKEN: Set = RUN.with(b"=");
pub(crate) static BLANK: Set = Set::of(b" \t");

/// The byte at `at`, or a line feed outside the text.
pub(crate) fn at(text: &[u8], at: usize) -> u8 {
    text.get(at).copied().unwrap_or(b'\n')
}

/// The four bytes from `from` on.
#[inline]
pub(crate) fn four(text: &[u8], from: usize) -> [u8; 4] {
    #[cold]
    fn padded(text: &[u8], from: usize) -> [u8; 4] {
        std::array::from_fn(|index| at(text, from + index))
    }
    text.get(from..from + 4).and_then(|bytes| bytes.try_into().ok()).unwrap_or_else(|| padded(text, from))
}

/// The byte before `position`, or a line feed at the start of the text.
pub(crate) fn before(text: &[u8], position: usize) -> u8 {
    at(text, position.wrapping_sub(1))
}

/// Skips the rest of an escape such as `\n`, `\u0022` or `%3D`, if `position` is just inside one.
#[inline]
pub(crate) fn after_escape(text: &[u8], position: usize) -> usize {
    let is_hexadecimal = |from: usize, count: usize| HEX.end(text, from, count) == from + count;
    match (before(text, position), at(text, position)) {
        (b'\\', b'n' | b'r' | b't') => position + 1,
        (b'\\', b'u') if is_hexadecimal(position + 1, 4) => position + 5,
        (b'\\', b'x') if is_hexadecimal(position + 1, 2) => position + 3,
        (b'%', b'0'..=b'7') if is_hexadecimal(position, 2) => position + 2,
        _ => position,
    }
}

/// Whether no letter or digit comes before `position`, other than the end of an escape.
pub(crate) fn starts_word(text: &[u8], position: usize) -> bool {
    !ALNUM.has(before(text, position))
        || (position.saturating_sub(5)..position).any(|escape| after_escape(text, escape) == position)
}

/// Where the string that starts at `from` ends: at `quote`, or else with its line or after `most` bytes.
pub(crate) fn closing_quote(text: &[u8], from: usize, quote: u8, most: usize) -> usize {
    let (mut end, limit) = (from, text.len().min(from.saturating_add(most)));
    while end < limit && ![quote, b'\n', b'\r'].contains(&text[end]) {
        end += if text[end] == b'\\' && [quote, b'\\'].contains(&at(text, end + 1)) { 2 } else { 1 };
    }
    end.min(limit)
}

pub(crate) fn line_start(text: &[u8], at: usize, most: usize) -> usize {
    let floor = at.saturating_sub(most);
    memchr::memrchr2(b'\n', b'\r', &text[floor..at]).map_or(floor, |index| floor + index + 1)
}

pub(crate) fn line_end(text: &[u8], at: usize, most: usize) -> usize {
    let ceiling = at.saturating_add(most).min(text.len());
    memchr::memchr2(b'\n', b'\r', &text[at..ceiling]).map_or(ceiling, |index| at + index)
}

/// Like `starts_with`, ignoring ASCII case.
#[inline]
pub(crate) fn begins(text: &[u8], word: &str) -> bool {
    text.get(..word.len()).is_some_and(|head| head.eq_ignore_ascii_case(word.as_bytes()))
}

/// Like `ends_with`, ignoring ASCII case.
#[inline]
pub(crate) fn ends(text: &[u8], word: &str) -> bool {
    text.len().checked_sub(word.len()).is_some_and(|start| text[start..].eq_ignore_ascii_case(word.as_bytes()))
}

/// Whether a short `text` contains `word`, which is in lower case, ignoring ASCII case.
pub(crate) fn mentions(text: &[u8], word: &str) -> bool {
    let first = word.as_bytes()[0];
    text.windows(word.len())
        .any(|window| window[0].to_ascii_lowercase() == first && window.eq_ignore_ascii_case(word.as_bytes()))
}
