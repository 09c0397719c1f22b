"""Large jobs give the same results inside as outside. These take minutes, so `tests/run` leaves them out."""

import os
import re
from pathlib import Path

import pytest
from harness import REPO, cannot_run, need, notes, ok

# Other users have no id in the sandbox, so the kernel refuses with EINVAL where these expect EPERM.
INTENDED = {"test_chown_without_permission", "test_user", "test_group"}


def failures(result):
    output = result.stdout + result.stderr
    failed = set(re.findall(r"^(?:FAIL|ERROR): (\w+) \(", output, re.MULTILINE))
    assert "Tests result:" in output and bool(failed) == bool(result.returncode), output
    return failed


@pytest.mark.parametrize("suite", ["os", "subprocess", "tempfile", "signal", "asyncio", "multiprocessing_fork"])
def test_the_regression_tests_of_cpython(user, suite):
    command = [need("python3", "/usr/bin"), "-m", "test", "-W", f"test_{suite}"]
    if user.call(command[0], "-c", "import test.test_os").returncode:
        cannot_run("CPython's tests are not installed; on Debian 12, run `tests/install libpython3.11-testsuite`")
    failed = failures(user.cordon("run", "--", *command, timeout=550)) - INTENDED
    if failed:
        assert failures(user.call(*command, *(f"--match={name}" for name in failed), timeout=550)) == failed


def test_cordon_builds_inside_its_own_sandbox(root):
    """The build runs offline, from the registry that built the binary under test."""
    home = Path.home()
    root.env["PATH"] += f":{Path(need('cargo', os.environ['PATH'])).parent}"
    root.env["CARGO_HOME"] = os.environ.get("CARGO_HOME", str(home / ".cargo"))
    root.env["RUSTUP_HOME"] = os.environ.get("RUSTUP_HOME", str(home / ".rustup"))
    ok(root.call("git", "clone", "--quiet", REPO, "source"))
    built = root.run("cargo install --offline --debug --locked --root . --path source/supervisor", timeout=1200)
    assert ok(built) == "" and notes(built) == []
    assert ok(root.call("bin/cordon", "run", "--", "echo", "hello")) == "hello\n"
