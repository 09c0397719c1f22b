//! The parts of the real home, and of `PATH`, that ordinary work needs.

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use cordon_shim::RawPath;

use crate::files::{self, Facts, name_of};
use crate::r;
use crate::{Scope, system};

/// Installed toolchains, below the home folder. They are read-only.
#[rustfmt::skip]
const TOOLCHAINS: &[&str] = &[
    ".cargo/bin", ".rustup", ".pyenv", ".nvm", ".volta", ".fnm", ".asdf", ".rbenv", ".rvm", ".sdkman", ".ghcup", ".opam",
    ".juliaup", ".virtualenvs", ".conda/envs", "miniconda3", "anaconda3", "miniforge3", "mambaforge", "micromamba",
    ".local/pipx", ".local/share/pipx", ".local/share/uv/python", ".local/share/uv/tools", ".local/share/mise",
    ".local/share/fnm",
];

/// Package caches and libraries, below the home folder. A sandbox writes to a layer of its own on top.
#[rustfmt::skip]
const CACHES: &[&str] = &[
    ".cargo/registry", ".cargo/git", ".npm/_cacache", ".npm/_npx", ".cache/node", ".cache/node-gyp", ".cache/yarn",
    ".yarn/berry/cache", ".local/share/pnpm", ".bun/install/cache", ".cache/ms-playwright", ".local/lib", ".cache/pip",
    ".cache/uv", ".cache/pypoetry", ".cache/pre-commit", "go/pkg/mod", ".m2/repository", ".m2/wrapper", ".gradle/caches",
    ".gradle/wrapper", ".nuget/packages", ".gem/ruby", ".local/share/gem/ruby", ".cache/R",
];

/// Variables that name a toolchain, a library or a certificate bundle, each with the part of it that is shown.
#[rustfmt::skip]
const NAMED_TOOLCHAINS: &[(&str, &str)] = &[
    ("CARGO_HOME", "bin"), ("RUSTUP_HOME", ""), ("PYENV_ROOT", ""), ("NVM_DIR", ""), ("VOLTA_HOME", ""), ("GOROOT", ""),
    ("JAVA_HOME", ""), ("CONDA_PREFIX", ""), ("VIRTUAL_ENV", ""), ("R_HOME", ""), ("R_LIBS", ""), ("R_LIBS_SITE", ""),
    ("SSL_CERT_FILE", ""), ("REQUESTS_CA_BUNDLE", ""), ("NODE_EXTRA_CA_CERTS", ""), ("CURL_CA_BUNDLE", ""),
];
#[rustfmt::skip]
const NAMED_CACHES: &[(&str, &str)] = &[
    ("CARGO_HOME", "registry"), ("CARGO_HOME", "git"), ("npm_config_cache", "_cacache"), ("PIP_CACHE_DIR", ""),
    ("UV_CACHE_DIR", ""), ("GOPATH", "pkg/mod"), ("GOMODCACHE", ""), ("R_LIBS_USER", ""),
];

/// Any of these beside a `bin` folder shows that the folder above is one installation, and holds nothing else.
const INSTALLATION_MARKS: [&str; 7] =
    ["pyvenv.cfg", "Cellar", "conda-meta", "lib/node_modules", "lib/rustlib", "lib/modules", "pkg/tool"];
/// What programs in any other `bin` folder may need from beside it.
const BESIDE_BIN: [&str; 4] = ["lib", "lib64", "libexec", "include"];

#[derive(Clone, Debug)]
pub struct Part {
    pub path: PathBuf,
    pub facts: Facts,
}

#[derive(Debug, Default)]
pub struct Toolchains {
    pub read_only: Vec<Part>,
    pub caches: Vec<Part>,
    pub links: Vec<(PathBuf, PathBuf)>,
    /// The names at the top of the real home.
    top: HashSet<OsString>,
}

pub fn search_path() -> impl Iterator<Item = PathBuf> {
    listed_in("PATH").into_iter()
}

fn listed_in(variable: &str) -> Vec<PathBuf> {
    std::env::var_os(variable).iter().flat_map(std::env::split_paths).filter(|path| path.is_absolute()).collect()
}

