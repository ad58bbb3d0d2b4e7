"""Made-up days for the demo's page. Every row has the source `simulated`."""

import math
import random
import time
from collections.abc import Iterator
from dataclasses import replace

from beepi.config.schedule import DAY, HOUR
from beepi.records.record import Measurement, Record
from beepi.system.clock import utc_text

_DAYS, _EVERY, _SECONDS = 14, 900, 30
_MISTED = "the picture is misted or far out of focus: wipe the lens, and focus on the landing board"
_STRENGTHS = {"demo": 7.0, "demo-meadow": 10.0, "demo-orchard": 3.5}
HISTORY_ID = "simulated-history-"
_DAWN, _DUSK = 5, 21
_FLYING, _SWARM_HOUR = (9, 19), 12.25


def in_daylight(when: float) -> float:
    """That time if bees fly then, or else the same minute of the last evening."""
    while not _FLYING[0] <= _day_and_hour(int(when))[1] < _FLYING[1]:
        when -= HOUR
    return when


def last_swarm(now: float) -> int:
    when = int(now) // _EVERY * _EVERY
    while _day_and_hour(when)[1] != _SWARM_HOUR:
        when -= _EVERY
    return when


def made_up_history(latest: Measurement, until: float, swarm_clip: str, seed: int) -> list[Record]:
    """In order of time, with the settings of `latest`."""
    records = [record for hive in _STRENGTHS for record in _history(hive, latest, until, seed)]
    swarm = f"{HISTORY_ID}demo-{last_swarm(until)}"
    records = [_swarming(record, swarm_clip) if record.id == swarm else record for record in records]
    return sorted(records, key=lambda record: str(record.started_at))


def _history(hive: str, latest: Measurement, until: float, seed: int) -> Iterator[Record]:
    now = int(until) // _EVERY * _EVERY
    chance = random.Random(f"{seed} {hive}")
    alike: tuple[str, ...] = "model", "model_sha256", "tier1", "width", "height", "mask"
    alike += "entrance", "entrance_from", "hive_side", "view", "revision"
    blank = Record(
        hive=hive,
        source="simulated",
        status="ok",
        every_seconds=_EVERY,
        bee_length=latest.bee_length,
        bee_length_from=latest.bee_length_from,
        **{key: getattr(latest, key) for key in alike},
    )
    today = _day_and_hour(now)[0]
    for when in range(now - _DAYS * DAY, now + 1, _EVERY):
        day, hour = _day_and_hour(when)
        age = today - day
        record = replace(blank, id=f"{HISTORY_ID}{hive}-{when}", started_at=utc_text(when))
        if hive == "demo" and age > 5:
            record = replace(record, model="rrf", model_sha256=None)
        if hive != "demo-meadow" and age == 3 and 10 <= hour < 15:
            if hour == 10:
                reason = f"the box was off; no capture until {utc_text(when + 5 * HOUR)}"
                yield replace(record, status="failed", reason=reason)
        elif hive == "demo" and age in (0, 9) and 9 <= hour < 9.75:
            yield replace(record, status="failed", reason="the camera gave no frame for 30 s")
        elif hive == "demo" and age == 5 and 7 <= hour < 8.5:
            yield replace(record, status="blind", reason=_MISTED)
        elif _DAWN <= hour < _DUSK:
            weather = random.Random(f"{seed} {day}").uniform(0.65, 1.15)
            health = 0.05 if hive == "demo-orchard" and when > now - 2 * DAY else 1
            yield _flying(record, _STRENGTHS[hive] * health * weather * chance.gauss(1, 0.08), hour, chance)
        else:
            yield replace(record, status="dark", reason="too dark")


def _day_and_hour(when: int) -> tuple[int, float]:
    day, seconds = divmod(when + time.localtime(when).tm_gmtoff, DAY)
    return day, seconds / HOUR


def _swarming(record: Record, clip: str) -> Record:
    return replace(record, moving_bees=18.0, bees_in=12, bees_out=160, clip=clip)


def _flying(record: Record, strength: float, hour: float, chance: random.Random) -> Record:
    """Foragers all day, more leaving early and more returning late, and young bees' flights at three."""
    part = (hour - _DAWN) / (_DUSK - _DAWN)
    moving = strength * (math.sin(math.pi * part) ** 2 + 0.4 * math.exp(-(((hour - 15) / 0.7) ** 2)))
    bees_in, bees_out = (round(3 * moving * chance.gauss(1 + way * (part - 0.5), 0.1)) for way in (0.7, -0.7))
    return replace(record, seconds=_SECONDS, moving_bees=round(moving, 3), bees_in=bees_in, bees_out=bees_out)
