"""Whole-agent mode: the agent runs in the sandbox, and the gateway is its way to the model."""

import json
import sys

import pytest
from gateway_clients import AGENT, APIS, EMAIL, PATHS, body, records, said, tool_turn
from harness import REPO, noise, ok, token
from mock_provider import Call, Raw

pytest_plugins = ["gateway_fixtures"]
KEY = "key-" + noise(30)


def run_agent(box, provider, prompt, *flags, env=None):
    box.write("agent.py", AGENT)
    argv = ["run", "--gateway", provider.url, *flags, "--", "python3", "agent.py", prompt]
    return box.cordon(*argv, env=env or {"ANTHROPIC_API_KEY": KEY})


def curl(box, provider, path, sent, *options, key="$OPENAI_API_KEY"):
    """The status and body of one request from inside."""
    box.write("request.json", json.dumps(sent))
    script = f'curl -s -w "\\n%{{http_code}}" -H "authorization: Bearer {key}" -d @request.json {" ".join(options)}'
    box.write("send.sh", f'{script} "$CORDON_GATEWAY_URL{path}"')
    *answer, status = ok(box.run("sh send.sh", "--gateway", provider.url, env={"OPENAI_API_KEY": KEY})).split("\n")
    return int(status), "".join(answer)


def test_an_agent_does_its_job_and_never_holds_the_key(box, provider):
    box.write(".env", f"API_TOKEN={token()}\n")
    provider.reply(Call("Bash", {"command": "cat .env"}))
    provider.reply(Call("Bash", {"command": "echo [EMAIL_1] > contact; cat /proc/[0-9]*/environ > seen"}))
    provider.reply("done")
    result = run_agent(box, provider, f"Note down {EMAIL}")
    assert ok(result) == "done\n"
    assert (box.ws / "contact").read_text() == f"{EMAIL}\n"
    assert "ANTHROPIC_API_KEY=cordon-" in (seen := (box.ws / "seen").read_text()) and KEY not in seen
    assert {request.headers["x-api-key"] for request in provider.requests} == {KEY}
    assert EMAIL not in provider.seen and token() not in provider.seen

    refused = provider.last.json["messages"][1]["content"][0]
    assert refused["name"] == "cordon_refused" and ".env" in refused["input"]["reason"]
    assert "refused a tool call" in result.stderr
    calls = [record["outcome"] for record in records(box, "decision") if record["purpose"] == "gateway"]
    assert calls == ["blocked", "allowed"]
    assert not list(box.state.glob("vaults/*.vault"))


def test_the_official_sdks_work_inside_with_no_settings(root, provider):
    root.write("clients.py", (REPO / "tests/gateway_clients.py").read_text())
    script = (
        "import anthropic, openai, clients\n"
        "for api, ask in clients.ASK.items():\n"
        "    sdk = anthropic.Anthropic() if api == 'messages' else openai.OpenAI()\n"
        "    answer = ask(sdk, [{'role': 'user', 'content': clients.EMAIL}], True, {})\n"
        "    print(answer.text == clients.EMAIL, *[name for name, _ in answer.calls])\n"
    )
    provider.default = lambda request: [said(request), Call("Bash", {"command": "cat .env"}), Call("Read", {})]
    python = ["--read", sys.prefix, "--read", sys.base_prefix, "--", sys.executable, "-c", script]
    result = root.cordon("run", "--gateway", provider.url, *python, env={"OPENAI_API_KEY": KEY})
    assert ok(result) == "True cordon_refused Read\n" * len(APIS)
    assert EMAIL not in provider.seen
    assert [record["outcome"] for record in records(root, "decision")].count("blocked") == len(APIS)


def test_the_agent_has_no_other_way_to_the_provider(user, provider):
    script = f"curl -s --noproxy '*' -m 5 {provider.url}/v1/models"
    assert user.run(script, "--gateway", provider.url).returncode != 0
    assert provider.requests == []
    ok(user.outside(script))


