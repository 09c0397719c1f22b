"""The user's rules, rule files, approvals, pauses and modes."""

import json
import re

import pytest
from harness import noise, ok, token
from test_rules_baseline import TABLES, answer, check, shell

ALLOWED = ("allow", None)


def rules(*entries, **settings):
    return json.dumps({"rules": list(entries), **settings})


def rule(name, action, priority=0, **match):
    return {"id": name, "action": action, "priority": priority, "match": match}


def decisions(box):
    lines = [line for path in sorted((box.state / "audit").glob("*.jsonl")) for line in path.read_text().splitlines()]
    records = [json.loads(line) for line in lines]
    return [(it["action"], it.get("rule_id"), it["outcome"]) for it in records if it["event"] == "decision"]


def test_a_project_rule_file(user):
    file = user.write(user.home / "rules.yaml", (TABLES / "project.yaml").read_text())
    user.config(f"policy: {{rulesFile: {file}}}")
    user.write(".env", "A=1\n")
    (user.ws / ".env.sample").symlink_to(".env")
    assert shell(user, "cat .env.example") == ("allow", "templates")
    for command in ("cat .env.example .env", "cat .env.example; cat .env.local", "cat .env.sample", "ls ~/.ssh"):
        assert shell(user, command) == ("deny", "credentials"), command
    for command in ("env", "timeout 1 printenv HOME", "env -0 | sort"):
        assert shell(user, command) == ("deny", "no-dump"), command
    for command in ("env FOO=1 make", "echo .env >> .gitignore", "grep -r .env docs", "jq .a.key x.json"):
        assert shell(user, command) == ALLOWED, command
    reason = check(user, "read", {"path": "deep/talk.key"})["reason"]
    assert reason == "refused by rule `credentials` (paths: **/*.key): 凭据文件不可读"
    call = {"command": "cat reports/a.csv", "description": "Read the report"}
    assert answer(user, "Bash", call) == ("deny", "every-key")
    for change in ({"description": "x"}, {"command": "head reports/a.csv"}, {"command": "cat reports/a.txt b.txt"}):
        assert answer(user, "Bash", call | change) == ALLOWED, change


@pytest.mark.parametrize(
    ("match", "hits", "misses"),
    [
        ({"tools": "web_*"}, [("WebFetch", {}), ("web_search", {})], [("read", {})]),
        ({"tools": "bash"}, [("exec_command", {"cmd": "ls"})], [("mcp__x__bash2", {})]),
        ({"params": {"query": "DROP *"}}, [("sql", {"a": [{"query": "DROP a/b"}]})], [("sql", {"x": "DROP a"})]),
        ({"params": {"force": True, "n": 3}}, [("t", {"force": True, "n": 3})], [("t", {"force": False, "n": 3})]),
        (
            {"params": {"file_path": "data/*"}},
            [("read", {"file_path": "src/../data/a"})],
            [("read", {"path": "data/a"})],
        ),
        ({"paths": "data/**"}, ["ls data/", "cd data; wc a", "tool --in=data/a"], ["cat src/data/a", "echo data/a"]),
        ({"paths": "*.sqlite"}, ["sqlite3 db/a.sqlite", "git add a.sqlite"], ["git commit -m a.sqlite"]),
        ({"paths": ["~/notes", "/srv/*/x"]}, ["cat ~/notes/a", "cat /srv/a/x/y"], ["cat notes/a", "cat /srv/x"]),
        (
            {"argv": {"command": "git", "args": ["push", "{-f,--force}"]}},
            ["git push -f", "cd a && /usr/bin/git -C b push origin --force"],
            ["git push", "git commit -m 'push --force'", "git add -f a; git push"],
        ),
        ({"argv": {"command": "sudo"}}, ["nice sudo ls"], ["echo sudo"]),
        ({"argv": {"pipeline": "pg_dump * | *"}}, ["'pg_dump' a/b | gzip"], ["pg_dump a > b"]),
        (
            {"domains": "*.example.com"},
            [
                ("web_fetch", {"url": "HTTPS://A.b.Example.com./x"}),
                "curl a.example.com",
                "git clone me@a.example.com:r",
            ],
            [
                ("web_fetch", {"url": "https://a.example.com.evil.test"}),
                "curl badexample.com",
                "echo http://a.example.com",
            ],
        ),
        ({"schemes": "http", "ports": [80, 81]}, ["curl http://a.test"], ["curl https://a.test:80 http://a.test:82"]),
        ({"tools": "*", "when": {"platform": "darwin"}}, [], ["ls"]),
        ({}, [], ["ls", ("read", {"path": "a"})]),
    ],
)
def test_each_condition(user, match, hits, misses):
    user.config(rules(rule("r", "deny", **match)))
    for call in hits + misses:
        got = shell(user, call) if isinstance(call, str) else answer(user, *call)
        assert got == (("deny", "r") if call in hits else ALLOWED), call


