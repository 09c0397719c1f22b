//! Passwords that a few words part from their name, in a sentence or a declaration.

use super::lexicon;
use super::literal::quote_length;
use crate::bytes::{self, BLANK, LETTER, Set};

const REACH: usize = 64;

/// Where the value starts in `password for ann is …`, `password As String = …` or `Password.....: …`.
pub(super) fn value_start(text: &[u8], name_end: usize) -> Option<usize> {
    static BETWEEN: Set = bytes::WORD.with(b" .@-'(){};");
    let rest = &text[name_end..];
    let first = &rest[1.min(rest.len())..LETTER.end(rest, 1, 9).min(rest.len())];
    let is_sentence = match rest {
        // Cisco's mark of a password in the clear.
        [b' ', b'0' | b'7', b' ', ..] => return Some(name_end + 3),
        [b'.', b'.', ..] | [b' ', b'{' | b'(' | b'.', ..] => false,
        [b' ', ..] if lexicon::is_among!(first, "for of is was has will set reset changed") => true,
        [b' ', ..] if lexicon::is_among!(first, "as varchar nvarchar char text") => false,
        _ => return None,
    };
    let end = BETWEEN.end(text, name_end, REACH);
    if matches!(text[end..], [b':' | b'=', b' ', ..]) {
        let start = BLANK.end(text, end + 1, 8);
        return (is_sentence || rest[0] == b'.' || quote_length(text, start) > 0 || text[end] == b':').then_some(start);
    }
    let links = |at: &usize| matches!(text[*at..], [b' ', b'i', b's', b' ', ..] | [b' ', b't', b'o', b' ', ..]);
    (name_end + 1..end).find(links).filter(|_| is_sentence).map(|at| at + 4)
}
