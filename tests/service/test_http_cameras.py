import json
import random
import threading
import time
import traceback
from itertools import pairwise

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.capturing import capture, configured, source_of
from support.certificates import self_signed
from support.clips import noise
from support.command import beepi
from support.mjpeg import BASIC, DIGEST, LOGIN, jpeg, mjpeg_camera

from beepi.errors import SourceError
from beepi.service.orders import capture_settings
from beepi.service.preview import take_picture
from beepi.sources import arrivals, http_camera, live
from beepi.sources.arrivals import Picture, as_taken
from beepi.sources.av_camera import AvCamera
from beepi.sources.jpegs import JpegSplitter
from beepi.sources.simulated import SimulatedHive

SMALL = [jpeg(image) for image in noise(4)]
STREAM = "/stream?key=hunter"


@pytest.fixture(scope="module")
def jpegs():
    with SimulatedHive(3, seed=1).open() as stream:
        return [jpeg(frame.to_bgr()) for frame in stream.frames]


def through(camera, folder, path=STREAM, login=LOGIN, scheme="http", **more):
    return configured(folder, source=f"{scheme}://{login}@{camera.host}{path}", **more)


def frames_of(config):
    with source_of(config).open() as stream:
        return list(stream.frames)


def refusal(config):
    with pytest.raises(SourceError) as raised:
        frames_of(config)
    assert "hunter" not in "".join(traceback.format_exception(raised.value)[-1:])
    assert raised.value.__suppress_context__
    return str(raised.value)


@pytest.mark.parametrize("secure", [False, True])
def test_a_stream_is_counted_and_kept_without_secrets(tmp_path, jpegs, secure, caplog, capfd):
    certificate = self_signed(tmp_path) if secure else None
    tls = {"scheme": "https", "certificate": certificate.fingerprint} if secure else {}
    with mjpeg_camera(jpegs, DIGEST, chunked=secure, certificate=certificate) as camera:
        config = through(camera, tmp_path, seconds=30, **tls)
        outcome = capture(config)
    record = outcome.record
    assert (record.status, record.frames) == ("partial", 72) and "stopped sending" in record.reason
    assert record.motions > 50
    assert record.source == f"{tls.get('scheme', 'http')}://{camera.host}"
    with av.open(clip := config.clips_dir / record.clip) as kept:
        assert (kept.streams.video[0].codec_context.name, kept.streams.video[0].frames) == ("h264", 72)
    shown = outcome, config, source_of(config), clip.read_bytes(), caplog.text, capfd.readouterr()
    assert "hunter" not in str(shown)


@pytest.mark.parametrize(
    ("challenge", "lengths", "chunked"),
    [
        (None, False, False),
        (BASIC, False, True),
        (DIGEST.partition(", qop")[0], True, False),
        (f"{BASIC}, {DIGEST}, algorithm=SHA-256", True, True),
        (f"{DIGEST}, algorithm=MD5-sess", False, False),
    ],
)
def test_logins_and_framings(tmp_path, challenge, lengths, chunked):
    with mjpeg_camera(SMALL, challenge, lengths, chunked) as camera:
        assert len(frames_of(through(camera, tmp_path))) == len(SMALL)
    assert "Authorization" not in camera.requests[0]


@pytest.mark.parametrize("challenge", [BASIC, DIGEST])
def test_a_wrong_login_is_tried_once(tmp_path, challenge):
    with mjpeg_camera(SMALL, challenge) as camera:
        assert "refused the login" in refusal(through(camera, tmp_path, login="admin:hunter"))
        assert len(camera.requests) == 2
        assert "asks for a login" in refusal(through(camera, tmp_path, login=""))


