import logging
import socket
import subprocess
import sys

import pytest
from support.broker import PATIENCE

from beepi.config.file import load_config
from beepi.config.mqtt import MqttSection
from beepi.errors import ConfigError
from beepi.mqtt import connection
from beepi.mqtt.connection import read_password
from beepi.mqtt.delivery import probe_broker

SECRET = "hönig s3cret"
VERSIONS = pytest.mark.parametrize("version", ["5", "3.1.1"])


def load(tmp_path, text):
    path = tmp_path / "beepi.toml"
    path.write_text(f'[camera]\nsource = "simulated"\n[mqtt]\n{text}')
    return load_config(path).mqtt


def problem(port, **settings):
    found = probe_broker(MqttSection(port=port, **settings), "h1", running=True)
    assert found is None or (found[1] and "s3cret" not in str(found))
    return found and found[0]


@pytest.mark.parametrize("saved", ["{}", "{}\n", "{}\r\n", "\ufeff{}\r\n\r\n"])
def test_a_password_file_as_people_save_it(tmp_path, saved):
    (tmp_path / "key").write_bytes(saved.format(SECRET + " ").encode())
    assert read_password(load(tmp_path, 'username = "beepi"\npassword_file = "key"')) == SECRET + " "


@pytest.mark.parametrize(
    ("saved", "password"), [(None, None), ("-", None), ("", None), (SECRET + "\n", SECRET)]
)
def test_the_systemd_credential(tmp_path, monkeypatch, saved, password):
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path))
    if saved is not None:
        (tmp_path / "mqtt-password").write_text(saved, encoding="utf-8")
    assert read_password(MqttSection(username="beepi")) == password


@pytest.mark.parametrize(
    ("saved", "cause"),
    [(None, "no such file"), (b"\n", "empty"), (SECRET.encode("utf-16"), "UTF-8"), (b"x" * 9000, "8192")],
    ids=["missing", "empty", "UTF-16", "long"],
)
def test_a_password_file_that_cannot_be_used(tmp_path, broker, saved, cause):
    if saved:
        (tmp_path / "s3cret").write_bytes(saved)
    assert cause in problem(broker.port, username="beepi", password_file=tmp_path / "s3cret")


@VERSIONS
def test_a_wrong_password_keeps_the_records_and_a_repair_needs_no_restart(
    tmp_path, box, broker, caplog, version
):
    caplog.set_level(logging.DEBUG)
    broker.start(password=SECRET, tls=True)
    (key := tmp_path / "key").write_text("wrong s3cret")
    settings = {"username": "beepi", "password_file": key, "ca_file": broker.ca_file, "version": version}
    assert "refused the connection" in problem(broker.port, **settings)
    with box.publisher(**settings) as publisher:
        box.add(publisher)
        assert not publisher.flush(PATIENCE) and box.unsent == 1
        key.write_text(SECRET, encoding="utf-8")
        box.wait_until_sent()
    assert "mqtt.password_file" in caplog.text and "s3cret" not in caplog.text


def test_tls_trusts_only_the_right_authority_and_name(tmp_path, broker, monkeypatch):
    port = broker.start(tls=True).port
    assert problem(port, ca_file=broker.ca_file) is None
    assert "not trusted" in problem(port, tls=True)
    assert "mismatch" in problem(port, ca_file=broker.ca_file, host="localhost")
    assert "no such file" in problem(port, ca_file=tmp_path / "none")
    assert "not a PEM" in problem(port, ca_file=tmp_path / "acl")
    assert "hung up" in problem(port)
    monkeypatch.setenv("SSL_CERT_FILE", str(broker.ca_file))
    assert problem(port, tls=True) is None


def test_the_probe_names_a_broker_that_is_away_silent_or_without_tls(broker, monkeypatch):
    assert "cannot be reached" in problem(broker.port)
    assert "handshake" in problem(broker.start().port, tls=True)
    monkeypatch.setattr(connection, "REPLY_SECONDS", 0.1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        assert "does not answer" in problem(silent.getsockname()[1])


@VERSIONS
def test_the_probe_finds_a_refused_topic(broker, version):
    assert "refused beepi/h1/status" in problem(broker.start(acl="topic read #").port, version=version)


@VERSIONS
def test_the_probe_leaves_a_running_service_alone(box, broker, version):
    receive = broker.start().subscribe("beepi/#")
    with box.publisher() as publisher:
        assert publisher.flush(PATIENCE)
        assert problem(broker.port, version=version) is None
        broker.publish("beepi/end", "end")
        heard = [(message.topic, message.payload) for message in (receive(), receive(), receive())]
        assert heard == [("beepi/h1/status", b"online")] * 2 + [("beepi/end", b"end")]


@pytest.mark.parametrize(
    ("text", "tls", "port"),
    [
        ("", False, 1883),
        ("tls = true", True, 8883),
        ('ca_file = "a"', True, 8883),
        ("port = 8883", True, 8883),
        ("tls = true\nport = 443", True, 443),
    ],
)
def test_tls_and_its_port_go_together(tmp_path, text, tls, port):
    settings = load(tmp_path, text)
    assert (settings.tls, settings.port) == (tls, port)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('password = "s3cret"', "password_file"),
        ('password_file = "s3cret"', "needs a username"),
        ('host = "me:s3cret:x@broker"', "mqtt.host"),
        ('ca_file = "a"\ntls = false', "needs tls"),
        ('topic = "bees/#"', "mqtt.topic"),
        ('topic = "bees/{name}"', "braces"),
        ('discovery_prefix = "ha/"', "mqtt.discovery_prefix"),
        ('format = "hiveeyes"', "four levels"),
        ('version = "4"', "mqtt.version"),
    ],
)
def test_a_wrong_setting_is_explained_without_the_password(tmp_path, text, cause):
    with pytest.raises(ConfigError) as error:
        load(tmp_path, text)
    message = str(error.value).removeprefix(str(tmp_path))
    assert cause in message and "s3cret" not in message


def test_the_publisher_loads_no_vision_library():
    code = "import sys, beepi.mqtt.publisher; print({'av', 'cv2', 'onnxruntime'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
