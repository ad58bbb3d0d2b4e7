import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.tree import DecisionTreeRegressor
from support.scenes import count, filmed, painted

from beepi.classifiers import InputSpec, load_classifier
from beepi.classifiers.interface import BEE_CLASSES
from beepi.classifiers.loading import model_path
from beepi.classifiers.onnx_model import OnnxClassifier
from beepi.errors import DataError
from beepi.training.calibration import operating_line, recalibrated
from beepi.training.dataset import Dataset, Examples
from beepi.training.forests.bee_forest import train_bee_forest
from beepi.training.forests.refitting import RIDGE, Refit
from beepi.training.forests.trees import Tree
from beepi.training.interface import TrainingSettings
from beepi.vision.detections import bee_evidence

pytestmark = pytest.mark.usefixtures("one_cpu_thread")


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


def trained(data, folder, **settings):
    return train_bee_forest(data, TrainingSettings(episodes=20, epochs=25, **settings), folder)


def test_the_forest_learns_what_is_a_bee_and_where(tmp_path):
    data = dataset()
    result = trained(data, tmp_path)
    verdicts = OnnxClassifier("rrf", result.export()).classify(data.validation.crops)
    assert (verdicts.probabilities.argmax(axis=1) == data.validation.labels).mean() > 0.95
    assert np.abs(verdicts.places - data.validation.places).mean() < 0.03
    # What Q-learning was rewarded for is what the file holds.
    loss = -np.log(verdicts.probabilities[np.arange(200), data.validation.labels]).mean()
    assert result.details["validation_loss"]["q_learning"] == pytest.approx(loss, abs=1e-3)


def test_a_forest_that_imitates_a_model_ignores_the_labels(tmp_path):
    (teacher := tmp_path / "teacher.onnx").write_bytes(trained(dataset(), tmp_path).export())
    splits = (blobs(size, seed) for seed, size in enumerate((1000, 200, 200), 5))
    swapped = [split._replace(labels=1 - split.labels) for split in splits]
    (work := tmp_path / "pupil").mkdir()
    pupil = trained(Dataset(InputSpec(), BEE_CLASSES, *swapped, "swapped"), work, imitate=str(teacher))
    said = OnnxClassifier("rrf", pupil.export()).classify(swapped[2].crops).probabilities.argmax(axis=1)
    assert (said != swapped[2].labels).mean() > 0.9


@pytest.mark.parametrize("seed", range(3))
def test_adding_trees_one_by_one_gives_the_joint_least_squares_fit(seed):
    rng = np.random.default_rng(seed)
    features, targets, weights = rng.normal(size=(300, 4)).astype("f"), rng.normal(size=300), rng.random(300)
    grown = (DecisionTreeRegressor(max_leaf_nodes=n).fit(features, rng.normal(size=300)) for n in range(2, 9))
    pool = [Tree.from_fitted(tree) for tree in grown]
    chosen = rng.permutation(len(pool))[:4].tolist()
    trees = Refit(pool, features, targets, weights).trees(chosen)
    leaves = np.hstack([np.eye(len(tree.values))[tree.leaves(features)] for tree in trees])
    expected = Ridge(RIDGE, fit_intercept=False).fit(leaves, targets, weights).predict(leaves)
    assert sum(tree.predict(features)[:, 0] for tree in trees) == pytest.approx(expected, abs=1e-4)


def test_other_classes_are_refused(tmp_path):
    with pytest.raises(DataError, match="bee and no_bee"):
        train_bee_forest(dataset(("cat", "dog")), TrainingSettings(), tmp_path)


def test_a_calibrated_model_accepts_as_many_crops_as_the_network():
    examples = blobs(3000, 3, darkest=0.3)
    network = load_classifier("scn")
    astray = recalibrated(model_path("rrf").read_bytes(), 0.5, 2)
    line = operating_line(OnnxClassifier("rrf", astray), dataset(photographs=lambda: examples), network)
    calibrated = OnnxClassifier("rrf", recalibrated(astray, *line))
    own, reference = (bee_evidence(one, one.classify(examples.crops)) for one in (calibrated, network))
    assert line != (1, 0)
    assert (own > 0).mean() == pytest.approx((reference > 0).mean(), abs=0.05)


def test_the_shipped_forest_is_small_and_counts_a_walker():
    assert model_path("rrf").stat().st_size < 2_000_000
    walker = filmed(painted((100 + 7 * index, 300, 0)) for index in range(48))
    assert count(walker, classifier=load_classifier("rrf"))[0].motions == pytest.approx(48, rel=0.15)
