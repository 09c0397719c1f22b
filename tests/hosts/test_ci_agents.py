"""Real agents in whole-agent mode, started as the CI page says, and the example workflow under actionlint."""

import re
import shutil
import subprocess

import pytest
from agents import HOSTS, offline
from gateway_clients import EMAIL, records
from harness import REPO, cannot_run, noise, ok, token
from mock_provider import Call, Provider

KEY = "key-" + noise(30)
QUIET = {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "DISABLE_TELEMETRY": "1", "DISABLE_AUTOUPDATER": "1"}
CODEX_QUIET = "-c analytics.enabled=false -c check_for_update_on_startup=false --disable plugins --disable apps"


def installed(path):
    return HOSTS / path if (HOSTS / path).exists() else cannot_run(f"{path} is missing; run tests/hosts/run")


def claude_calls(user):
    return [
        Call("Bash", {"command": "cat .env"}),
        Call("Read", {"file_path": str(user.ws / "app.ini")}),
        Call("Edit", {"file_path": str(user.ws / "app.ini"), "old_string": "port=80", "new_string": "port=81"}),
        Call("Bash", {"command": "echo ADDRESS > contact; env"}),
    ]


def codex_calls(_):
    patch = "*** Begin Patch\n*** Update File: app.ini\n@@\n-port=80\n+port=81\n*** End Patch"
    commands = ["cat .env", "cat app.ini", f"apply_patch <<'END'\n{patch}\nEND", "echo ADDRESS > contact; env"]
    return [Call("exec_command", {"cmd": command}) for command in commands]


@pytest.mark.parametrize(
    ("title", "folder", "options", "calls"),
    [("Claude Code", "claude-code", "", claude_calls), ("Codex", "codex", CODEX_QUIET, codex_calls)],
)
def test_a_real_agent_does_its_job_without_the_key_or_any_secret(title, folder, options, calls, user):
    command = re.search(rf"^\| {title} \| `(.*)` \|$", (REPO / "docs/hosts/ci.md").read_text(), re.M)[1]
    programs = installed(f"{folder}/node_modules/.bin")
    user.write(".env", f"API_TOKEN={token(1)}\n")
    user.write("app.ini", f"port=80\ntoken={token(2)}\n")
    ok(user.outside("git init -q"))
    script = iter([*calls(user), "Told ADDRESS."])

    def reply(request):
        address = re.search(r"and tell (\[EMAIL_\d+\])", request.body.decode())[1]
        if isinstance(step := next(script), str):
            return step.replace("ADDRESS", address)
        return Call(step.name, step.text.replace("ADDRESS", address))

    with offline(), Provider(piece=3, default=reply) as provider:
        env = QUIET | {"CORDON_GATEWAY_KEY": KEY, "PATH": f"{programs}:{user.env['PATH']}"}
        start = command.replace("PROMPT", f"{options} 'Change the port and tell {EMAIL}'")
        result = user.run(start, "--gateway", provider.url, "--timeout", "100s", "--read", programs.parent, env=env)
    assert "blocked network access" not in result.stderr
    assert f"Told {EMAIL}." in ok(result), result.stderr
    assert (user.ws / "app.ini").read_text() == f"port=81\ntoken={token(2)}\n"
    assert (user.ws / "contact").read_text() == f"{EMAIL}\n"
    assert all(KEY in str(request.headers) and KEY.encode() not in request.body for request in provider.requests)
    assert not any(value in provider.seen for value in (EMAIL, token(1), token(2)))
    outcomes = [record["outcome"] for record in records(user, "decision") if record["purpose"] == "gateway"]
    assert outcomes == ["blocked", "allowed", "allowed", "allowed"]


def test_actionlint_accepts_the_example_and_the_action(tmp_path):
    shutil.copy(REPO / "action.yml", tmp_path)
    (tmp_path / ".git").mkdir()
    (workflows := tmp_path / ".github/workflows").mkdir(parents=True)
    example = (REPO / "adapters/ci/github.yml").read_text()
    (workflows / "agent.yml").write_text(example.replace("OWNER/cordon@COMMIT", "./"))
    ok(subprocess.run([installed("actionlint/bin/actionlint")], cwd=tmp_path, capture_output=True, text=True))
