"""The baseline: a perceptron like the decision maker, on the responses of a fixed subset of the pool."""

from itertools import combinations, pairwise

import torch
from torch.nn import functional

from beepi.training.least_action.agent import DECISION_UNITS
from beepi.training.least_action.learning import descend
from beepi.training.least_action.members import Responses, Splits


def stack_subsets(splits: Splits, size: int, seed: int) -> list[tuple[tuple[int, ...], float]]:
    """Every subset of that size, with its validation accuracy at its best round. They learn side by side."""
    torch.manual_seed(seed)
    _, members, classes = splits.learning.table.shape
    subsets = list(combinations(range(members), size))
    columns = torch.tensor(subsets)

    def drawn(inputs: int, *shape: int) -> torch.Tensor:
        return (torch.empty(len(subsets), *shape).uniform_(-1, 1) / inputs**0.5).requires_grad_()

    widths = pairwise((size * classes, DECISION_UNITS, DECISION_UNITS, classes))
    layers = [(drawn(inputs, outputs, inputs), drawn(inputs, outputs, 1)) for inputs, outputs in widths]

    def logits(responses: Responses) -> torch.Tensor:
        """[subsets, classes, examples]"""
        x = responses.table.permute(1, 2, 0).contiguous()[columns].flatten(1, 2)
        for depth, (weight, bias) in enumerate(layers):
            x = torch.baddbmm(bias, weight, x.relu_() if depth else x)
        return x

    def loss(batch: Responses, _done: float) -> torch.Tensor:
        return len(subsets) * functional.cross_entropy(logits(batch), batch.labels.expand(len(subsets), -1))

    @torch.no_grad()
    def accuracies(responses: Responses) -> torch.Tensor:
        parts = map(responses.take, torch.arange(len(responses.labels)).split(1024))
        hits = torch.cat([logits(part).max(dim=1).indices == part.labels for part in parts], dim=1)
        return hits.float().mean(dim=1)

    rounds = descend([tensor for layer in layers for tensor in layer], loss, splits.learning)
    judged = [(accuracies(splits.selection), accuracies(splits.validation)) for _ in rounds]
    selection, validation = map(torch.stack, zip(*judged, strict=True))
    return list(zip(subsets, validation.gather(0, selection.argmax(dim=0)[None])[0].tolist(), strict=True))
