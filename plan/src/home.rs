//! The private home's copies of the user's git identity and package-manager settings, less their credentials.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};

use cordon_scanner::known::{self, KnownValue};
use cordon_shim::RawPath;
use cordon_store::state::{expand_home, xdg_folder};

use crate::files::{self, Facts};
use crate::git::config::{self, Setting};
use crate::ledger::{Ledger, LedgerFile};
use crate::{Scope, r, secrets};

#[rustfmt::skip]
const SETTINGS: &[&str] = &[
    ".npmrc", ".yarnrc", ".yarnrc.yml", ".bunfig.toml", ".config/pip/pip.conf", ".pip/pip.conf", ".config/uv/uv.toml",
    ".condarc", ".cargo/config.toml", ".cargo/config", ".config/go/env", ".gemrc", ".R/Makevars", ".tool-versions",
    ".config/mise/config.toml", ".config/git/ignore", ".config/git/attributes",
];

/// The first two work around a read-only `.git/config`. Signing needs keys, which a sandbox never has.
const GIT_DEFAULTS: &str = "[branch]\n\tautoSetupMerge = false\n[push]\n\tdefault = current\n\
    [commit]\n\tgpgSign = false\n[tag]\n\tgpgSign = false\n";
const MAX_INCLUDES: usize = 16;

/// Files for the private home, by their path in the real one.
#[derive(Default)]
pub struct HomeFiles {
    pub files: BTreeMap<PathBuf, Vec<u8>>,
    /// The credentials that were cut.
    pub known: Vec<KnownValue>,
}

impl HomeFiles {
    pub fn gather(scope: &Scope) -> Self {
        let mut gathered = Self::default();
        for path in scope.toolchains.in_home(scope, SETTINGS) {
            if let Some(content) = gathered.read(scope, &path) {
                gathered.files.insert(path, known::without_credentials(&content));
            }
        }
        for path in scope.toolchains.in_home(scope, &[".Renviron"]) {
            gathered.files.extend(r::library_settings(scope, &path).map(|settings| (path, settings.into_bytes())));
        }
        let own = scope.home.join(".gitconfig");
        let global = std::env::var_os("GIT_CONFIG_GLOBAL").map(PathBuf::from);
        let xdg = xdg_folder("XDG_CONFIG_HOME", ".config").map(|folder| folder.join("git/config"));
        let sources = global.map_or_else(|| xdg.into_iter().chain([own.clone()]).collect(), |global| vec![global]);
        let mut text: Vec<u8> = sources.iter().flat_map(|source| gathered.git_config(scope, source)).collect();
        text.extend(GIT_DEFAULTS.as_bytes());
        gathered.files.insert(own, text);
        gathered
    }

    /// When the real home is shown, its dot folders that give way to the private home's, because programs need them.
    pub fn private_entries(&self, scope: &Scope) -> BTreeSet<PathBuf> {
        if !scope.shows(&scope.home) {
            return BTreeSet::new();
        }
        let usual = [".cache", ".config", ".local", ".npm"].map(|name| scope.home.join(name));
        let trees = scope.trees.iter().map(|tree| &tree.path);
        let inner =
            usual.iter().chain(self.files.keys()).chain(trees).map(PathBuf::as_path).chain(scope.toolchains.paths());
        let entries = inner.filter_map(|path| scope.home_entry_of(path));
        entries.filter(|entry| Facts::of(entry).is_some_and(|facts| facts.is_folder())).collect()
    }

    fn read(&mut self, scope: &Scope, path: &Path) -> Option<Vec<u8>> {
        let content = scope.read_for_home(path)?;
        self.known.extend(secrets::in_content(path, &content));
        Some(content)
    }

    /// The settings that work in a sandbox. The files that they name are gathered too.
    fn git_config(&mut self, scope: &Scope, path: &Path) -> Vec<u8> {
        let Some(content) = self.read(scope, path) else { return Vec::new() };
        let mut settings = config::parse(&known::without_credentials(&content)).unwrap_or_default();
        settings.retain(|setting| setting.section != "credential" && !setting.is("init", "templatedir"));
        for setting in &mut settings {
            let names_a_list = setting.is("core", "excludesfile") || setting.is("core", "attributesfile");
            if (setting.is_include() || names_a_list) && self.files.len() < SETTINGS.len() + MAX_INCLUDES {
                self.follow(scope, setting, path);
            }
        }
        config::write(&settings)
    }

    fn follow(&mut self, scope: &Scope, setting: &mut Setting, from: &Path) {
        let named = from.with_file_name(expand_home(setting.path()));
        if !named.starts_with(&scope.home) || named.iter().any(|part| part == "..") || self.files.contains_key(&named) {
            return;
        }
        self.files.insert(named.clone(), Vec::new());
        let content = match setting.is_include() {
            true => self.git_config(scope, &named),
            false => self.read(scope, &named).unwrap_or_default(),
        };
        // Without namespaces the private home is at another path.
        let from_home = Path::new("~").join(named.strip_prefix(&scope.home).unwrap_or(&named));
        setting.value = Some(from_home.into_os_string().into_encoded_bytes());
        self.files.insert(named, content);
    }

    /// Brings the copies up to date. What a command wrote over one stays, until the original changes.
    pub fn copy(&self, scope: &Scope, private: &Path, file: &LedgerFile, ledger: &mut Ledger) -> io::Result<()> {
        let within = |path: &Path| private.join(path.strip_prefix(&scope.home).unwrap_or(path));
        let mut copied = BTreeMap::<RawPath, u32>::new();
        for (path, content) in &self.files {
            let (sum, copy) = (crc32fast::hash(content), within(path));
            let current = ledger.copied.get(&path.into()) == Some(&sum) && Facts::of(&copy).is_some();
            // A command can put a link or a folder in the way, and then does without the file.
            if current || files::make_parents(&copy).and_then(|()| files::replace(&copy, content)).is_ok() {
                copied.insert(path.into(), sum);
            }
        }
        for gone in ledger.copied.keys().filter(|path| !self.files.contains_key(&***path)) {
            if let Ok((folder, name)) = files::open_parent(&within(gone)) {
                let _ = rustix::fs::unlinkat(folder, name, rustix::fs::AtFlags::empty());
            }
        }
        file.update(ledger, |ledger| ledger.copied.clone_from(&copied))
    }
}
