//! Finds the header and the identifier columns of a CSV or TSV file.

use std::borrow::Cow;
use std::collections::HashSet;

use csv::{Reader, ReaderBuilder, StringRecord};
use encoding_rs::{Encoding, UTF_8};

use super::Error;
use super::values::is_padding;

const DELIMITERS: [u8; 4] = *b",\t;|";
/// The header is among so many rows that are not empty.
const HEADER_ROWS: usize = 30;
/// So many rows decide whether a column is one of identifiers.
const SAMPLE_ROWS: usize = 1000;
const IDENTIFIER_WORDS: [&str; 32] = [
    "id",
    "ids",
    "uid",
    "uuid",
    "guid",
    "pid",
    "identifier",
    "name",
    "names",
    "surname",
    "firstname",
    "lastname",
    "fullname",
    "username",
    "email",
    "mail",
    "phone",
    "telephone",
    "tel",
    "mobile",
    "ssn",
    "mrn",
    "nhs",
    "iban",
    "passport",
    "address",
    "street",
    "subjid",
    "usubjid",
    "patid",
    "patientid",
    "userid",
];
const CHINESE_IDENTIFIERS: [&str; 16] = [
    "姓名",
    "名字",
    "编号",
    "证号",
    "身份证",
    "工号",
    "学号",
    "卡号",
    "账号",
    "住院号",
    "病案号",
    "电话",
    "手机",
    "邮箱",
    "地址",
    "住址",
];

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The columns to protect, by name or, with no header, by number from 1. With none, they are chosen by their
    /// names and by having distinct text in nearly every row.
    pub columns: Vec<String>,
    pub no_header: bool,
    /// The path of the file, to be remembered.
    pub source: Option<String>,
}

/// A file's text. A byte-order mark overrides `encoding`, which is a label such as `gb18030`, by default UTF-8.
pub fn decode<'a>(bytes: &'a [u8], encoding: Option<&str>) -> Result<Cow<'a, str>, Error> {
    let refuse = |message: &str| Err(Error::Refused(message.to_owned()));
    if bytes.starts_with(b"PK\x03\x04") || bytes.starts_with(b"\xd0\xcf\x11\xe0") {
        return refuse("it is a spreadsheet's own file or an archive; save the sheet as CSV UTF-8");
    }
    let Some(encoding) = encoding.map_or(Some(UTF_8), |label| Encoding::for_label(label.as_bytes())) else {
        return refuse("--encoding takes a name such as gb18030, windows-1252 or utf-16le");
    };
    match encoding.decode(bytes) {
        (text, _, false) if !text.contains('\0') => Ok(text),
        (text, encoding, _) => refuse(&format!(
            "line {} is not {} text; save the file as CSV UTF-8, or pass --encoding with gb18030, windows-1252 or the like",
            text.split(['\u{fffd}', '\0']).next().unwrap_or_default().matches('\n').count() + 1,
            encoding.name()
        )),
    }
}

pub(super) struct Table<'a> {
    text: &'a str,
    delimiter: u8,
    header: Vec<String>,
    /// How many rows, the header included, come before the data.
    skip: usize,
    chosen: Vec<usize>,
}

impl<'a> Table<'a> {
    pub fn find(text: &'a str, options: &Options) -> Result<Self, Error> {
        if text.trim_matches(is_padding).is_empty() {
            return Err(Error::Refused("it is empty".into()));
        }
        let candidates = DELIMITERS.into_iter().flat_map(|delimiter| Self::candidates(text, delimiter, options));
        // The header is the fullest row that could be one, and the first of those.
        let filled = |table: &Self| table.header.iter().filter(|name| !name.is_empty()).count();
        let Some(mut table) = candidates.min_by_key(|table| std::cmp::Reverse(filled(table))) else {
            return Err(match options.columns.len() {
                0 => Error::NoHeader,
                _ if options.no_header => {
                    Error::Refused("with --no-header, --columns takes the numbers of columns, from 1".into())
                }
                _ => Error::Refused(missing_columns(text, options)),
            });
        };
        if options.columns.is_empty() {
            table.choose_distinct();
        }
        Ok(table)
    }

