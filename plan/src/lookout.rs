//! Keeps a survey of the scope, and the veils that follow from it, up to date at little cost.

use std::collections::{HashMap, HashSet};
use std::io;
use std::path::PathBuf;

use cordon_scanner::known::KnownValue;
use serde::{Deserialize, Serialize};

use crate::files::{Facts, Stamp};
use crate::home::HomeFiles;
use crate::index::{CacheFile, Index};
use crate::ledger::{Ledger, LedgerFile, Origin};
use crate::survey::{Notable, Survey};
use crate::veil::{Judge, Memory, Veils};
use crate::watch::Watch;
use crate::{Scope, secrets, workspace_folder};

pub struct Lookout {
    pub(crate) scope: Scope,
    pub(crate) home: HomeFiles,
    pub(crate) ledger: Ledger,
    pub(crate) ledger_file: LedgerFile,
    pub(crate) survey: Survey,
    pub(crate) veils: Veils,
    pub(crate) memory: Memory,
    indexes: Vec<Index>,
    cache: CacheFile,
    unsaved: bool,
    /// With the folders that it covers.
    watch: Option<(Watch, HashSet<(PathBuf, Stamp)>)>,
    /// Each file on which the survey depends, as it was then.
    seen: Vec<(PathBuf, Stamp)>,
}

/// What a lookout that watches the disk can tell one in another process, which then need not look at every folder.
#[derive(Serialize, Deserialize)]
pub struct Digest {
    /// By the signature of each tree.
    indexes: HashMap<String, Index>,
    memory: Memory,
}

impl Lookout {
    pub fn new(scope: Scope) -> io::Result<Self> {
        let mut lookout = Self::blank(scope)?;
        (lookout.indexes, lookout.memory) = lookout.cache.load();
        lookout.refresh_indexes();
        lookout.resurvey();
        Ok(lookout)
    }

    /// Goes by a digest of this moment, unless that was made under other settings.
    pub fn from_digest(scope: Scope, mut digest: Digest) -> io::Result<Self> {
        let Some(indexes) = scope.signatures.iter().map(|signature| digest.indexes.remove(signature)).collect() else {
            return Self::new(scope);
        };
        let mut lookout = Self { indexes, memory: digest.memory, ..Self::blank(scope)? };
        lookout.resurvey();
        (lookout.indexes, lookout.unsaved) = (Vec::new(), false);
        Ok(lookout)
    }

    fn blank(scope: Scope) -> io::Result<Self> {
        let cache = CacheFile::new(&scope.state, &workspace_folder(&scope.workspace).join("index"), &scope.signatures);
        let ledger_file = LedgerFile::new(&scope.state, &scope.workspace);
        let (home, ledger) = (HomeFiles::gather(&scope), ledger_file.load()?);
        let (survey, veils, memory, indexes, unsaved, watch, seen) = Default::default();
        Ok(Self { scope, home, ledger, ledger_file, survey, veils, memory, indexes, cache, unsaved, watch, seen })
    }

    pub fn digest(&self) -> Digest {
        let indexes = self.scope.signatures.iter().cloned().zip(self.indexes.iter().map(Index::abridged));
        Digest { indexes: indexes.collect(), memory: self.memory.clone() }
    }

    /// The secrets in the files that a sandbox is denied, or is let in to.
    pub fn known_values(&self) -> Vec<KnownValue> {
        self.veils
            .sources
            .iter()
            .flat_map(|path| secrets::in_path(path))
            .chain(self.home.known.iter().cloned())
            .collect()
    }

    /// From now on, asks the kernel whether folders changed.
    pub fn watch(&mut self) {
        if self.indexes.is_empty() {
            self.walk_again();
        }
        self.watch = Watch::new().map(|watch| (watch, HashSet::new()));
        self.extend_watch();
    }

