"""How fast `cordon redact` and `cordon run` scan, beside Kingfisher where it is installed (PyPI: kingfisher-bin).

    CORDON_BIN=target/release/cordon python3 bench/scanner.py [MEGABYTES]

Rates are by the clock, start-up included, except that Kingfisher's start-up is subtracted. Each is the best of three.
"""

import base64
import functools
import json
import os
import random
import shutil
import statistics
import string
import subprocess
import sys
import sysconfig
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

MB = 1_000_000
SAMPLE = 16 * MB
RANDOM = random.Random(1)
WORDS = "order user item cart price status created region session account invoice shipment total note key token".split()


def alphanumeric(length: int) -> str:
    return "".join(RANDOM.choices(string.ascii_letters + string.digits, k=length))


def identifier() -> str:
    return str(uuid.UUID(int=RANDOM.getrandbits(128)))


def source() -> Iterator[str]:
    """The standard library of the Python that runs this."""
    while True:
        for path in sorted(Path(sysconfig.get_path("stdlib")).rglob("*.py")):
            yield path.read_text(errors="replace").replace("\0", "")


def logs() -> Iterator[str]:
    while True:
        clock = f"2026-03-{RANDOM.randint(10, 28)}T{RANDOM.randint(10, 23)}:{RANDOM.randint(10, 59)}:07.123Z"
        path = f"/api/v2/{RANDOM.choice(WORDS)}s/{RANDOM.randrange(10**6)}"
        address = ".".join(str(RANDOM.randrange(256)) for _ in range(4))
        yield RANDOM.choice(
            [
                f'{address} - - [{clock}] "GET {path} HTTP/1.1" 200 {RANDOM.randrange(9999)} "-" "Mozilla/5.0 (X11)"\n',
                f"{clock} INFO  http.server request_id={identifier()} path={path} status=200 took=12.4ms\n",
                f"{clock} WARN  [pool-2-thread-7] c.a.shop.OrderService - {' '.join(RANDOM.choices(WORDS, k=7))}\n",
                f"{clock} DEBUG fetched https://cdn.shop.test{path} etag={RANDOM.getrandbits(128):032x}\n",
            ]
        )


def minified_json() -> Iterator[str]:
    while True:
        record = {
            "id": identifier(),
            "name": " ".join(RANDOM.choices(WORDS, k=3)),
            "url": f"https://shop.test/{RANDOM.choice(WORDS)}/{RANDOM.randrange(10**6)}",
            "score": RANDOM.random(),
            "tags": [{"key": word, "value": RANDOM.randrange(100)} for word in RANDOM.choices(WORDS, k=2)],
            "updatedAt": 1_770_000_000 + RANDOM.randrange(10**7),
        }
        yield json.dumps(record, separators=(",", ":")) + ","


def chinese() -> Iterator[str]:
    words = "我们 系统 用户 数据 服务 请求 已经 可以 需要 配置 文件 密码 修改".split()
    words += "成功 失败 时间 问题 处理 命令 返回 的 了 在 是 和".split()
    while True:
        yield "".join(RANDOM.choices(words, k=RANDOM.randint(4, 12))) + RANDOM.choice(
            ["，", "，", "。", "。\n", " API "]
        )


def near_misses() -> Iterator[str]:
    while True:
        yield f"ghp_{alphanumeric(12)} password=$PASSWORD token: nextToken https://ann@host/ id={alphanumeric(32)} "


def findings() -> Iterator[str]:
    while True:
        yield f"ghp_{alphanumeric(36)} password={alphanumeric(14)} "


def one_word() -> Iterator[str]:
    while True:
        yield base64.b64encode(RANDOM.randbytes(30_000)).decode()


ORDINARY = {"source": source, "logs": logs, "minified JSON": minified_json, "Chinese": chinese}
HOSTILE = {"one word": one_word, "all near misses": near_misses, "all findings": findings}


def write(path: Path, pieces: Callable[[], Iterator[str]], size: int) -> Path:
    """Fills `path` with about `size` bytes, by repeating a sample."""
    sample = bytearray()
    for piece in pieces():
        sample += piece.encode()
        if len(sample) >= SAMPLE:
            break
    with path.open("wb") as file:
        for _ in range(max(1, round(size / len(sample)))):
            file.write(sample)
    return path


class Usage(NamedTuple):
    seconds: float
    megabytes: float


