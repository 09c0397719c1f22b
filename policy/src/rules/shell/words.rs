//! Expands words: quotes, variables, substitutions, braces and `~`.

use shuck_ast::{self as ast, BourneParameterExpansion as Bourne, ParameterOp, Span, WordPart, WordPartNode};
use shuck_parser::parser::Parser;

use super::escapes::{alternatives, interpret, unescape};
use super::{Output, Shell, UNKNOWN};
use crate::rules::step::Unreadable;

/// While a word is put together, a backslash marks these as quoted.
const SPECIAL: &[char] = &['\\', '*', '?', '[', '{', '}', ',', '~', ' ', '\t', '\n'];
const BLANKS: &[char] = &[' ', '\t', '\n'];

#[derive(Clone, Debug, Default)]
pub(in crate::rules) struct Word {
    pub text: String,
    /// It has a wildcard outside quotes.
    pub is_pattern: bool,
    /// It came from a variable or a substitution, so it is only a best guess.
    pub is_computed: bool,
}

impl Word {
    pub fn plain(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// As a program's name, without its folder.
    pub fn name(&self) -> &str {
        self.text.rsplit('/').next().unwrap_or_default()
    }

    /// A part of this word, such as the value in `--file=NAME`.
    pub fn part(&self, text: &str) -> Self {
        Self { text: text.to_owned(), ..*self }
    }
}

pub(in crate::rules) fn joined(words: &[Word]) -> String {
    words.iter().map(|word| word.text.as_str()).collect::<Vec<_>>().join(" ")
}

pub(super) fn text_at(source: &str, span: Span) -> &str {
    source.get(span.start.offset()..span.end.offset()).unwrap_or_default()
}

/// A word that is being put together.
#[derive(Default)]
struct Draft {
    text: String,
    has_quotes: bool,
    is_computed: bool,
}

impl Draft {
    fn quoted(&mut self, text: &str) {
        self.escaping(text, SPECIAL);
    }

    fn expanded(&mut self, text: &str, is_quoted: bool) {
        self.is_computed = true;
        self.escaping(text, if is_quoted { SPECIAL } else { &['\\', '{', '}', ',', '~'] });
    }

    fn escaping(&mut self, text: &str, special: &[char]) {
        for character in text.chars() {
            if special.contains(&character) {
                self.text.push('\\');
            }
            self.text.push(character);
        }
    }
}

impl Shell {
    /// The words that `word` becomes.
    pub(super) fn fields(&mut self, word: &ast::Word, source: &str, fields: &mut Vec<Word>) -> Result<(), Unreadable> {
        let draft = self.draft(word, source)?;
        let before = fields.len();
        for text in alternatives(draft.text) {
            self.spend(text.len())?;
            let mut field = Word { is_computed: draft.is_computed, ..Word::default() };
            let mut characters = self.after_tilde(&text, &mut field.text).chars();
            while let Some(character) = characters.next() {
                match character {
                    '\\' => field.text.extend(characters.next()),
                    ' ' | '\t' | '\n' if field.text.is_empty() => {}
                    ' ' | '\t' | '\n' => {
                        let next = Word { is_computed: true, ..Word::default() };
                        fields.push(std::mem::replace(&mut field, next));
                    }
                    _ => {
                        field.is_pattern |= matches!(character, '*' | '?' | '[');
                        field.text.push(character);
                    }
                }
            }
            if !field.text.is_empty() || draft.has_quotes && fields.len() == before {
                fields.push(field);
            }
        }
        Ok(())
    }

    /// `word` where it is not split, as in an assignment.
    pub(super) fn value(&mut self, word: &ast::Word, source: &str) -> Output {
        let draft = self.draft(word, source)?;
        let mut value = String::new();
        let rest = self.after_tilde(&draft.text, &mut value);
        Ok(value + &unescape(rest, |_| true))
    }

