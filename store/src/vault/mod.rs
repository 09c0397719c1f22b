//! A session's placeholders and the personal data behind them, in an encrypted file that only grows.
//!
//! A placeholder is known here by its name, which is its text without the brackets: `EMAIL_1`, `PII_EMAIL_3f9a2c1d`.
//! The first change takes the session's lock, and [`Vault::commit`] makes the whole batch durable and releases it.

mod erase;
mod format;
mod ledger;
#[cfg(test)]
mod tests;

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use foldhash::HashMap;
use zeroize::Zeroizing;

use self::erase::sweep;
pub use self::erase::{forget, forget_all, sweep_if_due};
pub use self::format::Meaning;
use self::format::{Entry, Frame};
use self::ledger::Ledger;
use crate::State;
use crate::keys::{Key, Sealer, unwritable};
use crate::state::file_name;

const FOLDER: &str = "vaults";
const EXTENSION: &str = "vault";
const MAX_ENTRIES: usize = 2_000_000;
const MAX_BYTES: u64 = 256 << 20;

pub struct Vault {
    state: State,
    session: String,
    lifetime: Duration,
    path: PathBuf,
    sealer: Option<Sealer>,
    contents: Contents,
    batch: Option<Batch>,
    generation: u64,
    notes: Vec<String>,
}

/// What has been read from the file, and added since.
#[derive(Default)]
struct Contents {
    /// While it is open, no other file can have its inode.
    file: Option<File>,
    /// How far the file could be read.
    length: u64,
    rest: Rest,
    meanings: HashMap<Arc<str>, Meaning>,
    names: HashMap<Arc<[u8]>, Arc<str>>,
    /// Each name that has a value, oldest first.
    values: Vec<(Arc<str>, Arc<[u8]>)>,
    /// The last number of each kind.
    numbers: HashMap<String, u64>,
    floor: u64,
    /// Another process may have been killed between its write and its sync.
    is_synced: bool,
    is_in_use: bool,
}

/// What follows the readable part of the file.
#[derive(Clone, Copy, Default, PartialEq)]
enum Rest {
    #[default]
    Nothing,
    Unfinished,
    Unreadable,
}

struct Batch {
    ledger: Ledger,
    text: Zeroizing<Vec<u8>>,
}

impl Vault {
    /// Touches no file.
    pub fn new(state: &State, session: &str, lifetime: Duration) -> Self {
        Self {
            path: state.path(FOLDER).join(file_name(session)).with_extension(EXTENSION),
            state: state.clone(),
            session: session.to_owned(),
            lifetime,
            sealer: None,
            contents: Contents::default(),
            batch: None,
            generation: 0,
            notes: Vec::new(),
        }
    }

    /// Catches up with what other processes added or erased. With no news it costs one `stat`.
    pub fn refresh(&mut self) -> io::Result<()> {
        if self.batch.is_some() {
            return Ok(());
        }
        if fs::metadata(&self.path).is_ok_and(|meta| age(&meta) > self.lifetime) {
            erase::expire(&self.state, &self.path, Some(self.lifetime))?;
        }
        let was_readable = self.contents.rest != Rest::Unreadable;
        self.read()?;
        if was_readable && self.contents.rest == Rest::Unreadable {
            let path = self.path.display();
            self.notes.push(format!("{path} is damaged or has another key, so its placeholders cannot be restored"));
        }
        Ok(())
    }

    pub fn meaning(&self, name: &str) -> Option<&Meaning> {
        self.contents.meanings.get(name)
    }

    /// Each name with its value, oldest first. The list only grows while [`Self::generation`] stays the same.
    pub fn values(&self) -> &[(Arc<str>, Arc<[u8]>)] {
        &self.contents.values
    }

    /// Changes when entries were lost or erased.
    pub fn generation(&self) -> u64 {
        self.generation
    }

    /// Things to tell the user, each given once.
    pub fn take_notes(&mut self) -> Vec<String> {
        std::mem::take(&mut self.notes)
    }

    /// The name of `value`. A new value gets the next number of its `kind`, such as `EMAIL`.
    pub fn number(&mut self, kind: &str, value: &[u8]) -> io::Result<Arc<str>> {
        self.name_with(value, |contents, attempt| {
            let last = contents.numbers.get(kind).map_or(contents.floor, |last| contents.floor.max(*last));
            format!("{kind}_{}", last + 1 + attempt)
        })
    }

    /// The name of `value`. A new value gets the first of `candidate(0)`, `candidate(1)`… that is free.
    pub fn name(&mut self, value: &[u8], candidate: impl Fn(u64) -> String) -> io::Result<Arc<str>> {
        self.name_with(value, |_, attempt| candidate(attempt))
    }

