"""Several training runs on one data set, and the report that compares them."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from beepi.errors import DataError, UsageError
from beepi.training.datasets.source import DataSource
from beepi.training.interface import TrainingSettings
from beepi.training.methods import FINE_TUNING, IMITATING, METHODS, check_method
from beepi.training.reports.page import page
from beepi.training.reports.report import Report, comparison, markdown
from beepi.training.run import prepare_run, run_method
from beepi.training.run_folder import save

PAGE_FILE = "comparison.html"
TRIAL = {"crops": 1000, "episodes": 50, "epochs": 4, "minutes": 0.2}
"""Small enough for every method to finish on simulated crops in a few minutes."""

log = logging.getLogger(__name__)


def compare_methods(
    names: Sequence[str], protocols: Sequence[str], options: dict[str, Any], out: Path
) -> str:
    """Each run gets a folder under `out`. Returns a summary for the user."""
    for name in names:
        check_method(name)
    if "data" not in options:
        log.info("No data was named: this is a short trial on simulated crops. To train on bees, set DATA.")
        options = TRIAL | options
    options = {"cache": out / "cache"} | options
    source = DataSource(TrainingSettings(**options))
    runs = [
        (
            name,
            _settings(name, protocol, options),
            out / (name if protocol == "honest" else f"{name}@{protocol}"),
        )
        for name in dict.fromkeys(names or METHODS)
        for protocol in protocols
    ]
    for run in runs:
        prepare_run(*run, source)
    reports: list[Report] = []
    for number, (name, settings, folder) in enumerate(runs, 1):
        log.info("\n[%d of %d] %s, %s protocol", number, len(runs), name, settings.protocol)
        try:
            reports.append(run_method(name, settings, folder, source))
            log.info("%s", reports[-1].summary)
        except (DataError, UsageError) as error:
            if names or not reports:  # it was asked for, or the fault is the data's
                raise
            log.warning("%s is left out: %s", name, error)
    save(out / PAGE_FILE, page(reports))
    return f"\n{markdown(comparison(reports))}\n\n{reports[0].origin}\nreport: {out / PAGE_FILE}"


def _settings(name: str, protocol: str, options: dict[str, Any]) -> TrainingSettings:
    only_for = {"start_from": FINE_TUNING, "imitate": IMITATING}
    own: dict[str, Any] = {key: None for key, method in only_for.items() if method != name}
    own["protocol"] = protocol
    return TrainingSettings(**options | own)
