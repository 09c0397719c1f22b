//! `cordon-sh` as `CLAUDE_CODE_SHELL_PREFIX`. Claude Code hands it one script: a Bash tool call inside a wrapper, or
//! the command of a hook or of an MCP server.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use cordon_guard::redaction::Destination;
use cordon_guard::redaction::Redaction;
use cordon_guard::{Context, Options};
use cordon_plan::environment::INSIDE;
use cordon_policy::rules::{quote, simple_commands};
use serde_json::json;

use super::conversation::{self, Conversation};
use super::{Host, messages, path_in};
use crate::run::{self, Job, Request};

pub const VARIABLE: &str = "CLAUDE_CODE_SHELL_PREFIX";
/// The kernel's own limit.
const MAX_PATH_BYTES: u64 = 4096;

pub fn is_in_use() -> bool {
    let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    is_set(VARIABLE) && is_set("CLAUDECODE") && !is_set(INSIDE)
}

pub fn run(script: &str) -> anyhow::Result<u8> {
    if path_in("CLAUDE_PROJECT_DIR").is_some() && Wrapped::parse(script).is_none() {
        return helper(script);
    }
    let id = std::env::var("CLAUDE_CODE_SESSION_ID").unwrap_or_default();
    let options = Conversation::find_or_start(Host::ClaudeCode, &id)?.command_options(std::env::current_dir()?);
    match Wrapped::parse(script) {
        Some(wrapped) => wrapped.run(options),
        None => run::run(Request { argv: run::script_argv(script.into()), options, ..Request::default() }),
    }
}

/// `PREAMBLE && eval 'COMMAND' && pwd -P >| FILE`.
struct Wrapped<'a> {
    preamble: &'a str,
    command: String,
    /// Claude Code reads from here where the next command starts.
    cwd_file: PathBuf,
}

impl<'a> Wrapped<'a> {
    fn parse(script: &'a str) -> Option<Self> {
        let (start, file) = script.rsplit_once(" && pwd -P >| ")?;
        let only_word = |text: &str| match &mut simple_commands(&format!(": {text}"))?[..] {
            [words] if words.len() == 2 => words.pop(),
            _ => None,
        };
        // The command may hold this text too, but it comes later.
        let candidates = start.match_indices("eval ").filter(|(at, _)| *at == 0 || start[..*at].ends_with("&& "));
        let (at, command) =
            candidates.take(8).find_map(|(at, eval)| Some((at, only_word(&start[at + eval.len()..])?)))?;
        Some(Self { preamble: &start[..at], command, cwd_file: only_word(file)?.into() })
    }

    /// The file is out of the sandbox's reach, so the folder comes back through a pipe that poses as standard input.
    fn run(self, options: Options) -> anyhow::Result<u8> {
        let Self { preamble, command, cwd_file } = self;
        // `eval` reads its argument a second time, so values are put back before it is quoted.
        let restored = match command.contains('[') {
            true => {
                let context = Context::load(&options)?;
                let redaction = Redaction::new(&context, context.config.levels.output, Vec::new());
                redaction.restoration().text(&command, Destination::Shell)?.0
            }
            false => command.clone(),
        };
        let script = format!("exec 9>&0 </dev/null; {preamble}eval {} 9>&- && pwd -P >&9", quote(&restored));
        let zsh = path_in("SHELL").filter(|shell| shell.ends_with("zsh") && preamble.contains("snapshot-zsh"));
        let argv = vec![zsh.map_or_else(run::shell, Into::into), "-c".into(), script.into()];
        let job = Job::prepare(Request { argv, options, script: Some(command), restored: true, ..Request::default() })?;

        let (reader, writer) = io::pipe()?;
        rustix::io::ioctl_fionbio(&reader, true)?;
        let status = job.run([Some(writer.into()), None, None])?;
        let mut answer = Vec::new();
        // A background process may still hold the pipe, and then the read ends in an error instead of waiting.
        let _ = reader.take(MAX_PATH_BYTES).read_to_end(&mut answer);
        let folder = str::from_utf8(&answer).ok().and_then(|line| line.strip_suffix('\n')).map(Path::new);
        if folder.is_some_and(|folder| folder.canonicalize().is_ok_and(|real| real == folder && real.is_dir())) {
            // Without the file, Claude Code stays where it was.
            let _ = File::create_new(cwd_file).and_then(|mut file| file.write_all(&answer));
        }
        Ok(status)
    }
}

/// A hook or an MCP server. It gets a sandbox to itself, since a server outlives `/clear`, which ends the session.
fn helper(script: &str) -> anyhow::Result<u8> {
    let context = Context::load(&conversation::project())?;
    let words = simple_commands(script).filter(|commands| commands.len() == 1);
    let is_named = |exception: &String| {
        exception == script || words.is_some() && is_plain(script) && simple_commands(exception) == words
    };
    let unconfined = context.config.hosts.unconfined.iter().any(is_named);

    let folder = Host::ClaudeCode.folder()?;
    let needed = [folder.join("hooks"), folder.join("skills")].into_iter().chain(path_in("CLAUDE_PLUGIN_ROOT"));
    let needed: Vec<_> = needed.filter(|path| path.exists()).collect();
    // Numbered placeholders from outside the session would be mistaken for the session's.
    let flags = json!({"paths": {"read": needed}, "placeholders": "stable"});
    let options = Options { workspace: Some(context.workspace), flags, ..Options::default() };
    let argv = run::script_argv(script.into());
    let job = Job::prepare(Request { argv, options, unconfined, approved: unconfined, ..Request::default() })?;
    messages::serve(job, None, messages::Stray::Keep)
}

/// Claude Code quotes a server's command in its own way. Only words and quotes may differ from the exception.
fn is_plain(script: &str) -> bool {
    !script.contains(['$', '`', '<', '>', '(', '{', '\n'])
        && !script.split(' ').next().is_some_and(|first| first.contains('='))
}
