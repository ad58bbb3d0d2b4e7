import hashlib
import os
import subprocess
import sys

import numpy as np
import pytest
from support.models import constant_model, redescribed
from support.scenes import count, shipped

from beepi.classifiers import InputSpec, load_classifier
from beepi.classifiers.loading import hornet_classifier, model_path
from beepi.classifiers.onnx_model import BATCH, FORMAT, OnnxClassifier
from beepi.errors import ModelError

MODEL = constant_model()
REFUSED = {
    "empty": (b"", "damaged, or is not ONNX"),
    "text": (b"<html>Not found</html>", "damaged, or is not ONNX"),
    "cut off": (MODEL[: len(MODEL) // 2], "damaged, or is not ONNX"),
    "foreign": (redescribed(MODEL), "not a beepi model"),
    "newer": (redescribed(MODEL, format=FORMAT + 1, input="anything"), "newer beepi"),
    "other input": (redescribed(MODEL, input={"layout": "rgb"}), "does not match its own description"),
    "unknown layout": (redescribed(MODEL, input={"layout": "hsv"}), "does not match its own description"),
    "other classes": (redescribed(MODEL, classes=["bee"]), "does not match its own description"),
}


def test_the_shipped_model_is_small_and_describes_itself():
    content, model = model_path("scn").read_bytes(), shipped()
    assert len(content) < 1_000_000
    assert (model.name, model.input, model.classes) == ("scn", InputSpec(), ("bee", "no_bee"))
    assert model.sha256 == hashlib.sha256(content).hexdigest()


def test_a_verdict_does_not_depend_on_the_rest_of_the_batch():
    crops = np.random.default_rng(0).integers(0, 256, (2 * BATCH + 1, *InputSpec().shape), np.uint8)
    together = shipped().classify(crops)
    assert together.probabilities.sum(axis=1) == pytest.approx(1, abs=1e-5)
    for row in (0, BATCH, 2 * BATCH):
        alone = shipped().classify(crops[row : row + 1])
        assert np.hstack(alone)[0] == pytest.approx(np.hstack(together)[row], abs=1e-3)
    assert shipped().classify(crops[:0]).probabilities.shape == (0, 2)


def test_large_crops_go_to_the_model_a_few_at_a_time(monkeypatch):
    hornets, sizes = hornet_classifier(), []
    crops = np.random.default_rng(0).integers(0, 256, (20, *hornets.input.shape), np.uint8)
    alone = np.vstack([hornets.classify(crop[None]).probabilities for crop in crops])
    run = hornets._run
    monkeypatch.setattr(hornets, "_run", lambda batch: sizes.append(len(batch)) or run(batch))
    assert hornets.classify(crops).probabilities == pytest.approx(alone, abs=1e-3)
    assert sizes == [7, 7, 6]


def test_a_model_loads_from_its_file_or_its_training_folder(tmp_path):
    (tmp_path / "model.onnx").write_bytes(MODEL)
    assert load_classifier(tmp_path).sha256 == load_classifier(str(tmp_path / "model.onnx")).sha256


@pytest.mark.parametrize("kind", REFUSED)
def test_an_unusable_model_is_refused_with_its_name_and_the_cause(tmp_path, kind):
    content, cause = REFUSED[kind]
    (tmp_path / "mine.onnx").write_bytes(content)
    with pytest.raises(ModelError, match=rf"mine\.onnx: .*{cause}"):
        load_classifier(tmp_path / "mine.onnx")


@pytest.mark.parametrize("name", ["snc", "."], ids=["misspelt", "empty folder"])
def test_a_missing_model_lists_the_shipped_ones(tmp_path, name):
    with pytest.raises(ModelError, match=r"no such model; use .*scn"):
        load_classifier(tmp_path / name)


def test_a_path_that_cannot_be_looked_at_is_refused(tmp_path):
    with pytest.raises(ModelError, match=r"too long|no such model"):
        load_classifier(tmp_path / ("x" * 300))


def test_a_model_of_other_things_cannot_count():
    with pytest.raises(ModelError, match="no class named bee"):
        count([], classifier=OnnxClassifier("pets", constant_model(classes=("cat", "dog"))))


def test_telemetry_is_off_before_onnxruntime_loads_and_nothing_is_left_at_home(tmp_path):
    script = """
import os, sys
def watch(event, arguments):
    if event == "import" and arguments[0] == "onnxruntime":
        print(os.environ.get("ORT_DISABLE_TELEMETRY"))
sys.addaudithook(watch)
from beepi.classifiers import load_classifier
load_classifier("scn")
"""
    home = {"HOME": str(tmp_path), "TMPDIR": str(tmp_path), "PATH": os.environ["PATH"]}
    result = subprocess.run([sys.executable, "-c", script], env=home, cwd=tmp_path, capture_output=True)
    assert (result.returncode, result.stdout.split()) == (0, [b"1"])
    assert list(tmp_path.iterdir()) == []
