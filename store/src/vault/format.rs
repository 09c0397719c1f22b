//! The bytes of a vault: a header, then one sealed frame per batch of entries.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use zeroize::Zeroizing;

use crate::keys::Sealer;

const MAGIC: &[u8; 15] = b"cordon-vault-1\n";
pub const HEADER_BYTES: usize = MAGIC.len() + 16;

/// What a session knows about one placeholder name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Meaning {
    /// It stands for these bytes.
    Value(Arc<[u8]>),
    /// It was written like that in somebody's own text, and stands for itself.
    Literal,
    /// It came from elsewhere, so it is never given out, and what it stands for is unknown.
    Foreign,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Entry<'a> {
    Name(&'a str, Meaning),
    /// Numbers up to this one may have been given out by a vault that is gone.
    Floor(u64),
}

/// The lifetime is in the clear, so that an expired vault can be removed without its key. Its complement follows, so
/// that damage cannot pass for expiry.
pub fn header(lifetime: Duration) -> Vec<u8> {
    [&MAGIC[..], &lifetime.as_secs().to_le_bytes(), &(!lifetime.as_secs()).to_le_bytes()].concat()
}

pub fn lifetime(header: &[u8]) -> Option<Duration> {
    let ([seconds, complement], _) = header.strip_prefix(MAGIC)?.as_chunks() else { return None };
    let seconds = u64::from_le_bytes(*seconds);
    (seconds == !u64::from_le_bytes(*complement)).then(|| Duration::from_secs(seconds))
}

pub fn encode(entry: &Entry<'_>, out: &mut Vec<u8>) {
    let floor;
    let (role, name, value): (u8, &str, &[u8]) = match entry {
        Entry::Name(name, Meaning::Value(value)) => (b'V', name, value),
        Entry::Name(name, Meaning::Literal) => (b'L', name, b""),
        Entry::Name(name, Meaning::Foreign) => (b'F', name, b""),
        Entry::Floor(number) => {
            floor = number.to_le_bytes();
            (b'N', "", &floor)
        }
    };
    out.push(role);
    for field in [name.as_bytes(), value] {
        out.extend((field.len() as u32).to_le_bytes());
        out.extend(field);
    }
}

pub fn decode(mut text: &[u8]) -> Option<Vec<Entry<'_>>> {
    fn field(text: &[u8]) -> Option<(&[u8], &[u8])> {
        let (length, rest) = text.split_first_chunk()?;
        rest.split_at_checked(u32::from_le_bytes(*length) as usize)
    }
    let mut entries = Vec::new();
    while let Some((role, rest)) = text.split_first() {
        let (name, rest) = field(rest)?;
        let (value, rest) = field(rest)?;
        let name = str::from_utf8(name).ok()?;
        entries.push(match role {
            b'V' => Entry::Name(name, Meaning::Value(value.into())),
            b'L' => Entry::Name(name, Meaning::Literal),
            b'F' => Entry::Name(name, Meaning::Foreign),
            b'N' => Entry::Floor(u64::from_le_bytes(value.try_into().ok()?)),
            _ => return None,
        });
        text = rest;
    }
    Some(entries)
}

pub enum Frame {
    /// The text, and how many bytes of the file it took.
    Whole(Zeroizing<Vec<u8>>, usize),
    /// Its writer is still at work, or was killed.
    Unfinished,
    Unreadable,
}

/// A frame opens only in its own session and at its own offset.
fn label(session: &str, offset: u64) -> Vec<u8> {
    [&offset.to_le_bytes(), session.as_bytes()].concat()
}

pub fn seal(sealer: &Sealer, session: &str, offset: u64, text: &[u8]) -> io::Result<Vec<u8>> {
    let sealed = sealer.seal(&label(session, offset), text)?;
    let length = u32::try_from(sealed.len()).map_err(io::Error::other)?;
    // With its complement beside it, a damaged length cannot pass for an unfinished frame and be cut off.
    Ok([&length.to_le_bytes()[..], &(!length).to_le_bytes(), &sealed].concat())
}

pub fn open(sealer: &Sealer, session: &str, offset: u64, bytes: &[u8]) -> Frame {
    let ([length, complement, ..], _) = bytes.as_chunks::<4>() else { return Frame::Unfinished };
    let length = u32::from_le_bytes(*length);
    if length != !u32::from_le_bytes(*complement) {
        return Frame::Unreadable;
    }
    let Some(sealed) = bytes[8..].get(..length as usize) else { return Frame::Unfinished };
    sealer.open(&label(session, offset), sealed).map_or(Frame::Unreadable, |text| Frame::Whole(text, 8 + sealed.len()))
}
