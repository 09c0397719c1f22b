//! The keyed hash that ties each line to the one before.

use std::io;

use cordon_store::State;
use cordon_store::keys::{AUDIT_VARIABLE, Key, KeyedHash};
use serde::Deserialize;

use crate::record::{Event, Record, VERSION};

/// What the first record of a log follows.
pub(crate) const ORIGIN: &str = "00000000000000000000000000000000";
const HASH_FIELD: &[u8] = br#","record_hash":""#;

#[derive(Clone)]
pub struct ChainKey {
    pub(crate) id: String,
    hash: KeyedHash,
}

/// The fields of a line that make up the chain.
#[derive(Deserialize)]
pub(crate) struct Link<'a> {
    pub seq: u64,
    pub ts: i64,
    pub event: Event,
    pub key: &'a str,
    pub prev_hash: &'a str,
    pub record_hash: &'a str,
}

impl ChainKey {
    pub fn new(key: &Key) -> Self {
        Self { id: key.id(), hash: key.hasher("audit chain") }
    }

    /// The key in `CORDON_AUDIT_KEY`.
    pub fn supplied() -> io::Result<Option<Self>> {
        Ok(Key::from_variable(AUDIT_VARIABLE)?.as_ref().map(Self::new))
    }

    /// The key of this state folder, if it has one.
    pub fn local(state: &State) -> io::Result<Option<Self>> {
        Ok(Key::existing_fingerprint(state)?.as_ref().map(Self::new))
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    pub(crate) fn sign(&self, text: &[u8]) -> String {
        self.hash.hex(text)
    }

    /// Appends the line of `record`, whose `seq`, `ts` and `prev_hash` are set. Returns its hash.
    pub(crate) fn seal(&self, mut record: Record, out: &mut Vec<u8>) -> io::Result<String> {
        let start = out.len();
        (record.v, record.key, record.record_hash) = (VERSION, self.id.clone(), String::new());
        serde_json::to_writer(&mut *out, &record)?;
        out.pop();
        let hash = self.sign(&out[start..]);
        [HASH_FIELD, hash.as_bytes(), b"\"}\n"].iter().for_each(|part| out.extend_from_slice(part));
        Ok(hash)
    }

    /// Whether `line` is as this key's holder wrote it.
    pub(crate) fn wrote(&self, line: &[u8], link: &Link) -> bool {
        let signed = [b"\"}", link.record_hash.as_bytes(), HASH_FIELD].into_iter().try_fold(line, <[u8]>::strip_suffix);
        signed.is_some_and(|signed| self.sign(signed) == link.record_hash)
    }

    /// Whether `line` claims this key, falsely.
    pub(crate) fn disowns(&self, line: &[u8], link: &Link) -> bool {
        link.key == self.id && !self.wrote(line, link)
    }
}

impl<'a> Link<'a> {
    pub fn parse(line: &'a [u8]) -> Option<Self> {
        let is_hex = |text: &str, length| text.len() == length && text.bytes().all(|byte| byte.is_ascii_hexdigit());
        let link: Self = serde_json::from_slice(line).ok()?;
        let is_plausible = (1..1 << 53).contains(&link.seq) && is_hex(link.key, 8);
        (is_plausible && is_hex(link.record_hash, ORIGIN.len())).then_some(link)
    }
}
