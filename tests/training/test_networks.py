import numpy as np
import pytest
import torch
from support.models import constant_model

from beepi.classifiers import InputSpec
from beepi.classifiers.interface import BEE_CLASSES
from beepi.classifiers.onnx_model import OnnxClassifier
from beepi.errors import ModelError
from beepi.training.dataset import Examples
from beepi.training.networks import loop
from beepi.training.networks.architectures import compact
from beepi.training.networks.loop import Recipe, fit, outputs_for
from beepi.training.networks.onnx_io import from_onnx, to_onnx
from beepi.vision.crops import plain_crops, scene_crops

SCENE = InputSpec()

pytestmark = pytest.mark.usefixtures("one_cpu_thread")


def new_network(spec=SCENE, places=True):
    torch.manual_seed(0)
    return compact(spec, BEE_CLASSES, places)


def examples(spec=SCENE, seed=0):
    """The second class is brighter in its first plane."""
    crops = np.random.default_rng(seed).integers(40, 120, (128, *spec.shape), np.uint8)
    crops[1::2, 0] += 100
    return Examples.unplaced(crops, np.arange(128) % 2)


@pytest.mark.parametrize(
    ("spec", "places"),
    [(SCENE, True), (InputSpec("rgb", 64), False), (InputSpec("grey", 21), False)],
    ids=str,
)
def test_the_model_file_answers_as_torch_does_and_can_be_read_back(spec, places, tmp_path):
    network, crops = new_network(spec, places), examples(spec).crops
    for _ in range(20):  # gives batch normalisation something to fold
        network(torch.from_numpy(crops[:16]))
    expected = outputs_for(network, crops)
    (tmp_path / "a.onnx").write_bytes(to_onnx(network))
    model = OnnxClassifier("a", (tmp_path / "a.onnx").read_bytes())
    verdicts = model.classify(crops)
    assert (model.input, model.classes) == (spec, BEE_CLASSES)
    assert verdicts.probabilities == pytest.approx(torch.tensor(expected[:, :2]).softmax(1).numpy(), abs=1e-4)
    assert verdicts.places == (pytest.approx(expected[:, 2:], abs=1e-4) if places else None)
    assert outputs_for(from_onnx(tmp_path / "a.onnx"), crops) == pytest.approx(expected, abs=1e-4)
    assert np.array_equal(outputs_for(network, crops), expected)


def test_only_a_network_can_be_trained_further(tmp_path):
    (tmp_path / "a.onnx").write_bytes(constant_model())
    with pytest.raises(ModelError, match="not a network"):
        from_onnx(tmp_path / "a.onnx")


@pytest.mark.parametrize("spec", [SCENE, InputSpec("rgb")], ids=str)
def test_turning_a_crop_turns_its_place_with_it(spec):
    def crop_with_a_dot(x, y):
        picture = np.zeros((1, 32, 32, 3), np.uint8)
        picture[0, int(16 + 16 * y), int(16 + 16 * x)] = 255
        if spec.layout == "rgb":
            return plain_crops(spec, picture)
        half = picture.reshape(1, 16, 2, 16, 2, 3).max(axis=(2, 4))
        return scene_crops(picture[0, ..., 0], half[0], half[0] // 2)

    place = torch.tensor([[6.5 / 16, -3.5 / 16, 0.25]])
    crop, network, seen = torch.from_numpy(crop_with_a_dot(*place[0, :2])), new_network(spec), set()
    for turn in range(8):
        turned, places = loop._turned(network, crop, place, turn)
        x, y, length = places[0].tolist()
        assert np.array_equal(turned.numpy(), crop_with_a_dot(x, y))
        seen.add((x, y, length))
    assert (len(seen), {length for *_, length in seen}) == (8, {0.25})


def test_an_interrupted_training_goes_on_to_the_same_model(tmp_path, monkeypatch):
    def train(checkpoint):
        network = new_network()
        losses = fit(network, examples(), examples(seed=1), Recipe(4, batch=16), tmp_path / checkpoint)
        return losses, to_onnx(network)

    def interrupted_once(*arguments):
        train_epoch(*arguments)
        epochs.append(arguments[-1])
        if len(epochs) == 3:
            raise KeyboardInterrupt

    losses, model = train("unbroken.pt")
    assert min(losses) < losses[0] / 2
    train_epoch, epochs = loop._train_epoch, []
    monkeypatch.setattr(loop, "_train_epoch", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        train("broken.pt")
    assert train("broken.pt") == (losses, model)
    assert epochs == [0, 1, 2, 2, 3]


def test_training_that_only_does_harm_leaves_the_network_as_it_was(tmp_path):
    network, good = new_network(), examples()
    fit(network, good, good, Recipe(4, batch=16), tmp_path / "good.pt")
    before = to_onnx(network)
    fit(network, good._replace(labels=1 - good.labels), good, Recipe(2, batch=16), tmp_path / "bad.pt")
    assert to_onnx(network) == before
