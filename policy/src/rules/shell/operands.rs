//! Which of a program's arguments are paths, which are URLs, and which are only text.

use super::{Options, Shell, Word, listed};
use crate::rules::address::Address;
use crate::rules::step::Access::{self, Named, Read, Write};

#[derive(Clone, Copy)]
enum Operands {
    Text,
    Files(Access),
    /// A pattern or a program, unless `-e` or `-f` gives it, and then files to read.
    PatternThenFiles,
    /// Files to read, and last the one to write. Any of them may be `host:path`.
    Copy,
    /// The archive, and then files to read.
    Archive,
    Urls,
    /// A host, and then text for it.
    Host,
}

/// The programs, their operands, the options whose value is text, and those whose value is a file to read.
#[rustfmt::skip]
const USAGES: [(&str, Operands, &str, &str); 20] = [
    ("echo printf basename dirname tr seq sleep expr yes which type command alias set unset read kill pkill pgrep man \
      printenv export : true false", Operands::Text, "", ""),
    ("cat tac nl less more bat batcat strings xxd od hexdump hd base64 base32 rev paste comm cmp uniq expand zcat \
      md5sum sha1sum sha256sum sha512sum cksum wc vi vim view nano iconv dotenv envsubst", Operands::Files(Read), "", ""),
    ("head tail fold fmt", Operands::Files(Read), "-n -c -w", ""),
    ("cut column join", Operands::Files(Read), "-d -f -c -b", ""),
    ("sort", Operands::Files(Read), "-k -t -S -T -o", ""),
    ("diff sdiff", Operands::Files(Read), "-x -I -U --exclude --label", "-X"),
    ("grep egrep fgrep zgrep", Operands::PatternThenFiles,
     "-e -m -A -B -C -d --regexp --include --exclude --exclude-dir --max-count --context", "-f --file"),
    ("rg ag ack", Operands::PatternThenFiles,
     "-e -g -t -T -m -A -B -C -r -j -M --regexp --glob --iglob --type --ignore --replace --max-count --context", "-f --file"),
    ("sed", Operands::PatternThenFiles, "-e --expression", "-f --file"),
    ("awk gawk mawk", Operands::PatternThenFiles, "-F -v", "-f"),
    ("jq yq", Operands::PatternThenFiles, "--indent --arg --argjson", "-f --from-file"),
    ("cp scp rsync install", Operands::Copy, "-e -m -o -P -i -f --exclude --include --filter", ""),
    ("rm unlink rmdir shred mv tee truncate sponge", Operands::Files(Write), "", ""),
    ("tar", Operands::Files(Read), "-C -f --file --exclude --transform", "-T -X"),
    ("zip 7z", Operands::Archive, "", ""),
    ("curl", Operands::Urls,
     "-H -X -A -e -u -m -w -o -x -b -c -D -d -F --header --request --user --user-agent --output --max-time --retry \
      --connect-timeout --write-out --data --data-raw --data-binary --data-urlencode --json --form --resolve --cacert",
     "-T -K --upload-file --config --key --netrc-file"),
    ("wget", Operands::Urls, "-O -o -P -U -T -t --header --post-data", "-i --post-file --body-file"),
    ("ssh sftp", Operands::Host, "-p -o -l -i -F -L -R -D -J", ""),
    ("openssl", Operands::Text, "-out -keyout -subj", "-in -key -inkey"),
    ("fd fdfind", Operands::Text, "", ""),
];
/// In a program of which nothing else is known, an option with one of these in its name takes text.
const TEXT_OPTIONS: [&str; 8] = ["exclude", "ignore", "message", "title", "body", "grep", "filter", "pattern"];

