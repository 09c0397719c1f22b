"""`--backend systemd`, with the user's manager and with the system's."""

import signal
from pathlib import Path

import pytest
from harness import nap, ok, processes_with, reported, system_tree, token, wait_until
from loads import systemctl, units

SYSTEMD = ("--backend", "systemd")


def started(box, script, *flags, **options):
    process = box.start(box.binary, "run", *SYSTEMD, *flags, "-c", f"echo up; {script}", **options)
    assert process.stdout.readline() == "up\n"
    return process


def test_streams_status_and_scanning_are_as_in_the_native_backend(box):
    result, report = reported(box, "cat; echo $0 >&2; exit 7", *SYSTEMD, input=f"in {token()}\n")
    assert (result.returncode, result.stdout[:11], result.stderr[:5]) == (7, "in [SECRET:", "bash\n")
    native = reported(box, "true")[1]
    assert report["enforced"] == native["enforced"] | {"cgroup": "systemdScope"}
    wait_until(lambda: not units(box))


@pytest.mark.parametrize("number, status", [(signal.SIGTERM, 143), (signal.SIGKILL, -9)])
def test_a_signal_ends_the_command_and_leaves_no_unit(box, number, status):
    process = started(box, sleep := nap())
    assert units(box)
    process.send_signal(number)
    assert process.wait() == status
    wait_until(lambda: not units(box) and not processes_with(sleep))


def test_limits_are_unit_properties_and_nothing_of_the_command_is(box):
    marks = ["argument" + token(1)[4:], "variable" + token(2)[4:], str(box.ws)]
    flags = ["--memory", "128M", "--pids", 30, "--cpus", 0.5, "--env", f"SET={marks[1]}"]
    process = started(box, f"sleep 99 # {marks[0]}", *flags, env={"INHERITED": marks[1]})
    [unit] = units(box)
    properties = systemctl(box, "show", unit)
    assert {f"MemoryMax={128 << 20}", "MemorySwapMax=0", "TasksMax=32", "CPUQuotaPerSecUSec=500ms"} <= {
        *properties.split()
    }
    process.terminate()
    process.wait()
    journal = wait_until(
        lambda: unit in (text := ok(box.call("journalctl", "-o", "export", user=0, errors="replace"))) and text
    )
    assert not [mark for mark in marks if mark in properties + journal]


def test_the_bus_and_the_cgroup_are_out_of_reach(box):
    box.kernel_only()
    bus = "/run/dbus/system_bus_socket" if box.uid is None else f"/run/user/{box.uid}/bus"
    script = f"ls {bus} /run/systemd/private; echo max >/sys/fs/cgroup/memory.max; mkdir /sys/fs/cgroup/new"
    complaints = box.run(script, *SYSTEMD, "--memory", "128M").stderr
    assert Path(bus).is_socket() and complaints.count("No such file") == complaints.count("Read-only file") == 2


def test_a_session_has_one_scope_until_it_stops(box):
    flags = [*SYSTEMD, "--session", "one"]
    ok(box.run("echo kept >/tmp/note", *flags))
    first = units(box)
    assert ok(box.run("cat /tmp/note", *flags)) == "kept\n" and units(box) == first != []
    ok(box.cordon("session", "stop", "one"))
    wait_until(lambda: not units(box))


def test_a_rootfs_works(box):
    assert ok(box.run("cat /etc/os-release", *SYSTEMD, "--rootfs", system_tree(box))) == "ID=test\n"


def test_a_systemd_run_in_the_workspace_is_never_started(user):
    user.write("bin/systemd-run", f"#!/bin/sh\ntouch {user.folder}/canary\n", 0o755)
    ok(user.run("true", *SYSTEMD, env={"PATH": f"{user.ws}/bin:{user.env['PATH']}"}))
    assert not (user.folder / "canary").exists()
