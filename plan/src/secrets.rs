//! Where known values come from.

use std::path::Path;

use cordon_policy::config::Env;
use cordon_scanner::known::{self, KnownValue};
use rustix::fs::FileType;

use crate::files::{self, SMALL};

/// The most files that are read in one folder of credentials.
const MAX_FILES: usize = 256;

/// Where the usual tools keep their credentials, below the home folder.
#[rustfmt::skip]
const HOME_CREDENTIALS: &[&str] = &[
    ".aws/credentials", ".netrc", ".git-credentials", ".pgpass", ".pypirc", ".Renviron", ".cargo/credentials.toml",
    ".config/gh/hosts.yml", ".docker/config.json", ".vault-token", ".npmrc",
];

pub(crate) fn in_content(path: &Path, content: &[u8]) -> Vec<KnownValue> {
    known::from_file(&path.file_name().unwrap_or_default().to_string_lossy(), content)
}

/// The secrets in a file, or in the files of a folder.
pub(crate) fn in_path(path: &Path) -> Vec<KnownValue> {
    if let Some(content) = files::read(path, SMALL) {
        return in_content(path, &content);
    }
    let leaves = files::leaves(path, MAX_FILES).unwrap_or_else(|| files::entries(path));
    let plain = leaves.iter().filter(|(_, kind)| *kind == FileType::RegularFile).take(MAX_FILES);
    plain.filter_map(|(path, _)| Some(in_content(path, &files::read(path, SMALL)?))).flatten().collect()
}

/// The secrets in the environment and in the real home, neither of which a command can change.
pub fn of_user(settings: &Env) -> Vec<KnownValue> {
    let variables = std::env::vars_os().chain(settings.set.iter().map(|(name, value)| (name.into(), value.into())));
    let mut found: Vec<KnownValue> = variables
        .flat_map(|(name, value)| known::from_variable(&name.to_string_lossy(), &value.to_string_lossy()))
        .collect();
    if let Ok(home) = cordon_store::state::home() {
        let routes = HOME_CREDENTIALS.iter().map(|name| (name, files::resolve(&home.join(name))));
        for (name, route) in routes.filter(|(_, route)| route.facts.is_some()) {
            found.extend(
                files::read(&route.real, SMALL).iter().flat_map(|content| in_content(Path::new(name), content)),
            );
        }
    }
    found
}
