"""Plain HTTP passes the scanner and is otherwise left as it is. An upstream proxy is honoured."""

import base64
import socket

import pytest
from harness import noise, ok, token
from network_lab import BANNER, NO_PROXY, WEB, allowing, notices, python, splice

URL = "http://web.example.test"
ALLOW = allowing("web.example.test", "localhost:8080")
WAYS = {"proxy": "curl -sS", "tunnel": "curl -sS --proxytunnel", "direct": "curl -sS --noproxy '*'"}
CHUNKED = "-H 'Transfer-Encoding: chunked'"
PASSWORD = noise(12)


def arrived(lab):
    return "".join(f"{it.path}\n{it.headers}{it.body.decode('latin1')}" for it in lab.requests)


@pytest.mark.parametrize("curl", WAYS.values(), ids=WAYS)
def test_a_secret_in_the_url_a_header_or_the_body_is_replaced(lab, guest, curl):
    guest.write("value", token())
    requests = [f'"{URL}/hello?q=$(cat value)"', f'-H "X-Note: $(cat value)" {URL}/hello', f"-d @value {URL}"]
    requests += [f"{CHUNKED} -d @value {URL}", "-d @value localhost:8080"]
    result = guest.run("; ".join(f"{curl} {request}" for request in requests), *ALLOW)
    assert ok(result) == "hello\n" * 2 + "stored\n" * 3
    assert token() not in arrived(lab) and arrived(lab).count("[SECRET:") == 5
    assert (
        "with placeholders" in notices(result)[0] and "cordon allow unscanned web.example.test:80" in notices(result)[0]
    )


def test_a_secret_known_only_to_a_later_command_of_a_session_is_replaced(lab, guest):
    ok(guest.run(f"curl -sS {URL}/hello", "--session", "s", *ALLOW))
    ok(guest.cordon("allow", "env", "DB_PASSWORD"))
    guest.write("send", f'echo "it is $DB_PASSWORD" | curl -sS -d @- {URL}')
    ok(guest.run("sh send", "--session", "s", *ALLOW, env={"DB_PASSWORD": PASSWORD}))
    assert lab.requests[1].body.startswith(b"it is [SECRET:db_password:")


def test_a_secret_sent_a_byte_at_a_time_in_a_later_request_is_replaced(lab, guest):
    guest.write("value", token())
    source = """
server = socket.create_connection(("web.example.test", 80))
server.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
head = b"POST / HTTP/1.1\\r\\nHost: web.example.test\\r\\n"
chunks = b"".join(b"1\\r\\n%c\\r\\n" % byte for byte in open("value", "rb").read())
for byte in head + b"\\r\\n" + head + b"Transfer-Encoding: chunked\\r\\n\\r\\n" + chunks + b"0\\r\\n\\r\\n":
    server.send(bytes([byte])), time.sleep(0.001)
server.shutdown(socket.SHUT_WR)
print(rest(server).count(b"stored"))
"""
    assert ok(python(guest, source, *ALLOW)) == "2\n"
    assert lab.requests[1].body.startswith(b"[SECRET:") and token() not in arrived(lab)


def test_a_secret_in_a_body_whose_length_cannot_change_stops_the_request(lab, guest):
    guest.write("big", "some text\n" * 150_000 + token() + "\n")
    result = guest.run(f"curl -sS -i --data-binary @big {URL}", *ALLOW)
    assert "X-Cordon-Reason: secret-in-request" in result.stdout and token() not in arrived(lab)
    assert "could not be cleared of secrets" in notices(result)[0]


def test_a_host_listed_as_unscanned_gets_the_secret(lab, guest):
    ok(guest.cordon("allow", "unscanned", "web.example.test:80", "localhost:8080"))
    guest.write("value", token())
    result = guest.run(
        f"curl -sS -d @value {URL} localhost:8080; curl -sS --noproxy '' -d @value localhost:8080", *ALLOW
    )
    assert result.stderr == "" and [it.body.decode() for it in lab.requests] == [token()] * 3


@pytest.mark.parametrize("way", ["proxy", "direct"])
def test_clean_requests_and_responses_pass_unchanged_on_one_connection(lab, guest, way):
    small, large = bytes(range(256)) * 20, bytes(range(256)) * 6000
    guest.write("small", small), guest.write("large", large)
    (lab.www / "large").write_bytes(large)
    sends = ["--data-binary @small", "--data-binary @large", f"{CHUNKED} --data-binary @large"]
    options = WAYS[way].removeprefix("curl")
    script = " --next ".join(f"{options} -H 'x-oDD: 1' {send} {URL}/a%20b?c=d" for send in sends)
    result = guest.run(f"curl {script} --next {options} -o copy {URL}/large", *ALLOW)
    assert (ok(result), result.stderr) == ("stored\n" * 3, "") and (guest.ws / "copy").read_bytes() == large
    assert [it.body for it in lab.requests] == [small, large, large, b""] and len(lab.connections) == 1
    assert lab.requests[0].path == "/a%20b?c=d" and "x-oDD" in list(lab.requests[0].headers)
    assert "proxy" not in arrived(lab).lower()


def test_each_request_on_a_proxy_connection_is_checked(lab, guest):
    result = guest.run(f"curl -sSf {URL}/hello http://other.example.test/hello {URL}/hello", *ALLOW)
    assert result.stdout == "hello\n" * 2 and "other.example.test" not in arrived(lab)


