//! Which names one sandbox has a mount on. The kernel drops such a mount when the host replaces or deletes its file.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use cordon_shim::{Cover, Veil};

use crate::Lookout;
use crate::files::{Facts, Stamp};
use crate::survey::{Item, Secret, Survey};
use crate::veil::Veiled;

/// A name in a folder, which stays the same when a folder above is renamed.
pub type Place = (u64, OsString);

pub fn place(path: &Path, parent: u64) -> Place {
    (parent, path.file_name().unwrap_or_default().to_owned())
}

struct Entry {
    path: PathBuf,
    /// `None` once the host has deleted it.
    identity: Option<Stamp>,
    /// A file can lose its mount and look the same, since inode numbers are reused and birth times are coarse. `None`
    /// until the sandbox's view has been inspected.
    mounted: Option<bool>,
    veil: Veil,
    secret: bool,
}

impl Entry {
    fn is_unchanged(&self) -> bool {
        Facts::of(&self.path).map(|facts| facts.identity()) == self.identity
    }
}

#[derive(Default)]
pub struct Covered {
    /// No command can replace a mount point, so whatever is in one of these places is the host's.
    places: HashMap<Place, Entry>,
    /// Each file that has had a cover, in case a survey missed it for a moment.
    ever: HashSet<Stamp>,
}

impl Covered {
    /// The covers that the sandbox lacks.
    pub fn missing(&self, lookout: &Lookout) -> Vec<Cover> {
        self.lacking(lookout).map(|(cover, _)| cover).collect()
    }

    /// Those of them that it once had.
    pub fn lost(&self, lookout: &Lookout) -> Vec<Cover> {
        self.lacking(lookout).filter_map(|(cover, was_covered)| was_covered.then_some(cover)).collect()
    }

    fn lacking(&self, lookout: &Lookout) -> impl Iterator<Item = (Cover, bool)> {
        lookout.veils.by_path.iter().filter_map(|(path, Veiled { item, veil })| {
            let entry = self.places.get(&place(path, item.parent));
            let is_lacking = entry.is_none_or(|entry| {
                // Binding a mask onto itself would change nothing.
                let outdated = entry.veil != *veil && matches!(veil, Veil::Hide | Veil::Replace(_));
                entry.mounted == Some(false) || entry.identity != Some(item.facts.identity()) || outdated
            });
            let cover = || Cover { path: path.into(), inode: Some(item.facts.stamp.inode), veil: veil.clone() };
            is_lacking.then(|| (cover(), entry.is_some()))
        })
    }

    pub fn confirm(&mut self, covers: &[Cover], lookout: &Lookout) {
        for cover in covers {
            if let Some(Veiled { item, veil }) = lookout.veils.by_path.get(&*cover.path) {
                let (path, identity) = (cover.path.to_path_buf(), Some(item.facts.identity()));
                let entry =
                    Entry { path, identity, mounted: Some(true), veil: veil.clone(), secret: item.secret.is_some() };
                self.ever.extend(identity.filter(|identity| identity.changed != 0));
                self.places.insert(place(&cover.path, item.parent), entry);
            }
        }
    }

    pub fn doubt(&mut self) {
        self.places.values_mut().for_each(|entry| entry.mounted = None);
    }

    pub fn inspect(&mut self, is_mounted: impl Fn(&Path) -> Option<bool>) {
        self.places.values_mut().for_each(|entry| entry.mounted = entry.mounted.or_else(|| is_mounted(&entry.path)));
    }

    pub fn is_intact(&self) -> bool {
        self.places.values().all(|entry| entry.mounted != Some(false) && entry.is_unchanged())
    }

    pub fn has_secrets(&self) -> bool {
        self.places.values().any(|entry| entry.secret)
    }

    /// Finds each place in a new survey.
    pub fn follow(&mut self, Lookout { survey, veils, .. }: &Lookout) {
        let items = survey.items.iter().chain(veils.by_path.iter().map(|(path, veiled)| (path, &veiled.item)));
        let present: HashMap<Place, &PathBuf> = items.map(|(path, item)| (place(path, item.parent), path)).collect();
        let all_in_sight = !survey.items.values().any(|item| item.secret == Some(Secret::Unlistable));
        for (mut at, mut entry) in std::mem::take(&mut self.places) {
            match present.get(&at) {
                Some(path) => entry.path.clone_from(path),
                None if !all_in_sight && (!entry.secret || entry.is_unchanged()) => {}
                // Once the host has deleted a file, a command can create one in its place, which is then swept.
                None if !entry.secret => continue,
                // A credential there is hidden whoever writes it, also in a new folder of the old name. The host may
                // have written it since the survey.
                None => {
                    entry.identity = None;
                    at = survey.items.get(&entry.path).map_or(at, |item| place(&entry.path, item.parent));
                }
            }
            if entry.identity.is_some() || !self.places.contains_key(&at) {
                self.places.insert(at, entry);
            }
        }
    }

    /// From now on, a file in the place of a deleted credential is a new file like any other.
    pub fn forget_deleted(&mut self) {
        self.places.retain(|_, entry| entry.identity.is_some());
    }

    pub fn has(&self, path: &Path, item: &Item) -> bool {
        self.places.contains_key(&place(path, item.parent))
    }

    /// Whether a mount has kept commands from changing `path`.
    pub fn shields(&self, path: &Path, item: &Item, survey: &Survey) -> bool {
        let at = |above: &Path| self.places.get(&place(above, survey.items.get(above)?.parent));
        let own = self.places.get(&place(path, item.parent));
        own.is_some_and(|entry| entry.identity.is_some() || item.guard.is_none())
            || self.ever.contains(&item.facts.identity())
            || path.ancestors().skip(1).filter_map(at).any(|entry| entry.veil != Veil::Pin)
    }
}
