"""The one training loop, for every network."""

import copy
import logging
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from beepi.system.files import staged
from beepi.training.dataset import Examples
from beepi.training.networks.architectures import Network
from beepi.training.run_folder import kept

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
PLACE_WEIGHTS = 2.0, 2.0, 2.5
JITTER_PIXELS = 2
CPU_BATCH_PIXELS = 256 * 16 * 16  # for answers only: larger batches fall out of the cache

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Recipe:
    epochs: int
    learning_rate: float = 4e-3
    weight_decay: float = 0.02
    batch: int = 256
    turns: bool = True
    """Show crops mirrored and turned. Right for bees seen from above, wrong for ships and horses."""
    jitter: bool = False
    """Show pictures mirrored left to right and shifted. Only for those whose subject has no set place."""
    seed: int = 0
    warm_up: float = 0.05
    """The share of training in which the learning rate rises from 0. It then falls back to 0."""
    l2: bool = False
    """Put the weight decay in the gradient, as a penalty on the loss would, and not beside it."""
    bfloat16: bool = False
    """Learn in half precision where the hardware has it. Weights and testing losses stay in full."""


def fit(
    network: Network, training: Examples, testing: Examples, recipe: Recipe, checkpoint: Path
) -> list[float]:
    """Leave `network` where its testing loss was lowest, which may be the start, and return the losses.

    An interrupted run goes on from `checkpoint`, to the same result.
    """
    network.to(DEVICE)
    adam = torch.optim.Adam if recipe.l2 else torch.optim.AdamW
    optimiser = adam(network.parameters(), weight_decay=recipe.weight_decay, fused=True)
    state: dict[str, Any] = {
        "losses": [testing_loss(network, testing)],
        "best": copy.deepcopy(network.state_dict()),
    }
    if saved := load_state(checkpoint):
        state = saved
        network.load_state_dict(state["network"])
        optimiser.load_state_dict(state["optimiser"])
    tensors = [torch.from_numpy(field).to(DEVICE) for field in training]
    for epoch in range(len(state["losses"]) - 1, recipe.epochs):
        _train_epoch(network, optimiser, tensors, recipe, epoch)
        loss = testing_loss(network, testing)
        if not np.isfinite(loss):
            log.warning("epoch %d of %d: training diverged, so it ends here", epoch + 1, recipe.epochs)
            break
        if loss < min(state["losses"]):
            state["best"] = copy.deepcopy(network.state_dict())
        state["losses"].append(loss)
        save_state(checkpoint, state | {"network": network.state_dict(), "optimiser": optimiser.state_dict()})
        log.info("epoch %d of %d: testing loss %.4f", epoch + 1, recipe.epochs, loss)
    network.load_state_dict(state["best"])
    return state["losses"]


def save_state(path: Path, state: dict[str, Any]) -> None:
    with staged(path) as draft, draft.open("wb") as file:
        torch.save(state, file)


def load_state(path: Path) -> dict[str, Any]:
    """Empty if the file is missing or damaged."""
    return kept(path, lambda file: torch.load(file, "cpu", weights_only=True)) or {}


def _train_epoch(
    network: Network,
    optimiser: torch.optim.Optimizer,
    tensors: list[torch.Tensor],
    recipe: Recipe,
    epoch: int,
) -> None:
    network.train()
    # An L2 penalty drives unused weights so close to zero that a CPU slows down on them many times over.
    torch.set_flush_denormal(recipe.l2)
    torch.manual_seed(recipe.seed * 100_003 + epoch)
    size, halved = len(tensors[0]), recipe.bfloat16 and _has_bfloat16()
    batches = torch.randperm(size).to(DEVICE).tensor_split(max(1, size // recipe.batch))
    for step, rows in enumerate(batches):
        done = (epoch + (step + 0.5) / len(batches)) / recipe.epochs
        share = min(done / recipe.warm_up, (1 - done) / (1 - recipe.warm_up))
        optimiser.param_groups[0]["lr"] = recipe.learning_rate * share
        crops, labels, places = (tensor[rows] for tensor in tensors)
        if recipe.turns:
            crops, places = _turned(network, crops, places, int(torch.randint(8, ())))
        if recipe.jitter:
            crops = _jittered(crops)
        optimiser.zero_grad()
        with torch.autocast(DEVICE.type, torch.bfloat16, enabled=halved):
            outputs = network(crops)
        _loss(network, outputs.float(), labels, places).backward()
        optimiser.step()
    torch.set_flush_denormal(False)


def _has_bfloat16() -> bool:
    """Natively: where it is emulated it is slower than full precision."""
    if DEVICE.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()


def _turned(
    network: Network, crops: torch.Tensor, places: torch.Tensor, turn: int
) -> tuple[torch.Tensor, torch.Tensor]:
    """One of the square's eight symmetries, a bit of `turn` for each mirror."""

    def mirrored(planes: torch.Tensor) -> torch.Tensor:
        planes = planes.flip([axis for axis, bit in ((3, 1), (2, 2)) if turn & bit])
        return planes.transpose(2, 3) if turn & 4 else planes

    x, y, length = places.unbind(1)
    x, y = -x if turn & 1 else x, -y if turn & 2 else y
    places = torch.stack([y, x, length] if turn & 4 else [x, y, length], dim=1)
    if network.input.layout != "scene":
        return mirrored(crops), places
    luma = functional.pixel_unshuffle(mirrored(functional.pixel_shuffle(crops[:, :4], 2)), 2)
    return torch.cat([luma, mirrored(crops[:, 4:])], dim=1), places


def _jittered(pictures: torch.Tensor) -> torch.Tensor:
    """The edge pixels repeat into the gap that a shift leaves."""
    for axis in (2, 3):
        side, shift = pictures.shape[axis], int(torch.randint(-JITTER_PIXELS, JITTER_PIXELS + 1, ()))
        sources = (torch.arange(side, device=pictures.device) + shift).clamp(0, side - 1)
        pictures = pictures.index_select(axis, sources)
    return pictures.flip(3) if torch.randint(2, ()) else pictures


def _loss(
    network: Network, outputs: torch.Tensor, labels: torch.Tensor, places: torch.Tensor
) -> torch.Tensor:
    count = len(network.classes)
    loss = functional.cross_entropy(outputs[:, :count], labels)
    if not network.finds_places:
        return loss
    errors = functional.smooth_l1_loss(outputs[:, count:], places.nan_to_num(), reduction="none", beta=0.05)
    means = (errors * ~places.isnan()).mean(dim=0)
    return loss + sum(weight * mean for weight, mean in zip(PLACE_WEIGHTS, means, strict=True))


def testing_loss(network: Network, examples: Examples) -> float:
    labels, places = (torch.from_numpy(field) for field in examples[1:])
    return float(_loss(network, torch.from_numpy(outputs_for(network, examples.crops)), labels, places))


@torch.no_grad()
def outputs_for(network: Network, crops: np.ndarray) -> np.ndarray:
    network.to(DEVICE).eval()
    return torch.cat([network(batch).cpu() for batch in _batches(crops)]).numpy()


def _batches(crops: np.ndarray) -> Iterator[torch.Tensor]:
    pixels = crops.shape[2] * crops.shape[3]
    size = max(1, CPU_BATCH_PIXELS // pixels) if DEVICE.type == "cpu" else 4096
    for batch in torch.from_numpy(crops).split(size):
        yield batch.to(DEVICE)
