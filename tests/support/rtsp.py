"""An RTSP camera on loopback: a real mediamtx, which sends each viewer the footage as fast as it is read."""

import base64
import hashlib
import json
import socket
import subprocess
import tempfile
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from fractions import Fraction
from pathlib import Path

import av
import pytest

MEDIAMTX = Path(__file__).parents[2] / ".real/mediamtx/bin/mediamtx"
FPS = 24
_TICK = Fraction(1, 90000)


def encode(images, fps=FPS, codec="libx264"):
    """A raw stream, whose header states `fps`."""
    encoder = av.CodecContext.create(codec, "w")
    encoder.height, encoder.width = images[0].shape[:2]
    encoder.pix_fmt, encoder.framerate, encoder.time_base = "yuv420p", fps, Fraction(1, fps)
    encoder.options = {"preset": "ultrafast", "tune": "zerolatency", "threads": "1", "g": str(FPS)}
    if codec == "libx265":
        encoder.options |= {"crf": "20", "x265-params": "log-level=none:pools=none"}
    frames = [av.VideoFrame.from_ndarray(image, format="bgr24") for image in images]
    return b"".join(bytes(packet) for frame in [*frames, None] for packet in encoder.encode(frame))


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def _settings(login, port, tls_port, certificate, digest):
    user, _, password = login.partition(":")
    if not digest:  # only a hashed password may hold any character, and Digest cannot use one
        password = "sha256:" + base64.b64encode(hashlib.sha256(password.encode()).digest()).decode()
    settings = dict.fromkeys(["rtmp", "hls", "webrtc", "srt"], False) | {
        "writeQueueSize": 8192,
        "readTimeout": "120s",
        "rtspAddress": f"127.0.0.1:{port}",
        "rtspTransports": ["tcp"],
        "rtspAuthMethods": ["digest" if digest else "basic"],
        "authInternalUsers": [
            {"user": user, "pass": password, "permissions": [{"action": "read"}]},
            {"user": "any", "permissions": [{"action": "publish"}]},
        ],
        "paths": {"hive": {}},
    }
    if certificate:
        settings |= {"rtspEncryption": "optional", "rtspsAddress": f"127.0.0.1:{tls_port}"}
        settings |= {"rtspServerCert": str(certificate.file), "rtspServerKey": str(certificate.key)}
    return settings


@contextmanager
def rtsp_camera(footage, login, hangs_up=False, stamp_of=lambda n: n / FPS, certificate=None, digest=True):
    """Gives the HOST:PORT of the path /hive. After the footage it says nothing more, or hangs up."""
    if not MEDIAMTX.exists():
        pytest.skip("mediamtx is not installed; `make test` installs it")
    port, tls_port = _free_port(), _free_port()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        (folder / "settings.yml").write_text(
            json.dumps(_settings(login, port, tls_port, certificate, digest))
        )
        (folder / "footage").write_bytes(footage)
        server = subprocess.Popen([MEDIAMTX, "settings.yml"], cwd=folder, stdout=subprocess.PIPE, text=True)
        stack.enter_context(server)
        stack.callback(server.kill)
        log = []
        while not (log and f"listener opened on 127.0.0.1:{tls_port if certificate else port}" in log[-1]):
            log.append(server.stdout.readline())
            assert log[-1], log

        raw = stack.enter_context(av.open(folder / "footage"))
        pictures = [bytes(packet) for packet in raw.demux() if packet.size]
        feed = av.open(f"rtsp://127.0.0.1:{port}/hive", "w", "rtsp", options={"rtsp_transport": "tcp"})
        stack.callback(_close, feed)
        track = feed.add_stream_from_template(raw.streams.video[0])
        feed.start_encoding()

        def serve_viewers():
            for viewer, _ in enumerate(line for line in server.stdout if "is reading from" in line):
                time.sleep(0.1)  # it is logged just before the viewer is attached
                for index, picture in enumerate(pictures):
                    packet = av.Packet(picture)
                    packet.pts = packet.dts = round((60 * viewer + stamp_of(index)) / _TICK)
                    packet.stream, packet.time_base = track, _TICK
                    with suppress(av.FFmpegError):  # the test is over
                        feed.mux(packet)
                if hangs_up:
                    time.sleep(0.5)  # mediamtx discards what it has not yet sent
                    _close(feed)

        publisher = threading.Thread(target=serve_viewers)
        publisher.start()
        stack.callback(publisher.join)
        stack.callback(server.kill)
        yield f"127.0.0.1:{tls_port if certificate else port}"


def _close(feed):
    with suppress(av.FFmpegError):
        feed.close()
