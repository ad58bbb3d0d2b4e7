"""What every training method is given, and what it hands back."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

Protocol = Literal["honest", "paper"]
SUBSETS, BOOSTED = GROWN = "subsets", "boosted"
"""The ways to grow a pool."""


@dataclass(frozen=True)
class TrainingSettings:
    """What a user can choose about a run. None leaves the choice to the method."""

    data: Path | None = None
    """None trains on simulated crops."""
    seed: int = 0
    protocol: Protocol = "honest"
    """Choose on the testing split, or as the paper does on the validation split that it then reports."""
    cache: Path | None = None
    """Where trees and trained networks are kept for other runs on the same data."""

    crops: int | None = None
    hold_out: tuple[str, ...] = ()
    without_classes: tuple[str, ...] = ()
    span: float | None = None
    """How many bee lengths wide a plain picture is."""

    epochs: int | None = None
    start_from: str | None = None
    imitate: str | None = None
    """A model whose answers are learnt instead of the labels."""
    minutes: float | None = None
    """The time budget that prunes a grid."""
    full_grid: bool = False

    episodes: int = 1000
    stop_at: float = 0.9
    """Q-learning ends when a forest is this accurate; 1 or more never ends it early."""

    pool: tuple[str, ...] = ()
    """For the Least Action Classifier: trained models, or one way to grow its members."""
    calls: int | None = None
    call_cost: float | None = None
    """What a call of the dearest member takes from the reward, where a right answer earns 1."""


@dataclass(frozen=True)
class Trained:
    export: Callable[..., bytes]
    """The model file, with the keywords added to what it says about itself."""
    parameters: int
    operations: int
    """Both per crop, by the formulas in `complexity`."""
    details: dict[str, Any] = field(default_factory=dict)
    """For report.json. `curve`, if there, is the selection accuracy of the first 1, 2, ... trees."""
