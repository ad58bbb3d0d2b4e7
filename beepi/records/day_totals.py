"""A day's bees in and out, estimated from the captures that sample it. docs/record.md gives the method."""

import math
import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

from beepi.records.queries import COUNTED, UNIX_TIME, bound

HOUR, DAY = 3600, 86400
MOST_UNKNOWN = 1 / 3
"""Of the daylight. Past it, a day has no estimate."""
_USUAL_PAUSE, _LONGEST_PAUSE = HOUR, 3 * HOUR  # between captures: in any footage, and by a box's own plan
_LONGEST_NIGHT = 17 * HOUR
_TWILIGHT = 4 * HOUR  # for the day's busiest flight to start from nothing, or to die down
_GUESS_ERROR = 0.5  # of the traffic that is put into an unknown stretch
_Z = 1.96
COLUMNS = (
    *(f"estimated_{way}{end}" for way in ("in", "out") for end in ("", "_low", "_high")),
    "unknown_share",
)

_CAPTURES = f"""
    SELECT {UNIX_TIME}, status = 'dark', seconds, bees_in, bees_out,
        min(max(coalesce(every_seconds, 0), {_USUAL_PAUSE}), {_LONGEST_PAUSE})
    FROM {COUNTED} WHERE hive IS ? AND started_at >= ? AND started_at < ? AND julianday(started_at)
    ORDER BY started_at"""


class Estimate(NamedTuple):
    total: int
    low: int
    high: int
    """With `low`, a 95% interval for the error of sampling alone."""


class DayTotals(NamedTuple):
    bees_in: Estimate | None
    bees_out: Estimate | None
    unknown_share: float

    def as_dict(self) -> dict[str, float | None]:
        figures = (*(self.bees_in or (None,) * 3), *(self.bees_out or (None,) * 3))
        return dict(zip(COLUMNS, (*figures, round(self.unknown_share, 3)), strict=True))


@dataclass(slots=True)
class _Sample:
    """A capture that was dark or counted, and the time from it to the next such."""

    at: float
    dark: bool
    seconds: float
    counts: tuple[int, int]
    watched: float = 0
    """Within the usual pause after it."""
    failed: float = 0
    """Held by captures without passages."""
    missing: float = 0

    @property
    def rate(self) -> float:
        return sum(self.counts) / self.seconds


class _Share(NamedTuple):
    """The part of the day that a counted sample stands for."""

    sample: _Sample
    seconds: float
    unknown: float


def day_totals(
    connection: sqlite3.Connection, hive: str | None, start: int, end: int, until: float | None = None
) -> DayTotals:
    """Of the day from `start` to `end`, in Unix seconds, or of its part before `until`."""
    length, end = end - start, min(end, math.ceil(until) if until else end)
    captures = connection.execute(_CAPTURES, [hive, bound(end - length), bound(end)]).fetchall()
    samples = _samples(captures, length)
    if all(sample.dark for sample in samples) or samples[-1].at < start - 1:  # all dark is a covered lens
        return DayTotals(None, None, 1.0)
    shares, unknown = _shares(samples, length, start - 1)
    daylight = sum(share.seconds - share.unknown for share in shares) + unknown
    if unknown > MOST_UNKNOWN * daylight:
        return DayTotals(None, None, unknown / daylight)
    return DayTotals(_estimate(shares, 0), _estimate(shares, 1), daylight and unknown / daylight)


def _samples(captures: Sequence[Sequence], length: int) -> list[_Sample]:
    """The day is taken as a ring, so that its night is in one piece in any time zone."""
    samples, before_the_first = [], _Sample(0, False, 1, (0, 0))
    following = [capture[0] for capture in captures[1:]] + [capture[0] + length for capture in captures[:1]]
    for (at, dark, seconds, came, went, pause), next_at in zip(captures, following, strict=True):
        held = min(next_at - at, (seconds or 0) + pause)
        if dark or (seconds and came is not None and went is not None):
            samples.append(_Sample(at, dark, seconds or 1, (came or 0, went or 0), held))
        else:
            (samples[-1] if samples else before_the_first).failed += held
        (samples[-1] if samples else before_the_first).missing += next_at - at - held
    if samples:
        samples[-1].failed += before_the_first.failed
        samples[-1].missing += before_the_first.missing
    return samples


