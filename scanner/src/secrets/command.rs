//! Passwords that only a program or a statement marks as such.

use std::ops::Range;

use super::lexicon::List;
use super::name::{NAME, Strength};
use super::value::{self, Form};
use super::{call, literal, nearby, style, url};
use crate::Validation;
use crate::bytes::{self, BLANK};
use crate::search::Search;

/// A short option that takes a password, whether its value is attached, and the programs that have it.
static OPTIONS: [(u8, bool, List); 6] = [
    (
        b'p',
        true,
        List::of("mysql mysqldump mysqladmin mysqlimport mysqlsh mariadb mariadb-dump sshpass 7z 7za rar unrar"),
    ),
    (
        b'p',
        false,
        List::of(
            "sshpass login mongo mongosh mongodump mongorestore mongoexport mongoimport cqlsh cypher-shell unlock-keychain create-keychain",
        ),
    ),
    (b'P', false, List::of("sqlcmd bcp osql isql mosquitto_pub mosquitto_sub ipmitool zip unzip")),
    (b'a', false, List::of("redis-cli valkey-cli redis-benchmark")),
    (b'w', false, List::of("ldapsearch ldapadd ldapmodify ldapdelete ldapwhoami ldappasswd")),
    (b'A', false, List::of("snmpwalk snmpget")),
];
static CURL: List = List::of("curl");
/// These put `%` or a comma between the user and the password.
static JOINERS: List = List::of("smbclient rpcclient lftp");

fn argument(search: &mut Search, at: usize) -> Range<usize> {
    let text = search.text;
    let bare = || literal::bare(text, at + literal::quote_length(text, at));
    literal::quoted(search, at).unwrap_or_else(bare)
}

/// The start of the command that goes on at `at`.
fn command(text: &[u8], at: usize) -> &[u8] {
    let before = &text[at.saturating_sub(200)..at];
    let ends_command = |pair: &[u8]| b"\n|;]".contains(&pair[1]) && pair[0] != b'\\' || pair == b"&&";
    &before[before.windows(2).rposition(ends_command).map_or(0, |index| index + 2)..]
}

/// Whether that command has one of `programs` among its words.
fn runs(text: &[u8], at: usize, programs: &List) -> bool {
    let words = command(text, at).split(|&byte| !NAME.has(byte)).filter(|word| word.len() >= 2);
    // `sshpass -p x ssh -p 22` has two programs.
    words.rev().take_while(|word| *word != b"ssh").any(|word| programs.has(word))
}

/// Tries the short option whose dash is at `at`.
pub(super) fn at_option(search: &mut Search, at: usize) {
    let (text, letter) = (search.text, bytes::at(search.text, at + 1));
    let start = BLANK.end(text, at + 2, 4).min(text.len());
    if letter.eq_ignore_ascii_case(&b'u') {
        return read_login(search, at, start);
    }
    let is_attached = start == at + 2;
    let applies = |(option, attached, programs): &(u8, bool, List)| {
        (*option, *attached) == (letter, is_attached) && runs(text, at, programs)
    };
    if b"-\n".contains(&bytes::at(text, start)) {
        return;
    }
    if OPTIONS.iter().any(applies) {
        let span = argument(search, start);
        let is_port = span.len() <= 5 && bytes::DIGIT.all(&text[span.clone()]);
        report(search, span, !is_port);
    } else if letter | 0x20 == b'p' && !is_attached && names_user(command(text, at)) {
        let span = argument(search, start);
        report(search, span.clone(), style::is_styled(&text[span.clone()]) || style::is_joined_passphrase(&text[span]));
    }
}

/// After `-u ann`, most programs take `-p` for a password.
fn names_user(command: &[u8]) -> bool {
    bytes::mentions(command, " -u ") || bytes::mentions(command, " --user")
}

/// Tries the `--user` at `at`.
pub(super) fn at_user(search: &mut Search, at: usize) {
    if matches!(search.text[at..], [b'-', b'-', b'u', b's', b'e', b'r', b' ' | b'=', ..]) {
        read_login(search, at, BLANK.end(search.text, at + 7, 4));
    }
}

