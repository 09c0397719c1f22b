//! What a name says about the value that it is given.

use super::lexicon::{self, Role};
use crate::bytes::{self, ALNUM, Set};

pub(crate) static NAME: Set = ALNUM.with(b"_-.");

/// Whether the name that ends at `end` is a key in JSON such as `"AWS::KMS::Key"`.
#[inline]
pub(super) fn is_type_name(text: &[u8], end: usize) -> bool {
    text[end..].starts_with(b"\": ") && text[..ALNUM.start(text, end, 48)].ends_with(b"::")
}

/// The stronger the name, the less a value has to look like a secret.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Strength {
    /// An id, a path, a digest, a public key.
    Harmless,
    Unknown,
    /// `key` or `salt` alone, which also name cache keys and test vectors.
    Faint,
    /// `widget_key`, `token_for_ci`, `heroku`.
    Key,
    /// `password_of_admin`, or a password's name that is only loosely tied to the value.
    Hinted,
    /// `token`, `api_key`.
    Token,
    /// `client_secret`, `secret_key`.
    Secret,
    Password,
}

impl Strength {
    /// The end of a name decides: `password_file` is a file, and `file_password` a password.
    pub fn of(name: &[u8]) -> Self {
        if Self::is_published(name) {
            return Self::Harmless;
        }
        let mut words = lexicon::words(name).map(|(_, word)| (word, lexicon::role(word))).take(8);
        let mut is_last = true;
        while let Some((word, role)) = words.next() {
            let strength = match role {
                Role::Filler => continue,
                Role::Label if is_last => return Self::of_label(word, words.map(|(_, role)| role)),
                Role::Vendor if is_last => return Self::Key,
                Role::Pass => {
                    Self::of_pair(words.find(|(word, _)| !word.eq_ignore_ascii_case(b"default")).map(|it| it.1), role)
                }
                _ if role.is_keyword() => Self::of_pair(words.next().map(|(_, role)| role), role),
                Role::Qualifier if is_last && word.eq_ignore_ascii_case(b"api") => continue,
                _ => {
                    is_last = false;
                    continue;
                }
            };
            return if is_last { strength } else { strength.weaker() };
        }
        Self::Unknown
    }

    /// Whether `name` ends with one of the names that only sound secret.
    pub fn is_published(name: &[u8]) -> bool {
        name.len() >= 13
            && ["publickeytoken", "usersecretsid", "websocket-key", "azure_client_id"]
                .iter()
                .any(|published| bytes::ends(name, published))
    }

    /// A word that means a secret, and the word before it.
    pub fn of_pair(before: Option<Role>, role: Role) -> Self {
        let is_qualified = matches!(before, Some(Role::Qualifier | Role::Vendor | Role::Secret | Role::Token));
        match role {
            Role::Password => Self::Password,
            Role::Pass if is_qualified => Self::Password,
            _ if before == Some(Role::Public) => Self::Harmless,
            Role::Pass if before.is_none() => Self::Secret,
            Role::Key if before.is_none() => Self::Faint,
            Role::Key if !is_qualified => Self::Key,
            Role::Secret => Self::Secret,
            _ if before == Some(Role::Secret) => Self::Secret,
            _ => Self::Token,
        }
    }

    /// The id in `secret_id` or `stripe_client_id` is half of a credential.
    pub fn of_label(label: &[u8], mut before: impl Iterator<Item = Role>) -> Self {
        let is_half = label.eq_ignore_ascii_case(b"id")
            && match before.next() {
                Some(Role::Key | Role::Secret | Role::Token) => {
                    matches!(before.next(), Some(Role::Qualifier | Role::Vendor))
                }
                Some(Role::Qualifier) => before.next() == Some(Role::Vendor),
                _ => false,
            };
        if is_half { Self::Key } else { Self::Harmless }
    }

    fn weaker(self) -> Self {
        match self {
            Self::Password | Self::Secret => Self::Hinted,
            Self::Token => Self::Key,
            Self::Key => Self::Faint,
            other => other,
        }
    }

    pub fn rule(self) -> &'static str {
        if self == Self::Password { "password" } else { "credential" }
    }
}
