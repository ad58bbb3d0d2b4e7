"""What all sections of the configuration share."""

import difflib
import os
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError, ValidationInfo, model_validator

from beepi.config.toml_file import lower_keys, shown_key
from beepi.errors import ConfigError


def _one_line(text: str) -> str:
    if not text.strip() or any(unicodedata.category(c) == "Cc" for c in text):
        raise ValueError("must be one line of text, and not empty")
    return text


def beside_config(path: str | Path, info: ValidationInfo) -> Path:
    """systemd starts the service in /, so a relative path starts from the file that holds it."""
    return (info.context or Path()) / os.path.expanduser(path)  # noqa: PTH111 (never raises)


Text = Annotated[str, AfterValidator(_one_line)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _ignore_letter_case(cls, given: Any) -> Any:
        """Of keys, and of values that are one of a few words."""
        if not isinstance(given, dict):
            return given
        table = lower_keys(given)
        for key, field in cls.model_fields.items():
            is_choice = Literal in map(get_origin, (field.annotation, *get_args(field.annotation)))
            if is_choice and isinstance(table.get(key), str):
                table[key] = table[key].lower()
        return cls._prepared(table)

    @classmethod
    def _prepared(cls, given: dict[str, Any]) -> dict[str, Any]:
        """A section's own look at its keys, before their values are checked."""
        return given


S = TypeVar("S", bound=Section)


def validated(section: type[S], table: dict[str, Any], place: str, folder: Path | None = None) -> S:
    """Raises ConfigError, which starts with `place`. Relative paths start from `folder`."""
    try:
        return section.model_validate(table, context=folder)
    except ValidationError as error:
        # Misspelt keys first: they are often the cause of the rest.
        problems = sorted(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
        raise ConfigError(f"{place}: {'; '.join(_describe(one, section) for one in problems)}") from None


def _describe(problem: Any, section: type[Section]) -> str:
    key = ".".join(shown_key(str(part)) for part in problem["loc"])
    match problem["type"]:
        case "extra_forbidden":
            cause = f"unknown key (the nearest is {_nearest_key(key, section)})"
        case "value_error":
            # The rule that was broken, without the value that some checks quote after it.
            cause = re.split(r""", not ['"[{]""", str(problem["ctx"]["error"]))[0]
        case "model_type":
            cause = f"must be a section, written [{key}]"
        case "path_type":
            cause = "must be a path in quotes"
        case _:
            cause = problem["msg"].replace("Input should", "must")
            if problem["type"].startswith(("greater_than", "less_than")):  # any other value may be a secret
                cause += f", not {problem['input']}"
            elif problem["type"].endswith("_type") and isinstance(problem["input"], str):
                cause += ", not text in quotes"
    return f"{key}: {cause}" if key else cause


def known_keys(section: type[Section]) -> Iterator[str]:
    """Sections and their keys, with dots."""
    for name, field in section.model_fields.items():
        yield name
        for kind in (field.annotation, *get_args(field.annotation)):
            if kind in Section.__subclasses__():
                yield from (f"{name}.{key}" for key in known_keys(kind))


def _nearest_key(key: str, section: type[Section]) -> str:
    def likeness(known: str) -> tuple[float, ...]:
        # The last part decides, since a right key is often put under the wrong section.
        pairs = (key.rpartition(".")[2], known.rpartition(".")[2]), (key, known if "." in key else "")
        return tuple(difflib.SequenceMatcher(None, given, name).ratio() for given, name in pairs)

    return max(known_keys(section), key=likeness)
