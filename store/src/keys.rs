//! The master key, which seals personal data, and the fingerprint key, which only makes one-way hashes.
//!
//! They are unrelated random values, so whoever checks fingerprints or an audit log cannot open a vault.

use std::fs::File;
use std::io::{self, Write};

use aes_gcm::Aes256Gcm;
use aes_gcm::aead::{Aead, KeyInit, Payload};
use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use hmac::{Hmac, Mac};
use sha2::Sha256;
use zeroize::Zeroizing;

use crate::State;

/// Takes the place of `master.key`.
const MASTER_VARIABLE: &str = "CORDON_KEY";
/// Keys the audit log's chain in place of the fingerprint key.
pub const AUDIT_VARIABLE: &str = "CORDON_AUDIT_KEY";

const MASTER_FILE: &str = "master.key";
const FINGERPRINT_FILE: &str = "fingerprint.key";
const FILE_HEADER: &str = "cordon-key-1 ";
const NONCE_BYTES: usize = 12;
/// How much longer a sealed message is than its text: the nonce and the tag.
pub const SEAL_OVERHEAD: usize = NONCE_BYTES + 16;

/// 32 secret bytes, from which one key per purpose is derived.
#[derive(Clone)]
pub struct Key(Zeroizing<[u8; 32]>);

impl Key {
    /// `CORDON_KEY`, else `master.key`, which its first user creates.
    pub fn master(state: &State) -> io::Result<Self> {
        Self::from_variable(MASTER_VARIABLE)?.map_or_else(|| Self::read_or_create(state, MASTER_FILE), Ok)
    }

    /// `fingerprint.key`, which its first user creates.
    pub fn fingerprint(state: &State) -> io::Result<Self> {
        Self::read_or_create(state, FINGERPRINT_FILE)
    }

    /// `fingerprint.key`, if there is one.
    pub fn existing_fingerprint(state: &State) -> io::Result<Option<Self>> {
        Self::read(state, FINGERPRINT_FILE)
    }

    /// The key in an environment variable. An empty one is an error: a CI secret that is missing expands to that.
    pub fn from_variable(name: &str) -> io::Result<Option<Self>> {
        let Some(text) = std::env::var_os(name) else { return Ok(None) };
        let invalid = || format!("{name} must be 32 bytes in hex or base64; make one with `openssl rand -hex 32`");
        text.to_str().and_then(Self::parse).map(Some).ok_or_else(|| io::Error::other(invalid()))
    }

    /// 32 bytes in hex or in either base64 alphabet.
    pub fn parse(text: &str) -> Option<Self> {
        let text = Zeroizing::new(text.trim().trim_end_matches('=').replace('-', "+").replace('_', "/"));
        let bytes = Zeroizing::new(hex::decode(&*text).ok().or_else(|| STANDARD_NO_PAD.decode(&*text).ok())?);
        Some(Self::from_bytes(bytes.as_slice().try_into().ok()?))
    }

    pub fn from_bytes(bytes: [u8; 32]) -> Self {
        Self(Zeroizing::new(bytes))
    }

    pub fn random() -> io::Result<Self> {
        random().map(Self::from_bytes)
    }

    /// A key for `purpose` alone, for an algorithm that takes raw bytes.
    pub fn derive(&self, purpose: &str) -> Zeroizing<[u8; 32]> {
        Zeroizing::new(KeyedHash::new(&self.0).of(purpose))
    }

    /// HMAC-SHA-256 under the key for `purpose`.
    pub fn hasher(&self, purpose: &str) -> KeyedHash {
        KeyedHash::new(&self.derive(purpose))
    }

    /// AES-256-GCM under the key for `purpose`.
    pub fn sealer(&self, purpose: &str) -> Sealer {
        Sealer(Aes256Gcm::new((&*self.derive(purpose)).into()))
    }

    /// Eight hex digits that tell keys apart and reveal nothing of them.
    pub fn id(&self) -> String {
        hex::encode(&self.derive("key id")[..4])
    }

    fn read(state: &State, name: &str) -> io::Result<Option<Self>> {
        let Some(bytes) = state.read(name)?.map(Zeroizing::new) else { return Ok(None) };
        let key = str::from_utf8(&bytes).ok().and_then(|text| text.strip_prefix(FILE_HEADER)).and_then(Self::parse);
        let message = || {
            let path = state.path(name);
            format!("{} is damaged or from a newer Cordon; put back a copy, or move it away", path.display())
        };
        key.map(Some).ok_or_else(|| io::Error::new(io::ErrorKind::InvalidData, message()))
    }

