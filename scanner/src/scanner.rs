//! Runs every detector over a window.

use std::convert::Infallible;
use std::sync::OnceLock;

use crate::search::Search;
use crate::stream::{Piece, Stream};
use crate::{Category, Finding, Settings, Validation, known, personal, placeholder, secrets};

/// An immutable set of detectors. Building one costs next to nothing: tables are constant, or made on first use.
pub struct Scanner {
    settings: Settings,
    known: OnceLock<known::Matcher>,
}

impl Scanner {
    pub fn new(mut settings: Settings) -> Self {
        settings.detectors.extend(personal::detector(&settings));
        Self { settings, known: OnceLock::new() }
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The findings in a whole text, in order and without overlaps. A span includes any colour codes inside it.
    pub fn find(&self, text: &[u8]) -> Vec<Finding> {
        let mut findings = Vec::new();
        let mut keep = |piece: Piece| {
            if let Piece::Finding { finding, .. } = piece {
                findings.push(finding);
            }
            Ok::<(), Infallible>(())
        };
        let mut stream = Stream::default();
        let Ok(()) = stream.push(self, text, &mut keep);
        let Ok(()) = stream.finish(self, &mut keep);
        findings
    }

    /// Tries the anchors from the cursor up to `end`, or up to the first that has to wait for more text.
    pub(crate) fn search(&self, search: &mut Search, end: usize) {
        let (text, start, earlier) = (search.text, search.cursor.next, search.found.len());
        if start >= end {
            return;
        }
        let Settings { patterns, detectors, allowlist, categories, .. } = &self.settings;
        let end = secrets::search(search, start..end, &self.settings);
        search.cursor.next = end;
        self.known.get_or_init(|| known::Matcher::new(&self.settings)).find(text, start..end, search.found);
        search.cursor.patterns.resize(patterns.len(), start);
        for (pattern, next) in patterns.iter().zip(&mut search.cursor.patterns) {
            *next = pattern.find(text, *next..end, search.found);
        }
        for detector in detectors {
            detector.find(text, start..end, search.found);
        }
        let unwanted = |finding: &mut Finding| {
            let is_known_secret = (finding.category, finding.validation) == (Category::Secret, Validation::Exact);
            finding.span.is_empty()
                || categories.get(&finding.category) == Some(&false)
                || allowlist.allows(&text[finding.span.clone()])
                || !is_known_secret && placeholder::encloses(text, &finding.span)
                || finding.validation == Validation::Context
                    && placeholder::encloses(text, &(finding.span.start..finding.span.start + 1))
        };
        search.found.extract_if(earlier.., unwanted).for_each(drop);
    }

    /// Where a finding with spaces in it may have begun.
    pub(crate) fn unfinished(&self, text: &[u8]) -> Option<usize> {
        self.settings.detectors.iter().filter_map(|detector| detector.unfinished(text)).min()
    }
}
