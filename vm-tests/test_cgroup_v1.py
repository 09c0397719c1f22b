"""Hybrid cgroups. This machine has no Landlock either."""

import pytest
from loads import LOADS

FLAGS = ("--without", "landlock")


@pytest.mark.parametrize("backend, mechanism", [("native", "cgroupV1"), ("systemd", "systemdScope")])
@pytest.mark.parametrize("load", LOADS)
def test_root_is_contained(root, load, backend, mechanism):
    assert load(root, *FLAGS, "--backend", backend) == mechanism


def test_a_limit_that_the_users_systemd_ignores_stops_the_run(user):
    result = user.run("touch ran", *FLAGS, "--memory", "64M")
    assert result.returncode == 125 and "cannot enforce --memory" in result.stderr and "cgroup v2" in result.stderr
    assert not (user.ws / "ran").exists()
