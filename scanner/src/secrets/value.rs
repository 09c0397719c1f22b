//! Whether a value is a secret, or a placeholder, a reference or an identifier.

use super::lexicon::{self, Role};
use super::name::{NAME, Strength};
use super::randomness::{self, is_hexadecimal, is_random};
use super::style::{is_joined_passphrase, is_no_code, is_styled, is_technical, is_two_words_and_a_number};
use crate::bytes::{self, ALNUM, DIGIT, LETTER, LOWER, Set, TOKEN, WORD};
use crate::placeholder;

/// Where a value stands, from the place where a plain word is least likely to be a secret to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Form {
    /// Without quotes, where it could be an expression or the next word of a sentence.
    Code,
    /// In quotes, but only loosely tied to its name, as an argument is.
    Argument,
    /// Without quotes, alone with its name on a line.
    Line,
    Quoted,
    /// Where nothing but a literal can stand: in a variable, a flag or a connection string.
    Setting,
}

/// Types, constants, variables and the passwords that software ships with.
const ORDINARY: &str = "true false null none nil undefined empty blank unset string text bytes number integer boolean \
    object array unknown optional required disabled enabled default prompt input value values other result \
    config options params hashed hash encrypted plain plaintext incorrect missing failed expired accepted denied \
    postgres postgresql mysql mariadb redis mongo root admin guest test testing user username anonymous \
    include omit always never auto manual error success changed updated unchanged provided varchar char \
    callback function return await self this bcrypt argon scrypt files compat requisite sufficient \
    kennwort parola parool salasana heslo lozinka geslo adgangskode passord contrasenya";

static PLAIN_TOKEN: Set = TOKEN.with(b":%!@#$*^");

/// Whether `value` is a secret, given the name and the place that it has.
pub(crate) fn is_secret(value: &[u8], strength: Strength, form: Form) -> bool {
    let fits = match strength {
        Strength::Harmless | Strength::Unknown => false,
        Strength::Faint | Strength::Key | Strength::Hinted if is_alphabet(value) || is_file_name(value) => false,
        Strength::Faint => {
            value.len() >= if form >= Form::Quoted || randomness::has_both_cases(value) { 16 } else { 20 }
                && TOKEN.all(value)
                && is_token(value)
                && (!ends_in_digest(value) || form >= Form::Quoted && value.len() >= 20 && bytes::HEX.all(value))
        }
        Strength::Key => is_key(value),
        Strength::Hinted => is_key(value) || is_loose_password(value, form),
        Strength::Token if value.len() < 8 => false,
        Strength::Token | Strength::Secret => {
            value.len() >= 8 && (is_token(value) || is_chosen_secret(value, strength, form))
                || is_loose_password(value, form)
        }
        Strength::Password => value.len() >= 4 && (value.len() >= 12 && is_token(value) || is_password(value, form)),
    };
    let is_code = || form == Form::Code && is_expression(value) || form == Form::Line && is_generic_type(value);
    fits && !is_stand_in(value) && !is_location(value) && !is_code() && !is_public(value)
}

fn is_key(value: &[u8]) -> bool {
    value.len() >= 12 && is_token(value) && (value.len() >= 32 || PLAIN_TOKEN.all(value))
}

/// A value that has to speak for itself. In code, `Winter24` could be a variable.
fn is_loose_password(value: &[u8], form: Form) -> bool {
    let login =
        value.iter().position(|&byte| byte == b':').filter(|&end| form >= Form::Quoted && LOWER.all(&value[..end]));
    let value = login.map_or(value, |end| &value[end + 1..]);
    is_styled(value) && !is_constant_name(value) && (form > Form::Code || is_no_code(value))
}

/// As the keys of caches do.
fn ends_in_digest(value: &[u8]) -> bool {
    let start = bytes::HEX.start(value, value.len(), 128);
    is_hexadecimal(value) || value.len() - start >= 32 && b"-/.".contains(&bytes::before(value, start))
}

pub(super) fn is_file_name(value: &[u8]) -> bool {
    let stem = ALNUM.start(value, value.len(), 5).min(LOWER.start(value, value.len(), 7));
    bytes::before(value, stem) == b'.' && bytes::at(value, stem).is_ascii_lowercase()
}

/// A machine word in C, or the base64 of a public key in DER (elliptic, RSA) or SSH's format.
fn is_public(value: &[u8]) -> bool {
    static LITERAL: Set = bytes::HEX.with(b"ULul");
    const STARTS: [&[u8]; 8] =
        [b"MFkwEwYH", b"MHYwEAYH", b"MCowBQYD", b"MIIBIjAN", b"MIICIjAN", b"MIGfMA0G", b"AAAAB3Nza", b"AAAAC3Nza"];
    value.strip_prefix(b"0x").is_some_and(|digits| digits.len() <= 11 && LITERAL.all(digits))
        || STARTS.iter().any(|start| value.starts_with(start))
}

