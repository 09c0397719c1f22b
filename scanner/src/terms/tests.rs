use std::sync::Arc;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::{Finding, Level, Pause, Redactor, Scanner, Settings};

fn built(kind: Kind, values: &[&str]) -> Built {
    let mut builder = Builder::new(kind, vec!["Patient_ID".into()]);
    for value in values {
        builder.add(value);
    }
    builder.finish()
}

fn scanner(index: Index) -> Arc<Scanner> {
    Arc::new(Scanner::new(Settings { detectors: vec![Arc::new(index)], ..Settings::at(Level::Minimal) }))
}

/// Writes `#` for each finding, and pauses after each piece of `size`.
fn hidden(scanner: &Arc<Scanner>, text: &[u8], size: usize) -> Vec<u8> {
    let (mut redactor, mut out) = (Redactor::new(scanner.clone()).allowing_binary(), Vec::new());
    let mut source = |_: &Finding, _: &[u8]| Ok("#".to_owned());
    for piece in text.chunks(size) {
        redactor.push(piece, &mut source, &mut out).unwrap();
        redactor.pause(Pause::Pipe, &mut source, &mut out).unwrap();
    }
    redactor.finish(&mut source, &mut out).unwrap();
    out
}

fn check(kind: Kind, values: &[&str], text: impl AsRef<[u8]>, expected: impl AsRef<[u8]>) {
    let scanner = scanner(built(kind, values).into_index());
    for size in [usize::MAX, 1] {
        assert_eq!(
            hidden(&scanner, text.as_ref(), size).escape_ascii().to_string(),
            expected.as_ref().escape_ascii().to_string()
        );
    }
}

#[test]
fn values_are_found_as_whole_words_and_the_longest_wins() {
    let values = ["AB-1001", "Ann Lee", "Ann Lee-Ross", "(415) 555-0132", "José Núñez", "O'Neil"];
    check(Kind::DataSet, &values, "AB-1001,ab-1001.csv ＡＢ－１００１ ANN  LEE Ann Lee-Ross", "#,#.csv # # #");
    check(Kind::DataSet, &values, "tel (415) 555-0132 JOSÉ NÚÑEZ 'O\\'Neil' O’Neil", "tel # # '#' #");
    let others = "AB-10012 XAB-1001 AB-1002 Ann Leeds Joann Lee Ann\nLee";
    check(Kind::DataSet, &values, others, others);
}

#[test]
fn a_one_word_name_needs_its_capital() {
    check(Kind::DataSet, &["Will", "admin"], "Will will WILL Admin Willow", "# will # # Willow");
}

#[test]
fn terms_are_found_inside_identifiers() {
    let text = "acme_api newAcmeClient acme2024 acmeist ProjectFalcon project-falcon C++ C";
    check(Kind::Dictionary, &["Acme", "Project Falcon", "C++"], text, "#_api new#Client #2024 acmeist # # # C");
}

#[test]
fn escapes_do_not_disguise_a_value() {
    let values = ["张三", "Ann Lee", "José", "𠮷田"];
    let text =
        r"\u5f20\u4E09 \\u5f20\\u4e09 %E5%BC%A0%E4%B8%89 \345\274\240\344\270\211 <U+5F20><U+4E09> \ud842\udfb7田";
    check(Kind::DataSet, &values, text, "# # # # # #");
    check(Kind::DataSet, &values, r"a\nAnn%20Lee \u4e0aAnn Lee Jos\u00e9 Jos\xc3\xa9", r"a\n# \u4e0a# # #");
}

#[test]
fn chinese_is_found_in_running_text_and_in_gb18030() {
    let (values, text, expected) =
        (["张三", "郑伟", "王 芳", "AB-1001"], "请张三和郑伟，王芳的编号为AB-1001\n郑伟", "请#和#，#的编号为#\n#");
    check(Kind::DataSet, &values, text, expected);
    check(Kind::DataSet, &values, encoding_rs::GB18030.encode(text).0, encoding_rs::GB18030.encode(expected).0);
}

