"""Serves a WSGI application with Tornado, whose one loop does all the waiting for clients."""

import asyncio
import logging
import socket
import ssl
import threading
from collections.abc import Awaitable, Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import closing, contextmanager, suppress
from typing import Any

from flask import Flask
from tornado.httpserver import HTTPServer
from tornado.httputil import HTTPHeaders, HTTPServerRequest, ResponseStartLine
from tornado.iostream import IOStream
from tornado.wsgi import WSGIContainer
from werkzeug.wsgi import ClosingIterator

from beepi.web.app import LARGEST_REQUEST_BYTES

PATIENCE_SECONDS = 60
"""For a client's handshake, its headers, its body, and each piece that it is sent."""
_MOST_CONNECTIONS, _VIEWS_AT_ONCE = 100, 6
_TLS_HANDSHAKE = b"\x16"

log = logging.getLogger(__name__)


async def serve_forever(app: Flask, listener: socket.socket, tls: ssl.SSLContext | None) -> None:
    logging.getLogger("tornado.general").setLevel(logging.ERROR)  # it warns of each refused certificate
    server = _Server(
        _Streaming(app),
        max_body_size=LARGEST_REQUEST_BYTES,
        max_buffer_size=2 * LARGEST_REQUEST_BYTES,
        idle_connection_timeout=PATIENCE_SECONDS,
        body_timeout=PATIENCE_SECONDS,
    )
    server.tls, server.greetings = tls, set()
    listener.setblocking(False)
    server.add_socket(listener)
    try:
        await asyncio.Event().wait()
    finally:
        server.stop()
        server.drop_connections()


class _Server(HTTPServer):
    """Takes TLS and plain HTTP on one port, so that the application can redirect the latter."""

    tls: ssl.SSLContext | None
    greetings: set[asyncio.Task[None]]

    def handle_stream(self, stream: IOStream, address: tuple) -> None:
        if len(self.greetings) + len(self._connections) >= _MOST_CONNECTIONS:
            return stream.close()
        self.greetings.add(task := asyncio.create_task(self._greet(stream, address)))
        task.add_done_callback(self.greetings.discard)

    def drop_connections(self) -> None:
        """Tornado's own way waits for each of them, without a limit."""
        connection: Any
        for connection in list(self._connections):
            connection.stream.close()

    async def _greet(self, stream: IOStream, address: tuple) -> None:
        # The handshake takes the socket away from `stream`, so only a second handle can still end it.
        with stream.socket.dup() as handle:
            try:
                async with asyncio.timeout(PATIENCE_SECONDS):
                    if self.tls and await _first_byte(handle) == _TLS_HANDSHAKE:
                        stream = await stream.start_tls(server_side=True, ssl_options=self.tls)
            except OSError:
                with suppress(OSError):
                    handle.shutdown(socket.SHUT_RDWR)
                if stream.socket:
                    stream.close()
                return
        super().handle_stream(stream, address)


async def _first_byte(connection: socket.socket) -> bytes:
    loop, readable = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(connection, readable.set)
    try:
        await readable.wait()
    finally:
        loop.remove_reader(connection)
    return connection.recv(1, socket.MSG_PEEK)


class _Streaming(WSGIContainer):
    """Tornado's own container holds a whole answer in memory, and a table can take gigabytes.

    Each answer has one thread from start to end, as SQLite needs.
    """

    def __init__(self, app: Flask) -> None:
        super().__init__(app)  # type: ignore[arg-type]
        self._app, self._turns = app, threading.Semaphore(_VIEWS_AT_ONCE)
        self._loop = asyncio.get_running_loop()

    def __call__(self, request: HTTPServerRequest) -> None:
        threading.Thread(target=self._answer, args=[request], daemon=True).start()

    def _answer(self, request: HTTPServerRequest) -> None:
        connection: Any = request.connection
        try:
            with self._response(request) as (status, headers, body):
                self._in_loop(connection.write_headers, status, headers)
                for piece in filter(None, body):
                    self._in_loop(connection.write, piece)
            self._in_loop(connection.finish)
        except Exception as error:
            if not isinstance(error, OSError | CancelledError):  # those say that the client has left
                log.exception("an answer broke off")
            with suppress(RuntimeError):  # the loop has ended
                self._loop.call_soon_threadsafe(connection.close)

    @contextmanager
    def _response(
        self, request: HTTPServerRequest
    ) -> Iterator[tuple[ResponseStartLine, HTTPHeaders, Iterable[bytes]]]:
        started: list[Any] = []
        environ = self.environ(request) | {"wsgi.multithread": True, "CONTENT_LENGTH": str(len(request.body))}
        environ.pop("HTTP_TRANSFER_ENCODING", None)  # the body is whole by now
        with self._turns:
            body = self._app(environ, lambda *given: started.extend(given))  # type: ignore[arg-type]
        with closing(ClosingIterator(body)) as pieces:
            code, _, reason = started[0].partition(" ")
            headers = HTTPHeaders()
            for name, value in started[1]:
                headers.add(name, value)
            yield ResponseStartLine("HTTP/1.1", int(code), reason), headers, pieces

    def _in_loop(self, send: Callable[..., Awaitable[None] | None], *arguments: Any) -> None:
        """Returns once the network has taken it, so a slow client slows the answer down."""

        async def sent() -> None:
            if sending := send(*arguments):
                await asyncio.wait_for(sending, PATIENCE_SECONDS)

        asyncio.run_coroutine_threadsafe(sent(), self._loop).result()
