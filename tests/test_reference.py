"""`cordon demo`, `completions`, `manual` and `schema`."""

import pytest
from harness import REPO, ok


def test_the_demo_shows_blocks_and_redaction_and_leaves_nothing(box):
    scratch = box.mkdir(box.folder / "tmp")
    box.config("this is not: [valid")
    shown = ok(box.cordon("demo", env={"TMPDIR": str(scratch)}))
    assert "[SECRET:github_token:" in shown and "ghp_" not in shown and "\x1b" not in shown
    assert "--allow-host example.com" in shown and "hello from the host" in shown
    assert not box.state.exists() and list(scratch.iterdir()) == list(box.ws.iterdir()) == []


def test_bash_completes_commands_and_flags(user):
    script = """
source <(cordon completions bash)
offer() {
    COMP_WORDS=(cordon "$@") COMP_CWORD=$#
    _cordon cordon "${@: -1}" "${COMP_WORDS[-2]}"
    echo "${COMPREPLY[@]}"
}
offer sess; offer run --allow-; offer run --mode mon
"""
    assert ok(user.outside(script)).split() == ["session", "--allow-host", "monitor"]


@pytest.mark.parametrize("shell", ["zsh", "fish"])
def test_other_shells_get_a_script(user, shell):
    assert "allow-host" in ok(user.cordon("completions", shell))


def test_each_command_has_a_man_page(user):
    ok(user.cordon("manual", "man/man1"))
    pages = user.ws / "man/man1"
    assert r"cordon\-run(1)" in (pages / "cordon.1").read_text()
    assert r"\-\-allow\-host" in (pages / "cordon-run.1").read_text()
    assert (pages / "cordon-session-stop.1").exists()


def test_the_published_schema_is_current(user):
    assert ok(user.cordon("schema")) == (REPO / "docs/config.schema.json").read_text(), "regenerate it: `cordon schema`"
