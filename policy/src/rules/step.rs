//! Breaks a call into steps.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;

use super::address::Address;
use super::paths::{self, Places};
use super::shell::{self, Word, listed};
use super::tool::{ToolKind, fold};
use super::{Call, MAX_CALL_BYTES};

const PATH_KEYS: &str = "path paths filepath filepaths file files filename dir directory target notebookpath \
                         absolutepath targetfile source destination";
const COMMAND_KEYS: &str = "command cmd shell script";
const URL_KEYS: &str = "url urls uri endpoint";
/// These hold what an edit replaces.
const OLD_TEXT_KEYS: &str = "oldstring oldstr oldtext";
const MAX_JSON_DEPTH: usize = 100;
/// The kernel's own limit.
const MAX_PATH_BYTES: usize = 4096;

/// Why a call cannot be judged. No variant holds text from the call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum Unreadable {
    #[error("the call is over the limit of {} MiB; split it", MAX_CALL_BYTES >> 20)]
    Size,
    #[error("the script is over the limit of {} MiB; write it to a file in parts", shell::MAX_SCRIPT_BYTES >> 20)]
    ScriptSize,
    #[error("the call is nested too deeply; flatten it")]
    Depth,
    #[error("the script is too long or too intricate to check; split it, or run it from a file")]
    Effort,
    #[error("the script has a syntax error near line {0}; fix it, or run the script from a file")]
    Syntax(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Access {
    Read,
    /// Changed, created, moved or deleted.
    Write,
    /// Listed, tested, or handed to a program of which nothing is known.
    Named,
}

#[derive(Clone, Debug)]
pub(super) struct PathUse {
    pub access: Access,
    /// Absolute, with `.` and `..` dropped.
    pub written: PathBuf,
    /// A bare word, such as `build`, that is a path only if there is such a file.
    pub is_guess: bool,
    given: PathBuf,
    resolved: OnceCell<PathBuf>,
}

impl PathUse {
    pub fn new(path: PathBuf, access: Access) -> Self {
        Self { access, written: paths::normal(&path), is_guess: false, given: path, resolved: OnceCell::new() }
    }

    /// The path as written and, if links lead elsewhere, as resolved.
    pub fn forms(&self) -> impl Iterator<Item = &Path> {
        [self.written.as_path()].into_iter().chain(Some(self.resolved()).filter(|real| *real != self.written))
    }

    pub fn resolved(&self) -> &Path {
        self.resolved.get_or_init(|| paths::resolved(&self.given))
    }
}

/// What only the shape of a script gives away.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Hazard {
    ForkBomb,
    RunsDownload,
    RunsDecoded,
}

/// A tool's own use of its arguments, or one command of a script.
#[derive(Clone, Debug, Default)]
pub(super) struct Step {
    /// `None` for the tool itself; empty for a bare redirection.
    pub argv: Option<Vec<Word>>,
    /// The commands of its pipeline, without quotes.
    pub pipeline: Option<Arc<str>>,
    /// It only starts the steps that follow, or only changes the shell's state.
    pub is_incidental: bool,
    /// It runs code that is given in the call, in a language that is not analysed.
    pub has_code: bool,
    pub paths: Vec<PathUse>,
    pub addresses: Vec<Address>,
    /// A command's input, as far as it is known, or the tool's other arguments.
    pub texts: Vec<String>,
    pub hazard: Option<Hazard>,
}

impl Step {
    pub fn words(&self) -> &[Word] {
        self.argv.as_deref().unwrap_or_default()
    }

    /// The program's name without its folder.
    pub fn program(&self) -> &str {
        self.words().first().map_or("", Word::name)
    }

    pub fn arguments(&self) -> &[Word] {
        self.words().get(1..).unwrap_or_default()
    }

    pub fn add_path(&mut self, path: PathBuf, access: Access) {
        self.paths.push(PathUse::new(path, access));
    }

    pub fn add_address(&mut self, address: Option<Address>) {
        self.paths.extend(address.as_ref().and_then(Address::file).map(|file| PathUse::new(file, Access::Read)));
        self.addresses.extend(address);
    }

    /// Takes in a patch in Codex's format, and returns whether `text` is one.
    pub fn add_patch(&mut self, text: &str, cwd: &Path) -> bool {
        if !text.trim_start().starts_with("*** Begin Patch") {
            return false;
        }
        let headers = ["*** Add File:", "*** Update File:", "*** Delete File:", "*** Move to:"];
        let mut added = String::new();
        for line in text.lines() {
            match headers.into_iter().find_map(|header| line.trim_start().strip_prefix(header)) {
                Some(file) => self.add_path(cwd.join(file.trim()), Access::Write),
                None => added.extend(line.strip_prefix('+').into_iter().flat_map(|line| [line, "\n"])),
            }
        }
        self.texts.push(added);
        true
    }
}

