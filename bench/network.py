"""What the sandbox's way out costs, beside socat and tinyproxy where they are installed.

    CORDON_BIN=target/release/cordon python3 bench/network.py

One server on loopback answers each client. The client runs outside, then inside a sandbox with that port let in.
"""

import contextlib
import json
import os
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path

CONNECTIONS = 2000
BULK = 1 << 30
BLOCK = 16 << 20
# Each way out, and the peer that does the same job.
WAYS = {"direct": "socat", "connect": "tinyproxy", "socks": None, "http": "tinyproxy"}
TITLES = {"direct": "no proxy settings", "connect": "CONNECT", "socks": "SOCKS5", "http": "plain HTTP, scanned"}


def answer(client: socket.socket, block: int) -> None:
    """Sends as many bytes as a request names: `N` on a line, or `GET /N`."""
    with client, contextlib.suppress(OSError, ValueError):
        request = client.recv(4096)
        if request.startswith(b"GET"):
            while not request.endswith(b"\r\n\r\n") and (more := client.recv(4096)):
                request += more
            size = int(request.split()[1][1:])
            client.send(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\nConnection: close\r\n\r\n" % size, socket.MSG_MORE)
        else:
            size = int(request)
        while size:
            size -= os.sendfile(client.fileno(), block, 0, min(size, BLOCK))


def serve(listener: socket.socket) -> None:
    block = os.memfd_create("block")
    os.write(block, os.urandom(BLOCK))
    while True:
        answer(listener.accept()[0], block)


def fetch(way: str, via: tuple[str, int], port: int, size: int, buffer: bytearray) -> None:
    with socket.socket() as connection:
        connection.connect(via)
        if way == "connect":
            connection.send(b"CONNECT 127.0.0.1:%d HTTP/1.1\r\n\r\n" % port)
            while not connection.recv(4096).endswith(b"\r\n"):
                pass
        elif way == "socks":
            connection.send(b"\5\1\0")
            connection.recv(2)
            connection.send(b"\5\1\0\1\x7f\0\0\1" + port.to_bytes(2, "big"))
            connection.recv(10)
        request = b"GET http://127.0.0.1:%d/%d HTTP/1.1\r\nHost: 127.0.0.1\r\nConnection: close\r\n\r\n" % (port, size)
        connection.send(request if way == "http" else b"%d\n" % size)
        received = 0
        while count := connection.recv_into(buffer):
            received += count
        assert received >= size, f"{way}: {received} of {size} bytes"


def measure(way: str, via: tuple[str, int], port: int) -> tuple[float, float]:
    """The median milliseconds of a connection that fetches 1,000 bytes, and the best GB/s of three downloads."""
    buffer = bytearray(1 << 20)

    def timed(size: int) -> float:
        start = time.perf_counter()
        fetch(way, via, port, size, buffer)
        return time.perf_counter() - start

    latency = statistics.median(timed(1000) for _ in range(CONNECTIONS))
    return latency * 1e3, BULK / min(timed(BULK) for _ in range(3)) / 1e9


def client(way: str, port: int, via: str) -> None:
    via = via or (f"127.0.0.1:{port}" if way == "direct" else os.environ["http_proxy"].removeprefix("http://"))
    host, via_port = via.split(":")
    print(json.dumps(measure(way, (host, int(via_port)), port)))


@contextlib.contextmanager
def peer(name: str, port: int, folder: Path) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        own = free.getsockname()[1]
    (folder / "tinyproxy.conf").write_text(f"Port {own}\nListen 127.0.0.1\nTimeout 60\nLogLevel Critical\n")
    commands = {
        "socat": ["socat", f"TCP-LISTEN:{own},bind=127.0.0.1,fork,reuseaddr", f"TCP:127.0.0.1:{port}"],
        "tinyproxy": ["tinyproxy", "-d", "-c", str(folder / "tinyproxy.conf")],
    }
    with subprocess.Popen(commands[name], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            time.sleep(0.5)
            yield f"127.0.0.1:{own}"
        finally:
            process.kill()


def main() -> None:
    cordon = Path(os.environ["CORDON_BIN"]).resolve()
    listener = socket.create_server(("127.0.0.1", 0), backlog=1024)
    port = listener.getsockname()[1]
    threading.Thread(target=serve, args=(listener,), daemon=True).start()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for part in ("home", "workspace"):
            (folder / part).mkdir()
        script = shutil.copy(__file__, folder / "workspace")
        env = {"PATH": "/usr/bin:/bin", "HOME": str(folder / "home")}

        def run(way: str, via: str, *prefix: str) -> list[float]:
            command = [*prefix, "python3", str(script), way, str(port), via]
            figures: list[float] = json.loads(subprocess.check_output(command, env=env, cwd=folder / "workspace"))
            return figures

        base, unproxied = run("direct", "")
        print("| Measure | Figure | Peer | Target |\n|---|---|---|---|")
        print(f"| No sandbox: connection, throughput | {base:.3f} ms, {unproxied:.2f} GB/s | | |")
        for way, name in WAYS.items():
            latency, rate = run(way, "", str(cordon), "run", "--allow-host", f"localhost:{port}", "--")
            peer_latency = peer_rate = ""
            if name and shutil.which(name):
                with peer(name, port, folder) as via:
                    theirs = run(way, via)
                peer_latency, peer_rate = f"{name} {theirs[0] - base:.3f} ms", f"{name} {theirs[1]:.2f} GB/s"
            print(f"| Added per connection, {TITLES[way]} | {latency - base:.3f} ms | {peer_latency} | under 0.5 ms |")
            print(f"| Throughput, {TITLES[way]} | {rate:.2f} GB/s | {peer_rate} | 1 GB/s |", flush=True)


if __name__ == "__main__":
    if len(sys.argv) == 1:
        main()
    else:
        client(sys.argv[1], int(sys.argv[2]), sys.argv[3])
