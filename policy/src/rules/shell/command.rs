//! Follows one command: what it starts, which files it uses, what it prints and what it changes in the shell.

use std::path::PathBuf;

use super::escapes::interpret;
use super::{DECODED, DOWNLOADED, Options, Output, Shell, UNKNOWN, Word, is_marker, joined, listed, quote};
use crate::rules::paths;
use crate::rules::step::{Access, Hazard, PathUse, Step};

const DOWNLOADERS: &str = "curl wget wget2 fetch http https xh aria2c nc ncat netcat socat lynx iwr Invoke-WebRequest";
/// With no operand that is a path, these only change the shell's state or yield a status.
const INCIDENTAL: &str = ": true false cd pushd popd read unset shift wait [ [[ test";
/// The kernel's own limit.
const MAX_PATH_BYTES: usize = 4096;

impl Shell {
    /// `step` has the command's redirections and assignments.
    pub(super) fn command(&mut self, mut argv: Vec<Word>, input: &str, mut step: Step) -> Output {
        self.spend(input.len() + 64)?;
        if let Some(program) = argv.first_mut().filter(|program| program.is_pattern && program.text.contains('/'))
            && let Some(found) = paths::expansions(&self.scope.cwd.join(&program.text)).first()
        {
            *program = Word { is_computed: true, ..Word::plain(found.to_string_lossy()) };
        }
        if !input.is_empty() {
            step.texts.push(input.to_owned());
        }
        let index = self.steps.len();
        self.steps.push(Step { is_incidental: argv.is_empty(), ..step });
        let output = if argv.is_empty() || self.is_shallow { String::new() } else { self.run(index, &argv, input)? };
        self.steps[index].argv.get_or_insert(argv);
        Ok(output)
    }

    fn run(&mut self, index: usize, argv: &[Word], input: &str) -> Output {
        let (program, name, arguments) = (&argv[0], argv[0].name(), &argv[1..]);
        self.steps[index].hazard = hazard_in(&program.text);
        if self.entered.contains(&program.text) {
            self.steps[index].hazard = (self.is_forked && arguments.is_empty()).then_some(Hazard::ForkBomb);
        } else if let Some(body) = self.functions.get(&program.text).cloned()
            && self.may_replay()
        {
            self.entered.push(program.text.clone());
            let output = self.leniently(|shell| shell.with_arguments(arguments, |shell| shell.script(&body, input)));
            self.entered.pop();
            // The function may have been defined on a branch that is not taken, so the program is judged too.
            return self.program(index, name, arguments, input).and(output);
        }
        if program.text.contains('/') {
            self.use_path(index, program, Access::Named);
            let content = self.read(program)?;
            if !content.starts_with(UNKNOWN) {
                return self.leniently(|shell| shell.subshell(|shell| shell.script(&content, input)));
            }
        }
        self.program(index, name, arguments, input)
    }

    fn program(&mut self, index: usize, name: &str, arguments: &[Word], input: &str) -> Output {
        if let Some(output) = self.wrapper(index, name, arguments, input)? {
            return Ok(output);
        }
        if let Some(output) = self.interpreter(index, name, arguments, input)? {
            return Ok(output);
        }
        self.operands(index, name, arguments, input);
        self.steps[index].is_incidental = listed(INCIDENTAL, name);
        self.change_state(name, arguments, input);
        self.output(name, arguments, input)
    }

    pub(super) fn with_arguments(&mut self, arguments: &[Word], follow: impl FnOnce(&mut Self) -> Output) -> Output {
        self.subshell(|shell| {
            shell.set_arguments(arguments);
            follow(shell)
        })
    }

    fn set_arguments(&mut self, arguments: &[Word]) {
        let variables = &mut self.scope.variables;
        variables.extend(arguments.iter().zip(1..10).map(|(word, number)| (number.to_string(), word.text.clone())));
        variables.extend(["@", "*"].map(|name| (name.to_owned(), joined(arguments))));
    }

    fn change_state(&mut self, name: &str, arguments: &[Word], input: &str) {
        let operands = || Options::anywhere(arguments, &[]).operands;
        match name {
            "cd" | "pushd" | "popd" => {
                let folder = match operands().first().map(|word| word.text.as_str()) {
                    None if name == "cd" => self.home.clone(),
                    None | Some("-") => self.scope.variables.get("OLDPWD").cloned().unwrap_or(UNKNOWN.into()),
                    Some(folder) => folder.to_owned(),
                };
                let next = self.locate(&Word::plain(folder)).unwrap_or_else(|| format!("/{UNKNOWN}").into());
                let previous = std::mem::replace(&mut self.scope.cwd, next);
                self.scope.variables.insert("OLDPWD".to_owned(), previous.to_string_lossy().into_owned());
            }
            "read" | "unset" | "mapfile" => {
                let line = input.lines().next().filter(|_| name == "read" && operands().len() == 1);
                let value = line.map_or(UNKNOWN.into(), str::to_owned);
                self.scope.variables.extend(operands().iter().map(|variable| (variable.text.clone(), value.clone())));
            }
            "set" if arguments.first().is_some_and(|first| first.text == "--") => self.set_arguments(&arguments[1..]),
            "alias" => {
                let aliases = arguments.iter().filter_map(|word| word.text.split_once('='));
                self.functions.extend(aliases.map(|(name, body)| (name.to_owned(), format!("{body} \"$@\""))));
            }
            "tee" => operands().iter().for_each(|file| self.write(file, input, true)),
            "cp" | "mv" => {
                if let [from, to] = operands()[..]
                    && let Some(content) = self.locate(from).and_then(|from| self.files.get(&from)).cloned()
                {
                    self.write(to, &content, false);
                }
            }
            "curl" | "wget" => {
                let is_curl = name == "curl";
                let output = if is_curl { "-o --output" } else { "-O --output-document" };
                let options = Options::anywhere(arguments, &[output]);
                let keeps_name = if is_curl { options.has("-O --remote-name") } else { !options.has(output) };
                let named = options.operands.iter().filter(|word| keeps_name && word.text.contains('/'));
                let named: Vec<_> =
                    named.map(|url| Word::plain(url.name().split('?').next().unwrap_or_default())).collect();
                options.values(output).chain(&named).for_each(|file| self.write(file, &DOWNLOADED.to_string(), false));
            }
            _ => {}
        }
    }

