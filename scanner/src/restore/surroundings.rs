//! What the line around a placeholder is: a URL, code, or neither.

use super::spelling::{Form, Miss};

/// The longest host name looked at, before or after a placeholder.
const HOST: usize = 80;
/// Endings that make `name.ending` a host rather than a file, when no scheme says so.
const DOMAINS: [&str; 32] = [
    "com", "net", "org", "edu", "gov", "io", "co", "cn", "ru", "de", "uk", "fr", "jp", "us", "eu", "me", "ai", "app",
    "dev", "xyz", "top", "info", "biz", "site", "online", "link", "cloud", "fun", "test", "example", "invalid",
    "local",
];
/// Words after which a bracket opens code.
const KEYWORDS: [&str; 12] =
    ["if", "elif", "while", "switch", "return", "yield", "await", "import", "export", "const", "let", "assert"];

/// The state of the current line. A line break resets it, so earlier lines need not be fed.
#[derive(Clone, Debug, Default)]
pub(super) struct Line {
    /// The end of the current run of host-name characters, and the byte before that run.
    word: Vec<u8>,
    before_word: u8,
    /// The line's last two bytes.
    last: [u8; 2],
    url: Option<Url>,
    code: bool,
    /// The line's first word has ended.
    prose: bool,
    /// The current word began with `mailto:`, whose query is a way out though its address is not.
    mailto: bool,
    /// Quotes join shell words, so there a closing quote does not end a URL.
    shell: bool,
}

#[derive(Clone, Copy, Debug)]
struct Url {
    /// The quote or bracket that ends it. Until then it can hold spaces.
    closer: Option<u8>,
    has_path: bool,
}

impl Line {
    pub fn new(shell: bool) -> Self {
        Self { shell, ..Self::default() }
    }

    pub fn feed(&mut self, text: &[u8]) {
        let mut text = text;
        // In a script, a backslash or an open quote carries a word over a line break.
        if let Some(at) = memchr::memrchr(b'\n', text).filter(|_| !self.shell) {
            text = &text[at..];
        }
        text.iter().for_each(|&byte| self.step(byte));
    }

