"""Finds damage in a database, and brings back whatever still reads."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Healing:
    summary: str
    """One line for the owner."""
    rows_may_be_lost: bool


def find_damage(path: Path, meanwhile: Callable[[], None] = lambda: None) -> str | None:
    """What is wrong, after reading every page. `meanwhile` is called often."""
    raise NotImplementedError


def heal(path: Path, meanwhile: Callable[[], None] = lambda: None) -> Healing:
    """The caller has closed its connections. `meanwhile` is called often. Raises OutputError."""
    raise NotImplementedError
