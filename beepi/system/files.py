"""Files that appear whole or not at all, and the words for what the operating system refuses."""

import fcntl
import os
import stat
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from beepi.errors import BeepiError, OutputError

_DRAFT = ".beepi-{}.part"


def cause_of(error: BaseException) -> str:
    """Such as "no space left on device". It leaves out the file's name, which could be a camera's address."""
    fallback = "timed out" if isinstance(error, TimeoutError) else type(error).__name__
    return str(getattr(error, "strerror", None) or fallback).lower()


@contextmanager
def os_errors(subject: object, kind: type[BeepiError] = OutputError) -> Iterator[None]:
    """Raises an OSError as `kind`, in one line about `subject`."""
    try:
        yield
    except OSError as error:
        raise kind(f"{subject}: {cause_of(error)}") from error


@contextmanager
def opened(path: Path, flags: int = os.O_RDONLY) -> Iterator[int]:
    descriptor = os.open(path, flags, 0o644)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


@contextmanager
def draft_of(path: Path) -> Iterator[Path]:
    """An empty file that takes the place of `path` when the block succeeds, even across a power cut.

    A link stays a link, and a file that is replaced keeps its owner and mode.
    """
    target = Path(os.path.realpath(path))
    with suppress(OSError):
        _clear_abandoned_drafts(target.parent)
    with _new_draft(target.parent) as (draft, descriptor):
        with suppress(FileNotFoundError):
            _inherit(descriptor, target.stat())
        yield draft
        put_in_place(draft, target)


@contextmanager
def staged(path: Path) -> Iterator[Path]:
    """A draft of `path`, whose failures are explained to the user."""
    with os_errors(path), draft_of(path) as draft:
        yield draft


def write_whole(path: Path, content: str | bytes) -> None:
    with draft_of(path) as draft:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)


def put_in_place(draft: Path, target: Path) -> None:
    with opened(draft) as descriptor:
        os.fsync(descriptor)
    draft.replace(target)
    with suppress(OSError), opened(target.parent) as folder:  # some network file systems refuse this
        os.fsync(folder)


def _inherit(descriptor: int, old: os.stat_result) -> None:
    with suppress(PermissionError):  # only root can give a file away
        os.fchown(descriptor, old.st_uid, old.st_gid)
    with suppress(PermissionError):  # FAT has no modes
        os.fchmod(descriptor, stat.S_IMODE(old.st_mode) | stat.S_IWUSR)


@contextmanager
def _new_draft(folder: Path) -> Iterator[tuple[Path, int]]:
    """Locked while it is in use, so that one whose writer was killed can be told."""
    while True:
        draft = folder / _DRAFT.format(uuid.uuid4().hex[:12])
        with opened(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL) as descriptor:
            try:
                with suppress(OSError):  # where there are no locks, nothing is cleared either
                    fcntl.flock(descriptor, fcntl.LOCK_EX)
                if draft.exists():  # another writer may have cleared it before it was locked
                    yield draft, descriptor
                    return
            finally:
                draft.unlink(missing_ok=True)


def _clear_abandoned_drafts(folder: Path) -> None:
    for draft in folder.glob(_DRAFT.format("[0-9a-f]" * 12)):
        with suppress(OSError), opened(draft, os.O_WRONLY | os.O_NOFOLLOW | os.O_NONBLOCK) as descriptor:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            draft.unlink()
