//! Puts the system folders, the private home and the scope's trees together into a plan.

use std::io;
use std::path::{Path, PathBuf};

use cordon_policy::config::Config;
use cordon_shim::{Access, Content, Cover, Mount, Plan, SOCKET_LANDLOCK_ABI, Source, Veil};
use rustix::fs::FileType;
use rustix::process::{getegid, geteuid, getgroups};

use crate::files::{self, Facts, name_of};
use crate::system::{self, Identity, System};
use crate::{Warden, workspace_folder};

/// Who root becomes in a workspace of its own. No account has this id, so nothing on the host belongs to it.
const NO_ONE: u32 = 65533;
const DEVICES: [&str; 6] = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"];
const SCRATCH: [(&str, u32); 4] = [("/tmp", 0o1777), ("/var/tmp", 0o1777), ("/run", 0o755), ("/dev/shm", 0o1777)];
#[rustfmt::skip]
const LINKS: [(&str, &str); 6] = [
    ("/dev/fd", "/proc/self/fd"), ("/dev/stdin", "/proc/self/fd/0"), ("/dev/stdout", "/proc/self/fd/1"),
    ("/dev/stderr", "/proc/self/fd/2"), ("/dev/ptmx", "pts/ptmx"), ("/var/run", "/run"),
];

/// How the sandbox is to be built.
pub struct Layout<'a> {
    pub config: &'a Config,
    pub landlock: Option<u8>,
    /// Whether root becomes an ordinary user. That takes a file system that can map ids.
    pub shift: bool,
}

struct Mounts(Vec<Mount>);

impl Mounts {
    fn add(&mut self, target: impl Into<PathBuf>, content: Content) {
        self.0.push(Mount { target: target.into().into(), content });
    }

    fn bind(&mut self, target: &Path, source: &Path, owned: bool, access: Access) {
        self.add(target, Content::Bind(Source { path: source.into(), owned }, access));
    }

    /// Whether `path` lies in a folder of the host's, and so is there already.
    fn show(&self, path: &Path) -> bool {
        self.0.iter().any(|mount| match &mount.content {
            Content::Bind(_, access) => *access != Access::Private && path.starts_with(&*mount.target),
            Content::Overlay { parts, .. } => parts.iter().any(|part| path.starts_with(mount.target.join(&**part))),
            Content::Symlink(_) => *path == *mount.target,
            _ => false,
        })
    }
}

