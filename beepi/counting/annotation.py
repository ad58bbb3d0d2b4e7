"""The annotated video: what the counter saw, drawn over a second reading of the source."""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, repeat
from pathlib import Path

import cv2
import numpy as np

from beepi.counting.mp4 import write_mp4
from beepi.sources.base import Source
from beepi.vision.frame import Frame
from beepi.vision.results import Counts, Passage, Sighting
from beepi.vision.view import View

_LONGEST_SIDE = (640, 1280)  # room for the caption, and quick to encode
_CAPTION_HEIGHT = 48
_PASSAGE_SHOWN_SECONDS = 0.7
_CLEAR_OF_BEE = 0.7  # a mark's radius in bee lengths, so that it hides no part of the bee
_FONT = cv2.FONT_HERSHEY_SIMPLEX
_WHITE, _BLACK, _MAGENTA = (255, 255, 255), (0, 0, 0), (255, 80, 255)
# Shapes differ as well as colours, for colour-blind viewers.
_LEGEND = {  # the most important first
    "hornet": ("possible hornet", (0, 215, 255)),
    "moving": ("moving bee", (60, 230, 60)),
    "still": ("resting bee", (255, 170, 40)),
    "rejected": ("rejected", (60, 60, 255)),
}


def write_annotated(
    path: Path,
    source: Source,
    view: View,
    sightings: Iterable[list[Sighting]],
    counts: Counts,
    progress: Callable[[int], None],
    show_rejected: bool,
) -> None:
    with source.open() as stream:
        painter = _Painter(view, stream.size, stream.fps, counts, show_rejected)

        def images() -> Iterator[np.ndarray]:
            frames = zip(range(counts.frames), stream.frames, chain(sightings, repeat([])), strict=False)
            for index, frame, seen in frames:
                yield painter.paint(index, frame, seen)
                progress(index + 1)

        write_mp4(path, images(), painter.size, stream.fps)


class _Painter:
    """Paints frames in order, keeping the running count. The caption goes below the picture."""

    def __init__(
        self,
        view: View,
        source_size: tuple[int, int],
        fps: float,
        counts: Counts,
        show_rejected: bool,
    ) -> None:
        self._view, self._has_passages = view, counts.passages is not None
        self._lines = counts.openings or ([view.entrance] if view.entrance else [])
        self._states = [
            state
            for state in _LEGEND
            if {"rejected": show_rejected, "hornet": counts.hornets}.get(state, True)
        ]
        self._coming, self._shown = deque(counts.passages or []), deque[Passage]()
        self._passed = Counter[str]()
        self._scale = float(np.clip(max(source_size), *_LONGEST_SIDE)) / max(source_size)
        width, height = (max(2, 2 * round(side * self._scale / 2)) for side in source_size)
        self._picture_size, self.size = (width, height), (width, height + _CAPTION_HEIGHT)
        self._unwatched = cv2.bitwise_not(view.draw_mask(source_size, self._picture_size))
        self._passage_frames = _PASSAGE_SHOWN_SECONDS * fps
        self._stroke = round(2 * max(self._picture_size) / _LONGEST_SIDE[0])
        self._motions = 0

    def paint(self, index: int, frame: Frame, sightings: list[Sighting]) -> np.ndarray:
        image = frame.to_bgr(self._picture_size)
        if self._view.mask:
            cv2.copyTo(image // 3, self._unwatched, image)
        for line in self._lines:
            cv2.line(image, self._at(line.x0, line.y0), self._at(line.x1, line.y1), _MAGENTA, 2, cv2.LINE_AA)
        for state in reversed(self._states):
            for seen in (seen for seen in sightings if seen.state == state):
                radius = max(6, round(_CLEAR_OF_BEE * seen.length * self._scale))
                _mark(image, state, self._at(seen.x, seen.y), radius, self._stroke)
        self._motions += sum(seen.state == "moving" for seen in sightings)

        while self._coming and self._coming[0].frame <= index:
            self._shown.append(self._coming.popleft())
            self._passed[self._shown[-1].direction] += 1
        while self._shown and index - self._shown[0].frame >= self._passage_frames:
            self._shown.popleft()
        for passage in self._shown:
            _label(image, passage.direction.upper(), self._at(passage.x, passage.y))
        return np.vstack([image, self._caption(index)])

    def _caption(self, index: int) -> np.ndarray:
        strip = np.full((_CAPTION_HEIGHT, self.size[0], 3), 24, np.uint8)
        totals = f"frame {index}   motions {self._motions}"
        if self._has_passages:
            totals += f"   in {self._passed['in']}   out {self._passed['out']}"
        cv2.putText(strip, totals, (8, 19), _FONT, 0.5, _WHITE, 1, cv2.LINE_AA)
        for column, state in enumerate(self._states):
            meaning, colour = _LEGEND[state]
            _mark(strip, state, (14 + 145 * column, 35), 6, 2)
            cv2.putText(strip, meaning, (26 + 145 * column, 40), _FONT, 0.45, colour, 1, cv2.LINE_AA)
        return strip

    def _at(self, x: float, y: float) -> tuple[int, int]:
        column, row = (round(min(max(value * self._scale, -1e6), 1e6)) for value in (x, y))
        return column, row


def _mark(image: np.ndarray, state: str, centre: tuple[int, int], radius: int, stroke: int) -> None:
    """With a dark edge, which shows on a white board as the colour does on a dark one."""
    for colour, width in ((_BLACK, stroke + 2), (_LEGEND[state][1], stroke)):
        if state == "moving":
            cv2.circle(image, centre, radius, colour, width, cv2.LINE_AA)
        elif state == "hornet":
            cv2.drawMarker(image, centre, colour, cv2.MARKER_DIAMOND, round(2.6 * radius), width, cv2.LINE_AA)
        elif state == "still":
            cv2.drawMarker(image, centre, colour, cv2.MARKER_SQUARE, 2 * radius, width, cv2.LINE_AA)
        else:  # what is no bee has no length
            cv2.drawMarker(image, centre, colour, cv2.MARKER_TILTED_CROSS, 5 * stroke, width - 1, cv2.LINE_AA)


def _label(image: np.ndarray, text: str, centre: tuple[int, int]) -> None:
    (width, height), _ = cv2.getTextSize(text, _FONT, 0.6, 2)
    left, baseline = centre[0] - width // 2, centre[1] + height // 2
    cv2.rectangle(image, (left - 3, baseline - height - 3), (left + width + 3, baseline + 4), _MAGENTA, -1)
    cv2.putText(image, text, (left, baseline), _FONT, 0.6, _BLACK, 2, cv2.LINE_AA)
