//! The system folders: which are shown, and what in them is hidden or replaced.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use cordon_shim::{Cover, Veil};
use cordon_store::State;
use rustix::fs::FileType;

use crate::files::{self, Facts, SMALL};
use crate::index::{CacheFile, Index, Interest};

#[rustfmt::skip]
pub const FOLDERS: &[&str] = &[
    "/usr", "/etc", "/opt", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/nix", "/gnu",
    "/var/lib/ca-certificates", "/var/lib/texmf", "/var/cache/fontconfig",
];

/// Where private files are looked for, and how deep. Packages put none anywhere else.
const SEARCHED: [(&str, usize); 3] = [("/etc", usize::MAX), ("/opt", 2), ("/usr/local", 2)];

/// What only the real root can read in `/proc`.
#[rustfmt::skip]
pub const PRIVATE_IN_PROC: &[&str] = &[
    "kcore", "kmsg", "kpagecgroup", "kpagecount", "kpageflags", "keys", "slabinfo", "sysrq-trigger", "timer_list",
    "vmallocinfo", "pagetypeinfo", "mtrr", "tty/driver", "irq", "bus", "fs", "acpi", "scsi", "dynamic_debug",
];

pub fn holds(path: &Path) -> bool {
    FOLDERS.iter().any(|folder| path.starts_with(folder))
}

/// The paths of the Unix sockets in this process's network namespace. A sandbox's own are not among them.
pub fn host_sockets() -> Vec<PathBuf> {
    let table = std::fs::read("/proc/net/unix").unwrap_or_default();
    let path = |line: &[u8]| {
        let after_field = |rest: &[u8]| -> Option<usize> {
            let start = rest.iter().position(|byte| *byte != b' ')?;
            Some(start + rest[start..].iter().position(|byte| *byte == b' ')?)
        };
        let end = (0..7).try_fold(0, |at, _| Some(at + after_field(&line[at..])?))?;
        Some(PathBuf::from(OsStr::from_bytes(&line[end + 1..])))
    };
    table.split(|&byte| byte == b'\n').skip(1).filter_map(path).collect()
}

/// Who a command is, to the host.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Identity {
    pub uid: u32,
    pub groups: Vec<u32>,
}

impl Identity {
    fn has_a_stake(&self, facts: &Facts) -> bool {
        facts.uid == self.uid || self.groups.contains(&facts.gid)
    }

    /// Whether a command could reach what other users cannot.
    fn sees_more(&self, facts: &Facts) -> bool {
        let public = if facts.is_folder() { 0o005 } else { 0o004 };
        let endpoint = matches!(facts.kind, FileType::Socket | FileType::Fifo);
        endpoint || (self.has_a_stake(facts) && facts.mode & public != public && !facts.is_link())
    }
}

struct Private<'a> {
    identity: &'a Identity,
    /// The most components that a folder's path may have.
    depth: usize,
}

impl Interest for Private<'_> {
    // Changing a file's mode changes no folder, so an ordinary user's own files are looked at each time.
    fn notable(&self, folder: &Path, name: &Path, kind: FileType, _: u64) -> bool {
        let identity = self.identity;
        let matters = |facts: Facts| identity.sees_more(&facts) || (facts.gid != 0 && identity.has_a_stake(&facts));
        kind != FileType::Symlink && Facts::of(&folder.join(name)).is_some_and(matters)
    }

    fn enter(&self, folder: &Path) -> bool {
        folder.iter().count() <= self.depth
    }
}

/// The host's system folders, or those of another tree.
pub struct System {
    pub root: PathBuf,
}

impl System {
    pub fn source(&self, path: &str) -> PathBuf {
        self.root.join(&path[1..])
    }

    fn cover(&self, source: &Path, veil: Veil) -> Cover {
        Cover { path: Path::new("/").join(source.strip_prefix(&self.root).unwrap_or(source)).into(), inode: None, veil }
    }