def measure(folder: Path, command: Sequence[str | Path], *, one_core: bool = True, known: int = 0) -> Usage:
    """Runs `command` in `folder` with `known` secret variables, and discards its output."""
    env = {"PATH": os.environ["PATH"], "HOME": str(folder.parent / "home")}
    env |= {f"SERVICE_{number}_TOKEN": alphanumeric(12 + number) for number in range(known)}
    pin = functools.partial(os.sched_setaffinity, 0, {max(os.sched_getaffinity(0))}) if one_core else None
    start = time.perf_counter()
    quiet = subprocess.DEVNULL
    with subprocess.Popen(
        command, cwd=folder, env=env, stdin=quiet, stdout=quiet, stderr=quiet, preexec_fn=pin
    ) as child:
        peak = 0
        # A child's `ru_maxrss` counts the Python that it was forked from.
        while os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT) is None:
            status = Path(f"/proc/{child.pid}/status").read_text()
            peak = max([peak, *(int(line.split()[1]) for line in status.splitlines() if line.startswith("RssAnon"))])
            time.sleep(0.002)
        seconds = time.perf_counter() - start
    # Kingfisher exits with 200 when it finds something.
    if child.returncode not in (0, 200):
        sys.exit(f"{command} failed with status {child.returncode}")
    return Usage(seconds, peak / 1000)


def best(folder: Path, command: Sequence[str | Path], *, one_core: bool = True, known: int = 0) -> float:
    return min(measure(folder, command, one_core=one_core, known=known).seconds for _ in range(3))


def start_up(folder: Path, cordon: str) -> float:
    """How many milliseconds longer a short clean text takes than none at all, with 30 known values."""
    env = {"PATH": os.environ["PATH"], "HOME": str(folder.parent / "home")}
    env |= {f"SERVICE_{number}_TOKEN": alphanumeric(32) for number in range(30)}

    def once(text: bytes) -> float:
        start = time.perf_counter()
        subprocess.run([cordon, "redact"], cwd=folder, env=env, input=text, stdout=subprocess.DEVNULL, check=True)
        return time.perf_counter() - start

    text = f"let token = nextToken; // https://shop.test/a request_id={identifier()}\n".encode()
    return 1000 * statistics.median(once(text) - once(b"") for _ in range(300))


def rows(folder: Path, cordon: str, size: int) -> Iterator[tuple[str, str, str, str]]:
    data, empty = folder / "input.txt", folder / "empty.txt"
    empty.write_text("a\n")
    kingfisher = shutil.which("kingfisher")
    peer = ["unshare", "-rn", kingfisher or "", "scan", "--no-validate", "--no-update-check", "-j", "1"]
    peer_start = best(folder, [*peer, empty]) if kingfisher else 0.0
    yield (
        "start-up",
        f"{start_up(folder, cordon):.2f} ms",
        f"{1000 * peer_start:.0f} ms" if kingfisher else "-",
        "0.3 ms",
    )
    for name, pieces in ORDINARY.items():
        megabytes = write(data, pieces, size).stat().st_size / MB
        scanning = best(folder, [*peer, data]) - peer_start if kingfisher else 0.0
        # Its start-up varies by about a quarter.
        theirs = f"{megabytes / scanning:.0f} MB/s" if scanning > peer_start / 4 else "not measurable"
        for level, target in [("balanced", "1000 MB/s, 2.5 times the peer"), ("aggressive", "400 MB/s")]:
            seconds = best(folder, [cordon, "redact", "--level", level, data])
            yield f"`redact`, {level}, {name}", f"{megabytes / seconds:.0f} MB/s", theirs, target
        seconds = best(folder, [cordon, "run", "--", "cat", data], one_core=False, known=30)
        yield f"`run -- cat`, 30 known values, {name}", f"{megabytes / seconds:.0f} MB/s", "-", "600 MB/s"
    for name, pieces in HOSTILE.items():
        figures = []
        for length in (size // 2, size * 5 if name == "one word" else size * 2):
            megabytes = write(data, pieces, length).stat().st_size / MB
            usage = measure(folder, [cordon, "redact", data])
            figures.append(f"{megabytes:.0f} MB: {megabytes / usage.seconds:.0f} MB/s in {usage.megabytes:.1f} MB")
        yield f"`redact`, one line, {name}", "; ".join(figures), "-", "same rate, same memory"


def main() -> None:
    cordon = os.path.abspath(os.environ["CORDON_BIN"])
    size = int(sys.argv[1]) * MB if len(sys.argv) > 1 else 200 * MB
    with tempfile.TemporaryDirectory() as root:
        for name in ("home", "work"):
            Path(root, name).mkdir()
        print("| Measure | Cordon | Kingfisher | Target |\n|---|---|---|---|")
        for row in rows(Path(root, "work"), cordon, size):
            print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
