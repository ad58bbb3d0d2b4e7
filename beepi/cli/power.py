"""`beepi power`."""

import json
import time
from pathlib import Path
from typing import Any

import click

from beepi.cli.exits import complain, printable
from beepi.cli.options import DEFAULT_CONFIG, PATH, use_one_thread
from beepi.cli.reports import new_table, print_table
from beepi.errors import OutputError


@click.command()
@click.option(
    "--config", metavar="FILE", type=PATH, help=f"A TOML file.  [default: {DEFAULT_CONFIG}, if any]"
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def power(config: Path | None, as_json: bool) -> None:
    """Show where a day's energy goes, and what the budget buys.

    Example: beepi power --config beepi.toml
    """
    use_one_thread()
    from beepi.config.camera import SIMULATED
    from beepi.config.file import Config, load_config
    from beepi.power.manager import STATE_KEY, PowerManager
    from beepi.power.report import power_report
    from beepi.records.reading import read_only, recall
    from beepi.service.counting import Counting
    from beepi.service.orders import capture_settings
    from beepi.service.workload import workload_of

    if config or DEFAULT_CONFIG.exists():
        settings = load_config(config or DEFAULT_CONFIG)
    else:
        settings = Config.model_validate({"camera": {"source": SIMULATED}})
    try:
        with read_only(settings.database) as connection:
            saved = recall(connection, STATE_KEY)
    except OutputError as error:
        complain(f"{error}; measuring afresh")
        saved = None
    manager = PowerManager(settings.power, workload_of(settings), Counting(capture_settings(settings)), saved)
    report = power_report(manager, time.time())
    if as_json:
        print(json.dumps(report))
    else:
        _print_report(report)


def _print_report(report: dict[str, Any]) -> None:
    board, plan, captures = report["board"], report["plan"], report["captures_measured"]
    traffic = "the latest captures" if captures else "a simulated hive, until the first capture"
    cpu = ", ".join(
        f"{model} {seconds:.2f} s" for model, seconds in report["cpu_seconds_per_capture"].items()
    )
    split = ", ".join(
        f"{part} {plan[f'{part}_wh']:.2f} ({plan[f'{part}_wh'] / plan['wh']:.2%})"
        for part in ("idle", "camera", "analysis")
    )
    lines = {
        "Board": f"{board['name']} ({report['board_from']}), "
        f"{board['idle_watts']:.2f} W idle ({report['watts_from']})",
        "Traffic": f"{report['crops_per_capture']:,} crops a capture, from {traffic}",
        "CPU": f"{cpu} a capture",
        "Plan": f"{plan['name']} ({report['reason']})",
        "Wh a day": f"{plan['wh']:.2f}: {split}",
    }
    for label, text in lines.items():
        print(f"{label:10}{printable(text)}")
    print()

    table = new_table(["", "Rung"], ["Idle", "Camera", "Analysis", "Wh a day"])
    for rung in report["rungs"]:
        figures = (f"{rung[key]:.3f}" for key in ("idle_wh", "camera_wh", "analysis_wh", "wh"))
        table.add_row(">" if rung == plan else "", printable(rung["name"]), *figures)
    print_table(table)
    _print_list("Skipped:", [f"{name}: {why}" for name, why in report["skipped"].items()])

    if report["budget_met"]:
        print(f"\n{report['budget_wh_per_day']:g} Wh a day buys {printable(report['budget_buys'])}.")
    elif report["remedies"]:
        print(f"\nThe budget of {report['budget_wh_per_day']:g} Wh a day cannot be met.", end=" ")
        print("Counting goes on at the lowest rung.")
        _print_list("Any one of these would do:", report["remedies"])
    _print_list("To save real energy at the same interval:", report["savings"])
    for fault in report["faults"]:
        complain(fault)


def _print_list(heading: str, items: list[str]) -> None:
    if items:
        print(f"\n{heading}", *(f"  - {printable(item)}" for item in items), sep="\n")
