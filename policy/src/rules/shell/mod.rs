//! Works out which commands a script would run, and on which files. Nothing is executed.
//!
//! The script is followed as a shell would follow it, with variables, `cd`, pipes and the files that it writes. Text
//! that is known only at run time is one marker character.

mod command;
mod escapes;
mod interpreters;
mod operands;
mod options;
mod syntax;
mod words;
mod wrappers;

use std::borrow::Cow;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use shuck_parser::parser::{Parser, ShellDialect, ShellProfile};

pub(super) use self::options::Options;
pub(super) use self::words::{Word, joined};
use super::paths::Places;
use super::step::{Step, Unreadable};

pub(super) const MAX_SCRIPT_BYTES: usize = 8 << 20;
/// Scripts inside scripts, by substitution, `eval` or `sh -c`, and wrappers around wrappers.
const MAX_NESTING: usize = 32;
/// Blocks inside blocks, and brackets inside one word.
const MAX_DEPTH: usize = 100;
const MAX_STEPS: usize = 100_000;
/// The bytes that may be parsed and expanded in all.
const MAX_EFFORT: usize = 64 << 20;
/// How many more times loop and function bodies are followed with known values, after once without.
const MAX_REPLAYS: usize = 256;

/// The parser takes quadratic time on some odd input, and cannot be interrupted. A script longer than this is
/// therefore analysed on a thread that can be left behind.
const LONGEST_INLINE: usize = 4096;
const DEADLINE: Duration = Duration::from_secs(5);
const THREAD_STACK: usize = 64 << 20;

/// Unicode keeps these code points for a program's internal use.
const UNKNOWN: char = '\u{FDD0}';
const DOWNLOADED: char = '\u{FDD1}';
const DECODED: char = '\u{FDD2}';

pub(super) fn is_marker(character: char) -> bool {
    (UNKNOWN..=DECODED).contains(&character)
}

/// Whether `word` is in a list that is written with spaces between its entries.
pub(super) fn listed(list: &str, word: &str) -> bool {
    list.as_bytes().split(|byte| *byte == b' ').any(|entry| entry == word.as_bytes())
}

