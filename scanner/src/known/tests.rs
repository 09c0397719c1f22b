use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};

use super::*;
use crate::testing::{self, Generator, redact_with};
use crate::{Level, Pause, Redactor};

const HIDDEN: &str = "[SECRET:canary:0]";

fn knowing(value: &str) -> Settings {
    Settings { known: vec![KnownValue { name: "CANARY".into(), value: value.into() }], ..Settings::at(Level::Minimal) }
}

fn values(known: Vec<KnownValue>) -> Vec<String> {
    known.into_iter().map(|known| known.value).collect()
}

fn wrap(digits: &str, width: usize) -> String {
    digits.as_bytes().chunks(width).map(|line| format!("{}\n", str::from_utf8(line).unwrap())).collect()
}

#[test]
fn variables_are_secret_by_name_or_by_value() {
    let mut random = Generator(1);
    let (token, opaque, digest) = (random.github_token(), random.alphanumeric(32), random.hexadecimal(40));
    #[rustfmt::skip]
    let secret = [
        ("DB_PASSWORD", "postgres"), ("PGPASSWORD", "abc"), ("MYSQL_PWD", "root"), ("npm_config__auth", "abcd"),
        ("API_TOKEN", "dummy"), ("AWS_SECRET_ACCESS_KEY", "canary"), ("WIDGET_KEY", "some-words"),
        ("OPENAI_API_KEY_WORK", &opaque), ("SECRET_KEY_BASE", &digest), ("INNOCENT", &token), ("THING", &opaque),
        ("DATABASE_URL", &format!("postgres://app:{}@db/shop", &opaque[..9])), ("AWS_ACCESS_KEY_ID", &opaque),
        ("JAVA_OPTS", &format!("-Xmx1g -Ddb.password={}", &opaque[..12])),
    ];
    for (name, value) in secret {
        assert!(is_secret_variable(name, value), "{name}");
    }
    #[rustfmt::skip]
    let harmless = [
        ("PWD", "/home/ann"), ("OLDPWD", "/home/ann"), ("PASSWORD_STORE_DIR", "/home/ann/.pass"), ("MAX_TOKENS", "4096"),
        ("TOKENIZERS_PARALLELISM", "false"), ("GIT_AUTHOR_NAME", "Ann Lee"), ("GITHUB_SHA", &digest), ("NO_AUTH", "1"),
        ("GIT_CONFIG_KEY_0", "http.proxy"), ("DATABASE_URL", "postgres://localhost/shop"), ("SSH_ASKPASS", "/bin/ask"),
        ("GOOGLE_APPLICATION_CREDENTIALS", "/etc/app/service.json"), ("KEYBOARD", "us"), ("AWS_REGION", "eu-west-1"),
        ("GPG_KEY", &digest), ("API_TOKEN", ""), ("LS_COLORS", "rs=0:di=01;34:*.key=00;32:"),
    ];
    for (name, value) in harmless {
        assert!(!is_secret_variable(name, value), "{name}");
    }
}

#[test]
fn only_distinctive_values_are_known() {
    for (name, value) in
        [("NODE_ENV", "production"), ("APP_NAME", "acme-shop"), ("DB_PASSWORD", "postgres"), ("PIN_SECRET", "123456")]
    {
        assert_eq!(from_variable(name, value), [], "{name}");
    }
    for value in ["hunter22", "correct horse battery staple", "plain-words-only", "pä$$wörd"] {
        assert_eq!(values(from_variable("DB_PASSWORD", value)), [value]);
    }
    let url = format!("mysql://app:{}@db/shop", "s3%40cr3t9");
    assert_eq!(values(from_variable("DATABASE_URL", &url)), ["s3%40cr3t9", "s3@cr3t9"]);
}

