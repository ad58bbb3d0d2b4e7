from pathlib import Path

from support.command import a_record

from beepi.cli.reports import TableReport


def test_many_clips_close_with_counts_by_footage_and_every_guess(capsys):
    common = {"hive": "roof", "bee_length": 40, "bee_length_from": "given", "started_at": "2026"}
    short = a_record(**common, seconds=1, moving_bees=0.0, motions=0, fps=25, fps_guessed=True, revision=1)
    long = a_record(**common, seconds=60, moving_bees=8.0, motions=900, bees_in=5, bees_out=0, revision=2)
    night = a_record(hive="shed", status="dark", seconds=3, clock_synced=False)
    with TableReport() as report:
        for number, record in enumerate([short] * 60 + [long, night]):
            report.add(Path(f"{number}.h264"), record)
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert lines[2:] == [
        "roof 61 0 0 0 0 120 900 4.00 5 0",
        "shed 0 0 1 0 0 0 - - - -",
        "60 of the clips, such as 0.h264: the file has no frame rate; 25 is a guess (set it with --fps)",
        "1 of the clips, such as 61.h264: the camera's clock was not set, so the time may be wrong",
        "1 of the clips, such as 61.h264: no time is known (read it from the path with --pattern)",
        "This mixes counting revisions 1 and 2, whose counts may not compare.",
    ]
