use std::sync::{Arc, LazyLock};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::known::KnownValue;
use crate::secrets::tests::{HARMLESS, SECRETS, cases, unmarked};
use crate::testing::{Generator, placeholder, redact, stream};
use crate::{Error, Level, Redactor, Settings};

const KNOWN: &str = "plain-known-words";

static SCANNER: LazyLock<Arc<Scanner>> = LazyLock::new(|| {
    let known = vec![KnownValue { name: "KNOWN".into(), value: KNOWN.into() }];
    Arc::new(Scanner::new(Settings { known, ..Settings::default() }))
});

/// Secrets, near misses and the bytes that detectors stumble over.
static PIECES: LazyLock<Vec<Vec<u8>>> = LazyLock::new(|| {
    let mut random = Generator(1);
    let mut pieces: Vec<_> =
        [SECRETS, HARMLESS].iter().flat_map(|file| cases(file, 1)).map(|case| unmarked(&case)).collect();
    pieces.extend([random.private_key("PRIVATE KEY"), random.private_key("CERTIFICATE"), KNOWN.into()]);
    pieces.extend(["x".repeat(REACH - 30), "word ".repeat(REACH / 4), random.alphanumeric(76) + "\n"]);
    pieces.into_iter().map(String::into_bytes).collect()
});

/// Whole and broken pieces, with odd bytes between them.
fn jumble() -> impl Strategy<Value = Vec<u8>> {
    let glue = ["", "\n", "\r\n", " ", "\"", "'", "\\", "=", ":", "\0", "\x1b[1m", "\x1b[", "%", "@", "["];
    let piece = (prop::sample::select(&PIECES[..]), 0..60usize, 0..60usize, prop::sample::select(glue.to_vec()));
    let piece = piece.prop_map(|(piece, head, tail, glue)| {
        let start = head.saturating_sub(40).min(piece.len());
        [&piece[start..piece.len().saturating_sub(tail.saturating_sub(30)).max(start)], glue.as_bytes()].concat()
    });
    prop::collection::vec(piece, 1..12).prop_map(|pieces| pieces.concat())
}

fn cut<'a>(mut text: &'a [u8], sizes: &'a [usize]) -> impl Iterator<Item = &'a [u8]> {
    sizes.iter().cycle().map_while(move |&size| {
        let size = (size * (1 + text.len() / 2000)).min(text.len());
        text.split_off(..size).filter(|piece| !piece.is_empty())
    })
}

fn lossy(bytes: &[u8]) -> String {
    bytes.escape_ascii().to_string()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_chunking_gives_the_same_output(text in jumble(), sizes in prop::collection::vec(1..24usize, 1..8)) {
        let whole = lossy(&stream(&SCANNER, [&text[..]], None));
        prop_assert_eq!(&lossy(&stream(&SCANNER, cut(&text, &sizes), None)), &whole);
        prop_assert_eq!(&lossy(&stream(&SCANNER, cut(&text, &sizes), Some(Pause::Pipe))), &whole);
    }

    #[test]
    fn redacting_twice_changes_nothing(text in jumble()) {
        let once = stream(&SCANNER, [&text[..]], None);
        prop_assert_eq!(lossy(&stream(&SCANNER, [&once[..]], None)), lossy(&once));
    }

    #[test]
    fn all_but_the_findings_passes_byte_for_byte(
        text in prop_oneof![jumble(), prop::collection::vec(any::<u8>(), 0..400)],
        sizes in prop::collection::vec(1..24usize, 1..8),
    ) {
        let found = SCANNER.find(&text);
        let ends = [0].into_iter().chain(found.iter().map(|finding| finding.span.end));
        let starts = found.iter().map(|finding| finding.span.start).chain([text.len()]);
        let out = stream(&SCANNER, [&text[..]], None);
        let mut rest = &out[..];
        for (end, start) in ends.zip(starts) {
            let place = memchr::memmem::find(rest, &text[end..start]);
            rest = &rest[place.expect("the text between findings") + start - end..];
        }
        prop_assert!(!found.is_empty() || out == text);
        let aggressive = Arc::new(Scanner::new(Settings::at(Level::Aggressive)));
        prop_assert_eq!(stream(&aggressive, cut(&text, &sizes), Some(Pause::Terminal)).is_empty(), text.is_empty());
    }
}

/// What has come out after each piece and a pause.
fn paused(pieces: &[&str], pause: Pause) -> Vec<String> {
    let mut redactor = Redactor::new(SCANNER.clone());
    let step = |piece: &&str| {
        let mut out = Vec::new();
        redactor.push(piece.as_bytes(), &mut placeholder, &mut out).unwrap();
        redactor.pause(pause, &mut placeholder, &mut out).unwrap();
        String::from_utf8(out).unwrap()
    };
    pieces.iter().map(step).collect()
}

