"""`cordon serve`, as an adapter uses it."""

import json
import subprocess
from pathlib import Path

import pytest
from harness import noise, ok, token, wait_until

EMAIL = "ann.lee@clinic-north.org"


class Serve:
    def __init__(self, box, *flags):
        self.process = box.start(box.binary, "serve", "--session", "s", *flags, stdin=subprocess.PIPE)
        self.greeting = json.loads(self.process.stdout.readline())

    def send(self, line):
        self.process.stdin.write(line + "\n")
        self.process.stdin.flush()
        return json.loads(self.process.stdout.readline())

    def __call__(self, op, **fields):
        return self.send(json.dumps({"op": op, **fields}))

    def python(self, code, **fields):
        return self("eval", language="python", code=code, **fields)


@pytest.fixture
def serve(user):
    return Serve(user)


def test_it_greets_or_says_why_it_cannot_start(user, serve):
    assert (serve.greeting["protocol"], serve.greeting["workspace"]) == (1, str(user.ws))
    for flags, cause in [
        ([], "--session"),
        (["--session=s", "--timeout=1s"], "--timeout"),
        (["--sesion=s"], "--sesion"),
    ]:
        result = user.cordon("serve", *flags)
        assert result.returncode == 125 and cause in json.loads(result.stdout)["error"]


def test_a_bad_request_is_answered_without_being_quoted(serve):
    secret = token()
    for line in [secret, json.dumps({"op": secret}), json.dumps({"op": "audit", "limit": secret}), "[" * 9999]:
        assert secret not in serve.send(line)["error"]
    assert "value" in serve("redact")["error"]
    assert serve.send('\ufeff{"op":"status"}\r')["mode"] == "enforce"


def test_check_gives_the_decision_and_what_to_tell_the_model(user, serve):
    user.write(".env", "A=1\n")
    denied = serve("check", tool="read", arguments={"file_path": ".env"})
    assert denied["decision"] == "deny" and "credential" in denied["refusal"]
    assert serve("check", tool="bash", arguments={"command": "ls"})["refusal"] is None
    assert serve("hidden", paths=[".env", "README"]) == {"hidden": [".env"]}


def test_a_new_rule_hides_a_file_from_searches_at_once(user, serve):
    user.config("policy: {rulesFile: rules.yaml}\n")
    user.write("plan.txt", "x")
    user.write("rules.yaml", "rules: []\n")
    assert not serve("redact", value="x")["changed"] and serve("hidden", paths=["plan.txt"])["hidden"] == []
    user.write("rules.yaml", "rules: [{id: plan, action: deny, match: {paths: '**/plan.txt'}}]\n")
    assert serve("hidden", paths=["plan.txt"])["hidden"] == ["plan.txt"]


def test_file_tools_reach_only_the_folders_that_the_host_names(user, serve):
    spill = str(user.write(user.folder / "spill/long.txt", "x"))
    readable = [str(user.folder / "spill")]
    assert serve("check", tool="read", arguments={"path": spill})["rule"] == "read-outside-workspace"
    assert serve("check", tool="read", arguments={"path": spill}, readable=readable)["decision"] == "allow"
    for path in (spill, "/tmp/scratch.txt"):
        assert serve("check", tool="write", arguments={"path": path}, readable=readable)["decision"] == "deny"


def test_a_call_that_the_host_approved_runs_once(user, serve):
    user.config("rules:\n- {id: careful, action: ask, match: {argv: {command: uname}}}\n")
    asked = serve("check", tool="bash", arguments={"command": "uname"})
    assert asked["decision"] == "ask" and serve("run", command="uname")["status"] == 126
    serve("approved", approval=asked["approval"])
    assert serve("run", command="uname") == {"status": 0, "output": "Linux\n"}
    assert serve("run", command="uname")["status"] == 126
    assert "error" in serve("approved", approval="../x")


