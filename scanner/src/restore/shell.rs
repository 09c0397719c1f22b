//! Follows a shell script's quoting a byte at a time, so that a value can be written as data at any spot.
//!
//! A full parser cannot serve: the script arrives as a stream. Where bash and dash disagree, or the quoting cannot be
//! followed, only values without special characters are written.

use std::collections::VecDeque;

/// Commands that read their arguments or input as shell text once more, where one layer of quoting is not enough.
const REPARSERS: [&[u8]; 12] =
    [b"sh", b"bash", b"dash", b"zsh", b"ksh", b"eval", b"ssh", b"su", b"trap", b"watch", b"let", b"cordon-sh"];
const DEEPEST: usize = 64;
const LONGEST_WORD: usize = 256;

#[derive(Clone, Debug, PartialEq)]
enum Frame {
    /// `( … )` or `$( … )`; with no frame at all, the script itself.
    Command,
    Backticks,
    Single,
    /// `$' … '`
    AnsiC,
    Double,
    /// `${ … }`
    Parameter,
    /// One parenthesis of `$(( … ))`, or one nested in it.
    Arithmetic,
    Comment,
    /// The word after `<<`, and the quote that is open in it.
    Delimiter(Heredoc, Option<u8>),
    Body(Heredoc),
}

#[derive(Clone, Debug, Default, PartialEq)]
struct Heredoc {
    delimiter: Vec<u8>,
    quoted: bool,
    strips_tabs: bool,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Quoting {
    frames: Vec<Frame>,
    /// Here-documents whose bodies start at the next line.
    waiting: VecDeque<Heredoc>,
    /// The previous byte, if it was neither quoted nor escaped.
    previous: u8,
    escaping: bool,
    /// The previous bytes are `$name`, which a letter would lengthen.
    in_variable: bool,
    word: Vec<u8>,
    line: Vec<u8>,
    reparsed: bool,
    lost: bool,
}

impl Quoting {
    pub fn feed(&mut self, text: &[u8]) {
        text.iter().for_each(|&byte| self.step(byte));
    }

    fn step(&mut self, byte: u8) {
        if self.ends_body(byte) {
            return;
        }
        let previous = std::mem::take(&mut self.previous);
        let name = byte.is_ascii_alphanumeric() || byte == b'_';
        self.in_variable = name && (self.in_variable || previous == b'$');
        if std::mem::take(&mut self.escaping) {
            match self.frames.last_mut() {
                Some(Frame::Delimiter(heredoc, _)) => heredoc.delimiter.push(byte),
                // dash has no `$'…'`, and ends the string here.
                Some(Frame::AnsiC) => self.lost |= byte == b'\'',
                _ if byte != b'\n' => self.add_to_word(byte),
                _ => {}
            }
            return;
        }
        match self.frames.last() {
            Some(Frame::Single) | Some(Frame::AnsiC) if byte == b'\'' => self.close(),
            Some(Frame::AnsiC) => self.escaping = byte == b'\\',
            Some(Frame::Comment) if byte == b'\n' => {
                self.close();
                self.command(byte, 0);
            }
            Some(Frame::Single | Frame::Comment | Frame::Body(Heredoc { quoted: true, .. })) => {}
            Some(Frame::Delimiter(..)) => self.delimiter(byte, previous),
            Some(Frame::Double) if byte == b'"' => self.close(),
            Some(Frame::Double | Frame::Body(_)) => self.expansion(byte, previous),
            Some(Frame::Parameter) => match byte {
                b'}' => self.close(),
                b'"' => self.open(Frame::Double),
                b'\'' => self.lost = true,
                _ => self.expansion(byte, previous),
            },
            Some(Frame::Arithmetic) => match byte {
                b'(' => self.open(Frame::Arithmetic),
                b')' => self.close(),
                b'\'' | b'"' => self.lost = true,
                _ => self.expansion(byte, previous),
            },
            None | Some(Frame::Command | Frame::Backticks) => self.command(byte, previous),
        }
    }

