import pytest
from support.clips import noise, write_clip

import beepi


@pytest.mark.parametrize(("frames", "status"), [(1, "failed"), (3, "failed"), (4, "ok")])
def test_a_scrap_has_no_count(tmp_path, frames, status):
    clip = write_clip(tmp_path / "a.mp4", noise(frames))
    record = beepi.count(clip, bee_length=16, entrance=(10, 30, 80, 30), hive_side="top")
    assert (record.status, record.frames) == (status, frames)
    assert {figure is None for figure in (record.motions, record.moving_bees, record.bees_in)} == {frames < 4}
    assert ("too short" in (record.reason or "")) == (frames < 4)
