"""Warm sandboxes."""

import json
import os
import random
import signal
import time
from pathlib import Path

import pytest
from harness import CANARY, nap, noise, notes, ok, processes_with, token, wait_until


@pytest.fixture
def session(bare):
    bare.env["CORDON_SESSION"] = "talk 1/α"
    return bare


def live(box):
    return json.loads(ok(box.cordon("session", "list", "--json")))


def test_commands_share_tmp_loopback_and_processes(session):
    session.write("index.html", "served\n")
    ok(session.run("echo shared > /tmp/note; python3 -m http.server 8000 --bind 127.0.0.1 & echo $! > /tmp/pid"))
    fetch = (
        'python3 -c \'import urllib.request as u; print(u.urlopen("http://localhost:8000").read().decode(), end="")\''
    )
    assert wait_until(lambda: session.run(fetch).stdout) == "served\n"
    result = session.run(f"cat /tmp/note; {fetch}; kill $(cat /tmp/pid)")
    assert (ok(result), result.stderr) == ("shared\nserved\n", "")
    assert session.run("cat /tmp/note", "--session", "other").returncode == 1
    assert [entry["id"] for entry in live(session)] == ["talk 1/α", "other"]


def test_checks_of_a_live_session_see_the_disk_and_the_settings_as_they_are_now(session):
    """They ask its keeper, which watches the disk, in place of looking at every folder."""

    def is_hidden(path):
        call = {"tool": "read", "arguments": {"path": path}, "cwd": str(session.ws)}
        return json.loads(ok(session.cordon("check", input=json.dumps(call))))["decision"] == "deny"

    session.config("{}")
    for name in ("notes", "data.csv"):
        session.write(name, CANARY)
    ok(session.run("true"))
    assert not is_hidden("notes")
    value = noise(14, 4).lower()
    session.write("new/deep/.env", f"SESSION_SECRET={value}\n")
    assert value not in ok(session.cordon("redact", input=f"got {value}"))
    ok(session.outside("ln -s ../notes new/.netrc"))
    assert is_hidden("notes") and not is_hidden("data.csv")

    keeper = live(session)[0]["pid"]
    os.kill(keeper, signal.SIGSTOP)
    try:
        ok(session.outside("rm new/.netrc"))
        assert not is_hidden("notes")
    finally:
        os.kill(keeper, signal.SIGCONT)
    session.config("paths: {deny: ['*.csv']}")
    assert is_hidden("data.csv")


def test_each_command_has_its_own_folder_environment_and_time_limit(session):
    sleep = nap()
    ok(session.run(f"{sleep} &", env={"FIRST": "1"}))
    assert (
        ok(session.run("pwd; echo $FIRST$SECOND", cwd=session.mkdir("sub"), env={"SECOND": "2"}))
        == f"{session.ws}/sub\n2\n"
    )
    assert session.run("sleep 60", "--timeout", "0.2").returncode == 124
    assert processes_with(sleep)


def test_a_background_process_can_go_on_printing_and_nobody_gets_it(session):
    session.write("token", token())
    result = session.run("(sleep 0.2; for i in $(seq 5000); do echo $(<token); done; touch done) & echo started")
    assert (result.stdout, result.stderr) == ("started\n", "")
    assert session.run("until [ -e done ]; do sleep 0.05; done", "--timeout", "60").returncode == 0


def test_a_flooding_background_process_does_not_hold_run(session):
    assert session.run("yes & sleep 0.1", timeout=60).returncode == 0


@pytest.mark.parametrize("busy", [False, True])
def test_a_credential_from_the_host_is_hidden_before_the_next_command(session, busy):
    session.write(".env", "old")
    ok(session.run(f"{nap()} &" if busy else "true"))
    value = noise(20, 8)
    session.write("new/deep/.env", f"{CANARY}\nAPP_SECRET={value}\n")
    os.rename(session.write("draft", CANARY), session.ws / ".env")
    session.denied("cat new/deep/.env")
    session.denied("cat .env")
    assert value not in ok(session.run("cat", input=f"a {value} b"))
    ok(session.outside("rm -r new; mkdir -p new/deep"))
    ok(session.run("true"))
    session.write("new/deep/.env.local", CANARY)
    session.denied("cat new/deep/.env.local")


def test_git_sees_no_new_mask_and_the_hosts_config_changes_arrive(session):
    session.repository()
    ok(session.run(f"{nap()} &"))
    session.write(".env", CANARY)
    ok(session.outside("git config core.pager less"))
    result = session.run("git add -A; git status --porcelain; git config core.pager; ! git config a.b c 2>/dev/null")
    assert (ok(result), result.stderr) == ("less\n", "")


def test_what_a_background_process_plants_is_quarantined(session):
    ok(session.run(f"(sleep 0.2; echo x > .envrc; touch planted; {nap()}) &"))
    wait_until(lambda: (session.ws / "planted").exists() and not (session.ws / ".envrc").exists())
    assert "quarantine restore 1" in notes(session.run("true"))[0]
    ok(session.cordon("quarantine", "restore", "1"))
    assert notes(session.run("cat .envrc")) == [] and (session.ws / ".envrc").exists()


def test_what_the_user_makes_in_an_idle_session_is_left_alone(session):
    ok(session.run("true"))
    session.write(".vscode/tasks.json", "{}")
    assert notes(session.run("true")) == []
    session.denied("echo x > .vscode/tasks.json")


