"""`--without landlock` and `--without namespaces`: what still holds, and that the rest is declared lost."""

import os
import pty
import socket

import pytest
from harness import ok, reported, token, wait_until

NO_NAMESPACES = ("--without", "namespaces")


@pytest.fixture
def fallback(box):
    return box.kernel_only("sandbox: {without: [namespaces], acceptUnprotectedWorkspace: true}\n")


def lost(report):
    return {loss["id"] for loss in report["lost"]}


def denied(box, script, *flags):
    """The script fails inside, and then works outside."""
    assert box.run(script, *flags).returncode not in (0, 125, 126), script
    ok(box.outside(script))


def test_without_landlock_mounts_and_seccomp_still_hold(box):
    box.kernel_only()
    canary = box.write(box.folder / "other/canary", "x")
    box.write(".env", "A=1\n")
    for script in (f"cat {canary}", f"touch {canary}", "cat .env", "echo >>.env"):
        denied(box, script, "--without", "landlock")
    result, report = reported(box, "grep Seccomp: /proc/self/status", "--without", "landlock")
    assert ok(result).split() == ["Seccomp:", "2"] and report["enforced"]["landlockAbi"] is None
    assert lost(report) == {"secondFileLayer", "lateSockets"}


def test_without_namespaces_waits_for_the_users_own_acceptance(user):
    user.write(".cordon.yaml", "sandbox: {acceptUnprotectedWorkspace: true}\n")
    result = user.run("touch ran", *NO_NAMESPACES)
    assert result.returncode == 125 and not (user.ws / "ran").exists()
    assert "acceptUnprotectedWorkspace: true" in result.stderr and ".config/cordon/config.yaml" in result.stderr


@pytest.mark.parametrize(
    "flags", [("--without", "landlock"), ("--rootfs", "/"), ("--tmp-size", "1G"), ("--write", "..")]
)
def test_without_namespaces_refuses_what_it_cannot_enforce(fallback, flags):
    result = fallback.run("touch ran", *flags)
    assert result.returncode == 125 and "namespaces" in result.stderr and not (fallback.ws / "ran").exists()


def test_without_namespaces_the_home_folder_cannot_be_the_workspace(fallback):
    result = fallback.run("true", cwd=fallback.home)
    assert result.returncode == 125 and "narrower --workspace" in result.stderr


def test_without_namespaces_the_real_home_and_the_state_are_out_of_reach(fallback):
    ok(fallback.run("true"))
    canaries = [
        fallback.write(folder / "canary", "kept")
        for folder in (fallback.home, fallback.state, fallback.folder / "other")
    ]
    config = fallback.home / ".config/cordon/config.yaml"
    for path in [*canaries, config]:
        for script in (f"cat {path}", f"echo >>{path}", f"ls {path.parent}", f"ln {path} link && rm link"):
            denied(fallback, script)
    host = fallback.start("sleep", "99")
    denied(fallback, f"cat /proc/{host.pid}/environ")
    denied(fallback, "mktemp -u -p /tmp | xargs -I{} sh -c 'touch {} && rm {}'")


@pytest.mark.parametrize("abi", [2, 99])
@pytest.mark.parametrize("call", ["truncate(path, 0)", "open(path, os.O_TRUNC)", "open(path, os.O_TRUNC | 3)"])
def test_without_namespaces_a_readable_file_cannot_be_emptied(user, abi, call):
    user.kernel_only(f"sandbox: {{acceptUnprotectedWorkspace: true, landlockAbi: {abi}}}\n")
    canary = user.write(user.folder / "other/canary", "kept")
    script = f"python3 -c \"import os; path = '{canary}'; os.{call}\""
    assert "PermissionError" in user.run(script, *NO_NAMESPACES, "--read", canary.parent).stderr
    assert canary.read_text() == "kept"
    assert ok(user.outside(script)) == canary.read_text() == ""
    assert ok(user.run("echo long >own; echo a >own; truncate -s 1 own; cat own", *NO_NAMESPACES)) == "a"


def test_without_namespaces_no_socket_of_the_hosts_is_reached(fallback):
    path = fallback.folder / "canary.sock"
    with socket.create_server(("127.0.0.1", 0)) as tcp, socket.create_server(str(path), family=socket.AF_UNIX):
        path.chmod(0o777)
        for family, address in (("AF_INET", tcp.getsockname()), ("AF_UNIX", str(path))):
            denied(fallback, f'python3 -c "from socket import *; socket({family}).connect({address!r})"')


