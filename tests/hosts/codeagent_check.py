"""The R package under the real codeagent, which is on no registry, so that CI cannot run this.

CORDON_TEST_CODEAGENT=LIBRARY tests/hosts/run tests/hosts/codeagent_check.py

LIBRARY is an R library that every user can read. It holds codeagent, and the ellmer 0.4.2 that its subagents need.
"""

import json
import os
from pathlib import Path

import pytest
from agents import TOKEN
from harness import CANARY, ok
from mock_provider import Call, Provider
from r_host import PATIENT, library, project, r_user  # noqa: F401

# ruff: noqa: F811
AGENT = {"description": "help", "prompt": "work for [TERM_1]"}


@pytest.fixture(autouse=True)
def codeagent(project):
    folder = os.environ.get("CORDON_TEST_CODEAGENT", "")
    if not (Path(folder) / "codeagent/Meta").exists():
        pytest.fail("CORDON_TEST_CODEAGENT must name an R library that holds codeagent")
    project.box.env["R_LIBS"] += f":{folder}"
    project.box.env |= {"CODEAGENT_BASE_URL": f"{project.provider.url}/v1", "CODEAGENT_API_KEY": "none"}
    project.prelude += "library(codeagent)\n"


def client(sandbox="", options="permission_mode = 'bypass'", others="", then="", go="codeagent(client, 'go')"):
    """A script in which only `library(cordon)` is not plain codeagent."""
    return f"""
        strategies <- list(shield_sandbox(backend = "required", {sandbox}){others})
        allowed <- list(PermissionRule("*", "allow"))
        client <- codeagent_client(chat, data_shield = strategies, {options})
        shield <- client$data_shield
        shield$register_data(trial, "trial")
        {then}
        invisible({go})
    """.replace(", )", ")")


def bash(command):
    return Call("Bash", {"command": command})


def test_without_the_adapter_required_confines_nothing(project):
    project.prelude = project.prelude.replace("library(cordon)", "")
    project.provider.reply(bash("cat .env"))
    ok(project.script(client()))
    assert "canary-mode" in project.provider.seen


def test_the_main_agent(project):
    project.show(client())


def test_a_subagent(project):
    code = client(options="rules = allowed", then="shield$cordon$redact(readLines('config.yaml'))")
    project.show(code, before=[Call("Agent", AGENT)], after=["done"])


def test_after_a_change_of_permission_mode(project):
    project.show(client(then="codeagent:::.register_all_tools(chat, client$settings)"))


def test_permissions_still_hold_in_agent_and_subagent(project):
    calls = [
        bash("touch ran"),
        Call("RunR", {"code": "file.create('ran')"}),
        Call("Python", {"code": "open('ran', 'w')"}),
    ]
    calls += [Call("ExploreData", {"data_name": "trial", "code": "file.create('ran')"})]
    calls += [Call("Write", {"file_path": "ran", "content": ""})]
    again = [Call(call.name, call.arguments) for call in calls]
    results = project.play(client(options=""), [*calls, Call("Agent", AGENT), *again, "done"])
    assert ["Permission denied" in result for result in results] == [True] * 5 + [False] + [True] * 5
    assert not (project.box.ws / "ran").exists()


def test_tools_that_would_run_outside_are_confined_or_withdrawn(project):
    project.box.write(".lintr", f"linters: {{ file.create('{project.outside}'); list(lintr::assignment_linter()) }}\n")
    project.box.write("loose.R", "x = 1\n")
    elsewhere = project.box.write(project.box.folder / "private.txt", CANARY)
    cell = {"cell_type": "code", "source": [TOKEN]}
    project.box.write("book.ipynb", json.dumps({"cells": [cell]}))
    calls = [Call("Lint", {"path": "loose.R"}), Call("NotebookRead", {"notebook_path": "book.ipynb"})]
    calls += [bash("mkdir .codeagent; echo {} | tee .codeagent/settings.json")]
    calls += [Call("WebFetch", {"url": f"file://{elsewhere}"})]
    lints, book, _, fetched = project.play(client(), calls)
    assert "assignment_linter" in lints and "[SECRET:" in book and "cordon: " in fetched
    assert not {"TeamRun", "TeamCoordinate"} & set(project.provider.last.tools)
    assert not (project.box.ws / ".codeagent/settings.json").exists()


@pytest.mark.parametrize("mode", ["r", "rw"])
def test_roots_and_modes(project, mode):
    box = project.box
    data, temp = box.write(box.folder / "da[t]a/rows", "rows\n").parent, box.mkdir(box.folder / "temp")
    inner = box.write("raw [1]/rows", "inner\n").parent
    sandbox = f"protected_paths = c('{data}', '{inner}'), temp_root = '{temp}', "
    sandbox += f"modes = list(protected_data = '{mode}', temp = '{mode}')"
    calls = [bash(f"cat '{data}/rows' '{inner}/rows'; touch '{data}/new' '{inner}/new' $TMPDIR/new {temp}/new new")]
    assert project.play(client(sandbox), calls)[0].startswith("rows\ninner")
    assert [(it / "new").exists() for it in (data, inner, temp, box.ws)] == [mode == "rw"] * 3 + [True]


