"""The hive and the time that a clip's path states."""

import re
from datetime import UTC, datetime, tzinfo
from typing import NamedTuple

from beepi.counting.kept_names import parse_name
from beepi.errors import UsageError
from beepi.system.clock import time_text

_PARTS = {
    "{hive}": r"(?P<hive>[^/]+?)",
    "*": r"[^/]*?",
    "%Y": r"(?P<Y>\d{4})",
    **{f"%{code}": rf"(?P<{code}>\d\d)" for code in "ymdHMS"},
    "%%": "%",
}
_DATE = r"(?P<Y>\d{4})-(?P<m>\d\d)-(?P<d>\d\d)"
_CLOCK = r"(?P<H>\d\d)-(?P<M>\d\d)-(?P<S>\d\d)"
_ARCHIVES = [
    re.compile(rf"(?P<hive>.+?){time}(?!\d)")
    for time in (f"-{_DATE}_{_CLOCK}", f"@{_DATE}@{_CLOCK}", f"_{_DATE}_{_CLOCK.replace('-', '')}")
]
"""BeePi, AppMAIS and AdEMNEA."""
_PHONE = re.compile(
    r"(?:VID|MOV|video)?[_-]?((?:19|20)\d\d)(\d\d)(\d\d)[_-]?(\d\d)(\d\d)(\d\d)(?:\d{3})?(?!\d)"
)
"""In local time. Google's PXL_ names are not, so those are left to their tag."""
_FIRST_SET_YEAR = "2001"  # a clock that was never set starts in 1970, 1980 or 2000
_COPY_MARKS = re.compile(r"(?:_rotated|_with_audio|\.h264)+$")


class Named(NamedTuple):
    hive: str | None = None
    clock: tuple[int, ...] | None = None
    """Year to second, as the box's clock showed them."""
    kept: bool = False
    """The service named it, so the clock is UTC."""


class Naming:
    def __init__(self, pattern: str | None = None, hive: str | None = None) -> None:
        if hive is not None and not (hive.strip() and hive.isprintable()):
            raise UsageError("a hive's name must be one line of text, and not empty")
        self.pattern, self._hive = None if pattern is None else _compile(pattern), hive

    def read(self, path: str) -> Named:
        named = self._read(path, path.rpartition("/")[2])
        return named._replace(hive=self._hive) if self._hive else named

    def _read(self, path: str, name: str) -> Named:
        if self.pattern and (match := self.pattern.search(path)):
            return _named(match)
        if kept := parse_name(name):
            return Named(kept[1], kept[0].timetuple()[:6], kept=True)
        for archive in _ARCHIVES:
            if match := archive.match(name):
                return Named(match[1], tuple(map(int, match.groups()[1:])))
        if match := _PHONE.match(name):
            return Named(None, tuple(map(int, match.groups())))
        return Named()


def clock_synced_at(started_at: str | None) -> bool | None:
    """False for a time that only an unset clock gives. Of any other, nothing is known."""
    return False if started_at and started_at < _FIRST_SET_YEAR else None


def capture_name(name: str) -> str:
    """What the converted copies of one recording have in common."""
    return _COPY_MARKS.sub("", name.rpartition(".")[0] or name)


def utc_start(clock: tuple[int, ...], zone: tzinfo) -> str:
    """Raises ValueError, with the cause, unless the clock stands for exactly one moment."""
    year, month, day, hour, minute, second = clock
    try:
        local = datetime(year, month, day, hour, minute, second, tzinfo=zone)
        moment = local.astimezone(UTC)
    except (ValueError, OverflowError):
        raise ValueError("its name holds no real date and time") from None
    if local.utcoffset() != local.replace(fold=1).utcoffset():
        twice = moment.astimezone(zone).time() == local.time()
        trouble = "is ambiguous: it came twice" if twice else "does not exist: the clocks skipped it"
        raise ValueError(f"{local:%Y-%m-%d %H:%M:%S} {trouble} in {zone}")
    return time_text(moment)


def _named(match: re.Match[str]) -> Named:
    parts = match.groupdict()
    if "H" not in parts:
        return Named(parts.get("hive"))
    year = int(parts.get("Y") or f"20{parts['y']}")
    return Named(parts.get("hive"), (year, *(int(parts.get(code, 0)) for code in "mdHMS")))


def _compile(pattern: str) -> re.Pattern[str]:
    pieces = re.findall(r"\{\w*\}|%.?|\*+|.", pattern, re.DOTALL)
    expression, seen = "", set()
    for piece in ("*" if piece[0] == "*" else piece for piece in pieces):
        if piece not in _PARTS and (piece[0] == "%" or len(piece) > 1):
            raise UsageError(f"the pattern cannot hold {piece}; it knows {' '.join(_PARTS)}")
        part = _PARTS.get(piece) or re.escape(piece)
        if group := re.match(r"\(\?P<(\w+)>", part):
            part = f"(?P={group[1]})" if group[1] in seen else part  # a date in both folder and name
            seen.add(group[1])
        expression += part
    codes = {"Y" if code == "y" else code for code in seen - {"hive"}}
    if not seen or (codes and not codes >= set("YmdHM")):
        raise UsageError("the pattern needs {hive}, or a time from the year to the minute, or both")
    return re.compile(rf"(?:^|/){expression}(?:\.\w+)?$")
