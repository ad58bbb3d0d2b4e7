"""Judges a few seconds of footage: its light, its focus and the size of its bees."""

from collections.abc import Iterator
from dataclasses import replace

import cv2
import numpy as np

from beepi.classifiers import load_classifier
from beepi.classifiers.loading import DEFAULT_MODEL
from beepi.errors import UsageError
from beepi.sources.base import Stream
from beepi.tools.doctor.finding import Finding, failed, passed, skipped
from beepi.vision.bee_length import SAMPLE_SECONDS, Estimate, estimate_bee_length
from beepi.vision.frame import Frame, resize
from beepi.vision.sight import is_dark
from beepi.vision.view import View

SMALLEST_BEE = 16  # pixels: the scale at which the counter works
# Edges blurred by an eighth of a bee. Simulated counts hold at a tenth (1.31), and halve at 0.15 (1.17).
LEAST_SHARPNESS = 1.24
_SHARPNESS_BEE = 24
_ENLARGED_UP_TO = 960
_WRONG_LENGTH = 1.5
_ENOUGH_TO_DISPUTE = 20


def judge_picture(stream: Stream, view: View) -> dict[str, Finding]:
    # The search finds no bee under about 14 px, and those are the ones to warn of.
    zoom = 2 if max(stream.size) <= _ENLARGED_UP_TO else 1
    dark: list[bool] = []
    lit: list[np.ndarray] = []

    def samples() -> Iterator[Frame]:
        due = 0.0
        for frame in stream.frames:
            if frame.time >= due:
                due = frame.time + SAMPLE_SECONDS
                dark.append(is_dark(frame.y, frame.full_range))
                if not dark[-1]:
                    lit[:] = [frame.y.copy()]  # the latest, when exposure and focus have settled
                yield replace(frame, y=resize(frame.y, (zoom * frame.size[0], zoom * frame.size[1])))

    mask = tuple(tuple((zoom * x, zoom * y) for x, y in polygon) for polygon in view.mask)
    seen = estimate_bee_length(samples(), load_classifier(DEFAULT_MODEL), View(mask=mask))
    seen = Estimate(seen.length and seen.length / zoom, seen.bees, seen.usable / zoom)
    if 2 * sum(dark) > len(dark):
        fix = "try again by day; if it is day, uncover the lens"
        return {"light": failed("the picture is too dark to show a bee", fix)}
    return {
        "light": passed("bright enough"),
        "focus": _focus(lit[0], view.bee_length or seen.usable),
        "bees": _bees(seen, view, stream.size),
    }


def sharpness(luma: np.ndarray, bee_length: float) -> float:
    """How much further blurring flattens the steepest edges: 1 is not at all. Contrast cancels out."""
    scale = min(1, _SHARPNESS_BEE / bee_length)
    size = [max(2, round(side * scale)) for side in luma.shape[::-1]]
    picture = cv2.resize(luma.astype(np.float32), size, interpolation=cv2.INTER_AREA)

    def steepness(sigma: float) -> float:
        slopes = np.hypot(*np.gradient(cv2.GaussianBlur(picture, (0, 0), sigma)))
        # Black borders and burnt-in clocks lie at the edges, and are sharp whatever the lens does.
        top, left = (side // 10 for side in slopes.shape)
        return float(np.percentile(slopes[top : -top or None, left : -left or None], 99.5))

    # A blank picture has only noise, which would pass for sharp edges.
    return steepness(0.7) / coarse if (coarse := steepness(2.5)) > 0.5 else 1.0


def _focus(luma: np.ndarray, bee_length: float) -> Finding:
    detail = f"sharpness {(value := sharpness(luma, bee_length)):.2f}, and {LEAST_SHARPNESS} is needed"
    if value >= LEAST_SHARPNESS:
        return passed(detail)
    fix = "wipe the lens and the window, and focus on the landing board"
    return failed(f"the picture is blurred or blank: {detail}", fix)


def _bees(seen: Estimate, view: View, size: tuple[int, int]) -> Finding:
    try:
        view.check_fits(size)
    except UsageError as error:
        return failed(str(error), "correct [view] in the configuration, in this picture's pixels")
    given, measured = view.bee_length, seen.length
    sure = seen.bees >= _ENOUGH_TO_DISPUTE
    if given and measured and sure and max(given / measured, measured / given) > _WRONG_LENGTH:
        problem = f"view.bee_length is {given:g}, but the bees measure {measured:.0f} px"
        return failed(problem, f"set view.bee_length = {measured:.0f}, or leave it out")
    if not (length := given or measured):
        return skipped("no bees to measure; try again when they fly, and if they do, move the camera closer")
    detail = f"{length:.0f} px long, {'as given' if given else 'as measured'}"
    if length < SMALLEST_BEE:
        fix = f"move the camera closer, until a bee is {2 * SMALLEST_BEE} px long or more"
        return failed(f"the bees are too small: {detail}", fix)
    return passed(detail)
