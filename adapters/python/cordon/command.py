"""Calls that are one run of the binary."""

import json
import os
import subprocess
from collections.abc import Mapping, Sequence
from typing import IO, Any, TypedDict, Unpack

from .errors import CordonError, Refused
from .options import Level, Options, StrPath, binary, flags

_REFUSED = 126
Stream = int | IO[Any] | None


class CompletedProcess(subprocess.CompletedProcess[Any]):
    """With `report`: the run's findings by category, resource use and notes, as `--report` gives them."""

    report: dict[str, Any]


class Launch(TypedDict, total=False):
    """As for `subprocess.run`, except that a shell is bash."""

    shell: bool
    check: bool
    timeout: float | None
    input: str | bytes | None
    stdin: Stream
    stdout: Stream
    stderr: Stream
    capture_output: bool
    text: bool
    encoding: str | None
    errors: str | None
    cwd: StrPath | None
    env: Mapping[str, str] | None


class RunArguments(Launch, Options, total=False):
    session: str


def run(args: StrPath | Sequence[StrPath], **arguments: Unpack[RunArguments]) -> CompletedProcess:
    """Like `subprocess.run`, in the sandbox and with the output redacted. Raises `Refused` if the rules forbid it."""
    options: Any = dict(arguments)
    launch: Any = {name: options.pop(name) for name in Launch.__annotations__ if name in options}
    session = options.pop("session", None)
    return run_with(flags(options) + ([f"--session={session}"] if session else []), args, launch)


def run_with(policy: list[str], args: StrPath | Sequence[StrPath], launch: Launch) -> CompletedProcess:
    if unknown := launch.keys() - Launch.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {unknown.pop()!r}")
    rest: dict[str, Any] = dict(launch)
    shell, check, timeout = (rest.pop(name, None) for name in ("shell", "check", "timeout"))
    words = [args] if isinstance(args, str | os.PathLike) else list(args)
    if timeout is not None:
        policy = [*policy, f"--timeout={max(1, round(timeout * 1000))}ms"]
    if rest.get("env") is not None:
        # The binary must still find the user's configuration and state.
        rest["env"] = {name: os.environ[name] for name in _own_variables()} | dict(rest["env"])
    # An exit status could be the command's own, so only the report says that Cordon refused or failed.
    with open(os.memfd_create("report"), "rb") as file:
        command = [binary(), "run", *policy, f"--report=/dev/fd/{file.fileno()}", "--"]
        done = subprocess.run([*command, *(["bash", "-c"] if shell else []), *words], pass_fds=[file.fileno()], **rest)
        written = file.read()
    if not written:
        raise CordonError(_said(done.stderr) or f"cordon ended with status {done.returncode} and no report")
    result = CompletedProcess(args, done.returncode, done.stdout, done.stderr)
    result.report = json.loads(written)
    if error := result.report["error"]:
        raise (Refused if done.returncode == _REFUSED else CordonError)(error)
    if result.report["limit"] == "timeout":
        raise subprocess.TimeoutExpired(args, timeout or result.report["wallSeconds"], done.stdout, done.stderr)
    if check:
        result.check_returncode()
    return result


def redact(text: str, *, level: Level | None = None, session: str | None = None) -> str:
    """Replaces findings with placeholders. With a `session`, personal data can be restored."""
    return filtered("redact", text, level=level, session=session)


def filtered(command: str, text: str, **options: str | None) -> str:
    words = [f"--{name}={value}" for name, value in options.items() if value is not None]
    done = subprocess.run([binary(), command, *words], input=text.encode(errors="surrogatepass"), capture_output=True)
    if done.returncode != 0:
        raise CordonError(_said(done.stderr) or f"cordon ended with status {done.returncode}")
    return done.stdout.decode(errors="surrogatepass")


def _own_variables() -> list[str]:
    return [
        name for name in os.environ if name in ("HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME") or name[:7] == "CORDON_"
    ]


def _said(stderr: str | bytes | None) -> str:
    return (stderr.decode(errors="replace") if isinstance(stderr, bytes) else stderr or "").strip()
