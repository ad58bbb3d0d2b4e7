import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from beepi.classifiers import InputSpec
from beepi.classifiers.onnx_model import OnnxClassifier
from beepi.errors import OutputError
from beepi.training.dataset import Dataset, Examples
from beepi.training.forests.export import add_forest
from beepi.training.forests.features import add_pixels, gradients_of, pixels_of, receptive_fields
from beepi.training.forests.methods import DEPTHS, FOREST_METHODS, train_forest
from beepi.training.forests.pool import Plot, grow_pool
from beepi.training.forests.trees import Tree, load_trees
from beepi.training.interface import TrainingSettings
from beepi.training.onnx_graph import Graph


def stripes(spec, count, seed):
    """Noise, with faint upright stripes in class 1 and level ones in class 2."""
    rng = np.random.default_rng(seed)
    labels = np.arange(count) % 3
    rows, columns = np.indices(spec.shape[1:]) // 4 % 2
    patterns = np.array([0 * rows, columns, rows])[labels, None]
    crops = rng.integers(0, 200, (count, *spec.shape)) + 55 * patterns
    return Examples.unplaced(crops.astype(np.uint8), labels)


def dataset_for(method):
    spec = FOREST_METHODS[method]
    return Dataset(spec, ("a", "b", "c"), *(stripes(spec, 60, seed) for seed in range(3)), origin="stripes")


def accuracy(model, examples):
    return (model.classify(examples.crops).probabilities.argmax(axis=1) == examples.labels).mean()


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    return TrainingSettings(cache=tmp_path_factory.mktemp("cache"), episodes=3, stop_at=1)


@pytest.fixture
def small():
    examples = stripes(InputSpec("grey", 8), 90, seed=0)
    return pixels_of(examples.crops), examples.labels


def test_the_twenty_fields_have_the_papers_shapes():
    fields = receptive_fields()
    assert len({field.tobytes() for field in fields}) == 20
    assert [len(field) for field in fields[9:18]] == [32 * 32] * 9
    assert [field[0] for field in fields[9:13]] == [0, 16, 32, 16 * 64]
    assert len(fields[4]) == pytest.approx(np.pi * 32**2, rel=0.01)
    assert len(fields[0]) == len(fields[8]) < len(fields[1]) < len(fields[4])
    assert len(fields[18]) == pytest.approx(np.pi * 16**2, rel=0.01)
    assert (len(fields[19]), fields[19][0]) == (16 * 16, 24 * 64 + 24)


@pytest.mark.parametrize("limits", [{}, {"max_depth": 2}, {"min_samples_split": 1000}])
def test_a_tree_predicts_as_scikit_learn_does(small, limits):
    features, labels = small
    columns = np.arange(5, 64, 3)
    fitted = DecisionTreeClassifier(random_state=0, **limits).fit(features[:60, columns], labels[:60])
    tree = Tree.from_fitted(fitted, columns)
    assert tree.predict(features) == pytest.approx(fitted.predict_proba(features[:, columns]))
    assert tree.height == fitted.get_depth()


def test_a_threshold_between_neighbouring_floats_still_parts_them():
    features = np.array([[1000 + 2**-14], [1000 + 2**-13]], np.float32)
    tree = Tree.from_fitted(DecisionTreeClassifier().fit(features, [0, 1]))
    assert tree.predict(features).tolist() == [[1, 0], [0, 1]]


def test_the_graph_gives_the_weighted_mean_of_any_leaf_values(small):
    features, labels = small
    targets = np.stack([labels, -labels * features[:, 0]], axis=1)
    trees = [
        Tree.from_fitted(DecisionTreeRegressor(random_state=0, **limits).fit(features, targets))
        for limits in ({}, {"max_depth": 1}, {"max_depth": 2}, {"min_samples_split": 1000})
    ]
    graph = Graph(InputSpec("grey", 8), ("a", "b"))
    graph.add("Identity", add_forest(graph, add_pixels(graph), trees, [3, 0, 1, 1]), output="probabilities")
    got = OnnxClassifier("forest", graph.to_bytes()).classify(features.reshape(-1, 1, 8, 8)).probabilities
    wanted = np.average([tree.predict(features) for tree in trees], axis=0, weights=[3, 0, 1, 1])
    assert got == pytest.approx(wanted, rel=1e-5)


