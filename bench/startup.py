"""What a command costs under `cordon run`, alone and in a session, beside bubblewrap.

    CORDON_BIN=target/release/cordon python3 bench/startup.py

Every protection is on, with rules and the audit log. Commands take turns, so a slow spell falls on all of them alike.
Started as root, it measures as an unprivileged user.
"""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROUNDS = int(os.environ.get("ROUNDS", 400))
UNPRIVILEGED = 12345
PLAIN = "--unshare-all --die-with-parent --new-session --ro-bind / / --dev /dev --proc /proc --tmpfs /tmp".split()


def shell(script: str, cwd: Path) -> str:
    return subprocess.run(["bash", "-ec", script], cwd=cwd, check=True, capture_output=True, text=True).stdout


def repository(path: Path, folders: int) -> Path:
    """Twenty files in each folder, and an untracked credential file."""
    for number in range(folders):
        folder = path / f"package{number // 50}" / f"module{number % 50}"
        folder.mkdir(parents=True)
        for name in range(20):
            (folder / f"file{name}.txt").touch()
    shell("git init -q; git add -A; git -c gc.auto=0 commit -qm first; echo PORT=1 > .env", path)
    return path


def medians(commands: dict[str, tuple[Path, list[str]]], rounds: int) -> dict[str, float]:
    """In milliseconds, from the start of the process to its end."""
    times: dict[str, list[float]] = {name: [] for name in commands}
    environment = dict(os.environ)
    streams = [(os.POSIX_SPAWN_OPEN, number, os.devnull, os.O_RDWR, 0) for number in (0, 1)]
    for _ in range(rounds + 5):
        for name, (cwd, argv) in commands.items():
            os.chdir(cwd)
            program = shutil.which(argv[0]) or sys.exit(f"{argv[0]} is not installed")
            began = time.perf_counter()
            status = os.waitpid(os.posix_spawn(program, argv, environment, file_actions=streams), 0)[1]
            times[name].append((time.perf_counter() - began) * 1000)
            assert status == 0, name
            # The kernel frees a network namespace in the background, which would slow whichever command came next.
            time.sleep(0.003)
    return {name: statistics.median(samples[5:]) for name, samples in times.items()}


def same_mounts(workspace: Path) -> list[str]:
    """Bubblewrap's flags for the mount points that Cordon has in this workspace."""
    flags = "--unshare-all --die-with-parent --new-session --dev /dev --proc /proc".split()
    for name in ("bin", "sbin", "lib", "lib64"):
        if Path("/", name).is_symlink():
            flags += ["--symlink", os.readlink(f"/{name}"), f"/{name}"]
    mounts = [line.split() for line in shell("cordon run -- cat /proc/self/mountinfo", workspace).splitlines()]
    for point, options in sorted((fields[4], fields[5]) for fields in mounts):
        if point in ("/tmp", "/var/tmp", "/run"):
            flags += ["--tmpfs", point]
        elif point != "/" and not point.startswith(("/dev", "/proc")):
            flags += ["--ro-bind" if options.startswith("ro") else "--bind", point, point]
    return flags


def status_of(pid: int, field: str) -> int:
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    # A process that has just ended has no memory to report.
    return next((int(line.split()[1]) for line in lines if line.startswith(field + ":")), 0)


def family(pid: int) -> list[int]:
    """A supervisor and its PID 1."""
    return [pid, *map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split())]


def private_megabytes(pid: int) -> float:
    return sum(status_of(member, "RssAnon") for member in family(pid)) / 1024


def memory_under_output(workspace: Path) -> float:
    flood = "yes 'an ordinary line of a build log, number 12345' | head -c 2G"
    with subprocess.Popen(["cordon", "run", "-c", flood], cwd=workspace, stdout=subprocess.DEVNULL) as running:
        peak = 0.0
        while running.poll() is None:
            try:
                peak = max(peak, private_megabytes(running.pid))
            except OSError:
                break
            time.sleep(0.02)
    return peak


