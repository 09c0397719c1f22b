"""The R package by itself and under ellmer. Those with codeagent are in codeagent_check.py."""

import warnings

from agents import offline
from harness import ok, processes_with, wait_until
from mock_provider import Call
from r_host import copy_adapter, library, project, r_user  # noqa: F401

# ruff: noqa: F811
CHAT = """
    session <- cordon_session()
    chat$register_tools(cordon_tools(session))
"""


def test_the_package_passes_r_cmd_check(r_user):
    warnings.warn("NOT RUN: tests/hosts/codeagent_check.py, as codeagent is on no registry", stacklevel=1)
    copy_adapter(r_user)
    # R looks for cycles of dependencies in the repositories, so it gets an empty one.
    repository = r_user.write("repository/src/contrib/PACKAGES", "").parents[2]
    r_user.write(r_user.home / ".Rprofile", f"options(repos = c(CRAN = 'file://{repository}'))\n")
    with offline():
        result = r_user.outside("R CMD build cordon && R CMD check --no-manual cordon_*.tar.gz", timeout=500)
    assert "Status: OK" in result.stdout, result.stdout + result.stderr


def test_lintr_finds_nothing(r_user):
    copy_adapter(r_user)
    assert (
        ok(r_user.call("Rscript", "-e", "for (lint in lintr::lint_package('cordon')) print(lint)", timeout=300)) == ""
    )


def test_a_model_gets_no_planted_value_and_does_its_job(project):
    project.show(CHAT + "session$register_data(trial); chat$chat('go')")


def test_a_plot_reaches_the_model_and_the_session_ends_with_r(project):
    project.play(CHAT + "invisible(chat$chat('go')); cat(session$id)", [Call("RunR", {"code": "plot(1:3)"})])
    assert "data:image/png;base64,iVBOR" in project.provider.seen
    wait_until(lambda: not processes_with(project.printed))
    assert project.printed not in ok(project.box.cordon("session", "list"))


def test_an_asynchronous_chat_awaits_the_user_and_a_guarded_tool(project):
    project.box.config("rules:\n- {id: careful, action: ask, match: {argv: {command: uname}}}\n")
    code = """
        session <- cordon_session(ask = function(...) promises::promise_resolve(TRUE))
        slow <- ellmer::tool(function() promises::promise_resolve(readLines("fail.sh")), "d", name = "slow")
        chat$register_tools(c(cordon_tools(session), cordon_guard(slow, session)))
        done <- FALSE
        promises::finally(chat$chat_async("go"), function() done <<- TRUE)
        while (!done) later::run_now(0.1)
    """
    name, line = project.play(code, [Call("Bash", {"command": "uname"}), Call("slow", {})])
    assert name == "Linux" and line.startswith("echo [SECRET:")
