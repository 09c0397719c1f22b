//! Finds a table's values in text. Of those that start at one place, the longest wins.

use std::ops::Range;

use fearless_simd::{Level, Simd, dispatch};

use super::index::{self, ANYWHERE, CAPITALISED, LABELLED, MORE, NUMBER};
use super::spelling::{self, Class, OPENERS, Reader, Tokens, class, is_hump};
use super::{Index, Kind, LONGEST_VALUE};
use crate::letters::{char_before, seen_before};
use crate::window::{Window, stretches};
use crate::{Category, Detector, Finding, Validation, bytes};

/// The rule of the finding that stands wherever a page could not be read, so that no value slips through.
pub const UNREADABLE: &str = "unreadable_terms";

impl Detector for Index {
    fn find(&self, text: &[u8], anchors: Range<usize>, found: &mut Vec<Finding>) {
        dispatch!(Level::new(), simd => self.sift(simd, text, anchors, found));
    }

    /// With any value of several words, the whole end of the line waits, unless it reads as a prompt.
    fn unfinished(&self, text: &[u8]) -> Option<usize> {
        let line = bytes::line_start(text, text.len(), 4 * LONGEST_VALUE);
        let prompt = text[line..].windows(2).rposition(|pair| matches!(pair, [b':' | b'?' | b'>' | b'$' | b']', b' ']));
        let start = prompt.filter(|index| line + index + 2 == text.len()).map_or(line, |_| text.len());
        self.layout.has_spaces.then_some(start)
    }
}

impl Index {
    #[inline(always)]
    fn sift(&self, simd: impl Simd, text: &[u8], anchors: Range<usize>, found: &mut Vec<Finding>) {
        let layout = &self.layout;
        for stretch in stretches(anchors) {
            let window = Window::new(simd, text, stretch);
            let (letters, digits, non_ascii) = (window.letters(), window.between(b'0', b'9'), window.non_ascii());
            let alphanumerics = letters | digits;
            let mut starts = alphanumerics & (!(alphanumerics << 1) | window.after_escapes()) | window.any_of(OPENERS);
            if layout.kind == Kind::Dictionary {
                let capitals = window.between(b'A', b'Z');
                starts |= capitals & (letters & !capitals) << 1 | letters & digits << 1;
            }
            if layout.opens_with_sign {
                starts |= window.between(b'!', b'~') & !alphanumerics;
            }
            if non_ascii != 0 {
                starts |= if layout.opens_wide { window.between(0xc2, 0xf4) } else { window.any_of(&[0xef]) };
            }
            for at in window.positions(starts) {
                let (first, length) = spelling::unicode(text, at);
                if self.admits(index::opening_bit(first, || spelling::unicode(text, at + length).0)) {
                    self.in_unicode(text, at, first, found);
                }
            }
            for at in window.positions(if layout.opens_wide { non_ascii } else { 0 }) {
                if self.admits(index::gb18030_bit(text[at], bytes::at(text, at + 1))) {
                    self.in_gb18030(text, at, found);
                }
            }
        }
    }

    #[inline(never)]
    fn in_unicode(&self, text: &[u8], at: usize, first: char, found: &mut Vec<Finding>) {
        let is_inside = |previous: char| {
            class(previous) == class(first) && !(self.layout.kind == Kind::Dictionary && is_hump(previous, first))
        };
        if class(first) == Class::Other || !is_inside(seen_before(text, at).0) {
            found.extend(self.longest(text, at, spelling::unicode));
        }
    }

    #[inline(never)]
    fn in_gb18030(&self, text: &[u8], at: usize, found: &mut Vec<Finding>) {
        const REACH: usize = 1024;
        let before = text[..at].iter().rev().take(12).take_while(|byte| !byte.is_ascii()).count();
        let after = text[at..].iter().take(12).take_while(|byte| !byte.is_ascii()).count();
        // Pairs of bytes from within UTF-8 Chinese are valid GB18030 too.
        let around = text[at - before..at + after]
            .utf8_chunks()
            .map(|chunk| chunk.valid().chars().filter(|c| c.len_utf8() == 3).count());
        if around.max().is_some_and(|most| most >= 2 && 3 * most + 4 >= before + after && before + after > 6) {
            return;
        }
        let Some(finding) = self.longest(text, at, spelling::gb18030) else { return };
        let run = text[..at].iter().rev().take(REACH).take_while(|byte| !byte.is_ascii()).count();
        if run % 2 == 0 {
            found.push(finding);
        }
    }

    #[inline(always)]
    fn longest(&self, text: &[u8], start: usize, read: Reader) -> Option<Finding> {
        let is_dictionary = self.layout.kind == Kind::Dictionary;
        let finding = |rule, end| Finding::new(Category::Custom, rule, start..end, Validation::Exact);
        let (mut tokens, mut longest) = (Tokens::new(text, start, read), None);
        while tokens.count < LONGEST_VALUE && tokens.end - start < 3072 {
            let is_token = tokens.advance(self.layout.longest_token, |hash, end| {
                if is_dictionary && self.flags(hash.0).is_none_or(|flags| flags & ANYWHERE != 0) {
                    longest = Some(end);
                }
            });
            if !is_token || tokens.count == 1 && !self.admits(index::word_bit(&tokens)) {
                break;
            }
            let Some(flags) = self.flags(tokens.hash.0) else { return Some(finding(UNREADABLE, tokens.end)) };
            if flags & !MORE != 0 && self.counts(flags, text, start..tokens.end, read) {
                longest = Some(tokens.end);
            }
            if flags & MORE == 0 && tokens.is_checkpoint() {
                break;
            }
        }
        longest.map(|end| finding(if is_dictionary { "dictionary" } else { "data_set" }, end))
    }

    fn counts(&self, flags: u64, text: &[u8], span: Range<usize>, read: Reader) -> bool {
        flags & ANYWHERE != 0
            || flags & CAPITALISED != 0 && read(text, span.start).0.is_uppercase()
            || (flags & NUMBER != 0 || flags & LABELLED != 0 && self.is_labelled(text, span.start))
                && is_whole(text, &span)
    }

    fn is_labelled(&self, text: &[u8], at: usize) -> bool {
        static GAP: bytes::Set = bytes::Set::of(b" \t\"'\\:=#");
        let before = &text[..GAP.start(text, at, 8)];
        let before = before.strip_suffix("：".as_bytes()).unwrap_or(before);
        let is_word = |label: &String| !char_before(before, before.len() - label.len()).0.is_ascii_alphanumeric();
        self.layout.labels.iter().any(|label| bytes::ends(before, label) && is_word(label))
    }
}

/// Whether a number is no part of a decimal. A data frame prints a whole number with `.0`.
fn is_whole(text: &[u8], span: &Range<usize>) -> bool {
    let is_fraction = matches!(text[..span.start], [.., b'0'..=b'9', b'.']);
    !is_fraction && !matches!(text[span.end..], [b'.', b'1'..=b'9', ..] | [b'.', b'0', b'0'..=b'9', ..])
}
