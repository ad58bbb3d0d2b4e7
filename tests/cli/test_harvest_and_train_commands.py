import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from support.clips import flat, write_clip
from support.command import beepi, printed_records

from beepi.classifiers import InputSpec, load_classifier
from beepi.classifiers.interface import BEE_CLASSES
from beepi.sources.simulated import SimulatedHive
from beepi.training.datasets.source import DataSource
from beepi.training.interface import TrainingSettings
from beepi.training.networks.architectures import paper_scn
from beepi.training.networks.onnx_io import to_onnx
from beepi.training.reports.report import effect_lines
from beepi.vision.crop_files import embedded_crop


def pictures(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.glob("*/*.png"))


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    with SimulatedHive(seconds=10, seed=2).open() as stream:
        images = [cv2.resize(frame.to_bgr(), (320, 240)) for frame in stream.frames]
    for index, image in enumerate(images):  # something that is no bee, whatever the model
        cv2.circle(image, (20 + index, 20), 6, (255, 255, 255), -1)
    return write_clip(tmp_path_factory.mktemp("clips") / "my hive.mp4", images)


@pytest.fixture(scope="module")
def harvested(clip, tmp_path_factory):
    folder = tmp_path_factory.mktemp("harvested")
    result = beepi("harvest", clip, "--out", folder, "--crops", 150, "--bee-length", 20)
    assert result.returncode == 0, result.stderr
    return folder, result


@pytest.fixture
def corrected(harvested, tmp_path):
    folder = shutil.copytree(harvested[0], tmp_path / "crops")
    wrong = min((folder / "bee").iterdir())
    wrong.rename(folder / "no_bee" / wrong.name)
    return folder


def test_a_harvest_sorts_exact_crops_and_says_what_comes_next(harvested):
    folder, result = harvested
    bees, others = (list((folder / name).iterdir()) for name in ("bee", "no_bee"))
    assert 140 <= len({path.name for path in bees + others}) == len(bees + others) <= 150
    assert min(len(bees), len(others)) >= 20
    assert f"{len(bees)} new in bee, {len(others)} new in no_bee" in result.stdout
    assert f"beepi train scn --data {folder}" in result.stderr
    crops = np.stack([embedded_crop(path.read_bytes()) for path in bees + others])
    said_bee = load_classifier("scn").classify(crops).probabilities[:, 0] > 0.5
    assert said_bee.tolist() == [True] * len(bees) + [False] * len(others)


def test_harvesting_again_from_another_folder_does_not_undo_a_correction(clip, corrected):
    before = pictures(corrected)
    result = beepi(
        "harvest", clip.name, "--out", corrected, "--crops", 150, "--bee-length", 20, cwd=clip.parent
    )
    assert "0 new in bee, 0 new in no_bee" in result.stdout
    assert pictures(corrected) == before


@pytest.mark.parametrize("change", ["the clip is renamed", "more are asked for", "0.1.0 made the folder"])
def test_deleted_crops_stay_deleted(clip, corrected, tmp_path, change):
    for name in pictures(corrected)[::2]:
        (corrected / name).unlink()
    kept, crops = set(pictures(corrected)), 160 if change == "more are asked for" else 150
    if change == "the clip is renamed":
        clip = shutil.copy(clip, tmp_path / "renamed.mp4")
    elif change == "0.1.0 made the folder":
        (corrected / "harvested.json").unlink()
    result = beepi("harvest", clip, "--out", corrected, "--crops", crops, "--bee-length", 20)
    assert result.returncode == 0, result.stderr
    assert kept <= set(pictures(corrected))
    assert (crops - 150) / 2 <= len(pictures(corrected)) - len(kept) <= crops - 150


def test_a_bad_clip_is_named_and_the_others_are_harvested(clip, tmp_path):
    (tmp_path / "bad.mp4").write_text("not video")
    night = write_clip(tmp_path / "night.mp4", flat(0))
    result = beepi("harvest", tmp_path / "bad.mp4", night, clip, "--out", tmp_path / "crops", "--crops", 10)
    assert (result.returncode, 8 <= len(pictures(tmp_path / "crops")) <= 10) == (1, True)
    assert ["bad.mp4" in line for line in result.stderr.splitlines()] == [True]


