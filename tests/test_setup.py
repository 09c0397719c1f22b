"""`cordon setup claude-code` and `cordon hook`, as far as they need no host. tests/hosts has the rest."""

import json

import pytest
from harness import ok, token

MINE = {
    "model": "opus",
    "env": {"SERVICE_TOKEN": token()},
    "hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": "lint --strict"}]}]},
}


def setup(box, *flags):
    return box.cordon("setup", "claude-code", *flags)


def test_setup_merges_shows_repeats_and_undoes(user):
    real = user.write(
        user.home / "dotfiles/claude.json", "\ufeff" + json.dumps(MINE, indent=2).replace("\n", "\r\n"), 0o640
    )
    file = user.mkdir(user.home / ".claude") / "settings.json"
    file.symlink_to(real)
    before = real.read_bytes()
    assert "+ env.CLAUDE_CODE_SHELL_PREFIX" in ok(setup(user, "--dry-run")) and real.read_bytes() == before
    shown = ok(setup(user))
    assert "+ hooks.PreToolUse" in shown and "PreToolUse hook: lint" in shown and token() not in shown
    merged = json.loads(real.read_text())
    assert merged["env"]["CLAUDE_CODE_SHELL_PREFIX"] == f"{user.binary}-sh"
    assert merged["hooks"]["PreToolUse"][0] == MINE["hooks"]["PreToolUse"][0]
    assert "Nothing needs to change" in ok(setup(user))
    assert "- env.CLAUDE_CODE_DISABLE_ATTACHMENTS" in ok(setup(user, "--keep-attachments"))
    ok(setup(user, "--undo"))
    assert real.read_text() == json.dumps(MINE, indent=2) + "\n"
    assert file.is_symlink() and real.stat().st_mode & 0o777 == 0o640


def test_undo_leaves_no_file_where_there_was_none(user):
    ok(setup(user))
    ok(setup(user, "--undo"))
    assert list((user.home / ".claude").iterdir()) == []


@pytest.mark.parametrize(
    "text", ["{ // mine\n}", "[]", '{"hooks": {"PreToolUse": {}}}', '{"env": {"CLAUDE_CODE_SHELL_PREFIX": "/bin/log"}}']
)
def test_settings_that_cannot_be_merged_are_left_alone(user, text):
    file = user.write(user.home / ".claude/settings.json", text)
    result = setup(user)
    assert result.returncode == 125 and str(file) in result.stderr and file.read_text() == text


def test_setup_proposes_grants_and_makes_none(user):
    user.write("web/package.json", "{}")
    user.write("Cargo.toml", "")
    user.write("compose.yaml", 'services:\n  db:\n    ports:\n      - "127.0.0.1:5433:5432"\n')
    user.write(".mcp.json", json.dumps({"mcpServers": {"gh": {"command": "npx", "env": {"GH_TOKEN": token()}}}}))
    shown = ok(setup(user))
    assert all(f"cordon allow {grant}" in shown for grant in ("host npm", "host crates", "port 5433", "env GH_TOKEN"))
    assert ok(user.cordon("allow")) == "" and token() not in shown
    ok(user.cordon("allow", "host", "npm"))
    assert "host npm" not in ok(setup(user))


def hook(box, event, tool, **fields):
    event = {"hook_event_name": event, "session_id": "s", "cwd": str(box.ws), "tool_name": tool, **fields}
    env = {"CLAUDE_CODE_CHILD_NOTES_DIR": str(box.folder / "temporary/notes")}
    return box.cordon("hook", "claude-code", input=json.dumps(event), env=env)


def test_a_command_is_blocked_when_the_prefix_is_not_in_effect(user):
    result = hook(user, "PreToolUse", "Bash", tool_input={"command": "ls"})
    assert result.returncode == 2 and "CLAUDE_CODE_SHELL_PREFIX" in result.stderr


def test_the_hook_fails_closed(user):
    assert [user.cordon("hook", "codex", input=text).returncode for text in ("", "[]", "{}")] == [2, 2, 2]
    user.config("levles: {}")
    assert hook(user, "PreToolUse", "Read", tool_input={"file_path": "a"}).returncode == 2
    response = {"type": "text", "file": {"content": "canary", "numLines": 1}}
    answer = json.loads(ok(hook(user, "PostToolUse", "Read", tool_response=response)))
    replaced = answer["hookSpecificOutput"]["updatedToolOutput"]
    assert replaced["type"] == "text" and replaced["file"]["content"].startswith("cordon: this result is withheld")


def test_a_link_in_the_scratch_folder_leads_nowhere(user):
    canary = user.write(user.folder / "canary", "x")
    link = user.mkdir(user.folder / "temporary/scratchpad") / "link"
    link.symlink_to(canary)
    assert ok(hook(user, "PreToolUse", "Write", tool_input={"file_path": str(link.with_name("new"))})) == ""
    answer = json.loads(ok(hook(user, "PreToolUse", "Write", tool_input={"file_path": str(link)})))
    assert answer["hookSpecificOutput"]["permissionDecision"] == "deny"


def test_status_says_whether_the_hook_up_is_live(user):
    def hosts():
        return json.loads(ok(user.cordon("status", "--json")))["hosts"]

    assert hosts() == {}
    ok(setup(user))
    assert hosts() == {"claude-code": "live"}
    for text in ('{"disableAllHooks": true}', '{"env": {"CLAUDE_CODE_SHELL_PREFIX": ""}}'):
        project = user.write(".claude/settings.json", text)
        assert str(project) in hosts()["claude-code"]


def test_doctor_says_whether_the_hook_up_is_live(user):
    def line():
        return next(line for line in user.cordon("doctor").stdout.splitlines() if "claude-code" in line)

    ok(setup(user))
    assert line().startswith("ok ")
    project = user.write(".claude/settings.json", '{"disableAllHooks": true}')
    assert not line().startswith("ok ") and str(project) in line()
