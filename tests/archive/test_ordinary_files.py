"""Every kind of file gives the count of the plain one, within what another encoding changes."""

from itertools import islice

import cv2
import numpy as np
import pytest
from support.clips import flat, write_clip

import beepi
from beepi.errors import SourceError
from beepi.sources.folders import find_clips

FRAMES = 36
KINDS = {
    "rotated.mp4": (lambda image: np.rot90(image, -1), {"rotation": 90}),
    "variable rate.mkv": (None, {"fps": 240, "ticks": [10 * n + n % 3 for n in range(FRAMES)]}),
    "odd size.mp4": (lambda image: image[:-1, :-1], {"pix_fmt": "yuv444p"}),
    "10 bit.mp4": (None, {"pix_fmt": "yuv420p10le"}),
    "grey.mkv": (None, {"codec": "ffv1", "pix_fmt": "gray"}),
    "mjpeg.avi": (None, {"codec": "mjpeg", "pix_fmt": "yuvj420p"}),
    "hevc.mp4": (None, {"codec": "libx265"}),
    "sound first.mp4": (None, {"sound": 2}),
    "ruche é 蜂箱 100%.MP4": (None, {}),
}


@pytest.fixture(scope="module")
def images(hive):
    with hive.open() as stream:
        return [frame.to_bgr() for frame in islice(stream.frames, 48, 48 + FRAMES)]


@pytest.fixture(scope="module")
def plain(images, tmp_path_factory):
    motions = beepi.count(
        write_clip(tmp_path_factory.mktemp("plain") / "a.mp4", images), bee_length=40
    ).motions
    assert motions > 30
    return "ok", FRAMES, pytest.approx(motions, rel=0.1)


@pytest.mark.parametrize("name", KINDS)
def test_it_counts_as_the_plain_clip_does(images, plain, tmp_path, name):
    change, options = KINDS[name]
    write_clip(tmp_path / name, list(map(change, images)) if change else images, **options)
    (tmp_path / f"._{name}").write_text("resource fork")
    (tmp_path / "loop.mp4").symlink_to("loop.mp4")
    (clip,), _ = find_clips([tmp_path])
    record = beepi.count(clip, bee_length=40)
    assert (record.status, record.frames, record.motions) == plain


def test_4k_counts_as_the_plain_clip_does(images, plain, tmp_path):
    class Enlarged(list):  # all at once they would take a gigabyte
        def __getitem__(self, n):
            return cv2.resize(images[n], None, fx=6, fy=6)

        def __iter__(self):
            return map(self.__getitem__, range(FRAMES))

    record = beepi.count(write_clip(tmp_path / "4k.mp4", Enlarged(images)), bee_length=240)
    assert (record.status, record.frames, record.motions) == plain


@pytest.mark.parametrize("name", ["a.mp4", "a.h264"])
def test_frames_past_the_limit_are_refused(tmp_path, name):
    with pytest.raises(SourceError, match="8200x16; the limit is 8192"):
        beepi.count(write_clip(tmp_path / name, flat(150, 2, (8200, 16))))
