//! Values that a name marks as secret, in configuration, code, flags, headers, SQL and markup.

use std::ops::Range;

use super::literal::{self, quote_length};
use super::name::{NAME, Strength, is_type_name};
use super::tie::{self, Tie, opening_quote, tie};
use super::value::{self, Form};
use super::{byte_list, call, encoded, lexicon, nearby, phrase, randomness, style, table};
use crate::Validation;
use crate::bytes::{self, BLANK, LETTER, LOWER, Set, URL_SAFE, WORD};
use crate::search::Search;

/// Tries the name that has a keyword at `at`.
pub(super) fn at_keyword(search: &mut Search, at: usize) {
    let text = search.text;
    let end = URL_SAFE.end(text, at, 64);
    search.cursor.value_end = end;
    let is_key_or_token = matches!(text[end - 1] | 0x20, b'y' | b'n');
    if is_key_or_token && is_everyday(&text[end..]) {
        return;
    }
    if call::after_name(search, end) {
        return;
    }
    if bytes::at(text, end) == b'/' {
        return read_path(search, at..end);
    }
    let (name, found) = (|| name_start(text, at)..end, search.found.len());
    if text[end - 1] | 0x20 == b'y' && matches!(text[end..], [b'[' | b':', ..] | [b' ', b'=', ..]) {
        byte_list::after_name(search, name());
    }
    if search.found.len() == found {
        read_tied(search, at, end);
    }
    if search.found.len() == found
        && let Some(start) = phrase::value_start(text, end)
    {
        read_phrase(search, Strength::of(&text[name()]), start);
    }
    if search.found.len() == found && !is_key_or_token {
        nearby::after_name(search, name());
    }
    table::at_name(search, at..end);
}

/// Tries the value at `start`, which a few words part from its name.
fn read_phrase(search: &mut Search, strength: Strength, start: usize) {
    if strength < Strength::Token {
        return;
    }
    let text = search.text;
    let span = literal::quoted(search, start).unwrap_or_else(|| literal::bare(text, start));
    search.read(start, span.end);
    let (strength, form) = match strength {
        Strength::Password if text[span.clone()].contains(&b' ') => (strength, Form::Quoted),
        Strength::Password if randomness::is_random(&text[span.clone()]) => (strength, Form::Line),
        Strength::Password | Strength::Secret => (Strength::Hinted, Form::Line),
        _ => (Strength::Faint, Form::Line),
    };
    judge(search, span, strength, form, false);
}

/// Tries what follows `/key/` or `/token/` in a URL. Digests and UUIDs there are ids.
fn read_path(search: &mut Search, name: Range<usize>) {
    let text = search.text;
    let span = name.end + 1..URL_SAFE.end(text, name.end + 1, 128);
    let value = &text[span.clone()];
    if value.len() >= 20
        && text[LETTER.start(text, name.start, 3).saturating_sub(1)] == b'/'
        && lexicon::is_among!(&text[name], "key token secret")
        && randomness::has_both_cases(value)
        && bytes::at(text, span.end) != b'.'
    {
        judge(search, span, Strength::Faint, Form::Code, false);
    }
}

