"""Personal data, the dictionary and protected data sets, through the binary."""

import json

import pytest
from harness import noise, ok

CARD = "4111 1111 1111 1111"
PATIENTS = "patient_id,Full Name,age\nAB-1001,Ann Lee,34\nAB-1002,José Núñez,71\nAB-1003,张三,58\n"
PROBE = "AB-1001 Ann Lee, José Núñez 张三 AB-1003 | AB-1004 34 patient_id Full Name\n"
HIDDEN = "[TERM_1] [TERM_2], [TERM_3] [TERM_4] [TERM_5] | AB-1004 34 patient_id Full Name\n"


def redact(user, text, *flags):
    return ok(user.cordon("redact", *flags, input=text))


def register(user, content=PATIENTS, *flags, name="patients.csv"):
    return user.cordon("dictionary", "import", user.write(name, content), *flags)


def table(rows):
    return "patient_id,age\n" + "".join(f"AB-{1000 + row},{row % 90}\n" for row in range(1, rows + 1))


def test_each_level_adds_its_kinds(user):
    text = f"{CARD}, 11010519491231002X, DE89370400440532013000, ann@example.org, 13912345678, Dr. Kyle Kuefer\n"
    assert redact(user, text, "--level", "minimal") == text
    assert redact(user, text) == "[BANKCARD_1], [IDCARD_1], [IBAN_1], ann@example.org, 13912345678, Dr. Kyle Kuefer\n"
    assert redact(user, text, "--level", "aggressive").endswith("[IBAN_1], [EMAIL_1], [PHONE_1], Dr. [NAME_1]\n")


def test_switches_and_loose_names_come_from_the_configuration(user):
    user.config("categories: {bankcard: false, name: true}\nnameStrict: false\n")
    assert redact(user, f"{CARD}: John Smith\n") == f"{CARD}: [NAME_1]\n"


def test_hashes_uuids_timestamps_and_data_frames_are_untouched(user):
    text = (
        f"commit {noise(40, alphabet='0123456789abcdef')}\n41111111-1111-4111-8111-111111111111\n"
        "2024-01-02T12:34:56.789012Z 1700000000123 20240102123456 10.20.30.40:8080 v1.22.333\n"
        "          x                  y\n0  0.4532015112830366 -1.4111111111111111\n"
    )
    assert redact(user, text, "--level", "aggressive") == text


def test_a_number_written_to_a_pipe_in_two_pieces_is_hidden_whole(user):
    assert ok(user.run("printf 'card 4111 1111 '; sleep 0.2; printf '1111 1111\\n'")) == "card [BANKCARD_1]\n"


def test_restoring_undoes_redacting(user):
    ok(register(user))
    text = f"{CARD} 联系人：张伟，电话１３９１２３４５６７８ AB-1001 \\u5f20\\u4e09\n".encode() + "张三\n".encode(
        "gb18030"
    )
    redacted = redact(user, text, "--level", "aggressive", "--session", "s")
    assert redacted == "[BANKCARD_1] 联系人：[NAME_1]，电话[PHONE_1] [TERM_1] [TERM_2]\n[TERM_3]\n".encode()
    assert ok(user.cordon("restore", "--session", "s", input=redacted)) == text


def test_terms_are_added_listed_and_removed(user):
    user.config("dictionary: [薪级表]\n")
    assert ok(user.cordon("dictionary", "add", "Project Falcon", "Acme", "Acme")) == "added 2 terms\n"
    text = "project falcon, acmeClient, 薪级表, acmeist\n"
    assert redact(user, text, "--level", "minimal") == "[TERM_1], [TERM_2]Client, [TERM_3], acmeist\n"
    listed = json.loads(ok(user.cordon("dictionary", "list", "--json")))
    assert listed == {"terms": ["Acme", "Project Falcon"], "configured": ["薪级表"], "datasets": []}
    assert ok(user.cordon("dictionary", "remove", "acme")) == "removed 1 term\n"
    assert "acmeClient" in redact(user, text)
    assert user.cordon("dictionary", "remove", "acme").returncode == 1


def test_a_list_of_terms_is_imported(user):
    assert ok(register(user, "\ufeffInitech\r\n\r\n Globex, Inc. \r\n", name="clients.txt")) == "added 2 terms\n"
    assert redact(user, "Initech and Globex, Inc.") == "[TERM_1] and [TERM_2]"


