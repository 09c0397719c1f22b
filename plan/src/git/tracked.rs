//! The objects that git's index records for protected paths. Its flags and file times are never consulted.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use cordon_shim::RawPath;
use serde::{Deserialize, Serialize};

use super::Repository;
use crate::files::{self, Facts, Stamp, name_of};

const MAX_INDEX: u64 = 1 << 30;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tracked {
    pub stamp: Option<Stamp>,
    settled: bool,
    asked: Vec<RawPath>,
    /// The id of each file at or below the paths that were asked about, from the top of the work tree.
    pub blobs: BTreeMap<RawPath, Vec<u8>>,
}

impl Tracked {
    pub fn refresh(&mut self, repository: &Repository, asked: Vec<RawPath>) {
        let index = repository.folder.join("index");
        let stamp = Facts::plain(&index).map(|facts| facts.stamp);
        if self.settled && self.stamp == stamp && self.asked == asked {
            return;
        }
        let settled = stamp.is_none_or(|stamp| stamp.is_settled());
        *self = Self { stamp, settled, blobs: read(repository, &index, &asked).unwrap_or_default(), asked };
    }
}

fn read(repository: &Repository, index: &Path, asked: &[RawPath]) -> Option<BTreeMap<RawPath, Vec<u8>>> {
    let bytes = files::read(index, MAX_INDEX)?;
    // Parsing is slow and most credentials are untracked. Only version 4 and a split index do not spell out each name.
    let mentions = |text: &[u8]| memchr::memmem::find(&bytes, text).is_some();
    let names = |path: &RawPath| [0, b'/'].iter().any(|end| mentions(&[name_of(path), &[*end]].concat()));
    let shared = || {
        files::entries(&repository.folder).into_iter().filter(|(path, _)| name_of(path).starts_with(b"sharedindex."))
    };
    if shared().any(|(_, kind)| kind != rustix::fs::FileType::RegularFile) {
        return None;
    }
    if bytes.get(7) != Some(&4) && asked.len() < 32 && !asked.iter().any(names) && shared().next().is_none() {
        return None;
    }
    let index = gix_index::File::at(index, repository.hash(), true, Default::default()).ok()?;
    let mut blobs = BTreeMap::new();
    for path in asked {
        let below = index.prefixed_entries(path.as_os_str().as_bytes().into()).unwrap_or_default();
        let entries = below.iter().map(|entry| (Path::new(OsStr::from_bytes(entry.path(&index))), entry.id));
        blobs.extend(
            entries
                .filter(|(entry, _)| entry.starts_with(&**path))
                .map(|(path, id)| (path.into(), id.as_bytes().into())),
        );
    }
    Some(blobs)
}

/// Whether the file, or the text of the link, at `path` hashes to `id`.
pub fn is_blob(path: &Path, id: &[u8]) -> bool {
    const MAX_BLOB: u64 = 64 << 20;
    let link = || Some(std::fs::read_link(path).ok()?.into_os_string().into_encoded_bytes());
    let (Some(content), Ok(id)) = (files::read(path, MAX_BLOB).or_else(link), gix_hash::oid::try_from_bytes(id)) else {
        return false;
    };
    gix_object::compute_hash(id.kind(), gix_object::Kind::Blob, &content).is_ok_and(|hash| hash == id)
}
