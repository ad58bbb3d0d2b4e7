"""The password: asked once for each browser, and slow to guess."""

import hashlib
import math
import secrets
import threading
import time
from urllib.parse import urlsplit

from flask import Flask, abort, redirect, render_template, request, session
from flask.typing import ResponseReturnValue

_FREE_TRIES, _LONGEST_WAIT_SECONDS, _MOST_ADDRESSES = 5, 60, 100
_VIEWS = "/", "/health", "/aim", "/clips"


class Guesses:
    """Each try after the first few doubles an address's wait. Nothing sleeps, so no thread is tied up."""

    def __init__(self) -> None:
        self._tries: dict[str | None, tuple[int, float]] = {}
        self._lock = threading.Lock()

    def admit(self, address: str | None, now: float) -> int:
        """Counts a try and returns 0, or returns the seconds to wait."""
        with self._lock:
            if address not in self._tries and len(self._tries) >= _MOST_ADDRESSES:
                address = None  # changing address buys no more tries
            tries, not_before = self._tries.get(address, (0, now))
            if now < not_before:
                return math.ceil(not_before - now)
            wait = min(2 ** (tries + 1 - _FREE_TRIES), _LONGEST_WAIT_SECONDS)
            self._tries[address] = min(tries + 1, 20), now + (wait if wait >= 1 else 0)
            return 0

    def forgive(self, address: str | None) -> None:
        with self._lock:
            self._tries.pop(address, None)


def require(app: Flask, password: str) -> None:
    guesses, expected = Guesses(), _digest(password)

    @app.before_request
    def check() -> ResponseReturnValue | None:
        if session.get("admitted") or request.endpoint in ("login", "logout", "static"):
            return None
        if request.method == "GET" and "text/html" in request.headers.get("Accept", ""):
            return render_template("login.html"), 401
        abort(401, "Reload the page, and give its password.")

    @app.route("/login", methods=["GET", "POST"])
    def login() -> ResponseReturnValue:
        if request.method != "POST":
            return redirect("/")
        if wait := guesses.admit(request.remote_addr, time.monotonic()):
            return render_template("login.html", problem=f"Too many tries. Wait {wait} s."), 429
        if not secrets.compare_digest(_digest(request.form.get("password", "")), expected):
            return render_template("login.html", problem="That is not the password."), 401
        guesses.forgive(request.remote_addr)
        session.clear()
        session.permanent = session["admitted"] = True
        return redirect(_own_place(request.form.get("next", "")), 303)

    @app.post("/logout")
    def logout() -> ResponseReturnValue:
        session.clear()
        return redirect("/", 303)


def _own_place(wanted: str) -> str:
    """One of the views with its query, and never another site."""
    is_view = wanted.partition("?")[0] in _VIEWS
    return urlsplit(wanted).geturl() if is_view else "/"  # without line breaks, or a bare "?"


def _digest(password: str) -> bytes:
    return hashlib.sha256(password.encode()).digest()
