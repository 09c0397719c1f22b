//! What Cordon needs to know about git repositories. It reads their files, and never runs git on them.

pub mod config;
mod history;
mod reverts;
mod tracked;

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

pub use history::History;
pub use reverts::Reverts;
pub use tracked::{Tracked, is_blob};

use crate::Scope;
use crate::files::{self, Facts, SMALL, name_of};

/// A work tree with its git folders, all of which are in the scope.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Repository {
    pub work_tree: PathBuf,
    /// Holds the index and `HEAD`.
    pub folder: PathBuf,
    /// Holds the objects, the references and the configuration.
    pub common: PathBuf,
}

impl Repository {
    pub fn at(scope: &Scope, work_tree: &Path) -> Option<Self> {
        let folder = files::resolve(&pointer_target(&work_tree.join(".git"))).real;
        let common = common_folder(&folder).unwrap_or(&folder).to_owned();
        scope.shows(&common).then(|| Self { work_tree: work_tree.to_owned(), folder, common })
    }

    pub fn hash(&self) -> gix_hash::Kind {
        let settings = config::read(&self.common.join("config")).unwrap_or_default();
        let sha256 = settings.iter().any(|it| it.is("extensions", "objectformat") && it.path() == Path::new("sha256"));
        if sha256 { gix_hash::Kind::Sha256 } else { gix_hash::Kind::Sha1 }
    }

    pub fn relative<'a>(&self, path: &'a Path) -> &'a Path {
        path.strip_prefix(&self.work_tree).unwrap_or(path)
    }
}

/// The path written in a one-line file, after `prefix`, from that file's folder.
pub fn path_in(file: &Path, prefix: &str) -> Option<PathBuf> {
    let content = files::read(file, SMALL)?;
    let line = content.strip_prefix(prefix.as_bytes())?;
    let end = line.iter().rposition(|byte| !b"\r\n".contains(byte))?;
    Some(file.parent()?.join(OsStr::from_bytes(&line[..=end])))
}

/// The git folder that `.git` is, or names.
pub fn pointer_target(git: &Path) -> PathBuf {
    path_in(git, "gitdir: ").unwrap_or_else(|| git.to_owned())
}

/// The main git folder, if `folder` is where git keeps a linked work tree's.
pub fn common_folder(folder: &Path) -> Option<&Path> {
    folder.parent().filter(|parent| name_of(parent) == b"worktrees")?.parent()
}

/// The git folder outside a linked work tree or a submodule. A command can write any `.git` file, so the pointer counts
/// only if that folder points back.
pub fn linked_folder(workspace: &Path) -> Option<PathBuf> {
    let pointer = workspace.join(".git");
    let folder = files::resolve(&path_in(&pointer, "gitdir: ")?).real;
    let (named, expected, common) = match common_folder(&folder) {
        Some(common) => (path_in(&folder.join("gitdir"), "")?, &*pointer, common),
        None => {
            let settings = config::read(&folder.join("config"))?;
            (folder.join(settings.iter().rfind(|setting| setting.is("core", "worktree"))?.path()), workspace, &*folder)
        }
    };
    let genuine = files::resolve(&named).real == expected && Facts::of(&common.join("objects")).is_some();
    (genuine && !common.starts_with(workspace)).then(|| common.to_owned())
}

/// A line of `info/exclude` that matches exactly this path.
pub fn exclude_line(relative: &Path) -> Vec<u8> {
    let escaped = relative.as_os_str().as_bytes().iter().flat_map(|&byte| match byte {
        b'\n' | b'\r' => vec![b'?'],
        b'\\' | b'*' | b'?' | b'[' | b' ' => vec![b'\\', byte],
        _ => vec![byte],
    });
    b"\n/".iter().copied().chain(escaped).collect()
}

/// A rebase's list of steps without those that run commands, if it has any.
pub fn without_exec(steps: &[u8]) -> Option<Vec<u8>> {
    let runs =
        |line: &[u8]| matches!(line.trim_ascii_start().split(u8::is_ascii_whitespace).next(), Some(b"exec" | b"x"));
    let kept: Vec<u8> =
        steps.split_inclusive(|&byte| byte == b'\n').filter(|line| !runs(line)).flatten().copied().collect();
    (kept.len() != steps.len()).then_some(kept)
}
