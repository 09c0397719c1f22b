//! Programs that start another program.

use super::{Options, Output, Shell, UNKNOWN, Word, joined, listed};
use crate::rules::step::{Access, Step, Unreadable};

/// The names, the options that take a value, and how many operands come before the command.
const WRAPPERS: [(&str, &str, usize); 15] = [
    ("sudo doas pkexec run0", "-u -g -h -p -C -D -R -T -U -r -t --user --group --chdir", 0),
    ("env", "-u -C -S --unset --chdir --split-string", 0),
    ("command builtin nohup setsid busybox toybox unbuffer chronic fakeroot eatmydata", "", 0),
    ("exec", "-a", 0),
    ("time", "-f -o --format --output", 0),
    ("nice ionice", "-n -c -p --adjustment", 0),
    ("stdbuf", "-i -o -e", 0),
    ("timeout", "-s -k --signal --kill-after", 1),
    ("taskset chrt chroot", "", 1),
    ("flock", "-w -E --timeout", 1),
    ("xargs", "-I -n -P -L -s -d -E -a --max-args --max-procs --delimiter --arg-file", 0),
    ("parallel", "-j -n -I --jobs", 0),
    ("watch", "-n --interval", 0),
    ("strace ltrace", "-e -o -p -s -u -E -P", 0),
    ("unshare nsenter setpriv xvfb-run", "-t -S -G -s -n", 0),
];
/// These start a program after `run` or `exec`.
const RUNNERS: &str = "uv poetry pipenv pdm hatch pixi bundle pnpm yarn npm";
const FIND_ACTIONS: &str = "-exec -execdir -ok -okdir";

impl Shell {
    /// `None` if the program starts no other.
    pub(super) fn wrapper(
        &mut self,
        index: usize,
        name: &str,
        arguments: &[Word],
        input: &str,
    ) -> Result<Option<String>, Unreadable> {
        if name == "find" {
            return self.find(index, arguments).map(Some);
        }
        if let [verb, command @ ..] = arguments
            && listed(RUNNERS, name)
            && (verb.text == "exec" || verb.text == "run" && !listed("pnpm yarn npm", name))
        {
            let options = Options::leading(command, &["--with --python -p --project --group --extra --env-file -e"]);
            options.values("--env-file").for_each(|file| self.use_path(index, file, Access::Read));
            return self.start(options.operands.into_iter().cloned().collect(), input).map(Some);
        }
        let Some((_, valued, skipped)) = WRAPPERS.into_iter().find(|(names, ..)| listed(names, name)) else {
            return Ok(None);
        };
        let options = Options::leading(arguments, &[valued]);
        let mut command: Vec<Word> = options.operands.iter().skip(skipped).copied().cloned().collect();
        if listed("env sudo", name) {
            let settings = command.iter().take_while(|word| word.text.contains('=') || word.text == "-").count();
            for setting in command.drain(..settings) {
                self.scope
                    .variables
                    .extend(setting.text.split_once('=').map(|(name, value)| (name.into(), value.into())));
                self.steps[index].texts.push(setting.text);
            }
        }
        let script = match name {
            "command" if options.has("-v -V") => return Ok(None),
            "env" => {
                options.values("-S --split-string").next().map(|start| format!("{} {}", start.text, joined(&command)))
            }
            "flock" if command.first().is_some_and(|word| word.text == "-c") => Some(joined(&command[1..])),
            "watch" => Some(joined(&command)),
            "sudo" if command.is_empty() && options.has("-s -i") => Some(input.to_owned()),
            _ => None,
        };
        if script.is_none() && command.is_empty() {
            if name == "xargs" {
                options.values("-a --arg-file").for_each(|file| self.use_path(index, file, Access::Read));
                return Ok(Some(input.to_owned()));
            }
            return Ok(None);
        }
        self.steps[index].is_incidental = true;
        if name == "env" {
            // A rule about `env` is about printing the environment.
            self.steps[index].argv = Some(Vec::new());
        }
        let output = self.subshell(|shell| {
            if let Some(folder) = options.values("-C --chdir").next().filter(|_| name == "env") {
                shell.scope.cwd.push(&folder.text);
            }
            match script {
                Some(script) => shell.leniently(|shell| shell.script(&script, input)),
                None if listed("xargs parallel", name) => {
                    options.values("-a --arg-file").for_each(|file| shell.use_path(index, file, Access::Read));
                    let command = shell.fed(command, options.values("-I").next(), input)?;
                    shell.start(command, "")
                }
                None => shell.start(command, input),
            }
        });
        output.map(Some)
    }