    fn candidates(text: &'a str, delimiter: u8, options: &Options) -> Vec<Self> {
        let rows = first_rows(text, delimiter).take(if options.no_header { 1 } else { HEADER_ROWS }).enumerate();
        let tables = rows.map(|(index, row)| {
            let header: Vec<_> = match options.no_header {
                true => (1..=row.len()).map(|number| number.to_string()).collect(),
                false => row.iter().map(|name| name.trim_matches(is_padding).to_owned()).collect(),
            };
            let is_chosen = |name: &str| match &options.columns[..] {
                [] => options.no_header || names_identifier(name),
                wanted => wanted.iter().any(|wanted| is_same_name(wanted, name)),
            };
            let chosen = (0..header.len()).filter(|&column| is_chosen(&header[column])).collect();
            Self { text, delimiter, header, skip: if options.no_header { 0 } else { index + 1 }, chosen }
        });
        let is_complete = |table: &Self| {
            options.columns.iter().all(|wanted| table.header.iter().any(|name| is_same_name(wanted, name)))
        };
        // A title or a row of data can hold the word `Name` or `Street` too.
        let is_narrow = |row: StringRecord| row.iter().skip(1).all(|cell| cell.trim().is_empty());
        let is_single = first_rows(text, delimiter).take(HEADER_ROWS).all(is_narrow);
        let could_be_header = |table: &Self| {
            let is_wide = table.header.iter().skip(1).any(|name| !name.is_empty());
            let is_single = is_single && !table.header[0].bytes().any(|byte| DELIMITERS.contains(&byte));
            !options.columns.is_empty()
                || options.no_header
                || (is_wide || is_single) && !table.header.iter().any(|name| is_data(name))
        };
        tables.filter(|table| !table.chosen.is_empty() && is_complete(table) && could_be_header(table)).collect()
    }

    /// Adds the columns whose text differs in nearly every row, other than dates, measurements and remarks.
    fn choose_distinct(&mut self) {
        let sample: Vec<_> = first_rows(self.text, self.delimiter).skip(self.skip).take(SAMPLE_ROWS).collect();
        let is_distinct = |column: usize| {
            let cells: Vec<_> = sample
                .iter()
                .filter_map(|row| row.get(column))
                .map(str::trim)
                .filter(|cell| !cell.is_empty())
                .collect();
            let is_text = |cell: &&&str| {
                cell.chars().filter(|character| character.is_alphabetic()).count() * 8 >= cell.chars().count()
                    && cell.split(' ').count() <= 4
            };
            cells.len() >= 20 && cells.iter().filter(is_text).collect::<HashSet<_>>().len() * 10 >= cells.len() * 9
        };
        self.chosen =
            (0..self.header.len()).filter(|&column| self.chosen.contains(&column) || is_distinct(column)).collect();
    }

    /// The names of the chosen columns, and of the others.
    pub fn names(&self) -> (Vec<String>, Vec<String>) {
        let names = |is_chosen: bool| {
            let columns =
                self.header.iter().enumerate().filter(|(column, _)| self.chosen.contains(column) == is_chosen);
            columns.map(|(_, name)| name.clone()).filter(|name| !name.is_empty()).collect()
        };
        (names(true), names(false))
    }

