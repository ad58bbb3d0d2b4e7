"""Judges a few seconds of footage: its light, whether it shows anything, and the size of its bees."""

from collections.abc import Iterator
from dataclasses import replace

from beepi.classifiers import load_classifier
from beepi.classifiers.loading import DEFAULT_MODEL
from beepi.errors import UsageError
from beepi.sources.base import Stream
from beepi.tools.doctor.finding import Finding, failed, passed, skipped
from beepi.vision.bee_length import SAMPLE_SECONDS, Estimate, estimate_bee_length
from beepi.vision.frame import Frame, resize
from beepi.vision.sight import EXPLANATIONS, Sight
from beepi.vision.view import View

SMALLEST_BEE = 16  # pixels: the scale at which the counter works
ADVISED_BEE = 20  # with room for the error of measuring
_ENLARGED_UP_TO = 960
_WRONG_LENGTH = 1.5
_ENOUGH_TO_DISPUTE = 20


def judge_picture(stream: Stream, view: View) -> dict[str, Finding]:
    # The search finds no bee under about 14 px, and those are the ones to warn of.
    zoom = 2 if max(stream.size) <= _ENLARGED_UP_TO else 1
    sight = Sight(view.bee_length and view.bee_length / max(stream.size))

    def samples() -> Iterator[Frame]:
        due = 0.0
        for frame in stream.frames:
            sight.add(frame)
            if frame.time >= due:
                due = frame.time + SAMPLE_SECONDS
                yield replace(frame, y=resize(frame.y, (zoom * frame.size[0], zoom * frame.size[1])))

    mask = tuple(tuple((zoom * x, zoom * y) for x, y in polygon) for polygon in view.mask)
    seen = estimate_bee_length(samples(), load_classifier(DEFAULT_MODEL), View(mask=mask))
    seen = Estimate(seen.length and seen.length / zoom, seen.bees, seen.usable / zoom)
    cause = sight.verdict()
    if cause == "dark":
        return {"light": failed(*EXPLANATIONS[cause])}
    # Where bees can be measured the picture is usable, however it looks.
    is_blind = cause == "frozen" or not seen.length
    return {
        "light": passed("bright enough"),
        "focus": failed(*EXPLANATIONS[cause]) if cause and is_blind else passed("a clear, live picture"),
        "bees": _bees(seen, view, stream.size),
    }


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
    length = given or measured
    if not length or (not measured and length >= SMALLEST_BEE):
        return skipped("no bees to measure; try again when they fly, and if they do, move the camera closer")
    detail = f"{length:.0f} px long, {'as given' if given else 'as measured'}"
    if length < SMALLEST_BEE:
        fix = f"move the camera closer, until a bee is {ADVISED_BEE} px long or more"
        return failed(f"the bees are too small: {detail}", fix)
    return passed(detail)
