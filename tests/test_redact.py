"""`cordon redact`, `restore` and `forget`, and the vault behind them."""

import os
import random
import re
import shutil
import stat
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import REPO, noise, ok, token
from state_folder import AGGRESSIVE, SmallDisk, email, stored_bytes


def redact(box, text, session="s", **options):
    return box.cordon("redact", *AGGRESSIVE, "--session", session, input=text, **options)


def restore(box, text, *flags, session="s", **options):
    return box.cordon("restore", "--session", session, *flags, input=text, **options)


def emails(start, stop):
    return "".join(f"{email(index)}\n" for index in range(start, stop))


def test_clean_input_passes_byte_for_byte_and_leaves_no_record(user):
    data = b"\xef\xbb\xbfplain\r\n\xff\x00text " + bytes(range(256)) * 2000 + b"no line end"
    result = user.cordon("redact", user.write("data", data), text=False)
    assert (result.returncode, result.stdout, result.stderr) == (0, data, b"")
    assert not (user.state / "audit").exists()


def test_a_secret_has_one_id_per_key_is_counted_and_never_comes_back(user, make_box):
    text = f"a {token()} b {token(1)} c {token()}\n"
    result = redact(user, text)
    first, second, third = re.findall(r"\[SECRET:\w+:[0-9A-Z]{8}\]", ok(result))
    assert first == third != second
    assert result.stderr.startswith("cordon: redacted 3 values") and result.stderr.count("\n") == 1
    assert ok(redact(user, text, "other")) == result.stdout != ok(redact(make_box(), text))
    assert ok(restore(user, result.stdout)) == result.stdout
    assert not (user.state / "vaults").exists()


def test_restore_undoes_redact_and_redacting_twice_changes_nothing(user):
    text = f"write to {email(1)}, {email(2)} and again {email(1)}\r\n"
    redacted = ok(redact(user, text.encode()))
    assert redacted == b"write to [EMAIL_1], [EMAIL_2] and again [EMAIL_1]\r\n"
    assert ok(redact(user, redacted)) == redacted
    assert ok(restore(user, redacted)) == text.encode()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_file_with_a_byte_order_mark_is_redacted_and_restored_in_its_own_encoding(user, encoding):
    text = f"\ufeff{email(1)}\r\n密钥 🔑 {token()}\r\n"
    redacted = ok(redact(user, text.encode(encoding)))
    (secret,) = re.fullmatch(
        r"\ufeff\[EMAIL_1\]\r\n密钥 🔑 (\[SECRET:\w+:\w+\])\r\n", redacted.decode(encoding)
    ).groups()
    assert ok(restore(user, redacted)) == text.replace(token(), secret).encode(encoding)


def test_a_byte_order_mark_does_not_hide_the_plain_text_after_it(user):
    result = user.cordon("redact", input=b"\xff\xfe " + token().encode() + b"\n")
    assert b"[SECRET:" in ok(result) and token().encode() not in result.stdout


def test_the_known_values_of_the_environment_and_the_workspace_are_found(user):
    first, second = noise(20, 1), noise(20, 2)
    user.write(".env", f"DB_PASSWORD={first}\n")
    user.write("notes", f"{first} and {second}\n")
    env = {"SERVICE_TOKEN": second}
    assert re.fullmatch(
        r"\[SECRET:db_password:\w+\] and \[SECRET:service_token:\w+\]\n", ok(user.cordon("redact", "notes", env=env))
    )
    assert user.cordon("scan", "notes", env=env).stdout.count("notes:1:") == 2


def test_the_state_folder_is_private_and_holds_nothing_raw(user):
    user.config("audit: {mask: true, commands: true}")
    ok(redact(user, f"{email(1)} {token()}\n"))
    assert not re.search(f"{email(1)}|{token()[4:]}".encode(), stored_bytes(user.state))
    for path in [user.state, *user.state.rglob("*")]:
        assert stat.S_IMODE(path.stat().st_mode) == (0o700 if path.is_dir() else 0o600), path


def test_a_placeholder_means_nothing_in_another_session(user):
    ok(redact(user, emails(0, 1)))
    result = restore(user, "[EMAIL_1]", session="other")
    assert ok(result) == "[EMAIL_1]" and "not restored" in result.stderr


def test_a_remembered_value_is_hidden_at_every_level(user):
    ok(redact(user, emails(0, 1)))
    assert ok(user.cordon("redact", "--level", "minimal", input=emails(0, 2), env={"CORDON_SESSION": "s"})) == (
        f"[EMAIL_1]\n{email(1)}\n"
    )


def test_stable_placeholders_are_the_same_in_every_session_and_restore_only_in_their_own(user):
    user.config("placeholders: stable")
    redacted = ok(redact(user, emails(0, 1)))
    assert re.fullmatch(r"\[\[PII_EMAIL_[0-9a-f]{8}\]\]\n", redacted)
    assert ok(restore(user, redacted, session="other")) == redacted
    assert ok(redact(user, emails(0, 1), "other")) == redacted
    assert ok(restore(user, redacted)) == emails(0, 1)


