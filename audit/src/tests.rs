use std::fs;
use std::io::Write;
use std::path::PathBuf;

use cordon_store::State;
use cordon_store::keys::Key;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

use crate::{ChainKey, Event, FOLDER, Fault, Filter, Log, Outcome, Record, Settings, Writer, files};

const DAY: i64 = 24 * 3600 * 1000;
const START: i64 = 20_000 * DAY;

struct Bench {
    _folder: tempfile::TempDir,
    state: State,
    settings: Settings,
}

fn key(seed: u8) -> ChainKey {
    ChainKey::new(&Key::from_bytes([seed; 32]))
}

fn finding(session: &str, value: u64, occurrences: u64) -> Record {
    Record {
        session_id: Some(session.to_owned()),
        value_fp: Some(format!("{value:032x}")),
        outcome: Some(Outcome::Replaced),
        occurrences: Some(occurrences),
        ..Record::new(Event::Finding)
    }
}

impl Bench {
    fn new(rotate_bytes: u64, records: usize) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let settings = Settings { rotate_bytes, retention_days: 90, dedupe: true, durable: false };
        let bench = Self { state: State::at(folder.path().join("state")), _folder: folder, settings };
        (0..records).for_each(|_| bench.add());
        bench
    }

    fn append(&self, seed: u8, time: i64, records: Vec<Record>) {
        Writer::new(&self.state, key(seed), self.settings).append_at(records, || time).unwrap();
    }

    fn add(&self) {
        self.append(1, START, vec![Record::new(Event::Start)]);
    }

    fn log(&self) -> Log {
        Log::of(&self.state)
    }

    fn head(&self) -> PathBuf {
        self.state.path(FOLDER).join("head")
    }

    fn files(&self) -> Vec<PathBuf> {
        let folder = self.state.path(FOLDER);
        files::list(&folder).unwrap().into_iter().map(|file| files::path(&folder, file)).collect()
    }

    fn edit(&self, change: impl FnOnce(&mut Vec<String>)) {
        let path = self.files().pop().unwrap();
        let mut lines = fs::read_to_string(&path).unwrap().split_inclusive('\n').map(str::to_owned).collect();
        change(&mut lines);
        fs::write(path, lines.concat()).unwrap();
    }

    fn faults(&self) -> Vec<(u64, Fault)> {
        let problems = self.log().verify(&[key(1)]).unwrap().problems;
        problems.into_iter().map(|problem| (problem.seq, problem.fault)).collect()
    }

    fn records(&self, filter: &Filter) -> Vec<Record> {
        let mut records = Vec::new();
        let keep = |record| {
            records.push(record);
            Ok(())
        };
        self.log().each(filter, keep).unwrap();
        records
    }

    fn counts(&self, filter: &Filter) -> Vec<(Event, u64)> {
        self.records(filter).iter().map(|record| (record.event, record.count)).collect()
    }
}

#[test]
fn each_kind_of_tampering_is_named_and_later_records_do_not_hide_it() {
    type Change = fn(&mut Vec<String>);
    let cases: [(Change, u64, Fault); 10] = [
        (|lines| lines[3] = lines[3].replace("start", "finish"), 4, Fault::Changed),
        (|lines| lines[3] = lines[3].replace(":4,", ":40,"), 4, Fault::Changed),
        (|lines| lines[3] = "junk\n".into(), 4, Fault::Changed),
        (|lines| drop(lines.remove(0)), 1, Fault::Removed(1)),
        (|lines| drop(lines.drain(3..5)), 4, Fault::Removed(5)),
        (|lines| lines.swap(3, 4), 4, Fault::Reordered),
        (|lines| lines.swap(1, 6), 2, Fault::Reordered),
        (|lines| lines.insert(3, "{}\n".into()), 4, Fault::Inserted),
        (|lines| lines.insert(3, lines[1].clone()), 4, Fault::Inserted),
        (|lines| lines[7] = lines[7].replace("start", "finish"), 8, Fault::Changed),
    ];
    for (change, seq, fault) in cases {
        let bench = Bench::new(1 << 20, 8);
        bench.edit(change);
        assert_eq!(bench.faults(), [(seq, fault.clone())]);
        bench.add();
        assert_eq!(bench.faults(), [(seq, fault)]);
    }
}

#[test]
fn a_cut_off_tail_is_noticed_before_and_after_the_next_record() {
    let bench = Bench::new(1 << 20, 8);
    bench.edit(|lines| lines.truncate(5));
    assert_eq!(bench.faults(), [(6, Fault::CutOff(8))]);
    bench.add();
    assert_eq!(bench.faults(), [(6, Fault::Removed(8))]);
}

