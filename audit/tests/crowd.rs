//! Many real processes append to one log, and some are killed in the middle of it.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;
use std::{env, thread};

use cordon_audit::{ChainKey, Event, Filter, Log, Record, Settings, Writer};
use cordon_store::State;
use cordon_store::keys::Key;

const PROCESSES: usize = 32;
const RECORDS: u64 = 100_000;
const TEST: &str = "no_finished_run_is_missing_when_writers_are_killed";
/// Makes this test's executable one of the writers.
const FOLDER_VARIABLE: &str = "CORDON_TEST_CROWD";

fn key() -> ChainKey {
    ChainKey::new(&Key::from_bytes([7; 32]))
}

/// Appends runs until the log is long enough, and notes each one that it finished.
fn write(folder: &Path) {
    let settings = Settings { rotate_bytes: 1 << 20, retention_days: 90, dedupe: true, durable: false };
    let writer = Writer::new(&State::at(folder.join("state")), key(), settings);
    let mut finished = File::options().append(true).open(folder.join("finished")).unwrap();
    loop {
        let run = writer.append(vec![Record::new(Event::Start)]).unwrap();
        let mut records = vec![Record { run: Some(run), ..Record::new(Event::Finding) }; run as usize % 7];
        records.push(Record { run: Some(run), ..Record::new(Event::Finish) });
        let last = writer.append(records).unwrap();
        finished.write_all(&run.to_le_bytes()).unwrap();
        if last >= RECORDS {
            return;
        }
    }
}

#[test]
fn no_finished_run_is_missing_when_writers_are_killed() {
    if let Some(folder) = env::var_os(FOLDER_VARIABLE) {
        return write(Path::new(&folder));
    }
    let folder = tempfile::tempdir().unwrap();
    let log = Log::of(&State::at(folder.path().join("state")));
    File::create(folder.path().join("finished")).unwrap();
    let start = || {
        let mut command = Command::new(env::current_exe().unwrap());
        command.args(["--exact", TEST]).env(FOLDER_VARIABLE, folder.path()).stdout(Stdio::null()).spawn().unwrap()
    };
    // Killing them all at once is sure to catch the one that holds the lock.
    let mut rounds = 0;
    while log.newest().unwrap() < Some(RECORDS * 9 / 10) {
        let mut crowd: Vec<Child> = (0..PROCESSES).map(|_| start()).collect();
        let goal = Some(log.newest().unwrap().unwrap_or(0) + RECORDS / 50);
        while log.newest().unwrap() < goal {
            assert!(crowd.iter_mut().all(|child| child.try_wait().unwrap().is_none_or(|status| status.success())));
            thread::sleep(Duration::from_millis(5));
        }
        crowd.iter_mut().for_each(|child| child.kill().unwrap());
        crowd.iter_mut().for_each(|child| drop(child.wait()));
        rounds += 1;
    }
    let crowd: Vec<Child> = (0..PROCESSES).map(|_| start()).collect();
    assert!(crowd.into_iter().all(|mut child| child.wait().unwrap().success()) && rounds > 5);

    let verdict = log.verify(&[key()]).unwrap();
    assert_eq!(verdict.problems, []);
    assert!(verdict.total() >= RECORDS);
    let finished = fs::read(folder.path().join("finished")).unwrap();
    let mut missing: HashSet<_> = finished.as_chunks().0.iter().map(|run| u64::from_le_bytes(*run)).collect();
    assert!(missing.len() as u64 > RECORDS / 10);
    let visit = |record: Record| {
        if record.event == Event::Finish {
            missing.remove(&record.run.unwrap());
        }
        Ok(())
    };
    assert_eq!(log.each(&Filter::default(), visit).unwrap(), 0);
    assert_eq!(missing, HashSet::new());
}
