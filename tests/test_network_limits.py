"""Malformed, slow or endless traffic is dropped within the stated limits, and other connections go on."""

from harness import ok
from network_lab import ECHO, allowing, connections, notices, python

ALLOW = allowing("web.example.test")
STILL_WORKS = f"""
def works():
    with socket.create_connection(("web.example.test", {ECHO})) as echo:
        echo.sendall(b"still here\\n")
        return echo.recv(99) == b"still here\\n"
"""


def test_malformed_requests_and_queries_are_dropped(lab, guest):
    source = """
import random
random.seed(1)
resolver = socket.socket(type=socket.SOCK_DGRAM)
starts = [b"", b"\\5", b"\\5\\1\\0\\5\\1\\0", b"\\4\\1", b"CONNECT ", b"GET http://", b"GET / HTTP/1.1\\r\\n\\r\\n"]
for start in starts * 30:
    with proxy() as client:
        client.sendall(start + random.randbytes(random.randrange(300)))
        client.shutdown(socket.SHUT_WR)
        assert b" 200 " not in rest(client)
    resolver.sendto(b"id\\1\\0\\0\\1" + random.randbytes(random.randrange(600)), ("127.0.0.53", 53))
print(works())
"""
    assert ok(python(guest, STILL_WORKS + source, *ALLOW)) == "True\n"
    assert len(lab.connections) == 1


def test_a_malformed_tls_hello_goes_no_further(lab, guest):
    source = f"""
server = socket.create_connection(("web.example.test", {ECHO}))
server.sendall(b"\\x16\\3\\1\\0\\6\\1\\0\\0\\2hi")
print(rest(server)[:1])
"""
    result = python(guest, source, *ALLOW)
    assert (ok(result), lab.heard) == ("b'\\x15'\n", []) and "TLS hello" in notices(result)[0]


def test_an_endless_head_is_cut_off(lab, guest):
    source = """
direct = lambda: socket.create_connection(("web.example.test", 80))
for connect, start in [(proxy, b"CONNECT "), (proxy, b"GET http://web.example.test/"), (direct, b"GET /"),
                       (direct, b"GET / HTTP/1.1\\r\\nX: ")]:
    client = connect()
    try:
        client.sendall(start + b"a" * (50 << 20))
    except ConnectionError:
        print("cut")
print(works())
"""
    assert ok(python(guest, STILL_WORKS + source, *ALLOW)) == "cut\n" * 4 + "True\n"
    assert lab.requests == []


def test_slow_and_vanished_clients_are_dropped_but_an_idle_one_is_not(lab, guest):
    def never_answer(client, *_):
        while client.recv(999):
            pass
        guest.write("hung-up", "")

    lab.within(lab.listen, 7100, never_answer)
    source = f"""
direct = lambda: socket.create_connection(("web.example.test", {ECHO}))
idle, slow = direct(), []
for connect, start in [(proxy, b""), (proxy, b"CONNECT web"), (proxy, b"GET http://web"), (proxy, b"\\5\\1\\0\\5"),
                       (direct, b"\\x16\\3\\1\\1"), (direct, b"GET /")]:
    slow.append(connect())
    slow[-1].sendall(start)
    slow[-1].settimeout(30)
with socket.create_connection(("web.example.test", 7100)) as vanishing:
    vanishing.sendall(b"GET / HTTP/1.1\\r\\n\\r\\n"), time.sleep(0.5)
    vanishing.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, bytes([1, 0, 0, 0, 0, 0, 0, 0]))
print(works())
for client in slow:
    rest(client)
while not os.path.exists("hung-up"):
    time.sleep(0.1)
idle.sendall(b"late\\n")
print(idle.recv(9))
"""
    assert ok(python(guest, STILL_WORKS + source, *ALLOW)) == "True\nb'late\\n'\n"


def test_connections_past_the_limit_are_dropped_until_others_close(guest):
    source = """
import resource
resource.setrlimit(resource.RLIMIT_NOFILE, (2000, 2000))
held = [proxy() for _ in range(1024)]
try:
    rest(proxy())
except ConnectionError:
    pass
for client in held:
    client.shutdown(socket.SHUT_WR), rest(client)
print(works())
"""
    result = python(guest, STILL_WORKS + source, *ALLOW)
    assert ok(result) == "True\n" and "too many are open" in notices(result)[0]


def test_a_reader_that_stalls_holds_up_nobody_else(guest):
    source = f"""
stalled = socket.create_connection(("web.example.test", {ECHO}))
stalled.settimeout(0.5)
try:
    stalled.sendall(bytes(200 << 20))
except TimeoutError:
    print(works())
"""
    assert ok(python(guest, STILL_WORKS + source, *ALLOW)) == "True\n"


def test_a_flood_of_refusals_floods_neither_the_model_nor_the_log(guest):
    source = """
started = time.monotonic()
for number in range(1000):
    try:
        socket.gethostbyname(f"n{number}.canary.test.")
    except OSError:
        pass
print(int(time.monotonic() - started) + 1, works())
"""
    result = python(guest, STILL_WORKS + source, *ALLOW)
    seconds, works = ok(result).split()
    assert works == "True" and 1 < len(notices(result)) <= 11
    records = connections(guest)
    refused = [record for record in records if record["outcome"] == "blocked"]
    assert len(refused) <= 100 * int(seconds)
    assert sum(record.get("occurrences", 1) for record in records if record["outcome"] != "allowed") == 1000
