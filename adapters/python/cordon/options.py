"""Finds the binary, and turns keyword arguments into its flags."""

import functools
import importlib.metadata
import os
import shutil
from collections.abc import Sequence
from typing import Literal, TypedDict

from .errors import CordonError

StrPath = str | os.PathLike[str]
Level = Literal["minimal", "balanced", "aggressive"]


class Options(TypedDict, total=False):
    """Each is the flag of `cordon run` with that name. `allow_env` is `--env`."""

    workspace: StrPath
    config: StrPath
    read: Sequence[StrPath]
    write: Sequence[StrPath]
    hide: Sequence[str]
    read_only: bool
    allow_env: Sequence[str]
    allow_host: Sequence[str]
    publish: Sequence[str]
    memory: str
    pids: int
    cpus: float
    level: Level
    mode: Literal["enforce", "monitor"]


_PATHS = {"workspace", "config", "read", "write"}


def flags(options: Options) -> list[str]:
    """Paths start at the current folder as it is now, wherever a command runs later."""
    words = []
    for name, given in options.items():
        if name not in Options.__annotations__:
            raise TypeError(f"unexpected keyword argument {name!r}")
        flag = "--env" if name == "allow_env" else "--" + name.replace("_", "-")
        for value in [given] if isinstance(given, str) or not isinstance(given, Sequence) else given:
            if value is True:
                words.append(flag)
            elif name in _PATHS and isinstance(value, str | os.PathLike):
                words.append(f"{flag}={os.path.abspath(value)}")
            elif value is not None and value is not False:
                words.append(f"{flag}={value}")
    return words


def binary() -> str:
    """`$CORDON_BIN`, else the wheel's own binary, else the one on `PATH`."""
    found = os.environ.get("CORDON_BIN") or _bundled() or shutil.which("cordon")
    if not found or not os.access(found, os.X_OK):
        raise CordonError("cannot find the cordon binary; install the wheel, or set CORDON_BIN to its path")
    return os.path.abspath(found)


@functools.cache
def _bundled() -> str | None:
    try:
        files = importlib.metadata.files("cordon-sandbox") or []
    except importlib.metadata.PackageNotFoundError:
        return None
    return next((str(file.locate()) for file in files if file.name == "cordon"), None)
