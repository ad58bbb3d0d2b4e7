"""The entrance settles over footage of which no piece is enough by itself."""

import json
import shutil

import pytest
from support import archives
from support.aims import film
from support.archives import counted, run
from support.capturing import configured, counting

from beepi.archive.jobs import in_this_process
from beepi.service.orders import Order
from beepi.sources.simulated import SimulatedHive

DAYS = 7
SLOT = 55


@pytest.fixture(scope="module")
def week(tmp_path_factory):
    """On its last day the camera has been nudged."""
    folder = tmp_path_factory.mktemp("week")
    for day in range(1, DAYS + 1):
        shift = (0, 30 * (day == DAYS))
        film(SimulatedHive(seconds=5, seed=day), folder / f"1_2024-06-0{day}_120000.mp4", shift=shift)
    return folder


def height(entrance):
    _, y0, _, y1 = json.loads(f"[{entrance.split(';')[0]}]")
    return (y0 + y1) / 2


def test_the_service_finds_it_over_captures_and_follows_it(week, tmp_path):
    state, records = None, []
    for clip in sorted(week.iterdir()):
        config = configured(tmp_path, {"bee_length": 20}, source=str(clip), seconds=5)
        made = counting(config).capture(Order("scn", clip.name, False, state))
        state = json.loads(json.dumps(made.views))
        records.append(made.measurement)
    first, *_, found, nudged = records
    assert (first.status, first.bees_in, first.entrance_from, first.reason) == ("ok", None, None, None)
    assert (found.entrance_from, nudged.entrance_from) == ("found", "followed")
    assert [height(found.entrance), height(nudged.entrance)] == pytest.approx([SLOT, SLOT + 30], abs=12)
    assert found.bees_in + found.bees_out and nudged.bees_in + nudged.bees_out


def outcome(db):
    return [(row["entrance"], row["entrance_from"], row["bees_in"], row["bees_out"]) for row in counted(db)]


def test_an_archive_shares_it_in_any_order_and_does_not_remember_it_as_given(week, tmp_path, monkeypatch):
    run(week, db := tmp_path / "counts.db", bee_length=20)
    expected = outcome(db)
    assert all(origin in ("found", "followed") and bees_in is not None for _, origin, bees_in, _ in expected)
    assert [height(row[0]) for row in expected] == pytest.approx([SLOT] * (DAYS - 1) + [SLOT + 30], abs=12)

    monkeypatch.setattr(archives, "in_this_process", lambda jobs, _: [*jobs] and pytest.fail("it decodes"))
    assert (run(week, db).notices, outcome(db)) == ([], expected)
    monkeypatch.setattr(archives, "in_this_process", lambda jobs, tick: in_this_process([*jobs][::-1], tick))
    run(week, backwards := tmp_path / "backwards.db", bee_length=20)
    assert outcome(backwards) == expected


def test_a_clip_from_before_it_was_found_is_counted_again(week, tmp_path):
    db, folder = tmp_path / "counts.db", tmp_path / "clips"
    folder.mkdir()
    shutil.copy2(min(week.iterdir()), folder)
    run(folder, db, bee_length=20)
    assert outcome(db) == [(None,) * 4]
    shutil.copytree(week, folder, dirs_exist_ok=True)
    assert run(folder, db).notices == ["replaced 1 earlier count made with another settled entrance"]
    assert outcome(db)[0][2] is not None
