"""The audit log, as `cordon audit` and other programs read it."""

import csv
import hmac
import io
import json
import os
import re
import shutil
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from pathlib import Path

import pytest
from harness import REPO, need, noise, ok, token, wait_until
from state_folder import AGGRESSIVE, SmallDisk, email, log_files, records, stored_bytes

KEY = {"CORDON_AUDIT_KEY": noise(64, 0, "0123456789abcdef")}
COLUMNS = (
    "seq,timestamp_utc,timestamp_local,session_id,workspace_fp,provider,model,purpose,direction,action,category,"
    "rule_id,placeholder,mask,value_fp,value_shape,validation,occurrences,outcome,prev_hash,record_hash"
)


def tokens(count, start=0):
    return "".join(f"{token(seed)}\n" for seed in range(start, start + count))


def export(box, *flags, **options):
    data = ok(box.cordon("audit", "export", *flags, text=False, **options))
    assert data.startswith(b"\xef\xbb\xbf" + COLUMNS.encode() + b"\r\n")
    return list(csv.DictReader(io.StringIO(data.decode("utf-8-sig"), newline="")))


def allowances(box):
    report = ok(box.cordon("audit", "report"))
    return report[report.index("# To allow") :]


def broken(box, *arguments, **options):
    result = box.cordon("audit", "verify", *arguments, **options)
    assert result.returncode == 1, result.stdout + result.stderr
    return result.stdout


def test_an_empty_log_reads_as_empty(user):
    assert ok(user.cordon("audit", "verify")) == "intact: 0 records\n"
    assert (ok(user.cordon("audit", "tail")), export(user)) == ("", [])
    assert "no records" in ok(user.cordon("audit", "report"))
    assert not user.state.exists()


def test_a_run_is_recorded_with_no_raw_value_path_or_command(user):
    user.write("ledger-notes", tokens(1))
    assert user.run("cat ledger-notes ledger-notes; exit 3", "--session", "s").returncode == 3
    start, finding, finish = (record for record in records(user) if record["event"] != "decision")
    assert (start["event"], finding["occurrences"], finish["status"]) == ("start", 2, 3)
    assert finding["run"] == finish["run"] == start["seq"] and start["session_id"] == "s"
    assert not re.search(
        f"ledger|{token()[4:]}|{user.folder.name}".encode(), b"".join(map(Path.read_bytes, log_files(user)))
    )


def test_command_text_is_recorded_by_option_with_its_findings_blanked(user):
    user.config("audit: {commands: true}")
    known = noise(20)
    ok(user.run(f"echo {token()} {email(1)} {known} >/dev/null", env={"SERVICE_TOKEN": known}))
    assert records(user, "start")[0]["command"].endswith("echo [hidden] [hidden] [hidden] >/dev/null")


def test_a_log_that_cannot_be_written_warns_once_or_if_required_stops_the_run(user):
    ok(user.run("true"))
    (user.state / "audit/head").chmod(0)
    result = user.run("touch first")
    assert ok(result) == "" and result.stderr.count("\n") == 1 and "without the audit log" in result.stderr
    user.config("audit: {required: true}")
    result = user.run("touch second")
    assert result.returncode == 125 and "audit.required" in result.stderr
    assert os.listdir(user.ws) == ["first"]


def test_no_finished_run_is_missing_when_concurrent_runs_are_killed(user):
    def run(number):
        process = user.start(user.binary, "run", "--", "sh", "-c", f"exit {number}")
        if number % 3 == 0:
            time.sleep(number / 1000)
            process.kill()
        return process.wait()

    with ThreadPoolExecutor(32) as pool:
        finished = set(pool.map(run, range(96))) - {-9}
    assert ok(user.cordon("audit", "verify")).startswith("intact")
    ok(user.run("true"))
    assert len(finished) >= 64 and finished <= {record["status"] for record in records(user, "finish")}


def test_a_value_has_one_row_per_session_with_its_true_count(user):
    for session in ("a", "a", "b", "a"):
        ok(user.cordon("redact", "--session", session, input=tokens(1) * 2))
    rows = [row for row in export(user) if row["action"] == "finding"]
    assert [(row["session_id"], row["occurrences"]) for row in rows] == [("a", "6"), ("b", "2")]
    assert rows[0]["value_fp"] == rows[1]["value_fp"]
    assert [row["occurrences"] for row in export(user, "--session", "b", "--days", "1")] == ["2"]


def test_without_dedupe_each_sighting_has_a_row(user):
    user.config("audit: {dedupe: false}")
    for _ in range(2):
        ok(user.cordon("redact", "--session", "a", input=tokens(1)))
    assert [row["occurrences"] for row in export(user)] == ["1", "1"]


def test_counts_stay_true_past_ten_thousand_values(user):
    ok(user.cordon("redact", input=tokens(10_050) * 2))
    assert sum(record["occurrences"] for record in records(user)) == 20_100


