//! How much of an unfinished line could still become a finding that has spaces in it.

use super::vocabulary::PARTICLE;
use super::word::Word;
use crate::bytes;

const REACH: usize = 320;

/// Where the tokens start that should wait for the rest of their line. With `words`, that includes capitalised ones.
pub(super) fn start(text: &[u8], words: bool) -> Option<usize> {
    let line = bytes::line_start(text, text.len(), REACH);
    let mut end = line + text[line..].iter().rposition(|byte| b" \t".contains(byte))?;
    let key = memchr::memmem::rfind(&text[line.max(end.saturating_sub(96))..end].to_ascii_lowercase(), b"name");
    let key = key.filter(|_| words).map(|index| line.max(end.saturating_sub(96)) + index);
    let (mut held, mut is_unbroken) = (None, true);
    for token in text[line..end].rsplit(|&byte| byte == b' ') {
        let start = end - token.len();
        let Some(&last) = token.last() else { break };
        let is_group = last.is_ascii_digit() || last == b')' || !last.is_ascii();
        let is_iban =
            matches!(token, [.., a, b, b'0'..=b'9', b'0'..=b'9'] if a.is_ascii_alphabetic() && b.is_ascii_alphabetic());
        is_unbroken &= is_group || words && may_be_in_name(text, start, token);
        if is_unbroken || is_iban {
            held = Some(start);
        }
        // The groups of an IBAN may be any four letters.
        if !is_unbroken && (token.len() > 4 || !bytes::ALNUM.all(token)) {
            break;
        }
        end = start.saturating_sub(1);
    }
    held.into_iter().chain(key).min()
}

fn may_be_in_name(text: &[u8], start: usize, token: &[u8]) -> bool {
    let is_open = token.last().is_some_and(|last| last.is_ascii_alphanumeric() || b".,&\"".contains(last));
    let is_marked = token.iter().any(|byte| !byte.is_ascii_lowercase() && !b".,".contains(byte));
    is_open && (is_marked || token == b"of" || Word::at(text, start).is_some_and(|word| word.has(PARTICLE)))
}
