//! Finds every file in the scope that may need protecting.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use cordon_store::state::expand_home;
use rustix::fs::FileType;

use crate::Scope;
use crate::files::{self, Facts, name_of};
use crate::git::{self, Repository};
use crate::index::{Index, Interest};
use crate::ledger::Ledger;
use crate::names::{self, Named};

/// The most entries that are searched for links in a folder that the host obeys.
const MAX_OBEYED_ENTRIES: usize = 256;

/// Why a command may not read a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Secret {
    /// Only if its content is a credential.
    Suspect,
    Credential,
    /// A socket or a FIFO.
    Endpoint,
    HomeEntry,
    Unlistable,
    /// By the denial at this position.
    Denied(usize),
    Cordon,
}

/// Why a command may not change or create a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Guard {
    Obeyed,
    /// Something that the host obeys leads here.
    Reached,
    /// By the user's `paths.readOnly`.
    Kept,
    GitConfig,
    GitHooks,
    /// A `.git` that is a file or a link.
    GitPointer,
    CommonDir,
    /// Git has to write it, so it is checked and never covered.
    RebaseSteps,
    RebaseStrategy,
    /// A folder above Cordon's own. Renaming it would put another in their place.
    Anchor,
}

impl Guard {
    /// Whether it is a part of a git folder, which commands may make as long as it is harmless.
    pub fn is_of_git(self) -> bool {
        !matches!(self, Self::Obeyed | Self::Reached | Self::Kept | Self::Anchor)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Item {
    pub facts: Facts,
    /// The inode of the folder that holds it.
    pub parent: u64,
    pub secret: Option<Secret>,
    pub guard: Option<Guard>,
}

#[derive(Debug, Default)]
pub struct Survey {
    /// Sorted by components, so a folder comes just before what it holds.
    pub items: BTreeMap<PathBuf, Item>,
    pub git_folders: BTreeSet<PathBuf>,
    work_trees: BTreeSet<PathBuf>,
}

/// What the index of a tree has to keep.
pub struct Notable<'a> {
    pub scope: &'a Scope,
    pub ledger: &'a Ledger,
}

impl Interest for Notable<'_> {
    fn notable(&self, folder: &Path, name: &Path, kind: FileType, inode: u64) -> bool {
        let (scope, bytes) = (self.scope, name.as_os_str().as_encoded_bytes());
        names::classify(name_of(folder), bytes).is_some()
            || matches!(kind, FileType::Socket | FileType::Fifo)
            || self.ledger.origins.contains_key(&inode)
            || (bytes.starts_with(b".") && folder == scope.home)
            || (scope.has_patterns() && {
                let path = folder.join(name);
                scope.denial_of(&path).is_some() || scope.kept.matches(&path)
            })
    }

    fn enter(&self, folder: &Path) -> bool {
        let scope = self.scope;
        let same = |other: &Path| other.as_os_str() == folder.as_os_str();
        let mounted_over = scope.trees.iter().map(|tree| &*tree.path).chain(scope.toolchains.paths()).any(same);
        let home_entry = name_of(folder).starts_with(b".") && scope.home_entry_of(folder).is_some_and(|it| same(&it));
        !(mounted_over || home_entry || scope.private.iter().any(|private| same(private)))
    }
}

impl Survey {
    /// `indexes` go with the scope's trees.
    pub fn take(scope: &Scope, indexes: &[Index], ledger: &Ledger) -> Self {
        let mut survey = Self::default();
        let mut surveyor = Surveyor { scope, ledger, survey: &mut survey };
        for (tree, index) in scope.trees.iter().zip(indexes) {
            surveyor.add_root(&tree.path);
            index.notable(&tree.path).for_each(|path| surveyor.add_entry(path));
            for folder in index.folders.iter().filter(|folder| folder.git || folder.unlistable) {
                match folder.within(&tree.path) {
                    path if folder.git => surveyor.add_git_folder(path),
                    path => surveyor.add(&path, Some(Secret::Unlistable), None),
                }
            }
        }
        scope.private.iter().for_each(|private| surveyor.add(private, Some(Secret::Cordon), None));
        for own in scope.private.iter().chain(&scope.binary) {
            let above = own.ancestors().skip(1).take_while(|above| scope.trees.iter().all(|tree| tree.path != *above));
            above.for_each(|above| surveyor.add(above, None, Some(Guard::Anchor)));
        }
        scope.obeyed.iter().for_each(|path| surveyor.follow(path, None, Some(Guard::Reached)));
        survey
    }

