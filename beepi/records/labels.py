"""The keys that a settings file gives a hive beyond its settings, such as its group. They become columns."""

import sqlite3
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from beepi.records.reading import recall

if TYPE_CHECKING:
    from beepi.records.store import Store

Labels = dict[str, dict[str, Any]]
"""By hive."""
_KEY = "labels"


def save_labels(store: "Store", by_hive: Mapping[str, Mapping[str, Any]]) -> None:
    """Other hives keep theirs."""
    known = store.recall(_KEY) or {}
    labels = {hive: own for hive, own in {**known, **by_hive}.items() if own}
    if labels != known:
        store.remember(_KEY, labels)


def read_labels(connection: sqlite3.Connection) -> Labels:
    return recall(connection, _KEY) or {}


def label_columns(labels: Labels) -> list[str]:
    return list(dict.fromkeys(key for own in labels.values() for key in own))
