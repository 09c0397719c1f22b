//! Keeps one sandbox's covers in step with the disk, and sweeps up after its commands.

use std::collections::BTreeSet;
use std::fs::Permissions;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use cordon_shim::{Cover, Veil};
use rustix::fs::{CWD, OFlags};

use crate::authorship::{self, Ran, TICK};
use crate::covered::{Covered, Place, place};
use crate::files::{self, Facts, Stamp, Time, time_of};
use crate::git::{Repository, Reverts};
use crate::ledger::{Ledger, Origin};
use crate::presence::Presence;
use crate::survey::{Guard, Item, Secret};
use crate::sweep::{Sweep, Verdict};
use crate::veil::{MAX_LEAVES, Memory};
use crate::{Lookout, Scope};

/// Removing one planted file can bring another to light, as can opening a folder. This bounds that.
const ROUNDS: usize = 64;

/// This file, in a workspace's part of the state folder, says that the workspace has been a git work tree.
pub const WORK_TREE_MARK: &str = "work-tree";

pub struct Warden {
    pub(crate) lookout: Lookout,
    pub(crate) presence: Presence,
    covered: Covered,
    /// Since when processes have been alive in the sandbox, if any are.
    exposed: Option<SystemTime>,
    /// The survey has changed since it was last checked.
    unchecked: bool,
    /// Git's indexes at the last check.
    checked: Memory,
    notes: Vec<String>,
}

impl Warden {
    /// Also sweeps up after any sandbox of this workspace that crashed.
    pub fn new(scope: Scope) -> io::Result<Self> {
        let presence = Presence::announce(&scope.state, &scope.workspace)?;
        let mark = crate::workspace_folder(&scope.workspace).join(WORK_TREE_MARK);
        if Facts::of(&scope.state.path(&mark)).is_none() && Facts::of(&scope.workspace.join(".git")).is_some() {
            scope.state.write_cache(mark, b"")?;
        }
        let mut lookout = Lookout::new(scope)?;
        if presence.has_company {
            lookout.wait_out_moves()?;
        }
        let (checked, covered, notes) = (lookout.memory.clone(), Covered::default(), Vec::new());
        let mut warden = Self { lookout, presence, covered, exposed: None, unchecked: false, checked, notes };
        if let Some((since, until)) = warden.presence.crash() {
            let origins = warden.lookout.ledger.origins.values();
            let places: BTreeSet<Place> = origins.map(|origin| place(&origin.path, origin.parent)).collect();
            warden.sweep(since, |path, item| {
                item.facts.stamp.changed > until || places.contains(&place(path, item.parent))
            })?;
            warden.presence.clear()?;
        }
        warden.remember()?;
        Ok(warden)
    }

    pub fn lookout(&self) -> &Lookout {
        &self.lookout
    }

    /// Makes later checks cost the same in a workspace of any size.
    pub fn watch(&mut self) {
        self.lookout.watch();
        self.lookout.resurvey();
        self.unchecked = true;
    }

    /// What there is to tell the user.
    pub fn take_notes(&mut self) -> Vec<String> {
        std::mem::take(&mut self.notes)
    }

    /// To be called before each command, and several times a second while any process lives.
    pub fn expose(&mut self) -> io::Result<()> {
        self.presence.beat(*self.exposed.get_or_insert_with(SystemTime::now))
    }

    /// The covers that the sandbox lacks. Call [`Self::confirm`] once they are in place.
    pub fn missing(&self) -> Vec<Cover> {
        self.covered.missing(&self.lookout)
    }

    pub fn confirm(&mut self, covers: &[Cover]) {
        self.covered.confirm(covers, &self.lookout);
    }

    /// To be called when the sandbox's mounts have changed.
    pub fn doubt(&mut self) {
        self.covered.doubt();
    }

    /// Settles such doubts, given whether the sandbox has a mount on a file, or `None` where it has no such file.
    pub fn inspect(&mut self, is_mounted: impl Fn(&Path) -> Option<bool>) {
        self.covered.inspect(is_mounted);
    }

    /// Whether the host could put a credential in the place of a covered one.
    pub fn covers_secrets(&self) -> bool {
        self.covered.has_secrets()
    }

    /// While a command runs: the covers for files that the host has replaced.
    pub fn mend(&mut self) -> Vec<Cover> {
        if self.covered.is_intact() {
            return Vec::new();
        }
        self.refresh();
        self.covered.lost(&self.lookout)
    }

    /// Looks at the disk again, after a cover found that its file had moved.
    pub fn refresh(&mut self) {
        if self.lookout.refresh() {
            self.unchecked = true;
            self.covered.follow(&self.lookout);
        }
    }

