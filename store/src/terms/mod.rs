//! The user's dictionary and protected data sets, one encrypted file each.

mod file;
mod table;
mod values;

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::DirEntryExt;
use std::path::Path;
use std::sync::Arc;

use cordon_scanner::terms::{Builder, Index, Kind, LONGEST_VALUE, Reach};
use serde::{Deserialize, Serialize};

use self::file::Sealed;
use self::table::Table;
pub use self::table::{Options, decode};
use crate::State;
use crate::keys::unwritable;

const FOLDER: &str = "terms";
const DICTIONARY: &str = "dictionary";
const DATA_SET: &str = ".dataset";
const LOCK: &str = "terms.lock";
/// The most that one import reads.
pub const MOST_BYTES: u64 = 1 << 30;
const MOST_VALUES: usize = 5_000_000;
const MOST_TERMS: usize = 1_000_000;

/// No message holds a value from the user's data.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(
        "no row names a column of identifiers, such as `id`, `name` or `email`; \
         choose columns with --columns NAME,… or, if there is no header, with --no-header --columns NUMBER,…"
    )]
    NoHeader,
    /// The cause, and what to do about it.
    #[error("{0}")]
    Refused(String),
}

/// What a data set holds.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    pub name: String,
    /// The file that it came from.
    pub source: Option<String>,
    pub rows: usize,
    pub columns: Vec<String>,
    pub other_columns: Vec<String>,
    /// The values that are hidden wherever they stand. One that is repeated counts each time.
    pub values: usize,
    /// Short numbers, which are hidden only after their column's name.
    pub labelled: usize,
    /// Single characters, numbers below 1000, decimals and long texts, which are not hidden.
    pub skipped: usize,
}

/// Tells whether anything was stored or erased in between: each change gives a file a new inode.
#[derive(Default, PartialEq, Eq)]
pub struct Edition(Vec<(String, u64)>);

impl Edition {
    pub fn current(state: &State) -> io::Result<Self> {
        let path = state.path(FOLDER);
        let entries = match fs::read_dir(&path) {
            Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
                return Ok(Self::default());
            }
            entries => entries.map_err(|error| io::Error::other(format!("cannot read {}: {error}", path.display())))?,
        };
        let files =
            entries.map(|entry| entry.map(|entry| (entry.file_name().to_string_lossy().into_owned(), entry.ino())));
        let mut files: Vec<_> = files.collect::<io::Result<_>>()?;
        files.retain(|(name, _)| name == DICTIONARY || name.ends_with(DATA_SET));
        files.sort();
        Ok(Self(files))
    }

    /// Opens each file and reads its head. The values are read as scanning needs them.
    pub fn open(&self, state: &State) -> io::Result<Stored> {
        let mut stored = Stored::default();
        for (name, _) in &self.0 {
            if let Some(file) = Sealed::open(state, name)? {
                stored.data_sets.extend(file.summary().cloned());
                stored.indexes.push(Arc::new(file.into_index()?));
            }
        }
        Ok(stored)
    }

    /// The names of the protected data sets.
    pub fn data_sets(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter_map(|(name, _)| name.strip_suffix(DATA_SET))
    }
}

#[derive(Default)]
pub struct Stored {
    pub indexes: Vec<Arc<Index>>,
    pub data_sets: Vec<Summary>,
}

/// The stored terms, in order.
pub fn dictionary(state: &State) -> io::Result<BTreeSet<String>> {
    Sealed::open(state, DICTIONARY)?.map_or(Ok(BTreeSet::new()), |file| file.terms())
}

/// Adds terms of at least `shortest` characters, and returns how many were new. After an error none was added.
pub fn add(state: &State, terms: &[impl AsRef<str>], shortest: usize) -> Result<usize, Error> {
    for (index, term) in terms.iter().map(|term| term.as_ref().trim()).enumerate() {
        let cause = match term.chars().count() {
            _ if term.contains(char::is_control) => "has a line break or another control character".to_owned(),
            length if length < shortest.max(1) => format!("is shorter than minCustomLength, which is {shortest}"),
            length if length > LONGEST_VALUE => format!("is longer than {LONGEST_VALUE} characters"),
            _ => continue,
        };
        return Err(Error::Refused(format!("term {} {cause}; nothing was added", index + 1)));
    }
    edit(state, |stored| stored.extend(terms.iter().map(|term| term.as_ref().trim().to_owned())))
}

