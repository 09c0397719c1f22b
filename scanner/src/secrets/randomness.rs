//! Tells generated text from language.

use crate::bytes::{HEX, Set};

/// For each letter, how unusual each next letter is in the words of source code: bits of surprise, less one.
const SURPRISE: [[u8; 26]; 26] = [
    *b"73338649495242949232556758", // a
    *b"25452688259168269335289949", // b
    *b"29472782493368188352489969", // c
    *b"36640678179496388436368969", // d
    *b"37325458698342746223756469", // e
    *b"27652269199367289354399959", // f
    *b"38771743299453479235379987", // g
    *b"18971999299557299453499969", // h
    *b"44344449997331259432949694", // i
    *b"29561999395996159949196959", // j
    *b"38750758298494578625594968", // k
    *b"28741689198287269744468939", // l
    *b"14871989297548329846399979", // m
    *b"37322527386575369722557969", // n
    *b"55337659585331439244344799", // o
    *b"28762775397288239243498949", // p
    *b"59959999999576999549067999", // q
    *b"27541659295544269433467949", // r
    *b"49471673296566438731386959", // s
    *b"28561693199568369234486849", // t
    *b"43453559499232639222999899", // u
    *b"19690779299967387888899899", // v
    *b"19852782198593289237985899", // w
    *b"35252595299657519861778568", // x
    *b"55453657399432319422754996", // y
    *b"29960799298657377785799855", // z
];

/// What joins the words of a name or a path.
static JOINER: Set = Set::of(b"_-./ :=");

/// [`evidence`] for every pair of ASCII bytes.
static EVIDENCE: [[i8; 128]; 128] = {
    let (mut table, mut pair) = ([[0; 128]; 128], 0);
    while pair < 128 * 128 {
        table[pair / 128][pair % 128] = evidence((pair / 128) as u8, (pair % 128) as u8);
        pair += 1;
    }
    table
};

/// Roughly how many bits likelier a generator is than a person to put `next` after `byte`.
const fn evidence(byte: u8, next: u8) -> i8 {
    match (byte, next) {
        (b'a'..=b'z', b'A'..=b'Z') => 2,
        (b'a'..=b'z' | b'A'..=b'Z', b'a'..=b'z' | b'A'..=b'Z') => {
            (SURPRISE[(byte & 31) as usize - 1][(next & 31) as usize - 1] - b'0') as i8 - 4
        }
        (b'0'..=b'9', b'a'..=b'z' | b'A'..=b'Z') => 4,
        (b'a'..=b'z' | b'A'..=b'Z', b'0'..=b'9') => 2,
        _ if next.is_ascii_alphanumeric() => 0,
        _ if JOINER.has(next) => -3,
        _ => 2,
    }
}

/// About +2 a byte for generated text, and -1 for words. The start of a long text speaks for the rest.
pub(crate) fn score(text: &[u8]) -> i32 {
    let pairs = text.windows(2).take(128);
    pairs.map(|pair| i32::from(EVIDENCE[usize::from(pair[0] & 127)][usize::from(pair[1] & 127)])).sum()
}

pub(crate) fn is_random(text: &[u8]) -> bool {
    is_hexadecimal(text) || score(text) >= 8 + text.len().min(128) as i32 / 3
}

/// Whether `text` could be a digest or a UUID: at least 16 hexadecimal digits, perhaps in groups.
pub(crate) fn is_hexadecimal(text: &[u8]) -> bool {
    static GROUPED: Set = HEX.with(b"-");
    let text = text.strip_prefix(b"0x").unwrap_or(text);
    text.len() >= 16 && GROUPED.all(text) && text.iter().any(u8::is_ascii_alphabetic)
}

pub(crate) fn has_both_cases(text: &[u8]) -> bool {
    text.iter().any(u8::is_ascii_lowercase) && text.iter().any(u8::is_ascii_uppercase)
}