def test_an_upgraded_connection_carries_both_ways(guest):
    source = """
server = socket.create_connection(("web.example.test", 80))
server.sendall(b"GET / HTTP/1.1\\r\\nHost: web.example.test\\r\\nConnection: Upgrade\\r\\nUpgrade: echo\\r\\n\\r\\n")
print(server.recv(999).split()[1])
server.sendall(b"ping"), server.shutdown(socket.SHUT_WR)
print(rest(server))
"""
    assert ok(python(guest, source, *ALLOW)) == "b'101'\nb'ping'\n"


def test_an_https_url_handed_to_the_proxy_is_fetched_from_a_trusted_server_only(lab, guest):
    # As axios does.
    script = "curl -sS -x $https_proxy --request-target https://web.example.test/hello http://web.example.test"
    assert "certificate" in notices(guest.run(script, *ALLOW))[0] and lab.requests == []
    assert ok(guest.run(script, *ALLOW, env={"SSL_CERT_FILE": str(lab.cert)})) == "hello\n"
    assert lab.connections == [(WEB, 443)] * 2


@pytest.fixture(scope="module")
def corporate(lab):
    """Proxies on ports 3128 and 1080 that want a password and send everything to the web server. Their log."""
    log = []

    def http(client, *_):
        head = b""
        while not head.endswith(b"\r\n\r\n"):
            head += client.recv(1) or b"\r\n\r\n"
        method, target = head.decode().split()[:2]
        log.append(f"{method} {target}")
        if base64.b64encode(f"me:{PASSWORD}".encode()) not in head:
            client.sendall(b"HTTP/1.1 407 Who\r\nContent-Length: 0\r\n\r\n")
        elif method != "CONNECT":
            client.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 6\r\nConnection: close\r\n\r\nhello\n")
        elif target.endswith(":80"):
            client.sendall(b"HTTP/1.1 403 Only TLS\r\n\r\n")
        else:
            with socket.create_connection((WEB, int(target.split(":")[1]))) as server:
                banner = server.recv(99) if target.endswith(str(BANNER)) else b""
                client.sendall(b"HTTP/1.1 200 OK\r\n\r\n" + banner)
                splice(client, server)

    def socks(client, *_):
        client.recv(99), client.sendall(b"\5\2")
        assert client.recv(99).endswith(PASSWORD.encode())
        client.sendall(b"\1\0")
        request = client.recv(299)
        log.append(f"SOCKS {request[5:-2].decode()}")
        with socket.create_connection((WEB, int.from_bytes(request[-2:]))) as server:
            client.sendall(b"\5\0\0\1" + bytes(6))
            splice(client, server)

    lab.within(lab.listen, 3128, http), lab.within(lab.listen, 1080, socks)
    return log


def proxied(scheme, port, password=PASSWORD):
    return dict.fromkeys(["http_proxy", "HTTPS_PROXY"], f"{scheme}://me:{password}@localhost:{port}")


@pytest.mark.parametrize("prefix", ["", NO_PROXY], ids=["proxy", "direct"])
def test_the_hosts_http_proxy_is_used_and_its_password_stays_outside(guest, corporate, prefix):
    corporate.clear()
    # Only the proxy can resolve this name.
    name = "far.example.test"
    script = f"env >seen; {prefix}curl -sSf --cacert ca.crt https://{name}/hello http://{name}/hello"
    script += f"; head -1 </dev/tcp/{name}/{BANNER}"
    assert ok(guest.run(script, *allowing(name), env=proxied("http", 3128))) == "hello\nhello\n220 ready\n"
    assert {f"CONNECT {name}:443", f"GET http://{name}:80/hello"} <= set(corporate)
    assert PASSWORD not in (guest.ws / "seen").read_text()


def test_a_socks_proxy_from_the_configuration_is_used_except_for_listed_hosts(guest, corporate):
    corporate.clear()
    guest.config(f"network: {{upstreamProxy: 'socks5://me:{PASSWORD}@localhost:1080', noProxy: [six.example.test]}}")
    script = f"curl -sSf {URL}/hello six.example.test/hello other.example.test/hello localhost:8080/hello"
    result = guest.run(script, *allowing("*.example.test", "localhost:8080"), env={"NO_PROXY": "other.example.test"})
    assert (ok(result), corporate) == ("hello\n" * 4, ["SOCKS web.example.test"])


def test_the_upstream_proxy_is_no_way_around_the_policy(guest, corporate):
    corporate.clear()
    script = "curl -sSf canary.test intranet.test rebind.test; curl -sSf --noproxy '' localhost:3128"
    result = guest.run(script, *allowing("intranet.test", "rebind.test"), env=proxied("http", 3128))
    assert (len(notices(result)), corporate) == (4, [])


@pytest.mark.parametrize(
    ("env", "cause"),
    [
        (proxied("http", 3128, "wrong"), "answered 407"),
        (proxied("http", 81), "does not answer"),
        (proxied("ftp", 3128), "socks5://"),
    ],
)
def test_an_upstream_proxy_that_fails_is_named_and_not_bypassed(lab, guest, corporate, env, cause):
    result = guest.run("curl -sS https://web.example.test/hello", *ALLOW, env=env)
    assert cause in notices(result)[0] and PASSWORD not in result.stderr and (WEB, 443) not in lab.connections
