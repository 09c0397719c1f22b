//! Chinese names: a surname and one or two more characters.

use super::vocabulary::{BREAK, NO_NAME, RARE_SURNAME, SURNAME};
use super::{WIDTH, is_han, roles, value_start, word_at};
use crate::personal::Scan;
use crate::personal::lexicon::Roles;
use crate::{Category, Validation};

pub(super) fn after_label(scan: &mut Scan, label_end: usize, is_certain: bool) {
    let text = scan.text;
    let (start, is_marked) = value_start(text, label_end);
    let is_certain = is_certain && (is_marked || text[..label_end].ends_with("叫".as_bytes()));
    let surnames = if is_certain || is_marked && ends_soon(text, start) { SURNAME | RARE_SURNAME } else { SURNAME };
    let end = end(text, start, surnames).or_else(|| transliterated_end(text, start).filter(|_| is_certain));
    report(scan, start, end);
}

/// The value of an English key, which may say that it `is_personal` or be a mere `name`.
pub(in crate::personal) fn after_key(scan: &mut Scan, start: usize, is_personal: bool) {
    let surnames = if is_personal { SURNAME | RARE_SURNAME } else { SURNAME };
    report(scan, start, end(scan.text, start, surnames).filter(|&end| !is_han(scan.text, end)));
}

pub(super) fn before_title(scan: &mut Scan, title: usize) {
    let mut starts = [4, 3, 2].into_iter().filter_map(|characters| title.checked_sub(characters * WIDTH));
    if let Some(start) = starts.find(|&start| end(&scan.text[..title], start, SURNAME) == Some(title)) {
        report(scan, start, Some(title));
    }
}

/// Also a surname alone before a title, as in `王先生`.
pub(super) fn anywhere(scan: &mut Scan, start: usize) {
    let is_titled = word_at(scan.text, start + WIDTH, &["先生", "女士", "小姐", "老师", "经理", "医生"]).is_some();
    report(scan, start, if is_titled { Some(start + WIDTH) } else { end(scan.text, start, SURNAME) });
}

fn report(scan: &mut Scan, start: usize, end: Option<usize>) {
    if let Some(end) = end {
        scan.report(Category::Name, "name_cn", start..end, Validation::Context);
    }
}

fn ends_soon(text: &[u8], start: usize) -> bool {
    (2..=3).any(|characters| !is_han(text, start + characters * WIDTH))
}

/// The end of the name at `start`. Where the sentence runs on, a second character is taken unless it is grammar.
fn end(text: &[u8], start: usize, surnames: Roles) -> Option<usize> {
    let pair = roles(text, start, 2);
    let surname = if pair & surnames != 0 { 2 } else { usize::from(roles(text, start, 1) & surnames != 0) };
    let first = start + surname * WIDTH;
    if surname == 0 || !is_han(text, first) {
        return None;
    }
    let is_given = |at: usize| is_han(text, at) && (roles(text, at, 1) | roles(text, at, 2)) & BREAK == 0;
    let (second, third) = (first + WIDTH, first + 2 * WIDTH);
    // Grammar characters do occur in names, as in 李向阳 and 王永和, where nothing else could follow.
    let is_closed = is_han(text, second) && !is_han(text, third) && roles(text, first, 2) & BREAK == 0;
    let is_particle = |at: usize| word_at(text, at, &["的", "了", "是", "吗", "呢", "吧", "说", "等", "们"]).is_some();
    match () {
        _ if pair & NO_NAME != 0 || is_particle(first) => None,
        _ if is_closed && !is_particle(second) => Some(third),
        _ if !is_given(first) => None,
        _ => Some(if is_given(second) { third } else { second }),
    }
}

/// The end of a name such as `买买提·艾力`.
fn transliterated_end(text: &[u8], start: usize) -> Option<usize> {
    let (mut end, mut has_dot) = (start, false);
    for _ in 0..16 {
        if is_han(text, end) {
            end += WIDTH;
        } else if let Some(length) =
            word_at(text, end, &["·", "•"]).filter(|length| end > start && is_han(text, end + length))
        {
            (end, has_dot) = (end + length, true);
        } else {
            return has_dot.then_some(end);
        }
    }
    None
}
