"""`cordon doctor`, and the same causes in `run`. Each obstacle is brought about for one process only."""

import json
import platform

import pytest
from harness import ok

# Makes the listed system calls fail, as a container's profile does, and then runs a program.
FILTER = """
import ctypes, os, struct, sys
errno, calls, program = int(sys.argv[1]), sys.argv[2].split(), sys.argv[3:]
step = lambda code, yes, no, value: struct.pack("HBBI", code, yes, no, value)
steps = [step(0x20, 0, 0, 0)]
for call in calls:
    steps += [step(0x15, 0, 1, int(call)), step(0x06, 0, 0, 0x50000 | errno)]
steps = ctypes.create_string_buffer(b"".join(steps) + step(0x06, 0, 0, 0x7FFF0000))
prctl = ctypes.CDLL(None).prctl
assert prctl(38, 1, 0, 0, 0) == 0
assert prctl(22, 2, struct.pack("HP", 2 + 2 * len(calls), ctypes.addressof(steps))) == 0
os.execv(program[0], program)
"""
UNSHARE = {"x86_64": "272", "aarch64": "97"}[platform.machine()]
LANDLOCK = "444 445 446"


def filtered(errno, calls):
    return ["python3", "-c", FILTER, errno, calls]


def after(script):
    """In namespaces of the test's own, as a container's root and then as its user."""
    unshare = ["unshare", "--map-current-user", "--keep-caps", "--mount"]
    return [*unshare, "sh", "-ec", f'{script}; exec setpriv --inh-caps=-all --ambient-caps=-all "$@"', "sh"]


OBSTACLES = {
    "namespacesOff": (after("echo 0 >/proc/sys/user/max_user_namespaces"), "sysctl user.max_user_namespaces=15000"),
    "namespacesOff-net": (after("echo 0 >/proc/sys/user/max_net_namespaces"), "sysctl user.max_net_namespaces=15000"),
    "maskedProc": (after("mount --bind /dev/null /proc/keys"), "systempaths=unconfined"),
    "containerSeccomp": (filtered(1, UNSHARE), "seccomp=unconfined"),
    "landlockFiltered": (filtered(38, LANDLOCK), "--without landlock"),
}


def examine(box, *flags, prefix=()):
    result = box.call(*prefix, box.binary, "doctor", "--json", *flags)
    answer = json.loads(result.stdout)
    assert result.returncode == (0 if answer["ready"] else 1)
    return answer


def failures(answer):
    return [check for check in answer["checks"] if check["status"] == "failed"]


def test_doctor_agrees_with_run_about_each_option(box):
    answer = examine(box)
    statuses = {check["name"]: check["status"] for check in answer["checks"]}
    assert answer["ready"] and answer["enforced"]["namespaces"] and answer["enforced"]["landlockAbi"] >= 2
    assert not list(box.state.iterdir())
    for flag, value in (("--memory", "1G"), ("--pids", 64), ("--cpus", 1), ("--backend", "systemd")):
        assert (
            box.run("true", flag, value).returncode
            == {"ok": 0, "unavailable": 125}[statuses.get(flag) or statuses[value]]
        )
    assert "Cordon is ready." in ok(box.cordon("doctor"))


@pytest.mark.parametrize("name", OBSTACLES)
def test_doctor_and_run_name_the_same_cause_and_fix(user, name):
    prefix, fix = OBSTACLES[name]
    [failure] = failures(examine(user, prefix=prefix))
    assert failure["cause"] == name.split("-")[0] and fix in failure["fix"]
    for session in ((), ("--session", "one")):
        result = user.call(*prefix, user.binary, "run", *session, "--", "touch", "ran")
        assert (result.returncode, result.stderr) == (125, f"cordon: {failure['detail']}; {failure['fix']}\n")
        assert not (user.ws / "ran").exists()

    user.config("sandbox: {acceptUnprotectedWorkspace: true}\n")
    assert ok(user.call(*prefix, user.binary, "run", *failure["fix"].split()[-2:], "--", "echo", "ran")) == "ran\n"


def test_doctor_names_a_second_obstacle_behind_the_first(user):
    answer = examine(user, prefix=OBSTACLES["namespacesOff"][0] + filtered(38, LANDLOCK))
    assert [failure["cause"] for failure in failures(answer)] == ["namespacesOff", "landlockFiltered"]


def test_doctor_shows_what_is_lost_before_the_user_accepts_it(user):
    result = user.cordon("doctor", "--without", "namespaces")
    assert result.returncode == 1 and "acceptUnprotectedWorkspace" in result.stdout
    assert "- credential files and --hide patterns are readable" in result.stdout


def test_doctor_reports_a_bad_configuration_and_an_unwritable_state(user):
    user.mkdir(user.state).chmod(0o500)
    [failure] = failures(examine(user))
    assert failure["name"] == "state" and "CORDON_HOME" in failure["fix"]
    user.config("limits: {memroy: 1G}\n")
    [failure] = failures(examine(user))
    assert "config.yaml:1" in failure["detail"] and "memory" in failure["fix"]


def test_the_apparmor_profile_names_this_program_exactly(user):
    assert f'profile cordon "{user.binary}" flags=(unconfined) {{\n  userns,' in ok(
        user.cordon("doctor", "--apparmor-profile")
    )
    pattern = user.write(user.folder / "*/cordon", user.binary.read_bytes(), 0o755)
    result = user.call(pattern, "doctor", "--apparmor-profile")
    assert (result.returncode, result.stdout) == (125, "")
