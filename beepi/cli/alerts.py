"""`beepi alerts`."""

import json
import time
from pathlib import Path

import click

from beepi.cli.exits import printable
from beepi.cli.options import PATH
from beepi.cli.run import DEFAULT_CONFIG, database_of


@click.command()
@click.option("--db", metavar="FILE", type=PATH, help="The database.")
@click.option("--config", metavar="FILE", type=PATH, help=f"Or its TOML file; else {DEFAULT_CONFIG}.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")
def alerts(db: Path | None, config: Path | None, as_json: bool) -> None:
    """List what has been wrong with each hive, its camera or its box.

    Example: beepi alerts --db counts.db
    """
    from beepi.alerts.monitor import Monitor
    from beepi.records.reading import check_has_counts, read_only
    from beepi.system.clock import local_text

    database = database_of(db, config)
    if db:  # a box that has not captured yet has no database, and no alert
        check_has_counts(database)
    with read_only(database, lengthy=True) as connection:
        found = Monitor().alerts(connection, time.time())
    for alert in found:
        if as_json:
            print(json.dumps(alert.as_dict()))
        else:
            end = f"to {local_text(alert.end)[:16]}" if alert.end else "open"
            print(f"{local_text(alert.start)[:16]} {end:19}  {alert.kind:7}", end="")
            print(printable(f"{alert.hive or 'Unnamed'}: {alert.text}"))
    if not (found or as_json):
        print("No alerts.")
