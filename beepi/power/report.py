"""Where a day's energy goes, what each rung would cost, and which the budget buys."""

from collections.abc import Iterator
from dataclasses import asdict, replace
from math import ceil
from typing import Any

from beepi.power.boards import BOARDS
from beepi.power.energy_meter import EnergyMeter
from beepi.power.governor import first_within, split_skipped
from beepi.power.ladder import REAL_SAVING, Rung, build_ladder
from beepi.power.manager import PowerManager

DAYLIGHT_HOURS = 14


def power_report(manager: PowerManager, now: float) -> dict[str, Any]:
    """docs/power.md explains each key."""
    with EnergyMeter(manager.sensors) as meter:
        pass
    costs, settings = manager.costs, manager.settings
    costs.idle_watts = costs.idle_watts or meter.idle_watts
    decision, ladder = manager.choose(now), manager.ladder()
    budget = settings.budget_wh_per_day
    return {
        "board": asdict(manager.board),
        "board_from": "given" if settings.board else "detected" if manager.detected_board else "assumed",
        "watts_from": "measured" if costs.idle_watts else "estimated",
        "captures_measured": costs.captures,
        "crops_per_capture": round(costs.crop_rate * manager.workload.capture_seconds),
        "cpu_seconds_per_capture": {
            model: round(manager.costs_here.cpu_seconds(model, manager.workload.capture_seconds), 4)
            for model in manager.workload.models
            if model in costs.seconds_per_crop
        },
        "budget_wh_per_day": budget,
        "budget_met": None if budget is None else ladder[-1].wh <= budget,
        "budget_buys": None if budget is None else str(ladder[first_within(ladder, budget)].plan),
        "remedies": remedies(manager),
        "battery_percent": manager.conditions.battery_percent,
        "plan": _described(next(rung for rung in ladder if rung.plan == decision.plan)),
        "reason": split_skipped(decision.reason)[0],
        "rungs": [_described(rung) for rung in ladder],
        "skipped": manager.skipped(),
        "trying": manager.trying,
        "savings": savings(manager),
        "faults": list(filter(None, [*manager.faults, meter.fault])),
    }


def remedies(manager: PowerManager) -> list[str]:
    """What would meet a budget that no rung meets. Each is enough by itself."""
    budget, least = manager.settings.budget_wh_per_day, manager.ladder()[-1].wh
    if budget is None or least <= budget:
        return []
    found = [f"a budget of {ceil(least * 10) / 10:g} Wh a day"]
    for words, ladder in _other_boxes(manager):
        if ladder[-1].wh <= budget:
            found.append(f"{words} (from {ladder[-1].wh:.1f} Wh a day)")
    return found


def savings(manager: PowerManager) -> list[str]:
    """What would save a real share of the day's energy at the configured interval, most first."""

    def least(ladder: list[Rung]) -> float:
        return min(rung.wh for rung in ladder if rung.plan.every_seconds == manager.workload.every_seconds)

    now = least(manager.ladder())
    others = sorted((least(ladder), words) for words, ladder in _other_boxes(manager))
    return [f"{words} ({wh:.1f} Wh a day)" for wh, words in others if wh < (1 - REAL_SAVING) * now]


def _other_boxes(manager: PowerManager) -> Iterator[tuple[str, list[Rung]]]:
    """Changes that the owner could make, each with its ladder."""
    workload, costs, own = manager.usable, manager.costs_here, manager.board
    pi5 = own if own.name == "pi5" else BOARDS["pi5"]
    yield "a pi5 with power.halt = true", build_ladder(replace(workload, may_halt=True), costs, pi5)
    if workload.active_hours > DAYLIGHT_HOURS:
        by_day = replace(workload, active_hours=DAYLIGHT_HOURS)
        yield f"capturing only in {DAYLIGHT_HOURS} hours of daylight", build_ladder(by_day, costs, own)
    for name, board in BOARDS.items():
        if name != own.name:
            yield f"a {name}", build_ladder(replace(workload, may_halt=False), costs, board)


def _described(rung: Rung) -> dict[str, Any]:
    parts = {key: round(getattr(rung, key), 4) for key in ("idle_wh", "camera_wh", "analysis_wh", "wh")}
    return {"name": str(rung.plan), **asdict(rung.plan), **parts}
