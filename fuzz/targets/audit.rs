//! However the audit log is damaged, it can still be read and added to, and changed records do not verify.
#![no_main]

mod damage;

use std::io;

use cordon_audit::{ChainKey, Event, Filter, Log, Record, Settings, Writer};
use cordon_store::State;
use cordon_store::keys::Key;
use damage::{Edit, damage};

fn key() -> ChainKey {
    ChainKey::new(&Key::from_bytes([1; 32]))
}

libfuzzer_sys::fuzz_target!(|input: (Vec<Edit>, Vec<Edit>)| {
    let folder = tempfile::tempdir_in("/dev/shm").unwrap();
    let state = State::at(folder.path().join("state"));
    let settings = Settings { rotate_bytes: 1 << 20, retention_days: 90, dedupe: true, durable: false };
    let append = || Writer::new(&state, key(), settings).append(vec![Record::new(Event::Start); 2]).unwrap();
    let (log, all) = (Log::of(&state), Filter::default());
    let records = || serde_json::to_string(&log.tail(100, &all, |_| true).unwrap()).unwrap();
    append();
    let before = records();
    damage(&state.path("audit/000000000001.jsonl"), &input.0);
    damage(&state.path("audit/head"), &input.1);

    let verdict = match log.verify(&[key()]) {
        // Damage can make it look like the log of a later version, which is refused.
        Err(error) if error.to_string().contains("is in format") => return,
        verdict => verdict.unwrap(),
    };
    assert!(records() == before || !verdict.problems.is_empty() || verdict.is_torn);
    log.summary(&all).unwrap();
    log.export(&all, io::sink()).unwrap();
    append();
    log.verify(&[key()]).unwrap();
});
