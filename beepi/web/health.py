"""The Health view."""

import shutil
import time
from contextlib import suppress
from datetime import datetime

from flask import Blueprint, render_template

from beepi.power.governor import split_skipped
from beepi.records.collector_state import CollectorState
from beepi.records.queries import last_record, list_hives
from beepi.records.reading import DatabaseError, read_only
from beepi.service.clips import RESERVE_BYTES
from beepi.service.locks import is_collecting
from beepi.service.status import ServiceStatus, read_status
from beepi.web.context import current_config

blueprint = Blueprint("health", __name__)

_LATE_SECONDS = 10
"""Beyond the length of a capture, since the one before may still be counted."""


def is_overdue(status: ServiceStatus) -> bool:
    return _seconds_late(status) > current_config().camera.seconds + _LATE_SECONDS


def _seconds_late(status: ServiceStatus) -> float:
    due = status.next_capture_at
    return time.time() - datetime.fromisoformat(due).timestamp() if due else 0


@blueprint.get("/health")
def page() -> str:
    config, disk = current_config(), None
    status = read_status(config)
    with suppress(OSError):  # no data folder yet
        disk = shutil.disk_usage(config.data_dir)
    fleet, collector = [], None
    with suppress(*[DatabaseError] if status.damage else []), read_only(config.database) as connection:
        fleet = [last_record(connection, hive.name) for hive in list_hives(connection)]
        collector = CollectorState.read(connection)
    captures = [record for record in status.captures if record.hive == config.hive]
    captures = captures or [record for record in fleet if record and record.hive == config.hive]
    planned = next((record for record in captures if record.plan), None)
    plan_reason, skipped = split_skipped(planned.plan_reason or "") if planned else ("", [])
    return render_template(
        "health.html",
        status=status,
        is_due=_seconds_late(status) > 0,
        is_overdue=is_overdue(status),
        collector=collector,
        collecting=collector and is_collecting(config.data_dir),
        is_a_box=not collector or status.running or captures,
        captures=captures,
        planned=planned,
        plan_reason=plan_reason,
        skipped=skipped,
        fleet=[record for record in fleet if record and record.hive != config.hive],
        publishes=config.mqtt is not None,
        disk=disk,
        disk_is_low=disk and disk.free < RESERVE_BYTES,
    )
