"""The `[camera]` and `[clips]` sections."""

import re
from typing import Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from beepi.config.section import Section, Text, beside_config
from beepi.sources.base import MAX_FPS, MIN_FPS

SIMULATED, PICAMERA = "simulated", "picamera"

_USB_PREFIXES = "/dev/video", "/dev/v4l/"
_LOOKS_LIKE_ADDRESS = re.compile(r"://|^\s*rtsps?:", re.IGNORECASE)
_RTSP = re.compile(
    r"(?P<scheme>rtsps?://)(?:[^/?#]*@)?(?P<host>(?:[\w.-]+|\[[\w:.%]+\])(?::\d{1,5})?)"
    r"(?P<path>/[^?#@]*)?(?:[?#][^@]*)?"
)


class CameraSection(Section):
    source: Text = Field(default=PICAMERA, validate_default=True, repr=False)
    """May hold a password: show `label` instead."""
    seconds: float = Field(default=30, gt=0, le=3600)
    fps: float | None = Field(default=None, ge=MIN_FPS, le=MAX_FPS)
    width: int = Field(default=1280, ge=320, le=1920)
    rotation: Literal[0, 180] = 0
    focus_metres: float | None = Field(default=None, ge=0.05)

    @field_validator("source", mode="before")
    @classmethod
    def _refuse_without_quoting(cls, source: object) -> object:
        if not isinstance(source, str):
            raise ValueError("must be text in quotes")
        return source

    @field_validator("source")
    @classmethod
    def _locate(cls, source: str, info: ValidationInfo) -> str:
        if source.lower() in (SIMULATED, PICAMERA):
            return source.lower()
        source = re.sub(r"(?i)^rtsps?://", lambda scheme: scheme[0].lower(), source)
        if source.startswith(_USB_PREFIXES) or _RTSP.fullmatch(source):
            return source
        if _LOOKS_LIKE_ADDRESS.search(source):
            raise ValueError(
                "an address must be rtsp://[USER:PASSWORD@]HOST[:PORT]/PATH; "
                "in a password, write / ? # @ as %2F %3F %23 %40"
            )
        return str(beside_config(source, info))

    @model_validator(mode="after")
    def _check_pi_settings(self) -> Self:
        if (self.rotation or self.focus_metres) and self.kind in ("usb", "rtsp"):
            raise ValueError("rotation and focus_metres work only with a Raspberry Pi camera")
        return self

    @property
    def kind(self) -> str:
        """`picamera`, `usb`, `rtsp`, `simulated` or `file`."""
        if self.source in (SIMULATED, PICAMERA):
            return self.source
        if self.source.startswith(_USB_PREFIXES):
            return "usb"
        return "rtsp" if _RTSP.fullmatch(self.source) else "file"

    @property
    def is_live(self) -> bool:
        return self.kind not in (SIMULATED, "file")

    @property
    def label(self) -> str:
        """The source without any password. Some cameras take theirs in the query, or as /password=..."""
        if not (address := _RTSP.fullmatch(self.source)):
            return self.source
        path = address["path"] or ""
        return address["scheme"] + address["host"] + ("" if "=" in path else path)


class ClipsSection(Section):
    quota_gb: float = Field(default=2, ge=0, le=1e6)
