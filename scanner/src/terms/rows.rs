//! Lets only the first rows of a table pass. With the identifiers hidden, the other columns still describe people.

use std::collections::HashSet;
use std::sync::Arc;

use crate::{Pause, bytes};

/// A longer line is no row.
const LONGEST_ROW: usize = 1 << 20;
/// A table outlasts this many odd lines in a row, such as the halves of a row with a line break in a cell.
const ODD_LINES: usize = 2;
const DELIMITERS: [u8; 4] = *b"\t,;|";
const NOTE: [&str; 2] =
    ["[cordon: ", " more rows withheld, because a protected data set is registered; print a summary or fewer rows]"];

/// The note that stands for withheld rows, if `text` has one.
pub fn withheld_note(text: &[u8]) -> Option<String> {
    let end = memchr::memmem::find(text, NOTE[1].as_bytes())?;
    let start = bytes::DIGIT.start(text, end, 20);
    (start < end).then(|| format!("[cordon: {} more rows withheld]", String::from_utf8_lossy(&text[start..end])))
}

/// How the rows of a table are alike.
#[derive(Clone, Copy, PartialEq)]
enum Shape {
    /// So many of one delimiter, outside quotes. Code, prose and logs put a space after theirs, and are not tight.
    Delimited { delimiter: u8, count: usize, is_tight: bool },
    /// As a data frame is printed. With no header of a data set above them, the rows must be numbered.
    Aligned { is_known: bool, last: Option<Fields> },
    /// JSON objects, one to a line, with a data set's columns as keys.
    Records,
}

#[derive(Clone, Copy, PartialEq)]
struct Fields {
    count: usize,
    width: usize,
    number: Option<u64>,
}

struct Table {
    shape: Shape,
    rows: usize,
    odd_lines: usize,
}

/// One stream's cap. The output does not depend on how the input is cut, and only a line past the cap is held back.
pub struct RowCap {
    most: usize,
    /// The words of the data sets' column names, in lower case.
    words: Arc<HashSet<Vec<u8>>>,
    table: Option<Table>,
    /// The unfinished line, and whether it is being held back.
    line: Vec<u8>,
    is_held: bool,
    /// An archive must pass whole.
    is_binary: bool,
    unannounced: u64,
    withheld: u64,
}

