//! Reads one placeholder, as Cordon writes it or as a model has mangled it.

use std::fmt;

/// No spelling is longer, which bounds what a stream holds back.
const LONGEST: usize = 112;
const BUILT_IN: [&str; 10] = ["TERM", "IDCARD", "BANKCARD", "IBAN", "SSN", "PHONE", "EMAIL", "ORG", "ADDR", "NAME"];
const BRACKETS: [(&str, &str); 6] = [("[", "]"), ("［", "］"), ("【", "】"), ("(", ")"), ("{", "}"), ("<", ">")];
/// So many of `BRACKETS`, from the first, are square.
const SQUARE: usize = 3;

/// A placeholder, however it was spelt. `Display` gives the spelling that Cordon writes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Placeholder {
    /// `[EMAIL_1]`
    Numbered { label: String, number: u64 },
    /// `[[PII_EMAIL_3f9a2c1d]]`
    Stable { label: String, id: String },
    /// `[SECRET:aws_access_key:7Q2F9KXM]`
    Secret { rule: String, id: String },
}

impl Placeholder {
    pub fn is_secret(&self) -> bool {
        matches!(self, Self::Secret { .. })
    }

    /// False for `[STEP_1]`, which is a placeholder only if a custom pattern's label and the vault make it one.
    pub fn is_built_in(&self) -> bool {
        match self {
            Self::Numbered { label, .. } => BUILT_IN.contains(&label.as_str()),
            _ => true,
        }
    }
}

impl fmt::Display for Placeholder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Numbered { label, number } => write!(f, "[{label}_{number}]"),
            Self::Stable { label, id } => write!(f, "[[PII_{label}_{id}]]"),
            Self::Secret { rule, id } => write!(f, "[SECRET:{rule}:{id}]"),
        }
    }
}

/// How far a spelling is from Cordon's own, and so how much its surroundings must speak for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Form {
    Exact,
    /// Changed, but like nothing else: `\[EMAIL\_1\]`, `【EMAIL_1】`, `[PII_EMAIL_3f9a2c1d]`.
    Distinct,
    /// Could be a list or an index: `[ email - 1 ]`, `[[EMAIL_1]]`.
    Square,
    /// Could be a call, a template or a type: `(EMAIL_1)`, `{EMAIL_1}`, `<EMAIL_1>`.
    Other,
}

pub(super) struct Spelling {
    pub placeholder: Placeholder,
    pub length: usize,
    pub form: Form,
}

pub(super) enum Miss {
    No,
    /// The text ends where a placeholder could still go on.
    Cut,
}

/// Whether a spelling can start with this byte.
pub(super) fn can_open(byte: u8) -> bool {
    matches!(byte, b'[' | b'(' | b'{' | b'<' | b'\\' | 0xef | 0xe3)
}

struct Cursor<'a> {
    text: &'a [u8],
    at: usize,
    complete: bool,
}

impl<'a> Cursor<'a> {
    fn take(&mut self, token: &str) -> Result<bool, Miss> {
        let rest = &self.text[self.at..];
        if rest.starts_with(token.as_bytes()) {
            self.at += token.len();
            return Ok(true);
        }
        if !self.complete && token.as_bytes().starts_with(rest) { Err(Miss::Cut) } else { Ok(false) }
    }

    /// Takes `token` with the escape before it, or nothing.
    fn take_escaped(&mut self, escape: &str, token: &str) -> Result<bool, Miss> {
        let start = self.at;
        let taken = self.take(escape)? && self.take(token)?;
        self.at = if taken { self.at } else { start };
        Ok(taken)
    }

    fn run(&mut self, wanted: impl Fn(u8) -> bool) -> Result<&'a [u8], Miss> {
        let rest = &self.text[self.at..];
        let length = rest.iter().take_while(|&&byte| wanted(byte)).count();
        self.at += length;
        if length == rest.len() && !self.complete { Err(Miss::Cut) } else { Ok(&rest[..length]) }
    }
}