    /// Keeps `name` from ever being given out, unless it has been. Returns what it now means.
    pub fn reserve(&mut self, name: &str, meaning: Meaning) -> io::Result<Meaning> {
        let settled = |vault: &Self| {
            vault.meaning(name).filter(|known| **known != Meaning::Foreign || meaning == Meaning::Foreign).cloned()
        };
        if settled(self).is_none() {
            self.begin()?;
        }
        settled(self).map_or_else(|| self.add(Entry::Name(name, meaning.clone())).map(|()| meaning.clone()), Ok)
    }

    /// Returns once every name given out so far is on the disk. After an error none of them may be used.
    pub fn commit(&mut self) -> io::Result<()> {
        let result = self.write().map_err(|error| unwritable(&self.path, &error));
        if result.is_err() {
            self.reset();
        }
        result
    }

    /// Gives up the names that are not yet committed, and the lock.
    pub fn abandon(&mut self) {
        if self.batch.take().is_some() {
            self.reset();
        }
    }

    fn name_with(&mut self, value: &[u8], candidate: impl Fn(&Contents, u64) -> String) -> io::Result<Arc<str>> {
        loop {
            if let Some(name) = self.contents.names.get(value) {
                self.contents.is_in_use = true;
                return Ok(name.clone());
            }
            if self.batch.is_none() {
                self.begin()?;
                continue;
            }
            let mut candidates = (0..).map(|attempt| candidate(&self.contents, attempt));
            let name = candidates.find(|name| self.meaning(name).is_none()).expect("the names never run out");
            self.add(Entry::Name(&name, Meaning::Value(value.into())))?;
        }
    }

    fn add(&mut self, entry: Entry<'_>) -> io::Result<()> {
        let batch = self.batch.as_mut().expect("a change follows `begin`");
        if self.contents.meanings.len() >= MAX_ENTRIES || self.contents.length + batch.text.len() as u64 > MAX_BYTES {
            let limit = format!("{MAX_ENTRIES} values or {} MiB", MAX_BYTES >> 20);
            return Err(io::Error::other(format!("this session's vault is full ({limit}); start a new session")));
        }
        format::encode(&entry, &mut batch.text);
        self.contents.apply(entry);
        Ok(())
    }

    fn reset(&mut self) {
        self.contents = Contents::default();
        self.generation += 1;
    }

    fn sealer(&mut self) -> io::Result<Sealer> {
        match &self.sealer {
            Some(sealer) => Ok(sealer.clone()),
            None => Ok(self.sealer.insert(Key::master(&self.state)?.sealer("vault")).clone()),
        }
    }

    fn read(&mut self) -> io::Result<()> {
        let unreadable = |path: &Path, error: io::Error| {
            io::Error::new(error.kind(), format!("cannot read {}: {error}", path.display()))
        };
        let current = match fs::metadata(&self.path) {
            Ok(meta) => Some(meta),
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            Err(error) => return Err(unreadable(&self.path, error)),
        };
        if let Some(file) = &self.contents.file {
            let (inode, length) = (file.metadata()?.ino(), self.contents.length);
            if !current.as_ref().is_some_and(|meta| meta.ino() == inode && meta.len() >= length) {
                self.reset();
            }
        }
        let Some(current) = current else { return Ok(()) };
        if self.contents.file.is_none() {
            match File::open(&self.path) {
                Ok(file) => self.contents.file = Some(file),
                Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
                Err(error) => return Err(unreadable(&self.path, error)),
            }
        }
        let mut file = self.contents.file.as_ref().expect("it was opened above");
        if age(&current) > Duration::from_secs(60) {
            // On a read-only file system the vault merely expires sooner.
            let _ = file.set_modified(SystemTime::now());
        }
        let mut bytes = Vec::new();
        if current.len() > self.contents.length {
            file.seek(SeekFrom::Start(self.contents.length))?;
            file.take(2 * MAX_BYTES).read_to_end(&mut bytes).map_err(|error| unreadable(&self.path, error))?;
        }
        self.contents.rest = Rest::Nothing;
        if !bytes.is_empty() {
            let sealer = self.sealer()?;
            self.contents.rest = self.contents.absorb(&bytes, &sealer, &self.session);
        }
        Ok(())
    }

    /// Takes the lock, catches up, and deals with whatever a crash or damage left.
    fn begin(&mut self) -> io::Result<()> {
        if self.batch.is_some() {
            return Ok(());
        }
        self.sealer()?;
        if self.contents.file.is_none() {
            // Before the lock, so that two sweepers cannot wait for each other. Others' vaults must not stop this one.
            let _ = sweep(&self.state);
        }
        let ledger = Ledger::lock(&self.state, &file_name(&self.session))?;
        self.read()?;
        let has_lost = self.contents.rest != Rest::Nothing || self.contents.length < ledger.length.max(1);
        let mut text = Zeroizing::new(Vec::new());
        if self.contents.rest == Rest::Unreadable {
            self.set_aside()?;
            let reserved = self.contents.meanings.iter().filter(|(_, meaning)| !matches!(meaning, Meaning::Value(_)));
            let reserved = reserved.map(|(name, meaning)| Entry::Name(name, meaning.clone()));
            let values = self.values().iter().map(|(name, value)| Entry::Name(name, Meaning::Value(value.clone())));
            reserved.chain(values).for_each(|entry| format::encode(&entry, &mut text));
        }
        let ceiling = ledger.ceiling;
        self.batch = Some(Batch { ledger, text });
        if has_lost && ceiling > 0 { self.add(Entry::Floor(ceiling)) } else { Ok(()) }
    }