impl Shell {
    pub(super) fn operands(&mut self, index: usize, name: &str, arguments: &[Word], input: &str) {
        match name {
            "git" => return self.git(index, arguments),
            "apply_patch" => {
                let patch = arguments.first().map_or(input, |patch| &patch.text);
                self.steps[index].texts.clear();
                self.steps[index].add_patch(patch, &self.scope.cwd);
                return;
            }
            "dd" => {
                for word in arguments {
                    match word.text.split_once('=') {
                        Some(("if", file)) => self.use_path(index, &word.part(file), Read),
                        Some(("of", file)) => self.use_path(index, &word.part(file), Write),
                        _ => {}
                    }
                }
                return;
            }
            _ => {}
        }
        let Some((_, operands, texts, files)) = USAGES.into_iter().find(|(names, ..)| listed(names, name)) else {
            return self.unknown(index, arguments);
        };
        // `zip … -x PATTERN…` ends with what it leaves out.
        let arguments = &arguments[..arguments.iter().take_while(|word| name != "zip" || word.text != "-x").count()];
        let options = Options::anywhere(arguments, &[texts, files]);
        options.values(files).for_each(|file| self.use_path(index, file, Read));
        let given = &options.operands[..];
        match operands {
            Operands::Text => {}
            Operands::Files(access) => given.iter().for_each(|file| self.use_path(index, file, access)),
            Operands::PatternThenFiles => {
                let has_pattern = !listed("jq yq", name) && options.has("-e --regexp --expression --files")
                    || options.has("-f --file --from-file");
                let skipped = usize::from(!has_pattern) + options.values("--arg --argjson").count();
                let access = if listed("sed yq", name) && options.has("-i --in-place") { Write } else { Read };
                given.iter().skip(skipped).for_each(|file| self.use_path(index, file, access));
            }
            Operands::Copy => {
                for (position, file) in given.iter().enumerate() {
                    let is_target = position + 1 == given.len() && !options.has("-t --target-directory");
                    match Address::remote_file(&file.text).filter(|_| listed("scp rsync", name)) {
                        None => self.use_path(index, file, if is_target { Write } else { Read }),
                        address => self.steps[index].add_address(address),
                    }
                }
            }
            Operands::Archive => given.iter().skip(1).for_each(|file| self.use_path(index, file, Read)),
            Operands::Urls => {
                for url in given.iter().copied().chain(options.values("--url -x")) {
                    let is_url = url.text.contains(['.', ':']) || url.text.starts_with("localhost");
                    self.steps[index].add_address(is_url.then(|| Address::with_default("http", &url.text)).flatten());
                }
                options.values("-o -O --output").for_each(|file| self.use_path(index, file, Write));
                for data in options.values("-d -F -H --data --data-binary --data-urlencode --json --form") {
                    let value = data.text.split_once('=').map_or(&*data.text, |(_, value)| value);
                    if let Some(file) = value.strip_prefix(['@', '<']).and_then(|file| file.split(';').next()) {
                        self.use_path(index, &data.part(file), Read);
                    }
                }
            }
            Operands::Host => {
                self.steps[index].add_address(given.first().and_then(|host| Address::with_default("ssh", &host.text)))
            }
        }
    }

    fn git(&mut self, index: usize, arguments: &[Word]) {
        let global = Options::leading(arguments, &["-C -c --git-dir --work-tree"]);
        let Some((verb, rest)) = arguments[arguments.len() - global.operands.len()..].split_first() else { return };
        let texts = "-m -S -G -e -b --message --grep --author --format --pretty --exclude";
        let options = Options::anywhere(rest, &[texts]);
        let is_remote = listed("clone fetch pull push remote submodule ls-remote", &verb.text);
        for word in options.operands.iter().skip(usize::from(verb.text == "grep" && !options.has("-e"))) {
            match word.text.split_once(':') {
                _ if listed("check-ignore config", &verb.text) || word.text.starts_with(':') => {}
                Some((host, _)) if is_remote && host.contains(['@', '.']) && !word.text.contains("://") => {
                    self.steps[index].add_address(Address::remote_file(&word.text));
                }
                Some((_, file)) if listed("show cat-file", &verb.text) => self.use_path(index, &word.part(file), Named),
                _ => self.named(index, word),
            }
        }
    }

    fn unknown(&mut self, index: usize, arguments: &[Word]) {
        let takes_text = |option: &str| {
            option == "-m" || option.starts_with('-') && TEXT_OPTIONS.iter().any(|name| option.contains(name))
        };
        let mut previous = "";
        for word in arguments {
            match word.text.split_once('=').filter(|(name, _)| !name.contains(['/', ' '])) {
                _ if takes_text(previous) && !previous.contains('=') => {}
                Some((name, _)) if takes_text(name) => {}
                Some(("--env-file", file)) => self.use_path(index, &word.part(file), Read),
                Some((_, value)) => self.named(index, &word.part(value)),
                None if previous == "--env-file" => self.use_path(index, word, Read),
                None if word.text.starts_with('-') => {}
                None => self.named(index, word),
            }
            previous = &word.text;
        }
    }

    /// An operand that may be a URL, a path or neither.
    pub(super) fn named(&mut self, index: usize, word: &Word) {
        match Address::within(&word.text) {
            None => self.use_path(index, word, Named),
            address => self.steps[index].add_address(address),
        }
    }
}
