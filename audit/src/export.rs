//! The log as a table for a spreadsheet.

use std::io::{self, Write};

use csv::{QuoteStyle, Terminator, WriterBuilder};
use jiff::fmt::temporal::DateTimePrinter;
use jiff::tz::TimeZone;

use crate::{Filter, Log, Record};

const COLUMNS: [&str; 21] = [
    "seq",
    "timestamp_utc",
    "timestamp_local",
    "session_id",
    "workspace_fp",
    "provider",
    "model",
    "purpose",
    "direction",
    "action",
    "category",
    "rule_id",
    "placeholder",
    "mask",
    "value_fp",
    "value_shape",
    "validation",
    "occurrences",
    "outcome",
    "prev_hash",
    "record_hash",
];
/// What makes a spreadsheet take a cell for a formula. Chinese and Japanese editions accept the wide forms too.
const FORMULA_SIGNS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];

impl Log {
    /// Writes one row per record, in flat memory. Returns how many lines were no record.
    pub fn export(&self, filter: &Filter, mut out: impl Write) -> io::Result<u64> {
        // Without the byte order mark Excel assumes a legacy encoding.
        write!(out, "\u{feff}{}\r\n", COLUMNS.join(","))?;
        let mut builder = WriterBuilder::new();
        builder.terminator(Terminator::CRLF).quote_style(QuoteStyle::Always).buffer_capacity(1 << 16);
        let (mut table, zone) = (builder.from_writer(out), TimeZone::system());
        let damaged = self.each(filter, |record| {
            let cells = row(record, &zone).map(Option::unwrap_or_default);
            table.write_record(cells.map(as_text)).map_err(|error| match error.into_kind() {
                csv::ErrorKind::Io(error) => error,
                other => io::Error::other(format!("{other:?}")),
            })
        })?;
        table.flush().map(|()| damaged)
    }
}

fn row(record: Record, zone: &TimeZone) -> [Option<String>; 21] {
    const PRINTER: DateTimePrinter = DateTimePrinter::new().precision(Some(3));
    let (time, address) = (record.time(), record.address());
    let traffic = record
        .sent
        .or(record.received)
        .map(|_| format!("{} bytes sent, {} received", record.sent.unwrap_or(0), record.received.unwrap_or(0)));
    let exit = record.status.map(|status| format!("exit {status}"));
    [
        Some(record.seq.to_string()),
        Some(PRINTER.timestamp_to_string(&time)),
        Some(PRINTER.timestamp_with_offset_to_string(&time, zone.to_offset(time))),
        record.session_id,
        record.workspace_fp,
        record.provider.or(address),
        record.model,
        record.purpose,
        record.direction.or(record.via),
        record.action.or_else(|| Some(record.event.name().to_owned())),
        record.category,
        record.rule_id,
        record.placeholder,
        record.mask,
        record.value_fp.or(record.args_fp),
        record.value_shape.or(record.tool.map(|tool| tool + " call")).or(traffic),
        record.validation,
        (record.count > 0).then(|| record.count.to_string()),
        record.outcome.map(|outcome| outcome.name().to_owned()).or(exit),
        Some(record.prev_hash),
        Some(record.record_hash),
    ]
}

/// Where the list separator is a semicolon, or a line end is taken for the row's, a new cell starts after one. So a
/// formula is disarmed there too.
fn as_text(cell: String) -> String {
    let is_formula =
        |part: &str| part.trim_start_matches(|c: char| c.is_whitespace() || c == '"').starts_with(FORMULA_SIGNS);
    let starts_well = cell.bytes().next().is_none_or(|first| first.is_ascii_alphanumeric() || first == b'[');
    let is_plain = starts_well && !cell.bytes().fold(false, |any, byte| any | (byte == b';') | (byte < b' '));
    let parts = || cell.split_inclusive([';', '\t', '\r', '\n']);
    if is_plain || !parts().any(is_formula) {
        return cell;
    }
    let mut rest = &cell[..];
    let disarm = |part: &str| {
        let mark = if is_formula(rest) { "'" } else { "" };
        rest = &rest[part.len()..];
        [mark, part].concat()
    };
    parts().map(disarm).collect()
}