impl Toolchains {
    pub fn find(scope: &Scope) -> Self {
        let top = files::entries(&scope.home).into_iter().filter_map(|(path, _)| Some(path.file_name()?.to_owned()));
        let mut found = Self { top: top.collect(), ..Self::default() };
        let named = |table: &[(&str, &'static str)]| -> Vec<PathBuf> {
            table
                .iter()
                .flat_map(|&(name, part)| listed_in(name).into_iter().map(move |path| path.join(part)))
                .collect()
        };
        // People keep projects in `~/R` too.
        let libraries = found.in_home(scope, &["R"]).into_iter().flat_map(|folder| files::entries(&folder));
        let libraries = libraries.map(|(path, _)| path).filter(|path| name_of(path).ends_with(b"-library"));
        let settings = found.in_home(scope, &[".Renviron"]).pop().and_then(|path| r::library_settings(scope, &path));
        let libraries = libraries.chain(r::libraries(&settings.unwrap_or_default()));
        for path in found.in_home(scope, CACHES).into_iter().chain(libraries).chain(named(NAMED_CACHES)) {
            let cache = found.admit(scope, &path).filter(|part| part.facts.is_folder());
            found.caches.extend(cache);
        }
        for path in found.in_home(scope, TOOLCHAINS).into_iter().chain(named(NAMED_TOOLCHAINS)) {
            found.add(scope, &path);
        }
        search_path().for_each(|folder| found.add_programs(scope, &folder));
        found
    }

    /// Those of `relative` that may exist in the real home.
    pub fn in_home(&self, scope: &Scope, relative: &[&str]) -> Vec<PathBuf> {
        let possible = |path: &&&str| Path::new(path).iter().next().is_some_and(|first| self.top.contains(first));
        relative.iter().filter(possible).map(|path| scope.home.join(path)).collect()
    }

    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.read_only.iter().chain(&self.caches).map(|part| part.path.as_path())
    }

    fn add_programs(&mut self, scope: &Scope, folder: &Path) {
        let Some(bin) = self.add(scope, folder).filter(|bin| name_of(bin) == b"bin") else { return };
        let Some(prefix) = bin.parent().filter(|&prefix| prefix != scope.home && prefix != scope.home.join(".local"))
        else {
            return;
        };
        if INSTALLATION_MARKS.iter().any(|mark| prefix.join(mark).exists()) {
            self.add(scope, prefix);
        } else {
            BESIDE_BIN.iter().for_each(|name| drop(self.add(scope, &prefix.join(name))));
        }
    }

    /// Returns the real path, if it was added.
    fn add(&mut self, scope: &Scope, path: &Path) -> Option<PathBuf> {
        let part = self.admit(scope, path).filter(|part| !system::holds(&part.path))?;
        self.read_only.retain(|other| !other.path.starts_with(&part.path));
        self.read_only.push(part.clone());
        Some(part.path)
    }

    fn admit(&mut self, scope: &Scope, path: &Path) -> Option<Part> {
        let shown = |path: &Path| self.paths().any(|other| path.starts_with(other));
        if shown(path) || (system::holds(path) && !path.starts_with("/usr/local/cargo")) {
            return None;
        }
        let route = files::resolve(path);
        let (path, facts) = (&route.real, route.facts.filter(|facts| facts.is_folder() || facts.is_file())?);
        let holds_more = || scope.private.iter().chain([&scope.home, &scope.workspace]).any(|it| it.starts_with(path));
        let hidden = || {
            path.ancestors().any(|path| scope.denial_of(path).is_some() || scope.private.iter().any(|it| it == path))
        };
        // What is in a project is the project's; in a home that is shown, it still needs its own mount.
        let in_project = scope.shows(path) && !(scope.shows(&scope.home) && path.starts_with(&scope.home));
        let shared =
            ["/tmp", "/var", "/var/tmp", "/run", "/home", "/srv", "/mnt"].iter().any(|it| path == Path::new(it));
        if holds_more() || hidden() || in_project || shared || scope.planted_link(&route).is_some() {
            return None;
        }
        let part = (!shown(path)).then(|| Part { path: path.clone(), facts });
        self.links.extend(route.links);
        part
    }

    /// The caches, by the folder that serves as their lower layer. Each overlay costs a good deal, so all those on the
    /// home's own mount share one.
    pub fn overlays(&self, home: &Path) -> Vec<(PathBuf, Vec<RawPath>)> {
        let mount = Facts::of(home).map(|facts| facts.mount);
        let (near, far): (Vec<&Part>, _) =
            self.caches.iter().partition(|part| part.path.starts_with(home) && Some(part.facts.mount) == mount);
        let parts: Vec<RawPath> =
            near.iter().filter_map(|part| Some(part.path.strip_prefix(home).ok()?.into())).collect();
        let shared = (!parts.is_empty()).then(|| (home.to_owned(), parts));
        shared.into_iter().chain(far.iter().map(|part| (part.path.clone(), vec![RawPath::default()]))).collect()
    }
}
