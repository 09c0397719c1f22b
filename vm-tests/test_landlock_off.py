"""A kernel booted without Landlock."""

import json

from harness import ok
from test_fewer_layers import test_without_landlock_mounts_and_seccomp_still_hold  # noqa: F401


def test_nothing_runs_and_the_fix_names_the_boot_option(box):
    result = box.run("touch ran")
    assert result.returncode == 125 and not (box.ws / "ran").exists()
    assert "`lsm=landlock," in result.stderr and "yama,apparmor`" in result.stderr
    checks = json.loads(box.cordon("doctor", "--json").stdout)["checks"]
    assert [check["cause"] for check in checks if check["status"] == "failed"] == ["landlockOff"]
    assert "mounts alone" in ok(box.cordon("doctor", "--without", "landlock"))
