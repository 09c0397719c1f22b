//! Shows host folders as writable, with the writes kept elsewhere.

use std::fs::DirBuilder;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, mkdirat};
use rustix::process::fchdir;

use crate::RawPath;
use crate::mount::{self, INERT};
use crate::root::Root;

/// One overlay serves all parts, as each costs a good deal to set up. The kernel refuses a lower folder with a mount
/// below it, and some file systems altogether: then each part gets its own overlay, or else stays read-only.
pub fn show(root: &mut Root, target: &Path, lower: OwnedFd, layer: OwnedFd, parts: &[RawPath]) -> io::Result<()> {
    park(root, &lower)?;
    park(root, &layer)?;
    fchdir(&layer)?;
    let whole = merge(root, &lower, Path::new(""), "whole");
    for (number, part) in parts.iter().enumerate() {
        let shown = match &whole {
            Ok(whole) => mount::locate(whole, part),
            Err(_) => {
                let lower = mount::locate(&lower, part)?;
                Ok(merge(root, &lower, part, &number.to_string()).unwrap_or(lower))
            }
        };
        root.place(mount::copy(shown?, true)?, &target.join(&**part), false)?;
    }
    Ok(())
}

/// Before Linux 6.15, only an attached mount can be a layer or be copied.
fn park(root: &Root, tree: &OwnedFd) -> io::Result<()> {
    let name =
        (0..).map(|number: u32| number.to_string()).find_map(|name| match mkdirat(&root.stage, &name, Mode::RWXU) {
            Err(rustix::io::Errno::EXIST) => None,
            made => Some(made.map(|()| name)),
        });
    mount::attach(tree, mount::locate(&root.stage, Path::new(&name.transpose()?.unwrap_or_default()))?)
}

fn merge(root: &Root, lower: &OwnedFd, part: &Path, name: &str) -> io::Result<OwnedFd> {
    let (upper, work) = (Path::new("upper").join(part), PathBuf::from(format!("work-{name}")));
    for folder in [&upper, &work] {
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    }
    // `volatile` spares the unmount a sync of the whole disk, and leaves a mark that would refuse the next mount.
    let _ = std::fs::remove_file(work.join("work/incompat/volatile/dirty"));
    let _ = std::fs::remove_dir(work.join("work/incompat/volatile"));
    let upper = mount::locate(rustix::fs::CWD, &upper)?;
    let named = |folder: &OwnedFd| format!("/proc/self/fd/{}", folder.as_raw_fd());
    let options = [
        ("lowerdir", &*named(lower)),
        ("upperdir", &*named(&upper)),
        ("workdir", &*work.to_string_lossy()),
        ("userxattr", ""),
        ("volatile", ""),
    ];
    let merged = mount::create("overlay", &options, INERT)?;
    park(root, &merged)?;
    Ok(merged)
}