def test_corrected_crops_train_a_model_that_counts(clip, corrected, tmp_path, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    out = tmp_path / "my model"
    result = beepi("train", "scn", "--data", corrected, "--out", out, "--epochs", 3)
    assert result.returncode == 0, result.stderr
    report = json.loads((out / "report.json").read_text())
    after, before = report["validation_accuracy"], report["validation_accuracy_before"]
    assert f"{after:.1%} after, {before:.1%} before" in result.stdout
    assert f"--model '{out}'" in result.stdout
    assert after > 0.7
    assert "nothing was sorted" not in result.stdout
    [own], [usual] = (
        printed_records(beepi("count", clip, "--json", "--bee-length", 20, "--model", model))
        for model in (out, "scn")
    )
    assert own["model_sha256"] == load_classifier(out).sha256 != usual["model_sha256"]
    assert own["motions"] == pytest.approx(usual["motions"], rel=0.2)
    [recounted] = report["harvest"]["clips"]
    assert (recounted["before"], recounted["after"]) == (usual["motions"], own["motions"])
    line = f"{clip}: {usual['motions']} before, {own['motions']} after"
    assert line in result.stdout
    assert line in (out / "report.html").read_text()

    result = beepi("harvest", clip, "--out", tmp_path / "next", "--crops", 10, "--model", out)
    assert f"--start-from '{out}'" in result.stderr


def test_the_given_model_sorts_the_harvest(clip, tmp_path):
    result = beepi("harvest", clip, "--out", tmp_path, "--crops", 60, "--bee-length", 20, "--model", "rrf")
    assert (result.returncode, "--start-from" in result.stderr) == (0, False)
    crops = np.stack([embedded_crop((tmp_path / name).read_bytes()) for name in pictures(tmp_path)])
    said_bee = load_classifier("rrf").classify(crops).probabilities[:, 0] > 0.5
    assert said_bee.tolist() == [name.startswith("bee") for name in pictures(tmp_path)]


def test_a_model_of_plain_pictures_cannot_harvest(clip, tmp_path):
    (tmp_path / "plain.onnx").write_bytes(to_onnx(paper_scn(InputSpec("rgb", 8), BEE_CLASSES)))
    result = beepi("harvest", clip, "--out", tmp_path / "crops", "--model", tmp_path / "plain.onnx")
    assert (result.returncode, "takes plain pictures" in result.stderr) == (2, True)
    assert not (tmp_path / "crops").exists()


def test_an_unsorted_harvest_of_lost_clips_is_said_also_from_an_archive(clip, tmp_path):
    gone, spoilt = tmp_path / "gone \udcff.mp4", tmp_path / "spoilt.mp4"
    shutil.copy(clip, gone)
    write_clip(spoilt, flat(0))
    folder = tmp_path / "crops"
    beepi("harvest", gone, spoilt, "--out", folder, "--crops", 40, "--bee-length", 20)
    gone.unlink()
    spoilt.write_text("not video")
    first, second, *_ = sorted((folder / "bee").iterdir())
    first.rename(folder / "bee" / "renamed.png")
    second.unlink()
    source = DataSource(TrainingSettings(data=Path(shutil.make_archive(folder, "tar", folder))))
    text = "\n".join(effect_lines(source.harvest.effect(*[load_classifier("scn")] * 2)))
    assert f"no longer there: {tmp_path}/gone" in text
    assert "spoilt.mp4: not counted: not a video" in text
    assert "warning: nothing was sorted" in text


def test_missing_data_is_one_line_and_leaves_no_folder(tmp_path):
    result = beepi("train", "scn", "--data", "gone", "--out", "model", cwd=tmp_path)
    assert (result.returncode, result.stderr) == (1, "beepi: gone: no such folder or archive\n")
    assert list(tmp_path.iterdir()) == []
