"""Listens: on loopback, or elsewhere with a password and TLS."""

import asyncio
import ipaddress
import signal
import socket
import ssl
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from flask import Flask

from beepi.config.file import load_config
from beepi.config.passwords import find_password
from beepi.config.web import WebSection
from beepi.errors import BeepiError, ConfigError
from beepi.records.reading import check_has_counts
from beepi.system.files import os_errors
from beepi.web.app import create_app, create_archive_app
from beepi.web.certificate import tls_context
from beepi.web.connections import serve_forever


@dataclass(frozen=True)
class Server:
    app: Flask
    listener: socket.socket
    tls: ssl.SSLContext | None

    @property
    def address(self) -> str:
        host, port = self.listener.getsockname()[:2]
        if ipaddress.ip_address(host).is_unspecified:
            host = f"{socket.gethostname().partition('.')[0]}.local"
        return f"{'https' if self.tls else 'http'}://{f'[{host}]' if ':' in host else host}:{port}/"

    def run(self) -> None:
        """Until SIGINT or SIGTERM."""
        with suppress(asyncio.CancelledError):
            asyncio.run(self._serve())

    async def _serve(self) -> None:
        serving = asyncio.create_task(serve_forever(self.app, self.listener, self.tls))
        # Through the loop: an exception raised wherever the signal finds it can be swallowed there.
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, serving.cancel)
        await serving


def open_server(config_path: Path, host: str | None = None, port: int | None = None) -> Server:
    """Bound, but not yet answering. Port 0 picks a free one."""
    settings = load_config(config_path).web
    host, port = host or settings.host, settings.port if port is None else port
    password = find_password("web", settings.password_file)
    try:
        address = ipaddress.ip_address("127.0.0.1" if host == "localhost" else host)
    except ValueError:
        raise ConfigError("the page's host must be an IP address, such as 0.0.0.0") from None
    if not password and not address.is_loopback:
        raise ConfigError(f"the page needs a password to listen on {host}; set web.password_file")
    tls = tls_context(settings, config_path) if settings.certificate_file or not address.is_loopback else None
    return _listen(create_app(config_path, password), address, port, tls)


def open_archive_server(database: Path, port: int | None = None) -> Server:
    check_has_counts(database)
    usual = WebSection()
    address = ipaddress.ip_address(usual.host)
    return _listen(create_archive_app(database), address, usual.port if port is None else port)


def _listen(
    app: Flask,
    address: ipaddress.IPv4Address | ipaddress.IPv6Address,
    port: int,
    tls: ssl.SSLContext | None = None,
) -> Server:
    host = str(address)
    with os_errors(f"cannot listen on {host}, port {port}", BeepiError):
        listener = socket.create_server(
            (host, port),
            family=socket.AF_INET6 if address.version == 6 else socket.AF_INET,
            dualstack_ipv6=host == "::",
        )
    app.config["SESSION_COOKIE_NAME"] += f"-{listener.getsockname()[1]}"  # ports share their cookies
    app.config["SESSION_COOKIE_SECURE"] = tls is not None
    return Server(app, listener, tls)
