"""Git works in a sandbox, and nothing that a command writes is run by git outside it."""

import os
import shutil

import pytest
from harness import CANARY, nap, noise, notes, ok, processes_with, token, wait_until

# Each leaves this mark if the host's git runs it.
PAYLOAD = "touch $HOME/ran; false"


def listing(box):
    return ok(box.outside("find . | sort"))


@pytest.mark.parametrize("ignored", [True, False])
def test_git_works_around_hidden_files(bare, ignored):
    bare.repository({"README": "a\n", ".gitignore": ".env\n.ssh\n" if ignored else ""})
    for name in [".env", "odd [dir]/.env", ".ssh/key"]:
        bare.write(name, CANARY)
    script = """set -e; git status --porcelain; echo b >> README; echo c > new; git stash -uq; git stash pop -q
        git add -A; git commit -qm second; git status --porcelain; git show --name-only --format="""
    result = bare.run(script)
    assert (ok(result), result.stderr) == ("README\nnew\n", "")
    assert (bare.ws / ".env").read_text() == CANARY


def test_git_works_around_hidden_files_with_no_exclude_file(bare):
    bare.repository()
    shutil.rmtree(bare.ws / ".git/info")
    bare.write(".env", CANARY)
    assert ok(bare.run("git add -A && git status --porcelain")) == ""


def test_nothing_of_ours_is_in_the_work_tree_during_or_after_a_run(bare):
    bare.repository()
    bare.write(".env", CANARY)
    before, sleep = listing(bare), nap()
    running = bare.start(bare.binary, "run", "-c", f"echo up; {sleep}")
    running.stdout.readline()
    assert listing(bare) == before
    ok(bare.outside("git config user.name Other && git status"))
    running.kill()
    wait_until(lambda: not processes_with(sleep))
    assert listing(bare) == before
    ok(bare.outside("git commit -q --allow-empty -m after"))


def test_a_tracked_credential_is_visible_as_committed_and_no_further(bare):
    value = noise(18, 1)
    committed = f"PORT=1\nAPI_SECRET={value}\n"
    bare.repository({".env": committed, ".aws/config": "[default]\n"})
    out = ok(bare.run("cat .aws/config .env; cut -d= -f2 .env; git stash -q; git add -A"))
    assert out.startswith("[default]\nPORT=1\n") and value not in out
    bare.write(".env", committed + CANARY)
    bare.write(".aws/credentials", CANARY)
    ok(bare.outside("git update-index --assume-unchanged .env"))
    assert CANARY not in bare.run("cat .env .aws/*").stdout
    ok(bare.outside("git update-index --no-assume-unchanged .env"))
    assert ok(bare.run("git add -A; git diff --cached --name-only; git stash -q")) == ""
    assert (bare.ws / ".env").read_text() == committed + CANARY


def test_a_forged_index_entry_does_not_unhide(bare):
    bare.repository()
    bare.write(".env", CANARY)
    ok(bare.run("git update-index --add --cacheinfo 100644,$(git rev-parse HEAD:README),.env"))
    ok(bare.run("git update-index --assume-unchanged .env"))
    assert CANARY not in bare.run("cat .env").stdout


def test_commit_in_a_linked_work_tree(bare):
    bare.repository()
    linked = bare.folder / "linked"
    ok(bare.outside(f"git worktree add -q {linked}"))
    bare.write(".env", CANARY)
    bare.write(linked / ".env", CANARY)
    result = bare.run("echo x > new && git add -A && git commit -qm new && git show --name-only --format=", cwd=linked)
    assert (ok(result), result.stderr) == ("new\n", "")
    for action in [f"echo x > {bare.ws}/.git/hooks/x", "git config a.b c", f"cat {bare.ws}/README", "echo >> .git"]:
        bare.denied(action, cwd=linked)


def test_commit_in_a_submodule(bare):
    bare.repository(at=bare.folder / "library")
    bare.repository()
    ok(bare.outside("git -c protocol.file.allow=always submodule -q add ../library && git commit -qm add"))
    for cwd, prefix in [(bare.ws, "cd library; "), (bare.ws / "library", "")]:
        result = bare.run(prefix + "date +%N > new && git add -A && git commit -qm new", cwd=cwd)
        assert (result.returncode, result.stderr) == (0, "")
        bare.denied(prefix + "echo x >> $(git rev-parse --git-dir)/hooks/x", cwd=cwd)
        bare.denied(prefix + "git config a.b c", cwd=cwd)


