//! Bank card numbers: the Luhn check, and an issuer's prefix and length or else a cue.

use std::ops::RangeInclusive;

use super::number::{Lead, Number, is_binary_round, value};
use super::vocabulary::{CARD, QUANTITY};
use super::{Scan, context};
use crate::{Category, Validation, bytes};

/// The first four digits and the lengths of the cards in wide use. Rarer ones look like any number, and need a cue.
const ISSUERS: [(RangeInclusive<u64>, RangeInclusive<usize>); 14] = [
    (2200..=2204, 16..=16), // Mir
    (2221..=2720, 16..=16), // Mastercard
    (3000..=3059, 14..=14), // Diners Club
    (3400..=3499, 15..=15), // American Express
    (3528..=3589, 16..=16), // JCB
    (3600..=3699, 14..=14), // Diners Club
    (3700..=3799, 15..=15), // American Express
    (3800..=3899, 14..=14), // Diners Club
    (4000..=4999, 16..=16), // Visa
    (5100..=5599, 16..=16), // Mastercard
    (6011..=6011, 16..=16), // Discover
    (6200..=6299, 16..=19), // UnionPay
    (6440..=6599, 16..=16), // Discover, RuPay
    (9555..=9559, 19..=19), // Older Chinese debit cards
];

const LAYOUTS: [&[u8]; 10] = [
    &[4, 4, 4, 4, 3],
    &[4, 4, 4, 4],
    &[4, 4, 4, 4, 2],
    &[4, 4, 4, 4, 1],
    &[4, 6, 5],
    &[4, 6, 4],
    &[4, 4, 4, 3],
    &[4, 4, 4, 2],
    &[4, 4, 4, 7],
    &[6, 13],
];

pub(super) fn find(scan: &mut Scan, number: &Number) {
    if number.digits(number.groups).len() < 12 {
        return;
    }
    let layouts = LAYOUTS.iter().filter(|layout| number.begins(layout) && number.is_joined_by(layout.len(), b" -."));
    if let Some(groups) =
        layouts.map(|layout| layout.len()).chain([1]).find(|&groups| is_card(scan.text, number, groups))
    {
        scan.report(Category::BankCard, "bank_card", number.span(groups), Validation::Checksum);
    }
}

fn is_card(text: &[u8], number: &Number, groups: usize) -> bool {
    let digits = number.digits(groups);
    if !(12..=19).contains(&digits.len()) {
        return false;
    }
    // Times since 1970 begin with a 1, and of cards only JCB's oldest do.
    let prefix = value(&digits[..4]);
    if prefix < 2000 && prefix != 1800 || !passes_luhn(digits) || !number.ends_after(text, groups) {
        return false;
    }
    let label = context::label(text, number.start);
    let is_issued =
        ISSUERS.iter().any(|(prefixes, lengths)| prefixes.contains(&prefix) && lengths.contains(&digits.len()));
    if label & CARD != 0 {
        return true;
    }
    let is_term = bytes::before(text, number.start) == b'.' && groups > 1 && number.joint(0) == b'.'
        || matches!(text[number.span(groups).end..], [b'*', b'a'..=b'z' | b'(', ..]);
    if label & QUANTITY != 0 && groups == 1 || number.lead == Lead::Attached || is_term {
        return is_issued && context::nearby(text, number.start, 2) & CARD != 0;
    }
    let is_plain = if groups == 1 { !is_binary_round(digits) } else { !is_in_row(text, number, groups) };
    is_plain && (is_issued || prefix > 2100 && context::nearby(text, number.start, 8) & CARD != 0)
}

fn passes_luhn(digits: &[u8]) -> bool {
    const DOUBLED: [u8; 10] = [0, 2, 4, 6, 8, 1, 3, 5, 7, 9];
    let terms = digits.iter().rev().enumerate().map(|(place, &digit)| [digit, DOUBLED[usize::from(digit)]][place % 2]);
    terms.sum::<u8>() % 10 == 0
}

/// Whether a like group stands on either side, as in a hex dump or a row of measurements.
fn is_in_row(text: &[u8], number: &Number, groups: usize) -> bool {
    let span = number.span(groups);
    let is_group = |bytes: [u8; 6]| {
        bytes[0] == b' ' && bytes[1..5].iter().all(u8::is_ascii_hexdigit) && bytes[5].is_ascii_whitespace()
    };
    let before = std::array::from_fn(|index| bytes::before(text, span.start.wrapping_sub(index)));
    let after = std::array::from_fn(|index| bytes::at(text, span.end + index));
    number.joint(0) == b' ' && (is_group(before) || is_group(after))
}
