"""Where a day's energy goes, what each rung would cost, and which the budget buys."""

from dataclasses import asdict, replace
from math import ceil
from typing import Any

from beepi.power.boards import BOARDS
from beepi.power.energy_meter import EnergyMeter
from beepi.power.governor import first_within
from beepi.power.ladder import Rung, build_ladder
from beepi.power.manager import PowerManager


def power_report(manager: PowerManager, now: float) -> dict[str, Any]:
    """docs/power.md explains each key."""
    with EnergyMeter(manager.sensors) as meter:
        pass
    costs, settings = manager.costs, manager.settings
    costs.idle_watts = costs.idle_watts or meter.idle_watts
    ladder, decision = manager.ladder(), manager.choose(now)
    budget = settings.budget_wh_per_day
    return {
        "board": asdict(manager.board),
        "board_from": "given" if settings.board else "detected" if manager.detected_board else "assumed",
        "watts_from": "measured" if costs.idle_watts else "estimated",
        "captures_measured": costs.captures,
        "crops_per_capture": round(costs.crop_rate * manager.workload.capture_seconds),
        "cpu_seconds_per_capture": {
            model: round(costs.cpu_seconds(model, manager.workload.capture_seconds), 4)
            for model in manager.workload.models
            if model in costs.seconds_per_crop
        },
        "budget_wh_per_day": budget,
        "budget_met": None if budget is None else ladder[-1].wh <= budget,
        "budget_buys": None if budget is None else str(ladder[first_within(ladder, budget)].plan),
        "remedies": remedies(manager),
        "battery_percent": manager.conditions.battery_percent,
        "plan": _described(next(rung for rung in ladder if rung.plan == decision.plan)),
        "reason": decision.reason,
        "rungs": [_described(rung) for rung in ladder],
        "faults": list(filter(None, [*manager.faults, meter.fault])),
    }


def remedies(manager: PowerManager) -> list[str]:
    """What would meet a budget that no rung meets. Each is enough by itself."""
    budget, least = manager.settings.budget_wh_per_day, manager.ladder()[-1].wh
    if budget is None or least <= budget:
        return []
    found = [f"a budget of {ceil(least * 10) / 10:g} Wh a day"]
    others = [(f"a {name}", board, False) for name, board in BOARDS.items() if name != manager.board.name]
    pi5 = manager.board if manager.board.name == "pi5" else BOARDS["pi5"]
    for words, board, may_halt in [("a pi5 with power.halt = true", pi5, True), *others]:
        wh = build_ladder(replace(manager.workload, may_halt=may_halt), manager.costs, board)[-1].wh
        if wh <= budget:
            found.append(f"{words} (from {wh:.1f} Wh a day)")
    return found


def _described(rung: Rung) -> dict[str, Any]:
    parts = {key: round(getattr(rung, key), 4) for key in ("idle_wh", "camera_wh", "analysis_wh", "wh")}
    return {"name": str(rung.plan), **asdict(rung.plan), **parts}
