"""Changes keys of `[view]` in the configuration file, and leaves the rest as its owner wrote it."""

import errno
import os
import tomllib
from codecs import BOM_UTF8
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import Table, Whitespace

from beepi.config.file import Config
from beepi.config.toml_file import lower_keys
from beepi.errors import OutputError
from beepi.system.files import cause_of, write_whole


def save_view(path: Path, changes: dict[str, Any]) -> None:
    """None removes a key."""
    try:
        content = path.read_bytes()
        before = content.decode("utf-8-sig")
        after = _edited(before.replace("\r\n", "\n"), changes)
        Config.model_validate(_checked(before, after, changes), context=path.absolute().parent)
        if "\r\n" in before:
            after = after.replace("\n", "\r\n")
        if not os.access(path, os.W_OK):
            raise OSError(errno.EACCES, "the file is read-only")
        write = write_whole if os.access(path.resolve().parent, os.W_OK) else _overwrite
        write(path, after.encode("utf-8-sig" if content.startswith(BOM_UTF8) else "utf-8"))
    except OSError as error:
        raise OutputError(f"cannot save {path}: {cause_of(error)}") from error
    except (ValueError, TOMLKitError) as error:  # the message could quote a password
        raise OutputError(f"cannot edit {path} safely; gather its view keys under [view]") from error


def _overwrite(path: Path, content: bytes) -> None:
    """Where the folder takes no draft. Blank lines claim the room first, in case the disk is full."""
    with path.open("r+b") as file:
        before = file.read()
        room = max(len(before), len(content))
        for step in (before, content):
            file.seek(0)
            file.write(step.ljust(room, b"\n"))
            file.flush()
            os.fsync(file.fileno())
        file.truncate(len(content))


def _edited(text: str, changes: dict[str, Any]) -> str:
    if text and not text.endswith("\n"):
        text += "\n"
    for key, value in changes.items():
        text = _with_key(text, key, value)  # parsed afresh: tomlkit loses track of dotted keys as they go
    return text


def _with_key(text: str, key: str, value: Any) -> str:
    document = tomlkit.parse(text)
    title = _as_written("view", document)
    key = _as_written(key, document.get(title, {}))
    if value is None and key not in document.get(title, {}):
        return text
    view = document.setdefault(title, tomlkit.table())
    is_section = isinstance(view, Table) and not view.is_super_table()
    ending = _take_ending(view) if is_section else []
    if value is not None:
        view[key] = value
    else:
        remark = view[key].trivia.comment
        del view[key]
        if remark:
            (view if is_section else document).add(tomlkit.comment(f"{key}: {remark.lstrip('# ')}"))
    if is_section:
        view.value.body.extend(ending)
    return document.as_string()


def _as_written(key: str, table: Iterable[str]) -> str:
    return next((written for written in table if written.lower() == key), key)


def _take_ending(section: Table) -> list[Any]:
    """From the first blank line after the last key: comments there belong to the next section."""
    body = section.value.body
    last_key = max((index for index, (key, _) in enumerate(body) if key is not None), default=-1)
    for index in range(last_key + 1, len(body)):
        if isinstance(body[index][1], Whitespace):
            ending, body[index:] = body[index:], []
            return ending
    return []


def _checked(before: str, after: str, changes: dict[str, Any]) -> dict[str, Any]:
    """The new settings as the service will read them, provided that nothing else has changed."""
    old, new = (lower_keys(tomllib.loads(text)) for text in (before, after))
    for table in (old, new):
        table["view"] = lower_keys(table.get("view", {}))
    view = {key: value for key, value in (old["view"] | changes).items() if value is not None}
    if new != old | {"view": view}:
        raise ValueError("the edit changed something else")
    return new
