"""System folders, the rest of the host, the network, and privilege."""

import json
import os
import platform
import socket
import tempfile
from pathlib import Path

import pytest
from harness import CANARY, cannot_run, nap, need, noise, ok

CONNECT = 'python3 -c \'import socket, sys; socket.socket(socket.AF_UNIX).connect(sys.argv[1].replace("@", "\\0"))\' '


def enforced(box, *flags):
    ok(box.run("true", "--report", box.folder / "report.json", *flags))
    return json.loads((box.folder / "report.json").read_text())["enforced"]


@pytest.fixture
def in_opt():
    """A canary folder among the system's."""
    if os.geteuid() != 0:
        cannot_run("this test needs root")
    with tempfile.TemporaryDirectory(dir="/opt", prefix="cordon-test-") as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)


def test_the_workspace_is_writable_at_its_real_path_from_any_folder_in_it(bare):
    bare.repository()
    assert ok(bare.run("pwd; echo x > ../made", cwd=bare.mkdir("sub"))) == f"{bare.ws}/sub\n"
    assert (bare.ws / "made").stat().st_uid == (bare.uid or os.geteuid())
    assert ok(bare.run("pwd", "--workspace", bare.ws, cwd="/")) == f"{bare.ws}\n"
    assert ok(bare.run("pwd", cwd="/", env={"CORDON_WORKSPACE": str(bare.ws)})) == f"{bare.ws}\n"


def test_system_folders_are_read_only_and_show_only_what_everyone_may_read(bare, in_opt):
    bare.write(in_opt / "public", "public\n")
    bare.write(in_opt / "private", CANARY, 0o600)
    assert ok(bare.run(f"cat {in_opt}/public")) == "public\n"
    bare.denied(f"cat {in_opt}/private")
    bare.denied(f"echo x >> {in_opt}/public")
    bare.denied(f"cat {in_opt}/public", "--hide", in_opt / "pub*")


def test_the_rest_of_the_host_is_absent(bare):
    other = bare.write(bare.folder / "project/file", CANARY)
    bare.denied(f"cat {other}")
    bare.denied(f"echo x > {other.parent}/escaped")
    bare.run("echo x > ../escaped")
    assert not (bare.folder / "escaped").exists()
    ok(bare.outside(f"ln -s {other} link"))
    bare.denied("cat link")
    assert ok(bare.run("ls -d /srv /var/log /var/lib/dpkg /mnt /boot /run/* 2>/dev/null; true")) == ""


@pytest.mark.parametrize("folder", ["/tmp", "/dev/shm"])
def test_scratch_folders_are_private(bare, folder):
    with tempfile.NamedTemporaryFile(dir=folder) as file:
        os.chmod(file.name, 0o644)
        bare.denied(f"cat {file.name}")
        ok(bare.run(f"echo inside > {file.name}"))
        assert file.read() == b""


def test_dev_is_minimal_and_proc_sys_read_only(bare):
    names = "fd full null ptmx pts random shm stderr stdin stdout tty urandom zero"
    assert ok(bare.run("ls /dev")).split() == names.split()
    assert "Read-only file system" in bare.run("echo 64 > /proc/sys/net/ipv4/ip_default_ttl").stderr
    assert ok(bare.run("echo a > /dev/stdout; head -c 2 /dev/urandom | wc -c; cat <(echo b); nproc")).startswith(
        "a\n2\nb\n"
    )


def test_host_processes_are_out_of_sight_and_reach(bare):
    canary = bare.start(*nap().split())
    bare.denied(f"kill -0 {canary.pid}")
    bare.denied(f"cat /proc/{canary.pid}/environ")
    assert ok(bare.cordon("run", "--", "sh", "-c", "echo /proc/[0-9]*")) == "/proc/1 /proc/2\n"


def test_host_ipc_objects_are_out_of_reach(bare):
    identifier = ok(bare.outside("ipcmk -Q")).split()[-1]
    bare.denied(f"ipcrm -q {identifier}")


def test_pid_1_gives_nothing_away_and_cannot_be_traced_or_killed(bare):
    value = noise(24, 7)
    script = """cat /proc/1/environ /proc/1/cmdline /proc/1/maps; ls /proc/1/fd; head -c1 /proc/1/mem
        python3 -c 'import ctypes; print("trace", ctypes.CDLL(None).ptrace(16, 1, 0, 0))'
        kill -TERM 1; kill -STOP 1; kill -KILL 1; echo alive"""
    result = bare.run(script, "--mode", "monitor", "--env", f"OTHER={value}", env={"MY_SECRET": value})
    assert result.stdout.replace("\0", "") == "cordon-inittrace -1\nalive\n"


def test_the_network_is_its_own_loopback(bare):
    with socket.create_server(("127.0.0.1", 0)) as server:
        bare.denied(f"exec 3<> /dev/tcp/127.0.0.1/{server.getsockname()[1]}")
    own = "import socket; s = socket.create_server(('localhost', 0)); socket.create_connection(s.getsockname())"
    ok(bare.cordon("run", "--", "python3", "-c", own))
    assert ok(bare.run("tail -n +2 /proc/net/route")) == ""


def abis():
    """Each Landlock ABI at which Cordon's rules differ, and none at all."""
    return [pytest.param(f"landlockAbi: {abi}", id=f"abi{abi}") for abi in (2, 3, 4, 5, 6, 8, 9)] + [
        "without: [landlock]"
    ]


