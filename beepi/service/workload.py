"""What the configuration asks of the power budget, and how long it lets the service stay silent."""

import hashlib
import time

from beepi.classifiers.loading import read_model, shipped_names
from beepi.config.file import Config
from beepi.power.ladder import LONGEST_INTERVAL, SLOTS, Workload, models_from
from beepi.version import __version__


def workload_of(config: Config) -> Workload:
    models = models_from(config.view.model, shipped_names())
    method = hashlib.sha256(f"{__version__} {config.view!r} {config.camera.fps}".encode())
    for model in models if len(models) > 1 else ():
        method.update(read_model(model))
    return Workload(
        models,
        config.schedule.every_seconds,
        config.camera.seconds,
        active_hours=active_hours(config),
        wants_clips=config.camera.is_live and config.clips.quota_gb > 0,
        method=method.hexdigest(),
    )


def active_hours(config: Config) -> float:
    return config.schedule.active_seconds(time.time()) / 3600


def longest_gap_seconds(config: Config) -> float:
    """Between two records, when all is well."""
    every = longest = config.schedule.every_seconds
    if config.power:
        longest = max(every, min(every * SLOTS[-1], LONGEST_INTERVAL))
    night = config.schedule.longest_night
    return max(longest, config.camera.seconds) + (night and night + every)
