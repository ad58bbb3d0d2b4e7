"""The `[web]` section."""

from typing import Any, Self

from pydantic import Field, model_validator

from beepi.config.mqtt import File
from beepi.config.section import Section, Text


class WebSection(Section):
    host: Text = "127.0.0.1"
    port: int = Field(default=8080, ge=1, le=65535)
    password_file: File | None = Field(default=None, repr=False)
    names: list[Text] = Field(default_factory=list)
    certificate_file: File | None = None
    key_file: File | None = Field(default=None, repr=False)

    @classmethod
    def _prepared(cls, given: dict[str, Any]) -> dict[str, Any]:
        if "password" in given:
            raise ValueError("a password does not go in this file; put it in the file named by password_file")
        return given

    @model_validator(mode="after")
    def _check_key(self) -> Self:
        if self.key_file and not self.certificate_file:
            raise ValueError("key_file needs a certificate_file")
        return self
