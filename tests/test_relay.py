"""Streams, exit status and signals pass as they would with no sandbox, and nothing goes around the scanner."""

import json
import os
import random
import signal
import socket
import subprocess
import time

import pytest
from harness import nap, notes, ok, processes_with, token, wait_until


@pytest.fixture(params=["alone", "session"])
def way(request, user):
    """Both take the same path, and this shows it."""
    if request.param == "session":
        user.env["CORDON_SESSION"] = "s"
    user.write("token", token())
    return user.kernel_only()


@pytest.mark.parametrize("script, status", [("true", 0), ("exit 3", 3), ("kill -TERM $$", 143), ("kill -KILL $$", 137)])
def test_exit_status(way, script, status):
    result = way.run(script)
    assert (result.returncode, result.stdout, result.stderr) == (status, "", "")


def test_a_program_that_cannot_start(way):
    way.write("plain", "echo no shebang\n", 0o755)
    missing = way.cordon("run", "--", "no-such-program")
    assert missing.returncode == 127 and "no-such-program" in notes(missing)[0]
    assert way.cordon("run", "--", "./token").returncode == 126
    assert ok(way.cordon("run", "--", "./plain")) == "no shebang\n"


def test_arguments_and_umask_arrive_unchanged(way):
    words = ["", "a b", "--timeout", "\udcff", "-c"]
    assert way.cordon("run", "--", "printf", "%s|", *words, text=False).stdout == b"|a b|--timeout|\xff|-c|"
    assert ok(way.run("umask", umask=0o027)) == "0027\n"


def test_clean_binary_data_passes_byte_for_byte(way):
    data = random.Random(1).randbytes(3 << 20)
    result = way.cordon("run", "--", "cat", input=data)
    assert (result.stdout == data, result.stderr) == (True, b"")


def test_both_streams_are_scanned_and_one_line_counts(way):
    result = way.run("cat token; echo; cat token >&2; echo >&2")
    assert result.stdout.startswith("[SECRET:") and result.stderr.startswith(result.stdout)
    assert len(notes(result)) == 1 and "redacted 2 values" in notes(result)[0]


def test_a_secret_written_in_two_pieces_is_hidden_whole(way):
    out = ok(way.run("printf 'key '; head -c 12 token; sleep 0.3; tail -c +13 token; echo"))
    assert out.startswith("key [SECRET:") and out.endswith("]\n") and token()[4:12] not in out


def test_binary_output_with_a_finding_stops(way):
    result = way.run("tar cf - token; sleep 60", text=False)
    assert result.returncode == 125 and token().encode() not in result.stdout


def test_output_comes_as_it_is_written(way):
    running = way.start(way.binary, "run", "-c", "echo first; read line; echo $line", stdin=subprocess.PIPE)
    assert running.stdout.readline() == "first\n"
    assert running.communicate("second\n") == ("second\n", "")


@pytest.mark.parametrize("redirect", ["2>&1 | cat", "> out 2>&1; cat out"])
def test_order_is_kept_when_both_streams_are_one(way, redirect):
    out = ok(way.outside(f"cordon run -c 'for i in $(seq 300); do echo $i; echo $i >&2; done' {redirect}"))
    assert out.split() == [str(number) for number in range(1, 301) for _ in range(2)]


def test_a_closed_reader_ends_the_writer(way):
    result = way.outside("cordon run -- yes | head -1; echo ${PIPESTATUS[0]}")
    assert (result.stdout, result.stderr) == ("y\n141\n", "")


def test_a_full_disk_behind_the_output_is_an_error(way):
    result = way.outside("cordon run -- echo lost > /dev/full")
    assert result.returncode == 125 and "No space left" in result.stderr


def test_a_slow_reader_holds_the_writer_back_and_signals_still_work(way):
    running = way.start(way.binary, "run", "-c", "echo up >&2; yes | head -c 100M; touch done")
    assert running.stderr.readline() == "up\n"
    time.sleep(0.5)
    assert not (way.ws / "done").exists()
    wait_until(lambda: running.send_signal(signal.SIGTERM) or running.poll())
    assert running.returncode == 143


def test_a_non_blocking_reader_loses_nothing(way):
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    way.start(way.binary, "run", "--", "seq", "200000", stdout=writer)
    os.close(writer)
    with open(reader) as lines:
        assert sum(1 for _ in lines) == 200000


