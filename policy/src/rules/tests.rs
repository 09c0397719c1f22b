//! Properties that hold for any input. What each rule answers is tested through `cordon check`.

use std::io;
use std::path::Path;
use std::process::Command;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::*;
use crate::config::{Config, RuleFile, parse_yaml};

const PIECES: &[&str] = &[
    " ",
    " ",
    " ",
    "\n",
    "\t",
    ";",
    "&",
    "&&",
    "||",
    "|",
    "(",
    ")",
    "{",
    "}",
    "[",
    "]",
    "[[ ",
    " ]]",
    "((",
    "))",
    "$(",
    "$((",
    "${",
    "`",
    "'",
    "\"",
    "\\",
    "\\\n",
    "$'",
    "$",
    "#",
    "<",
    ">",
    ">>",
    "<<",
    "<<-",
    "<<<",
    "<(",
    "EOF",
    "\nEOF\n",
    "=",
    "+=",
    ":-",
    "/",
    "%",
    ",",
    "*",
    "?",
    "~",
    "!",
    "@",
    "-",
    "--",
    "-c ",
    "-I",
    "-exec ",
    "{}",
    "a",
    "$a",
    "1",
    "é",
    "界",
    "\u{FDD0}",
    "\u{FDD1}",
    "\0",
    "\\x",
    "\\0",
    "://",
    ".env",
    "if ",
    "then ",
    "fi",
    "for a in ",
    "do ",
    "done",
    "case ",
    " in ",
    ";;",
    "esac",
    "f()",
    "function ",
    "time ",
    "coproc ",
    "export ",
    "eval ",
    "sh ",
    "env ",
    "xargs ",
    "find ",
    "flock ",
    "sudo ",
    "cat ",
    "echo -e ",
    "printf ",
    "cd ",
    "git ",
    "curl ",
    "rm -r ",
    "python ",
    "open('",
];

struct Plain;

impl Facts for Plain {
    fn is_credential(&self, path: &Path) -> io::Result<bool> {
        Ok(path.ends_with(".env"))
    }

    fn reach(&self, _: &Path) -> io::Result<Reach> {
        Ok(Reach::Write)
    }

    fn secrets(&self, _: &str) -> io::Result<Vec<Secret>> {
        Ok(Vec::new())
    }
}

fn places() -> Places {
    Places { workspace: "/nowhere/project".into(), home: "/nowhere/home".into() }
}

fn text(pieces: &'static [&'static str], most: usize) -> impl Strategy<Value = String> {
    prop::collection::vec(prop::sample::select(pieces), 0..most).prop_map(|pieces| pieces.concat())
}

/// A word that is quoting around literal text and variables.
fn word() -> impl Strategy<Value = String> {
    let part = prop_oneof![
        text(
            &[
                "a", "é", ".", "/", "=", "-", "\\ ", "\\\\", "\\'", "\\\"", "\\$", "\\`", "\\n", "\\*", "\\;", "\\\n",
                "${v}", "{a,b}"
            ],
            4
        ),
        text(&["a", " ", "\\", "\"", "$a", "`", "\n", "{a,b}", "*", "界"], 4).prop_map(|text| format!("'{text}'")),
        text(
            &["a", " ", "\\\\", "\\\"", "\\$", "\\`", "\\a", "'", "\n", "\\\n", "{a,b}", "~", "界", "$v.", "${u:-d}"],
            4
        )
        .prop_map(|text| format!("\"{text}\"")),
        text(&["z", " ", "\\x41", "\\101", "\\n", "\\\\", "\\'"], 4).prop_map(|text| format!("$'{text}'")),
    ];
    prop::collection::vec(part, 1..4).prop_map(|parts| format!("x{}", parts.concat()))
}

fn config(cases: u32) -> ProptestConfig {
    let cases = if std::env::var_os("PROPTEST_CASES").is_some() { ProptestConfig::default().cases } else { cases };
    ProptestConfig { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() }
}

proptest! {
    #![proptest_config(config(4000))]

    #[test]
    fn no_call_makes_it_panic(script in prop_oneof![9 => text(PIECES, 24), 1 => any::<String>()]) {
        let file = "rules: [{id: a, action: ask, match: {paths: a/**, domains: '*.a', argv: {anyArg: '*/a', pipeline: '*'}}}]";
        let rules = parse_yaml::<RuleFile>(Path::new("rules.yaml"), file).unwrap().rules;
        let rules = RuleSet::new(&Config::default(), rules, places());
        let argv: Vec<_> = script.split(' ').collect();
        let other = Call::new("other", json!({"path": script, "url": script, "script": script}), "");
        for call in [Call::script(&script, ""), Call::argv(&argv, ""), other] {
            prop_assert!(rules.judge(&call, &Plain).is_ok());
        }
    }

    #[test]
    fn a_quoted_word_reads_back(text in text(PIECES, 8).prop_filter("no shell takes a NUL", |text| !text.contains('\0'))) {
        let commands = simple_commands(&format!("x {}", quote(&text)));
        prop_assert_eq!(commands, Some(vec![vec!["x".to_owned(), text]]));
    }
}

proptest! {
    #![proptest_config(config(200))]

    #[test]
    fn quotes_are_removed_as_bash_removes_them(words in prop::collection::vec(word(), 1..8)) {
        let script = format!("u= v='1 2'; printf '%s\\0' {}", words.join(" "));
        let printed = String::from_utf8(Command::new("bash").args(["-c", &script]).output().unwrap().stdout).unwrap();
        let ours = simple_commands(&script).unwrap().remove(1);
        prop_assert_eq!(&ours[2..], printed.split_terminator('\0').collect::<Vec<_>>());
    }
}
