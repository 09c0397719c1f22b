//! Detectors of secrets. The sieve picks positions, and each goes to the detectors that could start there.

mod assignment;
mod byte_list;
mod call;
mod command;
mod cues;
pub(crate) mod encoded;
pub(crate) mod lexicon;
mod literal;
pub(crate) mod name;
mod nearby;
mod phrase;
pub(crate) mod private_key;
pub(crate) mod randomness;
mod sieve;
mod style;
pub(crate) mod table;
#[cfg(test)]
pub(crate) mod tests;
mod tie;
mod token;
pub(crate) mod url;
pub(crate) mod value;
mod vendors;

use std::ops::Range;

use crate::search::{Ending, Search};
use crate::{Level, Settings, bytes, placeholder};
use sieve::Keyword;

/// The most of one token or value that is hidden.
const LONGEST: usize = 64 * 1024;

/// Tries `anchors`, and returns the first that was not tried.
pub(crate) fn search(search: &mut Search, anchors: Range<usize>, settings: &Settings) -> usize {
    let text = search.text;
    if search.ending == Ending::Guess {
        vendors::hold_unfinished(search);
    }
    let is_prefix = |at| vendors::may_start(text, at);
    let end = sieve::sift(
        text,
        anchors,
        search.seams,
        is_prefix,
        #[inline(always)]
        |at, candidate| {
            let before = search.mark();
            if candidate.prefix {
                vendors::at_word(search, at);
            }
            if candidate.run {
                let is_digest = candidate.digest && !matches!(bytes::at(text, at + 32), b'-' | b'.');
                at_run(search, at, is_digest, settings);
            }
            if let Some(keyword) = candidate.keyword.then(|| sieve::keyword(text, at)).flatten() {
                at_keyword(search, at, keyword, settings.level);
            }
            let must_wait = search.must_wait();
            if must_wait {
                search.undo(before);
            }
            !must_wait
        },
    );
    table::rows(search, end);
    end
}

fn at_run(search: &mut Search, at: usize, is_digest: bool, settings: &Settings) {
    let start = bytes::after_escape(search.text, at);
    if start < search.cursor.token_end {
        return;
    }
    vendors::after_mark(search, start);
    if !is_digest && start >= search.cursor.token_end && !vendors::at_run(search, start) {
        encoded::at_run(search, start, settings.level);
    }
    let is_taken =
        start < search.cursor.token_end || (search.cursor.value_start..search.cursor.value_end).contains(&start);
    if settings.level >= Level::Balanced && !is_taken {
        token::at_run(search, start, is_digest, settings);
    }
}

#[inline]
fn at_keyword(search: &mut Search, at: usize, keyword: Keyword, level: Level) {
    let text = search.text;
    match keyword {
        Keyword::Scheme => url::at_scheme(search, at),
        Keyword::DriverAddress => url::at_driver_address(search, at),
        Keyword::Begin if text[at..].starts_with(b"BEGIN") => private_key::at_begin(search, at),
        _ if level == Level::Minimal || at < search.cursor.value_end.max(search.cursor.token_end) => {}
        Keyword::Name => match (bytes::before(text, at) == b'[').then(|| placeholder::length(&text[at - 1..])) {
            Some(Some(length)) => search.cursor.value_end = at - 1 + length,
            _ => assignment::at_keyword(search, at),
        },
        Keyword::Signature if bytes::ends(&text[..at], "signat") => assignment::at_keyword(search, at),
        Keyword::Value if bytes::at(text, at + 4) | 0x20 == b'e' => assignment::at_value(search, at),
        Keyword::OracleDriver if text[..at].ends_with(b"oracle:t") => command::at_oracle_login(search, at + 4),
        Keyword::Identified if bytes::ends(&text[..at], "identi") => command::after_identified(search, at + 4),
        Keyword::ShortOption => command::at_option(search, at + 1),
        Keyword::LoginCall => drop(call::after_name(search, bytes::LETTER.end(text, at, 8))),
        Keyword::Login => command::after_login(search, at),
        Keyword::Echo => command::after_echo(search, at + 4),
        Keyword::Begin if bytes::at(text, at + 5) == b'(' => drop(call::after_name(search, at + 5)),
        Keyword::UserOption => command::at_user(search, at),
        Keyword::Cue => cues::at_keyword(search, at),
        _ => {}
    }
}
