//! The format of a dictionary or data set on disk.
//!
//! `cordon-terms-1\n`, a random 16-byte id and the head's length, then parts that are each sealed with AES-256-GCM and
//! bound to the id and their own offset: the head (JSON), the gate, each page of the table, and the list of terms.
//! A data set's list is empty: its values are there only as hashes.

use std::collections::BTreeSet;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use cordon_scanner::terms::{Built, GATE_BYTES, Index, Layout, PAGE_BYTES, Pages};
use serde::{Deserialize, Serialize};
use zeroize::Zeroizing;

use super::{DATA_SET, FOLDER, Summary};
use crate::State;
use crate::keys::{Key, SEAL_OVERHEAD, Sealer, random};

const MAGIC: &[u8; 15] = b"cordon-terms-1\n";
const PREAMBLE_BYTES: usize = MAGIC.len() + 16 + 4;
const PURPOSE: &str = "terms";

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Head {
    layout: Layout,
    summary: Option<Summary>,
    list_bytes: usize,
}

pub(super) fn write(
    state: &State,
    name: &str,
    built: Built,
    summary: Option<Summary>,
    terms: &BTreeSet<String>,
) -> io::Result<()> {
    let (sealer, id) = (Key::master(state)?.sealer(PURPOSE), random::<16>()?);
    let list = Zeroizing::new(serde_json::to_vec(terms)?);
    let head = serde_json::to_vec(&Head { layout: built.layout, summary, list_bytes: list.len() })?;
    let mut bytes = [&MAGIC[..], &id, &(head.len() as u32).to_le_bytes()].concat();
    for part in [&head[..], &built.gate[..]].into_iter().chain(built.pages.chunks(PAGE_BYTES)).chain([&list[..]]) {
        bytes.extend(sealer.seal(&label(&id, bytes.len()), part)?);
    }
    state.write(Path::new(FOLDER).join(name), &bytes)
}

fn label(id: &[u8], offset: usize) -> Vec<u8> {
    [id, &(offset as u64).to_le_bytes()].concat()
}

/// An open file. It stays readable, and its inode taken, even after it is replaced or erased.
pub(super) struct Sealed {
    parts: Parts,
    head: Head,
    path: PathBuf,
}

struct Parts {
    file: File,
    sealer: Sealer,
    id: Vec<u8>,
    gate_offset: usize,
}

impl Sealed {
    pub fn open(state: &State, name: &str) -> io::Result<Option<Self>> {
        let path = state.path(FOLDER).join(name);
        let file = match File::open(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            file => file.map_err(|error| io::Error::other(format!("cannot read {}: {error}", path.display())))?,
        };
        let mut preamble = [0; PREAMBLE_BYTES];
        file.read_exact_at(&mut preamble, 0).map_err(|_| unusable(&path, "is damaged"))?;
        let rest = preamble.strip_prefix(MAGIC).ok_or_else(|| unusable(&path, "is damaged or from a newer Cordon"))?;
        let (id, length) = rest.split_last_chunk().expect("the preamble ends with a length");
        let (length, size) = (u32::from_le_bytes(*length) as usize, file.metadata()?.len() as usize);
        let sealer = Key::master(state)?.sealer(PURPOSE);
        let parts = Parts { file, sealer, id: id.to_vec(), gate_offset: PREAMBLE_BYTES + length + SEAL_OVERHEAD };
        let head = parts.open(PREAMBLE_BYTES, length.min(size));
        let head =
            head.ok_or_else(|| unusable(&path, "is damaged, or was encrypted with another key (see CORDON_KEY)"))?;
        let head: Head = serde_json::from_slice(&head).map_err(|_| unusable(&path, "is from a newer Cordon"))?;
        if parts.page_offset(head.layout.pages) + head.list_bytes + SEAL_OVERHEAD != size {
            return Err(unusable(&path, "is damaged"));
        }
        Ok(Some(Self { parts, head, path }))
    }

    /// `None` for the dictionary.
    pub fn summary(&self) -> Option<&Summary> {
        self.head.summary.as_ref()
    }

    pub fn terms(&self) -> io::Result<BTreeSet<String>> {
        let list = self.parts.open(self.parts.page_offset(self.head.layout.pages), self.head.list_bytes);
        list.and_then(|list| serde_json::from_slice(&list).ok()).ok_or_else(|| unusable(&self.path, "is damaged"))
    }

    pub fn into_index(self) -> io::Result<Index> {
        let gate = self.parts.open(self.parts.gate_offset, GATE_BYTES).and_then(|gate| gate.try_into().ok());
        Ok(Index::new(self.head.layout, gate.ok_or_else(|| unusable(&self.path, "is damaged"))?, Box::new(self.parts)))
    }
}

impl Parts {
    fn open(&self, offset: usize, length: usize) -> Option<Vec<u8>> {
        let mut sealed = vec![0; length + SEAL_OVERHEAD];
        self.file.read_exact_at(&mut sealed, offset as u64).ok()?;
        self.sealer.open(&label(&self.id, offset), &sealed).map(|mut text| std::mem::take(&mut *text))
    }

    fn page_offset(&self, page: usize) -> usize {
        self.gate_offset + GATE_BYTES + SEAL_OVERHEAD + page * (PAGE_BYTES + SEAL_OVERHEAD)
    }
}

impl Pages for Parts {
    fn read(&self, page: usize) -> Option<Vec<u8>> {
        self.open(self.page_offset(page), PAGE_BYTES)
    }
}

fn unusable(path: &Path, cause: &str) -> io::Error {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let fix = match name.strip_suffix(DATA_SET) {
        Some(name) => format!("import it again, or run `cordon forget --dataset {name}`"),
        None => "put back a copy, or move it away and add the terms again".to_owned(),
    };
    let message = format!("{} {cause}, so its values cannot be hidden; the user can {fix}", path.display());
    io::Error::new(io::ErrorKind::InvalidData, message)
}
