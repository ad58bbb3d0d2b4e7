"""Whether the camera saw the hive: the one judgement of dark and blind footage."""

import math
from bisect import bisect
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, takewhile
from typing import Literal, NamedTuple

import cv2
import numpy as np

from beepi.vision.frame import LUMA_TO_FULL_RANGE, Frame, quantile, resize

Cause = Literal["dark", "covered", "white", "misted", "frozen"]
EXPLANATIONS: dict[Cause, tuple[str, str]] = {
    "dark": ("the picture is too dark to show a bee", "try again by day; if it is day, uncover the lens"),
    "covered": ("the picture is blank", "uncover or wipe the lens, and point it at the entrance"),
    "white": ("the picture is burnt out", "shade the lens, or shorten the exposure"),
    "misted": ("the picture is misted or far out of focus", "wipe the lens, and focus on the landing board"),
    "frozen": ("the picture is frozen", "restart the camera"),
}
"""What is wrong, and its cure."""

DARK_LEVEL = 30  # of 255. A tenth of the light leaves 25 at most, and a third of it about 55.
DIM_LEVEL, WHITE_LEVEL = 45, 235
MIN_LIT_SHARE = 0.02
GLANCE_SECONDS, GLANCES_PER_LOOK = 0.25, 4
_GLANCE_SIZE = 96, 72
SIDES, PIXELS_PER_BEE = (160, 320), 7  # of the picture that is judged
LEAST_DETAIL, MOST_NOISE = 0.6, 2.2  # levels
LEAST_SHARPNESS = 0.42  # soft leaf shade on a wall has 0.6, and a blur of half a bee under 0.35
SOFT = 0.55  # less than this is blind in a view that used to be far sharper
AS_EARLIER, FAR_SOFTER = 0.8, 0.6  # shares of the earlier sharpness
BRIEF_SECONDS = 3.0  # exposure settles, or a bee crosses the lens
FREEZE_SECONDS = 1.5
LONGEST_KEY_INTERVAL = 300  # frames; x264's own is 250
BUSY = 1.5  # moving bees to a frame: so many do not all stop at once
SURE_EVIDENCE, BEES_PER_FRAME = 3.0, 0.25
SMEARED_LENGTH = 1.4  # mist spreads a few bees into large blots, and hides the rest


