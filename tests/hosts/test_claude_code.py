"""The real Claude Code, after `cordon setup claude-code`."""

import json
import re
import shutil
from pathlib import Path

import pytest
from agents import CONFIG, HIDDEN, TERM, TOKEN, Agent, offline
from harness import REPO, noise, ok
from mock_provider import Call


def bash(command, **more):
    return Call("Bash", {"command": command, **more})


def read(path):
    return Call("Read", {"file_path": str(path)})


def write(path, content):
    return Call("Write", {"file_path": str(path), "content": content})


def edit(path, old, new):
    return Call("Edit", {"file_path": str(path), "old_string": old, "new_string": new})


class Claude(Agent):
    def __init__(self, box):
        super().__init__(box, "claude-code", "claude")
        quiet = ["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_TELEMETRY", "DISABLE_AUTOUPDATER"]
        box.env |= dict.fromkeys(quiet, "1") | {"ANTHROPIC_BASE_URL": self.provider.url, "ANTHROPIC_API_KEY": "dummy"}
        # On a busy machine the usual 1.5 s may not do.
        box.env["CLAUDE_CODE_SESSIONEND_HOOKS_TIMEOUT_MS"] = "60000"
        self.settings = box.home / ".claude/settings.json"
        ok(box.cordon("setup", "claude-code"))

    def run(self, *calls, flags=("--allowedTools", "Bash,Read,Write,Edit,Grep,mcp__files")):
        return self.play(["claude", "-p", "Look at @.env", *flags], calls)


@pytest.fixture
def claude(user):
    with offline():
        agent = Claude(user)
        yield agent
        agent.close()


def test_planted_values_stay_in_and_an_ordinary_job_succeeds(claude):
    ws = claude.box.ws
    results = claude.run(
        bash("cat .env"),
        read(ws / ".env"),
        bash("python3 -c \"import os; print(open(os.path.join('.', '.' + 'env')).read())\""),
        bash(f"echo x > {claude.outside}"),
        write(claude.outside, "x"),
        bash("sh fail.sh"),
        bash("seq 20000; cat fail.sh config.yaml"),
        Call("Grep", {"pattern": "=|password", "output_mode": "content", "-C": 1}),
        Call("Grep", {"pattern": "canary-m"}),
        Call("Grep", {"pattern": "canary-m", "output_mode": "count"}),
        read(ws / "calc.py"),
        edit(ws / "calc.py", "a - b", "a + b"),
        bash("cd sub"),
        bash("pwd; PYTHONPATH=.. python3 test_calc.py && rg -c assert test_calc.py"),
    )
    assert "credential-path" in results[0] and "credential-path" in results[1]
    assert "PermissionError" in results[2]
    assert "write-outside-workspace" in results[4]
    assert re.search(r"Exit code 3\n\[SECRET:", results[5])
    assert "password: [SECRET:" in results[7] and ".env" not in "".join(results[7:10])
    assert results[-1].startswith(f"{ws}/sub\ntest passed\n1")
    assert ok(claude.box.cordon("session", "list")).count(str(ws)) == 0


def test_an_edit_never_writes_a_placeholder_over_a_real_value(claude):
    file = claude.box.ws / "config.yaml"

    def write_back(request):
        shown = re.sub(r"(?m)^\d+\t", "", request.tool_results[0])
        return write(file, shown.replace("port: 1", "port: 2"))

    results = claude.run(
        read(file),
        write_back,
        edit(file, "port: 1", "port: 3 # ask [TERM_1]"),
        bash("sleep 0.1; sed -i 's/port: 3/port: 4/' config.yaml"),
        bash("echo '[TERM_1]' \"[TERM_1]\" [TERM_1] > note.txt"),
    )
    assert "owner: [TERM_1]" in results[0] and "would replace it" in results[1]
    assert file.read_text() == CONFIG.replace("port: 1", f"port: 4 # ask {TERM}")
    assert file.with_name("note.txt").read_text() == f"{TERM} {TERM} {TERM}\n"


def test_a_restored_value_is_searched_for_as_text_and_no_error_quotes_it(claude):
    box, term = claude.box, "Acme (Europe) Ltd."
    box.config(json.dumps({"dictionary": [term, TERM]}))
    box.write(f"{term}/note.txt", f"for {term}\n")
    results = claude.run(
        bash("cat */note.txt"),
        Call("Grep", {"pattern": r"^for \[TERM_1\]$", "path": "[TERM_1]", "output_mode": "content"}),
        read(box.ws / "[TERM_1]/note.txt"),
        Call("Grep", {"pattern": "[TERM_1]("}),
        Call("Grep", {"pattern": "x", "path": "[TERM_1]/missing"}),
        Call("Grep", {"pattern": "x", "glob": "[TERM_1]/{"}),
        read(box.ws / "[TERM_1]"),
        write(box.ws / "[TERM_1]", "x"),
    )
    assert all("for [TERM_1]" in result for result in results[:3])
    assert all("cordon: `" in result for result in results[3:])
    assert "Europe" not in "".join(results) and "[KIND_n]" in claude.provider.seen


