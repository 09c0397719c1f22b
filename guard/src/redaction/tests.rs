use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::Options;

fn redaction(folder: &tempfile::TempDir, session: &str) -> Redaction {
    let options =
        Options { workspace: Some(folder.path().into()), session: Some(session.into()), ..Options::default() };
    let state = cordon_store::State::at(folder.path().join("state"));
    let context = Context { state, config: Default::default(), ..Context::load(&options).unwrap() };
    Redaction::new(&context, Level::Aggressive, Vec::new())
}

fn redact(redaction: &Redaction, source: Source, text: &[u8], size: usize, pauses: bool) -> String {
    let (mut stream, mut out) = (redaction.stream(source), Vec::new());
    for piece in text.chunks(size) {
        stream.push(piece, &mut out).unwrap();
        if pauses {
            stream.pause(Pause::Pipe, &mut out).unwrap();
        }
    }
    stream.finish(&mut out).unwrap();
    String::from_utf8(out).unwrap()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 128, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn restore_undoes_redact_however_the_text_is_cut_and_whatever_looks_like_a_placeholder(
        text in r"((p[1-4]@clinic-north\.org|\[EMAIL_[1-4]\]|\[\[EMAIL_[12]\]\]|\[LITERAL_[12]\]|\[email-[12]\]|EMAIL_1|word|密钥)(, | |\n)){1,24}",
        size in 1..40usize,
    ) {
        let folder = tempfile::tempdir_in("/dev/shm").or_else(|_| tempfile::tempdir()).unwrap();
        let [whole, cut, paused, at_once] = ["whole", "cut", "paused", "at once"].map(|session| redaction(&folder, session));
        let redacted = redact(&whole, Source::Output, text.as_bytes(), text.len(), false);
        prop_assert!(!redacted.contains('@'));
        prop_assert_eq!(&redact(&cut, Source::Output, text.as_bytes(), size, false), &redacted);
        prop_assert_eq!(&redact(&paused, Source::Output, text.as_bytes(), size, true), &redacted);
        prop_assert_eq!(&redact(&whole, Source::Relayed, redacted.as_bytes(), size, false), &redacted);
        prop_assert_eq!(&whole.restoration().text(&redacted, Destination::User).unwrap().0, &text);

        let redacted = at_once.text(&text, Source::User).unwrap();
        prop_assert_eq!(&at_once.restoration().text(&redacted, Destination::User).unwrap().0, &text);
    }
}