/// Reads `user:password`, or the `token:` that some services take in its place.
fn read_login(search: &mut Search, option: usize, at: usize) {
    let (text, span) = (search.text, argument(search, at));
    let end = span.end + usize::from(bytes::at(text, span.end) == b':');
    let joins = |&index: &usize| text[index] == b':' || b"%,".contains(&text[index]) && runs(text, option, &JOINERS);
    let Some(colon) = (span.start..end).find(joins) else { return };
    let password = literal::quoted(search, colon + 1).filter(|_| span.start == at);
    let (user, password) = (span.start..colon, password.unwrap_or((colon + 1).min(span.end)..span.end));
    if password.len() <= 1 && value::is_secret(&text[user.clone()], Strength::Key, Form::Setting) {
        search.secret("credential", user, Validation::Context);
    } else if url::is_password(&text[user], &text[password.clone()]) {
        let stands_out = value::is_secret(&text[password.clone()], Strength::Password, Form::Code);
        report(search, password, stands_out || runs(text, option, &CURL));
    }
}

/// Tries the `login` whose second letter is at `at`: a call, or a label before a user and a password.
pub(super) fn after_login(search: &mut Search, at: usize) {
    let (text, end) = (search.text, at + 4);
    if bytes::before(text, at) | 0x20 == b'l' && !call::after_name(search, end) && b" :".contains(&bytes::at(text, end))
    {
        nearby::after_user(search, end);
    }
}

/// Tries `echo PASSWORD | PROGRAM`, where the `echo` ends at `end`.
pub(super) fn after_echo(search: &mut Search, end: usize) {
    const READERS: [&str; 8] = ["passw", "-with-token", "sudo -s", "login", "kinit", "cryptsetup", "--token", "unlock"];
    let text = search.text;
    if bytes::at(text, end) != b' ' {
        return;
    }
    let at = end + if text[end..].starts_with(b" -n ") { 4 } else { 1 };
    let mut span = argument(search, at);
    let pipe = span.end + literal::quote_length(text, span.end);
    span.start += text[span.clone()].iter().position(|&byte| byte == b':').map_or(0, |colon| colon + 1);
    let is_piped = text[pipe..].iter().zip(b" | ").all(|(byte, mark)| byte == mark);
    if is_piped && value::is_secret(&text[span.clone()], Strength::Password, Form::Argument) {
        let end = bytes::line_end(text, pipe, 200);
        search.read(span.start, end);
        // A placeholder names a password too.
        let program = text[pipe..end].split(|&byte| byte == b'[').next().unwrap_or_default();
        report(search, span, READERS.iter().any(|reader| bytes::mentions(program, reader)));
    }
}

/// Tries the end of SQL's `IDENTIFIED`, at `end`.
pub(super) fn after_identified(search: &mut Search, end: usize) {
    let text = search.text;
    let mut at = BLANK.end(text, end, 4);
    if bytes::begins(&text[at..], "with ") {
        at = BLANK.end(text, NAME.end(text, at + 5, 40), 4);
    }
    if !bytes::begins(&text[at..], "by ") {
        return;
    }
    at += if bytes::begins(&text[at..], "by password ") { 12 } else { 3 };
    let line = &text[bytes::line_start(text, end, 120)..end];
    if text[..end].ends_with(b"IDENTIFIED")
        || ["create user", "alter user", "grant "].iter().any(|verb| bytes::mentions(line, verb))
    {
        let span = argument(search, at);
        report(search, span, true);
    }
}

/// Tries `jdbc:oracle:thin:user/password@host`, whose user starts at `at`.
pub(super) fn at_oracle_login(search: &mut Search, at: usize) {
    let (text, slash) = (search.text, NAME.end(search.text, at, 64));
    let rest = literal::bare(text, slash);
    if let Some(length) = text[rest].iter().rposition(|&byte| byte == b'@').filter(|_| text[slash] == b'/') {
        report(search, slash + 1..slash + length, true);
    }
}

fn report(search: &mut Search, span: Range<usize>, applies: bool) {
    if applies && value::is_secret(&search.text[span.clone()], Strength::Password, Form::Setting) {
        search.value("password", span);
    }
}