impl RowCap {
    pub fn new<'a>(most: usize, columns: impl IntoIterator<Item = &'a String>) -> Self {
        let words = columns.into_iter().flat_map(|column| words(column.as_bytes())).map(<[u8]>::to_ascii_lowercase);
        Self::with(most, Arc::new(words.collect()))
    }

    fn with(most: usize, words: Arc<HashSet<Vec<u8>>>) -> Self {
        Self {
            most,
            words,
            table: None,
            line: Vec::new(),
            is_held: false,
            is_binary: false,
            unannounced: 0,
            withheld: 0,
        }
    }

    /// The same cap for another stream.
    pub fn fresh(&self) -> Self {
        Self::with(self.most, self.words.clone())
    }

    pub fn push(&mut self, mut input: &[u8], out: &mut Vec<u8>) {
        while !input.is_empty() && !self.is_binary {
            let end = memchr::memchr2(b'\n', 0, input).map_or(input.len(), |index| index + 1);
            let (piece, rest) = input.split_at(end);
            input = rest;
            self.is_binary = piece.ends_with(b"\0");
            if self.is_binary || self.line.len() + piece.len() > LONGEST_ROW {
                self.release(out);
                self.table = None;
            }
            if !self.is_held {
                out.extend_from_slice(piece);
            }
            if self.line.is_empty() && piece.ends_with(b"\n") {
                self.end_line(piece, out);
            } else {
                self.line.extend_from_slice(&piece[..piece.len().min(LONGEST_ROW + 1 - self.line.len())]);
                if piece.ends_with(b"\n") {
                    self.end_buffered_line(out);
                }
            }
        }
        out.extend_from_slice(input);
    }

    /// Releases a prompt that follows a long table.
    pub fn pause(&mut self, pause: Pause, out: &mut Vec<u8>) {
        let is_prompt = matches!(self.line[..], [.., b'>' | b'$' | b'?' | b'#', b' ']) && self.line.len() < 40;
        if is_prompt || pause == Pause::Terminal && !self.line.is_empty() {
            self.release(out);
        }
    }

    pub fn finish(&mut self, out: &mut Vec<u8>) {
        self.end_buffered_line(out);
        self.announce(out);
    }

    pub fn is_holding(&self) -> bool {
        self.is_held && !self.line.is_empty()
    }

    /// How many rows were withheld since the last call.
    pub fn take_withheld(&mut self) -> u64 {
        std::mem::take(&mut self.withheld)
    }

    fn release(&mut self, out: &mut Vec<u8>) {
        if std::mem::take(&mut self.is_held) {
            self.announce(out);
            out.extend_from_slice(&self.line);
        }
    }

    fn announce(&mut self, out: &mut Vec<u8>) {
        if let count @ 1.. = std::mem::take(&mut self.unannounced) {
            out.extend_from_slice(format!("{}{count}{}\n", NOTE[0], NOTE[1]).as_bytes());
        }
    }

    fn end_buffered_line(&mut self, out: &mut Vec<u8>) {
        let mut line = std::mem::take(&mut self.line);
        self.end_line(&line, out);
        line.clear();
        self.line = line;
    }

    fn end_line(&mut self, line: &[u8], out: &mut Vec<u8>) {
        let is_row = self.follow(if line.len() > LONGEST_ROW { b"" } else { line.trim_ascii_end() }, line);
        if self.is_held && is_row {
            (self.unannounced, self.withheld) = (self.unannounced + 1, self.withheld + 1);
        } else if self.is_held {
            self.announce(out);
            out.extend_from_slice(line);
        }
        self.is_held = self.table.as_ref().is_some_and(|table| table.rows >= self.most);
    }

    /// Takes note of a line, and says whether it is a further row of the current table.
    fn follow(&mut self, trimmed: &[u8], line: &[u8]) -> bool {
        if trimmed.is_empty() {
            self.table = None;
            return false;
        }
        let names_columns = self.names_columns(trimmed);
        let is_header = names_columns && !is_record(trimmed);
        if let Some(table) = self.table.as_mut().filter(|_| !is_header) {
            if !trimmed.iter().any(|byte| byte.is_ascii_alphanumeric() || *byte > 0xe2) {
                return false;
            }
            if table.shape.takes(line, names_columns) {
                (table.rows, table.odd_lines) = (table.rows + 1, 0);
                return true;
            }
            table.odd_lines += 1;
            if table.odd_lines <= ODD_LINES && table.rows > 1 {
                return false;
            }
        }
        let rows = usize::from(!is_header && trimmed.iter().any(u8::is_ascii_digit));
        self.table = Shape::of(line, names_columns).map(|shape| Table { shape, rows, odd_lines: 0 });
        false
    }

    /// Whether most of a line's words, or two of a record's keys, are from the names of columns.
    fn names_columns(&self, line: &[u8]) -> bool {
        let is_known = |word: &[u8]| {
            let mut lower = [0; 64];
            let Some(lower) = lower.get_mut(..word.len()) else { return false };
            lower.copy_from_slice(word);
            lower.make_ascii_lowercase();
            self.words.contains(&*lower)
        };
        if is_record(line) {
            let keys = memchr::memmem::find_iter(line, b"\":").take(4);
            let keys = keys.map(|end| &line[memchr::memrchr(b'"', &line[..end]).map_or(0, |start| start + 1)..end]);
            let (known, all) =
                keys.fold((0, 0), |(known, all), key| (known + usize::from(words(key).all(is_known)), all + 1));
            return known >= 2 && 2 * known > all;
        }
        let (mut known, mut unknown) = (0, 0);
        for word in words(line).take(24) {
            *if is_known(word) { &mut known } else { &mut unknown } += 1;
            if unknown > 1 + known / 2 {
                return false;
            }
        }
        known >= 2 * unknown.max(1) || known == 1 && unknown == 0
    }
}

