"""The readable report on one run or several: one HTML file with its pictures inside."""

import base64
from collections.abc import Sequence
from typing import Any

import jinja2

from beepi.training.reports import figures
from beepi.training.reports.report import Report, comparison

LONGEST_LIST = 24

Rows = list[list[str]]


def page(reports: Sequence[Report]) -> bytes:
    """The reports are of one data set."""
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("beepi.training.reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(base64=lambda png: base64.b64encode(png).decode(), detail_tables=_detail_tables)
    html = templates.get_template("report.html").render(
        reports=reports,
        protocols={report.protocol for report in reports},
        comparison=comparison(reports),
        forests=[report for report in reports if len(report.details.get("curve", ()))],
        figures=figures,
        longest_list=LONGEST_LIST,
    )
    return html.encode(errors="replace")


def _detail_tables(details: dict[str, Any]) -> tuple[Rows, dict[str, Rows]]:
    """The plain facts, and a table of its own for each list of records, such as a grid."""
    facts, grids = [], {}
    for key, value in details.items():
        if isinstance(value, list) and value and type(value[0]) is dict:
            columns = list(dict.fromkeys(column for row in value for column in row))
            cells = [[_text(row.get(column)) for column in columns] for row in value]
            grids[_words(key)] = [list(map(_words, columns)), *cells]
        elif key != "curve":
            facts.append([_words(key), _text(value)])
    return facts, grids


def _words(key: object) -> str:
    return str(key).replace("_", " ")


def _text(value: Any) -> str:
    if isinstance(value, dict):
        return "; ".join(f"{_words(key)}: {_text(item)}" for key, item in value.items())
    if isinstance(value, list | tuple):
        more = f", ... ({len(value)} in report.json)" if len(value) > LONGEST_LIST else ""
        return ", ".join(map(_text, value[:LONGEST_LIST])) + more
    if isinstance(value, float):
        return f"{value:.5g}"
    return "" if value is None else str(value)
