"""The files of a data set, from a folder or an archive alike."""

import hashlib
import io
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

from beepi.errors import DataError
from beepi.system.files import cause_of, os_errors

MAX_ARCHIVE_BYTES = 32 << 30  # unpacked
MAX_FILE_BYTES = 1 << 30
_SAMPLED_BYTES = 1 << 20
_DAMAGE = (tarfile.TarError, zipfile.BadZipFile, lzma.LZMAError, zlib.error, EOFError, RuntimeError)


class File(NamedTuple):
    name: PurePosixPath
    """Relative, and never leaving the data set."""
    size: int
    open: Callable[[], IO[bytes]]
    """Good only until the next file is asked for, since a tar archive is read as a stream."""


def contents(data: Path, wanted: Callable[[PurePosixPath], bool]) -> Iterator[tuple[PurePosixPath, bytes]]:
    """The wanted files, in one pass."""
    try:
        for file in _folder_files(data) if data.is_dir() else _archive_files(data):
            if not _is_stray(file.name) and wanted(file.name):
                if file.size > MAX_FILE_BYTES:
                    raise DataError(f"{data / file.name}: larger than the 1 GB limit for one file")
                with file.open() as stream:
                    yield file.name, stream.read(file.size)
    except OSError as error:
        if error.errno:  # gzip and bzip2 report damage as an OSError without one
            raise DataError(f"{error.filename or data}: {cause_of(error)}") from error
        raise DataError(f"{data}: the archive is damaged") from error
    except _DAMAGE as error:
        raise DataError(
            f"{data}: not a folder, or an intact zip or tar archive without a password"
        ) from error


def unpack(archive: Path, folder: Path) -> Path:
    """Makes plain files only, and returns the folder inside any that merely wrap them."""
    for name, content in contents(archive, lambda _: True):
        with os_errors(f"{archive}: cannot unpack {name}", DataError):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
    while len(inside := list(folder.iterdir())) == 1 and inside[0].is_dir():
        folder = inside[0]
    return folder


def fingerprint(data: Path) -> str:
    """Changes when the data does, and costs far less than reading it."""
    digest = hashlib.sha256()
    try:
        if data.is_dir():
            for file in _folder_files(data):
                if not _is_stray(file.name):
                    digest.update(
                        ascii((str(file.name), file.size, (data / file.name).stat().st_mtime)).encode()
                    )
        elif data.is_file():
            size = data.stat().st_size
            with data.open("rb") as stream:
                digest.update(str(size).encode() + stream.read(_SAMPLED_BYTES))
                stream.seek(max(size - _SAMPLED_BYTES, 0))
                digest.update(stream.read())
        else:
            raise DataError(f"{data}: no such folder or archive")
    except OSError as error:
        raise DataError(f"{error.filename or data}: {cause_of(error)}") from error
    return digest.hexdigest()[:16]


def _is_stray(name: PurePosixPath) -> bool:
    """Also true of a name with `..` in it."""
    return any(part.startswith(".") or part == "__MACOSX" for part in name.parts)


def _folder_files(folder: Path) -> Iterator[File]:
    # The first `*` follows a class folder that is a link, which `**` does not.
    for path in sorted([*folder.glob("*"), *folder.glob("*/**/*")], key=str):
        if path.is_file():
            yield File(PurePosixPath(path.relative_to(folder)), path.stat().st_size, partial(io.FileIO, path))


def _archive_files(archive: Path) -> Iterator[File]:
    total = 0
    for file in _zip_files(archive) if zipfile.is_zipfile(archive) else _tar_files(archive):
        total += file.size
        if total > MAX_ARCHIVE_BYTES:
            raise DataError(f"{archive}: holds more than the 32 GB limit; unpack it, and name the folder")
        yield file


def _zip_files(path: Path) -> Iterator[File]:
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            if not member.is_dir():
                yield File(_relative(member.filename), member.file_size, partial(archive.open, member))


def _tar_files(path: Path) -> Iterator[File]:
    with tarfile.open(path) as archive:
        for member in archive:
            if member.isfile():
                yield File(_relative(member.name), member.size, partial(_open_member, archive, member))


def _open_member(archive: tarfile.TarFile, member: tarfile.TarInfo) -> IO[bytes]:
    stream = archive.extractfile(member)
    assert stream is not None  # only for what is not a file
    return stream


def _relative(name: str) -> PurePosixPath:
    return PurePosixPath(name.replace("\\", "/").lstrip("/"))