    pub fn step(&mut self, byte: u8) {
        // In `echo "see https://host" more`, the quote after the URL closes a string and opens none.
        if (byte.is_ascii_whitespace() || b";|)".contains(&byte))
            && self.url.is_some_and(|url| url.closer == Some(self.last[1]))
        {
            self.url = None;
        }
        let continued = self.shell && (self.last[1] == b'\\' || self.url.is_some_and(|url| url.closer.is_some()));
        if byte == b'\n' && !continued {
            self.word.clear();
            (self.before_word, self.last, self.url, self.code) = (0, [0; 2], None, false);
            (self.prose, self.mailto) = (false, false);
            return;
        }
        match self.url {
            Some(url) => self.url = self.go_on(url, byte),
            None if self.starts_url(byte) => {
                let opener =
                    if self.word.is_empty() && self.before_word == b'/' { self.last[0] } else { self.before_word };
                let closer = matches!(opener, b'"' | b'\'' | b'`').then_some(opener);
                self.url = Some(Url { closer, has_path: self.last[1] != b':' && self.last[1] != b'/' });
            }
            None => {}
        }
        let after_name = self.last[1].is_ascii_alphanumeric() || self.last[1] == b'_';
        self.code |= match byte {
            b'=' | b'`' => true,
            b'(' => after_name,
            b'"' | b'\'' => self.word == b"f",
            b' ' => self.follows_keyword(),
            _ => false,
        };
        self.prose |= byte == b' ' && !self.word.is_empty();
        self.mailto = (self.mailto && byte != b' ') || self.word == b"mailto:";
        if byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'-' | b':') {
            if self.word.len() == 2 * HOST {
                self.word.drain(..HOST);
            }
            self.word.push(byte.to_ascii_lowercase());
        } else {
            self.word.clear();
            self.before_word = byte;
        }
        self.last = [self.last[1], byte];
    }

    /// Whether the line so far is one keyword. Further on in a line, `if` and `let` are mostly English.
    fn follows_keyword(&self) -> bool {
        !self.prose && KEYWORDS.iter().any(|keyword| keyword.as_bytes() == self.word)
    }

    fn starts_url(&self, byte: u8) -> bool {
        match byte {
            b'/' if self.last[1] == b':' && self.word.len() > 2 => true,
            b'/' if self.last[1] == b'/' => matches!(self.last[0], b'(' | b'"' | b'\'' | b'='),
            b'?' if self.mailto => true,
            b'/' | b'?' | b'#' => !matches!(self.before_word, b'/' | b'_') && is_host(&self.word),
            _ => false,
        }
    }

    fn go_on(&self, mut url: Url, byte: u8) -> Option<Url> {
        if url.closer == Some(byte) {
            return self.shell.then_some(Url { closer: None, ..url });
        }
        let chinese_punctuation =
            matches!((self.last, byte), ([0xe3, 0x80], 0x80..=0x82) | ([0xef, 0xbc], 0x8c | 0x9b));
        let ends = match byte {
            _ if url.closer.is_some() => false,
            _ if self.shell && self.last[1] == b'\\' => false,
            b'"' | b'\'' if self.shell => return Some(Url { closer: Some(byte), ..url }),
            b' ' | b'\t' | b'\r' | b'"' | b'<' | b'>' => true,
            b',' | b';' | b'|' | b')' => !url.has_path,
            _ => chinese_punctuation,
        };
        url.has_path |= matches!(byte, b'?' | b'#') || (byte == b'/' && self.last[1] != b'/');
        (!ends).then_some(url)
    }

    /// Whether a placeholder here, with `after` following it, is part of a URL.
    pub fn in_url(&self, after: &[u8], complete: bool) -> Result<bool, Miss> {
        if self.url.is_some() {
            return Ok(true);
        }
        // `[NAME_1].example.com` carries the value to a name server.
        let host = after.iter().take(HOST).take_while(|byte| byte.is_ascii_alphanumeric() || b".-".contains(byte));
        let host: Vec<u8> = host.map(u8::to_ascii_lowercase).collect();
        if host.first().is_some_and(|&byte| byte != b'.') {
            return Ok(false);
        }
        if host.len() == after.len() && host.len() < HOST && !complete {
            return Err(Miss::Cut);
        }
        Ok(host.len() > 1 && is_host(&host[1..]))
    }

    /// Whether a mangled spelling here, with `next` following it, reads as ordinary code.
    pub fn reads_as_code(&self, form: Form, next: Option<u8>) -> bool {
        let previous = self.last[1];
        let attached = previous.is_ascii_alphanumeric() || b"_)]$!?.#@\\".contains(&previous);
        let quoted = matches!(previous, b'"' | b'\'') && next == Some(previous);
        let goes_on = next.is_some_and(|next| b"([{=;".contains(&next));
        match form {
            Form::Exact | Form::Distinct => false,
            Form::Square => attached || goes_on || (self.code && !quoted),
            Form::Other => attached || goes_on || self.code || self.shell || quoted || previous == b'(',
        }
    }
}

/// `example.com`, `www.example.museum`, `localhost:8080` or `10.0.0.1`.
fn is_host(word: &[u8]) -> bool {
    let mut parts = word.rsplit(|&byte| byte == b':');
    let (last, before) = (parts.next().unwrap_or_default(), parts.next());
    let name = before.filter(|_| last.iter().all(u8::is_ascii_digit)).unwrap_or(last);
    let name = name.strip_suffix(b".").unwrap_or(name);
    let labels = || name.rsplit(|&byte| byte == b'.');
    let named = labels().count() > 1 && DOMAINS.iter().any(|domain| labels().next() == Some(domain.as_bytes()));
    let numeric = labels().count() == 4 && labels().flatten().all(u8::is_ascii_digit);
    named || numeric || name == b"localhost" || name.starts_with(b"www.")
}
