"""The parts of Counts that the browser fetches as HTML: the answer, its picture, and a chart's alerts."""

import time
from functools import lru_cache

from flask import Blueprint, Response, abort, render_template, request
from flask.typing import ResponseReturnValue

from beepi.alerts.alert import Alert
from beepi.alerts.evidence import own_picture
from beepi.alerts.monitor import AHEAD_SECONDS, SEASON_SECONDS
from beepi.counting.kept_names import hornet_picture
from beepi.records.collector_state import CollectorState
from beepi.records.queries import last_record
from beepi.records.reading import read_only
from beepi.records.record import Record
from beepi.service.clips import parse_name
from beepi.service.locks import is_collecting
from beepi.service.status import read_status
from beepi.system.clock import utc_text
from beepi.web.alert_watch import Watches
from beepi.web.context import box_config, current_database
from beepi.web.counts import asked_span, charted_hives
from beepi.web.files import send
from beepi.web.health import is_overdue
from beepi.web.summary import seconds_of, summarise

blueprint = Blueprint("answer", __name__)
blueprint.add_app_template_filter(utc_text)

_watches = lru_cache(maxsize=1)(Watches)
_NOT_READY = "", 202


@blueprint.get("/answer")
def answer() -> ResponseReturnValue:
    watches = _watches(current_database())
    if (alerts := watches.lately.alerts()) is None:
        return _NOT_READY
    config, hives = box_config(), charted_hives()
    own, records = config.hive if config else None, _last_records([hive["name"] or None for hive in hives])
    with read_only(current_database()) as connection:
        collector = CollectorState.read(connection)
    summary = summarise(alerts, records, own, collects := bool(collector or not config), time.time())
    if not summary.watched:
        if (alerts := watches.present.alerts()) is None:
            return _NOT_READY
        summary = summarise(alerts, records, own, collects, time.time())
    return render_template(
        "answer.html",
        summary=summary,
        faults=_faults(collector, any(record.hive == own for record in records)),
        hives=hives,
        newest=max((record.started_at or "" for record in records), default=None),
        pictured_at=_pictured_at(),
    )


@blueprint.get("/alerts")
def of_a_chart() -> ResponseReturnValue:
    (start, end), hive = asked_span(), request.args.get("hive") or None
    if end - start > SEASON_SECONDS:
        abort(400, "Ask for a season at most.")
    last = max(map(seconds_of, _last_records([hive])), default=0)
    if (alerts := _watches(current_database()).covering(start, end, last).alerts()) is None:
        return _NOT_READY
    shown = [one for one in alerts if one.hive == hive and one.start < end and (one.end or end) > start]
    return render_template("chart_alerts.html", alerts=shown)


@blueprint.get("/latest.jpg")
def picture() -> Response:
    config = box_config()
    return send(config.latest_picture if config else None, "image/jpeg", "There is no picture yet.")


@blueprint.get("/hornets/<int(max=99999999999):started_at>.jpg")
def hornet(started_at: int) -> Response:
    path = hornet_picture(config.data_dir, started_at) if (config := box_config()) else None
    return send(path, "image/jpeg", "There is no such picture. The oldest are deleted to make room.")


@blueprint.app_template_test()
def with_its_picture(alert: Alert) -> bool:
    return bool((config := box_config()) and own_picture(alert, config))


@blueprint.app_template_test()
def with_its_clip(alert: Alert) -> bool:
    config = box_config()
    return bool(config and alert.clip and parse_name(alert.clip) and (config.clips_dir / alert.clip).exists())


def _last_records(hives: list[str | None]) -> list[Record]:
    """A wrong clock can leave records in the future, which alerts pass over too."""
    before = int(time.time()) + AHEAD_SECONDS
    with read_only(current_database()) as connection:
        return [record for hive in hives if (record := last_record(connection, hive, before))]


def _pictured_at() -> float | None:
    path = (config := box_config()) and config.latest_picture
    return path.stat().st_mtime if path and path.is_file() and not path.is_symlink() else None


def _faults(collector: CollectorState | None, has_own_records: bool) -> list[str]:
    """Of the programs on this machine. No record tells of these, or not yet."""
    if not (config := box_config()):
        return []
    status = read_status(config)
    faults = list(status.damage_notices)
    if not status.running and (has_own_records or not collector):
        faults.append("The service is not running, so nothing is counted.")
    elif is_overdue(status):
        faults.append(f"The capture of {status.next_capture_at} has not begun. The service may be stuck.")
    if status.broker_fault:
        faults.append(f"Records do not reach the broker: {status.broker_fault}")
    if collector and not is_collecting(config.data_dir):
        faults.append("The collector is not running, so no records arrive.")
    elif collector and collector.trouble:
        faults.append(f"The collector is not connected: {collector.trouble}")
    return faults