impl Layout<'_> {
    /// The plan, without the warden's own covers.
    pub fn plan(&self, warden: &mut Warden) -> io::Result<Plan> {
        let system = self.system()?;
        let mut mounts = Mounts(Vec::new());
        self.add_system(&system, &mut mounts);
        self.add_home(warden, &mut mounts)?;
        let scope = &warden.lookout.scope;
        for tree in &scope.trees {
            let access = match (tree.facts.kind, tree.writable) {
                (FileType::Socket, _) => Access::Socket,
                (FileType::CharacterDevice, true) => Access::Device,
                (_, true) => Access::Write,
                (_, false) => Access::Read,
            };
            mounts.bind(&tree.path, &tree.path, tree.facts.uid == 0, access);
        }
        for (folder, mode) in SCRATCH.into_iter().filter(|(folder, _)| !scope.shows(Path::new(folder))) {
            mounts.0.insert(0, Mount { target: folder.into(), content: Content::Scratch(mode) });
        }
        let usual = LINKS.map(|(link, text)| (PathBuf::from(link), PathBuf::from(text)));
        for (link, text) in usual.iter().chain(&scope.links).chain(&scope.toolchains.links) {
            if !mounts.show(link) {
                mounts.add(link, Content::Symlink(text.into()));
            }
        }
        mounts.0.sort_by_cached_key(|mount| match &mount.content {
            Content::Overlay { parts, .. } => parts.iter().map(|part| mount.target.join(&**part).iter().count()).min(),
            _ => Some(mount.target.iter().count()),
        });

        let workspace = scope.trees[0].facts;
        let shift = (self.shift && geteuid().is_root()).then_some(match (workspace.uid, workspace.gid) {
            (0, _) => (NO_ONE, NO_ONE),
            // A system group may open files that are not for everyone.
            (uid, gid) => (uid, if gid >= 1000 || gid == uid { gid } else { NO_ONE }),
        });
        let mut covers = self.system_covers(warden, &system, shift, &mounts)?;
        covers.retain(|cover| {
            !scope.shows(&cover.path)
                && !mounts.0.iter().any(|it| it.target.starts_with(&*cover.path) && cover.veil == Veil::Hide)
        });
        Ok(Plan {
            shift,
            mounts: mounts.0,
            covers,
            landlock: self.landlock,
            confined: true,
            scratch_bytes: None,
            processes: None,
        })
    }

    fn system(&self) -> io::Result<System> {
        let Some(rootfs) = &self.config.sandbox.rootfs else { return Ok(System { root: "/".into() }) };
        let root = files::resolve(&cordon_store::state::expand_home(rootfs)).real;
        if ["usr", "bin"].iter().all(|name| Facts::of(&root.join(name)).is_none()) {
            return Err(io::Error::other(format!(
                "--rootfs {} has neither usr nor bin; name the top of a system tree",
                rootfs.display()
            )));
        }
        Ok(System { root })
    }

    fn add_system(&self, system: &System, mounts: &mut Mounts) {
        for folder in system::FOLDERS {
            let source = system.source(folder);
            match Facts::plain(&source) {
                Some(facts) if facts.is_folder() => mounts.bind(Path::new(folder), &source, false, Access::Read),
                Some(_) => std::fs::read_link(source)
                    .into_iter()
                    .for_each(|text| mounts.add(folder, Content::Symlink(text.into()))),
                None => {}
            }
        }
        let mut devices = DEVICES.map(PathBuf::from).to_vec();
        if self.config.sandbox.gpu {
            let is_gpu = |path: &PathBuf| {
                name_of(path).starts_with(b"nvidia") || [&b"dri"[..], b"kfd", b"dxg"].contains(&name_of(path))
            };
            devices.extend(files::entries(Path::new("/dev")).into_iter().map(|(path, _)| path).filter(is_gpu));
        }
        devices.iter().for_each(|device| mounts.bind(device, device, false, Access::Device));
        // Runtimes count processors here. Drivers look for their devices all over.
        let hardware = Path::new(if self.config.sandbox.gpu { "/sys" } else { "/sys/devices/system" });
        if Facts::of(hardware).is_some() {
            mounts.bind(hardware, hardware, false, Access::Read);
        }
        mounts.add("/proc", Content::Proc);
        mounts.add("/dev/pts", Content::Terminals);
    }

    fn add_home(&self, warden: &mut Warden, mounts: &mut Mounts) -> io::Result<()> {
        let lookout = &mut warden.lookout;
        let scope = &lookout.scope;
        if scope.home.parent().is_none() {
            return Err(io::Error::other("the home folder is /; set HOME to a folder of your own"));
        }
        let own = |name: &Path| -> io::Result<PathBuf> {
            let name = workspace_folder(&scope.workspace).join(name);
            let path = scope.state_root().join(&name);
            Facts::of(&path).map_or_else(|| scope.state.folder(name).map(drop), |_| Ok(())).map(|()| path)
        };
        let private = own(Path::new("home"))?;
        lookout.home.copy(scope, &private, &lookout.ledger_file, &mut lookout.ledger)?;
        if !scope.shows(&scope.home) {
            mounts.bind(&scope.home, &private, true, Access::Private);
        }
        for entry in lookout.home.private_entries(scope) {
            let source = own(&Path::new("home").join(entry.file_name().unwrap_or_default()))?;
            mounts.bind(&entry, &source, true, Access::Private);
        }
        for part in &scope.toolchains.read_only {
            mounts.bind(&part.path, &part.path, part.facts.uid == 0, Access::Read);
        }
        for (lower, parts) in scope.toolchains.overlays(&scope.home) {
            let name = cordon_store::state::file_name(lower.as_os_str().as_encoded_bytes());
            let layer = Source {
                path: own(&Path::new("layers").join(warden.presence.slot.to_string()).join(name))?.into(),
                owned: true,
            };
            let owned = Facts::of(&lower).is_some_and(|facts| facts.uid == 0);
            mounts.add(&lower, Content::Overlay { lower: Source { path: (&lower).into(), owned }, layer, parts });
        }
        Ok(())
    }

    fn system_covers(
        &self,
        warden: &Warden,
        system: &System,
        shift: Option<(u32, u32)>,
        mounts: &Mounts,
    ) -> io::Result<Vec<Cover>> {
        let scope = &warden.lookout.scope;
        let (uid, gid) = (geteuid().as_raw(), getegid().as_raw());
        let identity = match shift {
            Some((uid, gid)) => Identity { uid, groups: vec![gid] },
            None => Identity { uid, groups: getgroups()?.iter().map(|group| group.as_raw()).chain([gid]).collect() },
        };
        let cover = |path: PathBuf, veil| Cover { path: path.into(), inode: None, veil };
        let mut covers = if identity.uid == NO_ONE { Vec::new() } else { system.private(&scope.state, &identity) };
        covers.extend(system.replacements(uid, gid, &scope.home));
        covers.push(cover("/proc/sys".into(), Veil::ReadOnly));
        if identity.uid == 0 {
            let private = system::PRIVATE_IN_PROC.iter().map(|name| Path::new("/proc").join(name));
            covers.extend(private.filter(|path| Facts::of(path).is_some()).map(|path| cover(path, Veil::Hide)));
        }
        let is_shown = |path: &PathBuf| mounts.show(path) && (system.root == Path::new("/") || !system::holds(path));
        let mut hidden: Vec<PathBuf> = scope.private.iter().cloned().chain(scope.denied_paths()).collect();
        // A read-only mount does not stop a connection.
        if self.landlock < Some(SOCKET_LANDLOCK_ABI) {
            hidden
                .extend(system::host_sockets().iter().filter(|it| it.is_absolute()).map(|it| files::resolve(it).real));
        }
        hidden.retain(|path| is_shown(path) && Facts::plain(path).is_some());
        hidden.sort();
        hidden.dedup_by(|later, earlier| later.starts_with(earlier));
        hidden.retain(|path| !covers.iter().any(|cover| cover.veil == Veil::Hide && path.starts_with(&*cover.path)));
        covers.retain(|cover| !hidden.iter().any(|path| cover.path.starts_with(path)));
        covers.extend(hidden.into_iter().map(|path| cover(path, Veil::Hide)));
        Ok(covers)
    }
}
