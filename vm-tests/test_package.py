"""The Debian package and the archive, installed as docs/install.md says and used from a new account."""

import socket
import subprocess
import tarfile
from pathlib import Path

import pytest
from harness import CANARY, ok

DIST = Path("../dist").resolve()
[PACKAGE], [ARCHIVE] = DIST.glob("*.deb"), DIST.glob("*.tar.gz")
PROFILE = Path("/etc/apparmor.d/cordon")


def as_root(script):
    return ok(subprocess.run(["bash", "-ec", script], capture_output=True, text=True, cwd=DIST))


def as_newcomer(script):
    """In a real login, with the account's own home, state folder and systemd."""
    return subprocess.run(["runuser", "--login", "newcomer", "-c", script], capture_output=True, text=True)


@pytest.fixture(scope="module", autouse=True)
def installed():
    as_root(f"sha256sum --check SHA256SUMS; dpkg --install {PACKAGE}; useradd --create-home --shell /bin/bash newcomer")
    ok(as_newcomer(f"git init -q project; echo '{CANARY}' | tee notes >project/.env"))


def test_a_new_account_needs_no_set_up():
    assert "Cordon is ready." in ok(as_newcomer("cd project; cordon doctor"))
    assert "[SECRET:github_token:" in ok(as_newcomer("cordon demo"))
    script = "whoami; cat /sys/fs/cgroup/memory.max; grep -rs coal . ~/notes; git status --short"
    assert ok(as_newcomer(f"cd project; cordon run --memory 256M -c '{script}'")) == f"newcomer\n{256 << 20}\n"
    assert ok(as_newcomer("cd project; cordon-sh 'echo $CORDON_SANDBOX'")) == "1\n"


def test_man_pages_and_completions_are_where_their_readers_look():
    assert r"\-\-memory" in as_root("zcat /usr/share/man/man1/cordon-{run,sh}.1.gz")
    assert "_cordon" in ok(as_newcomer(". /usr/share/bash-completion/completions/cordon; complete -p cordon"))
    assert as_root("dpkg --verify cordon") == ""


def test_hosts_and_users_are_found_without_the_machines_name_service_modules(tmp_path):
    assert as_root("ldd /usr/bin/cordon").strip() == "statically linked"
    (tmp_path / "nsswitch.conf").write_text("passwd: foreign\nhosts: foreign\n")
    (tmp_path / "hosts").write_text("127.0.0.1 server.test\n")
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        flags = f"--allow-host server.test --allow-host 127.0.0.1:{port} --workspace /home/newcomer/project"
        (tmp_path / "script").write_text(f"""
            mount --bind {tmp_path}/nsswitch.conf /etc/nsswitch.conf; mount --bind {tmp_path}/hosts /etc/hosts
            env -u HOME cordon run {flags} -c 'printf hello >/dev/tcp/server.test/{port}'""")
        as_root(f"unshare --mount sh -e {tmp_path}/script")
        server.settimeout(0)
        assert server.accept()[0].recv(9) == b"hello" and Path("/root/.local/state/cordon").is_dir()


def test_the_archive_works_from_a_home_folder():
    assert {entry.uid for entry in tarfile.open(ARCHIVE)} == {0}
    script = f"mkdir -p .local; tar -xf {ARCHIVE} -C .local; cd project; ~/.local/bin/cordon-sh 'echo $CORDON_SANDBOX'"
    assert ok(as_newcomer(script)) == "1\n"


def test_the_apparmor_profile_waits_for_version_4_and_goes_with_the_package():
    assert not PROFILE.is_symlink()
    as_root(
        "touch /etc/apparmor.d/abi/4.0; dpkg-trigger --by-package apparmor /etc/apparmor.d/abi; dpkg --configure -a"
    )
    assert PROFILE.read_text() == as_root("cordon doctor --apparmor-profile")
    as_root("dpkg --purge cordon")
    assert not PROFILE.is_symlink() and not Path("/usr/bin/cordon").exists()
