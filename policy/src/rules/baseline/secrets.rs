//! Secrets in arguments and URLs, and placeholders on their way into a file.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use cordon_scanner::restore::{Target, placeholders};

use super::{Baseline, Builtin};
use crate::config::Action::{Ask, Deny};
use crate::rules::address::Address;
use crate::rules::shell::listed;
use crate::rules::step::{Access, Step};
use crate::rules::tool::fold;
use crate::rules::{MAX_CALL_BYTES, ToolKind, Verdict};

const PLACEHOLDER: Builtin = Builtin(
    Deny,
    "placeholder-write",
    "the placeholder would replace the real value; edit only the other parts of the file",
);
const IN_FILE: Builtin = Builtin(Deny, "secret-in-file", "have the program read it from an environment variable");
const IN_ARGUMENT: Builtin =
    Builtin(Ask, "secret-in-argument", "use a variable, which the user can let in with `cordon allow env NAME`");
const IN_URL: Builtin = Builtin(Deny, "url-password", "leave it out, or take it from a variable");
const IN_QUERY: Builtin = Builtin(Ask, "url-secret", "leave it out, or take it from a variable");

/// These send their arguments nowhere.
const LOCAL_PROGRAMS: &str = "echo printf cat tee grep egrep fgrep rg sed awk tr cut head tail sort uniq wc rev fold base64 \
                              xxd od jq diff cmp gzip tar yes seq sleep ls mkdir export set stty cordon sh bash";
const SECRET_PARAMETERS: &str = "token accesstoken authtoken apitoken idtoken refreshtoken privatetoken apikey accesskey \
                                 secret secretkey clientsecret password passwd xamzsignature";
/// As often the name of something ordinary.
const DOUBTFUL_PARAMETERS: &str = "key sig signature auth";
/// No token is shorter.
const SHORTEST_SECRET: usize = 16;

pub(super) fn may_send(step: &Step) -> bool {
    let is_local = step.is_incidental || step.has_code || step.argv.is_none() || listed(LOCAL_PROGRAMS, step.program());
    !is_local || step.addresses.iter().any(|address| !address.is_local())
}

pub(super) fn address(address: &Address) -> Option<Verdict> {
    if address.is_local() {
        return None;
    }
    if address.has_password() {
        return Some(IN_URL.verdict("user:password@host"));
    }
    let is_secret = |(name, value): (String, String)| {
        let looks_random = value.len() >= 8 && value.contains(|c: char| c.is_ascii_digit());
        listed(SECRET_PARAMETERS, &fold(&name)) || looks_random && listed(DOUBTFUL_PARAMETERS, &fold(&name))
    };
    address.parameters().any(is_secret).then(|| IN_QUERY.verdict("a token, key or password in the query"))
}

impl Baseline<'_> {
    pub(super) fn secrets(&self, step: &Step) -> io::Result<Option<Verdict>> {
        let is_command = step.argv.is_some();
        let is_kept = |path: &Path| {
            path.starts_with(&self.places.workspace)
                || !(path.starts_with("/dev") || is_command && path.starts_with("/tmp"))
        };
        let written = step.paths.iter().filter(|path| path.access == Access::Write && is_kept(&path.written));
        let files: Vec<&Path> = written.map(|path| &*path.written).collect();
        let writes = !files.is_empty() || !is_command && self.kind == ToolKind::Write;
        let sends = if is_command { self.may_send } else { self.kind == ToolKind::Remote };
        // What a file holds already, a write cannot leak or lose.
        let held = std::cell::LazyCell::new(|| files.iter().map(|file| content(file)).collect::<Vec<_>>());
        let is_new = |text: &str| !held.iter().any(|content| content.contains(text));

        let texts = step.words().iter().map(|word| &word.text).chain(&step.texts);
        let mut verdict = None;
        for text in texts.filter(|text| text.len() >= SHORTEST_SECRET) {
            if (writes || step.has_code) && text.contains('[') {
                let found = placeholders(text.as_bytes(), Target::Text);
                if found
                    .into_iter()
                    .any(|found| found.placeholder.is_secret() && text.get(found.range).is_none_or(is_new))
                {
                    return Ok(Some(PLACEHOLDER.verdict("[SECRET:…] in a write")));
                }
            }
            if writes || sends {
                for secret in self.facts.secrets(text)? {
                    if writes && !(is_command && may_send(step)) && text.get(secret.span).is_none_or(is_new) {
                        return Ok(Some(IN_FILE.verdict(&secret.kind)));
                    } else if sends {
                        verdict.get_or_insert_with(|| IN_ARGUMENT.verdict(&secret.kind));
                    }
                }
            }
        }
        Ok(verdict)
    }
}

fn content(file: &Path) -> String {
    let mut bytes = Vec::new();
    // A file that cannot be read is taken to hold nothing, which refuses the write.
    let _ = file.is_file().then(|| File::open(file)?.take(MAX_CALL_BYTES as u64).read_to_end(&mut bytes));
    String::from_utf8_lossy(&bytes).into_owned()
}
