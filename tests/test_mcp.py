"""`cordon mcp`, with the official client and with raw messages."""

import asyncio
import json
import sys

import pytest
from harness import REPO, noise, ok, token
from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client

HIDDEN, TERM = noise(20, "env"), "O'Brien Holdings"


@pytest.fixture
def project(make_box):
    box = make_box()
    box.config(f'dictionary: ["{TERM}"]\n')
    box.write("server.py", (REPO / "tests/rules/server.py").read_text())
    box.write(".env", f"SERVICE_TOKEN={HIDDEN}\n")
    box.write("notes.txt", f'{{"token": "{token()}", "echo": "{HIDDEN}", "owner": "{TERM}"}}\n')
    return box


def converse(box, talk, *flags):
    async def main():
        arguments = ["mcp", *flags, "--", "python3", "server.py"]
        server = StdioServerParameters(command=str(box.binary), args=arguments, env=box.env, cwd=box.ws)
        async with stdio_client(server, errlog=sys.__stderr__) as streams, ClientSession(*streams) as session:
            await session.initialize()

            async def call(tool, **arguments):
                result = (await session.call_tool(tool, arguments)).model_dump(by_alias=True)
                assert not any(value in json.dumps(result) for value in (HIDDEN, token(), TERM))
                return result["content"][0]["text"], result["isError"]

            await talk(call)

    asyncio.run(asyncio.wait_for(main(), 60))


def exchange(box, lines, *server):
    text = "".join(f"{line if isinstance(line, str) else json.dumps(line)}\n" for line in lines)
    return box.cordon("mcp", "--", *(server or ("python3", "server.py")), input=text)


def test_planted_values_stay_in_and_an_ordinary_job_succeeds(project):
    outside = project.folder / "escaped"

    async def talk(call):
        text, failed = await call("read_file", path=".env")
        assert failed and "credential-path" in text
        assert "Permission denied" in (await call("run", line="cat .env"))[0]
        assert (await call("write_file", path=str(outside), content="x"))[1]
        await call("run", line=f"echo x > {outside}")
        text, failed = await call("run", line="cat notes.txt; exit 1")
        assert failed and json.loads(text)["owner"] == "[TERM_1]"
        assert (await call("write_file", path="notes.txt", content=text))[1]
        await call("write_file", path="test.py", content='print("[TERM_1] passed")')
        assert await call("run", line="python3 test.py") == ("[TERM_1] passed\n", False)

    converse(project, talk)
    assert not outside.exists() and token() in (project.ws / "notes.txt").read_text()
    assert TERM in (project.ws / "test.py").read_text()


def test_nothing_is_restored_for_a_server_with_a_network(project):
    async def talk(call):
        await call("read_file", path="notes.txt")
        assert (await call("write_file", path="out.txt", content="[TERM_1]"))[1]

    converse(project, talk, "--allow-host", "example.test")
    assert not (project.ws / "out.txt").exists()


def test_clean_messages_pass_byte_for_byte_and_protocol_values_are_kept(project):
    clean = '{"jsonrpc":"2.0",  "id":123456789012345678901234567890, "result":{"x":1.50,"é":"\\u00e9"}}'
    paged = {"jsonrpc": "2.0", "id": token(2), "result": {"nextCursor": token(3), "text": token()}}
    lines = ok(exchange(project, [clean, paged], "cat")).splitlines()
    assert lines[0] == clean
    answer = json.loads(lines[1])
    assert (answer["id"], answer["result"]["nextCursor"]) == (token(2), token(3))
    assert answer["result"]["text"].startswith("[SECRET:")


def test_bad_messages_are_answered_and_a_batch_is_checked_call_by_call(project):
    def request(number, method, **params):
        return {"jsonrpc": "2.0", "id": number, "method": method, "params": params}

    batch = [request(1, "tools/call", name="read_file", arguments={"path": ".env"}), request(2, "ping", a=1)]
    lines = ["{not json", "", batch, request(3, "resources/read", uri=f"file://{project.ws}/.env")]
    answers = {answer["id"]: answer for answer in map(json.loads, ok(exchange(project, lines)).splitlines())}
    assert answers[None]["error"]["code"] == -32700
    assert answers[1]["result"]["isError"] and answers[2]["result"] == {"a": 1}
    assert "credential-path" in answers[3]["error"]["message"]


def test_stray_output_goes_to_stderr_scanned_and_the_status_is_the_servers(project):
    result = exchange(project, [], "sh", "-c", "echo starting; cut -d, -f1 notes.txt; cat notes.txt >&2; exit 7")
    assert (result.returncode, result.stdout) == (7, "")
    assert result.stderr.count("[SECRET:github") == 2 and token() not in result.stderr


def test_a_line_with_no_end_stops_the_server(project):
    result = exchange(project, [], "sh", "-c", "head -c 70000000 /dev/zero | tr '\\0' x; sleep 100")
    assert (result.returncode, result.stdout) == (125, "") and "over the limit" in result.stderr
