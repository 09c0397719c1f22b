//! Street addresses in alphabetic scripts, a line at a time. Each form needs a house number or a postal code.

use super::vocabulary::{COMMON, PARTICLE, POSTAL, QUANTITY, STATE, STREET, UNIT, WAY};
use super::word::{Word, continues_as_code};
use super::{Scan, context};
use crate::letters::starts_word;
use crate::{Category, Validation, bytes};

const MOST_WORDS: usize = 5;
/// In German, Dutch and the Nordic languages a street's name is one word.
const ENDINGS: [&str; 20] = [
    "straße", "strasse", "str", "gasse", "weg", "platz", "allee", "damm", "straat", "laan", "plein", "gracht", "gatan",
    "vägen", "vej", "gade", "veien", "vegen", "katu", "ntie",
];

pub(super) fn find(scan: &mut Scan, word: &Word, previous: Option<&Word>) {
    let text = scan.text;
    let has_number_before = matches!(text[..word.start], [.., b'0'..=b'9', b' '] | [.., b'0'..=b'9', b',', b' ']);
    let number_after = || number_after(text, word.end + usize::from(bytes::at(text, word.end) == b'.'));
    let has_number_after = matches!(text[word.end..], [b' ', b'0'..=b'9', ..] | [b'.', b' ', b'0'..=b'9', ..]);
    let is_labelled = previous.is_some_and(|label| label.has(POSTAL) && label.labels(text, word));
    if !(word.has(STREET | WAY) || has_number_before || has_number_after || is_labelled) {
        return;
    }
    let span = None
        .or_else(|| Some((street_start(text, word)?, word.end)))
        .or_else(|| named_way(text, word, is_labelled))
        .or_else(|| {
            let start = number_before(text, word.start).filter(|_| !word.has(COMMON | QUANTITY))?;
            (context::label(text, start) & POSTAL != 0 || is_destination(text, start)).then_some((start, word.end))
        })
        .or_else(|| {
            let (end, digits) = number_after()?;
            Some((before_number(text, word, previous, digits)?, end))
        });
    if let Some((start, end)) = span {
        scan.report(Category::Address, "address", start..locality_end(text, end), Validation::Format);
    }
}

fn is_destination(text: &[u8], start: usize) -> bool {
    bytes::ends(&text[..start], " to ") && context::nearby(text, start, 3) & POSTAL != 0
}

/// The start of `221B Baker Street` or `350 W 5th Ave`, given its last word.
fn street_start(text: &[u8], last: &Word) -> Option<usize> {
    let (mut start, mut is_named) = (last.start, false);
    for _ in 0..if last.has(STREET) { MOST_WORDS } else { 0 } {
        let word = Word::before(text, start).filter(|word| matches!(&text[word.end..start], b" " | b". "))?;
        let digits = bytes::DIGIT.start(text, word.start, 3);
        let is_ordinal = digits < word.start && ["st", "nd", "rd", "th"].iter().any(|ending| word.is(text, ending));
        if !is_ordinal && !word.is_capitalised {
            return None;
        }
        // `2 Hard Drive` and `3 Some Way` are no addresses, but a Main Street is.
        is_named |= !word.has(COMMON) && !word.is(text, "hard")
            || ["st", "street", "ave", "avenue", "rd", "road"].iter().any(|kind| last.is(text, kind));
        start = if is_ordinal { digits } else { word.start };
        if let Some(number) = number_before(text, start) {
            return is_named.then_some(number);
        }
    }
    None
}

/// `12 Rue de la Paix`, `Via Roma 131`, or any capitalised words and a number after `Address:`.
fn named_way(text: &[u8], first: &Word, is_labelled: bool) -> Option<(usize, usize)> {
    if !first.has(WAY) && (!is_labelled || first.has(COMMON)) {
        return None;
    }
    let (mut end, mut at) =
        (is_labelled.then_some(first.end), first.end + usize::from(bytes::at(text, first.end) == b'.'));
    for _ in 0..MOST_WORDS {
        let Some(word) =
            Word::after(text, at).filter(|word| word.is_capitalised && !word.has(COMMON) || word.has(PARTICLE))
        else {
            break;
        };
        at = word.end;
        end = if word.is_capitalised { Some(at) } else { end };
    }
    let end = end?;
    match (number_before(text, first.start), number_after(text, end + usize::from(bytes::at(text, end) == b','))) {
        (Some(start), _) => Some((start, end)),
        (None, Some((end, _))) => Some((first.start, end)),
        (None, None) => None,
    }
}

