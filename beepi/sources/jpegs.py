"""Cuts an MJPEG stream into pictures."""

import re
from collections.abc import Iterator

_START, _END = b"\xff\xd8", b"\xff\xd9"
_MARKER = re.compile(rb"\xff[\xc0-\xcf\xd8-\xfe]")  # not those that occur within a scan
_LARGEST = 16 << 20


class JpegSplitter:
    """Goes by JPEG's own markers, since cheap cameras misstate or omit multipart's boundaries and lengths.

    So a picture is also given with its last byte, and not when the next one starts. One that is cut short is
    left out.
    """

    def __init__(self) -> None:
        self._held = bytearray()
        self._at = 0  # where to look for the next marker
        self._started = False

    def feed(self, data: bytes) -> Iterator[bytes]:
        held = self._held
        held += data
        while marker := _MARKER.search(held, self._at):
            start, end = marker.span()
            if marker[0] == _START:
                del held[:start]
                self._at, self._started = len(_START), True
            elif not self._started:
                self._at = end
            elif marker[0] == _END:
                yield bytes(held[:end])
                self._at, self._started = end, False
            elif end + 2 <= len(held):  # a segment is skipped whole: it may hold a thumbnail
                self._at = end + int.from_bytes(held[end : end + 2])
            else:
                self._at = start
                return
        self._at = max(self._at, len(held) - 1)
        if not self._started or len(held) > _LARGEST:
            del held[:-1]  # it may be half a marker
            self._at, self._started = 0, False
