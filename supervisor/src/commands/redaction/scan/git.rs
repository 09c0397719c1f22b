//! What only git knows: the staged content, and which ignored files are tracked all the same.

use std::ffi::OsStr;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};

use anyhow::Context as _;

use super::Target;

const SUBMODULE_MODE: &str = "160000";

/// The repository is not trusted, so git is kept from running or fetching what its configuration names.
fn git() -> Command {
    let mut command = Command::new("git");
    command.args(["-c", "core.fsmonitor=false", "-c", "core.hooksPath=/dev/null", "--no-optional-locks"]);
    command.args(["--no-replace-objects", "--literal-pathspecs"]);
    command.env("GIT_NO_LAZY_FETCH", "1").env("GIT_ALLOW_PROTOCOL", "");
    command
}

fn output(command: &mut Command) -> anyhow::Result<Vec<u8>> {
    let output = command.output().context("cannot run git")?;
    let cause = String::from_utf8_lossy(&output.stderr);
    anyhow::ensure!(output.status.success(), "git failed: {}", cause.lines().next().unwrap_or_default());
    Ok(output.stdout)
}

/// The files that the next commit would add or change, named from the top of the work tree.
pub fn staged(paths: &[PathBuf]) -> anyhow::Result<Vec<Target>> {
    output(git().args(["rev-parse", "--git-dir"])).context("--staged needs a git repository")?;
    let arguments =
        "diff --cached --raw -z --no-abbrev --no-renames --no-relative --diff-filter=AMT --ignore-submodules --";
    let listing = output(git().args(arguments.split(' ')).args(paths))?;
    let fields: Vec<_> = listing.split(|byte| *byte == 0).collect();
    let mut targets = Vec::new();
    for [change, path] in fields.as_chunks().0 {
        let change = String::from_utf8_lossy(change);
        let [_, mode, _, id, _] = change.split(' ').collect::<Vec<_>>()[..] else {
            anyhow::bail!("git listed the staged files in an unknown form");
        };
        if mode != SUBMODULE_MODE {
            targets.push(Target { path: OsStr::from_bytes(path).into(), blob: Some(id.to_owned()) });
        }
    }
    Ok(targets)
}

/// A `.env` that was committed before it was ignored is just what a scan is for.
pub fn ignored_but_tracked(folder: &Path) -> anyhow::Result<Vec<PathBuf>> {
    let listing =
        output(git().current_dir(folder).args(["ls-files", "-z", "--cached", "--ignored", "--exclude-standard"]))?;
    let paths = listing.split(|byte| *byte == 0).map(|path| folder.join(OsStr::from_bytes(path)));
    Ok(paths.filter(|path| path.symlink_metadata().is_ok_and(|meta| meta.is_file())).collect())
}

/// Reads blobs from one git process, which starts at the first.
#[derive(Default)]
pub struct Blobs(Option<(Child, BufReader<ChildStdout>)>);

impl Blobs {
    pub fn read(&mut self, id: &str, consume: impl FnOnce(&mut dyn Read) -> io::Result<()>) -> io::Result<()> {
        let (child, answers) = match &mut self.0 {
            Some(running) => running,
            unset => {
                let mut child =
                    git().args(["cat-file", "--batch"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
                let answers = BufReader::new(child.stdout.take().expect("it was piped"));
                unset.insert((child, answers))
            }
        };
        child.stdin.as_ref().expect("it was piped").write_all(format!("{id}\n").as_bytes())?;
        let mut header = String::new();
        answers.read_line(&mut header)?;
        let size = header.trim_end().rsplit(' ').next().and_then(|size| size.parse().ok());
        let mut blob = answers.take(size.ok_or_else(|| io::Error::other("git does not have its staged content"))?);
        let result = consume(&mut blob);
        io::copy(&mut blob, &mut io::sink())?;
        answers.read_exact(&mut [0]).and(result)
    }
}

impl Drop for Blobs {
    fn drop(&mut self) {
        if let Some((mut child, answers)) = self.0.take() {
            drop(answers);
            // Waiting closes its input, at which it ends. Whatever it failed at has been reported.
            let _ = child.wait();
        }
    }
}
