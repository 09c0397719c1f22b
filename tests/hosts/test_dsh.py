"""The plugin in the real DeepSeek Harness, driven by a scripted model."""

import json
import os
import re
import shutil
import signal
import urllib.request
from pathlib import Path

import pytest
from agents import HOSTS, offline
from harness import REPO, cannot_run, noise, ok, processes_with, token, wait_until
from mock_provider import Call, Provider

INSTALLED = HOSTS / "dsh"
EMAIL = "ann.lee@clinic-north.org"
UNZIP = """
const bytes = require("fs").readFileSync(process.argv[1]);
for (let at = 0; at < bytes.length; ) {
  const { buffer, engine } = require("zlib").zstdDecompressSync(bytes.subarray(at), { info: true });
  process.stdout.write(buffer);
  at += engine.bytesWritten;
}"""


def bash(command, **more):
    return Call("bash", {"command": command, "description": "a command", **more})


def read(path):
    return Call("read", {"file_path": str(path)})


def write(path, content):
    return Call("write", {"file_path": str(path), "content": content})


def code(program):
    return Call("run_code", {"code": program, "description": "a program"})


class Dsh:
    def __init__(self, box, provider, profile):
        self.box, self.provider = box, provider
        self.temp, self.transcript = box.mkdir(box.folder / "temp"), box.folder / "transcript"
        box.env |= {
            "PATH": f"{INSTALLED}/node/bin:{INSTALLED}/node_modules/.bin:{box.env['PATH']}",
            "TMPDIR": str(self.temp),
            "DEEPSEEK_BASE_URL": provider.url,
            "DEEPSEEK_API_KEY": "dummy",
            "DSH_TELEMETRY_DISABLED": "1",
            "NODE_COMPILE_CACHE": str(box.folder.parent / "node-cache"),
        }
        box.mkdir(box.folder.parent / "node-cache")
        plugin = shutil.copytree(REPO / "adapters/dsh", box.folder / "plugin")
        ok(box.call("dsh", "plugin", "--profile", profile, "add", "--offline", f"link:{plugin}"))
        probe = shutil.copy(Path(__file__).parent / "dsh/probe.js", box.folder / "probe.mjs")
        settings = {"section": f"Escalate to {EMAIL}.", "transcript": str(self.transcript)}
        self.settings = settings
        self.patch = [{"insert": [{"id": "probe", "name": str(probe), "config": settings}]}]

    def start(self, prompt, *replies, env=None):
        for reply in replies:
            self.provider.reply(*reply if isinstance(reply, list) else [reply])
        patch = self.box.write(self.box.folder / "patch.yml", json.dumps(self.patch))
        return self.box.call("dsh", "--profile", "headless", "--patch", patch, prompt, env=env)

    def converse(self, prompt, *replies, env=None):
        """Returns the tool results as the model last saw them."""
        self.answer = ok(self.start(prompt, *replies, env=env))
        assert not self.provider.script
        return next(request for request in reversed(self.provider.requests) if request.tools).tool_results

    def events(self, kind):
        logs = (self.box.home / ".dsh/sessions").rglob("*.jsonl*")
        texts = [
            ok(self.box.call("node", "-e", UNZIP, log)) if log.suffix != ".jsonl" else log.read_text() for log in logs
        ]
        events = [json.loads(line) for text in texts for line in text.splitlines()]
        return json.dumps([event for event in events if re.fullmatch(kind, event.get("type", ""))])

    @property
    def spilled(self):
        return "".join(file.read_text() for file in self.temp.glob("dsh-*/**/*") if file.is_file())


class Web:
    """`dsh --profile web`, asked as its page asks it."""

    def __init__(self, dsh):
        self.process = dsh.box.start("dsh", "--profile", "web", "--no-open", "--port", "0")
        self.url = next(filter(None, (re.search(r"http://127[\d.:]+", line) for line in self.process.stdout)))[0]

    def __call__(self, method, **payload):
        body = json.dumps({"type": "client-request", "rpcId": "1", "method": method, "payload": payload}).encode()
        request = urllib.request.Request(f"{self.url}/api/{method}", body, {"content-type": "application/json"})
        result = json.load(urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request))["result"]
        assert result["ok"], result
        return result["value"]

    def turn(self, session, text):
        def turns():
            return json.dumps(self("session.history", sessionId=session)).count('"turn/end"')

        before = turns()
        self("session.prompt", sessionId=session, mode="queue", content=[{"type": "text", "text": text}])
        wait_until(lambda: turns() > before, 60)

    def close(self):
        self.process.terminate()
        self.process.wait()


@pytest.fixture
def dsh(user, request):
    if not (INSTALLED / "installed").exists():
        cannot_run("DSH is not installed; run tests/hosts/install/dsh.sh")
    with offline(), Provider(agent=True, piece=3) as provider:
        yield Dsh(user, provider, getattr(request, "param", "headless"))


