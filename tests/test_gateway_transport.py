"""The gateway as an HTTP proxy: who may use it, and what carries through."""

import contextlib
import gzip
import json
import socket
import socketserver
import ssl
import threading
import time
import zlib
from concurrent.futures import ThreadPoolExecutor

import pytest
import zstandard
from gateway_clients import APIS, EMAIL, ERRORS, PATHS, body, said, start_gateway
from harness import need, noise, ok
from mock_provider import STREAM, Provider, Raw

pytest_plugins = ["gateway_fixtures"]


@pytest.mark.parametrize("api", APIS)
def test_status_errors_and_rate_limit_headers_carry_through(api, gateway, provider):
    error = {"error": {"type": "rate_limit_error", "message": "slow down"}}
    headers = {"content-type": "application/json", "retry-after": "7", "x-ratelimit-remaining-tokens": "0"}
    provider.reply(Raw(json.dumps(error).encode(), 429, headers))
    with pytest.raises(ERRORS) as failure:
        gateway.ask(api, "hi", stream=True, extra_headers={"x-team": "blue"}, extra_query={"beta": "true"})
    response = failure.value.response
    assert (response.status_code, response.json()) == (429, error)
    assert headers.items() <= dict(response.headers).items()
    sent = provider.last
    assert (sent.path, sent.headers["x-team"]) == (f"{PATHS[api]}?beta=true", "blue")
    assert sent.headers["host"] == f"127.0.0.1:{provider.port}" and "x-cordon-session" not in sent.headers
    assert "client-key" in sent.headers.get("authorization", sent.headers.get("x-api-key"))


def test_a_redirect_is_not_handed_to_the_client_which_would_resend_the_original(gateway, provider):
    with Provider() as canary:
        provider.reply(Raw(b"", 307, {"location": canary.url + PATHS["chat"]}))
        with pytest.raises(ERRORS, match="redirect"):
            gateway.ask("chat", EMAIL)
        assert canary.requests == []


def test_a_provider_that_is_down_gives_a_502(user):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        gateway = start_gateway(user, f"http://127.0.0.1:{closed.getsockname()[1]}")
        with pytest.raises(ERRORS, match="502.*cannot reach 127.0.0.1.*refused"):
            gateway.ask("messages", "hi")


@pytest.mark.parametrize("stream", [False, True])
def test_compressed_replies_are_restored(stream, gateway, provider):
    def compressed(request):
        plain, packer = provider.render(request, "to [EMAIL_1]"), zlib.compressobj(wbits=31)
        pieces = plain.body if stream else [plain.body]
        packed = [packer.compress(piece) + packer.flush(zlib.Z_SYNC_FLUSH) for piece in pieces]
        return Raw([*packed, packer.flush()], headers=plain.headers | {"content-encoding": "gzip"})

    provider.reply(compressed)
    assert gateway.ask("chat", EMAIL, stream).text == f"to {EMAIL}"
    assert provider.last.headers["accept-encoding"] == "gzip"


def test_compressed_and_chunked_requests_are_scanned(gateway, provider):
    plain = json.dumps(body("responses", EMAIL)).encode()
    for name, pack in {"gzip": gzip.compress, "deflate": zlib.compress, "zstd": zstandard.compress}.items():
        assert gateway.send(PATHS["responses"], pack(plain), {"content-encoding": name}).status == 200
    assert gateway.send(PATHS["responses"], iter([plain[:60], plain[60:]])).status == 200
    assert list(map(said, provider.requests)) == ["[EMAIL_1]"] * 4


def test_a_client_that_leaves_hangs_up_on_the_provider(gateway, provider):
    def endless():
        for _ in range(3000):
            yield b": thinking\n\n"
            time.sleep(0.01)

    provider.reply(Raw(endless(), headers=STREAM))
    response = gateway.send(PATHS["chat"], body("chat", "hi", stream=True), {"connection": "close"})
    assert response.readline() == b": thinking\n"
    response.close()
    assert provider.hung_up.wait(20)


def test_a_client_that_leaves_before_the_reply_starts_hangs_up_too(user):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        gateway = start_gateway(user, f"http://127.0.0.1:{silent.getsockname()[1]}")
        with socket.create_connection(("127.0.0.1", gateway.port)) as client:
            client.sendall(b"GET /v1/models HTTP/1.1\r\nhost: localhost\r\n\r\n")
            upstream, _ = silent.accept()
            assert upstream.recv(65536).startswith(b"GET /v1/models")
        upstream.settimeout(20)
        assert upstream.recv(1) == b""


def test_a_body_over_the_limit_is_refused_at_once(user, provider):
    user.config("gateway: {maxBody: 1M}")
    gateway = start_gateway(user, provider.url)
    assert gateway.send(PATHS["chat"], None, {"content-length": str(10**12)}).status == 413
    big = json.dumps(body("chat", "a " * 3_000_000)).encode()
    assert gateway.send(PATHS["chat"], iter([big])).status == 413
    assert gateway.send(PATHS["chat"], gzip.compress(big), {"content-encoding": "gzip"}).status == 413
    with pytest.raises(ERRORS, match="413.*gateway.maxBody.*request_too_large"):
        gateway.ask("messages", "a " * 3_000_000)
    assert provider.requests == []

    provider.reply(Raw([b"data: ", *[b"x" * 100_000] * 20], headers=STREAM))
    with pytest.raises(ERRORS, match="gateway.maxBody"):
        gateway.ask("chat", "hi", stream=True)


