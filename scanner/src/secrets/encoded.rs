//! Secrets inside base64.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;

use super::{LONGEST, private_key};
use crate::bytes::{self, BASE64};
use crate::search::{Cursor, Ending, Search};
use crate::wrapped::{self, Block};
use crate::{Level, Settings, Validation};

/// A blob up to this long is hidden whole. Of a longer one, only the digits of each secret are.
const SHORT: usize = 512;

/// Decodes all the whole bytes of unpadded base64.
fn decode(digits: &[u8]) -> Option<Vec<u8>> {
    let mut whole = digits.to_vec();
    whole.resize(digits.len().next_multiple_of(4), b'A');
    let mut bytes = STANDARD_NO_PAD.decode(whole).ok()?;
    bytes.truncate(digits.len() * 3 / 4);
    Some(bytes)
}

fn is_text(bytes: &[u8]) -> bool {
    bytes.iter().all(|byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace())
}

/// The password in the base64 of `user:password`.
pub(crate) fn basic_password(value: &[u8]) -> Option<Vec<u8>> {
    let digits = &value[..BASE64.end(value, 0, SHORT)];
    let is_whole = digits.len() >= 8 && value[digits.len()..].iter().all(|&byte| byte == b'=');
    let login = is_whole.then(|| decode(digits)).flatten().filter(|login| is_text(login))?;
    let colon = login.iter().position(|&byte| byte == b':').filter(|_| login[0].is_ascii_alphanumeric())?;
    Some(login[colon + 1..].to_vec())
}

/// Looks inside the base64 that starts at `start`, if it holds text or a private key.
pub(super) fn at_run(search: &mut Search, start: usize, level: Level) {
    let (text, mut head) = (search.text, [0; 18]);
    let Some(digits) = text.get(start..start + 24).filter(|_| start >= search.cursor.blob_end) else { return };
    if !BASE64.all(digits) || STANDARD_NO_PAD.decode_slice(digits, &mut head).is_err() {
        return;
    }
    let is_key = private_key::is_binary_key(&head) || private_key::follows_putty_header(text, start);
    if !is_key && (!is_text(&head) || search.depth == 2) {
        return;
    }
    let mut block = Block::default();
    let end = block.read(text, start, start + LONGEST);
    let is_full_line = end - BASE64.start(text, end, 80) >= wrapped::NARROWEST;
    let padded = bytes::PADDING.end(text, end, 2);
    search.read(start, wrapped::next_line(text, end).filter(|_| is_full_line).unwrap_or(padded));
    if is_full_line && b"\r\\".contains(&bytes::at(text, end)) {
        search.read(start, end + if text[end] == b'\r' { 1 } else { 3 });
    }
    search.cursor.blob_end = end;
    if is_key {
        search.cursor.token_end = end;
        return search.secret("private_key", start..padded, Validation::Format);
    }
    let Some(decoded) = decode(&block.digits) else { return };
    let (mut cursor, mut found) = (Cursor::default(), Vec::new());
    let mut inner = Search::new(&decoded, Ending::Closed, &mut cursor, &mut found);
    inner.depth = search.depth + 1;
    super::search(&mut inner, 0..decoded.len(), &Settings::at(level.min(Level::Balanced)));
    for mut finding in found {
        let digits = finding.span.start / 3 * 4..(finding.span.end.div_ceil(3) * 4).min(block.digits.len());
        finding.span = if end - start <= SHORT { start..padded } else { block.span(digits) };
        search.found.push(finding);
    }
}
