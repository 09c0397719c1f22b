"""A scripted model provider on loopback that records every request. Standard library only.

It speaks OpenAI Chat Completions, OpenAI Responses and Anthropic Messages, streamed or not, as the request asks:

    with Provider(agent=True) as provider:
        provider.reply(Call("Bash", {"command": "ls"}))
        provider.reply("done")
        ...                                   # point a client at provider.url (OpenAI clients: provider.url + "/v1")
        assert "README" in provider.last.tool_results[0]
        assert secret not in provider.seen

A reply is a list of blocks (text, `Call`, `Thinking`), a `Raw` response, or a function from the `Request` to either.
"""

import gzip
import itertools
import json
import socket
import threading
from collections import deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Call:
    """A tool call. With `custom`, `arguments` is free text, as for Codex's apply_patch."""

    name: str
    arguments: object
    custom: bool = False
    id: str = field(default_factory=map("call_{}".format, itertools.count(1)).__next__)

    @property
    def text(self):
        return self.arguments if isinstance(self.arguments, str) else json.dumps(self.arguments)


@dataclass
class Thinking:
    """Reasoning, with the signature or encrypted form that the client must send back unchanged."""

    text: str
    signature: str = "c2lnbmVk"


@dataclass
class Raw:
    """A response as given. A body that is not bytes is iterated, and each piece is sent at once."""

    body: object = b""
    status: int = 200
    headers: dict = field(default_factory=lambda: {"content-type": "application/json"})


@dataclass
class Request:
    method: str
    path: str
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def tools(self):
        """The names of the tools on offer."""
        return [tool.get("function", tool).get("name", tool.get("type")) for tool in self.json.get("tools") or []]

    @property
    def tool_results(self):
        """The text of each tool result in the history, oldest first."""
        results = []
        history = self.json.get("messages") or self.json.get("input") or []
        for entry in history if isinstance(history, list) else []:
            if entry.get("role") == "tool":
                results.append(entry["content"])
            elif entry.get("type", "").endswith("_call_output"):
                results.append(entry["output"])
            elif isinstance(entry.get("content"), list):
                results += [part.get("content", "") for part in entry["content"] if part["type"] == "tool_result"]
        return [r if isinstance(r, str) else "".join(part.get("text", "") for part in r) for r in results]


def event(data, named=True):
    name = f"event: {data['type']}\n" if named else ""
    return f"{name}data: {json.dumps(data, ensure_ascii=False)}\n\n".encode()


def chat(blocks, model, cut):
    """The whole reply, and the same as stream events. `cut` splits a text into deltas."""
    head = {"id": "chatcmpl-1", "created": 1, "model": model}
    usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
    message, deltas = {"role": "assistant", "content": None}, [{"role": "assistant", "content": ""}]
    for block in blocks:
        if isinstance(block, Call):
            calls = message.setdefault("tool_calls", [])
            call, at = {"id": block.id, "type": "function"}, {"index": len(calls)}
            deltas.append({"tool_calls": [at | call | {"function": {"name": block.name, "arguments": ""}}]})
            deltas += [{"tool_calls": [at | {"function": {"arguments": piece}}]} for piece in cut(block.text)]
            calls.append(call | {"function": {"name": block.name, "arguments": block.text}})
        else:
            key, text = ("reasoning_content", block.text) if isinstance(block, Thinking) else ("content", block)
            message[key] = (message.get(key) or "") + text
            deltas += [{key: piece} for piece in cut(text)]
    reason = "tool_calls" if "tool_calls" in message else "stop"
    chunks = [{"choices": [{"index": 0, "delta": delta, "finish_reason": None}]} for delta in deltas]
    chunks.append({"choices": [{"index": 0, "delta": {}, "finish_reason": reason}], "usage": usage})
    events = [event(head | {"object": "chat.completion.chunk"} | chunk, named=False) for chunk in chunks]
    choice = {"index": 0, "message": message, "finish_reason": reason}
    return head | {"object": "chat.completion", "choices": [choice], "usage": usage}, [*events, b"data: [DONE]\n\n"]


