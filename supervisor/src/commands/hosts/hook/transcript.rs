//! What Codex tells no hook, but records in the conversation's transcript.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

use memchr::memmem;
use serde_json::Value;

/// Inside a JSON string its quotes would be escaped, so no message can pose as this record.
const TURN: &[u8] = br#""type":"turn_context""#;
const FIRST_LOOK: u64 = 64 << 10;

/// Whether the user has Codex in its `read-only` mode for the current turn.
pub fn is_read_only(transcript: &Path) -> io::Result<bool> {
    let file = File::open(transcript)?;
    let (size, mut look) = (file.metadata()?.len(), FIRST_LOOK);
    loop {
        let start = size.saturating_sub(look);
        let mut tail = vec![0; (size - start) as usize];
        file.read_exact_at(&mut tail, start)?;
        let turn = memmem::rfind_iter(&tail, TURN).find_map(|at| {
            let from = memchr::memrchr(b'\n', &tail[..at]).map_or(0, |end| end + 1);
            let record = serde_json::Deserializer::from_slice(&tail[from..]).into_iter::<Value>().next()?.ok()?;
            (record["type"] == "turn_context").then_some(record)
        });
        if turn.is_some() || start == 0 {
            return Ok(turn.is_some_and(|turn| turn["payload"]["sandbox_policy"]["type"] == "read-only"));
        }
        look *= 4;
    }
}
