import csv
import io
import json
import shutil
import zipfile
from collections import Counter
from xml.etree import ElementTree

import numpy as np
import pytest
from support.command import a_record, beepi, csv_rows, printed_records

from beepi.errors import UsageError
from beepi.records.store import Store
from beepi.system.clock import utc_text
from beepi.tools.validation.report import report
from beepi.tools.validation.sample import write_sample

HIVES = ("süd", "=1+1", '<b>&"x\x07')
COUNTS = {"bees_in": 8, "bees_out": 5, "motions": 100, "moving_bees": 1.0}


def stored(folder, records):
    with Store(folder / "beepi.db") as store:
        store.add_all(records)
    return store.path


@pytest.fixture(scope="module")
def apiary(tmp_path_factory):
    """beepi misses a fifth of the bees that go in, and sees 3 too many come out. Gives the true counts."""
    folder, chance = tmp_path_factory.mktemp("apiary"), np.random.default_rng(1)
    records, truth = [], {}
    for index, hive in enumerate(HIVES):
        for slot in range(96 * (index + 1)):
            came, went = map(int, chance.poisson(chance.lognormal(3.5, 0.7), 2))
            (clip := folder / f"Hü{index}_{slot}.mp4").touch()
            seen = {"bees_in": int(chance.binomial(came, 0.8)), "bees_out": went + 3, "motions": 77_777}
            seen |= {"moving_bees": came / 9, "seconds": 30.0, "started_at": utc_text(1.8e9 + slot * 900)}
            records.append(a_record(hive=hive, source=str(clip), **seen))
            truth[records[-1].id] = {"bees_in": came, "bees_out": went}
    unfit = [{"superseded": True}, {"status": "partial"}, {"bees_in": None}, {"source": "/gone.mp4"}]
    unfit += [{"source": "simulated"}, {"source": "rtsp://cam.local/a", "clip": "deleted.mp4"}]
    with Store(stored(folder, records)) as store, store.transaction():
        for other in unfit * 30:
            store.insert(a_record(**{"hive": "süd", "source": str(clip)} | COUNTS | other))
    return store.path, truth


def as_csv(rows, **style):
    text = io.StringIO()
    csv.writer(text, **style).writerows(rows)
    return text.getvalue()


@pytest.fixture
def filled(apiary, tmp_path):
    database, truth = apiary
    write_sample(tmp_path / "blank.csv", database, 30, 1)
    rows = [row | truth[row["id"]] for row in csv_rows(tmp_path / "blank.csv")]
    return [list(rows[0]), *([str(cell) for cell in row.values()] for row in rows)]


