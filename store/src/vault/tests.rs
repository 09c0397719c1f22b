use std::collections::HashSet;

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

use super::*;

const WEEK: Duration = Duration::from_secs(7 * 24 * 3600);

/// In memory where there is such a folder, since these tests sync thousands of times.
fn state() -> (tempfile::TempDir, State) {
    let folder = tempfile::tempdir_in("/dev/shm").or_else(|_| tempfile::tempdir()).unwrap();
    let state = State::at(folder.path().join("state"));
    (folder, state)
}

fn open(state: &State, session: &str) -> Vault {
    let mut vault = Vault::new(state, session, WEEK);
    vault.refresh().unwrap();
    vault
}

fn store(vault: &mut Vault, value: &str) -> String {
    let name = vault.number("EMAIL", value.as_bytes()).unwrap();
    vault.commit().unwrap();
    name.to_string()
}

fn value(vault: &Vault, name: &str) -> Option<String> {
    match vault.meaning(name)? {
        Meaning::Value(value) => String::from_utf8(value.to_vec()).ok(),
        _ => None,
    }
}

fn age_by(path: &Path, age: Duration) {
    File::open(path).unwrap().set_modified(SystemTime::now() - age).unwrap();
}

#[test]
fn a_value_keeps_its_number_across_processes_and_is_not_on_the_disk_in_the_clear() {
    let (_folder, state) = state();
    let (mut one, mut other) = (open(&state, "s"), open(&state, "s"));
    assert_eq!(store(&mut one, "first"), "EMAIL_1");
    assert_eq!([store(&mut other, "second"), store(&mut other, "first")], ["EMAIL_2", "EMAIL_1"]);
    assert_eq!(&*one.number("PHONE", b"third").unwrap(), "PHONE_1");
    assert!(!String::from_utf8_lossy(&fs::read(&one.path).unwrap()).contains("first"));
}

#[test]
fn concurrent_writers_agree_on_every_number() {
    let (_folder, state) = state();
    let write = |step: usize| {
        let mut vault = open(&state, "s");
        (0..101).map(|index| (index * step % 101).to_string()).map(|text| (store(&mut vault, &text), text)).collect()
    };
    let seen: Vec<HashSet<_>> = std::thread::scope(|scope| {
        let writers: Vec<_> = (1..=8).map(|step| scope.spawn(move || write(step))).collect();
        writers.into_iter().map(|writer| writer.join().unwrap()).collect()
    });
    assert!(seen.iter().all(|names| *names == seen[0]));
    assert_eq!(open(&state, "s").values().len(), 101);
}

#[test]
fn a_vault_does_not_open_in_another_session() {
    let (_folder, state) = state();
    let mut vault = open(&state, "mine");
    store(&mut vault, "value");
    fs::copy(&vault.path, open(&state, "yours").path).unwrap();
    let mut copy = open(&state, "yours");
    assert_eq!((copy.values().len(), copy.take_notes().len()), (0, 1));
}

#[test]
fn an_unreadable_vault_is_set_aside_whole_and_its_readable_part_is_kept() {
    let (_folder, state) = state();
    let mut vault = open(&state, "s");
    store(&mut vault, "kept");
    store(&mut vault, "lost");
    let mut bytes = fs::read(&vault.path).unwrap();
    *bytes.last_mut().unwrap() ^= 1;
    fs::write(&vault.path, &bytes).unwrap();

    assert_eq!(store(&mut open(&state, "s"), "new"), "EMAIL_101");
    let vault = open(&state, "s");
    assert_eq!([value(&vault, "EMAIL_1"), value(&vault, "EMAIL_2")], [Some("kept".into()), None]);
    let files = fs::read_dir(state.path(FOLDER)).unwrap().map(|entry| fs::read(entry.unwrap().path()).unwrap());
    assert_eq!(files.filter(|file| *file == bytes).count(), 1);
}

