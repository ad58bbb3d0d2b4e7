"""What was counted: each view of a hive, with the entrance, mask and bee length that were used in it."""

from contextlib import suppress
from dataclasses import dataclass, field

from flask import Blueprint, Response, abort, render_template, request

from beepi.counting.bearings import Placement, Shift
from beepi.errors import UsageError
from beepi.records.queries import Batch, batches
from beepi.records.reading import read_only
from beepi.records.record import Record
from beepi.records.view_pictures import picture_of, pictured_records
from beepi.vision.view import View
from beepi.web.context import current_database

blueprint = Blueprint("setups", __name__)


@dataclass
class Setup:
    """The clips of one view with one mask and given entrance, wherever nudges have moved these."""

    pictured: Record | None
    batches: list[Batch] = field(default_factory=list)

    @property
    def example(self) -> Record:
        """Found entrances differ a little, and the last rests on the most bees."""
        batches = reversed(self.batches)
        return max(batches, key=lambda batch: (batch.origin == "given", batch.origin != "none")).last

    @property
    def drawn(self) -> list[View]:
        """One for each opening, as it lies in the picture."""
        return _moved(self.example, _shift(self.pictured or self.example))


@blueprint.get("/setups")
def of_a_hive() -> str:
    hive = request.args.get("hive") or None
    with read_only(current_database()) as connection:
        setups = _gather(batches(connection, hive), pictured_records(connection, hive))
    return render_template("setups.html", setups=setups)


@blueprint.get("/view.jpg")
def picture() -> Response:
    with read_only(current_database()) as connection:
        jpeg = picture_of(connection, request.args.get("record", ""))
    return Response(jpeg or abort(404, "There is no such picture."), mimetype="image/jpeg")


def _gather(in_order: list[Batch], pictured: dict[str | None, Record]) -> list[Setup]:
    setups: dict[tuple, Setup] = {}
    latest_lines: dict[tuple, tuple] = {}
    for batch in in_order:
        record = batch.last
        view, size = _moved(record, (0, 0))[0], (record.width, record.height)
        place = record.view, size, tuple((round(x), round(y)) for part in view.mask for x, y in part)
        if batch.origin != "followed":
            line = view.entrance if batch.origin == "given" else None
            latest_lines[place] = tuple(map(round, (line.x0, line.y0, line.x1, line.y1))) if line else ()
        own = pictured.get(record.view)
        empty = Setup(own if own and (own.width, own.height) == size else None)
        setups.setdefault((place, latest_lines.get(place, ())), empty).batches.append(batch)
    return list(setups.values())


def _shift(record: Record) -> Shift:
    with suppress(ValueError):
        return Placement("", record.camera_shift or "").shift
    return 0, 0


def _moved(record: Record, to: Shift) -> list[View]:
    """Text that another program wrote may be no line or mask, and then nothing is drawn."""
    x, y = _shift(record)
    with suppress(UsageError):
        lines = (record.entrance or "").split(";")
        views = [View.parse(entrance=line or None, mask=record.mask) for line in lines]
        return [view.shifted(to[0] - x, to[1] - y) for view in views]
    return [View()]
