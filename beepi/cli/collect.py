"""`beepi collect`."""

import signal
import sys
from contextlib import closing, suppress
from pathlib import Path

import click

from beepi.cli.options import CONFIG
from beepi.errors import ConfigError


@click.command()
@CONFIG
def collect(config: Path) -> None:
    """Gather many boxes' records from a broker into one database.

    The file needs data_dir and an [mqtt] section. `beepi serve` shows the result from the same file.

    Example: beepi collect --config fleet.toml
    """
    with suppress(KeyboardInterrupt):
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, signal.default_int_handler)
        sys.modules.update(numpy=None, pandas=None)  # type: ignore[call-overload]  # or sqlite-utils loads them
        import logging

        from beepi.config.file import load_config
        from beepi.mqtt.collector import Collector
        from beepi.service.alerting import Alerting
        from beepi.service.locks import COLLECTOR
        from beepi.system.locks import FolderLock

        settings = load_config(config)
        if not settings.mqtt:
            raise ConfigError(f"{config}: collecting needs an [mqtt] section that names the broker")
        if settings.mqtt.format != "record":
            raise ConfigError(f'{config}: mqtt.format: only "record" messages can be collected')
        logging.basicConfig(level=logging.INFO, format="%(levelname)s %(message)s")
        with (
            closing(FolderLock(settings.data_dir, COLLECTOR)),
            closing(Alerting(settings, collects=True)) as alerting,
            Collector(settings.database, settings.mqtt, alerting.broker_is_back) as collector,
        ):
            collector.run()
