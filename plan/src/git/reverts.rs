//! Notices when git could not update a read-only file. It exits 0 then, and the next `commit -a` reverts the change.

use std::collections::BTreeSet;
use std::path::Path;

use cordon_shim::RawPath;

use super::{History, Repository, Tracked, is_blob};
use crate::Scope;
use crate::files::{Facts, Time};

pub struct Reverts<'a> {
    pub scope: &'a Scope,
    pub repository: Repository,
    /// The index before the command, and after it.
    pub before: &'a Tracked,
    pub after: &'a Tracked,
    pub started: Time,
}

impl Reverts<'_> {
    /// Brings `outdated` up to date for the files that `is_frozen`, and returns what there is to say.
    pub fn check(&self, is_frozen: impl Fn(&Path) -> bool, outdated: &mut BTreeSet<RawPath>) -> Vec<String> {
        let paths: BTreeSet<&RawPath> = self.before.blobs.keys().chain(self.after.blobs.keys()).collect();
        let mut notes = Vec::new();
        let mut commits = None;
        for relative in paths {
            let path = self.repository.work_tree.join(&**relative);
            let matches = |index: &Tracked| match index.blobs.get(relative) {
                Some(id) => is_blob(&path, id),
                None => Facts::of(&path).is_none(),
            };
            // A file that the user has edited differs from git's copy for a good reason.
            if !is_frozen(&path) || !(outdated.contains(&(&path).into()) || matches(self.before)) {
                continue;
            }
            let short = self.scope.short(&path);
            let (history, commits) = commits.get_or_insert_with(|| {
                let history = History::open(&self.repository);
                let is_new = |commit: &super::history::Commit| commit.stored >= self.started;
                let commits: Vec<_> =
                    history.walk(history.visited(), is_new).filter(|(_, commit)| is_new(commit)).collect();
                (history, commits)
            });
            let reverting = commits.iter().find(|(_, commit)| {
                let entry = history.entry(commit, relative);
                let mut parents = commit.parents.iter().filter_map(|parent| history.commit(parent)).peekable();
                entry.is_some_and(|id| is_blob(&path, id.as_bytes()))
                    && parents.peek().is_some()
                    && parents.all(|parent| history.entry(&parent, relative) != entry)
            });
            if let Some((id, _)) = reverting {
                notes.push(format!(
                    "commit {} reverts {short}, which is read-only here and so kept its old content; \
                     take that change out with `git reset HEAD^ -- {short} && git commit --amend`",
                    id.to_hex_with_len(10)
                ));
            }
            if matches(self.after) {
                outdated.remove(&(&path).into());
            } else if outdated.insert((&path).into()) {
                notes.push(format!(
                    "git could not update {short}, which is read-only here, so `git commit -a` or `git add -A` would \
                     revert it; leave it out of commits until the user has run `git checkout -- {short}`"
                ));
            }
        }
        notes
    }
}
