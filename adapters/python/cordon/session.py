"""One conversation: a warm sandbox, an interpreter in it, and a vault."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self, TypeVar, Unpack, cast

from .command import CompletedProcess, Launch, filtered, run_with
from .errors import Refused
from .options import Options, StrPath, flags
from .server import Server

Value = TypeVar("Value")
#: `user` is scanned at `levels.input`. In `user` and `file` text, what reads as a placeholder is literal.
Source = Literal["tool", "file", "user", "prompt"]


@dataclass(frozen=True)
class Decision:
    """What the rules say about a tool call. It is true if the call may run."""

    decision: Literal["allow", "deny", "ask"]
    rule: str | None
    #: What to tell the model instead of running the call.
    refusal: str | None

    def __bool__(self) -> bool:
        return self.decision == "allow"


@dataclass(frozen=True)
class Result:
    """What a tool printed, redacted and with Cordon's own lines. As a string, it is ready for a model."""

    output: str
    status: int

    def __str__(self) -> str:
        return f"{self.output.rstrip()}\n[exit status {self.status}]".lstrip() if self.status else self.output


class Session:
    """Its commands share /tmp, servers and placeholders. The workspace and options are fixed when it is made."""

    def __init__(self, id: str | None = None, **options: Unpack[Options]) -> None:
        self.id = id or f"python-{uuid.uuid4()}"
        self._server = Server([f"--session={self.id}", *flags(options)])
        self.workspace = Path(self._server.start())
        self._server.flags = [f"--session={self.id}", *flags({**options, "workspace": self.workspace})]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Ends the sandbox and its processes. The vault is kept until it expires."""
        try:
            self._server.ask("stop")
        finally:
            self._server.close()

    def run(self, args: StrPath | Sequence[StrPath], **launch: Unpack[Launch]) -> CompletedProcess:
        """`cordon.run` in this session."""
        return run_with(self._server.flags, args, launch)

    def bash(self, command: str, *, timeout: float = 120, limit: int = 30_000) -> Result:
        """Run a bash command in the sandbox, and return what it printed."""
        return Result(**self._server.ask("run", command=command, timeout=timeout, limit=limit))

    def python(self, code: str, *, timeout: float = 120, limit: int = 30_000) -> Result:
        """Run Python code in the sandbox, and return what it printed. Variables are kept between calls."""
        return Result(**self._server.ask("eval", language="python", code=code, timeout=timeout, limit=limit))

    def redact(self, value: Value, source: Source = "tool") -> Value:
        """Replaces findings in a string, or in JSON data, which keeps its shape."""
        return cast(Value, _merged(value, self._server.ask("redact", value=value, source=source).get("value", value)))

    def restore(self, text: str) -> str:
        """Puts personal data back, in text for the user."""
        return str(self._server.ask("restore", text=text)["text"])

    def restore_arguments(self, tool: str, arguments: dict[str, Any]) -> dict[str, Any]:
        """Puts back what this tool may get. Raises `Refused` if a placeholder would replace a value in a file."""
        answer = self._server.ask("arguments", tool=tool, arguments=arguments)
        if "refusal" in answer:
            raise Refused(answer["refusal"])
        return dict(_merged(arguments, answer["arguments"]))

    def check(self, tool: str, arguments: dict[str, Any]) -> Decision:
        """Asks the rules about a call to one of your own tools."""
        answer = self._server.ask("check", tool=tool, arguments=arguments)
        return Decision(answer["decision"], answer["rule"], answer["refusal"])


def restore(text: str, *, session: str) -> str:
    """Puts back the personal data behind a session's placeholders, in text for the user."""
    return filtered("restore", text, session=session)


def _merged(old: Any, new: Any) -> Any:
    """Only the strings of `new`, since JSON keeps no tuple, no key that is a number, and no very long integer."""
    if isinstance(new, str) or new is old:
        return new
    if isinstance(old, dict):
        pairs = zip(old.items(), new.items(), strict=True)
        return {name if isinstance(key, str) or "[" in name else key: _merged(a, b) for (key, a), (name, b) in pairs}
    if isinstance(old, list | tuple):
        return (tuple if isinstance(old, tuple) else list)(map(_merged, old, new))
    return old
