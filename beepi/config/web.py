"""The `[web]` section."""

from typing import Any

from pydantic import Field

from beepi.config.mqtt import File
from beepi.config.section import Section, Text


class WebSection(Section):
    host: Text = "127.0.0.1"
    port: int = Field(default=8080, ge=1, le=65535)
    password_file: File | None = Field(default=None, repr=False)
    names: list[Text] = Field(default_factory=list)

    @classmethod
    def _prepared(cls, given: dict[str, Any]) -> dict[str, Any]:
        if "password" in given:
            raise ValueError("a password does not go in this file; put it in the file named by password_file")
        return given