@pytest.mark.parametrize(
    ("page", "cause"),
    [
        ((200, {"Content-Type": "text/html; charset=utf-8"}, b"<p>hunter"), "gives a web page"),
        ((200, {"Content-Type": "image/jpeg"}, SMALL[0]), "gives one still picture"),
        ((200, {"Content-Type": "video/hunter"}, b"hunter"), "gives no MJPEG"),
        ((200, {"Content-Type": "multipart/x-mixed-replace"}, b"hunter"), "gives no MJPEG"),
        ((404, {}), "status 404"),
        ((401, {"WWW-Authenticate": "Bearer hunter"}), "other than Basic or Digest"),
        ((302, {"Location": "/hunter"}), "in a circle"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_wrong_address_says_what_it_gives(tmp_path, page, cause):
    with mjpeg_camera(SMALL, pages={"/hunter": page}) as camera:
        assert cause in refusal(through(camera, tmp_path, "/hunter"))


def test_only_the_camera_is_asked_whatever_redirects_and_proxies_say(tmp_path, monkeypatch):
    with mjpeg_camera(SMALL, BASIC) as other:
        for name in "http_proxy", "https_proxy", "all_proxy":
            monkeypatch.setenv(name, f"http://{other.host}")
        monkeypatch.setenv("no_proxy", "")
        pages = {"/near": (302, {"Location": STREAM}), "/far": (307, {"Location": f"//{other.host}/hunter"})}
        with mjpeg_camera(SMALL, DIGEST, pages=pages) as camera:
            assert len(frames_of(through(camera, tmp_path, "/near"))) == len(SMALL)
            assert "redirects to another host" in refusal(through(camera, tmp_path, "/far"))
    assert other.requests == []


def test_a_certificate_needs_an_authority_and_the_right_name_or_its_fingerprint(tmp_path, monkeypatch):
    certificate = self_signed(tmp_path, "/O=camera", "-addext", "subjectAltName=IP:127.0.0.1")
    with mjpeg_camera(SMALL, BASIC, certificate=certificate) as camera:
        assert "self-signed" in refusal(through(camera, tmp_path, scheme="https"))
        assert "not the one" in refusal(through(camera, tmp_path, scheme="https", certificate="0" * 64))
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate.file))
        misnamed = refusal(configured(tmp_path, source=f"https://{LOGIN}@localhost:{camera.server_port}"))
        assert "hostname mismatch" in misnamed and "localhost" not in misnamed
        assert camera.requests == []
        assert len(frames_of(through(camera, tmp_path, scheme="https"))) == len(SMALL)


def test_a_camera_that_falls_silent_gives_what_it_sent(tmp_path, monkeypatch):
    monkeypatch.setattr(AvCamera, "timeout", 1.0)
    with mjpeg_camera(SMALL, silent=True) as camera, source_of(through(camera, tmp_path)).open() as stream:
        assert len(list(stream.frames)) == len(SMALL)
    assert stream.faults[0].endswith("no answer for 1 s")


def test_a_damaged_picture_is_left_out_even_if_it_is_the_first(tmp_path):
    damaged = SMALL[0][:2] + SMALL[0][-2:]
    with mjpeg_camera([damaged, *SMALL, damaged, *SMALL]) as camera:
        assert len(frames_of(through(camera, tmp_path))) == 2 * len(SMALL)


def test_aiming_gets_a_picture_and_lets_go_of_the_camera(tmp_path, jpegs):
    with mjpeg_camera(jpegs * 100, BASIC) as camera:
        still = take_picture(capture_settings(through(camera, tmp_path)).camera)
        assert "arrivals" not in [thread.name for thread in threading.enumerate()]
    assert still["picture"] and not still["unseen"]


def test_doctor_sees_the_camera_and_shows_no_secret(tmp_path, jpegs):
    with mjpeg_camera(jpegs[:24], BASIC) as camera:
        source = json.dumps(f"http://{LOGIN}@{camera.host}{STREAM}")
        (tmp_path / "beepi.toml").write_text(f'data_dir = "."\ncamera.source = {source}')
        result = beepi("doctor", "--config", tmp_path / "beepi.toml", "--json")
    assert f"http://{camera.host}: the stream ended at" in result.stdout
    assert "hunter" not in result.stdout + result.stderr


@pytest.mark.parametrize("room", [1000, 30])
def test_times_stay_true_while_the_counter_is_busy(tmp_path, monkeypatch, room):
    """Each picture's brightness tells when it was sent."""
    sent = [jpeg(np.full((64, 96, 3), 20 + 2 * n, np.uint8)) for n in range(110)]
    monkeypatch.setattr(live, "QUEUE_BYTES", 0)
    monkeypatch.setattr(arrivals, "BACKLOG_BYTES", room * len(sent[0]))
    with mjpeg_camera(sent) as camera, source_of(through(camera, tmp_path, seconds=30)).open() as stream:
        busy_until = time.monotonic() + 1.9
        while time.monotonic() < busy_until:
            pass
        frames = list(stream.frames)
    assert (len(frames) == len(sent)) == (room > len(sent))
    assert [frame.time for frame in frames] == pytest.approx(
        [(f.y.mean() - 20) / 48 for f in frames], abs=0.25
    )


def jittery(n):
    return random.Random(n).expovariate(1 / 0.015)


@pytest.mark.parametrize("fps", [10, 24, 30])
def test_a_count_equals_that_of_the_same_footage_as_a_file(tmp_path, jpegs, monkeypatch, fps):
    def over_a_weak_network(pictures):
        arrived = 0
        for n, picture in enumerate(pictures):
            arrived = max(arrived, (48 if 40 <= n < 48 else n) / fps + jittery(n) / 3)
            yield Picture(arrived, picture.jpeg)

    monkeypatch.setattr(http_camera, "as_taken", lambda pictures: as_taken(over_a_weak_network(pictures)))
    (file := tmp_path / "same.mjpeg").write_bytes(b"".join(jpegs))
    page = 200, {"Content-Type": "video/x-motion-jpeg"}, file.read_bytes()
    with mjpeg_camera([], pages={STREAM: page}) as camera:
        sent = capture(through(camera, tmp_path, seconds=70 / fps), record_clip=False).record
    stored = capture(configured(tmp_path, source=str(file), seconds=70 / fps, fps=fps)).record
    keys = "status", "frames", "dropped_frames", "fps", "motions", "bees_in", "bees_out"
    assert [getattr(sent, key) for key in keys] == [getattr(stored, key) for key in keys]
    assert sent.motions > 20


@pytest.mark.parametrize(
    "arrival",
    [
        pytest.param(lambda time, n: time + jittery(n), id="jitter"),
        pytest.param(lambda time, n: max(time, 5 + n / 1e4) if time > 3 else time, id="a stall"),
        pytest.param(lambda time, n: time + (5 - n % 6) / 24.5, id="bursts"),
    ],
)
@pytest.mark.parametrize("lost", [0, 12])
def test_a_network_s_delays_are_undone_and_gaps_are_kept(arrival, lost):
    taken = [(n + lost * (n >= 168)) / 24 for n in range(288)]
    arrived = np.maximum.accumulate([arrival(time, n) for n, time in enumerate(taken)])
    times = [picture.time for picture in as_taken(Picture(time, b"") for time in arrived)]
    steps, true_steps = ([b - a for a, b in pairwise(series)] for series in (times, taken))
    assert steps == pytest.approx(true_steps, abs=0.5 / 24)


@given(st.integers(1, 3000), st.sampled_from([b"", b"\r\n--x\r\nContent-Length: 5\r\n\r\n", b"\0\xff"]))
def test_pictures_are_found_wherever_the_stream_is_cut(size, between):
    exif = b"\xff\xe1" + (len(SMALL[1]) + 2).to_bytes(2) + SMALL[1]
    whole = [SMALL[0][:2] + exif + SMALL[0][2:], SMALL[2], SMALL[3]]
    data = between.join([SMALL[0][900:], whole[0], SMALL[1][:-500], *whole[1:]])
    splitter = JpegSplitter()
    assert [one for at in range(0, len(data), size) for one in splitter.feed(data[at : at + size])] == whole