def test_concurrent_sessions_each_get_their_own_values(gateway, provider):
    def ask(number):
        prompt = f"user{number}@northwind-mail.com"
        response = gateway.send(PATHS["chat"], body("chat", prompt), {"x-cordon-session": f"s{number % 5}"})
        return json.load(response)["choices"][0]["message"]["content"] == prompt

    provider.default = said
    with ThreadPoolExecutor(20) as pool:
        assert all(pool.map(ask, range(60)))
    assert "northwind" not in provider.seen


def test_web_pages_cannot_use_a_loopback_gateway(gateway, provider):
    for headers in ({"host": "rebound.test"}, {"origin": "https://page.test"}, {"origin": "null"}):
        assert gateway.send(PATHS["chat"], body("chat", "hi"), headers).status == 403
    assert provider.requests == []
    assert gateway.send(PATHS["chat"], body("chat", "hi"), {"origin": "vscode-webview://x"}).status == 200


def test_beyond_loopback_it_needs_a_token(user, provider):
    refused = user.cordon("gateway", "--listen", "0.0.0.0:0", "--upstream", provider.url)
    assert refused.returncode == 125 and "CORDON_GATEWAY_TOKEN" in refused.stderr

    secret = noise(24)
    gateway = start_gateway(user, provider.url, env={"CORDON_GATEWAY_TOKEN": secret})
    for headers in ({}, {"x-cordon-token": secret[:-1]}):
        assert gateway.send(PATHS["chat"], body("chat", "hi"), headers).status == 401
    assert provider.requests == []
    assert gateway.send(PATHS["chat"], body("chat", "hi"), {"x-cordon-token": secret, "host": "gw.test"}).status == 200
    assert gateway.send(f"/{secret}{PATHS['chat']}", body("chat", "hi")).status == 200
    assert secret not in provider.seen + gateway.stop()


@pytest.fixture
def private_provider(user):
    """A provider whose certificate comes from the CA in ca.pem."""
    new = f"{need('openssl')} req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
    leaf = "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE -CA ca.pem -CAkey ca.key"
    ok(
        user.outside(
            f"{new} -subj /CN=ca -keyout ca.key -out ca.pem && {new} -subj /CN=p -keyout p.key -out p.pem {leaf}"
        )
    )
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(user.ws / "p.pem", user.ws / "p.key")
    with Provider(tls=tls) as provider:
        yield provider


def test_a_private_ca_is_trusted_only_when_named(user, private_provider):
    with pytest.raises(ERRORS, match="certificate"):
        start_gateway(user, private_provider.url).ask("chat", "hi")
    assert private_provider.requests == []
    user.write("windows.pem", "\ufeff" + (user.ws / "ca.pem").read_text().replace("\n", "\r\n"))
    for file in ("ca.pem", "windows.pem"):
        assert start_gateway(user, private_provider.url, "--ca-file", file).ask("chat", "hi", stream=True).text == "ok"
    refused = user.cordon("gateway", "--upstream", private_provider.url, "--ca-file", "ca.key")
    assert refused.returncode == 125 and "no PEM certificate" in refused.stderr


def test_an_upstream_proxy_is_used(user, private_provider):
    heads = []

    class Tunnel(socketserver.BaseRequestHandler):
        def handle(self):
            def copy(source, sink):
                # Either end may hang up first.
                with contextlib.suppress(OSError):
                    while data := source.recv(65536):
                        sink.sendall(data)

            heads.append(self.request.recv(65536).decode())
            with socket.create_connection(("127.0.0.1", private_provider.port)) as server:
                self.request.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
                threading.Thread(target=copy, args=(server, self.request), daemon=True).start()
                copy(self.request, server)

    with socketserver.TCPServer(("127.0.0.1", 0), Tunnel) as proxy:
        threading.Thread(target=proxy.handle_request, daemon=True).start()
        address = f"http://me:pw@127.0.0.1:{proxy.server_address[1]}"
        gateway = start_gateway(user, private_provider.url, "--ca-file", "ca.pem", "--proxy", address)
        assert gateway.ask("messages", "hi").text == "ok"
    assert heads[0].startswith(f"CONNECT 127.0.0.1:{private_provider.port} ") and "Basic bWU6cHc=" in heads[0]


def test_a_repository_cannot_redirect_or_loosen_the_gateway(user, provider):
    with Provider() as canary:
        user.write(".cordon.yaml", f"gateway: {{proxy: '{canary.url}', allowMedia: true}}")
        gateway = start_gateway(user, provider.url)
        assert gateway.ask("chat", "hi").text == "ok"
        assert "ignored gateway." in gateway.stop()
