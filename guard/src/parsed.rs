//! Keeps what long settings files came to, because reading YAML takes twenty times as long as reading the result.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use cordon_store::State;
use cordon_store::keys::Key;
use cordon_store::state::digest;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// Less text than this is parsed as quickly as a record is opened.
const SHORTEST_KEPT: usize = 1024;

/// `parse`, or what it gave when `sources` and this program were the same. Records are encrypted, since settings hold
/// dictionary terms, and there are at most 256 of them. Any fault with one only means parsing again.
pub(crate) fn remembered<T: Serialize + DeserializeOwned, E>(
    state: &State,
    sources: &[&str],
    parse: impl FnOnce() -> Result<T, E>,
) -> Result<T, E> {
    let is_long = sources.iter().map(|source| source.len()).sum::<usize>() >= SHORTEST_KEPT;
    let keys = is_long.then(|| Path::new("/proc/self/exe").metadata().ok().zip(Key::master(state).ok())).flatten();
    let Some((program, key)) = keys else { return parse() };

    let release = format!("{} {} {}", program.len(), program.mtime(), program.mtime_nsec());
    let label = digest(sources.iter().map(digest).chain([release]).collect::<String>());
    let (name, sealer) = (Path::new("parsed").join(&label[..2]), key.sealer("parsed settings"));
    let kept = state.read(&name).ok().flatten().and_then(|sealed| sealer.open(label.as_bytes(), &sealed));
    if let Some(parsed) = kept.and_then(|json| serde_json::from_str(str::from_utf8(&json).ok()?).ok()) {
        return Ok(parsed);
    }
    let parsed = parse()?;
    let sealed = serde_json::to_vec(&parsed).ok().and_then(|json| sealer.seal(label.as_bytes(), &json).ok());
    let _ = sealed.map(|sealed| state.write_cache(&name, &sealed));
    Ok(parsed)
}
