"""The networks. Each is a plain stack of layers, so that it can go to ONNX and come back."""

import torch
from torch import nn

from beepi.classifiers import InputSpec
from beepi.training import complexity
from beepi.training.complexity import Cost

PLACE_OUTPUTS = 3
# Each convolution's width and stride. Widths are multiples of 16, which CPUs work on at once.
SCENE_STAGES = (16, 2), (32, 2), (32, 1), (48, 2)
PICTURE_STAGES = (32, 2), (32, 1), (48, 2), (48, 1), (96, 2)
MID_GREY = 90.0
BLACK_LIFT = 10.0  # keeps the logarithm from blowing up the noise in dark pixels


class Network(nn.Module):
    """8-bit crops in; one logit per class out, then the place outputs if it has them."""

    def __init__(self, spec: InputSpec, classes: tuple[str, ...], layers: list[nn.Module]) -> None:
        super().__init__()
        self.input, self.classes = spec, classes
        self.layers = nn.Sequential(*layers)

    @property
    def finds_places(self) -> bool:
        return bool(getattr(self.layers[-1], "out_features", 0) == len(self.classes) + PLACE_OUTPUTS)

    def forward(self, crops: torch.Tensor) -> torch.Tensor:
        if self.input.layout != "scene":
            return self.layers(crops.float() / 255 - 0.5)
        return self.layers(crops.float().contiguous(memory_format=torch.channels_last))


class Root(nn.Module):
    """Opens up the dark tones, where the bees are. A logarithm would take a third of the network's time."""

    def forward(self, scenes: torch.Tensor) -> torch.Tensor:
        return scenes.sqrt()


class Logarithm(nn.Module):
    """What the networks of beepi 0.1.0 start with."""

    def forward(self, scenes: torch.Tensor) -> torch.Tensor:
        return torch.log((scenes + BLACK_LIFT) / MID_GREY)


class Contrasts(nn.Module):
    """Restate a scene as its differences from the background, which are small and are what matters.

    A convolution could learn this, but slowly. It is folded into the first one on export.
    """

    mix: torch.Tensor

    def __init__(self) -> None:
        super().__init__()
        planes, grey = torch.eye(10), torch.tensor([0.114, 0.587, 0.299])
        colour, background = planes[4:7] - planes[7:], planes[7:]
        rows = [
            2 * (planes[:4] - grey @ background),
            5 * (colour - grey @ colour),
            1.5 * (background - 0.6 * grey @ background),
        ]
        self.register_buffer("mix", 0.2 * torch.cat(rows))

    def forward(self, scenes: torch.Tensor) -> torch.Tensor:
        with torch.autocast(scenes.device.type, enabled=False):  # half precision would lose them
            return nn.functional.conv2d(scenes, self.mix[:, :, None, None])


class FlattenByPixel(nn.Module):
    """Flatten with a pixel's channels side by side, as they lie in memory after a fast convolution.

    Reordering them would take longer than the rest of training. Export reorders the next weights instead.
    """

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.channels = channels

    def forward(self, planes: torch.Tensor) -> torch.Tensor:
        return planes.permute(0, 2, 3, 1).flatten(1)


def compact(spec: InputSpec, classes: tuple[str, ...], places: bool) -> Network:
    """Small convolutions that stride down to 2x2, and one hidden layer."""
    channels, side, _ = spec.shape
    layers: list[nn.Module] = [Root(), Contrasts()] if spec.layout == "scene" else []
    while side > 16:
        layers += convolution(channels, 16, stride=2)
        channels, side = 16, (side + 1) // 2
    for width, stride in SCENE_STAGES if spec.layout == "scene" else PICTURE_STAGES:
        layers += convolution(channels, width, stride)
        channels, side = width, -(-side // stride)
    layers += [nn.Flatten(), nn.Linear(channels * side**2, 96), nn.ReLU()]
    return Network(spec, classes, [*layers, nn.Linear(96, len(classes) + PLACE_OUTPUTS * places)])


def paper_scn(spec: InputSpec, classes: tuple[str, ...], dropout: float = 0.0) -> Network:
    """One convolution, one pooling and one hidden layer."""
    channels, side, _ = spec.shape
    layers = [*_pooled_convolution(channels, 32, 3, padding=1), FlattenByPixel(32)]
    layers += [nn.Linear(32 * (side // 2) ** 2, 128), nn.ReLU(), nn.Dropout(dropout)]
    return Network(spec, classes, [*layers, nn.Linear(128, len(classes))])


def lenet(spec: InputSpec, classes: tuple[str, ...]) -> Network:
    """The first network for a Least Action pool: two convolutions and three full layers."""
    channels, side, _ = spec.shape
    layers = _normalised([*_pooled_convolution(channels, 6, 5), *_pooled_convolution(6, 16, 5)])
    layers += [FlattenByPixel(16)]
    layers += [nn.Linear(16 * (side // 4 - 3) ** 2, 120), nn.ReLU(), nn.Linear(120, 84), nn.ReLU()]
    return Network(spec, classes, [*layers, nn.Linear(84, len(classes))])


def all_convolutional(spec: InputSpec, classes: tuple[str, ...]) -> Network:
    """The second: three convolutions, of which the last is averaged into the logits."""
    channels, side, _ = spec.shape
    layers = _normalised(_pooled_convolution(channels, 16, 3, padding=1))
    layers += [*convolution(16, 32, stride=1), nn.AvgPool2d(2)]
    layers += [nn.Conv2d(32, len(classes), side // 4 - 1), nn.AvgPool2d(2), nn.Flatten()]
    return Network(spec, classes, layers)


def _pooled_convolution(inputs: int, outputs: int, kernel: int, padding: int = 0) -> list[nn.Module]:
    convolution = nn.Conv2d(inputs, outputs, kernel, padding=padding)
    convolution.weight.data = convolution.weight.data.contiguous(memory_format=torch.channels_last)
    # ReLU and max pooling commute, and in this order ReLU has a quarter of the work.
    return [convolution, nn.MaxPool2d(2), nn.ReLU()]


def _normalised(layers: list[nn.Module]) -> list[nn.Module]:
    """Batch normalisation after each convolution: it learns in fewer epochs, and is folded away on export."""
    stack: list[nn.Module] = []
    for layer in layers:
        stack += [layer, nn.BatchNorm2d(layer.out_channels)] if isinstance(layer, nn.Conv2d) else [layer]
    return stack


def convolution(inputs: int, outputs: int, stride: int, kernel: int = 3) -> list[nn.Module]:
    filters = nn.Conv2d(inputs, outputs, kernel, stride, padding=(kernel - 1) // 2, bias=False)
    return [filters, nn.BatchNorm2d(outputs), nn.ReLU()]


def network_cost(network: Network) -> Cost:
    """As it is exported: batch normalisation and the contrasts are folded away, and cost nothing."""
    side, channels = network.input.shape[1], 0
    cost = Cost()
    for layer in network.layers:
        if isinstance(layer, nn.Conv2d):
            kernel, channels = layer.kernel_size[0], layer.out_channels
            side = (side + 2 * int(layer.padding[0]) - kernel) // layer.stride[0] + 1
            cost += complexity.convolution_cost(kernel**2, layer.in_channels, channels, side**2)
        elif isinstance(layer, nn.MaxPool2d | nn.AvgPool2d):
            side //= 2
            cost += complexity.pooling_cost(4, channels, side**2)
        elif isinstance(layer, nn.Linear):
            formula = (
                complexity.output_layer_cost if layer is network.layers[-1] else complexity.hidden_layer_cost
            )
            cost += formula(layer.in_features, layer.out_features)
    return cost
