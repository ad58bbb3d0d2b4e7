"""`beepi status`."""

import gc
import json
import time
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click

from beepi.cli.exits import printable
from beepi.cli.options import CONFIG

if TYPE_CHECKING:
    from beepi.service.status import ServiceStatus

_ROW = "{:21}{:9}{:>11}{:>6}{:>6}  {}"  # not rich, which would add a tenth to the time that this takes


@click.command()
@CONFIG
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def status(config: Path, as_json: bool) -> None:
    """Show the last captures, the next one, and the unsent records.

    Example: beepi status --config beepi.toml
    """
    gc.disable()  # collecting while pydantic loads, and again at exit, takes a sixth of the time
    from beepi.config.file import load_config
    from beepi.service.status import read_status

    report = read_status(load_config(config))
    gc.freeze()
    if as_json:
        print(json.dumps(asdict(report)))
    else:
        _print_status(report)


def _print_status(report: "ServiceStatus") -> None:
    upcoming = "starting" if report.running else "none: the service is not running"
    if report.next_capture_at:
        left = max(0, round(datetime.fromisoformat(report.next_capture_at).timestamp() - time.time()))
        wait = f"{left} s" if left < 120 else f"{left // 60} min"
        upcoming = f"{_local(report.next_capture_at)}, in {wait}"
    unsent = "not known" if report.unsent is None else f"{report.unsent:,}"
    lines = {"Hive": report.hive, "Next capture": upcoming, "Unsent": unsent}
    if report.broker_fault:
        lines["Broker"] = report.broker_fault
    if report.unsaved:
        lines["Unsaved"] = f"{report.unsaved:,} (being captured, or waiting for the database)"
    for label, text in (*lines.items(), *(("Database", notice) for notice in report.damage_notices)):
        print(f"{label:14}{printable(text)}")

    if not report.captures:
        return None if report.damage else print("\nNo captures yet.")
    hives = ["Hive", *(printable(record.hive or "-") for record in report.captures)]
    of_others = any(record.hive != report.hive for record in report.captures)  # a fleet, or an archive
    heading, *names = (hive.ljust(2 + max(map(len, hives))) if of_others else "" for hive in hives)
    print("\n" + heading + _ROW.format("Started", "Status", "Moving bees", "In", "Out", "").rstrip())
    for name, record in zip(names, report.captures, strict=True):
        moving = None if record.moving_bees is None else f"{record.moving_bees:.2f}"
        counts = ("-" if n is None else n for n in (moving, record.bees_in, record.bees_out))
        unfound = "the entrance is not found yet" if record.motions and not record.entrance else None
        notes = record.reason or unfound, "the clock was not set" if record.clock_synced is False else None
        note = printable("; ".join(filter(None, notes)))
        print(name + _ROW.format(_local(record.started_at), record.status, *counts, note).rstrip())


def _local(utc: str | None) -> str:
    from beepi.system.clock import local_text

    return local_text(datetime.fromisoformat(utc).timestamp()) if utc else "-"