    fn read_or_create(state: &State, name: &str) -> io::Result<Self> {
        if let Some(key) = Self::read(state, name)? {
            return Ok(key);
        }
        let folder = state.folder("")?;
        let key = Self::random()?;
        let create = || {
            let mut file = tempfile::NamedTempFile::new_in(&folder)?;
            file.write_all(Zeroizing::new(format!("{FILE_HEADER}{}\n", hex::encode(*key.0))).as_bytes())?;
            file.as_file().sync_all()?;
            // Of several first users one wins, and all go on with the winner's key.
            match file.persist_noclobber(state.path(name)) {
                Err(lost) if lost.error.kind() != io::ErrorKind::AlreadyExists => Err(lost.error),
                _ => File::open(&folder)?.sync_all(),
            }
        };
        create().map_err(|error| unwritable(&state.path(name), &error))?;
        Self::read(state, name)?.ok_or_else(|| unwritable(&state.path(name), &io::ErrorKind::NotFound.into()))
    }
}

/// A one-way hash that nobody without the key can compute, so a phone number cannot be found by trying them all.
#[derive(Clone)]
pub struct KeyedHash(Hmac<Sha256>);

impl KeyedHash {
    fn new(key: &[u8; 32]) -> Self {
        Self(Hmac::new_from_slice(key).expect("HMAC takes a key of any length"))
    }

    pub fn of(&self, value: impl AsRef<[u8]>) -> [u8; 32] {
        self.0.clone().chain_update(value).finalize().into_bytes().into()
    }

    /// The first 128 bits, in hex.
    pub fn hex(&self, value: impl AsRef<[u8]>) -> String {
        hex::encode(&self.of(value)[..16])
    }
}

/// Authenticated encryption.
#[derive(Clone)]
pub struct Sealer(Aes256Gcm);

impl Sealer {
    /// A random nonce, the ciphertext and its tag. It opens only with the same `label`, which says where it belongs.
    pub fn seal(&self, label: &[u8], text: &[u8]) -> io::Result<Vec<u8>> {
        let nonce: [u8; NONCE_BYTES] = random()?;
        let sealed = self.0.encrypt(&nonce.into(), Payload { msg: text, aad: label });
        Ok([&nonce[..], &sealed.map_err(|_| io::Error::other("too much data to encrypt at once"))?].concat())
    }

    /// `None` if the key or label differs or a byte has changed.
    pub fn open(&self, label: &[u8], sealed: &[u8]) -> Option<Zeroizing<Vec<u8>>> {
        let (nonce, msg) = sealed.split_first_chunk::<NONCE_BYTES>()?;
        self.0.decrypt(nonce.into(), Payload { msg, aad: label }).ok().map(Zeroizing::new)
    }
}

/// Bytes from the kernel's random source.
pub fn random<const N: usize>() -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).map_err(|error| io::Error::other(format!("no random numbers: {error}")))?;
    Ok(bytes)
}

/// The error for a file of the state folder that could not be written.
pub fn unwritable(path: &std::path::Path, error: &io::Error) -> io::Error {
    let message =
        format!("cannot write {}: {error}; fix that, or set CORDON_HOME to a writable folder", path.display());
    io::Error::new(error.kind(), message)
}

#[cfg(test)]
mod tests {
    use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};

    use super::*;

    #[test]
    fn racing_first_users_get_one_key() {
        let folder = tempfile::tempdir().unwrap();
        let state = State::at(folder.path().join("state"));
        let ids: Vec<String> = std::thread::scope(|scope| {
            let users: Vec<_> = (0..8).map(|_| scope.spawn(|| Key::fingerprint(&state).unwrap().id())).collect();
            users.into_iter().map(|user| user.join().unwrap()).collect()
        });
        assert!(ids.iter().all(|id| *id == ids[0]));
        assert_ne!(Key::read_or_create(&state, MASTER_FILE).unwrap().id(), ids[0]);
    }

    #[test]
    fn a_key_is_read_in_hex_and_base64() {
        let bytes = [0xfb; 32];
        let spellings = [hex::encode_upper(bytes), STANDARD.encode(bytes) + "\r\n", URL_SAFE_NO_PAD.encode(bytes)];
        for text in spellings {
            assert_eq!(Key::parse(&text).unwrap().id(), Key::from_bytes(bytes).id());
        }
        assert!(Key::parse("").is_none() && Key::parse(&hex::encode([1; 16])).is_none());
    }

    #[test]
    fn a_sealed_message_opens_only_with_its_key_purpose_and_label() {
        let key = Key::random().unwrap();
        let sealed = key.sealer("a").seal(b"here", b"text").unwrap();
        assert_eq!(sealed.len(), 4 + SEAL_OVERHEAD);
        assert_eq!(*key.sealer("a").open(b"here", &sealed).unwrap(), b"text");
        assert!(key.sealer("a").open(b"there", &sealed).is_none());
        assert!(key.sealer("b").open(b"here", &sealed).is_none());
        assert!(Key::random().unwrap().sealer("a").open(b"here", &sealed).is_none());
    }
}
