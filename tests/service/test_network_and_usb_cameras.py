import ctypes
import socketserver
import threading
import traceback
from contextlib import contextmanager

import av
import pytest
from support.capturing import capture, configured, files_in, source_of
from support.certificates import self_signed
from support.clips import write_clip
from support.rtsp import encode, rtsp_camera

import beepi
from beepi.config.file import load_config
from beepi.errors import ConfigError, SourceError
from beepi.sources.av_camera import AvCamera
from beepi.sources.simulated import SimulatedHive

LOGIN = "admin:hunter#2"


@pytest.fixture(scope="module")
def images():
    with SimulatedHive(3, seed=1).open() as stream:
        return [frame.to_bgr() for frame in stream.frames]


@pytest.fixture(scope="module")
def pictures(images):
    return encode(images)


def through(host, folder, password="hunter%232", seconds=2, scheme="rtsp", **more):
    source = f"{scheme}://admin:{password}@{host}/hive?key=hunter"
    return configured(folder, source=source, seconds=seconds, **more)


def assert_clip_matches(config, record):
    path = config.clips_dir / record.clip
    with av.open(path) as clip:
        codec = clip.streams.video[0].codec_context
        assert (codec.name, codec.pix_fmt) == ("h264", "yuv420p")
    again = beepi.count(path, bee_length=40)
    assert (again.status, again.frames, again.dropped_frames, again.fps) == ("ok", record.frames, 0, 24)
    assert record.motions > 50 and again.motions == pytest.approx(record.motions, rel=0.1)


@pytest.mark.parametrize(
    ("scheme", "codec"), [("rtsp", "libx264"), ("rtsp", "libx265"), ("rtsps", "libx265")]
)
def test_an_rtsp_stream_is_counted_and_kept_without_its_password(tmp_path, images, scheme, codec):
    certificate = self_signed(tmp_path) if scheme == "rtsps" else None
    (tmp_path / "footage").write_bytes(footage := encode(images, codec=codec))
    with rtsp_camera(footage, LOGIN, certificate=certificate) as host:
        config = through(host, tmp_path, scheme=scheme, certificate=certificate and certificate.fingerprint)
        outcome = capture(config)
    record = outcome.record
    assert (record.status, record.frames, record.dropped_frames) == ("ok", 48, 0)
    assert record.source == f"{scheme}://{host}"
    as_file = capture(configured(tmp_path, source=str(tmp_path / "footage"), seconds=2, fps=24)).record
    assert record.motions == as_file.motions
    assert_clip_matches(config, record)
    assert "hunter" not in f"{outcome} {config!r} {config} {source_of(config)!r}"
    assert b"hunter" not in (config.clips_dir / record.clip).read_bytes()


@pytest.mark.parametrize(
    ("header_fps", "copies", "stamp_of"),
    [
        pytest.param(12, 1, lambda n: n / 24, id="a header with half the rate"),
        pytest.param(24, 1, lambda n: n // 9 * 9 / 24 + n % 9 / 1000, id="bursts"),
        pytest.param(24, 1, lambda n: n / 1000, id="stamps 1 ms apart"),
        pytest.param(48, 2, lambda n: n / 48, id="each frame twice"),
    ],
)
def test_a_camera_s_timing_faults_change_nothing(tmp_path, images, header_fps, copies, stamp_of):
    pictures = encode([image for image in images for _ in range(copies)], header_fps)
    with rtsp_camera(pictures, LOGIN, hangs_up=True, stamp_of=stamp_of) as host:
        config = through(host, tmp_path)
        record = capture(config).record
    assert (record.status, record.frames, record.dropped_frames, record.seconds) == ("ok", 48, 0, 2)
    assert_clip_matches(config, record)


@pytest.mark.parametrize("hangs_up", [False, True])
def test_a_stream_that_ends_early_is_partial(tmp_path, pictures, monkeypatch, hangs_up):
    monkeypatch.setattr(AvCamera, "timeout", 2.0)
    with rtsp_camera(pictures, LOGIN, hangs_up) as host:
        record = capture(through(host, tmp_path, seconds=30)).record
    assert record.status == "partial" and " s of 30 s" in record.reason and "hunter" not in record.reason
    assert record.frames >= 70 and record.motions and record.clip


def test_refusals_give_a_reason_and_never_the_password(tmp_path, pictures, caplog, capfd):
    with rtsp_camera(pictures, LOGIN) as host:
        config = through(host, tmp_path, "hunter3")
        refused = capture(config).record
        with pytest.raises(SourceError) as raised, source_of(config).open():
            pass
    gone = capture(config).record
    assert "401" in refused.reason and "connection refused" in gone.reason
    assert (refused.status, refused.motions, files_in(config)) == ("failed", None, [])
    shown = refused, gone, traceback.format_exception(raised.value), caplog.text, capfd.readouterr()
    assert "hunter" not in str(shown)


def test_a_frozen_stream_is_blind(tmp_path, images):
    with rtsp_camera(encode([images[0]] * 96, 24), LOGIN, hangs_up=True) as host:
        record = capture(through(host, tmp_path, seconds=4)).record
    assert (record.status, record.moving_bees) == ("blind", None) and "frozen" in record.reason


def test_a_percent_sign_in_a_password_works_as_the_refusal_says(tmp_path, pictures):
    with rtsp_camera(pictures, "admin:hunter%12", digest=False) as host:
        assert (
            "write a % in the password as %25" in capture(through(host, tmp_path, "hunter%12")).record.reason
        )
        assert capture(through(host, tmp_path, "hunter%2512", seconds=1)).record.status == "ok"


@pytest.mark.parametrize("subject", ["/O=camera", "/CN=another.example"])
def test_a_self_signed_camera_is_refused_until_the_line_in_the_refusal_is_set(tmp_path, pictures, subject):
    certificate = self_signed(tmp_path, subject)
    digits = certificate.fingerprint.replace(":", "").lower()
    with rtsp_camera(pictures, LOGIN, certificate=certificate) as host:
        unknown, changed, trusted = (
            capture(through(host, tmp_path, seconds=1, scheme="rtsps", certificate=given)).record
            for given in (None, "0" * 64, digits)
        )
    assert (unknown.status, changed.status, trusted.status) == ("failed", "failed", "ok")
    assert "self-signed" in unknown.reason and "not the one" in changed.reason
    assert all(record.reason.endswith(f'camera.certificate = "{digits}"') for record in (unknown, changed))


@contextmanager
def answering(answer):
    """Gives HOST:PORT and the requests, since mediamtx does not show what it is sent."""
    requests = []

    class Session(socketserver.StreamRequestHandler):
        def handle(self):
            while request := b"".join(iter(lambda: self.rfile.readline().strip(), b"")).decode():
                requests.append(request)
                self.wfile.write(f"RTSP/1.0 {answer}\r\nCSeq: {len(requests)}\r\n\r\n".encode())

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Session) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_address[1]}", requests
        finally:
            server.shutdown()


