//! From a cell, as a spreadsheet or a data frame wrote it, to the values that it stands for.

use cordon_scanner::terms::{Builder, Built, Kind, Reach};
use unicode_normalization::UnicodeNormalization;

/// Cells that stand for no one.
const BLANKS: [&str; 20] = [
    "na",
    "n/a",
    "#n/a",
    "<na>",
    "nan",
    "nat",
    "null",
    "nil",
    "none",
    "unknown",
    "missing",
    "true",
    "false",
    "total",
    "sum",
    "anonymous",
    "未知",
    "不详",
    "合计",
    "总计",
];

pub(super) fn dictionary<'a>(terms: impl IntoIterator<Item = &'a String>) -> Built {
    let mut builder = Builder::new(Kind::Dictionary, Vec::new());
    for line in terms.into_iter().flat_map(|term| term.lines()) {
        add(&mut builder, line);
    }
    builder.finish()
}

/// Adds a value with its accents both composed and, as macOS writes file names, apart.
pub(super) fn add(builder: &mut Builder, value: &str) -> Reach {
    if !value.is_ascii() {
        for form in [value.nfc().collect::<String>(), value.nfd().collect()].iter().filter(|form| *form != value) {
            builder.add(form);
        }
    }
    builder.add(value)
}

/// Hands each line of a cell to `take`. The error says what is wrong with the cell.
pub(super) fn each(cell: &str, mut take: impl FnMut(&str)) -> Result<(), &'static str> {
    // `="00123"` and `'00123` keep a spreadsheet from reading an id as a number. Quotes after a space are left in.
    let cell = cell.trim();
    let quoted = cell.trim_start_matches('=').strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    let cell = quoted.or(cell.strip_prefix('\'')).unwrap_or(cell);
    for line in cell.split(['\n', '\r']).map(|line| line.trim_matches(is_padding)) {
        if is_rounded(line) {
            return Err("holds a number in scientific notation, so a spreadsheet has dropped its last digits; \
                        format the column as text, fill it in again and save");
        }
        if line.contains(char::is_alphanumeric) && !BLANKS.iter().any(|blank| blank.eq_ignore_ascii_case(line)) {
            // A column with gaps comes out of pandas as floats.
            let whole = line.strip_suffix(".0").or(line.strip_suffix(".00")).filter(|whole| is_digits(whole));
            take(whole.unwrap_or(line));
        }
    }
    Ok(())
}

pub(super) fn is_padding(character: char) -> bool {
    character.is_whitespace()
        || matches!(character, '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{feff}' | '\u{1a}')
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// As in `1.10101E+17`.
fn is_rounded(text: &str) -> bool {
    let Some((mantissa, exponent)) = text.split_once('+') else { return false };
    let parts = mantissa.strip_suffix(['E', 'e']).and_then(|mantissa| mantissa.split_once(['.', ',']));
    parts.is_some_and(|(whole, fraction)| {
        whole.len() == 1 && is_digits(whole) && is_digits(fraction) && is_digits(exponent)
    })
}
