//! Detectors of secrets. The sieve picks positions, and each goes to the detectors that could start there.

mod assignment;
mod command;
pub(crate) mod encoded;
pub(crate) mod lexicon;
mod literal;
pub(crate) mod name;
pub(crate) mod private_key;
pub(crate) mod randomness;
mod sieve;
#[cfg(test)]
pub(crate) mod tests;
mod token;
pub(crate) mod url;
pub(crate) mod value;
mod vendors;

use std::ops::Range;

use crate::search::{Ending, Search};
use crate::{Level, Settings, bytes, placeholder};
use name::Strength;

/// Tries `anchors`, and returns the first that was not tried.
pub(crate) fn search(search: &mut Search, anchors: Range<usize>, settings: &Settings) -> usize {
    let text = search.text;
    if search.ending == Ending::Guess {
        vendors::hold_unfinished(search);
    }
    let seams = search.seams;
    let mut seams = &seams[seams.partition_point(|&seam| seam < anchors.start)..];
    sieve::sift(text, anchors, |base, found| {
        let mut prefixes = 0;
        for bit in sieve::bits(found.words) {
            prefixes |= u64::from(vendors::may_start(text, base + bit)) << bit;
        }
        // A colour code ends a word as a space does.
        while let Some((&seam, rest)) = seams.split_first().filter(|&(&seam, _)| seam < base + 64) {
            prefixes |= seam.checked_sub(base).map_or(0, |bit| found.long & 1 << bit);
            seams = rest;
        }
        for bit in sieve::bits(found.keywords | prefixes | found.runs) {
            let (at, has) = (base + bit, |mask: u64| mask >> bit & 1 == 1);
            let before = search.mark();
            if has(prefixes) {
                vendors::at_word(search, at);
            }
            if has(found.runs) {
                at_run(search, at, settings);
            }
            if has(found.keywords) {
                at_keyword(search, at, settings);
            }
            if search.ending == Ending::Wait && search.undecided.is_some() {
                search.undo(before);
                return Some(at);
            }
        }
        None
    })
}

fn at_run(search: &mut Search, at: usize, settings: &Settings) {
    let start = bytes::after_escape(search.text, at);
    if start < search.cursor.token_end {
        return;
    }
    vendors::at_run(search, start);
    if start >= search.cursor.token_end {
        encoded::at_run(search, start, settings.level);
    }
    if settings.level >= Level::Balanced && start >= search.cursor.token_end {
        token::at_run(search, start, settings);
    }
}

fn at_keyword(search: &mut Search, at: usize, settings: &Settings) {
    let text = search.text;
    let word: [u8; 4] = std::array::from_fn(|index| bytes::at(text, at + index).to_ascii_lowercase());
    match &word {
        [b':', b'/', b'/', _] | b":\\/\\" => url::at_scheme(search, at),
        b"@tcp" => url::at_driver_address(search, at),
        b"begi" if text[at..].starts_with(b"BEGIN") => private_key::at_begin(search, at),
        _ if settings.level == Level::Minimal || at < search.cursor.value_end.max(search.cursor.token_end) => {}
        b"secr" if bytes::before(text, at) == b'[' && placeholder::length(&text[at - 1..]).is_some() => {
            search.cursor.value_end = at - 1 + placeholder::length(&text[at - 1..]).unwrap_or(1);
        }
        b"pass" | b"secr" | b"toke" | b"auth" | b"cred" | b"bear" => assignment::at_keyword(search, at),
        [b'k', b'e', b'y', _] | [b'p', b'w', b'd', _] | [b'p', b's', b'w', _] => assignment::at_keyword(search, at),
        b"salt" | b"sig=" => assignment::at_keyword(search, at),
        b"ure=" if bytes::ends(&text[..at], "signat") => assignment::at_keyword(search, at),
        b"hin:" if text[..at].ends_with(b"oracle:t") => command::at_oracle_login(search, at + 4),
        b"secu" if bytes::begins(&text[at..], "securestring") => assignment::at_keyword(search, at),
        b"valu" if bytes::begins(&text[at..], "value") => assignment::at_value(search, at),
        b"fied" if bytes::ends(&text[..at], "identi") => command::after_identified(search, at + 4),
        [b' ', b'-', b'a' | b'p' | b'u' | b'w', _] => command::at_option(search, at + 1),
        b"--us" => command::at_user(search, at),
        [0xe4..=0xe7, ..] => at_chinese(search, at),
        _ => {}
    }
}

fn at_chinese(search: &mut Search, at: usize) {
    const WORDS: [(&str, usize, Strength); 6] = [
        ("密码", 0, Strength::Password),
        ("密碼", 0, Strength::Password),
        ("口令", 3, Strength::Password),
        ("密钥", 0, Strength::Token),
        ("秘钥", 0, Strength::Token),
        ("令牌", 0, Strength::Token),
    ];
    for (word, lead, strength) in WORDS {
        if at >= lead && search.text[at - lead..].starts_with(word.as_bytes()) {
            assignment::at_chinese(search, at - lead..at - lead + word.len(), strength);
        }
    }
}
