"""A recording is known by its content, whatever is done to its files."""

import os
import random
import shutil
from itertools import islice

import av
import numpy as np
import pytest
from support.archives import counted, recording, run
from support.clips import cut_short, flat, write_clip

NAME = "192_168_4_5-2018-07-08_14-40-10"


def remux(path, target):
    with av.open(path) as source, av.open(target, "w") as copy:
        video = copy.add_stream_from_template(source.streams.video[0])
        for packet in source.demux(video=0):
            if packet.size:
                packet.stream = video
                copy.mux(packet)
    return target


@pytest.mark.parametrize("seed", range(12))
def test_whatever_is_done_to_the_files_each_recording_counts_once(tmp_path, seed):
    chance, folder, db = random.Random(seed), tmp_path / "clips", tmp_path / "counts.db"
    holds, minutes, seen, timed = {}, {}, set(), seed % 2

    def place(number, suffix):
        (parent := folder / chance.choice("abc")).mkdir(parents=True, exist_ok=True)
        stem = (
            f"1_2024-06-01_12{minutes.setdefault(number, number):02}00"
            if timed and chance.random() < 0.7
            else "GOPR"
        )
        return parent / f"{stem} ({chance.getrandbits(30)}){suffix}"

    def hold(path, number):
        holds[path] = number
        os.utime(path, ns=(0, chance.getrandbits(60)))

    for step in range(30):
        action = chance.choice(["new", "copy", "rename", "move", "cut", "remux", "reuse", "run", "run"])
        path = chance.choice(sorted(holds)) if holds else None
        if action == "new" or not path:
            hold(recording(place(step, ".mkv"), step), step)
        elif action == "copy":
            hold(shutil.copy(path, place(holds[path], path.suffix)), holds[path])
        elif action in ("rename", "move"):
            target = place(holds[path], path.suffix)
            holds[path.rename(target.with_name(path.name) if action == "move" else target)] = holds.pop(path)
        elif action == "cut" and path.stat().st_size > 6000:
            hold(cut_short(path, chance.choice([path, place(holds[path], path.suffix)]), 0.7), holds[path])
        elif action == "remux" and path.suffix == ".mkv":
            hold(remux(path, place(holds[path], ".h264")), holds[path])
        elif action == "reuse":
            minutes[step] = minutes.setdefault(holds[path], holds[path])  # no other time than its name's
            hold(recording(path, step), step)
        if action == "run" or step == 29:
            options = [
                {},
                {"bee_length": 20},
                {"bee_length": 24},
                {"timezone": "Asia/Tokyo"},
                {"hive": "north"},
            ]
            run(folder, db, **chance.choice(options))
            seen |= set(holds.values())
            # Each recording has a width of its own.
            assert sorted(row["width"] for row in counted(db)) == [96 + 2 * number for number in sorted(seen)]


@pytest.mark.parametrize("names", [(NAME, NAME, NAME), ("a", "b", "c"), (NAME, "b", "c")])
@pytest.mark.parametrize("order", [(0, 1, 2), (2, 1, 0), (1, 2, 0)])
def test_the_best_copy_stands(tmp_path, names, order):
    whole = recording(tmp_path / "2" / f"{names[2]}.mp4", 0)
    (tmp_path / "1").mkdir()
    (tmp_path / "0").mkdir()
    raw = remux(whole, tmp_path / "1" / f"{names[1]}.h264")
    cut_short(raw, tmp_path / "0" / f"{names[0]}.h264")
    for folder in order:
        run(tmp_path / str(folder), tmp_path / "a.db", bee_length=20)
    [row] = counted(tmp_path / "a.db")
    assert (row["source"], bool(row["started_at"])) == (str(whole), NAME in names)


def test_a_copy_is_not_decoded(tmp_path):
    first = recording(tmp_path / f"{NAME}.mp4", 0)
    run(tmp_path, tmp_path / "a.db")
    for name in (f"{NAME} (1)", f"Copy of {NAME}", "swarm"):
        shutil.copy(first, tmp_path / f"{name}.mp4")
    assert run(tmp_path, tmp_path / "a.db").decoded == []
    assert [row["hive"] for row in counted(tmp_path / "a.db")] == ["192_168_4_5"]


def test_two_sites_with_one_name_both_count_and_are_reported(tmp_path):
    for number, site in enumerate("AB"):
        recording(tmp_path / site / f"{NAME}.mp4", number)
    [notice] = run(tmp_path, tmp_path / "a.db").notices
    assert (len(counted(tmp_path / "a.db")), "same hive, time and name" in notice) == (2, True)


def test_recordings_that_open_alike_both_count(tmp_path):
    pictures = np.random.default_rng(0).integers(60, 200, (3, 20, 64, 96, 3), np.uint8)
    for name, ending in (("a", pictures[1]), ("b", pictures[2]), ("c", pictures[2][10:])):
        write_clip(tmp_path / f"{name}.avi", [*pictures[0], *ending], codec="mjpeg", pix_fmt="yuvj420p")
    cut_short(tmp_path / "a.avi", tmp_path / "scrap.avi", 0.3)
    run(tmp_path, tmp_path / "a.db", bee_length=20)
    assert [row["source"][-5:] for row in counted(tmp_path / "a.db")] == ["a.avi", "b.avi", "c.avi"]


def test_black_nights_never_hide_each_other(tmp_path):
    for name in ("1_2024-06-01_010000", "1_2024-06-02_010000", "2_2024-06-02_010000"):
        clip = write_clip(tmp_path / f"{name}.mp4", flat(0, 30))
        run(tmp_path, tmp_path / "a.db")
        clip.unlink()
    for frames in (40, 60):
        write_clip(tmp_path / f"{frames}.mp4", flat(0, frames))
    run(tmp_path, tmp_path / "a.db")
    assert [row["status"] for row in counted(tmp_path / "a.db")] == ["dark"] * 5


def test_the_same_bees_under_two_times_are_reported(hive, tmp_path):
    with hive.open() as stream:
        images = [frame.to_bgr((320, 240)) for frame in islice(stream.frames, 72)]
    shutil.copy(
        write_clip(tmp_path / "1_2024-06-01_120000.mp4", images), tmp_path / "1_2024-06-02_120000.mp4"
    )
    [notice] = run(tmp_path, tmp_path / "a.db", bee_length=20).notices
    assert (len(counted(tmp_path / "a.db")), "the same bytes" in notice) == (2, True)
