//! Decides which values come back, by where the text is going.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::io;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::sync::Arc;

use cordon_scanner::known::{CODE_MARKS, in_code};
use cordon_scanner::restore::{self, Counts, Found, Placeholder, Target};
use cordon_store::vault::Meaning;
use serde_json::Value;
use zeroize::Zeroizing;

use super::book::unbracketed;
use super::utf16::Utf16;
use super::{Error, Redaction, literals};
use crate::Stance;

const SHELLS: [&[u8]; 6] = [b"sh", b"bash", b"dash", b"zsh", b"ksh", b"cordon-sh"];
/// The arguments of a shell tool that hold what it runs.
const COMMAND_KEYS: [&str; 3] = ["command", "cmd", "script"];

/// Where restored text goes. Wherever that is, a placeholder inside a URL stays as it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Destination {
    /// Personal data and secrets.
    User,
    /// An argument of a tool that writes a file: personal data and secrets, or else the call is refused.
    FileWrite,
    /// A script for a local shell: personal data, quoted.
    Shell,
    /// A plain argument of a local program or tool, such as a path or a search pattern: personal data.
    Local,
    /// A URL, or an argument of a remote or unknown tool: nothing.
    Remote,
}

/// The secrets of one request, by placeholder id. They exist only in memory.
#[derive(Clone, Default)]
pub struct Secrets(pub(super) Arc<HashMap<String, Zeroizing<Vec<u8>>>>);

/// Placeholders, as Cordon writes them.
pub type Names = Arc<HashSet<String>>;

/// Restores for one session. It is cheap to clone, and borrows nothing.
#[derive(Clone)]
pub struct Restoration {
    redaction: Redaction,
    secrets: Secrets,
    only: Option<Names>,
}

/// Restores a stream. Under 200 bytes are held back, and the output does not depend on how the input is cut.
pub struct Restorer {
    restoration: Restoration,
    destination: Destination,
    utf16: Utf16,
    inner: restore::Restorer,
}

impl Restoration {
    pub(super) fn new(redaction: Redaction) -> Self {
        Self { redaction, secrets: Secrets::default(), only: None }
    }

    /// Also restores these secrets, in text for the user and in file writes.
    pub fn with_secrets(self, secrets: Secrets) -> Self {
        Self { secrets, ..self }
    }

    /// Of the vault's personal data, restores only what is behind `names`: for a vault that conversations share.
    pub fn only(self, names: Names) -> Self {
        Self { only: Some(names), ..self }
    }

    /// A stream never refuses: for a file write, use [`Self::arguments`] or check [`Counts::left`].
    pub fn stream(&self, destination: Destination) -> Restorer {
        self.restorer(destination, target(destination))
    }

    /// A stream of JSON text, in whose strings the values are escaped.
    pub fn json_stream(&self, destination: Destination) -> Restorer {
        self.restorer(destination, Target::Json)
    }

    /// Fails with [`Error::Unrestorable`] if a placeholder would stay in a file write.
    pub fn bytes(&self, text: &[u8], destination: Destination) -> Result<(Vec<u8>, Counts), Error> {
        self.filtered(text, destination, |_| true)
    }

    /// Like [`Self::bytes`]. A value that is not UTF-8 is not restored.
    pub fn text(&self, text: &str, destination: Destination) -> Result<(String, Counts), Error> {
        let (bytes, counts) = self.filtered(text.as_bytes(), destination, |value| str::from_utf8(value).is_ok())?;
        Ok((String::from_utf8(bytes).map_err(io::Error::other)?, counts))
    }

