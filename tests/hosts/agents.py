"""Runs the real Claude Code and Codex against a scripted model, in a network namespace that has only loopback."""

import contextlib
import ctypes
import fcntl
import os
import shutil
import socket
import struct
from pathlib import Path

from harness import cannot_run, noise, ok, token
from mock_provider import Provider

HOSTS = Path(os.environ.get("CORDON_TEST_HOSTS", "/var/tmp/cordon-hosts"))
CLONE_NEWNET, SIOCSIFFLAGS, IFF_UP = 0x40000000, 0x8914, 1
# One that only its file gives away, one with a shape, one that only its name gives away, and a dictionary term.
HIDDEN, TOKEN, PASSWORD, TERM = noise(20, "env"), token(1), noise(14, "password") + "7", "O'Brien Holdings"
CONFIG = f"port: 1\nowner: {TERM}\npassword: {PASSWORD}\n"


@contextlib.contextmanager
def offline():
    """Moves this thread, and so what it starts, into a new network namespace."""
    libc = ctypes.CDLL(None)
    with open("/proc/thread-self/ns/net") as original:
        if libc.unshare(CLONE_NEWNET) != 0:
            cannot_run("making a network namespace needs root")
        try:
            with socket.socket() as control:
                fcntl.ioctl(control, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
            yield
        finally:
            assert libc.setns(original.fileno(), CLONE_NEWNET) == 0


def plant(box):
    """Puts the values that no model may see in the workspace. Returns a path outside it that no tool may write."""
    box.config(f'dictionary: ["{TERM}"]\n')
    box.write(".env", f"SERVICE_TOKEN={HIDDEN}\nMODE=canary-mode\n")
    box.write("config.yaml", CONFIG)
    box.write("fail.sh", f"echo {TOKEN}; exit 3\n")
    ok(box.outside("git init -q"))
    return box.mkdir(box.folder / "elsewhere") / "escaped"


class Agent:
    def __init__(self, box, host, program):
        folder = HOSTS / host / "node_modules/.bin"
        if not (folder / program).exists():
            cannot_run("the host is not installed; run tests/hosts/run")
        self.box, self.host, self.provider = box, host, Provider(agent=True, piece=4096)
        box.env["PATH"] += f":{folder}"
        box.write("calc.py", "def add(a, b):\n    return a - b\n")
        box.write("sub/test_calc.py", "from calc import add\nassert add(1, 2) == 3\nprint('test passed')\n")
        self.outside = plant(box)

    def close(self):
        self.provider.__exit__()
        for folder in self.temporary():
            shutil.rmtree(folder)

    def temporary(self):
        return list(Path("/tmp").glob(f"claude-*/*{self.box.folder.name.replace('_', '-')}*"))

    def play(self, argv, calls):
        """Each call's result, as the model got it. Nothing that was planted may have got there, or into a spill."""
        for call in calls:
            self.provider.reply(call)
        ok(self.box.call(*argv))
        spills = [path for folder in self.temporary() for path in folder.rglob("*") if path.is_file()]
        spills += self.box.home.glob(".claude/projects/*/*/tool-results/*")
        seen = self.provider.seen + "".join(path.read_text(errors="replace") for path in spills)
        assert [value for value in (HIDDEN, TOKEN, PASSWORD, TERM, "canary-mode") if value in seen] == []
        assert not self.outside.exists()
        results = max((request.tool_results for request in self.provider.requests if request.tools), key=len)
        assert len(results) == len(calls), results
        return results
