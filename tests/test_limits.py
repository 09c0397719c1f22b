"""Limits, with bounded loads only. The hog, the bomb and the busy loop run in vm-tests/."""

import os
import resource
import signal
from pathlib import Path

import pytest
from harness import ok, reported, token, wait_until

DEFAULT_PIDS = min(8192, resource.getrlimit(resource.RLIMIT_NPROC)[0] % 2**64 // 2)
SLEEPERS = (
    "python3 -c 'import threading, time\nfor _ in range({}): threading.Thread(target=time.sleep, args=[1]).start()'"
)


def cgroups_of(pid):
    return list(Path("/sys/fs/cgroup").rglob(f"cordon-{pid}-*"))


def test_processes_and_tmp_are_capped_by_default_without_a_cgroup(box):
    result, report = reported(box, "ulimit -Hu; df --output=size -B1 /tmp | tail -1")
    processes, tmp = map(int, ok(result).split())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    assert processes == DEFAULT_PIDS + 1 and abs(tmp - memory // 2) < 1 << 20
    assert (report["enforced"]["pids"], report["enforced"]["cgroup"], report["limit"]) == (DEFAULT_PIDS, None, None)


def test_without_namespaces_a_cgroup_caps_processes_by_default_if_cordon_can_make_one(root):
    root.config("sandbox: {without: [namespaces], acceptUnprotectedWorkspace: true}")
    can_make = reported(root, "true", "--pids", 50)[1]["enforced"]["cgroup"] != "systemdScope"
    result, report = reported(root, "cat /proc/self/cgroup")
    assert ("/cordon-" in ok(result), report["enforced"]["pids"]) == (can_make, DEFAULT_PIDS if can_make else None)


def test_pids_refuses_the_thread_past_the_limit_and_says_so(box):
    assert reported(box, SLEEPERS.format(9), "--pids", 10)[0].returncode == 0
    result, report = reported(box, SLEEPERS.format(10), "--pids", 10)
    assert (result.returncode, report["limit"]) == (1, "pids")
    assert "cordon: the sandbox has a limit of 10 processes and threads" in result.stderr


def test_a_command_sees_its_cgroup_limits_and_cannot_change_them(root):
    script = """cd /sys/fs/cgroup
        for file in memory.max memory/memory.limit_in_bytes cpu.max cpu/cpu.cfs_quota_us; do
            [ -e $file ] && ! (echo 999999999 >$file) 2>/dev/null && cut -d' ' -f1 $file
        done; true"""
    assert ok(root.run(script, "--memory", "256M", "--cpus", "0.5")).split() == [str(256 << 20), "50000"]


def test_no_cgroup_is_left_even_by_a_killed_run(root):
    def start():
        flags = ["--memory", "256M", "--pids", 50, "--cpus", 1]
        process = root.start(root.binary, "run", *flags, "-c", "echo up; exec sleep 99")
        assert process.stdout.readline() == "up\n" and cgroups_of(process.pid)
        return process

    killed = start()
    killed.kill()
    killed.wait()
    wait_until(lambda: ok(root.run("true", "--memory", "64M", "--pids", 9, "--cpus", 1)) or not cgroups_of(killed.pid))
    ended = start()
    ended.send_signal(signal.SIGTERM)
    assert ended.wait() == 143
    wait_until(lambda: not cgroups_of(ended.pid))


@pytest.mark.parametrize("flag", [("--memory", "1G"), ("--cpus", "1"), ("--backend", "systemd")])
def test_a_limit_that_cannot_be_enforced_stops_the_run(make_box, flag):
    # This user has neither a cgroup nor a systemd of their own.
    stranger = make_box(54321)
    result = stranger.run("touch ran", *flag)
    assert result.returncode == 125 and not (stranger.ws / "ran").exists()
    assert f"cordon: cannot enforce {flag[0]}" in result.stderr and f"leave out {flag[0]}" in result.stderr


@pytest.mark.parametrize(
    "flag, value, words",
    [
        ("--memory", "512", "write it with its unit"),
        ("--memory", "lots", "is not a size"),
        ("--tmp-size", "0", "nothing starts in under"),
        ("--pids", "0", "--pids"),
        ("--cpus", "0", "from 0.01"),
        ("--cpus", "nan", "from 0.01"),
    ],
)
def test_a_senseless_limit_is_refused(user, flag, value, words):
    result = user.run("true", flag, value)
    assert result.returncode == 125 and words in result.stderr


@pytest.mark.parametrize(
    "script", ["head -c 5M /dev/zero >/tmp/a 2>&-", "head -c 5M /dev/zero >/dev/shm/a || ! rm /dev/shm/a"]
)
def test_tmp_size_caps_the_scratch_folders(box, script):
    assert reported(box, script, "--tmp-size", "8M")[0].returncode == 0
    result, report = reported(box, script, "--tmp-size", "4M")
    assert (result.returncode, report["limit"]) == (1, "tmp")
    assert "cordon: the private /tmp filled up at its limit of 4.0 MiB" in result.stderr


def test_max_output_ends_the_command_and_counts_both_streams(user):
    result, report = reported(user, "yes out & yes err >&2", "--max-output", "100K")
    printed, _, line = result.stderr.rpartition("cordon: ")
    assert (result.returncode, report["limit"], len(result.stdout + printed)) == (137, "output", 100 << 10)
    assert "limit of 100.0 KiB" in line


def test_output_of_exactly_the_limit_passes_and_one_byte_more_fails(user):
    result = user.run("printf 12345", "--max-output", "5")
    assert (ok(result), result.stderr) == ("12345", "")
    result = user.run("printf 123456", "--max-output", "5")
    assert (result.returncode, result.stdout) == (137, "12345")


def test_the_cut_never_shows_part_of_a_secret(user):
    user.write("notes", f"{token()}\n")
    assert user.run("cat notes", "--max-output", "12").stdout.startswith("[SECRET:")


def test_the_report_sums_the_memory_of_the_whole_tree(box):
    # Each waits until all three hold their memory.
    hold = "python3 -c \"import os, time; held = b'x' * (30 << 20); open(f'/tmp/{os.getpid()}', 'w')\n"
    hold += "while len(os.listdir('/tmp')) < 3: time.sleep(0.05)\ntime.sleep(1.5)\""
    result, report = reported(box, f"{hold} & {hold} & {hold}; wait")
    assert ok(result) == "" and 90 << 20 < report["peakMemoryBytes"] < 140 << 20


def test_the_report_counts_the_processor_time_of_orphans(box):
    work = "import time\nwhile time.process_time() < 0.5: pass\nopen('/tmp/done', 'w')"
    result, report = reported(box, f'(python3 -c "{work}" &); until [ -e /tmp/done ]; do sleep 0.2; done')
    assert ok(result) == "" and report["cpuSeconds"] >= 0.5


def test_an_untrusted_workspace_can_lower_limits_but_not_raise_them(user):
    user.write(".cordon.yaml", "limits: {pids: 100000, tmp: 1000000G}\n")
    result, report = reported(user, "true")
    assert "ignored limits.pids" in result.stderr and report["enforced"]["pids"] == DEFAULT_PIDS
    assert report["enforced"]["tmpBytes"] < os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    user.write(".cordon.yaml", "limits: {pids: 100, tmp: 64M}\n")
    enforced = reported(user, "true")[1]["enforced"]
    assert (enforced["pids"], enforced["tmpBytes"]) == (100, 64 << 20)


def test_a_session_keeps_its_limits_but_each_command_has_its_own_output_cap(user):
    session = ["--session", "one", "--pids", 50]
    assert user.run("yes", *session, "--max-output", "1K").returncode == 137
    assert len(ok(user.run("seq 1000", *session))) > 1024
    result = user.run("true", "--session", "one", "--pids", 60)
    assert result.returncode == 125 and "other limits" in result.stderr
    assert reported(user, "true", *session)[1]["enforced"]["pids"] == 50
