"""TLS and the handling of clients, over real sockets on loopback."""

import asyncio
import http.client
import socket
import ssl
import threading
from contextlib import ExitStack, closing, contextmanager, suppress
from datetime import UTC, datetime

import pytest
from support.browser import launched, opened

from beepi.errors import ConfigError
from beepi.service.clips import clip_name
from beepi.web import certificate, connections
from beepi.web.server import open_server


@pytest.fixture
def config(tmp_path, monkeypatch):
    """As 0.1.0's manual has it, though the socket is bound to loopback."""
    create = socket.create_server
    monkeypatch.setattr(socket, "create_server", lambda at, **how: create(("127.0.0.1", at[1]), **how))
    (tmp_path / "word").write_text("honey\n")
    (tmp_path / "beepi.toml").write_text('data_dir = "."\n[web]\nhost = "0.0.0.0"\npassword_file = "word"\n')
    return tmp_path / "beepi.toml"


@contextmanager
def running(server):
    loop = asyncio.new_event_loop()
    task = loop.create_task(connections.serve_forever(server.app, server.listener, server.tls))
    thread = threading.Thread(target=loop.run_until_complete, args=[asyncio.wait([task])])
    thread.start()
    try:
        yield server.listener.getsockname()[1]
    finally:
        loop.call_soon_threadsafe(task.cancel)
        thread.join()


def trusting(config):
    return ssl.create_default_context(cafile=config.with_name(certificate.OWN_FILE))


def ask(port, trust, path="/", method="GET", **more):
    kind, options = (
        (http.client.HTTPSConnection, {"context": trust}) if trust else (http.client.HTTPConnection, {})
    )
    with closing(kind("127.0.0.1", port, timeout=20, **options)) as connection:
        connection.request(method, path, **more)
        response = connection.getresponse()
        response.body = response.read()
        return response


def test_the_page_makes_a_certificate_and_keeps_it_and_plain_http_only_leads_there(config):
    with running(open_server(config, port=0)):
        trust, own = trusting(config), config.with_name(certificate.OWN_FILE)
    assert own.stat().st_mode & 0o777 == 0o600
    with running(open_server(config, port=0)) as port:
        assert "; Secure" in ask(port, trust, headers={"Accept": "text/html"}).getheader("Set-Cookie")
        for method, path in ("GET", "/?hive=a%26b&day=2027-06-01"), ("POST", "/login"), ("HEAD", "/aim"):
            plain = ask(port, None, path, method)
            assert (plain.status, plain.getheader("Location")) == (302, f"https://127.0.0.1:{port}{path}")
            assert not plain.getheader("Set-Cookie")
        assert ask(port, None, headers={"Host": "elsewhere.example"}).status == 400
    own.write_text("damaged")
    with running(open_server(config, port=0)) as port:
        assert ask(port, trusting(config)).status == 401


def test_it_comes_up_where_the_certificate_cannot_be_kept(config, caplog):
    config.with_name(certificate.OWN_FILE).symlink_to("no/such/folder")
    with running(server := open_server(config, port=0)):
        assert server.address.startswith("https://") and "new certificate at each start" in caplog.text


def test_a_users_certificate_is_used_on_loopback_too_and_a_bad_one_is_explained(config):
    open_server(config, port=0).listener.close()
    key, mark, rest = config.with_name(certificate.OWN_FILE).read_text().partition("-----BEGIN CERT")
    config.with_name("mine.crt").write_text(mark + rest)
    config.write_text('data_dir = "."\n[web]\ncertificate_file = "mine.crt"\nkey_file = "mine.key"')
    for problem, content in ("no such file", "no key"), ("its own key", key):
        with pytest.raises(ConfigError, match=problem):
            open_server(config, port=0)
        config.with_name("mine.key").write_text(content)
    with running(open_server(config, port=0)) as port:
        assert ask(port, trusting(config)).status == 200


def test_chromium_follows_the_old_address_is_warned_and_logs_in(config):
    with running(open_server(config, port=0)) as port, launched() as browser:
        with opened(browser) as tab, pytest.raises(Exception, match="ERR_CERT_AUTHORITY_INVALID"):
            tab.goto(f"http://127.0.0.1:{port}/clips")
        with opened(browser, ignore_https_errors=True) as tab:
            tab.goto(f"http://127.0.0.1:{port}/clips")
            tab.fill("[name=password]", "honey")
            with tab.expect_navigation() as arrival:
                tab.press("[name=password]", "Enter")
            assert (arrival.value.status, tab.url) == (200, f"https://127.0.0.1:{port}/clips")
            assert [cookie["secure"] for cookie in tab.context.cookies()] == [True]


@pytest.fixture
def open_page(config):
    """With TLS, without a password, and with a clip too large for the sockets' buffers."""
    open_server(config, port=0).listener.close()
    config.write_text(f'data_dir = "."\n[web]\ncertificate_file = "{certificate.OWN_FILE}"')
    (config.parent / "clips").mkdir()
    name = clip_name("a", datetime(2027, 1, 1, tzinfo=UTC))
    with (config.parent / "clips" / name).open("wb") as clip:
        clip.truncate(200_000_000)
    return open_server(config, port=0), trusting(config), f"/clips/{name}"


def stalled_clients(stack, port, trust, clip):
    """Silent; in mid-handshake; idle; in mid-header; in mid-body; a paused player."""
    start = "HTTP/1.1\r\nHost: localhost\r\n"
    secure = ["", "GET / HT", f"POST / {start}Content-Length: 9\r\n\r\na", f"GET {clip} {start}\r\n"]
    for text in "", "\x16\x03":
        client = stack.enter_context(socket.create_connection(("127.0.0.1", port), 20))
        client.sendall(text.encode())
        yield client
    for text in secure:
        plain = socket.create_connection(("127.0.0.1", port), 20)
        client = stack.enter_context(trust.wrap_socket(plain, server_hostname="localhost"))
        client.sendall(text.encode())
        yield client


def test_slow_clients_hold_nobody_up(open_page):
    server, trust, clip = open_page
    with running(server) as port, ExitStack() as stack:
        assert len([client for _ in range(8) for client in stalled_clients(stack, port, trust, clip)]) == 48
        assert ask(port, trust, "/clips").status == 200
        part = ask(port, trust, clip, headers={"Range": "bytes=5-200004"})
        assert (part.status, len(part.body)) == (206, 200_000)
        assert ask(port, trust, clip, "HEAD").getheader("Content-Length") == "200000000"
        assert ask(port, trust, method="POST", headers={"Content-Length": "100001"}).status == 400


def test_stalled_clients_are_dropped(open_page, monkeypatch):
    monkeypatch.setattr(connections, "PATIENCE_SECONDS", 1)
    server, trust, clip = open_page
    with running(server) as port, ExitStack() as stack:
        *silent, _player = stalled_clients(stack, port, trust, clip)
        for client in silent:
            with suppress(ConnectionError, ssl.SSLError):
                assert client.recv(100) == b""
