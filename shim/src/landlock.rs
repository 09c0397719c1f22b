//! Limits file access to what the plan names, whatever the mounts show.

use std::io;
use std::path::Path;

use landlock::{
    ABI, Access as _, AccessFs, BitFlags, CompatLevel, Compatible, PathBeneath, Ruleset, RulesetAttr, RulesetCreated,
    RulesetCreatedAttr, Scope, make_bitflags,
};
use rustix::fs::{CWD, FileType};

use crate::{Access, Content, Plan, Veil, mount};

/// ABI 1 refuses every rename between folders.
pub const MIN_LANDLOCK_ABI: u8 = 2;
/// From this ABI on, Landlock governs cutting a file short.
pub(crate) const TRUNCATE_ABI: u8 = 3;
/// From this ABI on, Landlock keeps signals inside.
pub const SCOPE_LANDLOCK_ABI: u8 = 6;
/// From this ABI on, Landlock governs connections to Unix sockets by path.
pub const SOCKET_LANDLOCK_ABI: u8 = 9;
const NEWEST_ABI: i64 = 10;

/// The newest ABI that both the kernel and Cordon know. Zero if Landlock is off.
pub fn landlock_abi() -> u8 {
    const VERSION_QUERY: u32 = 1;
    // SAFETY: a version query takes a null attribute of size zero, and touches no memory.
    let version = unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, 0usize, 0usize, VERSION_QUERY) };
    version.clamp(0, NEWEST_ABI) as u8
}

struct Rules {
    ruleset: RulesetCreated,
    abi: ABI,
}

pub fn restrict(plan: &Plan, abi: u8, namespaces: bool) -> io::Result<()> {
    let abi = ABI::from(i32::from(abi));
    let all = AccessFs::from_all(abi);
    let read = AccessFs::from_read(abi);
    let write = all & !make_bitflags!(AccessFs::{MakeChar | MakeBlock | IoctlDev});
    let device = make_bitflags!(AccessFs::{ReadFile | WriteFile | ReadDir | Truncate | IoctlDev});

    let mut ruleset = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    ruleset = ruleset.handle_access(all).map_err(io::Error::other)?;
    if !Scope::from_all(abi).is_empty() {
        ruleset = ruleset.scope(Scope::from_all(abi)).map_err(io::Error::other)?;
    }
    let mut rules = Rules { ruleset: ruleset.create().map_err(io::Error::other)?, abi };

    let hidden = plan.covers.iter().filter(|cover| !namespaces && cover.veil == Veil::Hide);
    let hidden: Vec<&Path> = hidden.map(|cover| &*cover.path).collect();
    if namespaces {
        rules.allow(Path::new("/"), AccessFs::ReadDir.into())?;
    }
    for mount in &plan.mounts {
        match &mount.content {
            Content::Bind(source, access) => {
                let path: &Path = if namespaces { &mount.target } else { &source.path };
                match access {
                    Access::Read => rules.allow_except(path, read, &hidden)?,
                    Access::Write | Access::Private => rules.allow(path, write)?,
                    Access::Device => rules.allow(path, device)?,
                    Access::Socket => rules.allow(path, AccessFs::ResolveUnix.into())?,
                }
            }
            Content::Overlay { lower, parts, .. } => {
                let (base, access): (&Path, _) = if namespaces { (&mount.target, write) } else { (&lower.path, read) };
                parts.iter().try_for_each(|part| rules.allow_except(&base.join(&**part), access, &hidden))?;
            }
            Content::Scratch(_) if namespaces => rules.allow(&mount.target, write)?,
            Content::File(_) if namespaces => rules.allow(&mount.target, read)?,
            // Debuggers write to /proc/PID/mem. The host's own /proc is only read.
            Content::Proc if namespaces => {
                rules.allow(&mount.target, read | AccessFs::WriteFile | AccessFs::Truncate)?
            }
            Content::Proc => rules.allow(&mount.target, read)?,
            Content::Terminals if namespaces => rules.allow(&mount.target, device)?,
            _ => {}
        }
    }
    rules.ruleset.restrict_self().map(drop).map_err(io::Error::other)
}

impl Rules {
    fn allow(&mut self, path: &Path, mut access: BitFlags<AccessFs>) -> io::Result<()> {
        let found = mount::locate(CWD, path)?;
        access &= match mount::kind(&found)? {
            FileType::Directory => AccessFs::from_all(self.abi),
            FileType::Symlink => BitFlags::EMPTY,
            _ => AccessFs::from_file(self.abi),
        };
        if !access.is_empty() {
            (&mut self.ruleset).add_rule(PathBeneath::new(found, access)).map_err(io::Error::other)?;
        }
        Ok(())
    }

    /// Landlock cannot deny inside an allowed tree, so a folder that holds a hidden path is allowed entry by entry.
    fn allow_except(&mut self, path: &Path, access: BitFlags<AccessFs>, hidden: &[&Path]) -> io::Result<()> {
        if hidden.contains(&path) {
            return Ok(());
        }
        if !hidden.iter().any(|hidden| hidden.starts_with(path)) {
            return self.allow(path, access);
        }
        self.allow(path, AccessFs::ReadDir.into())?;
        path.read_dir()?.try_for_each(|entry| self.allow_except(&entry?.path(), access, hidden))
    }
}
