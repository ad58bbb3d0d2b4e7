"""The plans that a box can follow, from best to cheapest, and what a day of each costs."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from beepi.power.boards import Board
from beepi.power.costs import Costs
from beepi.power.halting import BOOT_SECONDS, worth_halting

BEST_FIRST = ("scn", "lac", "rrf")
WORTHWHILE_COST = 0.95  # of the better model's, per crop: a smaller saving is timing noise
REAL_SAVING = 0.1  # of a day's energy: counts are given up for no less
SLOTS = (2, 3, 4, 6, 8, 12, 16)
LONGEST_INTERVAL = 4 * 3600  # so that some captures fall in daylight
DAY = 86400


@dataclass(frozen=True)
class Plan:
    model: str
    every_seconds: float
    record_clips: bool = False
    halt: bool = False
    """Halt in each wait that is long enough."""

    def __str__(self) -> str:
        extras = ", clips" * self.record_clips + ", halting" * self.halt
        return f"{self.model} every {self.every_seconds:g} s{extras}"


@dataclass(frozen=True)
class Workload:
    """What the user asks for."""

    models: tuple[str, ...]
    """Best first."""
    every_seconds: float
    capture_seconds: float
    active_hours: float = 24
    wants_clips: bool = False
    may_halt: bool = False
    method: str = ""
    """Changes with the models' files, and with the settings that move a count."""

    @property
    def best_plan(self) -> Plan:
        return Plan(self.models[0], self.every_seconds, self.wants_clips)


class Rung(NamedTuple):
    """A plan, with its watt-hours a day."""

    plan: Plan
    idle_wh: float
    """With halting, this includes booting and the halted draw."""
    camera_wh: float
    analysis_wh: float

    @property
    def wh(self) -> float:
        return self.idle_wh + self.camera_wh + self.analysis_wh


def models_from(chosen: str, shipped: Collection[str]) -> tuple[str, ...]:
    """A user's own model is never swapped: no other is known to count as it does."""
    if chosen not in BEST_FIRST:
        return (chosen,)
    return chosen, *(name for name in BEST_FIRST[BEST_FIRST.index(chosen) + 1 :] if name in shipped)


def build_ladder(workload: Workload, costs: Costs, board: Board) -> list[Rung]:
    """Each rung is cheaper than the one before. Counts are given up only for a real saving."""
    ladder = [price(workload.best_plan, workload, costs, board)]
    for change in _concessions(workload, costs):
        rung = price(replace(ladder[-1].plan, **change), workload, costs, board)
        if workload.may_halt and not rung.plan.halt:  # halting may pay only once the interval is longer
            halting = price(replace(rung.plan, halt=True), workload, costs, board)
            rung = halting if halting.wh < rung.wh else rung
        least_saving = REAL_SAVING if "every_seconds" in change else 0
        if rung.wh < (1 - least_saving) * ladder[-1].wh:
            ladder.append(rung)
    return ladder


def longer_intervals(workload: Workload) -> list[float]:
    every = workload.every_seconds
    return [slots * every for slots in SLOTS if slots * every <= LONGEST_INTERVAL]


def depth(plan: Plan, workload: Workload) -> tuple[float, int, bool, bool]:
    """Orders plans as the ladder does, also one that has dropped out of it."""
    return plan.every_seconds, workload.models.index(plan.model), not plan.record_clips, plan.halt


def _concessions(workload: Workload, costs: Costs) -> Iterator[dict]:
    yield {"halt": workload.may_halt}
    yield {"record_clips": False}
    cheapest = costs.seconds_per_crop.get(workload.models[0], 0)
    for model in workload.models[1:]:
        if (cost := costs.seconds_per_crop.get(model, cheapest)) < WORTHWHILE_COST * cheapest:
            cheapest = cost
            yield {"model": model}
    for seconds in longer_intervals(workload):
        yield {"every_seconds": seconds}


def price(plan: Plan, workload: Workload, costs: Costs, board: Board) -> Rung:
    active, length = workload.active_hours * 3600, workload.capture_seconds
    captures = active / max(plan.every_seconds, length)
    idle = board.idle_watts * DAY
    for waits, seconds in ((captures, plan.every_seconds - length), (1, DAY - active)):
        if plan.halt and worth_halting(seconds):
            saved = (seconds - BOOT_SECONDS) * (board.idle_watts - board.halted_watts)
            idle -= waits * (saved - BOOT_SECONDS * board.cpu_watts)
    camera = captures * board.load_joules(length, 0, plan.record_clips)
    analysis = captures * board.load_joules(0, costs.cpu_seconds(plan.model, length))
    return Rung(plan, idle / 3600, camera / 3600, analysis / 3600)
