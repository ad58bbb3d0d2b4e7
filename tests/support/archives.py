"""Runs over a folder of tiny clips, in this process."""

from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np

from beepi.archive.jobs import Count, in_this_process
from beepi.archive.request import Request
from beepi.sources.folders import find_clips
from support.clips import write_clip
from support.command import database_rows


def recording(path, number=0):
    """Two seconds of a grainy board. Its number gives it a width of its own."""
    chance = np.random.default_rng(number)
    board = chance.integers(60, 200, (8, 48 + number, 3), np.uint8).repeat(8, 0).repeat(2, 1)
    path.parent.mkdir(parents=True, exist_ok=True)
    return write_clip(path, [board + chance.integers(0, 40, board.shape, np.uint8) for _ in range(48)])


def run(folder, db, **options):
    """The names of the clips that were counted, and what the user was told."""
    told = SimpleNamespace(decoded=[], notices=[])

    def runner(jobs, progress):
        for job, result in in_this_process(jobs, progress):
            if isinstance(job, Count) and not job.for_the_entrance:
                told.decoded.append(job.clip.name)
            yield job, result

    request = Request({"db": db, **options})
    with request.open(find_clips([folder])[0], nullcontext(runner), told.notices.append) as batch:
        list(batch.records())
        told.notices += batch.notices()
    return told


def counted(db):
    """The rows that stand, by time."""
    rows = [row for row in database_rows(db) if not row["superseded"]]
    return sorted(rows, key=lambda row: (row["started_at"] or "", row["source"]))
