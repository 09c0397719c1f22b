"""A fresh home, state folder and workspace, and ways to run commands in them, inside Cordon and outside."""

import contextlib
import json
import os
import random
import shutil
import string
import subprocess
import time
from pathlib import Path

import pytest

REPO = Path(__file__).resolve().parent.parent
UNPRIVILEGED = 12345
# No scanner hides this, so it shows what the kernel let through.
CANARY = "canary in the coal mine"
SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin"
# Emulated machines set this to stretch every deadline.
SLOWNESS = float(os.environ.get("CORDON_TEST_SLOWNESS", 1))


def cannot_run(reason):
    """Skips loudly, and fails in CI."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"CANNOT RUN: {reason}")


def need(program, path=SYSTEM_PATH):
    return shutil.which(program, path=path) or cannot_run(f"{program} is not installed")


def noise(length, seed=0, alphabet=string.ascii_letters + string.digits):
    return "".join(random.Random(f"{seed}/{length}").choices(alphabet, k=length))


def token(seed=0):
    """An invented value in the shape of a GitHub token."""
    return "ghp" + "_" + noise(36, seed)


def wait_until(condition, seconds=20):
    deadline = time.monotonic() + seconds * SLOWNESS
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.01)
    return result


class Box:
    def __init__(self, folder, bin_dir, uid):
        self.folder, self.uid = folder, uid
        self.home, self.ws, self.state = folder / "home", folder / "ws", folder / "state"
        self.binary = bin_dir / "cordon"
        self.env = {
            "PATH": f"{bin_dir}:{SYSTEM_PATH}",
            "HOME": str(self.home),
            "CORDON_HOME": str(self.state),
            "LANG": "C.UTF-8",
        }
        self.started = []
        folder.chmod(0o755)
        self.own(folder)
        self.mkdir(self.home)
        self.mkdir(self.ws)
        self.write(self.home / ".gitconfig", "[user]\n\tname = Test\n\temail = test@example.com\n")

    def own(self, path):
        if self.uid is not None:
            os.chown(path, self.uid, self.uid, follow_symlinks=False)

    def mkdir(self, path):
        path = self.ws / path
        if not path.exists():
            self.mkdir(path.parent)
            path.mkdir()
            self.own(path)
        return path

    def write(self, path, content, mode=0o644):
        """Writes a file as the box's user. A relative path is in the workspace."""
        path = self.ws / path
        self.mkdir(path.parent)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        path.chmod(mode)
        self.own(path)
        return path

    def config(self, text):
        return self.write(self.home / ".config/cordon/config.yaml", text)

    def kernel_only(self, text=""):
        """Turns the baseline rules off, so that a denial is the kernel's."""
        self.config("policy: {builtin: false}\n" + text)
        return self

    def repository(self, files=None, at="."):
        """Makes a git repository with one commit."""
        for path, content in (files or {"README": "hello\n"}).items():
            self.write(Path(at) / path, content)
        ok(self.outside("git init -qb main && git add -Af && git commit -qm first", cwd=self.ws / at))

    def denied(self, script, *flags, **options):
        """The script fails in the sandbox. Then, as the control, it succeeds outside."""
        inside = self.run(script, *flags, **options)
        assert inside.returncode not in (0, 125), f"exit {inside.returncode}\n{inside.stdout}\n{inside.stderr}"
        assert CANARY not in inside.stdout + inside.stderr
        ok(self.outside(script, **options))
        return inside

    def start(self, *argv, env=None, **options):
        """Starts a program outside the sandbox, as the box's user. It is killed when the test ends."""
        identity = {} if self.uid is None else {"user": self.uid, "group": self.uid, "extra_groups": []}
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        options = {"cwd": self.ws, "text": True, **streams, **identity, **options}
        self.started.append(subprocess.Popen(list(map(str, argv)), env=self.env | (env or {}), **options))
        return self.started[-1]

    def call(self, *argv, input=None, timeout=120, **options):
        if input is not None:
            options = {"stdin": subprocess.PIPE, "text": isinstance(input, str), **options}
        process = self.start(*argv, **options)
        out, err = process.communicate(input, timeout * SLOWNESS)
        return subprocess.CompletedProcess(argv, process.returncode, out, err)

    def cordon(self, *argv, **options):
        return self.call(self.binary, *argv, **options)

    def run(self, script, *flags, **options):
        """`cordon run FLAGS -c SCRIPT`."""
        return self.cordon("run", *flags, "-c", script, **options)

    def outside(self, script, **options):
        """The same script with no sandbox: set-up, and the control of a denial test."""
        return self.call("bash", "-c", script, **options)

    def close(self):
        for process in self.started:
            process.kill()
            process.wait()
        if (self.state / "run").exists():
            self.cordon("session", "stop", "--all")


def ok(result):
    """The standard output of a command that must have succeeded."""
    assert result.returncode == 0, f"exit {result.returncode}\n{result.stdout}\n{result.stderr}"
    return result.stdout


def notes(result):
    """Cordon's own lines."""
    return [line for line in result.stderr.splitlines() if line.startswith("cordon: ")]


def processes_with(marker):
    """The ids of the processes that have `marker` in their arguments."""
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            if marker.encode() in path.read_bytes().replace(b"\0", b" "):
                found.append(int(path.parent.name))
    return found


def nap():
    """A `sleep` command that no other test uses, by which to find a process."""
    return f"sleep 600.{random.SystemRandom().randrange(10**12)}"


def reported(box, script, *flags, **options):
    """The result of a script, and its `--report`."""
    file = box.folder / "report.json"
    return box.run(script, "--report", file, *flags, **options), json.loads(file.read_text())


def system_tree(box):
    """A tree for `--rootfs` with two shells and `cat`, laid out as an exported image is."""
    tree = box.folder / "tree"
    box.write(tree / "etc/os-release", "ID=test\n")
    for name in ("bash", "cat", "sh"):
        program = Path(need(name))
        box.write(tree / "usr/bin" / name, program.read_bytes(), 0o755)
        for library in (word for word in ok(box.call("ldd", program)).split() if word.startswith("/")):
            box.write(tree / library[1:], Path(library).read_bytes(), 0o755)
    (tree / "bin").symlink_to("usr/bin")
    return tree
