//! Private keys in PEM, OpenSSH, PGP and PuTTY form, whatever a tool has put around their lines.

use super::{LONGEST, randomness, value};
use crate::Validation;
use crate::bytes::{self, ALNUM, BASE64, PADDING, Set};
use crate::search::Search;

/// What may come between two lines of a key: a file name and a line number, or quotes and indentation.
const GAP: Gap = Gap { bytes: 256, lines: 2 };
/// What may come before the first, such as `Proc-Type:` and `Comment:` lines.
const FIRST_GAP: Gap = Gap { bytes: 640, lines: 6 };

static DASH: Set = Set::of(b"-");
static LABEL: Set = ALNUM.with(b" +%");

struct Gap {
    bytes: usize,
    lines: usize,
}

/// Whether `bytes` start a key in DER (PKCS #1, PKCS #8, SEC 1) or in OpenSSH's format.
pub(crate) fn is_binary_key(bytes: &[u8]) -> bool {
    let content = match bytes {
        [0x30, 0x82, _, _, content @ ..] | [0x30, 0x81, _, content @ ..] | [0x30, 0..=0x7f, content @ ..] => content,
        _ => return bytes.starts_with(b"openssh-key-v1\0"),
    };
    matches!(content, [2, 1, 0, 0x30, _, 6, ..] | [2, 1, 0, 2, 0x41 | 0x81 | 0x82, ..] | [2, 1, 1, 4, 0x20..=0x42, ..])
}

pub(crate) fn has_header(text: &[u8]) -> bool {
    memchr::memmem::find_iter(text, "BEGIN").any(|at| label_end(text, at).is_some())
}

pub(super) fn follows_putty_header(text: &[u8], start: usize) -> bool {
    let digits_end = start.saturating_sub(if text[..start].ends_with(b"\r\n") { 2 } else { 1 });
    bytes::before(text, start) == b'\n' && text[..bytes::DIGIT.start(text, digits_end, 3)].ends_with(b"Private-Lines: ")
}

/// If a private key's `BEGIN` or `END` is at `at`, where the dashes after its label end.
fn label_end(text: &[u8], at: usize) -> Option<usize> {
    let end = LABEL.end(text, at, 64);
    let label = &text[at..end];
    let is_private = ["private", "secret", "static"].iter().any(|word| bytes::mentions(label, word));
    (is_private && bytes::mentions(label, "key") && text[end..].starts_with(b"---")).then(|| DASH.end(text, end, 5))
}

/// Tries the `BEGIN` at `at`. A key runs to its footer or, if it was cut short, to its last line.
pub(super) fn at_begin(search: &mut Search, at: usize) {
    let text = search.text;
    let dashes = at - usize::from(bytes::before(text, at) == b' ');
    let start = DASH.start(text, dashes, 5);
    if dashes - start < 3 || at < search.cursor.token_end {
        return;
    }
    search.read_token(start, DASH.end(text, LABEL.end(text, at, 64), 3));
    let Some(header_end) = label_end(text, at) else { return };
    let (mut end, mut position, mut lines, mut gap) = (header_end, header_end, 0, FIRST_GAP);
    while position < text.len().min(end + gap.bytes).min(start + LONGEST) && lines <= gap.lines {
        let run = &text[position..BASE64.end(text, position, LONGEST)];
        let follows_dashes = || text[..position].ends_with(b"---") || text[..position].ends_with(b"--- ");
        if run.starts_with(b"END") && follows_dashes() {
            let label = LABEL.end(text, position, 64);
            position = DASH.end(text, label, 5);
            if end > header_end {
                end = position;
            }
            // A whole footer needs nothing after it.
            position -= usize::from(position == label + 5);
            break;
        } else if run == b"BEGIN" && follows_dashes() {
            break;
        } else if is_material(run) {
            end = PADDING.end(text, position + run.len(), 2);
            (position, lines, gap) = (end, 0, if run.len() >= 40 { GAP } else { gap });
        } else {
            lines += usize::from(text[position] == b'\n');
            position += run.len().max(1);
        }
    }
    search.read_token(start, position);
    if end > header_end {
        search.cursor.token_end = end;
        search.secret("private_key", start..end, Validation::Format);
    }
}

fn is_material(run: &[u8]) -> bool {
    run.len() >= 16 && (randomness::is_random(run) || run.len() >= 60 && !value::is_location(run))
}
