import csv
import io
import json
import subprocess
import sys
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.command import BEEPI, a_record, beepi, csv_rows, printed_records

from beepi.records.periods import period_around, period_rows
from beepi.records.selection import Selection
from beepi.records.store import Store
from beepi.records.table import Table
from beepi.system.clock import utc_text

LAB = "192_168_4_5"
SEEN = {"motions": 9, "moving_bees": 1.5, "upward": 4, "downward": 3, "lateral": 1, "seconds": 36.0}
RECORDS = [
    a_record(hive=LAB, started_at="2026-10-24T21:59:59.999Z", clock_synced=True, **SEEN),
    a_record(hive=LAB, started_at="2026-10-25T00:30:10.000Z", bees_in=2, bees_out=0, **SEEN),
    a_record(hive=LAB, started_at="2026-10-25T01:30:10.000Z", status="dark", seconds=3.0),
    a_record(hive=LAB, **SEEN),
    a_record(hive="=1+1", started_at="2026-10-25T01:00:00.000Z", **SEEN),
    a_record(**SEEN),
]
BERLIN = ("--timezone", "Europe/Berlin")


@pytest.fixture
def database(tmp_path):
    with Store(tmp_path / "beepi.db") as store:
        store.add_all(reversed(RECORDS))
    return store.path