def test_a_redirect_does_not_get_the_login(tmp_path):
    with (
        answering('401 Unauthorized\r\nWWW-Authenticate: Basic realm="other"') as (other, requests),
        answering(f"302 Moved\r\nLocation: rtsp://{other}/hive") as (host, _),
    ):
        assert capture(through(host, tmp_path)).record.status == "failed"
    assert requests and "Authorization" not in str(requests)


@pytest.mark.parametrize(
    "source",
    [
        '"rtsp://admin:hun/hunter@cam/live"',
        '"rtsp://admin:hunter"',
        '"rtsp:/admin:hunter@cam"',
        '"ftp://admin:hunter@cam"',
        '"http://admin:hunter@cam:65536"',
        '"http://admin:hunter@cam"\nrotation = 180',
        '"https://cam"\ncertificate = "hunter.pem"',
        f'"http://admin:hunter@cam"\ncertificate = "{"0" * 64}"',
        '["rtsp://admin:hunter@cam"]',
        '"rtsp://admin:hunter@cam"\nrotation = 180',
    ],
)
def test_a_bad_address_is_refused_without_being_quoted(tmp_path, source):
    (tmp_path / "beepi.toml").write_text(f"[camera]\nsource = {source}")
    with pytest.raises(ConfigError, match="camera") as raised:
        load_config(tmp_path / "beepi.toml")
    assert "hunter" not in str(raised.value)


@pytest.mark.parametrize(
    ("source", "label"),
    [
        ("rtsp://admin:hun@ter@cam:554/a/b", "rtsp://camera"),
        ("rtsps://[fd00::1]/user=admin_password=hunter.sdp", "rtsps://[fd00::1]"),
        ("HTTP://admin:hunter@192.168.1.9:81/stream?key=hunter", "http://192.168.1.9:81"),
        ("https://hunter.example", "https://camera"),
        ("/dev/v4l/by-id/usb-cam", "camera.source"),
    ],
)
def test_labels(tmp_path, source, label):
    camera = configured(tmp_path, source=source).camera
    assert camera.label == label and camera.is_live


@pytest.mark.parametrize(("codec", "pixels"), [("mjpeg", "yuvj422p"), ("rawvideo", "yuyv422")])
def test_a_usb_camera_is_counted_and_kept_as_h264(tmp_path, images, monkeypatch, codec, pixels):
    footage, real_open = write_clip(tmp_path / "usb.nut", images, codec=codec, pix_fmt=pixels), av.open

    def open_device(file, *arguments, **options):
        if options.get("format") != "v4l2":
            return real_open(file, *arguments, **options)
        if options["container_options"].get("input_format", codec) != codec:
            raise av.error.ArgumentError(22, "Invalid argument")
        return real_open(footage)

    monkeypatch.setattr(av, "open", open_device)
    config = configured(tmp_path, source="/dev/video0", seconds=1.5)
    record = capture(config).record
    assert (record.status, record.frames, record.source) == ("ok", 36, "/dev/video0")
    assert_clip_matches(config, record)


def test_raw_frames_outlive_the_driver_s_memory(tmp_path, images, monkeypatch):
    device = av.open(write_clip(tmp_path / "usb.nut", images, codec="rawvideo", pix_fmt="yuv420p"))

    class Driver:
        """Wipes its buffers where the real one unmaps them."""

        def __getattr__(self, name):
            return getattr(device, name)

        def __enter__(self):
            self.buffers = []

        def demux(self, video):
            for packet in device.demux(video):
                self.buffers.append(packet)
                yield packet

        def __exit__(self, *_):
            for packet in self.buffers:
                ctypes.memset(packet.buffer_ptr, 0, packet.size)

    monkeypatch.setattr(av, "open", lambda *_, **__: Driver())
    with device, source_of(configured(tmp_path, source="/dev/video0")).open() as stream:
        frames = list(stream.frames)
    assert len(frames) == 24 and all(frame.y.any() for frame in frames)


def test_an_absent_usb_camera(tmp_path):
    record = capture(configured(tmp_path, source="/dev/v4l/by-id/beepi-test-absent")).record
    assert (record.status, record.reason) == ("failed", "cannot open the camera: no such file or directory")