/// `text` as one word of a script. It uses no backslash, which Codex's own rules would not see through.
pub fn quote(text: &str) -> Cow<'_, str> {
    let is_plain =
        !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-./:@%+,".contains(&byte));
    if is_plain { text.into() } else { format!("'{}'", text.replace('\'', r#"'"'"'"#)).into() }
}

/// The words of each command that `script` itself holds, without looking into `eval` or `sh -c`.
pub fn simple_commands(script: &str) -> Option<Vec<Vec<String>>> {
    let places = Places { workspace: "/".into(), home: "~".into() };
    let steps = analyse(Source::Shallow(script), &places.workspace, &places).ok()?;
    Some(steps.into_iter().map(|step| step.argv.into_iter().flatten().map(|word| word.text).collect()).collect())
}

#[derive(Clone, Copy)]
pub(super) enum Source<'a> {
    Argv(&'a [&'a str]),
    Script(&'a str),
    /// It may be in another language, so a syntax error is no fault.
    Doubtful(&'a str),
    Shallow(&'a str),
}

pub(super) fn analyse(source: Source, cwd: &Path, places: &Places) -> Result<Vec<Step>, Unreadable> {
    let mut shell = Shell {
        scope: Scope { cwd: cwd.to_owned(), variables: HashMap::new() },
        home: places.home.to_string_lossy().into_owned(),
        is_lenient: matches!(source, Source::Doubtful(_)),
        is_shallow: matches!(source, Source::Shallow(_)),
        ..Shell::default()
    };
    let (argv, script) = match source {
        Source::Argv(argv) => (argv.iter().map(|word| Word::plain(*word)).collect(), String::new()),
        Source::Script(script) | Source::Doubtful(script) | Source::Shallow(script) => (Vec::new(), script.to_owned()),
    };
    let length = script.len() + argv.iter().map(|word| word.text.len()).sum::<usize>();
    let run = move || {
        if argv.is_empty() {
            shell.script(&script, "")?
        } else {
            shell.command(argv, "", Step::default())?
        };
        Ok(shell.steps)
    };
    if length <= LONGEST_INLINE {
        return run();
    }
    let (sender, receiver) = mpsc::channel();
    let started = thread::Builder::new().stack_size(THREAD_STACK).spawn(move || sender.send(run()).is_ok());
    started.ok().and_then(|_| receiver.recv_timeout(DEADLINE).ok()).unwrap_or(Err(Unreadable::Effort))
}

/// What a command or a script prints, as far as it is known.
type Output = Result<String, Unreadable>;

/// What a subshell cannot change for its parent.
#[derive(Clone, Default)]
struct Scope {
    cwd: PathBuf,
    variables: HashMap<String, String>,
}

#[derive(Default)]
struct Shell {
    steps: Vec<Step>,
    scope: Scope,
    home: String,
    /// The text of each function's body, and what each alias stands for.
    functions: HashMap<String, String>,
    /// The functions whose bodies are being followed.
    entered: Vec<String>,
    /// What the script has written to files.
    files: HashMap<PathBuf, String>,
    /// The current command runs beside others: in a pipeline, or in the background.
    is_forked: bool,
    is_lenient: bool,
    is_shallow: bool,
    nesting: usize,
    effort: usize,
    replays: usize,
}

impl Shell {
    fn script(&mut self, script: &str, input: &str) -> Output {
        if script.len() > MAX_SCRIPT_BYTES {
            return Err(Unreadable::ScriptSize);
        }
        self.spend(script.len())?;
        screen(script)?;
        let profile = ShellProfile::native(ShellDialect::Bash);
        let parsed = Parser::with_limits_and_profile(script, MAX_DEPTH, 4 * MAX_STEPS, profile).parse();
        // A marker may stand for anything, a keyword too.
        if parsed.is_err() && !self.is_lenient && !script.contains(is_marker) {
            let shuck_parser::Error::Parse { line, message, .. } = parsed.strict_error();
            return Err(match line {
                0 if message.contains("too deep") => Unreadable::Depth,
                0 if message.contains("fuel") || message.contains("too long") => Unreadable::Effort,
                line => Unreadable::Syntax(line.max(1)),
            });
        }
        self.nested(|shell| shell.sequence(&parsed.file.body, script, input))
    }

    fn nested(&mut self, follow: impl FnOnce(&mut Self) -> Output) -> Output {
        if self.nesting > MAX_NESTING {
            return Err(Unreadable::Depth);
        }
        self.nesting += 1;
        let output = follow(self);
        self.nesting -= 1;
        output
    }

    fn subshell(&mut self, follow: impl FnOnce(&mut Self) -> Output) -> Output {
        self.spend(self.scope.variables.iter().map(|(name, value)| name.len() + value.len() + 64).sum())?;
        let scope = self.scope.clone();
        let output = follow(self);
        self.scope = scope;
        output
    }

    fn leniently(&mut self, follow: impl FnOnce(&mut Self) -> Output) -> Output {
        let was_lenient = std::mem::replace(&mut self.is_lenient, true);
        let output = follow(self);
        self.is_lenient = was_lenient;
        output
    }

    fn may_replay(&mut self) -> bool {
        self.replays += 1;
        self.replays <= MAX_REPLAYS
    }

    fn spend(&mut self, bytes: usize) -> Result<(), Unreadable> {
        self.effort += bytes;
        if self.effort > MAX_EFFORT || self.steps.len() > MAX_STEPS { Err(Unreadable::Effort) } else { Ok(()) }
    }
}

/// Refuses the two kinds of nesting that the parser does not bound: brackets in a word, and `time time time …`.
fn screen(script: &str) -> Result<(), Unreadable> {
    if script.len() <= MAX_DEPTH {
        return Ok(());
    }
    let (mut prefixes, mut since_prefix) = (0, 0);
    for word in script.as_bytes().split(u8::is_ascii_whitespace).filter(|word| !matches!(*word, [] | b"\\")) {
        (prefixes, since_prefix) = match word {
            b"time" | b"coproc" | b"!" => (prefixes + 1, 0),
            _ if since_prefix < 2 && !word.ends_with(b";") => (prefixes, since_prefix + 1),
            _ => (0, 0),
        };
        let mut depth = 0_usize;
        let is_too_deep = |byte: &u8| {
            match byte {
                b'(' | b'{' => depth += 1,
                b')' | b'}' => depth = depth.saturating_sub(1),
                _ => {}
            }
            depth > MAX_DEPTH
        };
        if prefixes > MAX_DEPTH || word.len() > MAX_DEPTH && word.iter().any(is_too_deep) {
            return Err(Unreadable::Depth);
        }
    }
    Ok(())
}
