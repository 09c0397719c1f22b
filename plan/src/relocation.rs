//! Without a mount namespace nothing can be put in the place of the home folder or `/tmp`. Commands are sent to private
//! folders by their variables instead, and links in the private home lead to the toolchains.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use cordon_shim::{Access, Content, Mount, Plan, Source, Veil};
use cordon_store::state::file_name;
use rustix::fs::{AtFlags, symlinkat, unlinkat};

use crate::{Scope, Warden, files, workspace_folder};

/// Variables that name a folder in which programs read settings, or write.
const FOLDERS: [&str; 9] = [
    "HOME",
    "XDG_CONFIG_HOME",
    "XDG_CACHE_HOME",
    "XDG_DATA_HOME",
    "XDG_STATE_HOME",
    "CARGO_HOME",
    "UV_CACHE_DIR",
    "PIP_CACHE_DIR",
    "npm_config_cache",
];
/// The host's caches are read-only here. The programs of these fail on that, so they start with an empty one.
const WRITTEN_CACHES: [&str; 5] = [".cache/uv", ".cache/pip", ".npm/_cacache", ".gradle/caches", ".gradle/wrapper"];

/// Dropping it removes the temporary folder.
pub struct Relocation {
    /// As the caller spells it, and without links.
    real_homes: [PathBuf; 2],
    home: PathBuf,
    tmp: PathBuf,
}

impl Relocation {
    pub fn new(warden: &Warden) -> io::Result<Self> {
        let scope = &warden.lookout.scope;
        refuse_exposure(scope)?;
        let name = workspace_folder(&scope.workspace).join("home");
        // Programs put sockets in it, whose paths may have only 107 bytes.
        let key = file_name(scope.workspace.as_os_str().as_bytes());
        let tmp = Path::new("tmp").join(format!("{}-{}", &key[..12], warden.presence.slot));
        let _ = fs::remove_dir_all(scope.state.path(&tmp));
        scope.state.folder(&name).and(scope.state.folder(&tmp))?;
        let relocation = Self {
            real_homes: [cordon_store::state::home()?, scope.home.clone()],
            home: scope.state_root().join(name),
            tmp: scope.state_root().join(tmp),
        };
        let shown = scope.toolchains.paths().filter(|path| !WRITTEN_CACHES.iter().any(|cache| path.ends_with(cache)));
        for path in shown.chain(scope.toolchains.links.iter().map(|(link, _)| link.as_path())) {
            if let Some(link) = relocation.moved(path) {
                // A command can put something in the way, and then does without the toolchain.
                let _ = link_to(path, &link);
            }
        }
        Ok(relocation)
    }

    fn moved(&self, path: &Path) -> Option<PathBuf> {
        let rest = self.real_homes.iter().find_map(|home| path.strip_prefix(home).ok())?;
        Some(self.home.iter().chain(rest).collect())
    }

    pub fn amend(&self, plan: &mut Plan) {
        let source = Source { path: (&self.tmp).into(), owned: true };
        plan.mounts.push(Mount { target: (&self.tmp).into(), content: Content::Bind(source, Access::Private) });
        // A file of the user's whose credential cannot be cut out is withheld whole.
        let cut =
            plan.covers.iter_mut().filter(|cover| cover.inode.is_some() && matches!(cover.veil, Veil::Replace(_)));
        cut.for_each(|cover| cover.veil = Veil::Hide);
    }

    /// Each entry is `NAME=VALUE`.
    pub fn redirect(&self, environment: &mut Vec<OsString>) {
        let entry_of = |name: &str, value: &Path| [name.as_ref(), value.as_os_str()].join(OsStr::new("="));
        let value_of = |entry: &OsStr, name: &str| {
            let value = entry.as_bytes().strip_prefix(name.as_bytes())?.strip_prefix(b"=")?;
            Some(PathBuf::from(OsStr::from_bytes(value)))
        };
        for entry in environment.iter_mut() {
            let moved = FOLDERS.iter().find_map(|name| Some(entry_of(name, &self.moved(&value_of(entry, name)?)?)));
            *entry = moved.unwrap_or_else(|| std::mem::take(entry));
        }
        if !environment.iter().any(|entry| value_of(entry, "TMPDIR").is_some()) {
            environment.push(entry_of("TMPDIR", &self.tmp));
        }
    }
}

impl Drop for Relocation {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.tmp);
    }
}

/// Landlock cannot take back part of a folder that commands can write.
fn refuse_exposure(scope: &Scope) -> io::Result<()> {
    let exposed = |path: &&PathBuf| scope.is_writable(path);
    let Some(path) = [&scope.home].into_iter().chain(&scope.private).find(exposed) else { return Ok(()) };
    Err(io::Error::other(format!(
        "without namespaces, {} cannot be kept from a command that may write a folder around it; \
         name a narrower --workspace or --write",
        path.display()
    )))
}

/// An earlier sandbox may have left its empty mount point there.
fn link_to(target: &Path, link: &Path) -> io::Result<()> {
    if fs::read_link(link).is_ok_and(|text| text == target) {
        return Ok(());
    }
    files::make_parents(link)?;
    let (folder, name) = files::open_parent(link)?;
    let _ = unlinkat(&folder, name, AtFlags::REMOVEDIR).or_else(|_| unlinkat(&folder, name, AtFlags::empty()));
    Ok(symlinkat(target, folder, name)?)
}
