"""One capture in this process, as the service's counting process makes it."""

from collections import namedtuple
from unittest import mock

from beepi.config.file import Config
from beepi.records.record import Origin, Record
from beepi.service.cameras import make_source
from beepi.service.counting import Counting
from beepi.service.orders import Order, capture_settings

STARTED_AT = "2027-06-01T10:15:00.012Z"
Captured = namedtuple("Captured", "record views")


def configured(folder, view=None, quota_gb=2.0, **camera):
    view = {"bee_length": 40} if view is None else view
    sections = {"camera": {"seconds": 1, "width": 640} | camera, "clips": {"quota_gb": quota_gb}}
    return Config.model_validate({"hive": "garden-1", "data_dir": folder, "view": view, **sections})


def counting(config):
    return Counting(capture_settings(config))


def capture(config, record_clip=True, state=None, beat=lambda: None):
    with mock.patch("beepi.service.counting.beat", beat):
        made = counting(config).capture(Order("scn", STARTED_AT, record_clip, state))
    origin = Origin(hive=config.hive, started_at=STARTED_AT, source=config.camera.label)
    return Captured(Record.of(origin, made.measurement, clip=made.clip), made.views)


def files_in(config):
    return sorted(path.name for path in config.clips_dir.glob("*"))


def source_of(config):
    return make_source(capture_settings(config).camera)