def test_a_literal_placeholder_in_the_input_comes_back_as_written(user):
    text = f"the template says [EMAIL_1]; send it to {email(1)}\n"
    assert ok(restore(user, ok(redact(user, text)))) == text
    text = f"send it to {email(1)}; the template says [EMAIL_1]\n"
    assert ok(restore(user, ok(redact(user, text, "other")), session="other")) == text


def test_monitor_mode_changes_nothing_and_says_so(user):
    user.config("mode: monitor")
    result = redact(user, emails(0, 1))
    assert ok(result) == emails(0, 1) and "monitor" in result.stderr


def test_a_finding_in_binary_input_stops_the_output(user):
    result = user.cordon("redact", input=b"\0\0 " + token().encode() + b" \0")
    assert result.returncode == 125 and token().encode() not in result.stdout + result.stderr


def test_a_line_is_released_while_the_writer_waits_and_a_split_secret_is_hidden_whole(user):
    process = user.start(user.binary, "redact", stdin=subprocess.PIPE)
    process.stdin.write(f"first\nthen {token()[:20]}")
    process.stdin.flush()
    assert process.stdout.readline() == "first\n"
    process.stdin.write(f"{token()[20:]}\n")
    process.stdin.close()
    assert re.fullmatch(r"then \[SECRET:\w+:\w+\]\n", process.stdout.read())


def test_a_reader_that_leaves_ends_it_quietly(user):
    result = user.outside("yes | cordon redact | head -1; echo ${PIPESTATUS[1]}")
    assert (result.stdout, result.stderr) == ("y\n141\n", "")


@pytest.mark.parametrize("name, cause", [("missing", "No such file"), (".", "Is a directory")])
def test_an_unreadable_input_is_named(user, name, cause):
    result = user.cordon("redact", name)
    assert result.returncode == 125 and f"cannot read {name}: {cause}" in result.stderr


def test_restore_writes_a_private_file_and_may_replace_its_input(user):
    path = user.write("letter.txt", ok(redact(user, emails(0, 2))))
    assert ok(user.cordon("restore", "--session", "s", path, "--output", path)) == ""
    assert (path.read_text(), stat.S_IMODE(path.stat().st_mode)) == (emails(0, 2), 0o600)
    assert os.listdir(user.ws) == ["letter.txt"]


def test_a_killed_restore_leaves_no_file(user):
    redacted = ok(redact(user, emails(0, 1)))
    process = user.start(user.binary, "restore", "--session", "s", "--output", "letter.txt", stdin=subprocess.PIPE)
    # More than a pipe holds, so some of it has been restored by the time that this returns.
    process.stdin.write(redacted * 10 + "filler\n" * 200_000)
    process.stdin.flush()
    process.kill()
    assert (process.wait(), os.listdir(user.ws)) == (-9, [])


def test_restore_never_replaces_a_real_value_with_a_placeholder(user):
    path = user.write("settings", f"port=1\nkey={token()}\n")
    edited = ok(redact(user, path.read_text())).replace("port=1", "port=2")
    result = restore(user, edited, "--output", path)
    assert result.returncode == 125 and "left as it is" in result.stderr
    assert token() in path.read_text() and os.listdir(user.ws) == ["settings"]


def test_a_supplied_key_replaces_the_key_file_and_another_key_sets_the_vault_aside(user):
    first, second = ({"CORDON_KEY": noise(64, seed, "0123456789abcdef")} for seed in (1, 2))
    ok(redact(user, emails(0, 1), env=first))
    assert not (user.state / "master.key").exists()
    assert ok(restore(user, "[EMAIL_1]\n", env=first)) == emails(0, 1)
    (vault,) = (user.state / "vaults").iterdir()
    content = vault.read_bytes()

    result = redact(user, emails(1, 2), env=second)
    assert ok(result) == "[EMAIL_101]\n" and "set aside" in result.stderr
    assert [path.read_bytes() for path in vault.parent.glob("*.unreadable-*")] == [content]


@pytest.mark.parametrize("key", ["", "too short"])
def test_a_bad_key_lets_nothing_out(user, key):
    result = redact(user, emails(0, 1), env={"CORDON_KEY": key})
    assert (result.returncode, result.stdout) == (125, "") and "CORDON_KEY must be 32 bytes" in result.stderr


def test_a_conversation_that_resumes_after_expiry_never_maps_an_old_number_to_a_new_value(user):
    ok(redact(user, emails(0, 3)))
    (vault,) = (user.state / "vaults").iterdir()
    os.utime(vault, (time.time() - 8 * 86400,) * 2)
    new = ok(redact(user, emails(3, 4)))
    assert ok(restore(user, "[EMAIL_1] [EMAIL_3] " + new)) == "[EMAIL_1] [EMAIL_3] " + emails(3, 4)


def test_forget_erases_one_session_or_all(user):
    for session in "abc":
        ok(redact(user, emails(0, 1), session))
    ok(user.cordon("forget", "--session", "a"))
    assert [ok(restore(user, "[EMAIL_1]", session=session)) for session in "ab"] == ["[EMAIL_1]", email(0)]
    assert user.cordon("forget", "--session", "a").returncode == 1
    assert user.cordon("forget", env={"CORDON_SESSION": "b"}).returncode == 125
    ok(user.cordon("forget", "--all"))
    assert not list((user.state / "vaults").iterdir())
    assert ok(redact(user, emails(1, 2), "a")) != "[EMAIL_1]\n"


