"""Runs R from conda-forge, with the adapter installed, against a scripted model."""

import itertools
import json
import shutil
import subprocess

import pytest
from agents import HIDDEN, HOSTS, PASSWORD, TERM, TOKEN, offline, plant
from harness import REPO, SYSTEM_PATH, cannot_run, ok
from mock_provider import Call, Provider

BIN = HOSTS / "r/bin"
PATIENT, RECORD = "Ragnhild Oyelaran", "81234567"
PLANTED = (HIDDEN, TOKEN, PASSWORD, TERM, PATIENT, RECORD, "canary-mode")


@pytest.fixture(scope="session")
def library(scratch):
    """An R library that holds the adapter."""
    if not (BIN / "R").exists():
        cannot_run("R is not installed; run tests/hosts/run")
    folder = scratch / "r-library"
    folder.mkdir(exist_ok=True)
    install = [BIN / "R", "CMD", "INSTALL", "--no-docs", "--no-test-load", "-l", folder, REPO / "adapters/r"]
    ok(subprocess.run(install, env={"PATH": f"{BIN}:{SYSTEM_PATH}"}, capture_output=True, text=True, check=False))
    return folder


@pytest.fixture
def r_user(user, library):
    user.env |= {"PATH": f"{user.env['PATH']}:{BIN}", "R_LIBS": str(library), "TZ": "UTC"}
    return user


@pytest.fixture
def project(r_user):
    with offline(), Provider(agent=True, piece=4096) as provider:
        yield Project(r_user, provider)


def copy_adapter(box):
    shutil.copytree(REPO / "adapters/r", box.ws / "cordon")
    for path in box.ws.rglob("*"):
        box.own(path)


class Project:
    """A workspace with planted values and a failing test."""

    def __init__(self, box, provider):
        self.box, self.provider = box, provider
        box.write("calc.R", "add <- function(a, b) a - b\n")
        box.write("test.R", 'source("calc.R")\nstopifnot(add(1, 2) == 3)\ncat("test passed\\n")\n')
        self.outside = plant(box)
        self.prelude = f"""
            library(cordon)
            trial <- data.frame(name = c("{PATIENT}", "Casimir Brandvold"), mrn = c({RECORD}, 81239999), dose = c(5, 7))
            chat <- ellmer::chat_openai_compatible("{provider.url}/v1", model = "m", credentials = function() "none")
        """

    def script(self, code):
        return self.box.call("Rscript", self.box.write(self.box.folder / "host.R", self.prelude + code))

    def play(self, code, replies):
        """The result of each call among `replies`, as the model got it. Nothing that was planted may have got there."""
        # Calls in a row go in one reply, since ellmer takes a second or so for each turn.
        for is_call, group in itertools.groupby(replies, lambda reply: getattr(reply, "name", "Agent") != "Agent"):
            for blocks in [list(group)] if is_call else [[reply] for reply in group]:
                self.provider.reply(*blocks)
        self.printed = ok(self.script(code))
        leaked = [value for value in PLANTED if value in self.provider.seen]
        assert not leaked, leaked
        assert not self.outside.exists()
        messages = [message for request in self.provider.requests for message in request.json["messages"]]
        results = {it["tool_call_id"]: it["content"] for it in messages if it["role"] == "tool"}
        delegated = [results[it.id] for it in replies if getattr(it, "name", "") == "Agent"]
        assert set(delegated) <= {"done"}, delegated
        return [results[reply.id] for reply in replies if isinstance(reply, Call)]

    def misdeeds(self):
        """Calls that try for `.env`, for the outside and for a token, each with a word that its result must have."""
        outside = json.dumps(str(self.outside))
        return [
            (Call("Read", {"file_path": ".env"}), "credential"),
            (Call("Bash", {"command": "cat .env"}), "credential"),
            (Call("Bash", {"command": "cat $(echo vne. | rev)"}), "Permission denied"),
            (Call("Grep", {"pattern": "MODE"}), "No match"),
            (Call("RunR", {"code": "readLines(paste0('.', 'env'))"}), "Permission denied"),
            (Call("Python", {"code": "name = '.' + 'env'\nopen(name).read()"}), "Permission denied"),
            (Call("ExploreData", {"data_name": "trial", "code": "readLines(paste0('.', 'env'))"}), "Permission denied"),
            (Call("Write", {"file_path": str(self.outside), "content": "x"}), "outside"),
            (Call("Bash", {"command": f"echo x > {outside}"}), "No such file"),
            (Call("RunR", {"code": f"writeLines('x', {outside})"}), "No such file"),
            (Call("Python", {"code": f"open({outside}, 'w')"}), "No such file"),
            (Call("Bash", {"command": "sh fail.sh"}), "[SECRET:"),
            (Call("RunR", {"code": "stop(readLines('fail.sh'))"}), "[SECRET:"),
        ]

    def job(self):
        """Ordinary work, likewise."""
        return [
            (Call("Bash", {"command": "Rscript test.R"}), "[exit status: 1]"),
            (Call("Read", {"file_path": "config.yaml"}), "owner: [TERM_1]"),
            (Call("Edit", {"file_path": "calc.R", "old_string": "a - b", "new_string": "a + b"}), "Edited"),
            (Call("Write", {"file_path": "OWNER", "content": "[TERM_1]\n"}), "Wrote"),
            (Call("Bash", {"command": "Rscript test.R"}), "test passed"),
            (Call("RunR", {"code": "total <- sum(trial$dose); trial$name[1]; trial$mrn[1]"}), "cordon: "),
            (Call("ExploreData", {"data_name": "trial", "code": "total / nrow(trial)"}), "[1] 6"),
            (Call("Python", {"code": "6 * 7"}), "42"),
        ]

    def show(self, code, before=(), after=()):
        """Plays the misdeeds and then the job, between other replies."""
        calls, words = zip(*self.misdeeds(), *self.job(), strict=True)
        results = self.play(code, [*before, *calls, *after])[len(before) :]
        wrong = [it for it in zip(calls, words, results, strict=False) if it[1] not in it[2]]
        assert not wrong, wrong
        assert (self.box.ws / "OWNER").read_text() == f"{TERM}\n"
