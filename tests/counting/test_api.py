import shutil

import av
import pytest
from support.archives import recording
from support.clips import cut_short, flat, write_clip
from support.command import csv_rows, database_rows
from support.scenes import painted

import beepi
from beepi.errors import OutputError, SourceError, UsageError
from beepi.sources.simulated import BEE_LENGTH

ENTRANCE = {"entrance": (130, 110, 510, 110), "hive_side": "top"}
ORIGIN = ["hive", "clip", "time"]
COUNTS = ["motions", "moving_bees", "bees_in", "bees_out", "upward", "downward", "lateral"]


@pytest.fixture(scope="module")
def counted(hive_clip, tmp_path_factory):
    folder = tmp_path_factory.mktemp("counted")
    names = {"motions": "m.csv", "passages": "p.csv", "tracks": "t.csv", "annotate": "a.mp4", "db": "a.db"}
    files = {option: folder / name for option, name in names.items()}
    return beepi.count(hive_clip, bee_length=BEE_LENGTH, **ENTRANCE, **files), files


def test_the_count_is_near_the_simulated_truth(counted, hive):
    record, truth = counted[0], hive.truth()
    assert (record.status, record.frames, record.dropped_frames, record.seconds) == ("ok", 120, 0, 5)
    assert record.motions == pytest.approx(truth.motions, rel=0.25)
    assert record.moving_bees == pytest.approx(record.motions / 120, abs=1e-4)
    directions = [passage.direction for passage in truth.passages]
    assert record.bees_in == directions.count("in")
    assert directions.count("out") - record.bees_out in (0, 1)  # the last comes out as the clip ends


def test_the_record_says_what_made_it_and_does_not_invent_a_time(counted):
    record, files = counted
    assert (record.model, len(record.model_sha256), record.version) == ("scn", 64, beepi.__version__)
    assert (record.bee_length, record.bee_length_from, record.entrance) == (40, "given", "130,110,510,110")
    assert (record.started_at, record.hive, record.width, record.height) == (None, None, 640, 480)
    assert database_rows(files["db"]) == [record.as_dict()]


def test_the_tables_have_one_row_for_each_motion_and_passage(counted):
    record, files = counted
    motions, passages = csv_rows(files["motions"]), csv_rows(files["passages"])
    assert list(motions[0]) == ["frame", "x", "y", "length", "probability", "direction", "track", *ORIGIN]
    assert len(motions) == record.motions
    assert sum(row["direction"] == "upward" for row in motions) == record.upward
    assert sorted(row["direction"] for row in passages) == ["in"] * record.bees_in + ["out"] * record.bees_out


def test_motions_and_passages_name_their_tracks(counted):
    record, files = counted
    motions, passages, tracks = (csv_rows(files[name]) for name in ("motions", "passages", "tracks"))
    assert list(tracks[0])[:5] == ["frame", "track", "x", "y", "state"]
    assert list(passages[0]) == ["frame", "x", "y", "direction", "track", *ORIGIN]
    moving = [{key: row[key] for key in motions[0]} for row in tracks if row["state"] == "moving"]
    assert moving == motions and record.entrance_from == "given"
    assert len({(row["frame"], row["track"]) for row in tracks}) == len(tracks)
    assert {row["track"] for row in passages} <= {row["track"] for row in tracks}


def test_passages_without_an_entrance_are_null_and_explained_when_asked_for(tmp_path):
    clip, table = recording(tmp_path / "empty.mp4"), tmp_path / "p.csv"
    table.write_text("frame,x,y,direction\n3,1.0,1.0,in\n")  # as 0.1.0 wrote it
    plain, asked = beepi.count(clip), beepi.count(clip, passages=table)
    assert (plain.bees_in, plain.entrance, plain.entrance_from, plain.reason) == (None,) * 4
    assert (asked.status, asked.bees_in, csv_rows(table)) == ("ok", None, []) and "entrance" in asked.reason


def test_a_rate_too_low_for_passages_is_told_without_a_line(hive_clip):
    record = beepi.count(hive_clip, bee_length=BEE_LENGTH, fps=8)
    assert (record.status, record.bees_in) == ("ok", None) and "frames a second" in record.reason


def test_the_annotated_video_suits_a_browser_and_rings_the_motions(counted):
    _, files = counted
    content = files["annotate"].read_bytes()
    assert content.index(b"moov") < content.index(b"mdat")
    with av.open(files["annotate"]) as container:
        video = container.streams.video[0]
        codec = video.codec_context
        assert (codec.name, codec.pix_fmt, video.average_rate) == ("h264", "yuv420p", 24)
        images = [frame.to_ndarray(format="rgb24") for frame in container.decode(video)]
    assert len(images) == 120
    motion = next(row for row in csv_rows(files["motions"]) if 150 < float(row["y"]) < 400)
    x, y = round(float(motion["x"])), round(float(motion["y"]))
    around = images[int(motion["frame"])][y - 40 : y + 40, max(0, x - 40) : x + 40].astype(int)
    assert (around[..., 1] - around[..., 0] > 60).sum() > 50


