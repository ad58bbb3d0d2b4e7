"""What a capture costs on this box, as running means of what the latest ones took."""

from dataclasses import dataclass, field, replace

from beepi.power.boards import Board
from beepi.records.record import Measurement

NEWEST_WEIGHT = 0.25


@dataclass
class Costs:
    """Rates are per second of footage, so they outlast a change in the length of a capture."""

    crop_rate: float = 0.0
    other_cpu_rate: float = 0.0
    """CPU seconds for all but the model."""
    seconds_per_crop: dict[str, float] = field(default_factory=dict)
    captures: int = 0
    """How many the rates come from. Until the first, they are from a trial on the simulated hive."""
    idle_watts: float | None = None
    load_scale: float | None = None
    """A capture's measured draw above idle, over what the profile expects."""

    def cpu_seconds(self, model: str, capture_seconds: float) -> float:
        return capture_seconds * (self.other_cpu_rate + self.crop_rate * self.seconds_per_crop.get(model, 0))

    def learn_traffic(self, measurement: Measurement, trial: bool = False) -> None:
        if (
            measurement.motions is None or not measurement.seconds
        ):  # dark or failed: no guide to what counting costs
            return
        # Drawing the simulated hive is no part of a real capture.
        cpu = measurement.analysis_seconds if trial else measurement.cpu_seconds
        other = max(0.0, (cpu or 0) - (measurement.classifier_seconds or 0))
        known = self.captures > 0
        self.crop_rate = _blend(
            self.crop_rate if known else None, (measurement.crops or 0) / measurement.seconds
        )
        self.other_cpu_rate = _blend(self.other_cpu_rate if known else None, other / measurement.seconds)
        self.captures += not trial

    def learn_draw(self, idle_watts: float, load_joules: float, expected_load_joules: float) -> None:
        self.idle_watts = _blend(self.idle_watts, idle_watts)
        if load_joules > 0 and expected_load_joules > 0:  # otherwise the load was lost in the noise
            self.load_scale = _blend(self.load_scale, load_joules / expected_load_joules)

    def as_measured(self, profile: Board) -> Board:
        scale = self.load_scale or 1
        return replace(
            profile,
            idle_watts=self.idle_watts or profile.idle_watts,
            cpu_watts=scale * profile.cpu_watts,
            camera_watts=scale * profile.camera_watts,
            clip_watts=scale * profile.clip_watts,
        )


def _blend(mean: float | None, newest: float) -> float:
    return newest if mean is None else mean + NEWEST_WEIGHT * (newest - mean)