/// Generated text. The keys that frameworks generate may have the odd space.
fn is_token(value: &[u8]) -> bool {
    let spaces = value.iter().filter(|byte| !byte.is_ascii_graphic()).count();
    let is_generated = match spaces {
        0 => is_random(value) || has_random_part(value),
        _ => spaces * 16 <= value.len() && value.is_ascii() && randomness::score(value) >= value.len() as i32 * 3 / 4,
    };
    is_generated && !is_pattern(value) && !is_repeated(value)
}

/// `keykeykeykey`.
fn is_repeated(value: &[u8]) -> bool {
    value.len() >= 12 && (1..4).any(|period| value[period..].iter().zip(value).all(|(a, b)| a == b))
}

fn is_alphabet(value: &[u8]) -> bool {
    value.len() >= 26 && bytes::mentions(value, "abcdefghijklmnopqrstuvwxyz")
}

/// `Optional[str]`, `Option<String>` or `read(file)`.
fn is_generic_type(value: &[u8]) -> bool {
    let name = NAME.end(value, 0, 64);
    b"[<(".contains(&bytes::at(value, name)) && b"]>)?".contains(&value[value.len() - 1]) && !is_random(&value[..name])
}

/// As in `acme-production-x7Kq2mZp9LwT4vRb`.
fn has_random_part(value: &[u8]) -> bool {
    value.split(|&byte| !ALNUM.has(byte)).any(|part| part.len() >= 16 && is_random(part))
}

/// A regular expression, or a string that is mostly escapes.
fn is_pattern(value: &[u8]) -> bool {
    const PIECES: [&str; 10] = ["a-z", "0-9]", "(?", "[^", "\\s", "\\w", "\\d", ".*", "\\.", "\\("];
    let is_short_and_escaped = || value.len() < 32 && value.windows(2).any(|pair| matches!(pair, [b'\\', b'a'..=b'z']));
    value.iter().any(|byte| matches!(byte, b'[' | b'(' | b'\\'))
        && (is_short_and_escaped() || PIECES.iter().any(|piece| bytes::mentions(value, piece)))
}

/// A token or key that a person made up.
fn is_chosen_secret(value: &[u8], strength: Strength, form: Form) -> bool {
    if let spaces @ 1.. = value.iter().filter(|&&byte| byte == b' ').count() {
        return spaces >= 3 && strength == Strength::Secret && form >= Form::Quoted && is_passphrase(value);
    }
    if !value.is_ascii() || is_pattern(value) || is_chain(value) || is_technical(value) {
        return false;
    }
    let digits = value.iter().filter(|byte| byte.is_ascii_digit()).count();
    let is_mixed = digits > 0 && value.iter().any(u8::is_ascii_alphabetic);
    let is_made_up = strength == Strength::Secret;
    let is_odd = || randomness::score(value) >= 4;
    match form {
        _ if digits == value.len() => digits >= if form == Form::Code { 24 } else { 12 },
        Form::Code | Form::Argument => is_mixed && digits >= 3 && is_odd(),
        _ if is_constant_name(value) => false,
        _ if is_boast(value) || is_mixed && digits >= 3 => true,
        _ if value.len() >= 16 && LETTER.all(value) && is_odd() => true,
        Form::Setting => value.len() >= 10 && (is_made_up || is_mixed || LETTER.all(value)),
        _ if is_made_up => {
            let is_styled = !NAME.all(value) || is_mixed && randomness::has_both_cases(value);
            is_mixed && (is_styled || is_odd()) || is_styled && is_odd() || value.len() >= 14 && LOWER.all(value)
        }
        _ => is_mixed && is_odd(),
    }
}

/// People call their secrets secret, and no field is called that.
fn is_boast(value: &[u8]) -> bool {
    let secret = value.windows(6).position(|word| word.eq_ignore_ascii_case(b"secret")).unwrap_or(0);
    let lead = &value[..secret - usize::from(secret > 0 && !LETTER.has(value[secret - 1]))];
    ["super", "top", "very", "big", "ultra"].iter().any(|word| bytes::ends(lead, word))
}

