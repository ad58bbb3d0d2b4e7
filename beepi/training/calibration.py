"""Put a model on a network's operating point, so that changing model does not change the count."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

from beepi.classifiers import Classifier
from beepi.errors import ModelError
from beepi.training.dataset import Dataset
from beepi.vision.detections import bee_evidence

DECIDING_EVIDENCE = np.linspace(-1.5, 1.5, 7)  # the range in which the counter's decisions fall
UNCHANGED = 1.0, 0.0


def operating_line(classifier: Classifier, dataset: Dataset, network: Classifier) -> tuple[float, float]:
    """The slope and offset for its log-odds at which it accepts as many crops as the network does.

    A weaker model that finds as many bees also takes more shadows for bees, so its errors must cancel.
    Both classes weigh the same, since the counter adds the local odds of a bee by itself.
    """
    if not dataset.photographs:
        return UNCHANGED
    examples = dataset.photographs()
    weights = 1 / np.bincount(examples.labels)[examples.labels]
    reference, own = (bee_evidence(one, one.classify(examples.crops)) for one in (network, classifier))
    rejected = np.average(reference < DECIDING_EVIDENCE[:, None], axis=1, weights=weights)
    order = np.argsort(own)
    matching = np.interp(rejected, np.cumsum(weights[order]) / weights.sum(), own[order])
    if np.ptp(matching) < 0.1:  # too few doubtful crops to draw a line through
        return UNCHANGED
    slope, offset = np.polyfit(matching, DECIDING_EVIDENCE, 1)
    return float(slope), float(offset)


def recalibrated(content: bytes, slope: float, offset: float) -> bytes:
    """A two-class model file with that line applied to the log-odds of its first class."""
    model = onnx.load_from_string(content)
    graph = model.graph
    place = next(index for index, node in enumerate(graph.node) if "probabilities" in node.output)
    softmax, name = graph.node[place], f"line{len(graph.node)}"
    if softmax.op_type != "Softmax":
        raise ModelError("only a model that ends in a softmax can be calibrated")
    constants = {f"{name}/slope": slope * np.eye(2), f"{name}/offset": np.array([offset, 0])}
    graph.initializer.extend(
        numpy_helper.from_array(v.astype(np.float32), key) for key, v in constants.items()
    )
    line = helper.make_node("Gemm", [softmax.input[0], *constants], [name])
    softmax.input[0] = name
    graph.node.insert(place, line)
    return model.SerializeToString()
