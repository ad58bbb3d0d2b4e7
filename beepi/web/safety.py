"""Keeps other sites from reading the page, posting to it, or running script in it."""

import ipaddress
import secrets
import socket
from collections.abc import Iterable
from urllib.parse import urlsplit

from flask import Flask, Response, abort, redirect, request, session
from flask.typing import ResponseReturnValue

_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob: data:; object-src 'none'; "
    "base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def own_names(further: Iterable[str]) -> list[str]:
    box = socket.gethostname().partition(".")[0]
    return [name.lower() for name in ["localhost", box, f"{box}.local", *further]]


def protect(app: Flask, names: Iterable[str], shared: bool) -> None:
    """Only a `shared` page, which has a password, answers to other names than localhost."""
    known = own_names(names) if shared else ["localhost"]
    app.secret_key = secrets.token_bytes(32)
    app.config.update(SESSION_COOKIE_NAME="beepi", SESSION_COOKIE_SAMESITE="Lax")
    app.jinja_env.globals["csrf_token"] = csrf_token

    @app.before_request
    def check_host() -> None:
        # A site can point its own name at this box, but cannot be an address or one of the box's names.
        name = _host_name(request.host)
        if name not in known and not _is_address(name):
            abort(400, "The page does not answer to this name. Use the box's address, or see web.names.")

    @app.before_request
    def insist_on_tls() -> ResponseReturnValue | None:
        if request.is_secure or not app.config["SESSION_COOKIE_SECURE"]:
            return None
        # Not for good, since loopback may have this address next. Without a port, plain HTTP came to 80.
        port = urlsplit(request.host_url).port
        place = request.url.removeprefix(request.host_url)
        return redirect(f"https://{request.host}{'' if port else ':80'}/{place}")

    app.before_request(_check_origin)
    app.after_request(_add_headers)


def csrf_token() -> str:
    """A POST carries it, as the header X-CSRF-Token or the form field csrf_token."""
    return session.setdefault("csrf", secrets.token_urlsafe())


def _check_origin() -> None:
    if request.method in ("GET", "HEAD", "OPTIONS"):
        return
    # Cookies are shared among a host's ports, so the token alone would trust a neighbouring server.
    origin = request.headers.get("Origin")
    if origin and origin.partition("://")[2].lower() != request.headers.get("Host", "").lower():
        abort(403, "Another site cannot post to this page.")
    if origin and request.endpoint in ("login", "logout"):
        return  # a restart voids the token, and these forms must outlast it
    given = request.headers.get("X-CSRF-Token") or request.form.get("csrf_token", "")
    if not secrets.compare_digest(given.encode(), csrf_token().encode()):
        abort(403, "This page has expired. Reload it and try again.")


def _add_headers(response: Response) -> Response:
    response.headers.update(_HEADERS)
    response.headers.setdefault("Cache-Control", "no-store")
    return response


def _host_name(host: str) -> str:
    try:
        return (urlsplit(f"//{host}").hostname or "").removesuffix(".")
    except ValueError:
        return ""


def _is_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True
