//! Says what a command sees at a path, why, and how the user can change that.

use std::path::{Path, PathBuf};

use cordon_shim::Veil;

use crate::files::{self, Facts};
use crate::survey::{Guard, Secret};
use crate::veil::Veiled;
use crate::{Lookout, names, system};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    Writable,
    ReadOnly,
    /// A mask or a stand-in is in its place.
    Hidden,
    /// The sandbox has nothing there, or something of its own.
    Absent,
}

#[derive(Clone, Debug)]
pub struct Explanation {
    pub standing: Standing,
    /// A sentence that starts with the path.
    pub reason: String,
    /// What the user can do to let a command read it, and to let one write it.
    pub to_read: Option<String>,
    pub to_write: Option<String>,
}

/// A word for the shell.
fn quoted(path: impl ToString) -> String {
    let text = path.to_string();
    let plain = !text.starts_with('-') && text.chars().all(|it| it.is_alphanumeric() || "/._-+@".contains(it));
    if plain { text } else { format!("'{}'", text.replace('\'', r"'\''")) }
}

impl Lookout {
    /// `path` is absolute.
    pub fn explain(&self, path: &Path) -> Explanation {
        let (scope, real) = (&self.scope, files::resolve(path).real);
        let say = |standing, path: &Path, reason: &str| {
            let grant = |flag| format!("the user can run `cordon allow path {flag}{}`", quoted(scope.short(path)));
            Explanation {
                standing,
                reason: format!("{} {reason}", scope.short(path)),
                to_read: matches!(standing, Standing::Hidden | Standing::Absent).then(|| grant("")),
                to_write: (standing != Standing::Writable).then(|| grant("--write ")),
            }
        };
        let for_good = |explanation, remedy: Option<String>| Explanation {
            to_read: remedy.clone(),
            to_write: remedy,
            ..explanation
        };
        if scope.private.iter().any(|private| real.starts_with(private)) {
            return for_good(say(Standing::Hidden, &real, "is Cordon's own, and no sandbox sees it"), None);
        }
        if let Some(denial) = real.ancestors().find_map(|above| scope.denial_of(above)) {
            let pattern = scope.denials[denial].pattern.as_str();
            let remedy = "the user can take that pattern out of --hide, `paths.deny` or the rules".to_owned();
            return for_good(
                say(Standing::Hidden, &real, &format!("is hidden by the pattern `{pattern}`")),
                Some(remedy),
            );
        }
        let veiled = real.ancestors().filter_map(|above| self.veils.by_path.get_key_value(above));
        if let Some((path, veiled)) = veiled.into_iter().find(|(_, veiled)| veiled.veil != Veil::Pin) {
            let (standing, reason) = describe(veiled);
            return say(standing, path, reason);
        }
        let in_private_entry = scope.home_entry_of(&real).is_some_and(|entry| {
            self.home.private_entries(scope).contains(&entry)
                && scope.tree_of(&real).is_some_and(|tree| !tree.path.starts_with(entry))
        });
        match scope.tree_of(&real).filter(|_| !in_private_entry) {
            Some(tree) if !tree.writable => say(Standing::ReadOnly, &real, "is let in read-only"),
            Some(_) => match self.would_be_guarded(&real) {
                Some(path) => say(
                    Standing::ReadOnly,
                    &path,
                    "cannot be created by a command, because programs outside the sandbox would obey it",
                ),
                None => say(Standing::Writable, &real, "can be read and written"),
            },
            None if scope.toolchains.caches.iter().any(|part| real.starts_with(&part.path)) => say(
                Standing::ReadOnly,
                &real,
                "is a package cache: a command can read it, and its writes go to a private layer",
            ),
            None if scope.toolchains.paths().any(|part| real.starts_with(part)) => {
                say(Standing::ReadOnly, &real, "belongs to a toolchain, which is read-only")
            }
            None if system::holds(&real) => {
                match real.ancestors().find(|it| Facts::of(it).is_some_and(|facts| facts.mode & 0o004 == 0)) {
                    Some(private) => say(Standing::Hidden, private, "is a system file that not every user may read"),
                    None => say(Standing::ReadOnly, &real, "is in a system folder, which is read-only"),
                }
            }
            None if self.home.files.contains_key(&real) => {
                say(Standing::Hidden, &real, "is copied into the private home without its credentials")
            }
            None if real.starts_with(&scope.home) => {
                say(Standing::Absent, &real, "is in the real home folder, and the sandbox has a private one")
            }
            None => say(Standing::Absent, &real, "is outside the workspace, so the sandbox does not have it"),
        }
    }

    /// The part of a new path that would be quarantined.
    fn would_be_guarded(&self, path: &Path) -> Option<PathBuf> {
        let scope = &self.scope;
        let is_guarded = |it: &&Path| {
            let in_git_folder = it.parent().is_some_and(|parent| self.survey.git_folders.contains(parent));
            (names::is_obeyed(it) && !scope.in_dependencies(it))
                || (in_git_folder
                    && ["config", "config.worktree", "hooks", "commondir"].iter().any(|name| it.ends_with(name)))
                || scope.kept.matches(it)
                || scope.obeyed.iter().any(|obeyed| obeyed == it)
        };
        let missing = path.ancestors().take_while(|it| Facts::of(it).is_none());
        missing.filter(is_guarded).find(|it| scope.grant_of(it) != Some(true)).map(Path::to_owned)
    }
}

fn describe(Veiled { item, veil }: &Veiled) -> (Standing, &'static str) {
    let hidden = |reason| (Standing::Hidden, reason);
    match (item.secret, item.guard, veil) {
        (Some(Secret::Endpoint), _, Veil::Hide) => {
            hidden("is hidden, because it leads to a program outside the sandbox")
        }
        (Some(Secret::HomeEntry), _, Veil::Hide | Veil::Replace(_)) => {
            hidden("is hidden, like every dot entry of the home folder")
        }
        (Some(Secret::Unlistable), _, Veil::Hide) => {
            hidden("is hidden, because it cannot be listed and might hold credentials")
        }
        (Some(_), _, Veil::Hide) => hidden("is hidden, because it holds credentials"),
        (Some(_), _, Veil::Replace(_)) => hidden("holds credentials, so commands see it as git has it, read-only"),
        (_, Some(Guard::GitConfig), _) => (
            Standing::ReadOnly,
            "is read-only, because git outside the sandbox obeys it (`git -c KEY=VALUE` and `git config --global` work)",
        ),
        (_, Some(Guard::Kept), _) => (Standing::ReadOnly, "is read-only by `paths.readOnly`"),
        (_, Some(_), _) => (Standing::ReadOnly, "is read-only, because programs outside the sandbox obey it"),
        (Some(_), None, _) => (Standing::ReadOnly, "is let in read-only"),
        (None, None, _) => {
            (Standing::ReadOnly, "is read-only, because it lists the hidden files for git (.gitignore works)")
        }
    }
}