@pytest.mark.parametrize("setting", abis())
def test_denials_hold_at_each_landlock_abi(user, in_opt, setting):
    user.kernel_only(f"sandbox: {{{setting}}}")
    abi = enforced(user)["landlockAbi"]
    assert abi is None if "without" in setting else 2 <= abi <= int(setting.split()[-1])
    user.write(".env", CANARY)
    shared = user.mkdir(user.folder / "shared")
    ok(user.run("mkdir a b; echo x > a/f; mv a/f b/; ln b/f a/g; truncate -s 0 a/g; mv b /tmp/"))
    for action in ["cat .env", f"touch {user.mkdir(user.folder / 'other')}/out", f"touch {shared}/out"]:
        user.denied(action, "--read", shared)
    for path in [str(shared / "host.sock"), str(in_opt / "host.sock"), f"@{user.folder.name}"]:
        with socket.socket(socket.AF_UNIX) as server:
            server.bind(path.replace("@", "\0"))
            server.listen()
            if path[0] != "@":
                user.own(path)
            user.denied(CONNECT + path, "--read", shared)


def test_landlock_abi_1_counts_as_none(user):
    user.config("sandbox: {landlockAbi: 1}")
    result = user.run("touch ran")
    assert result.returncode == 125 and "--without landlock" in result.stderr and not (user.ws / "ran").exists()


def test_a_named_socket_can_be_let_in(bare):
    path = bare.folder / "db.sock"
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(str(path))
        server.listen()
        bare.own(path)
        bare.denied(CONNECT + str(path))
        ok(bare.cordon("allow", "path", path))
        ok(bare.run(CONNECT + str(path)))


def test_there_are_no_capabilities_and_none_can_be_gained(bare):
    status = dict(
        line.split(":\t") for line in ok(bare.run("grep -E '^(Cap|NoNew|Seccomp:)' /proc/self/status")).splitlines()
    )
    assert {int(value, 16) for name, value in status.items() if name.startswith("Cap")} == {0}
    assert (status["NoNewPrivs"], status["Seccomp"]) == ("1", "2")
    bare.denied("unshare --user true")


def test_root_leaves_no_setuid_program(root):
    root.kernel_only().denied("touch program; chmod u+s program")


# By architecture: x86-64, arm64. Each is called with arguments that the kernel rejects.
CALLS = {
    "mount": (165, 40), "setns": (308, 268), "fsopen": (430, 430), "open_tree": (428, 428), "bpf": (321, 280),
    "io_uring_setup": (425, 425), "keyctl": (250, 219), "add_key": (248, 217), "perf_event_open": (298, 241),
    "finit_module": (313, 273), "userfaultfd": (323, 282), "open_by_handle_at": (304, 265),
}  # fmt: skip
PROBE = """
import ctypes, json, sys
libc = ctypes.CDLL(None, use_errno=True)
def errno(number):
    libc.syscall(*map(ctypes.c_long, [number, -1, -1, -1, -1, -1]))
    return ctypes.get_errno()
print(json.dumps({name: errno(number) for name, number in json.loads(sys.argv[1]).items()}))
"""


def test_seccomp_refuses_dangerous_calls(root):
    calls = json.dumps({name: numbers[platform.machine() != "x86_64"] for name, numbers in CALLS.items()})
    inside = json.loads(ok(root.cordon("run", "--", "python3", "-c", PROBE, calls)))
    outside = json.loads(ok(root.call("python3", "-c", PROBE, calls)))
    assert set(inside.values()) == {1} and 1 not in outside.values()


def test_seccomp_refuses_other_socket_families(root):
    root.denied("python3 -c 'import socket; socket.socket(socket.AF_PACKET, socket.SOCK_RAW, 0)'")
    assert "Errno 97" in root.run("python3 -c 'import socket; socket.socket(socket.AF_VSOCK)'").stderr


@pytest.mark.skipif(platform.machine() != "x86_64", reason="only x86-64 has a second way into the kernel")
def test_seccomp_refuses_foreign_system_call_abis(user):
    source = 'int main(void) { long r = 20; __asm__ volatile("int $0x80" : "+a"(r)); return (int)r <= 0; }'
    user.write("getpid.c", source)
    ok(user.call(need("cc"), "getpid.c", "-o", "getpid"))
    user.denied("./getpid")


def test_inherited_descriptors_are_closed(bare):
    with open(bare.write(bare.folder / "private", CANARY)) as file:
        bare.denied(f"cat <&{file.fileno()}", pass_fds=[file.fileno()])
    assert ok(bare.cordon("run", "--", "ls", "/proc/self/fd")) == "0\n1\n2\n3\n"


def test_the_user_has_a_name(bare):
    assert (
        ok(bare.run("id -u; whoami >/dev/null; getent hosts $(hostname) >/dev/null")) == f"{bare.uid or os.geteuid()}\n"
    )


def test_the_gpu_switch_shows_what_drivers_look_for(box):
    assert box.run("ls /sys/bus").returncode != 0
    box.config("sandbox: {gpu: true}")
    ok(box.run("ls /sys/bus"))


def test_a_nested_run_says_what_it_can_still_do(bare):
    bare.write(".env", CANARY)
    result = bare.run("cordon run --mode monitor --timeout 20s -- cat .env; cordon allow env X; echo $?")
    assert (
        result.stdout == "125\n"
        and "already inside a sandbox" in result.stderr
        and "Permission denied" in result.stderr
    )
