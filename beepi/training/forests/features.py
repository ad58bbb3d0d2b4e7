"""What trees read. Features are nodes of the model's own graph, so training and counting share them."""

from itertools import product

import numpy as np
from onnx import TensorProto

from beepi.classifiers import InputSpec
from beepi.classifiers.onnx_model import OnnxClassifier
from beepi.training.complexity import Cost, convolution_cost, pooling_cost
from beepi.training.onnx_graph import Graph

GRADIENT_INPUT = InputSpec("grey", 32)
_SIZE, _DIRECTIONS = GRADIENT_INPUT.size, 16
_WINDOWS = ((8, 4), (16, 8), (32, 32))  # side and stride
_THUMBNAIL_CELL = 4
_NOISE_FLOOR = 2.0  # flat areas are not stretched into edges

FIELD_IMAGE_SIZE = 64


def add_pixels(graph: Graph) -> str:
    return graph.add("Flatten", _add_image(graph))


def add_gradients(graph: Graph) -> str:
    """Edge directions as shares of each window's contrast, that contrast, and a thumbnail."""
    image = _add_image(graph)
    padded = graph.add("Pad", image, np.array([0, 0, 1, 1] * 2), mode="edge")
    slopes = graph.add("Conv", padded, _slope_filters())
    # Keeping only what lies near a pixel's steepest direction narrows each filter to about 35 degrees a side.
    floor = graph.add("Mul", graph.add("ReduceMax", slopes, axes=[1]), np.array(0.8, np.float32))
    edges = graph.add("Sqrt", graph.add("Relu", graph.add("Sub", slopes, floor)))
    cells = _add_mean(graph, edges, _THUMBNAIL_CELL, _THUMBNAIL_CELL)
    parts = []
    for side, stride in _WINDOWS:
        window = _add_mean(graph, cells, side // _THUMBNAIL_CELL, stride // _THUMBNAIL_CELL)
        contrast = graph.add("ReduceSum", window, np.array([1]))
        shares = graph.add("Div", window, graph.add("Add", contrast, np.array(_NOISE_FLOOR, np.float32)))
        parts += [graph.add("Conv", shares, _direction_mixes()), contrast]
    thumbnail = _add_mean(graph, image, _THUMBNAIL_CELL, _THUMBNAIL_CELL)
    parts.append(graph.add("Sub", thumbnail, graph.add("GlobalAveragePool", thumbnail)))
    return graph.add("Concat", *(graph.add("Flatten", part) for part in parts), axis=1)


def gradient_cost() -> Cost:
    cost = convolution_cost(9, 1, _DIRECTIONS, _SIZE**2)
    cost += pooling_cost(_THUMBNAIL_CELL**2, _DIRECTIONS + 1, (_SIZE // _THUMBNAIL_CELL) ** 2)
    windows = 0
    for side, stride in _WINDOWS:
        windows += (count := ((_SIZE - side) // stride + 1) ** 2)
        cost += pooling_cost((side // _THUMBNAIL_CELL) ** 2, _DIRECTIONS, count)
    return cost + convolution_cost(1, _DIRECTIONS, len(_direction_mixes()), windows)


def _add_image(graph: Graph) -> str:
    return graph.add("Cast", "crops", to=TensorProto.FLOAT)


def _add_mean(graph: Graph, planes: str, side: int, stride: int) -> str:
    return graph.add("AveragePool", planes, kernel_shape=[side, side], strides=[stride, stride])


def _slope_filters() -> np.ndarray:
    across = np.array([[0, 0, 0], [-1, 0, 1], [0, 0, 0]])
    angles = np.arange(_DIRECTIONS).reshape(-1, 1, 1, 1) * 2 * np.pi / _DIRECTIONS
    return (np.cos(angles) * across + np.sin(angles) * across.T).astype(np.float32)


def _direction_mixes() -> np.ndarray:
    """Eight directions, then eight orientations that do not care which side of the edge is brighter."""
    each = np.eye(_DIRECTIONS, dtype=np.float32)
    directions = (each + (np.roll(each, 1, axis=1) + np.roll(each, -1, axis=1)) / 2)[::2]
    orientations = each[: _DIRECTIONS // 2] + each[_DIRECTIONS // 2 :]
    return np.concatenate([directions, orientations])[:, :, None, None]


def gradients_of(crops: np.ndarray) -> np.ndarray:
    windows = sum(((_SIZE - side) // stride + 1) ** 2 for side, stride in _WINDOWS)
    width = windows * (len(_direction_mixes()) + 1) + (_SIZE // _THUMBNAIL_CELL) ** 2
    graph = Graph(GRADIENT_INPUT, tuple(map(str, range(width))))
    graph.add("Identity", add_gradients(graph), output="probabilities")
    return OnnxClassifier("gradients", graph.to_bytes()).classify(crops).probabilities


def pixels_of(crops: np.ndarray) -> np.ndarray:
    return crops.reshape(len(crops), -1)


def receptive_fields() -> list[np.ndarray]:
    """The paper's twenty local receptive fields, each as its pixels' places in the flattened image."""
    masks = [
        *(_circle(y, x, radius=32) for y, x in product((16, 32, 48), repeat=2)),
        *(_square(top, left, side=32) for top, left in product((0, 16, 32), repeat=2)),
        _circle(32, 32, radius=16),
        _square(24, 24, side=16),
    ]
    return [np.flatnonzero(mask) for mask in masks]


def _circle(y: int, x: int, radius: int) -> np.ndarray:
    rows, columns = np.indices((FIELD_IMAGE_SIZE, FIELD_IMAGE_SIZE)) + 0.5
    return np.hypot(rows - y, columns - x) <= radius


def _square(top: int, left: int, side: int) -> np.ndarray:
    mask = np.zeros((FIELD_IMAGE_SIZE, FIELD_IMAGE_SIZE), bool)
    mask[top : top + side, left : left + side] = True
    return mask
