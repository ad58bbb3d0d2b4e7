import sqlite3
from contextlib import closing

import av
from support.clips import noise, write_clip
from support.command import beepi, database_rows

from beepi.records.store import Store


def test_a_database_that_ffmpeg_takes_for_a_video_still_opens(tmp_path):
    Store(database := tmp_path / "counts.db").close()
    video = write_clip(tmp_path / "a.h263", [noise(1, (128, 96))[0]] * 200, codec="h263")
    with closing(sqlite3.connect(database)) as connection, connection:
        connection.execute("CREATE TABLE notes AS SELECT ? AS note", [video.read_bytes()])
    with av.open(database) as container:
        assert container.format.name == "h263"
    result = beepi("count", write_clip(tmp_path / "a.mp4", noise(6)), "--db", database, "--bee-length", 16)
    assert (result.returncode, len(database_rows(database))) == (0, 1), result.stderr