    /// Follows the substitutions in text whose own value does not matter, such as a test or a sum.
    pub(super) fn effects(&mut self, text: &str) -> Result<(), Unreadable> {
        if text.contains("$(") || text.contains('`') {
            self.spend(text.len())?;
            self.nested(|shell| shell.value(&Parser::parse_word_string(text), text))?;
        }
        Ok(())
    }

    pub(super) fn variable(&mut self, name: &str) -> Output {
        let value = match (self.scope.variables.get(name), name) {
            (Some(value), _) => value.clone(),
            (None, "HOME") => self.home.clone(),
            (None, "PWD") => self.scope.cwd.to_string_lossy().into_owned(),
            (None, "IFS") => " ".to_owned(),
            (None, _) => UNKNOWN.into(),
        };
        // A value is copied several times on its way into a word.
        self.spend(8 * value.len())?;
        Ok(value)
    }

    /// `written` has its brackets or backquotes. It is parsed anew, because the parser keeps quiet about a body that
    /// it could not read, and leaves the escapes between backquotes in place.
    pub(super) fn substitution(&mut self, written: &str) -> Output {
        let body = match written.strip_prefix('`') {
            Some(rest) => unescape(rest.strip_suffix('`').unwrap_or(rest), |c| "`$\\".contains(c)),
            None => written.get(2..).map(|rest| rest.strip_suffix(')').unwrap_or(rest)).unwrap_or_default().to_owned(),
        };
        let mut output = self.subshell(|shell| shell.script(&body, ""))?;
        output.truncate(output.trim_end_matches('\n').len());
        Ok(output)
    }

    /// The parser finds the word and its expansions. Quotes are removed here, because the parser's literal pieces are
    /// meant for a linter: some have lost their escapes, and some are misplaced.
    fn draft(&mut self, word: &ast::Word, source: &str) -> Result<Draft, Unreadable> {
        let mut parts = Vec::new();
        flatten(&word.parts, &mut parts);
        let (mut draft, mut rest, mut is_quoted) = (Draft::default(), text_at(source, word.span), false);
        while let Some(start) = rest.find(['\\', '\'', '"', '$', '`', '<', '>']) {
            draft.escaping(&rest[..start], if is_quoted { SPECIAL } else { BLANKS });
            rest = &rest[start..];
            let mut characters = rest.chars();
            let length = match (characters.next().unwrap_or_default(), characters.next()) {
                ('\\', Some('\n')) => 2,
                ('\\', Some(next)) if !is_quoted || "$`\"\\".contains(next) => {
                    draft.quoted(&rest[1..=next.len_utf8()]);
                    1 + next.len_utf8()
                }
                ('"', _) => {
                    (is_quoted, draft.has_quotes) = (!is_quoted, true);
                    1
                }
                ('$', Some('"')) if !is_quoted => 1,
                ('\'', _) if !is_quoted => {
                    let inner = rest[1..].split('\'').next().unwrap_or_default();
                    draft.quoted(inner);
                    draft.has_quotes = true;
                    rest.len().min(inner.len() + 2)
                }
                ('$', Some('\'')) if !is_quoted => {
                    let mut is_escaped = false;
                    let is_end = |c| {
                        let is_end = !is_escaped && c == '\'';
                        is_escaped = !is_escaped && c == '\\';
                        is_end
                    };
                    let inner = rest[2..].split(is_end).next().unwrap_or_default();
                    draft.quoted(&interpret(inner));
                    draft.has_quotes = true;
                    rest.len().min(inner.len() + 3)
                }
                (first, second)
                    if matches!(first, '$' | '`') || second == Some('(') && "<>".contains(first) && !is_quoted =>
                {
                    let offset = word.span.end.offset() - rest.len();
                    let placed = parts.binary_search_by_key(&offset, |part| part.span.start.offset());
                    match placed
                        .ok()
                        .map(|index| parts[index])
                        .filter(|part| text_at(source, part.span).len() <= rest.len())
                    {
                        Some(part) if !text_at(source, part.span).is_empty() => {
                            self.expansion(part, source, is_quoted, &mut draft)?
                        }
                        _ if first == '$'
                            && !second.is_some_and(|c| c.is_ascii_alphanumeric() || "_({".contains(c)) =>
                        {
                            draft.quoted("$");
                            1
                        }
                        _ => {
                            self.spend(8 * rest.len())?;
                            let anew = Parser::parse_word_string(rest);
                            self.expansion(
                                anew.parts.first().ok_or(Unreadable::Syntax(1))?,
                                rest,
                                is_quoted,
                                &mut draft,
                            )?
                        }
                    }
                }
                _ => {
                    draft.quoted(&rest[..1]);
                    1
                }
            };
            rest = rest.get(length.max(1)..).unwrap_or_default();
        }
        draft.escaping(rest, if is_quoted { SPECIAL } else { BLANKS });
        Ok(draft)
    }

