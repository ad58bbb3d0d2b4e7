"""Without a bee length, a clip is counted at a guess until bees show."""

import gzip
from contextlib import contextmanager
from dataclasses import dataclass

import pytest
from support.scenes import filmed, painted

from beepi.counting.analyser import Analyser
from beepi.counting.outputs import Outputs
from beepi.sources.base import Stream
from beepi.sources.simulated import BEE_LENGTH
from beepi.vision.view import View


@dataclass
class Film:
    images: list
    name: str = "film"
    frames_read: int = 0

    @contextmanager
    def open(self):
        yield Stream(self._frames(), (640, 480), 24)

    def _frames(self):
        for frame in filmed(self.images):
            self.frames_read += 1
            yield frame


def empty(frames):
    """With a flicker of one level, since a picture that never changes is frozen."""
    pictures = painted(), painted() ^ 1
    return [pictures[index % 5 % 2] for index in range(frames)]


def test_a_clip_without_bees_is_read_once():
    film = Film(empty(200))
    record = Analyser(View()).analyse(film)
    assert (record.bee_length, record.frames, record.motions) == (None, 200, 0)
    assert film.frames_read == 200


@pytest.mark.parametrize("empty_frames", [0, 400])
def test_bees_that_come_only_at_the_end_are_measured_and_counted_at_their_length(empty_frames, tmp_path):
    visit = [painted((60 + 10 * step, 200, 0), (80 + 10 * step, 350, 0)) for step in range(45)]
    film = Film(empty(empty_frames) + visit)
    analyser, outputs = Analyser(View()), Outputs(tmp_path / "motions.csv")
    estimated = analyser.analyse(film, outputs)
    assert estimated.bee_length == pytest.approx(BEE_LENGTH, rel=0.25)
    given = (told := Analyser(View(estimated.bee_length))).analyse(film, outputs)
    assert (estimated.motions, estimated.crops) == (given.motions, given.crops)
    assert gzip.decompress(analyser.events["motions"]) == gzip.decompress(told.events["motions"]) != b""
