"""Times the rules and the ways in from hosts, as whole processes."""

import json
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

BINARY = Path(os.environ["CORDON_BIN"]).resolve()
ROUNDS = int(os.environ.get("ROUNDS", "200"))
SCRIPT = "cd src && grep -rn TODO . | sort | head -20 > ../todo.txt; git add -A && git commit -m 'List what is left'"
SERVER = Path(__file__).resolve().parent.parent / "tests/rules/server.py"
Action = Callable[[], object]


def rule_file(count: int) -> str:
    matches = [
        'paths: ["**/private{n}/**", "**/*.key{n}"]',
        'tools: [bash]\n      argv:\n        command: [tool{n}]\n        anyArg: ["--force", "**/x{n}"]',
        'domains: ["*.host{n}.example"]\n      schemes: [http]',
        'tools: [read, write]\n      params:\n        file_path: ["**/data{n}/*.csv"]',
    ]
    entry = "  - id: rule-{n}\n    action: deny\n    priority: {n}\n    reason: Ask the user\n    match:\n      "
    return "rules:\n" + "".join(f"{entry}{matches[n % 4]}\n".format(n=n) for n in range(count))


def medians(actions: Sequence[Action], rounds: int = ROUNDS) -> list[float]:
    """In milliseconds. The actions take turns, so that a change in load touches them alike."""
    times: list[list[float]] = [[] for _ in actions]
    for _ in range(rounds + 3):
        for action, taken in zip(actions, times, strict=True):
            start = time.perf_counter()
            action()
            taken.append((time.perf_counter() - start) * 1000)
    return [statistics.median(taken[3:]) for taken in times]


def row(measure: str, figure: str, peer: str = "", target: str = "") -> None:
    print(f"| {measure} | {figure} | {peer} | {target} |", flush=True)


