"""Runs over a folder of tiny clips, in this process."""

from types import SimpleNamespace

import numpy as np

from beepi.archive.jobs import Count, in_this_process
from beepi.archive.plan import hive_settings, plan_clips
from beepi.archive.run import Batch, Recipes, open_ledger
from beepi.config.hive_settings import HiveSettings
from beepi.counting.outputs import NO_OUTPUTS
from beepi.sources.folders import find_clips
from support.clips import write_clip
from support.command import database_rows


def recording(path, number=0):
    """Two seconds of a grainy board. Its number gives it a width of its own."""
    chance = np.random.default_rng(number)
    board = chance.integers(60, 200, (8, 48 + number, 3), np.uint8).repeat(8, 0).repeat(2, 1)
    path.parent.mkdir(parents=True, exist_ok=True)
    return write_clip(path, [board + chance.integers(0, 40, board.shape, np.uint8) for _ in range(48)])


def run(folder, db, hive=None, pattern=None, settings=None, recount=False, forget=False, **options):
    """The names of the clips that were counted, and what the user was told."""
    common, told = HiveSettings.parse(options), SimpleNamespace(decoded=[], notices=[])
    hives = hive_settings(settings, common)

    def runner(jobs, progress):
        for job, result in in_this_process(jobs, progress):
            told.decoded += [job.clip.name] if isinstance(job, Count) else []
            yield job, result

    with open_ledger(db, pattern, hive, forget) as ledger:
        paths, memory = find_clips([folder])[0], ledger.memory
        clips = plan_clips(paths, memory.naming, common, hives, told.notices.append, memory)
        batch = Batch(clips, Recipes(NO_OUTPUTS, []), ledger, runner, recount)
        list(batch.records())
        told.notices += batch.notices()
    return told


def counted(db):
    """The rows that stand, by time."""
    rows = [row for row in database_rows(db) if not row["superseded"]]
    return sorted(rows, key=lambda row: (row["started_at"] or "", row["source"]))
