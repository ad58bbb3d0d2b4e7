import os

import cv2
import numpy as np
import pytest
from support.clips import cut_short, flat, noise, write_clip

from beepi.errors import SourceError
from beepi.sources.video_file import VideoFile


def read(path, **settings):
    with VideoFile(path, **settings).open() as stream:
        return stream, list(stream.frames)


def test_a_tag_that_is_not_utf8_does_no_harm(tmp_path):
    clip = write_clip(tmp_path / "a.mp4", flat(120))
    content = clip.read_bytes()
    assert b"VideoHandler" in content
    clip.write_bytes(content.replace(b"VideoHandler", b"Cam\xe9ra vid\xe9o"))
    assert len(read(clip)[1]) == 12


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        ("a.mp4", "libx264"),
        ("a.mkv", "libx264"),
        ("a.avi", "libx264"),
        ("a.avi", "mpeg4"),
        ("a.ts", "libx264"),
        ("12:30 50%d ü.MP4", "libx264"),
    ],
)
def test_a_whole_clip_gives_every_frame_on_time(tmp_path, name, codec):
    stream, frames = read(write_clip(tmp_path / name, flat(120, frames=30), fps=30, codec=codec))
    assert (stream.fps, stream.fps_guessed, stream.size, stream.faults) == (30, False, (96, 64), [])
    assert [frame.time for frame in frames] == pytest.approx(np.arange(30) / 30, abs=0.002)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_a_longer_sound_track_is_no_damage(tmp_path, name):
    stream, frames = read(write_clip(tmp_path / name, noise(24), sound=3))
    assert (len(frames), stream.faults) == (24, [])


@pytest.mark.parametrize(("first_tick", "sound"), [(0, 3), (2, 0)])
def test_a_whole_wmv_is_not_taken_for_a_cut_one(tmp_path, first_tick, sound):
    ticks = range(first_tick, first_tick + 24)
    clip = write_clip(tmp_path / "a.wmv", noise(24), codec="wmv2", ticks=ticks, sound=sound)
    stream, frames = read(clip)
    assert (len(frames), stream.faults) == (24, [])
    assert read(cut_short(clip))[0].faults


def test_a_raw_stream_has_a_guessed_rate_unless_one_is_given(tmp_path):
    clip = write_clip(tmp_path / "a.h264", noise(10))
    stream, frames = read(clip)
    assert (stream.fps_guessed, stream.faults, len(frames)) == (True, [], 10)
    for given in ({"fps": 90}, {"raw_fps": 90}):
        stream, frames = read(clip, **given)
        assert (stream.fps, stream.fps_guessed, frames[9].time) == (90, False, pytest.approx(0.1))


def test_dropped_frames_leave_a_gap_unless_the_rate_is_overridden(tmp_path):
    ticks = [*range(10), *range(14, 24)]
    clip = write_clip(tmp_path / "a.mp4", noise(20), ticks=ticks)
    stream, frames = read(clip, raw_fps=10)
    assert (stream.fps, stream.faults) == (24, [])
    assert [round(24 * frame.time) for frame in frames] == ticks
    assert [round(10 * frame.time) for frame in read(clip, fps=10)[1]] == list(range(20))


def test_seconds_limits_the_reading_and_is_no_damage(tmp_path):
    stream, frames = read(write_clip(tmp_path / "a.mkv", noise(48)), seconds=1)
    assert (len(frames), stream.faults) == (24, [])


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi"])
def test_a_cut_off_clip_gives_what_it_has_and_says_so(tmp_path, name):
    stream, frames = read(cut_short(write_clip(tmp_path / name, noise(48))))
    assert 10 < len(frames) < 40
    assert "ends at" in stream.faults[0]


def test_reading_goes_on_past_damage(tmp_path):
    clip = write_clip(tmp_path / "a.mp4", noise(48))
    content = bytearray(clip.read_bytes())
    middle = len(content) // 2
    content[middle : middle + 6000] = b"\xff" * 6000
    clip.write_bytes(content)
    stream, frames = read(clip)
    assert len(frames) > 36
    assert "damaged" in stream.faults[0]


@pytest.mark.parametrize("degrees", [90, 180, -90])
def test_frames_are_turned_upright(tmp_path, degrees):
    images = flat(40)
    images[:, :16, :16] = 230
    stream, frames = read(write_clip(tmp_path / "a.mp4", images, rotation=degrees))
    upright = np.rot90(images[0], degrees // 90)
    assert stream.size == frames[0].size == upright.shape[1::-1]
    assert np.abs(frames[0].to_bgr().astype(int) - upright).mean() < 3


@pytest.mark.parametrize(
    ("codec", "pix_fmt", "colour"),
    [
        ("libx264", "yuv420p", (30, 120, 220)),
        ("mjpeg", "yuvj422p", (30, 120, 220)),
        ("ffv1", "yuv420p10le", (30, 120, 220)),
        ("ffv1", "bgr0", (30, 120, 220)),
        ("ffv1", "gray", (230, 230, 230)),
        ("rawvideo", "yuyv422", (30, 120, 220)),
    ],
)
def test_every_pixel_format_keeps_its_colours(tmp_path, codec, pix_fmt, colour):
    frame = read(write_clip(tmp_path / "a.mkv", flat(colour), codec=codec, pix_fmt=pix_fmt))[1][0]
    assert frame.y.dtype == np.uint8
    assert frame.to_bgr()[20, 20].tolist() == pytest.approx(colour, abs=5)


def test_odd_sizes_are_kept(tmp_path):
    frames = read(write_clip(tmp_path / "a.mkv", noise(3, (95, 63)), codec="ffv1"))[1]
    assert (frames[0].size, frames[0].u.shape) == ((95, 63), (32, 48))


def test_a_change_of_size_is_scaled_to_the_first(tmp_path):
    parts = [write_clip(tmp_path / "part.h264", noise(5, size)).read_bytes() for size in ((96, 64), (48, 32))]
    (tmp_path / "joined.h264").write_bytes(b"".join(parts))
    assert [frame.size for frame in read(tmp_path / "joined.h264")[1]] == [(96, 64)] * 10


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("gone.mp4", None, "no such file"),
        ("empty.mp4", b"", "empty"),
        ("words.mp4", b"not a film\n" * 99, "not a video"),
        ("words.txt", b"not a film\n" * 999, "not a video"),
        ("words.h264", b"not a film\n" * 99, "not a video"),
        ("still.png", cv2.imencode(".png", noise(1)[0])[1].tobytes(), "not a video"),
        ("still.jpg", cv2.imencode(".jpg", noise(1)[0])[1].tobytes(), "not a video"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_video_is_named_with_its_cause(tmp_path, name, content, cause):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(SourceError, match=f"{name}: .*{cause}"):
        read(tmp_path / name)


def test_a_pipe_is_refused_and_not_waited_for(tmp_path):
    os.mkfifo(tmp_path / "pipe.mp4")
    with pytest.raises(SourceError, match="not a regular file"):
        read(tmp_path / "pipe.mp4")


@pytest.mark.parametrize(
    ("suffix", "given", "fps"), [("h264", {}, 30), ("h264", {"fps": 20}, 20), ("mp4", {}, 24)]
)
def test_an_appmais_name_gives_the_rate_of_a_file_that_has_none(tmp_path, suffix, given, fps):
    stream, _ = read(write_clip(tmp_path / f"AppMAIS7L@2023-06-26@11-55-00.{suffix}", noise(10)), **given)
    assert (stream.fps, stream.fps_guessed) == (fps, False)