def test_gradients_ignore_brightness():
    crops = stripes(FOREST_METHODS["greedy"], 6, seed=0).crops // 2
    assert gradients_of(crops + 60) == pytest.approx(gradients_of(crops), abs=0.01)


@pytest.mark.parametrize("method", FOREST_METHODS)
def test_the_model_file_gives_the_trainers_predictions(method, settings, tmp_path):
    dataset = dataset_for(method)
    trained = train_forest(method, dataset, settings, tmp_path)
    model = OnnxClassifier(method, trained.export(method=method))
    assert accuracy(model, dataset.testing) == trained.details["selection_accuracy"]
    assert accuracy(model, dataset.validation) > 0.5
    assert model.classify(dataset.testing.crops).probabilities.sum(axis=1) == pytest.approx(1)
    assert (model.description["kind"], model.description["trees"]) == ("forest", trained.details["trees"])
    assert json.loads(json.dumps(trained.details)) == trained.details
    assert 0 < trained.parameters < trained.operations


def test_only_the_papers_protocol_looks_at_the_validation_split(settings, tmp_path):
    dataset = dataset_for("prf")
    paper = train_forest("prf", dataset, replace(settings, protocol="paper"), tmp_path)
    honest = train_forest("prf", dataset, settings, tmp_path)
    model = OnnxClassifier("prf", paper.export())
    assert accuracy(model, dataset.validation) == paper.details["selection_accuracy"]
    assert paper.details["sequence"] != honest.details["sequence"]


def test_each_tree_of_the_pool_keeps_to_its_field_and_depth(settings, tmp_path):
    dataset = dataset_for("prf")
    train_forest("prf", dataset, settings, tmp_path)
    plots = sorted(settings.cache.glob(f"trees-fields-{dataset.checksum}-*/*.npz"))
    for field, plot in zip(receptive_fields(), plots, strict=True):
        for depth, tree in zip(DEPTHS, load_trees(plot), strict=True):
            assert np.isin(tree.columns, field).all() and tree.height <= depth


def test_a_pool_regrows_only_what_is_missing_or_damaged(small, tmp_path):
    features, labels = small

    def grow(source):
        return [
            tree.columns.tolist() for tree in grow_pool([Plot([{}] * 2)] * 3, source, labels, 0, tmp_path)
        ]

    first = grow(lambda: features)
    kept, lost, damaged = sorted(tmp_path.iterdir())
    inode = kept.stat().st_ino
    lost.unlink()
    damaged.write_bytes(damaged.read_bytes()[:200])
    assert grow(lambda: features) == first
    assert kept.stat().st_ino == inode
    assert grow(lambda: pytest.fail("a whole pool needs no features")) == first
    assert len(set(map(tuple, first))) == 6


def test_a_cache_that_cannot_be_made_is_explained(small, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(OutputError, match="not a directory"):
        grow_pool([Plot([{}])], lambda: small[0], small[1], 0, tmp_path / "file" / "cache")


def test_a_grid_resumes_from_its_finished_points(settings, tmp_path):
    first = train_forest("dql1", dataset_for("dql1"), settings, tmp_path).details
    lost, *kept = sorted(tmp_path.iterdir())
    inodes = [path.stat().st_ino for path in kept]
    lost.unlink()
    assert train_forest("dql1", dataset_for("dql1"), settings, tmp_path).details == first
    assert [path.stat().st_ino for path in kept] == inodes
    assert len(first["grid"]) == 4
    assert first["selection_accuracy"] == max(row["selection_accuracy"] for row in first["grid"])


def test_a_forest_loads_without_the_training_packages(settings, tmp_path):
    (tmp_path / "model.onnx").write_bytes(
        train_forest("prf", dataset_for("prf"), settings, tmp_path).export()
    )
    program = (
        "import sys; from beepi.classifiers import load_classifier;"
        "print(*load_classifier(sys.argv[1]).classes, *{'sklearn', 'onnx', 'torch'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", program, tmp_path], capture_output=True, text=True)
    assert done.stdout == "a b c\n"
