"""The Python package as a user gets it: its wheel, in a fresh virtualenv in the project, with no other Cordon."""

from agents import HOSTS
from harness import SYSTEM_PATH, cannot_run, ok, token

AGENT = """
import cordon, importlib.resources
assert importlib.resources.files("cordon").joinpath("py.typed").is_file()
print(cordon.run(["cat", "notes.txt"], capture_output=True, text=True).stdout)
with cordon.Session() as session:
    session.python("n = 6")
    print(session.python("n * 7"), end="")
    for change in ("touch .venv/bin/cordon", "rm .venv/bin/cordon-sh", "mv .venv/bin .venv/b", "mv .venv v"):
        assert session.bash(change).status == 1, change
    assert session.bash("touch .venv/bin/tool").status == 0
"""


def test_the_wheel_carries_the_binary_and_no_command_can_replace_it(user):
    wheel = next(HOSTS.glob("wheel/*.whl"), None) or cannot_run("run tests/hosts/install/python.sh first")
    user.write("notes.txt", token())
    env = {"PATH": SYSTEM_PATH}
    ok(user.outside(f"/usr/bin/python3 -m venv .venv && .venv/bin/pip install --no-index {wheel}", env=env))
    redacted, answer = ok(user.call(".venv/bin/python", "-c", AGENT, env=env)).splitlines()
    assert redacted.startswith("[SECRET:github_token:") and answer == "42"
    assert ok(user.call(".venv/bin/cordon-sh", "echo hello", env=env)) == "hello\n"
