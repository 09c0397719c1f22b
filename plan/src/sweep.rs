//! Judges a protected path that appeared, or changed, while a command could write.

use std::io;
use std::path::Path;

use crate::Scope;
use crate::files::{self, SMALL, Time, name_of};
use crate::git::{self, History, config};
use crate::quarantine::Quarantine;
use crate::survey::{Guard, Item, Survey};

/// The most files in a folder that are compared with a commit.
const MAX_COMMITTED: usize = 1024;
const MERGE_STRATEGIES: [&[u8]; 6] = [b"ort", b"recursive", b"resolve", b"octopus", b"ours", b"subtree"];

pub enum Verdict {
    /// It gets the protection of any other file of its kind.
    Accepted,
    /// Harmless. Commands may go on changing it, and each change is checked.
    Own,
    /// Something was moved to quarantine, and this says what.
    Removed(Vec<String>),
}

pub struct Sweep<'a> {
    pub scope: &'a Scope,
    pub survey: &'a Survey,
    /// Commits that were stored before this time are the user's.
    pub since: Time,
}

impl Sweep<'_> {
    pub fn judge(&self, path: &Path, item: &Item, guard: Guard) -> io::Result<Verdict> {
        let facts = item.facts;
        let content = || files::read(path, SMALL);
        let harmless = match guard {
            Guard::Anchor => return Ok(Verdict::Accepted),
            Guard::Obeyed | Guard::Reached | Guard::Kept if self.is_committed(path, item) => {
                return Ok(Verdict::Accepted);
            }
            Guard::Obeyed | Guard::Reached | Guard::Kept => false,
            Guard::GitConfig => return self.config(path),
            Guard::GitHooks if facts.is_folder() => return self.hooks(path),
            Guard::GitHooks => false,
            Guard::GitPointer => self.scope.is_writable(&files::resolve(&git::pointer_target(path)).real),
            Guard::CommonDir => {
                path.parent().and_then(git::common_folder).is_some() && content().is_some_and(|it| it == b"../..\n")
            }
            Guard::RebaseSteps => match content().map(|steps| git::without_exec(&steps)) {
                Some(Some(kept)) => return self.rewrite(path, &kept, "its `exec` steps"),
                steps => steps.is_some(),
            },
            Guard::RebaseStrategy => content().is_some_and(|name| MERGE_STRATEGIES.contains(&name.trim_ascii_end())),
        };
        Ok(if harmless { Verdict::Own } else { Verdict::Removed(self.remove(path)?.into_iter().collect()) })
    }

    fn config(&self, path: &Path) -> io::Result<Verdict> {
        let content = files::read(path, SMALL);
        let Some((settings, content)) = content.and_then(|content| Some((config::parse(&content)?, content))) else {
            return Ok(Verdict::Removed(self.remove(path)?.into_iter().collect()));
        };
        let leaves_the_scope = |setting: &config::Setting| {
            setting.is("core", "worktree")
                && !self.scope.is_writable(&files::resolve(&path.with_file_name(setting.path())).real)
        };
        let (kept, harmful): (Vec<_>, Vec<_>) =
            settings.into_iter().partition(|it| it.is_harmless() && !leaves_the_scope(it));
        if harmful.is_empty() && config::is_unambiguous(&content) {
            return Ok(Verdict::Own);
        }
        let names: Vec<String> = harmful.iter().take(8).map(config::Setting::name).collect();
        self.rewrite(
            path,
            &config::write(&kept),
            &if names.is_empty() { "odd syntax".to_owned() } else { names.join(", ") },
        )
    }

    fn hooks(&self, folder: &Path) -> io::Result<Verdict> {
        let hooks = files::entries(folder).into_iter().filter(|(hook, _)| !name_of(hook).ends_with(b".sample"));
        let notes: Vec<String> =
            hooks.filter_map(|(hook, _)| self.remove(&hook).transpose()).collect::<io::Result<_>>()?;
        Ok(if notes.is_empty() { Verdict::Own } else { Verdict::Removed(notes) })
    }

    /// Whether all of it is as some commit had it before the command ran, as after a checkout. An empty folder is.
    fn is_committed(&self, path: &Path, item: &Item) -> bool {
        let leaves = match item.facts.is_folder() {
            true => files::leaves(path, MAX_COMMITTED).map(|leaves| leaves.into_iter().map(|(leaf, _)| leaf).collect()),
            false => Some(vec![path.to_owned()]),
        };
        let Some(leaves) = leaves else { return false };
        let Some(repository) = self.survey.work_tree_of(path).and_then(|tree| git::Repository::at(self.scope, tree))
        else {
            return leaves.is_empty();
        };
        let history = History::open(&repository);
        let commits =
            history.walk([history.visited(), history.branches()].concat(), |commit| commit.stored >= self.since);
        let earlier: Vec<_> = commits.map(|(_, commit)| commit).filter(|commit| commit.stored < self.since).collect();
        leaves.iter().all(|leaf| {
            let mut blobs = earlier.iter().filter_map(|commit| history.entry(commit, repository.relative(leaf)));
            blobs.any(|id| git::is_blob(leaf, id.as_bytes()))
        })
    }

    fn quarantine(&self, path: &Path) -> io::Result<Option<u64>> {
        match Quarantine::of(&self.scope.state, &self.scope.workspace).take(path) {
            // Another sandbox was quicker.
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            taken => taken.map(Some).map_err(|error| {
                let path = path.display();
                io::Error::other(format!(
                    "cannot quarantine {path}: {error}; the user must remove it before opening this folder"
                ))
            }),
        }
    }

    fn remove(&self, path: &Path) -> io::Result<Option<String>> {
        let short = self.scope.short(path);
        Ok(self.quarantine(path)?.map(|id| {
            format!(
                "moved {short} to quarantine, because programs outside the sandbox would obey it; \
                 the user can put it back with `cordon quarantine restore {id}`"
            )
        }))
    }

    fn rewrite(&self, path: &Path, content: &[u8], removed: &str) -> io::Result<Verdict> {
        let Some(id) = self.quarantine(path)? else { return Ok(Verdict::Removed(Vec::new())) };
        // In a folder that the command left read-only, git does without the file.
        let _ = files::replace(path, content);
        let short = self.scope.short(path);
        Ok(Verdict::Removed(vec![format!(
            "removed {removed} from {short}, because git outside the sandbox would obey that; \
             the user can put the original back with `cordon quarantine restore {id}`"
        )]))
    }
}
