//! Tells a command's options from its operands, as `getopt` would.

use super::{Word, listed};

#[derive(Default)]
pub(in crate::rules) struct Options<'a> {
    /// Each option with its dashes, and its value.
    pub given: Vec<(String, Option<Word>)>,
    pub operands: Vec<&'a Word>,
}

impl<'a> Options<'a> {
    /// `valued` lists the options that take a value.
    pub fn anywhere(arguments: &'a [Word], valued: &[&str]) -> Self {
        Self::read(arguments, valued, false)
    }

    /// For a program whose first operand ends its own options.
    pub fn leading(arguments: &'a [Word], valued: &[&str]) -> Self {
        Self::read(arguments, valued, true)
    }

    pub fn has(&self, names: &str) -> bool {
        self.given.iter().any(|(name, _)| listed(names, name))
    }

    pub fn values(&self, names: &str) -> impl Iterator<Item = &Word> {
        self.given.iter().filter(move |(name, _)| listed(names, name)).filter_map(|(_, value)| value.as_ref())
    }

    fn read(arguments: &'a [Word], valued: &[&str], ends_at_operand: bool) -> Self {
        let takes_value = |name: &str| valued.iter().any(|names| listed(names, name));
        let (mut options, mut words) = (Self::default(), arguments.iter());
        while let Some(word) = words.next() {
            let text = word.text.as_str();
            if text == "--" {
                break;
            } else if text == "-" || !text.starts_with('-') {
                options.operands.push(word);
                if ends_at_operand {
                    break;
                }
            } else if takes_value(text) {
                options.given.push((word.text.clone(), words.next().cloned()));
            } else if text.starts_with("--") {
                let (name, value) = text.split_once('=').map_or((text, None), |(name, value)| (name, Some(value)));
                options.given.push((name.to_owned(), value.map(|value| word.part(value))));
            } else {
                // No program has more letters to bundle than this.
                for (index, letter) in text.char_indices().skip(1).take(64) {
                    let (name, rest) = (format!("-{letter}"), &text[index + letter.len_utf8()..]);
                    if takes_value(&name) {
                        let value = if rest.is_empty() { words.next().cloned() } else { Some(word.part(rest)) };
                        options.given.push((name, value));
                        break;
                    }
                    options.given.push((name, None));
                }
            }
        }
        options.operands.extend(words);
        options
    }
}