    /// The innermost work tree that holds `path`.
    pub fn work_tree_of<'a>(&self, path: &'a Path) -> Option<&'a Path> {
        let mut above = path.ancestors().skip(1).take_while(|above| !self.git_folders.contains(*above));
        above.find(|above| self.work_trees.contains(*above))
    }
}

struct Surveyor<'a> {
    scope: &'a Scope,
    ledger: &'a Ledger,
    survey: &'a mut Survey,
}

impl Surveyor<'_> {
    fn add_root(&mut self, root: &Path) {
        let denial = root.ancestors().find_map(|path| self.scope.denial_of(path)).map(Secret::Denied);
        // A credential that is let in is still a source of known values.
        let named = root != self.scope.workspace
            && (names::is_credential_name(root) || names::classify_path(root) == Some(Named::Suspect));
        self.add(root, denial.or(named.then_some(Secret::Credential)), None);
    }

    fn add_entry(&mut self, path: PathBuf) {
        let Some(facts) = Facts::of(&path) else { return };
        let (mut secret, mut guard) = classify(self.scope, &path, &facts);
        let origin = self
            .ledger
            .origins
            .get(&facts.stamp.inode)
            .filter(|origin| origin.born == facts.born && *origin.path != path);
        // A command can rename the folders above a covered file, and not the file itself.
        if let Some(origin) =
            origin.filter(|origin| name_of(&origin.path) == name_of(&path) || (facts.is_file() && facts.links > 1))
        {
            let former = classify(self.scope, &origin.path, &facts);
            (secret, guard) = (secret.max(former.0), guard.or(former.1.filter(|guard| *guard == Guard::Kept)));
        }
        if names::classify_path(&path) == Some(Named::Git) {
            self.survey.work_trees.extend(path.parent().map(Path::to_owned));
            if !facts.is_folder() {
                self.follow(&git::pointer_target(&path), None, None);
            }
        }
        self.add(&path, secret, guard);
    }

    fn add_git_folder(&mut self, folder: PathBuf) {
        let parts = [
            ("config", Guard::GitConfig),
            ("config.worktree", Guard::GitConfig),
            ("hooks", Guard::GitHooks),
            ("commondir", Guard::CommonDir),
        ];
        parts.iter().for_each(|(name, guard)| self.add(&folder.join(name), None, Some(*guard)));
        if let Some(common) = git::path_in(&folder.join("commondir"), "") {
            self.follow(&common, None, None);
        }
        let rebase = folder.join("rebase-merge");
        match Facts::of(&rebase) {
            Some(facts) if facts.is_folder() => {
                self.add(&rebase.join("git-rebase-todo"), None, Some(Guard::RebaseSteps));
                self.add(&rebase.join("strategy"), None, Some(Guard::RebaseStrategy));
            }
            Some(_) => self.add(&rebase, None, Some(Guard::Obeyed)),
            None => {}
        }
        self.survey.git_folders.insert(folder);
    }

    /// Records a path, and whatever it leads the host to.
    fn add(&mut self, path: &Path, secret: Option<Secret>, guard: Option<Guard>) {
        if (secret.is_none() && guard.is_none()) || !self.scope.shows(path) {
            return;
        }
        let (Some(facts), Some(parent)) = (Facts::of(path), path.parent().and_then(Facts::of)) else { return };
        let fresh = Item { facts, parent: parent.stamp.inode, secret: None, guard: None };
        let item = self.survey.items.entry(path.to_owned()).or_insert(fresh);
        let before = (item.secret, item.guard);
        item.secret = item.secret.max(secret);
        item.guard =
            item.guard.filter(|kept| guard.is_none() || !matches!(kept, Guard::Reached | Guard::Anchor)).or(guard);
        if before == (item.secret, item.guard) || (before.1.is_some() && before.0 == item.secret) {
            return;
        }
        let obeyed =
            matches!(guard, Some(Guard::Obeyed | Guard::Reached | Guard::Kept | Guard::GitHooks | Guard::GitConfig));
        if facts.is_link() {
            self.follow(path, secret, obeyed.then_some(Guard::Reached));
        } else if facts.is_folder() && obeyed && secret.is_none() {
            let leaves = files::leaves(path, MAX_OBEYED_ENTRIES).unwrap_or_else(|| files::entries(path));
            for (link, _) in leaves.iter().filter(|(_, kind)| *kind == FileType::Symlink) {
                self.follow(link, None, Some(Guard::Reached));
            }
        }
        if guard == Some(Guard::GitConfig) {
            self.follow_config(path, path.parent().unwrap_or(path), 0);
        }
    }

    /// Protects where `path` leads, and each link on the way there.
    fn follow(&mut self, path: &Path, secret: Option<Secret>, guard: Option<Guard>) {
        let route = files::resolve(path);
        for (link, _) in route.links.iter().filter(|_| secret.is_none() || guard.is_some()) {
            if !self.survey.items.contains_key(link) {
                self.add(link, None, Some(Guard::Reached));
            }
        }
        let is_root = self.scope.trees.iter().any(|tree| tree.path == route.real && tree.facts.is_folder());
        let secret = secret.filter(|secret| {
            *secret > Secret::Credential
                || route.facts.is_some_and(|it| it.is_file())
                || names::classify_path(path) == Some(Named::Credential)
        });
        if !is_root {
            self.add(&route.real, secret, guard);
        }
    }

    fn follow_config(&mut self, config: &Path, git_folder: &Path, depth: usize) {
        const MAX_INCLUDE_DEPTH: usize = 10;
        let content = files::read(&files::resolve(config).real, files::SMALL).unwrap_or_default();
        let lower = content.to_ascii_lowercase();
        if depth > MAX_INCLUDE_DEPTH
            || ["path", "fsmonitor"].iter().all(|word| memchr::memmem::find(&lower, word.as_bytes()).is_none())
        {
            return;
        }
        for setting in git::config::parse(&content).unwrap_or_default() {
            let named = expand_home(setting.path());
            if setting.is_include() {
                let included = config.with_file_name(named);
                self.follow(&included, None, Some(Guard::Reached));
                self.follow_config(&included, git_folder, depth + 1);
            } else if setting.is("core", "hookspath") || setting.is("core", "fsmonitor") {
                // A relative path starts at whichever work tree git runs in.
                let of_folder = |tree: &&PathBuf| {
                    Repository::at(self.scope, tree)
                        .is_some_and(|it| it.common == git_folder || it.folder == git_folder)
                };
                let mut starts: Vec<PathBuf> = self.survey.work_trees.iter().filter(of_folder).cloned().collect();
                starts.push(git_folder.to_owned());
                starts.iter().for_each(|start| self.follow(&start.join(&named), None, Some(Guard::Reached)));
            }
        }
    }
}

fn classify(scope: &Scope, path: &Path, facts: &Facts) -> (Option<Secret>, Option<Guard>) {
    let named = names::classify_path(path);
    let home_entry = scope.home_entry_of(path).is_some_and(|entry| entry == path);
    let secret = match named {
        _ if home_entry => Some(Secret::HomeEntry),
        _ if matches!(facts.kind, FileType::Socket | FileType::Fifo) => Some(Secret::Endpoint),
        _ if scope.harmless.matches(path) => None,
        Some(Named::Credential) => Some(Secret::Credential),
        Some(Named::CredentialFile) if !facts.is_folder() => Some(Secret::Credential),
        Some(Named::Suspect) if !facts.is_folder() => Some(Secret::Suspect),
        _ => None,
    };
    let guard = match named {
        Some(Named::Git) if !facts.is_folder() => Some(Guard::GitPointer),
        Some(_) if names::is_obeyed(path) && !scope.in_dependencies(path) => Some(Guard::Obeyed),
        _ if home_entry => Some(Guard::Obeyed),
        _ => scope.kept.matches(path).then_some(Guard::Kept),
    };
    (scope.denial_of(path).map(Secret::Denied).or(secret), guard)
}
