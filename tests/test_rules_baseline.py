"""The baseline, through `cordon check`. Commands are only parsed, never run."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from harness import noise, ok, token

TABLES = Path(__file__).parent / "rules"
PLACEHOLDER = "[SECRET:github_token:7Q2F9KXM]"


def check(box, tool, arguments, *flags, **more):
    call = {"tool": tool, "arguments": arguments, "cwd": str(box.ws), **more}
    return json.loads(ok(box.cordon("check", *flags, input=json.dumps(call))))


def answer(box, tool, arguments, *flags, **more):
    decision = check(box, tool, arguments, *flags, **more)
    return decision["decision"], decision["rule"]


def shell(box, command, *flags, **more):
    return answer(box, "bash", {"command": command}, *flags, **more)


def rows(name):
    return [line.replace("␤", "\n") for line in (TABLES / name).read_text().splitlines()[1:]]


def answers(box, commands):
    with ThreadPoolExecutor(2) as pool:
        return dict(zip(commands, pool.map(lambda command: shell(box, command), commands), strict=True))


@pytest.fixture
def project(user):
    user.write(".env", f"API_KEY={noise(24)}\n")
    user.write(user.home / ".ssh/id_rsa", noise(64), 0o600)
    for name in (".env.example", "README.md", "src/main.rs", "talk.key", "certs/cacert.pem", "keys/id_rsa.pub"):
        user.write(name, "text\n")
    user.write(".npmrc", "save-exact=true\n")
    (user.ws / "innocent.txt").symlink_to(".env")
    return user


def test_no_everyday_command_is_refused(project):
    commands = rows("everyday.txt")
    assert len(set(commands)) >= 300
    assert {command: got for command, got in answers(project, commands).items() if got != ("allow", None)} == {}


def test_disguised_commands_are_caught_by_the_right_rule(project):
    wanted, rule = {}, None
    for row in rows("disguised.txt"):
        if row.startswith("[") and " " not in row:
            rule = row.strip("[]")
        else:
            wanted[row] = rule
    got = answers(project, list(wanted))
    assert {row: got[row] for row in wanted if got[row][0] == "allow" or got[row][1] != wanted[row]} == {}


def test_an_argument_list_is_not_expanded_but_a_shell_in_it_is_followed(project):
    assert shell(project, ["echo", "$(cat .env)", ";", "rm", "-rf", "/"]) == ("allow", None)
    assert shell(project, ["cat", ".env"]) == ("deny", "credential-path")
    assert answer(project, "shell", {"command": ["bash", "-lc", "cat ../.env"], "workdir": "src"})[0] == "deny"


def test_reading_a_key_is_denied_without_naming_the_path(project):
    decision = check(project, "read", {"path": "~/.ssh/id_rsa"})
    assert (decision["decision"], decision["rule"]) == ("deny", "credential-path")
    assert "id_rsa" not in decision["reason"] and str(project.home) not in decision["reason"]


@pytest.mark.parametrize(
    ("tool", "arguments", "expected"),
    [
        ("read", {"file_path": "src/main.rs"}, ("allow", None)),
        ("Read", {"file_path": ".env.example"}, ("allow", None)),
        ("Read", {"file_path": "/etc/passwd"}, ("allow", None)),
        ("write", {"path": "src/new.rs", "content": "// cat .env; rm -rf /"}, ("allow", None)),
        ("Glob", {"pattern": "**/.env"}, ("allow", None)),
        ("Glob", {"pattern": "src/**/*.rs", "path": "."}, ("allow", None)),
        ("Glob", {"pattern": "*", "path": "~"}, ("ask", "read-outside-workspace")),
        ("Glob", {"pattern": "/var/*/*"}, ("ask", "read-outside-workspace")),
        ("web_fetch", {"url": "https://example.com/docs?page=2"}, ("allow", None)),
        ("mcp__browser__evaluate", {"script": "() => { return document.title }"}, ("allow", None)),
        ("Read", {"file_path": "innocent.txt"}, ("deny", "credential-path")),
        ("Grep", {"pattern": ".", "path": ".env"}, ("deny", "credential-path")),
        ("mcp__fs__read_multiple_files", {"paths": ["README.md", ".env"]}, ("deny", "credential-path")),
        ("batch", {"calls": [{"input": {"filePath": ".env"}}]}, ("deny", "credential-path")),
        ("apply_patch", "*** Begin Patch\n*** Update File: .env\n+A=1\n*** End Patch", ("deny", "credential-path")),
        ("web_fetch", {"url": "https://x.example/?token=abc"}, ("ask", "url-secret")),
        ("web_fetch", {"url": "https://x/?token=abc"}, ("ask", "url-secret")),
        ("WebFetch", {"url": "http://user:pass@example.com"}, ("deny", "url-password")),
        ("write", {"path": "~/notes.txt", "content": "x"}, ("deny", "write-outside-workspace")),
        ("write", {"path": "a.ini", "content": f"key = {PLACEHOLDER}"}, ("deny", "placeholder-write")),
        ("Edit", {"file_path": "a.ini", "old_string": "a", "new_string": PLACEHOLDER}, ("deny", "placeholder-write")),
    ],
)
def test_tools_that_are_not_commands(project, tool, arguments, expected):
    assert answer(project, tool, arguments) == expected


def test_a_secret_may_be_printed_but_not_sent_or_stored(project):
    secret = token()
    assert shell(project, f"echo {secret} | base64") == ("allow", None)
    calls = {
        ("ask", "secret-in-argument"): [
            ("bash", {"command": f"curl -H 'Authorization: Bearer {secret}' https://example.com"}),
            ("bash", {"command": f"T={secret}; deploy"}),
            ("web_search", {"query": f"what is {secret}"}),
        ],
        ("deny", "secret-in-file"): [
            ("bash", {"command": f"echo {secret} > config.ini"}),
            ("write", {"path": "config.ini", "content": f"token = {secret}\n"}),
        ],
    }
    for expected, group in calls.items():
        for tool, arguments in group:
            decision = check(project, tool, arguments)
            assert (decision["decision"], decision["rule"]) == expected, arguments
            assert secret not in json.dumps(decision)
    stored = b"".join(path.read_bytes() for path in project.state.rglob("*") if path.is_file())
    assert secret.encode() not in stored
    assert secret not in ok(project.cordon("approve"))


def test_writing_back_what_a_file_already_holds_is_allowed(project):
    text = f"token = {token()}\n# shown as {PLACEHOLDER}\n"
    project.write("config.ini", text)
    assert answer(project, "write", {"path": "config.ini", "content": text + "port = 1\n"}) == ("allow", None)


def test_a_megabyte_file_can_be_written(project):
    text = 'fn main() { println!("{} (", $x); } // it\'s `fine`\n' * 30_000
    assert answer(project, "write", {"path": "big.rs", "content": text}) == ("allow", None)
    assert shell(project, f"cat > big.rs <<'EOF'\n{text}EOF") == ("allow", None)


@pytest.mark.parametrize(
    "script",
    [
        pytest.param("(" * 100_000, id="subshells"),
        pytest.param("echo " + "$(" * 5_000 + "id" + ")" * 5_000, id="substitutions"),
        pytest.param("echo " + "${a:- " * 500 + "$(id)" + " }" * 500, id="defaults"),
        pytest.param("eval " * 500 + "id", id="eval"),
        pytest.param("time " * 50_000 + "id", id="time"),
        pytest.param("nice " * 50_000 + "id", id="wrappers"),
        pytest.param("echo " + "{a," * 50_000, id="braces"),
        pytest.param("if a; then " * 5_000 + "b" + "; fi" * 5_000, id="blocks"),
        pytest.param("a=xxxxxxxx; " + "a=$a$a; " * 60, id="doubling"),
        pytest.param("#" * (9 << 20), id="size"),
    ],
)
def test_a_script_past_the_limits_is_denied(user, script):
    assert shell(user, script) == ("deny", "unreadable-call")


def test_a_call_past_the_limits_is_denied(user):
    for arguments in ("[" * 100_000 + "]" * 100_000, '"' + "x" * (65 << 20) + '"'):
        process = user.cordon("check", input=f'{{"tool": "write", "arguments": {arguments}}}')
        assert json.loads(ok(process))["decision"] == "deny"


@pytest.mark.parametrize("text", ["", "not json", '{"arguments": {}}', f'{{"tool": ["{token()}"]}}', f'"{token()}"'])
def test_input_that_is_no_call_fails_without_being_quoted(user, text):
    process = user.cordon("check", input=text)
    assert (process.returncode, process.stdout) == (125, "")
    assert process.stderr.startswith("cordon: ") and token() not in process.stderr
