"""What the provider gets from the gateway."""

import base64
import json
import os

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
from harness import noise, ok, token
from mock_provider import Thinking

pytest_plugins = ["gateway_fixtures"]
every_api = pytest.mark.parametrize("api", APIS)
PICTURE = base64.b64encode(b"\x89PNG" + noise(60).encode()).decode()


@every_api
def test_no_original_value_is_in_any_part_of_a_request(api, user, provider):
    user.config("dictionary: [北极星计划]")
    gateway = start_gateway(user, provider.url)
    password = noise(12, 5)
    values = [token(1), token(2), token(3), token(4), EMAIL, OTHER_EMAIL, "北极星计划", "13812345678", password]
    arguments = {"type": token(3), "id": OTHER_EMAIL, "phone": 13812345678, "password": password, EMAIL: ["北极星计划"]}
    history = [
        {"role": "user", "content": f"Write to {EMAIL} about 北极星计划"},
        *tool_turn(api, "lookup", arguments, json.dumps({"out": f"x\n{token(2)}", "项目": "北极星计划"})),
    ]
    system = f"Use {token(1)}"
    extra = {"extra_body": {"added_next_year": {"name": token(4)}, "metadata": {"user_id": EMAIL}}}
    if api == "chat":
        history.insert(0, {"role": "system", "content": system})
    else:
        extra["system" if api == "messages" else "instructions"] = system

    assert gateway.ask(api, history, **extra).text == "ok"
    printed = gateway.stop()
    stored = b"".join(file.read_bytes() for file in user.state.rglob("*") if file.is_file())
    for value in values:
        for spelling in (value, json.dumps(value)[1:-1]):
            assert spelling not in provider.seen + printed
            assert spelling.encode() not in stored
    assert "Write to [EMAIL_" in provider.seen
    assert json.loads(provider.last.tool_results[0])["项目"] == "[TERM_1]"
    if api != "messages":
        call = provider.last.json["input"][1] if api == "responses" else provider.last.json["messages"][2]
        assert len(json.loads(call.get("arguments") or call["tool_calls"][0]["function"]["arguments"])) == 5


def test_a_request_without_findings_passes_byte_for_byte(user, provider):
    user.config("promptHint: false")
    sent = rb'{ "seed":123456789012345678901234567890, "top_p":1.0e0,"messages":[{"role":"user","content":"\u00e9\/"}]}'
    assert start_gateway(user, provider.url).send(PATHS["chat"], sent).status == 200
    assert provider.last.body == sent


def test_ids_schemas_and_settings_stay_intact(user, provider):
    user.config("dictionary: [max, acme]")
    schema = {"properties": {"password": {"type": "string", "enum": ["acme"], "description": "The password."}}}
    tools = [{"name": "acme", "description": "Looks things up.", "input_schema": schema}]
    settings = {"max_tokens": 9, "thinking": {"type": "enabled"}, "output_config": {"effort": "max"}, "tools": tools}
    history = json.loads(json.dumps(tool_turn("messages", "acme", {}, "ok")).replace("c1", "toolu_13812345678"))
    start_gateway(user, provider.url).send(PATHS["messages"], body("messages", history, **settings)).read()
    assert provider.last.json["messages"] == history
    assert {name: provider.last.json[name] for name in settings} == settings


def test_a_secret_in_a_tool_definition_is_hidden(gateway, provider):
    schema = {"properties": {"key": {"default": token(1), "enum": [token(3)], "description": f"as for {EMAIL}"}}}
    tool = {"type": "function", "function": {"name": "t", "description": f"Use {token(2)}", "parameters": schema}}
    assert gateway.send(PATHS["chat"], body("chat", "hi", tools=[tool])).status == 200
    assert not any(value in provider.seen for value in (token(1), token(2), token(3), EMAIL))


def test_high_entropy_tokens_are_hidden_only_in_user_messages(gateway, provider):
    typed, printed = noise(40, 1), noise(40, 2)
    gateway.ask("messages", [{"role": "user", "content": f"try {typed}"}, *tool_turn("messages", "t", {}, printed)])
    assert typed not in provider.seen and printed in provider.seen


def test_a_secret_in_the_workspace_is_known_whatever_its_shape(user, provider):
    value = "plum-" + noise(9, 3).lower() + "-tree"
    user.write(".env", f"SERVICE_PASSWORD={value}\n")
    start_gateway(user, provider.url).ask("chat", tool_turn("chat", "t", {}, f"it printed {value}"))
    assert value not in provider.seen


