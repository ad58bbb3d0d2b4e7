"""`beepi.count()` and `beepi.count_folder()`."""

import os
import warnings
from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path
from typing import Any, Unpack

from beepi.archive.jobs import in_this_process
from beepi.archive.request import AnyPath, Options, Request, workers
from beepi.errors import BeepiError, SourceError
from beepi.records.record import Record
from beepi.sources.addresses import refuse_addresses
from beepi.sources.folders import find_clips
from beepi.system.files import os_errors


def count(path: AnyPath, **options: Unpack[Options]) -> Record:
    """Count the bees in one clip. The keywords are the options of `beepi count`, such as `bee_length=40`.

    A damaged or dark clip gives a record that says so. One with no frames raises SourceError, and an
    argument that cannot work UsageError or ModelError. All are kinds of `beepi.BeepiError`.
    """
    request, clips = Request(options), [Path(path)]
    refuse_addresses(clips)
    notices: list[str] = []
    with request.open(clips, nullcontext(in_this_process), notices.append, raises=BeepiError) as batch:
        ((_, record),) = batch.records()
        notices += batch.notices()
    for notice in notices:
        _warn(notice)
    return record


def count_folder(
    path: AnyPath | Iterable[AnyPath],
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    **options: Unpack[Options],
) -> list[dict[str, Any]]:
    """Count a folder, or a list of folders and clips, on all cores. `pandas.DataFrame` takes the result.

    The keywords are the options of `beepi count`. A row is a clip's record and its hive's extra keys. With
    `db`, a second call counts only what is missing, and the copies of a recording give one row.
    """
    from beepi.records.labels import label_columns  # it loads the database's modules

    request = Request(options)
    paths = [Path(path)] if isinstance(path, str | os.PathLike) else list(map(Path, path))
    notices: list[str] = []
    files, problems = find_clips(paths, notices.append)
    for given in paths:
        with os_errors(given, SourceError):
            given.stat()
    if not files:
        raise SourceError("; ".join([*problems, *notices]) or "no path was given")
    # A notebook has threads, so no fork; and a child does not import the caller's script.
    with request.open(files, workers(jobs, scheduler, warnings.warn, fork=False), notices.append) as batch:
        records = [record for _, record in batch.records()]
        if failed := [record for record in records if record.status == "failed"]:
            example = f"{failed[0].source}: {failed[0].reason}"
            problems.append(f"{len(failed)} of {len(files)} clips failed, such as {example}")
        if request.db:
            records = [record for _, record in batch.stored() if not record.superseded]
        notices += batch.notices()
    for notice in (*problems, *notices):
        _warn(notice)
    blanks = dict.fromkeys(label_columns(request.labels))
    return [record.as_dict() | blanks | request.labels.get(record.hive or "", {}) for record in records]


def _warn(notice: str) -> None:
    warnings.warn(notice, stacklevel=3)