def test_the_first_command_fixes_the_workspace(session):
    other = session.write(session.folder / "other/file", CANARY).parent
    ok(session.run("true"))
    for _ in ["alive", "killed"]:
        session.denied("cat other/file", cwd=session.folder)
        for result in [session.run("cat file", cwd=other), session.run("true", "--workspace", other)]:
            assert result.returncode == 125 and str(session.ws) in result.stderr
        os.kill(live(session)[0]["pid"], signal.SIGKILL)
        wait_until(lambda: not live(session))
    ok(session.cordon("session", "stop", "talk 1/α"))
    assert ok(session.run("cat file", cwd=other)) == CANARY


def test_a_changed_policy_is_applied_or_refused(session):
    session.write("file", CANARY)
    ok(session.run("touch /tmp/same"))
    ok(session.cordon("allow", "env", "MY_TOKEN"))
    assert ok(session.run("ls /tmp/same; echo ${#MY_TOKEN}", env={"MY_TOKEN": "abc"})) == "/tmp/same\n3\n"
    refused = session.run("cat file", "--hide", "file")
    assert refused.returncode == 125 and "cordon session stop" in refused.stderr
    ok(session.run("ls /tmp/same"))


def test_a_granted_path_restarts_an_idle_session_and_spares_a_busy_one(session):
    first, second = (session.write(session.folder / name / "file", name) for name in ("first", "second"))
    ok(session.run("true"))
    assert "afresh" in session.cordon("allow", "path", first).stderr
    sleep = nap()
    assert ok(session.run(f"cat {first}; {sleep} &")) == "first"
    assert "cordon session stop" in session.cordon("allow", "path", second).stderr
    assert processes_with(sleep)


def test_fifty_first_commands_get_one_sandbox(session):
    runs = [session.start(session.binary, "run", "--", "readlink", "/proc/self/ns/pid") for _ in range(50)]
    results = {run.communicate() for run in runs}
    assert len(results) == 1 and results.pop()[0].startswith("pid:") and len(live(session)) == 1


def test_stop_ends_everything_and_leaves_nothing(session):
    sleep = nap()
    running = session.start(session.binary, "run", "-c", f"setsid {sleep} & echo x > .envrc; echo up; {sleep}")
    running.stdout.readline()
    ok(session.cordon("session", "stop", "talk 1/α"))
    assert not (session.ws / ".envrc").exists()
    assert running.wait() == 125 and "stopped" in running.stderr.read()
    assert not processes_with(sleep) and os.listdir(session.state / "run") == ["lock"]
    assert session.cordon("session", "stop", "talk 1/α").returncode == 125


def test_a_session_ends_after_idling_with_no_live_process(session):
    session.kernel_only("session: {idleTimeout: 0.3}")
    ok(session.run("until [ -e go ]; do sleep 0.05; done &"))
    time.sleep(0.8)
    assert live(session)
    session.write("go", "")
    wait_until(lambda: not live(session))
    assert "new sandbox" in notes(session.run("true"))[0]


def test_a_session_killed_at_any_moment_is_started_again(session):
    chance = random.Random(4)
    session.write(".env", CANARY)
    ok(session.run("true"))
    for _ in range(8):
        sleep, keeper = nap(), live(session)[0]["pid"]
        victim = chance.choice([keeper, int(Path(f"/proc/{keeper}/task/{keeper}/children").read_text().split()[0])])
        running = session.start(session.binary, "run", "--timeout", "1s", "-c", f"cat .env; {sleep}")
        time.sleep(chance.random() * 0.03)
        os.kill(victim, signal.SIGKILL)
        out, err = running.communicate()
        after = session.run("echo fine")
        assert (out, ok(after)) == ("", "fine\n") and "new sandbox" in err + after.stderr
        wait_until(lambda sleep=sleep: not processes_with(sleep))


def test_a_command_cannot_reach_the_control_socket(session):
    ok(session.run("true"))
    connect = "python3 -c 'import glob, socket; socket.socket(socket.AF_UNIX).connect(glob.glob(\"*.sock\")[0])'"
    session.denied(f"cd {session.state}/run && {connect}")


def test_an_upgraded_binary_copes_with_the_old_session(session):
    newer = session.write(session.folder / "cordon", session.binary.read_bytes() + b"\0", 0o755)
    ok(session.run("until [ -e go ]; do sleep 0.05; done &"))
    refused = session.call(newer, "run", "true")
    assert refused.returncode == 125 and "another release" in refused.stderr
    session.write("go", "")
    assert "new sandbox" in wait_until(
        lambda: (result := session.call(newer, "run", "true")).returncode == 0 and result.stderr
    )
    ok(session.cordon("session", "stop", "talk 1/α"))


def test_placeholders_in_a_command_are_restored(session):
    session.write("people", "ann.lee@corp-mail.cn\n")
    assert ok(session.run("cat people", "--level", "aggressive")) == "[EMAIL_1]\n"
    assert ok(session.run("grep -cF [EMAIL_1] people")) == "1\n"


def test_a_long_session_does_not_grow(user):
    def sizes():
        mounts = int(ok(user.run("wc -l < /proc/self/mountinfo", "--session", "s")))
        keeper = live(user)[0]["pid"]
        return mounts, len(os.listdir(f"/proc/{keeper}/task")), len(os.listdir(f"/proc/{keeper}/fd"))

    user.repository()
    user.write(".env", CANARY)
    ok(user.run("true", "--session", "s"))
    before = sizes()
    ok(
        user.outside(
            "for i in {1..100}; do cordon run --session s -c 'mkdir d; touch d/f; rm -r d; sleep 0.01 &' || exit; done"
        )
    )
    # The keeper may still hold the connections of the last two calls.
    wait_until(lambda: all(now <= then for now, then in zip(sizes(), before, strict=True)))