/// Tries the value that an operator or markup ties to the name with a keyword at `at`, which ends at `end`.
fn read_tied(search: &mut Search, at: usize, end: usize) {
    let text = search.text;
    let is_attribute = |value| text[NAME.end(text, value, 24)..].starts_with(b"=\"");
    let near = tie(text, end).filter(|&(tie, value)| tie != Tie::Space || !is_attribute(value));
    let may_go_on = || matches!(bytes::at(text, end), b'<' | b'>' | b'"' | b':' | b' ' | b'=' | b'(');
    let Some((tie, value)) = near.or_else(|| may_go_on().then(|| tie::distant(search, name_start(text, at), end))?)
    else {
        return;
    };
    let name = name_start(text, at)..end;
    if text[end] == b':' && value == end + 1 && bytes::before(text, name.start) == b':' {
        // A part of a resource's name, as in `arn:…:secret:db`.
        return;
    }
    if is_type_name(text, end) {
        return;
    }
    if tie == Tie::Space && matches!(text[..name.start], [.., b'a'..=b'z', b'/']) {
        // A path, and then its digest.
        return;
    }
    let is_powershell = bytes::ends(&text[name.clone()], "-securestring");
    let value = value + if is_powershell && bytes::begins(&text[value..], "-string ") { 8 } else { 0 };
    let mut strength = if is_powershell { Strength::Password } else { Strength::of(&text[name.clone()]) };
    if strength == Strength::Faint && bytes::before(text, name.start) == b' ' {
        // `API key: …`
        let phrase = Strength::of(&text[LETTER.start(text, name.start - 1, 16)..end]);
        strength = if phrase == Strength::Key { strength } else { phrase };
    }
    let is_query = tie == Tie::Equals && b"?&".contains(&bytes::before(text, name.start));
    if bytes::ends(&text[name.clone()], "mnemonic") {
        return read_recovery_phrase(search, value);
    }
    if is_query && text[..name.start].ends_with(b".svg?") {
        // A badge's token is there to be published.
        return;
    }
    if strength == Strength::Faint && (is_query || tie == Tie::Equals && is_variable(&text[name.clone()]))
        || is_query && bytes::ends(&text[name.clone()], "signature")
    {
        strength = Strength::Key;
    }
    if &text[name.clone()] == b"PASS" && tie != Tie::Equals && quote_length(text, value) == 0 {
        // The verdict on a test, and then its name.
        return;
    }
    if text[name.clone()].starts_with(b"--no-") {
        return;
    }
    if &text[name.clone()] == b"--secret" {
        // Most programs take the name of one here.
        strength = Strength::Hinted;
    }
    if tie == Tie::Loose {
        strength = strength.min(Strength::Hinted);
    }
    // `setPassword("…")` takes one, and `checkPassword("…")` or `splitPassword("…")` may not.
    if text[end] == b'(' && strength == Strength::Password && !is_setter(&text[name.clone()]) {
        strength = Strength::Token;
    }
    if strength > Strength::Unknown {
        read(search, name, strength, tie, value);
    }
}

/// A quick look for what follows most keys and tokens: the next word of a sentence, or a short word in JSON.
#[inline]
fn is_everyday(rest: &[u8]) -> bool {
    match rest {
        [b'"', b':', b'"', value @ ..] => bytes::at(value, LOWER.end(value, 0, 10)) == b'"',
        [b' ', word @ ..] => matches!(word.get(LOWER.end(word, 0, 9)), Some(b' ' | b'\n')) && !may_link(word),
        _ => false,
    }
}

/// Whether `text` starts with a word that may lead from a name to its value, as in `token is …` or `token string = …`.
fn may_link(text: &[u8]) -> bool {
    lexicon::is_among!(&text[..LETTER.end(text, 0, 9)], "is was to as string bearer basic") || text.starts_with(b" ")
}

/// A wallet's phrase has a dozen words or more, unlike the mnemonic of an instruction.
fn read_recovery_phrase(search: &mut Search, at: usize) {
    static PHRASE: Set = LOWER.with(b" ");
    let (text, start) = (search.text, at + quote_length(search.text, at));
    let end = PHRASE.end(text, start, 240);
    search.read(start, end);
    let phrase = text[start..end].trim_ascii_end();
    let mut words = phrase.split(|&byte| byte == b' ');
    if words.clone().count() >= 12 && words.all(|word| (3..=8).contains(&word.len())) {
        search.secret("recovery_phrase", start..start + phrase.len(), Validation::Context);
    }
}

fn is_setter(name: &[u8]) -> bool {
    let method = &name[WORD.start(name, name.len(), 64)..];
    ["set", "with", "pass"].iter().any(|verb| bytes::begins(method, verb))
}

/// Tries the `value` at `at`, which may belong to a `name` or `key` before it, as in XML and Kubernetes.
pub(super) fn at_value(search: &mut Search, at: usize) {
    static BETWEEN: Set = BLANK.with(b"\r\n\"'\\,<>/");
    let text = search.text;
    if let [b'"', b':', number @ ..] = &text[at + 5..]
        && b",}".contains(&bytes::at(number, bytes::DIGIT.end(number, 0, 4)))
    {
        return;
    }
    let Some((tie @ (Tie::Equals | Tie::Operator | Tie::Element), value)) = tie(text, at + 5) else { return };
    let word = LETTER.start(text, at, 12);
    let word = word - if text[..word].ends_with(b"android:") { 8 } else { 0 };
    let mut end = BETWEEN.start(text, word, 64);
    if text[..end].ends_with(b"</name") {
        end -= 6;
    }
    let start = NAME.start(text, end, 64);
    static LEAD: Set = BLANK.with(b"\"'\\=:>");
    let label = &text[..LEAD.start(text, start, 8)];
    if label.len() < start && ["name", "key", "type", "id"].iter().any(|word| bytes::ends(label, word)) {
        let strength = Strength::of(&text[start..end]);
        if strength > Strength::Unknown {
            read(search, word..at + 5, strength, tie, value);
        }
    }
}

