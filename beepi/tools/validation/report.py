"""The figures of a filled table, overall and by hive, with the facts for a methods section."""

import math
from pathlib import Path
from typing import Any

from beepi.counting.destinations import check_destinations, write_text
from beepi.errors import UsageError
from beepi.tools.validation import agreement, sample
from beepi.tools.validation.matching import Pair, pair_up
from beepi.tools.validation.plot import PLOT, plot
from beepi.tools.validation.table import MEASURES, read_table

_FACTS = ("version", "revision", "model", "model_sha256", "tier1", "bee_length", "entrance_from")


def report(table: Path, database: Path, plot_file: Path) -> dict[str, Any]:
    """Also writes the plot."""
    entries = read_table(table)
    if not (filled := [entry for entry in entries if entry.counts]):
        raise UsageError(f"{table}: no counts yet; fill in bees_in, bees_out or motions, and save it as CSV")
    pairs, left_out = pair_up(table, filled, database)
    if not pairs:
        raise UsageError(f"{table}: nothing to compare with {database}; {left_out[0]}")
    by_measure = {name: some for name in MEASURES if (some := [p for p in pairs if p.measure == name])}
    measures = {name: _overall_and_by_hive(some) for name, some in by_measure.items()}
    check_destinations([(plot_file, PLOT)], [table, database])
    write_text(plot(by_measure, measures), plot_file, PLOT)
    return {
        "measures": measures,
        "methods": _methods(pairs, {entry.sample for entry in filled}),
        "unfilled": sum(bool(entry.id or entry.clip) for entry in entries if not entry.counts),
        "left_out": left_out,
        "plot": str(plot_file),
    }


def _overall_and_by_hive(pairs: list[Pair]) -> dict[str, Any]:
    def compare(some: list[Pair]) -> dict[str, Any]:
        return agreement.compare([p.own for p in some], [getattr(p.record, p.measure) for p in some])

    hives = sorted({pair.hive for pair in pairs})
    by_hive = {hive: compare([pair for pair in pairs if pair.hive == hive]) for hive in hives}
    return {"overall": compare(pairs), "hives": by_hive}


def _methods(pairs: list[Pair], samples: set[str]) -> dict[str, Any]:
    records = {pair.record for pair in pairs}
    times = [record.started_at for record in records if record.started_at]
    drawn = ", ".join(sorted(filter(None, samples)))
    return {
        **{key: sorted({getattr(record, key) for record in records} - {None}) for key in _FACTS},
        "clips": len(records),
        "hives": len({record.hive for record in records}),
        "seconds": round(math.fsum(record.seconds or 0 for record in records), 1),
        "first": min(times, default=None),
        "last": max(times, default=None),
        "sampling": f"{drawn}: {sample.METHOD}" if any(samples) else "not stated in the table",
        "intervals": agreement.METHOD,
    }
