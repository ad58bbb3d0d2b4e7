"""The `[mqtt]` section."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from beepi.config.section import Section, Text, beside_config

HIVE_MARK = "{hive}"
DISCOVERY_PREFIX = "homeassistant"


def _check_topic(topic: str) -> str:
    if set(topic) & set("+#") or topic.startswith("$") or not topic.isprintable():
        raise ValueError("a topic cannot hold +, # or unprintable characters, or start with $")
    if topic.endswith("/") or len(topic) > 200:
        raise ValueError("a topic cannot end with / or be longer than 200 characters")
    return topic


Topic = Annotated[Text, AfterValidator(_check_topic)]
File = Annotated[Path, Field(strict=False), AfterValidator(beside_config)]


class MqttSection(Section):
    """Holds no password: that is read from its file at each connection."""

    host: Text = "127.0.0.1"
    port: int = Field(default=1883, ge=1, le=65535)
    version: Literal["auto", "5", "3.1.1"] = "auto"
    tls: bool = False
    ca_file: File | None = None
    username: Annotated[Text, Field(max_length=1000)] | None = None
    password_file: File | None = Field(default=None, repr=False)
    write_only: bool = False
    topic: Topic = f"beepi/{HIVE_MARK}"
    format: Literal["record", "hiveeyes"] = "record"
    discovery: bool = True
    discovery_prefix: Topic = DISCOVERY_PREFIX

    @classmethod
    def _prepared(cls, given: dict[str, Any]) -> dict[str, Any]:
        if "password" in given:
            raise ValueError(
                "a password does not go in this file; name a file that holds it in password_file"
            )
        tls = given.get("tls", "ca_file" in given or given.get("port") == 8883)
        return {"tls": tls, "port": 8883 if tls is True else 1883} | given

    @field_validator("host")
    @classmethod
    def _check_host(cls, host: str) -> str:
        if set(host) & set("/ @") or host.count(":") == 1:
            raise ValueError(
                "give only the broker's name or address; port and username have keys of their own"
            )
        host.encode("idna")  # what this refuses can never be looked up
        return host

    @field_validator("version", mode="before")
    @classmethod
    def _allow_a_bare_five(cls, version: Any) -> Any:
        return "5" if version == 5 else version

    @field_validator("topic")
    @classmethod
    def _check_marks(cls, topic: str) -> str:
        if set(topic.replace(HIVE_MARK, "")) & set("{}"):
            raise ValueError(f"only {HIVE_MARK} can stand in braces")
        return topic

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if self.password_file and not self.username:
            raise ValueError("password_file needs a username")
        if self.ca_file and not self.tls:
            raise ValueError("ca_file needs tls = true")
        if self.format == "hiveeyes" and self.topic.count("/") != 3:
            raise ValueError(
                'Hiveeyes needs a topic of four levels, such as "hiveeyes/NETWORK/GATEWAY/{hive}"'
            )
        return self