#[test]
fn a_writer_killed_at_any_byte_loses_nothing_that_was_committed() {
    let (_folder, state) = state();
    let mut vault = open(&state, "s");
    store(&mut vault, "committed");
    let ledger = state.path("numbers").join(file_name("s"));
    let (before, numbers) = (fs::read(&vault.path).unwrap().len(), fs::read(&ledger).unwrap());
    store(&mut vault, "interrupted");
    let whole = fs::read(&vault.path).unwrap();
    for length in before..=whole.len() {
        fs::write(&vault.path, &whole[..length]).unwrap();
        fs::write(&ledger, &numbers).unwrap();
        let name = store(&mut open(&state, "s"), "next");
        let mut vault = open(&state, "s");
        assert_eq!([value(&vault, "EMAIL_1").unwrap(), value(&vault, &name).unwrap()], ["committed", "next"]);
        assert!(vault.take_notes().is_empty());
    }
}

#[test]
fn an_old_number_never_maps_to_a_new_value_after_expiry_or_erasure() {
    let (_folder, state) = state();
    let mut running = open(&state, "s");
    store(&mut running, "old");
    age_by(&running.path, WEEK * 2);
    assert_eq!(value(&open(&state, "s"), "EMAIL_1"), None);
    assert_eq!(store(&mut running, "new"), "EMAIL_101");
    assert!(forget(&state, "s").unwrap() && !forget(&state, "s").unwrap());
    assert_eq!(store(&mut running, "newer"), "EMAIL_201");
    assert_eq!(open(&state, "s").values().len(), 1);
}

#[test]
fn use_keeps_a_vault_alive_and_an_idle_one_is_swept() {
    let (_folder, state) = state();
    let (mut used, mut idle) = (open(&state, "used"), open(&state, "idle"));
    [&mut used, &mut idle].into_iter().for_each(|vault| drop(store(vault, "value")));
    age_by(&used.path, WEEK - Duration::from_secs(100));
    age_by(&idle.path, WEEK * 2);
    used.refresh().unwrap();
    assert!(age(&fs::metadata(&used.path).unwrap()) < Duration::from_secs(100));
    sweep_if_due(&state);
    assert!(idle.path.exists());
    age_by(&state.path(erase::SWEPT), WEEK);
    sweep_if_due(&state);
    assert!(used.path.exists() && !idle.path.exists());
}

#[test]
fn a_reserved_name_is_never_given_out() {
    let (_folder, state) = state();
    let mut vault = open(&state, "s");
    assert_eq!(vault.reserve("EMAIL_1", Meaning::Literal).unwrap(), Meaning::Literal);
    vault.commit().unwrap();
    assert_eq!(store(&mut open(&state, "s"), "value"), "EMAIL_2");
}

#[test]
fn an_abandoned_batch_leaves_no_trace() {
    let (_folder, state) = state();
    let mut vault = open(&state, "s");
    vault.number("EMAIL", b"dropped").unwrap();
    vault.abandon();
    assert_eq!(store(&mut open(&state, "s"), "value"), "EMAIL_1");
    assert_eq!(store(&mut vault, "dropped"), "EMAIL_2");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn after_any_damage_no_name_has_another_value(
        at: Index,
        length in prop_oneof![0..3usize, 0..400usize],
        filling in prop::collection::vec(any::<u8>(), 0..4),
        hits_ledger in prop::bool::weighted(0.3),
    ) {
        let (_folder, state) = state();
        let mut vault = open(&state, "s");
        let stored: Vec<_> = ["a", "b", "c", "d"].into_iter().map(|text| (store(&mut vault, text), text)).collect();
        let path = if hits_ledger { state.path("numbers").join(file_name("s")) } else { vault.path.clone() };
        let mut bytes = fs::read(&path).unwrap();
        let at = at.index(bytes.len() + 1);
        bytes.splice(at..bytes.len().min(at + length), filling);
        fs::write(&path, bytes).unwrap();

        sweep(&state).unwrap();
        prop_assert!(vault.path.exists(), "damage passed for expiry");
        let mut vault = open(&state, "s");
        let named = vault.number("EMAIL", b"new").and_then(|name| vault.commit().map(|()| name));
        prop_assert!(named.is_ok() || hits_ledger);
        let vault = open(&state, "s");
        for (name, text) in stored {
            prop_assert!(value(&vault, &name).map_or(!hits_ledger, |value| value == text));
        }
        if let Ok(name) = named {
            prop_assert_eq!(value(&vault, &name).unwrap(), "new");
        }
    }
}
