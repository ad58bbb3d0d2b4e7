"""The facts of one finished run, as in report.json, and the table that compares runs."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from beepi.training.interface import Protocol

UNSORTED = (
    "warning: nothing was sorted. Every picture is where beepi harvest put it, so the model learnt only "
    "beepi's own answers. Move the wrong ones, and train again with another --out."
)


@dataclass(frozen=True, kw_only=True)
class Report:
    method: str
    data: str
    origin: str
    simulated: bool
    protocol: Protocol
    seed: int
    input: dict[str, Any]
    classes: list[str]
    examples: dict[str, int]
    validation_accuracy: float
    validation_accuracy_before: float | None
    """Of the model that training started from."""
    confusion: list[list[int]]
    """Rows are true classes, and columns are the model's answers."""
    model_bytes: int
    parameters: int
    operations: int
    seconds: float
    cpu_seconds: float
    """Both leave out loading the data, and whatever came from the cache or an interrupted run."""
    details: dict[str, Any]
    harvest: dict[str, Any] | None = None
    """What `Harvest.effect` found, where the data is a harvest."""

    def to_json(self) -> str:
        return json.dumps(asdict(self), indent=2, default=lambda numpy_value: numpy_value.tolist())

    @property
    def summary(self) -> str:
        kind = "simulated" if self.simulated else "held-out" if self.protocol == "honest" else "validation"
        text = f"accuracy on {self.examples['validation']} {kind} crops: {self.validation_accuracy:.1%}"
        if self.validation_accuracy_before is not None:
            text += f" after, {self.validation_accuracy_before:.1%} before"
        if self.simulated:
            return f"{text} (not accuracy on bees)"
        return text if self.protocol == "honest" else f"{text} (optimistic: the model was chosen on them)"

    @property
    def harvest_lines(self) -> list[str]:
        return effect_lines(self.harvest) if self.harvest else []


def effect_lines(effect: dict[str, Any]) -> list[str]:
    clips, gone = effect["clips"], effect["gone"]
    lines = []
    if clips:
        models = f"with {effect['model_before']} and with this model"
        lines.append(f"motions in up to {effect['seconds']} s of each clip, {models}:")
    counted = [clip for clip in clips if None not in (clip["before"], clip["after"])]
    for clip in clips:
        outcome = _change([clip]) if clip in counted else f"not counted: {clip['reason']}"
        lines.append(f"  {clip['clip']}: {outcome}")
    if len(counted) > 1:
        lines.append(f"  in all: {_change(counted)}")
    if gone:
        more = f" and {len(gone) - 1} more" if gone[1:] else ""
        lines.append(f"not counted, as no longer there: {gone[0]}{more}")
    if not clips and not gone:
        lines.append("no clips were counted: the harvest has no note of them")
    return [*lines, UNSORTED] if effect["unsorted"] else lines


def _change(clips: list[dict[str, Any]]) -> str:
    before, after = (sum(clip[when] for clip in clips) for when in ("before", "after"))
    return f"{before} before, {after} after" + (f" ({after / before - 1:+.0%})" if before else "")


def comparison(reports: Sequence[Report]) -> list[list[str]]:
    """The first row names the columns."""
    accuracy = "Accuracy (simulated)" if reports[0].simulated else "Accuracy"
    header = ["Method", "Protocol", "Input", accuracy, "Size, MB", "Parameters", "Operations", "CPU, s"]
    return [header, *map(_row, reports)]


def markdown(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    ruled = [rows[0], ["-" * width for width in widths], *rows[1:]]
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in ruled)


def _row(report: Report) -> list[str]:
    return [
        report.method,
        report.protocol,
        f"{report.input['layout']} {report.input['size']}",
        f"{report.validation_accuracy:.2%}",
        f"{report.model_bytes / 1e6:.3f}",
        f"{report.parameters:,}",
        f"{report.operations:,}",
        f"{report.cpu_seconds:.0f}",
    ]