    /// A here-document ends at its delimiter's line, whatever is open inside it.
    fn ends_body(&mut self, byte: u8) -> bool {
        let mut frames = self.frames.iter().enumerate();
        let body = frames.find_map(|(at, frame)| if let Frame::Body(body) = frame { Some((at, body)) } else { None });
        let Some((depth, heredoc)) = body else { return false };
        if byte != b'\n' {
            let stripped = byte == b'\t' && heredoc.strips_tabs && self.line.is_empty();
            if !stripped && self.line.len() <= heredoc.delimiter.len() {
                self.line.push(byte);
            }
            return false;
        }
        // Shells differ on whether a continued line can be the delimiter.
        self.lost |= self.escaping && heredoc.delimiter.starts_with(self.line.strip_suffix(b"\\").unwrap_or(b"\n"));
        if self.escaping {
            return false;
        }
        let ends = std::mem::take(&mut self.line) == heredoc.delimiter;
        if ends {
            self.frames.truncate(depth);
            self.previous = 0;
            self.start_body();
        }
        ends
    }

    fn start_body(&mut self) {
        if let Some(heredoc) = self.waiting.pop_front() {
            self.open(Frame::Body(heredoc));
        }
    }

    fn command(&mut self, byte: u8, previous: u8) {
        if b" \t\n;&|()<>`".contains(&byte) {
            let word = std::mem::take(&mut self.word);
            self.reparsed |= word.rsplit(|&byte| byte == b'/').next().is_some_and(|name| REPARSERS.contains(&name));
            // A pattern's `)` would be taken for the end of the substitution.
            self.lost |= word == b"case" && self.frames.iter().any(|frame| *frame != Frame::Command);
        } else if byte == b'#' && self.word.is_empty() {
            return self.open(Frame::Comment);
        } else {
            self.add_to_word(byte);
        }
        match byte {
            b'\'' => self.open(if previous == b'$' { Frame::AnsiC } else { Frame::Single }),
            b'"' => self.open(Frame::Double),
            b'\n' => self.start_body(),
            b'`' if self.frames.last() == Some(&Frame::Backticks) => self.close(),
            b'<' if previous == b'<' => {
                self.open(Frame::Delimiter(Heredoc::default(), None));
                self.previous = byte;
            }
            b'(' if previous == b'(' => {
                self.frames.pop();
                self.open(Frame::Arithmetic);
                self.open(Frame::Arithmetic);
            }
            b'(' => {
                self.open(Frame::Command);
                self.previous = byte;
            }
            b')' if self.frames.last() == Some(&Frame::Command) => self.close(),
            _ => self.expansion(byte, previous),
        }
    }

    /// What is special both outside quotes and inside double ones.
    fn expansion(&mut self, byte: u8, previous: u8) {
        match (previous, byte) {
            (_, b'\\') => self.escaping = true,
            (_, b'`') => {
                self.word.clear();
                self.open(Frame::Backticks);
            }
            (b'$', b'(') => {
                self.word.clear();
                self.open(Frame::Command);
                self.previous = byte;
            }
            (b'$', b'{') => self.open(Frame::Parameter),
            (b'$', b'$') => {}
            _ => self.previous = byte,
        }
    }

    fn delimiter(&mut self, byte: u8, previous: u8) {
        let Some(Frame::Delimiter(heredoc, quote)) = self.frames.last_mut() else { return };
        match (*quote, byte) {
            (Some(open), _) if open == byte => *quote = None,
            (None, b'<') if previous == b'<' => drop(self.frames.pop()),
            (None, b'-') if previous == b'<' => heredoc.strips_tabs = true,
            (None, b' ' | b'\t') if heredoc.delimiter.is_empty() && !heredoc.quoted => {}
            (None, b'\'' | b'"') => (heredoc.quoted, *quote) = (true, Some(byte)),
            (None, b'\\') => (heredoc.quoted, self.escaping) = (true, true),
            (None, b' ' | b'\t' | b'\n' | b';' | b'&' | b'|' | b'(' | b')' | b'<' | b'>') => {
                self.lost |= self.waiting.len() == DEEPEST;
                self.waiting.truncate(DEEPEST - 1);
                self.waiting.push_back(std::mem::take(heredoc));
                self.frames.pop();
                self.command(byte, 0);
            }
            (_, b'\\' | b'$' | b'`') => self.lost = true,
            _ if heredoc.delimiter.len() == LONGEST_WORD => self.lost = true,
            _ => heredoc.delimiter.push(byte),
        }
    }

