//! Detectors of personal data.
//!
//! One pass of bit masks picks the anchors: numbers, capitalised words and pairs of Chinese characters. Each detector
//! then reads a bounded stretch around its anchor, so time is linear. All tables are constant.

mod address;
mod card;
mod chinese;
mod context;
mod email;
mod iban;
mod identity;
mod lexicon;
mod name;
mod number;
mod organisation;
mod phone;
#[cfg(test)]
mod tests;
mod unfinished;
mod vocabulary;
mod word;

use std::ops::Range;
use std::sync::Arc;

use fearless_simd::{Level, Simd, dispatch};
use memchr::memmem;

use self::number::Number;
use self::word::Word;
use crate::window::{Window, stretches};
use crate::{Category, Detector, Finding, Settings, Validation, bytes};

/// The detector for the categories that `settings` turn on, if there are any.
pub(crate) fn detector(settings: &Settings) -> Option<Arc<dyn Detector>> {
    use Category::*;
    let any = |categories: &[Category]| categories.iter().any(|category| settings.detects(*category));
    let personal = Personal {
        wanted: Category::ALL.map(|category| settings.detects(category)),
        short_numbers: any(&[Ssn, Phone, Org]),
        words: any(&[Org, Address, Name]),
        loose_names: !settings.name_strict,
    };
    any(&[IdCard, BankCard, Iban, Ssn, Phone, Email, Org, Address, Name]).then(|| Arc::new(personal) as _)
}

struct Personal {
    wanted: [bool; Category::ALL.len()],
    short_numbers: bool,
    words: bool,
    loose_names: bool,
}

/// What the detectors share during one pass.
struct Scan<'a> {
    text: &'a [u8],
    options: &'a Personal,
    found: &'a mut Vec<Finding>,
}

impl Detector for Personal {
    fn find(&self, text: &[u8], anchors: Range<usize>, found: &mut Vec<Finding>) {
        let mut scan = Scan { text, options: self, found };
        dispatch!(Level::new(), simd => for stretch in stretches(anchors.clone()) {
            let window = Window::new(simd, text, stretch);
            scan.numbers(&window);
            if self.words {
                scan.words(&window);
            }
        });
        let occurrences = |needle: &'static [u8]| {
            let stretch = &text[anchors.start..text.len().min(anchors.end + needle.len() - 1)];
            memmem::find_iter(stretch, needle).map(|index| anchors.start + index)
        };
        if scan.wants(Category::Email) {
            for sign in email::SIGNS {
                occurrences(sign).for_each(|at| email::find(&mut scan, at..at + sign.len()));
            }
        }
        if self.words {
            let keys = occurrences(b"ame").chain(occurrences(b"AME"));
            keys.filter(|&at| bytes::before(text, at) | 0x20 == b'n').for_each(|at| name::after_key(&mut scan, at - 1));
        }
    }

    fn unfinished(&self, text: &[u8]) -> Option<usize> {
        unfinished::start(text, self.words)
    }
}

