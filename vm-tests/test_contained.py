"""A memory hog, a fork bomb and a busy loop, under both backends."""

import os
from pathlib import Path

import pytest
from harness import ok, reported
from loads import HOG, LOADS


@pytest.fixture
def delegated(box):
    """The test's processes start in a cgroup tree that is their user's own, as under `Delegate=yes`."""
    top, before = Path("/sys/fs/cgroup/delegated"), Path("/proc/self/cgroup").read_text().strip()[3:]
    (top / "caller").mkdir(parents=True)
    (top.parent / "cgroup.subtree_control").write_text("+cpu")
    (top / "cgroup.subtree_control").write_text("+pids")
    for name in (".", "cgroup.procs", "cgroup.subtree_control"):
        box.own(top / name)
    (top / "caller/cgroup.procs").write_text(str(os.getpid()))
    yield top
    Path(f"/sys/fs/cgroup{before}/cgroup.procs").write_text(str(os.getpid()))
    assert not list(top.glob("cordon-*"))
    (top / "caller").rmdir()
    top.rmdir()


@pytest.mark.parametrize("load", LOADS)
def test_the_native_backend_makes_its_own_cgroup(box, delegated, load):
    assert load(box) == "cgroupV2"


@pytest.mark.parametrize("load", LOADS)
def test_the_systemd_backend_makes_a_scope(box, load):
    assert load(box, "--backend", "systemd") == "systemdScope"


def test_the_native_backend_asks_systemd_where_it_owns_the_cgroups(box):
    assert LOADS[0](box) == "systemdScope"


@pytest.mark.parametrize("backend", ["native", "systemd"])
def test_asking_for_a_limit_frees_a_command_of_none(box, delegated, backend):
    (delegated / "caller/pids.max").write_text("77")
    assert ok(box.run("cat /sys/fs/cgroup/pids.max", "--memory", "1G", "--backend", backend)) == "77\n"


def test_many_small_hogs_and_files_in_tmp_count_together(user):
    hold = "perl -e '$held = q(x) x (10 << 20); sleep 30'"
    for script in (f"for i in 1 2 3 4 5 6; do {hold} & done; wait -n", "cat /dev/zero >/tmp/hog"):
        result, report = reported(user, script, "--memory", "48M")
        assert (result.returncode, report["limit"]) == (137, "memory"), result.stderr


def test_a_session_outlives_a_hog(box):
    flags = ["--session", "one", "--memory", "64M"]
    assert reported(box, f"echo kept >/tmp/note; {HOG}", *flags)[1]["limit"] == "memory"
    result = box.run("cat /tmp/note", *flags)
    assert (ok(result), result.stderr) == ("kept\n", "")


def test_the_default_cap_holds_a_flood_of_threads(user):
    flood = """import ctypes
libc = ctypes.CDLL(None)
stacks, count = ctypes.create_string_buffer(9000 << 12), 0
while count < 9000 and libc.clone(libc.pause, ctypes.byref(stacks, (count + 1) << 12), 0x10F00, None) > 0:
    count += 1
print(count)"""
    # The service that runs the tests has a lower cap of its own.
    own = Path("/sys/fs/cgroup" + Path("/proc/self/cgroup").read_text().strip()[3:])
    (own / "pids.max").write_text("max")
    result, report = reported(user, f"python3 -c '{flood}'")
    assert int(ok(result)) + 1 == report["enforced"]["pids"] < 9000
