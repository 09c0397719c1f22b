"""Runs commands and code in Cordon's sandbox, and redacts and restores text."""

from .command import CompletedProcess, redact, run
from .errors import CordonError, Refused
from .options import Options
from .session import Decision, Result, Session, restore

__all__ = [
    "CompletedProcess",
    "CordonError",
    "Decision",
    "Options",
    "Refused",
    "Result",
    "Session",
    "redact",
    "restore",
    "run",
]