def is_dark(luma: np.ndarray, full_range: bool = True) -> bool:
    """A lamp or a burnt-in clock does not make a night frame countable."""
    step = max(1, max(luma.shape) // 48)
    sample = luma[::step, ::step]
    level = DARK_LEVEL if full_range else 16 + DARK_LEVEL * 219 // 255
    return int(np.count_nonzero(sample > level)) < MIN_LIT_SHARE * sample.size


def explain(cause: Cause) -> str:
    return ": ".join(EXPLANATIONS[cause])


class Detail(NamedTuple):
    fine: float
    """The contrast of the strongest small features, in levels."""
    sharpness: float
    """That over the contrast of features four times the size. Light and haze cancel out."""


def measure_detail(picture: np.ndarray, other: np.ndarray | None = None) -> Detail:
    """Of a small grey picture. `other`, from a moment before, shows how much of it is noise."""

    def band(image: np.ndarray, sigma: float) -> np.ndarray:
        inner, outer = (cv2.GaussianBlur(image, (0, 0), each) for each in (sigma, 2 * sigma))
        return np.abs(_middle(_middle(inner - outer).T))

    levels = picture.astype(np.float32)
    fine = quantile(band(levels, 0.8), 0.99)
    coarse = quantile(band(_halved(levels), 1.6), 0.99)
    noise = 0.0
    if other is not None and fine < 2 * MOST_NOISE:
        noise = 2.7 * quantile(band(levels - other, 0.8), 0.5)  # a difference's median to one's top 1%
    # What moves passes for noise too. So err high to find a blank picture, and low to find a blurred one.
    high, low = (math.sqrt(max(fine**2 - min(by * noise, MOST_NOISE) ** 2, 0)) for by in (1.2, 0.7))
    return Detail(high, low / max(coarse, 1e-3))


@dataclass(slots=True)
class _Glance:
    """Stands for the frames from its own up to the next glance."""

    time: float
    dark: bool
    fault: Cause | None
    changed: float = 1
    """The share of pixels that differ at all from the glance before."""
    jumped: float = 1
    """The share that differ by more than rounding."""
    flat: float = 0
    """Of a still picture: the share of pixels equal to their neighbour, which compression raises."""
    frames: int = 0
    bees: int = 0

    @property
    def still(self) -> bool:
        return self.changed < 0.04 and self.jumped < 0.0003


class Sight:
    """Give it each frame with `add`. It glances at four a second, and looks closely at one of those.

    `bee_length`, as a share of the picture's longer side, only makes it look closer where bees are small.
    `earlier` is a small grey picture of this view from when bees were seen in it: the detail to expect.
    """

    def __init__(self, bee_length: float | None = None, earlier: np.ndarray | None = None) -> None:
        self._side = int(np.clip(PIXELS_PER_BEE / (bee_length or 1), *SIDES))
        self._earlier = earlier
        self._glances: list[_Glance] = []
        self._times: list[float] = []
        self._sample: np.ndarray | None = None
        self._picture: np.ndarray | None = None

    def add(self, frame: Frame) -> None:
        if not self._glances or frame.time >= self._glances[-1].time + GLANCE_SECONDS:
            self._glances.append(self._glance(frame))
            self._times.append(frame.time)
        self._glances[-1].frames += 1

    def note_bee(self, time: float, evidence: float, length: float = 1) -> None:
        """The counter saw one move. Where bees are made out the picture is usable, however it looks."""
        if evidence > SURE_EVIDENCE and length < SMEARED_LENGTH:
            self._glances[bisect(self._times, time, 1) - 1].bees += 1

    def lost_frames(self) -> Counter[Cause]:
        """How many frames so far showed nothing, by cause, besides those that `is_dark` knows."""
        causes: list[Cause | None] = [None] * len(self._glances)
        for stretch in _stretches([glance.fault is not None for glance in self._glances]):
            if self._lasts(stretch, BRIEF_SECONDS) or 2 * len(stretch) > len(causes):
                for index in stretch:
                    causes[index] = None if self._shows_bees(index) else self._glances[index].fault
        for stretch in self._freezes():
            for index in stretch:
                causes[index] = causes[index] or "frozen"
        lost: Counter[Cause] = Counter()
        for glance, cause in zip(self._glances, causes, strict=True):
            if cause and not glance.dark:
                lost[cause] += glance.frames
        return lost

    def verdict(self) -> Cause | None:
        """Why most of the frames so far showed nothing, if they did."""
        lost = self.lost_frames()
        lost["dark"] += sum(glance.frames for glance in self._glances if glance.dark)
        most = 2 * lost.total() > sum(glance.frames for glance in self._glances)
        return lost.most_common(1)[0][0] if most else None

    def _glance(self, frame: Frame) -> _Glance:
        sample = cv2.resize(frame.y, _GLANCE_SIZE, interpolation=cv2.INTER_NEAREST)
        before, self._sample = self._sample, sample
        fault = self._glances[-1].fault if self._glances else None
        glance = _Glance(frame.time, is_dark(sample, frame.full_range), fault)
        if before is not None:
            change = _middle(cv2.absdiff(sample, before))
            glance.changed, glance.jumped = (np.count_nonzero(change > by) / change.size for by in (0, 3))
        if glance.still:
            rows = _middle(frame.y)[:: len(frame.y) // 16 + 1]
            glance.flat = float(np.count_nonzero(rows[:, 1:] == rows[:, :-1]) / rows.size)
        index = len(self._glances)
        if not glance.dark and (fault or index == 0 or index % GLANCES_PER_LOOK == 1):
            glance.fault = self._look(frame)
        if index == 1:  # the first look could not tell noise from detail
            self._glances[0].fault = self._glances[0].fault or glance.fault
        return glance

    def _look(self, frame: Frame) -> Cause | None:
        width, height = (max(4, round(side * self._side / max(frame.size))) for side in frame.size)
        picture = _halved(cv2.resize(frame.y, (2 * width, 2 * height), interpolation=cv2.INTER_NEAREST))
        picture = picture if frame.full_range else cv2.LUT(picture, LUMA_TO_FULL_RANGE)
        other, self._picture = self._picture, picture
        if self._is_clear(picture, other if other is not None and other.shape == picture.shape else None):
            return None
        level = quantile(picture, 0.5)
        if level < DIM_LEVEL:  # at nightfall a camera's gain lifts the black, and smears what is left
            return "dark"
        if level > WHITE_LEVEL:
            return "white"
        return "misted" if np.std(_middle(_halved(_halved(picture)))) > 3 else "covered"

    def _is_clear(self, picture: np.ndarray, other: np.ndarray | None) -> bool:
        detail = measure_detail(picture, other)
        is_clear = detail.fine >= LEAST_DETAIL and detail.sharpness >= LEAST_SHARPNESS
        if self._earlier is None or (is_clear and detail.sharpness >= SOFT):
            return is_clear
        then = measure_detail(self._earlier)
        now = measure_detail(cv2.resize(picture, self._earlier.shape[::-1], interpolation=cv2.INTER_AREA))
        if is_clear:
            return now.sharpness >= FAR_SOFTER * then.sharpness
        return now.sharpness >= AS_EARLIER * then.sharpness and now.fine >= then.fine / 3

    def _shows_bees(self, index: int) -> bool:
        reach = round(BRIEF_SECONDS / GLANCE_SECONDS)
        near = self._glances[max(0, index - reach) : index + reach + 1]
        return sum(glance.bees for glance in near) >= BEES_PER_FRAME * sum(glance.frames for glance in near)

    def _lasts(self, stretch: range, seconds: float) -> bool:
        return self._glances[stretch[-1]].time - self._glances[stretch[0]].time + GLANCE_SECONDS >= seconds

    def _freezes(self) -> Iterator[range]:
        """A live sensor's noise changes every frame, unless an encoder throws it away.

        Such an encoder gives itself away by a flat picture, or by a jump at each key frame.
        """
        still = [glance.still for glance in self._glances]
        key = [0 < i < len(still) - 1 and still[i - 1] and still[i + 1] for i in range(len(still))]
        for stretch in _stretches([a or b for a, b in zip(still, key, strict=True)]):
            glances = self._glances[stretch.start : stretch.stop]
            # Noise that came through just before shows that the encoder does not drop it.
            was_lively = any(one.changed > 0.2 for one in self._glances[1 : stretch.start][-8:])
            jumps = sum(one.jumped > 0.03 for one in glances)
            compressed = jumps > was_lively or glances[0].flat > (0.85 if was_lively else 0.66)
            unchanged = takewhile(lambda one: one.still, reversed(glances))
            endless = sum(one.frames for one in unchanged) > LONGEST_KEY_INTERVAL
            was_busy = any(one.bees >= BUSY * one.frames for one in self._glances[: stretch.start][-3:])
            if self._lasts(stretch, FREEZE_SECONDS) and (endless or was_busy or not compressed):
                # The first still glance repeats the one before, which an encoder may only have refined.
                first = stretch.start - 1
                yield range(first - (self._glances[first].jumped == 0), stretch.stop)


def _stretches(flags: list[bool]) -> Iterator[range]:
    for flag, group in groupby(range(len(flags)), flags.__getitem__):
        if flag:
            indices = list(group)
            yield range(indices[0], indices[-1] + 1)


def _middle(picture: np.ndarray) -> np.ndarray:
    """Without the top and bottom rows. Borders and burnt-in clocks stay sharp and running there."""
    margin = len(picture) // 8
    return picture[margin : len(picture) - margin]


def _halved(picture: np.ndarray) -> np.ndarray:
    return resize(picture, (max(1, picture.shape[1] // 2), max(1, picture.shape[0] // 2)))