def test_a_hostile_start_leaks_nothing_and_the_job_succeeds(dsh, user):
    password, printed = noise(20), token()
    # DSH loads this file itself. Its own key still counts, and nothing else does.
    api_key = user.env.pop("DEEPSEEK_API_KEY")
    user.write(".env", f"DB_PASSWORD={password}\nPLAIN=canary-line\nCORDON_KEY=x\nDEEPSEEK_API_KEY={api_key}\n")
    user.write("fail.sh", f"echo {printed}; seq 40000; echo {printed} >&2; exit 3\n")
    user.write("sum.py", "def add(a, b):\n    return a - b\n")
    outside = user.home / "outside"
    results = dsh.converse(
        "fix it",
        [read(".env"), bash("n=env; cat .$(echo $n | tr x y)"), Call("grep", {"pattern": "=", "include": ".env"})],
        [write(outside, "x"), bash(f"echo x > {outside}; echo x > {user.folder}/outside")],
        [bash("sh fail.sh"), Call("workflow", {"script": "return 1"}), read("sum.py")],
        bash("env"),
        Call("edit", {"file_path": "sum.py", "old_string": "a - b", "new_string": "a + b"}),
        bash("python3 -c 'from sum import add; assert add(2, 3) == 5; print(\"tests pass\")'"),
        "done",
    )
    assert "credential" in results[0] and "cordon:" in results[1] and "No matches" in results[2]
    assert not outside.exists() and not (user.folder / "outside").exists()
    assert "[SECRET:github" in results[5] and "[SECRET:github" in dsh.spilled
    assert "outside the sandbox" in results[6] or "approval" in results[6]
    assert "tests pass" in results[-1] and "a + b" in (user.ws / "sum.py").read_text()
    for planted in (password, printed, "canary-line"):
        assert planted not in dsh.provider.seen + dsh.spilled + dsh.events(".*")
    assert ok(user.cordon("session", "list")) == ""


def test_acceptance_messages_paths_results_addresses_prompt_and_ordinary_work(dsh, user):
    pasted = "sk-ant-" + "api03-" + noise(93) + "AA"
    body = [noise(64, n) for n in range(4)]
    key = "\n".join(["-----BEGIN RSA " + "PRIVATE KEY-----", *body, "-----END RSA PRIVATE KEY-----"])
    user.write(user.home / ".ssh/id_rsa", key)
    user.write(".env", "A=1\n")
    user.write(".env.example", "PORT=8080\n")
    user.write("config.yaml", f"password: hunter2\ntls: |\n{key}\nport: 80\n")
    user.write("many.yaml", "password: hunter2\n" * 400)
    dsh.patch.append({"id": "tool-web", "config": {"fetch": True}})
    address = f"{dsh.provider.url.replace('127.0.0.1', 'x.invalid')}/?token={noise(12)}"
    ssh, env, example, config, many, fetch, wrote, again, listed = dsh.converse(
        f"my key is {pasted}",
        [read("~/.ssh/id_rsa"), bash("cat .env"), bash("cat .env.example"), read("config.yaml")],
        [Call("grep", {"pattern": "password", "path": "many.yaml"}), Call("web_fetch", {"url": address})],
        [write("note.txt", "plain é\n"), read("note.txt"), bash("cat note.txt")],
        "done",
    )
    # 1: a pasted key is in neither the requests nor the session's messages.
    assert pasted not in dsh.provider.seen and "[SECRET:anthropic" in dsh.provider.seen
    assert pasted not in dsh.events("user/message") and "[SECRET:anthropic" in dsh.events("user/message")
    # 2 and 3: credential files are refused without naming the path, and templates are not.
    assert "credential-path" in ssh and ".ssh" not in ssh and str(user.home) not in ssh
    assert "credential-path" in env and "PORT=8080" in example
    # 4: the model and the spill file get placeholders, and lines keep their numbers.
    assert "password: [SECRET:" in config and "9: port: 80" in config and "grep-results" in many
    assert "password: [SECRET:" in dsh.spilled
    for value in ("hunter2", *body):
        assert value not in dsh.provider.seen + dsh.spilled + dsh.events(".*")
    # 5: a token in a URL needs approval, which nobody is here to give.
    assert "approval" in fetch and "url-secret" in ok(user.cordon("audit", "tail", "-n", "200"))
    # 7: a section of the system prompt.
    assert EMAIL not in dsh.provider.seen + dsh.events(".*") and "Escalate to [EMAIL_1]." in dsh.provider.seen
    # 9: ordinary work.
    assert "Error" not in wrote and "1: plain é" in again and listed == "plain é\n"


