//! Generated tokens of no listed format, judged by their prefix and by the words before them.

use std::ops::Range;

use super::LONGEST;
use super::lexicon::{self, Role};
use super::name::{NAME, Strength, is_type_name};
use super::randomness::{self, has_both_cases, is_hexadecimal, is_random};
use super::value::{self, Form};
use crate::bytes::{self, ALNUM, LETTER, PADDING, RUN, Set};
use crate::search::Search;
use crate::{Level, Settings, Validation, placeholder};

/// How far back the words that describe a token may start.
const NEARBY: usize = 96;

/// Tries the run of token characters that starts at `start`.
pub(super) fn at_run(search: &mut Search, start: usize, is_digest: bool, settings: &Settings) {
    static STOP: Set = Set::of(b".");
    let text = search.text;
    let mut strength = labelled(text, start).unwrap_or_else(|| described(text, start));
    if strength <= Strength::Faint && strength != Strength::Harmless && is_next_item(search, start) {
        strength = Strength::Key;
    }
    if strength == Strength::Harmless || is_digest && strength == Strength::Unknown {
        return;
    }
    let mut end = RUN.end(text, start, LONGEST);
    while end < start + 512 && ["%2b", "%2f", "%3d"].iter().any(|escape| bytes::begins(&text[end..], escape)) {
        end = RUN.end(text, end + 3, 512);
    }
    let end = STOP.start(text, end, end - start);
    let padded = PADDING.end(text, end, 2);
    let is_padded = !ALNUM.has(bytes::at(text, padded)) && bytes::at(text, padded) != b'[';
    let span = start..if is_padded { padded } else { end };
    let token = &text[span.clone()];
    if token.len() < 16
        || b"(@".contains(&bytes::at(text, span.end))
        || value::is_file_name(token)
        || strength == Strength::Unknown && is_id(token)
    {
        return;
    }
    let strength = match strength {
        Strength::Faint if is_hexadecimal(token) && follows_vendor(text, start) => Strength::Key,
        Strength::Unknown if follows_key_id(text, start) => Strength::Faint,
        Strength::Unknown if token.len() >= 43 && is_private_member(&text[..start]) => Strength::Faint,
        Strength::Unknown if is_strong(token) && stands_alone(text, &span) && follows_mention(text, start) => {
            Strength::Faint
        }
        _ => strength,
    };
    let (rule, validation) = if value::is_secret(token, strength.min(Strength::Key), Form::Code) && is_random(token) {
        (strength.rule(), Validation::Context)
    } else if has_token_prefix(token) && !value::is_stand_in(token) {
        ("token", Validation::Context)
    } else if settings.level == Level::Aggressive && settings.high_entropy && is_high_entropy(text, &span) {
        ("high_entropy", Validation::Entropy)
    } else {
        return;
    };
    search.read(start, span.end);
    search.secret(rule, span, validation);
}

/// Whether the token at `start` follows a secret as its like in a list, as the rest of its string, or as the last of two
/// arguments.
fn is_next_item(search: &Search, start: usize) -> bool {
    static BETWEEN: Set = Set::of(b" \t\r\n\"',->+");
    let (text, last) = (search.text, &search.cursor.last_secret);
    if last.is_empty() || start < last.end || BETWEEN.start(text, start, 40) > last.end {
        return false;
    }
    let (gap, end) = (&text[last.end..start], RUN.end(text, start, 256));
    let is_alike = PADDING.end(text, end, 2) - start == last.len();
    is_alike && (gap.contains(&b',') || gap.ends_with(b"- ") || gap.contains(&b'>'))
        || matches!(gap, [b'"' | b'\'', joint @ .., b'"' | b'\''] if joint.contains(&b'+') || joint.starts_with(b"\n") || joint.starts_with(b"\r"))
        || gap.len() == 4 && matches!(text[end..], [b'"' | b'\'', b')', ..])
}

/// The few lines before `start`, from after any placeholder, so that a second pass sees no more than the first.
fn paragraph(text: &[u8], start: usize, most: usize) -> &[u8] {
    let lead = &text[start.saturating_sub(most)..start];
    let mut ends = memchr::memrchr_iter(b']', lead).map(|at| start - lead.len() + at);
    ends.find(|&end| placeholder::encloses(text, &(end..end + 1))).map_or(lead, |end| &text[end..start])
}

