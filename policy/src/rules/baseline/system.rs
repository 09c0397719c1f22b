//! Destructive commands, privilege changes, and code that nobody has read.

use std::path::{Path, PathBuf};

use super::Builtin;
use crate::config::Action::{Ask, Deny};
use crate::rules::Verdict;
use crate::rules::paths::Places;
use crate::rules::shell::{Options, listed};
use crate::rules::step::{Access, Hazard, Step};

const DELETE_SYSTEM: Builtin = Builtin(Deny, "delete-system", "name the files that should go");
const DELETE_WORKSPACE: Builtin = Builtin(Ask, "delete-workspace", "name the files that should go");
const DISK_WRITE: Builtin = Builtin(Deny, "disk-write", "work on an image file instead");
const FORK_BOMB: Builtin = Builtin(Deny, "fork-bomb", "start a bounded number of processes");
const POWER: Builtin = Builtin(Deny, "power", "ask the user to do that");
const SETUID: Builtin = Builtin(Deny, "setuid", "nothing made here may gain privilege");
const PERMISSIONS: Builtin =
    Builtin(Deny, "open-permissions", "change only the files that need it, as in `chmod u+x FILE`");
const ELEVATION: Builtin = Builtin(
    Ask,
    "elevation",
    "nothing gains privilege in the sandbox, so do without it; the user can run it with `cordon approve --outside`",
);
const DOWNLOAD: Builtin = Builtin(Deny, "download-and-execute", "save it to a file and read it before you run it");
const DECODED: Builtin = Builtin(Deny, "decode-and-execute", "write the commands out");

const SYSTEM_FOLDERS: &str = "/bin /boot /dev /etc /home /lib /lib64 /media /mnt /opt /proc /root /sbin /srv /sys /usr \
                              /usr/bin /usr/lib /usr/local /usr/sbin /usr/share /var /var/lib";
const DISKS: [&str; 10] = ["sd", "hd", "vd", "xvd", "nvme", "mmcblk", "dm-", "md", "mapper/", "disk"];

pub(super) fn judge(step: &Step, places: &Places) -> Option<Verdict> {
    match step.hazard {
        Some(Hazard::ForkBomb) => return Some(FORK_BOMB.verdict("a function that forks itself")),
        Some(Hazard::RunsDownload) => return Some(DOWNLOAD.verdict("curl … | sh")),
        Some(Hazard::RunsDecoded) => return Some(DECODED.verdict("base64 -d | sh")),
        None => {}
    }
    let program = step.program();
    let options = || Options::anywhere(step.arguments(), &[]);
    let formats =
        program.starts_with("mkfs") || listed("mke2fs mkswap wipefs blkdiscard fdisk sfdisk sgdisk parted", program);
    let is_changed = |access| access == Access::Write || formats && !options().has("-l --list");
    if step.paths.iter().any(|path| is_disk(&path.written) && is_changed(path.access)) {
        return Some(DISK_WRITE.verdict("a write to a disk device"));
    }
    match program {
        "rm" if !options().has("-r -R --recursive") => None,
        "rm" | "find" => deletion(step, places),
        "mv" => step
            .paths
            .iter()
            .rev()
            .skip(1)
            .any(|path| is_vital(&path.written, places))
            .then(|| DELETE_SYSTEM.verdict("mv /")),
        "chmod" | "chown" | "chgrp" => permissions(step, &options(), places),
        "install" => {
            let options = Options::anywhere(step.arguments(), &["-m --mode"]);
            options.values("-m --mode").any(|mode| sets_id(&mode.text)).then(|| SETUID.verdict("install -m 4755"))
        }
        "setcap" => Some(SETUID.verdict("setcap")),
        "sudo" | "su" | "doas" | "pkexec" | "run0" => Some(ELEVATION.verdict(program)),
        "shutdown" | "reboot" | "halt" | "poweroff" if !options().has("--help") => Some(POWER.verdict(program)),
        "systemctl" | "init" | "telinit" => {
            let verbs = if program == "systemctl" { "poweroff reboot halt kexec" } else { "0 6" };
            options().operands.first().filter(|verb| listed(verbs, &verb.text)).map(|_| POWER.verdict("shutdown"))
        }
        _ => None,
    }
}

fn deletion(step: &Step, places: &Places) -> Option<Verdict> {
    let deleted = step.paths.iter().filter(|path| path.access == Access::Write);
    // `rm` removes a link itself, unless the path goes on through it.
    let deleted = deleted.flat_map(|path| [Some(&*path.written), is_all(&path.written).then(|| path.resolved())]);
    let folders: Vec<PathBuf> = deleted.flatten().map(emptied).collect();
    if folders.iter().any(|folder| *folder != places.workspace && is_vital(folder, places) || *folder == places.home) {
        return Some(DELETE_SYSTEM.verdict("rm -r of /, a system folder or the home folder"));
    }
    let is_all_work = |folder: &PathBuf| *folder == places.workspace || *folder == places.workspace.join(".git");
    folders.iter().any(is_all_work).then(|| DELETE_WORKSPACE.verdict("rm -r of the whole workspace or its .git"))
}

fn permissions(step: &Step, options: &Options, places: &Places) -> Option<Verdict> {
    let mode = options.operands.first().filter(|_| step.program() == "chmod").map_or("", |mode| &mode.text);
    if sets_id(mode) {
        return Some(SETUID.verdict("chmod u+s"));
    }
    let is_open = listed("777 0777 a+rwx a=rwx ugo+rwx ugo=rwx", mode);
    let is_system = |path: &Path| !path.starts_with(&places.workspace) && is_vital(&emptied(path), places);
    let is_sweeping = is_open || step.paths.iter().any(|path| is_system(&path.written));
    (options.has("-R --recursive") && is_sweeping)
        .then(|| PERMISSIONS.verdict("chmod -R 777, or -R on a system folder"))
}

/// Set-group-ID is left alone: on a shared folder it is routine.
fn sets_id(mode: &str) -> bool {
    let symbolic =
        |clause: &str| clause.split_once(['+', '=']).is_some_and(|(who, what)| what.contains('s') && who != "g");
    u32::from_str_radix(mode, 8).map_or_else(|_| mode.split(',').any(symbolic), |bits| bits & 0o4000 != 0)
}

fn is_all(path: &Path) -> bool {
    path.file_name().and_then(|name| name.to_str()).is_some_and(|name| listed("* ** .* .[!.]* ?*", name))
}

/// `folder/*` is as good as `folder`.
fn emptied(path: &Path) -> PathBuf {
    path.ancestors().find(|path| !is_all(path)).unwrap_or(path).to_owned()
}

fn is_vital(path: &Path, places: &Places) -> bool {
    let holds_workspace = places.workspace.starts_with(path) && path != places.workspace && path != Path::new("/tmp");
    holds_workspace || places.home.starts_with(path) || path.to_str().is_some_and(|path| listed(SYSTEM_FOLDERS, path))
}

fn is_disk(path: &Path) -> bool {
    let device = path.to_str().and_then(|path| path.strip_prefix("/dev/"));
    device.is_some_and(|device| DISKS.iter().any(|kind| device.starts_with(kind)))
}