#[test]
fn removing_or_forging_the_head_does_not_hide_a_cut() {
    let forgeries: [fn(String) -> String; 3] = [
        |_| String::new(),
        |head| head.replace("0000000000000008", "0000000000000005"),
        |head| head.replace(key(1).id(), "0badc0de"),
    ];
    for forge in forgeries {
        let bench = Bench::new(1 << 20, 8);
        bench.edit(|lines| lines.truncate(5));
        fs::write(bench.head(), forge(fs::read_to_string(bench.head()).unwrap())).unwrap();
        assert_eq!(bench.faults(), [(6, Fault::NoHead)]);
        (0..2).for_each(|_| bench.add());
        assert_eq!(bench.faults(), [(6, Fault::NoHead)]);
    }
}

#[test]
fn the_chain_crosses_files_so_none_can_go_unnoticed() {
    for (index, expected) in [(0, (1, Fault::Removed(2))), (2, (5, Fault::Removed(6))), (3, (7, Fault::CutOff(8)))] {
        let bench = Bench::new(200, 8);
        assert_eq!((bench.files().len(), bench.faults()), (4, vec![]));
        fs::remove_file(&bench.files()[index]).unwrap();
        assert_eq!(bench.faults(), [expected]);
    }
}

#[test]
fn a_large_batch_is_spread_over_files_of_the_set_size() {
    let bench = Bench::new(2000, 1);
    (0..2).for_each(|_| bench.append(1, START, (0..50).map(|value| finding("a", value, 1)).collect()));
    assert!(bench.files().len() > 5 && bench.files().iter().all(|path| fs::metadata(path).unwrap().len() < 2600));
    assert_eq!(bench.counts(&Filter::default())[1..51], [(Event::Finding, 2); 50]);
    assert_eq!(bench.faults(), []);
}

#[test]
fn a_record_from_another_log_under_the_same_key_is_noticed() {
    let (bench, other) = (Bench::new(1 << 20, 3), Bench::new(1 << 20, 0));
    other.append(1, START + 1, vec![Record::new(Event::Start); 3]);
    other.edit(|theirs| bench.edit(|lines| lines[2] = theirs[2].clone()));
    assert_eq!(bench.faults(), [(3, Fault::Spliced)]);
}

#[test]
fn a_writer_killed_at_any_byte_is_not_tampering() {
    let bench = Bench::new(1 << 20, 2);
    let (path, head) = (bench.files().remove(0), fs::read(bench.head()).unwrap());
    let before = fs::read(&path).unwrap().len();
    bench.append(1, START, vec![Record::new(Event::Finish); 2]);
    let whole = fs::read(&path).unwrap();
    for length in before..=whole.len() {
        fs::write(&path, &whole[..length]).unwrap();
        fs::write(bench.head(), &head).unwrap();
        assert_eq!(bench.faults(), []);
        bench.add();
        assert_eq!(bench.faults(), []);
        let finished = whole[..length].iter().filter(|byte| **byte == b'\n').count();
        let is_torn = whole[length - 1] != b'\n';
        assert_eq!(bench.records(&Filter::default()).len(), finished + usize::from(is_torn) + 1);
        assert_eq!(bench.log().verify(&[key(1)]).unwrap().total() as usize, finished + usize::from(is_torn) + 1);
    }
}

#[test]
fn files_expire_and_the_rest_still_verifies() {
    let bench = Bench::new(1 << 20, 2);
    bench.append(1, START + 50 * DAY, vec![Record::new(Event::Start)]);
    bench.append(1, START + 90 * DAY, vec![Record::new(Event::Start)]);
    let oldest = (bench.files().remove(0), fs::read(&bench.files()[0]).unwrap());
    bench.append(1, START + 91 * DAY, vec![Record::new(Event::Start)]);
    let records = bench.records(&Filter::default());
    assert_eq!((records[0].seq, records[2].event, records[2].first_kept), (3, Event::Expiry, Some(3)));
    assert_eq!(bench.faults(), []);

    // As if the writer had been killed before it could delete the file.
    fs::write(oldest.0, oldest.1).unwrap();
    assert_eq!(bench.faults(), []);
    bench.append(1, START + 500 * DAY, vec![Record::new(Event::Start)]);
    assert_eq!((bench.files().len(), bench.faults()), (1, vec![]));
}

#[test]
fn a_backdated_record_does_not_get_its_file_deleted() {
    let bench = Bench::new(1 << 20, 2);
    bench.edit(|lines| lines[1] = lines[1].replace(&START.to_string(), &(START - 100 * DAY).to_string()));
    bench.append(1, START + DAY, vec![Record::new(Event::Start)]);
    assert_eq!(bench.faults(), [(2, Fault::Changed)]);
}

#[test]
fn writers_with_different_keys_share_one_chain() {
    let bench = Bench::new(1 << 20, 2);
    bench.append(2, START, vec![Record::new(Event::Start); 2]);
    assert_eq!(bench.faults(), [(3, Fault::UnknownKey(key(2).id().to_owned()))]);
    bench.add();
    let verdict = bench.log().verify(&[key(1), key(2)]).unwrap();
    assert_eq!((verdict.total(), verdict.problems), (5, vec![]));
}

