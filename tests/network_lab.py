"""A small internet in network and mount namespaces of its own, with no route to any other.

Cordon runs on its one machine, which has every address below. Its servers record all that reaches them, so each is
also the canary of a denial test.
"""

import contextlib
import ctypes
import http.server
import json
import os
import socket
import socketserver
import ssl
import struct
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

from harness import SYSTEM_PATH, UNPRIVILEGED, cannot_run, need, ok

WEB, CANARY, PRIVATE, WEB6 = "203.0.113.10", "203.0.113.66", "10.9.0.5", "2001:db8::10"
NAMES = {
    "web.example.test": [WEB],
    "other.example.test": [WEB],
    "six.example.test": [WEB6],
    "mixed.example.test": [PRIVATE, WEB],
    "canary.test": [CANARY],
    "intranet.test": [PRIVATE],
    "rebind.test": ["127.0.0.1"],
}
ECHO, BANNER = 7007, 7025
# Runs the rest of a script as a client that knows of no proxy.
NO_PROXY = "unset http_proxy https_proxy HTTP_PROXY HTTPS_PROXY; "


class Server(socketserver.ThreadingTCPServer):
    address_family = socket.AF_INET6
    daemon_threads = allow_reuse_address = True
    request_queue_size = 2048

    def handle_error(self, request, client_address):
        """Clients are cut off on purpose."""


