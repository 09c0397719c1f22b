//! Values that only their column's heading marks as secret: in CSV, in the output of database clients, in Markdown and
//! in aligned listings.

use std::ops::Range;

use super::name::Strength;
use super::value::{self, Form};
use super::{cues, lexicon};
use crate::bytes::{self, ALNUM, BLANK, Set};
use crate::search::{Ending, Search};
use crate::{Category, Finding, Validation};

/// Of a longer line, only this much is read.
const LONGEST_ROW: usize = 4096;
const LONGEST_HEADING: usize = 40;
/// A table outlasts this many lines in a row that are not rows, or more if they are a note in a cell.
const ODD_LINES: u8 = 2;
const NOTE_LINES: u8 = 100;
/// Spaces stand for cells that are aligned.
const DELIMITERS: [&[u8]; 7] = [b",", b";", b"\t", b"|", "│".as_bytes(), "┃".as_bytes(), ALIGNED];
const ALIGNED: &[u8] = b"  ";
const QUOTES: &[u8] = b"\"`";

static HEADING: Set = ALNUM.with(b" _-.#/()?").with_non_ascii();
static HEADER: Set = HEADING.with(b",;\t|\"`");

#[derive(Clone)]
struct Column {
    /// Counted in cells, or in characters if the cells are aligned.
    place: Range<usize>,
    strength: Strength,
}

/// A table whose header has been seen.
#[derive(Clone)]
pub(crate) struct Table {
    /// Where the first line that has not been tried starts.
    pub next: usize,
    delimiter: &'static [u8],
    cells: usize,
    columns: Vec<Column>,
    /// Beside a column of users, a plain word is a password too.
    has_users: bool,
    odd_lines: u8,
    /// The cell inside whose quotes the last line ended.
    open_cell: Option<usize>,
}

/// Tries the line of `name` as a header.
#[inline]
pub(super) fn at_name(search: &mut Search, name: Range<usize>) {
    let rest = &search.text[name.end..];
    let may_end_cell = matches!(
        rest.strip_prefix(b"\"").unwrap_or(rest),
        [b',' | b';' | b'\t' | b'|' | b'\r' | b'\n', ..] | [b' ', b' ' | b',' | b';' | b'|' | 0xe2 | b'\r' | b'\n', ..]
    );
    if may_end_cell && !search.must_wait() {
        try_header(search, name.start, name.end);
    }
}

#[inline(never)]
fn try_header(search: &mut Search, at: usize, end: usize) {
    let text = search.text;
    let is_last = b"\r\n".contains(&bytes::at(text, BLANK.end(text, end + usize::from(text[end] == b'"'), 2)));
    let start = HEADER.start(text, at, LONGEST_ROW / 2);
    let is_apart = |pair: &[u8]| pair == ALIGNED || b",;\t|\x82\x83".contains(&pair[1]);
    // JSON, most code and most sentences end here.
    if !matches!(text[..start], [] | [.., b'\r' | b'\n' | b'+'] | [.., b'0'..=b'9' | b'a'..=b'z', b':'])
        || is_last && !text[start..at].trim_ascii_start().windows(2).any(is_apart)
    {
        return;
    }
    rows(search, at);
    let line = bytes::line_start(text, at, LONGEST_ROW / 2)..bytes::line_end(text, at, LONGEST_ROW / 2);
    let is_whole = [bytes::before(text, line.start), bytes::at(text, line.end)].iter().all(|end| b"\r\n".contains(end));
    let is_known = search.cursor.table.as_ref().is_some_and(|table| table.odd_lines == 0 && table.next > at);
    if is_whole && !is_known {
        let mut delimiters = DELIMITERS.iter().filter(|it| text[line.clone()].contains(&it[it.len() - 1]));
        if let Some(table) = delimiters.find_map(|delimiter| header(text, &line, delimiter)) {
            search.cursor.table = Some(table);
        }
    }
}

