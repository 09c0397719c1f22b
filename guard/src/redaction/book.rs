//! Gives each value its placeholder.

use std::collections::{HashMap, HashSet};
use std::io;
use std::sync::Arc;
use std::time::Duration;

use cordon_policy::config::PlaceholderStyle;
use cordon_scanner::known::KnownValue;
use cordon_scanner::{Category, Finding, Level, Scanner};
use cordon_store::State;
use cordon_store::keys::{Key, KeyedHash};
use cordon_store::vault::{self, Meaning, Vault};

use super::scanners::Scanners;
use super::{Error, Source, Tally, literals};
use crate::Context;

/// The first 128 bits of a value's keyed hash.
pub(super) type Fingerprint = [u8; 16];

/// With no session, so many values keep their number. Each later one gets a new number every time, so memory is flat.
const REMEMBERED_NUMBERS: usize = 200_000;
/// Crockford's base 32, which has no look-alike letters.
const ID_DIGITS: &[u8; 32] = b"0123456789ABCDEFGHJKMNPQRSTVWXYZ";

pub(super) struct Book {
    pub scanners: Scanners,
    pub vault: Option<Vault>,
    pub tally: Tally,
    state: State,
    style: PlaceholderStyle,
    allowed: HashSet<Fingerprint>,
    hasher: Option<KeyedHash>,
    numbers: HashMap<Fingerprint, (Category, u64)>,
    last_numbers: [u64; Category::ALL.len()],
}

impl Book {
    pub fn new(context: &Context, level: Level, known: Vec<KnownValue>) -> Self {
        let config = &context.config;
        let lifetime = Duration::from_secs(config.vault_ttl_hours.saturating_mul(3600));
        let allowed = config.allowlist.fingerprints.iter();
        Self {
            scanners: Scanners::new(level, known),
            vault: context.session.as_ref().map(|session| Vault::new(&context.state, session, lifetime)),
            tally: Tally::default(),
            state: context.state.clone(),
            style: config.placeholders,
            allowed: allowed.filter_map(|text| hex::FromHex::from_hex(text.as_ref()).ok()).collect(),
            hasher: None,
            numbers: HashMap::new(),
            last_numbers: Default::default(),
        }
    }

    pub fn refresh(&mut self) -> io::Result<()> {
        self.vault.as_mut().map_or(Ok(()), Vault::refresh)
    }

    pub fn scanner(&mut self, context: &Context, source: Source) -> Result<Arc<Scanner>, Error> {
        vault::sweep_if_due(&self.state);
        self.refresh()?;
        self.scanners.get(context, self.vault.as_ref(), source)
    }

    /// Runs `work`, and returns once the placeholders that it made are durable.
    pub fn batch<T>(&mut self, work: impl FnOnce(&mut Self) -> io::Result<T>) -> io::Result<T> {
        self.refresh()?;
        let result = work(self);
        match &mut self.vault {
            Some(vault) if result.is_ok() => vault.commit()?,
            Some(vault) => vault.abandon(),
            None => {}
        }
        result
    }

    /// `None` if the allowlist has it.
    pub fn fingerprint(&mut self, value: &[u8]) -> io::Result<Option<Fingerprint>> {
        let hasher = match &mut self.hasher {
            Some(hasher) => hasher,
            unset => {
                let key = match Key::fingerprint(&self.state) {
                    // Hiding a value needs no stored key, so a read-only container can still redact.
                    Err(error)
                        if self.style == PlaceholderStyle::Numbered && error.kind() != io::ErrorKind::InvalidData =>
                    {
                        Key::random()
                    }
                    key => key,
                };
                unset.insert(key?.hasher("value"))
            }
        };
        let fingerprint = *hasher.of(value).first_chunk().expect("a hash has 32 bytes");
        Ok(Some(fingerprint).filter(|fingerprint| !self.allowed.contains(fingerprint)))
    }

    pub fn placeholder(&mut self, finding: &Finding, value: &[u8], fingerprint: &Fingerprint) -> io::Result<String> {
        if finding.rule == cordon_scanner::terms::UNREADABLE {
            return Err(io::Error::other("the dictionary or a data set is damaged; the user can import it again"));
        }
        let label = finding.category.label();
        if finding.category == Category::Secret {
            return Ok(["[SECRET:", &finding.rule, ":", &secret_id(fingerprint), "]"].concat());
        }
        // Two values can share 32 bits. In a session the later one then takes the next free id.
        let id = u32::from_be_bytes(*fingerprint.first_chunk().expect("a fingerprint has 16 bytes"));
        let stable = |attempt: u64| format!("PII_{label}_{:08x}", id.wrapping_add(attempt as u32));
        Ok(match (&mut self.vault, self.style) {
            (Some(vault), PlaceholderStyle::Numbered) => bracketed(&vault.number(label, value)?),
            (Some(vault), PlaceholderStyle::Stable) => bracketed(&vault.name(value, stable)?),
            (None, PlaceholderStyle::Stable) => bracketed(&stable(0)),
            (None, PlaceholderStyle::Numbered) => {
                let (category, number) = self.numbers.get(fingerprint).copied().unwrap_or_else(|| {
                    let last = &mut self.last_numbers[finding.category as usize];
                    *last += 1;
                    if self.numbers.len() < REMEMBERED_NUMBERS {
                        self.numbers.insert(*fingerprint, (finding.category, *last));
                    }
                    (finding.category, *last)
                });
                format!("[{}_{number}]", category.label())
            }
        })
    }

    /// Makes sure that text which reads as the placeholder `name` is never restored to somebody's value by mistake.
    /// If it `is_literal` and that name is already taken, returns a placeholder that restores to the text as `written`.
    pub fn protect(&mut self, name: &str, written: &[u8], is_literal: bool) -> io::Result<Option<String>> {
        let Some(vault) = &mut self.vault else { return Ok(None) };
        match vault.reserve(name, if is_literal { Meaning::Literal } else { Meaning::Foreign })? {
            Meaning::Value(_) if is_literal => Ok(Some(bracketed(&vault.number(literals::LABEL, written)?))),
            _ => Ok(None),
        }
    }
}

/// Forty bits of the fingerprint, as eight digits.
pub(super) fn secret_id(fingerprint: &Fingerprint) -> String {
    let bits = u128::from_be_bytes(*fingerprint);
    (1..=8).map(|digit| char::from(ID_DIGITS[(bits >> (128 - 5 * digit)) as usize & 31])).collect()
}

fn bracketed(name: &str) -> String {
    if name.starts_with("PII_") { ["[[", name, "]]"].concat() } else { ["[", name, "]"].concat() }
}

/// A placeholder's name in the vault.
pub(super) fn unbracketed(placeholder: &str) -> &str {
    placeholder.trim_matches(['[', ']'])
}