    fn output(&mut self, name: &str, arguments: &[Word], input: &str) -> Output {
        let options = || Options::anywhere(arguments, &[]);
        let decodes = match name {
            "base64" | "base32" | "basenc" | "openssl" => options().has("-d -D --decode"),
            "xxd" => options().has("-r"),
            _ => listed("rev uudecode", name),
        };
        Ok(match name {
            _ if listed(DOWNLOADERS, name) => DOWNLOADED.into(),
            _ if decodes && !input.contains(DOWNLOADED) => DECODED.into(),
            "echo" => {
                let flags = arguments.iter().take_while(|word| listed("-n -e -E -ne -en", &word.text)).count();
                let (text, flags) = (joined(&arguments[flags..]), joined(&arguments[..flags]));
                (if flags.contains('e') { interpret(&text) } else { text })
                    + if flags.contains('n') { "" } else { "\n" }
            }
            "printf" => self.printf(arguments)?,
            "pwd" => self.variable("PWD")?,
            "which" | "command" | "realpath" | "readlink" => {
                options().operands.last().map_or(UNKNOWN.into(), |word| word.text.clone())
            }
            "tee" => input.to_owned(),
            "cat" if options().operands.is_empty() => input.to_owned(),
            "cat" => {
                let content = |file: &&Word| if file.text == "-" { Ok(input.to_owned()) } else { self.read(file) };
                options().operands.iter().map(content).collect::<Output>()?
            }
            _ if listed(INCIDENTAL, name) => String::new(),
            // What a filter makes of a download is still a download.
            _ => input.chars().find(|c| is_marker(*c) && *c != UNKNOWN).unwrap_or(UNKNOWN).into(),
        })
    }

    fn printf(&mut self, arguments: &[Word]) -> Output {
        let Some((format, values)) = arguments.split_first() else { return Ok(String::new()) };
        let (format, mut values, mut output) = (interpret(&format.text), values.iter().peekable(), String::new());
        loop {
            self.spend(format.len())?;
            let mut pieces = format.split('%');
            output.extend(pieces.next());
            for piece in pieces {
                let rest = piece.trim_start_matches(|c: char| !c.is_ascii_alphabetic());
                let value = values.next().map_or("", |value| &value.text);
                output += &if rest.starts_with('q') { quote(value).into_owned() } else { value.to_owned() };
                output.push_str(rest.get(1..).unwrap_or_default());
            }
            if values.peek().is_none() || !format.contains('%') {
                return Ok(output);
            }
        }
    }

    /// What the script has put in `file`.
    pub(super) fn read(&mut self, file: &Word) -> Output {
        let known = (!self.files.is_empty()).then(|| self.files.get(&self.locate(file)?).cloned()).flatten();
        self.spend(known.as_ref().map_or(0, String::len))?;
        Ok(known.unwrap_or(UNKNOWN.into()))
    }

    pub(super) fn write(&mut self, file: &Word, text: &str, appends: bool) {
        if let Some(path) = self.locate(file).filter(|path| !path.starts_with("/dev")) {
            let content = self.files.entry(path).or_default();
            content.truncate(if appends { content.len() } else { 0 });
            content.push_str(text);
        }
    }

    fn locate(&self, word: &Word) -> Option<PathBuf> {
        self.absolute(word).map(|path| paths::normal(&path))
    }

    fn absolute(&self, Word { text, .. }: &Word) -> Option<PathBuf> {
        if text.is_empty() || text == "-" || text.len() > MAX_PATH_BYTES || text.contains('\n') {
            return None;
        }
        // `$DIR/x` may be anywhere, not only below the current folder.
        let path = if text.starts_with(is_marker) { PathBuf::from("/").join(text) } else { self.scope.cwd.join(text) };
        Some(path).filter(|path| path.as_os_str().len() <= 2 * MAX_PATH_BYTES)
    }

    pub(super) fn add_path(&self, step: &mut Step, word: &Word, access: Access) {
        let Some(path) = self.absolute(word) else { return };
        if word.is_pattern && access != Access::Named {
            paths::expansions(&path).into_iter().for_each(|path| step.add_path(path, access));
        }
        let mut path =
            PathUse::new(path, if word.is_pattern && access == Access::Read { Access::Named } else { access });
        path.is_guess = access == Access::Named && !word.text.contains(['/', '.']);
        step.paths.push(path);
    }

    pub(super) fn use_path(&mut self, index: usize, word: &Word, access: Access) {
        let mut step = std::mem::take(&mut self.steps[index]);
        self.add_path(&mut step, word, access);
        self.steps[index] = step;
    }
}

/// The hazard in running `code`.
pub(super) fn hazard_in(code: &str) -> Option<Hazard> {
    match code.trim_start().chars().next()? {
        DOWNLOADED => Some(Hazard::RunsDownload),
        DECODED => Some(Hazard::RunsDecoded),
        _ => None,
    }
}
