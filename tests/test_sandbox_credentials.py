"""Credential files in the workspace."""

import os
import socket
import subprocess
import time

import pytest
from harness import CANARY, SLOWNESS, noise, notes, ok, token, wait_until

NAMES = [
    ".env", ".env.local", "a/b/c/.ENV.production", ".Renviron", ".ssh/key", "deploy/.aws/credentials", ".gnupg/ring",
    ".kube/config", ".netrc", ".pgpass", ".git-credentials", "id_rsa", "keys/id_ed25519_work", "node_modules/x/.env",
    "d/" * 200 + ".env",
]  # fmt: skip


def private_key():
    body = "\n".join(noise(64, seed) for seed in range(12))
    return "-----BEGIN {0}-----\n{1}\n-----END {0}-----\n".format("PRIVATE " + "KEY", body)


def test_credential_files_are_unreadable_at_any_depth(bare):
    for name in NAMES:
        bare.write(name, CANARY + "\n")
    script = f"for name in {' '.join(NAMES)}; do cat $name; done"
    assert bare.run(script).stdout == ""
    assert ok(bare.outside(script)).count(CANARY) == len(NAMES)


@pytest.mark.parametrize(
    "action", ["echo x >> .env", "mv .env other", "rm .env", "chmod 600 .env", "ln .env other", "touch .ssh/new"]
)
def test_credential_files_cannot_be_changed_moved_or_deleted(bare, action):
    bare.write(".env", CANARY)
    bare.write(".ssh/key", CANARY)
    bare.denied(action)


def test_templates_and_files_without_credentials_are_readable(bare):
    certificate = "-----BEGIN CERTIFICATE-----\n" + noise(64) + "\n-----END CERTIFICATE-----\n"
    files = {".env.example": "A=1\n", ".env.sample": "B=2\n", "id_rsa.pub": "public\n", "talk.key": "slides\n"}
    files |= {"venv/certifi/cacert.pem": certificate, ".npmrc": "save-exact=true\n", "py/.env/bin/activate": "venv\n"}
    for name, content in files.items():
        bare.write(name, content)
    result = bare.run("cat " + " ".join(files))
    assert (result.stdout, result.stderr) == ("".join(files.values()), "")


def test_suspect_files_are_hidden_once_they_hold_a_credential(bare):
    bare.write("server.pem", "nothing yet\n")
    time.sleep(0.05)
    ok(bare.run("cat server.pem"))
    bare.write("server.pem", private_key())
    bare.write(".npmrc", f"//registry.example/:_authToken={noise(36)}\n")
    bare.denied("cat server.pem")
    bare.denied("cat .npmrc")


def test_the_real_file_behind_a_link_is_protected(bare):
    bare.write("config/values", CANARY)
    bare.write("dotfiles/rc", "true\n")
    bare.write("real/.env", CANARY)
    ok(bare.outside("ln -s config/values .env; ln -s dotfiles/rc .bashrc; ln -s real linked; ln -s nowhere .env.x"))
    for action in ["cat config/values", "cat linked/.env", "echo x >> dotfiles/rc", "ln -sfn elsewhere .bashrc"]:
        bare.denied(action)


def test_another_name_for_a_credential_is_hidden(bare):
    bare.write(".env", CANARY)
    ok(bare.outside("mkdir d; ln .env d/notes.txt"))
    bare.denied("cat d/notes.txt")


def test_renaming_a_parent_does_not_unhide(bare):
    bare.write("app/.env", CANARY)
    bare.write("secrets/plain.txt", CANARY)
    bare.write(".docker/config.json", CANARY)
    flags = ["--hide", "secrets/plain.txt"]
    ok(bare.run("mv app b; mv secrets c; mv .docker d; ! cat b/.env c/plain.txt d/config.json", *flags))
    for name in ["b/.env", "c/plain.txt", "d/config.json"]:
        bare.denied(f"cat {name}", *flags)


def test_closing_or_backdating_a_folder_does_not_unhide(bare):
    bare.write("app/.env", CANARY)
    ok(bare.run("chmod 0 app"))
    assert CANARY not in bare.run("chmod 755 app; cat app/.env").stdout
    ok(bare.outside("chmod 755 app; touch -r . stamp; mkdir -p new; touch -r new stamp"))
    time.sleep(0.05)
    ok(bare.run("true"))
    bare.write("new/.env", CANARY)
    ok(bare.outside("touch -r stamp new"))
    bare.denied("cat new/.env")


