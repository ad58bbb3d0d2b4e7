"""The Counts view. The browser knows the reader's zone, so it asks for spans and places them in days."""

import json
import math
import time
from itertools import chain, pairwise
from typing import Any
from urllib.parse import quote

from flask import Blueprint, Response, abort, render_template, request

from beepi.records.day_totals import MOST_UNKNOWN, DayTotals, day_totals
from beepi.records.export import record_table
from beepi.records.queries import KIND, Group, grouped, last_counted_at, list_hives, untimed_records
from beepi.records.reading import read_only
from beepi.records.selection import Selection
from beepi.web.context import box_config, current_database

blueprint = Blueprint("counts", __name__)

_LAST_TIME = 253_402_300_799  # the end of the year 9999
_MOST_STEPS, _LONGEST_STEP = 5000, 3600
_MOST_UNTIMED = 100
_MOST_DAYS, _LONGEST_DAY = 200, 26 * 3600


@blueprint.get("/")
def page() -> str:
    return render_template("counts.html", hives=charted_hives(), own=(config := box_config()) and config.hive)


def charted_hives() -> list[dict[str, Any]]:
    soon = int(time.time()) + 1
    with read_only(current_database()) as connection:
        found = [(hive, last_counted_at(connection, hive.name, soon)) for hive in list_hives(connection)]
    return [hive._asdict() | {"name": hive.name or "", "counted_at": at} for hive, at in found]


@blueprint.get("/untimed")
def untimed() -> str:
    with read_only(current_database()) as connection:
        records = untimed_records(connection, request.args.get("hive") or None, _MOST_UNTIMED)
    return render_template("untimed.html", records=records)


@blueprint.get("/counts.json")
def series() -> list[dict[str, Any]]:
    (start, end), step = asked_span(), request.args.get("step", 0, int)
    hives = request.args.getlist("hive")
    if not 0 < step <= _LONGEST_STEP or len(hives) * (end - start) / step > _MOST_STEPS:
        abort(400, f"Ask for at most {_MOST_STEPS} steps, of 1 to {_LONGEST_STEP} seconds.")
    with read_only(current_database()) as connection:
        return [_packed(grouped(connection, hive or None, start, end, step), start) for hive in hives]


@blueprint.get("/totals.json")
def totals() -> list[dict[str, Any]]:
    days, hive = list(pairwise(request.args.getlist("midnight", int))), request.args.get("hive") or None
    if len(days) > _MOST_DAYS or not all(_is_span(start, end, _LONGEST_DAY) for start, end in days):
        abort(400, f"Give each midnight in Unix seconds, in order, for at most {_MOST_DAYS} days.")
    with read_only(current_database()) as connection:
        found = [day_totals(connection, hive, *day, until=time.time()) for day in days]
    return [{"in": one.bees_in, "out": one.bees_out, "cause": _why_unknown(one)} for one in found]


def _why_unknown(totals: DayTotals) -> str | None:
    if totals.bees_in:
        return None
    if totals.unknown_share >= 1:
        return "No capture in daylight counted them."
    return (
        f"{totals.unknown_share:.0%} of the daylight has no count of them; {MOST_UNKNOWN:.0%} is the limit."
    )


@blueprint.get("/counts.csv")
def download() -> Response:
    database, span = current_database(), asked_span() if "from" in request.args else None
    with read_only(database) as connection:
        hives = request.args.getlist("hive") or [hive.name or "" for hive in list_hives(connection)]
    table = record_table(Selection(database, [hive or None for hive in hives], span), zone=None)
    whose = (hives[0] or "unnamed") if len(hives) == 1 else f"{database.stem}-all-hives"
    name = "-".join(filter(None, [whose, request.args.get("days"), "counts.csv"]))
    return Response(
        chain(["\ufeff"], table.as_csv()),  # without the mark, Excel garbles accents
        mimetype="text/csv",
        headers={"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name, safe='')}"},
    )


def asked_span() -> tuple[int, int]:
    start, end = (request.args.get(key, type=int) for key in ("from", "to"))
    if start is None or end is None or not _is_span(start, end):
        abort(400, "Give from and to in Unix seconds, the earlier first.")
    return start, end


def _is_span(start: int, end: int, longest: float = math.inf) -> bool:
    return -_LAST_TIME // 10 < start < end <= min(_LAST_TIME, start + longest)


def _packed(groups: list[Group], start: int) -> dict[str, Any]:
    """What repeats from row to row is sent once, as a kind. static/series.js unpacks it."""
    kinds: dict[str, int] = {}
    rows = [(at - start, kinds.setdefault(kind, len(kinds)), *figures) for at, _, *figures, kind in groups]
    return {"kinds": [dict(zip(KIND, json.loads(kind), strict=True)) for kind in kinds], "rows": rows}
