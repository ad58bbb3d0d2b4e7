"""What classifying one image costs, by the formulas that docs/papers.md lists."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Cost:
    parameters: int = 0
    operations: int = 0

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(self.parameters + other.parameters, self.operations + other.operations)


def forest_cost(trees: int, height: int, classes: int, pixels: int = 0, fields: int = 0) -> Cost:
    """`pixels` is the whole image's, and `fields` counts distinct ones. A plain forest has neither."""
    return Cost(trees * height + fields * pixels, trees * (pixels + 2 * height) + (trees + 2) * classes)


def convolution_cost(kernel_pixels: int, channels: int, filters: int, output_pixels: int) -> Cost:
    """With its bias and its ReLU."""
    weights = kernel_pixels * channels
    return Cost(filters * (weights + 1), (2 * weights + 2) * output_pixels * filters)


def pooling_cost(window_pixels: int, channels: int, output_pixels: int) -> Cost:
    return Cost(0, 2 * window_pixels * output_pixels * channels)


def hidden_layer_cost(inputs: int, nodes: int) -> Cost:
    """Fully connected, with its bias and its ReLU."""
    return Cost((inputs + 1) * nodes, (2 * inputs + 2) * nodes)


def output_layer_cost(inputs: int, outputs: int) -> Cost:
    """With its softmax. The paper leaves this layer's weights out of the parameters."""
    return Cost(0, (2 * inputs + 4) * outputs)
