import cv2
import pytest
from support.capturing import STARTED_AT, configured, counting
from support.clips import flat, write_clip

from beepi.service import latest_picture
from beepi.service.orders import Order
from beepi.sources.simulated import SimulatedHive

ORDER = Order("scn", STARTED_AT, False, None)


@pytest.mark.parametrize(("level", "status"), [(3, "dark"), (128, "blind")])
def test_a_blind_capture_shows_its_cause_and_a_dark_one_nothing(tmp_path, level, status):
    config = configured(tmp_path, source=str(write_clip(tmp_path / "a.mp4", flat(level, frames=24))))
    config.data_dir.mkdir(exist_ok=True)
    assert counting(config).capture(ORDER).measurement.status == status
    assert config.latest_picture.exists() == (status == "blind")


def test_a_picture_that_cannot_be_written_costs_no_count(tmp_path, caplog):
    config = configured(tmp_path, source="simulated", seconds=0.5)
    config.latest_picture.mkdir(parents=True)
    assert counting(config).capture(ORDER).measurement.status == "ok" and "no picture is kept" in caplog.text


def test_the_card_rests_unless_the_sight_changes(tmp_path, monkeypatch):
    picture = latest_picture.LatestPicture(path := tmp_path / "latest.jpg")
    with SimulatedHive(0.1).open() as stream:
        frame = next(stream.frames)

    def is_written(status):
        path.unlink(missing_ok=True)
        picture.offer(frame)
        picture.keep(status)
        return path.exists()

    statuses = "ok", "partial", "blind", "blind", "dark", "ok", "ok"
    assert [is_written(status) for status in statuses] == [True, False, True, False, False, True, False]
    monkeypatch.setattr(latest_picture, "REST_SECONDS", 0)
    assert is_written("ok") and max(cv2.imread(str(path)).shape) == min(640, max(frame.size))
