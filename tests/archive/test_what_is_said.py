import shutil
import subprocess

from support.clips import noise, write_clip
from support.command import beepi, database_rows


def test_a_tag_gives_a_lasting_time_and_1970_is_an_unset_clock(tmp_path):
    (folder := tmp_path / "clips").mkdir()
    write_clip(folder / "1_1970-01-01_000512.mp4", noise(6))
    plain, tag = write_clip(tmp_path / "plain.mp4", noise(12)[6:]), "creation_time=2026-06-10T12:30:00Z"
    command = ["ffmpeg", "-v", "error", "-i", plain, "-c", "copy", "-metadata", tag, folder / "IMG_4711.MOV"]
    subprocess.run(command, check=True)
    (folder / "notes.txt").touch()
    for options in ([], ["--timezone", "Europe/London"], ["--bee-length", 20]):
        result = beepi("count", folder, "--db", tmp_path / "a.db", "--bee-length", 16, *options)
        assert result.returncode == 0 and ".txt files (1)" in result.stderr
        rows = [row for row in database_rows(tmp_path / "a.db") if not row["superseded"]]
        [unset, phone] = sorted(rows, key=lambda row: row["source"])
        assert (phone["started_at"], phone["clock_synced"]) == ("2026-06-10T12:30:00.000Z", None)
        assert unset["clock_synced"] == 0


def test_the_closing_table_of_many_clips_has_each_recording_once_also_on_a_rerun(tmp_path):
    (folder := tmp_path / "clips").mkdir()
    clip = write_clip(tmp_path / "a.h264", noise(25))
    for number in range(51):
        shutil.copy(clip, folder / f"a ({number}).h264")
    for _ in range(2):
        result = beepi("count", folder, "--db", tmp_path / "a.db", "--bee-length", 16, "--hive", "roof")
        [row] = [row for row in database_rows(tmp_path / "a.db") if not row["superseded"]]
        figures = [str(round(row["seconds"])), str(row["motions"]), f"{row['moving_bees']:.2f}"]
        assert result.stdout.splitlines()[2].split() == ["roof", "1", "0", "0", "0", "0", *figures]
        assert "is a guess" in result.stdout