pub(super) fn is_path_key(key: &str) -> bool {
    listed(PATH_KEYS, &fold(key))
}

pub(super) fn is_command_key(key: &str) -> bool {
    listed(COMMAND_KEYS, &fold(key))
}

/// The tool's own step comes first.
pub(super) fn steps(call: &Call, places: &Places) -> Result<Vec<Step>, Unreadable> {
    let kind = ToolKind::suggested_by(&call.tool);
    let only_views = call.arguments["command"] == "view";
    let mut reader = Reader {
        places,
        cwd: call.folder(places),
        kind,
        access: match kind {
            ToolKind::Write if !only_views => Access::Write,
            ToolKind::Local | ToolKind::Shell => Access::Named,
            _ => Access::Read,
        },
        bytes: 0,
        steps: vec![Step::default()],
    };
    reader.value(if kind == ToolKind::Shell { "command" } else { "" }, &call.arguments, 0)?;
    reader.steps[0].is_incidental = kind == ToolKind::Shell && reader.steps.len() > 1;
    Ok(reader.steps)
}

struct Reader<'a> {
    places: &'a Places,
    cwd: PathBuf,
    kind: ToolKind,
    access: Access,
    bytes: usize,
    steps: Vec<Step>,
}

impl Reader<'_> {
    /// `key` is folded.
    fn value(&mut self, key: &str, value: &Value, depth: usize) -> Result<(), Unreadable> {
        if depth > MAX_JSON_DEPTH {
            return Err(Unreadable::Depth);
        }
        match value {
            Value::String(text) => self.text(key, text),
            Value::Array(words) if listed(COMMAND_KEYS, key) && words.iter().all(Value::is_string) => {
                let argv: Vec<_> = words.iter().filter_map(Value::as_str).collect();
                self.count(argv.iter().map(|word| word.len()).sum())?;
                self.steps.extend(shell::analyse(shell::Source::Argv(&argv), &self.cwd, self.places)?);
                Ok(())
            }
            Value::Array(items) => items.iter().try_for_each(|item| self.value(key, item, depth + 1)),
            Value::Object(members) => {
                members.iter().try_for_each(|(key, item)| self.value(&fold(key), item, depth + 1))
            }
            _ => Ok(()),
        }
    }

    fn text(&mut self, key: &str, text: &str) -> Result<(), Unreadable> {
        self.count(text.len())?;
        let tool = &mut self.steps[0];
        if listed(OLD_TEXT_KEYS, key) || key != "content" && tool.add_patch(text, &self.cwd) {
            return Ok(());
        }
        if listed(COMMAND_KEYS, key) && matches!(self.kind, ToolKind::Shell | ToolKind::Remote) {
            // Another tool's `script` may be in any language, so as much is read as makes sense.
            let is_shell = self.kind == ToolKind::Shell;
            let source = if is_shell { shell::Source::Script(text) } else { shell::Source::Doubtful(text) };
            self.steps.extend(shell::analyse(source, &self.cwd, self.places)?);
            if is_shell {
                return Ok(());
            }
        } else if self.kind == ToolKind::Local && key == "pattern" && text.len() <= MAX_PATH_BYTES {
            // A glob's fixed start is the folder that gets listed.
            let fixed = text.split(['*', '?', '[', '{']).next().and_then(|start| start.rfind('/'));
            fixed.into_iter().for_each(|end| tool.add_path(self.places.locate(&text[..=end], &self.cwd), self.access));
        } else if listed(URL_KEYS, key) {
            tool.add_address(Address::with_default("https", text));
        } else if listed(PATH_KEYS, key) && text.len() <= MAX_PATH_BYTES && !text.contains('\n') {
            match Address::within(text) {
                None => tool.add_path(self.places.locate(text, &self.cwd), self.access),
                address => {
                    tool.add_path(self.cwd.join(text), self.access);
                    tool.add_address(address);
                }
            }
            if self.kind != ToolKind::Remote {
                return Ok(());
            }
        }
        self.steps[0].texts.push(text.to_owned());
        Ok(())
    }

    fn count(&mut self, bytes: usize) -> Result<(), Unreadable> {
        self.bytes += bytes;
        if self.bytes > MAX_CALL_BYTES { Err(Unreadable::Size) } else { Ok(()) }
    }
}
