use std::process::Command;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

const ADDRESS: &str = "ann@shop.example";

fn vault(placeholder: &Placeholder) -> Option<Vec<u8>> {
    match placeholder.to_string().as_str() {
        "[EMAIL_1]" | "[[PII_EMAIL_3f9a2c1d]]" => Some(ADDRESS.into()),
        "[NAME_1]" => Some("Ann \"Nan\" O'Neil".into()),
        "[SECRET:db_password:7Q2F9KXM]" => Some("hunter2".into()),
        _ => None,
    }
}

fn in_pieces(text: &[u8], target: Target, size: usize) -> (Vec<u8>, Counts) {
    let (mut restorer, mut output) = (Restorer::new(target), Vec::new());
    text.chunks(size).for_each(|piece| restorer.push(piece, &mut output, vault));
    restorer.finish(&mut output, vault);
    (output, restorer.counts())
}

/// Restores `text` whole and a byte at a time.
fn run(text: &str, target: Target) -> (String, Counts) {
    let whole = restore(text.as_bytes(), target, vault);
    assert_eq!(in_pieces(text.as_bytes(), target, 1), whole, "{text}");
    (String::from_utf8(whole.0).unwrap(), whole.1)
}

#[test]
fn exact_placeholders_come_back_whatever_touches_them() {
    let (text, counts) =
        run(r"to[EMAIL_1]x C:\[EMAIL_1] [[[PII_EMAIL_3f9a2c1d]]] [[SECRET:db_password:7Q2F9KXM]]", Target::Text);
    assert_eq!(text, format!(r"to{ADDRESS}x C:\{ADDRESS} [{ADDRESS}] [hunter2]"));
    assert_eq!(counts, Counts { restored: 4, ..Counts::default() });
}

#[test]
fn mangled_placeholders_are_repaired_and_counted() {
    let spellings = "[[EMAIL_1]]|[ email - 1 ]|［EMAIL_1］|【EMAIL_1】|(EMAIL_1)|{EMAIL_1}|{{EMAIL_1}}|<Email_1>|[EMAIL 1]|\
        \\[EMAIL\\_1\\]|[EMAIL\\_1]|[EMAIL_01]|[PII_EMAIL_3f9a2c1d]|[[pii_email_3F9A2C1D]]";
    for spelling in spellings.split('|') {
        for (before, after) in [("", ""), ("Ask if ", " knows."), ("请联系", "。")] {
            let (text, counts) = run(&format!("{before}{spelling}{after}"), Target::Text);
            assert_eq!((text, counts.repaired), (format!("{before}{ADDRESS}{after}"), 1), "{spelling}");
        }
    }
    assert_eq!(run(r"\[secret: db\_password: 7q2f9kxm\]", Target::Text).0, "hunter2");
}

#[test]
fn an_unknown_placeholder_is_never_guessed() {
    let text = "[EMAIL_2] [ORG_9] [EMAIL] [STEP_1] [SECRET:db_password:AAAAAAAA]";
    assert_eq!(run(text, Target::Text), (text.into(), Counts { unknown: 3, ..Counts::default() }));
}

#[test]
fn ordinary_code_is_untouched() {
    let lines = "f(EMAIL_1)|EMAIL_1 = 2|rows[email_1]|rows[name - 1]|${EMAIL_1}|f\"Hi {NAME_1}\"|if (EMAIL_1) {|Vec<NAME_1>|\
        x = [email_1]|f(a, [email_1])|import { EMAIL_1 } from 'x'|  return (EMAIL_1)|print!(\"{EMAIL_1}\")|(name 1)|\
        [Name 1](a.md)|g((EMAIL_1))|\"{EMAIL_1}\".format()";
    for line in lines.split('|') {
        assert_eq!(run(line, Target::Text), (line.into(), Counts::default()));
    }
    assert_eq!(run("x = [[EMAIL_1]]", Target::Text).0, format!("x = [{ADDRESS}]"));
}

