//! Email addresses, as told from the other things that have an `@`: versions, images, remotes, slots, matrices.

use std::ops::Range;

use super::vocabulary::{DOMAIN, MAIL, WORDS};
use super::{Scan, context};
use crate::letters::{char_at, char_before, escape_before, is_letter};
use crate::{Category, Validation, bytes};

/// The ways to write an `@`.
pub(super) const SIGNS: [&[u8]; 3] = [b"@", b"%40", "＠".as_bytes()];
/// Two-letter endings that far more often name a kind of file than a country.
const FILE_ENDINGS: [&[u8]; 8] = [b"js", b"ts", b"gz", b"xz", b"rb", b"db", b"so", b"sh"];

pub(super) fn find(scan: &mut Scan, sign: Range<usize>) {
    let text = scan.text;
    let start = mailbox_start(text, sign.start);
    if start == sign.start {
        return;
    }
    let end = domain_end(text, sign.end);
    let (mailbox, domain) = (&text[start..sign.start], &text[sign.end..end]);
    let Some(dot) = memchr::memrchr(b'.', domain) else { return };
    let (host, top) = (&domain[..dot], &domain[dot + 1..]);
    let is_word = top.len() >= 2 && top.iter().all(|byte| byte.is_ascii_alphabetic() || !byte.is_ascii());
    let is_known = is_word
        && (top.len() == 2 && !FILE_ENDINGS.contains(&top) || WORDS.roles(top) & DOMAIN != 0 || !top.is_ascii());
    let is_marked = || {
        bytes::before(text, start) == b'<'
            || context::label(text, start) & MAIL != 0
            || mailbox.contains(&b'.') && host.len() > 4 && top.len() > 4
    };
    let is_version = host.contains(&b'.')
        && host.split(|&byte| byte == b'.').next().is_some_and(|label| {
            let number = label.strip_prefix(b"v").unwrap_or(label);
            number.len() <= 2 && number.iter().all(u8::is_ascii_digit)
        });
    let is_code = matches!(text[end..], [b'_', ..] | [b'(', b')' | b'a'..=b'z', ..])
        || host == b"self"
        || host.starts_with(b"self.");
    let is_login = mailbox == b"git" || text[..start].ends_with(b"://");
    let is_algorithm = matches!(domain, b"openssh.com" | b"libssh.org") && mailbox.contains(&b'-');
    if (is_known || top.starts_with(b"xn--") || is_word && is_marked())
        && !(is_version || is_code || is_login || is_algorithm)
    {
        scan.report(Category::Email, "email", start..end, Validation::Format);
    }
}

fn mailbox_start(text: &[u8], sign: usize) -> usize {
    let mut start = sign;
    while sign - start < 64 {
        let (character, length) = char_before(text, start);
        let step = match escape_before(text, start) {
            // `DOMAIN\tom@host` has no tab in it if nothing would be left.
            Some(('+', length)) => length,
            Some(_) if start < sign => break,
            _ if is_letter(character) || matches!(character, '0'..='9' | '.' | '_' | '-' | '+') => length,
            // O'Neil, d'Arcy
            _ if character == '\'' && start < sign && is_elision(&text[..start - 1]) => 1,
            _ => break,
        };
        start -= step;
    }
    start + text[start..sign].iter().take_while(|byte| b".-+".contains(byte)).count()
}

fn is_elision(before: &[u8]) -> bool {
    matches!(before.last(), Some(b'o' | b'O' | b'd' | b'D'))
        && !bytes::before(before, before.len() - 1).is_ascii_alphabetic()
}

fn domain_end(text: &[u8], start: usize) -> usize {
    let (mut at, mut end) = (start, start);
    while at - start < 253 {
        let (character, length) = char_at(text, at);
        if is_letter(character) || character.is_ascii_digit() {
            end = at + length;
        } else if !(character == '-' && at > start || character == '.' && at == end && at > start) {
            break;
        }
        at += length;
    }
    // In `ann@example.com-old` or `ann@example.com.Thanks`, the address has ended at its top-level domain.
    let domain = &text[start..end];
    let ends_early = |ending: &[u8]| {
        let after = memchr::memmem::find(domain, ending)? + ending.len();
        let goes_on = matches!(domain[after..], [b'-', ..]) && !domain[after..].contains(&b'.')
            || matches!(domain[after..], [b'.', _, _, _, ..])
                && WORDS.roles(domain.rsplit(|&byte| byte == b'.').next()?) & DOMAIN == 0
                && !domain[after + 1..].contains(&b'.');
        goes_on.then_some(start + after)
    };
    [&b".com"[..], b".org", b".net", b".edu"].into_iter().find_map(ends_early).unwrap_or(end)
}