def test_rejected_regions_are_marked_only_on_request(tmp_path):
    images = [image.copy() for image in flat(150, 12)]
    for index, image in enumerate(images):
        image[40:70, 10 + 8 * index : 40 + 8 * index] = 255
    clip, video = write_clip(tmp_path / "glint.mp4", images), tmp_path / "a.mp4"

    def red_pixels(**options):
        beepi.count(clip, bee_length=20, annotate=video, **options)
        with av.open(video) as container:
            shown = [
                frame.to_ndarray(format="rgb24")[:-48].astype(int) for frame in container.decode(video=0)
            ]
        return sum((image[..., 0] - image[..., 1] > 60).sum() for image in shown)

    assert red_pixels() == 0 < red_pixels(show_rejected=True)
    with pytest.raises(beepi.BeepiError, match="needs --annotate"):
        beepi.count(clip, show_rejected=True)


def test_the_bee_length_is_estimated_and_passages_are_null_without_a_line(hive_clip):
    record = beepi.count(str(hive_clip))
    assert (record.bee_length, record.bee_length_from) == (pytest.approx(BEE_LENGTH, rel=0.3), "estimated")
    assert (record.bees_in, record.bees_out) == (None, None)


def test_a_mask_keeps_the_motions_inside_it(hive_clip, tmp_path):
    record = beepi.count(hive_clip, bee_length=40, mask=[(0, 0, 320, 480)], motions=tmp_path / "m.csv")
    assert record.motions > 0
    assert max(float(row["x"]) for row in csv_rows(tmp_path / "m.csv")) < 322


def test_an_empty_scene_counts_zero_and_has_no_bee_length(tmp_path):
    record = beepi.count(write_clip(tmp_path / "a.mp4", [painted()] * 24))
    assert (record.status, record.motions) == ("ok", 0)
    assert (record.bee_length, record.bee_length_from) == (None, "unknown")


def test_a_black_clip_has_null_counts(tmp_path):
    clip = write_clip(tmp_path / "a.mp4", flat(0, 24, (640, 480)))
    record = beepi.count(clip, **ENTRANCE, motions=tmp_path / "m.csv", annotate=tmp_path / "out.mp4")
    assert (record.status, record.frames, "dark" in record.reason) == ("dark", 24, True)
    assert [getattr(record, key) for key in COUNTS] == [None] * len(COUNTS)
    assert csv_rows(tmp_path / "m.csv") == []


def test_a_cut_off_clip_is_partial(hive_clip, tmp_path):
    record = beepi.count(cut_short(hive_clip, tmp_path / "a.mp4"), bee_length=40)
    assert (record.status, 0 < record.frames < 120, record.motions > 0) == ("partial", True, True)


def test_a_failure_keeps_earlier_outputs_and_leaves_no_drafts(hive_clip, tmp_path, monkeypatch):
    def fill_the_disk(path, *_):
        path.write_text("half")
        raise OSError(28, "No space left on device")

    motions = tmp_path / "m.csv"
    motions.write_text(earlier := "frame,x,y,length\n")
    with pytest.raises(SourceError):
        beepi.count(tmp_path / "gone.mp4", motions=motions)
    monkeypatch.setattr("beepi.counting.annotation.write_annotated", fill_the_disk)
    with pytest.raises(OutputError, match=r"a\.mp4: no space"):
        beepi.count(hive_clip, bee_length=40, motions=motions, annotate=tmp_path / "a.mp4")
    assert (list(tmp_path.iterdir()), motions.read_text()) == ([motions], earlier)


@pytest.mark.parametrize("option", ["motions", "annotate", "db"])
@pytest.mark.parametrize("target", ["clip.mp4", "link.mp4", "other.mp4"])
def test_footage_is_never_overwritten(hive_clip, tmp_path, option, target):
    clip = shutil.copy(hive_clip, tmp_path / "clip.mp4")
    shutil.copy(hive_clip, tmp_path / "other.mp4")
    (tmp_path / "link.mp4").symlink_to(clip)
    with pytest.raises(UsageError, match=target):
        beepi.count(clip, **{option: tmp_path / target})
    assert (tmp_path / target).read_bytes() == hive_clip.read_bytes()


def test_an_earlier_annotated_video_is_replaced(counted, tmp_path):
    earlier = shutil.copy(counted[1]["annotate"], tmp_path / "out.mp4")
    beepi.count(write_clip(tmp_path / "a.mp4", flat(150, 6)), annotate=earlier)
    with av.open(earlier) as container:
        assert container.streams.video[0].frames == 6