/// The placeholder that `text` starts with. `escape` is how the text writes one backslash; `complete` says that
/// nothing follows `text`.
pub(super) fn read(text: &[u8], escape: &str, complete: bool) -> Result<Spelling, Miss> {
    let complete = complete || text.len() >= LONGEST;
    let mut cursor = Cursor { text: &text[..text.len().min(LONGEST)], at: 0, complete };
    let escaped = text[0] == b'\\';
    let escape_of_brackets = if escaped { escape } else { "" };
    let mut bracket = 0;
    while !cursor.take_escaped(escape_of_brackets, BRACKETS.get(bracket).ok_or(Miss::No)?.0)? {
        bracket += 1;
    }
    let (open, close) = BRACKETS[bracket];
    let doubled = matches!(open, "[" | "{") && cursor.take_escaped(escape_of_brackets, open)?;

    let mut words = [&b""[..]; 12];
    let (mut count, mut colons) = (0, 0);
    cursor.run(|byte| byte == b' ')?;
    loop {
        let word = cursor.run(|byte| byte.is_ascii_alphanumeric())?;
        if word.is_empty() || (count == 0 && word[0].is_ascii_digit()) {
            return Err(Miss::No);
        }
        *words.get_mut(count).ok_or(Miss::No)? = word;
        count += 1;
        let spaced = !cursor.run(|byte| byte == b' ')?.is_empty();
        if cursor.take_escaped(escape_of_brackets, close)? {
            break;
        }
        if cursor.take(":")? || cursor.take("：")? {
            colons += 1;
        } else if !(cursor.take("_")? || cursor.take("-")? || cursor.take_escaped(escape, "_")? || spaced) {
            return Err(Miss::No);
        }
        cursor.run(|byte| byte == b' ')?;
    }
    if doubled && !cursor.take_escaped(escape_of_brackets, close)? {
        return Err(Miss::No);
    }

    let written = &text[..cursor.at];
    let mut placeholder = name(&words[..count], colons).ok_or(Miss::No)?;
    if let Placeholder::Secret { rule, .. } = &mut placeholder {
        // A custom rule's name can have capitals and hyphens, which are then its exact spelling.
        let between_colons = written.split(|&byte| byte == b':').nth(1).and_then(|part| str::from_utf8(part).ok());
        if let Some(part) =
            between_colons.filter(|part| written.starts_with(b"[SECRET:") && !part.contains([' ', '\\']))
        {
            part.clone_into(rule);
        }
    }
    let numbered = matches!(placeholder, Placeholder::Numbered { .. });
    let form = if placeholder.to_string().as_bytes() == written {
        Form::Exact
    } else if !numbered {
        // `[[SECRET:…]]` is an exact placeholder in the text's own brackets; `f(PII_EMAIL_3f9a2c1d)` is a call.
        if doubled && placeholder.is_secret() {
            return Err(Miss::No);
        }
        if bracket < SQUARE || colons > 0 { Form::Distinct } else { Form::Other }
    } else if bracket >= SQUARE {
        // `(name 1)` and `{term-1}` are ordinary prose and templates.
        let capitals = !written.iter().any(u8::is_ascii_lowercase) || open == "<";
        if !(capitals && written.contains(&b'_')) {
            return Err(Miss::No);
        }
        Form::Other
    } else if bracket > 0 || written.contains(&b'\\') {
        Form::Distinct
    } else {
        Form::Square
    };
    Ok(Spelling { placeholder, length: cursor.at, form })
}

fn name(words: &[&[u8]], colons: usize) -> Option<Placeholder> {
    let join = |words: &[&[u8]]| String::from_utf8_lossy(&words.join(&b'_')).into_owned();
    match words {
        [first, rule @ .., id] if colons == 2 && !rule.is_empty() && first.eq_ignore_ascii_case(b"SECRET") => {
            Some(Placeholder::Secret { rule: join(rule).to_lowercase(), id: join(&[id]).to_uppercase() })
        }
        _ if colons > 0 => None,
        [first, label @ .., id]
            if first.eq_ignore_ascii_case(b"PII")
                && !label.is_empty()
                && id.len() >= 8
                && id.iter().all(u8::is_ascii_hexdigit) =>
        {
            Some(Placeholder::Stable { label: join(label).to_uppercase(), id: join(&[id]).to_lowercase() })
        }
        [label @ .., number] if !label.is_empty() => {
            let number = str::from_utf8(number).ok()?.parse().ok()?;
            Some(Placeholder::Numbered { label: join(label).to_uppercase(), number })
        }
        _ => None,
    }
}
