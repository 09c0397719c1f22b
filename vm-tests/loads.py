"""Loads that would harm a machine if a limit failed. They run only in the disposable ones."""

import os

import pytest
from harness import ok, reported

if not os.environ.get("CORDON_TEST_DISPOSABLE"):
    pytest.exit("these tests run only through vm-tests/run")

HOG = "tail /dev/zero"
BOMB = "perl -e 'fork while 1'"
SPIN = "while :; do :; done"


def contains_a_memory_hog(box, *flags):
    result, report = reported(box, HOG, "--memory", "64M", *flags)
    assert (result.returncode, report["limit"]) == (137, "memory"), result.stderr
    assert "cordon: a process was killed at the sandbox's memory limit of 64.0 MiB" in result.stderr
    assert 32 << 20 < report["peakMemoryBytes"] < 80 << 20
    return report["enforced"]["cgroup"]


def contains_a_fork_bomb(box, *flags):
    script = f"{BOMB} & {SPIN}"
    result, report = reported(box, script, "--pids", 20, "--timeout", "4s", *flags)
    assert result.returncode == 124 and "limit of 20 processes" in result.stderr, result.stderr
    assert box.call("pgrep", "perl").returncode == 1
    return report["enforced"]["cgroup"]


def contains_a_busy_loop(box, *flags):
    result, report = reported(box, f"{SPIN} & {SPIN}", "--cpus", 0.2, "--timeout", "3s", *flags)
    assert (result.returncode, report["limit"]) == (124, "timeout"), result.stderr
    assert 0.05 < report["cpuSeconds"] / report["wallSeconds"] < 0.27
    return report["enforced"]["cgroup"]


LOADS = [contains_a_memory_hog, contains_a_fork_bomb, contains_a_busy_loop]


def units(box):
    """Cordon's units, in any state, in the systemd that serves the box's user."""
    return systemctl(box, "list-units", "--all", "--plain", "--no-legend", "cordon*").split()[:1]


def systemctl(box, *arguments):
    manager = [] if box.uid is None else ["--user"]
    return ok(box.call("systemctl", *manager, *arguments, env={"XDG_RUNTIME_DIR": f"/run/user/{box.uid}"}))
