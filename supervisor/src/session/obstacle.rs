//! Why a machine cannot build the sandbox, and what to do about it.

use std::fmt;
use std::path::PathBuf;

use cordon_plan::environment::INSIDE;
use cordon_shim::{Error, Stage};
use serde::Serialize;

const NAMESPACE_KINDS: [&str; 7] = ["user", "mnt", "pid", "net", "ipc", "uts", "cgroup"];

#[derive(Clone, Debug, Serialize)]
pub struct Obstacle {
    pub id: &'static str,
    pub cause: String,
    pub fix: String,
}

impl fmt::Display for Obstacle {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}; {}", self.cause, self.fix)
    }
}

impl std::error::Error for Obstacle {}

/// What the kernel says of itself, and of this process.
pub struct Machine {
    root: PathBuf,
}

impl Machine {
    pub fn here() -> Self {
        Self { root: "/".into() }
    }

    fn read(&self, path: &str) -> String {
        std::fs::read_to_string(self.root.join(path)).unwrap_or_default().trim().to_owned()
    }

    fn sysctl(&self, name: &str) -> String {
        self.read(&format!("proc/sys/{}", name.replace('.', "/")))
    }

    fn has_seccomp_filter(&self) -> bool {
        self.read("proc/self/status").lines().any(|line| line.split_whitespace().eq(["Seccomp:", "2"]))
    }

    /// The cause of a failed step, if it is a setting of the machine's.
    pub fn obstacle(&self, error: &Error) -> Option<Obstacle> {
        let (id, cause, fix) = match (error.stage, error.errno?) {
            (Stage::Proc, libc::EPERM) => self.masked_proc().or_else(|| self.refusal()),
            (Stage::Namespaces, libc::ENOSPC | libc::EUSERS) => Some(self.exhaustion()),
            (Stage::Namespaces, libc::EINVAL) => Some((
                "noNamespaces",
                "this kernel was built without a kind of namespace".to_owned(),
                "use a distribution's stock kernel".to_owned(),
            )),
            (Stage::Namespaces, libc::EPERM | libc::EACCES | libc::ENOSYS) => self.refusal().or_else(|| {
                let cause =
                    "the kernel refuses namespaces here, as it does in a chroot and under some security modules";
                Some(("namespacesRefused", cause.to_owned(), "look for the denial in `dmesg`".to_owned()))
            }),
            _ => None,
        }?;
        Some(Obstacle { id, cause, fix: format!("{fix}, or accept less protection with --without namespaces") })
    }

    fn masked_proc(&self) -> Option<(&'static str, String, String)> {
        let mounts = self.read("proc/self/mountinfo");
        let mut points = mounts.lines().filter_map(|line| line.split(' ').nth(4));
        // The kernel keeps that folder empty for the purpose.
        let mask =
            points.find(|point| point.starts_with("/proc/") && !point.starts_with("/proc/sys/fs/binfmt_misc"))?;
        Some((
            "maskedProc",
            format!("the kernel mounts no new /proc while parts of this one, such as {mask}, are masked"),
            "start the container with `--security-opt systempaths=unconfined` (Podman: `--security-opt unmask=ALL`; \
             a systemd service: no ProtectKernelTunables=, ProtectKernelLogs= or ProcSubset=)"
                .to_owned(),
        ))
    }

    fn exhaustion(&self) -> (&'static str, String, String) {
        let names = NAMESPACE_KINDS.map(|kind| format!("user.max_{kind}_namespaces"));
        match names.iter().find(|name| self.sysctl(name) == "0") {
            Some(name) => ("namespacesOff", format!("the sysctl {name} is 0"), set_sysctl(name, 15000)),
            None => (
                "namespacesUsedUp",
                "this user has used up the namespaces that a `user.max_*_namespaces` sysctl allows".to_owned(),
                "end some sessions with `cordon session stop`, or raise the sysctl".to_owned(),
            ),
        }
    }

