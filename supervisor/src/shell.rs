//! `cordon-sh`, for hosts that take the path of one program where a shell would go.

use std::ffi::OsString;
use std::io::Read;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use anyhow::{bail, ensure};
use cordon_guard::{Context, Options};
use cordon_plan::Standing;

use crate::commands::hosts::prefix;
use crate::run::{self, Request};

pub const PROGRAM: &str = "cordon-sh";
/// The kernel's limit on one argument.
const MAX_SCRIPT: usize = 128 << 10;

/// `arguments` are those after the program's name.
pub fn main(arguments: Vec<OsString>) -> anyhow::Result<u8> {
    if let [script] = &arguments[..]
        && let Some(script) = script.to_str().filter(|_| prefix::is_in_use())
    {
        return prefix::run(script);
    }
    let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty());
    let session = variable("CORDON_SESSION").map(|id| id.to_string_lossy().into_owned());
    let options = Options { workspace: variable("CORDON_WORKSPACE").map(Into::into), session, ..Options::default() };
    let mut request = Request { options, any_shell: true, ..Request::default() };
    let in_shell = |words: Vec<OsString>| [run::shell()].into_iter().chain(words).collect();
    let first = arguments.first().map(PathBuf::from).unwrap_or_default();
    let is_flag = first.as_os_str().as_encoded_bytes().starts_with(b"-");
    request.argv = match script_in(&first) {
        _ if arguments.len() > 1 && ["-c", "-lc", "-ec"].iter().any(|flag| first == Path::new(flag)) => {
            in_shell(arguments)
        }
        Some(script) => {
            request.script = Some(String::from_utf8_lossy(&script).into_owned());
            match is_inside(&request.options, &first, &script)? {
                true if rustix::fs::access(&first, rustix::fs::Access::EXEC_OK).is_ok() => {
                    [std::path::absolute(first)?.into()].into_iter().chain(arguments.into_iter().skip(1)).collect()
                }
                true => in_shell(arguments),
                false => run::script_argv(OsString::from_vec(script)).into_iter().chain(arguments).collect(),
            }
        }
        None if arguments.len() == 1 && !is_flag => run::script_argv(first.into()),
        None => bail!("usage: cordon-sh 'SCRIPT', cordon-sh -c 'SCRIPT', or cordon-sh FILE"),
    };
    run::run(request)
}

/// The start of a text file. The path of a program, such as `/bin/true`, is a script that runs it.
fn script_in(path: &Path) -> Option<Vec<u8>> {
    let mut script = Vec::new();
    std::fs::File::open(Some(path).filter(|path| path.is_file())?)
        .ok()?
        .take(MAX_SCRIPT as u64)
        .read_to_end(&mut script)
        .ok()?;
    (!script.contains(&0)).then_some(script)
}

/// Whether the sandbox has the file. A host may write its scripts elsewhere, and they are then passed in as text. A
/// shell quotes what it cannot run, so that is done only for what is plainly a script.
fn is_inside(options: &Options, file: &Path, script: &[u8]) -> anyhow::Result<bool> {
    let context = Context::load(options)?;
    let (typed, real) = (std::path::absolute(file)?, file.canonicalize()?);
    if typed.starts_with(&context.workspace)
        || cordon_guard::known::lookout(&context)?.explain(&real).standing != Standing::Absent
    {
        return Ok(true);
    }
    let is_temporary =
        [std::env::temp_dir(), "/tmp".into(), "/var/tmp".into()].iter().any(|folder| real.starts_with(folder));
    let is_named_so = real.extension().is_some_and(|extension| extension == "sh" || extension == "bash");
    let is_plainly_a_script =
        (is_temporary && !real.starts_with(cordon_store::state::home()?)) || is_named_so || script.starts_with(b"#!");
    let passes = is_plainly_a_script && !cordon_plan::may_be_protected(&real);
    ensure!(
        !passes || script.len() < MAX_SCRIPT,
        "{} is over the limit of 128 KiB; put it in the workspace",
        file.display()
    );
    Ok(!passes)
}