#[test]
fn credential_files_give_their_values_however_they_were_saved() {
    let value = Generator(2).alphanumeric(14);
    let login = STANDARD.encode(format!("ann:{value}"));
    for (file, content) in [
        (".env", "APP_NAME=acme-shop\nexport API_TOKEN=@ # note\n"),
        (".env", "\u{feff}db_password = \"@\"\r\n\r\nPORT=80\r\n"),
        (".env", "# OLD_SECRET='@'\r"),
        (".npmrc", "//registry.test/:_authToken=@\n"),
        ("credentials", "[default]\naws_secret_access_key = @\n"),
        ("hosts.yml", "github.com:\n    user: ann\n    oauth_token: @\n"),
        (".netrc", "machine a.test login ann password @\n"),
        (".pgpass", "db:5432:*:ann:@\n"),
        ("service.json", r#"{"a":[{"client_secret":"@","name":"acme-shop-1"}]}"#),
    ] {
        assert_eq!(values(from_file(file, content.replace('@', &value).as_bytes())), [&*value], "{content}");
    }
    assert!(values(from_file("config.json", format!(r#"{{"auth":"{login}"}}"#).as_bytes())).contains(&value));
    assert_eq!(values(from_file(".git-credentials", format!("https://ann:{value}@a.test\n").as_bytes())), [value]);
    let key = Generator(3).hexadecimal(32);
    assert_eq!(values(from_file("master.key", format!("{key}\n").as_bytes())), [key]);
}

#[test]
fn a_certificate_or_a_slide_deck_holds_no_credential() {
    let mut random = Generator(4);
    let certificate = random.private_key("CERTIFICATE");
    assert!(!holds_credential(format!("# Label: \"Root\"\n{certificate}\n").as_bytes()));
    assert!(!holds_credential(&b"PK\x03\x04\xff\x00".repeat(200)));
    assert!(!holds_credential(b"registry=https://a.test/\nalways-auth=true\n//a.test/:_authToken=${NPM_TOKEN}\n"));
    assert!(holds_credential(format!("{certificate}\n{}\n", random.private_key("EC PRIVATE KEY")).as_bytes()));
    assert!(holds_credential(b"//a.test/:_password=weak\n"));
    assert!(holds_credential(random.hexadecimal(32).as_bytes()));
    assert!(holds_credential(&[&[0x30, 0x82, 4, 0xa4, 2, 1, 0, 2, 0x82][..], &[0xff; 900]].concat()));
}

#[test]
fn configuration_keeps_all_but_its_credentials() {
    let value = Generator(5).alphanumeric(24);
    for (before, after) in [
        ("@acme:registry=https://a.test/\r\n//a.test/:_authToken=%\r\n", "@acme:registry=https://a.test/\r\n"),
        ("index-url = https://ann:weak@a.test/simple\n", "index-url = https://a.test/simple\n"),
        (
            "[url \"https://%@a.test/\"]\n\tinsteadOf = ssh://git@a.test/\n",
            "[url \"https://a.test/\"]\n\tinsteadOf = ssh://git@a.test/\n",
        ),
        ("[http]\n\textraheader = AUTHORIZATION: basic %\n", "[http]\n"),
        ("<server><password>%</password></server>\n", "<server><password></password></server>\n"),
        ("[registry]\ntoken = \"weak\"\n", "[registry]\n"),
    ] {
        assert_eq!(String::from_utf8(without_credentials(before.replace('%', &value).as_bytes())).unwrap(), after);
    }
}

#[test]
fn a_known_value_is_hidden_raw_escaped_and_in_hexadecimal() {
    let value = "tür/k3y\"&<x";
    for spelling in [
        value,
        r#"tür/k3y\"&<x"#,
        r#"t\u00fcr\/k3y\"&<x"#,
        r#"tür/k3y\"\u0026\u003cx"#,
        "t%C3%BCr%2Fk3y%22%26%3Cx",
        "t%c3%bcr/k3y%22%26%3cx",
        "tür/k3y&quot;&amp;&lt;x",
        &hex::encode(value),
        &hex::encode_upper(value),
    ] {
        assert_eq!(redact_with(knowing(value), &format!("see:{spelling}.\n")), format!("see:{HIDDEN}.\n"));
    }
}

#[test]
fn a_known_value_is_hidden_in_base64_at_any_alignment_wrapped_or_not() {
    let value = "w?~>~plain?words>only~";
    for lead in 0..70 {
        let text = format!("{}{value}\n", "-".repeat(lead));
        let own = lead * 8 / 6..((lead + value.len()) * 8).div_ceil(6);
        for digits in [STANDARD.encode(&text), URL_SAFE_NO_PAD.encode(&text)] {
            let expected = format!("{}{HIDDEN}{}", &digits[..own.start], &digits[own.end..]);
            assert_eq!(redact_with(knowing(value), &digits), expected);
        }
        for (digits, width) in [(STANDARD.encode(&text), 76), (STANDARD.encode(&text), 64), (hex::encode(&text), 60)] {
            let redacted = redact_with(knowing(value), &wrap(&digits, width));
            assert_eq!(redacted.matches(HIDDEN).count(), 1);
            assert!(redacted.replace('\n', "").len() - HIDDEN.len() <= digits.len() - value.len() * 4 / 3);
        }
    }
}

#[test]
fn a_known_private_key_is_hidden_without_its_header() {
    let key = Generator(6).private_key("RSA PRIVATE KEY");
    let escaped = serde_json::json!({ "private_key": key }).to_string();
    let tail: Vec<_> = key.lines().skip(3).collect();
    for known in [
        from_file("id_rsa", key.as_bytes()),
        from_file("a.json", escaped.as_bytes()),
        from_variable("A", &key.replace('\n', "\\n")),
    ] {
        let redacted = redact_with(Settings { known, ..Settings::default() }, &tail.join("\n"));
        assert!(tail[..3].iter().all(|line| !redacted.contains(&line[..8])), "{redacted}");
    }
}

#[test]
fn what_is_held_back_never_depends_on_a_known_value() {
    let value = "open sesame 4711";
    for pause in [Pause::Pipe, Pause::Terminal] {
        for length in 1..value.len() {
            let released = |settings| {
                let (mut redactor, mut out) = (Redactor::new(Arc::new(Scanner::new(settings))), Vec::new());
                redactor.push(&value.as_bytes()[..length], &mut testing::placeholder, &mut out).unwrap();
                redactor.pause(pause, &mut testing::placeholder, &mut out).unwrap();
                out
            };
            assert_eq!(released(knowing(value)), released(knowing("something else")));
        }
    }
}

#[test]
fn thousands_of_values_and_a_very_long_one_are_all_found() {
    let mut random = Generator(7);
    let lengths = (0..2000).map(|index| 6 + index % 40).chain([20_000]);
    let known: Vec<_> =
        lengths.map(|length| KnownValue { name: "A".into(), value: random.alphanumeric(length) }).collect();
    let text = values(known.clone()).join(" ");
    let found = Scanner::new(Settings { known, ..Settings::default() }).find(text.as_bytes());
    assert_eq!(found.iter().map(|finding| finding.span.len()).sum::<usize>(), text.len() - 2000);
}

#[test]
fn a_remembered_value_is_a_whole_word_and_no_short_number() {
    let remembered = vec![(Category::Name, "Ann".into()), (Category::Custom, "1001".into())];
    let redacted = redact_with(Settings { remembered, ..Settings::default() }, r"Annual 1001 JoAnn Ann,\nAnn");
    assert_eq!(redacted, r"Annual 1001 JoAnn [SECRET:remembered:0],\n[SECRET:remembered:0]");
}

#[test]
fn remembered_values_that_are_much_alike_are_told_apart() {
    let value = |number: usize| format!("person{number}@clinic-north.org");
    let remembered = (0..30_000).step_by(2).map(|number| (Category::Email, value(number))).collect();
    let text = (0..30_000).map(value).collect::<Vec<_>>().join("\n");
    let found = Scanner::new(Settings { remembered, ..Settings::default() }).find(text.as_bytes());
    assert!(found.iter().map(|finding| &text[finding.span.clone()]).eq((0..30_000).step_by(2).map(value)));
}
