"""`beepi doctor`."""

import json
import sys
from pathlib import Path

import click

from beepi.cli.exits import SOME_INPUT_FAILED, printable
from beepi.cli.options import CONFIG, use_one_thread

_COLOURS = {"ok": "green", "FAIL": "red", "skip": "yellow"}


@click.command()
@CONFIG
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object, for a bug report.")
def doctor(config: Path, as_json: bool) -> None:
    """Check a hive's box, and say how to fix what is wrong.

    Example: sudo beepi doctor
    """
    use_one_thread()
    from beepi.tools.doctor.examination import examine
    from beepi.tools.doctor.facts import box_facts

    checks = {}
    for check, finding in examine(config):
        checks[check] = finding._asdict()
        if not as_json:
            verdict = click.style(f"{finding.verdict:6}", fg=_COLOURS[finding.verdict])
            click.echo(f"{verdict}{check:9}{printable(finding.detail)}")
            if finding.fix:
                click.echo(f"{'':6}{'fix':9}{printable(finding.fix)}")
    if as_json:
        print(json.dumps({"checks": checks, **box_facts(config)}))
    if any(finding["verdict"] == "FAIL" for finding in checks.values()):
        sys.exit(SOME_INPUT_FAILED)
