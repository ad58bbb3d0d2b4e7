"""Every training method by name. Each is imported when it runs: a forest does not wait for torch."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from beepi.classifiers import InputSpec
from beepi.errors import UsageError
from beepi.training.dataset import Dataset
from beepi.training.interface import Trained, TrainingSettings


class Method(NamedTuple):
    input: InputSpec | None
    """None takes scenes where the data has backgrounds, and colour pictures otherwise."""
    train: Callable[[Dataset, TrainingSettings, Path], Trained]


def _forest(name: str) -> Method:
    from beepi.training.forests.methods import FOREST_METHODS, train_forest

    return Method(FOREST_METHODS[name], partial(train_forest, name))


def _bee_forest() -> Method:
    from beepi.training.forests.bee_forest import train_bee_forest

    return Method(InputSpec("scene"), train_bee_forest)


def _compact_network() -> Method:
    from beepi.training.networks.methods import train_scn

    return Method(None, train_scn)


def _paper_network() -> Method:
    from beepi.training.networks.methods import PAPER_INPUT, train_paper_scn

    return Method(PAPER_INPUT, train_paper_scn)


def _least_action() -> Method:
    from beepi.training.least_action.method import train_least_action

    return Method(None, train_least_action)


METHODS: dict[str, Callable[[], Method]] = {
    **{name: partial(_forest, name) for name in ("hql", "dql1", "dql2", "prf", "rf", "greedy", "rfc")},
    "scn-paper": _paper_network,
    "scn": _compact_network,
    "rrf": _bee_forest,
    "lac": _least_action,
}
FINE_TUNING = "scn"
"""The method that can start from a trained model."""
IMITATING = "rrf"
"""The method that can learn another model's answers."""
POOLING = "lac"
"""The method that calls other models."""


def check_method(name: str) -> None:
    if name not in METHODS:
        raise UsageError(f"{name}: no such method; use {', '.join(METHODS)}")
