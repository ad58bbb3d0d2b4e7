from beepi.system import clock


def test_synchronisation_is_unknown_without_timesyncd(monkeypatch, tmp_path):
    folder = tmp_path / "timesync"
    monkeypatch.setattr(clock, "TIMESYNC_FOLDER", folder)
    assert clock.clock_synced() is None
    folder.mkdir()
    assert clock.clock_synced() is False
    (folder / "synchronized").touch()
    assert clock.clock_synced() is True
