//! The findings in texts that were scanned before. A conversation sends its whole history with every turn.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, Mutex, MutexGuard, Weak};

use cordon_scanner::{Finding, Scanner};

use super::{Source, Text};

/// Texts and their findings, together. Past this it starts afresh.
const MAX_ENTRIES: usize = 20_000;

/// Holds no text. Its hash has a random key and is never shown, so nobody can make one text pass for another.
#[derive(Default)]
pub(super) struct Memo {
    hasher: RandomState,
    /// For the user's text and for the rest.
    pages: [Mutex<Page>; 2],
}

/// What one scanner found. A new value or term makes a new scanner, and so a new page.
#[derive(Default)]
struct Page {
    scanner: Weak<Scanner>,
    findings: HashMap<u64, Vec<Finding>>,
    entries: usize,
}

impl Memo {
    pub fn findings(
        &self,
        scanner: &Arc<Scanner>,
        text: &Text<'_>,
        find: impl FnOnce() -> Vec<Finding>,
    ) -> Vec<Finding> {
        let hash = self.hasher.hash_one((text.text, text.key));
        if let Some(findings) = self.page(scanner, text.source).findings.get(&hash) {
            return findings.clone();
        }
        let findings = find();
        let mut page = self.page(scanner, text.source);
        page.entries += 1 + findings.len();
        page.findings.insert(hash, findings.clone());
        findings
    }

    fn page(&self, scanner: &Arc<Scanner>, source: Source) -> MutexGuard<'_, Page> {
        let mut page = self.pages[usize::from(source == Source::User)].lock().expect("a panic ends the process");
        if page.scanner.as_ptr() != Arc::as_ptr(scanner) || page.entries > MAX_ENTRIES {
            *page = Page { scanner: Arc::downgrade(scanner), ..Page::default() };
        }
        page
    }
}
