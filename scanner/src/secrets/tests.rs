use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::testing::{Generator, redact, redact_with, stream};
use crate::{Allowlist, Category, Level, Pattern, Pause, Scanner, Settings};

/// Expands a case: `{a20}` is that many letters and digits, `{h32}` hexadecimal, `{uuid}` a UUID, `{pw}` a password.
fn expand(case: &str, random: &mut Generator) -> String {
    let generate = |kind: &str| match (kind, kind.get(1..).and_then(|length| length.parse().ok())) {
        ("pw", _) => format!("Winter{}!x", 10 + random.below(90)),
        ("uuid", _) => [8, 4, 4, 4, 12].map(|length| random.hexadecimal(length)).join("-"),
        ("github", _) => random.github_token(),
        (_, Some(length)) if kind.starts_with('a') => random.alphanumeric(length),
        (_, Some(length)) if kind.starts_with('u') => random.alphanumeric(length).to_uppercase(),
        (_, Some(length)) if kind.starts_with('h') => random.hexadecimal(length),
        _ => format!("{{{kind}}}"),
    };
    let (mut generate, mut pieces) = (generate, case.split('{'));
    let mut text = pieces.next().unwrap().to_owned();
    for piece in pieces {
        text += &piece.split_once('}').map_or(format!("{{{piece}"), |(kind, rest)| generate(kind) + rest);
    }
    text.replace('⏎', "\n")
}

/// The cases of a file, in which `«` and `»` mark what must be hidden.
pub(crate) fn cases(file: &str, seed: u64) -> Vec<String> {
    let mut random = Generator(seed);
    file.lines()
        .filter(|line| !line.is_empty() && !line.starts_with("## "))
        .map(|line| expand(line, &mut random))
        .collect()
}

pub(crate) const SECRETS: &str = include_str!("cases/secrets.txt");
pub(crate) const HARMLESS: &str = include_str!("cases/harmless.txt");

pub(crate) fn unmarked(case: &str) -> String {
    case.replace(['«', '»'], "")
}

/// `text` with its findings marked.
fn marked(scanner: &Scanner, text: &str) -> String {
    let mut marked = text.to_owned();
    for finding in scanner.find(text.as_bytes()).iter().rev() {
        marked.insert(finding.span.end, '»');
        marked.insert(finding.span.start, '«');
    }
    marked
}

#[track_caller]
fn check(level: Level, cases: &[String]) {
    let scanner = Scanner::new(Settings::at(level));
    let mut wrong = String::new();
    for case in cases.iter().flat_map(|case| [case.clone(), format!("a\r\n{}\r\nb\r\n", case.replace('\n', "\r\n"))]) {
        let found = marked(&scanner, &unmarked(&case));
        if found != case {
            wrong += &format!("{found:?}\n");
        }
    }
    assert!(wrong.is_empty(), "\n{wrong}");
    cases.iter().for_each(|case| drop(redact_with(Settings::at(level), &unmarked(case))));
}

#[test]
fn exactly_the_secret_is_hidden_in_each_syntax() {
    check(Level::Balanced, &cases(SECRETS, 1));
}

#[test]
fn chance_seldom_changes_a_verdict() {
    let scanner = Scanner::new(Settings::default());
    let all: Vec<_> = (2..42).flat_map(|seed| [cases(SECRETS, seed), cases(HARMLESS, seed)]).flatten().collect();
    let wrong: Vec<_> = all.iter().filter(|case| marked(&scanner, &unmarked(case)) != **case).collect();
    assert!(wrong.len() * 1000 <= all.len(), "{wrong:#?}");
}

#[test]
fn code_references_placeholders_and_digests_are_untouched() {
    check(Level::Balanced, &cases(HARMLESS, 1));
}

#[test]
fn a_column_is_hidden_in_every_row_of_a_long_table() {
    let rows = |value: &str| (0..20_000).map(|row| format!("{row},{value},ann\r\n")).collect::<String>();
    let table = |value| format!("\u{feff}id,Password,user\r\n0,{value},{}\r\n{}", "long ".repeat(9000), rows(value));
    let scanner = Arc::new(Scanner::new(Settings::default()));
    for (size, pause) in [(usize::MAX, None), (4001, Some(Pause::Pipe))] {
        let out = stream(&scanner, table("sunshine").as_bytes().chunks(size), pause);
        assert!(out == table("[SECRET:password:0]").as_bytes());
    }
}

#[test]
fn minimal_finds_formats_and_urls_but_no_assignments() {
    check(Level::Minimal, &cases("«{github}» postgres://app:«{pw}»@db password={pw} token={a32}", 1));
}

#[test]
fn aggressive_adds_random_tokens_but_no_digests() {
    let text = "see «{a32}»\n{h40} {uuid} sha512-{a86}== id={a24} h1:{a43}= data:image/png;base64,{a100} toolu_{a24}";
    check(Level::Aggressive, &cases(text, 1));
    let token = Generator(1).alphanumeric(32);
    assert_eq!(redact(&token), token);
    assert_eq!(redact_with(Settings { high_entropy: false, ..Settings::at(Level::Aggressive) }, &token), token);
}

