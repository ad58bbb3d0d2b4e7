import json

import numpy as np
import pytest
from click.testing import CliRunner
from support.models import constant_model, redescribed

from beepi.classifiers import InputSpec, timing
from beepi.classifiers.loading import shipped_names
from beepi.cli import app
from beepi.counting.model_costs import sample_crops

STATED = {"method": "hql", "data": "ships", "validation_accuracy": 0.5, "parameters": 1200, "operations": 34}


@pytest.fixture
def runs(tmp_path):
    content = constant_model(InputSpec("rgb", 64), ("ship", "horse", "frog"))
    (tmp_path / "a").mkdir()
    (tmp_path / "a" / "model.onnx").write_bytes(redescribed(content, **STATED))
    (tmp_path / "b.onnx").write_bytes(redescribed(content, parameters="many", validation_accuracy=np.nan))
    return tmp_path


def beepi_models(*arguments):
    return CliRunner().invoke(app, ["models", *map(str, arguments)])


def test_json_lists_the_shipped_models_and_then_each_run_once(runs):
    result = beepi_models(runs, runs / "a", "--json")
    *shipped, stated, silent = entries = [json.loads(line) for line in result.stdout.splitlines()]
    assert (result.exit_code, [entry["name"] for entry in shipped]) == (0, shipped_names())
    assert {key: stated[key] for key in STATED} == STATED
    assert {key: silent[key] for key in STATED} == dict.fromkeys(STATED)
    assert (stated["name"], stated["input"]) == (str(runs / "a"), "rgb 64x64")
    assert silent["size_bytes"] == (runs / "b.onnx").stat().st_size
    assert all(entry["microseconds_per_crop"] > 0 for entry in entries)


def test_a_bad_model_is_named_and_the_table_holds_the_rest(runs):
    (runs / "b.onnx").write_text("not a model")
    result = beepi_models(runs, runs / "missing")
    row = next(line for line in result.stdout.splitlines() if "hql" in line).split()
    assert (result.exit_code, row[2], row[4:6]) == (1, "50.0%", ["1,200", "34"])
    assert "b.onnx: the model file is damaged" in result.stderr
    assert "missing: no such model" in result.stderr


def test_time_is_that_of_the_quickest_round_of_full_batches(monkeypatch):
    class Slow:
        def classify(self, crops):
            sizes.append(len(crops))

    sizes, clock = [], iter([0, 512, 512, 768, 768, 1152])
    monkeypatch.setattr(timing.time, "thread_time", lambda: next(clock))
    assert timing.cpu_seconds_per_crop(Slow(), np.zeros((70, 1, 8, 8), np.uint8)) == 256 / 128
    assert sizes == [64] * 6


def test_models_are_timed_on_varied_crops():
    crops = sample_crops(InputSpec())
    assert crops.shape == (256, 10, 16, 16)
    assert len(np.unique(crops, axis=0)) > 200
