from pathlib import Path

from support.command import a_record

from beepi.cli.reports import TableReport


def test_many_clips_close_with_counts_by_footage_and_every_guess(capsys):
    common = {"hive": "roof", "bee_length": 40, "bee_length_from": "given", "started_at": "2026"}
    short = a_record(**common, seconds=1, moving_bees=0.0, motions=0, fps=25, fps_guessed=True, revision=1)
    common["entrance"] = "0,9,90,9"
    long = a_record(**common, seconds=60, moving_bees=8.0, motions=900, bees_in=5, bees_out=0, revision=2)
    night = a_record(hive="shed", status="dark", seconds=3, clock_synced=False)
    with TableReport() as report:
        for number, record in enumerate([short] * 60 + [long, night]):
            report.add(Path(f"{number}.h264"), record)
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert lines[2:7] == [
        "roof 61 0 0 0 0 120 900 4.00 5 0",
        "shed 0 0 1 0 0 0 - - - -",
        "60 of the clips, such as 0.h264: the file has no frame rate; 25 is a guess (set it with --fps)",
        "1 of the clips, such as 61.h264: the camera's clock was not set, so the time may be wrong",
        "1 of the clips, such as 61.h264: no time is known (read it from the path with --pattern)",
    ]
    assert lines[-1] == "This mixes counting revisions 1 and 2, whose counts may not compare."


def test_the_table_says_what_made_the_counts_and_when_that_changed(capsys):
    first = {"view": "aa", "bee_length": 40.0, "bee_length_from": "settled", "version": "1.0", "revision": 2}
    moved = first | {"view": "bb", "bee_length": 62.5}
    days = {4: moved | {"model": "rrf", "model_sha256": "f" * 64}, 3: moved, 2: first, 1: first}
    with TableReport() as report:
        for day, made in days.items():
            time = f"2026-06-0{day}T12:30:00.000Z"
            report.add(Path("a.mp4"), a_record(hive="roof", started_at=time, motions=1, **made))
        report.add(Path("b.mp4"), a_record(hive="roof", motions=1, superseded=True, **first))
        report.add(Path("c.mp4"), a_record(hive="roof", status="dark", **first))
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert lines[-3:] == [
        "roof aa 40 px scn 00000000 fast 1.0 rev2 2026-06-01 12:30 2026-06-02 12:30",
        "roof bb 62.5 px scn 00000000 fast 1.0 rev2 2026-06-03 12:30 2026-06-03 12:30",
        "roof bb 62.5 px rrf ffffffff fast 1.0 rev2 2026-06-04 12:30 2026-06-04 12:30",
    ]


def test_bees_without_an_entrance_get_a_note_and_an_empty_board_none(capsys):
    with TableReport() as report:
        report.add(Path("busy.mp4"), a_record(motions=90, bee_length=40))
        report.add(Path("empty.mp4"), a_record(motions=0, bee_length=40))
        report.add(Path("slow.mp4"), a_record(motions=90, bee_length=40, reason="no bees in and out: slow"))
    notes = [line for line in capsys.readouterr().out.splitlines() if "entrance is not known" in line]
    assert [note.partition(":")[0] for note in notes] == ["busy.mp4"]