#[test]
fn a_private_key_is_hidden_whatever_surrounds_its_lines() {
    let mut random = Generator(1);
    for label in
        ["RSA PRIVATE KEY", "PRIVATE KEY", "OPENSSH PRIVATE KEY", "PGP PRIVATE KEY BLOCK", "OpenVPN Static key V1"]
    {
        let key = random.private_key(label);
        for between in ["\n", "\r\n", "\n+", "\nconfig/tls/server.pem:12:", "\n    ", " ", "\\n", "\\n\" +\n  \""] {
            assert_eq!(redact(&format!("a {}\nb\n", key.replace('\n', between))), "a [SECRET:private_key:0]\nb\n");
        }
    }
}

#[test]
fn a_private_key_with_headers_or_cut_short_is_hidden() {
    let key = Generator(2).private_key("RSA PRIVATE KEY");
    let encrypted = key.replacen('\n', "\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,0123\n\n", 1);
    assert_eq!(redact(&encrypted), "[SECRET:private_key:0]");
    let head = key.lines().take(3).collect::<Vec<_>>().join("\n");
    assert_eq!(redact(&format!("{head}\nthe end\n")), "[SECRET:private_key:0]\nthe end\n");
}

#[test]
fn a_private_key_without_armour_or_in_base64_is_hidden() {
    let mut random = Generator(3);
    let der = [&[0x30, 0x82, 4, 0xa4, 2, 1, 0, 2, 0x82, 1, 1][..], random.alphanumeric(300).as_bytes()].concat();
    for content in [der, random.private_key("EC PRIVATE KEY").into_bytes()] {
        let digits = STANDARD.encode(content);
        let wrapped = digits.as_bytes().chunks(76).map(|line| str::from_utf8(line).unwrap()).collect::<Vec<_>>();
        for text in [digits.clone(), wrapped.join("\n")] {
            assert_eq!(redact(&format!("{text}\n$ ls\n")), "[SECRET:private_key:0]\n$ ls\n");
        }
    }
    let putty = format!("Private-Lines: 2\n{}\n{}\n", random.alphanumeric(64), random.alphanumeric(24));
    assert_eq!(redact(&putty), "Private-Lines: 2\n[SECRET:private_key:0]\n");
}

#[test]
fn certificates_and_public_keys_are_untouched() {
    for label in ["CERTIFICATE", "PUBLIC KEY", "PGP PUBLIC KEY BLOCK"] {
        let text = Generator(4).private_key(label);
        assert_eq!(redact_with(Settings::at(Level::Aggressive), &text), text);
    }
}

#[test]
fn a_token_in_base64_is_hidden() {
    let token = Generator(5).github_token();
    for text in [token.clone(), format!("ann:{token}\n"), format!(r#"{{"env":"{}"}}"#, STANDARD.encode(&token))] {
        assert_eq!(redact(&format!("a {} b", STANDARD.encode(text))), "a [SECRET:github_token:0] b");
    }
    let prose = STANDARD.encode("Nothing in this sentence is worth hiding at all.");
    assert_eq!(redact(&prose), prose);
}

#[test]
fn a_secret_in_a_json_string_leaves_json_that_parses() {
    let mut random = Generator(6);
    let inner = serde_json::json!({ "password": "a\"b\\9!x", "note": format!("\"{}\"\n", random.github_token()) });
    let key = random.private_key("PRIVATE KEY");
    let outer = serde_json::json!({ "body": inner.to_string(), "inner": inner, "pem": key }).to_string();
    let redacted: serde_json::Value = serde_json::from_str(&redact(&outer)).unwrap();
    let expected = serde_json::json!({ "password": "[SECRET:password:0]", "note": "\"[SECRET:github_token:0]\"\n" });
    assert_eq!(redacted["inner"], expected);
    assert_eq!(redacted["body"], expected.to_string());
    assert_eq!(redacted["pem"], "[SECRET:private_key:0]");
}

#[test]
fn custom_patterns_add_findings_and_allowlists_remove_them() {
    let mut random = Generator(7);
    let [listed, matched, other] = [(); 3].map(|()| random.github_token());
    let settings = Settings {
        patterns: vec![Pattern::new("Badge No", Category::Secret, r"badge-(?<value>\d{4})\b").unwrap()],
        allowlist: Allowlist::new(vec![listed.clone()], &[&matched[..12]]).unwrap(),
        ..Settings::default()
    };
    assert_eq!(
        redact_with(settings, &format!("badge-1234 badge-12345 {listed} {matched} {other}")),
        format!("badge-[SECRET:badge_no:0] badge-12345 {listed} {matched} [SECRET:github_token:0]")
    );
}
