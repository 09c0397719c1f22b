"""Times the audit log, the vault, `redact`, `restore` and `scan`. CORDON_BIN names the binary."""

import os
import random
import shutil
import statistics
import string
import subprocess
import sysconfig
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

CORDON = os.path.abspath(os.environ["CORDON_BIN"])
RECORDS = 1_000_000
Command = Sequence[str | Path]


@dataclass
class Cost:
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.megabytes:.0f} MB resident"


def cost(command: Command, output: Path = Path(os.devnull), good: Sequence[int] = (0,)) -> Cost:
    """Peak memory is read from /proc, since the figure in `wait4` starts at this interpreter's own."""
    with output.open("wb") as out:
        start, peak = time.perf_counter(), 0
        process = subprocess.Popen(command, stdout=out, stderr=subprocess.DEVNULL)
        while process.poll() is None:
            with suppress(OSError, IndexError):
                peak = int(Path(f"/proc/{process.pid}/status").read_text().split("VmHWM:")[1].split()[0])
            time.sleep(0.002)
    assert process.returncode in good, f"{command} exited {process.returncode}"
    return Cost(time.perf_counter() - start, peak / 1000)


def medians(commands: Sequence[Command], rounds: int) -> list[float]:
    """In milliseconds. The commands take turns, so that a busy moment falls on all alike."""
    times: list[list[float]] = [[] for _ in commands]
    for _ in range(rounds):
        for command, series in zip(commands, times, strict=True):
            start = time.perf_counter()
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
            series.append((time.perf_counter() - start) * 1000)
    return [statistics.median(series) for series in times]


def lines(path: Path, count: int, line: Callable[[int], str]) -> Path:
    with path.open("w") as file:
        file.writelines(f"{line(index)}\n" for index in range(count))
    return path


def token(index: int) -> str:
    return "ghp" + "_" + "".join(random.Random(index).choices(string.ascii_letters + string.digits, k=36))


def email(index: int) -> str:
    return f"person{index}@clinic-north.org"


def row(measure: str, figure: object, peer: object = "", target: str = "") -> None:
    print(f"| {measure} | {figure} | {peer} | {target} |", flush=True)


def rate(path: Path, spent: Cost) -> str:
    return f"{path.stat().st_size / 1e6 / spent.seconds:.0f} MB/s, {spent.megabytes:.0f} MB resident"


def run_overhead(folder: Path) -> None:
    configs = [folder / f"audit-{state}.yaml" for state in ("true", "false")]
    for config in configs:
        config.write_text(f"audit: {{enabled: {config.stem.removeprefix('audit-')}}}\n")
    on, off = medians([[CORDON, "run", "--config", config, "--", "true"] for config in configs], 1500)
    row("Audit records of one `run`", f"{on - off:.3f} ms of {on:.2f}", target="under 0.1 ms")


def million_records(folder: Path) -> None:
    tokens = lines(folder / "tokens", 10_000, token)
    (each,) = medians([[CORDON, "redact", tokens]], RECORDS // 10_000)
    row("Finding and recording 10,000 different secrets", f"{each:.0f} ms")
    files = sorted((folder / "state/audit").glob("*.jsonl"))
    for name in ("verify", "export", "report"):
        beside = f"sha256sum: {cost(['sha256sum', *files]).seconds:.2f} s" if name == "verify" else ""
        row(f"`audit {name}`, a million records", cost([CORDON, "audit", name]), beside, "flat memory")
    row("`audit tail`, a million records", f"{medians([[CORDON, 'audit', 'tail']], 20)[0]:.1f} ms")


def all_findings(folder: Path) -> None:
    pool = [token(index) for index in range(1000)]
    for count in (300_000, 3_000_000):
        text = lines(folder / "secrets", count, lambda index: f"{pool[index % 1000][:-7]}{index:07}")
        spent = cost([CORDON, "redact", text])
        row(f"`redact`, nothing but {count:,} different secrets", rate(text, spent), target="flat memory")


def vault(folder: Path) -> None:
    redact: Command = [CORDON, "redact", "--level", "aggressive", "--session"]
    one, redacted = lines(folder / "one", 1, email), folder / "redacted"
    for count in (1000, 100_000, 1_000_000):
        text, session = lines(folder / "emails", count, email), str(count)
        row(f"`redact` into a vault, {count:,} new values", cost([*redact, session, text], redacted))
        row(f"`restore`, {count:,} values", cost([CORDON, "restore", "--session", session, redacted]))
        (each,) = medians([[*redact, session, one]], 1_000_000 // max(count, 10_000))
        row(f"`redact` of one line, with {count:,} values in the vault", f"{each:.1f} ms")


def source_tree(folder: Path) -> None:
    tree = folder / "tree"
    skipped = shutil.ignore_patterns("site-packages", "__pycache__", "*.so", "*.a")
    shutil.copytree(sysconfig.get_path("stdlib"), tree, ignore=skipped, ignore_dangling_symlinks=True)
    files = [path for path in tree.rglob("*") if path.is_file()]
    size = sum(path.stat().st_size for path in files) / 1e6
    peers: list[Command] = [
        ["kingfisher", "scan", "--no-validate", "--no-update-check", "--no-extract-archives", tree],
        ["gitleaks", "dir", tree],
    ]
    found = [peer for peer in peers if shutil.which(peer[0])]
    beside = "; ".join(f"{peer[0]}: {cost(peer, good=(0, 1, 200)).seconds:.2f} s" for peer in found)
    spent = cost([CORDON, "scan", tree], good=(0, 1))
    row(f"`scan`, Python's library: {len(files):,} files, {size:.0f} MB", spent, beside, "twice the best peer")

    text = folder / "source"
    text.write_bytes(b"".join(path.read_bytes().replace(b"\0", b"") for path in files if path.suffix == ".py") * 8)
    for name, flags in (("no session", []), ("in a session", ["--session", "source"])):
        row(f"`redact`, Python source, {name}", rate(text, cost([CORDON, "redact", *flags, text])), target="1 GB/s")


def main() -> None:
    print("| Measure | Figure | Peer | Target |\n|---|---|---|---|")
    for part in (run_overhead, million_records, all_findings, vault, source_tree):
        # Syncs cost what they really cost only on a disk, and /tmp may be in memory.
        with tempfile.TemporaryDirectory(dir="/var/tmp") as name:
            folder = Path(name)
            os.environ.update(CORDON_HOME=str(folder / "state"), XDG_CONFIG_HOME=str(folder / "config"))
            (folder / "workspace").mkdir()
            os.chdir(folder / "workspace")
            part(folder)


if __name__ == "__main__":
    main()
