//! Recognises placeholders in the input, so that redacting twice changes nothing.

use std::ops::Range;

use crate::Category;
use crate::bytes::{self, ALNUM, DIGIT, HEX, WORD};

const LONGEST: usize = 80;

/// The length of the placeholder that `text` starts with.
pub(crate) fn length(text: &[u8]) -> Option<usize> {
    let body = text.strip_prefix(b"[")?;
    let body = &body[..body.iter().take(LONGEST).position(|&byte| byte == b']')?];
    let labelled = |text: &[u8], id: &bytes::Set| {
        let mut rests = Category::ALL.iter().filter_map(|category| text.strip_prefix(category.label().as_bytes()));
        rests.any(|rest| matches!(rest, [b'_', number @ ..] if (1..=8).contains(&number.len()) && id.all(number)))
    };
    let valid = if let Some(rest) = body.strip_prefix(b"SECRET:") {
        matches!(&rest[WORD.end(rest, 0, LONGEST)..], [b':', id @ ..] if id.len() <= 8 && ALNUM.all(id))
    } else if let Some(rest) = body.strip_prefix(b"PII_") {
        labelled(rest, &HEX)
    } else {
        labelled(body, &DIGIT)
    };
    valid.then_some(body.len() + 2)
}

/// Whether `span` lies wholly inside a placeholder.
pub(crate) fn encloses(text: &[u8], span: &Range<usize>) -> bool {
    let floor = span.start.saturating_sub(LONGEST);
    memchr::memrchr(b'[', &text[floor..=span.start])
        .is_some_and(|index| length(&text[floor + index..]).is_some_and(|length| floor + index + length >= span.end))
}

pub(crate) fn occurs_in(text: &[u8]) -> bool {
    memchr::memchr_iter(b'[', text).any(|index| length(&text[index..]).is_some())
}
