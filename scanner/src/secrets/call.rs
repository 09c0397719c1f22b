//! Passwords that only their place among a call's arguments marks as such.

use super::name::{NAME, Strength};
use super::value::{self, Form};
use super::{literal, randomness, style};
use crate::bytes::{self, BLANK, Set};
use crate::search::Search;

/// How the names of such calls end, and the first argument that is likely to be a password.
const CALLS: [(&str, usize); 12] = [
    ("login", 1),
    ("auth", 1),
    ("authenticate", 1),
    ("authentication", 1),
    ("credential", 1),
    ("credentials", 1),
    ("wifi.begin", 1),
    ("connect", 2),
    ("connection", 2),
    ("pdo", 2),
    ("mysqli", 2),
    ("sequelize", 2),
];

/// Tries a call such as `login(user, "…")` or `auth=("user", "…")`, whose name ends at `end`.
pub(super) fn after_name(search: &mut Search, end: usize) -> bool {
    static VARIABLE: Set = NAME.with(b"$");
    static SPACE: Set = BLANK.with(b"\r\n");
    let text = search.text;
    let mut at = match text[end..] {
        [b'(', ..] => end,
        [b'=', b'(', ..] => end + 1,
        [b'.', b'b', b'a', b's', b'i', b'c', b'(', ..] => end + 6,
        [b' ', b'=', b' ', b'(', ..] => end + 3,
        _ => return false,
    };
    let Some(&(_, likely)) = CALLS.iter().find(|(name, _)| bytes::ends(&text[..end], name)) else { return false };
    for number in 0..4 {
        let start = SPACE.end(text, at + 1, 32);
        search.read(text.len(), bytes::line_end(text, start, 256));
        let start = start + if text[start..].starts_with(b"Some(") { 5 } else { 0 };
        at = match literal::quoted(search, start) {
            Some(span) if number > 0 && is_password(&text[span.clone()], number >= likely) => {
                search.value("password", span);
                return true;
            }
            Some(span) => span.end + literal::quote_length(text, span.end),
            None => VARIABLE.end(text, start, 40),
        };
        if bytes::at(text, at) != b',' {
            break;
        }
    }
    false
}

/// Where a user or a database is likelier, `shop2024` is no password.
fn is_password(value: &[u8], is_likely: bool) -> bool {
    let has_both_cases = randomness::has_both_cases(value);
    let is_sure = is_likely && (has_both_cases && bytes::ALNUM.all(value) || style::is_joined_passphrase(value));
    value::is_secret(value, if is_sure { Strength::Password } else { Strength::Hinted }, Form::Argument)
        && (is_likely || has_both_cases || style::is_marked(value))
}
