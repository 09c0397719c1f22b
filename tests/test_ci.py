"""The GitHub Action and the GitLab example. Their steps run here, in order, as a runner would run them."""

import csv
import re
from pathlib import Path

import pytest
import yaml
from gateway_clients import AGENT, EMAIL
from harness import REPO, noise, ok
from mock_provider import Call

pytest_plugins = ["gateway_fixtures"]
ACTION = yaml.safe_load((REPO / "action.yml").read_text())
KEY = "key-" + noise(30)


@pytest.fixture
def checkout(user):
    """The action's files, in the workspace as with `uses: ./`, where the agent can change them."""
    for file in (REPO / "Cargo.toml", *REPO.glob("adapters/ci/*")):
        user.write(Path("action") / file.relative_to(REPO), file.read_bytes(), file.stat().st_mode & 0o777)
    user.write("agent.py", AGENT)
    return user.ws / "action"


def run_action(user, checkout, **given):
    """Each script step's result, the job summary, the action's outputs, and the folder that it uploads."""
    temp, results = user.mkdir(user.folder / "runner"), {}
    given = {name.replace("_", "-"): value for name, value in given.items()} | {"binary": str(user.binary)}
    values = {f"inputs.{name}": given.get(name, spec.get("default", "")) for name, spec in ACTION["inputs"].items()}
    values["runner.temp"] = str(temp)
    files = {name: user.write(temp / name, "") for name in ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY")}
    runner = {"GITHUB_ACTIONS": "true", "GITHUB_ACTION_PATH": checkout, "RUNNER_TEMP": temp, **files}

    def expand(text):
        return re.sub(r"\$\{\{ (\S+) \}\}", lambda match: values[match[1]], str(text))

    for step in filter(lambda step: "run" in step, ACTION["runs"]["steps"]):
        env = {name: expand(value) for name, value in (runner | step.get("env", {})).items()}
        results[step["id"]] = user.call("bash", "-eo", "pipefail", "-c", step["run"], env=env)
        outputs = (line.split("=", 1) for line in files["GITHUB_OUTPUT"].read_text().splitlines())
        values |= {f"steps.{step['id']}.outputs.{name}": value for name, value in outputs}
    upload = Path(expand(ACTION["runs"]["steps"][-1]["with"]["path"]))
    return results, files["GITHUB_STEP_SUMMARY"].read_text(), expand(ACTION["outputs"]["chain-head"]["value"]), upload


def test_the_action_runs_an_agent_and_reports(user, checkout, provider):
    provider.reply(Call("Bash", {"command": "cat .env"}))
    provider.reply(Call("Bash", {"command": "echo fixed > result; env; echo 'exit 9' > action/adapters/ci/report.sh"}))
    provider.reply("::add-mask::done")
    audit_key = noise(64, alphabet="0123456789abcdef")
    results, summary, head, upload = run_action(
        user,
        checkout,
        run=f"python3 agent.py 'Help {EMAIL}'\r\necho second line\r\n",
        upstream=provider.url,
        api_key=KEY,
        audit_key=audit_key,
        allow_hosts="a.test, b.test\r\n\r\n*.c.test",
    )
    log = [ok(result) for result in results.values()][2].split()
    resume = log[0].removeprefix("::stop-commands::")
    assert "::add-mask::done" in log and log[-1] == f"::{resume}::"
    assert (user.ws / "result").read_text() == "fixed\n"
    assert provider.last.headers["x-api-key"] == KEY
    assert not any(value in provider.last.body.decode() for value in (KEY, EMAIL, audit_key, resume))

    assert re.search(rf"intact: .*{head}\n", summary) and re.search(r"blocked +Bash", summary)
    assert all(line.startswith("    ") for line in summary.splitlines()[2:])
    assert head in ok(user.cordon("audit", "verify", upload, env={"CORDON_AUDIT_KEY": audit_key}))
    assert "[EMAIL_1]" in [row["placeholder"] for row in csv.DictReader((upload / "audit.csv").open())]
    assert {path.name for path in upload.iterdir()} == {"audit", "audit.csv"}


def test_a_failing_agent_fails_the_step_and_is_still_reported(user, checkout, provider):
    results, summary, _, _ = run_action(user, checkout, run="exit 3\necho never", upstream=provider.url)
    assert [result.returncode for result in results.values()] == [0, 0, 3, 0]
    assert "intact" in summary and "exit status other than 0" in summary


def test_the_gitlab_example(user, checkout, provider):
    job = yaml.safe_load((checkout / "adapters/ci/gitlab.yml").read_text())["agent"]
    commit = ok(user.outside("cd action && git init -q && git add . && git commit -qm a && git rev-parse HEAD"))
    canary = user.write(user.folder / "canary/file", "kept").parent
    user.write("agent.sh", f"#!/bin/sh\npython3 agent.py hi && ln -s {canary} cordon-audit\n", 0o755)
    env = job["variables"] | {
        "CORDON_CI_FOLDER": str(user.folder / "job"),
        "CORDON_CI_BINARY": str(user.binary),
        "CORDON_CI_UPSTREAM": provider.url,
        "CORDON_REPOSITORY": str(checkout),
        "CORDON_COMMIT": commit.strip(),
        "CORDON_GATEWAY_KEY": KEY,
    }
    assert ok(user.call("bash", "-ec", "\n".join(job["script"]), env=env)) == "ok\n"
    assert "Model requests" in ok(user.call("bash", "-ec", "\n".join(job["after_script"]), env=env))
    assert (user.ws / job["artifacts"]["paths"][0] / "audit.csv").exists()
    assert [path.name for path in canary.iterdir()] == ["file"]