#[test]
fn a_secret_written_in_two_pieces_is_hidden_whole() {
    let mut random = Generator(2);
    let (token, key) = (random.github_token(), random.private_key("PRIVATE KEY"));
    for pause in [Pause::Pipe, Pause::Terminal] {
        assert_eq!(paused(&["a ", &token[..9], &token[9..], "\n"], pause), ["a ", "", "", "[SECRET:github_token:0]\n"]);
        assert_eq!(paused(&[&key[..93], &key[93..], "\n"], pause).concat(), "[SECRET:private_key:0]\n");
    }
}

#[test]
fn a_pause_releases_prompts_and_whole_lines() {
    for text in ["Password: ", "Enter token for ann: ", "key = ", "Enter password now: ", "done\n", "50%\r", ">>> "] {
        assert_eq!(paused(&[text], Pause::Pipe), [text]);
    }
    let digest = Generator(3).hexadecimal(64) + "\n";
    assert_eq!(paused(&[&digest], Pause::Pipe), [&*digest]);
    assert_eq!(paused(&["a word"], Pause::Pipe), ["a "]);
    assert_eq!(paused(&["$ re_", "try", " key"], Pause::Terminal), ["$ re_", "try", " key"]);
}

#[test]
fn a_terminal_masks_the_rest_of_a_match() {
    assert_eq!(paused(&[&KNOWN[..6], &KNOWN[6..], "\n"], Pause::Terminal).concat(), "plain-[SECRET:known:0]\n");
}

#[test]
fn colour_codes_before_or_inside_a_token_hide_nothing() {
    let token = Generator(4).github_token();
    let (on, off) = ("\x1b[01;31m\x1b[K", "\x1b[m\x1b[K");
    let hidden = "[SECRET:github_token:0]";
    assert_eq!(redact(&format!("a {on}ghp_{off}{} b", &token[4..])), format!("a {on}{hidden}{off} b"));
    assert_eq!(redact(&format!("Word{on}{token}{off}\n")), format!("Word{on}{hidden}{off}\n"));
    assert_eq!(
        redact(&format!("{on}password{off}={}\n", &token[4..16])),
        format!("{on}password{off}=[SECRET:password:0]\n")
    );
}

#[test]
fn invalid_utf8_passes_around_a_finding() {
    let text = [b"\xff\xc3", Generator(5).github_token().as_bytes(), b"\x80\xe5"].concat();
    assert_eq!(stream(&SCANNER, text.chunks(1), Some(Pause::Pipe)), b"\xff\xc3[SECRET:github_token:0]\x80\xe5");
}

#[test]
fn a_finding_in_binary_data_stops_the_stream() {
    let (mut redactor, mut out) = (Redactor::new(SCANNER.clone()), Vec::new());
    redactor.push(format!("tar\0\0{KNOWN}\0rest").as_bytes(), &mut placeholder, &mut out).unwrap();
    assert!(matches!(redactor.finish(&mut placeholder, &mut out), Err(Error::Binary(_))));
    assert!(matches!(redactor.push(b"more", &mut placeholder, &mut out), Err(Error::Stopped)));
    assert_eq!(out, b"tar\0\0");
}

#[test]
fn a_token_longer_than_a_detectors_reach_is_hidden_whole() {
    let mut random = Generator(6);
    let token =
        format!("eyJ{}.{}.{}", random.alphanumeric(30), random.alphanumeric(3 * REACH), random.alphanumeric(43));
    let text = format!("{} {token} secret={} end", "x".repeat(STEP - 100), random.alphanumeric(3 * REACH));
    for size in [1000, STEP] {
        assert!(
            stream(&SCANNER, text.as_bytes().chunks(size), Some(Pause::Pipe))
                .ends_with(b"x [SECRET:jwt:0] secret=[SECRET:credential:0] end")
        );
    }
}

#[test]
fn the_window_stays_small_on_one_endless_line() {
    let mut random = Generator(7);
    let key_line = random.alphanumeric(64);
    let units =
        ["a", "password=\"", "-----BEGIN PRIVATE KEY-----", "\x1b[0m", "eyJ", KNOWN, &key_line, &random.github_token()];
    for unit in units {
        let (mut stream, step) = (Stream::default(), unit.repeat(STEP / unit.len()));
        for _ in 0..8 {
            stream.push(&SCANNER, step.as_bytes(), &mut |_| Ok::<(), ()>(())).unwrap();
            assert!(stream.text.len() <= 3 * STEP && stream.settled.len() <= STEP, "{unit}");
        }
    }
}

#[test]
fn a_placeholder_is_no_cue_for_a_second_pass() {
    let scanner = Scanner::new(Settings::at(Level::Aggressive));
    let token = Generator(1).alphanumeric(32);
    for text in
        ["[PHONE_1]\t44444444", "[[PII_PHONE_3f9a2c1d]] 5698 7654 3", "[SSN_1],078051120", &format!("{token}[ORG_1]")]
    {
        assert_eq!(scanner.find(text.as_bytes()), [], "{text}");
    }
}
