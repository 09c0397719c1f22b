"""The `cordon serve` process of one session."""

import contextlib
import json
import os
import signal
import subprocess
import threading
import warnings
from typing import Any

from .errors import CordonError
from .options import binary

_PROTOCOL = 1


class Server:
    """Starts on demand, also after it has died. Threads take turns."""

    def __init__(self, flags: list[str]) -> None:
        self.flags = flags
        self._folder = os.getcwd()
        self._process: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()

    def start(self) -> str:
        """Returns the workspace."""
        command = [binary(), "serve", *self.flags]
        pipe = subprocess.PIPE
        self._process = subprocess.Popen(command, stdin=pipe, stdout=pipe, cwd=self._folder, start_new_session=True)
        greeting = self._exchange(b"")
        if greeting.get("protocol") != _PROTOCOL:
            self.close()
            raise CordonError(greeting.get("error", "the package and the binary are of different versions"))
        return str(greeting["workspace"])

    def ask(self, op: str, **fields: object) -> dict[str, Any]:
        line = json.dumps({"op": op, **fields}, ensure_ascii=False, allow_nan=False).encode(errors="replace") + b"\n"
        with self._lock:
            if self._process is None:
                self.start()
            answer = self._exchange(line)
        for note in answer.pop("notes", ()):
            warnings.warn(f"cordon: {note}", stacklevel=3)
        if "error" in answer:
            raise CordonError(answer["error"])
        return answer

    def close(self) -> None:
        process, self._process = self._process, None
        if process:
            with contextlib.suppress(BrokenPipeError), process:
                pass

    def _exchange(self, line: bytes) -> dict[str, Any]:
        process = self._process
        assert process and process.stdin and process.stdout
        try:
            process.stdin.write(line)
            process.stdin.flush()
            return dict(json.loads(process.stdout.readline()))
        except BaseException as error:
            # After an interrupt, the next answer would be to this request.
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            self.close()
            if isinstance(error, OSError | ValueError):
                raise CordonError("`cordon serve` ended without answering") from None
            raise