def test_a_short_term_is_refused_and_none_is_added(user):
    result = user.cordon("dictionary", "add", "Acme", "x")
    assert result.returncode == 125 and "term 2 is shorter than minCustomLength" in result.stderr
    assert ok(user.cordon("dictionary", "list")) == ""


def test_concurrent_additions_are_all_kept(user):
    adders = [user.start(user.binary, "dictionary", "add", f"term{number}") for number in range(6)]
    assert [adder.wait() for adder in adders] == [0] * 6
    assert len(ok(user.cordon("dictionary", "list")).splitlines()) == 6


def test_the_dictionary_is_out_of_reach_inside_a_sandbox(user):
    ok(user.cordon("dictionary", "add", "Initech"))
    for command in ("list", "remove Initech"):
        result = user.run(f"cordon dictionary {command}")
        assert result.returncode == 125 and "no effect inside a sandbox" in result.stderr
    assert ok(user.run("echo Initech")) == "[TERM_1]\n"


def test_nothing_is_stored_in_the_clear(user):
    ok(register(user))
    ok(user.cordon("dictionary", "add", "Initech"))
    for path in filter(lambda path: path.is_file(), user.state.rglob("*")):
        assert path.stat().st_mode & 0o077 == 0
        assert not any(word in path.read_bytes() for word in (b"Ann Lee", b"AB-1001", b"Initech", b"patient_id"))


SAVED = {
    "clean": PATIENTS,
    "excel": "\ufeff" + PATIENTS.replace("\n", "\r\n"),
    "old mac": PATIENTS.replace("\n", "\r"),
    "semicolons": "sep=;\n" + PATIENTS.replace(",", ";"),
    "unicode text": PATIENTS.replace(",", "\t").encode("utf-16"),
    "title and gaps": "Patient names,,\nExported by,ward 3,\n,,\n" + PATIENTS.replace("34\n", "34\n\n,,\n"),
    "padded": PATIENTS.replace(",", " , ").replace("Ann Lee", "Ann\u00a0Lee"),
    "padded quotes": PATIENTS.replace(",Ann Lee,", ', "Ann Lee",'),
    "guarded ids": PATIENTS.replace("AB-1001", '="AB-1001"').replace("AB-1003", "'AB-1003"),
    "decomposed": PATIENTS.replace("é", "e\u0301"),
    "row names": '"","patient_id","Full Name","age"\n' + "".join(f"1,{row}\n" for row in PATIENTS.splitlines()[1:]),
    "two pages": PATIENTS.replace("AB-1003", "patient_id,Full Name,age\nAB-1003"),
}


@pytest.mark.parametrize("form", SAVED)
@pytest.mark.parametrize("flags", [(), ("--columns", "Patient ID,full_name")])
def test_a_table_imports_the_same_however_it_was_saved(user, form, flags):
    summary = json.loads(ok(register(user, SAVED[form], "--json", *flags)))
    assert (summary["columns"], summary["rows"], summary["values"]) == (["patient_id", "Full Name"], 3, 6)
    assert redact(user, PROBE) == HIDDEN


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "it is empty"),
        ("id,age\n", "no rows"),
        (PATIENTS.encode("gb18030"), "line 3 is not UTF-8"),
        (b"PK\x03\x04rest", "save the sheet as CSV"),
        ("id,age\nAB-1,3\n1.10101E+17,4\n", "line 3 in the column `id` holds a number in scientific notation"),
        ('id,note\nAB-1,"open\nAB-2,x\nAB-3,"y"\n', "line 2 opens a quote"),
        ("name,age\nLee, Ann,34\n", "line 2 has 3 cells"),
        ("ID-1001,Ann Lee\nID-1002,Bo Chen\n", "--no-header"),
        ("Patient names,\ncode,label\nAB-1,Ann\n", "--columns"),
    ],
)
def test_a_table_that_would_be_misread_is_refused_with_the_cause(user, content, cause):
    result = register(user, content)
    assert result.returncode == 125 and cause in result.stderr and "Ann" not in result.stderr
    assert ok(user.cordon("dictionary", "list")) == ""


