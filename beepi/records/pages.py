"""Reads rows straight from the pages of a SQLite file, which SQLite itself will not do past a bad page.

The format is at https://www.sqlite.org/fileformat2.html.
"""

import os
import struct
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, BinaryIO, NamedTuple

MAGIC = b"SQLite format 3\0"
WIPED = bytes(200)
"""No text holds this, so it shows a zeroed overflow page, which SQLite's own check can miss."""

_TABLE_INTERIOR, _TABLE_LEAF, _INDEX_INTERIOR, _INDEX_LEAF = 5, 13, 2, 10
_PAGE_SIZES = [2**power for power in range(16, 8, -1)]
_INTEGER_BYTES = {1: 1, 2: 2, 3: 3, 4: 4, 5: 6, 6: 8}
_CONSTANTS = {0: None, 8: 0, 9: 1}
_UNREADABLE = (ValueError, IndexError, struct.error)


class Row(NamedTuple):
    rowid: int
    values: list[Any]


class Gap(NamedTuple):
    """A page or a row that does not read."""

    page: int | None
    after_rowid: int


class Pages:
    def __init__(self, file: BinaryIO, log: BinaryIO | None, meanwhile: Callable[[], None]) -> None:
        self._file, self._log, self._meanwhile = file, log, meanwhile
        self._logged: dict[int, int] = {}
        self._size = self._find_page_size()
        self._count = -(-os.fstat(file.fileno()).st_size // self._size)
        if log:
            self._read_log(log)
        self._seen = bytearray(self._count + 1)
        self._free: set[int] = set()
        self._tops: list[int] = []
        self._odd: set[int] = set()
        self._survey()

    def rows(self, top: int, claim: bool = True) -> Iterator[Row | Gap]:
        """Those of the tree under a page, in rowid order. A claimed tree is no longer `loose`."""
        stack, last, visited = [top], 0, set()
        while stack:
            number = stack.pop()
            page = self._read(number)
            kind, cells = _layout(page, number)
            if number in visited or kind not in (_TABLE_INTERIOR, _TABLE_LEAF):
                self._odd.discard(number)
                yield Gap(number, last)
                continue
            visited.add(number)
            self._seen[number] |= claim
            if kind == _TABLE_INTERIOR:
                stack.extend(reversed(_children(page, number, cells)))
                continue
            for cell in cells:
                try:
                    row = self._row(page, cell)
                except _UNREADABLE:
                    yield Gap(None, last)
                else:
                    last = row.rowid
                    yield row

    def loose(self) -> list[int]:
        """The top pages of the trees that nothing has led to."""
        return [top for top in self._tops if not self._seen[top]]

    @property
    def unexplained(self) -> int:
        """How many pages do not read, though no tree that was walked has led to them."""
        return len(self._odd - self._free)

    def _survey(self) -> None:
        trees, tables, children = [], [], set()
        for number in range(1, self._count + 1):
            page = self._read(number)
            if _layout(page, number)[0]:
                trees.append(number)
            elif free := self._listed_as_free(page):
                self._free.update(free, [number])
            else:
                self._odd.add(number)
        for number in trees:
            if number in self._free:  # it can still hold rows that were deleted
                continue
            page = self._read(number)
            kind, cells = _layout(page, number)
            if kind in (_INDEX_INTERIOR, _INDEX_LEAF):
                self._explain_long_keys(page, [cell + 4 * (kind == _INDEX_INTERIOR) for cell in cells])
            else:
                tables.append(number)
            if kind == _TABLE_INTERIOR:
                children.update(_children(page, number, cells))
        self._tops = [number for number in tables if number not in children]

    def _explain_long_keys(self, page: bytes, cells: list[int]) -> None:
        """An index's overflow pages would otherwise pass for damage."""
        most = (self._size - 12) * 64 // 255 - 23
        with suppress(*_UNREADABLE):
            for length, at in (_varint(page, cell) for cell in cells):
                if length > most:
                    self._payload(page, at, length, most)

    def _listed_as_free(self, page: bytes) -> tuple[int, ...]:
        """Known by its look, since the header that leads to the list of free pages may be lost."""
        following, length = struct.unpack_from(">II", page)
        if following > self._count or length > self._size // 4 - 2:
            return ()
        listed = struct.unpack_from(f">{length}I", page, 8)
        return listed if all(1 < number <= self._count for number in listed) else ()

    def _row(self, page: bytes, cell: int) -> Row:
        length, at = _varint(page, cell)
        rowid, at = _varint(page, at)
        return Row(rowid - (rowid >> 63 << 64), _values(self._payload(page, at, length, self._size - 35)))

    def _payload(self, page: bytes, at: int, length: int, most: int) -> bytes:
        """A cell holds at most `most` bytes itself, and the rest in a chain of overflow pages."""
        local = length
        if length > most:
            least = (self._size - 12) * 32 // 255 - 23
            local = least + (length - least) % (self._size - 4)
            local = local if local <= most else least
        payload = bytearray(page[at : at + local])
        following, chain = int.from_bytes(page[at + local : at + local + 4]), set()
        while len(payload) < length:
            if following in chain or not 1 < following <= self._count:
                raise ValueError
            chain.add(following)
            self._odd.discard(following)
            overflow = self._read(following)
            following = int.from_bytes(overflow[:4])
            payload += overflow[4 : 4 + length - len(payload)]
        return bytes(payload)

    def _read(self, number: int) -> bytes:
        """Zeros for a page that is not there, or that the card cannot read."""
        self._meanwhile()
        page = b""
        with suppress(OSError):
            if self._log and number in self._logged:
                page = os.pread(self._log.fileno(), self._size, self._logged[number])
            elif 0 < number <= self._count:
                page = os.pread(self._file.fileno(), self._size, (number - 1) * self._size)
        return page.ljust(self._size, b"\0")

    def _find_page_size(self) -> int:
        start = self._file.read(2**20)
        if start.startswith(MAGIC) and (stated := int.from_bytes(start[16:18])) in _PAGE_SIZES:
            return stated

        def sound_pages(size: int) -> int:
            offsets = range(size, len(start) - size + 1, size)
            return sum(bool(_layout(start[at : at + size], 2)[0]) for at in offsets)

        return max([4096, *_PAGE_SIZES], key=sound_pages)

    def _read_log(self, log: BinaryIO) -> None:
        """The write-ahead log has the newest copy of some pages. It holds up to its last whole commit."""
        header = log.read(32)
        if len(header) < 32 or int.from_bytes(header[8:12]) != self._size:
            return
        words = struct.Struct(">II" if header[3] & 1 else "<II")
        sums, pending = _checksum(words, header[:24], (0, 0)), {}
        while len(frame := log.read(24 + self._size)) == 24 + self._size:
            self._meanwhile()
            number, pages_at_commit = struct.unpack_from(">II", frame)
            sums = _checksum(words, frame[:8] + frame[24:], sums)
            if frame[8:16] != header[16:24] or sums != struct.unpack_from(">II", frame, 16):
                return
            pending[number] = log.tell() - self._size
            if pages_at_commit:
                self._logged |= pending
                self._count, pending = pages_at_commit, {}


def _checksum(words: struct.Struct, data: bytes, sums: tuple[int, int]) -> tuple[int, int]:
    first, second = sums
    for even, odd in words.iter_unpack(data):
        first = (first + even + second) & 0xFFFFFFFF
        second = (second + odd + first) & 0xFFFFFFFF
    return first, second


def _header_at(number: int) -> int:
    return 100 if number == 1 else 0


def _layout(page: bytes, number: int) -> tuple[int | None, tuple[int, ...]]:
    """The kind of a tree's page, and where its cells are. None for any other page."""
    at = _header_at(number)
    kind, count = page[at], int.from_bytes(page[at + 3 : at + 5])
    at += 12 if kind in (_TABLE_INTERIOR, _INDEX_INTERIOR) else 8
    end = at + 2 * count
    if kind in (_TABLE_INTERIOR, _TABLE_LEAF, _INDEX_INTERIOR, _INDEX_LEAF) and end <= len(page):
        cells = struct.unpack_from(f">{count}H", page, at)
        if all(end <= cell < len(page) for cell in cells):
            return kind, cells
    return None, ()


def _children(page: bytes, number: int, cells: tuple[int, ...]) -> list[int]:
    return [int.from_bytes(page[at : at + 4]) for at in (*cells, _header_at(number) + 8)]


def _varint(data: bytes, at: int) -> tuple[int, int]:
    """Its value, and where the next thing starts."""
    value = 0
    for place in range(at, at + 8):
        value = value << 7 | data[place] & 0x7F
        if data[place] < 0x80:
            return value, place + 1
    return value << 8 | data[at + 8], at + 9


def _values(payload: bytes) -> list[Any]:
    header_end, at = _varint(payload, 0)
    values: list[Any] = []
    start = header_end
    while at < header_end:
        kind, at = (payload[at], at + 1) if payload[at] < 0x80 else _varint(payload, at)
        if kind in _CONSTANTS:
            values.append(_CONSTANTS[kind])
            continue
        length = (kind - 12) // 2 if kind >= 12 else _INTEGER_BYTES.get(kind, 8)
        data = payload[start : start + length]
        start += length
        if kind in _INTEGER_BYTES:
            values.append(int.from_bytes(data, signed=True))
        elif kind == 7:
            values.append(struct.unpack(">d", data)[0])
        elif kind < 12 or (kind % 2 and WIPED in data):
            raise ValueError
        else:
            values.append(data.decode() if kind % 2 else data)
    if start != len(payload) or not values:
        raise ValueError
    return values
