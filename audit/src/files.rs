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

/// The finished lines in a part of a file.
pub(crate) struct Lines {
    reader: BufReader<io::Take<File>>,
    line: Vec<u8>,
    /// Where the last finished line ended.
    pub end: u64,
    /// How many lines that was.
    pub number: u64,
}

impl Lines {
    pub fn open(path: &Path, from: u64, to: u64) -> io::Result<Self> {
        let mut file = File::open(path)?;
        file.seek(SeekFrom::Start(from))?;
        let reader = BufReader::with_capacity(1 << 16, file.take(to.saturating_sub(from)));
        Ok(Self { reader, line: Vec::new(), end: from, number: 0 })
    }

    /// The next line that isn't blank, without the line end or byte order mark that a transfer may have added.
    pub fn next(&mut self) -> io::Result<Option<&[u8]>> {
        loop {
            let mut length = self.read(true)?;
            let mut is_finished = self.line.ends_with(b"\n");
            while !is_finished {
                let more = self.read(false)?;
                if more == 0 {
                    return Ok(None);
                }
                (length, is_finished) = (length + more, self.line.ends_with(b"\n"));
            }
            (self.end, self.number) = (self.end + length, self.number + 1);
            if !self.line.trim_ascii_end().is_empty() {
                let line = self.line.trim_ascii_end();
                return Ok(Some(line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line)));
            }
        }
    }

    fn read(&mut self, is_first: bool) -> io::Result<u64> {
        self.line.truncate(if is_first { 0 } else { LONGEST_LINE as usize });
        Ok((&mut self.reader).take(LONGEST_LINE).read_until(b'\n', &mut self.line)? as u64)
    }
}

/// The last finished line of a file, if it has one.
pub(crate) fn last_line(path: &Path) -> io::Result<Option<Vec<u8>>> {
    let mut lines = Lines::open(path, fs::metadata(path)?.len().saturating_sub(LONGEST_LINE), u64::MAX)?;
    let mut last = None;
    while let Some(line) = lines.next()? {
        last = Some(line.to_vec());
    }
    Ok(last)
}
