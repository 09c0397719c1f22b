"""The private home, the environment, and a workspace that holds the real home."""

import os
import shutil

import pytest
from harness import CANARY, SYSTEM_PATH, noise, notes, ok, token


def test_the_home_is_private_writable_and_kept_per_workspace(bare):
    for name in [".ssh/id_rsa", ".aws/credentials", ".bash_history", "Documents/letter", ".config/gh/hosts.yml"]:
        bare.denied(f"cat {bare.write(bare.home / name, CANARY)}")
    ok(bare.run("echo kept > ~/note"))
    assert ok(bare.run("cat ~/note; echo $HOME")) == f"kept\n{bare.home}\n"
    assert not (bare.home / "note").exists()
    assert bare.run("cat ~/note", cwd=bare.mkdir(bare.folder / "second")).returncode == 1


def test_toolchains_on_the_path_show_through_read_only(bare):
    bare.write(bare.home / "sdk/1.0/bin/tool", '#!/bin/sh\ncat "$(dirname "$0")/../lib/data"\n', 0o755)
    bare.write(bare.home / "sdk/1.0/lib/data", "library\n")
    bare.write(bare.home / "sdk/1.0/private", CANARY)
    bare.write(bare.home / ".cargo/credentials.toml", CANARY)
    bare.write(bare.home / ".cargo/bin/other", "#!/bin/sh\necho other\n", 0o755)
    ok(bare.outside("ln -s 1.0 ~/sdk/current"))
    env = {"PATH": f"{bare.home}/sdk/current/bin:{bare.home}/.cargo/bin:{bare.home}:{SYSTEM_PATH}"}
    for _ in range(2):
        assert ok(bare.run("tool; other", env=env)) == "library\nother\n"
    for action in ["cat ~/sdk/1.0/private", "cat ~/.cargo/credentials.toml", "touch ~/.cargo/bin/new"]:
        bare.denied(action, env=env)


def test_caches_show_through_and_writes_never_reach_the_hosts_copy(bare):
    cached = [
        bare.write(bare.home / name, "host\n") for name in (".cargo/registry/a/b", ".npm/_cacache/c", ".cache/pip/d")
    ]
    for path in cached:
        assert ok(bare.run(f"cat {path}; echo changed > {path}; echo new > {path}.new")) == "host\n"
        assert ok(bare.run(f"cat {path} {path}.new")) == "changed\nnew\n"
        assert path.read_text() == "host\n" and os.listdir(path.parent) == [path.name]


def test_live_sandboxes_do_not_share_a_cache_layer(bare):
    path = bare.write(bare.home / ".cargo/registry/a", "host\n")
    first = bare.start(bare.binary, "run", "-c", f"echo first > {path}; echo up; sleep 60")
    first.stdout.readline()
    assert ok(bare.run(f"cat {path}")) == "host\n"


def test_package_manager_config_shows_without_its_credentials(bare):
    value = noise(36, 5)
    mapping = "@acme:registry=https://npm.example.com/\n"
    bare.write(bare.home / ".npmrc", f"{mapping}//npm.example.com/:_authToken={value}\n")
    bare.write(
        bare.home / ".config/pip/pip.conf", f"[global]\nindex-url = https://me:{token()}@pypi.example.com/simple\n"
    )
    out = ok(bare.run("cat ~/.npmrc ~/.config/pip/pip.conf", "--mode", "monitor"))
    assert out.startswith(mapping) and "pypi.example.com/simple" in out and value not in out and token() not in out
    assert value not in ok(bare.run("cat", input=f"x {value} y"))


def test_git_identity_shows_with_its_includes(bare):
    bare.write(
        bare.home / ".gitconfig", "[include]\n\tpath = .work\n[credential]\n\thelper = store\n[commit]\ngpgsign\n"
    )
    bare.write(bare.home / ".work", "[user]\n\tname = Ann\n\temail = ann@example.com\n")
    script = "git init -q; git commit -q --allow-empty -m x; git log --format=%an; ! git config credential.helper"
    assert ok(bare.run(script)) == "Ann\n"


