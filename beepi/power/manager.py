"""Joins sensors, costs and governor: a plan before each capture, and its energy afterwards."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, Protocol

from beepi.config.power import PowerSection
from beepi.counting.tolerance import Trial
from beepi.errors import BeepiError
from beepi.power import halting
from beepi.power.agreement import CHECKS_COST, TRIALS, Agreement
from beepi.power.boards import ASSUMED_BOARD, BOARDS, SYSFS, Board, detect_board
from beepi.power.costs import Costs
from beepi.power.energy_meter import EnergyMeter
from beepi.power.governor import HOT_CELSIUS, Conditions, Decision, decide, is_short, with_skipped
from beepi.power.ladder import Plan, Rung, Workload, build_ladder, longer_intervals, price
from beepi.power.sensors import Sensor, SensorError, find_sensors
from beepi.records.record import Energy, Measurement
from beepi.system.files import cause_of

log = logging.getLogger(__name__)

STATE_KEY = "power"
CAPTURES_BETWEEN_TIMINGS = 24
REFUSALS_TO_DISTRUST_HALTING = 3


class Bench(Protocol):
    """The measurements that need the counter."""

    def trial(self) -> Measurement: ...

    def time_models(self, names: Sequence[str]) -> dict[str, float]: ...


class PowerManager:
    """Without settings it still accounts for energy, but never leaves the best plan."""

    def __init__(
        self, settings: PowerSection | None, workload: Workload, bench: Bench, saved: Any, sysfs: Path = SYSFS
    ) -> None:
        self._governed = settings is not None
        self.settings = settings = settings or PowerSection()
        self._bench = bench
        self.detected_board = detect_board(sysfs)
        self.profile = replace(
            BOARDS[settings.board or self.detected_board or ASSUMED_BOARD],
            **settings.overrides,  # type: ignore[arg-type]
        )
        self.sensors = find_sensors(settings, sysfs)
        self.workload = replace(workload, may_halt=settings.halt and halting.wake_alarm(sysfs) is not None)
        self.faults: list[str] = []
        self.conditions = Conditions()
        self.trying: str | None = None
        """The cheaper model that the chosen capture tries beside the best one."""
        self._chosen_at = 0.0
        self._halts_refused = 0
        self._battery_answers = False

        saved = saved or {}
        self.costs = Costs(**saved.get("costs", {}))
        self.agreement = Agreement.from_json(saved.get("agreement"), workload.method)
        if not self.sensors.watts:
            self.costs.idle_watts = self.costs.load_scale = None
        if saved.get("setup") != self._setup:  # new settings take effect at once, without hysteresis
            saved = {}
        last = saved.get("last")
        self._last = Decision(Plan(**last[0]), *last[1:]) if last else None
        self._battery_percent: float | None = saved.get("battery_percent")
        self._sagged: bool = saved.get("sagged", False)

    @property
    def state(self) -> dict[str, Any]:
        """What to give back as `saved` after a restart."""
        return {
            "costs": asdict(self.costs),
            "agreement": self.agreement.as_json(),
            "setup": self._setup,
            "last": self._last and [asdict(self._last.plan), *self._last[1:]],
            "battery_percent": self._battery_percent,
            "sagged": self._sagged,
        }

    @property
    def board(self) -> Board:
        return self.costs.as_measured(self.profile)

    @property
    def costs_here(self) -> Costs:
        """With the spot checks. Where a model has been through its trials, they say what it costs."""
        per_crop = dict(self.costs.seconds_per_crop)
        best = per_crop.get(self.workload.models[0], 0)
        for model in per_crop.keys() & self.workload.models[1:]:
            if self.agreement.trials(model) >= TRIALS:
                per_crop[model] = self.agreement.models[model].cost * best
            else:
                per_crop[model] += CHECKS_COST * best
        return replace(self.costs, seconds_per_crop=per_crop)

    @property
    def usable(self) -> Workload:
        """With only the models that may count the next capture."""
        shown = [model for model in self._unopposed if self.agreement.trials(model) >= TRIALS]
        return self._with([] if self.trying else shown)

    def ladder(self) -> list[Rung]:
        self._measure()
        return build_ladder(self.usable, self.costs_here, self.board)

    def skipped(self) -> dict[str, str]:
        """Why each model that is not on the ladder is not, and likewise "longer intervals"."""
        ladder, best = self.ladder(), self.workload.models[0]
        on_ladder, lowest = {rung.plan.model for rung in ladder}, ladder[-1]
        reasons = {
            model: self._why_not(model, best) for model in self.workload.models if model not in on_ladder
        }
        longest = max(longer_intervals(self.workload), default=0)
        if lowest.plan.every_seconds < longest:
            wh = price(
                replace(lowest.plan, every_seconds=longest), self.usable, self.costs_here, self.board
            ).wh
            reasons["longer intervals"] = (
                f"they would save at most {1 - wh / lowest.wh:.1%} of the day's energy"
            )
        return reasons

    def _measure(self) -> None:
        if not self.costs.captures and not self.costs.seconds_per_crop:
            try:
                self.costs.learn_traffic(self._bench.trial(), trial=True)
            except BeepiError as error:  # the first capture gives the costs instead
                log.warning("cannot measure what counting costs: %s", error)
        if set(self.workload.models) - self.costs.seconds_per_crop.keys():
            self._time_models()

    def choose(self, now: float) -> Decision:
        self.faults, self.trying, self._chosen_at = [], None, now
        self.agreement.age(self.workload.models[0], now)
        if not self._governed:
            return Decision(self.workload.best_plan, "no power limits")
        if self.settings.halt and not self.workload.may_halt:
            self.faults.append("this board cannot wake itself, so it does not halt")
        if self._halting_fails:
            self.faults.append("requests to halt are not carried out; see journalctl --unit beepi-halt")
        self.conditions = self._read_conditions()
        self._measure()
        wanted = self._wanted_model(now)
        strained = self.conditions.undervoltage or (self.conditions.celsius or 0) >= HOT_CELSIUS
        untried = wanted in self._unopposed and self.agreement.trials(wanted) < TRIALS
        self.trying = wanted if untried and self.agreement.busy and not strained else None
        ladder = self.ladder()
        self._last = decide(ladder, self.workload, self.conditions, self._last, now)
        skipped = self.skipped() if is_short(self.conditions, ladder) else {}
        return self._last._replace(reason=with_skipped(self._last.reason, skipped))

    def account(
        self, measurement: Measurement, decision: Decision, meter: EnergyMeter, trial: Trial | None = None
    ) -> Energy:
        """Learn from a capture, and say what it took."""
        plan, cpu, joules = decision.plan, measurement.cpu_seconds or 0, meter.joules
        self._sagged = meter.undervoltage
        self._learn(measurement, plan, trial)
        if joules is None:
            seconds = max(meter.seconds, measurement.seconds or 0)  # a file stands in for a camera
            joules = self.board.idle_watts * seconds + self.board.load_joules(seconds, cpu, plan.record_clips)
        elif meter.idle_watts and measurement.motions is not None:
            expected = self.profile.load_joules(meter.seconds, cpu, plan.record_clips)
            self.costs.learn_draw(meter.idle_watts, joules - meter.idle_watts * meter.seconds, expected)
        return Energy(
            joules=round(joules, 2),
            joules_from="estimated" if meter.joules is None else "measured",
            plan=str(plan),
            plan_reason=decision.reason,
            every_seconds=plan.every_seconds,
            battery_percent=self.conditions.battery_percent if self._battery_answers else None,
            power_fault="; ".join(filter(None, [*self.faults, meter.fault])) or None,
        )

    def retime_if_due(self, measurement: Measurement) -> None:
        """Call after storing `measurement`, while the bench holds its crops."""
        counted = measurement.motions is not None
        if self._governed and counted and self.costs.captures % CAPTURES_BETWEEN_TIMINGS == 1:
            self._time_models()

    def halts(self, wait_seconds: float) -> bool:
        """By the latest plan, also one from before a restart: a box that starts at night halts again."""
        planned = self._last is not None and self._last.plan.halt and self.workload.may_halt
        # While refused it keeps asking, so that halting resumes once the cause has gone.
        return (planned or self._halting_fails) and halting.worth_halting(wait_seconds)

    def halt_for(self, wait_seconds: float, pause: Callable[[float], bool]) -> None:
        """Be running again after `wait_seconds`. Returns, in good time, only if the box stayed up."""
        try:
            halting.keep_asking(wait_seconds, pause)
        except OSError as error:
            log.warning("cannot ask for a halt: %s: %s", halting.REQUEST, cause_of(error))
        self._halts_refused += 1  # a halt ends this process, and the count with it

    @property
    def _setup(self) -> str:
        return f"{self.settings!r} {self.workload.models} {self.workload.every_seconds}"

    @property
    def _halting_fails(self) -> bool:
        return self._halts_refused >= REFUSALS_TO_DISTRUST_HALTING

    @property
    def _unopposed(self) -> list[str]:
        best, *cheaper = self.workload.models
        return [model for model in cheaper if not self.agreement.objection(model, best)]

    def _with(self, cheaper: Sequence[str]) -> Workload:
        may_halt = self.workload.may_halt and not self._halting_fails
        return replace(self.workload, models=(self.workload.models[0], *cheaper), may_halt=may_halt)

    def _hoped_ladder(self) -> list[Rung]:
        """If every model that is yet to be tried agreed."""
        return build_ladder(self._with(self._unopposed), self.costs_here, self.board)

    def _wanted_model(self, now: float) -> str:
        """What the budget and the battery would choose."""
        energy = Conditions(self.conditions.budget_wh, self.conditions.battery_percent)
        return decide(self._hoped_ladder(), self.workload, energy, None, now).plan.model

    def _why_not(self, model: str, best: str) -> str:
        if objection := self.agreement.objection(model, best):
            return objection
        if model == self.trying:
            return f"it is on trial beside {best}, capture {self.agreement.trials(model) + 1} of {TRIALS}"
        if all(rung.plan.model != model for rung in self._hoped_ladder()):
            return "it would save nothing"
        if self.agreement.trials(model) >= TRIALS:
            return f"{best} counts during a trial"
        return f"not yet shown to count as {best} does in this view"

    def _learn(self, measurement: Measurement, plan: Plan, trial: Trial | None) -> None:
        self.agreement.note_capture(measurement.view, measurement.motions)
        if measurement.motions is not None and measurement.model != plan.model:
            self.agreement.note_parting(plan.model, self._chosen_at)
        if trial:
            self.agreement.note_trial(trial, self._chosen_at)
            cpu = (measurement.cpu_seconds or 0) - trial.added_seconds  # no part of a usual capture
            measurement = replace(measurement, cpu_seconds=cpu, classifier_seconds=trial.best_seconds)
        self.costs.learn_traffic(measurement)

    def _time_models(self) -> None:
        try:
            self.costs.seconds_per_crop = self._bench.time_models(self.workload.models)
        except BeepiError as error:  # the model in memory can still count
            log.warning("cannot time the models: %s", error)

    def _read_conditions(self) -> Conditions:
        percent = self._read(
            self.sensors.battery_percent, "the battery reading failed, so any last one stands"
        )
        self._battery_answers = percent is not None
        if percent is not None:
            self._battery_percent = percent
        return Conditions(
            self.settings.budget_wh_per_day,
            self._battery_percent,
            self._read(self.sensors.celsius, "the thermometer failed"),
            bool(self._read(self.sensors.undervoltage, "the voltage alarm failed")) or self._sagged,
        )

    def _read(self, sensor: Sensor | None, failure: str) -> float | None:
        try:
            return sensor() if sensor else None
        except SensorError as error:
            self.faults.append(f"{failure}: {error}")
            return None
