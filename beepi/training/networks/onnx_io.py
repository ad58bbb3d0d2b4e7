"""A network to a model file, and back to go on training it."""

import copy
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import nn
from torch.nn.utils import fuse_conv_bn_eval

from beepi.classifiers import load_classifier
from beepi.errors import ModelError
from beepi.training.networks.architectures import (
    BLACK_LIFT,
    MID_GREY,
    PLACE_OUTPUTS,
    Contrasts,
    FlattenByPixel,
    Logarithm,
    Network,
    Root,
)
from beepi.training.onnx_graph import Graph


def to_onnx(network: Network, **description: Any) -> bytes:
    graph = Graph(network.input, network.classes)
    x = add_network(graph, network)
    if network.finds_places:
        count = len(network.classes)
        graph.add("Gather", x, np.arange(count, count + PLACE_OUTPUTS), axis=1, output="places")
        x = graph.add("Gather", x, np.arange(count), axis=1)
    graph.add("Softmax", x, output="probabilities")
    return graph.to_bytes(kind="network", **description)


def add_network(graph: Graph, network: Network) -> str:
    x = graph.add("Cast", "crops", to=onnx.TensorProto.FLOAT)
    if network.input.layout != "scene":
        x = graph.add("Sub", graph.add("Mul", x, np.array(1 / 255, np.float32)), np.array(0.5, np.float32))
    for layer in _folded(network.cpu().eval()):
        x = add_layer(graph, x, layer)
    return x


def _folded(network: Network) -> list[nn.Module]:
    layers: list[Any] = []
    for layer in network.layers:
        if isinstance(layer, nn.BatchNorm2d):
            layers[-1] = fuse_conv_bn_eval(layers[-1], layer)
        elif layers and isinstance(layers[-1], FlattenByPixel):
            layers[-1:] = nn.Flatten(), _reading_by_channel(layer, layers[-1].channels)
        elif not isinstance(layer, nn.Dropout):
            layers.append(layer)
    if isinstance(layers[1], Contrasts):
        mix = layers.pop(1).mix
        layers[1].weight = nn.Parameter(torch.einsum("oikl,ij->ojkl", layers[1].weight, mix))
    return layers


def _reading_by_channel(layer: Any, channels: int) -> nn.Module:
    reordered = copy.deepcopy(layer)
    reordered.weight = nn.Parameter(layer.weight.unflatten(1, (-1, channels)).transpose(1, 2).flatten(1))
    return reordered


def add_layer(graph: Graph, x: str, layer: nn.Module) -> str:
    weights = [parameter.detach().numpy() for parameter in layer.parameters()]
    if isinstance(layer, nn.Conv2d):
        return graph.add("Conv", x, *weights, strides=layer.stride, pads=2 * layer.padding)
    if isinstance(layer, nn.Linear):
        return graph.add("Gemm", x, *weights, transB=1)
    if isinstance(layer, nn.MaxPool2d | nn.AvgPool2d):
        operator = "MaxPool" if isinstance(layer, nn.MaxPool2d) else "AveragePool"
        return graph.add(operator, x, kernel_shape=[2, 2], strides=[2, 2])
    if isinstance(layer, Logarithm):
        x = graph.add("Add", x, np.array(BLACK_LIFT, np.float32))
        return graph.add("Log", graph.add("Mul", x, np.array(1 / MID_GREY, np.float32)))
    return graph.add({Root: "Sqrt", nn.ReLU: "Relu", nn.Flatten: "Flatten"}[type(layer)], x)


def from_onnx(path: Path) -> Network:
    classifier = load_classifier(path)
    if classifier.description.get("kind") != "network":
        raise ModelError(f"{path}: not a network, so a network cannot start from it")
    graph = onnx.load(path).graph
    constants = {tensor.name: torch.tensor(numpy_helper.to_array(tensor)) for tensor in graph.initializer}
    layers = (_read_layer(node, constants) for node in graph.node)
    return Network(classifier.input, classifier.classes, [layer for layer in layers if layer])


def _read_layer(node: onnx.NodeProto, constants: dict[str, torch.Tensor]) -> nn.Module | None:
    if node.op_type not in ("Conv", "Gemm"):
        plain = {"Sqrt": Root(), "Log": Logarithm(), "Relu": nn.ReLU(), "Flatten": nn.Flatten()}
        return (plain | {"MaxPool": nn.MaxPool2d(2)}).get(node.op_type)
    weight, bias = (constants[name] for name in node.input[1:])
    outputs, inputs, *kernel = weight.shape
    given = {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}
    layer: nn.Module = (
        nn.Conv2d(inputs, outputs, kernel[0], given["strides"][0], given["pads"][0])
        if kernel
        else nn.Linear(inputs, outputs)
    )
    layer.load_state_dict({"weight": weight, "bias": bias})
    return layer
