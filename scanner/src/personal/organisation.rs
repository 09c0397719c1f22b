//! Organisations: names that end in a legal form or follow a cue, and Chinese unified social credit codes (GB 32100).

use super::vocabulary::{COMMON, EMPLOYER, FIRM, INTRODUCES, PARTICLE};
use super::word::{Word, continues_as_code};
use super::{Scan, context};
use crate::letters::starts_word;
use crate::{Category, Validation, bytes};

const MOST_WORDS: usize = 5;
const EMPLOYMENT: [&str; 8] = [
    "i work for ",
    "i work at ",
    "used to work for ",
    "works at ",
    "worked at ",
    "working at ",
    "employed by ",
    "employed at ",
];

pub(super) fn find(scan: &mut Scan, word: &Word, previous: Option<&Word>) {
    let Some(previous) = previous else { return };
    let text = scan.text;
    if word.has(FIRM) {
        ending_in(scan, word);
    }
    let is_employer = || EMPLOYMENT.iter().any(|phrase| bytes::ends(&text[..word.start], phrase));
    let is_value = || previous.is_capitalised || previous.gap(text, word).ends_with(b"\"");
    if previous.has(EMPLOYER) && previous.labels(text, word) && is_value()
        || (previous.has(INTRODUCES) || previous.is(text, "at")) && is_employer()
    {
        named(scan, word);
    }
}

/// Reports the capitalised words from `first` on, which a cue has said are an organisation.
pub(super) fn named(scan: &mut Scan, first: &Word) {
    let text = scan.text;
    let (mut end, mut is_distinct, mut next) = (first.start, false, Some(first.clone()));
    for _ in 0..MOST_WORDS {
        let Some(word) = next.filter(|word| !continues_as_code(text, word.end)) else { break };
        if word.is_capitalised {
            (end, is_distinct) = (word.end, is_distinct || !word.has(COMMON));
        } else if !word.has(PARTICLE) && !word.is(text, "of") {
            break;
        }
        next = Word::after(text, word.end + if text[word.end..].starts_with(b" & ") { 2 } else { 0 });
    }
    if is_distinct {
        scan.report(Category::Org, "organisation", first.start..end, Validation::Context);
    }
}

fn ending_in(scan: &mut Scan, form: &Word) {
    let text = scan.text;
    if form.is(text, "co") && bytes::at(text, form.end) != b'.' {
        return;
    }
    let (mut first, mut start) = (form.clone(), None);
    for index in 0..MOST_WORDS {
        let Some(word) = first.previous(text).filter(|word| word.is_capitalised) else { break };
        let gap = word.gap(text, &first);
        let is_abbreviated = word.has(FIRM) && matches!(gap, b". " | b"., " | b".,");
        if !(matches!(gap, b" " | b" & ") || index == 0 && gap == b", " || is_abbreviated) {
            break;
        }
        first = word;
        while let Some(earlier) = hyphenated(text, &first) {
            first = earlier;
        }
        if !first.has(COMMON | FIRM | INTRODUCES) {
            start = Some(first.start);
        }
    }
    if let Some(start) = start.filter(|&start| !context::in_notice(text, start)) {
        scan.report(Category::Org, "organisation", start..form.end, Validation::Format);
    }
}

/// The `Hewlett` before `Packard`, within a bounded reach.
fn hyphenated(text: &[u8], word: &Word) -> Option<Word> {
    let hyphen = word.start.checked_sub(1).filter(|&at| text[at] == b'-')?;
    let earlier =
        Word::before(text, hyphen).filter(|earlier| earlier.end == hyphen && word.end - earlier.start < 48)?;
    Some(Word { end: word.end, ..earlier })
}

/// An authority, a kind, six digits of region, nine characters and a check character.
pub(super) fn credit_code(scan: &mut Scan, start: usize) {
    const ALPHABET: &[u8] = b"0123456789ABCDEFGHJKLMNPQRTUWXY";
    let text = scan.text;
    let Some(code @ [b'1' | b'5' | b'9' | b'N' | b'Y', b'1'..=b'3' | b'9', b'1'..=b'8', ..]) =
        text.get(start..start + 18)
    else {
        return;
    };
    if !bytes::DIGIT.all(&code[2..8])
        || bytes::at(text, start + 18).is_ascii_alphanumeric()
        || !starts_word(text, start)
    {
        return;
    }
    let place = |character: &u8| ALPHABET.iter().position(|known| known == character);
    let weighed = code[..17]
        .iter()
        .try_fold((0, 1), |(sum, weight), character| Some((sum + place(character)? * weight, weight * 3 % 31)));
    let is_checked = weighed.zip(place(&code[17])).is_some_and(|((sum, _), check)| (sum + check) % 31 == 0);
    // One number in 31 passes that check, so one with no letter must pass its organisation code's check too.
    if is_checked && (!bytes::DIGIT.all(code) || is_organisation_code(&code[8..17])) {
        scan.report(Category::Org, "credit_code", start..start + 18, Validation::Checksum);
    }
}

/// GB 11714.
fn is_organisation_code(digits: &[u8]) -> bool {
    let terms =
        digits.iter().zip([3, 7, 9, 10, 5, 8, 4, 2, 1]).map(|(digit, weight)| usize::from(digit - b'0') * weight);
    terms.sum::<usize>() % 11 == 0
}