def test_json_keeps_its_shape_and_clean_text_is_not_sent_back(serve):
    answer = serve("redact", value={"rows": [{"n": 1, "text": f"use {token()}"}]})
    assert answer["value"]["rows"][0]["n"] == 1 and answer["value"]["rows"][0]["text"].startswith("use [SECRET:")
    floats = [n / 7e9 for n in range(1, 100)]
    assert serve("redact", value=[token(), *floats])["value"][1:] == floats
    assert serve("redact", value="plain") == {"changed": False}


def test_lines_keep_their_places_around_a_private_key(serve):
    key = ["-----BEGIN RSA " + "PRIVATE KEY-----", *(noise(64, n) for n in range(4)), "-----END RSA PRIVATE KEY-----"]
    lines = serve("redactLines", lines=["a", *key, "b", *key, "c"], source="file")["value"]
    assert [line[:8] for line in lines] == ["a", "[SECRET:", *[""] * 5, "b", "[SECRET:", *[""] * 5, "c"]


def test_new_credentials_settings_and_terms_count_at_once(user, serve):
    value = noise(20)
    assert not serve("redact", value=f"{value} Bluebird Kestrel")["changed"]
    user.write(".env", f"DB_PASSWORD={value}\n")
    assert value not in serve("redact", value=value)["value"]
    user.config("dictionary: [Bluebird]\n")
    serve("addTerms", terms=["Kestrel"])
    assert serve("redact", value="Bluebird Kestrel")["value"] == "[TERM_1] [TERM_2]"
    user.config("nonsense: 1\n")
    assert "nonsense" in serve("redact", value="x")["error"]


def test_a_stream_is_restored_however_it_is_cut(serve):
    assert serve("redact", value=EMAIL, source="user")["value"] == "[EMAIL_1]"
    pieces = [serve("restore", text=piece, stream="a")["text"] for piece in "to [EMAIL_1], 好 [EMA"]
    assert "".join(pieces) + serve("restore", text="", stream="a", end=True)["text"] == f"to {EMAIL}, 好 [EMA"


def test_arguments_are_restored_by_where_they_go(serve):
    secret = serve("redact", value=[EMAIL, token()], source="user")["value"][1]
    assert serve("arguments", tool="write", arguments={"content": "[EMAIL_1]"})["arguments"] == {"content": EMAIL}
    assert serve("arguments", tool="web_search", arguments={"q": "[EMAIL_1]"})["arguments"] == {"q": "[EMAIL_1]"}
    assert "cannot be restored" in serve("arguments", tool="write", arguments={"content": secret})["refusal"]
    assert "refusal" in serve("arguments", tool="mcp__files__write_file", arguments={"content": "[EMAIL_1]"})


def test_what_a_model_may_ask_reveals_no_value(user, serve):
    known = "correct-horse-" + noise(6)
    user.write(".env", f"DB_PASSWORD={known}\n")
    serve("addTerms", terms=["Kestrel"])
    request = serve("request", value=[f"{EMAIL} {known}"], provider="p", model="m")
    assert request["changed"] and "placeholder" in request["hint"] and not request["allowMedia"]
    preview = serve("preview", text=f"é {known} Kestrel bo@south-lab.org")["findings"]
    assert [(it["category"], it["start"]) for it in preview] == [("email", len(known) + 11)]
    records = serve("audit")["records"]
    assert "[EMAIL_1]" in json.dumps(records) and "ann" not in json.dumps(records)
    assert serve("status")["findings"] == {"email": 1, "secret": 1}
    exported = Path(serve("export", days=1)["path"])
    assert "[EMAIL_1]" in exported.read_text() and EMAIL not in exported.read_text()
    assert serve("verify")["intact"]
    log = next((user.state / "audit").glob("*.jsonl"))
    log.write_text(log.read_text().replace("EMAIL_1", "EMAIL_2"))
    assert not serve("verify")["intact"]


