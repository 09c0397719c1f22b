"""What a call costs through the Python package and the DSH plugin, over the bare binary.

    CORDON_BIN=target/release/cordon python3 bench/adapters.py

Each pair takes turns in one process, so starting a process from Python or Node is in both figures. The DSH rows need
Node 22.13 or later, from `PATH` or tests/hosts/install/dsh.sh. They time the plugin's own listeners, without DSH.
"""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent / "adapters/python"))
import cordon  # noqa: E402

ROUNDS = int(os.environ.get("ROUNDS", 100))
Call = Callable[[], object]
#: A title, and the medians in milliseconds through the adapter and bare.
Row = tuple[str, float, float]


def compare(title: str, adapter: Call, bare: Call) -> Row:
    times: tuple[list[float], list[float]] = [], []
    for _ in range(ROUNDS + 3):
        for samples, call in zip(times, (adapter, bare), strict=True):
            began = time.perf_counter()
            call()
            samples.append((time.perf_counter() - began) * 1000)
            time.sleep(0.003)
    return title, statistics.median(times[0][3:]), statistics.median(times[1][3:])


def binary(*words: str, given: str | None = None) -> Call:
    argv = [os.environ["CORDON_BIN"], *words]
    return partial(subprocess.run, argv, input=given, capture_output=True, text=True, check=True)


def python_rows(log: str) -> Iterator[Row]:
    yield compare("Python `run`", lambda: cordon.run(["true"], capture_output=True), binary("run", "--", "true"))
    with cordon.Session("bench") as session:
        same = ["--session=bench", f"--workspace={session.workspace}"]
        true, echo = binary("run", *same, "--", "true"), binary("run", *same, "-c", "echo hello")
        assert session.bash("echo hello").output == "hello\n" and session.python("6 * 7").output == "42\n"
        yield compare("Python `Session.run`", lambda: session.run(["true"], capture_output=True), true)
        yield compare("Python `Session.bash`", lambda: session.bash("echo hello"), echo)
        yield compare("Python `Session.python`, beside `echo`", lambda: session.python("6 * 7"), echo)
        large = partial(session.bash, "cat build.log", limit=2 * len(log))
        yield compare("Python `Session.bash`, 1 MB of output", large, binary("run", *same, "-c", "cat build.log"))
        call = {"tool": "read", "arguments": {"path": "build.log"}}
        check = partial(session.check, "read", {"path": "build.log"})
        yield compare("Python `Session.check`", check, binary("check", given=json.dumps(call)))
        for size, text in (("one line", log[:60]), ("1 MB", log)):
            yield compare(
                f"Python `Session.redact`, {size}", partial(session.redact, text), binary("redact", *same, given=text)
            )


def dsh_rows(node: str) -> list[Row]:
    done = subprocess.run([node, HERE / "adapters.js", str(ROUNDS)], stdout=subprocess.PIPE, check=True)
    return [(title, adapter, bare) for title, adapter, bare in json.loads(done.stdout)]


def main() -> None:
    hosts = [os.environ.get("CORDON_TEST_HOSTS", ""), HERE.parent / "target/hosts"]
    path = os.pathsep.join([*(f"{folder}/dsh/node/bin" for folder in hosts), os.environ["PATH"]])
    node = shutil.which("node", path=path) or sys.exit("node is not installed")
    program = os.path.abspath(os.environ["CORDON_BIN"])
    log = "".join(f"[{n:6}] compiling module {n % 977} of the project ... ok in {n % 89} ms\n" for n in range(16_000))
    with tempfile.TemporaryDirectory(dir="/var/tmp") as top:
        for folder in ("home", "project"):
            Path(top, folder).mkdir()
        os.environ.clear()
        os.environ.update(HOME=f"{top}/home", PATH="/usr/local/bin:/usr/bin:/bin", LANG="C.UTF-8", CORDON_BIN=program)
        os.chdir(f"{top}/project")
        Path("build.log").write_text(log)
        Path(".env").write_text("PORT=1\n")
        print("| Call | Through the adapter | Bare binary | Over it (target: 5 ms) |\n|---|---|---|---|")
        for title, adapter, bare in [*python_rows(log), *dsh_rows(node)]:
            print(f"| {title} | {adapter:.2f} ms | {bare:.2f} ms | {adapter - bare:+.2f} ms |")


if __name__ == "__main__":
    main()