fn header(text: &[u8], line: &Range<usize>, delimiter: &'static [u8]) -> Option<Table> {
    let mut table = Table {
        next: line.end,
        delimiter,
        cells: 0,
        columns: Vec::new(),
        has_users: false,
        odd_lines: 0,
        open_cell: None,
    };
    let (mut headings, mut is_spaced) = (0, false);
    for (number, mut cell) in cells(text, line.clone(), delimiter).enumerate() {
        if number == 0 {
            // What `grep` or `diff` puts before a line.
            cell.start += text[cell.clone()].iter().rposition(|byte| b":+\t".contains(byte)).map_or(0, |at| at + 1);
        }
        let name = &text[cell.clone()];
        is_spaced |= b",;".contains(&delimiter[0]) && BLANK.has(bytes::before(text, cell.start));
        // Aligned code has numbers, directives and comments, and a call has its parentheses in different cells.
        let is_code = delimiter == ALIGNED && name.iter().any(|byte| b"0123456789#/(".contains(byte))
            || name.contains(&b'(') != name.contains(&b')');
        if is_code || name.len() > LONGEST_HEADING || !HEADING.all(name) {
            return None;
        }
        let strength = cues::strength(name).unwrap_or_else(|| Strength::of(name));
        if strength >= Strength::Token {
            let place = match delimiter {
                ALIGNED => width(&text[line.start..cell.start])..width(&text[line.start..cell.end]),
                _ => number..number + 1,
            };
            table.columns.push(Column { place, strength });
        }
        table.has_users |= names_users(name);
        (table.cells, headings) = (number + 1, headings + usize::from(!name.is_empty()));
    }
    // In a table that lists fields, `password` starts a row like any other.
    let is_alike = |row: Range<usize>| {
        let is_title = cells(text, row.clone(), delimiter).filter(|cell| !cell.is_empty()).count() < 2;
        !is_title && cells(text, row, delimiter).count() == table.cells
    };
    let is_row = !table.has_users && row_above(text, line.start).is_some_and(is_alike);
    // Code and prose put a space after their commas.
    let is_list = is_spaced && !table.has_users;
    table.has_users &= delimiter != ALIGNED && !is_spaced;
    (headings >= 2 && !table.columns.is_empty() && !is_row && !is_list).then_some(table)
}

fn names_users(heading: &[u8]) -> bool {
    let is_user = |word| lexicon::is_among!(word, "user username login email account usuario benutzer utilisateur");
    lexicon::words(heading).any(|(_, word)| is_user(word)) || heading.starts_with("用户".as_bytes())
}

fn row_above(text: &[u8], start: usize) -> Option<Range<usize>> {
    let above = |start: usize| {
        let end = start.checked_sub(1 + usize::from(text[..start].ends_with(b"\r\n")))?;
        Some(bytes::line_start(text, end, LONGEST_ROW / 8)..end)
    };
    above(start).and_then(|line| if is_rule(&text[line.clone()]) { above(line.start) } else { Some(line) })
}

/// An empty line counts as one.
fn is_rule(line: &[u8]) -> bool {
    line.iter().all(|byte| b" \t-=+|:".contains(byte) || !byte.is_ascii())
}

/// In characters.
fn width(text: &[u8]) -> usize {
    text.iter().filter(|&&byte| !(0x80..0xc0).contains(&byte)).count()
}

/// Without their padding and quotes.
fn cells(text: &[u8], line: Range<usize>, delimiter: &'static [u8]) -> impl Iterator<Item = Range<usize>> {
    static PADDING: Set = Set::of(b" ");
    let (text, mut next) = (&text[..line.end], Some(line.start));
    std::iter::from_fn(move || {
        let start = PADDING.end(text, next?, LONGEST_ROW);
        let quote = Some(bytes::at(text, start)).filter(|quote| QUOTES.contains(quote));
        let mut end = start;
        // A quote is doubled in a cell that is in quotes.
        while quote == Some(bytes::at(text, end)) {
            end = text.len().min(bytes::closing_quote(text, end + 1, text[end], LONGEST_ROW) + 1);
        }
        let found = (end..text.len()).find(|&at| text[at..].starts_with(delimiter));
        next = found.map(|at| at + delimiter.len());
        let end = found.unwrap_or(text.len());
        let end = PADDING.start(text, end, end - start);
        Some(if end >= start + 2 && quote == Some(text[end - 1]) { start + 1..end - 1 } else { start..end })
    })
}

