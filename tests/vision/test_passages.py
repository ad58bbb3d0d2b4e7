"""Passages and the finding of the entrance, from scripted detections: these hold for any model."""

import numpy as np
import pytest
from support.scenes import count_scripted, walk

from beepi.vision.entrance import MOST_ENDS, EntranceEvidence
from beepi.vision.view import Entrance

LINE = Entrance(240, 400, 560, 400)
SIZE = (800, 800)
OPENINGS = {
    "a slot": [(6 + 10j, 14 + 10j)],
    "a slanting slot": [(7 + 7j, 12 + 11j)],
    "a round hole": [(10 + 10j, 10.3 + 10j)],
    "an edge of the picture": [(6 + 0.2j, 12 + 0.2j)],
    "two holes": [(4 + 10j, 5 + 10j), (15 + 8j, 16 + 8j)],
}
PAUSE = [None] * 24
MIDDLE = 10 + 10j
# The line runs through the middle; routes are written for a hive at the top, and turned.
TURNS = {"top": 1, "right": 1j, "bottom": -1, "left": -1j}
JOURNEYS = {
    "goes in": ([*walk(4j, 0.2j), *PAUSE], ["in"]),
    "comes out": ([*PAUSE, *walk(0.2j, 4j), *PAUSE], ["out"]),
    "comes out and goes back": ([*PAUSE, *walk(0.2j, 3j, 1 + 0.2j), *PAUSE], ["out", "in"]),
    "loiters on the line": ([*PAUSE, *walk(0.2j, 2 - 0.2j, -2 + 0.3j, 0j), *PAUSE], []),
    "peeks out": ([*PAUSE, *walk(0j, 0.5j, 0j, speed=0.05), *PAUSE], []),
    "flies over": ([*PAUSE, *walk(8j, -8j, speed=0.8), *PAUSE], []),
    "vanishes beside the entrance": ([*walk(7 + 4j, 7 + 0.2j), *PAUSE], []),
    "is at the line from the start": ([*walk(0.2j, 4j), *PAUSE], []),
    "is still at the line at the end": (walk(4j, 0.2j), []),
    "is lost on its way in": ([*walk(5j, 1.5j), *PAUSE, *walk(1.4j, 0.2j), *PAUSE], ["in"]),
    "is lost just after it came out": ([*PAUSE, *walk(0.1j, 0.6j), *PAUSE, *walk(0.7j, 4j), *PAUSE], ["out"]),
    "is lost near the line and walks off": ([*walk(4j, 0.8j), *PAUSE, *walk(0.8j, 4j), *PAUSE], []),
    "dives in unseen": ([*walk(9j, 1.5j, speed=0.9), *PAUSE], ["in"]),
    "goes in as another comes out": ([*walk(4j, 0.1j), *PAUSE[:6], *walk(0.5, 4j), *PAUSE], ["in", "out"]),
    "is hidden at the line a moment": ([*walk(4j, 0.2j), *PAUSE[:6], *walk(0.2j, 4j), *PAUSE], []),
}


def directions(counts):
    return [passage.direction for passage in counts.passages]


def count_at_entrance(route, side="top"):
    turn = TURNS[side]
    start, end = (40 * (MIDDLE + turn * along) for along in (-4, 4))
    turned = [None if place is None else MIDDLE + turn * place for place in route]
    return count_scripted(turned, entrance=Entrance(start.real, start.imag, end.real, end.imag, side))[0]


def traffic(start, end, bees=16, away=4j):
    """Bees that go in and come out by turns, all along an opening, and fly at the far end."""
    routes = []
    for bee, place in enumerate(np.random.default_rng(0).permutation(np.linspace(start, end, bees)).tolist()):
        route = [*walk(place, place + away / 2), *walk(place + away * 0.7, place + away * 2, speed=0.8)]
        routes.append([None] * (12 + 30 * bee) + (route if bee % 2 else route[::-1]) + PAUSE)
    return routes


@pytest.mark.parametrize("side", TURNS)
@pytest.mark.parametrize("journey", JOURNEYS)
def test_a_passage_is_a_bee_that_vanishes_or_appears_at_the_line(journey, side):
    route, expected = JOURNEYS[journey]
    assert directions(count_at_entrance(route, side)) == expected


def test_a_passage_is_reported_where_and_when_the_bee_vanished():
    route = walk(1 + 4j, 1 + 0.2j)
    [passage] = count_at_entrance([*route, *PAUSE]).passages
    assert passage[:3] == pytest.approx((len(route) - 1, 440, 400), abs=1)