def test_options_settle_what_a_file_does_not_say(user):
    assert "no column `mrn`" in register(user, PATIENTS, "--columns", "age,mrn").stderr
    rows = PATIENTS.split("\n", 1)[1].encode("gb18030")
    flags = ("--name", "frame", "--no-header", "--columns", "1,2", "--encoding", "gb18030")
    ok(user.cordon("dictionary", "import", "-", *flags, input=rows))
    assert redact(user, PROBE) == HIDDEN


def test_only_the_same_file_replaces_a_data_set(user):
    ok(register(user, "id\nOLD-1\n", name="a/data.csv"))
    ok(register(user, "id\nNEW-1\n", name="a/data.csv"))
    assert "`data-2`" in ok(register(user, "id\nOTHER-1\n", name="b/data.csv"))
    assert redact(user, "OLD-1 NEW-1 OTHER-1") == "OLD-1 [TERM_1] [TERM_2]"


def test_short_numeric_ids_do_not_blank_out_statistics(user):
    result = register(user, "subject_id,score\n" + "".join(f"{number},1\n" for number in range(1, 2001)))
    assert "1001 values could be any statistic" in result.stderr and "999 values will not be hidden" in result.stderr
    assert redact(user, "n = 2000, mean 42.5, subject_id=1500\n") == "n = 2000, mean 42.5, subject_id=[TERM_1]\n"


def test_a_large_data_set_is_found_exactly(user):
    ok(register(user, table(30_000)))
    redacted = redact(user, " ".join(f"AB-{number}" for number in range(995, 31_010, 7))).split()
    assert [word for word in redacted if word.startswith("AB-")] == ["AB-995", "AB-31004"]


def test_rows_are_capped_once_a_data_set_is_registered(user):
    user.write("all.csv", table(100))
    assert ok(user.run("cat all.csv")) == table(100)
    ok(register(user))
    result = user.run("cut -d, -f2 all.csv; echo; seq 50 | tail -1")
    lines = ok(result).splitlines()
    assert lines[:21] == ["age", *map(str, range(1, 21))] and lines[22:] == ["", "50"]
    assert lines[21].startswith("[cordon: 80 more rows withheld") and "datasets.maxRows" in result.stderr


def test_a_workspace_can_lower_the_cap_and_only_the_user_can_lift_it(user):
    ok(register(user))
    for setting, lines in (("2", 4), ("50", 22)):
        user.write(".cordon.yaml", f"datasets: {{maxRows: {setting}}}\n")
        assert len(redact(user, table(100)).splitlines()) == lines
    (user.ws / ".cordon.yaml").unlink()
    user.config("datasets: {maxRows: 1000}\n")
    assert len(redact(user, table(100)).splitlines()) == 101


def test_a_live_session_learns_of_a_new_data_set_and_of_its_erasure(user):
    def echo(value):
        return ok(user.run(f"echo {value}", "--session", "s"))

    assert echo("AB-1001") == "AB-1001\n"
    ok(register(user))
    assert echo("AB-1001") == "[TERM_1]\n"
    assert ok(user.cordon("forget", "--dataset", "patients")) == "erased the data set `patients`\n"
    assert echo("AB-1002") == "AB-1002\n"
    assert not list((user.state / "terms").iterdir())
    assert user.cordon("forget", "--dataset", "../master.key").returncode == 1


@pytest.mark.parametrize("damage", ["key", "head", "page", "cut", "version"])
def test_an_unreadable_data_set_stops_output_until_it_is_forgotten(user, damage):
    ok(register(user))
    path = user.state / "terms/patients.dataset"
    stored = bytearray(path.read_bytes())
    if damage in (offsets := {"head": 60, "page": -100, "version": 13}):
        stored[offsets[damage]] ^= 3
    path.write_bytes(stored[:-1] if damage == "cut" else stored)
    env = {"CORDON_KEY": "ab" * 32} if damage == "key" else {}
    result = user.cordon("redact", input="AB-1001\n", env=env)
    assert (result.returncode, result.stdout) == (125, "") and "import it again" in result.stderr
    ok(user.cordon("forget", "--all", env=env))
    assert redact(user, "AB-1001\n") == "AB-1001\n"