    fn refusal(&self) -> Option<(&'static str, String, String)> {
        const DEBIAN_SWITCH: &str = "kernel.unprivileged_userns_clone";
        let profile = self.read("proc/self/attr/apparmor/current");
        let (id, cause, fix) = if std::env::var_os(INSIDE).is_some() && self.has_seccomp_filter() {
            ("nested", "this is already inside a sandbox".to_owned(), "run the command by itself")
        } else if self.sysctl(DEBIAN_SWITCH) == "0" {
            return Some(("namespacesOff", format!("the sysctl {DEBIAN_SWITCH} is 0"), set_sysctl(DEBIAN_SWITCH, 1)));
        } else if let Some(profile) = profile.strip_suffix(" (enforce)") {
            (
                "containerApparmor",
                format!("the AppArmor profile {profile} confines this process"),
                "start the container with `--security-opt apparmor=unconfined --security-opt seccomp=unconfined \
                 --security-opt systempaths=unconfined`",
            )
        } else if self.sysctl("kernel.apparmor_restrict_unprivileged_userns") == "1" && profile == "unconfined" {
            (
                "apparmorRestriction",
                "AppArmor keeps user namespaces from programs that have no profile, as on Ubuntu since 23.10"
                    .to_owned(),
                "the user can give Cordon one with `cordon doctor --apparmor-profile | sudo tee /etc/apparmor.d/cordon \
                 | sudo apparmor_parser --replace`",
            )
        } else if self.has_seccomp_filter() {
            (
                "containerSeccomp",
                "a seccomp profile, such as a container's, refuses namespaces to this process".to_owned(),
                "start the container with `--security-opt seccomp=unconfined --security-opt systempaths=unconfined` \
                 (a systemd service: no RestrictNamespaces=)",
            )
        } else {
            return None;
        };
        Some((id, cause, fix.to_owned()))
    }

    /// Why `abi`, the newest that can be had, will not do.
    pub fn landlock_obstacle(&self, abi: u8) -> Obstacle {
        let modules = self.read("sys/kernel/security/lsm");
        let (id, cause, fix) = match abi {
            1.. => ("landlockOld", "Landlock ABI 1 refuses every rename between folders", "use Linux 6.1 or later".into()),
            _ if self.has_seccomp_filter() && (modules.is_empty() || modules.contains("landlock")) => (
                "landlockFiltered",
                "Landlock is off in this kernel, or a seccomp profile such as a container's refuses it",
                "allow the three `landlock_*` calls in the profile, and have `landlock` in the host's `lsm=` boot option".into(),
            ),
            _ => {
                let others = if modules.is_empty() { "…" } else { &modules };
                let fix = format!("boot Linux 6.1 or later with `lsm=landlock,{others}`");
                ("landlockOff", "Landlock is off in this kernel", fix)
            }
        };
        Obstacle {
            id,
            cause: cause.to_owned(),
            fix: format!("{fix}, or accept less protection with --without landlock"),
        }
    }
}

fn set_sysctl(name: &str, value: u32) -> String {
    format!("the user can run `sudo sysctl {name}={value}` and keep that in /etc/sysctl.d")
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The settings that only other distributions' kernels have. The black-box tests bring about the rest for real.
    #[test]
    fn apparmor_is_blamed_only_where_it_is_the_cause() {
        let cause = |profile: &str| {
            let root = tempfile::tempdir().unwrap();
            for (path, text) in [
                ("proc/sys/kernel/apparmor_restrict_unprivileged_userns", "1\n"),
                ("proc/self/attr/apparmor/current", profile),
            ] {
                std::fs::create_dir_all(root.path().join(path).parent().unwrap()).unwrap();
                std::fs::write(root.path().join(path), text).unwrap();
            }
            let (action, cause) = Default::default();
            let error = Error { stage: Stage::Namespaces, action, cause, errno: Some(libc::EPERM) };
            Machine { root: root.path().to_owned() }.obstacle(&error).unwrap().id
        };
        assert_eq!(cause("unconfined\n"), "apparmorRestriction");
        assert_eq!(cause("docker-default (enforce)\n"), "containerApparmor");
        assert_eq!(cause("cordon (unconfined)\n"), "namespacesRefused");
    }
}
