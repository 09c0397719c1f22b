//! Chinese resident identity cards (GB 11643) and United States social security numbers.

use super::number::{Lead, Number, value};
use super::vocabulary::{IDENTITY, QUANTITY, SSN};
use super::{Scan, context};
use crate::letters::{char_at, narrow};
use crate::{Category, Validation, bytes};

const LAYOUTS: [&[u8]; 8] =
    [&[18], &[17], &[6, 8, 4], &[6, 8, 3], &[6, 4, 4, 4], &[6, 4, 4, 3], &[4, 4, 4, 4, 2], &[4, 4, 4, 4, 1]];

pub(super) fn card(scan: &mut Scan, number: &Number) {
    let text = scan.text;
    if number.digits(number.groups).len() < 15 {
        return;
    }
    for layout in LAYOUTS.iter().filter(|layout| number.begins(layout) && number.is_joined_by(layout.len(), b" -")) {
        let (digits, mut span) = (number.digits(layout.len()), number.span(layout.len()));
        let (next, length) = char_at(text, span.end);
        let check = match digits.get(17) {
            Some(&digit) if number.ends_after(text, layout.len()) => digit,
            None if matches!(narrow(next), 'X' | 'x')
                && !bytes::at(text, span.end + length).is_ascii_alphanumeric() =>
            {
                span.end += length;
                10
            }
            _ => continue,
        };
        let year = value(&digits[6..10]);
        if prefectures(digits).is_some() && (1900..2100).contains(&year) && is_date(year, &digits[10..14]) {
            // A mistyped number still tells where and when its owner was born.
            if check == check_digit(&digits[..17]) {
                scan.report(Category::IdCard, "id_card", span, Validation::Checksum);
            } else if context::label(text, span.start) & IDENTITY != 0 {
                scan.report(Category::IdCard, "id_card", span, Validation::Context);
            }
        }
    }
    if number.width(0) == 15 && is_first_generation(text, number) {
        scan.report(Category::IdCard, "id_card_15", number.span(1), Validation::Format);
    }
}

/// These have no check digit, so the region must be plausible down to its county.
fn is_first_generation(text: &[u8], number: &Number) -> bool {
    let digits = number.digits(1);
    let Some(prefectures) = prefectures(digits) else { return false };
    if !is_date(1900 + value(&digits[6..8]), &digits[8..12]) || !number.ends_after(text, 1) {
        return false;
    }
    let (prefecture, county, label) = (value(&digits[2..4]), value(&digits[4..6]), context::label(text, number.start));
    let is_region = ((1..=prefectures).contains(&prefecture) || (21..=35).contains(&prefecture))
        && matches!(county, 1..=35 | 81..=85);
    label & IDENTITY != 0 || is_region && label & QUANTITY == 0 && number.lead != Lead::Attached
}

/// About how many cities the province has, if the first two digits are a province.
fn prefectures(digits: &[u8]) -> Option<u64> {
    match value(&digits[..2]) {
        11 | 12 | 31 | 50 | 71 | 81..=83 => Some(2),
        46 | 54 | 63..=65 => Some(5),
        13..=15 | 21..=23 | 32..=37 | 41..=45 | 51..=53 | 61 | 62 => Some(20),
        _ => None,
    }
}

fn is_date(year: u64, month_and_day: &[u8]) -> bool {
    let days = match value(&month_and_day[..2]) {
        2 => 28 + u64::from(year.is_multiple_of(4) && year != 1900),
        4 | 6 | 9 | 11 => 30,
        1..=12 => 31,
        _ => 0,
    };
    (1..=days).contains(&value(&month_and_day[2..]))
}

/// ISO 7064 MOD 11-2. Ten is written `X`.
fn check_digit(digits: &[u8]) -> u8 {
    (12 - digits.iter().fold(0, |sum, digit| (sum + digit) * 2 % 11)) % 11
}

pub(super) fn social_security(scan: &mut Scan, number: &Number) {
    let text = scan.text;
    let Some(groups) = (1..=number.groups.min(3)).find(|&groups| number.digits(groups).len() == 9) else { return };
    let digits = number.digits(groups);
    let (area, group, serial) = (value(&digits[..3]), value(&digits[3..5]), value(&digits[5..]));
    if area == 0 || group == 0 || serial == 0 || !number.ends_after(text, groups) {
        return;
    }
    let is_laid_out = number.begins(&[3, 2, 4]) && number.is_joined_by(3, b" -.") && number.stands_alone(text, 3);
    if is_laid_out && area != 666 && (area < 900 || number.joint(0) == b'-') {
        scan.report(Category::Ssn, "us_ssn", number.span(3), Validation::Format);
    } else if context::label(text, number.start) & SSN != 0 {
        scan.report(Category::Ssn, "us_ssn", number.span(groups), Validation::Context);
    }
}
