//! Phone numbers. International, Chinese and North American forms speak for themselves; others need a cue.

use std::ops::{Range, RangeInclusive};

use super::number::{Lead, Number, is_binary_round, value};
use super::vocabulary::{CALL, PHONE, QUANTITY};
use super::{Scan, context};
use crate::letters::{narrow, seen_before, starts_word};
use crate::{Category, Validation, bytes};

pub(super) fn find(scan: &mut Scan, number: &Number) {
    let text = scan.text;
    if number.digits(number.groups).len() < 7 || is_date(number) {
        return;
    }
    let (start, has_plus) = opening(text, number);
    let mut lengths = (1..=number.groups).rev().filter(|&groups| (7..=17).contains(&number.digits(groups).len()));
    let hit = lengths.find_map(|groups| {
        let end = end(text, number, groups)?;
        let (rule, validation) = judge(text, number, groups, start..end, has_plus)?;
        Some((rule, start..end, validation))
    });
    if let Some((rule, span, validation)) = hit {
        scan.report(Category::Phone, rule, span, validation);
    }
}

fn judge(
    text: &[u8],
    number: &Number,
    groups: usize,
    span: Range<usize>,
    has_plus: bool,
) -> Option<(&'static str, Validation)> {
    let digits = number.digits(groups);
    let is_dotted = (0..groups - 1).any(|index| number.joint(index) == b'.');
    if is_dotted && (groups == 2 || groups == 4 && !has_plus && (0..4).all(|index| number.width(index) <= 3)) {
        return None;
    }
    let is_free = number.lead != Lead::Attached;
    // A line that a diff adds also begins with a plus, so with no grouping only the longer numbers count.
    let is_dialled = has_plus && (groups > 1 || digits.len() > 10 || bytes::before(text, span.start) != b'\n');
    let abroad = if is_dialled {
        Some(digits)
    } else {
        digits.strip_prefix(&[0, 0]).filter(|_| groups > 1 && number.width(0) > 2)
    };
    if abroad.is_some_and(is_international)
        && is_free
        && (has_plus || number.width(0) <= 5 && number.stands_alone(text, groups))
    {
        return Some(("phone_international", Validation::Format));
    }
    let label = || context::label(text, span.start);
    if is_chinese_mobile(number, groups)
        && (groups > 1 || !is_binary_round(digits) && label() & QUANTITY == 0)
        && is_free
    {
        return Some(("phone_cn_mobile", Validation::Format));
    }
    if is_free && is_chinese_landline(number, groups) {
        return Some(("phone_cn_landline", Validation::Format));
    }
    if is_free && is_north_american(number, groups) {
        return Some(("phone_us", Validation::Format));
    }
    // With only a cue to go by, the number is all of its groups.
    if digits.len() > 15 || groups < number.groups && number.digits(number.groups).len() <= 15 {
        return None;
    }
    let is_written_as_one =
        groups > 1 && is_free && number.lead != Lead::Group && (1..groups).all(|index| number.width(index) > 1);
    let label = label();
    let is_cued_nearby = || match context::nearby(text, span.start, 6) {
        roles if roles & PHONE != 0 => true,
        roles => roles & CALL != 0 && context::nearby(text, span.start, 3) & CALL != 0,
    };
    let is_cued = label & PHONE != 0
        || is_written_as_one
            && label & QUANTITY == 0
            && ((label | context::following(text, span.end)) & (PHONE | CALL) != 0 || is_cued_nearby());
    is_cued.then_some(("phone", Validation::Context))
}

/// Where the number starts, with its `+` and `(`, and whether it has the plus.
fn opening(text: &[u8], number: &Number) -> (usize, bool) {
    let take = |start: usize, sign: char| {
        let (character, length) = seen_before(text, start);
        (narrow(character) == sign).then(|| start - length)
    };
    let plus = take(number.start, '+').filter(|&start| starts_word(text, start) && bytes::before(text, start) != b')');
    let start = plus.unwrap_or(number.start);
    (take(start, '(').filter(|_| number.joint(0) == b')').unwrap_or(start), plus.is_some())
}

