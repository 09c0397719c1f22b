//! Paths as written and as resolved, and patterns over them.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use fast_glob::glob_match;

/// The most folder entries that one wildcard is tried on. The kernel, not a rule, guards the rest.
const MAX_LISTED: usize = 20_000;
/// The kernel's own limit on a chain of links.
const MAX_LINKS: usize = 40;

/// The folders that patterns and `~` start from.
#[derive(Clone, Debug)]
pub struct Places {
    pub workspace: PathBuf,
    pub home: PathBuf,
}

impl Places {
    /// A tool's path argument as an absolute path, which may still hold `..`.
    pub fn locate(&self, written: &str, cwd: &Path) -> PathBuf {
        let written = Path::new(written);
        let in_home = ["~", "$HOME", "${HOME}"].into_iter().find_map(|home| written.strip_prefix(home).ok());
        in_home.map_or_else(|| cwd.join(written), |rest| self.home.join(rest))
    }

    /// Whether `pattern` matches the normal, absolute `path` or a folder above it.
    ///
    /// Without a `/` a pattern matches a name at any depth; otherwise a path from the workspace, from `~` or from `/`.
    pub(super) fn matches(&self, pattern: &str, path: &Path) -> bool {
        let written = if pattern == "/" { "/**" } else { pattern.trim_end_matches('/') };
        let whole = written.strip_suffix("/**").filter(|folder| !folder.is_empty()).unwrap_or(written);
        let bytes = path.as_os_str().as_bytes();
        let in_workspace = below(&self.workspace, bytes);
        if whole == "~" {
            return below(&self.home, bytes).is_some();
        } else if let Some(rest) = whole.strip_prefix("~/") {
            return below(&self.home, bytes).is_some_and(|path| matches_start(rest, path));
        } else if whole.starts_with('/') {
            return matches_start(whole, bytes);
        }
        // The names of the folders above the workspace say nothing about what is in it.
        let anywhere = in_workspace.unwrap_or(bytes.strip_prefix(b"/").unwrap_or(bytes));
        match whole.strip_prefix("**/") {
            Some(name) if !name.contains('/') => matches_name(name, anywhere),
            Some(_) => matches_start(whole, anywhere) || glob_match(whole, bytes),
            None if whole == "." => in_workspace.is_some(),
            None if written.contains('/') => {
                in_workspace.is_some_and(|path| matches_start(whole.trim_start_matches("./"), path))
            }
            None => matches_name(whole, anywhere),
        }
    }
}

fn below<'a>(folder: &Path, path: &'a [u8]) -> Option<&'a [u8]> {
    match path.strip_prefix(folder.as_os_str().as_bytes())? {
        [b'/', rest @ ..] => Some(rest),
        rest => (rest.is_empty() || folder.parent().is_none()).then_some(rest),
    }
}

fn matches_name(pattern: &str, path: &[u8]) -> bool {
    path.split(|byte| *byte == b'/').any(|name| glob_match(pattern, name))
}

fn matches_start(pattern: &str, path: &[u8]) -> bool {
    let ends = (1..path.len()).filter(|end| path[*end] == b'/').chain([path.len()]);
    ends.into_iter().any(|end| glob_match(pattern, &path[..end]))
}

/// Drops `.` and `..` without looking at the disk.
pub(super) fn normal(path: &Path) -> PathBuf {
    let mut normal = PathBuf::with_capacity(path.as_os_str().len());
    for part in path.components() {
        match part {
            Component::ParentDir => drop(normal.pop()),
            Component::CurDir => {}
            part => normal.push(part),
        }
    }
    normal
}

/// Where the absolute `path` leads. Unlike `realpath`, this follows a link to a file that a write would create.
pub(super) fn resolved(path: &Path) -> PathBuf {
    let (mut real, mut rest) = (PathBuf::from("/"), path.to_owned());
    for _ in 0..MAX_LINKS {
        let mut parts = rest.components();
        let link = parts.by_ref().find_map(|part| {
            match part {
                Component::RootDir => real = PathBuf::from("/"),
                Component::ParentDir => drop(real.pop()),
                Component::Normal(name) => real.push(name),
                _ => {}
            }
            // These links would be read as Cordon's process sees them, not as the command does.
            let is_per_process = real.starts_with("/proc") || real.starts_with("/dev");
            (matches!(part, Component::Normal(_)) && !is_per_process).then(|| fs::read_link(&real).ok())?
        });
        let Some(link) = link else { break };
        real.pop();
        rest = link.join(parts.as_path());
    }
    real
}

/// The files that a shell would put for `pattern`. A part with no letter in it, such as `*`, singles out no file and
/// is expanded only on the way to one that does.
pub(super) fn expansions(pattern: &Path) -> Vec<PathBuf> {
    let is_wild = |name: &[u8]| name.iter().any(|byte| b"*?[".contains(byte));
    if !pattern.file_name().is_some_and(|name| name.as_bytes().iter().any(u8::is_ascii_alphanumeric)) {
        return pattern.parent().filter(|folder| is_wild(folder.as_os_str().as_bytes())).map_or(Vec::new(), expansions);
    }
    let (mut found, mut allowance) = (vec![PathBuf::new()], MAX_LISTED);
    for part in pattern {
        let wanted = part.as_bytes();
        if !is_wild(wanted) {
            found.iter_mut().for_each(|path| path.push(part));
            continue;
        }
        let entries = found.iter().filter_map(|folder| fs::read_dir(folder).ok()).flatten().flatten();
        let entries = entries.take(allowance).inspect(|_| allowance -= 1).filter(|entry| {
            let name = entry.file_name();
            (wanted.starts_with(b".") || !name.as_bytes().starts_with(b".")) && glob_match(wanted, name.as_bytes())
        });
        found = entries.map(|entry| entry.path()).collect();
    }
    found.retain(|path| path.symlink_metadata().is_ok());
    found.sort();
    found
}
