import subprocess
from urllib.request import urlopen

import cv2
import numpy as np
from support.clips import flat, noise, write_clip
from support.command import BEEPI, beepi, database_rows

from beepi.records.reading import read_only
from beepi.records.view_pictures import picture_of


def test_an_archives_counts_are_served_without_a_configuration(hive_clip, tmp_path):
    (clip := tmp_path / "roof_2024-10-30_145008.mp4").symlink_to(hive_clip)
    assert beepi("count", clip, "--bee-length", 40, "--db", tmp_path / "a.db").returncode == 0
    command = [*BEEPI, "serve", "--db", "a.db", "--port", "0"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = server.stdout.readline().split()[4]
            with urlopen(address) as page, urlopen(f"{address}counts.csv") as table:
                html, rows = page.read().decode(), table.read().decode().splitlines()
        finally:
            server.terminate()
    assert "roof" in html and 'href="/aim"' not in html
    assert len(rows) == 2 and ",roof,2024-10-30T14:50:08" in rows[1]


def test_a_missing_database_is_named(tmp_path):
    result = beepi("serve", "--db", "a.db", "--port", 0, cwd=tmp_path)
    assert (result.returncode, result.stderr) == (1, "beepi: a.db: no such file\n")


def test_a_views_picture_is_taken_once_the_exposure_has_settled(tmp_path):
    clip = write_clip(tmp_path / "roof_2024-10-30_145008.mp4", [*flat(255, 20), *noise(40)], fps=10)
    assert beepi("count", clip, "--bee-length", 16, "--db", tmp_path / "a.db").returncode == 0
    [row] = database_rows(tmp_path / "a.db")
    with read_only(tmp_path / "a.db") as connection:
        jpeg = picture_of(connection, row["id"])
    assert cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_GRAYSCALE).mean() < 150