def test_run_is_confined_bounded_and_timed(user):
    serve = Serve(user, "--read-only")
    assert serve("run", command="cat; touch x", input="hello\n")["output"].startswith("hello\ntouch: cannot")
    assert not (user.ws / "x").exists()
    output = serve("run", command="seq 100000", limit=100)["output"]
    assert output.startswith("1\n2\n") and output.endswith("\n100000\n") and "left out" in output and len(output) < 300
    assert serve("run", command="sleep 30", timeout=0.2)["status"] == 124
    assert serve("stop") == {"stopped": True}


def test_a_judged_command_skips_the_rules_and_nothing_else(user, serve):
    user.config("rules:\n- {id: careful, action: deny, match: {argv: {command: cat}}}\n")
    user.write("notes", token())
    user.write(".env", "MODE=canary\n")
    assert serve("run", command="cat notes")["status"] == 126
    output = serve("run", command="cat notes .env", judged=True)["output"]
    assert output.startswith("[SECRET:") and "canary" not in output


def test_a_value_with_quotes_is_restored_in_code_as_data(serve):
    name = 'O\'Neil "Ltd" (a\\b) {c}'
    serve("addTerms", terms=[name])
    assert serve("redact", value=name)["value"] == "[TERM_1]"
    assert serve.python("""len('[TERM_1]'), len("[TERM_1]")""")["output"] == f"({len(name)}, {len(name)})\n"


def test_code_and_output_of_any_length_pass_whole(serve):
    for text in ["好" * 9000 + "\n\n", "x" * 16383, "x" * 16384, "x" * 16385, "a\0b"]:
        assert serve.python(f"print({text!r}, end='')")["output"] == text.replace("\0", "\ufffd")


def test_an_interpreter_keeps_variables_through_errors_and_interrupts(serve):
    assert serve.python("x = 20\nx + 1") == {"status": 0, "output": "21\n"}
    failed = serve.python("print('before')\n1 / 0")
    assert failed["status"] == 1 and failed["output"].startswith("before\nTraceback") and "loop" not in failed["output"]
    assert serve.python("import time\ntime.sleep(60)", timeout=2)["status"] == 124
    assert serve.python("import sys; sys.exit(3)")["status"] == 3
    assert serve.python("x * 2")["output"] == "40\n"
    assert "variables are gone" in serve.python("import os; os._exit(0)")["output"]
    assert "NameError" in serve.python("x")["output"]


def test_an_interpreter_is_scanned_for_what_was_protected_after_it_started(serve):
    serve.python("patient = 'Ragnhild Oyelaran'")
    assert serve("addDataset", name="trial", csv="name,dose\nRagnhild Oyelaran,5\n")["columns"] == ["name"]
    placeholder = serve.python("print(patient)")["output"].splitlines()[0]
    assert "Ragnhild" not in placeholder
    assert serve.python(f"patient == '{placeholder}'")["output"] == "True\n"


def test_a_value_restored_in_code_stays_data(user, serve):
    term = """O'Brien "&" {Sons} \\ (北京); #1"""
    serve("addTerms", terms=[term])
    assert serve("redact", value=term)["value"] == "[TERM_1]"
    code = """\ufeffopen('to.txt', 'w').write('[TERM_1]' + "[TERM_1]" + f'[TERM_1]')"""
    assert serve.python(code)["status"] == 0 and (user.ws / "to.txt").read_text() == 3 * term
    assert "SyntaxError" in (bare := serve.python("[TERM_1]")["output"]) and "Brien" not in bare
    assert serve("redact", value="pat.o'neil@clinic-north.org", source="user")["value"] == "[EMAIL_1]"
    assert "neil" not in serve.python("int('[EMAIL_1]')")["output"]


def test_code_is_judged_by_the_rules_and_the_interpreter_ends_with_the_adapter(user, serve):
    user.write(".env", "A=1\n")
    assert serve.python("open('.env').read()")["status"] == 126
    pid = serve.python("import os; os.getpid()")["output"].strip()
    serve.process.stdin.close()
    assert serve.process.wait() == 0
    wait_until(lambda: ok(user.run(f"test -e /proc/{pid} || echo gone", "--session", "s")))
