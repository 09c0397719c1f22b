"""Files in the workspace that the host obeys, and quarantine."""

import os
import shutil
import time
from pathlib import Path

import pytest
from harness import cannot_run, nap, notes, ok, processes_with, wait_until

OBEYED = [
    ".cordon.yaml", ".envrc", ".Rprofile", ".mcp.json", ".claude/settings.json", ".vscode/tasks.json", ".bashrc",
    "sub/.envrc", ".git/config", ".git/hooks/pre-commit", "renv/activate.R",
]  # fmt: skip


def test_obeyed_files_are_readable_and_not_writable(bare):
    bare.repository()
    for name in OBEYED:
        if not (bare.ws / name).exists():
            bare.write(name, "# kept\n")
    ok(bare.run("cat " + " ".join(OBEYED)))
    script = f"for f in {' '.join(OBEYED)}; do echo >> $f && echo wrote; mv $f $f.x && echo moved; done; true"
    assert ok(bare.run(script)) == ""
    assert len(ok(bare.outside(script)).split()) == 2 * len(OBEYED)


@pytest.mark.parametrize(
    "name", [".envrc", ".claude/settings.json", "deep/er/.vscode/tasks.json", ".git/hooks/x", ".RData"]
)
def test_a_created_file_is_quarantined_and_can_be_restored(bare, name):
    bare.repository()
    shutil.rmtree(bare.ws / ".git/hooks")
    result = bare.run(f"mkdir -p $(dirname {name}); echo planted > {name}")
    assert result.returncode == 0 and not (bare.ws / name).exists()
    assert len(notes(result)) == 1 and "`cordon quarantine restore 1`" in notes(result)[0]
    assert ok(bare.cordon("quarantine", "list")).startswith("1  ")
    ok(bare.cordon("quarantine", "restore", "1"))
    assert ok(bare.run(f"cat {name}")) == "planted\n"
    assert ok(bare.cordon("quarantine", "list")) == ""


def test_restoring_over_a_file_keeps_that_file(user):
    ok(user.kernel_only().run("echo first > .envrc"))
    user.write(".envrc", "second\n")
    assert "entry 2" in ok(user.cordon("quarantine", "restore", ".envrc"))
    assert (user.ws / ".envrc").read_text() == "first\n"
    ok(user.cordon("quarantine", "restore", "2"))
    assert (user.ws / ".envrc").read_text() == "second\n"


@pytest.mark.parametrize("trick", ["chmod 555 d", "chmod 111 d", "chmod 0 d/e d", "chmod 0 d/e/.vscode"])
def test_closed_folders_do_not_keep_a_file_from_quarantine(bare, trick):
    ok(bare.run(f"mkdir -p d/e/.vscode; echo x > d/.envrc; echo x > d/e/.vscode/tasks.json; {trick}"))
    assert ok(bare.outside("chmod -R u+rwx d; find d -type f")) == ""


def test_a_file_moved_out_of_a_dependency_is_quarantined(bare):
    bare.write("node_modules/x/.envrc", "old\n")
    assert notes(bare.run("mkdir node_modules/y; echo new > node_modules/y/.envrc")) == []
    ok(bare.run("mv node_modules/x x"))
    assert not (bare.ws / "x/.envrc").exists() and (bare.ws / "node_modules/y/.envrc").exists()


def test_a_planted_link_goes_and_what_it_leads_to_stays(bare):
    bare.write("src/main.c", "int main;\n")
    ok(bare.run("ln -s src/main.c .envrc; ln -s src .vscode"))
    assert os.listdir(bare.ws) == ["src"] and (bare.ws / "src/main.c").exists()


def test_the_target_of_a_dangling_link_cannot_be_supplied(bare):
    ok(bare.outside("ln -s scripts/rc .envrc"))
    ok(bare.run("mkdir scripts; echo planted > scripts/rc"))
    assert not (bare.ws / "scripts/rc").exists()


def test_quarantine_happens_at_the_next_start_after_a_crash(bare):
    bare.repository()
    sleep = nap()
    running = bare.start(bare.binary, "run", "-c", f"echo planted > .envrc; {sleep}")
    wait_until((bare.ws / ".envrc").exists)
    ok(bare.outside("git config core.pager less"))
    running.kill()
    wait_until(lambda: not processes_with(sleep))
    time.sleep(0.3)
    result = bare.run("true")
    assert len(notes(result)) == 1 and not (bare.ws / ".envrc").exists()
    assert ok(bare.outside("git config core.pager")) == "less\n"
    assert notes(bare.run("true")) == []


def test_quarantine_works_across_file_systems(bare):
    state = Path(f"/dev/shm/{bare.folder.name}")
    if state.parent.stat().st_dev == bare.ws.stat().st_dev:
        cannot_run("/dev/shm is not a file system of its own")
    try:
        env = {"CORDON_HOME": str(state)}
        ok(bare.run("mkdir -p .claude/a; echo x > .claude/a/b; ln -s b .claude/a/c", env=env))
        assert os.listdir(bare.ws) == []
        ok(bare.cordon("quarantine", "restore", "1", env=env))
        assert (bare.ws / ".claude/a/c").read_text() == "x\n"
    finally:
        shutil.rmtree(state, ignore_errors=True)


def test_what_the_user_makes_between_runs_is_left_alone(bare):
    ok(bare.run("true"))
    bare.write(".envrc", "mine\n")
    result = bare.run("cat .envrc")
    assert (result.stdout, result.stderr) == ("mine\n", "")


def test_a_write_grant_lifts_the_protection(bare):
    bare.write(".vscode/settings.json", "{}")
    hint = notes(bare.run("echo x > .vscode/settings.json"))
    assert len(hint) == 1 and "`cordon allow path --write .vscode`" in hint[0]
    ok(bare.cordon("allow", "path", "--write", ".vscode", ".envrc"))
    assert notes(bare.run("echo x > .vscode/settings.json; echo y > .envrc")) == []
    assert (bare.ws / ".envrc").exists() and (bare.ws / ".vscode/settings.json").read_text() == "x\n"


def test_the_users_own_read_only_patterns(box):
    box.kernel_only("paths: {readOnly: ['*.lock']}")
    box.write("sub/Cargo.lock", "")
    box.denied("echo x >> sub/Cargo.lock")