#[test]
fn a_value_has_one_record_per_session_and_its_true_count() {
    let bench = Bench::new(200, 0);
    bench.append(1, START, vec![finding("a", 1, 2), finding("a", 2, 1)]);
    bench.append(1, START + 1, vec![finding("a", 1, 5), finding("a", 3, 1), finding("a", 2, 1)]);
    bench.append(1, START + 1, vec![finding("b", 1, 1)]);
    use Event::{Finding, Repeat};
    assert_eq!(bench.counts(&Filter::default()), [(Finding, 7), (Finding, 2), (Finding, 1), (Repeat, 0), (Finding, 1)]);
    let later = Filter { since: Some(START + 1), session: Some("a".into()), after: 0 };
    assert_eq!(bench.counts(&later), [(Finding, 1), (Repeat, 6)]);
    let newest = bench.log().tail(4, &Filter::default(), |record| record.event == Finding).unwrap();
    assert_eq!(
        newest.iter().map(|record| (record.seq, record.count)).collect::<Vec<_>>(),
        [(5, 1), (3, 1), (2, 2), (1, 7)]
    );

    bench.append(1, START + 100 * DAY, vec![finding("a", 1, 3)]);
    assert_eq!(bench.counts(&Filter::default()), [(Event::Expiry, 0), (Finding, 3)]);
}

#[test]
fn counts_stay_true_when_they_no_longer_fit_in_memory() {
    let bench = Bench::new(1 << 30, 0);
    bench.append(1, START, vec![finding("a", 1, 1)]);
    let repeat = |repeats| Record { repeats: Some(repeats), ..Record::new(Event::Repeat) };
    let crowd = (1..=4).map(|part| repeat((part * 30_000..(part + 1) * 30_000).map(|seq| (seq, 1)).collect()));
    bench.append(1, START, crowd.chain([repeat(vec![(1, 4)]), repeat(vec![(1, 5)])]).collect());
    assert_eq!(bench.counts(&Filter::default())[0], (Event::Finding, 10));
}

#[test]
fn a_newer_format_is_left_alone() {
    let bench = Bench::new(1 << 20, 1);
    fs::write(bench.head(), "cordon-audit-head 2 whatever\n").unwrap();
    let error = Writer::new(&bench.state, key(1), bench.settings).append(vec![Record::new(Event::Start)]).unwrap_err();
    assert!(error.to_string().contains("format 2"));
    assert_eq!(fs::read_to_string(bench.head()).unwrap(), "cordon-audit-head 2 whatever\n");
}

#[test]
fn an_endless_line_is_one_problem() {
    let bench = Bench::new(1 << 30, 1);
    let mut file = fs::File::options().append(true).open(&bench.files()[0]).unwrap();
    file.write_all(&[&vec![b'x'; 5 << 20][..], b"\n"].concat()).unwrap();
    bench.add();
    assert_eq!(bench.faults(), [(2, Fault::Inserted)]);
}

fn filling() -> impl Strategy<Value = Vec<u8>> {
    prop::string::bytes_regex(r#"(?s-u:.{0,4})|[0-9]{1,20}|[\n"{}]{1,3}"#).unwrap()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_damage_is_survived_and_reported_if_it_changes_a_record(
        damages in prop::collection::vec((any::<Index>(), any::<Index>(), 0..300usize, filling()), 1..4),
    ) {
        let bench = Bench::new(900, 3);
        (0..6).for_each(|value| bench.append(1, START, vec![finding("a", value % 3, 2)]));
        let original = bench.records(&Filter::default());
        let mut paths = [bench.files(), vec![bench.head()]].concat();
        paths.extend(fs::read_dir(bench.state.path(FOLDER).join("seen-1")).unwrap().map(|entry| entry.unwrap().path()));
        for (path, at, length, filling) in damages {
            let mut bytes = fs::read(path.get(&paths)).unwrap();
            let at = at.index(bytes.len() + 1);
            // Most damage is short, since that is the hardest to notice.
            bytes.splice(at..bytes.len().min(at + if length < 200 { length % 3 } else { length }), filling);
            fs::write(path.get(&paths), bytes).unwrap();
        }
        let (log, all) = (bench.log(), Filter::default());
        log.export(&all, std::io::sink()).unwrap();
        log.summary(&all).unwrap();
        log.tail(5, &Filter { since: Some(START), ..all.clone() }, |_| true).unwrap();
        let is_changed = bench.records(&all) != original;
        prop_assert!(!is_changed || !bench.faults().is_empty());

        bench.append(1, START, vec![finding("a", 1, 1), Record::new(Event::Finish)]);
        prop_assert_eq!(log.tail(1, &all, |_| true).unwrap()[0].event, Event::Finish);
        prop_assert!(!is_changed || !bench.faults().is_empty());
    }
}
