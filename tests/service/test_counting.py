import gc
import pickle
import subprocess
import sys
import weakref

import pytest
from support.capturing import STARTED_AT, capture, configured, counting, files_in
from support.clips import flat, write_clip

from beepi.errors import ConfigError
from beepi.service.cameras import make_source
from beepi.service.counting import Counting
from beepi.service.orders import Order, capture_settings


@pytest.mark.parametrize("key", ["model", "tier1"])
def test_a_bad_setting_is_named(tmp_path, key):
    with pytest.raises(ConfigError, match=rf"view\.{key}: "):
        counting(configured(tmp_path, {key: "nonsense"}))


def test_plain_settings_spare_the_counting_process_pydantic(tmp_path):
    code = """
import pickle, sys
from beepi.service.counting import Counting
Counting(pickle.load(sys.stdin.buffer))
assert "pydantic" not in sys.modules
"""
    settings = pickle.dumps(capture_settings(configured(tmp_path)))
    assert subprocess.run([sys.executable, "-c", code], input=settings).returncode == 0


def test_a_model_that_has_gone_is_a_failed_capture(tmp_path):
    order = Order("scn", STARTED_AT, True, None, trying=str(tmp_path / "gone"))
    record = counting(configured(tmp_path, source="simulated")).capture(order).measurement
    assert (record.status, record.motions) == ("failed", None) and "no such model" in record.reason


def test_the_simulated_hive_is_not_recorded(tmp_path):
    config = configured(tmp_path, source="simulated", seconds=0.5)
    record = capture(config).record
    assert (record.status, record.clip, files_in(config)) == ("ok", None, [])


def test_a_dark_file_is_not_read_to_its_end(tmp_path):
    clip, beats = write_clip(tmp_path / "night.mp4", flat(3, frames=480)), []
    record = capture(
        configured(tmp_path, {}, source=str(clip), seconds=20), beat=lambda: beats.append(1)
    ).record
    assert (record.status, record.motions) == ("dark", None) and len(beats) < 7 * 24


def test_what_a_camera_leaves_in_a_cycle_is_freed_with_its_capture(tmp_path):
    class Remains:
        pass

    left = []

    def sources(*arguments):
        remains = Remains()
        remains.itself = remains
        left.append(weakref.ref(remains))
        return make_source(*arguments)

    settings = capture_settings(configured(tmp_path, source="simulated"))
    gc.disable()
    try:
        Counting(settings, sources).capture(Order("scn", STARTED_AT, False, None))
        assert [remains() for remains in left] == [None]
    finally:
        gc.enable()