    /// Returns whether anything has changed.
    pub fn refresh(&mut self) -> bool {
        let quiet = self.watch.as_ref().is_some_and(|(watch, _)| !watch.stirred());
        let mut changed = !quiet && self.refresh_indexes();
        if changed {
            self.extend_watch();
        }
        // Writing to a file changes no folder.
        changed =
            changed || self.seen.iter().any(|(path, stamp)| Facts::of(path).is_none_or(|facts| facts.stamp != *stamp));
        if changed {
            self.resurvey();
        }
        changed
    }

    /// A command in another sandbox can rename a folder while it is being surveyed. So a file that was protected counts
    /// as gone only once a whole survey has seen nothing change.
    pub(crate) fn wait_out_moves(&mut self) -> io::Result<()> {
        const PATIENCE: usize = 200;
        for _ in 0..PATIENCE {
            let items = self.survey.items.iter();
            let in_sight: HashSet<(u64, _)> = items.map(|(path, item)| (item.parent, path.file_name())).collect();
            let is_there = |origin: &Origin| {
                in_sight.contains(&(origin.parent, origin.path.file_name())) || Facts::of(&origin.path).is_some()
            };
            if self.ledger.origins.values().all(is_there) || !self.refresh() {
                return Ok(());
            }
            std::thread::sleep(std::time::Duration::from_millis(25));
        }
        Err(io::Error::other(
            "a protected file has moved, and the workspace keeps changing; try again when it is at rest",
        ))
    }

    /// Lists every folder again, to find other names of a file that has only now become protected.
    pub(crate) fn walk_again(&mut self) {
        self.indexes.clear();
        self.refresh_indexes();
        self.resurvey();
    }

    fn refresh_indexes(&mut self) -> bool {
        self.indexes.resize_with(self.scope.trees.len(), Index::default);
        let interest = Notable { scope: &self.scope, ledger: &self.ledger };
        let mut changed = false;
        for (tree, index) in self.scope.trees.iter().zip(&mut self.indexes) {
            let refreshed = index.refresh(&tree.path, &interest);
            (changed, self.unsaved) = (changed || refreshed.changed, self.unsaved || refreshed.improved);
        }
        changed
    }

    /// What happens in a folder before its watch is set goes unreported, so the index is checked once more after that.
    fn extend_watch(&mut self) {
        const ROUNDS: usize = 16;
        for _ in 0..ROUNDS {
            let Some((watch, watched)) = &mut self.watch else { return };
            let trees = self.scope.trees.iter().zip(&self.indexes);
            let folders = trees.flat_map(|(tree, index)| index.folders.iter().map(|it| (it.within(&tree.path), it)));
            let all: HashSet<_> =
                folders.filter(|(_, it)| !it.unlistable).map(|(path, it)| (path, it.identity)).collect();
            let fresh: Vec<_> = all.difference(watched).collect();
            if fresh.is_empty() {
                return;
            }
            if !fresh.iter().all(|(folder, _)| watch.add(folder)) {
                break;
            }
            *watched = all;
            self.refresh_indexes();
        }
        self.watch = None;
    }

    pub(crate) fn resurvey(&mut self) {
        self.survey = Survey::take(&self.scope, &self.indexes, &self.ledger);
        let before = self.memory.clone();
        let judge = Judge { scope: &self.scope, survey: &self.survey, ledger: &self.ledger, home: &self.home };
        self.veils = judge.veils(&mut self.memory);
        self.unsaved |= self.memory != before;
        let parts = self.veils.by_path.iter().map(|(path, veiled)| (path, &veiled.item));
        let items = self.survey.items.iter().chain(parts.filter(|(path, _)| !self.survey.items.contains_key(*path)));
        // A file that has only just changed may change again and keep its stamp, so it matches none.
        let stamp = |facts: &Facts| Some(facts.stamp).filter(Stamp::is_settled).unwrap_or_default();
        let items = items.chain(self.veils.exposed.iter().map(|(path, item)| (path, item)));
        self.seen = items.map(|(path, item)| (path.clone(), stamp(&item.facts))).collect();
    }

    pub fn save(&mut self) {
        if std::mem::take(&mut self.unsaved) {
            self.cache.save(&(&self.indexes, &self.memory));
        }
    }
}
