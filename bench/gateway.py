"""Times the gateway beside a direct connection to the same provider, a bare socket on loopback."""

import itertools
import json
import os
import socket
import statistics
import subprocess
import sysconfig
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

BINARY = Path(os.environ["CORDON_BIN"]).resolve()
ROUNDS = 100
STREAMS = 200
REPLY = b'{"type":"message","content":[{"type":"text","text":"Sent to [EMAIL_1]."}]}'
WHOLE = b"HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length: %d\r\n\r\n%s" % (len(REPLY), REPLY)
STREAM = b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n"


def event(kind: str, **members: object) -> bytes:
    text = f"event: {kind}\ndata: {json.dumps({'type': kind, 'index': 0, **members})}\n\n".encode()
    return b"%x\r\n%s\r\n" % (len(text), text)


START = event("content_block_start", content_block={"type": "text", "text": ""})
DELTA = event("content_block_delta", delta={"type": "text_delta", "text": " to [EMAIL_1] and"})


def source_code() -> Iterator[str]:
    """Tool results of 4,000 characters from Python's own library, with the addresses and examples that it has."""
    files = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    text = "".join(file.read_text(errors="replace") for file in files)
    for lap in itertools.count():
        yield from (text[at : at + 4000] for at in range(lap, len(text) - 4000, 4000))


def request(results: list[str], session: str, stream: bool = False) -> bytes:
    messages: list[object] = [{"role": "user", "content": "Review this for ann.lee@northwind-mail.com"}]
    for number, text in enumerate(results):
        call = {"type": "tool_use", "id": f"t{number}", "name": "Read", "input": {"file_path": f"src/{number}.py"}}
        result = {"type": "tool_result", "tool_use_id": f"t{number}", "content": text}
        messages += [{"role": "assistant", "content": [call]}, {"role": "user", "content": [result]}]
    body = json.dumps({"model": "m", "stream": stream, "messages": messages}, ensure_ascii=False).encode()
    return head(len(body), session) + body


def head(length: int, session: str) -> bytes:
    lines = f"POST /v1/messages HTTP/1.1\r\nhost: localhost\r\nx-cordon-session: {session}\r\n"
    return f"{lines}content-length: {length}\r\n\r\n".encode()


def receive(connection: socket.socket) -> bool:
    """Reads one message that states its length. False if the other side has gone."""
    data = b""
    while b"\r\n\r\n" not in data:
        if not (more := connection.recv(4096)):
            return False
        data += more
    top, _, body = data.partition(b"\r\n\r\n")
    assert not top.startswith(b"HTTP") or top.startswith(b"HTTP/1.1 200"), data
    left = int(top.lower().split(b"content-length: ")[1].split()[0]) - len(body)
    return not left or len(connection.recv(left, socket.MSG_WAITALL)) == left


def connect(port: int) -> socket.socket:
    connection = socket.create_connection(("127.0.0.1", port))
    connection.settimeout(None)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return connection


@contextmanager
def gateway() -> Iterator[tuple[socket.socket, int, int]]:
    """The provider's listening socket, and a fresh gateway's port and process id."""
    with tempfile.TemporaryDirectory() as home, socket.create_server(("127.0.0.1", 0), backlog=512) as provider:
        provider.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        upstream = f"http://127.0.0.1:{provider.getsockname()[1]}"
        argv = [str(BINARY), "gateway", "--listen", "127.0.0.1:0", "--upstream", upstream]
        quiet = subprocess.DEVNULL
        with subprocess.Popen(argv, cwd=home, env={"HOME": home}, stdout=subprocess.PIPE, stderr=quiet) as process:
            assert process.stdout
            try:
                yield provider, int(process.stdout.readline().rsplit(b":", 1)[1]), process.pid
            finally:
                process.terminate()