def test_a_forged_pointer_grants_nothing(bare):
    other = bare.folder / "other"
    bare.repository({"file": CANARY}, at=other)
    ok(bare.outside(f"git worktree add -q {bare.folder}/linked", cwd=other))
    for target in [other / ".git", other / ".git/worktrees/linked"]:
        bare.write(".git", f"gitdir: {target}\n")
        bare.denied(f"cat {other}/.git/HEAD")


def test_removing_the_git_folder_does_not_widen_the_workspace(bare):
    bare.repository({"outer": CANARY})
    bare.repository(at="inner")
    ok(bare.run("mv .git gone", cwd=bare.ws / "inner"))
    bare.denied("cat ../outer", cwd=bare.ws / "inner")


def test_a_renamed_git_folder_stays_protected(bare):
    bare.repository()
    ok(bare.run("mv .git moved; ! echo x >> moved/config"))
    bare.denied("echo >> moved/config")


PLANTS = {
    "commondir": 'cp -r .git evil; git config -f evil/config core.fsmonitor "$P"; echo ../evil > .git/commondir',
    "nested": 'git init -q n; git -C n commit -q --allow-empty -m x; git add n; git -C n config core.fsmonitor "$P"',
    "replaced": 'mv .git old; cp -r old .git; git config core.fsmonitor "$P"',
    "pointer": 'mv .git old; cp -r old evil; git config -f evil/config core.fsmonitor "$P"; echo "gitdir: evil" > .git',
    "link": 'mv .git old; cp -r old evil; git config -f evil/config core.fsmonitor "$P"; ln -s evil .git',
    "include": 'mv .git old; cp -r old .git; git config include.path ../x; git config -f x core.fsmonitor "$P"',
    "hook": 'mv .git old; cp -r old .git; H=.git/hooks/post-index-change; echo "$P" > $H; chmod +x $H; touch README',
    "closed": 'git init -q n; git -C n commit -q --allow-empty -m x; git add n; git -C n config core.fsmonitor "$P"'
    "; chmod 111 n/.git n",
    "worktree config": 'git config -f .git/config.worktree core.fsmonitor "$P"',
}


@pytest.mark.parametrize("plant", PLANTS)
def test_the_hosts_git_runs_nothing_that_a_command_wrote(make_box, bare, plant):
    control = make_box(bare.uid)
    for box, act in [(bare, bare.run), (control, control.outside)]:
        box.repository()
        ok(box.outside("git config core.repositoryFormatVersion 1; git config extensions.worktreeConfig true"))
        ok(act(PLANTS[plant], env={"P": PAYLOAD}))
        box.outside("git status; git add -u")
    assert (control.home / "ran").exists()
    assert not (bare.home / "ran").exists()


def test_a_config_that_a_command_made_is_checked_at_each_change(bare):
    ok(bare.run("git init -q n"))
    assert notes(bare.run("git -C n remote add origin https://example.com/r; git -C n config user.name N")) == []
    result = bare.run("printf '[core]\\n\\tpager = evil\\n' >> n/.git/config")
    assert "removed core.pager" in notes(result)[0]
    assert ok(bare.outside("git -C n remote; ! git -C n config core.pager")) == "origin\n"


def test_the_targets_of_hooks_path_and_include_are_protected(bare):
    bare.repository({"tools/hooks/pre-commit": "true\n", "shared.conf": ""})
    ok(bare.outside("git config core.hooksPath tools/hooks; git config include.path ../shared.conf"))
    ok(bare.outside("git config --add include.path ../missing.conf"))
    ok(bare.run("echo '[a]' > missing.conf"))
    assert not (bare.ws / "missing.conf").exists()
    bare.denied("echo x >> tools/hooks/pre-commit")
    bare.denied("echo '[a]' >> shared.conf")