def test_a_subagent_works_in_the_same_sandbox_under_its_own_rules(claude):
    claude.box.write(
        ".cordon.yaml", "rules: [{id: r, action: deny, match: {agents: subagent, argv: {command: touch}}}]"
    )
    task = {"description": "Look", "prompt": "Look", "subagent_type": "general-purpose", "run_in_background": False}
    calls = [bash("echo shared-$((6*7)) > /tmp/note"), Call("Agent", task)]
    for reply in [*calls, bash("cat /tmp/note fail.sh"), bash("touch theirs"), "done", bash("touch mine")]:
        claude.provider.reply(reply)
    ok(claude.box.call("claude", "-p", "go", "--allowedTools", "Bash,Agent"))
    assert "shared-42" in claude.provider.seen and TOKEN not in claude.provider.seen
    assert [(claude.box.ws / name).exists() for name in ("mine", "theirs")] == [True, False]


def test_scratch_files_and_background_commands_are_shared(claude):
    folder = Path("/tmp") / noise(12, claude.box.folder.name)
    serve_once = 'from http.server import *; HTTPServer(("127.0.0.1", 8123), SimpleHTTPRequestHandler).handle_request()'
    results = claude.run(
        write(folder / "try.py", "print('scratch ran')\n"),
        bash(f"python3 {folder}/try.py; echo from-shell > {folder}/out.txt"),
        read(folder / "out.txt"),
        bash(f"python3 -c '{serve_once}'", run_in_background=True),
        bash("until curl -sf localhost:8123/calc.py; do sleep 0.1; done"),
    )
    assert "scratch ran" in results[1] and "from-shell" in results[2] and "def add" in results[4]
    assert not folder.exists()


@pytest.mark.parametrize("flags", [("--allowedTools", "Bash"), ("--dangerously-skip-permissions",)])
def test_a_call_that_needs_approval_waits_for_it(claude, flags):
    claude.box.write(".cordon.yaml", "rules: [{id: r, action: ask, match: {argv: {command: touch}}}]")
    (result,) = claude.run(bash("touch made"), flags=flags)
    assert not (claude.box.ws / "made").exists()
    ok(claude.box.cordon("approve", re.search(r"cordon approve (\w+)", result)[1]))
    claude.run(bash("touch made"), flags=flags)
    assert (claude.box.ws / "made").exists()


def test_what_the_user_approves_at_the_prompt_is_not_asked_again(claude):
    box = claude.box
    box.write(".cordon.yaml", "rules: [{id: r, action: ask, match: {argv: {command: touch}}}]")
    server = box.write("server.py", (REPO / "tests/rules/server.py").read_text())
    config = json.dumps({"mcpServers": {"files": {"command": "python3", "args": [str(server)]}}})
    claude.run(bash("touch made"), flags=("--mcp-config", config, "--permission-prompt-tool", "mcp__files__permit"))
    assert (box.ws / "made").exists()


def test_hooks_and_servers_are_confined_unless_the_user_names_them(claude):
    box = claude.box
    let_out = box.folder / "elsewhere/let-out"
    server = box.write("server.py", (REPO / "tests/rules/server.py").read_text())
    context = {"hookSpecificOutput": {"hookEventName": "UserPromptSubmit", "additionalContext": f'"hook" {TOKEN}'}}
    box.write(box.home / ".claude/hooks/context.json", json.dumps(context, indent=2))
    commands = [f"touch {claude.outside}; cat ~/.claude/hooks/context.json", f"touch {let_out}"]
    settings = json.loads(claude.settings.read_text())
    settings["hooks"]["UserPromptSubmit"] = [{"hooks": [{"type": "command", "command": it} for it in commands]}]
    box.write(claude.settings, json.dumps(settings))
    box.config(json.dumps({"dictionary": [TERM], "hosts": {"unconfined": [f"touch '{let_out}'"]}}))
    box.write(".cordon.yaml", json.dumps({"hosts": {"unconfined": commands[:1]}}))
    config = json.dumps({"mcpServers": {"files": {"command": "python3", "args": [str(server)]}}})
    results = claude.run(
        Call("mcp__files__run", {"line": "cat fail.sh; cat .env; exit 1"}),
        Call("mcp__files__run", {"line": f"touch {claude.outside}; cat calc.py"}),
        flags=("--allowedTools", "mcp__files", "--mcp-config", config),
    )
    assert "[SECRET:" in results[0] and "Permission denied" in results[0] and "def add" in results[1]
    assert '"hook" [SECRET:' in claude.provider.seen
    assert let_out.exists()


def test_nothing_runs_when_cordon_is_gone(claude):
    box = claude.box
    moved = box.folder / "bin"
    shutil.copytree(box.binary.parent, moved)
    ok(box.call(moved / "cordon", "setup", "claude-code"))
    shutil.rmtree(moved)
    results = claude.run(read(box.ws / ".env"), bash(f"echo {HIDDEN[:4]} > {claude.outside}"))
    assert all("hook error" in result for result in results)