    fn set_aside(&mut self) -> io::Result<()> {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
        let aside = self.path.with_added_extension(format!("unreadable-{now}"));
        fs::rename(&self.path, &aside).map_err(|error| unwritable(&self.path, &error))?;
        (self.contents.file, self.contents.length, self.contents.rest) = (None, 0, Rest::Nothing);
        self.notes = vec![format!(
            "this session's vault is damaged or has another key, and was set aside as {}; \
             placeholders that only it knew cannot be restored",
            aside.display()
        )];
        Ok(())
    }

    fn write(&mut self) -> io::Result<()> {
        let is_in_use = std::mem::take(&mut self.contents.is_in_use);
        let Some(Batch { mut ledger, text }) = self.batch.take().filter(|batch| !batch.text.is_empty()) else {
            if let Some(file) = self.contents.file.as_ref().filter(|_| is_in_use && !self.contents.is_synced) {
                file.sync_data()?;
                self.contents.is_synced = true;
            }
            return Ok(());
        };
        ledger.cover(self.contents.numbers.values().copied().max().unwrap_or(0))?;
        let offset = self.contents.length;
        let mut bytes = if offset == 0 { format::header(self.lifetime) } else { Vec::new() };
        bytes.extend(format::seal(&self.sealer()?, &self.session, offset + bytes.len() as u64, &text)?);

        let folder = self.state.folder(FOLDER)?;
        let file = File::options().read(true).write(true).create(true).truncate(false).mode(0o600).open(&self.path)?;
        if self.contents.rest == Rest::Unfinished {
            file.set_len(offset)?;
        }
        if offset == 0 {
            // First, so that whoever finds a frame in the file knows that its name is on the disk.
            [folder.as_path(), self.state.root()].into_iter().try_for_each(|folder| File::open(folder)?.sync_all())?;
        }
        file.write_all_at(&bytes, offset)?;
        file.sync_data()?;
        ledger.length = offset + bytes.len() as u64;
        let contents = &mut self.contents;
        (contents.file, contents.length, contents.rest) = (Some(file), ledger.length, Rest::Nothing);
        contents.is_synced = true;
        ledger.write()
    }
}

impl Contents {
    /// Takes in the frames in `bytes`, which continue the file.
    fn absorb(&mut self, mut bytes: &[u8], sealer: &Sealer, session: &str) -> Rest {
        if self.length == 0 {
            let Some((header, frames)) = bytes.split_at_checked(format::HEADER_BYTES) else { return Rest::Unfinished };
            if format::lifetime(header).is_none() {
                return Rest::Unreadable;
            }
            (bytes, self.length) = (frames, header.len() as u64);
        }
        while !bytes.is_empty() {
            let (text, size) = match format::open(sealer, session, self.length, bytes) {
                Frame::Whole(text, size) => (text, size),
                Frame::Unfinished => return Rest::Unfinished,
                Frame::Unreadable => return Rest::Unreadable,
            };
            let Some(entries) = format::decode(&text) else { return Rest::Unreadable };
            entries.into_iter().for_each(|entry| self.apply(entry));
            (bytes, self.length, self.is_synced) = (&bytes[size..], self.length + size as u64, false);
        }
        Rest::Nothing
    }

    fn apply(&mut self, entry: Entry<'_>) {
        let (name, meaning) = match entry {
            Entry::Name(name, meaning) => (Arc::<str>::from(name), meaning),
            Entry::Floor(floor) => return self.floor = self.floor.max(floor),
        };
        if let Meaning::Value(value) = &meaning {
            self.names.insert(value.clone(), name.clone());
            self.values.push((name.clone(), value.clone()));
            if let Some((kind, number)) = numbered(&name) {
                match self.numbers.get_mut(kind) {
                    Some(last) => *last = number.max(*last),
                    None => drop(self.numbers.insert(kind.to_owned(), number)),
                }
            }
        }
        self.meanings.insert(name, meaning);
    }
}

/// The kind and number in a name such as `EMAIL_1`.
fn numbered(name: &str) -> Option<(&str, u64)> {
    let (kind, number) = name.rsplit_once('_').filter(|(kind, _)| !kind.starts_with("PII_"))?;
    Some((kind, number.parse().ok()?))
}

fn age(meta: &fs::Metadata) -> Duration {
    meta.modified().ok().and_then(|time| time.elapsed().ok()).unwrap_or_default()
}
