import itertools
from dataclasses import replace

import numpy as np
import pytest
import torch

from beepi.classifiers import InputSpec
from beepi.classifiers.interface import BEE_CLASSES
from beepi.classifiers.onnx_model import OnnxClassifier
from beepi.errors import DataError
from beepi.training.dataset import Dataset, Examples
from beepi.training.interface import TrainingSettings
from beepi.training.networks import grid, loop
from beepi.training.networks.architectures import paper_scn
from beepi.training.networks.loop import Recipe, fit, outputs_for
from beepi.training.networks.methods import PAPER_INPUT, train_paper_scn, train_scn
from beepi.training.networks.onnx_io import from_onnx, to_onnx

SMALL = InputSpec("rgb", 8)

pytestmark = pytest.mark.usefixtures("one_cpu_thread")


def examples(spec=SMALL, seed=0, count=128):
    """The second class is redder."""
    crops = np.random.default_rng(seed).integers(40, 120, (count, *spec.shape), np.uint8)
    crops[1::2, 0] += 100
    return Examples.unplaced(crops, np.arange(count) % 2)


def dataset(spec=SMALL, seed=0):
    return Dataset(spec, BEE_CLASSES, *(examples(spec, seed + split) for split in range(3)), origin="test")


@pytest.fixture
def fitted(monkeypatch):
    """The recipes that reach the loop. Each takes a minute by the grid's clock."""
    recipes = []

    def recording(network, training, testing, recipe, checkpoint):
        recipes.append(recipe)
        return fit(network, training, testing, recipe, checkpoint)

    monkeypatch.setattr(grid, "fit", recording)
    monkeypatch.setattr(grid, "monotonic", lambda: 60.0 * len(recipes))
    return recipes


def test_the_grid_is_the_papers():
    papers = itertools.product([0.001, 0.01, 0.1], [0, 0.0001, 0.001, 0.01], [0, 0.2, 0.3, 0.4, 0.5])
    assert sorted(grid.grid_points()) == list(papers)


def test_the_model_file_answers_as_torch_does_and_can_be_read_back(tmp_path):
    torch.manual_seed(0)
    network, crops = paper_scn(PAPER_INPUT, ("a", "b", "c"), 0.5), examples(PAPER_INPUT, count=8).crops
    expected = outputs_for(network, crops)
    (tmp_path / "a.onnx").write_bytes(to_onnx(network))
    answers = OnnxClassifier("a", (tmp_path / "a.onnx").read_bytes()).classify(crops).probabilities
    assert answers == pytest.approx(torch.tensor(expected).softmax(1).numpy(), abs=1e-5)
    assert outputs_for(from_onnx(tmp_path / "a.onnx"), crops) == pytest.approx(expected, abs=1e-5)
    assert np.array_equal(outputs_for(network, crops), expected)


@pytest.mark.parametrize(("minutes", "points"), [(0, 1), (2.5, 2), (3, 3)])
def test_the_budget_prunes_the_grid(minutes, points, fitted, tmp_path):
    data = dataset()
    trained = train_paper_scn(data, TrainingSettings(minutes=minutes, epochs=4), tmp_path)
    assert len(fitted) == len(trained.details["grid"]) == points
    assert trained.details["shallow"]
    answers = OnnxClassifier("a", trained.export()).classify(data.validation.crops).probabilities
    assert np.array_equal(answers.argmax(axis=1), data.validation.labels)


def test_the_full_grid_ignores_the_budget(fitted, tmp_path):
    train_paper_scn(dataset(), TrainingSettings(minutes=0, full_grid=True, epochs=1), tmp_path)
    assert len(fitted) == 60


def test_finished_points_are_kept_for_runs_on_the_same_data(fitted, tmp_path):
    settings = TrainingSettings(minutes=2, epochs=1, cache=tmp_path / "cache")
    first = train_paper_scn(dataset(), settings, tmp_path / "a")
    again = train_paper_scn(dataset(), settings, tmp_path / "b")
    assert (len(fitted), again.export()) == (2, first.export())
    train_paper_scn(dataset(), replace(settings, minutes=3, protocol="paper"), tmp_path / "c")
    assert len(fitted) == 3
    train_paper_scn(dataset(seed=5), settings, tmp_path / "d")
    train_paper_scn(dataset(), replace(settings, seed=1), tmp_path / "e")
    assert len(fitted) == 7


def test_a_damaged_point_is_trained_again(fitted, tmp_path):
    settings = TrainingSettings(minutes=0, epochs=1)
    first = train_paper_scn(dataset(), settings, tmp_path).export()
    (kept,) = tmp_path.glob("*/*")
    for damaged in (kept.read_bytes()[:1000], b"damaged"):
        kept.write_bytes(damaged)
        assert train_paper_scn(dataset(), settings, tmp_path).export() == first
    assert len(fitted) == 3


@pytest.mark.parametrize(("protocol", "winner"), [("honest", 0), ("paper", 1)])
def test_the_protocol_says_which_split_chooses(protocol, winner, fitted, monkeypatch, tmp_path):
    testing_then_validation = iter([0.9, 0.6, 0.8, 0.7])
    monkeypatch.setattr(grid, "_accuracy", lambda *_: next(testing_then_validation))
    details = train_paper_scn(
        dataset(), TrainingSettings(minutes=2, epochs=1, protocol=protocol), tmp_path
    ).details
    assert details["chosen"] == details["grid"][winner]


def test_a_network_over_50_mb_is_refused_before_training(fitted, tmp_path):
    with pytest.raises(DataError, match="50 MB"):
        train_paper_scn(dataset(InputSpec("rgb", 112)), TrainingSettings(), tmp_path)
    assert fitted == []


def test_a_diverged_run_keeps_its_last_good_weights(tmp_path):
    network = paper_scn(SMALL, BEE_CLASSES)
    before = to_onnx(network)
    losses = fit(network, examples(), examples(), Recipe(3, 1e30, batch=16, l2=True), tmp_path / "a.pt")
    assert (len(losses), to_onnx(network)) == (1, before)


@pytest.mark.parametrize("turns", [True, False])
@pytest.mark.parametrize("fine_tuning", [True, False])
def test_the_compact_network_turns_only_crops_that_may_be_turned(turns, fine_tuning, monkeypatch, tmp_path):
    (tmp_path / "a.onnx").write_bytes(to_onnx(paper_scn(SMALL, BEE_CLASSES)))
    turned, calls = loop._turned, []
    monkeypatch.setattr(loop, "_turned", lambda *given: calls.append(given) or turned(*given))
    settings = TrainingSettings(epochs=1, start_from=str(tmp_path / "a.onnx") if fine_tuning else "none")
    trained = train_scn(replace(dataset(), turns=turns), settings, tmp_path)
    assert bool(calls) == turns
    assert (trained.parameters == 896 + 513 * 128) == fine_tuning