@pytest.mark.parametrize("journey", JOURNEYS)
def test_played_backwards_in_and_out_are_swapped(journey):
    route, expected = JOURNEYS[journey]
    swapped = [{"in": "out", "out": "in"}[direction] for direction in reversed(expected)]
    assert directions(count_at_entrance(route[::-1])) == swapped


def test_a_passage_names_the_track_of_all_its_pieces():
    route = [None if place is None else MIDDLE + place for place in JOURNEYS["is lost on its way in"][0]]
    counts, motions = count_scripted(route, entrance=LINE)
    pieces = {motion.track for frame in motions for motion in frame}
    assert len(pieces) == 2
    assert {counts.track_ids.get(piece, piece) for piece in pieces} == {counts.passages[0].track}


@pytest.mark.parametrize("kind", OPENINGS)
def test_one_busy_clip_shows_the_entrance(kind):
    counts, _ = count_scripted(*(route for ends in OPENINGS[kind] for route in traffic(*ends)))
    assert sorted(directions(counts)) == sorted(["in", "out"] * 8 * len(OPENINGS[kind]))
    middles = sorted(((line.x0 + line.x1) / 80, (line.y0 + line.y1) / 80) for line in counts.openings)
    expected = [((start + end).real / 2, (start + end).imag / 2) for start, end in OPENINGS[kind]]
    assert np.allclose(middles, expected, atol=0.3)


def test_quiet_clips_show_it_between_them():
    known, said = EntranceEvidence(), []
    for _ in range(3):
        counts, _ = count_scripted(*traffic(8 + 10j, 12 + 10j, bees=4), known=known)
        known = EntranceEvidence.from_json((known + counts.entrance_evidence).as_json())
        said.append(counts.no_passages_reason or len(counts.passages))
    assert said == ["the entrance has not been found yet"] * 2 + [4]


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("ends", [30, MOST_ENDS])
def test_bees_that_are_lost_anywhere_show_no_entrance(ends, seed):
    assert not EntranceEvidence.of(np.random.default_rng(seed).uniform(0, 800, (ends, 2))).openings(40, SIZE)


def test_the_edge_of_the_mask_is_no_entrance():
    through = [[None] * 30 * bee + walk(10 + 14j, 10 + 6j) for bee in range(16)]
    counts, _ = count_scripted(*through, mask=(((0, 320), (800, 320), (800, 480), (0, 480)),))
    assert (counts.passages, counts.entrance_evidence) == (None, EntranceEvidence())


def test_evidence_keeps_the_latest_and_moves_with_the_camera():
    old, new = (EntranceEvidence.of([place] * MOST_ENDS) for place in ((100, 100), (400, 400)))
    assert old + new == new
    assert new.shifted(30, -8).openings(40, SIZE) == [new.openings(40, SIZE)[0].shifted(30, -8)]


@pytest.mark.parametrize("off", [-60, -40, 0, 20, 60])
def test_a_line_need_only_be_near(off):
    counts, _ = count_scripted(*traffic(7 + 10j, 13 + 10j, bees=4), entrance=LINE.shifted(0, off))
    assert directions(counts) == ["in", "out"] * 2
    assert counts.openings[0].y0 == pytest.approx(LINE.y0, abs=4)


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"entrance": LINE.shifted(0, -300)}, "none uses the entrance line"),
        ({"entrance": LINE.shifted(0, 300)}, "none uses the entrance line"),
        ({"entrance": LINE, "mask": (((0, 450), (800, 450), (400, 800)),)}, "the mask hides"),
        ({"entrance": LINE, "fps": 10}, "frames a second"),
    ],
    ids=["far from the bees", "in their flight path", "masked", "slow"],
)
def test_passages_that_cannot_be_told_are_null_with_the_reason(settings, reason):
    counts, _ = count_scripted(*traffic(7 + 10j, 13 + 10j), **settings)
    assert (counts.passages, counts.openings, counts.motions > 0) == (None, [], True)
    assert reason in counts.no_passages_reason


def test_one_bee_that_vanishes_beside_the_line_is_not_zero():
    assert count_scripted([*walk(10 + 16j, 10 + 11.5j), *PAUSE], entrance=LINE)[0].passages is None


def test_bees_that_only_fly_past_are_zero_passages_once_the_line_has_been_used():
    past = [[None] * 10 * bee + walk(1 + 16j, 19 + 16j, speed=0.9) for bee in range(25)]
    assert count_scripted(*past, entrance=LINE)[0].passages is None
    assert count_scripted(*past, entrance=LINE, known=EntranceEvidence.of([(400, 400)]))[0].passages == []
