"""Checks a record that came over the network, so that nothing stored can break a chart or an export."""

import json
from datetime import datetime
from typing import Annotated, Any, NamedTuple, NotRequired, get_args, get_type_hints

from pydantic import AfterValidator, ConfigDict, Field, TypeAdapter, ValidationError, with_config
from typing_extensions import TypedDict  # pydantic needs this one before Python 3.12

from beepi.errors import BeepiError
from beepi.records.record import KEYS, OLDER, Record, Status
from beepi.system.clock import time_text

MOST_BYTES = 65_536
_LARGEST = 10**10  # SQLite's sums fail on overflow


class NotARecord(BeepiError):
    """Its message holds none of the sender's text."""


class Incoming(NamedTuple):
    record: Record
    extra: str | None
    """The keys that this version does not know, as a JSON object."""


def _in_utc(text: str) -> str:
    try:
        when = datetime.fromisoformat(text)
    except ValueError:
        when = datetime.min
    if not when.tzinfo or not 1970 <= when.year < 3000:
        raise ValueError("should be a time from 1970 to 2999, with its zone")
    return time_text(when)


def _divisor(seconds: float) -> float:
    if 0 < seconds < 1e-6:
        raise ValueError("is too small")
    return seconds


_Text = Annotated[str, Field(pattern=r"^[^\x00]*$")]
_Name = Annotated[str, Field(pattern=r"^\P{Cc}{1,100}$")]
_Amount = Annotated[float, Field(ge=0, le=_LARGEST)]
_BY_TYPE = {
    bool: bool,
    int: Annotated[int, Field(ge=0, le=_LARGEST)],
    float: Annotated[float, Field(ge=-_LARGEST, le=_LARGEST)],
}
_REQUIRED = {"id": _Name, "source": _Text, "status": Status}
_BY_KEY: dict[str, Any] = {
    "hive": _Name,
    "started_at": Annotated[str, AfterValidator(_in_utc)],
    "seconds": Annotated[_Amount, AfterValidator(_divisor)],
    "moving_bees": _Amount,
}


def _checker() -> TypeAdapter:
    kinds: dict[str, Any] = {}
    for key, hint in get_type_hints(Record).items():
        kind: Any = _BY_KEY.get(key) or _BY_TYPE.get((get_args(hint) or [hint])[0], _Text)
        kinds[key] = _REQUIRED.get(key) or NotRequired[kind | None]
    strict = with_config(ConfigDict(strict=True, extra="allow", allow_inf_nan=False))
    return TypeAdapter(strict(TypedDict("Message", kinds)))  # type: ignore[operator]


_CHECKER = _checker()
_UNKNOWN = dict.fromkeys(KEYS) | OLDER | {"superseded": False}


def parse_record(payload: bytes) -> Incoming:
    if len(payload) > MOST_BYTES:
        raise NotARecord(f"it is over {MOST_BYTES:,} bytes")
    try:
        values = _UNKNOWN | _CHECKER.validate_json(payload)
    except ValidationError as error:
        first = error.errors()[0]
        raise NotARecord(": ".join([*map(str, first["loc"]), first["msg"]])) from None
    extra = {key: values.pop(key) for key in list(values)[len(KEYS) :]}
    try:
        return Incoming(Record(**values), json.dumps(extra, allow_nan=False) if extra else None)
    except ValueError:
        raise NotARecord("an unknown key holds a number that is not finite") from None