@pytest.mark.parametrize("api", ["messages", "responses"])
@pytest.mark.parametrize("stream", [False, True])
def test_signed_reasoning_passes_byte_for_byte_both_ways(api, stream, gateway, provider):
    thought, signature = f"[EMAIL_1] may be {OTHER_EMAIL}", f"{noise(30)}/{token(7)}+=="
    provider.reply(Thinking(thought, signature), "[EMAIL_1]")
    history = [{"role": "user", "content": EMAIL}]
    with gateway.sdk(api) as sdk:
        calls = sdk.messages if api == "messages" else sdk.responses
        request = body(api, history, **({"max_tokens": 9} if api == "messages" else {}))
        if stream:
            with calls.stream(**request) as events:
                reply = events.get_final_message() if api == "messages" else events.get_final_response()
        else:
            reply = calls.create(**request)
    block = (reply.content if api == "messages" else reply.output)[0].model_dump(exclude_none=True)
    assert json.dumps(thought) in json.dumps(block) and signature in json.dumps(block)

    history.append({"role": "assistant", "content": [block]} if api == "messages" else block)
    gateway.send(PATHS[api], body(api, history)).read()
    assert json.dumps(block).encode() in provider.last.body


def test_a_signature_does_not_shield_a_tool_result(gateway, provider):
    block = {"type": "thinking", "thinking": token(), "signature": "x"}
    gateway.send(PATHS["messages"], body("messages", tool_turn("messages", "t", block, [block]))).read()
    assert token() not in provider.seen


@every_api
@pytest.mark.parametrize("session", ["one", None])
def test_the_same_history_gives_the_same_bytes_also_after_a_restart(api, session, user, provider):
    password = noise(14, 9)
    history = [
        {"role": "user", "content": f"{EMAIL} and {OTHER_EMAIL}"},
        {"role": "assistant", "content": f"I saw {password} somewhere"},
        *tool_turn(api, "t", {}, f"DB_PASSWORD={password}\n{token()}"),
    ]
    for _ in range(2):
        gateway = start_gateway(user, provider.url)
        gateway.ask(api, history, session=session)
        gateway.ask(api, history, session=session)
        gateway.stop()
    assert len({request.body for request in provider.requests}) == 1
    assert password not in provider.seen


def test_a_text_that_was_clean_before_is_scanned_again_for_a_value_learnt_since(gateway, provider):
    password = noise(10, 4).lower()
    for prompt in (f"we typed {password} there", f"db_password = '{password}'", f"we typed {password} there"):
        gateway.ask("chat", prompt)
    assert [password in said(request) for request in provider.requests] == [True, False, False]


def test_a_restored_secret_stays_hidden_once_its_source_has_left_the_history(gateway, provider):
    password = noise(10, 4).lower()
    provider.reply(lambda request: f"Summary: we log in with {PLACEHOLDER.search(said(request))[0]} there.")
    summary = gateway.ask("chat", f"db_password = '{password}'").text
    assert password in summary
    gateway.ask("chat", summary)
    assert password not in provider.seen


@every_api
def test_the_prompt_hint_is_added_once_after_the_system_prompt(api, gateway, provider):
    gateway.ask(api, "hi")
    assert provider.seen.count("copy it exactly") == 2  # once in the body, once decoded
    for system in ("Be brief.", [{"type": "text", "text": "Be brief."}])[: 1 if api == "responses" else 2]:
        name = {"messages": "system", "responses": "instructions"}.get(api)
        history = [] if name else [{"role": "system", "content": system}]
        gateway.ask(api, [*history, {"role": "user", "content": "hi"}], **({name: system} if name else {}))
        sent = json.dumps(provider.last.json[name] if name else provider.last.json["messages"][0])
        assert sent.index("Be brief.") < sent.index("copy it exactly")