def messages(blocks, model, cut):
    usage = {"input_tokens": 1, "output_tokens": 1}
    head = {"id": "msg_1", "type": "message", "role": "assistant", "model": model, "usage": usage}
    content, events = [], [{"type": "message_start", "message": head | {"content": [], "stop_reason": None}}]
    for index, block in enumerate(blocks):
        if isinstance(block, Call):
            start = {"type": "tool_use", "id": block.id, "name": block.name, "input": {}}
            deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in cut(block.text)]
            content.append(start | {"input": block.arguments})
        elif isinstance(block, Thinking):
            start = {"type": "thinking", "thinking": "", "signature": ""}
            deltas = [{"type": "thinking_delta", "thinking": piece} for piece in cut(block.text)]
            deltas.append({"type": "signature_delta", "signature": block.signature})
            content.append(start | {"thinking": block.text, "signature": block.signature})
        else:
            start = {"type": "text", "text": ""}
            deltas = [{"type": "text_delta", "text": piece} for piece in cut(block)]
            content.append(start | {"text": block})
        events.append({"type": "content_block_start", "index": index, "content_block": start})
        events += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
        events.append({"type": "content_block_stop", "index": index})
    reason = "tool_use" if any(isinstance(block, Call) for block in blocks) else "end_turn"
    stop = {"stop_reason": reason, "stop_sequence": None}
    events += [{"type": "message_delta", "delta": stop, "usage": usage}, {"type": "message_stop"}]
    return head | stop | {"content": content}, list(map(event, events))


def responses(blocks, model, cut):
    head = {"id": "resp_1", "object": "response", "created_at": 1, "model": model, "tools": []}
    output, events = [], [("created", {"response": head | {"status": "in_progress", "output": []}})]
    for index, block in enumerate(blocks):
        at = {"output_index": index, "item_id": f"item_{index}"}
        if isinstance(block, Call):
            kind, key = ("custom_tool_call", "input") if block.custom else ("function_call", "arguments")
            start, filled = {"type": kind, "call_id": block.id, "name": block.name, key: ""}, {key: block.text}
            inner = [(f"{kind}_{key}.delta", {"delta": piece}) for piece in cut(block.text)]
            inner.append((f"{kind}_{key}.done", filled))
        elif isinstance(block, Thinking):
            start, part = {"type": "reasoning", "summary": []}, {"type": "summary_text", "text": block.text}
            filled, at = {"summary": [part], "encrypted_content": block.signature}, at | {"summary_index": 0}
            inner = [("reasoning_summary_part.added", {"part": part | {"text": ""}})]
            inner += [("reasoning_summary_text.delta", {"delta": piece}) for piece in cut(block.text)]
            inner.append(("reasoning_summary_text.done", {"text": block.text}))
            inner.append(("reasoning_summary_part.done", {"part": part}))
        else:
            start = {"type": "message", "role": "assistant", "content": []}
            part = {"type": "output_text", "text": block, "annotations": []}
            filled, at = {"content": [part]}, at | {"content_index": 0}
            inner = [("content_part.added", {"part": part | {"text": ""}})]
            inner += [("output_text.delta", {"delta": piece, "logprobs": []}) for piece in cut(block)]
            inner += [("output_text.done", {"text": block, "logprobs": []}), ("content_part.done", {"part": part})]
        start |= {"id": at["item_id"], "status": "in_progress"}
        output.append(start | filled | {"status": "completed"})
        events.append(("output_item.added", {"output_index": index, "item": start}))
        events += [(name, at | data) for name, data in inner]
        events.append(("output_item.done", {"output_index": index, "item": output[-1]}))
    usage = {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}
    whole = head | {"status": "completed", "output": output, "usage": usage}
    events.append(("completed", {"response": whole}))
    numbered = ({"type": f"response.{name}", "sequence_number": n} | data for n, (name, data) in enumerate(events))
    return whole, list(map(event, numbered))