@pytest.fixture(scope="module")
def long_database(tmp_path_factory):
    with Store(tmp_path_factory.mktemp("long") / "beepi.db") as store:
        store.add_all(a_record(hive="h", started_at=utc_text(n // 3 * 3600), **SEEN) for n in range(3300))
        store.add_all(a_record(hive="h", **SEEN) for _ in range(1100))
    return store.path


def exported(database, *options, keys):
    result = beepi("export", "--db", database, *options)
    assert result.returncode == 0, result.stderr
    return [[row[key] for key in keys.split()] for row in csv.DictReader(io.StringIO(result.stdout))]


def test_json_lines_are_the_records_even_beside_a_writer(database, tmp_path):
    (tmp_path / "a.toml").write_text('data_dir = "."')
    with Store(database) as store:
        store.db.execute("BEGIN IMMEDIATE")
        result = beepi("export", "--config", tmp_path / "a.toml", "--format", "jsonl")
    assert json.dumps(printed_records(result)) == json.dumps([record.as_dict() for record in RECORDS])


def test_dates_are_local_and_records_without_a_time_are_mentioned(database, tmp_path):
    day = ("--from", "2026-10-25", "--to", "2026-10-25")
    result = beepi("export", "--db", database, *day, *BERLIN, "--out", tmp_path / "a.csv")
    assert "no time: 2" in result.stderr
    assert [(row["hive"], row["local_time"], row["motions"]) for row in csv_rows(tmp_path / "a.csv")] == [
        (LAB, "2026-10-25T02:30:10.000+02:00", "9"),
        (LAB, "2026-10-25T02:30:10.000+01:00", ""),
        ("'=1+1", "2026-10-25T02:00:00.000+01:00", "9"),
    ]


def test_hours_and_days_state_their_coverage_as_the_clocks_go_back(database):
    keys = "start period_seconds captures counted coverage motions bees_out"
    assert exported(database, "--hive", LAB, "--by", "hour", *BERLIN, keys=keys) == [
        ["2026-10-24T23:00:00+02:00", "3600", "1", "1", "0.01", "9", ""],
        ["2026-10-25T02:00:00+02:00", "3600", "1", "1", "0.01", "9", "0"],
        ["2026-10-25T02:00:00+01:00", "3600", "1", "0", "0.0", "", ""],
        ["", "", "1", "1", "", "9", ""],
    ]
    day = exported(database, "--hive", LAB, "--by", "day", "--from", "2026-10-25", *BERLIN, keys=keys)
    assert day == [["2026-10-25T00:00:00+02:00", "90000", "2", "1", "0.0004", "9", "0"]]


def test_the_labs_row_per_clip(database):
    assert beepi("export", "--db", database, "--format", "lab-clips").stdout.splitlines() == [
        "Time,BeeMonitorID,UpwardMotion,DownwardMotion,LateralMotion,TotalMotion",
        "2026-10-24 21:59:00,4.5,4,3,1,9",
        "2026-10-25 00:30:00,4.5,4,3,1,9",
        "2026-10-25 01:00:00,'=1+1,4,3,1,9",
        "2026-10-25 01:30:00,4.5,,,,",
        ",4.5,4,3,1,9",
        ",,4,3,1,9",
    ]


def test_the_labs_row_per_frame_adds_up_to_the_record(hive_clip, tmp_path):
    beepi("export", "--format", "lab-frames", "--clip", hive_clip, "--bee-length", 40, "--out", tmp_path)
    [record] = printed_records(beepi("count", hive_clip, "--bee-length", 40, "--json"))
    file = tmp_path / "hive.mp4_beeMotion.csv"
    assert file.read_text().startswith('"FRAME","COUNT"\n"0","')
    assert [int(row["FRAME"]) for row in csv_rows(file)] == list(range(record["frames"]))
    assert sum(int(row["COUNT"]) for row in csv_rows(file)) == record["motions"] > 0


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--out beepi.db", "another name"),
        ("--out other.db", "another name"),
        ("--out beepi.db-wal", "another name"),
        ("--out nowhere/a.csv", "does not exist"),
        ("--db typo.db", "no such file"),
        ("--hive typo", LAB),
        ("--timezone Mars", "unknown time zone"),
        ("--from 2026-02-02 --to 2026-02-01", "later"),
        ("--by day --all", "twice"),
        ("--model rrf", "lab-frames"),
    ],
)
def test_refusals_take_one_line_and_change_nothing(database, tmp_path, options, cause):
    (tmp_path / "other.db").write_bytes(database.read_bytes())
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    result = beepi("export", "--db", database, *options.split(), cwd=tmp_path)
    assert result.returncode and cause in result.stderr and result.stderr.count("\n") == 1
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_no_row_is_lost_or_repeated_between_batches(long_database):
    selection = Selection(long_database, ["h"])
    ids = list(selection.rows(["id"]))
    assert len(ids) == len(set(ids)) == 4400
    assert [row[3] for row in period_rows(selection, "hour", UTC)] == [3] * 1100 + [1100]


def test_a_closed_pipe_ends_it_quietly(long_database):
    command = [*BEEPI, "export", "--db", long_database]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_it_loads_nothing_heavy(database):
    command = [sys.executable, "-X", "importtime", *BEEPI[1:], "export", "--db", database]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert [name for name in ("numpy", "pydantic", "sqlite_utils") if name in log] == []


@given(st.lists(st.lists(st.text(' ,"\r\n\t=+-@a', max_size=3), min_size=2, max_size=2), max_size=2))
def test_no_cell_starts_a_formula(rows):
    _, *cells = csv.reader(io.StringIO("".join(Table.of_rows("ab", rows).as_csv()), newline=""))
    assert [[cell.removeprefix("'") for cell in row] for row in cells] == rows
    assert [cell for row in cells for cell in row if cell.lstrip(" ").startswith(tuple("=+-@\t\r\n"))] == []


@pytest.mark.parametrize(
    ("zone", "noon", "hours"),
    [
        ("America/Santiago", "2026-09-06", 23),  # it has no midnight
        ("Australia/Lord_Howe", "2026-04-05", 24.5),
        ("Asia/Kathmandu", "2026-06-01", 24),
    ],
)
def test_hours_fill_an_odd_day_exactly(zone, noon, hours):
    zone = ZoneInfo(zone)
    when = datetime.fromisoformat(f"{noon}T12:00").replace(tzinfo=zone)
    at, end = period_around(int(when.timestamp()), "day", zone)
    assert end - at == hours * 3600
    while at < end:
        start, after = period_around(at, "hour", zone)
        assert start == at
        at = after
    assert at == end
