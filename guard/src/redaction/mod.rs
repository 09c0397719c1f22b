//! The one front through which every way into Cordon redacts and restores.
//!
//! Nothing is built until there is a byte to scan, and no key is read until there is a finding. Placeholders are in
//! the vault, and on the disk, before the text that holds them is handed back.
//!
//! With no session, personal data is numbered for the life of the [`Redaction`], and nothing is stored.

mod book;
mod json;
mod literals;
mod locate;
mod memo;
mod restore;
mod scanners;
mod stream;
mod tally;
mod terms;
#[cfg(test)]
mod tests;
mod texts;
mod utf16;

use std::io;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

pub use cordon_scanner::known::KnownValue;
pub use cordon_scanner::restore::Counts;
pub use cordon_scanner::{Category, Finding, Level, Pause};

use self::book::Book;
pub use self::locate::{Located, Locator, Position};
pub use self::restore::{Destination, Names, Restoration, Restorer, Secrets};
pub use self::stream::Stream;
pub use self::tally::{Sighting, Tally, mask};
pub use self::texts::{Redacted, Text};
use crate::{Context, Stance};

/// After an error nothing more may pass. No message holds any part of a value.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Scanner(#[from] cordon_scanner::Error),
    #[error("a pattern in `extra` or `allowlist` is too large to compile; simplify it")]
    Pattern,
    /// The call must be refused, with this as the reason.
    #[error(
        "{0} stands for a value that cannot be restored here, and would replace it in the file; \
         edit only the other parts of the file, or ask the user to make this change"
    )]
    Unrestorable(String),
}

/// Where text comes from. That decides its level, and what a placeholder in it means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// Typed by the user, and scanned at `levels.input`. `[EMAIL_1]` in it is literal text.
    User,
    /// Straight from a command or a file. `[EMAIL_1]` in it is literal text.
    Output,
    /// It may have passed through Cordon before, like a tool result or a conversation's history. Its placeholders are
    /// real, so redacting twice changes nothing.
    Relayed,
}

/// One session's redaction. Clones share everything, and may be used from several threads.
#[derive(Clone)]
pub struct Redaction(Arc<Shared>);

struct Shared {
    context: Context,
    book: Mutex<Book>,
    memo: OnceLock<memo::Memo>,
}

impl Redaction {
    /// `level` is for everything but [`Source::User`]. The session is `context.session`. Touches no file.
    pub fn new(context: &Context, level: Level, known: Vec<KnownValue>) -> Self {
        Self(Arc::new(Shared {
            context: context.clone(),
            book: Mutex::new(Book::new(context, level, known)),
            memo: OnceLock::new(),
        }))
    }

    /// Hides tokens that merely look random only in what the user typed, as the gateway does.
    pub fn with_entropy_for_user_only(self) -> Self {
        self.book().scanners.entropy_for_user_only = true;
        self
    }

    /// [`Self::texts`] will get the same texts again and again, and need scan each only once.
    pub fn expecting_repeats(self) -> Self {
        self.0.memo.get_or_init(Default::default);
        self
    }

    /// A new stream. It keeps the stance, and the vault's values, that it finds at its first byte.
    pub fn stream(&self, source: Source) -> Stream {
        Stream::new(self.clone(), source)
    }

    /// The findings in `text`, whatever the stance. Nothing is stored or counted.
    pub fn find(&self, text: &[u8], source: Source) -> Result<Vec<Finding>, Error> {
        let scanner = self.book().scanner(&self.0.context, source)?;
        let mut findings = Vec::new();
        for finding in scanner.find(text) {
            if !self.allows(&text[finding.span.clone()])? {
                findings.push(finding);
            }
        }
        Ok(findings)
    }

    /// The scanner for `source`, for a caller that only reports findings. See also [`Self::allows`].
    pub fn scanner(&self, source: Source) -> Result<Arc<cordon_scanner::Scanner>, Error> {
        self.book().scanner(&self.0.context, source)
    }

    /// Whether `allowlist.fingerprints` lets this value through.
    pub fn allows(&self, value: &[u8]) -> Result<bool, Error> {
        if self.0.context.config.allowlist.fingerprints.is_empty() {
            return Ok(false);
        }
        Ok(self.book().fingerprint(value)?.is_none())
    }

    /// What streams, [`Self::text`] and [`Self::json`] found since the last call, for the closing line and the log.
    pub fn take_tally(&self) -> Tally {
        std::mem::take(&mut self.book().tally)
    }

    /// Things to tell the user, each on a `cordon:` line, such as that a vault was set aside.
    pub fn take_notes(&self) -> Vec<String> {
        self.book().vault.as_mut().map(|vault| vault.take_notes()).unwrap_or_default()
    }

    /// Puts this session's personal data back. Secrets need [`Restoration::with_secrets`].
    pub fn restoration(&self) -> Restoration {
        Restoration::new(self.clone())
    }

    /// `text` for a log or a message, with `[hidden]` for each finding, whatever the stance and the allowlist's fingerprints.
    pub fn blank(&self, text: &[u8], is_typed: bool) -> Result<String, Error> {
        let scanner = self.scanner(if is_typed { Source::User } else { Source::Relayed })?;
        let (mut blanked, mut done) = (Vec::new(), 0);
        for Finding { span, .. } in scanner.find(text) {
            blanked.extend([&text[done..span.start], b"[hidden]"].concat());
            done = span.end;
        }
        blanked.extend(&text[done..]);
        Ok(String::from_utf8_lossy(&blanked).into_owned())
    }

    /// Whether `name` holds a known value in any letter case.
    pub(crate) fn holds_known_value(&self, name: &str) -> bool {
        let name = name.to_lowercase();
        self.book().scanners.known.iter().any(|known| name.contains(&known.value.to_lowercase()))
    }

    pub(crate) fn context(&self) -> &Context {
        &self.0.context
    }

    fn stance(&self) -> io::Result<Stance> {
        self.0.context.stance()
    }

    fn book(&self) -> MutexGuard<'_, Book> {
        self.0.book.lock().expect("a panic ends the process")
    }
}
