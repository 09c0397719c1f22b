//! The user's own path patterns.

use std::io;
use std::path::{Path, PathBuf};

use cordon_policy::config::Pattern;
use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

/// A pattern to hide, less its exceptions.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Denial {
    pub pattern: Pattern,
    pub except: Vec<Pattern>,
}

/// Matches absolute paths. An empty list compiles nothing.
#[derive(Debug, Default)]
pub struct Patterns(Option<GlobSet>);

impl Patterns {
    pub fn new<'a>(patterns: impl IntoIterator<Item = &'a Pattern>, workspace: &Path, home: &Path) -> io::Result<Self> {
        let mut set = None;
        for pattern in patterns {
            let glob = GlobBuilder::new(&anchored(pattern.as_str(), workspace, home)).literal_separator(true).build();
            set.get_or_insert_with(GlobSetBuilder::new).add(glob.map_err(io::Error::other)?);
        }
        set.map(|set| set.build()).transpose().map(Self).map_err(io::Error::other)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    pub fn matches(&self, path: &Path) -> bool {
        self.0.as_ref().is_some_and(|set| set.is_match(path))
    }

    /// The positions of the patterns that match.
    pub fn matching(&self, path: &Path) -> Vec<usize> {
        self.0.as_ref().map(|set| set.matches(path)).unwrap_or_default()
    }
}

/// The path before a pattern's first wildcard, and whether that is all of it.
pub fn fixed_start(pattern: &Pattern, workspace: &Path, home: &Path) -> Option<(PathBuf, bool)> {
    let whole = PathBuf::from(anchored(pattern.as_str(), workspace, home));
    let start: PathBuf =
        whole.iter().take_while(|part| !part.to_string_lossy().contains(['*', '?', '[', '{'])).collect();
    start.is_absolute().then(|| (start.clone(), start == whole))
}

/// `secrets/**` stands for the folder itself, which takes one mount however much it holds.
fn anchored(pattern: &str, workspace: &Path, home: &Path) -> String {
    let below = |folder: &Path, rest: &str| format!("{}/{rest}", globset::escape(&folder.to_string_lossy()));
    let written = pattern.trim_end_matches('/');
    let whole = written.strip_suffix("/**").unwrap_or(written);
    match whole.strip_prefix("~/") {
        Some(rest) => below(home, rest),
        None if whole.starts_with('/') || whole.starts_with("**/") => whole.to_owned(),
        None if written.contains('/') => below(workspace, whole.trim_start_matches("./")),
        None => format!("**/{whole}"),
    }
}
