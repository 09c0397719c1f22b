"""On a terminal a command behaves as outside, through a terminal of its own."""

import contextlib
import fcntl
import os
import select
import struct
import termios

import pytest
from harness import SLOWNESS, nap, processes_with, token, wait_until


class Screen:
    def __init__(self, box, *argv):
        self.controller, self.terminal = os.openpty()
        self.resize(24, 80)
        self.seen = ""
        streams = dict.fromkeys(["stdin", "stdout", "stderr"], self.terminal)
        self.process = box.start(
            *argv, **streams, start_new_session=True, preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0)
        )

    def resize(self, rows, columns):
        fcntl.ioctl(self.controller, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def type(self, text):
        os.write(self.controller, text.encode())

    def expect(self, text):
        """Returns what came before `text`."""
        while text not in self.seen:
            assert select.select([self.controller], [], [], 20 * SLOWNESS)[0], f"no {text!r} in {self.seen!r}"
            self.seen += os.read(self.controller, 65536).decode()
        before, self.seen = self.seen.split(text, 1)
        return before


@pytest.fixture(params=[[], ["--session", "s"]], ids=["alone", "session"])
def screen(request, bare):
    with contextlib.ExitStack() as stack:

        def start(script):
            screen = Screen(bare, bare.binary, "run", *request.param, "-c", script)
            stack.callback(os.close, screen.controller)
            stack.callback(os.close, screen.terminal)
            return screen

        bare.write("token", token())
        yield start


def test_a_repl_works_and_the_terminal_is_left_as_it_was(screen):
    repl = screen("python3 -q")
    repl.expect(">>> ")
    repl.type("print(6 * 7, open('token').read())\n")
    repl.expect("42 [SECRET:")
    repl.type("import time; print('nap' * 2); [time.sleep(0.05) for _ in range(1200)]\n")
    repl.expect("napnap")
    repl.type("\x03")
    repl.expect("KeyboardInterrupt")
    repl.expect(">>> ")
    repl.type("exit(5)\n")
    repl.expect("cordon: redacted 1 value")
    assert repl.process.wait() == 5
    assert termios.tcgetattr(repl.terminal)[3] & termios.ECHO


def test_an_unfinished_word_shows_and_resizing_arrives(screen):
    program = screen(
        "trap 'stty size; done=1' WINCH; stty size; printf Name; until [ $done ]; do sleep .05; done; exec cat"
    )
    program.expect("24 80\r\nName")
    program.resize(50, 132)
    program.expect("50 132")
    program.type("typed\n")
    program.expect("typed\r\ntyped")
    program.type("\x03")
    assert program.process.wait() == 130


@pytest.mark.parametrize("target", ["&0", "/dev/tty", "/dev/stdout"])
def test_every_way_to_the_terminal_is_scanned(screen, target):
    assert screen(f"echo $(cat token) end >{target}").expect(" end").startswith("[SECRET:")


def test_a_command_cannot_type_into_a_terminal(screen):
    screen("""python3 -c 'import fcntl, termios; fcntl.ioctl(0, termios.TIOCSTI, b"x")'""").expect("PermissionError")


def test_a_pipeline_keeps_line_editing_and_plain_newlines(bare):
    pipeline = Screen(bare, "bash", "-c", "cordon run -c 'echo ready >&2; cat' | od -c")
    assert pipeline.expect("ready\r\n") == ""
    pipeline.type("ax\x7fb\n\x04")
    pipeline.expect("a   b  \\n\r\n")
    assert pipeline.process.wait() == 0


def test_job_control_works_in_a_shell_inside(screen):
    shell = screen("PS1='ready> ' bash --norc -i")
    shell.expect("ready> ")
    shell.type("sh -c 'echo go$((1))ing; exec sleep 60'\n")
    shell.expect("go1ing")
    shell.type("\x1a")
    shell.expect("Stopped")


def test_a_server_started_on_a_terminal_outlives_its_command_in_a_session(bare):
    sleep = nap()
    starter = Screen(bare, bare.binary, "run", "--session", "s", "-c", f"{sleep} & echo up")
    starter.expect("up")
    assert starter.process.wait() == 0
    assert bare.run("sleep 0.2; pgrep -c -f '^sleep 600'", "--session", "s").stdout == "1\n"
    bare.cordon("session", "stop", "s")
    wait_until(lambda: not processes_with(sleep))
