"""A kernel that gives users no namespaces."""

import json

import pytest
from harness import ok
from loads import LOADS


def test_nothing_runs_for_a_user_and_the_fix_names_the_sysctl(user):
    result = user.run("touch ran")
    assert result.returncode == 125 and not (user.ws / "ran").exists()
    assert "sudo sysctl kernel.unprivileged_userns_clone=1" in result.stderr
    checks = json.loads(user.cordon("doctor", "--json").stdout)["checks"]
    assert [check["cause"] for check in checks if check["status"] == "failed"] == ["namespacesOff"]


def test_root_is_not_affected(root):
    ok(root.run("true"))


@pytest.mark.parametrize("load", LOADS)
def test_landlock_alone_holds_and_limits_work(user, load):
    user.kernel_only("sandbox: {without: [namespaces], acceptUnprotectedWorkspace: true}\n")
    canary = user.write(user.home / "canary", "kept")
    assert "Permission denied" in user.run(f"cat {canary}").stderr
    assert load(user) == "systemdScope"
