import re
import socket
import subprocess
import sys
from datetime import UTC, datetime
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import Request, urlopen

import pytest
from support.browser import served
from support.command import beepi

from beepi.config.passwords import find_password
from beepi.errors import ConfigError
from beepi.service.clips import clip_name
from beepi.web.app import create_app
from beepi.web.login import Guesses
from beepi.web.server import open_server

HTML = {"Accept": "text/html"}
VIEWS = ["/", "/health", "/aim", "/clips", "/counts.csv", "/counts.json?hive=a&from=0&to=900&step=900"]


@pytest.fixture
def config(tmp_path):
    (tmp_path / "beepi.toml").write_text(
        'data_dir = "."\n[camera]\nsource = "rtsp://me:s3cret@127.0.0.1/a"\n[web]\nnames = ["hive.lan"]'
    )
    return tmp_path / "beepi.toml"


def log_in(client, password, **headers):
    token = re.search(r'csrf-token" content="(.+?)"', client.get("/", headers=HTML).text)[1]
    form = {"password": password, "csrf_token": token, "next": "//elsewhere.example"}
    return client.post("/login", data=form, headers=headers)


def test_every_view_works_with_no_database_and_shows_no_secret(config):
    client = create_app(config).test_client()
    for view in VIEWS:
        response = client.get(view, headers={"Origin": "http://elsewhere.example"})
        assert (response.status_code, "s3cret" in response.text) == (200, False), view
        assert "default-src 'self'" in response.headers["Content-Security-Policy"]
        assert "Access-Control-Allow-Origin" not in response.headers
    assert not (config.parent / "beepi.db").exists()


def test_a_damaged_database_and_bad_queries_are_explained(config):
    client = create_app(config).test_client()
    for query in ["", "from=9&to=1&step=1", "hive=a&from=0&to=99999999&step=1", f"from=0&to={10**30}&step=1"]:
        assert client.get(f"/counts.json?{query}").status_code == 400
    (config.parent / "beepi.db").write_text("not a database" * 100)
    response = client.get("/", headers=HTML)
    assert (response.status_code, "not a database" in response.text) == (503, True)


@pytest.mark.parametrize(
    ("host", "private", "shared"),
    [
        ("localhost:8080", 200, 401),
        ("[::1]:8080", 200, 401),
        ("192.0.2.7", 200, 401),
        (f"{socket.gethostname().partition('.')[0]}.local", 400, 401),
        ("HIVE.lan:8080", 400, 401),
        ("elsewhere.example", 400, 400),
        ("127.0.0.1.elsewhere.example", 400, 400),
    ],
)
def test_only_the_boxs_own_names_are_answered(config, host, private, shared):
    clients = [create_app(config, password).test_client() for password in (None, "honey")]
    assert [client.get("/", headers={"Host": host}).status_code for client in clients] == [private, shared]


def test_the_password_guards_every_view_and_posts_need_the_token_and_origin(config):
    client = create_app(config, "hönig").test_client()
    assert {client.get(view).status_code for view in [*VIEWS, "/clips/a.mp4"]} == {401}
    assert client.post("/login", data={"password": "hönig"}).status_code == 403
    assert log_in(client, "hönig", Origin="http://localhost:9").status_code == 403
    assert log_in(client, "wrong").status_code == 401
    assert log_in(client, "hönig", Origin="http://localhost").location == "/"
    assert {client.get(view).status_code for view in VIEWS} == {200}


@pytest.mark.parametrize("addresses", [1, 10_000])
def test_guessing_is_slowed_from_one_address_or_many(addresses):
    guesses = Guesses()
    admitted = sum(not guesses.admit(str(n % addresses), n / 10) for n in range(6000))
    assert 5 <= admitted < (25 if addresses == 1 else 125)


def test_another_address_needs_a_password(config, monkeypatch):
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(config.parent))
    (config.parent / "web-password").write_text("-")
    with pytest.raises(ConfigError, match="needs a password"):
        open_server(config, "0.0.0.0", 0)
    (config.parent / "web-password").write_text("honey\n")
    assert find_password("web", None) == "honey"


def test_a_taken_port_is_one_line(config):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = beepi("serve", "--config", config, "--port", taken.getsockname()[1])
    assert (result.returncode, result.stderr.count("\n"), "cannot listen" in result.stderr) == (1, 1, True)


def test_clips_come_in_ranges_and_nothing_else_is_served(config):
    (folder := config.parent / "clips").mkdir()
    real, link, inner, gone = (clip_name("a/é b", datetime(2027, 1, n, tzinfo=UTC)) for n in (1, 2, 3, 4))
    (folder / real).write_bytes(b"0123456789")
    (folder / "other.mp4").write_text("private")
    (folder / link).symlink_to(config)
    (folder / inner).mkdir()

    with served(config) as address:

        def fetch(name, span=None):
            url = f"{address}/clips/{quote(name, safe='')}"
            try:
                with urlopen(Request(url, headers={"Range": f"bytes={span}"} if span else {})) as response:
                    return response.status, response.read()
            except HTTPError as error:
                return error.code

        assert [fetch(real, span) for span in (None, "2-4", "-2", "50-")] == [
            (200, b"0123456789"),
            (206, b"234"),
            (206, b"89"),
            416,
        ]
        assert {fetch(name) for name in (link, inner, gone, "other.mp4", "../beepi.toml")} == {404}


def test_a_link_opens_its_clip_on_whatever_page_or_says_that_it_is_gone(config):
    (folder := config.parent / "clips").mkdir()
    names = [clip_name("a/é b", datetime(2027, 1, day, tzinfo=UTC)) for day in range(1, 24)]
    for name in names[1:]:
        (folder / name).touch()
    client = create_app(config).test_client()
    gone, kept = (client.get("/clips", query_string={"clip": name}).text for name in names[:2])
    assert "not kept here" in gone and "not kept here" not in kept
    assert f'autoplay src="/clips/{quote(names[1])}"' in kept and "Page 2 of 2" in kept


def test_clips_are_paged_newest_first(config):
    (folder := config.parent / "clips").mkdir()
    for day in range(1, 24):
        (folder / clip_name("a", datetime(2027, 1, day, tzinfo=UTC))).touch()
    text = create_app(config).test_client().get("/clips?page=2").text
    assert re.findall(r'datetime="2027-01-(\d+)', text) == ["03", "02", "01"]


def test_the_server_loads_nothing_heavy(config):
    script = f"""import pathlib, sys, beepi.web.server as server
client = server.create_app(pathlib.Path({str(config)!r})).test_client()
assert all(client.get(view).text for view in {VIEWS})
print(*{{"numpy", "cv2", "av", "onnxruntime"}} & set(sys.modules))"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "\n"
