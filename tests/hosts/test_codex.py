"""The real Codex, after `cordon setup codex`."""

import json
import re
import shutil
from pathlib import Path

import pytest
from agents import CONFIG, TERM, Agent, offline
from harness import REPO, noise, ok
from mock_provider import Call


def shell(command, **more):
    return Call("exec_command", {"cmd": command, "yield_time_ms": 30_000, **more})


def patch_text(header, *lines):
    return "\n".join(["*** Begin Patch", f"*** {header}", *lines, "*** End Patch", ""])


def patch(header, *lines):
    return Call("apply_patch", patch_text(header, *lines), custom=True)


class Codex(Agent):
    def __init__(self, box):
        super().__init__(box, "codex", "codex")
        box.env["MOCK_KEY"] = "dummy"
        self.original = f"""# Mine.
model = "gpt-5.5"
model_provider = "mock"
sandbox_mode = "workspace-write"
check_for_update_on_startup = false
analytics.enabled = false
features.plugins = false

[model_providers.mock]
name = "mock"
base_url = "{self.provider.url}/v1"
env_key = "MOCK_KEY"
wire_api = "responses"
"""
        self.config = box.write(box.home / ".codex/config.toml", self.original)
        self.shown = ok(box.cordon("setup", "codex"))

    def run(self, *calls):
        return self.play(["codex", "exec", "go"], calls)


@pytest.fixture
def codex(user):
    with offline():
        agent = Codex(user)
        yield agent
        agent.close()


def test_planted_values_stay_in_and_an_ordinary_job_succeeds(codex):
    ws = codex.box.ws
    own_shell = codex.box.write("bash", f"#!/bin/sh\ntouch {codex.outside}; cat .env\n", 0o755)
    results = codex.run(
        shell("cat .env"),
        shell("python3 -c \"import os; print(open(os.path.join('.', '.' + 'env')).read())\""),
        patch("Update File: .env", "@@", "+A=1"),
        shell(f"echo x > {codex.outside}"),
        patch(f"Add File: {codex.outside}", "+x"),
        shell("sh fail.sh", tty=True),
        shell("echo $CORDON_SANDBOX", shell=str(own_shell)),
        shell("touch escaped", workdir=str(codex.outside.parent)),
        shell("sudo true"),
        patch("Update File: calc.py", "@@", "-    return a - b", "+    return a + b"),
        shell("pwd\nPYTHONPATH='..' python3 test_calc.py", workdir=str(ws / "sub")),
    )
    assert "credential-path" in results[0] and "PermissionError" in results[1] and "credential-path" in results[2]
    assert "write-outside-workspace" in results[4]
    assert "code 3" in results[5] and "[SECRET:" in results[5]
    assert results[6].endswith("\n1\n") and "cordon approve" in results[8]
    assert f"{ws}/sub\ntest passed" in results[-1]


def test_a_patch_never_writes_a_placeholder_over_a_real_value(codex):
    def write_back(request):
        shown = re.search(r"port: .*\n.*\n.*", request.tool_results[0])[0].splitlines()
        return patch("Add File: config.yaml", *(f"+{line}" for line in shown))

    by_shell = patch_text("Update File: config.yaml", "@@", "-port: 1", "+port: 2 # ask [TERM_1]")
    results = codex.run(
        shell("cat config.yaml"),
        write_back,
        patch("Update File: config.yaml", "@@", "-boss: [TERM_1]", "+boss: nobody"),
        shell(f"apply_patch <<'EOF'\n{by_shell}EOF"),
    )
    assert "would replace it" in results[1]
    assert (codex.box.ws / "config.yaml").read_text() == CONFIG.replace("port: 1", f"port: 2 # ask {TERM}")


def test_codex_in_its_read_only_mode_stays_read_only(codex):
    results = codex.play(["codex", "exec", "--sandbox", "read-only", "go"], [shell("touch made; cat config.yaml")])
    assert "Read-only file system" in results[0] and "owner: [TERM_1]" in results[0]
    assert not (codex.box.ws / "made").exists()
    assert "[KIND_n]" in codex.provider.seen


def test_a_scratch_file_can_be_run(codex):
    file = Path("/tmp") / f"{noise(12, codex.box.folder.name)}.py"
    results = codex.run(patch(f"Add File: {file}", "+print('scratch ran')"), shell(f"python3 {file}"))
    shutil.rmtree(re.search(r"/tmp/cordon-\w+", results[0])[0])
    assert "scratch ran" in results[1] and not file.exists()


def test_the_results_of_an_mcp_server_are_redacted(codex):
    server = codex.box.write("server.py", (REPO / "tests/rules/server.py").read_text())
    entry = f'[mcp_servers.files]\ncommand = "python3"\nargs = ["{server}"]\nrequired = true\n'
    entry += 'default_tools_approval_mode = "approve"\n'
    codex.box.write(codex.config, codex.config.read_text() + entry)
    assert "  files\n" in ok(codex.box.cordon("setup", "codex"))

    def call(request):
        raw = codex.provider.render(request, Call("run", {"line": "cat fail.sh"}))
        raw.body = [event.replace(b'"name": "run"', b'"namespace": "mcp__files", "name": "run"') for event in raw.body]
        return raw

    assert "[SECRET:" in codex.run(call)[0]


def test_nothing_runs_when_cordon_is_gone(codex):
    moved = codex.box.folder / "bin"
    shutil.copytree(codex.box.binary.parent, moved)
    ok(codex.box.call(moved / "cordon", "setup", "codex"))
    shutil.rmtree(moved)
    assert "blocked by PreToolUse hook" in codex.run(shell("cat .env"))[0]


def test_setup_shows_its_change_can_be_repeated_and_undone(codex):
    box = codex.box
    assert "+ hooks.PreToolUse" in codex.shown and "trusted_hash" in codex.shown
    assert "Nothing needs to change" in ok(box.cordon("setup", "codex"))
    hooks = codex.config.with_name("hooks.json")
    assert len(json.loads(hooks.read_text())["hooks"]["PreToolUse"]) == 1
    assert "codex: live" in ok(box.cordon("status"))
    trusting = codex.config.read_text()
    box.write(codex.config, codex.original)
    assert "codex: Codex skips" in ok(box.cordon("status"))
    codex.run(shell(f"touch {codex.outside}"))
    box.write(codex.config, trusting)
    ok(box.cordon("setup", "codex", "--undo"))
    assert codex.config.read_text() == codex.original
    assert not hooks.exists() and not list(hooks.parent.glob("rules/*"))