def test_cordons_state_and_the_users_config_are_out_of_reach(bare):
    ok(bare.run("true"))
    bare.denied(f"ls {bare.state}/workspaces")
    bare.denied(f"cat {bare.home}/.config/cordon/config.yaml")
    bare.denied(f"ls {bare.state}/workspaces", "--write", bare.folder)
    assert bare.run("true", "--read", bare.state).returncode == 125


def test_the_workspace_can_be_the_home_folder(bare):
    del bare.env["CORDON_HOME"]
    tools = bare.mkdir(bare.home / "tools")
    shutil.copy(bare.binary, tools)
    bare.own(tools / "cordon")
    bare.binary = tools / "cordon"
    bare.write(bare.home / ".cargo/bin/tool", "#!/bin/sh\necho tool\n", 0o755)
    bare.write(bare.home / "scripts/mine", "")
    bare.env["PATH"] += f":{bare.home}/.cargo/bin:{bare.home}/scripts"
    for name in [".ssh/id_rsa", ".bash_history", ".mozilla/logins.json", ".cargo/credentials.toml", ".bashrc"]:
        bare.write(bare.home / name, CANARY)
    script = "tool; echo x > work.txt; git config user.name; mkdir -p .cache/x .config/y"
    result = bare.run(script, cwd=bare.home)
    assert (ok(result), result.stderr) == ("tool\nTest\n", "") and (bare.home / "work.txt").exists()
    assert not (bare.home / ".config/y").exists()
    assert "quarantine" in bare.run("echo x > .zshrc; mkdir bin; echo x > bin/ls", cwd=bare.home).stderr
    assert not (bare.home / ".zshrc").exists() and not (bare.home / "bin").exists()
    for action in [
        "cat .ssh/id_rsa", "cat .bash_history", "cat .mozilla/logins.json", "cat .cargo/credentials.toml",
        "echo x >> .bashrc", "ls .local/state/cordon/workspaces", "cat .config/cordon/config.yaml", "touch scripts/ls",
        "mv tools/cordon tools/old",
    ]:  # fmt: skip
        bare.denied(action, cwd=bare.home)


def test_state_inside_the_workspace_is_hidden_and_cannot_be_swapped(bare):
    env = {"CORDON_HOME": str(bare.ws / "var/state")}
    assert bare.run("true", env=env).stderr == ""
    bare.denied("ls var/state/workspaces", env=env)
    bare.denied("mv var other", env=env)


def test_the_environment_is_inherited_less_secrets_and_host_sockets(bare):
    kept = {"NODE_ENV": "production", "EDITOR": "vi", "KEYBOARD": "us", "ODD": "a\nb=c"}
    stripped = {"GITHUB_TOKEN": "short", "DB_PASSWORD": "postgres", "INNOCENT": token(), "CORDON_KEY": "0" * 64}
    stripped |= {"SSH_AUTH_SOCK": "/run/a", "DOCKER_HOST": "tcp://docker", "DISPLAY": ":0", "X": "/run/x.sock"}
    out = ok(bare.cordon("run", "--mode", "monitor", "--", "env", "-0", env=kept | stripped))
    seen = dict(entry.split("=", 1) for entry in out.split("\0") if entry)
    assert kept.items() <= seen.items() and not set(stripped) & set(seen)


@pytest.mark.parametrize("how", ["flag", "grant", "value"])
def test_a_variable_that_is_let_in_is_still_redacted(bare, how):
    value = noise(16, 6)
    env = {} if how == "value" else {"MY_API_KEY": value}
    script = 'test -n "$MY_API_KEY" && echo ${#MY_API_KEY} $MY_API_KEY'
    if env:
        assert "`cordon allow env MY_API_KEY`" in notes(bare.run(script, env=env))[0]
    if how == "grant":
        ok(bare.cordon("allow", "env", "MY_API_KEY"))
    flags = {"flag": ["--env", "MY_API_KEY"], "grant": [], "value": ["--env", f"MY_API_KEY={value}"]}[how]
    assert ok(bare.run(script, *flags, env=env)).startswith("16 [SECRET:")
