"""`beepi.count()`."""

import os
import warnings
from collections.abc import Iterable
from pathlib import Path

from beepi.archive.jobs import Recipe, in_this_process
from beepi.archive.names import Naming
from beepi.archive.plan import hive_settings, plan_clips
from beepi.archive.run import Batch, open_ledger
from beepi.classifiers.loading import DEFAULT_MODEL
from beepi.config.hive_settings import HiveSettings
from beepi.counting.outputs import Outputs, check_request
from beepi.errors import BeepiError
from beepi.records.record import Record
from beepi.vision.view import DEFAULT_TIER1, Coordinates, View

AnyPath = str | os.PathLike[str]


def count(
    path: AnyPath,
    *,
    bee_length: float | None = None,
    fps: float | None = None,
    model: AnyPath = DEFAULT_MODEL,
    tier1: str = DEFAULT_TIER1,
    entrance: Coordinates | None = None,
    hive_side: str | None = None,
    mask: str | Iterable[Coordinates] | None = None,
    hive: str | None = None,
    pattern: str | None = None,
    timezone: str | None = None,
    settings: AnyPath | None = None,
    motions: AnyPath | None = None,
    passages: AnyPath | None = None,
    annotate: AnyPath | None = None,
    db: AnyPath | None = None,
) -> Record:
    """Count the bees in one clip. The arguments are the options of `beepi count`.

    A damaged or dark clip gives a record that says so. One with no frames raises SourceError, and an
    argument that cannot work UsageError or ModelError. All are kinds of `beepi.BeepiError`.
    """
    clip, database = Path(path), _optional_path(db)
    outputs = Outputs(*map(_optional_path, (motions, passages, annotate)))
    view = View.parse(bee_length, entrance, hive_side, mask)
    check_request([clip], fps, outputs, database)
    common = HiveSettings(view, fps, timezone)
    hives = hive_settings(_optional_path(settings), common)
    recipe = Recipe.load(os.fspath(model), tier1, outputs)
    clips = plan_clips(
        [clip], Naming(pattern, hive), common, hives, lambda line: warnings.warn(line, stacklevel=4)
    )
    with open_ledger(database) as ledger:
        ((_, record),) = Batch(clips, recipe, ledger, raises=(BeepiError,)).records(in_this_process)
    return record


def _optional_path(path: AnyPath | None) -> Path | None:
    return None if path is None else Path(path)
