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
/// The kernel also lets through mixtures of a group's members, so members that look alike share one.
pub(super) const KEYWORDS: [(&[u8; 4], Keyword, u8); 39] = {
    use Keyword::*;
    [
        (b"pass", Name, 0),
        (b"salt", Name, 0),
        (b"valu", Value, 0),
        (b"pwd?", Name, 1),
        (b"psw?", Name, 1),
        (b"psk?", Name, 1),
        (b"_pw?", Name, 6),
        (b"pw ?", Name, 1),
        (b"pw=?", Name, 1),
        (b"pw:?", Name, 1),
        (b"pw\"?", Name, 1),
        (b"pdo(", LoginCall, 5),
        (b"qli(", LoginCall, 5),
        (b"mnem", Name, 4),
        (b"nect", LoginCall, 3),
        (b"gin(", LoginCall, 5),
        (b"key?", Name, 2),
        (b"://?", Scheme, 2),
        (b"secr", Name, 3),
        (b"bear", Name, 3),
        (b"begi", Begin, 3),
        (b"toke", Name, 4),
        (b"auth", Name, 4),
        (b"hin:", OracleDriver, 4),
        (b"cred", Name, 5),
        (b"sig=", Name, 5),
        (b"ure=", Signature, 5),
        (b"fied", Identified, 5),
        (b" -a?", ShortOption, 6),
        (b" -p?", ShortOption, 6),
        (b" -u?", ShortOption, 6),
        (b" -w?", ShortOption, 6),
        (b"--us", UserOption, 6),
        // ConvertTo-SecureString
        (b"o-se", Name, 6),
        (b":\\/\\", Scheme, 7),
        (b"@tcp", DriverAddress, 7),
        // 密, 秘 and 令
        (b"\xe5\xaf\x86?", Chinese, 7),
        (b"\xe7\xa7\x98?", Chinese, 7),
        (b"\xe4\xbb\xa4?", Chinese, 7),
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