def _shares(samples: list[_Sample], length: int, since: float) -> tuple[list[_Share], float]:
    """Half of each gap goes to either end. Also gives the unknown seconds, with those beside the dark."""
    night = _night(samples, length)
    slept = any(samples[i].missing for i in night)
    peak = max(_rate_around(samples, i) for i in range(len(samples))) if slept else 0
    seconds, unknown = [0.0] * len(samples), [0.0] * len(samples)
    for i, sample in enumerate(samples):
        ends = i, (i + 1) % len(samples)
        if i in night and all(samples[end].dark for end in ends):
            continue
        for end in ends:
            lost = sample.missing / 2
            if i in night and lost:  # flight goes on unseen for a while, the longer the busier it was
                twilight = _TWILIGHT * _rate_around(samples, end) / peak if peak else 0
                lost = min(lost, twilight)
                seconds[end] -= lost / 2  # at half the rate, on average
            seconds[end] += (sample.watched + sample.failed) / 2 + lost
            unknown[end] += sample.failed / 2 + lost
    shares = [_Share(*parts) for parts in zip(samples, seconds, unknown, strict=True) if parts[0].at >= since]
    return [share for share in shares if not share.sample.dark], sum(share.unknown for share in shares)


def _night(samples: list[_Sample], length: int) -> set[int]:
    """The samples that start its gaps. Of the pauses in daylight it has the most dark, or is longest."""
    lit = [i for i, sample in enumerate(samples) if not sample.dark]

    def pause(ends: tuple[int, int]) -> tuple[int, float]:
        first, last = ends
        days, later = divmod(last, len(samples))
        return last - first, samples[later].at + days * length - samples[first].at

    first, last = max(zip(lit, [*lit[1:], lit[0] + len(samples)], strict=True), key=pause)
    _, seconds = pause((first, last))
    return {i % len(samples) for i in range(first, last) if seconds <= _LONGEST_NIGHT}


def _rate_around(samples: list[_Sample], index: int) -> float:
    """Of one sample and its neighbours, which is steadier."""
    near = [one for one in samples[max(0, index - 2) : index + 3] if abs(one.at - samples[index].at) <= HOUR]
    return 0 if samples[index].dark else fmean(one.rate for one in near)


def _estimate(shares: list[_Share], way: int) -> Estimate:
    if not shares:  # it has been dark so far
        return Estimate(0, 0, 0)
    counts = [share.sample.counts[way] for share in shares]
    scales = [max(1, share.seconds / share.sample.seconds) for share in shares]
    seen, total = sum(counts), sum(count * scale for count, scale in zip(counts, scales, strict=True))
    unseen = total - seen
    chance = sum(count * scale * (scale - 1) for count, scale in zip(counts, scales, strict=True))
    rates = [count / share.sample.seconds for count, share in zip(counts, shares, strict=True)]
    mean = fmean(rates)
    guesses = sum(
        (_GUESS_ERROR * s.unknown * max(rate, mean)) ** 2 for s, rate in zip(shares, rates, strict=True)
    )
    variance = _bunching(shares, rates) * chance + 2 * guesses
    # As for a count of lumps of this many bees, which has a longer tail upwards, and room above 0.
    lump = variance / unseen if unseen else fmean(scales) - 1
    spread = _Z * math.sqrt(variance + (_Z * lump / 2) ** 2)
    middle = total + _Z**2 * lump / 2
    return Estimate(round(total), max(seen, math.floor(middle - spread)), math.ceil(middle + spread))


def _bunching(shares: list[_Share], rates: list[float]) -> float:
    """How many times more the samples scatter about their neighbours than bees that come one by one would."""
    noise = [rate / share.sample.seconds for rate, share in zip(rates, shares, strict=True)]
    scatter = expected = 0.0
    for i in range(1, len(rates) - 1):
        scatter += (rates[i - 1] - 2 * rates[i] + rates[i + 1]) ** 2
        expected += noise[i - 1] + 4 * noise[i] + noise[i + 1]
    return max(1, scatter / expected) if expected else 1
