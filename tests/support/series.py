"""Traffic over weeks, as the records of a box that samples it."""

from datetime import UTC, datetime

import numpy as np

from beepi.alerts.apiary import alerts_of
from beepi.records.observations import Observation
from support.command import csv_rows

HOUR, DAY = 3600, 86400
JUNE = datetime(2026, 6, 1, tzinfo=UTC).timestamp()
PLAIN = Observation(
    **dict.fromkeys(Observation._fields)
    | {"id": "id", "status": "ok", "seconds": 30, "view": "a", "method": "2", "live": True}
)


def seen(at, bees_in=0, bees_out=0, **more):
    counts = {"bees_in": int(bees_in), "bees_out": int(bees_out), "moving_bees": (bees_in + bees_out) / 20}
    if more.get("status") in ("dark", "blind", "failed"):
        counts = {}
    return PLAIN._replace(at=at, id=f"at {at}", clip=f"{at}.mp4", **counts | more)


def read_series(shared, name):
    """Rows of time, bees in and bees out."""
    rows = [list(row.values())[:3] for row in csv_rows(shared / f"data/series/{name}.csv")]
    return np.array([(datetime.fromisoformat(f"{at}+00:00").timestamp(), *map(float, n)) for at, *n in rows])


def quarter_hours(series, row_seconds):
    """Rows of time, and the bees in and out that 30 s would show on average."""
    times = np.arange(-(-series[0, 0] // 900) * 900, series[-1, 0] + row_seconds, 900)
    rows = series[np.searchsorted(series[:, 0], times, "right") - 1]
    return np.column_stack([times, rows[:, 1:] * 30 / row_seconds])[times < rows[:, 0] + 1.2 * row_seconds]


def summer(days, start=JUNE, peak=25):
    """As `quarter_hours`, of a made-up hive that flies from 6:00 to 20:00."""
    times = start + np.arange(days * 96) * 900
    hours = times % DAY / HOUR
    rate = peak * np.sin(np.pi * (hours - 6) / 14).clip(0) * (hours > 6) * (hours < 20)
    return np.column_stack([times, rate, rate])


def scaled(means, start, end, factor):
    changed = means.copy()
    changed[(means[:, 0] >= start) & (means[:, 0] < end), 1:] *= factor
    return changed


def sampled(means, seed=0):
    counts = np.random.default_rng(seed).poisson(means[:, 1:])
    return [seen(at, *pair) for at, pair in zip(means[:, 0].tolist(), counts.tolist(), strict=True)]


def alerts(records, kinds=("quiet", "surge"), **others):
    found = alerts_of({"own": records, **others}, records[-1].at)
    return [alert for alert in found if alert.kind in kinds and alert.hive == "own"]