/// Tries a word of another language for a password, key or token at `name`.
pub(super) fn at_foreign(search: &mut Search, name: Range<usize>, strength: Strength) {
    let text = search.text;
    let mut end = name.end;
    if text[end..].starts_with("是".as_bytes()) || text[end..].starts_with("为".as_bytes()) {
        end += 3;
    }
    if (0xe0..0xef).contains(&bytes::at(text, end)) {
        return;
    }
    let (tie, value) = tie(text, end).unwrap_or((Tie::Space, end));
    read(search, name, strength, tie, value);
}

fn name_start(text: &[u8], at: usize) -> usize {
    let start = NAME.start(text, at, 64);
    start + usize::from(start < at && bytes::before(text, start) == b'\\' && b"nrt".contains(&text[start]))
}

fn read(search: &mut Search, name: Range<usize>, strength: Strength, tie: Tie, at: usize) {
    let text = search.text;
    let quote = match quote_length(text, at) {
        0 if tie == Tie::Element || tie == Tie::NextLine || tie == Tie::Equals && is_setting(text, &name) => None,
        0 => opening_quote(text, at),
        _ if matches!(tie, Tie::Argument | Tie::Loose | Tie::NextLine)
            || tie == Tie::Space && !is_literal_place(text, &name) =>
        {
            Some((at, Form::Argument))
        }
        _ => Some((at, Form::Quoted)),
    };
    let Some((quote, form)) = quote else { return read_bare(search, name, strength, tie, at) };
    // In `"password: " + name + "…"` the quote closes the string that the name is in.
    let inside = quote + quote_length(text, quote);
    if b" ,);".contains(&bytes::at(text, inside)) {
        return;
    }
    match literal::quoted(search, quote) {
        Some(span) if matches!(&text[span.clone()], [b'+' | b'.', .., b'+' | b'.' | b' ']) => {}
        Some(span) => {
            let start = after_scheme(text, span.start).filter(|&start| start < span.end);
            // In `user, password = "…", "…"` the second string is the one.
            let is_tuple =
                tie == Tie::Operator && text[..name.start].ends_with(b", ") && text[name.end..].starts_with(b" = ");
            if is_tuple
                && text[span.end + 1..].starts_with(b", ")
                && let Some(second) = literal::quoted(search, span.end + 3)
            {
                judge(search, second, strength, form, false);
            }
            let form = if tie == Tie::Equals && form == Form::Quoted && is_variable(&text[name]) {
                Form::Setting
            } else {
                form
            };
            judge(search, start.unwrap_or(span.start)..span.end, strength, form, start.is_some());
        }
        None => judge(search, literal::bare(text, inside), strength, Form::Code, false),
    }
}

fn read_bare(search: &mut Search, name: Range<usize>, strength: Strength, tie: Tie, mut at: usize) {
    let text = search.text;
    if let Some(start) = after_scheme(text, at) {
        return judge(search, literal::bare(text, start), strength, Form::Code, true);
    }
    if tie == Tie::Space {
        let verb = LETTER.end(text, at, 4);
        if lexicon::is_among!(&text[at..verb], "is was to as") && b" :".contains(&bytes::at(text, verb)) {
            at = BLANK.end(text, verb + 1, 2);
            at += quote_length(text, at.min(text.len()));
        }
    } else if text[at..].starts_with(b"<![CDATA[") {
        at += 9;
    } else if tie == Tie::Element && bytes::at(text, at) == b'<' {
        return;
    }
    let mut span = literal::bare(text, at.min(text.len()));
    if let [b'{', inner @ .., b'}'] = &text[span.clone()]
        && (inner.contains(&b';') || bytes::before(text, name.start) == b';' && style::is_styled(inner))
    {
        // ODBC's way to quote.
        span = span.start + 1..span.end - 1;
    }
    if span.len() < 4 {
        return;
    }
    let is_flag = text[name.start] == b'-';
    let form = match tie {
        Tie::Element if text[span.end..].starts_with(b"</") || text[span.end..].starts_with(b"]]>") => Form::Quoted,
        Tie::NextLine
            if value::is_secret(&text[span.clone()], strength, Form::Code) && literal::ends_line(search, &span) =>
        {
            Form::Code
        }
        Tie::Element | Tie::NextLine => return,
        // A filter in a template, and no cell of a table.
        Tie::Space if text[name.end..at].contains(&b'|') && text[name.clone()].contains(&b'.') => return,
        Tie::Equals if is_setting(text, &name) => Form::Setting,
        Tie::Space
            if strength == Strength::Password
                && bytes::mentions(&text[name.start.saturating_sub(64)..name.start], "login ") =>
        {
            if literal::ends_line(search, &span) { Form::Line } else { Form::Code }
        }
        Tie::Space if !is_flag && !is_directive(text, &name) => Form::Code,
        _ if is_flag && style::is_styled(&text[span.clone()]) => Form::Line,
        _ if (is_flag || literal::starts_line(text, name.start)) && literal::ends_line(search, &span) => Form::Line,
        _ => Form::Code,
    };
    // With spaces around `=`, or in a call that is spread over lines, a lone word is a variable.
    let is_code = text[name.end..at].contains(&b'=') && tie != Tie::Equals || text[span.clone()].ends_with(b")");
    let form = if form == Form::Line && is_code && !is_ini_password(&text[span.clone()]) { Form::Code } else { form };
    if form == Form::Setting && literal::starts_line(text, name.start) && bytes::at(text, span.end) == b'.' {
        span.end += 1;
    }
    judge(search, span, strength, form, false);
}

