//! The R libraries that the user's `~/.Renviron` names. The rest of that file is taken for credentials.

use std::path::{Path, PathBuf};

use cordon_store::state::expand_home;

use crate::Scope;

/// The lines that say where the libraries are, if there are any.
pub fn library_settings(scope: &Scope, file: &Path) -> Option<String> {
    let content = scope.read_for_home(file)?;
    let text = String::from_utf8_lossy(&content);
    let lines = text.lines().filter(|line| library_path(line).is_some());
    Some(lines.flat_map(|line| [line, "\n"]).collect::<String>()).filter(|settings| !settings.is_empty())
}

pub fn libraries(settings: &str) -> Vec<PathBuf> {
    let folders = settings.lines().filter_map(library_path).flat_map(|path| path.split(':'));
    folders
        .map(|folder| expand_home(Path::new(&folder.replace("${HOME}", "~"))))
        .filter(|it| it.is_absolute())
        .collect()
}

fn library_path(line: &str) -> Option<&str> {
    let (name, value) = line.split_once('=')?;
    ["R_LIBS", "R_LIBS_USER", "R_LIBS_SITE"].contains(&name.trim()).then(|| value.trim().trim_matches(['"', '\'']))
}
