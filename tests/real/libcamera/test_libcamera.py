import json
import re

import pytest
from support.browser import chromium, page  # noqa: F401
from support.h264 import frames_by_header_alone

import beepi
from beepi.counting.analyser import Analyser
from beepi.sources.pi_stack import OLDEST_PICAMERA2
from beepi.sources.simulated import BEE_LENGTH
from beepi.vision.view import View

SECONDS = 4
ACCEPTED = pytest.mark.parametrize("release", ["newest", "oldest"])
PLAY = """async video => {
    video.muted = true;
    video.currentTime = 0;
    const end = new Promise((done, fail) => {
        video.onended = done;
        video.onerror = () => fail(video.error.message);
    });
    await Promise.all([video.play(), end]);
    const frames = video.getVideoPlaybackQuality().totalVideoFrames;
    return [video.videoWidth, video.videoHeight, video.duration, frames];
}"""


def run(pi, release, width, bee_length, captures=1, **environment):
    pi.picamera2 = release
    camera = {"source": "picamera", "seconds": SECONDS, "width": width}
    pi.configure(camera=camera, clips={"quota_gb": 1}, view={"bee_length": bee_length})
    done = pi.beepi("run", "--captures", str(captures), **environment)
    assert "Traceback" not in done.stderr and len(pi.rows()) == captures, done.stderr
    return pi.rows(), done.stderr


@pytest.fixture(scope="module")
def moving_bees(scene):
    return Analyser(View(bee_length=BEE_LENGTH)).analyse(scene).moving_bees


@ACCEPTED
def test_the_service_counts_and_keeps_clips_that_play(pi, page, moving_bees, release):  # noqa: F811
    rows, log = run(pi, release, 1280, 2 * BEE_LENGTH, captures=2)  # it counts the small stream
    for row in rows:
        assert (row["status"], row["width"], row["height"], row["fps"]) == ("ok", 1280, 960, 24), row
        assert row["moving_bees"] == pytest.approx(moving_bees, rel=0.3)
        assert frames_by_header_alone(pi.data / "clips" / row["clip"]) == pytest.approx(
            row["frames"], rel=0.2
        )
    assert not re.search(r"INFO +(Camera|Initialization|Configuration)|replacing", log), log

    clip = pi.data / "clips" / row["clip"]
    again = beepi.count(clip, bee_length=2 * BEE_LENGTH)
    assert again.status == "ok" and again.moving_bees == pytest.approx(row["moving_bees"], rel=0.1)
    page.goto(clip.as_uri())
    width, height, seconds, frames = page.locator("video").evaluate(PLAY)
    assert (width, height) == (1280, 960) and frames >= again.frames and seconds <= SECONDS + 0.1


@ACCEPTED
def test_an_encoder_that_fails_costs_the_clip_and_not_the_count(pi, release):
    [row], log = run(pi, release, 640, BEE_LENGTH, ENCODER_FAILS_AFTER=10)
    assert (row["status"], row["clip"]) == ("ok", None) and row["motions"] > 0, row
    assert row["frames"] + row["dropped_frames"] >= SECONDS * 24 - 1
    assert "no clip is kept: cannot allocate memory" in log.lower()
    assert not list((pi.data / "clips").iterdir())


def test_the_bees_are_measured_and_the_camera_is_opened_again(pi):
    [row], _ = run(pi, "newest", 640, None)
    assert (row["status"], row["bee_length_from"]) == ("ok", "estimated"), row
    assert row["bee_length"] == pytest.approx(BEE_LENGTH, rel=0.2)


def test_a_release_that_is_too_old_is_named_with_its_cure(pi):
    [row], _ = run(pi, "too old", 640, BEE_LENGTH)
    assert (row["status"], row["motions"]) == ("failed", None)
    assert f"0.3.23 is too old: beepi needs {OLDEST_PICAMERA2}" in row["reason"]
    doctor = pi.beepi("doctor")
    assert re.search(r"FAIL +camera .*too old.*\n.*apt install", doctor.stdout), doctor.stdout


def test_the_doctor_finds_the_camera_sound(pi):
    pi.configure(camera={"source": "picamera", "width": 640}, view={"bee_length": BEE_LENGTH})
    report = pi.beepi("doctor").stdout
    assert {"camera", "light", "focus", "bees"} <= set(re.findall(r"^ok +(\w+)", report, re.MULTILINE)), (
        report
    )


def test_a_bug_report_has_the_versions_and_the_camera(pi):
    pi.picamera2 = "oldest"
    code = "import json; from beepi.sources.pi_stack import camera_stack; print(json.dumps(camera_stack()))"
    facts = json.loads(pi.python("-c", code).stdout)
    assert re.match(r"v\d+\.\d+", facts.pop("libcamera"))
    assert facts == {"picamera2": OLDEST_PICAMERA2, "cameras": ["virtual"], "error": None}