    /// Between commands: quarantines what they planted, and learns what they wrote. `alone` if no process is left.
    pub fn check(&mut self, ran: Option<&Ran>, alone: bool) -> io::Result<()> {
        self.refresh();
        if std::mem::take(&mut self.unchecked) {
            if let Some(since) = self.exposed.map(time_of) {
                let opened = self.open_folders();
                let swept = self.sweep_own(since - TICK, ran);
                self.close_folders(opened)?;
                swept?;
                self.find_reverts(ran.map_or(since, |ran| time_of(ran.started)) - TICK)?;
            }
            self.covered.forget_deleted();
            self.remember()?;
            self.checked = self.lookout.memory.clone();
        }
        if alone && self.exposed.take().is_some() {
            self.presence.clear()?;
        }
        Ok(())
    }

    pub fn save(&mut self) {
        self.lookout.save();
    }

    fn is_covered(&self, path: &Path, item: &Item) -> bool {
        self.covered.shields(path, item, &self.lookout.survey)
    }

    fn sweep_own(&mut self, since: Time, ran: Option<&Ran>) -> io::Result<()> {
        let items = self.lookout.survey.items.iter();
        let covered: BTreeSet<PathBuf> =
            items.filter(|(path, it)| self.is_covered(path, it)).map(|it| it.0.clone()).collect();
        self.sweep(since, |path, _| covered.contains(path))?;

        let Lookout { scope, survey, ledger, .. } = &self.lookout;
        let mut own = Vec::new();
        let is_named =
            |item: &Item| matches!(item.secret, Some(Secret::Suspect | Secret::Credential | Secret::Endpoint));
        for (path, item) in survey.items.iter().filter(|(path, item)| is_named(item) && !covered.contains(*path)) {
            let mut parts = vec![(path.clone(), item.facts)];
            if item.facts.is_folder() {
                let inside = files::descendants(path, MAX_LEAVES).unwrap_or_default();
                parts.extend(inside.into_iter().filter_map(|(part, _)| Some((part.clone(), Facts::of(&part)?))));
            }
            // What was hidden before stays hidden, wherever a command has moved its folder.
            let is_new =
                |facts: &Facts| ledger.origins.get(&facts.stamp.inode).is_none_or(|origin| origin.born != facts.born);
            let changed = parts.iter().filter(|(_, facts)| facts.stamp.changed >= since && is_new(facts));
            let written = changed.filter(|(part, facts)| {
                scope.is_writable(part)
                    && authorship::is_own(
                        scope,
                        part,
                        facts,
                        ledger.own.iter().any(|mark| mark.inode == facts.stamp.inode),
                        ran,
                    )
            });
            own.extend(
                written.map(|(_, facts)| if facts.is_folder() { facts.identity() } else { Ledger::mark_of(facts) }),
            );
        }
        self.adopt(&own)
    }

    fn adopt(&mut self, marks: &[Stamp]) -> io::Result<()> {
        if marks.iter().any(|mark| !self.lookout.ledger.own.contains(mark)) {
            self.lookout.ledger_file.update(&mut self.lookout.ledger, |ledger| ledger.adopt(marks))?;
            self.lookout.resurvey();
        }
        Ok(())
    }

    fn sweep(&mut self, since: Time, is_hosts: impl Fn(&Path, &Item) -> bool) -> io::Result<()> {
        for _ in 0..ROUNDS {
            let Lookout { scope, survey, ledger, ledger_file, home, .. } = &self.lookout;
            let replaced = home.private_entries(scope);
            let is_open = |path: &Path, item: &Item, guard: Guard| {
                let untouched =
                    matches!(guard, Guard::RebaseSteps | Guard::RebaseStrategy) && item.facts.stamp.changed < since;
                // A stamp this young does not prove that the content is still what was checked.
                let checked = guard.is_of_git() && ledger.owns(&item.facts) && item.facts.stamp.changed < since;
                let granted =
                    path.ancestors().any(|it| survey.items.contains_key(it) && scope.grant_of(it) == Some(true));
                let own_state =
                    scope.state_root().starts_with(path) || replaced.iter().any(|entry| path.starts_with(entry));
                scope.is_writable(path) && !(untouched || checked || granted || own_state || is_hosts(path, item))
            };
            let guarded = survey.items.iter().filter_map(|(path, item)| Some((path, item, item.guard?)));
            let mut open: Vec<_> = guarded.filter(|(path, item, guard)| is_open(path, item, *guard)).collect();
            if open.is_empty() {
                return Ok(());
            }
            // A planted link or setting can lead to any innocent file, so those go before what they lead to.
            open.sort_by_key(|(_, item, guard)| *guard == Guard::Reached && !item.facts.is_link());
            let restored = ledger_file.lock()?.ledger.restored;
            let (sweep, mut own, mut removed) = (Sweep { scope, survey, since }, Vec::new(), false);
            for (path, item, guard) in open {
                if removed && guard == Guard::Reached {
                    break;
                }
                let is_restored = |it: &Path| survey.items.get(it).is_some_and(|it| restored.contains(&it.facts.stamp));
                if path.ancestors().any(is_restored) || Facts::of(path).is_none() {
                    continue;
                }
                match sweep.judge(path, item, guard)? {
                    Verdict::Accepted => {}
                    Verdict::Own => own.push(item.facts.stamp),
                    Verdict::Removed(notes) => {
                        self.notes.extend(notes);
                        removed = true;
                    }
                }
            }
            self.adopt(&own)?;
            if !removed {
                return Ok(());
            }
            self.lookout.refresh();
        }
        Err(io::Error::other("a process keeps creating files that programs outside the sandbox would obey"))
    }

