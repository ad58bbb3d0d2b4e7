"""An SVG figure. For each measure: the clips against the line of agreement, and the ratios by hive."""

import math
from collections.abc import Iterator
from html import escape
from itertools import cycle
from typing import Any

from beepi.counting.destinations import OutputKind
from beepi.tools.validation.matching import Pair

_OPENING = '<svg xmlns="http://www.w3.org/2000/svg" class="beepi-validation"'
PLOT = OutputKind("a plot", lambda path: path.read_bytes().startswith(_OPENING.encode()))
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6a3d9a", "#777777")
_SIDE, _GAP, _TOP, _ROW, _LETTER = 280, 80, 40, 20, 9
_RATIOS_AT = _SIDE + 70


def plot(pairs: dict[str, list[Pair]], measures: dict[str, Any]) -> Iterator[str]:
    hives = sorted({pair.hive for some in pairs.values() for pair in some})
    colours = dict(zip(hives, cycle(_COLOURS)))
    left = max(_GAP, _LETTER * max(map(len, hives)) + 30)
    width, height = left + len(pairs) * (_SIDE + _GAP) - 50, _TOP + _RATIOS_AT + _ROW * (len(hives) + 4)
    yield f'{_OPENING} width="{width}" height="{height}" viewBox="0 0 {width} {height}"'
    yield ' font-family="sans-serif" font-size="12" text-anchor="middle">\n'
    yield '<rect width="100%" height="100%" fill="white"/>\n'
    for row, name in enumerate(["All hives", *hives]):
        yield _text(left - 12, _TOP + _RATIOS_AT + _ROW * row + 4, name or "(no hive)", 'text-anchor="end"')
    for column, (measure, figures) in enumerate(measures.items()):
        yield f'<g transform="translate({left + column * (_SIDE + _GAP)} {_TOP})">\n'
        yield _text(_SIDE / 2, -14, measure, 'font-weight="bold" font-size="14"')
        yield from _clips(pairs[measure], colours)
        yield from _ratios(
            [(figures["overall"], "black"), *((figures["hives"].get(h), colours[h]) for h in hives)]
        )
        yield "</g>\n"
    yield "</svg>\n"


def _clips(pairs: list[Pair], colours: dict[str, str]) -> Iterator[str]:
    points = [(pair.own, getattr(pair.record, pair.measure), colours[pair.hive]) for pair in pairs]
    ticks = _ticks(max(4, *(max(point[:2]) for point in points)))
    scale = _SIDE / ticks[-1]
    for tick in ticks:
        at = tick * scale
        yield _line(at, 0, at, _SIDE) + _text(at, _SIDE + 18, f"{tick:g}")
        yield _line(0, _SIDE - at, _SIDE, _SIDE - at) + _text(
            -8, _SIDE - at + 4, f"{tick:g}", 'text-anchor="end"'
        )
    yield _line(0, _SIDE, _SIDE, 0, "#555")
    yield _text(_SIDE / 2, _SIDE + 38, "Counted by eye")
    yield _text(-_SIDE / 2, -52, "Counted by beepi", 'transform="rotate(-90)"')
    yield from (_dot(own * scale, _SIDE - theirs * scale, colour) for own, theirs, colour in points)


def _ratios(rows: list[tuple[dict | None, str]]) -> Iterator[str]:
    """An interval that runs off the scale ends at its edge."""
    ticks = _ticks(1.5 * max([1, *(figures["ratio"] or 0 for figures, _ in rows if figures)]))
    scale, top, bottom = _SIDE / ticks[-1], _RATIOS_AT - 12, _RATIOS_AT + _ROW * len(rows) - 8
    for tick in ticks:
        yield _line(tick * scale, top, tick * scale, bottom) + _text(tick * scale, bottom + 16, f"{tick:g}")
    yield _line(scale, top, scale, bottom, "#555")
    yield _text(_SIDE / 2, bottom + 36, "Ratio of sums, beepi / eye, with 95% interval")
    for row, (figures, colour) in enumerate(rows):
        y = _RATIOS_AT + _ROW * row
        if figures and figures["ratio_interval"]:
            low, high = (min(end * scale, _SIDE + 10) for end in figures["ratio_interval"])
            yield _line(low, y, high, y, colour)
        if figures and figures["ratio"] is not None:
            yield _dot(figures["ratio"] * scale, y, colour)


def _ticks(most: float) -> list[float]:
    power = 10 ** math.floor(math.log10(most / 5))
    step = next(power * times for times in (1, 2, 5, 10) if power * times * 5 >= most)
    return [step * index for index in range(math.ceil(most / step) + 1)]


def _text(x: float, y: float, text: str, style: str = "") -> str:
    allowed = "".join(filter(str.isprintable, text))  # XML has no way to write control characters
    return f'<text x="{x:.1f}" y="{y:.1f}" {style}>{escape(allowed)}</text>\n'


def _line(x0: float, y0: float, x1: float, y1: float, colour: str = "#ddd") -> str:
    return f'<path d="M{x0:.1f} {y0:.1f}L{x1:.1f} {y1:.1f}" stroke="{colour}" stroke-width="1.5"/>\n'


def _dot(x: float, y: float, colour: str) -> str:
    return f'<circle cx="{x:.1f}" cy="{y:.1f}" r="4" fill="{colour}" fill-opacity="0.8"/>\n'
