import shutil
import subprocess
import sys

import cv2
from support.manual import ROOT, blocks


def test_the_manuals_example_goes_from_a_folder_to_a_plot_of_two_groups(tmp_path, hive_clip):
    page = ROOT / "docs" / "record.md"
    (tmp_path / "archive").mkdir()
    for hive in ("north", "south"):
        for day in (1, 2):
            shutil.copy(hive_clip, tmp_path / "archive" / f"{hive}@2026-06-0{day}@12-00-00.mp4")
    (tmp_path / "hives.toml").write_text(*blocks(page, "toml"))
    (tmp_path / "example.py").write_text("".join(blocks(page, "python")) + "print(groups.to_csv())")
    result = subprocess.run([sys.executable, "example.py"], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    header, *days = (line.split(",") for line in result.stdout.split())
    assert header == ["day", "control", "treated"] and [day[0] for day in days] == [
        "2026-06-01",
        "2026-06-02",
    ]
    assert all(float(figure) > 0 for day in days for figure in day[1:])
    assert cv2.imread(str(tmp_path / "groups.png")).std() > 5