/// Tries the lines of the current table that start before `end`.
pub(super) fn rows(search: &mut Search, end: usize) {
    let text = search.text;
    let Some(mut table) = search.cursor.table.take() else { return };
    while table.next < end {
        let line = table.next..bytes::line_end(text, table.next, LONGEST_ROW);
        table.next = line.end + usize::from(line.len() < LONGEST_ROW);
        let starts_line = b"\r\n".contains(&bytes::before(text, line.start));
        if starts_line && !is_rule(&text[line.clone()]) {
            table.odd_lines = if table.try_row(search, &line) { 0 } else { table.odd_lines + 1 };
        }
        let is_gap = line.is_empty() && bytes::before(text, line.start) == b'\n' && line.end < text.len();
        let patience = if table.open_cell.is_some() { NOTE_LINES } else { ODD_LINES };
        if table.odd_lines > patience || is_gap && table.delimiter == ALIGNED {
            return;
        }
    }
    search.cursor.table = Some(table);
}

impl Table {
    /// Returns whether `line` is a row.
    fn try_row(&mut self, search: &mut Search, line: &Range<usize>) -> bool {
        let text = search.text;
        let (mut values, mut count) = (Vec::new(), 0);
        if self.delimiter == ALIGNED {
            let (mut at, mut place) = (line.start, 0);
            for word in text[line.clone()].split(|&byte| byte == b' ') {
                let end = place + width(word);
                let is_below =
                    |column: &&Column| !word.is_empty() && (column.place.start == place || column.place.end == end);
                values.extend(self.columns.iter().find(is_below).map(|column| (column, at..at + word.len())));
                (at, place) = (at + word.len() + 1, end + 1);
            }
        } else {
            let quotes = || memchr::memchr_iter(b'"', &text[line.clone()]).map(|at| line.start + at);
            let mut rest = line.clone();
            if let Some(cell) = self.open_cell {
                let is_closing = |&(number, at): &(usize, usize)| number % 2 == 0 && bytes::at(text, at + 1) != b'"';
                let Some((_, quote)) = quotes().enumerate().find(is_closing) else { return false };
                (count, rest.start) = (cell, quote + 1);
            }
            for cell in cells(text, rest.clone(), self.delimiter) {
                values.extend(self.columns.iter().find(|it| it.place.start == count).map(|column| (column, cell)));
                count += 1;
            }
            self.open_cell =
                (quotes().filter(|at| rest.contains(at)).count() % 2 == 1 && count > 1).then_some(count - 1);
            if let Some((_, first)) = values.first() {
                search.read(first.start - usize::from(QUOTES.contains(&bytes::before(text, first.start))), line.end);
            }
        }
        let is_unfinished = self.open_cell.is_some()
            || line.len() == LONGEST_ROW
            || search.ending == Ending::Guess && line.end == text.len();
        let is_row = if self.delimiter == ALIGNED {
            !values.is_empty()
        } else {
            count == self.cells || is_unfinished && count > 1
        };
        for (column, span) in values.into_iter().filter(|_| is_row) {
            let (strength, form) = match column.strength {
                Strength::Password | Strength::Secret if self.has_users => (Strength::Password, Form::Quoted),
                Strength::Password | Strength::Secret => (Strength::Hinted, Form::Argument),
                _ => (Strength::Key, Form::Argument),
            };
            if !span.is_empty() && value::is_secret(&text[span.clone()], strength, form) {
                search.found.push(Finding::new(Category::Secret, column.strength.rule(), span, Validation::Context));
            }
        }
        is_row
    }
}