fn is_password(value: &[u8], form: Form) -> bool {
    static PLAIN: Set = LETTER.with(b"_-. :/,'()?");
    let is_plain = |byte: &u8| PLAIN.has(*byte) || !byte.is_ascii();
    let letters = value.iter().filter(|&&byte| byte.is_ascii_alphabetic() || (0xc3..0xd8).contains(&byte)).count();
    if lexicon::is_among!(value, ORDINARY) || is_pattern(value) || is_constant_name(value) {
        return false;
    }
    // A type in GraphQL, a selector, or the rules of a form's field.
    if value.strip_suffix(b"!").is_some_and(|name| lexicon::is_among!(name, ORDINARY))
        || value.strip_prefix(b"#").is_some_and(|id| id.iter().all(is_plain) && is_about_secrets(id, Form::Code))
        || value.split(|&byte| byte == b'|').any(|rule| lexicon::is_among!(rule, "required nullable sometimes"))
    {
        return false;
    }
    // `user@` and the `next=` of `password= next=`.
    if value.starts_with(b"HTTP/") || matches!(value, [.., b'@' | b'=']) && LOWER.all(&value[..value.len() - 1]) {
        return false;
    }
    if form < Form::Quoted && is_technical(value) {
        return false;
    }
    if value.contains(&b' ') {
        return form >= Form::Quoted && is_passphrase(value);
    }
    if DIGIT.all(value) {
        return form >= Form::Line && value.len() >= 5;
    }
    if value.iter().all(is_plain) {
        let is_word = value.is_ascii() && letters >= 5 && ALNUM.has(value[0]) && ALNUM.has(value[value.len() - 1]);
        return match form {
            _ if !is_word || is_about_secrets(value, form) || is_chain(value) => false,
            Form::Setting | Form::Quoted => true,
            Form::Line => value.len() >= 6 && LOWER.all(value) || is_random(value) || is_joined_passphrase(value),
            Form::Code | Form::Argument => is_random(value) || is_joined_passphrase(value),
        };
    }
    let stem = &value[..DIGIT.start(value, value.len(), 1)];
    let is_variable =
        form < Form::Quoted && WORD.all(stem) && stem.iter().all(is_plain) && is_about_secrets(stem, form);
    letters >= 2 && value.len() >= if form >= Form::Quoted { 5 } else { 6 } && !is_variable && !is_chain(value)
}

/// Several words that are no label or message.
fn is_passphrase(value: &[u8]) -> bool {
    static PHRASE: Set = LOWER.with(b" 0123456789");
    const GRAMMAR: &str = "a an the is are was be to of for in on or and not no with must can has this that";
    let mut words = value.split(|&byte| byte == b' ');
    let is_prose = words.any(|word| word.is_empty() || lexicon::is_among!(word, GRAMMAR));
    let is_phrase = PHRASE.all(value) && value.len() >= 16 || value.is_ascii() && randomness::score(value) >= 6;
    is_phrase && value.len() <= 200 && !is_prose && !is_about_secrets(value, Form::Quoted)
}

/// Words such as `new-password` or `authToken` name a field or a variable.
fn is_about_secrets(value: &[u8], form: Form) -> bool {
    let mut words = lexicon::words(value);
    match form {
        Form::Setting => words.all(|(_, word)| lexicon::names_secrets(word)) && value.len() <= 10,
        _ => words.any(|(_, word)| lexicon::names_secrets(word)) && !is_boast(value) && !is_lazy(value),
    }
}

/// `rootpasswd` and `MyStrongPassword` are passwords, and `rootPassword` is a field.
fn is_lazy(value: &[u8]) -> bool {
    ["mysecret", "mystrong", "mysecure", "strongpass", "securepass"].iter().any(|start| bytes::begins(value, start))
        || LOWER.all(value) && (value.starts_with(b"root") || value.starts_with(b"admin"))
}

fn is_constant_name(value: &[u8]) -> bool {
    static CONSTANT: Set = DIGIT.with(b"ABCDEFGHIJKLMNOPQRSTUVWXYZ_");
    CONSTANT.all(value) && value.contains(&b'_') && !is_random(value)
}

/// `req.body.password`, a host or a file.
fn is_chain(value: &[u8]) -> bool {
    static LINK: Set = WORD.with(b"-$?!");
    let is_name =
        |part: &[u8]| LINK.all(part) && !DIGIT.has(bytes::at(part, 0)) && (part.len() < 8 || !is_random(part));
    value.contains(&b'.')
        && value.split(|&byte| byte == b'.').all(|part| !part.is_empty() && is_name(part))
        && (!is_two_words_and_a_number(value) || is_about_secrets(value, Form::Code))
}

fn is_expression(value: &[u8]) -> bool {
    if WORD.all(value) {
        return false;
    }
    let has_operator =
        value.windows(2).any(|pair| matches!(pair, b"||" | b"&&" | b"=>" | b"->" | b"::" | b"?." | b"??"));
    has_operator
        || b"!&*@~-:#".contains(&value[0]) && !is_random(value)
        || value.iter().any(|byte| b"([{<>,;".contains(byte))
        || value.contains(&b'?') && !value.iter().any(|byte| b"@#^".contains(byte))
        || value.trim_ascii_end().split(|&byte| byte == b'=').skip(1).any(|rest| !rest.is_empty())
            && value.len() < 32
            && randomness::score(value) < 24
        || value.split(|byte| b"+:|*".contains(byte)).any(is_chain)
}

