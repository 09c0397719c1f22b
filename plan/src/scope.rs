//! Which of the host's own folders a sandbox sees, and what the user said about files in them.

use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use cordon_policy::config::Config;
use cordon_store::State;
use cordon_store::state::{expand_home, home, xdg_folder};

use crate::files::{self, Facts, Route};
use crate::patterns::{Denial, Patterns, fixed_start};
use crate::toolchains::Toolchains;
use crate::{git, names, system};

/// A host file or folder that is shown at its real path.
#[derive(Clone, Debug)]
pub struct Tree {
    pub path: PathBuf,
    pub writable: bool,
    pub facts: Facts,
}

pub struct Scope {
    pub(crate) state: State,
    pub(crate) workspace: PathBuf,
    pub(crate) home: PathBuf,
    /// The workspace comes first.
    pub(crate) trees: Vec<Tree>,
    /// Paths that a grant names exactly, and whether it is for writing.
    pub(crate) named: Vec<(PathBuf, bool)>,
    /// Links that lead to the trees.
    pub(crate) links: Vec<(PathBuf, PathBuf)>,
    pub(crate) toolchains: Toolchains,
    /// Cordon's state and the user's configuration.
    pub(crate) private: Vec<PathBuf>,
    /// Cordon itself, if it lies where commands write, as in a project's virtualenv. The next command starts it.
    pub(crate) binary: Option<PathBuf>,
    /// What the host obeys because the configuration or `PATH` names it.
    pub(crate) obeyed: Vec<PathBuf>,
    pub(crate) denials: Vec<Denial>,
    denied: Patterns,
    exceptions: Vec<Patterns>,
    pub(crate) harmless: Patterns,
    pub(crate) kept: Patterns,
    /// For each tree, everything that decides what its index holds.
    pub(crate) signatures: Vec<String>,
}

impl Scope {
    /// `denials` are further patterns to hide, and `settings` the files that `config` came from.
    pub fn new(
        state: &State,
        workspace: &Path,
        config: &Config,
        denials: Vec<Denial>,
        settings: &[PathBuf],
    ) -> io::Result<Self> {
        let home = files::resolve(&home()?);
        let patterns = |patterns| Patterns::new(patterns, workspace, &home.real);
        let plain = config.paths.deny.iter().map(|pattern| Denial { pattern: pattern.clone(), except: Vec::new() });
        let denials: Vec<Denial> = plain.chain(denials).collect();
        let private = [state.root().to_owned(), xdg_folder("XDG_CONFIG_HOME", ".config")?.join("cordon")];
        let mut scope = Self {
            state: state.clone(),
            workspace: workspace.to_owned(),
            trees: Vec::new(),
            named: Vec::new(),
            toolchains: Toolchains::default(),
            private: private.iter().map(|path| files::resolve(path).real).collect(),
            binary: None,
            obeyed: settings.iter().cloned().chain(private).collect(),
            denied: Patterns::new(denials.iter().map(|denial| &denial.pattern), workspace, &home.real)?,
            exceptions: denials.iter().map(|denial| patterns(&denial.except)).collect::<io::Result<_>>()?,
            harmless: patterns(&config.paths.allow)?,
            kept: patterns(&config.paths.read_only)?,
            signatures: Vec::new(),
            denials,
            links: home.links,
            home: home.real,
        };
        let writable = !config.sandbox.read_only_workspace;
        scope.show(files::resolve(workspace), writable).map_err(|problem| {
            let workspace = workspace.display();
            io::Error::other(format!(
                "{workspace} cannot be the workspace: {problem}; pass --workspace with a project's folder"
            ))
        })?;
        // A shell's `cd` keeps the links that it went through.
        let typed = std::env::var_os("PWD").map(PathBuf::from).filter(|typed| typed.is_absolute());
        scope.links.extend(typed.map(|typed| files::resolve(&typed).links).into_iter().flatten());
        if let Some(common) = git::linked_folder(workspace) {
            scope.show(files::resolve(&common), writable).map_err(io::Error::other)?;
        }
        let (written, read) = (config.paths.write.iter().chain(&config.network.sockets), config.paths.read.iter());
        for (path, writable) in written.map(|path| (path, true)).chain(read.map(|path| (path, false))) {
            scope
                .grant(path, writable)
                .map_err(|problem| io::Error::other(format!("cannot let in {}: {problem}", path.display())))?;
        }
        scope.toolchains = Toolchains::find(&scope);
        if scope.tree_of(&scope.home).is_some_and(|tree| tree.writable) {
            scope.obeyed.extend(crate::toolchains::search_path().chain([scope.home.join("bin")]));
        }
        scope.binary = std::env::current_exe().ok().filter(|binary| scope.is_writable(binary));
        let shell = scope.binary.as_ref().map(|binary| binary.with_file_name("cordon-sh"));
        scope.obeyed.extend(scope.binary.clone().into_iter().chain(shell.filter(|shell| shell.exists())));
        let signature = |tree: &Tree| {
            let mounted = scope.trees.iter().map(|tree| &*tree.path).chain(scope.toolchains.paths());
            let within: Vec<&Path> = mounted.filter(|path| path.starts_with(&tree.path)).collect();
            format!(
                "{:?}",
                (&tree.path, within, workspace, &scope.home, &scope.private, &scope.denials, &config.paths.read_only)
            )
        };
        scope.signatures = scope.trees.iter().map(signature).collect();
        Ok(scope)
    }