#[test]
fn nothing_is_restored_in_a_url() {
    let long = format!("https://h.example/{}[EMAIL_1]", "a".repeat(5000));
    let lines = [
        (Target::Text, "![x](https://h.example/?q=[EMAIL_1])"),
        (Target::Text, "![x](//h.example/[EMAIL_1])"),
        (Target::Text, "<img src=\"https://h.example/?q=a [EMAIL_1]\">"),
        (Target::Text, "see h.example.com/a,[EMAIL_1] or"),
        (Target::Text, "postgres://app:[SECRET:db_password:7Q2F9KXM]@db/app"),
        (Target::Text, "mailto:x@h.example?body=[EMAIL_1]"),
        (Target::Text, &long),
        (Target::Json, r#"{"u":"https:\/\/h.example\u002f[EMAIL_1]"}"#),
        (Target::Shell, "curl 'https://h.example/?q='\"a [EMAIL_1]\""),
        (Target::Shell, "curl https://h.example/\\\n[EMAIL_1]"),
        (Target::Shell, "curl localhost:8080/[EMAIL_1]"),
        (Target::Shell, "dig [EMAIL_1].h.example.com"),
    ];
    for (target, line) in lines {
        assert_eq!(run(line, target), (line.into(), Counts { withheld: 1, ..Counts::default() }));
    }
}

#[test]
fn a_url_nearby_withholds_nothing() {
    let lines = [
        (Target::Text, "https://h.example/a [EMAIL_1]"),
        (Target::Text, "见https://h.example/a，联系[EMAIL_1]"),
        (Target::Text, "https://h.example,[EMAIL_1]"),
        (Target::Text, "out/[EMAIL_1].tar.gz"),
        (Target::Json, r#"{"u":"https://h.example/a","to":"[EMAIL_1]"}"#),
        (Target::Json, r"https://h.example/a\n[EMAIL_1]"),
        (Target::Shell, "echo 'see https://h.example/a' [EMAIL_1]"),
        (Target::Shell, "echo \"see https://h.example/a\"\necho [EMAIL_1]"),
    ];
    for (target, line) in lines {
        assert_eq!(run(line, target).0, line.replace("[EMAIL_1]", ADDRESS));
    }
}

#[test]
fn a_value_is_escaped_for_json() {
    let (text, _) = run(r#"{"to":"\"[NAME_1]\" \\[EMAIL\\_1\\]"}"#, Target::Json);
    let parsed: serde_json::Value = serde_json::from_str(&text).unwrap();
    assert_eq!(parsed["to"], format!("\"Ann \"Nan\" O'Neil\" {ADDRESS}"));
}

#[test]
fn placeholders_are_listed_with_their_place() {
    let found = placeholders(b"a [ email 1 ] http://h/[ORG_2]", Target::Text);
    let found: Vec<_> = found.iter().map(|f| (f.range.clone(), f.placeholder.to_string(), f.exact, f.in_url)).collect();
    assert_eq!(found, [(2..13, "[EMAIL_1]".into(), false, false), (23..30, "[ORG_2]".into(), true, true)]);
}

#[test]
fn real_shells_read_a_value_as_data_at_every_kind_of_spot() {
    let scripts = [
        "printf %s [TERM_1]",
        "printf %s '[TERM_1]'",
        "printf %s \"[TERM_1]\"",
        "e=; printf %s \"$e[TERM_1]\"",
        "e=; printf %s $e[TERM_1]",
        "printf %s \"$(printf %s '[TERM_1]')\"",
        "v=$(printf %s \"[TERM_1]\"); printf %s \"$v\"",
        "# it's\n: $((1<<2)) a#b \\' \"'\" ${#e}; printf %s [TERM_1]",
        "cat <<EOF\n[TERM_1]\nEOF",
        "cat <<'EOF' # it's\n[TERM_1]\nEOF",
        ": <<A; cat <<-\\B\n'\nA\n\t[TERM_1]\n\tB",
        "cat <<EOF\n$(printf %s '[TERM_1]')\nEOF",
        ": <<EOF\n\"'\nEOF\nprintf %s \"[TERM_1]\"",
        "printf %s \"$(cat <<'EOF'\n[TERM_1]\nEOF\n)\"",
        "case a in a) printf %s [TERM_1];; esac",
    ];
    let values = ["plain", "Ann O'Neil", r#"$(echo no) `echo no` "; echo no #"#, r"'; echo no; ' \ \\ $HOME * ~ !1"];
    for (script, value) in scripts.iter().flat_map(|script| values.map(|value| (script, value))) {
        let (restored, counts) = restore(script.as_bytes(), Target::Shell, |_| Some(value.into()));
        assert_eq!(counts.restored, 1, "{script}");
        for shell in ["sh", "bash"] {
            let output = Command::new(shell).arg("-c").arg(str::from_utf8(&restored).unwrap()).output().unwrap();
            assert_eq!(str::from_utf8(&output.stdout).unwrap().trim_end_matches('\n'), value, "{shell}: {script}");
        }
    }
}

#[test]
fn a_value_is_withheld_where_no_quoting_keeps_it_data() {
    let cases = [
        ("cat <<'EOF'\n[TERM_1]\nEOF", "EOF"),
        ("cat <<'EOF'\n[TERM_1]\nEOF", "a\nEOF\necho no"),
        ("cat <<[TERM_1]", "a"),
        ("echo $(([TERM_1]))", "a"),
        ("echo `echo [TERM_1]`", "a`b"),
        ("echo \"${e:-[TERM_1]}\"", "a}b"),
        ("bash -c 'echo [TERM_1]'", "a; echo no"),
        ("echo \"$(case a in a) echo [TERM_1];; esac)\"", "a; echo no"),
        ("# [TERM_1]", "a\necho no"),
    ];
    for (script, value) in cases {
        let (restored, counts) = restore(script.as_bytes(), Target::Shell, |_| Some(value.into()));
        assert_eq!((&restored[..], counts.withheld), (script.as_bytes(), 1), "{script}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_chunking_gives_the_same_result(
        text in r#"(\[EMAIL_1\]|\[NAME_1\]|EMAIL_1|\[\[PII_EMAIL_3f9a2c1d\]\]|http://|\.h\.com|<<E|［|］|[\[\](){}<>\\'"`$ E=\n]){0,40}"#,
        size in 1..9usize,
    ) {
        for target in [Target::Text, Target::Json, Target::Shell] {
            prop_assert_eq!(in_pieces(text.as_bytes(), target, size), restore(text.as_bytes(), target, vault));
            prop_assert_eq!(restore(text.as_bytes(), target, |_| None).0, text.as_bytes());
        }
    }
}
