#!/usr/bin/env python3
"""Times the scanning of personal data, and protected data sets, through `cordon redact`.

Usage: CORDON_BIN=path/to/cordon bench/personal.py

Rates are bytes over the process's CPU time, which includes reading and writing, and are the best of three runs.
"""

import json
import os
import random
import resource
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

CORDON = os.environ.get("CORDON_BIN", "target/release/cordon")
SIZE = 32 << 20
VALUES = 1_000_000
RANDOM = random.Random(1)
PHRASES = (
    "系统 已经 完成 数据 处理 用户 可以 通过 配置 文件 修改 默认 参数 公司 发布 "
    "新的 版本 支持 多种 格式 的 在 和 是 我们 需要 检查 网络 连接 地址 如果 失败 请 联系 "
    "管理员 银行 接口 返回 结果 时间 任务 高级 方法 客户端 服务器 第3号 2024年 ， ， 。"
).split()


def lines(line: Callable[[], str]) -> bytes:
    """Two megabytes of fresh lines, repeated to SIZE."""
    block = bytearray()
    while len(block) < 2 << 20:
        block += line().encode()
    return bytes(block) * (SIZE // len(block))


def source() -> bytes:
    """Python's standard library."""
    files = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    block = b"".join(path.read_bytes() for path in files)
    return block * (SIZE // len(block) + 1)


def log_line() -> str:
    pick = RANDOM.randrange
    return (
        f"2024-{pick(1, 13):02}-{pick(1, 29):02} {pick(24):02}:{pick(60):02}:{pick(60):02}.{pick(1000):03} INFO "
        f"[worker-{pick(16)}] 10.{pick(256)}.{pick(256)}.{pick(256)} GET /api/v1/items/{pick(10**6)} 200 "
        f"{pick(10**5)} bytes in {pick(900)} ms trace={RANDOM.getrandbits(64):016x} Request finished\n"
    )


def json_record() -> str:
    record = {
        "id": RANDOM.randrange(10**9),
        "name": f"Widget {RANDOM.randrange(1000)}",
        "created": 1_700_000_000_000 + RANDOM.randrange(10**10),
        "price": round(RANDOM.random() * 100, 2),
        "tags": ["new", "sale"],
        "description": "A small part that fits the standard frame",
    }
    return json.dumps(record, separators=(",", ":")) + ","


def corpora() -> dict[str, bytes]:
    return {
        "source": source(),
        "logs": lines(log_line),
        "minified JSON": lines(json_record),
        "Chinese": lines(lambda: "".join(RANDOM.choices(PHRASES, k=40)) + "\n"),
        "data frame": lines(lambda: "".join(f"{RANDOM.gauss(0, 50):22.16f}" for _ in range(4)) + "\n"),
    }


def near_misses() -> dict[str, bytes]:
    units = {
        "digit groups": "4111 ",
        "at signs": "a.b@",
        "capitalised words": "Ann Elm ",
        "Chinese cues": "联系人公司1号",
    }
    return {name: unit.encode() * (SIZE // 8 // len(unit.encode())) for name, unit in units.items()}


class Bench:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.env = {"HOME": str(folder), "CORDON_HOME": str(folder / "state")}

    def run(self, *arguments: str) -> float:
        """The CPU seconds that a command took."""
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        command = [os.path.abspath(CORDON), *arguments]
        subprocess.run(
            command, env=self.env, cwd=self.folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True
        )
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

    def rate(self, text: bytes, level: str) -> str:
        (self.folder / "input").write_bytes(text)
        seconds = min(self.run("redact", "--level", level, "input") for _ in range(3))
        return f"{len(text) / seconds / 1e6:,.0f} MB/s"

    def latency(self) -> float:
        """Milliseconds to redact one line."""
        (self.folder / "input").write_text("Patient XY-1001 was seen by the ward team on Monday.\n")
        times = []
        for _ in range(200):
            start = time.perf_counter()
            self.run("redact", "input")
            times.append(time.perf_counter() - start)
        return statistics.median(times) * 1000

    def register(self) -> float:
        """Imports ids and names, and returns the CPU seconds."""
        syllables = "ka lo mi ran dor eth bel sun var tis ou wen".split()
        names = ["".join(RANDOM.choices(syllables, k=4)).title() for _ in range(5000)]
        rows = (f"AB-{row},{RANDOM.choice(names)} {RANDOM.choice(names)}\n" for row in range(VALUES // 2))
        (self.folder / "people.csv").write_text("patient_id,name\n" + "".join(rows))
        return self.run("dictionary", "import", "people.csv")


def row(measure: str, figure: str, target: str = "") -> None:
    print(f"| {measure} | {figure} | | {target} |", flush=True)


def main() -> int:
    print("| Measure | Figure | Peer | Target |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        bench, texts = Bench(Path(folder)), corpora()
        for level, target in (("minimal", ""), ("balanced", "1,000 MB/s"), ("aggressive", "400 MB/s")):
            for name, text in texts.items():
                row(f"{name}, {level}", bench.rate(text, level), target)
        for name, text in near_misses().items():
            rates = [bench.rate(text * times, "aggressive") for times in (1, 4)]
            row(f"one line of {name}, aggressive, 4 MB and 16 MB", " and ".join(rates), "the same rate")
        without = bench.latency()
        row("importing a million values", f"{bench.register():.2f} s")
        row("start-up added by that data set", f"{bench.latency() - without:.2f} ms", "0.3 ms")
        for name, text in texts.items():
            row(f"{name}, balanced, with that data set", bench.rate(text, "balanced"))
    return 0


if __name__ == "__main__":
    sys.exit(main())
