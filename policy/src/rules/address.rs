//! The URLs in a call.

use url::{Host, Url};

use super::shell::is_marker;

/// Stands for text that is known only when the script runs. Digits fit every part of a URL, the port too.
const UNKNOWN: &str = "00000";

#[derive(Clone, Debug)]
pub(super) struct Address(Url);

impl Address {
    /// The URL that `text` is, or ends with, as in `--index-url=https://…`.
    pub fn within(text: &str) -> Option<Self> {
        let colon = text.find("://")?;
        let scheme = text[..colon].trim_end_matches(|c: char| c.is_ascii_alphanumeric() || c == '+');
        Self::parse(text[scheme.len()..].split_whitespace().next()?)
    }

    /// `text` is known to be a URL, so it may lack its scheme.
    pub fn with_default(scheme: &str, text: &str) -> Option<Self> {
        let text = text.trim();
        let has_scheme = text.split_once(':').is_some_and(|(start, rest)| {
            !start.contains(['/', '?', '.']) && (rest.starts_with(['/', '\\']) || start.eq_ignore_ascii_case("https"))
        });
        if has_scheme { Self::parse(text) } else { Self::parse(&format!("{scheme}://{text}")) }
    }

    /// `user@host:path`, as git, scp and rsync write it.
    pub fn remote_file(text: &str) -> Option<Self> {
        let (host, path) = text.split_once(':')?;
        (!host.contains(['/', ' ']) && !path.starts_with("//")).then(|| Self::parse(&format!("ssh://{host}")))?
    }

    fn parse(text: &str) -> Option<Self> {
        Url::parse(&text.replace(is_marker, UNKNOWN)).ok().map(Self)
    }

    /// `git+https` is `https`.
    pub fn scheme(&self) -> &str {
        self.0.scheme().rsplit('+').next().unwrap_or_default()
    }

    pub fn host(&self) -> String {
        self.0.host_str().unwrap_or_default().trim_end_matches('.').trim_matches(['[', ']']).to_ascii_lowercase()
    }

    pub fn port(&self) -> Option<u16> {
        let usual = [("http", 80), ("https", 443), ("ssh", 22), ("git", 9418)];
        self.0.port_or_known_default().or_else(|| Some(usual.into_iter().find(|(name, _)| *name == self.scheme())?.1))
    }

    pub fn file(&self) -> Option<std::path::PathBuf> {
        self.0.to_file_path().ok().filter(|_| self.0.scheme() == "file")
    }

    /// Loopback, or a database under a name without a dot, such as a container's.
    pub fn is_local(&self) -> bool {
        match Host::parse(self.0.host_str().unwrap_or("localhost")) {
            Ok(Host::Ipv4(address)) => address.is_loopback() || address.is_unspecified(),
            Ok(Host::Ipv6(address)) => address.is_loopback(),
            Ok(Host::Domain(name)) => {
                name.rsplit('.').next() == Some("localhost") || !name.contains('.') && !self.0.is_special()
            }
            Err(_) => false,
        }
    }

    /// Whether a password is spelt out. One from a variable is not.
    pub fn has_password(&self) -> bool {
        self.0.password().is_some_and(|password| !password.is_empty() && password != UNKNOWN)
    }

    /// The query's parameters whose values are spelt out.
    pub fn parameters(&self) -> impl Iterator<Item = (String, String)> {
        let spelt_out = self.0.query_pairs().filter(|(_, value)| !value.is_empty() && value != UNKNOWN);
        spelt_out.map(|(name, value)| (name.into_owned(), value.into_owned()))
    }
}