/// Whether `name` starts a line as in netrc or `redis.conf`, and not as a sentence or an item of a list does.
fn is_directive(text: &[u8], name: &Range<usize>) -> bool {
    text[name.start].is_ascii_lowercase() && bytes::before(text, BLANK.start(text, name.start, 64)) == b'\n'
}

/// Digits alone, or marks that no expression has.
fn is_ini_password(value: &[u8]) -> bool {
    bytes::DIGIT.all(value) || value[1..].iter().any(|byte| b"@#$^".contains(byte)) && !value.ends_with(b")")
}

fn is_variable(name: &[u8]) -> bool {
    !name.iter().any(u8::is_ascii_lowercase)
}

/// Whether `name=` is a variable, a flag, a property, or a field of a query or a connection string.
fn is_setting(text: &[u8], name: &Range<usize>) -> bool {
    let is_field = || {
        let is_capitalised = text[name.start].is_ascii_uppercase();
        matches!(text[..name.start], [.., b';'] if is_capitalised)
            || matches!(text[..name.start], [.., byte, b'?' | b'&'] if byte != b'&' && byte != b' ')
                && WORD.all(&text[name.clone()])
                && text[name.start.saturating_sub(200)..name.start]
                    .iter()
                    .rev()
                    .take_while(|&&byte| byte > b' ')
                    .any(|&byte| byte == b'/')
    };
    let name_text = &text[name.clone()];
    let is_property = bytes::before(text, name.start) == b'\n' && !name_text.starts_with(b"self.");
    name_text[0] == b'-' || is_variable(name_text) && !name_text.contains(&b'.') || is_property || is_field()
}

/// Whether a string after `name` and a space is its value: in SQL, or after a flag.
fn is_literal_place(text: &[u8], name: &Range<usize>) -> bool {
    let line = &text[bytes::line_start(text, name.start, 80)..name.start];
    text[name.start] == b'-'
        || is_directive(text, name)
        || bytes::ends(&text[name.clone()], "securestring")
        || ["create ", "alter ", "#define ", "env "].iter().any(|verb| bytes::mentions(line, verb))
}

/// Where the credential starts in `Bearer …` and the like.
fn after_scheme(text: &[u8], at: usize) -> Option<usize> {
    const SCHEMES: &str = "bearer basic token bot apikey api-key key oauth ssws splunk negotiate ntlm jwt sso-key \
        client-id accesskey api-token";
    let end = URL_SAFE.end(text, at, 12);
    (bytes::at(text, end) == b' ' && lexicon::is_among!(&text[at..end], SCHEMES)).then_some(end + 1)
}

fn judge(search: &mut Search, mut span: Range<usize>, strength: Strength, form: Form, has_scheme: bool) {
    let text = search.text;
    let value = &text[span.clone()];
    let is_secret = match has_scheme {
        true => value::is_secret(value, Strength::Token, Form::Line) || encoded::basic_password(value).is_some(),
        false => value::is_secret(value, strength, form),
    };
    if is_secret {
        span.end = literal::rest(text, &span);
        // What looks like a value may yet turn out to be a type, as in `token: Token2 = "…"`.
        let assigns = text[span.end..].iter().zip(b" = ").take_while(|(byte, mark)| byte == mark).count();
        search.read(span.start, span.end + assigns);
        search.value(if has_scheme { "auth_header" } else { strength.rule() }, span);
    } else if form != Form::Quoted && span.len() == literal::SAMPLE {
        // `key=key=key=…` would be read over and over. A name at the end may still have a value in quotes.
        search.cursor.value_end = span.end - 64;
    }
}