@pytest.mark.parametrize("source", ["cat lines |", "exec < lines;", "exec < large;"])
def test_input_that_the_command_does_not_read_is_left(way, source):
    way.write("lines", "a\nb\nc\n")
    way.write("large", "a\nb\nc\n" + "filler\n" * (2 << 20))
    script = f"{source} {{ cordon run -- true; cordon run -c 'read x; echo in $x'; read y; echo out $y; }}"
    assert ok(way.outside(script)) == "in a\nout b\n"


def test_large_input_arrives_whole(way):
    way.write("large", "filler\n" * (2 << 20))
    assert ok(way.outside("cordon run -- wc -l < large; cat large | cordon run -- wc -l")) == f"{2 << 20}\n" * 2


def test_the_command_cannot_write_into_the_callers_input(way):
    way.write(way.folder / "input", "original\n")
    attack = "read x; echo echo injected >> /proc/self/fd/0"
    assert "injected" not in ok(way.outside(f"echo first | {{ sleep .1; cordon run -c '{attack}'; cat; }}"))
    way.outside(f"cordon run -c '{attack}; chmod 0 /proc/self/fd/0' < ../input")
    assert ok(way.outside("cat ../input")) == "original\n"
    assert "injected" in ok(way.outside(f"echo first | {{ sleep .1; bash -c '{attack}'; cat; }}"))


def test_what_is_written_to_a_socket_on_standard_input_is_scanned(way):
    ours, theirs = socket.socketpair()
    running = way.start(way.binary, "run", "-c", "read x; echo $x $(cat token) >&0", stdin=theirs)
    theirs.close()
    ours.sendall(b"hello\n")
    assert ours.makefile().read().startswith("hello [SECRET:") and running.wait() == 0


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1])
def test_signals_reach_the_command(way, number):
    script = f"trap 'echo caught; exit 7' {number.name}; echo up; sleep 60 & wait"
    running = way.start(way.binary, "run", "-c", script, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL))
    running.stdout.readline()
    running.send_signal(number)
    assert (running.stdout.read(), running.wait()) == ("caught\n", 7)


def test_an_ignored_signal_stays_ignored(way):
    assert ok(way.outside("nohup cordon run -c 'kill -HUP $$; echo alive'")) == "alive\n"


@pytest.mark.parametrize("script", ["{0} & {0}", "trap '' TERM; setsid {0} & {0}"])
def test_the_time_limit_ends_the_whole_tree(way, script):
    sleep = nap()
    result = way.run(script.format(sleep), "--timeout", "0.3", "--report", "report.json")
    assert result.returncode == 124 and "--timeout" in notes(result)[0]
    assert json.loads((way.ws / "report.json").read_text())["limit"] == "timeout"
    wait_until(lambda: not processes_with(sleep))


def test_killing_the_supervisor_ends_the_whole_tree(way):
    sleep = nap()
    running = way.start(way.binary, "run", "-c", f"setsid {sleep} & echo up; {sleep}")
    running.stdout.readline()
    running.kill()
    wait_until(lambda: not processes_with(sleep))


def test_a_background_process_holding_the_output_does_not_hold_run(box):
    sleep = nap()
    assert ok(box.run(f"{sleep} & echo done", timeout=20)) == "done\n"
    assert not processes_with(sleep)


def test_the_report(way):
    ok(way.run("cat token; rm report.json; ln -s token report.json", "--report", "report.json"))
    report = json.loads((way.ws / "report.json").read_text())
    assert (report["exitCode"], report["findings"], report["enforced"]["seccomp"]) == (0, {"secret": 1}, True)
    assert report["peakMemoryBytes"] > 0 and token() not in str(report) and (way.ws / "token").read_text() == token()


def test_cordon_sh_takes_a_script_in_each_way(way):
    script = "echo $((6 * 7)) $(cat token)"
    files = [way.write("in.sh", script), way.write(way.folder / "outside.sh", script)]
    for arguments in [[script], ["-c", script], *([file] for file in files)]:
        assert ok(way.call("cordon-sh", *arguments)).startswith("42 [SECRET:")
    assert way.call("cordon-sh").returncode == 125


def test_cordon_sh_does_not_read_out_a_file_that_is_no_script(way):
    for path in [way.write(".env", "leaked\n"), way.write(way.home / "diary", "leaked\n")]:
        result = way.call("cordon-sh", path)
        assert result.returncode != 0 and "leaked" not in result.stderr