impl Shape {
    /// The shape of a table that starts with `line`.
    fn of(line: &[u8], names_columns: bool) -> Option<Self> {
        if is_record(line) {
            return names_columns.then_some(Self::Records);
        }
        let indent = line.len() - line.trim_ascii_start().len();
        let is_table = |&(delimiter, count): &(u8, usize)| match delimiter {
            _ if names_columns || count < 2 => names_columns && count > 0,
            b'\t' => line.split(|&byte| byte == b'\t').filter(|cell| !cell.trim_ascii().is_empty()).count() > 2,
            _ => indent == 0 && delimiters(line, delimiter, true) == count,
        };
        let present = DELIMITERS.into_iter().filter(|&delimiter| memchr::memchr(delimiter, line).is_some());
        if let Some((delimiter, count)) =
            present.map(|delimiter| (delimiter, delimiters(line, delimiter, false))).find(is_table)
        {
            let is_tight = delimiter != b'\t' && delimiters(line, delimiter, true) == count;
            return Some(Self::Delimited { delimiter, count, is_tight });
        }
        if names_columns {
            return Some(Self::Aligned { is_known: true, last: None });
        }
        let fields = Some(line).filter(|line| number(line).is_some()).map(Fields::of)?;
        (fields.count > 2).then_some(Self::Aligned { is_known: false, last: Some(fields) })
    }

    fn takes(&mut self, line: &[u8], names_columns: bool) -> bool {
        match self {
            Self::Delimited { delimiter, count, is_tight } => {
                let has = |is_tight| delimiters(line, *delimiter, is_tight);
                !is_record(line) && has(false) == *count && (!*is_tight || 2 * has(true) > *count)
            }
            Self::Records => names_columns,
            Self::Aligned { is_known, last } => {
                let fields = Fields::of(line);
                let is_row = last.is_none_or(|last| {
                    let is_numbered = last.number.zip(fields.number).is_some_and(|(last, number)| last != number);
                    let is_alike = last.width == fields.width || last.count == fields.count;
                    let is_near = last.count.abs_diff(fields.count) <= 1 && fields.count > 2;
                    if *is_known {
                        is_numbered || is_alike || is_near
                    } else {
                        is_numbered && last.width == fields.width
                    }
                });
                *last = if is_row { Some(fields) } else { *last };
                is_row
            }
        }
    }
}

impl Fields {
    fn of(line: &[u8]) -> Self {
        // A terminal gives a Chinese character, which is three bytes, two columns.
        let width =
            line.trim_ascii_end().iter().map(|byte| usize::from(byte & 0xc0 != 0x80) + usize::from(*byte > 0xe2)).sum();
        let count = line.split(u8::is_ascii_whitespace).filter(|field| !field.is_empty()).count();
        Self { count, width, number: number(line) }
    }
}

/// The row number that R, data.table and pandas print first.
fn number(line: &[u8]) -> Option<u64> {
    let line = line.trim_ascii_start();
    let (digits, rest) = line.split_at(bytes::DIGIT.end(line, 0, 12));
    str::from_utf8(digits).ok().filter(|_| rest.starts_with(b" ") || rest.starts_with(b": "))?.parse().ok()
}

fn is_record(line: &[u8]) -> bool {
    matches!(line.trim_ascii_start(), [b'{', ..] | [b'[', b'{', ..])
}

fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    // The borders of a boxed table, and a byte-order mark, are no words.
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
    text.split(|byte| byte.is_ascii() && !byte.is_ascii_alphanumeric())
        .filter(|word| word.first().is_some_and(|first| *first != 0xe2))
}

/// How many times `delimiter` occurs outside quotes and, if it `is_tight`, before no space.
fn delimiters(line: &[u8], delimiter: u8, is_tight: bool) -> usize {
    let mut is_quoted = false;
    let mut counts = |at: usize| {
        is_quoted ^= line[at] == b'"' && delimiter != b'\t';
        line[at] == delimiter && !is_quoted && !(is_tight && bytes::at(line, at + 1) == b' ')
    };
    memchr::memchr2_iter(delimiter, b'"', line).filter(|&at| counts(at)).count()
}