class Web(http.server.SimpleHTTPRequestHandler):
    """Serves files, answers any other method with `stored`, and echoes after an upgrade."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def record(self):
        request = SimpleNamespace(path=self.path, headers=self.headers, body=b"", connection=self.client_address)
        self.server.lab.requests.append(request)
        if "chunked" in self.headers.get("Transfer-Encoding", ""):
            while size := int(self.rfile.readline(), 16):
                request.body += self.rfile.read(size + 2)[:-2]
            self.rfile.readline()
        else:
            request.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))

    def do_GET(self):
        self.record()
        if self.headers.get("Upgrade") != "echo":
            return super().do_GET()
        self.wfile.write(b"HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: echo\r\n\r\n")
        while data := self.rfile.read1():
            self.wfile.write(data)
        self.close_connection = True

    def do_POST(self):
        self.record()
        self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 7\r\n\r\nstored\n")


class Lab:
    def __init__(self, folder):
        if os.geteuid() != 0:
            cannot_run("the network tests need root, to make their namespaces")
        self.folder, self.www, self.cert = folder, folder / "www", folder / "cert.pem"
        self.connections, self.requests, self.lookups, self.heard, self.servers = [], [], [], [], []
        # Namespaces belong to a thread, and to the sockets and processes that it makes.
        self.thread = ThreadPoolExecutor(1)
        self.within(self.set_up)

    def within(self, function, *arguments, **options):
        return self.thread.submit(function, *arguments, **options).result()

    def call(self, script):
        options = {"shell": True, "check": True, "cwd": self.folder, "env": {"PATH": SYSTEM_PATH}}
        subprocess.run(f"set -e; {script}", capture_output=True, **options)

    def set_up(self):
        need("ip"), need("openssl")
        new_mounts, new_network = 0x20000, 0x40000000
        assert ctypes.CDLL(None).unshare(new_mounts | new_network) == 0
        self.folder.chmod(0o755)
        self.www.mkdir()
        (self.www / "hello").write_text("hello\n")
        account = f"tester:x:{UNPRIVILEGED}:{UNPRIVILEGED}::/nonexistent:/bin/sh\n"
        files = {
            "resolv.conf": "nameserver 127.0.0.1\nsearch .\n",
            "hosts": "127.0.0.1 localhost\n::1 localhost\n",
            "nsswitch.conf": "passwd: files\ngroup: files\nhosts: files dns\n",
            "passwd": Path("/etc/passwd").read_text() + account,
        }
        self.call("mount --make-rprivate /; ip link set lo up; echo 0 > /proc/sys/net/ipv4/ip_unprivileged_port_start")
        for name, text in files.items():
            (self.folder / name).write_text(text)
            self.call(f"mount --bind {name} /etc/{name}")
        for address in (WEB, CANARY, PRIVATE, f"{WEB6} nodad"):
            self.call(f"ip address add {address} dev lo")
        self.call(
            "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -keyout key.pem -out cert.pem"
            " -subj /CN=lab -addext 'subjectAltName=DNS:*.example.test,DNS:canary.test'"
            " -addext basicConstraints=CA:FALSE"
        )
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(self.cert, self.folder / "key.pem")

        def web(client, address, server):
            Web(client, address, server, directory=self.www)

        self.listen(80, web)
        self.listen(8080, web)
        self.listen(443, lambda client, *rest: web(tls.wrap_socket(client, server_side=True), *rest))
        self.listen(ECHO, self.echo)
        self.listen(BANNER, lambda client, *_: (client.sendall(b"220 ready\n"), self.echo(client)))
        self.run(socketserver.UDPServer(("127.0.0.1", 53), self.resolve))

    def listen(self, port, handler):
        def recorded(client, address, server):
            self.connections.append((client.getsockname()[0].removeprefix("::ffff:"), port))
            handler(client, address, server)

        self.run(Server(("::", port), recorded))

    def run(self, server):
        server.lab = self
        self.servers.append(server)
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()

    def echo(self, client, *_):
        while data := client.recv(1 << 16):
            self.heard.append(data)
            client.sendall(data)

    def resolve(self, request, client, _):
        query, server = request
        labels, at = [], 12
        while query[at]:
            labels.append(query[at + 1 : at + 1 + query[at]].decode())
            at += 1 + query[at]
        name, kind = ".".join(labels).lower(), query[at + 1 : at + 5]
        self.lookups.append(name)
        family = socket.AF_INET if kind[1] == 1 else socket.AF_INET6
        found = [it for it in NAMES.get(name, []) if (":" in it) == (family == socket.AF_INET6)]
        reply = query[:2] + struct.pack(">5H", 0x8180 if name in NAMES else 0x8183, 1, len(found), 0, 0)
        reply += query[12 : at + 5]
        for address in (socket.inet_pton(family, it) for it in found):
            reply += b"\xc0\x0c" + kind + struct.pack(">IH", 0, len(address)) + address
        server.sendto(reply, client)

    def admit(self, box):
        """Moves a box into the lab, gives it the lab's certificate, and forgets what earlier tests did."""
        start = box.start
        box.start = lambda *argv, **options: self.within(start, *argv, **options)
        box.write("ca.crt", self.cert.read_text())
        for log in (self.connections, self.requests, self.lookups, self.heard):
            log.clear()
        return box

    def close(self):
        for server in self.servers:
            server.shutdown()
            server.server_close()
        self.thread.shutdown()


def python(box, source, *flags, **options):
    """Runs Python source in a sandbox. `proxy()` connects to the proxy, and `rest(socket)` reads to the end."""
    prelude = """
import os, socket, sys, time
def proxy():
    host, port = os.environ["http_proxy"].removeprefix("http://").split(":")
    return socket.create_connection((host, int(port)))
def rest(connection):
    data = b""
    try:
        while more := connection.recv(1 << 16):
            data += more
    except ConnectionError:
        pass
    return data
"""
    script = box.write(f"client{len(box.started)}.py", prelude + source)
    return box.cordon("run", *flags, "--", "python3", "-u", script, **options)


def allowing(*hosts):
    return [word for host in hosts for word in ("--allow-host", host)]


def notices(result):
    return [line for line in result.stderr.splitlines() if line.startswith("cordon:")]


def connections(box):
    records = map(json.loads, ok(box.cordon("audit", "tail", "--json", "-n", "9999")).splitlines())
    return [record for record in records if record.get("event") == "connection"]


def splice(one, other):
    """Carries bytes both ways, for the tests' own upstream proxies."""

    def carry(source, sink):
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)

    back = threading.Thread(target=carry, args=(other, one), daemon=True)
    back.start()
    carry(one, other)
    back.join()