class Bench:
    def __init__(self, folder: Path) -> None:
        self.folder, self.workspace = folder, folder / "workspace"
        (self.workspace / "src").mkdir(parents=True)
        (folder / "home").mkdir()
        self.environment = {"PATH": "/usr/bin:/bin", "HOME": str(folder / "home")}

    def file(self, text: str) -> Path:
        with tempfile.NamedTemporaryFile("w", dir=self.folder, suffix=".yaml", delete=False) as file:
            file.write(text)
        return Path(file.name)

    def process(self, *argv: str | Path, given: object = None, **variables: str) -> Action:
        source, environment = self.file(json.dumps(given)), self.environment | variables

        def run() -> None:
            with source.open() as stdin:
                subprocess.run(
                    argv, stdin=stdin, stdout=subprocess.DEVNULL, cwd=self.workspace, env=environment, check=True
                )

        return run

    def check(self, tool: str, arguments: dict[str, str], *flags: str | Path) -> Action:
        return self.process(BINARY, "check", *flags, given={"tool": tool, "arguments": arguments})

    def rules(self) -> None:
        inline = self.file(rule_file(256))
        in_file, call = self.file(f"policy: {{rulesFile: {inline}}}"), {"command": SCRIPT}
        configurations: list[tuple[str | Path, ...]] = [(), ("--config", in_file), ("--config", inline)]
        floor, *times = medians([self.process("true"), *(self.check("bash", call, *it) for it in configurations)])
        names = ["the baseline alone", "256 rules in a rule file", "256 rules in the configuration"]
        for name, taken in zip(names, times, strict=True):
            row(f"`check`, a five-command script, {name}", f"{taken:.2f} ms", f"`true` {floor:.2f} ms", "2 ms")

        text = 'fn main() { println!("{}", value); } // one line of a file\n' * 17_000
        large = [
            self.check("write", {"path": "big.rs", "content": text}),
            self.check("bash", {"command": f"cat > big.rs <<'EOF'\n{text}EOF"}),
        ]
        for name, taken in zip(["a write tool", "a here-document"], medians(large, 20), strict=True):
            row(f"`check`, 1 MB through {name}", f"{taken:.1f} ms")

        switches = [self.file(f"policy: {{builtin: {switch}}}") for switch in ("true", "false")]
        on, off = medians([self.process(BINARY, "run", "--config", it, "--", "true") for it in switches])
        row("the baseline's share of `run -- true`", f"{(on - off) * 1000:.0f} µs", f"{off:.2f} ms without", "< 100 µs")

    def grow(self) -> None:
        for number in range(50_000):
            folder = self.workspace / f"packages/{number % 60}/{number % 3000}"
            folder.mkdir(parents=True, exist_ok=True)
            (folder / f"{number}.js").touch()
        # The index does not trust a folder that changed a moment ago.
        time.sleep(3)

    def hosts(self, size: str = "") -> None:
        prefix, cwd_file = BINARY.with_name("cordon-sh"), self.folder / "cwd"
        claude = {"CLAUDECODE": "1", "CLAUDE_CODE_SHELL_PREFIX": str(prefix), "CLAUDE_CODE_SESSION_ID": "claude"}

        def hook(host: str, session: str, event: str, tool: str = "", **fields: object) -> Action:
            given = {"hook_event_name": event, "session_id": session, "cwd": str(self.workspace), "tool_name": tool}
            return self.process(BINARY, "hook", host, given=given | fields, **claude)

        def in_turn(*actions: Action) -> Action:
            return lambda: [action() for action in actions]

        command, source = {"command": "true"}, self.workspace / "src/main.rs"
        source.write_text("fn main() {}\n" * 300)
        read, content = {"file_path": str(source)}, {"type": "text", "file": {"content": source.read_text()}}
        calls = {
            "Claude Code, a command: both hooks and the prefix": in_turn(
                hook("claude-code", "claude", "PreToolUse", "Bash", tool_input=command),
                lambda: cwd_file.unlink(missing_ok=True),
                self.process(prefix, f"eval 'true' < /dev/null && pwd -P >| {cwd_file}", **claude),
                hook("claude-code", "claude", "PostToolUse", "Bash", tool_input=command),
            ),
            "Codex, a command: both hooks and the rewritten command": in_turn(
                hook("codex", "codex", "PreToolUse", "Bash", tool_input=command),
                self.process(BINARY, "hook", "codex", "--run", "codex", "true"),
                hook("codex", "codex", "PostToolUse", "Bash", tool_input=command),
            ),
        }
        file_tool = in_turn(
            hook("claude-code", "claude", "PreToolUse", "Read", tool_input=read),
            hook("claude-code", "claude", "PostToolUse", "Read", tool_input=read, tool_response=content),
        )
        try:
            plain = self.process(BINARY, "run", "--session", "plain", "-c", "true")
            bare, reading, *times = medians([plain, file_tool, *calls.values()])
        finally:
            for session in ("claude", "codex"):
                hook("codex", session, "SessionEnd")()
            self.process(BINARY, "session", "stop", "plain")()
        for name, taken in zip(calls, times, strict=True):
            row(name + size, f"+{taken - bare:.2f} ms", f"`run` in a session {bare:.2f} ms", "+5 ms")
        row("Claude Code, reading a file: both hooks" + size, f"+{reading:.2f} ms", "", "+5 ms")

    def mcp(self) -> None:
        (self.workspace / "server.py").write_text(SERVER.read_text())
        params = {"name": "read_file", "arguments": {"path": "src/main.rs"}}
        request = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}).encode() + b"\n"

        def start(*wrapper: str | Path) -> subprocess.Popen[bytes]:
            argv, pipe = [*wrapper, "python3", "server.py"], subprocess.PIPE
            return subprocess.Popen(argv, stdin=pipe, stdout=pipe, cwd=self.workspace, env=self.environment)

        def call(server: subprocess.Popen[bytes]) -> None:
            assert server.stdin and server.stdout
            server.stdin.write(request)
            server.stdin.flush()
            assert b"fn main" in server.stdout.readline()

        with start() as direct, start(BINARY, "mcp", "--") as confined:
            bare, taken = medians([lambda: call(direct), lambda: call(confined)])
        row("`mcp`, reading a file", f"+{taken - bare:.2f} ms", f"the server alone {bare:.2f} ms", "+5 ms")


def main() -> None:
    row("Measure", "Figure", "Peer", "Target")
    row("---", "---", "---", "---")
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        bench = Bench(Path(folder))
        bench.rules()
        bench.hosts()
        bench.mcp()
        bench.grow()
        bench.hosts(", 50,000 files")


if __name__ == "__main__":
    main()