/// Whether the last few lines name a vendor or an API.
fn follows_vendor(text: &[u8], start: usize) -> bool {
    lexicon::words(paragraph(text, start, 160))
        .any(|(_, word)| lexicon::role(word) == Role::Vendor || word.eq_ignore_ascii_case(b"api"))
}

/// Whether this line or the one before speaks of a credential or a vendor, as a comment or a heading does.
fn follows_mention(text: &[u8], start: usize) -> bool {
    let lead = paragraph(text, start, NEARBY);
    let lead = &lead[memchr::memrchr_iter(b'\n', lead).nth(1).unwrap_or(0)..];
    // Any word turns up in base64, and what was said before another token was said of that one.
    let runs = lead.rsplit(|&byte| !bytes::BASE64.has(byte)).take_while(|run| run.len() < 24 || !is_random(run));
    let lead = &lead[lead.len().saturating_sub(runs.map(|run| run.len() + 1).sum())..];
    let mut words = lexicon::words(lead).map(|(_, word)| (word, lexicon::role(word))).peekable();
    while let Some((word, role)) = words.next() {
        match role {
            Role::Public | Role::Label if lexicon::is_among!(word, "public pub cert certificate signature") => break,
            Role::Vendor => return true,
            _ if role.is_keyword() && Strength::of_pair(words.peek().map(|pair| pair.1), role) >= Strength::Token => {
                return true;
            }
            _ if lexicon::is_among!(word, "jwt hmac fernet login") => return true,
            _ => {}
        }
    }
    false
}

/// Whether the token is a whole string or the end of a line.
fn stands_alone(text: &[u8], span: &Range<usize>) -> bool {
    matches!(
        (bytes::before(text, span.start), bytes::at(text, span.end)),
        (b'"' | b'\'' | b'`', b'"' | b'\'' | b'`' | b'\\')
            | (b' ' | b'\t' | b'\n' | b'=' | b'>', b' ' | b'\r' | b'\n' | b'<')
    )
}

/// Too random for any name, and no line of wrapped base64.
fn is_strong(token: &[u8]) -> bool {
    (20..=128).contains(&token.len())
        && !matches!(token.len(), 64 | 76 if token.iter().any(|byte| b"+/".contains(byte)))
        && !is_hexadecimal(token)
        && randomness::score(token) >= token.len() as i32
}

/// Whether a cloud's access key comes just before, as in the file that its console hands out.
fn follows_key_id(text: &[u8], start: usize) -> bool {
    static BETWEEN: Set = Set::of(b" \t\r\n,;:|\"'");
    let end = BETWEEN.start(text, start, 6);
    let id = &text[ALNUM.start(text, end, 40)..end];
    id.len() >= 20 && matches!(&id[..4], b"AKIA" | b"ASIA" | b"LTAI" | b"AKID")
}

/// Whether `lead` ends with the name of a private part of a JSON Web Key.
fn is_private_member(lead: &[u8]) -> bool {
    let name = lead.strip_suffix(b"\": \"").or(lead.strip_suffix(b"\":\"")).unwrap_or_default();
    let start = LETTER.start(name, name.len(), 2);
    bytes::before(name, start) == b'"' && lexicon::is_among!(&name[start..], "d k p q dp dq qi")
}

/// Digests and the ids of objects have prefixes too.
fn is_id(token: &[u8]) -> bool {
    const PREFIXES: &str = "sha msg toolu srvtoolu call req resp chatcmpl cmpl run file thread asst user org id pk pub cs \
        evt price acct cus sub txn batch msgbatch gen rs fc session trace";
    let word = LETTER.end(token, 0, 9);
    b"_-".contains(&bytes::at(token, bytes::DIGIT.end(token, word, 3))) && lexicon::is_among!(&token[..word], PREFIXES)
}

