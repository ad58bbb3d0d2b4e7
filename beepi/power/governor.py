"""Chooses a rung of the ladder. It reads no sensor, file or clock.

It steps down at once, and climbs only after a better rung has fitted, with a margin, for an hour.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from beepi.power.ladder import Plan, Rung, Workload, depth

FULL_SERVICE_PERCENT, LOWEST_RUNG_PERCENT = 70, 20
HOT_CELSIUS = 80  # where a Pi starts to throttle
CLIMB_AFTER_SECONDS = 3600
ANALYSIS_MARGIN, PERCENT_MARGIN, CELSIUS_MARGIN = 0.1, 10, 5
_SKIPPED = " skipped: "


@dataclass(frozen=True)
class Conditions:
    budget_wh: float | None = None
    battery_percent: float | None = None
    celsius: float | None = None
    undervoltage: bool = False


class Decision(NamedTuple):
    plan: Plan
    reason: str
    better_since: float | None = None
    """From when a better rung has fitted without a break."""


def decide(
    ladder: list[Rung], workload: Workload, conditions: Conditions, last: Decision | None, now: float
) -> Decision:
    here = 0
    if last:  # if its rung has gone, the one above: losing a model is no reason to give up counts
        here = sum(depth(rung.plan, workload) <= depth(last.plan, workload) for rung in ladder[1:])

    needed, reason = _tightest(ladder, conditions, here, climbing=False)
    if needed >= here:
        return Decision(ladder[needed].plan, reason)

    safe, _ = _tightest(ladder, conditions, here, climbing=True)
    if safe >= here:
        return Decision(ladder[here].plan, f"{reason}; too little margin to step up")
    assert last
    since = now if last.better_since is None else min(last.better_since, now)  # the clock can step back
    if now - since < CLIMB_AFTER_SECONDS:
        return Decision(ladder[here].plan, f"{reason}; stepping up if that lasts an hour", since)
    return Decision(ladder[safe].plan, reason)


def with_skipped(reason: str, skipped: Mapping[str, str]) -> str:
    """As a record's `plan_reason`, which carries them to the page and to a collector."""
    return "; ".join([reason, *(f"{name}{_SKIPPED}{why}" for name, why in skipped.items())])


def split_skipped(plan_reason: str) -> tuple[str, list[str]]:
    parts = plan_reason.split("; ")
    return "; ".join(part for part in parts if _SKIPPED not in part), [
        part for part in parts if _SKIPPED in part
    ]


def is_short(conditions: Conditions, ladder: list[Rung]) -> bool:
    """Of energy for the best rung."""
    budget, percent = conditions.budget_wh, conditions.battery_percent
    return (budget is not None and budget < ladder[0].wh) or (
        percent is not None and percent < FULL_SERVICE_PERCENT
    )


def first_within(ladder: list[Rung], wh: float, margin: float = 0) -> int:
    """The best rung that `wh` a day buys, or else the lowest."""
    fitting = (i for i, rung in enumerate(ladder) if rung.wh + margin * rung.analysis_wh <= wh)
    return next(fitting, len(ladder) - 1)


def _tightest(ladder: list[Rung], conditions: Conditions, here: int, climbing: bool) -> tuple[int, str]:
    limits = list(_limits(ladder, conditions, here, climbing))
    index = max((index for index, _ in limits), default=0)
    reasons = [reason for at, reason in limits if at == index]
    return index, "; ".join(reasons) or "no budget or battery reading"


def _limits(
    ladder: list[Rung], conditions: Conditions, here: int, climbing: bool
) -> Iterator[tuple[int, str]]:
    """For each constraint, the best rung that it allows, and why."""
    one_down = min(here + 1, len(ladder) - 1)
    if (budget := conditions.budget_wh) is not None:
        reason = f"budget of {budget:g} Wh a day"
        if budget < ladder[-1].wh:
            reason += f" cannot be met: the lowest rung takes {ladder[-1].wh:.2f}"
        yield first_within(ladder, budget, climbing * ANALYSIS_MARGIN), reason
    if (percent := conditions.battery_percent) is not None:
        allowance = _allowance(ladder, percent - climbing * PERCENT_MARGIN)
        yield first_within(ladder, allowance), f"battery at {percent:.0f}%"
    if (celsius := conditions.celsius) is not None and celsius >= HOT_CELSIUS - CELSIUS_MARGIN:
        if celsius >= HOT_CELSIUS:
            yield one_down, f"hot at {celsius:.0f} C"
        elif here:
            yield here, f"still warm at {celsius:.0f} C"
    if conditions.undervoltage:
        yield one_down, "undervoltage"


def _allowance(ladder: list[Rung], percent: float) -> float:
    """Falls by the same factor with each point of charge, so it needs no battery size or forecast."""
    shortage = (FULL_SERVICE_PERCENT - percent) / (FULL_SERVICE_PERCENT - LOWEST_RUNG_PERCENT)
    return ladder[0].wh * (ladder[-1].wh / ladder[0].wh) ** shortage
