"""Draws the clips to count by eye, and writes the table to fill in."""

import os
import random
from collections import Counter
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any

from beepi.counting.destinations import OutputKind, write_text
from beepi.errors import UsageError
from beepi.records.clip_lookup import paths_of, record_at, watchable
from beepi.records.queries import list_hives
from beepi.records.reading import Connection, read_only
from beepi.records.record import Record
from beepi.records.table import Table
from beepi.tools.validation.table import MEASURES

METHOD = "equal shares by hive, one clip from each equal band of its traffic, spread over the hours"
_COLUMNS = ("id", "clip", "hive", "started_at", "seconds", "sample", *MEASURES)
_POOL = 40
"""Candidates for each clip that is drawn."""
_GOLDEN = (5**0.5 - 1) / 2


def write_sample(table: Path, database: Path, clips: int, seed: int) -> dict[str, Any]:
    if table.suffix.lower() in (".xlsx", ".xls", ".ods", ".numbers"):
        raise UsageError(f"{table}: the table is CSV; give it a name that ends in .csv")
    chance, folder = random.Random(seed), database.absolute().with_name("clips")
    kept = [path.name for path in folder.glob("*")]
    with read_only(database, lengthy=True) as connection:
        every_hive = {hive.name or "" for hive in list_hives(connection)}
        with_passages = watchable(connection, "bees_in", kept)
        if not (hives := with_passages or watchable(connection, "motions", kept)):
            raise UsageError(f"{database}: no counts whose footage is an archive's clip, or kept in {folder}")
        size = max(clips, _POOL * clips // len(hives))
        pools = [[record_at(connection, at) for at in chance.sample(h, min(size, len(h)))] for h in hives]
        found = {record.id: _footage(connection, record, folder) for pool in pools for record in pool}
    if any(found.values()):  # otherwise the database has been carried away from its archive
        pools = [[record for record in pool if found[record.id]] for pool in pools]
    drawn = draw(pools, clips, chance)
    name = f"{len(drawn)} clips with seed {seed}"
    blanks = [None] * len(MEASURES)
    rows = [(r.id, found[r.id] or r.source, r.hive, r.started_at, r.seconds, name, *blanks) for r in drawn]
    write_text(Table.of_rows(_COLUMNS, rows).as_csv(), table, OutputKind("an empty file", lambda _: False))
    return {
        "table": str(table),
        "clips": len(drawn),
        "hives_left_out": sorted(every_hive - {record.hive or "" for record in drawn}),
        "seed": seed,
        "to_count": MEASURES[:2] if with_passages else MEASURES[2:],
        "footage_here": any(found.values()),
    }


def _footage(connection: Connection, record: Record, folder: Path) -> str | None:
    places = [str(folder / record.clip)] if record.clip else []
    return next(filter(os.path.isfile, places + paths_of(connection, record)), None)


def draw(pools: list[list[Record]], clips: int, chance: random.Random) -> list[Record]:
    """A hive's clips all have about the same chance, so that sums over them need no weights."""
    pools = chance.sample(pools, len(pools))
    turns = zip_longest(*([index] * len(pool) for index, pool in enumerate(pools)))
    shares = Counter(islice((index for turn in turns for index in turn if index is not None), clips))
    drawn, place = [], chance.random()
    for index, share in shares.items():
        pool = sorted(pools[index], key=lambda record: record.moving_bees or 0)
        for band in range(share):
            alike = pool[band * len(pool) // share : (band + 1) * len(pool) // share]
            alike.sort(key=lambda record: (record.started_at or "").partition("T")[2])
            place = (place + _GOLDEN) % 1  # steps of this size fill the day most evenly
            drawn.append(alike[int(place * len(alike))])
    return chance.sample(drawn, len(drawn))  # the order must not hint at the traffic