    fn add_to_word(&mut self, byte: u8) {
        if self.word.len() < LONGEST_WORD {
            self.word.push(byte);
        }
    }

    fn open(&mut self, frame: Frame) {
        if self.frames.len() == DEEPEST { self.lost = true } else { self.frames.push(frame) }
    }

    fn close(&mut self) {
        // What follows a closing quote or parenthesis goes on with the word, so `#` starts no comment there.
        if self.frames.pop() != Some(Frame::Comment) && self.word.is_empty() {
            self.word.push(b'"');
        }
    }

    /// `value` as it must be written here to stay data; `None` if that cannot be done.
    pub fn escape(&self, value: &[u8]) -> Option<Vec<u8>> {
        let ordinary = |byte: &u8| byte.is_ascii_alphanumeric() || !byte.is_ascii() || b"@._+-:/".contains(byte);
        let inert = !value.is_empty() && value.iter().all(ordinary);
        let words = value.iter().all(|byte| ordinary(byte) || b" ,".contains(byte));
        let joins = self.in_variable || matches!(self.previous, b'$' | b'~');
        let delimits = self.frames.iter().any(|frame| match frame {
            Frame::Body(heredoc) => value.contains(&b'\n') || memchr::memmem::find(&heredoc.delimiter, value).is_some(),
            Frame::Arithmetic => !value.iter().all(u8::is_ascii_digit),
            Frame::Delimiter(..) => true,
            _ => false,
        });
        let nested = self.frames.iter().any(|frame| matches!(frame, Frame::Backticks | Frame::Parameter));
        let unsafe_here = (self.lost && !inert) || ((self.reparsed || nested) && !words) || (self.escaping && !inert);
        if delimits || unsafe_here || self.previous == b'$' || value.contains(&0) {
            return None;
        }
        let replaced = |escape: &dyn Fn(u8) -> Option<String>| -> Vec<u8> {
            value.iter().flat_map(|&byte| escape(byte).map_or(vec![byte], String::into_bytes)).collect()
        };
        let single = || replaced(&|byte| (byte == b'\'').then(|| r"'\''".into()));
        let backslashed = |special: &[u8], byte: u8| special.contains(&byte).then(|| format!("\\{}", char::from(byte)));
        match self.frames.last() {
            Some(Frame::AnsiC) if self.escaping => None,
            _ if inert && !joins => Some(value.to_vec()),
            _ if self.escaping => None,
            None | Some(Frame::Command | Frame::Backticks) => Some([b"'", &single()[..], b"'"].concat()),
            Some(Frame::Single) => Some(single()),
            Some(Frame::AnsiC) => Some(replaced(&|byte| (!ordinary(&byte)).then(|| format!("\\x{byte:02x}")))),
            Some(Frame::Double) => {
                // An interactive bash expands `!` between double quotes, and keeps a backslash before it.
                let bang = |byte| (byte == b'!').then(|| r#""'!'""#.into());
                let text = replaced(&|byte| backslashed(b"$`\"\\", byte).or_else(|| bang(byte)));
                Some([if joins { &b"\"\""[..] } else { b"" }, &text].concat())
            }
            Some(Frame::Body(Heredoc { quoted: true, .. })) => Some(value.to_vec()),
            Some(Frame::Body(_)) if !self.in_variable => Some(replaced(&|byte| backslashed(b"$`\\", byte))),
            Some(Frame::Comment) if !value.contains(&b'\n') => Some(value.to_vec()),
            _ => None,
        }
    }
}