    /// Masks for what `identity` can read and other users cannot.
    pub fn private(&self, state: &State, identity: &Identity) -> Vec<Cover> {
        // The real root owns nearly everything.
        let searched = SEARCHED.map(|(folder, depth)| match identity.uid {
            0 => (if folder == "/usr/local" { "/usr" } else { folder }, usize::MAX),
            _ => (folder, depth),
        });
        let cache = CacheFile::new(state, Path::new("system"), &(&self.root, identity));
        let mut indexes: [Index; 3] = cache.load();
        let (mut improved, mut hidden) = (false, Vec::new());
        for ((folder, depth), index) in searched.into_iter().zip(&mut indexes) {
            let root = self.source(folder);
            improved |= index
                .refresh(&root, &Private { identity, depth: depth.saturating_add(root.iter().count() - 1) })
                .improved;
            hidden.extend(
                index.notable(&root).filter(|path| Facts::of(path).is_some_and(|facts| identity.sees_more(&facts))),
            );
        }
        if improved {
            cache.save(&indexes);
        }
        hidden.sort();
        hidden.dedup_by(|later, earlier| later.starts_with(earlier));
        hidden.iter().map(|path| self.cover(path, Veil::Hide)).collect()
    }

    /// The files of `/etc` that must differ inside: those that name resolvers, hosts and the user, and ssh's.
    pub fn replacements(&self, uid: u32, gid: u32, home: &Path) -> Vec<Cover> {
        // A link in another tree would lead out of it, to any file of the host's.
        let linked = |path: &Path| (self.root == Path::new("/")).then(|| files::resolve(path).real);
        let read = |path: &Path| files::read(path, SMALL).or_else(|| files::read(&linked(path)?, SMALL));
        let mut covers = Vec::new();
        let mut replace = |path: &str, change: &dyn Fn(String) -> Option<String>| {
            let source = self.source(path);
            let exists = || Facts::plain(&source).is_some_and(|facts| !facts.is_folder()).then(Vec::new);
            let text = read(&source).or_else(exists).map(|content| String::from_utf8_lossy(&content).into_owned());
            covers.extend(text.and_then(change).map(|text| self.cover(&source, Veil::Replace(text.into_bytes()))));
        };
        let host = rustix::system::uname().nodename().to_string_lossy().into_owned();
        // The C library would search the host name's domain. Told to search the root, it asks twice for each name.
        let search = if host.contains('.') { "search .\n" } else { "" };
        replace("/etc/resolv.conf", &|_| Some(format!("nameserver 127.0.0.53\n{search}")));
        replace("/etc/hosts", &|_| {
            Some(format!("127.0.0.1 localhost\n::1 localhost ip6-localhost ip6-loopback\n127.0.1.1 {host}\n"))
        });
        replace("/etc/nsswitch.conf", &|text| {
            let (hosts, others): (Vec<&str>, Vec<&str>) = text.lines().partition(|line| line.starts_with("hosts:"));
            let is_plain = hosts.iter().all(|line| line.split_whitespace().eq(["hosts:", "files", "dns"]));
            (!is_plain).then(|| others.join("\n") + "\nhosts: files dns\n")
        });
        // A user who comes from a directory service would have no name.
        let name =
            std::env::var("USER").ok().filter(|name| !name.contains([':', '\n'])).unwrap_or_else(|| "user".to_owned());
        let with = |text: String, id: u32, line: String| {
            let id = id.to_string();
            (!text.lines().any(|line| line.split(':').nth(2) == Some(&id)))
                .then(|| format!("{}\n{line}\n", text.trim_end()))
        };
        replace("/etc/passwd", &|text| with(text, uid, format!("{name}:x:{uid}:{gid}::{}:/bin/sh", home.display())));
        replace("/etc/group", &|text| with(text, gid, format!("{name}:x:{gid}:")));
        // ssh refuses an included file whose owner is neither root nor the user, and root's files appear as nobody's.
        for (path, _) in files::entries(&self.source("/etc/ssh/ssh_config.d")) {
            let public = files::resolve(&path).facts.is_some_and(|facts| facts.mode & 0o004 != 0);
            covers.extend(read(&path).filter(|_| public).map(|content| self.cover(&path, Veil::Replace(content))));
        }
        covers
    }
}