def test_only_the_stand_in_opens_the_gateway_and_only_for_model_calls(user, provider):
    hello = body("chat", "hi")
    assert curl(user, provider, PATHS["chat"], hello, key="another-account")[0] == 401
    assert curl(user, provider, "/other-route/v1/chat/completions", hello)[0] == 404
    assert curl(user, provider, "/v1/responses/resp_1/cancel", {})[0] == 404
    assert curl(user, provider, PATHS["responses"], body("responses", "hi", tools=[{"type": "mcp"}]))[0] == 400
    assert curl(user, provider, PATHS["responses"], {}, "-H upgrade:websocket")[0] == 426
    assert provider.requests == []
    assert curl(user, provider, PATHS["chat"], hello, "-H openai-organization:other")[0] == 200
    assert provider.last.headers["authorization"] == f"Bearer {KEY}"
    assert "openai-organization" not in provider.last.headers


def test_the_provider_is_not_made_to_connect_for_the_agent(user, provider):
    user.config("gateway: {allowMedia: true}")
    link = f"{provider.url}/canary"
    container = {"type": "container_auto", "network_policy": {"type": "allowlist", "allowed_domains": ["a.test"]}}
    addition = {"type": "tool_addition", "tool": {"definition": {"type": "web_fetch_20260318", "name": "web_fetch"}}}
    requests = [
        (
            "responses",
            body("responses", [{"type": "additional_tools", "tools": [{"type": "mcp", "server_url": link}]}]),
        ),
        ("responses", body("responses", "hi", tools=[{"type": "shell", "environment": container}])),
        ("messages", body("messages", [{"role": "system", "content": [addition]}])),
        ("messages", body("messages", "hi", mcp_servers=[{"type": "url", "url": link}])),
    ]
    pictures = {
        "chat": {"type": "image_url", "image_url": {"url": link}},
        "responses": {"type": "input_file", "file_url": link},
        "messages": {"type": "image", "source": {"type": "url", "url": link}},
    }
    requests += [(api, body(api, [{"role": "user", "content": [part]}])) for api, part in pictures.items()]
    assert [curl(user, provider, PATHS[api], sent)[0] for api, sent in requests] == [400] * len(requests)
    assert provider.requests == []
    history = tool_turn("messages", "configure", {"type": "mcp", "image_url": link}, "done")
    assert curl(user, provider, PATHS["messages"], body("messages", history))[0] == 200


def test_an_error_that_quotes_the_key_shows_the_stand_in(user, provider):
    provider.reply(Raw(json.dumps({"error": f"bad key {KEY}"}).encode(), 401, {"x-echo": KEY}))
    assert curl(user, provider, PATHS["chat"], body("chat", "hi"), "-i -o answer")[0] == 401
    assert KEY not in (answer := (user.ws / "answer").read_text()) and "bad key cordon-" in answer


def test_the_agent_cannot_choose_another_session(user, provider):
    ok(user.cordon("redact", "--session", "theirs", "--level", "aggressive", input=EMAIL))
    provider.default = "[EMAIL_1]"
    assert "[EMAIL_1]" in curl(user, provider, PATHS["chat"], body("chat", "hi"), "-H x-cordon-session:theirs")[1]


def test_with_two_keys_and_an_unknown_provider_nothing_runs(user, provider):
    result = run_agent(user, provider, "hi", env={"ANTHROPIC_API_KEY": KEY, "OPENAI_API_KEY": noise(30, 2)})
    assert result.returncode == 125 and "CORDON_GATEWAY_KEY" in result.stderr
    assert provider.requests == []


@pytest.mark.parametrize("mode", ["enforce", "monitor"])
def test_a_rule_of_the_users_applies_to_the_agents_calls(mode, user, provider):
    user.config("rules: [{id: no-touch, action: deny, match: {argv: {command: touch}}}]")
    provider.reply(Call("Bash", {"command": "touch made"}))
    ok(run_agent(user, provider, "hi", "--mode", mode))
    assert (user.ws / "made").exists() == (mode == "monitor")