def test_a_folder_that_a_command_closed_can_be_opened_by_the_next(bare):
    ok(bare.run("mkdir d; echo kept > d/f; chmod 0 d"))
    assert (bare.ws / "d").stat().st_mode & 0o777 == 0
    assert ok(bare.run("chmod 755 d; cat d/f")) == "kept\n"


def test_what_a_sandbox_created_is_visible_until_the_host_changes_it(bare):
    bare.write(".env.example", "PORT=1\n")
    ok(bare.run("cp .env.example .env; mkdir .ssh; echo mine > .ssh/config"))
    ok(bare.run("echo DEBUG=1 >> .env"))
    assert ok(bare.run("cat .env .ssh/config")) == "PORT=1\nDEBUG=1\nmine\n"
    bare.write(".env", CANARY)
    bare.write(".ssh/config", CANARY)
    bare.denied("cat .env")
    bare.denied("cat .ssh/config")


def test_what_the_user_saves_during_a_command_is_not_the_sandboxes(bare):
    running = bare.start(bare.binary, "run", "-c", "echo x > started; sleep 1.1; until [ -e go ]; do sleep 0.02; done")
    wait_until((bare.ws / "started").exists)
    bare.write(".env", f"API_TOKEN={token()}\n{CANARY}\n")
    bare.write("go", "")
    assert running.wait() == 0
    bare.denied("cat .env")


@pytest.mark.parametrize(
    "save",
    [
        "echo $C > new; mv new app/.env",
        "mv app/.env old; echo $C > app/.env",
        "rm app/.env; echo $C > app/.env",
        "rm app/.env; sleep 0.3; echo $C > app/.env",
        # The file is the same one, and only its mount has gone.
        "ln app/.env same; rm app/.env; echo $C > same; mv same app/.env",
        "mkdir new; echo $C > new/.env; rm -r app; mv new app",
        "mkdir new; echo $C > new/.env; rm -r app; sleep 0.3; mv new app",
    ],
)
def test_a_file_that_the_host_replaces_is_covered_again_during_the_run(bare, save):
    bare.write("app/.env", "old\n")
    script = "touch started; until [ -e go ] && [ ! -r app/.env ]; do sleep 0.02; done; cat app/.env"
    running = bare.start(bare.binary, "run", "--timeout", "60s", "-c", script)
    wait_until((bare.ws / "started").exists)
    ok(bare.outside(save + "; touch go", env={"C": CANARY}))
    out, err = running.communicate()
    assert (running.returncode, out) == (1, ""), err
    assert "Permission denied" in err
    bare.denied("cat app/.env")


def test_a_file_is_covered_again_however_soon_after_its_deletion_the_host_writes_it(bare):
    """The new file comes before, during or after the survey that the deletion sets off."""
    file = bare.write(".env", "old\n")
    script = "echo ready; while read -r; do until [ ! -r .env ]; do sleep 0.005; done; echo covered; done"
    running = bare.start(bare.binary, "run", "--timeout", f"{60 * SLOWNESS:.0f}s", "-c", script, stdin=subprocess.PIPE)
    assert running.stdout.readline() == "ready\n"
    for microseconds in range(0, 1500, 15):
        file.unlink()
        time.sleep(microseconds / 1e6)
        file.write_text(CANARY)
        print(file=running.stdin, flush=True)
        assert running.stdout.readline() == "covered\n", microseconds


def test_a_session_covers_a_file_whose_mount_went_between_commands(bare):
    bare.write(".env", CANARY)
    ok(bare.run("true", "--session", "s"))
    ok(bare.outside("ln .env same; rm .env; mv same .env"))
    bare.denied("cat .env", "--session", "s")


def test_host_sockets_and_fifos_in_the_workspace_are_masked_and_the_sandboxes_own_are_not(bare):
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(str(bare.ws / "host.sock"))
        server.listen()
        bare.own(bare.ws / "host.sock")
        bare.denied("""python3 -c 'import socket; socket.socket(socket.AF_UNIX).connect("host.sock")'""")
    ok(bare.outside("mkfifo host.fifo"))
    bare.denied("exec 3<> host.fifo")
    ok(bare.run("""mkfifo own.fifo; python3 -c 'import socket; socket.socket(socket.AF_UNIX).bind("own.sock")'"""))
    ok(bare.run("exec 3<> own.fifo; echo x >&3"))
    ok(bare.run("rm own.fifo own.sock"))


