//! Chinese organisations, read backwards from the word that ends their name.

use super::vocabulary::{BREAK, PLACE};
use super::{WIDTH, is_han, roles, word_at};
use crate::personal::Scan;
use crate::{Category, Validation, bytes};

const MOST_CHARACTERS: usize = 24;
const LEGAL_FORMS: [&str; 5] = ["股份有限", "有限责任", "有限責任", "有限", "股份"];
/// Brands that hold a character of grammar.
const BRANDS: [&str; 6] = ["华为", "美的", "协和", "和记", "和谐", "有道"];

/// `ending` is where the last two characters start.
pub(super) fn ending_at(scan: &mut Scan, ending: usize, is_company: bool) {
    let (text, end) = (scan.text, ending + 2 * WIDTH);
    let form = LEGAL_FORMS.iter().find(|form| text[..ending].ends_with(form.as_bytes()));
    let stem = ending - form.map_or(0, |form| form.len());
    // 银行卡 is a bank card, and 大学生 a student.
    if form.is_none() && word_at(text, end, &["卡", "生", "账", "帐", "业", "化"]).is_some() {
        return;
    }
    let (mut start, mut place) = (stem, None);
    while let Some(previous) = start.checked_sub(WIDTH).filter(|&at| stem - at <= MOST_CHARACTERS * WIDTH) {
        let is_bracket = form.is_some() && word_at(text, previous, &["（", "）"]).is_some();
        if !is_bracket && (!is_han(text, previous) || is_break(text, previous)) {
            break;
        }
        start = previous;
        // A place in brackets comes after the brand.
        if roles(text, start, 2) & PLACE != 0 && !text[..start].ends_with("（".as_bytes()) {
            place = Some(start);
        }
    }
    while start < stem && !is_han(text, start) {
        start += WIDTH;
    }
    let is_named =
        form.is_some() || is_company && !text[ending..].starts_with("公司".as_bytes()) && stem - start <= 8 * WIDTH;
    let start = match place {
        Some(place) if !is_named || stem - place > 4 * WIDTH => place,
        _ if is_named => bytes::LETTER.start(text, start, 12),
        _ => return,
    };
    // 中国公司 is any Chinese company.
    let fewest = if is_company && !is_named { 4 } else { 2 };
    if stem - start >= fewest * WIDTH {
        scan.report(Category::Org, "organisation_cn", start..end, Validation::Format);
    }
}

/// Whether the character at `at` is the last one before the name.
fn is_break(text: &[u8], at: usize) -> bool {
    let before = at.wrapping_sub(WIDTH);
    let is_brand = |at: usize| at < text.len() && word_at(text, at, &BRANDS).is_some();
    let is_word = roles(text, before, 2) & BREAK != 0;
    (roles(text, at, 1) & BREAK != 0 || is_word)
        && !is_brand(at)
        && !is_brand(before)
        && roles(text, before, 2) & PLACE == 0
}