MEDIA = {
    "chat": [
        {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{PICTURE}"}},
        {"type": "file", "file": {"filename": "a.pdf", "file_data": PICTURE}},
        {"type": "input_audio", "input_audio": {"data": PICTURE, "format": "wav"}},
    ],
    "responses": [{"type": "input_image", "image_url": f"data:image/png;base64,{PICTURE}"}],
    "messages": [
        {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": PICTURE}},
        {"type": "document", "source": {"type": "base64", "media_type": "application/pdf", "data": PICTURE}},
    ],
}


@every_api
def test_media_is_replaced_by_a_note_that_names_the_switch(api, user, gateway, provider):
    history = [*tool_turn(api, "t", {}, MEDIA[api]), {"role": "user", "content": MEDIA[api]}]
    gateway.ask(api, history)
    assert PICTURE not in provider.seen
    assert ["gateway.allowMedia" in part["text"] for part in said(provider.last)] == [True] * len(MEDIA[api])

    user.config("gateway: {allowMedia: true}")
    gateway.ask(api, history)
    assert said(provider.last) == MEDIA[api]


def test_a_text_document_is_scanned_and_unknown_media_is_removed(gateway, provider):
    document = {"type": "document", "source": {"type": "text", "media_type": "text/plain", "data": f"to {EMAIL}"}}
    unknown = [
        {"type": "hologram", "source": {"type": "base64", "media_type": "model/gltf", "data": PICTURE}},
        {"inline_data": {"mime_type": "image/png", "data": PICTURE}},
    ]
    for extra in unknown:
        gateway.ask("messages", [{"role": "user", "content": [document, extra]}])
        assert said(provider.last)[0]["source"]["data"] == "to [EMAIL_1]"
    assert PICTURE not in provider.seen


def test_token_counts_embeddings_and_models(gateway, provider):
    with gateway.sdk("messages") as claude, gateway.sdk("chat") as gpt:
        assert claude.messages.count_tokens(**body("messages", EMAIL)).input_tokens == 7
        assert gpt.responses.input_tokens.count(model="m", input=EMAIL).input_tokens == 7
        assert gpt.embeddings.create(model="m", input=[EMAIL, token()]).data[0].embedding == [0.5]
        assert provider.last.json["input"][0] == "[EMAIL_1]"
        assert gpt.models.list().data[0].id == "m"
        with pytest.raises(ERRORS, match="send the input as text"):
            gpt.embeddings.create(model="m", input=[[1, 2, 3]])
    assert len(provider.requests) == 4
    assert EMAIL not in provider.seen and token() not in provider.seen


def test_an_unknown_shape_sends_nothing_upstream(gateway, provider):
    fine = json.dumps(body("chat", token())).encode()
    for status, path, sent, *headers in [
        (400, PATHS["chat"], fine[:-1]),
        (400, PATHS["chat"], fine + fine),
        (400, PATHS["chat"], fine.replace(b"user", b"\xff")),
        (400, PATHS["chat"], b""),
        (400, PATHS["chat"], b"[" * 100_000),
        (400, PATHS["chat"], {"prompt": token()}),
        (400, PATHS["responses"], json.dumps([token()]).encode()),
        (400, PATHS["chat"], fine, {"content-encoding": "gzip"}),
        (400, f"{PATHS['chat']}?note={token()}", fine),
        (415, PATHS["chat"], fine, {"content-encoding": "br"}),
        (404, "/v1/files", fine),
        (404, "/v1/files/../chat/completions", fine),
        (426, PATHS["responses"], b"", {"upgrade": "websocket", "connection": "upgrade"}),
    ]:
        response = gateway.send(path, sent, *headers)
        message = json.load(response)["error"]["message"]
        assert (response.status, message[:7]) == (status, "cordon:"), message
        assert token() not in message
    assert gateway.send("/v1/models", fine, method="GET").status == 400
    assert provider.requests == []
    assert token() not in gateway.stop()


@every_api
def test_a_vault_failure_sends_nothing_upstream(api, user, gateway, provider):
    user.mkdir(user.state).chmod(0o500)
    with pytest.raises(ERRORS, match="cordon: .*CORDON_HOME") as failure:
        gateway.ask(api, EMAIL)
    assert failure.value.status_code == 500
    shape = failure.value.response.json()
    assert shape["error"]["type"] == ("api_error" if api == "messages" else "server_error")
    assert provider.requests == []

    user.state.chmod(0o700)
    provider.reply(said)
    assert gateway.ask(api, EMAIL).text == EMAIL


def test_a_broken_configuration_sends_nothing_upstream(user, gateway, provider):
    user.config("dictionray: [Acme]")
    with pytest.raises(ERRORS, match="did you mean `dictionary`"):
        gateway.ask("chat", "Acme")
    assert provider.requests == []


def test_modes_categories_workspaces_and_pause_apply_without_a_restart(user, gateway, provider):
    def sent():
        gateway.ask("chat", f"{EMAIL} for Zenith")
        return said(provider.last)

    user.config(f"workspaces: [{{path: {user.ws}, policy: bypass}}]")
    assert sent() == f"{EMAIL} for Zenith"
    assert records(user, "finding") == records(user, "request") == []
    user.config("mode: monitor")
    assert sent() == f"{EMAIL} for Zenith"
    assert provider.last.json["messages"] == [{"role": "user", "content": f"{EMAIL} for Zenith"}]
    assert [(record["category"], record["outcome"]) for record in records(user, "finding")] == [("email", "observed")]
    user.config("categories: {email: false}\ndictionary: [Zenith]")
    assert sent() == f"{EMAIL} for [TERM_1]"
    os.remove(user.home / ".config/cordon/config.yaml")
    assert sent().startswith("[EMAIL_1]")
    ok(user.cordon("pause"))
    assert sent() == f"{EMAIL} for Zenith"
    ok(user.cordon("resume"))
    assert sent().startswith("[EMAIL_1]")


def test_a_term_added_while_the_gateway_runs_is_hidden(user, gateway, provider):
    gateway.ask("chat", "about Bluebird")
    ok(user.cordon("dictionary", "add", "Bluebird"))
    gateway.ask("chat", "about Bluebird")
    assert said(provider.last) == "about [TERM_1]"


def test_a_resent_history_is_audited_once_with_its_provider_and_model(user, gateway):
    for _ in range(3):
        gateway.send(PATHS["chat"], body("chat", EMAIL, model="big-model")).read()
    [finding] = records(user, "finding")
    assert (finding["placeholder"], finding["provider"], finding["model"]) == ("[EMAIL_1]", "127.0.0.1", "big-model")
    assert len(records(user, "request")) == 3
    ok(user.cordon("audit", "verify"))
