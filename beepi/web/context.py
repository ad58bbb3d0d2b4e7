"""What a view knows of the box."""

from pathlib import Path

from flask import current_app, g

from beepi.config.file import Config, load_config


def config_path() -> Path:
    return current_app.config["BEEPI_CONFIG_PATH"]


def current_database() -> Path:
    return current_app.config.get("BEEPI_DATABASE") or current_config().database


def box_config() -> Config | None:
    """None where only a database is served."""
    return None if "BEEPI_DATABASE" in current_app.config else current_config()


def current_config() -> Config:
    """Read once for each request, so an edit shows at once. A bad file raises ConfigError."""
    if "config" not in g:
        g.config = load_config(config_path())
    return g.config
