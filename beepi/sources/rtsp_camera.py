"""An RTSP camera, through FFmpeg."""

import select
import socket
import ssl
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace

import av

from beepi.errors import SourceError
from beepi.sources.av_camera import Feed
from beepi.sources.network import REFUSED_LOGIN, NetworkCamera
from beepi.sources.planes import ANY_TAGS

_LOOPBACK = "127.0.0.1"
# Over TCP, a weak network or a busy counter delays frames and does not tear them.
_OPTIONS = {"rtsp_transport": "tcp", "allowed_media_types": "video"}


class RtspCamera(NetworkCamera):
    def _connect(self, stack: ExitStack) -> Feed:
        # FFmpeg follows a redirect by itself, which must never get round the check of a certificate.
        address, options = self.address, _OPTIONS | {"protocol_whitelist": "tcp,rtsp"}
        if address.uses_tls:
            port = stack.enter_context(_relayed(self._socket()))
            address = replace(address, scheme="rtsp", host=_LOOPBACK, port=str(port))
            options["protocol_whitelist"] = "tcp"
        try:
            container = av.open(
                address.url, format="rtsp", container_options=options, timeout=self.timeout, **ANY_TAGS
            )
        except av.error.HTTPUnauthorizedError:
            raise SourceError(REFUSED_LOGIN) from None
        return self._demuxed(stack, container)


@contextmanager
def _relayed(camera: socket.socket) -> Iterator[int]:
    """A port on loopback, whose first caller is joined to the camera.

    FFmpeg's own TLS checks either nothing, or also a name and dates that a camera's certificate seldom has
    right. This way it uses the very connection whose certificate was accepted.
    """
    with camera, socket.create_server((_LOOPBACK, 0)) as listener:
        done = threading.Event()
        relay = threading.Thread(target=_relay, args=(listener, camera, done), name="tls", daemon=True)
        relay.start()
        try:
            yield listener.getsockname()[1]
        finally:
            done.set()
            relay.join()


def _relay(listener: socket.socket, camera: socket.socket, done: threading.Event) -> None:
    def readable(*sockets: socket.socket) -> list[socket.socket]:
        while not (ready := select.select(sockets, [], [], 0.05)[0]):
            if done.is_set():
                raise ConnectionAbortedError
        return ready

    with suppress(OSError), readable(listener)[0].accept()[0] as player:  # FFmpeg reports the closing
        camera.setblocking(False)  # what arrives may be for TLS alone; requests are too small to wait
        while True:
            for sender in readable(player, camera):
                with suppress(ssl.SSLWantReadError):
                    if not (data := sender.recv(1 << 16)):
                        return
                    (player if sender is camera else camera).sendall(data)