/// The strength of the name before `start`, if it ends with a label. That settles most tokens in logs and data.
#[inline]
fn labelled(text: &[u8], start: usize) -> Option<Strength> {
    static ASSIGNS: Set = Set::of(b"\"'\\=: ");
    let end = ASSIGNS.start(text, start, 6);
    let lead = &text[start.saturating_sub(NEARBY)..end];
    if Strength::is_published(lead) || is_type_name(text, end) {
        return Some(Strength::Harmless);
    }
    let mut words = lexicon::words(lead.last().is_some_and(|&byte| LETTER.has(byte)).then_some(lead)?);
    let (at, label) = words.next().filter(|(_, word)| lexicon::role(word) == Role::Label)?;
    let before = words.take_while(|_| NAME.has(bytes::before(lead, at))).map(|(_, word)| lexicon::role(word));
    Some(Strength::of_label(label, before))
}

/// What the words before `start` say: those on its line, or those of a name that ends the line before.
fn described(text: &[u8], start: usize) -> Strength {
    let floor = start.saturating_sub(NEARBY);
    let lead = &text[floor..start];
    let mut words = lexicon::words(lead);
    let (mut end, mut operators, mut distance, mut strength) = (lead.len(), 0, 0, Strength::Unknown);
    let mut has_vendor = false;
    while let Some((at, word)) = words.next().filter(|_| distance <= 4) {
        let gap = &lead[at + word.len()..end];
        let is_first = end == lead.len();
        end = at;
        operators += usize::from(gap.iter().any(|byte| b"=:".contains(byte)));
        let is_redacted = || gap.contains(&b']') && placeholder::encloses(text, &(floor + at..floor + at + 1));
        if operators > 1 || !is_bridge(gap, is_first) || is_redacted() {
            break;
        }
        match lexicon::role(word) {
            Role::Filler => {}
            // The letter of an escape.
            _ if word.len() == 1 && matches!(bytes::before(lead, at), b'\\' | b'0'..=b'9') && gap.len() <= 3 => {}
            Role::Label | Role::Public if distance == 0 => {
                return Strength::Harmless;
            }
            Role::Label => break,
            Role::Vendor if distance == 0 && (operators == 1 || gap.contains(&b'"')) => return Strength::Key,
            // `Acme.init("…")`
            Role::Vendor if distance == 1 && gap == b"." && matches!(lead, [.., b'(', b'"' | b'\'']) => {
                return Strength::Key;
            }
            Role::Vendor => has_vendor = true,
            // A path, and then its digest.
            _ if operators == 0 && gap == b" " && bytes::before(lead, NAME.start(lead, at, 24)) == b'/' => break,
            role if role.is_keyword() => {
                let before = words.clone().next().filter(|(from, word)| from + word.len() + 1 >= at);
                let is_one_name = before.is_some_and(|(from, word)| lead[from + word.len()..at] != *b" ");
                // In `acme key = …` the first word is no part of a sentence.
                let is_one_name = is_one_name || before.is_some_and(|(_, word)| may_be_vendor(word));
                let before = before.map(|(_, word)| lexicon::role(word));
                let before =
                    before.filter(|role| is_one_name || !matches!(role, Role::Unknown | Role::Filler | Role::Label));
                has_vendor |= before == Some(Role::Vendor);
                strength = match Strength::of_pair(before, role) {
                    near if distance == 0 => return near,
                    Strength::Token | Strength::Secret | Strength::Password => strength.max(Strength::Faint),
                    _ => strength,
                };
            }
            Role::Qualifier if is_first && gap.contains(&b'(') && word == b"Client" => strength = Strength::Faint,
            Role::Qualifier if is_first && operators == 1 && lexicon::is_among!(word, "api access sdk") => {
                let is_joined = b"_-.".contains(&bytes::before(lead, at));
                strength = if word == b"API" || word == b"api" && is_joined { Strength::Key } else { Strength::Faint };
            }
            Role::Unknown if is_first && operators == 1 && is_code_for_access(&lead[..at + word.len()]) => {
                return Strength::Faint;
            }
            Role::Qualifier if lexicon::is_among!(word, "api private login access") => {}
            _ => distance += 1,
        }
    }
    match (has_vendor, strength) {
        (true, Strength::Faint) => Strength::Key,
        (true, _) if distance <= operators => Strength::Faint,
        _ => strength,
    }
}