def elapsed(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return (time.perf_counter() - start) * 1000


def processor_time(pid: int) -> float:
    return sum(int(file.read_text().split()[0]) for file in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e6


def row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def report(name: str, through: list[float], direct: list[float], target: str, cpu: float) -> None:
    ours, theirs = statistics.median(through), statistics.median(direct)
    row(name, f"{ours - theirs:.3f} ms added ({cpu:.3f} ms CPU)", f"{theirs:.3f} ms", target)


def time_requests(name: str, requests: list[bytes], target: str) -> None:
    def answer(provider: socket.socket) -> None:
        with provider.accept()[0] as connection:
            while receive(connection):
                connection.sendall(WHOLE)

    def exchange(connection: socket.socket, data: bytes) -> float:
        return elapsed(lambda: (connection.sendall(data), receive(connection)))  # type: ignore[func-returns-value]

    with gateway() as (provider, port, pid):
        for _ in range(2):
            threading.Thread(target=answer, args=(provider,), daemon=True).start()
        with connect(provider.getsockname()[1]) as direct, connect(port) as through:
            exchange(through, requests[0])
            before = processor_time(pid)
            times = [(exchange(through, data), exchange(direct, data)) for data in requests[1:]]
            cpu = (processor_time(pid) - before) / len(times)
    report(name, [ours for ours, _ in times], [theirs for _, theirs in times], target, cpu)


def open_stream(provider: socket.socket, port: int, data: bytes) -> tuple[socket.socket, socket.socket]:
    client = connect(port)
    sender = threading.Thread(target=client.sendall, args=(data,))
    sender.start()
    upstream = provider.accept()[0]
    receive(upstream)
    sender.join()
    upstream.sendall(STREAM + START)
    while b"content_block_start" not in client.recv(65536):
        pass
    return upstream, client


def pass_event(upstream: socket.socket, client: socket.socket) -> bytes:
    upstream.sendall(DELTA)
    return client.recv(65536)


def time_events() -> None:
    with gateway() as (provider, port, pid):
        through, direct = (
            open_stream(provider, to, request([], "s", True)) for to in (port, provider.getsockname()[1])
        )
        assert b"ann.lee" in pass_event(*through)
        before = processor_time(pid)
        times = [[elapsed(lambda: pass_event(*stream)) for _ in range(5000)] for stream in (through, direct)]  # noqa: B023
        report("stream event", times[0], times[1], "under 0.2 ms", (processor_time(pid) - before) / 5000)


def measure_streams(results: list[str]) -> None:
    with gateway() as (provider, port, pid):
        streams = [open_stream(provider, port, request(results, f"s{number}", True)) for number in range(STREAMS)]
        assert all(b"ann.lee" in pass_event(*stream) for _ in range(20) for stream in streams)
        peak = int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1000
        row(f"{STREAMS} streams at once, each a session with 400 KB", f"{peak:.0f} MB at most", "", "under 100 MB")


def time_refusal() -> None:
    with gateway() as (_, port, _), connect(port) as client:
        start = time.perf_counter()
        client.sendall(head(1 << 30, "s"))
        assert client.recv(4096).startswith(b"HTTP/1.1 413")
        row("1 GiB request", f"refused in {(time.perf_counter() - start) * 1000:.2f} ms", "", "at once")


def main() -> None:
    code = source_code()

    def take(count: int) -> list[str]:
        return list(itertools.islice(code, count))

    row("Measure", "Gateway", "Direct connection", "Target")
    row(*["---"] * 4)
    history = take(92)
    time_requests("4 KB request", [request(take(1), "s") for _ in range(ROUNDS)], "")
    turns = [request(history + take(1), "s") for _ in range(ROUNDS)]
    time_requests("400 KB request, one more turn of a conversation", turns, "under 2 ms")
    time_requests("400 KB request, all new text", [request(take(93), "s") for _ in range(ROUNDS)], "under 2 ms")
    time_requests("4 MB request, all new text", [request(take(930), "s") for _ in range(10)], "")
    time_events()
    measure_streams(history)
    time_refusal()


if __name__ == "__main__":
    main()
