import os
import shutil

import pytest
from support.clips import flat, write_clip
from support.command import beepi, database_rows, printed_records


def test_a_bad_file_in_a_folder_is_named_and_the_rest_are_counted(hive_clip, tmp_path):
    (tmp_path / "a.mp4").write_text("not a film")
    shutil.copy(hive_clip, tmp_path / os.fsdecode(b"b-\xff.mp4"))
    result = beepi("count", tmp_path, "--json", "--bee-length", 40, "--db", tmp_path / "counts.db")
    bad, good = printed_records(result)
    assert (result.returncode, result.stderr) == (1, f"beepi: {tmp_path / 'a.mp4'}: {bad['reason']}\n")
    assert (bad["status"], bad["motions"], good["status"], good["frames"]) == ("failed", None, "ok", 120)
    assert database_rows(tmp_path / "counts.db") == [bad, good]


def test_a_missing_file_is_one_line(tmp_path):
    result = beepi("count", "gone.mp4", cwd=tmp_path)
    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr == "beepi: gone.mp4: no such file or directory\n"


def test_the_table_shows_names_as_text_and_marks_a_guessed_rate(tmp_path):
    write_clip(tmp_path / "[bold]:bee:.h264", flat(0))
    result = beepi("count", ".", cwd=tmp_path)
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout.splitlines()[2].split() == ["[bold]:bee:.h264", "dark", "12", "-", "-"]
    assert "is a guess" in result.stdout


def test_the_options_reach_the_record(hive_clip):
    options = "--fps 30 --tier1 mog2 --bee-length 41 --entrance 0,110,640,110 --hive-side top"
    masks = "--mask 0,0,9,9 --mask 0,0,640,0,0,480"
    (record,) = printed_records(beepi("count", hive_clip, "--json", *options.split(), *masks.split()))
    assert (record["fps"], record["seconds"], record["tier1"], record["bee_length"]) == (30, 4, "mog2", 41)
    assert (record["entrance"], record["mask"]) == ("0,110,640,110", "0,0,9,0,9,9,0,9;0,0,640,0,0,480")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--fps 0", "frame rate"),
        ("--bee-length nan", "bee length"),
        ("--bee-length 900", "does not fit"),
        ("--model best", "no such model"),
        ("--tier1 slow", "unknown tier 1"),
        ("--hive-side top", "needs an entrance"),
        ("--mask 700,0,800,9", "outside"),
        ("--motions gone/m.csv", "does not exist"),
        ("--motions .", "regular file"),
        ("--motions m.csv --annotate m.csv", "two outputs"),
        ("--annotate a.mp4 second.mp4", "one clip"),
    ],
)
def test_wrong_usage_is_one_line_and_leaves_nothing(hive_clip, tmp_path, options, words):
    result = beepi("count", hive_clip, *options.split(), cwd=tmp_path)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert words in result.stderr
    assert list(tmp_path.iterdir()) == []


def test_real_damaged_and_dark_clips(shared):
    clips = [shared / "data/clips" / name for name in ("1_2023-06-03_150001.mp4", "1_2024-10-30_060006.mp4")]
    result = beepi("count", *clips, "--json", "--bee-length", 40)
    damaged, night = printed_records(result)
    assert (result.returncode, damaged["status"], damaged["frames"]) == (0, "partial", 116)
    assert (night["status"], night["motions"]) == ("dark", None)