    /// Restores personal data in a local command. The script of `sh -c`, also behind a wrapper, is quoted as one.
    pub fn argv(&self, argv: &mut [OsString]) -> Result<Counts, Error> {
        let mut total = Counts::default();
        let (mut is_shell, mut takes_code) = (false, false);
        for argument in argv {
            let text = argument.as_bytes();
            let is_flag = text.starts_with(b"-");
            let (restored, counts) = match takes_code && !is_flag {
                true if is_shell => self.bytes(text, Destination::Shell)?,
                // In `python -c` or `Rscript -e` the quoting is unknown, so only a value that needs none stays data.
                true => {
                    self.filtered(text, Destination::Local, |value| !value.iter().any(|b| CODE_MARKS.contains(b)))?
                }
                false => self.bytes(text, Destination::Local)?,
            };
            let is_short_flag = is_flag && !text.starts_with(b"--");
            takes_code = is_flag && takes_code
                || is_short_flag && (text.contains(&b'c') || !is_shell && text.ends_with(b"e"))
                || text == b"--eval";
            is_shell |= text.rsplit(|byte| *byte == b'/').next().is_some_and(|name| SHELLS.contains(&name));
            total += counts;
            *argument = OsString::from_vec(restored);
        }
        Ok(total)
    }

    /// Restores personal data in Python or R code.
    pub fn code(&self, code: &[u8]) -> Result<Vec<u8>, Error> {
        let mut lookup = Lookup::new(self, Destination::Local);
        let (restored, _) = restore::restore(code, Target::Text, |found| Some(in_code(&lookup.value(found)?)));
        lookup.result?;
        Ok(restored)
    }

    /// Restores the strings in a tool call's arguments. For [`Destination::Shell`], `command`, `cmd` or `script` holds
    /// a script or an argument list, and the rest is [`Destination::Local`]. After an error nothing has changed.
    pub fn arguments(&self, arguments: &mut Value, destination: Destination) -> Result<Counts, Error> {
        let (mut restored, mut counts) = (arguments.clone(), Counts::default());
        self.walk(&mut restored, destination, &mut counts)?;
        *arguments = restored;
        Ok(counts)
    }

    /// The first placeholder in `text` that stands for a value which cannot come back at `destination`. Text that
    /// only looks like one, or was literal in the first place, does not count.
    pub fn unrestorable(&self, text: &[u8], destination: Destination) -> Result<Option<String>, Error> {
        for Found { placeholder, exact, in_url, .. } in restore::placeholders(text, target(destination)) {
            let is_lost = match (self.meaning(&placeholder)?, &placeholder) {
                (Some(Meaning::Literal), _) => false,
                (Some(Meaning::Value(_)), _) => in_url || !permits(destination, &placeholder),
                (_, Placeholder::Numbered { label, .. }) => exact && literals::is_label(label),
                _ => true,
            };
            if is_lost {
                return Ok(Some(placeholder.to_string()));
            }
        }
        Ok(self.redaction.withheld_rows(text)?)
    }

    fn restorer(&self, destination: Destination, target: Target) -> Restorer {
        Restorer {
            restoration: self.clone(),
            destination,
            utf16: Utf16::default(),
            inner: restore::Restorer::new(target),
        }
    }

