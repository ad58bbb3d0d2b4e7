"""Simulates 14 days of a solar Pi 5 with a dull spell, on a fixed schedule and under the real governor."""

import argparse
import math
import sys
from dataclasses import dataclass, field, replace
from pathlib import Path

from beepi.power.boards import BOARDS
from beepi.power.costs import Costs
from beepi.power.governor import Conditions, decide
from beepi.power.halting import BOOT_SECONDS, worth_halting
from beepi.power.ladder import BEST_FIRST, DAY, Plan, Workload, build_ladder

BOARD = BOARDS["pi5"]
PANEL_WATTS, CHARGING_EFFICIENCY, BATTERY_WH = 40, 0.7, 120
RESTART_PERCENT = 10  # a flat battery's protection reconnects the load here
SUNRISE, SUNSET = 6, 20
SKY = (0.7, 0.8, 0.6, 0.3, 0.03, 0.02, 0.01, 0.02, 0.01, 0.03, 0.25, 0.6, 0.8, 0.7)  # of a clear day's sun
DEMAND = Workload(BEST_FIRST, every_seconds=900, capture_seconds=30)
# Assumed, not measured on a Pi: 20 crops a frame at the day's peak, and that the cheaper models agree.
PEAK_CROP_RATE = 480
COSTS = Costs(other_cpu_rate=0.1, seconds_per_crop={"scn": 150e-6, "lac": 85e-6, "rrf": 45e-6})


@dataclass
class History:
    """One entry per slot of the schedule. A plan of None is a box without power."""

    percent: list[float] = field(default_factory=list)
    plans: list[Plan | None] = field(default_factory=list)
    counts: list[int] = field(default_factory=lambda: [0] * len(SKY))

    @property
    def hours_down(self) -> float:
        return self.plans.count(None) * DEMAND.every_seconds / 3600


def sun(now: float) -> float:
    hour = now % DAY / 3600
    return math.sin(math.pi * (hour - SUNRISE) / (SUNSET - SUNRISE)) if SUNRISE < hour < SUNSET else 0


def panel_watts(now: float) -> float:
    return PANEL_WATTS * CHARGING_EFFICIENCY * SKY[int(now // DAY)] * sun(now)


def simulate(governed: bool, may_halt: bool) -> History:
    """The battery is drained slot by slot, not by the governor's own forecast."""
    workload, slot, length = replace(DEMAND, may_halt=may_halt), DEMAND.every_seconds, DEMAND.capture_seconds
    history, decision, plan = History(), None, workload.best_plan
    percent, due, powered = 90.0, 0.0, True
    for now in range(0, len(SKY) * DAY, int(slot)):
        powered = powered or percent >= RESTART_PERCENT
        capturing = powered and now >= due
        joules = 0.0
        if capturing:
            costs = replace(COSTS, crop_rate=PEAK_CROP_RATE * max(sun(now), 0.05))
            if governed:
                ladder = build_ladder(workload, costs, BOARD)
                decision = decide(ladder, workload, Conditions(battery_percent=round(percent)), decision, now)
                plan = decision.plan
            due = now + plan.every_seconds
            joules = BOARD.load_joules(length, costs.cpu_seconds(plan.model, length))
        if powered and plan.halt and worth_halting(plan.every_seconds - length):
            awake = capturing * (BOOT_SECONDS + length)
            joules += BOARD.idle_watts * awake + BOARD.halted_watts * (slot - awake)
            joules += capturing * BOOT_SECONDS * BOARD.cpu_watts
        elif powered:
            joules += BOARD.idle_watts * slot
        percent = min(100, percent + 100 * (panel_watts(now) * slot - joules) / 3600 / BATTERY_WH)
        if percent <= 0:
            percent, powered = 0, False
        history.percent.append(percent)
        history.plans.append(plan if powered else None)
        history.counts[now // DAY] += capturing and powered and sun(now) > 0
    return history


def plot(histories: dict[str, History], title: str, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(11, 9), layout="constrained")
    figure.suptitle(title)
    solar, battery, rungs, counts = figure.subplots(4, sharex=True, height_ratios=[1, 2.2, 2, 1.3])
    *_, halting = histories.values()
    days = [slot * DEMAND.every_seconds / DAY for slot in range(len(halting.plans))]
    solar.fill_between(days, [panel_watts(day * DAY) for day in days], color="#e6b422")
    colours = ("#c0392b", "#999999", "#1f6fb2")
    for i, ((name, history), colour) in enumerate(zip(histories.items(), colours, strict=True)):
        label = f"{name}: {history.hours_down:.0f} h without power"
        battery.plot(days, history.percent, color=colour, label=label, linestyle="--" if i == 1 else "-")
        counts.bar([day + 0.25 * (i + 1) for day in range(len(SKY))], history.counts, 0.23, color=colour)
    busy = replace(COSTS, crop_rate=PEAK_CROP_RATE)
    ladder = [rung.plan for rung in build_ladder(replace(DEMAND, may_halt=True), busy, BOARD)]
    depths = [ladder.index(plan) if plan else math.nan for plan in halting.plans]
    rungs.step(days, depths, where="post", color=colours[-1])
    rungs.set_yticks(range(len(ladder)), map(str, ladder), fontsize=8)
    rungs.set_ylim(len(ladder) - 0.5, -0.5)
    rungs.set_title("The plan, with halting on", fontsize=10)
    battery.legend(loc="upper center", fontsize=9)
    solar.set(ylabel="Panel, W")
    battery.set(ylabel="Battery, %")
    counts.set(ylabel="Daylight counts", xlabel="Day", xlim=(0, len(SKY)), xticks=range(len(SKY) + 1))
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("runs/bench/solar.png"))
    out = parser.parse_args().out
    histories = {
        "Fixed schedule": simulate(governed=False, may_halt=False),
        "Governor, halting off": simulate(governed=True, may_halt=False),
        "Governor, halting on": simulate(governed=True, may_halt=True),
    }
    title = f"Simulated {BOARD.name}, {PANEL_WATTS} W panel, {BATTERY_WH} Wh battery, 30 s each quarter hour"
    print(f"== {title}\n{'':24}Hours down  Lowest charge  Days with counts  Counts  Fewest in a day")
    for name, history in histories.items():
        counts = history.counts
        print(
            f"{name:24}{history.hours_down:10.0f}{min(history.percent):14.0f}%"
            f"{sum(map(bool, counts)):18}{sum(counts):8}{min(counts):17}"
        )
    plot(histories, title, out)
    print(f"Plot: {out}")
    fixed, awake, halting = histories.values()
    if halting.hours_down or not all(halting.counts) or not fixed.hours_down:
        sys.exit("the governor should count on every day, with no brown-out where the fixed schedule has one")
    if sum(awake.counts) < sum(fixed.counts):
        sys.exit("without halting, longer intervals save too little to give up any count for")


if __name__ == "__main__":
    main()
