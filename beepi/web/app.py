"""Puts the views together."""

from pathlib import Path

from flask import Flask, render_template, request
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException

from beepi.config.file import load_config
from beepi.errors import BeepiError, UsageError
from beepi.web import aim, answer, clips, counts, health, login, safety, setups

LARGEST_REQUEST_BYTES = 100_000


def create_app(config_path: Path, password: str | None = None) -> Flask:
    app = _new_app(BEEPI_CONFIG_PATH=config_path.absolute())
    safety.protect(app, load_config(config_path).web.names, shared=bool(password))
    if password:
        login.require(app, password)
    for view in (counts, answer, health, aim, clips):
        app.register_blueprint(view.blueprint)
    return app


def create_archive_app(database: Path) -> Flask:
    """Only the counts: the other views are about a box."""
    app = _new_app(BEEPI_DATABASE=database.absolute())
    safety.protect(app, [], shared=False)
    for view in (counts, answer, setups):
        app.register_blueprint(view.blueprint)
    return app


def _new_app(**settings: Path) -> Flask:
    app = Flask(__name__)
    app.config.update(settings, MAX_CONTENT_LENGTH=LARGEST_REQUEST_BYTES)
    app.jinja_options = {"trim_blocks": True, "lstrip_blocks": True}
    app.register_error_handler(BeepiError, _explain)
    app.register_error_handler(HTTPException, _explain)
    return app


def _explain(error: Exception) -> ResponseReturnValue:
    """A page for a person; {"error": ...} for a script."""
    if isinstance(error, HTTPException):
        message, status = error.description, error.code or 500
    else:
        message, status = str(error), 400 if isinstance(error, UsageError) else 503
    if "text/html" in request.headers.get("Accept", ""):
        return render_template("error.html", message=message), status
    return {"error": message}, status
