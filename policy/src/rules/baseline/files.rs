//! Credential files, and the sandbox's limits for tools that run outside it.

use std::io;
use std::path::Path;

use super::{Baseline, Builtin, Reach};
use crate::config::Action::{Ask, Deny};
use crate::rules::shell::listed;
use crate::rules::step::{Access, PathUse};
use crate::rules::{ToolKind, Verdict};

const CREDENTIAL: Builtin = Builtin(
    Deny,
    "credential-path",
    "use a template such as .env.example, or ask the user, who can let one file in with `cordon allow path FILE`",
);
const PROTECTED: Builtin =
    Builtin(Ask, "protected-file", "programs outside the sandbox obey this file, so tell the user what to change");
const WRITE_OUTSIDE: Builtin =
    Builtin(Deny, "write-outside-workspace", "write in the workspace, or ask the user to grant the folder");
const READ_OUTSIDE: Builtin =
    Builtin(Ask, "read-outside-workspace", "the user can let a folder in with `cordon allow path FOLDER`");

impl Baseline<'_> {
    pub(super) fn path(&self, index: usize, used: &PathUse, path: &Path) -> io::Result<Option<Verdict>> {
        if used.access == Access::Named {
            let is_listed = self.kind == ToolKind::Local && path == used.resolved() && path.exists();
            return Ok((is_listed && self.facts.reach(path)? == Reach::Outside).then(|| READ_OUTSIDE.verdict("")));
        }
        let is_command = self.steps[index].argv.is_some();
        if self.facts.is_credential(path)? && !self.is_harmless(index, used, path) {
            return Ok(Some(Verdict { is_approvable: !is_command, ..CREDENTIAL.verdict("a credential file") }));
        }
        // The kernel confines a command, but not a host's own file tool.
        let opens_files = matches!(self.kind, ToolKind::Read | ToolKind::Write)
            || self.steps[index].addresses.iter().any(|address| address.scheme() == "file");
        if is_command || !opens_files || path != used.resolved() {
            return Ok(None);
        }
        let is_inside = path.starts_with(&self.places.workspace);
        Ok(match (used.access, self.facts.reach(path)?) {
            (_, Reach::Write) | (Access::Read, Reach::Read) => None,
            (_, Reach::Hidden) => Some(CREDENTIAL.verdict("a hidden file")),
            (_, Reach::Read) if is_inside => Some(PROTECTED.verdict("hooks, and settings of tools")),
            (Access::Write, _) => Some(WRITE_OUTSIDE.verdict("")),
            _ => path.exists().then(|| READ_OUTSIDE.verdict("")),
        })
    }

    /// A file that is not there holds no credential. Reading one is refused all the same, so that the answer does not
    /// depend on the machine, unless the script makes it or looks for it first.
    fn is_harmless(&self, index: usize, used: &PathUse, path: &Path) -> bool {
        let name = path.file_name().and_then(|name| name.to_str()).unwrap_or_default();
        let is_inside = path.starts_with(&self.places.workspace);
        if self.steps[index].argv.is_some()
            && !is_inside
            && (listed("known_hosts config", name) || name.ends_with(".pub"))
        {
            return true;
        }
        let prepares = |other: &PathUse| other.access != Access::Read && other.written == used.written;
        let earlier = self.steps[..index].iter().rev().take(256);
        path.symlink_metadata().is_err()
            && match used.access {
                Access::Write => is_inside || path.starts_with("/tmp") && !path.starts_with(&self.places.home),
                _ => earlier.flat_map(|step| &step.paths).any(prepares),
            }
    }
}
