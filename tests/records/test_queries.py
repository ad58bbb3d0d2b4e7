import csv
import io
import json
from dataclasses import replace
from datetime import UTC

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.command import a_record

from beepi.records.export import period_table, record_table
from beepi.records.queries import KIND, grouped, list_hives
from beepi.records.reading import read_only
from beepi.records.record import KEYS
from beepi.records.selection import Selection
from beepi.records.store import Store
from beepi.records.table import Table
from beepi.system.clock import utc_text


def stored(folder, records):
    with Store(folder / "beepi.db") as store:
        store.add_all(records)
    return store.path


def test_hives_are_listed_with_the_nameless_and_the_timeless(tmp_path):
    rows = [("b", utc_text(9)), ("b", utc_text(5)), ("b", None), ("a", None), (None, utc_text(1))]
    with read_only(stored(tmp_path, [a_record(hive=h, started_at=t) for h, t in rows])) as connection:
        assert list_hives(connection) == [
            ("a", None, None, 1),
            ("b", utc_text(5), utc_text(9), 1),
            (None, utc_text(1), utc_text(1), 0),
        ]


def test_groups_keep_failures_apart_and_bring_the_capture_before(tmp_path):
    rows = [(0, 9), (50, 8), (100, 1), (110, None), (199, 3), (200, 0), (300, 7)]
    records = [
        a_record(started_at=utc_text(at), moving_bees=n, status="failed" if n is None else "ok")
        for at, n in rows
    ]
    with read_only(stored(tmp_path, records)) as connection:
        groups = grouped(connection, None, 100, 300, 100)
    assert [group[:3] for group in groups] == [
        (50, 1, 8),
        (100, 1, 1),
        (110, 1, None),
        (199, 1, 3),
        (200, 1, 0),
    ]


def test_summaries_weigh_by_footage_and_mark_guesses_and_revisions(tmp_path):
    clips = [(1, 0, 1, False), (9, 10, 1, False), (20, 3, 2, False), (4, 3, 2, True), (6, 3, 2, True)]
    keys = "seconds", "moving_bees", "revision", "fps_guessed"
    records = [
        a_record(started_at=utc_text(at), motions=1, **dict(zip(keys, clip, strict=True)))
        for at, clip in enumerate(clips)
    ]
    path = stored(
        tmp_path, [*records, a_record(started_at=utc_text(9), status="dark", seconds=3, revision=3)]
    )
    [line] = period_table(Selection(path, [None]), "day", UTC).as_json_lines()
    day = json.loads(line)
    assert (day["moving_bees"], day["fps_guessed"], day["revisions"]) == (4.5, 2, "1,2")
    with read_only(path) as connection:
        groups = grouped(connection, None, 0, 900, 900)
    assert [(group.moving_bees, group.seconds) for group in groups] == [(9, 10), (3, 20), (3, 10), (None, 0)]
    kinds = [dict(zip(KIND, json.loads(group.kind), strict=True)) for group in groups[:3]]
    assert [(kind["revision"], kind["fps_guessed"]) for kind in kinds] == [(1, 0), (2, 0), (2, 1)]


@pytest.mark.parametrize(("status", "winner"), [("ok", "recount"), ("failed", "live")])
def test_a_record_that_arrives_after_its_clip_was_recounted_counts_once(tmp_path, status, winner):
    with Store(tmp_path / "beepi.db") as store:
        store.add(a_record(id="recount", clip="a.mp4", status=status))
        store.db.table("files").insert({"path": "/clips/a.mp4", "record_id": "recount"})
        store.add_all([a_record(id="live", clip="a.mp4")] * 2)
        store.add_all([a_record(id=twin, clip="b.mp4") for twin in ("box", "its clone")])
    assert list(Selection(store.path, [None]).rows(["id"])) == [(winner,), ("box",), ("its clone",)]


def test_a_stream_gives_each_row_once_and_holds_no_transaction(tmp_path):
    records = [a_record(started_at=utc_text(n // 700) if n < 2100 else None) for n in range(3300)]
    path = stored(tmp_path, records)
    assert len(list(Selection(path, [None], (1, 2)).rows())) == 700
    with Store(path, lock_wait=0) as store:
        store.add(a_record(hive="other"))
        rows = Selection(path, [None]).rows(["id"])
        first = next(rows)
        assert store.db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0] == 0
        assert [row[0] for row in (first, *rows)] == [record.id for record in records]


@given(st.text("=+-@\t\r\n ,\"'aé1"))
def test_csv_text_never_starts_a_formula(text):
    written = "".join(Table.of_rows("abc", [(text, None, -1)]).as_csv())
    _, (cell, null, number) = csv.reader(io.StringIO(written, newline=""))
    assert (cell in (text, f"'{text}"), null, number) == (True, "", "-1")
    assert not cell.lstrip().startswith(tuple("=+-@"))


def test_rows_that_differ_from_nearly_all_others_are_written_as_they_are(tmp_path):
    odd = [{"reason": 'a "b",\r\nc'}, {"model": "Scn"}, {"seconds": 0.1 + 0.2}, {"fps": None}, {"hornets": 0}]
    records = [a_record(started_at=utc_text(n), fps=25.0, seconds=0.3) for n in range(2500)]
    for n, change in enumerate(odd):
        records[500 * n] = replace(records[500 * n], **change)
    selection, expected = Selection(stored(tmp_path, records), [None]), [one.as_dict() for one in records]
    assert list(record_table(selection, None).as_dicts()) == expected
    lines = "".join(record_table(selection, None).as_json_lines()).splitlines()
    assert list(map(json.loads, lines)) == expected
    text = io.StringIO()
    csv.writer(text).writerows([KEYS, *(one.values() for one in expected)])
    assert "".join(record_table(selection, None).as_csv()) == text.getvalue().replace("False", "0")
