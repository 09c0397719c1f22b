//! Answers the baseline's questions about the sandbox and the scanner.

use std::cell::OnceCell;
use std::io;
use std::path::Path;

use cordon_plan::{Lookout, Standing, is_credential_name};
use cordon_policy::rules::{Facts, Reach, Secret};
use cordon_scanner::Validation;
use cordon_store::state::home;

use super::{Checkpoint, Decider};
use crate::known;
use crate::redaction::{Category, Source};

/// For one call. The workspace is surveyed only if an answer depends on it.
pub(super) struct Surroundings<'a> {
    decider: &'a Decider,
    lookout: OnceCell<Lookout>,
}

impl<'a> Surroundings<'a> {
    pub fn new(decider: &'a Decider) -> Self {
        Self { decider, lookout: OnceCell::new() }
    }

    fn standing(&self, path: &Path) -> io::Result<Standing> {
        let lookout = match self.lookout.get() {
            Some(lookout) => lookout,
            None => {
                let lookout = known::lookout(self.decider.redaction.context()).map_err(io::Error::other)?;
                self.lookout.get_or_init(|| lookout)
            }
        };
        Ok(lookout.explain(path).standing)
    }

    /// `/` is no workspace, so nothing there can be surveyed.
    fn has_workspace(&self) -> bool {
        self.decider.redaction.context().workspace.parent().is_some()
    }
}

impl Facts for Surroundings<'_> {
    fn is_credential(&self, path: &Path) -> io::Result<bool> {
        let is_named_so = is_credential_name(path);
        if !is_named_so && !path.extension().is_some_and(|extension| extension == "pem" || extension == "key") {
            return Ok(false);
        }
        if path.symlink_metadata().is_err() || !self.has_workspace() {
            // Where the call is known to run on this machine, a missing file is simply missing.
            return Ok(is_named_so && self.decider.checkpoint < Checkpoint::Hook);
        }
        Ok(match self.standing(path)? {
            Standing::Hidden => true,
            Standing::Absent => is_named_so,
            Standing::Writable | Standing::ReadOnly => false,
        })
    }

    fn reach(&self, path: &Path) -> io::Result<Reach> {
        let own_folders = &self.decider.own_folders;
        if let Some((_, reach)) = own_folders.iter().flatten().find(|(folder, _)| path.starts_with(folder)) {
            return Ok(*reach);
        }
        // Tools keep scratch files in /tmp. The hook moves those to a folder of the session's own.
        let is_scratch = || {
            let is_in_home = home().is_ok_and(|home| path.starts_with(home));
            path.starts_with("/tmp") && !is_in_home && own_folders.is_none()
        };
        Ok(match if self.has_workspace() { self.standing(path)? } else { Standing::Absent } {
            Standing::Writable => Reach::Write,
            Standing::ReadOnly => Reach::Read,
            Standing::Hidden => Reach::Hidden,
            Standing::Absent if is_scratch() => Reach::Write,
            Standing::Absent => Reach::Outside,
        })
    }

    fn secrets(&self, text: &str) -> io::Result<Vec<Secret>> {
        let findings = self.decider.redaction.find(text.as_bytes(), Source::Relayed).map_err(io::Error::other)?;
        let certain = findings.into_iter().filter(|finding| {
            finding.category == Category::Secret
                && matches!(finding.validation, Validation::Checksum | Validation::Format)
        });
        Ok(certain.map(|finding| Secret { kind: finding.rule.into_owned(), span: finding.span }).collect())
    }
}
