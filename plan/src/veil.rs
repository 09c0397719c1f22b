//! Decides what a command sees of each surveyed file.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use cordon_scanner::known;
use cordon_shim::{RawPath, Veil};
use rustix::fs::FileType;
use serde::{Deserialize, Serialize};

use crate::Scope;
use crate::files::{self, Facts, SMALL, Stamp};
use crate::git::{self, History, Repository, Tracked};
use crate::home::HomeFiles;
use crate::ledger::Ledger;
use crate::survey::{Guard, Item, Secret, Survey};

/// The most files in a folder of credentials that are judged one by one. A larger folder is hidden whole.
pub const MAX_LEAVES: usize = 256;

/// What is slow to find out, kept between runs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Memory {
    /// Whether each suspect file holds a credential.
    suspects: BTreeMap<Stamp, bool>,
    /// By work tree.
    pub tracked: BTreeMap<RawPath, Tracked>,
}

#[derive(Clone, Debug)]
pub struct Veiled {
    pub item: Item,
    pub veil: Veil,
}

#[derive(Debug, Default)]
pub struct Veils {
    pub by_path: BTreeMap<PathBuf, Veiled>,
    /// Files and folders whose secrets are known values, whether hidden or not.
    pub sources: BTreeSet<PathBuf>,
    /// Parts of folders of credentials that stay visible.
    pub exposed: Vec<(PathBuf, Item)>,
}

pub struct Judge<'a> {
    pub scope: &'a Scope,
    pub survey: &'a Survey,
    pub ledger: &'a Ledger,
    pub home: &'a HomeFiles,
}

/// The object that git's index records for each protected file.
type Blobs = BTreeMap<PathBuf, (Repository, Vec<u8>)>;

