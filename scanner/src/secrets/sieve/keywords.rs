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
    /// Part of a call such as `connect(`.
    LoginCall,
    /// The end of `login`.
    Login,
    Echo,
    /// Part of one of the words in [`crate::secrets::cues`].
    Cue,
}

/// Four bytes, of which the last may be `?` for any, and one of sixteen groups. Letters have either case.
///
/// The kernel also lets through mixtures of a group's members. These groups let the fewest through on a sample of
/// source, logs, JSON and Chinese. Grouping by looks alone lets through three times as many.
pub(super) const KEYWORDS: [(&[u8; 4], Keyword, u8); 69] = {
    use Keyword::*;
    [
        (b"pass", Name, 12),
        (b"salt", Name, 14),
        (b"valu", Value, 14),
        (b"pwd?", Name, 10),
        (b"psw?", Name, 15),
        (b"psk?", Name, 15),
        (b"_pw?", Name, 15),
        (b"pw ?", Name, 3),
        (b"pw=?", Name, 3),
        (b"pw:?", Name, 3),
        (b"pw\"?", Name, 3),
        (b"pdo(", LoginCall, 0),
        (b"qli(", LoginCall, 14),
        (b"ueli", LoginCall, 5),
        (b"nity", Cue, 9),
        (b"mnem", Name, 4),
        (b"nect", LoginCall, 5),
        (b"ogin", Login, 11),
        (b"echo", Echo, 5),
        (b"key?", Name, 11),
        (b"://?", Scheme, 3),
        (b"secr", Name, 14),
        (b"bear", Name, 11),
        (b"begi", Begin, 11),
        (b"toke", Name, 0),
        (b"auth", Name, 2),
        (b"hin:", OracleDriver, 9),
        (b"cred", Name, 2),
        (b"sig=", Name, 14),
        (b"ure=", Signature, 7),
        (b"fied", Identified, 2),
        (b" -a?", ShortOption, 6),
        (b" -p?", ShortOption, 6),
        (b" -u?", ShortOption, 6),
        (b" -w?", ShortOption, 6),
        (b"--us", UserOption, 6),
        // ConvertTo-SecureString
        (b"o-se", Name, 6),
        (b":\\/\\", Scheme, 1),
        (b"@tcp", DriverAddress, 10),
        (b"senh", Name, 7),
        (b"nwor", Name, 9),
        (b"twoo", Name, 7),
        (b"hesl", Name, 4),
        (b"rola", Name, 0),
        (b"lasa", Name, 4),
        (b"mdp?", Name, 13),
        (b"clav", Name, 9),
        (b"asen", Name, 2),
        // 密, 秘, 令, ワ, 밀, ль, ور, ẩ, eñ and sł
        (b"\xe5\xaf\x86?", Cue, 3),
        (b"\xe7\xa7\x98?", Cue, 13),
        (b"\xe4\xbb\xa4?", Cue, 10),
        (b"\xe3\x83\xaf?", Cue, 13),
        (b"\xeb\xb0\x80?", Cue, 13),
        (b"\xd0\xbb\xd1\x8c", Cue, 12),
        (b"\xb1\xd9\x88\xd8", Cue, 14),
        (b"h\xe1\xba\xa9", Cue, 15),
        (b"se\xc3\xb1", Cue, 14),
        (b"as\xc5\x82", Cue, 2),
        (b"ifre", Cue, 8),
        (b"nord", Cue, 8),
        (b"t us", Cue, 12),
        (b"d_us", Cue, 8),
        (b"ruse", Cue, 1),
        (b"tuse", Cue, 1),
        (b"lplu", Cue, 0),
        (b"btoa", Cue, 0),
        (b"gnto", Cue, 13),
        (b"wt.s", Cue, 10),
        (b"ypt(", Cue, 1),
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
