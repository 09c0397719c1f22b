"""Crowds, kills at random moments and a full disk: nothing raw gets out, and no process or mount is left."""

import random
import re
import time
from pathlib import Path

from harness import CANARY, SLOWNESS, nap, ok, processes_with, token, wait_until


def is_clean(box):
    """No process of the box's is alive, and none of its mounts has reached the host."""
    assert str(box.folder) not in Path("/proc/self/mountinfo").read_text()
    return not processes_with(f"marker-{box.folder.name}")


def start(box, script, *flags):
    return box.start(box.binary, "run", *flags, "-c", script, "--env", f"MARK=marker-{box.folder.name}")


def test_two_hundred_runs_at_once(bare):
    bare.repository({"token": token()})
    bare.write(".env", CANARY)
    bare.write(bare.home / ".cargo/registry/a", "")
    runs = [start(bare, f"cat .env 2>/dev/null; echo {number} $(cat token)") for number in range(200)]
    for number, run in enumerate(runs):
        out, err = run.communicate()
        assert re.fullmatch(rf"{number} \[SECRET:github_token:\w+\]\n", out) and len(err.splitlines()) == 1, err
    assert is_clean(bare)
    assert ok(bare.cordon("audit", "tail", "-n", "1000", "--json")).count('"event":"finish"') == 200
    ok(bare.cordon("audit", "verify"))
    (slots,) = bare.state.glob("workspaces/*/slots")
    bare.write(slots / "500", "")
    ok(bare.run("true"))
    assert len(list(slots.iterdir())) <= 4


def test_runs_killed_at_random_moments(bare):
    bare.repository({"token": token()})
    bare.write(".env", CANARY)
    bare.write(bare.home / ".cargo/registry/a", "")
    sleep, moments = nap(), random.Random(1)
    script = f"cat .env token; echo x > .envrc; echo y >> ~/.cargo/registry/a; setsid {sleep} & yes $(cat token)"
    for _ in range(40):
        run = start(bare, script)
        time.sleep(moments.uniform(0, 0.06) * SLOWNESS)
        run.kill()
        shown = "".join(run.communicate())
        assert CANARY not in shown and token()[:12] not in shown
    wait_until(lambda: not processes_with(sleep) and is_clean(bare))
    assert ok(bare.run("git status --porcelain; cat .env 2>/dev/null; true")) == ""
    assert (bare.ws / ".env").read_text() == CANARY and not (bare.ws / ".envrc").exists()
    ok(bare.cordon("audit", "verify"))


def test_a_full_state_disk_leaks_nothing_and_keeps_what_was_stored(root):
    root.write("token", token())
    root.write(".env", CANARY)
    root.kernel_only().mkdir(root.state)
    script = """
mount -t tmpfs -o size=1m,mode=700 none "$CORDON_HOME"
cordon allow env KEPT && cordon run -- true || exit
cat /dev/zero > "$CORDON_HOME/filler"
cordon run -c 'cat .env token; echo x > .envrc'
cordon run --session s -c 'cat .env token'
cordon allow env LOST
rm "$CORDON_HOME/filler"
cordon session stop --all && cordon run -- true && cordon audit verify && cordon allow
"""
    result = root.call("unshare", "--mount", "bash", "-c", script)
    assert ok(result).endswith("env.allow: KEPT\n") and not (root.ws / ".envrc").exists()
    assert CANARY not in result.stdout + result.stderr and token() not in result.stdout + result.stderr
