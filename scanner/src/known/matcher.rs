//! Finds many exact values in one pass, with an index that takes microseconds to build.
//!
//! Every occurrence of a needle covers one of the positions at a fixed stride, so only the four bytes at those are
//! looked up. The index holds four bytes of each needle for each phase of the stride. They tell only where a needle
//! of some length may lie, and that text is then looked up whole, so needles that are much alike cost no more than one.

use std::borrow::Cow;
use std::hash::{DefaultHasher, Hasher};
use std::ops::Range;

use super::encodings::{self, Edges};
use crate::bytes::{self, ALNUM, BASE64, DIGIT};
use crate::finding::rule_id;
use crate::{Category, Finding, Settings, Validation, wrapped};

/// A longer value is found in pieces, which keeps each of its spellings within a detector's reach.
const LONGEST: usize = 1024;
const NONE: u32 = u32::MAX;

struct Needle {
    /// Its place in [`Matcher::spellings`].
    bytes: Range<usize>,
    source: usize,
    edges: Edges,
    /// The next needle in its bucket.
    next: u32,
}

struct Entry {
    gram: u32,
    /// Where the gram is in needles of this length.
    offset: u32,
    length: u32,
    next: u32,
}

#[derive(Default)]
pub(crate) struct Matcher {
    sources: Vec<(Category, Cow<'static, str>)>,
    spellings: Vec<u8>,
    needles: Vec<Needle>,
    longest: usize,
    stride: usize,
    /// Keeps fewer than four bytes when a needle is shorter than that.
    mask: u32,
    /// One bit for each hash, set if an entry has it. Each word of bits has a chain of entries.
    filter: Vec<u64>,
    chains: Vec<u32>,
    entries: Vec<Entry>,
    /// The first needle with each hash of its whole spelling.
    buckets: Vec<u32>,
}

impl Matcher {
    pub fn new(settings: &Settings) -> Self {
        let mut matcher = Self::default();
        for known in settings.known.iter().filter(|known| known.value.len() >= 2) {
            matcher.sources.push((Category::Secret, rule_id(&known.name)));
            for piece in pieces(&known.value) {
                encodings::escaped(piece).iter().for_each(|text| matcher.add(text.as_bytes(), Edges::default()));
                encodings::encoded(piece.as_bytes(), |digits, edges| matcher.add(digits, edges));
            }
        }
        // A short number would blank out statistics.
        let stands_out = |value: &str| value.len() >= if DIGIT.all(value.as_bytes()) { 7 } else { 2 };
        for (category, value) in settings.remembered.iter().filter(|(_, value)| stands_out(value)) {
            matcher.sources.push((*category, "remembered".into()));
            pieces(value).flat_map(encodings::escaped).for_each(|text| matcher.add(text.as_bytes(), Edges::default()));
        }
        matcher.index();
        matcher
    }

    fn add(&mut self, spelling: &[u8], edges: Edges) {
        let bytes = self.spellings.len()..self.spellings.len() + spelling.len();
        self.spellings.extend_from_slice(spelling);
        self.longest = self.longest.max(spelling.len());
        self.needles.push(Needle { bytes, source: self.sources.len() - 1, edges, next: NONE });
    }

    fn index(&mut self) {
        let Some(shortest) = self.needles.iter().map(|needle| needle.bytes.len()).min() else { return };
        let width = shortest.min(4);
        self.mask = u32::MAX >> (32 - 8 * width);
        self.stride = (shortest - width + 1).min(8);
        let words = (self.needles.len() * self.stride).next_power_of_two().max(256);
        (self.filter, self.chains) = (vec![0; words], vec![NONE; words]);
        self.buckets = vec![NONE; self.needles.len().next_power_of_two()];
        for number in (0..self.needles.len()).rev() {
            let spelling = &self.spellings[self.needles[number].bytes.clone()];
            let bucket = self.bucket(spelling);
            self.needles[number].next = std::mem::replace(&mut self.buckets[bucket], number as u32);
            // The start and the end of a value, such as `https:` and `.com`, are the likeliest to be in any text.
            let middle = (spelling.len() + 1 - width - self.stride) / 2;
            for offset in middle..middle + self.stride {
                let (gram, offset, length) = (self.gram(spelling, offset), offset as u32, spelling.len() as u32);
                if !self.entries_of(gram).any(|entry| (entry.offset, entry.length) == (offset, length)) {
                    let (word, bit) = self.slot(gram);
                    self.filter[word] |= bit;
                    let next = std::mem::replace(&mut self.chains[word], self.entries.len() as u32);
                    self.entries.push(Entry { gram, offset, length, next });
                }
            }
        }
    }

