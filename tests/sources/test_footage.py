"""Whatever a camera does to its frames and stamps, the same frames come out at the same times."""

import subprocess

import numpy as np
import pytest
from support.clips import write_clip

from beepi.sources.padding import Padding
from beepi.sources.video_file import VideoFile

FPS = 24


def flight(moves):
    """A bright square that moves on where `moves` is true, above a still board with a mark in one corner."""
    images = np.full((len(moves), 64, 96, 3), 60, np.uint8)
    images[:, :8, :16] = 160
    for image, place in zip(images, np.cumsum(moves) * 16 % 80, strict=True):
        image[32:48, place : place + 12] = 230
    return images


def ffmpeg(source, target, options):
    command = ["ffmpeg", "-nostdin", "-v", "error", "-i", source, *options.split(), target]
    subprocess.run(command, check=True)
    return target


def read(path):
    with VideoFile(path).open() as stream:
        opening_fps = stream.fps
        return stream, list(stream.frames), opening_fps


def assert_same(path, images, fps=FPS):
    stream, frames, opening_fps = read(path)
    assert (opening_fps, stream.fps) == pytest.approx((fps, fps), rel=0.02)
    assert (len(frames), stream.size, stream.faults) == (len(images), images.shape[2:0:-1], [])
    assert np.diff([frame.time for frame in frames]) == pytest.approx(1 / fps, rel=0.15)
    assert max(np.abs(f.to_bgr().astype(int) - i).mean() for f, i in zip(frames, images, strict=True)) < 3


@pytest.fixture
def busy(tmp_path):
    images = flight([1] * 96)
    return write_clip(tmp_path / "busy.mp4", images), images


@pytest.mark.parametrize("padded_fps", [30, 32, 48, 60, 96])
def test_repeats_are_left_out(tmp_path, busy, padded_fps):
    assert_same(ffmpeg(busy[0], tmp_path / "a.mp4", f"-vf fps={padded_fps}"), busy[1])


def test_a_quiet_stretch_of_a_padded_clip_weighs_as_much_as_a_busy_one(tmp_path):
    images = flight([1] * 30 + [0] * 60 + [1] * 30)
    assert_same(write_clip(tmp_path / "a.mp4", images.repeat(2, axis=0), fps=2 * FPS), images)


def test_padding_that_shows_late_still_gives_the_true_rate_and_length(tmp_path):
    images = flight([0] * 72 + [1] * 48)
    stream, frames, _ = read(write_clip(tmp_path / "a.mp4", images.repeat(2, axis=0), fps=2 * FPS))
    assert (stream.fps, len(frames) - stream.surplus_frames) == (FPS, pytest.approx(120, abs=1))


@pytest.mark.parametrize(
    "moves",
    [
        pytest.param([0] * 60, id="frozen"),
        pytest.param([1] * 20 + [0] * 40 + [1] * 20, id="frozen for a while"),
        pytest.param([1] * 20 + [0] + [1] * 20, id="one repeat"),
        pytest.param(([1] + [0] * 23) * 6, id="a clock that ticks"),
        pytest.param([move for rest in (1, 5, 2, 8, 3, 1, 6, 2) for move in [1] + [0] * rest], id="fits"),
    ],
)
def test_a_still_picture_is_no_padding(tmp_path, moves):
    assert_same(write_clip(tmp_path / "a.mp4", flight(moves)), flight(moves))


def test_padding_may_end(tmp_path):
    stream, frames, _ = read(write_clip(tmp_path / "a.mp4", flight([1, 0] * 24 + [1] * 24 + [0] * 24)))
    assert len(frames) == 72
    assert len(frames) / stream.fps == pytest.approx(4, rel=0.03)


@pytest.mark.parametrize(
    "stamps",
    ["floor(N/9)*9*3750+mod(N\\,9)*90", "N*90", "N*3750+900*sin(N*N)+900"],
    ids=["bursts", "1 ms", "jitter"],
)
def test_stamps_are_evened_out(tmp_path, busy, stamps):
    plain = ffmpeg(busy[0], tmp_path / "plain.mp4", "-bf 0 -video_track_timescale 90000")
    assert_same(ffmpeg(plain, tmp_path / "a.mp4", f"-c copy -bsf:v setts=ts={stamps}"), busy[1])


def test_slight_jitter_leaves_no_trace_in_the_times(tmp_path, busy):
    plain = ffmpeg(busy[0], tmp_path / "plain.mp4", "-bf 0 -video_track_timescale 90000")
    jittery = ffmpeg(plain, tmp_path / "a.mp4", "-c copy -bsf:v setts=ts=N*3750+450*sin(N*N)+450")
    steps = np.diff([frame.time for frame in read(jittery)[1]])
    assert np.ptp(steps) < 1e-9
    assert steps[0] == pytest.approx(1 / FPS, rel=0.002)


@pytest.mark.parametrize("steps", [[1] * 100 + [2] * 200, [2] * 100 + [1] * 200], ids=["slower", "faster"])
def test_a_change_of_rate_keeps_its_times_and_the_length(tmp_path, steps):
    ticks = np.cumsum([0, *steps])
    stream, frames, _ = read(write_clip(tmp_path / "a.mp4", flight([1] * len(ticks)), ticks=ticks.tolist()))
    assert [frame.time for frame in frames] == pytest.approx(ticks / FPS, abs=1 / FPS)
    assert len(frames) / stream.fps == pytest.approx(ticks[-1] / FPS, rel=0.02)


def test_an_interlaced_clip_shows_each_bee_once(tmp_path, busy):
    options = "-vf tinterlace=interleave_top,setfield=tff -flags +ildct+ilme -c:v libx264 -crf 10"
    assert_same(ffmpeg(busy[0], tmp_path / "a.MTS", options), busy[1][::2], FPS / 2)


@pytest.mark.parametrize("squeeze", ["scale=48:64,setsar=2", "scale=96:32,setsar=1/2"])
def test_pixels_come_out_square(tmp_path, busy, squeeze):
    assert_same(ffmpeg(busy[0], tmp_path / "a.mp4", f"-vf {squeeze}"), busy[1])


@pytest.mark.parametrize("degrees", [0, 90, 180, -90])
def test_a_mirror_tag_is_no_turn(tmp_path, degrees):
    images = flight([1] * 4)
    tagged = write_clip(tmp_path / "a.mp4", images, rotation=degrees, mirrored=True)
    assert_same(tagged, np.rot90(images, degrees // 90, (1, 2))[:, :, ::-1])


@pytest.mark.parametrize("start", range(100, 150, 7))
def test_padding_that_begins_late_in_a_busy_scene_is_soon_found(start):
    pictures = np.random.default_rng(0).integers(0, 255, (300, 48, 64), np.uint8)
    padding = Padding()
    repeats = [padding.repeats(pictures[n if n < start else n // 2 * 2]) for n in range(300)]
    assert not any(repeats[:start]) and padding.share == 0.5
    assert repeats[start + 50 :] == [n % 2 == 1 for n in range(start + 50, 300)]


def test_padding_that_begins_late_adds_no_frames_on_average():
    pictures, errors = np.random.default_rng(0).integers(0, 255, (200, 48, 64), np.uint8), []
    for start in range(50, 100, 3):
        padding = Padding()
        given = sum(not padding.repeats(pictures[n if n < start else n // 2 * 2]) for n in range(200))
        errors.append(given - padding.surplus - (start + 200) / 2)
    assert abs(np.mean(errors)) < 3 and np.abs(errors).max() < 13
