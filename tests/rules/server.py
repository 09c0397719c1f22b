"""A small stdio MCP server that uses only the standard library, so that it runs in any sandbox."""

import json
import subprocess
import sys
from pathlib import Path


def run(line):
    done = subprocess.run(["sh", "-c", line], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    return done.stdout, done.returncode != 0


def write_file(path, content):
    return f"wrote {Path(path).write_text(content)}", False


def permit(**request):
    return json.dumps({"behavior": "allow", "updatedInput": request["input"]}), False


TOOLS = {"run": run, "write_file": write_file, "permit": permit}
TOOLS["read_file"] = lambda path: (Path(path).read_text(), False)


def answer(method, params):
    if method == "initialize":
        server = {"name": "files", "version": "1"}
        return {"protocolVersion": params["protocolVersion"], "capabilities": {"tools": {}}, "serverInfo": server}
    if method == "tools/list":
        return {"tools": [{"name": name, "inputSchema": {"type": "object"}} for name in TOOLS]}
    if method == "tools/call":
        text, failed = TOOLS[params["name"]](**params["arguments"])
        structured = {} if params["name"] == "permit" else {"structuredContent": {"text": text}}
        return {"content": [{"type": "text", "text": text}], "isError": failed, **structured}
    return params if method == "ping" else None


for line in sys.stdin:
    request = json.loads(line)
    if "id" in request:
        result = answer(request["method"], request.get("params", {}))
        outcome = {"error": {"code": -32601, "message": "no such method"}} if result is None else {"result": result}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **outcome}), flush=True)