def test_a_mask_is_recorded_only_by_option_and_never_for_a_secret(user):
    for _ in range(2):
        ok(user.cordon("redact", *AGGRESSIVE, input=f"{email(1)} {token()}\n"))
        user.config("audit: {mask: true}")
    assert [record.get("mask") for record in records(user)] == [None, None, "per****************org", None]


@pytest.mark.parametrize(
    "edit, verdict",
    [
        (
            lambda lines: [line.replace("replaced", "observed") if '"seq":3,' in line else line for line in lines],
            "3 was changed",
        ),
        (lambda lines: lines[:2] + lines[3:], "3 was removed"),
        (lambda lines: [*lines[:2], lines[3], lines[2], *lines[4:]], "3 was reordered"),
        (lambda lines: lines[:-1], "5 was cut off"),
    ],
)
def test_verify_names_the_first_record_that_was_tampered_with(user, edit, verdict):
    ok(user.cordon("redact", input=tokens(5)))
    (path,) = log_files(user)
    path.write_text("".join(edit(path.read_text().splitlines(keepends=True))))
    assert broken(user).startswith(f"broken: record {verdict}")


def test_a_torn_last_line_is_recovered_and_is_not_tampering(user):
    ok(user.cordon("redact", input=tokens(1)))
    with log_files(user)[0].open("a") as file:
        file.write('{"v":1,"seq":2,"ts":17')
    assert "crash" in ok(user.cordon("audit", "verify"))
    assert len(export(user)) == 1
    ok(user.cordon("redact", input=tokens(1)))
    assert [record["event"] for record in records(user)] == ["finding", "recovery", "finding"]
    assert ok(user.cordon("audit", "verify")).startswith("intact: 3 records")


def test_a_log_under_a_supplied_key_verifies_on_another_machine(user, make_box):
    user.config("audit: {rotateBytes: 1K}")
    for start in range(0, 12, 3):
        ok(user.cordon("redact", input=tokens(3, start), env=KEY))
    assert len(log_files(user)) == 4 and KEY["CORDON_AUDIT_KEY"].encode() not in stored_bytes(user.state)
    reviewer = make_box()
    copy = shutil.copytree(user.state / "audit", reviewer.ws / "artifact")
    assert ok(reviewer.cordon("audit", "verify", copy, env=KEY)).startswith("intact: 12 records")
    assert "CORDON_AUDIT_KEY" in broken(reviewer, copy)
    assert "another key" in broken(reviewer, copy, env={"CORDON_AUDIT_KEY": "ab" * 32})

    for path in [*copy.glob("*.jsonl"), copy / "head"]:
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().rstrip().replace(b"\n", b"\r\n"))
    assert ok(reviewer.cordon("audit", "verify", copy, env=KEY)).startswith("intact: 12 records")
    max(copy.glob("*.jsonl")).unlink()
    assert "records 10 to 12 were cut off" in broken(reviewer, copy, env=KEY)
    assert reviewer.cordon("audit", "verify", reviewer.home, env=KEY).returncode == 125


def test_a_log_rewritten_under_the_local_key_does_not_pass_for_one_under_the_supplied_key(user):
    ok(user.cordon("redact", input=tokens(1)))
    assert "CORDON_AUDIT_KEY" in broken(user, env=KEY)
    assert "another key" in broken(user, user.state, env=KEY)


def test_the_chain_can_be_checked_from_its_description_alone(user):
    ok(user.cordon("redact", input=tokens(3), env=KEY))
    key, previous = hmac.digest(bytes.fromhex(KEY["CORDON_AUDIT_KEY"]), b"audit chain", "sha256"), "0" * 32
    for line in log_files(user)[0].read_bytes().splitlines():
        record = json.loads(line)
        assert record["prev_hash"] == previous
        previous = hmac.digest(key, line.rpartition(b',"record_hash"')[0], "sha256")[:16].hex()
        assert record["record_hash"] == previous


@pytest.mark.parametrize("session", ["=1+1", "+1", "-1", "@SUM(A1)", " \t=1", "＝1", "a;=1", 'a"\r\n=1,2'])
def test_a_formula_stays_text_in_the_export(user, session):
    ok(user.cordon("redact", f"--session={session}", input=tokens(1)))
    (row,) = export(user)
    assert row["session_id"].replace("'", "") == session
    assert not re.search(r"(^|[;\t\n])\s*[-=+@＝]", row["session_id"])


def test_the_export_has_local_time_and_can_go_to_a_private_file(user):
    ok(user.cordon("redact", input=tokens(1)))
    (row,) = export(user, env={"TZ": "CST-8"})
    assert row["timestamp_local"].endswith("+08:00")
    assert datetime.fromisoformat(row["timestamp_local"]) == datetime.fromisoformat(row["timestamp_utc"])
    ok(user.cordon("audit", "export", "--output", "out.csv"))
    assert (user.ws / "out.csv").stat().st_mode & 0o777 == 0o600