/// A path, a URL or the name of a resource.
pub(crate) fn is_location(value: &[u8]) -> bool {
    static FOLDER: Set = LOWER.with(b"_-.");
    let is_folder = |part: &&[u8]| part.len() >= 3 && FOLDER.all(part);
    let folders = || value.split(|&byte| byte == b'/').filter(is_folder).count();
    match value {
        [b'.' | b'~', b'/', ..] | [b'.', b'.', b'/', ..] | [b'A'..=b'Z', b':', b'\\', ..] => true,
        [b'a' | b'u', b'r', b'n', b':', ..] | [b'i', b'd', b'_', b'r' | b'e', b's' | b'd' | b'c', ..] => true,
        // An address on a blockchain.
        [b'0', b'x', digits @ ..] if digits.len() == 40 => true,
        [b'/', ..] if folders() >= 1 || !is_random(value) => true,
        _ if !value.contains(&b'/') => false,
        _ => value[LOWER.end(value, 0, 16)..].starts_with(b"://") || folders() >= 2 + value.len() / 64,
    }
}

/// Whether `value` stands for a secret that is elsewhere, or that the reader is to fill in.
pub(crate) fn is_stand_in(value: &[u8]) -> bool {
    let is_marker = |word| lexicon::role(word) == Role::StandIn || lexicon::is_among!(word, "your here placeholder");
    let has_marker = || {
        bytes::begins(value, "your")
            || bytes::mentions(value, "fake")
            || lexicon::words(value).any(|(_, word)| is_marker(word))
    };
    is_reference(value) || is_masked(value) || !(is_random(value) || has_random_part(value)) && has_marker()
}

pub(crate) fn is_reference(value: &[u8]) -> bool {
    static VARIABLE: Set = WORD.with(b".:-$/");
    if ALNUM.all(value) {
        return false;
    }
    let opens = |pair: &[u8]| matches!(pair, b"${" | b"{{" | b"#{" | b"%{" | b"$(" | b"%(" | b"<%" | b"{%" | b"\\(");
    let is_template = value.windows(2).position(opens).is_some_and(|at| {
        at == 0 || value[at..].iter().any(|byte| b"})>".contains(byte)) && randomness::score(value) < 24
    });
    is_template
        || placeholder::occurs_in(value)
        || match value {
            [b'@', b'@', name @ .., b'@', b'@'] | [b'@', name @ .., b'@'] if is_constant_name(name) => true,
            [b'@', ..] if value.starts_with(b"@Microsoft.") => true,
            [b'$' | b'@', name @ ..] if VARIABLE.all(name) && !DIGIT.has(bytes::at(name, 0)) => {
                randomness::score(name) < 4 || is_constant_name(name)
            }
            [b'<', .., b'>'] | [b'[', .., b']'] | [b'%', .., b'%'] | [b'_', b'_', .., b'_', b'_'] => true,
            [b'{', inner @ .., b'}'] | [b'(', inner @ .., b')'] => !is_hexadecimal(inner),
            [b'%', b's' | b'v' | b'd' | b'r' | b'q', rest @ ..] => !ALNUM.has(bytes::at(rest, 0)),
            [b'E', b'N', b'C', b'[' | b'(', ..] => true,
            _ => value
                .split(|&byte| byte == b'{')
                .skip(1)
                .any(|rest| bytes::at(rest, VARIABLE.end(rest, 0, 64)) == b'}' && randomness::score(value) < 24),
        }
}

/// `****`, `sk-xxxxxxxx`, `abcd...`, or a vendor's documented example.
pub(crate) fn is_masked(value: &[u8]) -> bool {
    let value = &value[..value.len().min(256)];
    let has_three_alike = value.array_windows().fold(false, |found, [a, b, c]| found | (a == b) & (b == c));
    has_three_alike && is_crossed_out(value)
        || value.array_windows().any(|word| word == b"EXAMPLE" || word == b"REDACTE")
        || !value.is_ascii() && value.windows(3).any(|mark| mark == "…".as_bytes() || mark == "•".as_bytes())
}

fn is_crossed_out(value: &[u8]) -> bool {
    let mut crosses = 0;
    for run in value.chunk_by(|a, b| a == b).filter(|run| run.len() >= 3) {
        match run[0] {
            b'*' => return true,
            b'.' if value.len() < 40 || value.ends_with(b"...") => return true,
            b'x' | b'X' if run.len() >= 7 => return true,
            b'x' | b'X' | b'0' | b'#' => crosses += run.len(),
            _ if run.len() * 3 >= value.len() * 2 => return true,
            _ => {}
        }
    }
    crosses * 2 >= value.len()
}
