//! Reads commits. A command can write any object file, so each is checked against its hash.

use std::collections::{HashSet, VecDeque};
use std::path::{Path, PathBuf};

use gix_hash::{ObjectId, oid};
use gix_object::{CommitRef, Kind, TreeRefIter};

use super::Repository;
use crate::files::{self, Facts, SMALL, Time};

/// How far the search for a commit goes.
const MAX_COMMITS: usize = 256;
const MAX_REFERENCES: usize = 64;
const MAX_LOG: u64 = 64 << 20;

pub struct Commit {
    tree: ObjectId,
    pub parents: Vec<ObjectId>,
    /// When the oldest file that holds it last changed.
    pub stored: Time,
}

pub struct History<'a> {
    repository: &'a Repository,
    hash: gix_hash::Kind,
    loose: gix_odb::loose::Store,
    packs: Vec<(gix_pack::Bundle, Time)>,
}

fn changed(path: &Path) -> Option<Time> {
    Facts::plain(path).filter(Facts::is_file).map(|facts| facts.stamp.changed)
}

impl<'a> History<'a> {
    pub fn open(repository: &'a Repository) -> Self {
        let (hash, objects) = (repository.hash(), repository.common.join("objects"));
        let indexes = files::entries(&objects.join("pack")).into_iter().map(|(path, _)| path);
        let open = |index: PathBuf| {
            let stored = changed(&index.with_extension("pack")).and(changed(&index))?;
            Some((gix_pack::Bundle::at(index, hash).ok()?, stored))
        };
        let packs = indexes.filter(|path| path.extension().is_some_and(|it| it == "idx")).filter_map(open).collect();
        Self { repository, hash, loose: gix_odb::loose::Store::at(objects, hash), packs }
    }

    pub fn blob(&self, id: &[u8]) -> Option<Vec<u8>> {
        Some(self.object(oid::try_from_bytes(id).ok()?, Kind::Blob)?.0)
    }

    fn object(&self, id: &oid, kind: Kind) -> Option<(Vec<u8>, Time)> {
        let mut buffer = Vec::new();
        let packed = self.packs.iter().filter(|(pack, _)| pack.index.lookup(id).is_some()).min_by_key(|(_, time)| time);
        let (content, stored) = match packed.filter(|_| id.kind() == self.hash) {
            Some((pack, stored)) => (
                pack.find(id, &mut buffer, &mut Default::default(), &mut gix_pack::cache::Never).ok()??.0.data,
                *stored,
            ),
            None => {
                let stored = changed(&self.loose.object_path(id)).filter(|_| id.kind() == self.hash)?;
                (self.loose.try_find(id, &mut buffer).ok()??.data, stored)
            }
        };
        (gix_object::compute_hash(self.hash, kind, content).ok()? == id).then(|| (content.to_vec(), stored))
    }

    pub fn commit(&self, id: &oid) -> Option<Commit> {
        let (content, stored) = self.object(id, Kind::Commit)?;
        let commit = CommitRef::from_bytes(&content, self.hash).ok()?;
        Some(Commit { tree: commit.tree(), parents: commit.parents().collect(), stored })
    }

    /// The object that `commit` has at `path`.
    pub fn entry(&self, commit: &Commit, path: &Path) -> Option<ObjectId> {
        path.iter().try_fold(commit.tree, |tree, name| {
            let (content, _) = self.object(&tree, Kind::Tree)?;
            let mut entries = TreeRefIter::from_bytes(&content, self.hash).map_while(Result::ok);
            entries.find(|entry| entry.filename == name.as_encoded_bytes()).map(|entry| entry.oid.to_owned())
        })
    }

    /// Commits from `starts` backwards, nearest first, going past only those for which `onward` holds.
    pub fn walk(
        &self,
        starts: Vec<ObjectId>,
        onward: impl Fn(&Commit) -> bool,
    ) -> impl Iterator<Item = (ObjectId, Commit)> {
        let (mut queue, mut seen) = (VecDeque::from(starts), HashSet::new());
        let next = move || loop {
            let id = queue.pop_front()?;
            if let Some(commit) = seen.insert(id).then(|| self.commit(&id)).flatten() {
                queue.extend(commit.parents.iter().filter(|_| onward(&commit)));
                return Some((id, commit));
            }
        };
        std::iter::from_fn(next).take(MAX_COMMITS)
    }

    /// Where `HEAD` is, and where it has lately been.
    pub fn visited(&self) -> Vec<ObjectId> {
        let head = self.repository.folder.join("HEAD");
        let branch = super::path_in(&head, "ref: ");
        let branch = branch
            .and_then(|branch| Some(self.repository.common.join(branch.strip_prefix(&self.repository.folder).ok()?)));
        let mut found = ids_in(&branch.unwrap_or(head), 0, SMALL);
        found.extend(ids_in(&self.repository.folder.join("logs/HEAD"), 1, MAX_LOG));
        found
    }

    pub fn branches(&self) -> Vec<ObjectId> {
        let loose = files::leaves(&self.repository.common.join("refs"), 16 * MAX_REFERENCES).unwrap_or_default();
        let mut found: Vec<ObjectId> =
            loose.iter().take(MAX_REFERENCES).flat_map(|(path, _)| ids_in(path, 0, SMALL)).collect();
        found.extend(ids_in(&self.repository.common.join("packed-refs"), 0, MAX_LOG));
        found
    }
}

/// The ids in one column of a file, last line first.
fn ids_in(path: &Path, column: usize, limit: u64) -> Vec<ObjectId> {
    let content = files::read(path, limit).unwrap_or_default();
    let id = |line: &[u8]| ObjectId::from_hex(line.split(|&byte| byte == b' ').nth(column)?).ok();
    content.rsplit(|&byte| byte == b'\n').filter_map(id).take(MAX_REFERENCES).collect()
}
