"""Configuration layers, trust, grants, and what Cordon says about bad input."""

import pytest
from harness import CANARY, notes, ok


def test_later_layers_win(user):
    user.config("env: {set: {A: user, B: user, C: user}}")
    extra = user.write(user.folder / "extra.yaml", "env: {set: {B: file, C: file}}")
    assert ok(user.run("echo $A $B $C", "--config", extra, "--env", "C=flag")) == "user file flag\n"


def test_a_workspaces_file_only_tightens_until_that_content_is_trusted(user):
    other = user.write(user.folder / "other/file", "let in\n")
    user.write("private.txt", CANARY)
    text = f"paths:\n  read: [{other.parent}]\n  deny: [private.txt]\n"
    user.write(".cordon.yaml", text)
    script = f"cat private.txt {other}"
    untrusted = user.kernel_only().run(script)
    assert untrusted.stdout == "" and "paths.read" in notes(untrusted)[0] and "`cordon trust`" in notes(untrusted)[0]
    ok(user.cordon("trust"))
    assert user.run(script).stdout == "let in\n"
    user.write(".cordon.yaml", text + "# changed\n")
    assert user.run(script).stdout == ""


def test_a_locked_setting_can_only_be_tightened(user):
    user.config("locked: [mode, limits.timeout]\nlimits: {timeout: 1m}")
    for flags in [["--mode", "monitor"], ["--timeout", "2m"]]:
        result = user.run("touch ran", *flags)
        assert result.returncode == 125 and "locks" in result.stderr
    ok(user.run("test ! -e ran", "--timeout", "30s"))


@pytest.mark.parametrize(
    "text",
    ["\ufeffenv:\r\n  set:\r\n    A: b\r\n", "---\n\n# title\nenv:\n\n    set: {A: b}", '{"env": {"set": {"A": "b"}}}'],
)
def test_a_file_reads_the_same_however_it_was_saved(user, text):
    user.config(text)
    assert ok(user.run("echo $A")) == "b\n"


@pytest.mark.parametrize(
    "content, expected",
    [
        ("paths:\n  denny: [a]\n", ["config.yaml:2", "deny"]),
        ("\npaths: {deny: ['a[']}\n", ["config.yaml:2", "a["]),
        ("limits: {timeout: soon}", ["config.yaml:1", "30s"]),
        ("env:\n  set:\n    COLOUR:\n", ["config.yaml:3", "value is missing"]),
        ("mode: enforce".encode("utf-16"), ["config.yaml", "UTF-8"]),
        ("#" * (5 << 20), ["config.yaml", "limit"]),
    ],
    ids=["key", "pattern", "time", "empty", "encoding", "size"],
)
def test_a_bad_config_stops_the_run(user, content, expected):
    user.config(content)
    result = user.run("touch ran")
    assert result.returncode == 125 and all(text in result.stderr for text in expected), result.stderr
    assert not (user.ws / "ran").exists()


@pytest.mark.parametrize(
    "flags, expected",
    [
        (["--timeut", "1"], "--timeout"),
        (["--timeout", "soon"], "30s"),
        (["--workspace", "missing"], "missing"),
        (["--workspace", "/"], "whole machine"),
        (["--read", "missing"], "--read missing"),
        (["--hide", "a["], "a["),
        (["--config", "missing.yaml"], "missing.yaml"),
        (["--report", "missing/report.json"], "--report"),
    ],
)
def test_a_bad_flag_stops_the_run(user, flags, expected):
    result = user.run("touch ran", *flags)
    assert result.returncode == 125 and expected in result.stderr, result.stderr
    assert result.stderr.splitlines() == notes(result) and not (user.ws / "ran").exists()


def test_an_unwritable_state_folder_stops_the_run(user):
    user.mkdir(user.state).chmod(0o500)
    result = user.run("touch ran")
    assert result.returncode == 125 and "CORDON_HOME" in result.stderr and not (user.ws / "ran").exists()


def test_state_is_private(box):
    ok(box.run("true", "--session", "s", umask=0))
    paths = [
        path for path in [box.state, *box.state.rglob("*")] if "home" not in path.relative_to(box.state).parts[:-1]
    ]
    assert [path for path in paths if path.stat().st_mode & 0o077] == []


def test_a_failure_on_something_hidden_gets_one_line_whose_command_lifts_it(bare):
    bare.write("my app/.env", "A=1\n")
    data = bare.write(bare.folder / "data/table.csv", "a,b\n")
    out = bare.mkdir(bare.folder / "out")
    for script in ["""python3 -c 'open("my app/.env")'""", f"cat {data}", f"echo x > {out}/new"]:
        for _ in range(2):
            if (result := bare.run(script)).returncode != 0:
                (line,) = notes(result)
                ok(bare.outside(line.split("`")[-2]))
        ok(bare.run(script))


def test_an_ordinary_failure_gets_no_line(bare):
    bare.write("closed", "", 0o000)
    assert (
        notes(bare.run("cat missing closed /nowhere/x /tmp/y ~/z /etc/none; no-such-program; python3 -c 'import x'"))
        == []
    )


def test_grants_are_listed_kept_per_workspace_and_taken_back(user):
    data = user.write(user.folder / "data", "x")
    ok(user.cordon("allow", "path", data))
    ok(user.cordon("allow", "port", "5432"))
    assert ok(user.cordon("allow")) == f"network.allow: localhost:5432\npaths.read: {data}\n"
    assert ok(user.cordon("allow", cwd=user.mkdir(user.folder / "second"))) == ""
    ok(user.cordon("allow", "path", "--remove", data))
    assert user.run(f"cat {data}").returncode == 1
    for arguments in [["path", "/"], ["path", "/no/such"], ["port", "0"], ["host", "a b"], ["env", "A=b"]]:
        assert user.cordon("allow", *arguments).returncode == 125
    assert list(user.ws.iterdir()) == []


@pytest.mark.parametrize(
    "path, expected",
    [
        (".env", "`cordon allow path .env`"),
        (".git/hooks/pre-commit", "`cordon allow path --write .git/hooks`"),
        (".envrc", "cannot be created"),
        ("README", "can be read and written"),
        ("/usr/bin/env", "read-only"),
        ("~/.ssh", "private one"),
        ("/srv", "outside the workspace"),
    ],
)
def test_explain(user, path, expected):
    user.repository()
    user.write(".env", CANARY)
    assert expected in ok(user.cordon("explain", path))