def test_agents(user):
    user.config(rules(rule("r", "deny", agents="subagent")))
    assert [shell(user, "ls", agent=agent)[0] for agent in (None, "main", "reviewer")] == ["allow", "allow", "deny"]


def test_priority_then_order_then_the_baseline(user):
    git = {"command": "git"}
    off = rule("off", "deny", 9, argv=git) | {"enabled": False}
    sudo = rule("mine", "allow", argv={"command": "sudo"})
    user.config(
        rules(rule("low", "deny", argv=git), rule("a", "ask", 1, argv=git), rule("b", "deny", 1, argv=git), off, sudo)
    )
    assert shell(user, "git log") == ("ask", "a")
    assert shell(user, "sudo ls") == ("allow", "mine")
    assert shell(user, "sudo rm -rf /") == ("deny", "delete-system")


def test_the_baseline_can_be_turned_off_in_part_or_whole_but_not_by_the_workspace(user):
    off = rules({"id": "elevation", "action": "deny", "enabled": False})
    user.write(".cordon.yaml", off[:-1] + ', "policy": {"builtin": false}}')
    assert shell(user, "sudo ls")[0] == "ask"
    (user.ws / ".cordon.yaml").unlink()
    user.config(off)
    assert (shell(user, "sudo ls"), shell(user, "reboot")[0]) == (ALLOWED, "deny")
    user.config("policy: {builtin: false}")
    assert shell(user, "reboot") == ALLOWED


def test_an_allow_list_lets_nothing_ride_along(user):
    allowed = [rule("git", "allow", argv={"command": "git"}), rule("make", "allow", params={"command": "make *"})]
    user.config(rules(*allowed, rule("src", "allow", tools="read", paths="src/**"), defaultDecision="deny"))
    (user.mkdir("src") / "link").symlink_to("/etc/passwd")
    for command in ("git status", "cd src && timeout 5 /usr/bin/git log", "bash -c 'git diff'", "make -C a/b"):
        assert shell(user, command)[0] == "allow", command
    for command in ("git log; id", "git log $(id)", "./git", "make a; id", "x=id; false && x=git; $x"):
        assert shell(user, command) == ("deny", "defaultDecision"), command
    paths = ("src/a.rs", "src/../a.rs", "src/link")
    assert [answer(user, "read", {"path": path})[0] for path in paths] == ["allow", "deny", "deny"]


@pytest.mark.parametrize("file", [".cordon.yaml", ".dsh/rules.yaml"])
def test_a_workspace_can_only_tighten_until_it_is_trusted(user, file):
    user.config(rules(rule("mine", "deny", argv={"command": "nc"}), policy={"rulesFile": ".dsh/rules.yaml"}))
    assert shell(user, "ls") == ALLOWED
    soft = rule("soft", "ask", 9, argv={"command": ["nc", "rm", "git"]})
    user.write(file, rules(rule("open", "allow", 9, argv={"command": "sudo"}), soft))
    got = [shell(user, command) for command in ("sudo ls", "nc", "rm -rf /", "git log")]
    assert got == [("ask", "elevation"), ("deny", "mine"), ("deny", "delete-system"), ("ask", "soft")]
    assert "cordon trust" in user.cordon("status").stderr
    ok(user.cordon("trust"))
    assert shell(user, "sudo ls") == ("allow", "open")
    user.write(file, (user.ws / file).read_text() + "\n")
    assert shell(user, "sudo ls") == ("ask", "elevation")