def test_without_namespaces_home_and_tmpdir_are_private_and_toolchains_work(fallback):
    fallback.write(
        fallback.home / ".cargo/bin/tool",
        '#!/bin/sh\ncat "$HOME/.rustup/version" "$CARGO_HOME/registry/index"\n',
        0o755,
    )
    fallback.write(fallback.home / ".rustup/version", "1\n")
    fallback.write(fallback.home / ".cargo/registry/index", "2\n")
    fallback.write(fallback.home / ".gitconfig", "[include]\n\tpath = .identity\n")
    fallback.write(fallback.home / ".identity", "[user]\n\tname = Included\n\temail = test@example.com\n")
    env = {"PATH": f"{fallback.home}/.cargo/bin:{fallback.env['PATH']}", "CARGO_HOME": f"{fallback.home}/.cargo"}
    script = "set -e; tool; git init -q; git commit -qm one --allow-empty; git log --format=%an; touch ~/mark; mktemp"
    *lines, temporary = ok(fallback.run(script, env=env)).split()
    assert lines == ["1", "2", "Included"]
    assert not (fallback.home / "mark").exists() and not os.path.exists(os.path.dirname(temporary))
    assert ok(fallback.run("ls ~/mark", env=env))
    assert fallback.run("echo >>~/.rustup/version", env=env).returncode == 1


def test_one_private_home_serves_runs_with_and_without_namespaces(user):
    user.config("sandbox: {acceptUnprotectedWorkspace: true}\n")
    user.write(user.home / ".rustup/version", "1")
    user.write(user.home / ".cargo/registry/index", "2")
    for flags in ((), NO_NAMESPACES, (), NO_NAMESPACES):
        assert ok(user.run("cat ~/.rustup/version ~/.cargo/registry/index", *flags)) == "12"


def test_without_namespaces_the_losses_are_declared_and_output_is_still_scanned(fallback):
    fallback.write(".env", f"API_TOKEN={token()}\n")
    result, report = reported(fallback, "cat .env; echo 'use x' >.envrc")
    assert ok(result).startswith("API_TOKEN=[SECRET:") and not (fallback.ws / ".envrc").exists()
    assert {"hiddenFiles", "readOnlyFiles", "network", "fileMetadata"} <= lost(report)
    assert ("processCap" in lost(report)) == (report["enforced"]["cgroup"] is None)
    assert ("rootIdentity" in lost(report)) == (fallback.uid is None)

    host = fallback.start("sleep", "99")
    assert (fallback.run(f"kill -0 {host.pid}").returncode == 0) == ("hostSignals" in lost(report))


def test_without_namespaces_a_read_only_grant_still_hides_credentials(fallback):
    other = fallback.write(fallback.folder / "other/plain", "plain").parent
    fallback.write(other / ".env", "A=1\n")
    assert ok(fallback.run(f"cat {other}/plain", "--read", other)) == "plain"
    denied(fallback, f"cat {other}/.env", "--read", other)


def test_without_namespaces_no_process_is_left_and_sessions_work(fallback):
    pid = ok(fallback.run("setsid sleep 99 & echo $!")).strip()
    assert not os.path.exists(f"/proc/{pid}")
    pid = ok(fallback.run("echo shared >$TMPDIR/note; sleep 99 >&- 2>&- & echo $!", "--session", "one")).strip()
    assert ok(fallback.run(f"kill -0 {pid} && cat $TMPDIR/note", "--session", "one")) == "shared\n"
    ok(fallback.cordon("session", "stop", "one"))
    wait_until(lambda: not os.path.exists(f"/proc/{pid}"))


def test_without_namespaces_a_terminal_is_the_commands_own(fallback):
    fallback.write("notes", token())
    controller, terminal = pty.openpty()
    os.fchown(terminal, fallback.uid or 0, -1)
    script = f"test -t 1 && cat notes >/dev/tty; cat notes >{os.ttyname(terminal)}; echo done"
    assert fallback.run(script, stdin=terminal, stdout=terminal, stderr=terminal).returncode == 0
    shown = ""
    while "done" not in shown:
        shown += os.read(controller, 4096).decode()
    assert "[SECRET:" in shown and "Permission denied" in shown and token() not in shown