    fn walk(&self, value: &mut Value, destination: Destination, total: &mut Counts) -> Result<(), Error> {
        match value {
            Value::String(text) => {
                let (restored, counts) = self.text(text, destination)?;
                *text = restored;
                *total += counts;
            }
            Value::Array(items) if destination == Destination::Shell && items.iter().all(Value::is_string) => {
                let mut argv: Vec<OsString> = items.iter().filter_map(Value::as_str).map(OsString::from).collect();
                *total += self.argv(&mut argv)?;
                for (item, argument) in items.iter_mut().zip(argv) {
                    argument.into_string().into_iter().for_each(|text| *item = Value::String(text));
                }
            }
            Value::Array(items) => items.iter_mut().try_for_each(|item| self.walk(item, destination, total))?,
            Value::Object(members) => {
                for (key, member) in members {
                    let is_plain = destination == Destination::Shell && !COMMAND_KEYS.contains(&key.as_str());
                    self.walk(member, if is_plain { Destination::Local } else { destination }, total)?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn filtered(
        &self,
        text: &[u8],
        destination: Destination,
        fits: fn(&[u8]) -> bool,
    ) -> Result<(Vec<u8>, Counts), Error> {
        let mut lookup = Lookup::new(self, destination);
        let restored =
            restore::restore(text, target(destination), |found| lookup.value(found).filter(|value| fits(value)));
        lookup.result?;
        if destination == Destination::FileWrite
            && let Some(placeholder) = self.unrestorable(text, destination)?
            && self.redaction.stance()? == Stance::Enforce
        {
            return Err(Error::Unrestorable(placeholder));
        }
        Ok(restored)
    }

    fn meaning(&self, placeholder: &Placeholder) -> io::Result<Option<Meaning>> {
        self.meaning_if(placeholder, true)
    }

    fn meaning_if(&self, placeholder: &Placeholder, refresh: bool) -> io::Result<Option<Meaning>> {
        if let Placeholder::Secret { id, .. } = placeholder {
            return Ok(self.secrets.0.get(id).map(|value| Meaning::Value(value.as_slice().into())));
        }
        let mut book = self.redaction.book();
        if refresh {
            book.refresh()?;
        }
        let name = placeholder.to_string();
        let is_open = self.only.as_ref().is_none_or(|only| only.contains(&name)) || name.contains(literals::LABEL);
        let meaning = book.vault.as_ref().and_then(|vault| vault.meaning(unbracketed(&name)));
        Ok(meaning.filter(|meaning| is_open || !matches!(meaning, Meaning::Value(_))).cloned())
    }
}

impl Restorer {
    pub fn push(&mut self, input: &[u8], out: &mut Vec<u8>) -> Result<(), Error> {
        self.step(input, false, out)
    }

    pub fn finish(&mut self, out: &mut Vec<u8>) -> Result<(), Error> {
        self.step(&[], true, out)
    }

    pub fn counts(&self) -> Counts {
        self.inner.counts()
    }

    fn step(&mut self, input: &[u8], is_last: bool, out: &mut Vec<u8>) -> Result<(), Error> {
        let mut restore = |text: &[u8], out: &mut Vec<u8>| {
            let mut lookup = Lookup::new(&self.restoration, self.destination);
            self.inner.push(text, out, |placeholder| lookup.value(placeholder));
            if is_last {
                self.inner.finish(out, |placeholder| lookup.value(placeholder));
            }
            Ok(lookup.result?)
        };
        if self.utf16.is_ruled_out(input) {
            return restore(input, out);
        }
        let bytes = self.utf16.filter(input, is_last, &mut restore)?;
        if self.utf16.is_ruled_out(&[]) {
            return restore(&bytes, out);
        }
        out.extend(bytes);
        Ok(())
    }
}

/// Answers for one piece of text. The vault is consulted at its first placeholder, so text with none costs no I/O.
struct Lookup<'a> {
    restoration: &'a Restoration,
    destination: Destination,
    is_fresh: bool,
    result: io::Result<()>,
}

impl<'a> Lookup<'a> {
    fn new(restoration: &'a Restoration, destination: Destination) -> Self {
        Self { restoration, destination, is_fresh: false, result: Ok(()) }
    }

    fn value(&mut self, placeholder: &Placeholder) -> Option<Vec<u8>> {
        if !permits(self.destination, placeholder) {
            return None;
        }
        let refresh = !placeholder.is_secret() && !std::mem::replace(&mut self.is_fresh, true);
        match self.restoration.meaning_if(placeholder, refresh).map_err(|error| self.result = Err(error)).ok()?? {
            Meaning::Value(value) => Some(value.to_vec()),
            Meaning::Literal | Meaning::Foreign => None,
        }
    }
}

fn permits(destination: Destination, placeholder: &Placeholder) -> bool {
    match destination {
        Destination::User | Destination::FileWrite => true,
        Destination::Shell | Destination::Local => !placeholder.is_secret(),
        Destination::Remote => false,
    }
}

fn target(destination: Destination) -> Target {
    if destination == Destination::Shell { Target::Shell } else { Target::Text }
}