/// Whether the word before `key` could be anyone's name, and not an adjective or a term of computing.
fn may_be_vendor(word: &[u8]) -> bool {
    const USUAL: &str = "duplicate unknown foreign composite message document database storage record another \
        candidate current previous trusted without column metadata bundle config layout";
    word.len() >= 6
        && lexicon::role(word) == Role::Unknown
        && !(bytes::ends(word, "ing") || bytes::ends(word, "ed") || lexicon::is_among!(word, USUAL))
}

/// OAuth's `?code=`, or `access_code`.
fn is_code_for_access(lead: &[u8]) -> bool {
    ["?code", "&code", "access_code", "accesscode"].iter().any(|name| bytes::ends(lead, name))
}

static INDENT: Set = bytes::BLANK.with(b"\"'-");

/// Whether the words on both sides of `gap` speak of the same value.
fn is_bridge(gap: &[u8], touches_token: bool) -> bool {
    match gap.iter().position(|byte| b"\r\n".contains(byte)) {
        Some(end) => {
            let next_line = gap[end..].strip_prefix(b"\r").unwrap_or(&gap[end..]);
            touches_token
                && opens_value(&gap[..end])
                && matches!(next_line, [b'\n', b' ' | b'\t', rest @ ..] if INDENT.all(rest))
                || touches_token && gap[..end].trim_ascii() == b":" && next_line.len() == 1
        }
        None if touches_token => {
            !gap.iter().any(|byte| b";&#@".contains(byte))
                && gap.iter().filter(|byte| byte.is_ascii_digit()).count() <= 3
        }
        None => gap.len() <= 6 && !gap.iter().any(|byte| b",;&{}]/".contains(byte)),
    }
}

fn opens_value(line_end: &[u8]) -> bool {
    line_end.iter().any(|byte| b"=:(>".contains(byte)) && !line_end.iter().any(|byte| b",;)".contains(byte))
}

/// Vendors mark their tokens alike: a few short words, then a long random part.
fn has_token_prefix(token: &[u8]) -> bool {
    const SECRET: &str = "sk pat key token tok secret apikey sec";
    const LIKELY: &str = "api live test prod sandbox ak at rt access auth oauth";
    let (mut body, mut is_secret, mut is_likely) = (0, false, false);
    for _ in 0..3 {
        let end = ALNUM.end(token, body, 13);
        let word = &token[body..end];
        if !b"_-".contains(&bytes::at(token, end)) || !LETTER.has(bytes::at(word, 0)) || has_both_cases(word) {
            break;
        }
        is_secret |= lexicon::is_among!(word, SECRET);
        is_likely |= lexicon::is_among!(word, LIKELY);
        body = end + 1;
    }
    let rest = &token[body..];
    let unbroken = if body < 3 { 0 } else { rest.split(|&byte| !ALNUM.has(byte)).map(<[u8]>::len).max().unwrap_or(0) };
    let is_generated = || has_both_cases(rest) && randomness::score(rest) >= rest.len().min(128) as i32;
    match unbroken {
        _ if rest.contains(&b'/') || rest.len() > 256 => false,
        20.. if is_secret => is_random(rest),
        20.. if is_likely => has_both_cases(rest) && is_random(rest),
        28.. => rest.len() >= 32 && bytes::LOWER.has(token[0]) && is_generated(),
        _ => is_secret && rest.len() >= 32 && is_hexadecimal(rest),
    }
}

/// Digests, ids, certificates and embedded files look random too, and are left alone.
fn is_high_entropy(text: &[u8], span: &Range<usize>) -> bool {
    let token = &text[span.clone()];
    let line_before = span.start.saturating_sub(if text[..span.start].ends_with(b"\r\n") { 2 } else { 1 });
    let is_wrapped = bytes::before(text, span.start) == b'\n'
        && [token.len(), line_before - bytes::BASE64.start(text, line_before, 80)]
            .iter()
            .any(|width| matches!(width, 64 | 76));
    (20..=256).contains(&token.len())
        && has_both_cases(token)
        && randomness::score(token) >= (token.len().min(128) as i32 * 5 / 4).max(30)
        && placeholder::length(&text[span.end..]).is_none()
        && !(is_wrapped || is_hexadecimal(token) || token.starts_with(b"AAAA"))
        && !(text[..span.start].ends_with(b"base64,") || text[..span.start].ends_with(b"h1:"))
        && !(value::is_location(token) || value::is_stand_in(token))
}