@pytest.fixture
def check(apiary, tmp_path):
    def check(content, database=apiary[0]):
        (tmp_path / "t.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
        return report(tmp_path / "t.csv", database, tmp_path / "t.svg")

    return check


def test_the_sample_is_spread_blind_and_repeatable(apiary, tmp_path):
    database, truth = apiary
    for name, *options in (["a"], ["b"], ["c", "--seed", 2], ["d", "--clips", 9999]):
        assert "bees_in and bees_out" in beepi("validate", tmp_path / name, "--db", database, *options).stdout
    rows = csv_rows(tmp_path / "a")
    assert rows == csv_rows(tmp_path / "b") and rows[0]["id"] != csv_rows(tmp_path / "c")[0]["id"]
    assert sorted(row["id"] for row in csv_rows(tmp_path / "d")) == sorted(truth)
    assert Counter(row["hive"] for row in rows) == {"süd": 10, "'=1+1": 10, HIVES[2]: 10}
    assert len({int(row["started_at"][11:13]) // 3 for row in rows}) == 8
    traffic = [truth[row["id"]]["bees_in"] for row in rows]
    low, high = np.percentile([counts["bees_in"] for counts in truth.values()], [15, 85])
    assert min(traffic) < low and max(traffic) > high
    in_order = [truth[row["id"]]["bees_in"] for row in csv_rows(tmp_path / "d")]
    assert abs(np.corrcoef(in_order[1:], in_order[:-1])[0, 1]) < 0.15
    assert {row[key] for row in rows for key in COUNTS if key in row} == {""}
    assert ",77777" not in (tmp_path / "a").read_text()


def test_it_recovers_a_bias_that_was_put_in(apiary, filled, tmp_path):
    (table := tmp_path / "t.csv").write_text(as_csv(filled))
    [result] = printed_records(beepi("validate", table, "--db", apiary[0], "--json"))
    came, went = result["measures"].values()
    low, high = came["overall"]["ratio_interval"]
    assert 0.74 < low < 0.8 < high < 0.86 and came["overall"]["bias_interval"][1] < 0
    assert [hive["ratio"] for hive in came["hives"].values()] == pytest.approx([0.8] * 3, abs=0.06)
    assert [went["overall"][key] for key in ("n", "bias", "mae", "rmse")] == [30, 3, 3, 3]
    methods = result["methods"]
    assert (methods["clips"], methods["seconds"], methods["model"]) == (30, 900, ["scn"])
    assert methods["sampling"].startswith("30 clips with seed 1")
    words = beepi("validate", table, "--db", apiary[0]).stdout
    assert f"{low:.2f} to {high:.2f}" in words and "\x07" not in words
    plot = ElementTree.parse(tmp_path / "t.svg")
    assert {"süd", '<b>&"x'} < {text.text for text in plot.findall(".//{*}text")}
    assert len(plot.findall(".//{*}circle")) == 2 * (30 + 4)


def cells(change):
    return lambda rows: as_csv([rows[0], *map(change, rows[1:])], delimiter=";")


FORMS = {
    "BOM": lambda rows: "\ufeff" + as_csv(rows),
    "LF": lambda rows: as_csv(rows, lineterminator="\n"),
    "CR": lambda rows: as_csv(rows, lineterminator="\r"),
    "tabs": lambda rows: as_csv(rows, delimiter="\t"),
    "sep": lambda rows: "\ufeffsep=;\r\n" + as_csv(rows, delimiter=";"),
    "title": lambda rows: "Table 1\n,,\n" + as_csv(rows),
    "quoted": lambda rows: as_csv(rows, quoting=csv.QUOTE_ALL),
    "columns": lambda rows: as_csv([["notes; a\nb", *row[::-1], ""] for row in rows]),
    "headings": lambda rows: as_csv([[f" {name.title().replace('_', ' ')}" for name in rows[0]], *rows[1:]]),
    "sorted": lambda rows: as_csv([rows[0], *sorted(rows[1:])]),
    "empty rows": lambda rows: as_csv([*rows[:5], [], *rows[5:], [""] * 9, [" "]]),
    "pasted twice": lambda rows: as_csv(rows * 2),
    "cp1252": lambda rows: as_csv(rows).encode("cp1252"),
    "decimal comma": cells(lambda row: [*row[:6], f"{row[6]},0", f"{row[7]},00", ""]),
    "decimal point": cells(lambda row: [*row[:6], f"{row[6]}.0", f"{row[7]}.00", "NA"]),
    "spaces": cells(lambda row: [f" {cell} ".replace(" ", "\xa0") for cell in row]),
    "guards": cells(lambda row: [f"'{cell}" for cell in row]),
    "mangled": cells(lambda row: [row[0].upper(), "1,9E+11", "#NAME?", "15.01.27 08:00", *row[4:8]]),
    "no ids": cells(lambda row: ["", *row[1:]]),
}


@pytest.mark.parametrize("form", FORMS)
def test_the_table_reads_the_same_however_it_was_saved(filled, check, form):
    assert check(FORMS[form](filled)) == check(as_csv(filled))


@pytest.mark.parametrize("spelling", ["{}.mp4", "{}", "D:\\Bees\\{}.MP4"])
def test_a_table_of_names_and_counts_is_enough(filled, check, spelling):
    rows = [[spelling.format(row[1].split("/")[-1][:-4]), *row[6:8]] for row in filled[1:]]
    assert check(as_csv([["File", "In", "Out"], *rows]))["measures"] == check(as_csv(filled))["measures"]


def workbook():
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("xl/workbook.xml", "<workbook/>")
    return content.getvalue()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("clip,bees_in\nHü0_1,-2", "row 2, column bees_in.*not a count"),
        ("clip,bees_out\n\nHü0_1,about 5", "row 3, column bees_out.*not a count"),
        ("clip;motions\nHü0_1;1.234", "row 2, column motions.*thousands or decimals"),
        ("clip,bees_in\nHü0_1,2\nhü0_1.mp4,3", "rows 2 and 3, column bees_in"),
        ("clip,bees_in\nHü0_1,2,5", "row 2: more cells"),
        ("clip,bees_in,Bees in\nHü0_1,2,5", "two columns mean bees_in"),
        ('clip,bees_in,note\nHü0_1,2,"a\nHü0_2,3,', "line 3.*quotes"),
        ("clip,bees_in\nHü0_1,", "no counts yet"),
        ("clip,bees_in\nother,1", 'row 2, "other": no such clip'),
        ("clip,bees_in\nHü0_1,2".encode("cp1252"), "CSV UTF-8"),
        ("clip\tbees_in\nHü0_1\t2".encode("utf-16"), "UTF-16.*CSV UTF-8"),
        (workbook(), "workbook.*CSV UTF-8"),
        ("", "no row names the columns"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "bytes",
)
def test_a_table_in_doubt_is_refused_with_the_place_and_cause(check, content, cause):
    with pytest.raises(UsageError, match=cause):
        check(content)


def test_missing_is_never_zero_and_one_name_is_never_guessed(check, tmp_path):
    records = [a_record(hive=hive, source=f"/{hive}/a.mp4", **COUNTS) for hive in "xy"]
    database = stored(tmp_path, [*records, a_record(source="/b.mp4", status="dark", reason="too dark")])
    result = check("clip,hive,in,out,motions\nx/a.mp4,,0,,\na.mp4,Y,,5,1 200\nb,,0,,\nc,,,,", database)
    sums = {key: found["overall"]["own_sum"] for key, found in result["measures"].items()}
    assert sums == {"bees_in": 0, "bees_out": 5, "motions": 1200} and result["unfilled"] == 1
    assert [[*found["hives"]] for found in result["measures"].values()] == [["x"], ["y"], ["y"]]
    assert result["left_out"] == ['row 4, "b": beepi has no bees_in (too dark)']
    json.dumps(result, allow_nan=False)
    with pytest.raises(UsageError, match=r"row 2.*2 clips fit"):
        check("clip,in\na.mp4,1", database)


def test_a_box_offers_the_clips_that_it_still_keeps(tmp_path):
    database = stored(tmp_path, [a_record(source="picamera", clip=c, **COUNTS) for c in ("a", "b.mp4", None)])
    with pytest.raises(UsageError, match="no counts whose footage"):
        write_sample(tmp_path / "t.csv", database, 30, 1)
    (tmp_path / "clips").mkdir()
    (tmp_path / "clips/b.mp4").touch()
    write_sample(tmp_path / "t.csv", database, 30, 1)
    assert [row["clip"] for row in csv_rows(tmp_path / "t.csv")] == [str(tmp_path / "clips/b.mp4")]


def test_a_hive_that_cannot_be_checked_is_named(tmp_path):
    records = [a_record(hive="a", **COUNTS), a_record(hive="b", motions=3, moving_bees=0.1)]
    assert write_sample(tmp_path / "t.csv", stored(tmp_path, records), 30, 1)["hives_left_out"] == ["b"]


def test_a_persons_files_are_never_replaced(apiary, filled, check, tmp_path):
    (tmp_path / "t.svg").write_text("<svg/>")
    with pytest.raises(UsageError, match="already there"):
        check(as_csv(filled))
    blank = (tmp_path / "blank.csv").read_bytes()
    assert beepi("validate", tmp_path / "blank.csv", "--db", apiary[0], "--seed", 5).returncode == 2
    assert ((tmp_path / "blank.csv").read_bytes(), (tmp_path / "t.svg").read_text()) == (blank, "<svg/>")


def test_rows_follow_a_clip_that_was_moved_renamed_and_counted_again(hive_clip, check, tmp_path):
    database, clip = tmp_path / "a.db", shutil.copy(hive_clip, tmp_path / "first.mp4")
    beepi("count", clip, "--db", database, "--bee-length", 40)
    write_sample(tmp_path / "blank.csv", database, 30, 1)
    [row] = csv_rows(tmp_path / "blank.csv")
    moved = clip.rename(tmp_path / "second.mp4")
    [recount] = printed_records(beepi("count", moved, "--db", database, "--model", "rrf", "--json"))
    for table in (f"id,motions\n{row['id']},9", "clip,motions\nfirst,9", "clip,motions\nsecond.mp4,9"):
        result = check(table, database)
        assert result["methods"]["model"] == ["rrf"]
        assert result["measures"]["motions"]["overall"]["beepi_sum"] == recount["motions"]
