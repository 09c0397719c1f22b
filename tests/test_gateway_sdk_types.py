"""Holds the gateway to the request types of the official SDKs, member by member."""

import typing

import pytest
from anthropic.types.beta.message_create_params import MessageCreateParamsNonStreaming
from gateway_clients import APIS, PATHS, body
from harness import noise, token
from openai.types.chat.completion_create_params import CompletionCreateParamsNonStreaming
from openai.types.responses.response_create_params import ResponseCreateParamsNonStreaming
from typing_extensions import get_type_hints, is_typeddict

pytest_plugins = ["gateway_fixtures"]
REQUESTS = {
    "chat": CompletionCreateParamsNonStreaming,
    "responses": ResponseCreateParamsNonStreaming,
    "messages": MessageCreateParamsNonStreaming,
}
# What the provider matches, verifies, or was given on purpose.
PASSED_ON = set(
    """approval_request_id authorization authorization_token call_id caller_id container conversation encrypted_content
    encrypted_index encrypted_stdout fallback_credit_token file_id fingerprint headers id model name namespace
    previous_response_id prompt_cache_key server_label server_name signature tool_call_id tool_name tool_use_id
    type image_generation_call.result redacted_thinking.data fallback_credit_token.token enabled.token""".split()
)


def examples(hint, text, seen, key=""):
    """For each string member that `hint` can hold, its place and a value with `text` there and nowhere else."""
    origin, parts = typing.get_origin(hint), typing.get_args(hint)
    if hint in (str, object):
        yield None, text
    elif is_typeddict(hint):
        if (hint, key) not in seen:
            seen.add((hint, key))
            members = get_type_hints(hint)
            tags = {name: typing.get_args(members[name])[:1] for name in ("type", "role") if name in members}
            tags = {name: tag[0] for name, tag in tags.items() if tag and isinstance(tag[0], str)}
            for name, member in members.items():
                for place, value in examples(member, text, seen, name):
                    yield place or (tags.get("type", key), name), tags | {name: value}
    elif origin is dict:
        yield from ((place, {"default": value}) for place, value in examples(parts[1], text, seen, key))
    elif origin is typing.Union:
        for part in parts:
            yield from examples(part, text, seen, key)
    elif parts and origin is not typing.Literal:
        yield from ((place, [value]) for place, value in examples(parts[0], text, seen, key))


@pytest.mark.parametrize("api", APIS)
def test_every_string_member_is_scanned_or_known_to_be_protocol(api, gateway, provider):
    leaks, cases = set(), list(examples(REQUESTS[api], token(), set()))
    for (owner, name), members in cases:
        assert gateway.send(PATHS[api], body(api, "hi") | members).read()
        is_protocol = {name, f"{owner}.{name}"} & PASSED_ON
        if provider.requests and token().encode() in provider.requests.pop().body and not is_protocol:
            leaks.add(f"{owner}.{name}")
    assert len(cases) > 40 and leaks == set()


def test_what_the_provider_issued_goes_back_unchanged(gateway, provider):
    issued, text = noise(40), "Write to ann.lee@northwind-mail.com"
    compaction = {"role": "assistant", "content": [{"type": "compaction", "content": text, "signature": issued}]}
    tokens = {"resumption": {"type": "enabled", "token": issued}, "fallback_credit_token": {"token": issued}}
    program = {"type": "program", "id": "p", "call_id": "c", "code": f"say('{text}')", "fingerprint": issued}
    for api, sent in (
        ("messages", body("messages", [compaction], **tokens)),
        ("responses", body("responses", [program])),
    ):
        gateway.send(PATHS[api], sent).read()
        assert {name: provider.last.json[name] for name in sent} == sent