def test_a_read_only_project_elsewhere(project):
    root = project.box.write(project.box.folder / "other/file", "there\n").parent
    calls = [bash("cat file; touch new"), Call("Write", {"file_path": "new", "content": ""})]
    shell, write = project.play(client(f"project_root = '{root}', modes = list(project = 'r')"), calls)
    assert shell.startswith("there\n") and "Read-only" in shell and "lacks 'w'" in write
    assert not (root / "new").exists()


def test_no_process_runs_when_that_is_off(project):
    def calls():
        code = [Call(name, {"code": "1"}) for name in ("RunR", "Python")]
        return [bash("true"), *code, Call("ExploreData", {"data_name": "trial"})]

    code = client("process_exec = FALSE", "rules = allowed")
    results = project.play(code, [*calls(), Call("Lint", {"path": "."}), Call("Agent", AGENT), *calls(), "done"])
    assert ["process execution disabled" in result for result in results] == [True] * 5 + [False] + [True] * 4


@pytest.mark.parametrize("network", ["tool_policy", "deny"])
def test_the_network(project, network):
    with Provider() as server:
        project.box.config(f"network: {{allow: ['localhost:{server.port}']}}\n")
        calls = [Call("Python", {"code": f"import urllib.request as r; r.urlopen('{server.url}/models').status"})]
        calls += [Call("WebFetch", {"url": server.url})] * (network == "deny")
        results = project.play(client(f"network = '{network}'"), calls)
        assert len(server.requests) == (network != "deny"), results
        assert network != "deny" or "network disabled" in results[1]


def test_other_strategies_prompts_and_assets(project):
    project.box.write("CLAUDE.md", f"Deploy with {TOKEN}.\n")
    asset = project.box.write(project.box.folder / "spec.txt", "the spec\n")
    then = f"shield$cordon$r('1'); shield$register_asset('{asset}', 'spec', 'document')"
    code = client(others=", shield_egress(), shield_describe()", then=then, go=f"agent_loop('on {PATIENT}', client)")
    calls = [Call("RunR", {"code": "head(mtcars)"}), Call("DescribeData", {}), bash(f"cat {asset}")]
    table, description, spec, plot = project.play(code, [*calls, Call("RunR", {"code": "plot(trial$dose)"})])
    assert "[data_shield]" in table and "dose" in description and spec == "the spec" and "plots = TRUE" in plot
    assert "Deploy with [SECRET:" in project.provider.seen and "image/png" not in project.provider.seen


def test_plots_by_option_and_columns_by_the_users_word(project):
    code = """
        shield <- cordon_shield(list(shield_regex()), plots = TRUE)
        trial$ward_name <- c("Larkspur", "Foxglove")
        trial$USUBJID <- "XQ-701-1015"
        trial$sex <- c("Female", "Male")
        shield$register_data(trial, "trial", sensitivity = c(ward_name = "open"))
        codeagent(codeagent_client(chat, permission_mode = "bypass", data_shield = shield), "go")
    """
    calls = [Call("RunR", {"code": "cat(unlist(trial[1, ]))"}), Call("RunR", {"code": "plot(trial$dose)"})]
    row, _ = project.play(code, calls)
    assert "Larkspur" in row and "Female" in row and "XQ-701" not in row
    assert "data:image/png" in project.provider.seen


def test_a_rule_asks_at_codeagents_prompt_and_knows_subagents(project):
    project.box.config("""rules:
- {id: careful, action: ask, match: {argv: {command: uname}}}
- {id: junior, action: deny, match: {agents: [subagent], argv: {command: id}}}
""")
    then = "codeagent:::.register_all_tools(chat, client$settings, ask_fn = function(name, input) TRUE)"
    calls = [bash("uname"), bash("id"), Call("Agent", AGENT), bash("uname"), bash("id"), "done"]
    name, uid, _, asked, denied = project.play(client(options="rules = allowed", then=then), calls)
    assert name == "Linux" and "uid=" in uid and "cordon approve" in asked and "junior" in denied


def test_it_fails_closed_without_the_binary(project):
    code = """
        Sys.setenv(CORDON_BIN = "absent")
        outcome <- function(...) {
          tryCatch(DataShield$new(strategies = list(shield_sandbox(...)))$coverage()$sandbox$resolved_backend,
            error = function(e) "error", warning = function(w) "warning")
        }
        cat(outcome(backend = "required"), outcome(on_unavailable = "block"), outcome(), outcome(backend = "policy"))
    """
    assert ok(project.script(code)) == "error error warning policy"


def test_it_fails_closed_when_the_binary_dies_and_is_gone(project):
    then = """
        server <- shield$cordon$.__enclos_env__$private$server$.__enclos_env__$private$child
        server$kill(); Sys.setenv(CORDON_BIN = "absent")
    """
    calls = [bash("touch ran"), Call("Read", {"file_path": "fail.sh"}), Call("TaskList", {})]
    go = f"c(codeagent(client, 'go'), cat(agent_loop('on {PATIENT}', client)$stop_reason))"
    assert all("cordon: " in result for result in project.play(client(then=then, go=go), calls))
    assert project.printed.endswith("shield_blocked") and not (project.box.ws / "ran").exists()


def test_it_refuses_a_codeagent_that_it_does_not_recognise(project):
    change = "assignInNamespace('.register_all_tools', function(chat, ...) chat, 'codeagent')\n"
    result = project.script(change + client())
    assert result.returncode == 1 and "not recognised" in result.stderr and not project.provider.requests
