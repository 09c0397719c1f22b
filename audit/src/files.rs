//! The files of a log, and their lines.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

/// No record comes near this. Of a longer line only so much is read, so damage cannot exhaust memory.
const LONGEST_LINE: u64 = 1 << 20;

/// The file whose first record is `seq`.
pub(crate) fn path(folder: &Path, seq: u64) -> PathBuf {
    folder.join(format!("{seq:012}.jsonl"))
}

/// The first record of each file, in order.
pub(crate) fn list(folder: &Path) -> io::Result<Vec<u64>> {
    let entries = match fs::read_dir(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries?,
    };
    let mut files = Vec::new();
    for entry in entries {
        let name = entry?.path();
        let seq = name.file_stem().and_then(|stem| stem.to_str()?.parse().ok());
        files.extend(seq.filter(|seq| name == path(folder, *seq) && name.is_file()));
    }
    files.sort_unstable();
    Ok(files)
}

pub(crate) struct Line<'a> {
    /// Without the line end, or a byte order mark that a transfer added.
    pub text: &'a [u8],
    pub number: u64,
    /// False if it has no line end: its writer is still at work, or was killed.
    pub is_finished: bool,
}

/// The lines in a part of a file, less the blank ones.
pub(crate) struct Lines {
    reader: BufReader<io::Take<File>>,
    buffer: Vec<u8>,
    number: u64,
    /// Where the last finished line ended.
    pub end: u64,
}

impl Lines {
    pub fn open(path: &Path, from: u64, to: u64) -> io::Result<Self> {
        let mut file = File::open(path)?;
        file.seek(SeekFrom::Start(from))?;
        let reader = BufReader::with_capacity(1 << 16, file.take(to.saturating_sub(from)));
        Ok(Self { reader, buffer: Vec::new(), number: 0, end: from })
    }

    pub fn next(&mut self) -> io::Result<Option<Line<'_>>> {
        loop {
            self.buffer.clear();
            let mut length = 0;
            while !self.buffer.ends_with(b"\n") {
                self.buffer.truncate(LONGEST_LINE as usize);
                match (&mut self.reader).take(LONGEST_LINE).read_until(b'\n', &mut self.buffer)? {
                    0 if length == 0 => return Ok(None),
                    0 => break,
                    more => length += more as u64,
                }
            }
            let is_finished = self.buffer.ends_with(b"\n");
            (self.end, self.number) = (self.end + if is_finished { length } else { 0 }, self.number + 1);
            if !self.buffer.trim_ascii_end().is_empty() {
                let text = self.buffer.trim_ascii_end();
                let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
                return Ok(Some(Line { text, number: self.number, is_finished }));
            }
        }
    }
}

/// The last finished line of a file. It is empty if there is none.
pub(crate) fn last_line(path: &Path) -> io::Result<Vec<u8>> {
    let mut lines = Lines::open(path, fs::metadata(path)?.len().saturating_sub(LONGEST_LINE), u64::MAX)?;
    let mut last = Vec::new();
    while let Some(Line { text, is_finished: true, .. }) = lines.next()? {
        text.clone_into(&mut last);
    }
    Ok(last)
}
