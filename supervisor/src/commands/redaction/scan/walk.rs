//! Lists the files to scan.

use std::path::{Path, PathBuf};
use std::sync::mpsc;

use ignore::{WalkBuilder, WalkState};

use super::{Target, git};

/// The files in `paths`, and what could not be listed. A file that is named is always taken.
pub fn files(paths: &[PathBuf], obeys_gitignore: bool) -> (Vec<Target>, Vec<String>) {
    let here = [PathBuf::from(".")];
    let (mut targets, mut failures) = (Vec::new(), Vec::new());
    for path in if paths.is_empty() { &here } else { paths } {
        let is_folder = path != Path::new("-") && path.is_dir();
        for found in if is_folder { walk(path, obeys_gitignore) } else { vec![Ok(path.clone())] } {
            match found {
                Ok(path) => targets.push(Target { path: plain(path), blob: None }),
                Err(failure) => failures.push(failure),
            }
        }
    }
    (targets, failures)
}

fn walk(folder: &Path, obeys_gitignore: bool) -> Vec<Result<PathBuf, String>> {
    let is_in_repository = folder.canonicalize().is_ok_and(|real| real.ancestors().any(|it| it.join(".git").exists()));
    let mut builder = WalkBuilder::new(folder);
    builder.standard_filters(obeys_gitignore).hidden(false).ignore(false);
    // Outside a repository, only the `.gitignore` files in the folder itself have a say.
    builder.require_git(is_in_repository).parents(obeys_gitignore && is_in_repository);
    builder.git_global(obeys_gitignore && is_in_repository).filter_entry(|entry| entry.file_name() != ".git");
    let (sender, receiver) = mpsc::channel();
    let tracked = std::thread::scope(|scope| {
        let tracked = (obeys_gitignore && is_in_repository).then(|| scope.spawn(|| git::ignored_but_tracked(folder)));
        builder.build_parallel().run(|| {
            Box::new(|entry| {
                let found = match entry {
                    Ok(entry) if entry.file_type().is_some_and(|kind| kind.is_file()) => Ok(entry.into_path()),
                    Err(error) if error.is_io() => Err(format!("cannot list {error}")),
                    _ => return WalkState::Continue,
                };
                sender.send(found).map_or(WalkState::Quit, |()| WalkState::Continue)
            })
        });
        tracked.map(|thread| thread.join().expect("a panic ends the process"))
    });
    let tracked = match tracked {
        Some(Ok(paths)) => paths.into_iter().map(Ok).collect(),
        // With no word from git on what is tracked, nothing may be left out.
        Some(Err(_)) => return walk(folder, false),
        None => Vec::new(),
    };
    receiver.try_iter().chain(tracked).collect()
}

/// Without a leading `./`, except where that tells a file from standard input.
fn plain(path: PathBuf) -> PathBuf {
    path.strip_prefix(".").ok().filter(|rest| *rest != Path::new("-")).map(Path::to_owned).unwrap_or(path)
}