/// The start of an address whose `word` a number of so many `digits` follows.
fn before_number(text: &[u8], word: &Word, previous: Option<&Word>, digits: usize) -> Option<usize> {
    let name = word.bytes(text);
    if word.has(STATE) && digits == 5 && name.iter().all(u8::is_ascii_uppercase) {
        return city_start(text, word, previous?);
    }
    if word.is(text, "box") {
        let forms = ["p.o. ", "po ", "p.o ", "p. o. ", "post office "];
        return forms.iter().find(|form| bytes::ends(&text[..word.start], form)).map(|form| word.start - form.len());
    }
    let is_unit = word.is(text, "apt")
        || word.is(text, "apartment")
        || word.is(text, "suite") && digits == 3 && previous.is_none_or(|word| !word.has(COMMON));
    let is_compound =
        digits <= 4 && ENDINGS.iter().any(|ending| name.len() > ending.len() + 3 && name.ends_with(ending.as_bytes()));
    let is_german = ["straße", "strasse", "str"].iter().any(|kind| word.is(text, kind));
    let named =
        previous.filter(|name| is_german && name.is_capitalised && !name.has(COMMON) && name.gap(text, word) == b" ");
    named.map(|name| name.start).or((is_unit || is_compound).then_some(word.start))
}

/// The start of `San Jose, CA 95112` or `APO AE 09012`.
fn city_start(text: &[u8], state: &Word, last: &Word) -> Option<usize> {
    if matches!(last.bytes(text), b"APO" | b"FPO" | b"DPO") {
        return Some(last.start);
    }
    // `Process, ID 12345` is not in Idaho.
    let is_city =
        last.is_capitalised && !last.has(COMMON | QUANTITY) && last.gap(text, state) == b", " && !state.is(text, "id");
    let earlier =
        |word: &Word| word.previous(text).filter(|earlier| earlier.is_capitalised && earlier.gap(text, word) == b" ");
    std::iter::successors(is_city.then(|| last.clone()), earlier).take(3).last().map(|word| word.start)
}

/// The start of the house number, such as `12`, `221B` or `10-12`, that a space parts from `at`.
fn number_before(text: &[u8], at: usize) -> Option<usize> {
    let before = text[..at].strip_suffix(b" ")?;
    let end = before.len() - usize::from(matches!(before.last(), Some(b',' | b'A'..=b'F')));
    let mut start = bytes::DIGIT.start(text, end, 5);
    if start < end && matches!(text[..start], [.., b'0'..=b'9', b'-' | b'/']) {
        start = bytes::DIGIT.start(text, start - 1, 4);
    }
    let is_part = matches!(text[..start], [.., b'0'..=b'9', b'.' | b':' | b'-' | b'/']);
    (start < end && starts_word(text, start) && !is_part).then_some(start)
}

/// The end of the house number or postal code after the space at `at`, and how many digits it begins with.
fn number_after(text: &[u8], at: usize) -> Option<(usize, usize)> {
    let start = at + 1 + usize::from(bytes::at(text, at + 1) == b'#');
    let mut end = bytes::DIGIT.end(text, start, 6);
    let digits = end - start;
    if bytes::at(text, at) != b' ' || digits == 0 {
        return None;
    }
    if matches!(text[end..], [b'-' | b'/', b'0'..=b'9', ..]) {
        end = bytes::DIGIT.end(text, end + 1, 4);
    }
    end = bytes::LETTER.end(text, end, if bytes::at(text, end).is_ascii_uppercase() { 2 } else { 1 });
    let goes_on = bytes::at(text, end).is_ascii_alphanumeric()
        || matches!(text[end..], [b'.' | b':' | b'-' | b'/', b'0'..=b'9', ..]);
    (!goes_on).then_some((end, digits))
}

/// Takes in the flat, town, region and postal code that follow a street on its line.
fn locality_end(text: &[u8], mut end: usize) -> usize {
    let mut is_abbreviated = Word::before(text, end)
        .is_some_and(|word| word.end == end && word.end - word.start <= 4 && word.has(STREET | UNIT));
    for _ in 0..10 {
        let mut at = end + usize::from(is_abbreviated && bytes::at(text, end) == b'.');
        at += usize::from(bytes::at(text, at) == b',');
        if let Some((number, _)) = number_after(text, at) {
            (end, is_abbreviated) = (number, false);
            continue;
        }
        let Some(word) = Word::after(text, at).filter(|word| word.is_capitalised) else { break };
        // `NW1` and `SW1A` begin British postal codes.
        let code_end = if word.end - word.start <= 2 { bytes::ALNUM.end(text, word.end, 3) } else { word.end };
        let is_place = !word.has(COMMON)
            || word.has(UNIT | STATE) && word.end - word.start != 2
            || word.is(text, "new")
            || word.is(text, "city");
        let is_state = word.has(STATE) && word.bytes(text).iter().all(u8::is_ascii_uppercase);
        if !(is_place || is_state) || continues_as_code(text, code_end) || bytes::at(text, code_end) == b':' {
            break;
        }
        (end, is_abbreviated) = (code_end, word.has(UNIT | STREET) && word.end - word.start <= 4);
    }
    end
}