    /// Returns how many bytes of `source` it takes up.
    fn expansion(
        &mut self,
        part: &WordPartNode,
        source: &str,
        is_quoted: bool,
        draft: &mut Draft,
    ) -> Result<usize, Unreadable> {
        let written = text_at(source, part.span);
        let value = match &part.kind {
            WordPart::Variable(name) => self.variable(name)?,
            WordPart::ArrayAccess(array) if array.has_array_selector() => self.variable(&array.name)?,
            WordPart::Parameter(parameter) => self.parameter(parameter, written, source)?,
            WordPart::CommandSubstitution { .. } => self.substitution(written)?,
            WordPart::ProcessSubstitution { .. } => {
                let (content, file) = (self.substitution(written)?, format!("/dev/fd/{}", 63 + self.files.len()));
                self.files.insert(file.clone().into(), content);
                file
            }
            _ => self.effects(written.get(2..).unwrap_or_default()).map(|()| UNKNOWN.into())?,
        };
        draft.expanded(&value, is_quoted && written != "$@" && !written.ends_with("[@]}"));
        Ok(written.len())
    }

    pub(super) fn parameter(&mut self, parameter: &ast::ParameterExpansion, written: &str, source: &str) -> Output {
        match parameter.bourne() {
            Some(Bourne::Access { reference }) if reference.subscript.is_none() || reference.has_array_selector() => {
                self.variable(&reference.name)
            }
            Some(Bourne::Operation { reference, operator, operand: Some(operand), .. })
                if matches!(**operator, ParameterOp::UseDefault | ParameterOp::AssignDefault) =>
            {
                let (value, operand) = (self.variable(&reference.name)?, operand.slice(source));
                self.spend(operand.len())?;
                let default = self.nested(|shell| shell.value(&Parser::parse_word_string(operand), operand))?;
                Ok(if value.is_empty() || value.starts_with(UNKNOWN) && !default.is_empty() { default } else { value })
            }
            _ => self.effects(written.get(2..).unwrap_or_default()).map(|()| UNKNOWN.into()),
        }
    }

    /// Puts the folder that a leading `~` stands for into `start`, and returns the rest.
    fn after_tilde<'a>(&self, text: &'a str, start: &mut String) -> &'a str {
        let (first, rest) = text.split_at(text.find('/').unwrap_or(text.len()));
        match first.strip_prefix('~') {
            Some("") => start.push_str(&self.home),
            Some("root") => start.push_str("/root"),
            Some(user) if user.bytes().all(|byte| byte.is_ascii_alphabetic()) => start.extend(["/home/", user]),
            _ => return text,
        }
        rest
    }
}

/// The expansions among `parts`, in order.
fn flatten<'a>(parts: &'a [WordPartNode], expansions: &mut Vec<&'a WordPartNode>) {
    for part in parts {
        match &part.kind {
            WordPart::DoubleQuoted { parts, .. } => flatten(parts, expansions),
            WordPart::Literal(_) | WordPart::SingleQuoted { .. } => {}
            _ => expansions.push(part),
        }
    }
}