/// Where the number ends, with an extension such as `x204`.
fn end(text: &[u8], number: &Number, groups: usize) -> Option<usize> {
    let end = number.span(groups).end;
    let extension = text[end..].iter().skip(1).take(6).take_while(|byte| byte.is_ascii_digit()).count();
    if groups > 1 && bytes::at(text, end) == b'x' && (1..6).contains(&extension) {
        return Some(end + 1 + extension);
    }
    number.ends_after(text, groups).then_some(end)
}

fn is_date(number: &Number) -> bool {
    let is_year = |digits: &[u8]| matches!(digits, [1, 9, ..] | [2, 0, ..]);
    let has_date_joints = || number.is_joined_by(3, b"-.");
    number.begins(&[4, 2, 2]) && has_date_joints() && is_year(number.digits(1))
        || number.begins(&[2, 2, 4]) && has_date_joints() && is_year(&number.digits(3)[4..])
}

fn is_international(digits: &[u8]) -> bool {
    let (code, lengths): (usize, RangeInclusive<usize>) = match value(&digits[..3]) {
        120..=199 | 700..=799 => (1, 10..=10),
        860..=869 => (2, 9..=12),
        440..=449 | 520..=559 | 810..=819 | 900..=929 | 980..=989 => (2, 9..=11),
        430..=439 | 490..=499 | 390..=399 | 620..=629 => (2, 7..=13),
        200..=209 | 270..=279 | 300..=349 | 360..=369 | 400..=419 | 450..=489 | 510..=669 => (2, 8..=11),
        820..=829 | 840..=849 | 930..=959 => (2, 8..=11),
        211..=213 | 216 | 218 | 220..=258 | 260..=269 | 290 | 291 | 297..=299 | 350..=359 | 370..=387 | 389 => {
            (3, 6..=10)
        }
        420 | 421 | 423 | 500..=509 | 670..=692 | 850..=856 | 880 | 886 | 960..=977 | 992..=998 => (3, 7..=10),
        _ => return false,
    };
    lengths.contains(&(digits.len() - code))
}

fn is_chinese_mobile(number: &Number, groups: usize) -> bool {
    let digits = number.digits(groups);
    let (code, national) = digits.split_at(digits.len().saturating_sub(11));
    let is_laid_out = match groups - usize::from(usize::from(number.width(0)) == code.len()) {
        1 => true,
        2 => number.width(groups - 1) == 8 && number.joint(groups - 2) == b'-',
        3 => number.width(groups - 2) == 4 && number.width(groups - 1) == 4,
        _ => false,
    };
    let is_allocated =
        matches!(national, [1, 3 | 5 | 8 | 9, ..] | [1, 4, 4..=9, ..] | [1, 6, 2 | 5..=7, ..] | [1, 7, 0..=8, ..]);
    is_laid_out && is_allocated && national.len() == 11 && matches!(code, [] | [8, 6] | [0, 0, 8, 6])
}

fn is_chinese_landline(number: &Number, groups: usize) -> bool {
    let (area, local) = number.digits(groups).split_at(number.width(0).into());
    let is_laid_out = groups == 2 || groups == 3 && number.width(2) == 4;
    is_laid_out
        && matches!(number.joint(0), b'-' | b')')
        && matches!((area, local.len()), ([0, 1, 0] | [0, 2, _], 8) | ([0, 3..=9, _, _], 7 | 8))
        && local[0] >= 2
}

fn is_north_american(number: &Number, groups: usize) -> bool {
    let is_laid_out = groups == 3 && number.begins(&[3, 3, 4]) || groups == 4 && number.begins(&[1, 3, 3, 4]);
    is_laid_out
        && (number.joint(groups - 3) == b')' || number.joint(groups - 2) != b' ')
        && matches!(number.digits(groups), [2..=9, _, _, _, _, _, _, _, _, _] | [1, 2..=9, _, _, _, _, _, _, _, _, _])
}
