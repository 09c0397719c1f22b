//! Programs that run code: shells, whose code is followed, and other languages, whose code is skimmed.

use super::command::hazard_in;
use super::{Options, Output, Shell, UNKNOWN, Word, joined, listed};
use crate::rules::address::Address;
use crate::rules::step::{Access, Unreadable};

const POSIX_SHELLS: &str = "sh bash dash ash ksh mksh rbash cordon-sh";
const OTHER_SHELLS: &str = "zsh fish csh tcsh";
/// The names, the options whose value is code, and the other options that take a value.
const LANGUAGES: [(&str, &str, &str); 7] = [
    ("python pypy", "-c", "-m -W -X"),
    ("node nodejs bun", "-e -p --eval --print", "-r --require --import --env-file"),
    ("perl", "-e -E", "-M -I"),
    ("ruby", "-e", "-r -I"),
    ("php", "-r", "-d -S"),
    ("Rscript R lua", "-e", "-f"),
    ("pwsh powershell iex Invoke-Expression", "-c -Command", "-File"),
];
/// Functions that read the file named by their first argument.
const OPENERS: &str = "open readFile readFileSync read readlines readLines readRenviron file_get_contents";
/// Functions that hand their first argument to a shell.
const RUNNERS: &str = "system popen execSync shell_exec getoutput";

impl Shell {
    /// `None` if the program runs no code.
    pub(super) fn interpreter(
        &mut self,
        index: usize,
        name: &str,
        arguments: &[Word],
        input: &str,
    ) -> Result<Option<String>, Unreadable> {
        let output = match name {
            "eval" => {
                self.steps[index].is_incidental = true;
                self.script(&joined(arguments), input)?
            }
            "trap" => match Options::leading(arguments, &[]).operands[..] {
                [action, _, ..] if action.text != "-" => self.subshell(|shell| shell.script(&action.text, ""))?,
                _ => String::new(),
            },
            "source" | "." => match arguments.first() {
                Some(file) => self.script_file(index, file, input)?,
                None => String::new(),
            },
            "su" | "runuser" | "script" => {
                let options = Options::anywhere(arguments, &["-c --command"]);
                let script = options.values("-c --command").next().map_or(input, |script| &script.text);
                self.subshell(|shell| shell.script(script, ""))?
            }
            _ if listed(POSIX_SHELLS, name) => self.shell(index, arguments, input)?,
            _ if listed(OTHER_SHELLS, name) => self.leniently(|shell| shell.shell(index, arguments, input))?,
            _ => {
                let stem = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
                let Some((_, code, valued)) = LANGUAGES.into_iter().find(|(names, ..)| listed(names, stem)) else {
                    return Ok(None);
                };
                self.language(index, &Options::leading(arguments, &[code, valued]), code, input)?
            }
        };
        Ok(Some(output))
    }

    fn shell(&mut self, index: usize, arguments: &[Word], input: &str) -> Output {
        let options = Options::leading(arguments, &["-o -O --rcfile --init-file"]);
        let operands: Vec<Word> = options.operands.iter().copied().cloned().collect();
        match &operands[..] {
            _ if options.has("--version --help") => Ok(String::new()),
            [file, ..] if options.has("-n") && !options.has("-c") => {
                self.use_path(index, file, Access::Read);
                Ok(String::new())
            }
            _ if options.has("-n") => Ok(String::new()),
            [script, rest @ ..] if options.has("-c") => {
                self.steps[index].is_incidental = true;
                self.with_arguments(rest.get(1..).unwrap_or_default(), |shell| {
                    shell.scope.variables.extend(rest.first().map(|name| ("0".to_owned(), name.text.clone())));
                    shell.script(&script.text, input)
                })
            }
            [file, rest @ ..] if !options.has("-s") => {
                rest.iter().for_each(|word| self.named(index, word));
                self.with_arguments(rest, |shell| shell.script_file(index, file, input))
            }
            rest => self.with_arguments(rest, |shell| shell.leniently(|shell| shell.script(input, ""))),
        }
    }

    /// Only what the same script wrote to `file` is followed. The disk is not read.
    fn script_file(&mut self, index: usize, file: &Word, input: &str) -> Output {
        self.use_path(index, file, Access::Read);
        let code = self.code_in(file, input)?;
        if code.starts_with(UNKNOWN) { Ok(code) } else { self.leniently(|shell| shell.script(&code, "")) }
    }

    fn code_in(&mut self, file: &Word, input: &str) -> Output {
        if listed("- /dev/stdin /dev/fd/0", &file.text) { Ok(input.to_owned()) } else { self.read(file) }
    }

    fn language(&mut self, index: usize, options: &Options, code_options: &str, input: &str) -> Output {
        let inline: Vec<Word> = options.values(code_options).cloned().collect();
        let code = match options.operands.first() {
            _ if !inline.is_empty() => joined(&inline),
            _ if options.has("-m --version") => String::new(),
            Some(file) => self.code_in(file, input)?,
            None => input.to_owned(),
        };
        options.values("--env-file").for_each(|file| self.use_path(index, file, Access::Read));
        // `perl -ne` and `ruby -pe` read their operands.
        let filters =
            !inline.is_empty() && options.given.iter().any(|(name, value)| value.is_none() && listed("-n -p", name));
        for operand in &options.operands {
            match filters {
                true => self.use_path(index, operand, if options.has("-i") { Access::Write } else { Access::Read }),
                false => self.named(index, operand),
            }
        }
        let step = &mut self.steps[index];
        step.has_code = !code.is_empty() && !code.starts_with(UNKNOWN);
        step.hazard = step.hazard.or(hazard_in(&code));
        self.skim(index, &code)?;
        Ok(UNKNOWN.into())
    }

    /// Looks at the string literals that are a call's first argument, as in `open(".env")`.
    fn skim(&mut self, index: usize, code: &str) -> Result<(), Unreadable> {
        self.spend(code.len())?;
        for (start, _) in code.match_indices('(') {
            let rest = &code[start + 1..];
            let Some(mark) = rest.chars().next().filter(|mark| "'\"".contains(*mark)) else { continue };
            let Some((literal, after)) = rest[1..].split_once(mark) else { continue };
            let function =
                &code[code[..start].trim_end_matches(|c: char| c.is_ascii_alphanumeric() || c == '_').len()..start];
            if listed(RUNNERS, function) {
                self.subshell(|shell| shell.leniently(|shell| shell.script(literal, "")))?;
            } else if let address @ Some(_) = Address::within(literal) {
                self.steps[index].add_address(address);
            } else if listed(OPENERS, function) || after.starts_with(").read_") {
                let mode = after.trim_start_matches([',', ' ']).strip_prefix(['\'', '"']);
                let writes = mode.is_some_and(|mode| mode.starts_with(['w', 'a', 'x']) && !mode.starts_with("ascii"));
                self.use_path(index, &Word::plain(literal), if writes { Access::Write } else { Access::Read });
            }
        }
        Ok(())
    }
}
