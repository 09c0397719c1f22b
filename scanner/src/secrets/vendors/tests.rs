use std::collections::BTreeSet;

use super::shape::Part;
use super::*;
use crate::testing::{Generator, redact_with};
use crate::{Level, Scanner, Settings};

fn formats() -> impl Iterator<Item = &'static Format> {
    INDEX.formats.iter().filter(|format| !format.shape().is_empty())
}

/// What stays visible of a random token of the format, and the whole token.
fn example(format: &Format, random: &mut Generator) -> (String, String) {
    let (mut visible, mut token) = (String::new(), String::new());
    for part in shape::parts(format.shape()) {
        match part {
            Part::Start => visible = token.clone(),
            Part::Literal(byte) => token.push(byte.into()),
            Part::Run(set, lengths) => {
                let length = (lengths.start() + 16 + random.below(8)).min(*lengths.end());
                let text = loop {
                    let text = random.text(set, length);
                    if !text.contains("..") && !text.contains('=') && !text.ends_with('.') {
                        break text;
                    }
                };
                token += &if set.has(b'z') { text } else { text.to_uppercase() };
            }
        }
    }
    (visible, token)
}

#[test]
fn there_are_over_two_hundred_kinds_of_token() {
    assert!(formats().map(Format::rule).collect::<BTreeSet<_>>().len() > 200);
}

#[test]
fn each_format_is_found_by_its_own_rule() {
    let mut random = Generator(1);
    let mut wrong = Vec::new();
    for format in formats() {
        let attempt = |_| {
            let (visible, token) = example(format, &mut random);
            let redacted = redact_with(Settings::at(Level::Minimal), &format!("see {token} now"));
            (redacted != format!("see {visible}[SECRET:{}:0] now", format.rule())).then_some(redacted)
        };
        // One token in thousands happens to look like words, as the next test measures.
        wrong.extend((0..2).map(attempt).collect::<Option<Vec<_>>>());
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn chance_seldom_makes_a_token_look_like_words() {
    let (scanner, mut random) = (Scanner::new(Settings::at(Level::Minimal)), Generator(2));
    let examples = formats().flat_map(|format| [format; 40]).map(|format| example(format, &mut random).1);
    let missed: Vec<_> = examples.filter(|token| scanner.find(token.as_bytes()).is_empty()).collect();
    assert!(
        missed.len() * 1000 <= formats().count() * 40,
        "{} such as {:#?}",
        missed.len(),
        missed.iter().step_by(4).collect::<Vec<_>>()
    );
}