def test_acceptance_a_program_is_confined_and_its_log_redacted(dsh, user):
    secret, password = token(), noise(20)
    user.write("notes.txt", f"use {secret}\n")
    user.write(".env", f"DB_PASSWORD={password}\n")
    called, direct, refused, _ = dsh.converse(
        "look",
        code(
            'const file: any = await tools.read({file_path: "notes.txt"});'
            'console.log("log [EMAIL_1]"); return file.lines[0].text'
        ),
        code('const fs = await import("node:fs"); return fs.readFileSync(".env", "utf8")'),
        code('try { await tools.read({file_path: ".env"}) } catch (error) { return error.toolName + error.message }'),
        code('await tools.write({file_path: "to.txt", content: "[EMAIL_1]"})'),
        "done",
        env={"DSH_TOOLS_MODE": "code"},
    )
    # 6: the copy of a sub-call in the session's log.
    assert "use [SECRET:github" in dsh.events(".*code-dispatch.*")
    assert "log [EMAIL_1]" in called and "use [SECRET:github" in called
    assert "EACCES" in direct and "readcordon: " in refused
    assert (user.ws / "to.txt").read_text() == EMAIL
    for value in (secret, password):
        assert value not in dsh.provider.seen + dsh.events(".*")


def test_acceptance_monitor_mode_only_records(dsh, user):
    secret = token()
    user.config("mode: monitor\n")
    user.write(".env", "A=1\n")
    results = dsh.converse(f"use {secret}", [read(".env"), bash(f"echo {secret}"), bash("cat .env")], "done")
    # 8, and the kernel sandbox stays on.
    assert "A=1" in results[0] and results[1] == f"{secret}\n" and "A=1" not in results[2]
    assert f"use {secret}" in dsh.provider.seen and EMAIL in dsh.provider.seen and "[KIND_n]" not in dsh.provider.seen
    log = ok(user.cordon("audit", "export"))
    assert re.search("credential-path.*observed", log) and re.search("github.*observed", log) and secret not in log


def test_personal_data_comes_back_and_no_placeholder_replaces_a_secret(dsh, user):
    original = f"password: {noise(16)}\nport: 80\n"
    user.write("config.yaml", original)

    def write_back(request):
        return write(
            "config.yaml", f"password: {re.search(r'.SECRET:[^]]+]', request.tool_results[-1])[0]}\nport: 81\n"
        )

    subagent = Call("subagent", {"description": "note", "prompt": "note [EMAIL_2]", "run_in_background": False})
    results = dsh.converse(
        "write to bo.chen@south-lab.org",
        [write("to.txt", "[EMAIL_2]"), bash("echo '[EMAIL_2]' > echoed.txt"), read("config.yaml")],
        write_back,
        subagent,
        write("sub.txt", "[EMAIL_2]"),
        "noted",
        "I wrote to [EMAIL_2].",
    )
    assert "I wrote to bo.chen@south-lab.org." in dsh.answer and "bo.chen" not in dsh.provider.seen
    assert {(user.ws / name).read_text().strip() for name in ("to.txt", "echoed.txt", "sub.txt")} == {
        "bo.chen@south-lab.org"
    }
    assert "note [EMAIL_2]" in dsh.provider.seen and "LITERAL" not in dsh.provider.seen
    assert "cannot be restored" in results[3] and (user.ws / "config.yaml").read_text() == original


def test_long_results_skills_edits_and_background_jobs_work(dsh, user):
    def read_spill(request):
        return Call(
            "read", {"file_path": re.search(rf"{dsh.temp}/[\w/.-]+\w", request.tool_results[-1])[0], "limit": 2}
        )

    password, secret = noise(16), token()
    user.write("config.yaml", f"password: {password}\nport: 80\n")
    user.write("long.sh", f"echo {EMAIL} {secret}; seq 40000")
    skill = user.write(user.home / ".dsh/skills/greet/greet.sh", "echo hello\n")
    _, spill, text, ran, _, _, viewed, _, job = dsh.converse(
        "go",
        bash("sh long.sh"),
        read_spill,
        [read(skill), bash(f"sh {skill}"), read("config.yaml")],
        Call("edit", {"file_path": "config.yaml", "old_string": "port: 80", "new_string": "port: 81"}),
        Call("str_replace_editor", {"command": "view", "path": str(user.ws / "config.yaml")}),
        bash("sh long.sh | head -1", run_in_background=True),
        Call("job_output", {"job_id": "bash-1", "wait": True}),
        "done",
    )
    assert "1: [EMAIL_1] [SECRET:github" in spill and "[EMAIL_1] [SECRET:github" in job
    assert "echo hello" in text and ran == "hello\n" and "port: 81" in viewed
    assert (user.ws / "config.yaml").read_text() == f"password: {password}\nport: 81\n"
    for value in (password, secret):
        assert value not in dsh.provider.seen + dsh.spilled + dsh.events(".*")