    /// Hands each cell of the chosen columns to `take`, whose error says what is wrong with it. Counts the rows.
    pub fn read(&self, mut take: impl FnMut(&str) -> Result<(), &'static str>) -> Result<usize, Error> {
        let (mut reader, mut row) = (reader(self.text, self.delimiter), StringRecord::new());
        let (mut skip, mut rows, mut start) = (self.skip, 0, 0);
        let width = self.header.len();
        while reader.read_record(&mut row).map_err(|error| Error::Refused(error.to_string()))? {
            let end = reader.position().byte() as usize;
            let raw = self.text[std::mem::replace(&mut start, end)..end].trim_ascii_start();
            let refuse = |cause: &str| {
                let before = &self.text[..end - raw.len()];
                let line = before.matches('\n').count().max(before.matches('\r').count()) + 1;
                Error::Refused(format!("line {line} {cause}"))
            };
            if row.as_slice().contains(['\n', '\r']) && !is_well_quoted(raw, self.delimiter) {
                return Err(refuse("opens a quote that does not close, which would swallow the rows below it"));
            }
            if is_blank(&row) {
                continue;
            }
            if skip > 0
                || row.iter().zip(&self.header).all(|(cell, name)| cell.trim_matches(is_padding) == name)
                    && self.skip > 0
            {
                skip = skip.saturating_sub(1);
                continue;
            }
            if row.iter().skip(width).any(|cell| !cell.trim_matches(is_padding).is_empty()) {
                return Err(refuse(&format!(
                    "has {} cells, and the header {width}; quote any cell that holds the separator",
                    row.len()
                )));
            }
            rows += 1;
            for (&column, cell) in self.chosen.iter().filter_map(|column| Some((column, row.get(*column)?))) {
                take(cell).map_err(|cause| refuse(&format!("in the column `{}` {cause}", self.header[column])))?;
            }
        }
        Ok(rows)
    }
}

fn reader(text: &str, delimiter: u8) -> Reader<&[u8]> {
    ReaderBuilder::new().has_headers(false).flexible(true).delimiter(delimiter).from_reader(text.as_bytes())
}

fn first_rows(text: &str, delimiter: u8) -> impl Iterator<Item = StringRecord> {
    reader(text, delimiter).into_records().map_while(Result::ok).filter(|row| !is_blank(row))
}

fn is_blank(row: &StringRecord) -> bool {
    row.as_slice().chars().all(is_padding)
}

/// Whether each quoted stretch of a row ends where a cell does.
fn is_well_quoted(raw: &str, delimiter: u8) -> bool {
    let pieces: Vec<_> = raw.split('"').collect();
    let mut after_quotes = pieces.iter().step_by(2).skip(1);
    pieces.len() % 2 == 1
        && after_quotes.all(|piece| {
            piece.trim_start_matches(' ').bytes().next().is_none_or(|next| [delimiter, b'\r', b'\n'].contains(&next))
        })
}

/// `Patient ID` is `patient_id`.
fn is_same_name(wanted: &str, name: &str) -> bool {
    let letters = |name: &str| {
        name.chars().filter(|character| character.is_alphanumeric()).flat_map(char::to_lowercase).collect::<String>()
    };
    !name.is_empty() && letters(wanted) == letters(name)
}

fn names_identifier(name: &str) -> bool {
    let mut spaced = String::new();
    for (character, next) in name.chars().zip(name.chars().skip(1).chain([' '])) {
        spaced.push(character.to_ascii_lowercase());
        spaced.extend((character.is_lowercase() && next.is_uppercase()).then_some(' '));
    }
    spaced.split(|character: char| !character.is_ascii_alphabetic()).any(|word| IDENTIFIER_WORDS.contains(&word))
        || CHINESE_IDENTIFIERS.iter().any(|word| name.contains(word))
}

/// An email address, or a cell that names an identifier and has a number too, as `ID-1001` and `12 Elm Street` do.
fn is_data(cell: &str) -> bool {
    let digits = cell.bytes().filter(u8::is_ascii_digit).count();
    cell.contains('@') && cell.contains('.')
        || names_identifier(cell)
            && (cell.starts_with(|first: char| first.is_ascii_digit()) || digits > 2 && !cell.contains('_'))
}

fn missing_columns(text: &str, options: &Options) -> String {
    let rows = DELIMITERS.into_iter().flat_map(|delimiter| first_rows(text, delimiter).take(HEADER_ROWS));
    let missing = |row: StringRecord| -> Vec<_> {
        options
            .columns
            .iter()
            .filter(|wanted| !row.iter().any(|name| is_same_name(wanted, name)))
            .map(String::as_str)
            .collect()
    };
    let names = rows.map(missing).min_by_key(Vec::len).unwrap_or_default().join("`, `");
    format!("the header has no column `{names}`; check the spelling or, if there is no header, pass --no-header")
}
