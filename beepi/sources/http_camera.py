"""A camera that sends MJPEG over HTTP.

FFmpeg's own client would follow redirects and proxy variables, and reads only when the counter is ready.
"""

import io
import math
import os
import socket
import string
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from fractions import Fraction
from http.client import HTTPConnection, HTTPException, HTTPResponse
from itertools import chain, islice
from urllib.parse import quote, urljoin

import av

from beepi.errors import SourceError
from beepi.sources.addresses import parse_address
from beepi.sources.arrivals import Backlog, Picture, as_taken
from beepi.sources.av_camera import Feed, packet_of
from beepi.sources.http_login import authorization
from beepi.sources.jpegs import JpegSplitter
from beepi.sources.network import REFUSED_LOGIN, NetworkCamera
from beepi.sources.video_file import GUESSED_FPS

_MOST_REQUESTS = 6
# A measured rate near one of these is taken for it, as with a header's, so that jitter moves no frame's time.
_USUAL_RATES = (*range(1, 31), 50, 60)
_TICK = Fraction(1, 1_000_000)
_WRONG_ADDRESS = (
    "the address gives {}; use that of the MJPEG stream, such as http://HOST:81/stream on an ESP32"
)


class HttpCamera(NetworkCamera):
    def _connect(self, stack: ExitStack) -> Feed:
        try:
            connection, response = self._request(stack)
        except (HTTPException, ValueError):
            raise SourceError("its answer is not HTTP; check the scheme and the port") from None
        kind = response.headers.get_content_type()
        if not (kind.startswith("multipart/") or kind.endswith(("jpeg", "jpg", "octet-stream"))):
            raise SourceError(_WRONG_ADDRESS.format("a web page" if "html" in kind else "no MJPEG"))
        pictures = stack.enter_context(closing(Backlog(as_taken(self._arrivals(response)))))
        stack.callback(_hang_up, connection)  # first, since it ends the backlog's wait for a picture
        opening = list(islice(pictures, 2))
        if len(opening) < 2:
            raise SourceError(_WRONG_ADDRESS.format("one still picture" if opening else "no MJPEG"))
        video = stack.enter_context(av.open(io.BytesIO(opening[0].jpeg), "r", "mjpeg")).streams.video[0]
        packets = (_packet(picture, video) for picture in chain(opening, pictures))
        return Feed(video, packets, [self.fps or GUESSED_FPS, *_USUAL_RATES], math.inf)

    def _request(self, stack: ExitStack) -> tuple[socket.socket, HTTPResponse]:
        """Each request goes to the configured host and port, whatever the answers say."""
        target, headers = self.address.target, dict[str, str]()
        for _ in range(_MOST_REQUESTS):
            target = quote("/" + target.partition("#")[0].removeprefix("/"), string.punctuation)
            with ExitStack() as attempt:
                client = attempt.enter_context(closing(HTTPConnection(*self.address.endpoint)))
                client.sock = self._socket()
                client.default_port = 443 if self.address.uses_tls else 80  # left out of the Host header
                # To hang up with: http.client closes its own socket early, while the response reads on.
                handle = attempt.enter_context(socket.socket(fileno=os.dup(client.sock.fileno())))
                client.request("GET", target, headers={"User-Agent": "beepi", **headers})
                response = attempt.enter_context(client.getresponse())
                if response.status == 200:
                    stack.push(attempt.pop_all())
                    return handle, response
            if response.status == 401:
                headers = {"Authorization": self._login(response, target, tried=bool(headers))}
            elif response.status // 100 == 3:
                target, headers = self._redirected(target, response.getheader("Location", "")), {}
            else:
                raise SourceError(f"it answered with HTTP status {response.status}")
        raise SourceError("it redirects in a circle")

    def _login(self, response: HTTPResponse, target: str, tried: bool) -> str:
        if not self.address.login:
            raise SourceError("it asks for a login (401); put USER:PASSWORD@ before the host")
        if tried:  # only once, since cameras lock an account after a few failures
            raise SourceError(REFUSED_LOGIN)
        return authorization(response.getheader("WWW-Authenticate", ""), self.address.login, target)

    def _redirected(self, target: str, location: str) -> str:
        here = self.address
        there = parse_address(urljoin(f"{here.scheme}://{here.place}{target}", location))
        if not there or (there.scheme, there.endpoint) != (here.scheme, here.endpoint):
            raise SourceError(
                "it redirects to another host, port or scheme; put that address in camera.source"
            )
        return there.target

    def _arrivals(self, response: HTTPResponse) -> Iterator[Picture]:
        splitter, latest = JpegSplitter(), time.monotonic()
        with suppress(HTTPException):  # cut off within a chunk
            while data := response.read1(1 << 18):
                now = time.monotonic()
                for jpeg in splitter.feed(data):
                    latest = now
                    yield Picture(now, jpeg)
                if now - latest > self.timeout:
                    raise SourceError(f"no picture for {self.timeout:g} s")


def _packet(picture: Picture, video: av.VideoStream) -> av.Packet:
    packet = packet_of(picture.jpeg, video)
    packet.pts, packet.time_base = round(picture.time / _TICK), _TICK
    return packet


def _hang_up(connection: socket.socket) -> None:
    with suppress(OSError):  # the camera already has
        connection.shutdown(socket.SHUT_RDWR)