#[test]
fn short_numbers_do_not_blank_out_statistics() {
    let values = ["7", "42", "1001", "00123", "482913", "20240001", "3.14"];
    let statistics = "n = 1001, mean 42, 7 rows, 3.14, 0.20240001, 20240001.5, id=1001";
    check(Kind::DataSet, &values, statistics, statistics);
    check(Kind::DataSet, &values, r#""patient_id": 1001, 00123 482913 20240001.0"#, r#""patient_id": #, # # #.0"#);
    let dense: Vec<_> = (100_000..110_000).map(|id| id.to_string()).collect();
    check(
        Kind::DataSet,
        &dense.iter().map(String::as_str).collect::<Vec<_>>(),
        "n=100500 Patient_ID=100500",
        "n=100500 Patient_ID=#",
    );
}

#[test]
fn a_page_that_cannot_be_read_lets_nothing_through() {
    let Built { layout, gate, .. } = built(Kind::DataSet, &["Ann Lee"]);
    assert_eq!(scanner(Index::new(layout, gate, Box::new(Vec::new()))).find(b"Ann Lee")[0].rule, UNREADABLE);
}

#[test]
fn stored_tables_keep_their_meaning() {
    let pages = built(Kind::DataSet, &["Ab"]).pages;
    let slot =
        pages.as_chunks().0.iter().map(|slot| u64::from_le_bytes(*slot)).enumerate().find(|(_, entry)| *entry != 0);
    assert_eq!(slot, Some((8, 317357151262149026)), "a change to the hash needs a new version of the file format");
}

fn capped(text: &str, size: usize) -> String {
    let (mut cap, mut out) = (RowCap::new(3, &["patient_id".into(), "Full Name".into(), "age".into()]), Vec::new());
    for piece in text.as_bytes().chunks(size) {
        cap.push(piece, &mut out);
        cap.pause(Pause::Pipe, &mut out);
    }
    cap.finish(&mut out);
    String::from_utf8(out).unwrap()
}

fn lines(header: &str, row: &str, count: usize) -> String {
    let rows = (1..=count).map(|number| row.replace('N', &number.to_string()) + "\n");
    [header.to_owned()].into_iter().chain(rows).collect()
}

#[test]
fn tables_are_cut_after_their_first_rows() {
    let tables = [
        ("patient_id,age\n", "AB-N,4N"),
        ("a,b,c\r\n", "N,\"x, y\",2\r"),
        ("", "N\tx\t2"),
        ("age\n", "4N"),
        ("  x    y\n", "N 1.5  abc"),
        ("Full Name  age\n", "  Ann Lee   4N"),
        ("| patient_id | age |\n|---|---|\n", "| N | 40 |"),
        ("", r#"{"patient_id": N, "age": 40}"#),
    ];
    for (header, row) in tables {
        for size in [usize::MAX, 1] {
            let result = capped(&(lines(header, row, 9) + "done, and that is all there is\n"), size);
            let rest = result.strip_prefix(&lines(header, row, 3)).unwrap_or_else(|| panic!("{result}"));
            assert!(
                rest.starts_with("[cordon: 6 more rows") && rest.ends_with("]\ndone, and that is all there is\n"),
                "{result}"
            );
            assert_eq!(withheld_note(result.as_bytes()).unwrap(), "[cordon: 6 more rows withheld]");
            assert_eq!(capped(&result, size), result);
        }
    }
}

#[test]
fn code_logs_listings_and_archives_are_not_tables() {
    let rows = [
        ("", "call(a, b, N);"),
        ("", "    0x0N,0x01,0x02,"),
        ("", "     N\t\t\treturn x"),
        ("", "-rw-r--r-- 1 ann ann 10N Jan 2 file"),
        ("", "2024-01-02 12:00:0N,123 | IFO | started"),
        ("", r#"{"level":"info","n":N,"msg":"name"}"#),
        ("data.csv\0\0", "N,2,3"),
    ];
    for (header, row) in rows {
        assert_eq!(capped(&lines(header, row, 9), 5), lines(header, row, 9));
    }
}

#[test]
fn a_prompt_after_a_long_table_is_not_held_back() {
    let (mut cap, mut out) = (RowCap::new(1, &[]), Vec::new());
    cap.push(b"1,2,3\n4,5,6\n> ", &mut out);
    cap.pause(Pause::Pipe, &mut out);
    assert!(out.starts_with(b"1,2,3\n[cordon: 1 more") && out.ends_with(b"]\n> ") && !cap.is_holding());
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn every_value_is_found(values in prop::collection::vec(r"[a-cÉ张(]([a-cAé1张三.@%\\ -]{0,20}[a-z三)])", 1..40), is_term: bool) {
        let kind = if is_term { Kind::Dictionary } else { Kind::DataSet };
        let mut builder = Builder::new(kind, Vec::new());
        let kept: Vec<_> = values.iter().filter(|value| builder.add(value) == Reach::Everywhere).collect();
        let scanner = scanner(builder.finish().into_index());
        for value in kept {
            prop_assert_eq!(hidden(&scanner, format!("= {value}\n").as_bytes(), 3), b"= #\n", "{}", value);
        }
    }

    #[test]
    fn any_bytes_in_any_chunks_give_the_same_result(
        text in prop::string::bytes_regex(r"(?s-u)(Ann|Lee| |\\u5f20|\\ud842|%E4|\\|\xd5\xc5|\xc8\xfd|\xe5\xbc\xa0|\xe4\xb8\x89|1001|\n|.){0,30}").unwrap(),
        size in 1..9usize,
    ) {
        let scanner = scanner(built(Kind::DataSet, &["Ann Lee", "张三", "1001"]).into_index());
        prop_assert_eq!(hidden(&scanner, &text, size), hidden(&scanner, &text, usize::MAX));
    }

    #[test]
    fn the_cap_does_not_depend_on_the_chunks(text in r"(1,2,3\n|1 a b\n|2 a b\n|age\n|\n|[,a1 \x00]){0,40}", size in 1..9usize) {
        prop_assert_eq!(capped(&text, size), capped(&text, usize::MAX));
    }
}

#[test]
fn a_value_that_was_saved_with_colour_codes_is_found_with_and_without_them() {
    let value = "\x1b[32mAnn Lee\x1b[0m";
    check(Kind::DataSet, &[value], format!("{value}, Ann Lee"), "\x1b[32m#\x1b[0m, #");
}
