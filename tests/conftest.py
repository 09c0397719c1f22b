"""Fixtures for the black-box suite. Started as root, a test with `box` runs as root and as an unprivileged user."""

import os
import shutil
import signal
import tempfile
from pathlib import Path

import pytest
from harness import REPO, UNPRIVILEGED, Box, cannot_run
from network_lab import Lab


@pytest.fixture(scope="session", autouse=True)
def signals():
    """A suite that was started in the background, or by `nohup`, would pass its ignored signals on to every command."""
    for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler if number == signal.SIGINT else signal.SIG_DFL)


@pytest.fixture(scope="session")
def scratch():
    """A folder that every user can enter, outside /tmp, which the sandbox replaces."""
    root = Path(tempfile.mkdtemp(prefix="cordon-test-", dir="/var/tmp")).resolve()
    root.chmod(0o755)
    yield root
    shutil.rmtree(root, ignore_errors=True)


@pytest.fixture(scope="session")
def bin_dir(scratch):
    """The binaries under test, from CORDON_TEST_BIN or the debug build, copied to where every user can run them."""
    built = Path(os.environ.get("CORDON_TEST_BIN", REPO / "target/debug"))
    folder = scratch / "bin"
    folder.mkdir()
    for name in ("cordon", "cordon-sh"):
        if (built / name).exists():
            shutil.copy(built / name, folder)
    return folder


@pytest.fixture
def make_box(scratch, bin_dir):
    boxes = []

    def make(uid=None):
        boxes.append(Box(Path(tempfile.mkdtemp(dir=scratch)), bin_dir, uid))
        return boxes[-1]

    yield make
    for box in boxes:
        box.close()


@pytest.fixture
def user(make_box):
    """A box for an unprivileged user, for behaviour that does not depend on who runs Cordon."""
    return make_box(UNPRIVILEGED if os.geteuid() == 0 else None)


@pytest.fixture
def root(make_box):
    if os.geteuid() != 0:
        cannot_run("this test needs root")
    return make_box()


@pytest.fixture(params=["user", "root"] if os.geteuid() == 0 else ["user"])
def box(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def lab(scratch):
    lab = Lab(Path(tempfile.mkdtemp(dir=scratch)))
    yield lab
    lab.close()


@pytest.fixture
def guest(lab, user):
    """An unprivileged user's box in the network lab."""
    return lab.admit(user)


@pytest.fixture
def bare(box):
    """Like `box`, with no baseline rules ahead of the kernel."""
    return box.kernel_only()