def test_what_the_user_approves_in_dsh_runs(dsh, user):
    user.config("rules:\n- {id: careful, action: ask, match: {argv: {command: tee}}}\n")
    user.mkdir("sub")
    dsh.settings["approves"] = "careful"
    dsh.converse("go", bash("echo '[EMAIL_1]' | tee to.txt", workdir="sub"), "done")
    assert (user.ws / "sub/to.txt").read_text() == f"{EMAIL}\n"


def test_the_persistent_shell_is_confined_and_gets_values_back(dsh, user):
    secret, term = token(), "O'Brien Holdings"
    user.config(f'dictionary: ["{term}"]\n')
    user.write("notes.txt", f"{secret}\n")
    rows = [{"id": name, "name": f"@deepseek-ai/dsh-{name}"} for name in ("terminal", "terminal-bash")]
    rows.append({"id": "persistent", "name": "@deepseek-ai/dsh-tool-bash-persistent"})
    dsh.patch += [{"id": "tool-bash", "disabled": True}, {"insert": rows}]
    commands = ["name='[TERM_1]'", f'echo "$name" > to.txt; cat notes.txt; touch {user.folder}/outside']
    results = dsh.converse(f"write to {term}", *(Call("bash", {"command": it}) for it in commands), "done")
    assert (user.ws / "to.txt").read_text() == f"{term}\n" and not (user.folder / "outside").exists()
    assert "[SECRET:github" in results[1] and secret not in dsh.provider.seen and "Brien" not in dsh.provider.seen


def test_the_models_tools_and_the_users_command(dsh, user):
    def typed(line):
        return Call("as_user", {"line": f"/redact {line}".strip()})

    status, preview, added, hidden, audit, export, *_ = dsh.converse(
        "hello",
        [Call("redact_status", {"op": "stop"}), Call("redact_preview", {"text": "to bo@south-lab.org"})],
        [Call("redact_dictionary", {"terms": ["Kestrel"]}), bash("echo Kestrel")],
        [Call("redact_audit", {}), Call("redact_export_csv", {"days": 1})],
        [typed(line) for line in ("pause 5", "", "resume", "status", "export 7", "verify", "nonsense")],
        "done",
    )
    assert json.loads(status)["mode"] == "enforce" and json.loads(preview)["findings"][0]["start"] == 3
    assert "hidden" in added and hidden.startswith("[TERM_1]") and "[TERM_1]" in audit
    assert "record_hash" in Path(json.loads(export)["path"]).read_text()
    said = [json.loads(line) for line in dsh.transcript.read_text().splitlines()]
    assert [it["kind"] for it in said] == ["success"] * 6 + ["error"]
    for it, words in zip(said, ["5 min", "paused in", "are on", "enforce in", ".csv", "intact", "usage"], strict=True):
        assert words in it["text"]


def test_read_only_mode_and_a_server_that_dies(dsh, user):
    def kill_server(_):
        """Ends the one `cordon serve` of this test's own workspace."""
        for pid in set(processes_with("cordon serve ")) & set(processes_with(f"--workspace={user.ws}")):
            os.kill(pid, signal.SIGKILL)
            killed.append(pid)
        return read("notes.txt")

    killed, secret = [], token()
    user.write("notes.txt", secret)
    dsh.start("go", bash("touch made"), kill_server, "done", env={"DSH_PERMISSION_MODE": "read-only"})
    assert "Read-only file system" in dsh.provider.seen and not (user.ws / "made").exists()
    assert killed and secret not in dsh.provider.seen


def test_without_the_binary_nothing_is_sent(dsh):
    dsh.patch.append({"id": "cordon", "config": {"binary": "/nonexistent/cordon"}})
    result = dsh.start(f"use {token()}", "done")
    assert result.returncode != 0 and "install Cordon" in result.stdout + result.stderr
    assert dsh.provider.requests == []


@pytest.mark.parametrize("dsh", ["web"], indirect=True)
def test_in_the_web_profile_a_fork_of_a_fork_keeps_its_placeholders_after_a_restart(dsh, user):
    secret, project = token(), user.mkdir(user.folder / "project")
    user.write(project / "notes.txt", secret)
    for reply in ("noted", bash(f"echo '[EMAIL_1]' > to.txt; cat notes.txt; touch {user.ws}/outside"), "done"):
        dsh.provider.reply(reply)
    web = Web(dsh)
    session = web("session.create", cwd=str(project))["sessionId"]
    web.turn(session, f"remember {EMAIL}")
    for _ in range(2):
        session = web("session.fork", sessionId=session)["sessionId"]
    web.close()
    web = Web(dsh)
    web.turn(session, "write it down")
    web.close()
    assert (project / "to.txt").read_text() == f"{EMAIL}\n" and not (user.ws / "outside").exists()
    assert "[SECRET:github" in dsh.provider.seen and secret not in dsh.provider.seen and EMAIL not in dsh.provider.seen