def test_tail_shows_the_last_records_across_files_and_follows(user):
    user.config("audit: {rotateBytes: 1}")
    for seed in range(4):
        ok(user.cordon("redact", "--session", "a\x1b[2J", input=tokens(1, seed)))
    stored = "".join(path.read_text() for path in log_files(user)[1:])
    assert ok(user.cordon("audit", "tail", "-n", "3", "--json")) == stored
    follower = user.start(user.binary, "audit", "tail", "-n", "1", "--follow")
    assert re.fullmatch(r" +4 .* finding +replaced secret .* session=a\\u\{1b\}\[2J\n", follower.stdout.readline())
    ok(user.cordon("redact", input=tokens(1)))
    assert follower.stdout.readline().split()[0] == "5"


def test_the_report_ends_with_the_lines_that_let_an_observed_value_through(user):
    user.config("mode: monitor")
    ok(user.cordon("redact", input=tokens(1) * 3))
    assert re.search(r" 3  observed +secret", ok(user.cordon("audit", "report")))
    user.config(allowances(user))
    assert ok(user.cordon("redact", input=tokens(2))).startswith(tokens(1) + "[SECRET:")


@pytest.mark.parametrize("setting", ["", "defaultDecision: deny"])
def test_the_report_ends_with_the_lines_that_allow_an_observed_call(user, setting):
    def decision():
        call = {"tool": "bash", "arguments": {"command": "cat .env"}}
        return json.loads(ok(user.cordon("check", input=json.dumps(call))))["decision"]

    user.config(setting)
    assert decision() == "deny"
    for lines in ("", "the rule that now comes first"):
        user.config(f"mode: monitor\n{setting}\n{lines and allowances(user)}")
        assert decision() == "allow"
    user.config(f"{setting}\n{allowances(user)}")
    assert decision() == "allow"


def test_a_refused_host_is_reported_and_a_secret_in_its_name_is_not(user):
    with socket.create_server(("127.0.0.1", 0)) as canary:
        user.config(f"network: {{upstreamProxy: 'http://127.0.0.1:{canary.getsockname()[1]}'}}")
        for name in ("canary", noise(24)):
            user.run(f"{need('curl')} -s -m 20 http://{name}.test/")
    assert {record["host"] for record in records(user, "connection")} == {"canary.test", "[hidden].test"}
    (entry,) = allowances(user).splitlines()[3:]
    assert re.fullmatch(r'    - "canary\.test(:80)?"', entry)


def test_a_pause_is_recorded_with_what_it_skipped(user):
    ok(user.cordon("pause"))
    assert ok(user.cordon("redact", input=tokens(1))) == tokens(1)
    assert [row["action"] for row in export(user)] == ["pause", "pause-skip"]


def test_a_failed_write_warns_once_and_required_makes_it_an_error(user):
    disk = SmallDisk(user)
    ok(user.cordon("redact", input=tokens(1)))
    disk.fill()
    result = user.cordon("redact", input=tokens(50))
    assert ok(result).count("[SECRET:") == 50 and result.stderr.count("No space left") == 1
    user.config("audit: {required: true}")
    result = user.cordon("redact", input=tokens(50))
    assert result.returncode == 125 and "audit.required" in result.stderr
    disk.free()
    ok(user.cordon("redact", input=tokens(1)))
    assert ok(user.cordon("audit", "verify")).startswith("intact")


def test_a_filter_that_is_never_ended_still_records_what_it_found(user):
    process = user.start(user.binary, "redact", stdin=subprocess.PIPE)
    process.stdin.write(tokens(1))
    process.stdin.flush()
    wait_until(lambda: records(user, "finding"))
    assert "redacted 2 values" in process.communicate(tokens(1))[1]


def test_a_workspace_cannot_turn_the_log_off_but_the_user_can(user):
    user.write(".cordon.yaml", "audit: {enabled: false, retentionDays: 1, mask: true}")
    ok(user.cordon("redact", input=tokens(1)))
    for config in ("audit: {enabled: false}", f"workspaces: [{{path: {user.ws}, policy: bypass}}]"):
        user.config(config)
        ok(user.cordon("redact", input=tokens(1)))
    assert len(records(user)) == 1


def test_a_log_in_format_1_verifies_exports_and_goes_on(make_box):
    box = make_box()
    shutil.copytree(REPO / "tests/fixtures/state-1", box.state)
    box.env["CORDON_AUDIT_KEY"] = "02" * 32
    assert ok(box.cordon("audit", "verify")).startswith(f"intact: {len(records(box))} records")
    assert ok(box.cordon("audit", "tail", "-n", "99", "--json")) == "".join(path.read_text() for path in log_files(box))
    assert [row["occurrences"] for row in export(box) if row["category"] == "email"] == ["2", "1"]
    ok(box.cordon("redact", input=tokens(1)))
    assert ok(box.cordon("audit", "verify")).startswith("intact")
