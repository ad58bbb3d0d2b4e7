"""What the configuration asks of the power budget, and how long it lets the service stay silent."""

import time

from beepi.classifiers.loading import shipped_names
from beepi.config.file import Config
from beepi.power.ladder import LONGEST_INTERVAL, SLOTS, Workload, models_from


def workload_of(config: Config) -> Workload:
    return Workload(
        models_from(config.view.model, shipped_names()),
        config.schedule.every_seconds,
        config.camera.seconds,
        active_hours=config.schedule.active_seconds(time.time()) / 3600,
        wants_clips=config.camera.is_live and config.clips.quota_gb > 0,
    )


def longest_gap_seconds(config: Config) -> float:
    """Between two records, when all is well."""
    every = longest = config.schedule.every_seconds
    if config.power:
        longest = max(every, min(every * SLOTS[-1], LONGEST_INTERVAL))
    night = config.schedule.longest_night
    return max(longest, config.camera.seconds) + (night and night + every)
