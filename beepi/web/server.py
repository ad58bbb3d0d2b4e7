"""Listens: on loopback, or elsewhere with a password."""

import ipaddress
import logging
import socket
from pathlib import Path

from flask import Flask
from waitress.server import BaseWSGIServer, create_server

from beepi.config.file import load_config
from beepi.config.passwords import find_password
from beepi.config.web import WebSection
from beepi.errors import BeepiError, ConfigError
from beepi.records.reading import check_has_counts
from beepi.system.files import os_errors
from beepi.web.app import LARGEST_REQUEST_BYTES, create_app, create_archive_app

_BUFFER_BYTES = 500_000  # a slow download waits, instead of spilling onto the memory card


def open_server(config_path: Path, host: str | None = None, port: int | None = None) -> BaseWSGIServer:
    """Bound, but not yet answering. Port 0 picks a free one."""
    settings = load_config(config_path).web
    host, port = host or settings.host, settings.port if port is None else port
    password = find_password("web", settings.password_file)
    try:
        address = ipaddress.ip_address("127.0.0.1" if host == "localhost" else host)
    except ValueError:
        raise ConfigError(f"the page's host must be an IP address, such as 0.0.0.0, not {host!r}") from None
    if not password and not address.is_loopback:
        raise ConfigError(f"the page needs a password to listen on {host}; set web.password_file")
    return _listen(create_app(config_path, password), address, port)


def open_archive_server(database: Path, port: int | None = None) -> BaseWSGIServer:
    check_has_counts(database)
    usual = WebSection()
    address = ipaddress.ip_address(usual.host)
    return _listen(create_archive_app(database), address, usual.port if port is None else port)


def _listen(app: Flask, address: ipaddress.IPv4Address | ipaddress.IPv6Address, port: int) -> BaseWSGIServer:
    host = str(address)
    with os_errors(f"cannot listen on {host}, port {port}", BeepiError):
        listener = socket.create_server(
            (host, port),
            family=socket.AF_INET6 if address.version == 6 else socket.AF_INET,
            dualstack_ipv6=host == "::",
        )
    app.config["SESSION_COOKIE_NAME"] += f"-{listener.getsockname()[1]}"  # ports share their cookies
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    return create_server(
        app,
        sockets=[listener],
        threads=6,
        max_request_body_size=LARGEST_REQUEST_BYTES,
        outbuf_high_watermark=_BUFFER_BYTES,
    )


def address_of(server: BaseWSGIServer) -> str:
    host = server.effective_host
    if ipaddress.ip_address(host).is_unspecified:
        host = f"{socket.gethostname().partition('.')[0]}.local"
    return f"http://{f'[{host}]' if ':' in host else host}:{server.effective_port}/"
