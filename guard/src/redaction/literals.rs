//! Finds text in the input that restoring would take for a numbered placeholder.

use std::ops::Range;

use cordon_scanner::Category;
use cordon_scanner::restore::{Placeholder, Target, placeholders};

/// `[LITERAL_1]` stands for text that reads as a placeholder which the session has already given out.
pub(super) const LABEL: &str = "LITERAL";
/// How much of the line before a candidate is read, to tell code from prose.
pub(super) const CONTEXT: usize = 256;
/// A spelling, and the byte after it, end within this many bytes of its start.
pub(super) const LONGEST: usize = 64;
const BLOCK: usize = 64;

pub(super) struct Literal {
    pub range: Range<usize>,
    pub name: String,
}

/// The look-alikes in `text`, which follows `before`.
pub(super) fn find(before: &[u8], text: &[u8]) -> Vec<Literal> {
    let mut found = Vec::new();
    for start in (2..text.len()).step_by(BLOCK) {
        // With a fixed size and no branch, the compiler tests a whole block at once.
        if let Some(block) = text[start - 2..].first_chunk::<{ BLOCK + 2 }>()
            && !(0..BLOCK).fold(false, |any, at| any | starts_number(block[at], block[at + 1], block[at + 2]))
        {
            continue;
        }
        let numbers = (start..text.len().min(start + BLOCK))
            .filter(|&at| starts_number(text[at - 2], text[at - 1], text[at]) && ends_with_label(&text[..at]));
        found.extend(numbers.filter_map(|at| around(before, text, at)));
    }
    found
}

/// As in `L_1`, `l-1`, `L 1`, `\_1`, `- 1` and ` -1`.
#[inline]
fn starts_number(first: u8, second: u8, third: u8) -> bool {
    let is_dash = |byte: u8| (byte == b'_') | (byte == b'-');
    let is_letter = (first | 32).wrapping_sub(b'a') < 26;
    let after_space = (second == b' ') & (is_letter | is_dash(first));
    let after_dash = is_dash(second) & (is_letter | (first == b'\\') | (first == b' '));
    (third.wrapping_sub(b'0') < 10) & (after_space | after_dash)
}

fn labels() -> impl Iterator<Item = &'static str> {
    Category::ALL.into_iter().filter(|category| *category != Category::Secret).map(Category::label).chain([LABEL])
}

pub(super) fn is_label(word: &str) -> bool {
    labels().any(|label| label == word)
}

fn ends_with_label(text: &[u8]) -> bool {
    let word = &text[..text.len() - text.iter().rev().take(8).take_while(|byte| b" _-\\".contains(byte)).count()];
    let word = &word[word.len() - word.iter().rev().take(9).take_while(|byte| byte.is_ascii_alphabetic()).count()..];
    labels().any(|label| word.eq_ignore_ascii_case(label.as_bytes()))
}

/// The placeholder whose number starts at `at`.
fn around(before: &[u8], text: &[u8], at: usize) -> Option<Literal> {
    let from = at.saturating_sub(CONTEXT);
    let earlier = &before[before.len().saturating_sub(CONTEXT - (at - from))..];
    let after = text[at..].iter().take(LONGEST / 2).take_while(|byte| **byte != b'\n').count();
    let window = [earlier, &text[from..at + after]].concat();
    let number = window.len() - after;
    let line = window[..number].iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1);
    let all = placeholders(&window[line..], Target::Text);
    let found = all.into_iter().find(|found| found.range.contains(&(number - line)))?;
    let Placeholder::Numbered { label, number } = found.placeholder else { return None };
    let start = from + (line + found.range.start).checked_sub(earlier.len())?;
    is_label(&label).then(|| Literal { range: start..start + found.range.len(), name: format!("{label}_{number}") })
}