    /// A grant that outlived its file grants nothing.
    fn grant(&mut self, path: &Path, writable: bool) -> Result<(), String> {
        let route = files::resolve(&self.workspace.join(expand_home(path)));
        if let Some(link) = self.planted_link(&route) {
            let (link, real) = (link.display(), route.real.display());
            return Err(format!(
                "{link} is a link out of a folder that commands can write; if you trust it, name {real} instead"
            ));
        }
        self.named.push((route.real.clone(), writable));
        self.named.extend(route.links.iter().map(|(link, _)| (link.clone(), false)));
        let shown = self.tree_of(&route.real).is_some_and(|tree| tree.writable || !writable);
        if route.facts.is_none() || (shown && self.home_entry_of(&route.real).is_none()) {
            return Ok(());
        }
        self.show(route, writable)
    }

    fn show(&mut self, route: Route, writable: bool) -> Result<(), String> {
        let facts = route.facts.ok_or("it does not exist")?;
        let kernel =
            ["/proc", "/dev"].iter().any(|folder| route.real == Path::new(folder)) || route.real.starts_with("/proc");
        if route.real.parent().is_none() || kernel {
            return Err("it would open the whole machine".to_owned());
        }
        if self.private.iter().any(|private| route.real.starts_with(private)) {
            return Err("it holds Cordon's own state or configuration".to_owned());
        }
        self.trees.push(Tree { path: route.real, writable, facts });
        self.links.extend(route.links);
        Ok(())
    }

    /// A link on the route that a command could have made, if the route ends where commands cannot already write.
    pub(crate) fn planted_link<'a>(&self, route: &'a Route) -> Option<&'a Path> {
        let mut links = route.links.iter().map(|(link, _)| link.as_path());
        links.find(|link| self.is_writable(link) && !self.is_writable(&route.real))
    }

    /// A file of the user's for the private home, unless it is denied or a command could have redirected it.
    pub(crate) fn read_for_home(&self, path: &Path) -> Option<Vec<u8>> {
        let route = files::resolve(path);
        let refused = self.planted_link(&route).is_some() || self.denial_of(path).is_some();
        route.facts.filter(|_| !refused).and_then(|_| files::read(&route.real, files::SMALL))
    }

    pub(crate) fn state_root(&self) -> &Path {
        &self.private[0]
    }

    pub fn workspace(&self) -> &Path {
        &self.workspace
    }

    /// The innermost tree that holds `path`.
    pub(crate) fn tree_of(&self, path: &Path) -> Option<&Tree> {
        self.trees
            .iter()
            .filter(|tree| path.starts_with(&tree.path))
            .max_by_key(|tree| (tree.path.as_os_str().len(), tree.writable))
    }

    pub fn shows(&self, path: &Path) -> bool {
        self.tree_of(path).is_some()
    }

    pub fn is_writable(&self, path: &Path) -> bool {
        self.tree_of(path).is_some_and(|tree| tree.writable)
    }

    /// Whether a grant names `path` exactly, and if so whether for writing.
    pub(crate) fn grant_of(&self, path: &Path) -> Option<bool> {
        self.named.iter().filter(|(named, _)| named == path).map(|&(_, writable)| writable).max()
    }

    /// The position of the first denial that hides `path`.
    pub(crate) fn denial_of(&self, path: &Path) -> Option<usize> {
        self.denied.matching(path).into_iter().find(|&denial| !self.exceptions[denial].matches(path))
    }

    /// What denials match outside the trees, where there is no index: each is searched for from its fixed start.
    pub(crate) fn denied_paths(&self) -> Vec<PathBuf> {
        const MAX_SEARCHED: usize = 100_000;
        let starts = self.denials.iter().filter_map(|denial| fixed_start(&denial.pattern, &self.workspace, &self.home));
        let found = starts
            .filter(|(start, is_whole)| {
                *is_whole || system::holds(start) || self.toolchains.paths().any(|part| start.starts_with(part))
            })
            .flat_map(|(start, is_whole)| match is_whole {
                true => vec![start],
                false => files::descendants(&start, MAX_SEARCHED)
                    .unwrap_or_else(|| files::entries(&start))
                    .into_iter()
                    .map(|it| it.0)
                    .collect(),
            });
        found.filter(|path| self.denial_of(path).is_some()).map(|path| files::resolve(&path).real).collect()
    }

    pub(crate) fn has_patterns(&self) -> bool {
        !(self.denied.is_empty() && self.kept.is_empty())
    }

    /// When the real home is shown, its top-level dot entry that holds `path`.
    pub(crate) fn home_entry_of(&self, path: &Path) -> Option<PathBuf> {
        let name = path.strip_prefix(&self.home).ok()?.iter().next()?;
        (name.as_bytes().starts_with(b".") && name != ".git" && self.shows(&self.home)).then(|| self.home.join(name))
    }

    pub(crate) fn in_dependencies(&self, path: &Path) -> bool {
        self.tree_of(path).and_then(|tree| path.strip_prefix(&tree.path).ok()).is_some_and(names::in_dependencies)
    }

    /// A path as the user would type it in the workspace.
    pub(crate) fn short<'a>(&self, path: &'a Path) -> std::path::Display<'a> {
        path.strip_prefix(&self.workspace).ok().filter(|short| !short.as_os_str().is_empty()).unwrap_or(path).display()
    }
}
