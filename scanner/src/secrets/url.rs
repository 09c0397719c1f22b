//! Credentials in URLs and in the connection strings that resemble them.

use std::ops::Range;

use super::name::Strength;
use super::value::{self, Form};
use super::{lexicon, randomness};
use crate::Validation;
use crate::bytes::{self, ALNUM, DIGIT, Set, URL_SAFE};
use crate::search::Search;

static USER: Set = URL_SAFE.with(b".~%+$!*={}@");
/// People leave unescaped much that a URL should escape.
static PASSWORD: Set = USER.with(b":^&()#?/,;|[]<>");

/// The `user:password` before a host.
pub(crate) struct Login {
    pub user: Range<usize>,
    /// The position of the `@`.
    pub end: usize,
}

impl Login {
    fn password(&self) -> Range<usize> {
        (self.user.end + 1).min(self.end)..self.end
    }

    /// Whether it has any password, however weak, or a token in the user's place.
    pub fn is_credential(&self, text: &[u8]) -> bool {
        let password = &text[self.password()];
        !password.is_empty() && !value::is_reference(password) || is_token(&text[self.user.clone()])
    }
}

fn is_token(user: &[u8]) -> bool {
    user.len() >= 20 && !user.contains(&b'@') && value::is_secret(user, Strength::Key, Form::Setting)
}

/// The login of the URL whose `://` is at `at`.
pub(crate) fn login(text: &[u8], at: usize) -> Option<Login> {
    let start = at + if text[at..].starts_with(b":\\/\\/") { 5 } else { 3 };
    let colon = USER.end(text, start, 256);
    if bytes::at(text, colon) != b':' {
        let end = start + text[start..colon].iter().rposition(|&byte| byte == b'@')?;
        return Some(Login { user: start..end, end });
    }
    // `host:8080/path@x` has a port, and `git@host:owner/name@v1` a path.
    let port = DIGIT.end(text, colon + 1, 5);
    if port > colon + 1 && b"/?#,;".contains(&bytes::at(text, port)) {
        return login(&text[..colon], at);
    }
    let rest = &text[colon..PASSWORD.end(text, colon, 512)];
    let Some(first) = rest.iter().position(|&byte| byte == b'@') else { return login(&text[..colon], at) };
    let has_slash = rest[..first].contains(&b'/');
    if has_slash && (!randomness::is_random(&rest[..first]) || value::is_location(&rest[1..first])) {
        return login(&text[..colon], at);
    }
    let authority =
        rest[first..].iter().position(|byte| b"/?,;<>".contains(byte)).map_or(rest.len(), |end| first + end);
    let end = colon + rest[..authority].iter().rposition(|&byte| byte == b'@')?;
    Some(Login { user: start..colon, end })
}

pub(super) fn at_scheme(search: &mut Search, at: usize) {
    static HOST: Set = URL_SAFE.with(b".");
    let text = search.text;
    if bytes::at(text, HOST.end(text, at + 3, 256)) == b'/' && text[at + 1] == b'/' {
        return;
    }
    let Some(login) = login(text, at).filter(|_| ALNUM.has(bytes::before(text, at))) else { return };
    let (user, password) = (&text[login.user.clone()], &text[login.password()]);
    let is_filler = password.is_empty() || password.starts_with(b"x-oauth") || password.len() == 1;
    if is_filler && is_token(user) {
        search.secret("url_token", login.user, Validation::Context);
    } else if !is_filler && is_password(user, password) {
        search.secret("url_password", login.password(), Validation::Context);
    }
}

/// Whether the second half of `user:password` is worth hiding.
pub(super) fn is_password(user: &[u8], password: &[u8]) -> bool {
    const EXAMPLES: &str = "pass passwd password pwd secret token mypass mypassword mysecret bar baz";
    let is_weak = || password.len() >= 4 && !ALNUM.all(password) && !value::is_stand_in(password);
    (value::is_secret(password, Strength::Password, Form::Setting) || is_weak() && randomness::score(password) > 0)
        && !lexicon::is_among!(password, EXAMPLES)
        && (user != password || randomness::is_random(password))
}

/// Tries the `@` of `user:password@tcp(host)`, as Go's MySQL driver writes it.
pub(super) fn at_driver_address(search: &mut Search, at: usize) {
    let text = search.text;
    let start = PASSWORD.start(text, at, 128);
    let Some(colon) = text[start..at].iter().position(|&byte| byte == b':').map(|index| start + index) else { return };
    if text[at..].starts_with(b"@tcp(")
        && text[colon + 1] != b'/'
        && is_password(&text[start..colon], &text[colon + 1..at])
    {
        search.secret("url_password", colon + 1..at, Validation::Context);
    }
}
