"""`cordon scan`."""

import json
import os
import pty
import sys
import threading

import pytest
from harness import REPO, ok, token

# Passes the Luhn check, and belongs to nobody.
CARD = "4532 0151 " + "1283 0366"


def paths(result):
    assert result.returncode == 1, result.stderr
    return [line.split(":")[0] for line in result.stdout.splitlines()]


def test_a_clean_tree_prints_nothing(user):
    user.write("main.py", "print('hello')\n")
    result = user.cordon("scan")
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")


@pytest.mark.parametrize("form", ["text", "json", "sarif"])
def test_no_format_shows_a_value(user, form):
    user.write("notes", f"{token()}\ncard {CARD}\n")
    result = user.cordon("scan", "--format", form)
    assert result.returncode == 1 and "2 findings in 1 of 1 files" in result.stderr
    assert token()[4:12] not in result.stdout and CARD[5:14] not in result.stdout


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_positions_count_lines_and_characters_however_the_file_was_saved(user, encoding, line_end):
    text = f"é {token()}\n" + "filler line\n" * 30_000 + f"密钥: {token(1)} {token(2)}"
    user.write("a b.txt", text.replace("\n", line_end).encode(encoding))
    report = json.loads(user.cordon("scan", "--format", "json").stdout)
    found = [(each["path"], each["line"], each["column"], each["endColumn"]) for each in report["findings"]]
    assert found == [("a b.txt", 1, 3, 43), ("a b.txt", 30_002, 5, 45), ("a b.txt", 30_002, 46, 86)]


def test_sarif_names_its_rules_and_escapes_its_paths(user):
    user.write("src/a b#.txt", f"\n{token()}\n")
    report = json.loads(user.cordon("scan", "--format", "sarif").stdout)
    (run,) = report["runs"]
    (result,) = run["results"]
    assert report["version"] == "2.1.0" and [rule["id"] for rule in run["tool"]["driver"]["rules"]] == [
        result["ruleId"]
    ]
    assert result["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "src/a%20b%23.txt"},
        "region": {"startLine": 2, "startColumn": 1, "endLine": 2, "endColumn": 41},
    }


def test_ignored_files_are_skipped_unless_tracked_named_or_asked_for(user):
    for name in (".hidden", "build/out", "forced.log", "plain.log", "sub/data.bin"):
        user.write(name, f"\0 {token()} \0")
    user.write(".gitignore", "build/\n*.log\n")
    user.write(".ignore", "*\n")
    assert paths(user.cordon("scan")) == [".hidden", "sub/data.bin"]
    ok(user.outside(f"git init -q && git add -f forced.log && echo {token()} > .git/note"))
    assert paths(user.cordon("scan")) == [".hidden", "forced.log", "sub/data.bin"]
    assert paths(user.cordon("scan", "plain.log", "sub", "sub/data.bin")) == ["plain.log", "sub/data.bin"]
    assert len(paths(user.cordon("scan", "--no-ignore"))) == 5


def test_a_gitignore_above_the_project_hides_nothing(user):
    user.write(user.folder / ".gitignore", "*\n")
    user.write("file", token())
    assert paths(user.cordon("scan")) == ["file"]
    ok(user.outside("git init -q"))
    assert paths(user.cordon("scan")) == ["file"]


def test_staged_content_is_scanned_and_not_the_work_tree(user):
    user.write("old", token())
    ok(user.outside("git init -q && git add old"))
    assert paths(user.cordon("scan", "--staged")) == ["old"]
    user.write("sub/staged é", token(1))
    user.write("clean", "fine")
    ok(user.outside("git commit -qm old && git add -A && echo fine > sub/staged*"))
    user.write("clean", token(2))
    assert paths(user.cordon("scan", "--staged")) == ["sub/staged é"]
    assert paths(user.cordon("scan", "--staged", cwd=user.mkdir("elsewhere"))) == ["sub/staged é"]
    ok(user.cordon("scan", "--staged", "clean"))


def test_as_a_git_hook_it_stops_commit_dash_a(user):
    user.write("file", "fine\n")
    ok(user.outside("git init -q && git add file && git commit -qm first"))
    user.write(".git/hooks/pre-commit", "#!/bin/sh\nexec cordon scan --staged\n", 0o755)
    user.write("file", token())
    result = user.outside("git commit -qam second")
    assert result.returncode == 1 and "file:1:1" in result.stderr


def test_the_hook_definition_works_with_pre_commit(make_box):
    box = make_box()
    hooks = box.write(box.folder / "hooks/.pre-commit-hooks.yaml", (REPO / ".pre-commit-hooks.yaml").read_text()).parent
    ok(box.outside("git init -q && git add . && git commit -qm hooks && git tag v1", cwd=hooks))
    box.write(".pre-commit-config.yaml", f"repos: [{{repo: {hooks}, rev: v1, hooks: [{{id: cordon-scan}}]}}]")
    ok(box.outside(f"git init -q && {sys.executable} -m pre_commit install && git add . && git commit -qm clean"))
    box.write("a file", token())
    result = box.outside("git add . && git commit -qm leak")
    assert result.returncode == 1 and "a file:1:1: secret" in result.stderr


def test_staged_outside_a_repository_names_the_cause(user):
    result = user.cordon("scan", "--staged")
    assert result.returncode == 125 and "needs a git repository" in result.stderr


def test_a_repository_cannot_make_the_scan_run_its_code(user):
    user.write("file", "fine")
    ok(user.outside("git init -q && git add file && git config core.fsmonitor 'touch canary #'"))
    ok(user.cordon("scan"))
    ok(user.cordon("scan", "--staged"))
    assert not (user.ws / "canary").exists()
    user.outside("git status")
    assert (user.ws / "canary").exists()


def test_what_cannot_be_read_fails_the_scan_and_the_rest_is_still_reported(user):
    user.write("locked", "x", 0)
    user.mkdir("shut").chmod(0)
    user.write("open", token())
    result = user.cordon("scan", ".", "missing")
    assert result.returncode == 125 and result.stdout.startswith("open:1:1")
    assert all(name in result.stderr for name in ("locked", "shut", "missing"))


def test_links_and_fifos_are_passed_over_and_a_hostile_name_stays_text(user):
    (user.ws / "link").symlink_to(user.write(user.folder / "outside", token()))
    os.mkfifo(user.ws / "fifo")
    user.write("a\x1b[2J\nb", token())
    assert paths(user.cordon("scan")) == ["a\\u{1b}[2J\\nb"]


def test_standard_input_levels_and_the_allowlist(user):
    assert paths(user.cordon("scan", "-", input=f"card {CARD}")) == ["-"]
    ok(user.cordon("scan", "--level", "minimal", "-", input=f"card {CARD}"))
    user.config(f"mode: monitor\nallowlist: {{values: [{token()}]}}")
    assert paths(user.cordon("scan", "-", input=f"{token()} {token(1)}")) == ["-"]


def test_a_terminal_gets_a_progress_bar(user):
    for index in range(40):
        user.write(f"file{index}", "text\n" * 20_000)
    controller, terminal = pty.openpty()
    drawn = []
    reader = threading.Thread(target=lambda: drawn.append(os.read(controller, 65536)), daemon=True)
    reader.start()
    ok(user.cordon("scan", stderr=terminal, env={"TERM": "xterm"}))
    reader.join(10)
    os.close(terminal)
    os.close(controller)
    assert b"/40 files" in drawn[0]