APIS = {"/chat/completions": chat, "/messages": messages, "/responses": responses}
FIXED = {
    "/count_tokens": {"input_tokens": 7},
    "/input_tokens": {"object": "response.input_tokens", "input_tokens": 7},
    "/embeddings": {"object": "list", "model": "m", "data": [{"object": "embedding", "index": 0, "embedding": [0.5]}]},
    "/models": {"object": "list", "data": [{"id": "m", "object": "model"}], "models": [], "has_more": False},
}
STREAM = {"content-type": "text/event-stream"}


class Provider:
    """`piece` is the characters in each delta. With `agent`, a request that offers no tools (a host asking for a
    title) gets `default` and leaves the script alone. `tls` is a server-side `ssl.SSLContext`."""

    def __init__(self, agent=False, piece=1, default="ok", tls=None):
        self.agent, self.piece, self.default = agent, piece, default
        self.requests, self.script = [], deque()
        self.hung_up = threading.Event()
        self.server = Server(("127.0.0.1", 0), Handler)
        self.server.provider = self
        if tls:
            self.server.socket = tls.wrap_socket(self.server.socket, server_side=True)
        self.port = self.server.server_address[1]
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"
        threading.Thread(target=self.server.serve_forever, args=(0.02,), daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.server.shutdown()
        self.server.server_close()

    def reply(self, *blocks):
        """Queues one reply: blocks, or one `Raw`, or one function."""
        self.script.append(blocks[0] if len(blocks) == 1 else list(blocks))

    @property
    def last(self):
        return self.requests[-1]

    @property
    def seen(self):
        """Everything that reached the provider, with JSON escapes undone, for `assert value not in provider.seen`."""

        def texts(value):
            if isinstance(value, dict):
                return [*value, *texts(list(value.values()))]
            return [text for item in value for text in texts(item)] if isinstance(value, list) else [str(value)]

        parts = []
        for request in self.requests:
            parts += [request.path, *request.headers.values(), request.body.decode(errors="replace")]
            parts += texts(request.json) if request.body.startswith(b"{") else []
        return "\n".join(parts)

    def render(self, request, blocks):
        """The `Raw` response that says `blocks` in the request's API."""
        api = next(api for end, api in APIS.items() if request.path.split("?")[0].endswith(end))
        asked = request.json
        whole, events = api(blocks if isinstance(blocks, list) else [blocks], asked.get("model"), self.cut)
        return Raw(events, headers=STREAM) if asked.get("stream") else Raw(json.dumps(whole).encode())

    def cut(self, text):
        return [text[start : start + self.piece] for start in range(0, len(text), self.piece)]

    def answer(self, request):
        self.requests.append(request)
        path = request.path.split("?")[0]
        if not path.endswith(tuple(APIS)):
            if self.script and isinstance(self.script[0], Raw):
                return self.script.popleft()
            fixed = next((body for end, body in FIXED.items() if path.endswith(end)), None)
            return Raw(json.dumps(fixed or {"error": {"message": "no such path"}}).encode(), 200 if fixed else 404)
        reply = self.script.popleft() if self.script and (request.tools or not self.agent) else self.default
        reply = reply(request) if callable(reply) else reply
        return reply if isinstance(reply, Raw) else self.render(request, reply)


class Server(ThreadingHTTPServer):
    request_queue_size = 512

    def handle_error(self, request, client_address):
        self.provider.hung_up.set()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def setup(self):
        super().setup()
        self.connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def log_message(self, *_):
        pass

    def do_POST(self):
        headers = {name.lower(): value for name, value in self.headers.items()}
        body = self.rfile.read(int(headers.get("content-length", 0)))
        body = gzip.decompress(body) if headers.get("content-encoding") == "gzip" else body
        raw = self.server.provider.answer(Request(self.command, self.path, headers, body))
        whole = isinstance(raw.body, bytes)
        framing = {"content-length": len(raw.body)} if whole else {"transfer-encoding": "chunked"}
        self.send_response(raw.status)
        for name, value in (raw.headers | framing).items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command == "HEAD":
            return
        if whole:
            self.wfile.write(raw.body)
            return
        for piece in filter(None, raw.body):
            self.wfile.write(b"%x\r\n%s\r\n" % (len(piece), piece))
        self.wfile.write(b"0\r\n\r\n")

    do_GET = do_HEAD = do_DELETE = do_POST