    fn start(&mut self, command: Vec<Word>, input: &str) -> Output {
        self.spend(command.iter().map(|word| word.text.len() + 64).sum())?;
        self.nested(|shell| shell.command(command, input, Step::default()))
    }

    /// The command that `xargs` would build.
    fn fed(&mut self, mut command: Vec<Word>, hole: Option<&Word>, input: &str) -> Result<Vec<Word>, Unreadable> {
        let computed = |text: &str| Word { is_computed: true, ..Word::plain(text) };
        let input = if input.is_empty() { &UNKNOWN.to_string() } else { input };
        let Some(hole) = hole.filter(|hole| !hole.text.is_empty()) else {
            // After `sh -c`, all of the input is one script.
            match command.last().is_some_and(|last| last.text == "-c") {
                true => command.push(computed(input)),
                false => command.extend(input.split_whitespace().map(computed)),
            }
            return Ok(command);
        };
        let line = input.lines().next().unwrap_or_default();
        for word in command.iter_mut().filter(|word| word.text.contains(&hole.text)) {
            self.spend(word.text.matches(&hole.text).count() * line.len())?;
            *word = computed(&word.text.replace(&hole.text, line));
        }
        Ok(command)
    }

    /// What `find` finds is taken to be a file with the name that it looks for, or else the folder itself.
    fn find(&mut self, index: usize, arguments: &[Word]) -> Output {
        let arguments = &arguments[arguments.iter().take_while(|word| listed("-H -L -P", &word.text)).count()..];
        let roots = arguments.iter().take_while(|word| !word.text.starts_with(['-', '(', '!'])).count();
        let (roots, expression) = arguments.split_at(roots);
        let here = [Word::plain(".")];
        let roots = if roots.is_empty() { &here } else { roots };
        roots.iter().for_each(|root| self.use_path(index, root, Access::Named));

        let tests = &expression[..expression.iter().take_while(|word| !listed(FIND_ACTIONS, &word.text)).count()];
        let is_harmless = |word: &Word| {
            !word.text.starts_with('-') || listed("-type -delete -depth -xdev -mindepth -print -print0", &word.text)
        };
        let is_negated = tests.iter().any(|word| listed("! -not -prune", &word.text));
        let wanted = tests.windows(2).find(|pair| !is_negated && listed("-name -iname", &pair[0].text));
        let found = |root: &Word| match wanted {
            Some([_, name]) if !name.text.contains(['*', '?', '[']) => {
                root.part(&format!("{}/{}", root.text, name.text))
            }
            _ if tests.iter().all(is_harmless) => root.clone(),
            _ => root.part(&format!("{}/{UNKNOWN}", root.text)),
        };
        let found: Vec<Word> = roots.iter().map(found).collect();
        if tests.iter().any(|word| word.text == "-delete") {
            found.iter().for_each(|path| self.use_path(index, path, Access::Write));
        }
        for action in expression.split(|word| listed(FIND_ACTIONS, &word.text)).skip(1) {
            let words = action.iter().take_while(|word| !listed("; +", &word.text)).cloned().collect();
            let command = self.fed(words, Some(&Word::plain("{}")), &found[0].text)?;
            self.start(command, "")?;
        }
        Ok(joined(&found) + "\n")
    }
}
