//! Gives a value one record per session. Its later occurrences become a count that points at that record.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::Path;
use std::time::Duration;

use crate::{ChainKey, Event, Record};

/// One file per session, of a tag and a `seq` for each value. Losing it only costs a second record of a value.
pub(crate) const FOLDER: &str = "seen-1";
const TAG_BYTES: usize = 16;
const ENTRY_BYTES: usize = TAG_BYTES + 8;
const MOST_ENTRIES: usize = 100_000;
const IDLE: Duration = Duration::from_secs(7 * 24 * 3600);

type Tag = [u8; TAG_BYTES];

pub(crate) struct Seen {
    file: File,
    length: usize,
    added: Vec<u8>,
}

impl Seen {
    /// Replaces the findings that have a record from `first` on with one [`Event::Repeat`]. `records`, all of one
    /// session, will be numbered from `next`. The result is to be saved once they are written.
    pub fn thin(folder: &Path, key: &ChainKey, records: &mut Vec<Record>, first: u64, next: u64) -> io::Result<Self> {
        let session = records.iter().find_map(|record| record.session_id.as_deref()).unwrap_or_default();
        let path = folder.join(key.sign(format!("session {session}").as_bytes()));
        let file = File::options().read(true).write(true).create(true).truncate(false).mode(0o600).open(path)?;
        let mut bytes = Vec::new();
        (&file).take((MOST_ENTRIES * ENTRY_BYTES) as u64).read_to_end(&mut bytes)?;
        let (entries, _) = bytes.as_chunks::<ENTRY_BYTES>();

        let tags: Vec<_> = records.iter().map(|record| tag(key, record)).collect();
        let mut earlier: HashMap<&[u8], Option<u64>> = tags.iter().flatten().map(|tag| (&tag[..], None)).collect();
        for (tag, seq) in entries.iter().filter_map(|entry| entry.split_last_chunk()) {
            if let Some(found) = earlier.get_mut(tag) {
                *found = Some(u64::from_le_bytes(*seq)).filter(|seq| (first..next).contains(seq));
            }
        }
        let (mut added, mut repeat) = (Vec::new(), None);
        for (record, tag) in std::mem::take(records).into_iter().zip(&tags) {
            if let Some(seq) = tag.and_then(|tag| earlier[&tag[..]]) {
                let count = record.occurrences.unwrap_or(1);
                repeat.get_or_insert_with(|| repeat_of(record)).repeats.get_or_insert_default().push((seq, count));
                continue;
            }
            if let Some(tag) = tag.filter(|_| entries.len() + added.len() / ENTRY_BYTES < MOST_ENTRIES) {
                added.extend(tag.into_iter().chain((next + records.len() as u64).to_le_bytes()));
            }
            records.push(record);
        }
        let end = records.iter().rposition(|record| record.event == Event::Finding).map_or(0, |last| last + 1);
        records.splice(end..end, repeat);
        Ok(Self { file, length: entries.len() * ENTRY_BYTES, added })
    }

    pub fn save(self) -> io::Result<()> {
        self.file.write_all_at(&self.added, self.length as u64)
    }
}

/// Removes the files of sessions that have ended.
pub(crate) fn sweep(folder: &Path) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry.metadata()?.modified()?.elapsed().is_ok_and(|age| age > IDLE) {
            fs::remove_file(entry.path())?;
        }
    }
    Ok(())
}

/// A value that goes to another recipient, or meets another fate, gets another record.
fn tag(key: &ChainKey, record: &Record) -> Option<Tag> {
    let Record { value_fp, outcome, direction, provider, model, workspace_fp, .. } = record;
    let identity = serde_json::to_vec(&(value_fp.as_ref()?, outcome, direction, provider, model, workspace_fp)).ok()?;
    hex::FromHex::from_hex(key.sign(&identity)).ok()
}

fn repeat_of(finding: Record) -> Record {
    let Record { session_id, workspace_fp, purpose, mode, run, direction, provider, model, .. } = finding;
    Record { session_id, workspace_fp, purpose, mode, run, direction, provider, model, ..Record::new(Event::Repeat) }
}