impl Scan<'_> {
    fn wants(&self, category: Category) -> bool {
        self.options.wanted[category as usize]
    }

    fn report(&mut self, category: Category, rule: &'static str, span: Range<usize>, validation: Validation) {
        if self.wants(category) {
            self.found.push(Finding::new(category, rule, span, validation));
        }
    }

    #[inline(always)]
    fn numbers(&mut self, window: &Window<impl Simd>) {
        let digits = window.between(b'0', b'9');
        let two = digits & digits >> 1;
        if two != 0 {
            let letters = window.letters();
            let (alphanumerics, escaped) = (digits | letters, window.after_escapes());
            let starts = !(alphanumerics << 1) | escaped;
            let four = two & two >> 2;
            let ten = four & four >> 4 & two >> 8;
            let grouped = !alphanumerics >> 4 & four >> 5 | two >> 4 & !alphanumerics >> 6 & four >> 7;
            let mut numbers = ten & (!(digits << 1) | escaped) | starts & four & grouped;
            if self.options.short_numbers {
                numbers |= starts & short_numbers(window, digits, letters);
            }
            window.positions(numbers).for_each(|at| self.number(at));
            let ibans = starts & letters & letters >> 1 & two >> 2;
            window.positions(ibans).for_each(|at| iban::find(self, at));
        }
        if window.non_ascii() != 0 {
            // A full-width digit is EF BC 90 to EF BC 99.
            let wide = window.any_of(&[0xbc]) >> 1 & window.between(0x90, 0x99) >> 2;
            window.positions(wide).for_each(|at| self.full_width_digit(at));
        }
    }

    #[inline(always)]
    fn words(&mut self, window: &Window<impl Simd>) {
        let (letters, digits, non_ascii) = (window.letters(), window.between(b'0', b'9'), window.non_ascii());
        let mut capitals = window.between(b'A', b'Z');
        if non_ascii != 0 {
            capitals |= window.between(0xc3, 0xd0);
            let han = window.between(0xe4, 0xe9);
            let (pairs, text) = (window.positions(han & han >> 3), self.text);
            pairs.filter(|&at| chinese::may_anchor(text, at)).for_each(|at| chinese::at_pair(self, at));
            if self.options.loose_names {
                window.positions(han).for_each(|at| chinese::at_character(self, at));
            }
            let numbered = digits & (han >> 1 | !(digits | letters | non_ascii) >> 1 & han >> 2);
            window.positions(numbered).for_each(|at| chinese::after_number(self, at + 1));
        }
        let joined = letters | digits | window.any_of(b"_./-");
        let starts = capitals & (!(joined << 1) | window.any_of(b"\\") << 2);
        window.positions(starts).for_each(|at| self.capitalised(at));
    }

    #[inline(never)]
    fn number(&mut self, at: usize) {
        // Seconds since 1970 are the commonest long number, and too short for a card.
        if !self.options.short_numbers && matches!(self.text.get(at + 10), Some(b',' | b'"' | b'}' | b'\n')) {
            return;
        }
        let Some(number) = Number::read(self.text, at) else { return };
        identity::card(self, &number);
        card::find(self, &number);
        if self.options.short_numbers {
            identity::social_security(self, &number);
            organisation::credit_code(self, at);
            phone::find(self, &number);
        }
    }

    #[inline(never)]
    fn full_width_digit(&mut self, at: usize) {
        if number::digit_at(self.text, at).is_none() {
            return;
        }
        // An input method can switch width in the middle of a number.
        let start = at - self.text[..at].iter().rev().take(20).take_while(|byte| byte.is_ascii_digit()).count();
        if start < 3 || number::digit_at(self.text, start - 3).is_none_or(|(_, length)| length == 1) {
            self.number(start);
        }
        if self.options.words {
            chinese::after_number(self, at + 3);
        }
    }

    #[inline(never)]
    fn capitalised(&mut self, at: usize) {
        let Some(word) = Word::capitalised_at(self.text, at) else { return };
        let previous = word.previous(self.text);
        organisation::find(self, &word, previous.as_ref());
        address::find(self, &word, previous.as_ref());
        name::find(self, &word, previous.as_ref());
    }
}

/// Where a phone number, a social security number or a credit code could start.
#[inline(always)]
fn short_numbers(window: &Window<impl Simd>, digits: u64, letters: u64) -> u64 {
    let dots = window.any_of(b".");
    let parts = digits | dots | window.any_of(b" -()");
    let (two, pairs) = (parts & parts >> 1, digits & digits >> 1);
    let seven = two & two >> 2 & two >> 4 & parts >> 6;
    let decimals = dots >> 1 & !(window.any_of(b"+") << 1) | dots << 1 & digits << 2;
    let dense = (pairs | pairs >> 1 | pairs >> 2 | pairs >> 3) & (pairs >> 4 | pairs >> 5 | pairs >> 6 | pairs >> 7);
    // Groups may also be joined by a wide dash or a no-break space, and a credit code's authority may be a letter.
    let wide = window.non_ascii();
    let unusual = pairs & (wide >> 2 | wide >> 3 | wide >> 4) | letters & pairs >> 1 & pairs >> 3 & pairs >> 5;
    (digits & seven & dense | unusual) & !decimals
}