def test_concurrent_processes_share_one_numbering(user):
    texts = [emails(20 * index, 20 * index + 60) for index in range(12)]
    with ThreadPoolExecutor(12) as pool:
        redacted = "".join(pool.map(lambda text: ok(redact(user, text)), texts))
    assert set(redacted.split()) == {f"[EMAIL_{number}]" for number in range(1, 281)}
    assert ok(restore(user, redacted)) == "".join(texts)


def test_every_placeholder_that_left_before_a_kill_can_be_restored(user):
    chance, left, expected = random.Random(1), "", ""
    for turn in range(25):
        process = user.start(user.binary, "redact", *AGGRESSIVE, "--session", "s", stdin=subprocess.PIPE)
        lines = emails(40 * turn, 40 * turn + 40).splitlines(keepends=True)
        out = ""
        for index, line in enumerate(lines[: chance.randrange(1, 40)]):
            process.stdin.write(line)
            process.stdin.flush()
            out += process.stdout.readline() if index == 0 and turn % 5 else ""
            time.sleep(chance.random() / 1000)
        process.kill()
        out += process.stdout.read()
        left, expected = left + out, expected + "".join(lines[: out.count("\n")])
    assert len(left.split()) >= 20 and "@" not in left
    assert ok(restore(user, left)) == expected
    assert b"@clinic" not in stored_bytes(user.state)
    assert ok(user.cordon("audit", "verify")).startswith("intact")


def test_on_a_full_disk_nothing_raw_gets_out_and_nothing_stored_is_lost(user):
    disk = SmallDisk(user)
    before = ok(redact(user, emails(0, 5)))
    disk.fill()
    for session in ("s", "new"):
        result = redact(user, emails(5, 500), session)
        assert (result.returncode, result.stdout) == (125, "")
        assert "No space left" in result.stderr and "@" not in result.stderr
    assert ok(restore(user, before)) == emails(0, 5)
    disk.free()
    after = ok(redact(user, emails(5, 500)))
    assert ok(restore(user, before + after)) == emails(0, 500)
    assert ok(user.cordon("audit", "verify")).startswith("intact")


def test_a_run_whose_vault_cannot_be_written_stops_its_output(user):
    user.write("people", emails(0, 3))
    ok(user.run("head -1 people", *AGGRESSIVE, "--session", "s"))
    ok(user.outside(f"chmod a-w {user.state}/vaults/*"))
    result = user.run("cat people; cat people >&2", *AGGRESSIVE, "--session", "s")
    assert result.returncode == 125 and "@" not in result.stdout + result.stderr
    assert ok(restore(user, "[EMAIL_1] [EMAIL_2]")) == f"{email(0)} [EMAIL_2]"


def test_supplied_keys_never_enter_a_sandbox(user):
    keys = {"CORDON_KEY": "01" * 32, "CORDON_AUDIT_KEY": noise(64, 0, "0123456789abcdef")}
    script = "echo ${#CORDON_KEY} ${#CORDON_AUDIT_KEY}"
    assert (ok(user.outside(script, env=keys)), ok(user.run(script, env=keys))) == ("64 64\n", "0 0\n")


def test_a_read_only_state_folder_still_hides_secrets_and_restores_but_gives_out_no_new_number(user):
    before = ok(redact(user, emails(0, 1)))
    ok(user.outside(f"chmod -R a-w {user.state}"))
    result = redact(user, f"{token()} {email(0)}\n")
    assert re.fullmatch(r"\[SECRET:\w+:\w+\] \[EMAIL_1\]\n", ok(result))
    assert result.stderr.count("without the audit log") == 1
    assert ok(restore(user, before)) == emails(0, 1)
    result = redact(user, emails(1, 2))
    assert (result.returncode, result.stdout) == (125, "") and "CORDON_HOME" in result.stderr


def test_with_no_state_folder_at_all_it_still_redacts(user):
    user.mkdir("shut").chmod(0o500)
    result = user.cordon("redact", *AGGRESSIVE, input=f"{token()} {email(0)}\n", env={"CORDON_HOME": "shut/state"})
    assert re.fullmatch(r"\[SECRET:\w+:\w+\] \[EMAIL_1\]\n", ok(result))


def test_a_vault_in_format_1_opens(make_box):
    box = make_box()
    shutil.copytree(REPO / "tests/fixtures/state-1", box.state, copy_function=shutil.copyfile)
    (box.state / "master.key").write_text(f"cordon-key-1 {'01' * 32}\n")
    assert ok(restore(box, "[EMAIL_1] [EMAIL_2] [EMAIL_3]", session="fixture")) == f"{email(1)} [EMAIL_2] {email(2)}"
    assert ok(redact(box, emails(3, 4), "fixture")) == "[EMAIL_4]\n"
    ok(box.cordon("forget", "--session", "fixture"))
    assert ok(redact(box, emails(3, 4), "fixture")) == "[EMAIL_101]\n"
