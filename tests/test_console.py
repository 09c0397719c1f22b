"""The console, in headless Chromium and as a server."""

import csv
import http.client
import json
import re
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from gateway_clients import EMAIL, PATHS, body, records, start_gateway
from harness import SLOWNESS, need, ok, token
from mock_provider import Provider
from playwright.sync_api import expect, sync_playwright

QUIET = [
    "--disable-quic",
    "--disable-background-networking",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
MARKUP = "<img src=x onerror=alert(1)>"
CONFIG = "# Mine.\nmode: enforce  # for now\n# Clients.\ndictionary:\n  - Zenith\n"
expect.set_options(timeout=30_000 * SLOWNESS)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=need("chromium"), args=QUIET)


@pytest.fixture
def url(user):
    process = user.start(user.binary, "console", "--listen", "127.0.0.1:0")
    line = process.stdout.readline()
    assert line, process.stderr.read()
    return line.split()[-1]


@pytest.fixture
def page(browser):
    """Fails the test if a script fails, breaks the content policy or opens a dialog."""
    faults = []
    with browser.new_context(locale="en-GB") as context:
        page = context.new_page()
        page.on("dialog", faults.append)
        page.on("pageerror", faults.append)
        page.on("console", lambda message: "Policy" in message.text and faults.append(message.text))
        yield page
    assert faults == []


def call(url, path, sent=None, **headers):
    parts = urlsplit(url)
    connection = http.client.HTTPConnection(parts.netloc, timeout=60)
    path = path if path.startswith("/") else parts.path + path
    connection.request("GET" if sent is None else "POST", path, sent and json.dumps(sent), headers)
    return connection.getresponse()


def make_history(user):
    """Four findings, one of them three times, and one refusal."""
    with Provider() as provider:
        gateway = start_gateway(user, provider.url)
        for _ in range(3):
            gateway.send(PATHS["chat"], body("chat", EMAIL), {"x-cordon-session": MARKUP}).read()
        gateway.send(PATHS["chat"], body("chat", token(), model="=cmd()"), {"x-cordon-session": "other"}).read()
    user.cordon("check", input=json.dumps({"tool": "bash", "arguments": {"command": "cat .env"}}))


def test_charts_and_the_table_show_the_log_as_text(user, url, page):
    make_history(user)
    page.goto(url)
    expect(page.locator("#stance")).to_have_text("Enforcing")
    expect(page.locator("#findings-total")).to_have_text("2")
    expect(page.locator("#findings-chart .legend")).to_contain_text("Email 1")
    expect(page.locator("#refusals-total")).to_have_text("1")
    expect(page.locator("#findings-chart .bar")).to_have_count(7)
    page.get_by_role("button", name="24 hours").click()
    expect(page.locator("#findings-chart .bar")).to_have_count(24)

    rows = page.locator("#audit tbody tr")
    page.select_option("#category", "email")
    expect(rows).to_have_count(1)
    expect(rows).to_contain_text("[EMAIL_1]")
    expect(rows).to_contain_text(MARKUP)
    assert page.locator("#audit img").count() == 0
    page.select_option("#category", "")
    page.select_option("#event", "decision")
    expect(rows).to_have_count(1)
    expect(rows).to_contain_text("Blocked")
    page.select_option("#event", "")
    page.fill("#search", "OTHER")
    expect(rows).to_have_count(2)
    assert EMAIL not in page.content() and token() not in page.content()
    page.fill("#search", "nothing has this")
    expect(page.locator("#no-records")).to_be_visible()


def test_verify_and_export(user, url, page):
    make_history(user)
    page.goto(url)
    page.click("#verify")
    expect(page.locator("#verdict")).to_contain_text("Chain intact")
    with page.expect_download() as download:
        page.click("#export")
    text = Path(download.value.path()).read_text(encoding="utf-8-sig")
    assert "'=cmd()" in [row["model"] for row in csv.DictReader(text.splitlines())]
    assert "[EMAIL_1]" in text and EMAIL not in text

    [file] = user.state.glob("audit/*.jsonl")
    file.write_text(file.read_text().replace('"email"', '"phone"'))
    page.click("#verify")
    expect(page.locator("#verdict")).to_contain_text("Verification failed")