def test_hide_patterns(bare):
    for name in ["data/people.csv", "a/b/dump.sql", "vault/x/y", "open.txt"]:
        bare.write(name, CANARY)
    flags = ["--hide", "data/*.csv", "--hide", "*.sql", "--hide", "vault/**"]
    for name in ["data/people.csv", "a/b/dump.sql", "vault/x/y"]:
        bare.denied(f"cat {name}", *flags)
    assert ok(bare.run("cat open.txt", *flags)) == CANARY


def test_naming_a_hidden_file_lets_it_in_redacted_and_hide_beats_that(bare):
    value = noise(20, 3)
    bare.write(".env", f"PORT=8000\nDB_PASSWORD={value}\n")
    bare.write(".ssh/known_hosts", "hosts\n")
    bare.write(".ssh/key", CANARY)
    out = ok(bare.run(". ./.env; echo $PORT $DB_PASSWORD; echo $DB_PASSWORD | base64", "--read", ".env"))
    assert out.startswith("8000 [SECRET:") and value not in out and out.count("[SECRET:") == 2
    assert ok(bare.run("cat .ssh/known_hosts; ! cat .ssh/key", "--read", ".ssh/known_hosts")) == "hosts\n"
    bare.denied("cat .env", "--read", ".env", "--hide", ".env")
    bare.denied("cat .env", "--read", ".")
    bare.denied("echo >> .env", "--read", ".env")
    ok(bare.run("echo >> .env", "--write", ".env"))


def test_a_hidden_files_secret_is_redacted_wherever_else_it_turns_up(bare):
    value = noise(14, 4).lower()
    bare.write(".env", f"SESSION_SECRET={value}\n")
    bare.write("debug.log", f"got {value} from the client\n")
    result = bare.run("cat debug.log")
    assert value not in ok(result) and "redacted 1 value" in notes(result)[0]


def test_credentials_in_a_granted_folder_stay_hidden(bare):
    other = bare.mkdir(bare.folder / "other")
    bare.write(other / "notes", "fine\n")
    bare.write(other / "sub/.env", CANARY)
    assert ok(bare.run(f"cat {other}/notes", "--read", other)) == "fine\n"
    bare.denied(f"cat {other}/sub/.env", "--read", other)
    bare.denied(f"touch {other}/new", "--read", other)
    ok(bare.run(f"touch {other}/newer", "--write", other))


def test_a_link_planted_where_the_next_run_mounts_is_not_followed(bare):
    outside = bare.write(bare.folder / "private/file", CANARY).parent
    bare.mkdir("out")
    bare.write(bare.home / ".cargo/bin/tool", "")
    bare.write(bare.home / ".npmrc", "fund=false\n")
    ok(bare.cordon("allow", "path", "--write", "out"))
    ok(
        bare.run(
            f"rmdir out; ln -s {outside} out; mv ~/.cargo ~/.old; ln -s {outside} ~/.cargo;"
            f"ln -sf {outside}/file ~/.npmrc"
        )
    )
    refused = bare.run("cat out/file")
    assert refused.returncode == 125 and "is a link out of" in refused.stderr
    ok(bare.cordon("allow", "path", "--remove", "out"))
    bare.write(bare.home / ".npmrc", "fund=true\n")
    assert ok(bare.run("ls ~/.cargo; cat ~/.npmrc")) == "bin\nfund=true\n"
    assert os.listdir(outside) == ["file"] and (outside / "file").read_text() == CANARY


def test_a_large_tree_is_walked_once(user):
    for folder in range(40):
        for number in range(50):
            user.write(f"src/{folder}/{number}.txt", "")
    user.write("src/17/.env", CANARY)
    flags = [word for number in range(15) for word in ("--hide", f"**/*.secret{number}")]
    time.sleep(0.05)
    ok(user.run("true", *flags))
    (index,) = user.state.glob("workspaces/*/index/*")
    before = index.stat()
    user.kernel_only().denied("cat src/17/.env", *flags)
    assert (index.stat().st_ino, index.stat().st_mtime_ns) == (before.st_ino, before.st_mtime_ns)


def test_a_damaged_index_is_rebuilt(bare):
    bare.write("a/.env", CANARY)
    time.sleep(0.05)
    ok(bare.run("true"))
    for index in bare.state.glob("workspaces/*/index/*"):
        index.write_bytes(index.read_bytes().replace(b".env", b".eny"))
    bare.denied("cat a/.env")
