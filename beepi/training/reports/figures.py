"""The pictures in a report, as PNG."""

import io
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from beepi.training.reports.report import Report

LEAST_LABELLED_SHARE = 0.025
MOST_NUMBERED_CLASSES = 20
LONGEST_LABEL = 24


def curves(reports: Sequence[Report]) -> bytes:
    figure = Figure((8, 4.5), layout="constrained")
    axes = figure.subplots()
    methods = list(dict.fromkeys(report.method for report in reports))
    for report in reports:
        curve = 100 * np.asarray(report.details["curve"])
        axes.plot(
            np.arange(1, len(curve) + 1),
            curve,
            "-" if report.protocol == "honest" else "--",
            color=f"C{methods.index(report.method)}",
            marker="o",
            markevery=[min(report.details.get("trees", len(curve)), len(curve)) - 1],
            label=f"{report.method}, {report.protocol}",
        )
    simulated = " (simulated crops)" if reports[0].simulated else ""
    axes.set(
        xlabel="trees; a dot marks the forest that was kept",
        ylabel=f"accuracy on the selection split{simulated}",
    )
    axes.set_xlim(left=0)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.yaxis.set_major_formatter(PercentFormatter())
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right upper", frameon=False)
    return _png(figure)


def confusion_matrix(report: Report) -> bytes:
    counts = np.array(report.confusion)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    side = min(2.6 + 0.4 * len(counts), 16)
    figure = Figure((side, side), layout="constrained")
    axes = figure.subplots()
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    names = [name[:LONGEST_LABEL].encode(errors="replace").decode() for name in report.classes]
    # A dollar sign in a folder's name is no formula.
    axes.set_xticks(
        range(len(names)), names, rotation=45, ha="right", rotation_mode="anchor", parse_math=False
    )
    axes.set_yticks(range(len(names)), names, parse_math=False)
    axes.set(xlabel="answer", ylabel="true class")
    if len(counts) <= MOST_NUMBERED_CLASSES:
        for (row, column), count in np.ndenumerate(counts):
            colour = "white" if shares[row, column] > 0.55 else "black"
            axes.text(column, row, str(count), ha="center", va="center", color=colour, fontsize=9)
    return _png(figure)


def accuracy_against_calls(details: dict[str, Any]) -> bytes:
    figure = Figure((8, 4.5), layout="constrained")
    axes = figure.subplots()
    fixed = [(len(row["members"]), row["accuracy"]) for row in details["fixed_subsets"]]
    axes.plot(*zip(*fixed, strict=True), "_", color="grey", markersize=16, label="fixed subsets, stacked")
    for stops, style, label in ((False, "o-", "agent"), (True, "*", "agent that may stop")):
        if rows := [row for row in details["accuracy_by_calls"] if row["calls"].isdigit() != stops]:
            points = [row["mean_calls"] for row in rows], [row["accuracy"] for row in rows]
            axes.plot(*points, style, markersize=12 if stops else 6, label=label)
    axes.set(xlabel="calls per crop", ylabel="accuracy on the validation split")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    return _png(figure)


def decision_paths(details: dict[str, Any]) -> bytes:
    """A tree from left to right: a box is a call, and its height is the share of crops that come that way."""
    colours = {member["name"]: f"C{number}" for number, member in enumerate(details["members"])}
    shares: Counter[tuple[str, ...]] = Counter()
    for path in details["paths"]:
        for depth in range(len(path["calls"])):
            shares[tuple(path["calls"][: depth + 1])] += path["share"]
    figure = Figure((8, 5.5), layout="constrained")
    axes = figure.subplots()

    def draw(before: tuple[str, ...], top: float) -> None:
        for calls, share in shares.most_common():
            if calls[:-1] != before:
                continue
            axes.bar(len(calls), share, 1, top, color=colours[calls[-1]], alpha=0.55, edgecolor="white")
            if share >= LEAST_LABELLED_SHARE:
                text = f"{calls[-1][:LONGEST_LABEL]}: {share:.0%}"
                axes.text(len(calls), top + share / 2, text, ha="center", va="center", parse_math=False)
            draw(calls, top)
            top += share

    draw((), 0)
    axes.set(xlabel="call; where a column is empty, the agent has stopped", ylabel="crops", ylim=(1, 0))
    axes.set_xticks(range(1, max(map(len, shares)) + 1))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    return _png(figure)


def _png(figure: Figure) -> bytes:
    stream = io.BytesIO()
    figure.savefig(stream, format="png", dpi=100)
    return stream.getvalue()