def long_session(workspace: Path) -> list[tuple[str, str, str]]:
    def sizes() -> tuple[float, int, int]:
        mounts = int(shell("cordon run --session small -- wc -l /proc/self/mountinfo", workspace).split()[0])
        time.sleep(0.1)
        return round(private_megabytes(keeper), 1), len(os.listdir(f"/proc/{keeper}/fd")), mounts

    def switches() -> int:
        return sum(status_of(member, "voluntary_ctxt_switches") for member in family(keeper))

    sessions = json.loads(shell("cordon session list --json", workspace))
    keeper = next(session["pid"] for session in sessions if session["id"] == "small")
    before, quiet = sizes(), switches()
    time.sleep(2)
    woken = switches() - quiet
    shell(f"for _ in $(seq {25 * ROUNDS}); do cordon run --session small -- true; done", workspace)
    return [
        ("Idle session: private memory, wake-ups in 2 s", f"{before[0]} MB, {woken}", "under 10 MB, none"),
        (f"(MB, descriptors, mounts) over {25 * ROUNDS:,} commands", f"{before} to {sizes()}", "no growth"),
    ]


def real_work(workspace: Path) -> tuple[str, str, str]:
    """Many short processes and small files, which is where a sandbox costs most."""
    for number in range(60):
        body = "".join(f'int f{number}_{n}(int x) {{ return printf("%d", x * {n}); }}\n' for n in range(40))
        (workspace / f"unit{number}.c").write_text("#include <stdio.h>\n#include <stdlib.h>\n" + body)
    build = ["sh", "-c", "for unit in *.c; do cc -O1 -c $unit || exit; done"]
    took = medians({"native": (workspace, build), "inside": (workspace, ["cordon", "run", "--", *build])}, 7)
    figure = f"{took['inside'] / took['native'] - 1:+.1%} on {took['native'] / 1000:.1f} s"
    return ("Compiling 60 C files", figure, "within 2%")


def measure(top: Path) -> None:
    small, large = repository(top / "small", 5), repository(top / "large", 5000)
    time.sleep(0.1)
    run = ["cordon", "run"]
    took = medians(
        {
            "bwrap": (small, ["bwrap", *PLAIN, "--bind", str(small), str(small), "true"]),
            "same": (small, ["bwrap", *same_mounts(small), "true"]),
            "run": (small, [*run, "--", "true"]),
            "script": (small, [*run, "-c", "echo hello"]),
            "large": (large, [*run, "--", "true"]),
            "session": (small, [*run, "--session", "small", "--", "true"]),
            "large session": (large, [*run, "--session", "large", "--", "true"]),
            "true": (small, ["true"]),
        },
        ROUNDS,
    )

    def beside(name: str, peer: str = "bwrap") -> str:
        return f"{took[name]:.2f} ms, {took[name] / took[peer]:.2f} times its {took[peer]:.2f} ms"

    rows = [
        ("`true` with no sandbox", f"{took['true']:.2f} ms", ""),
        ("`run -- true`, beside bubblewrap", beside("run"), "1.25 times"),
        ("The same, beside bubblewrap with Cordon's mounts", beside("run", "same"), "1 times"),
        ("`run -c 'echo hello'`", f"{took['script']:.2f} ms", ""),
        ("`run -- true` in 100,000 files", f"{took['large'] - took['run']:.1f} ms more", "15 ms more"),
        ("`run --session S -- true`, beside bubblewrap", beside("session"), "0.5 times"),
        ("The same in 100,000 files", beside("large session"), "0.5 times"),
    ]
    if "--quick" not in sys.argv:
        rows += long_session(small)
        rows.append(
            ("Private memory while 2 GB of output passes", f"{memory_under_output(small):.1f} MB", "under 10 MB")
        )
        rows.append(real_work(small))
    print("| Measure | Figure | Target |\n|---|---|---|")
    for row in rows:
        print("| " + " | ".join(row) + " |")


def main() -> None:
    with tempfile.TemporaryDirectory(dir="/var/tmp") as name:
        top = Path(name)
        for folder in ("bin", "home"):
            (top / folder).mkdir()
        shutil.copy(os.environ["CORDON_BIN"], top / "bin/cordon")
        (top / "home/.gitconfig").write_text("[user]\n\tname = Bench\n\temail = bench@example.com\n")
        os.environ.clear()
        os.environ.update(HOME=str(top / "home"), PATH=f"{top}/bin:/usr/local/bin:/usr/bin:/bin", LANG="C.UTF-8")
        if child := os.fork():
            sys.exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
        if os.geteuid() == 0 and "--root" not in sys.argv:
            subprocess.run(["chown", "-R", f"{UNPRIVILEGED}:{UNPRIVILEGED}", top], check=True)
            os.setgroups([])
            os.setgid(UNPRIVILEGED)
            os.setuid(UNPRIVILEGED)
        try:
            measure(top)
        finally:
            shell("cordon session stop --all", top)


if __name__ == "__main__":
    main()
