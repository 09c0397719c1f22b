//! The few words that every detector of context starts from.

use crate::bytes;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Keyword {
    /// Part of a name that may mark a secret.
    Name,
    /// The end of `signature=`.
    Signature,
    Value,
    Scheme,
    DriverAddress,
    OracleDriver,
    Begin,
    /// The end of `IDENTIFIED`.
    Identified,
    ShortOption,
    UserOption,
    /// Part of `login(` or `connect(`.
    LoginCall,
    /// A character of a Chinese word for a password, key or token.
    Chinese,
}

/// Four bytes, of which the last may be `?` for any, and one of eight groups. Letters have either case.
///
/// The kernel also lets through mixtures of a group's members. These groups let the fewest through on a sample of
/// source, logs, JSON and Chinese. Grouping by looks alone lets through three times as many.
pub(super) const KEYWORDS: [(&[u8; 4], Keyword, u8); 39] = {
    use Keyword::*;
    [
        (b"pass", Name, 2),
        (b"salt", Name, 2),
        (b"valu", Value, 2),
        (b"pwd?", Name, 3),
        (b"psw?", Name, 4),
        (b"psk?", Name, 4),
        (b"_pw?", Name, 4),
        (b"pw ?", Name, 3),
        (b"pw=?", Name, 3),
        (b"pw:?", Name, 3),
        (b"pw\"?", Name, 3),
        (b"pdo(", LoginCall, 2),
        (b"qli(", LoginCall, 2),
        (b"mnem", Name, 1),
        (b"nect", LoginCall, 5),
        (b"gin(", LoginCall, 0),
        (b"key?", Name, 7),
        (b"://?", Scheme, 7),
        (b"secr", Name, 0),
        (b"bear", Name, 0),
        (b"begi", Begin, 5),
        (b"toke", Name, 1),
        (b"auth", Name, 7),
        (b"hin:", OracleDriver, 0),
        (b"cred", Name, 1),
        (b"sig=", Name, 0),
        (b"ure=", Signature, 1),
        (b"fied", Identified, 1),
        (b" -a?", ShortOption, 6),
        (b" -p?", ShortOption, 6),
        (b" -u?", ShortOption, 6),
        (b" -w?", ShortOption, 6),
        (b"--us", UserOption, 6),
        // ConvertTo-SecureString
        (b"o-se", Name, 6),
        (b":\\/\\", Scheme, 2),
        (b"@tcp", DriverAddress, 5),
        // 密, 秘 and 令
        (b"\xe5\xaf\x86?", Chinese, 4),
        (b"\xe7\xa7\x98?", Chinese, 3),
        (b"\xe4\xbb\xa4?", Chinese, 3),
    ]
};

#[derive(Clone, Copy)]
struct Slot {
    word: u32,
    mask: u32,
    keyword: Option<Keyword>,
}

const fn slot(word: u32, factor: u32) -> usize {
    (((word | 0x20_2020) << 8).wrapping_mul(factor) >> 24) as usize
}

/// The first factor that gives each keyword a slot of its own, and those slots.
static TABLE: (u32, [Slot; 256]) = {
    let mut factor = 0x9e37_79b1_u32;
    'factors: loop {
        factor = factor.wrapping_mul(0x0001_9661);
        let (mut slots, mut index) = ([Slot { word: 0, mask: 0, keyword: None }; 256], 0);
        while index < KEYWORDS.len() {
            let (word, keyword, _) = KEYWORDS[index];
            let (mut mask, mut place) = ([0xff; 4], 0);
            while place < 4 {
                mask[place] = match word[place] {
                    b'?' => 0,
                    b'a'..=b'z' => !0x20,
                    _ => 0xff,
                };
                place += 1;
            }
            let (word, mask) = (u32::from_le_bytes(*word), u32::from_le_bytes(mask));
            if slots[slot(word, factor)].keyword.is_some() {
                continue 'factors;
            }
            slots[slot(word, factor)] = Slot { word: word & mask, mask, keyword: Some(keyword) };
            index += 1;
        }
        break (factor, slots);
    }
};

#[inline]
pub(crate) fn keyword(text: &[u8], at: usize) -> Option<Keyword> {
    let word = u32::from_le_bytes(bytes::four(text, at));
    let slot = TABLE.1[slot(word, TABLE.0)];
    slot.keyword.filter(|_| word & slot.mask == slot.word)
}
