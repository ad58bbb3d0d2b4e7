"""Which files are one recording, and which of them is the best."""

from pathlib import PurePosixPath
from typing import NamedTuple

from beepi.archive.names import capture_name
from beepi.records.files import CountedFile, Footage


class Copy(NamedTuple):
    file: CountedFile
    footage: Footage | None
    """None for a failure, and for a file that 0.1.0 counted and that has gone."""

    @property
    def unreadable(self) -> bool:
        return self.file.status == "failed" or (self.footage is not None and not self.footage.marks)


def may_be_copies(a: CountedFile, b: CountedFile) -> bool:
    return _same_file(a, b) or not names_disagree(a, b)


def same_recording(one: Copy, other: Copy) -> bool:
    """Of two that `may_be_copies`."""
    a, b = one.file, other.file
    if _same_file(a, b):
        return True
    if one.unreadable or other.unreadable:
        return (a.path == b.path and "failed" in (a.status, b.status)) or bool(a.head and a.head == b.head)
    same_bytes = (a.size, a.fingerprint) == (b.size, b.fingerprint)
    if not (one.footage and other.footage):
        return same_bytes or (a.path != b.path and same_name(a, b))
    if _converted(a, b):
        return True
    is_blank = a.motions is None and b.motions is None
    return _same_pictures(one.footage, other.footage) and bool(same_bytes or a.clock or not is_blank)


def names_disagree(a: CountedFile, b: CountedFile) -> bool:
    """Black nights can be the same to the byte, so names that set two files apart are believed."""
    if a.motions is None and b.motions is None and "failed" not in (a.status, b.status):
        return (a.hive, a.clock) != (b.hive, b.clock)
    if not (a.clock and b.clock):
        return False
    shorter, longer = sorted((PurePosixPath(file.path).stem for file in (a, b)), key=len)
    is_marked_copy = longer.startswith(shorter) or f" {shorter}" in longer
    are_named = all(file.hive and file.hive in file.path for file in (a, b))  # and not given by --hive
    return a.clock != b.clock or (a.hive != b.hive and are_named and not is_marked_copy)


def same_name(a: CountedFile, b: CountedFile) -> bool:
    """The same hive, time and name, apart from the endings that conversion adds."""
    names = {capture_name(PurePosixPath(file.path).name) for file in (a, b)}
    return bool(a.clock) and (a.hive, a.clock) == (b.hive, b.clock) and len(names) == 1


def is_better(one: Copy, other: Copy) -> bool:
    """More footage; then a file that knows its rate; then the latest run; then the first by path."""
    alike = bool(one.footage and other.footage and one.footage.opening == other.footage.opening)

    def merit(copy: Copy, rival: Copy) -> tuple:
        file, footage = copy
        length = (footage.size if alike else footage.pictures) if footage else file.frames or 0
        has_rate = footage is None or footage.has_rate
        return file.status != "failed", length, has_rate, file.run, bool(file.started_at), rival.file.source

    return merit(one, other) > merit(other, one)


def _same_file(a: CountedFile, b: CountedFile) -> bool:
    return (a.path, a.size, a.modified) == (b.path, b.size, b.modified)


def _converted(a: CountedFile, b: CountedFile) -> bool:
    """Encoding anew leaves nothing but the name. Equal names in two folders may be two sites'."""
    one, other = PurePosixPath(a.path), PurePosixPath(b.path)
    return same_name(a, b) and one != other and (one.stem != other.stem or one.parent == other.parent)


def _same_pictures(one: Footage, other: Footage) -> bool:
    if one.pictures == other.pictures:
        return one.but_last == other.but_last
    shorter, longer = sorted((one.marks, other.marks), key=len)
    return one.opening == other.opening and longer.startswith(shorter)
