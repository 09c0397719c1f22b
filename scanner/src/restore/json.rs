//! Text inside a JSON string: its escapes read, and values escaped for it.

/// Undoes escapes a byte at a time, so that `https:\/\/` is seen as a URL and `\n` as the end of its line.
#[derive(Clone, Debug, Default)]
pub(super) enum Unescaper {
    #[default]
    Plain,
    Backslash,
    Unicode {
        digits: u8,
        code: u32,
    },
}

impl Unescaper {
    pub fn feed(&mut self, text: &[u8], mut emit: impl FnMut(u8)) {
        for &byte in text {
            match (std::mem::take(self), byte) {
                (Self::Plain, b'\\') => *self = Self::Backslash,
                (Self::Backslash, b'u') => *self = Self::Unicode { digits: 0, code: 0 },
                (Self::Backslash, b'n') => emit(b'\n'),
                (Self::Backslash, b't' | b'r' | b'b' | b'f') => emit(b'\t'),
                (Self::Plain | Self::Backslash, _) => emit(byte),
                (Self::Unicode { digits, code }, _) => {
                    let code = code << 4 | char::from(byte).to_digit(16).unwrap_or(0);
                    if digits < 3 {
                        *self = Self::Unicode { digits: digits + 1, code };
                    } else {
                        char::from_u32(code).unwrap_or('x').encode_utf8(&mut [0; 4]).bytes().for_each(&mut emit);
                    }
                }
            }
        }
    }

    /// `value` as it must be written here; `None` in the middle of an escape, or if it is not UTF-8.
    pub fn escape(&self, value: &[u8]) -> Option<Vec<u8>> {
        let text = str::from_utf8(value).ok().filter(|_| matches!(self, Self::Plain))?;
        let quoted = serde_json::to_vec(text).ok()?;
        Some(quoted[1..quoted.len() - 1].to_vec())
    }
}