def test_a_workspace_cannot_have_another_file_read_as_rules(user):
    user.write(user.home / "private.yaml", "canary-key: 1\n")
    (user.ws / "rules.yaml").symlink_to(user.home / "private.yaml")
    user.write(".cordon.yaml", "policy: {rulesFile: rules.yaml}")
    result = user.cordon("check", input='{"tool": "read"}')
    assert result.returncode == 125 and "canary" not in result.stderr


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("rules:\n  - id: a\n    action: deny\n    match: {path: [a]}\n", r"rules.yaml:4: .*did you mean `paths`"),
        ("rules:\n  - id: a\n    action: block\n", r"rules.yaml:3: .*allow, ask, deny"),
        ("rules:\n  - id: a\n    action: deny\n    match:\n      paths: ['a[']\n", r"rules.yaml:5: bad pattern"),
        ("rules:\n  - action: deny\n", r"rules.yaml:2: .*`id`"),
        ("rules:\n  - id: a\n    action: deny\n    priority: '9'\n", r"rules.yaml:4: .*whole number"),
        ("rules: [\n", r"rules.yaml:\d: "),
    ],
)
def test_an_invalid_rule_file_stops_with_file_and_line(user, text, message):
    user.config("policy: {rulesFile: rules.yaml}")
    user.write("rules.yaml", text)
    result = user.cordon("check", input='{"tool": "read"}')
    assert (result.returncode, result.stdout) == (125, "")
    assert re.search(message, result.stderr), result.stderr


@pytest.mark.parametrize("file", ["rules.yaml", ".cordon.yaml"])
def test_a_rule_file_as_windows_saves_it_and_as_it_changes(user, file):
    user.config("policy: {rulesFile: rules.yaml}")
    text = "\ufeff# Rules\r\n\r\nrules:\r\n  - id: r\r\n    action: deny\r\n    match:\r\n      argv: {command: aa}\r\n"
    text += "# Long enough for the parsed form to be kept.\r\n" * 50
    for name in ("aa", "aa", "bb"):
        user.write(file, text.replace("aa", name))
        assert [shell(user, it)[0] == "deny" for it in ("aa", "bb")] == [name == "aa", name == "bb"]


def test_monitor_mode_and_a_rule_on_trial_only_record(user):
    user.config(rules(rule("trial", "deny", argv={"command": "*"}) | {"enforce": False}))
    assert (shell(user, "ls"), shell(user, "reboot")) == (ALLOWED, ("deny", "power"))
    user.config("mode: monitor")
    assert shell(user, "cat .env") == ALLOWED
    seen = {("deny", "trial", "observed"), ("deny", "power", "blocked"), ("deny", "credential-path", "observed")}
    assert seen <= set(decisions(user))


def test_workspaces_entries_choose_the_stance(user):
    entries = [{"path": str(user.folder), "policy": "bypass"}, {"path": str(user.ws / "a"), "policy": "enforce"}]
    user.config(json.dumps({"workspaces": entries}))
    assert shell(user, "reboot") == ALLOWED and decisions(user) == []
    assert shell(user, "reboot", cwd=str(user.mkdir("a/b")))[0] == "deny"


def test_an_approval_serves_once_for_that_exact_call(user):
    held = check(user, "bash", {"command": "sudo ls \x1b[2K"})
    assert held["approval"] in ok(user.cordon("approve"))
    assert user.cordon("approve", held["approval"], env={"CORDON_SANDBOX": "1"}).returncode == 125
    assert r"| sudo ls \u{1b}[2K" in user.cordon("approve", held["approval"]).stderr
    assert shell(user, "sudo ls")[0] == "ask"
    assert shell(user, "sudo ls \x1b[2K", "--workspace", user.ws, cwd=str(user.mkdir("a")))[0] == "ask"
    assert [shell(user, "sudo ls \x1b[2K")[0] for _ in range(2)] == ["allow", "ask"]
    assert user.cordon("approve", "../keys/master").returncode == 125


def test_locked_rules_cannot_be_approved_away(user):
    user.config(rules(rule("r", "deny", argv={"command": "nc"}), locked=["rules", "mode"]))
    assert "approval" not in check(user, "bash", {"command": "nc"})
    assert user.cordon("pause").returncode == 125