def test_switches_and_terms_are_saved_with_the_files_comments(user, url, page):
    file = user.config(CONFIG)
    page.goto(url)
    page.fill("#sample", f"Zenith, Bluebird, {EMAIL} {MARKUP} {token()}")
    expect(page.locator("#redacted mark")).to_have_text(["[TERM_1]", "[EMAIL_1]", re.compile(r"\[SECRET:")])
    expect(page.locator("#redacted")).to_contain_text(MARKUP)

    page.get_by_role("button", name="Monitor").click()
    expect(page.locator("#stance")).to_have_text("Monitoring only")
    page.locator("[data-category=email]").get_by_role("button", name="Off").click()
    page.fill("#term", "Bluebird")
    page.press("#term", "Enter")
    expect(page.locator("#terms li")).to_have_count(2)
    page.get_by_role("button", name="Remove Zenith").click()
    expect(page.locator("#redacted")).to_contain_text(f"Zenith, [TERM_1], {EMAIL}")

    assert all(comment in file.read_text() for comment in ("# Mine.", "monitor  # for now", "# Clients."))
    assert len(records(user, "control")) == 4 and records(user, "finding") == []
    assert not (user.state / "vaults").exists()
    page.get_by_role("button", name="Enforce").click()
    expect(page.locator("#stance")).to_have_text("Enforcing")
    assert ok(user.cordon("redact", input="Zenith Bluebird")) == "Zenith [TERM_1]"


def test_it_speaks_chinese_and_shows_pauses_and_live_sessions(user, url, browser):
    ok(user.run("true", "--session", "night-shift"))
    ok(user.cordon("pause"))
    with browser.new_context(locale="zh-CN") as context:
        page = context.new_page()
        page.goto(url)
        expect(page.locator("#stance")).to_have_text("已暂停")
        expect(page.locator("#sessions")).to_contain_text("night-shift")
        page.get_by_role("button", name="EN", exact=True).click()
        page.reload()
        expect(page.locator("#stance")).to_have_text("Paused")


def test_a_broken_configuration_is_named_and_left_alone(user, url, page):
    file = user.config("dictionray: [Acme]\n")
    page.goto(url)
    expect(page.locator("#problem")).to_contain_text("did you mean `dictionary`")
    assert call(url, "api/settings", {"mode": "monitor"}).status == 400
    assert file.read_text() == "dictionray: [Acme]\n"


def test_only_its_own_page_with_the_token_gets_in(user, url):
    own = urlsplit(url).netloc
    change = {"mode": "monitor"}
    for path in ("/", "/api/status", f"/{'0' * 32}/api/status", "//"):
        assert call(url, path).status == 403
    for headers in ({"host": "rebound.test"}, {"origin": "http://127.0.0.1:1"}, {"origin": "null"}):
        assert call(url, "api/settings", change, **headers).status == 403
    assert call(url, "api/settings").status == 404
    assert not (user.home / ".config").exists()
    assert call(url, "api/settings", change, origin=f"http://{own}").status == 200
    assert "frame-ancestors 'none'" in call(url, "").headers["content-security-policy"]


def test_it_listens_only_on_loopback_and_not_in_a_sandbox(user):
    refused = user.cordon("console", "--listen", "0.0.0.0:0")
    assert refused.returncode == 125 and "loopback" in refused.stderr
    assert user.cordon("console", env={"CORDON_SANDBOX": "1"}).returncode == 125


def test_a_linked_configuration_stays_a_link(user, url):
    real = user.write(user.home / "dotfiles/cordon.yaml", CONFIG)
    link = user.mkdir(user.home / ".config/cordon") / "config.yaml"
    link.symlink_to(real)
    assert call(url, "api/settings", {"addTerm": "x"}).status == 400
    assert call(url, "api/settings", {"addTerm": "北极星"}).status == 200
    assert link.is_symlink() and "北极星" in real.read_text()
