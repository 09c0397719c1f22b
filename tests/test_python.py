"""The Python package."""

import os
import random
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import REPO, noise, token

sys.path.insert(0, str(REPO / "adapters/python"))
import cordon  # noqa: E402

EMAIL = "ann.lee@clinic-north.org"


@pytest.fixture(autouse=True)
def here(make_box, monkeypatch):
    """This process, in a box's environment and workspace."""
    box = make_box()
    for name in list(os.environ):
        monkeypatch.delenv(name)
    for name, value in box.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(box.ws)
    return box


@pytest.fixture
def session(here):
    with cordon.Session() as session:
        yield session


def test_run_behaves_like_subprocess_run(here):
    done = cordon.run(
        ["sh", "-c", "cat; pwd; echo $A >&2; exit 126"], input=b"\xff\n", capture_output=True, cwd=here.mkdir("a")
    )
    assert (done.returncode, done.stdout) == (126, b"\xff\n" + f"{here.ws}/a\n".encode())
    assert cordon.run("echo $A", shell=True, env={"A": "1"}, capture_output=True, text=True).stdout == "1\n"
    with pytest.raises(subprocess.CalledProcessError):
        cordon.run(["false"], check=True)
    with pytest.raises(subprocess.TimeoutExpired) as late:
        cordon.run("echo begun; sleep 30", shell=True, timeout=3, capture_output=True)
    assert late.value.stdout == b"begun\n"
    with pytest.raises(TypeError, match="hidden"):
        cordon.run(["true"], hidden=["a"])


def test_run_is_confined_redacted_and_judged(here):
    secret, outside = token(), here.write(here.folder / "outside.txt", "canary")
    here.write(".env", f"PASSWORD={noise(20)}\n")
    here.write("private.txt", "canary")
    done = cordon.run(
        f"echo {secret}; cat {outside} private.txt", shell=True, capture_output=True, text=True, hide="private.txt"
    )
    assert (
        done.stdout.startswith("[SECRET:") and "canary" not in done.stdout and done.report["findings"] == {"secret": 1}
    )
    assert cordon.run(["cat", outside], read=[outside], capture_output=True).stdout == b"canary"
    with pytest.raises(cordon.Refused, match="credential"):
        cordon.run(["cat", ".env"])


def test_a_replaced_environment_keeps_the_users_configuration(here):
    here.config("dictionary: [Kestrel]\n")
    assert cordon.run(["/bin/echo", "Kestrel"], env={}, capture_output=True).stdout == b"[TERM_1]\n"


def test_it_fails_closed(here, monkeypatch):
    here.config("nonsense: 1\n")
    calls = [lambda: cordon.run(["touch", "made"]), lambda: cordon.redact("x"), cordon.Session]
    for cause in ("nonsense", "cannot find"):
        for call in calls:
            with pytest.raises(cordon.CordonError, match=cause):
                call()
        monkeypatch.setenv("CORDON_BIN", "/nonexistent/cordon")
    assert not (here.ws / "made").exists()


def test_redact_and_restore_keep_the_rest_of_the_text():
    text = f"é\r\n{EMAIL} \udcff\n"
    assert cordon.redact(text, level="aggressive", session="s") == "é\r\n[EMAIL_1] \udcff\n"
    assert cordon.restore("é\r\n[EMAIL_1] \udcff\n", session="s") == text


def test_a_session_shares_its_sandbox_and_keeps_its_workspace(here, session, monkeypatch):
    assert session.redact({"to": [EMAIL], "n": 1}, "user") == {"to": ["[EMAIL_1]"], "n": 1}
    monkeypatch.chdir(here.home)
    session.run("echo [EMAIL_1] > /tmp/note; cp /tmp/note .", shell=True, check=True)
    assert (here.ws / "note").read_text() == f"{EMAIL}\n"
    assert str(session.bash("cat /tmp/note; exit 2")).startswith("[EMAIL_1]\n")
    assert str(session.bash("exit 2")) == "[exit status 2]"
    assert session.restore("Hi [EMAIL_1]") == f"Hi {EMAIL}"
    assert session.restore_arguments("write", {"content": "[EMAIL_1]"}) == {"content": EMAIL}
    with pytest.raises(cordon.Refused):
        session.restore_arguments("write", {"content": session.redact(token())})
    assert session.check("read", {"path": "note"}) and not session.check("read", {"path": "~/.ssh/id_rsa"})


def test_the_python_tool_keeps_its_variables_also_through_an_interrupt(here, session):
    here.write("lib.py", "N = 20\n")
    session.python("import lib, multiprocessing, time\ndef double(n): return 2 * n")
    assert str(session.python("with multiprocessing.Pool(2) as pool: print(pool.map(double, [lib.N]))")) == "[40]\n"
    threading.Timer(1.5, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        session.python("time.sleep(60)")
    assert session.python("double(lib.N + 1)") == cordon.Result("42\n", 0)


def test_data_around_a_finding_comes_back_exactly(session):
    data = {3: (2**70, 0.1 + 0.2, None), "floats": [random.Random(n).random() * 1e-9 for n in range(50)]}
    assert session.redact(data | {EMAIL: EMAIL}, "user") == data | {"[EMAIL_1]": "[EMAIL_1]"}


def test_threads_get_their_own_answers(session):
    with ThreadPoolExecutor(4) as pool:
        answers = pool.map(session.redact, [f"{n} {token(n)}" for n in range(40)])
    assert [answer.split(" [SECRET:")[0] for answer in answers] == [str(n) for n in range(40)]
