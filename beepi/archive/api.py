"""`beepi.count()`."""

import os
import warnings
from collections.abc import Iterable
from pathlib import Path

from beepi.archive.jobs import in_this_process
from beepi.archive.names import Naming
from beepi.archive.plan import hive_settings, plan_clips
from beepi.archive.run import Batch, Recipes, open_ledger
from beepi.config.hive_settings import HiveSettings
from beepi.counting.outputs import Outputs, check_request
from beepi.errors import BeepiError
from beepi.records.record import Record
from beepi.sources.addresses import refuse_addresses
from beepi.vision.view import Coordinates, View

AnyPath = str | os.PathLike[str]


def count(
    path: AnyPath,
    *,
    bee_length: float | None = None,
    fps: float | None = None,
    model: AnyPath | None = None,
    tier1: str | None = None,
    entrance: Coordinates | None = None,
    hive_side: str | None = None,
    mask: str | Iterable[Coordinates] | None = None,
    hive: str | None = None,
    pattern: str | None = None,
    timezone: str | None = None,
    settings: AnyPath | None = None,
    motions: AnyPath | None = None,
    passages: AnyPath | None = None,
    tracks: AnyPath | None = None,
    annotate: AnyPath | None = None,
    show_rejected: bool = False,
    db: AnyPath | None = None,
    recount: bool = False,
    forget: bool = False,
) -> Record:
    """Count the bees in one clip. The arguments are the options of `beepi count`.

    A damaged or dark clip gives a record that says so. One with no frames raises SourceError, and an
    argument that cannot work UsageError or ModelError. All are kinds of `beepi.BeepiError`.
    """
    clip, database = Path(path), _optional_path(db)
    outputs = Outputs(
        _optional_path(motions),
        _optional_path(passages),
        _optional_path(annotate),
        show_rejected,
        _optional_path(tracks),
    )
    view = View.parse(bee_length, entrance, hive_side, mask)
    refuse_addresses([clip])
    check_request([clip], fps, outputs, database)
    common = HiveSettings(view, fps, timezone, None if model is None else os.fspath(model), tier1)
    hives = hive_settings(_optional_path(settings), common)
    naming, recipes = Naming(pattern, hive), Recipes(outputs, [common, *hives.values()])
    notices: list[str] = []
    with open_ledger(database, pattern, hive, forget) as ledger:
        memory = ledger.memory if ledger else None
        clips = plan_clips([clip], memory.naming if memory else naming, common, hives, notices.append, memory)
        batch = Batch(clips, recipes, ledger, in_this_process, recount, raises=(BeepiError,))
        ((_, record),) = batch.records()
        notices += batch.notices()
    for notice in notices:
        warnings.warn(notice, stacklevel=2)
    return record


def _optional_path(path: AnyPath | None) -> Path | None:
    return None if path is None else Path(path)
