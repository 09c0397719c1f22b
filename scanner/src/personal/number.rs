//! Reads a number as people write one: in groups, in either width.

use std::ops::Range;

use crate::bytes;
use crate::letters::{char_at, is_letter, narrow, seen_before};

const MOST_DIGITS: usize = 24;
const MOST_GROUPS: usize = 8;

/// What comes just before a number.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Lead {
    Free,
    /// Another group of digits and a space.
    Group,
    /// It is part of a longer token, or negative: `blk_123`, `a1-123`, `x123`, `= -123`.
    Attached,
}

#[derive(Clone, Copy, Default)]
struct Group {
    /// How many digits the number has up to here.
    digits: u8,
    /// Its end, counted from the number's start.
    end: u8,
    /// What joins it to the next: a space, `-`, `.` or a parenthesis.
    joint: u8,
}

/// The groups that follow one another from some position. A detector takes as many of them as it can use.
pub(super) struct Number {
    pub start: usize,
    pub lead: Lead,
    pub groups: usize,
    digits: [u8; MOST_DIGITS],
    ends: [Group; MOST_GROUPS],
}

/// The value and length of the digit at `at`.
#[inline]
pub(super) fn digit_at(text: &[u8], at: usize) -> Option<(u8, usize)> {
    match *text.get(at..)? {
        [digit @ b'0'..=b'9', ..] => Some((digit - b'0', 1)),
        [0xef, 0xbc, digit @ 0x90..=0x99, ..] => Some((digit - 0x90, 3)),
        _ => None,
    }
}

impl Number {
    /// `None` for a fraction, and for fewer digits than any identifier has.
    pub fn read(text: &[u8], start: usize) -> Option<Self> {
        if bytes::before(text, start) == b'.' {
            lead(text, start)?;
        }
        let (digits, ends) = Default::default();
        let mut number = Self { start, lead: Lead::Free, groups: 0, digits, ends };
        let (mut at, mut count) = (start, 0);
        'groups: while number.groups < MOST_GROUPS {
            while let Some((digit, length)) = digit_at(text, at) {
                let Some(slot) = number.digits.get_mut(count) else { break 'groups };
                *slot = digit;
                (at, count) = (at + length, count + 1);
            }
            let joint = joint_at(text, at);
            let end = (at - start) as u8;
            number.ends[number.groups] = Group { digits: count as u8, end, joint: joint.map_or(0, |joint| joint.0) };
            number.groups += 1;
            let Some((_, next)) = joint else { break };
            at = next;
        }
        // A credit code may have a letter in any of its first two places.
        let is_long = number.groups > 0 && (count >= 7 || bytes::at(text, at).is_ascii_uppercase());
        number.lead = lead(text, start).filter(|_| is_long)?;
        Some(number)
    }

    /// The digits of the first `groups` groups.
    pub fn digits(&self, groups: usize) -> &[u8] {
        &self.digits[..self.ends[groups - 1].digits.into()]
    }

    pub fn span(&self, groups: usize) -> Range<usize> {
        self.start..self.start + usize::from(self.ends[groups - 1].end)
    }

    /// How many digits the group at `index` has.
    pub fn width(&self, index: usize) -> u8 {
        self.ends[index].digits - index.checked_sub(1).map_or(0, |earlier| self.ends[earlier].digits)
    }

    /// What follows the group at `index`, or 0 after the last.
    pub fn joint(&self, index: usize) -> u8 {
        self.ends[index].joint
    }

    /// Whether it begins with groups of these widths.
    pub fn begins(&self, widths: &[u8]) -> bool {
        self.groups >= widths.len() && widths.iter().enumerate().all(|(index, width)| self.width(index) == *width)
    }

    /// Whether the first `groups` groups are all joined by the same one of `joints`.
    pub fn is_joined_by(&self, groups: usize, joints: &[u8]) -> bool {
        (0..groups - 1).all(|index| self.joint(index) == self.joint(0) && joints.contains(&self.joint(0)))
    }

    /// Whether a token ends after `groups` groups. A data frame prints a whole number with `.0`.
    pub fn ends_after(&self, text: &[u8], groups: usize) -> bool {
        let end = self.span(groups).end;
        let [next, second, third] = [0, 1, 2].map(|offset| bytes::at(text, end + offset));
        match next {
            b'.' => !second.is_ascii_digit() || groups == 1 && second == b'0' && !third.is_ascii_digit(),
            b'-' => groups == 1 || !second.is_ascii_digit(),
            b':' => groups == 1 || self.width(groups - 1) > 2 || !second.is_ascii_digit(),
            _ => !next.is_ascii_alphanumeric(),
        }
    }

    /// Whether the first `groups` groups are neither the end nor the start of a longer row of numbers.
    pub fn stands_alone(&self, text: &[u8], groups: usize) -> bool {
        let in_row =
            groups > 1 && self.joint(0) == b' ' && (self.lead == Lead::Group || self.joint(groups - 1) == b' ');
        self.lead != Lead::Attached && !in_row && self.ends_after(text, groups)
    }
}

/// The number that `digits` spell. There are at most 19 of them.
pub(super) fn value(digits: &[u8]) -> u64 {
    digits.iter().fold(0, |value, &digit| value * 10 + u64::from(digit))
}

/// Whether it is, give or take one, a multiple of a large power of two, as sizes and limits are.
pub(super) fn is_binary_round(digits: &[u8]) -> bool {
    (value(digits) + 1) % (1 << 20) <= 2
}

/// The joint at `at` and where the next group starts, if one does.
#[inline]
fn joint_at(text: &[u8], mut at: usize) -> Option<(u8, usize)> {
    let mut joint = 0;
    for _ in 0..3 {
        let (character, length) = char_at(text, at);
        joint = match (joint, narrow(character)) {
            (0, sign @ (' ' | '-' | '.' | '(' | ')')) | (b' ' | b'-', sign @ '(') => sign as u8,
            (b')', ' ' | '-') => b')',
            _ => return None,
        };
        at += length;
        if digit_at(text, at).is_some() {
            return Some((joint, at));
        }
    }
    None
}

fn lead(text: &[u8], start: usize) -> Option<Lead> {
    let (last, length) = seen_before(text, start);
    let earlier = || narrow(seen_before(text, start.saturating_sub(length)).0);
    Some(match narrow(last) {
        '0'..='9' => return None,
        '.' if earlier().is_ascii_digit() => return None,
        ' ' if earlier().is_ascii_digit() => Lead::Group,
        // At the start of a line a dash marks a list or a diff.
        '-' if earlier() != '\n' && earlier().is_ascii() => Lead::Attached,
        '_' => Lead::Attached,
        letter if is_letter(letter) => Lead::Attached,
        _ => Lead::Free,
    })
}
