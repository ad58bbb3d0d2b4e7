"""The Health view."""

import shutil
from contextlib import suppress

from flask import Blueprint, render_template

from beepi.power.governor import split_skipped
from beepi.records.collector_state import CollectorState
from beepi.records.queries import last_record, list_hives
from beepi.records.reading import DatabaseError, read_only
from beepi.service.clips import RESERVE_BYTES
from beepi.service.locks import is_collecting
from beepi.service.status import read_status
from beepi.web.context import current_config

blueprint = Blueprint("health", __name__)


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