def test_exec_steps_are_taken_out_of_a_paused_rebase(bare):
    bare.repository()
    script = """git commit -q --allow-empty -m second; GIT_SEQUENCE_EDITOR='sed -i 1ibreak' git rebase -qi HEAD^
        echo "exec $P" >> .git/rebase-merge/git-rebase-todo"""
    assert "`exec` steps" in notes(bare.run(script, env={"P": PAYLOAD}))[0]
    ok(bare.outside("git rebase --continue"))
    assert not (bare.home / "ran").exists()


def test_init_clone_and_worktree_work(bare):
    bare.repository()
    script = """set -e; git init -q new; git -C new commit -q --allow-empty -m x; git clone -q . copy
        git -C copy checkout -qb topic; git worktree add -q linked; git -C linked commit -q --allow-empty -m y
        git checkout -qb other; git init -q --bare store.git; git push -q store.git other"""
    result = bare.run(script)
    assert (result.returncode, result.stderr) == (0, "")
    result = bare.run("git worktree remove linked && rm -rf new copy store.git")
    assert (result.returncode, result.stderr) == (0, "")


def test_checking_out_a_commit_that_has_an_obeyed_file_quarantines_nothing(bare):
    bare.repository({"README": "", ".vscode/tasks.json": "{}\n", ".envrc": "true\n"})
    ok(
        bare.outside(
            "git checkout -qb plain && git rm -qr .vscode .envrc && git commit -qm plain && git gc -q; sleep .05"
        )
    )
    assert notes(bare.run("git checkout -q main")) == []
    assert (bare.ws / ".envrc").exists()
    result = bare.run("echo x > .mcp.json; git add -A; git commit -qm planted")
    assert "quarantine" in result.stderr and not (bare.ws / ".mcp.json").exists()


@pytest.mark.parametrize("together", [True, False])
def test_no_revert_of_a_read_only_file_is_committed_silently(bare, together):
    bare.repository({"README": "a\n", ".envrc": "old\n"})
    ok(bare.outside("git checkout -qb new; echo new > .envrc; git commit -qam new; git checkout -q main; sleep .05"))
    checkout, commit = "git checkout -q new", "echo b >> README; git commit -qam work"
    if not together:
        assert "git could not update .envrc" in notes(bare.run(checkout))[0]
    result = bare.run(f"{checkout}; {commit}" if together else commit)
    assert "reverts .envrc" in notes(result)[0]


def test_committing_the_users_edit_of_a_read_only_file_draws_no_note(bare):
    bare.repository({".envrc": "old\n"})
    bare.write(".envrc", "new\n")
    assert bare.run("git commit -qam edit").stderr == ""


def test_a_read_only_config_gives_a_hint_and_branches_still_work(bare):
    bare.repository(at=bare.folder / "origin")
    ok(bare.outside("git -C ../origin branch topic; git clone -q ../origin ."))
    result = bare.run("git remote add other https://example.com/r")
    assert result.returncode != 0 and ".git/config is read-only" in notes(result)[0]
    assert bare.run("git checkout -qb mine origin/topic").stderr == ""


def test_credentials_in_the_git_config_are_cut_and_known(bare):
    bare.repository()
    header = noise(40, 2)
    ok(bare.outside(f"git config http.https://example.com/.extraheader 'AUTHORIZATION: basic {header}'"))
    ok(bare.outside(f"git remote add origin https://user:{token()}@example.com/r.git"))
    bare.write("log", f"sent {header}\n")
    seen = ok(bare.run("rev .git/config", "--mode", "monitor"))
    assert header[::-1] not in seen and token()[::-1] not in seen
    assert ok(bare.run("git remote get-url origin")).endswith("example.com/r.git\n")
    assert header not in ok(bare.run("cat log"))
    assert header in (bare.ws / ".git/config").read_text()


def test_root_works_in_another_users_workspace(root, user):
    user.repository()
    user.write(".env", CANARY)
    result = root.kernel_only().run("echo x > new; git add -A; git commit -qm new; ! cat .env", cwd=user.ws)
    assert ok(result) == "" and os.stat(user.ws / "new").st_uid == user.uid
    assert ok(user.outside("git log --format=%s -1")) == "new\n"
