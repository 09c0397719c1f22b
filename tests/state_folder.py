"""What tests of the vault and the audit log share: reading the state folder, and making it fail."""

import json
from pathlib import Path

from harness import cannot_run, need

AGGRESSIVE = ("--level", "aggressive")


def email(index):
    return f"person{index}@clinic-north.org"


def log_files(box):
    return sorted((box.state / "audit").glob("*.jsonl"))


def records(box, event=None):
    every = [json.loads(line) for path in log_files(box) for line in path.read_text().splitlines()]
    return [record for record in every if event in (None, record["event"])]


def stored_bytes(folder):
    """Every name and every byte below a folder."""
    return b"\n".join(bytes(path) + (path.read_bytes() if path.is_file() else b"") for path in folder.rglob("*"))


class SmallDisk:
    """Moves a box's state folder to a file system of its own, which a test can fill."""

    def __init__(self, box):
        point = box.mkdir(box.folder / "disk")
        script = f"mount -t tmpfs -o size=1m none {point} && echo ready && exec sleep 600"
        holder = box.start(need("unshare"), "-Urm", "sh", "-c", script)
        if holder.stdout.readline() != "ready\n":
            cannot_run(f"no private tmpfs: {holder.stderr.read()}")
        self.box, self.root = box, Path(f"/proc/{holder.pid}/root{point}")
        box.state = self.root / "state"
        box.env["CORDON_HOME"] = str(box.state)

    def fill(self):
        assert "No space left" in self.box.outside(f"cat /dev/zero > {self.root}/filling").stderr

    def free(self):
        (self.root / "filling").unlink()
