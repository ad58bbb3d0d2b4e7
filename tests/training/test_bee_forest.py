import numpy as np
import pytest
from support.scenes import count, filmed, painted

from beepi.classifiers import InputSpec, load_classifier
from beepi.classifiers.interface import BEE_CLASSES
from beepi.classifiers.loading import model_path
from beepi.classifiers.onnx_model import OnnxClassifier
from beepi.errors import DataError
from beepi.training.calibration import operating_line, recalibrated
from beepi.training.dataset import Dataset, Examples
from beepi.training.forests.bee_features import feature_reader
from beepi.training.forests.bee_forest import train_bee_forest
from beepi.training.interface import TrainingSettings
from beepi.vision.detections import bee_evidence


def blobs(size, seed, darkest=0.1):
    """Dark spots a little off centre are bees, and pale ones are not."""
    rng = np.random.default_rng(seed)
    labels, offsets = rng.integers(2, size=size), rng.uniform(-1.5, 1.5, (size, 2))
    y, x = np.indices((16, 16)) - 7.5
    spot = np.hypot((x - offsets[:, :1, None]) / 4, (y - offsets[:, 1:, None]) / 2) < 1
    left = np.where(labels, rng.uniform(0.6, 0.9, size), rng.uniform(darkest, 0.55, size))
    crops = rng.uniform(120, 220, (size, 1, 1, 1)) + rng.normal(0, 2, (size, 10, 16, 16))
    crops[:, :7] *= np.where(spot, left[:, None, None], 1)[:, None]
    places = np.column_stack([offsets / 8, np.zeros(size)]).astype(np.float32)
    return Examples(crops.astype(np.uint8), labels, places)


def dataset(classes=BEE_CLASSES, **more):
    return Dataset(InputSpec(), classes, blobs(1000, 0), blobs(200, 1), blobs(200, 2), "blobs", **more)


def test_the_forest_learns_what_is_a_bee_and_where(tmp_path):
    data = dataset()
    forest = OnnxClassifier("rrf", train_bee_forest(data, TrainingSettings(episodes=20), tmp_path).export())
    verdicts = forest.classify(data.validation.crops)
    assert (verdicts.probabilities.argmax(axis=1) == data.validation.labels).mean() > 0.95
    assert np.abs(verdicts.places - data.validation.places).mean() < 0.03


def test_other_classes_are_refused(tmp_path):
    with pytest.raises(DataError, match="bee and no_bee"):
        train_bee_forest(dataset(("cat", "dog")), TrainingSettings(), tmp_path)


@pytest.mark.parametrize("level", [0, 255])
def test_features_of_a_flat_crop_are_finite(level):
    assert all(
        np.isfinite(part).all() for part in feature_reader()(np.full((1, 10, 16, 16), level, np.uint8))
    )


def test_a_calibrated_model_accepts_as_many_crops_as_the_network():
    examples = blobs(3000, 3, darkest=0.3)
    forest, network = load_classifier("rrf"), load_classifier("scn")
    line = operating_line(forest, dataset(photographs=lambda: examples), network)
    calibrated = OnnxClassifier("rrf", recalibrated(model_path("rrf").read_bytes(), *line))
    own, reference = (bee_evidence(one, one.classify(examples.crops)) for one in (calibrated, network))
    assert line != (1, 0)
    assert (own > 0).mean() == pytest.approx((reference > 0).mean(), abs=0.05)


def test_the_shipped_forest_is_small_and_counts_a_walker():
    assert model_path("rrf").stat().st_size < 2_000_000
    walker = filmed(painted((100 + 7 * index, 300, 0)) for index in range(48))
    assert count(walker, classifier=load_classifier("rrf"))[0].motions == pytest.approx(48, rel=0.15)
