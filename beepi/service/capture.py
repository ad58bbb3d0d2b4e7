"""One capture, from its plan to its stored record, whatever becomes of the counting process."""

import logging
import math
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from typing import Protocol

from beepi.alerts.surge import is_exodus
from beepi.config.file import Config
from beepi.counting.bearings import describe_given
from beepi.errors import BeepiError
from beepi.power.energy_meter import EnergyMeter
from beepi.power.governor import Decision
from beepi.power.ladder import Plan
from beepi.power.manager import STATE_KEY, Bench, PowerManager
from beepi.power.report import remedies
from beepi.records.record import Measurement, Origin, Record
from beepi.service.camera_turn import service_turn
from beepi.service.orders import QUARTER_HOUR, VIEWS_KEY, Capture, Order
from beepi.service.record_writer import RecordWriter
from beepi.service.workload import active_hours, workload_of
from beepi.system import clock

log = logging.getLogger(__name__)

INTERRUPTED = "the service was killed, or lost power, in mid-capture"
STOPPED = "the service was stopped in mid-capture"


class CaptureMaker(Bench, Protocol):
    """`Counting`, or the `Worker` that has it in a child process."""

    def capture(self, order: Order) -> Capture: ...


class Capturer:
    """Lasts as long as its configuration."""

    def __init__(self, config: Config, worker: CaptureMaker, record_writer: RecordWriter) -> None:
        self._config, self._worker, self._record_writer = config, worker, record_writer
        self.power = PowerManager(config.power, workload_of(config), worker, record_writer.recall(STATE_KEY))
        self._decision: Decision | None = None
        self._turn = ExitStack()
        self._next_began: float | None = None
        self._clip_due = -math.inf

    @property
    def is_watching(self) -> bool:
        """The camera is open, and the next capture is under way."""
        return self._next_began is not None

    @property
    def has_no_pause(self) -> bool:
        """Neither the configuration nor the latest plan puts one between captures."""
        every = self._decision and self._decision.plan.every_seconds
        return self._config.watches and every == self._config.schedule.every_seconds

    def want_clip(self) -> None:
        """Of the next capture, even if a watch has just kept one."""
        self._clip_due = -math.inf

    def capture(self, on_start: Callable[[Plan], None] = lambda _: None, goes_on: bool = False) -> Record:
        """With `goes_on`, another is wanted straight after it."""
        decision, may_watch = self._decide()
        under_way = 0 if self._next_began is None else time.monotonic() - self._next_began
        origin = self._origin(time.time() - under_way)
        plan = decision.plan
        capture, energy = self._lost(plan.model, STOPPED), None
        try:
            if not self.is_watching:
                self._turn.enter_context(service_turn(self._config))
            self._record_writer.expect(Record.of(origin, self._lost(plan.model, INTERRUPTED).measurement))
            on_start(plan)
            with EnergyMeter(self.power.sensors, from_idle=not self.is_watching) as meter:
                capture = self._count(origin, plan, goes_on and may_watch)
            self._next_began = capture.next_began
            energy = self.power.account(capture.measurement, decision, meter, capture.trial)
            self._record_writer.remember(STATE_KEY, self.power.state)
        except KeyboardInterrupt:
            self._record_writer.add(Record.of(origin, capture.measurement, energy, capture.clip))
            raise
        finally:
            if not self.is_watching:
                self._turn.close()
        return self._store(Record.of(origin, capture.measurement, energy, capture.clip))

    def retime_if_due(self, record: Record) -> None:
        before = self.power.state
        self.power.retime_if_due(record)
        if self.power.state != before:
            self._record_writer.remember(STATE_KEY, self.power.state)

    def miss(self, due: float, reason: str) -> None:
        self._store(Record.of(self._origin(due), self._lost(self._config.view.model, reason).measurement))

    def _store(self, record: Record) -> Record:
        record = self._record_writer.add(record)
        _log(record)
        return record

    def _count(self, origin: Origin, plan: Plan, goes_on: bool) -> Capture:
        assert origin.started_at
        views, power = self._record_writer.recall(VIEWS_KEY), self.power
        asked_at = time.monotonic()
        clip = plan.record_clips and (not self._config.watches or asked_at >= self._clip_due)
        order = Order(plan.model, origin.started_at, clip, views, power.agreement.view, power.trying, goes_on)
        try:
            capture = self._worker.capture(order)
        except BeepiError as error:
            return self._lost(plan.model, str(error))
        if clip and capture.measurement.status not in ("dark", "failed"):
            self._clip_due = asked_at + QUARTER_HOUR - self._config.camera.seconds / 2
        seen = capture.measurement
        if is_exodus(seen.bees_in, seen.bees_out, seen.seconds):
            self.want_clip()
        if capture.views != order.views:
            self._record_writer.remember(VIEWS_KEY, capture.views)
        if capture.moved:
            log.warning("%s", capture.moved)
        return capture

    def _decide(self) -> tuple[Decision, bool]:
        """And whether the camera may stay open: trials and cheaper models take a capture each."""
        before = self._decision
        decision = self._decision = self._choose()
        may_watch = (
            self.has_no_pause and decision.plan.model == self._config.view.model and not self.power.trying
        )
        if before and self.is_watching and not may_watch:  # the capture under way is the last of the old plan
            decision = self._decision = before
            self.power.trying = None
        return decision, may_watch

    def _choose(self) -> Decision:
        power = self.power
        power.workload = replace(power.workload, active_hours=active_hours(self._config))
        decision = power.choose(time.time())
        if self._config.power and decision.plan != (self._decision and self._decision.plan):
            log.info("plan: %s (%s)", decision.plan, decision.reason)
            if needed := remedies(power):
                log.warning("the power budget cannot be met; it would take %s", ", or ".join(needed))
        return decision

    def _origin(self, when: float) -> Origin:
        return Origin(
            hive=self._config.hive,
            started_at=clock.utc_text(when),
            clock_synced=clock.clock_synced(),
            source=self._config.camera.label,
        )

    def _lost(self, model: str, reason: str) -> Capture:
        view = self._config.view
        settings = {"model": model, "tier1": view.tier1, **describe_given(view.build())}
        return Capture(Measurement(status="failed", reason=reason, **settings), None, None)


def _log(record: Record) -> None:
    if record.motions is not None:
        log.info(
            "%d motions in %d frames: %.2f moving bees", record.motions, record.frames, record.moving_bees
        )
    if record.power_fault:
        log.warning("%s", record.power_fault)
    if record.status != "ok":
        level = logging.INFO if record.status == "dark" else logging.WARNING
        log.log(level, "%s: %s: %s", record.status, record.source, record.reason)