/// Removes terms, in any letter case, and returns how many there were.
pub fn remove(state: &State, terms: &[String]) -> Result<usize, Error> {
    let unwanted: BTreeSet<_> = terms.iter().map(|term| term.trim().to_lowercase()).collect();
    edit(state, |stored| stored.retain(|term| !unwanted.contains(&term.to_lowercase())))
}

/// Returns by how many terms the dictionary changed.
fn edit(state: &State, change: impl FnOnce(&mut BTreeSet<String>)) -> Result<usize, Error> {
    let _lock = state.lock(LOCK)?;
    let mut terms = dictionary(state)?;
    let before = terms.len();
    change(&mut terms);
    if terms.len() > MOST_TERMS {
        return Err(Error::Refused(format!("the dictionary holds at most {MOST_TERMS} terms; nothing was added")));
    }
    if terms.is_empty() {
        erase(state, DICTIONARY)?;
    } else if terms.len() != before {
        file::write(state, DICTIONARY, values::dictionary(&terms), None, &terms)?;
    }
    Ok(terms.len().abs_diff(before))
}

/// A detector of terms that are not stored, such as those of the configuration.
pub fn index_of<'a>(terms: impl IntoIterator<Item = &'a String>) -> Index {
    values::dictionary(terms).into_index()
}

/// Protects the identifier columns of `text`, a CSV or TSV table, in place of any earlier data set of that name.
pub fn import(state: &State, name: &str, text: &str, options: &Options) -> Result<Summary, Error> {
    if name.is_empty()
        || name.len() > 200
        || name.contains(|character: char| character == '/' || character.is_control())
    {
        return Err(Error::Refused("a data set's name has 1 to 200 bytes and no slash; choose one with --name".into()));
    }
    let table = Table::find(text, options)?;
    let (columns, other_columns) = table.names();
    let mut builder = Builder::new(Kind::DataSet, columns.clone());
    let mut summary =
        Summary { name: name.to_owned(), source: options.source.clone(), columns, other_columns, ..Summary::default() };
    let mut six_digits = 0;
    summary.rows = table.read(|cell| {
        values::each(cell, |value| match values::add(&mut builder, value) {
            Reach::Everywhere => summary.values += 1,
            Reach::Labelled if value.len() == 6 => six_digits += 1,
            Reach::Labelled => summary.labelled += 1,
            Reach::Nowhere => summary.skipped += 1,
        })?;
        let is_within_limit = summary.values + summary.labelled + six_digits <= MOST_VALUES;
        is_within_limit.then_some(()).ok_or("is past the limit of five million values; import the table in parts")
    })?;
    if summary.rows == 0 {
        return Err(Error::Refused("the table has no rows below its header".into()));
    }
    let built = builder.finish();
    *if built.is_sparse { &mut summary.values } else { &mut summary.labelled } += six_digits;
    file::write(state, &format!("{name}{DATA_SET}"), built, Some(summary.clone()), &BTreeSet::new())?;
    Ok(summary)
}

/// The name for a data set from the file `source`. Importing a file again replaces its data set, but another folder's
/// `data.csv` must not, since the first one's values would then pass.
pub fn name_for(state: &State, source: &str) -> String {
    let stem = Path::new(source).file_stem().unwrap_or_default().to_string_lossy();
    let is_free = |name: &String| {
        let file = Sealed::open(state, &format!("{name}{DATA_SET}")).ok().flatten();
        file.is_none_or(|file| file.summary().and_then(|summary| summary.source.as_deref()) == Some(source))
    };
    let mut names = [stem.to_string()].into_iter().chain((2..).map(|number| format!("{stem}-{number}")));
    names.find(is_free).expect("the names never run out")
}

/// Erases a data set, and returns whether there was one. It needs no key.
pub fn forget(state: &State, name: &str) -> io::Result<bool> {
    Ok(Edition::current(state)?.data_sets().any(|stored| stored == name) && erase(state, &format!("{name}{DATA_SET}"))?)
}

/// Erases every data set, and returns how many there were.
pub fn forget_all(state: &State) -> io::Result<usize> {
    Edition::current(state)?.data_sets().map(|name| erase(state, &format!("{name}{DATA_SET}")).map(usize::from)).sum()
}

fn erase(state: &State, name: &str) -> io::Result<bool> {
    let (folder, path) = (state.path(FOLDER), state.path(FOLDER).join(name));
    match fs::remove_file(&path) {
        Ok(()) => File::open(folder)?.sync_all().map(|()| true),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
        Err(error) => Err(unwritable(&path, &error)),
    }
}