    /// A command can take the right to list a folder away, to keep what it planted there out of sight.
    fn open_folders(&mut self) -> Vec<(PathBuf, OwnedFd, u32)> {
        let mut opened = Vec::new();
        for _ in 0..ROUNDS {
            let items = self.lookout.survey.items.iter();
            let closed =
                items.filter(|(path, item)| item.secret == Some(Secret::Unlistable) && !self.is_covered(path, item));
            let before = opened.len();
            for (path, item) in
                closed.filter(|(path, item)| self.lookout.scope.is_writable(path) && item.facts.mode & 0o500 != 0o500)
            {
                let folder = files::open_at(CWD, path, OFlags::PATH | OFlags::DIRECTORY);
                let folder = folder.ok().filter(|folder| set_mode(folder, item.facts.mode | 0o500).is_ok());
                opened.extend(folder.map(|folder| (path.clone(), folder, item.facts.mode)));
            }
            if opened.len() == before {
                break;
            }
            self.refresh();
        }
        opened
    }

    /// A folder that holds nothing to protect need not be masked, so that a later command can open it again.
    fn close_folders(&mut self, opened: Vec<(PathBuf, OwnedFd, u32)>) -> io::Result<()> {
        let mut own = Vec::new();
        for (path, folder, mode) in opened.iter().rev() {
            set_mode(folder, *mode)?;
            if !self.lookout.veils.by_path.keys().any(|veiled| veiled.starts_with(path)) {
                own.extend(Facts::at(folder, Path::new("")).map(|facts| facts.stamp));
            }
        }
        if !opened.is_empty() {
            self.refresh();
        }
        self.adopt(&own)
    }

    fn find_reverts(&mut self, started: Time) -> io::Result<()> {
        let Lookout { scope, memory, veils, ledger, ledger_file, .. } = &mut self.lookout;
        let mut outdated = ledger.outdated.clone();
        let is_frozen = |path: &Path| {
            let frozen = |it: &Path| {
                veils
                    .by_path
                    .get(it)
                    .is_some_and(|veiled| self.covered.has(it, &veiled.item) && veiled.veil == Veil::ReadOnly)
            };
            path.ancestors().any(frozen)
        };
        for (tree, after) in &memory.tracked {
            let before = self.checked.tracked.get(tree).filter(|before| before.stamp != after.stamp);
            if let Some((before, repository)) = before.and_then(|before| Some((before, Repository::at(scope, tree)?))) {
                self.notes
                    .extend(Reverts { scope, repository, before, after, started }.check(is_frozen, &mut outdated));
            }
        }
        ledger_file.update(ledger, |ledger| ledger.outdated.clone_from(&outdated))
    }

    /// Records where each protected inode is.
    fn remember(&mut self) -> io::Result<()> {
        let Lookout { survey, veils, ledger, ledger_file, .. } = &mut self.lookout;
        let is_new =
            |item: &Item| ledger.origins.get(&item.facts.stamp.inode).is_none_or(|it| it.born != item.facts.born);
        let protected = veils.by_path.iter().filter(|(path, _)| survey.items.contains_key(*path));
        let new: Vec<(&PathBuf, &Item)> =
            protected.map(|(path, veiled)| (path, &veiled.item)).filter(|it| is_new(it.1)).collect();
        let in_sight: BTreeSet<u64> = survey.items.values().map(|item| item.facts.stamp.inode).collect();
        let all_in_sight = !survey.items.values().any(|item| item.secret == Some(Secret::Unlistable));
        let is_gone = |inode: &u64, origin: &Origin| {
            all_in_sight
                && !in_sight.contains(inode)
                && Facts::of(&origin.path).is_none_or(|it| it.stamp.inode != *inode)
        };
        ledger_file.update(ledger, |ledger| {
            ledger.origins.retain(|inode, origin| !is_gone(inode, origin));
            for (path, Item { facts, parent, .. }) in &new {
                ledger
                    .origins
                    .insert(facts.stamp.inode, Origin { born: facts.born, path: path.into(), parent: *parent });
            }
        })?;
        if new.iter().any(|(_, item)| item.secret.is_some() && item.facts.is_file() && item.facts.links > 1) {
            self.lookout.walk_again();
        }
        Ok(())
    }
}

fn set_mode(folder: &OwnedFd, mode: u32) -> io::Result<()> {
    std::fs::set_permissions(format!("/proc/self/fd/{}", folder.as_raw_fd()), Permissions::from_mode(mode))
}
