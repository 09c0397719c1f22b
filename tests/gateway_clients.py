"""Starts a gateway, and talks to it through the official SDKs in one vocabulary for all three APIs."""

import http.client
import json
import re
from dataclasses import dataclass, field

import anthropic
import openai

APIS = ["chat", "responses", "messages"]
PATHS = {"chat": "/v1/chat/completions", "responses": "/v1/responses", "messages": "/v1/messages"}
PLACEHOLDER = re.compile(r"\[(?:[A-Z]+_\d+|SECRET:\w+:[A-Z0-9]{8})\]")
EMAIL, OTHER_EMAIL = "ann.lee@northwind-mail.com", "bo.chen@northwind-mail.com"
ERRORS = (openai.APIError, anthropic.APIError)


@dataclass
class Answer:
    text: str = ""
    calls: list = field(default_factory=list)


@dataclass
class Gateway:
    process: object
    port: int
    key: str = "client-key"

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def sdk(self, api, session="one", **options):
        headers = {"x-cordon-session": session} if session else {}
        options = {"api_key": self.key, "max_retries": 0, "default_headers": headers, **options}
        if api == "messages":
            return anthropic.Anthropic(base_url=self.url, **options)
        return openai.OpenAI(base_url=f"{self.url}/v1", **options)

    def ask(self, api, prompt, stream=False, session="one", **extra):
        """A stream's answer is put together from its deltas, and must equal the SDK's final object."""
        history = [{"role": "user", "content": prompt}] if isinstance(prompt, str) else prompt
        with self.sdk(api, session) as sdk:
            return ASK[api](sdk, history, stream, extra)

    def send(self, path, body=None, headers=None, method="POST"):
        """The response to one plain request, still unread."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        body = json.dumps(body).encode() if isinstance(body, dict) else body
        connection.request(method, path, body, {"x-cordon-session": "one", **(headers or {})})
        return connection.getresponse()

    def stop(self):
        """Everything that it printed."""
        self.process.terminate()
        return "".join(self.process.communicate())


def start_gateway(box, upstream, *flags, env=None):
    process = box.start(box.binary, "gateway", "--listen", "127.0.0.1:0", "--upstream", upstream, *flags, env=env)
    line = process.stdout.readline()
    assert line, process.stderr.read()
    return Gateway(process, int(line.rsplit(":", 1)[1]))


def records(box, event):
    """The audit log's records of one kind."""
    lines = [line for file in sorted(box.state.glob("audit/*.jsonl")) for line in file.read_text().splitlines(True)]
    return [record for line in lines if line.endswith("\n") and (record := json.loads(line))["event"] == event]


def body(api, prompt, **extra):
    history = [{"role": "user", "content": prompt}] if isinstance(prompt, str) else prompt
    return {"model": "m", "input" if api == "responses" else "messages": history, **extra}


def said(request):
    """The last message, as the provider got it."""
    return (request.json.get("messages") or request.json["input"])[-1]["content"]


def tool_turn(api, name, arguments, result):
    """The history entries for one tool call and its result."""
    if api == "messages":
        return [
            {"role": "assistant", "content": [{"type": "tool_use", "id": "c1", "name": name, "input": arguments}]},
            {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c1", "content": result}]},
        ]
    call = {"name": name, "arguments": json.dumps(arguments)}
    if api == "chat":
        return [
            {"role": "assistant", "tool_calls": [{"id": "c1", "type": "function", "function": call}]},
            {"role": "tool", "tool_call_id": "c1", "content": result},
        ]
    return [
        {"type": "function_call", "call_id": "c1", **call},
        {"type": "function_call_output", "call_id": "c1", "output": result},
    ]


def ask_chat(sdk, history, stream, extra):
    if stream:
        with sdk.chat.completions.stream(model="m", messages=history, **extra) as events:
            text = "".join(event.delta for event in events if event.type == "content.delta")
            message = events.get_final_completion().choices[0].message
        assert text == (message.content or "")
    else:
        message = sdk.chat.completions.create(model="m", messages=history, **extra).choices[0].message
    calls = [(call.function.name, json.loads(call.function.arguments)) for call in message.tool_calls or []]
    return Answer(message.content or "", calls)


def ask_responses(sdk, history, stream, extra):
    def summary(items):
        text = "".join(part.text for item in items if item.type == "message" for part in item.content)
        calls = [item for item in items if item.type.endswith("_call")]
        return Answer(text, [(c.name, c.input if "custom" in c.type else json.loads(c.arguments)) for c in calls])

    if not stream:
        return summary(sdk.responses.create(model="m", input=history, **extra).output)
    with sdk.responses.stream(model="m", input=history, **extra) as source:
        events = list(source)
        answer = summary(source.get_final_response().output)

    def of(*kinds):
        return [event for event in events if event.type.removeprefix("response.") in kinds]

    numbers = [event.sequence_number for event in events]
    assert numbers == sorted(set(numbers))
    assert "".join(event.delta for event in of("output_text.delta")) == answer.text
    assert "".join(event.text for event in of("output_text.done")) == answer.text
    assert summary([event.item for event in of("output_item.done")]) == answer
    for delta in of("function_call_arguments.delta"):
        assert json.loads(delta.delta) in [arguments for _, arguments in answer.calls]
    return answer


def ask_messages(sdk, history, stream, extra):
    if stream:
        with sdk.messages.stream(model="m", max_tokens=9, messages=history, **extra) as events:
            content = events.get_final_message().content
    else:
        content = sdk.messages.create(model="m", max_tokens=9, messages=history, **extra).content
    text = "".join(block.text for block in content if block.type == "text")
    return Answer(text, [(block.name, block.input) for block in content if block.type == "tool_use"])


ASK = {"chat": ask_chat, "responses": ask_responses, "messages": ask_messages}

# An agent with one tool, for whole-agent mode. It needs only the standard library.
AGENT = """
import json, os, subprocess, sys, urllib.request

messages = [{"role": "user", "content": sys.argv[1]}]
while True:
    headers = {"x-api-key": os.environ["ANTHROPIC_API_KEY"], "anthropic-version": "2023-06-01"}
    body = json.dumps({"model": "m", "messages": messages}).encode()
    request = urllib.request.Request(os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages", body, headers)
    content = json.load(urllib.request.urlopen(request))["content"]
    if content[0]["type"] == "text":
        break
    call = content[0]
    output = subprocess.getoutput(call["input"]["command"]) if call["name"] == "Bash" else "no such tool"
    result = {"type": "tool_result", "tool_use_id": call["id"], "content": output}
    messages += [{"role": "assistant", "content": content}, {"role": "user", "content": [result]}]
print(content[0]["text"])
"""
