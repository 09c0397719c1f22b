//! The dictionary and the protected data sets, kept up to date with the store.

use std::io;
use std::sync::Arc;

use cordon_scanner::Detector;
use cordon_scanner::terms::{RowCap, withheld_note};
use cordon_store::terms::{self, Edition};

use super::{Error, Redacted, Redaction, Source, Text};
use crate::{Context, Stance};

#[derive(Default)]
pub(super) struct Terms {
    edition: Option<Edition>,
    pub detectors: Vec<Arc<dyn Detector>>,
    cap: Option<RowCap>,
}

impl Terms {
    /// Returns whether anything changed. With nothing stored, this is one failed system call.
    pub fn refresh(&mut self, context: &Context) -> io::Result<bool> {
        let edition = Edition::current(&context.state)?;
        if self.edition.as_ref() == Some(&edition) {
            return Ok(false);
        }
        let (config, stored) = (&context.config, edition.open(&context.state)?);
        self.detectors = stored.indexes.into_iter().map(|index| index as _).collect();
        if !config.dictionary.is_empty() {
            let configured =
                config.dictionary.iter().filter(|term| term.trim().chars().count() >= config.min_custom_length);
            self.detectors.push(Arc::new(terms::index_of(configured)));
        }
        let columns = stored.data_sets.iter().flat_map(|set| set.columns.iter().chain(&set.other_columns));
        self.cap = (!stored.data_sets.is_empty()).then(|| RowCap::new(config.datasets.max_rows, columns));
        self.edition = Some(edition);
        Ok(true)
    }
}

impl Redaction {
    /// The cap on tables from `source`, if a data set is registered. What the user types is never cut.
    pub(super) fn row_cap(&self, source: Source) -> io::Result<Option<RowCap>> {
        let mut book = self.book();
        let terms = book.scanners.refresh_terms(&self.0.context)?;
        Ok(terms.cap.as_ref().filter(|_| source != Source::User).map(RowCap::fresh))
    }

    /// Cuts the tables in `texts`, and hands what is left to `redact`.
    pub(super) fn capping_rows(
        &self,
        texts: &[Text<'_>],
        stance: Stance,
        redact: impl FnOnce(&[Text<'_>]) -> Result<Redacted, Error>,
    ) -> Result<Redacted, Error> {
        let Some(cap) = self.row_cap(Source::Output)?.filter(|_| stance == Stance::Enforce) else {
            return redact(texts);
        };
        let mut rows = 0;
        let mut cut = |text: &Text<'_>| {
            let (mut cap, mut kept) = (cap.fresh(), Vec::new());
            cap.push(text.text.as_bytes(), &mut kept);
            cap.finish(&mut kept);
            let withheld = cap.take_withheld();
            rows += withheld;
            (withheld > 0).then(|| String::from_utf8_lossy(&kept).into_owned())
        };
        let kept: Vec<_> =
            texts.iter().map(|text| (text.source != Source::User).then(|| cut(text)).flatten()).collect();
        let shorter =
            texts.iter().zip(&kept).map(|(text, kept)| Text { text: kept.as_deref().unwrap_or(text.text), ..*text });
        let mut redacted = redact(&shorter.collect::<Vec<_>>())?;
        for (text, kept) in redacted.texts.iter_mut().zip(kept) {
            *text = text.take().or(kept);
        }
        redacted.tally.rows = rows;
        Ok(redacted)
    }

    /// The note that stands for withheld rows in `text`. Written to a file, it would take their place.
    pub(super) fn withheld_rows(&self, text: &[u8]) -> io::Result<Option<String>> {
        let Some(note) = withheld_note(text) else { return Ok(None) };
        Ok(self.row_cap(Source::Output)?.map(|_| note))
    }
}
