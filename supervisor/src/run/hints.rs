//! Finds, in what a failed command printed, the thing that the sandbox kept from it.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use cordon_guard::Context;
use cordon_plan::{Lookout, Standing, may_be_protected};
use cordon_store::state::{expand_home, home};

/// The most paths that are looked up.
const MAX_CANDIDATES: usize = 200;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Complaint {
    Denied,
    ReadOnly,
    Missing,
}

const COMPLAINTS: [(&str, Complaint); 13] = [
    ("ead-only file system", Complaint::ReadOnly),
    ("EROFS", Complaint::ReadOnly),
    ("resource busy", Complaint::ReadOnly),
    ("EBUSY", Complaint::ReadOnly),
    ("ermission denied", Complaint::Denied),
    ("EACCES", Complaint::Denied),
    ("o such file or directory", Complaint::Missing),
    ("ENOENT", Complaint::Missing),
    ("not found", Complaint::Missing),
    ("not exist", Complaint::Missing),
    ("nonexistent", Complaint::Missing),
    ("annot open", Complaint::Missing),
    ("annot find", Complaint::Missing),
];

pub struct Evidence<'a> {
    pub context: &'a Context,
    pub cwd: &'a Path,
    pub argv: &'a [OsString],
    pub tails: &'a [Vec<u8>],
    /// The variables that were kept from the command.
    pub withheld: &'a [String],
    pub failed: bool,
}

/// What may be a path in a line: each quoted piece, and each word. The last come first.
fn pieces(line: &str) -> impl Iterator<Item = &str> {
    let quoted = line.rsplit(['\'', '"', '‘', '’', '`']).chain(line.rsplit(": "));
    let words = line.rsplit(|it: char| it.is_whitespace() || "'\"‘’`:;,()[]<>|&=".contains(it));
    quoted.chain(words).filter(|piece| !piece.is_empty() && piece.len() < 1024 && piece.trim() == *piece)
}

impl Evidence<'_> {
    pub fn hint(&self) -> Option<String> {
        let output = self.tails.iter().map(|tail| String::from_utf8_lossy(tail)).collect::<Vec<_>>().join("\n");
        let command = self.argv.iter().map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ");
        let about_a_server = || super::unreached::hint(&self.context.config.network, &output, &command);
        let hint = self.about_a_path(&output, &command).or_else(|| self.failed.then(about_a_server).flatten());
        hint.or_else(|| self.about_a_variable(&output, &command))
    }

    fn about_a_path(&self, output: &str, command: &str) -> Option<String> {
        // Git, for one, goes on after it has failed to write.
        let counts = |complaint: Complaint| self.failed || complaint == Complaint::ReadOnly;
        let complaint =
            |line: &str| COMPLAINTS.iter().find(|(text, it)| counts(*it) && line.contains(text)).map(|(_, it)| *it);
        let complained = output.lines().rev().filter_map(|line| Some((line, complaint(line)?)));
        let printed = complained.flat_map(|(line, complaint)| pieces(line).map(move |piece| (piece, complaint)));
        // In another language, or with no message, only the command itself is left to go by.
        let typed = pieces(command).filter(|piece| self.failed && may_be_protected(Path::new(piece)));
        let candidates = printed.chain(typed.map(|piece| (piece, Complaint::Denied))).take(MAX_CANDIDATES);
        let mut paths =
            candidates.map(|(piece, complaint)| (self.cwd.join(expand_home(Path::new(piece))), piece, complaint));
        let mut lookout = None;
        paths.find_map(|(path, piece, complaint)| {
            let path = self.subject(path, piece, complaint)?;
            let lookout = lookout.get_or_insert_with(|| cordon_guard::known::lookout(self.context).ok()).as_ref()?;
            explain(lookout, &path, complaint)
        })
    }

    /// What the host has at `path`, or else the folder in which the command may have tried to create it.
    fn subject(&self, path: PathBuf, piece: &str, complaint: Complaint) -> Option<PathBuf> {
        if path.symlink_metadata().is_ok() {
            // A file that the workspace has, the sandbox has too.
            return (complaint != Complaint::Missing
                || !path.canonicalize().ok()?.starts_with(&self.context.workspace))
            .then_some(path);
        }
        let folder = path.parent().filter(|_| piece.contains('/'))?.canonicalize().ok()?;
        let sandbox_has_it =
            [Ok(self.context.workspace.clone()), home()].iter().flatten().any(|it| it.starts_with(&folder))
                || folder.starts_with(&self.context.workspace)
                || ["/tmp", "/var/tmp", "/run", "/dev", "/dev/shm", "/proc"].iter().any(|it| folder == Path::new(it));
        (complaint == Complaint::ReadOnly || !sandbox_has_it).then_some(folder)
    }

    fn about_a_variable(&self, output: &str, command: &str) -> Option<String> {
        let mut words =
            [output, command].into_iter().flat_map(|text| text.rsplit(|it: char| !it.is_alphanumeric() && it != '_'));
        let name = words.find(|word| self.failed && self.withheld.iter().any(|name| name == word))?;
        Some(format!(
            "${name} is kept from the sandbox, because it looks secret; the user can run `cordon allow env {name}`"
        ))
    }
}

fn explain(lookout: &Lookout, path: &Path, complaint: Complaint) -> Option<String> {
    let explanation = lookout.explain(path);
    let remedy = match (explanation.standing, complaint) {
        (Standing::Writable, _) | (Standing::ReadOnly, Complaint::Denied | Complaint::Missing) => return None,
        (_, Complaint::ReadOnly) => explanation.to_write,
        _ if path.starts_with("/proc") => return None,
        _ => explanation.to_read,
    };
    Some([explanation.reason].into_iter().chain(remedy).collect::<Vec<_>>().join("; "))
}