def test_pause_resume_and_status(user):
    def status():
        return json.loads(ok(user.cordon("status", "--json")))

    assert (status()["mode"], status()["workspace"]) == ("enforce", str(user.ws))
    assert user.cordon("pause", env={"CORDON_SANDBOX": "1"}).returncode == 125
    assert user.cordon("pause", "0").returncode == 125
    ok(user.cordon("pause", "5"))
    assert (status()["mode"], status()["pausedMinutes"], shell(user, "reboot")) == ("paused", 5, ALLOWED)
    assert "cordon resume" in ok(user.cordon("status"))
    ok(user.cordon("resume"))
    assert shell(user, "reboot")[0] == "deny"


def approval_in(refused):
    assert refused.returncode == 126, refused.stderr
    return re.search(r"`cordon approve (\w+)`", refused.stderr)[1]


def test_run_refuses_until_the_user_approves(user):
    user.config(rules(rule("r", "ask", argv={"command": "touch"})))
    script = "echo first > made; touch other"
    held = approval_in(user.run(script))
    assert not (user.ws / "made").exists()
    ok(user.cordon("approve", held))
    assert shell(user, script)[0] == "allow"
    ok(user.run(script))
    assert (user.ws / "made").exists() and user.run(script).returncode == 126


def test_approve_outside_runs_the_command_once_unconfined_and_scanned(user):
    user.config(rules(rule("r", "ask", argv={"command": "cat"})))
    canary = user.write(user.folder / "canary", f"seen {token()}\n")
    held = approval_in(user.cordon("run", "--", "cat", canary))
    assert re.fullmatch(r"seen \[SECRET:\w+:\w+\]\n", ok(user.cordon("approve", "--outside", held)))
    assert user.cordon("approve", "--outside", held).returncode == 125
    assert user.cordon("run", "--", "cat", canary).returncode == 126


def test_a_path_denied_to_every_tool_is_hidden_by_the_kernel_too(user):
    denied = [rule("open", "allow", 1, paths="data/open.csv"), rule("all", "deny", paths="*.csv")]
    user.config(rules(*denied, rule("some", "deny", tools="read", paths="*.txt")))
    for name in ("data/open.csv", "data/closed.csv", "data/notes.txt"):
        user.write(name, "canary\n")
    assert user.run("cat data/closed.csv").returncode == 126
    assert sorted(user.run("grep -rl canary data").stdout.split()) == ["data/notes.txt", "data/open.csv"]
    assert "closed" in user.run("grep -rl canary data", "--mode", "monitor").stdout


def test_a_credential_file_that_the_sandbox_shows_is_not_refused(user):
    user.write(".env.example", "PORT=1\n")
    assert ok(user.run("source .env 2>/dev/null || cp .env.example .env; echo done")) == "done\n"
    assert ok(user.run("cat .env")) == "PORT=1\n"
    user.write("tracked/.env", "PORT=2\n")
    ok(user.outside("git init -q && git add tracked && git commit -qm x"))
    assert ok(user.run("cat tracked/.env")) == "PORT=2\n"
    user.write("own/.env", f"PORT=3\nAPI_KEY={noise(24)}\n")
    assert user.run("cat own/.env").returncode == 126
    assert ok(user.run("cat own/.env", "--read", "own/.env")).startswith("PORT=3\nAPI_KEY=[SECRET:")


def test_file_tools_get_the_limits_of_the_sandbox(user):
    ok(user.outside("git init -q"))
    other = user.write(user.folder / "other/notes.txt", "canary\n")
    (user.ws / "dangling").symlink_to(other.with_name("new.txt"))
    for path in (".git/hooks/pre-commit", ".git/config", ".cordon.yaml", ".claude/settings.json"):
        assert answer(user, "write", {"path": path}) == ("ask", "protected-file"), path
    for path in (str(other), "dangling"):
        assert answer(user, "write", {"path": path}) == ("deny", "write-outside-workspace"), path
    assert answer(user, "read", {"path": str(other)}) == ("ask", "read-outside-workspace")
    assert answer(user, "WebFetch", {"url": other.as_uri()}) == ("ask", "read-outside-workspace")
    ok(user.cordon("allow", "path", other.parent))
    assert answer(user, "read", {"path": str(other)}) == ALLOWED