    fn bucket(&self, spelling: &[u8]) -> usize {
        let mut hasher = DefaultHasher::new();
        hasher.write(spelling);
        hasher.finish() as usize & (self.buckets.len() - 1)
    }

    fn entries_of(&self, gram: u32) -> impl Iterator<Item = &Entry> {
        let entry = |index: u32| self.entries.get(index as usize);
        let chain = std::iter::successors(entry(self.chains[self.slot(gram).0]), move |last| entry(last.next));
        chain.filter(move |entry| entry.gram == gram)
    }

    #[inline]
    fn gram(&self, text: &[u8], at: usize) -> u32 {
        u32::from_le_bytes(bytes::four(text, at)) & self.mask
    }

    #[inline]
    fn slot(&self, gram: u32) -> (usize, u64) {
        let hash = u64::from(gram).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32;
        ((hash >> 6) as usize & (self.filter.len() - 1), 1 << (hash & 63))
    }

    /// Reports the occurrences whose last byte is in `anchors`.
    pub fn find(&self, text: &[u8], anchors: Range<usize>, found: &mut Vec<Finding>) {
        if self.needles.is_empty() {
            return;
        }
        let mut report = |needle: &Needle, span: Range<usize>| {
            if anchors.contains(&(span.end - 1)) {
                found.extend(self.finding(needle, text, span));
            }
        };
        self.scan(&text[..anchors.end], anchors.start.saturating_sub(self.longest), &mut report);
        let from = anchors.start.saturating_sub(self.longest * 2 + wrapped::WIDEST);
        wrapped::blocks(&text[..anchors.end], from, |block| {
            self.scan(&block.digits, 0, |needle, digits| {
                let span = block.span(digits.clone());
                if span.len() > digits.len() {
                    report(needle, span);
                }
            });
        });
    }

    fn scan(&self, text: &[u8], from: usize, mut report: impl FnMut(&Needle, Range<usize>)) {
        let mut at = from;
        while at < text.len() {
            let gram = self.gram(text, at);
            let (word, bit) = self.slot(gram);
            if self.filter[word] & bit != 0 {
                self.verify(text, at, gram, &mut report);
            }
            at += self.stride;
        }
    }

    #[cold]
    fn verify(&self, text: &[u8], at: usize, gram: u32, report: &mut impl FnMut(&Needle, Range<usize>)) {
        let needle = |index: u32| self.needles.get(index as usize);
        for entry in self.entries_of(gram) {
            let Some(start) = at.checked_sub(entry.offset as usize) else { continue };
            let span = start..start + entry.length as usize;
            let Some(spelling) = text.get(span.clone()) else { continue };
            let bucket = std::iter::successors(needle(self.buckets[self.bucket(spelling)]), |last| needle(last.next));
            for needle in bucket.filter(|needle| self.spellings[needle.bytes.clone()] == *spelling) {
                report(needle, span.clone());
            }
        }
    }

    fn finding(&self, needle: &Needle, text: &[u8], mut span: Range<usize>) -> Option<Finding> {
        let (category, rule) = &self.sources[needle.source];
        // `Ann` is not in `Annual`.
        let continues_a_word = ALNUM.has(text[span.start]) && !bytes::starts_word(text, span.start);
        if *category != Category::Secret
            && (continues_a_word || ALNUM.has(text[span.end - 1]) && ALNUM.has(bytes::at(text, span.end)))
        {
            return None;
        }
        span.start -= usize::from(needle.edges.before && BASE64.has(bytes::before(text, span.start)));
        span.end += usize::from(needle.edges.after && BASE64.has(bytes::at(text, span.end)));
        Some(Finding { category: *category, rule: rule.clone(), span, validation: Validation::Exact })
    }
}

/// Even pieces of at most about [`LONGEST`] bytes.
fn pieces(value: &str) -> impl Iterator<Item = &str> {
    let count = value.len().div_ceil(LONGEST);
    let cut = move |index: usize| value.floor_char_boundary(value.len() * index / count);
    (0..count).map(move |index| &value[cut(index)..cut(index + 1)])
}