impl Judge<'_> {
    pub fn veils(&self, memory: &mut Memory) -> Veils {
        let items = self.without_innocent_suspects(memory);
        let blobs = self.blobs(&items, memory);
        let mut veils = Veils::default();
        let replaced = self.home.private_entries(self.scope);
        for (path, item) in items {
            let in_replaced =
                |entry: &PathBuf| self.scope.tree_of(path).is_some_and(|tree| !tree.path.starts_with(entry));
            if !replaced.iter().any(|entry| path.starts_with(entry) && in_replaced(entry)) {
                self.judge(path, item, &blobs, &mut veils);
            }
        }
        self.keep_masks_from_git(&blobs, &mut veils);
        veils
    }

    fn without_innocent_suspects(&self, memory: &mut Memory) -> Vec<(&Path, Item)> {
        let earlier = std::mem::take(&mut memory.suspects);
        let mut holds_credential = |path: &Path, Facts { stamp, size, .. }: Facts| {
            let examine =
                || size <= SMALL && files::read(path, SMALL).is_none_or(|content| known::holds_credential(&content));
            let holds = earlier.get(&stamp).copied().unwrap_or_else(examine);
            memory.suspects.extend(stamp.is_settled().then_some((stamp, holds)));
            holds
        };
        let judged = self.survey.items.iter().map(|(path, item)| {
            let suspect = item.secret == Some(Secret::Suspect);
            let innocent = suspect && !(item.facts.is_file() && holds_credential(path, item.facts));
            (&**path, Item { secret: item.secret.filter(|_| !innocent), ..*item })
        });
        judged.filter(|(_, item)| item.secret.is_some() || item.guard.is_some()).collect()
    }

    fn blobs(&self, items: &[(&Path, Item)], memory: &mut Memory) -> Blobs {
        let mut asked = BTreeMap::<&Path, Vec<RawPath>>::new();
        for (path, _) in items {
            if let Some(tree) = self.survey.work_tree_of(path) {
                asked.entry(tree).or_default().extend(path.strip_prefix(tree).map(RawPath::from));
            }
        }
        let (mut earlier, mut blobs) = (std::mem::take(&mut memory.tracked), Blobs::new());
        for (tree, asked) in asked {
            let Some(repository) = Repository::at(self.scope, tree) else { continue };
            let mut tracked = earlier.remove(&tree.into()).unwrap_or_default();
            tracked.refresh(&repository, asked);
            blobs.extend(tracked.blobs.iter().map(|(path, id)| (tree.join(&**path), (repository.clone(), id.clone()))));
            memory.tracked.insert(tree.into(), tracked);
        }
        blobs
    }

    fn judge(&self, path: &Path, item: Item, blobs: &Blobs, veils: &mut Veils) {
        // A mount on a folder hides, or keeps read-only, all that it holds.
        let above: Vec<&Veil> =
            path.ancestors().skip(1).filter_map(|above| Some(&veils.by_path.get(above)?.veil)).collect();
        let (hidden, read_only) = (above.contains(&&Veil::Hide), above.contains(&&Veil::ReadOnly));
        if hidden || veils.by_path.contains_key(path) {
            return;
        }
        let holds_values = matches!(item.secret, Some(Secret::Suspect | Secret::Credential | Secret::Denied(_)));
        if holds_values && !item.facts.is_link() {
            veils.sources.insert(path.to_owned());
        }
        if let Some(parts) = self.parts(path, &item, blobs) {
            let secret = item.secret;
            for (part, facts) in parts {
                let item = Item { facts, parent: item.facts.stamp.inode, secret, guard: None };
                self.judge(&part, item, blobs, veils);
                veils.exposed.extend((!veils.by_path.contains_key(&part)).then_some((part, item)));
            }
            return;
        }
        let veil = self.conceal(path, &item, blobs).or_else(|| self.guard(path, &item, veils));
        let needed =
            |veil: &Veil| matches!(veil, Veil::Hide | Veil::Replace(_)) || (!read_only && self.scope.is_writable(path));
        if let Some(veil) = veil.filter(needed) {
            veils.by_path.insert(path.to_owned(), Veiled { item, veil });
        }
    }

    /// The entries of a hidden folder, if some of them are to stay visible.
    fn parts(&self, folder: &Path, item: &Item, blobs: &Blobs) -> Option<Vec<(PathBuf, Facts)>> {
        let below = |path: &PathBuf| path.starts_with(folder) && path != folder;
        let divided = item.secret == Some(Secret::Credential)
            && item.facts.is_folder()
            && self.scope.grant_of(folder).is_none()
            && (self.scope.named.iter().any(|(named, _)| below(named))
                || blobs.keys().any(below)
                || self.ledger.own.contains(&item.facts.identity()));
        let entries = || files::entries(folder).into_iter().filter_map(|(path, _)| Some((Facts::of(&path)?, path)));
        (divided && files::leaves(folder, MAX_LEAVES).is_some())
            .then(|| entries().map(|(facts, path)| (path, facts)).collect())
    }

    fn conceal(&self, path: &Path, item: &Item, blobs: &Blobs) -> Option<Veil> {
        let (secret, facts) = (item.secret?, item.facts);
        let granted = self.scope.grant_of(path);
        match secret {
            Secret::Cordon | Secret::Denied(_) if !facts.is_link() => return Some(Veil::Hide),
            _ if granted == Some(true) || self.ledger.owns(&facts) => return None,
            _ if granted.is_some() => return Some(Veil::ReadOnly),
            // What it leads to is judged by itself.
            _ if facts.is_link() => return Some(Veil::Pin),
            _ => {}
        }
        if let Some(copy) = self.home.files.get(path).filter(|_| facts.is_file()) {
            return Some(Veil::Replace(copy.clone()));
        }
        // Git fails on a tracked file that it cannot read, and holds a copy anyway.
        match blobs.get(path).filter(|_| facts.is_file()) {
            Some((_, id)) if git::is_blob(path, id) => None,
            Some((repository, id)) => Some(History::open(repository).blob(id).map_or(Veil::Hide, Veil::Replace)),
            None => Some(Veil::Hide),
        }
    }

    fn guard(&self, path: &Path, item: &Item, veils: &mut Veils) -> Option<Veil> {
        let guard = item.guard?;
        if self.scope.grant_of(path) == Some(true) || (guard.is_of_git() && self.ledger.owns(&item.facts)) {
            return None;
        }
        let git_config = (guard == Guard::GitConfig).then(|| files::read(path, SMALL)).flatten();
        if let Some(content) = git_config {
            let cut = known::without_credentials(&content);
            if cut != content {
                veils.sources.insert(path.to_owned());
                return Some(Veil::Replace(cut));
            }
        }
        match guard {
            Guard::RebaseSteps | Guard::RebaseStrategy => None,
            Guard::Anchor => Some(Veil::Pin),
            _ => Some(Veil::ReadOnly),
        }
    }

    /// Git would otherwise try to add each mask, and fail to read it.
    fn keep_masks_from_git(&self, blobs: &Blobs, veils: &mut Veils) {
        let mut lines = BTreeMap::<PathBuf, Vec<u8>>::new();
        for (path, Veiled { item, veil }) in &veils.by_path {
            let is_mask = item.secret.is_some() && matches!(veil, Veil::Hide | Veil::Replace(_));
            let tree = self.survey.work_tree_of(path).filter(|_| is_mask && !blobs.contains_key(path));
            if let Some(repository) = tree.and_then(|tree| Repository::at(self.scope, tree)) {
                let line = git::exclude_line(repository.relative(path));
                lines.entry(repository.common.join("info/exclude")).or_default().extend(line);
            }
        }
        for (path, lines) in lines {
            let hidden = path.ancestors().any(|above| veils.by_path.get(above).is_some_and(|it| it.veil == Veil::Hide));
            if Facts::of(&path).is_none() && !hidden && self.scope.is_writable(&path) {
                let _ = files::make_parents(&path).and_then(|()| files::replace(&path, b""));
            }
            let found = Facts::plain(&path).zip(path.parent().and_then(Facts::of));
            if let Some((facts, parent)) = found.filter(|(facts, _)| facts.kind == FileType::RegularFile && !hidden) {
                let content = [files::read(&path, SMALL).unwrap_or_default(), lines, vec![b'\n']].concat();
                let item = Item { facts, parent: parent.stamp.inode, secret: None, guard: None };
                veils.by_path.insert(path, Veiled { item, veil: Veil::Replace(content) });
            }
        }
    }
}
