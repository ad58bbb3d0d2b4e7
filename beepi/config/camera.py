"""The `[camera]` and `[clips]` sections."""

import ipaddress
import os
import re
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from beepi.config.section import Section, Text, beside_config
from beepi.sources.addresses import is_address
from beepi.sources.base import MAX_FPS, MIN_FPS

SIMULATED, PICAMERA = "simulated", "picamera"

_USB_PREFIXES = "/dev/video", "/dev/v4l/"
_RTSP = re.compile(
    r"(?P<scheme>rtsps?://)(?:[^/?#]*@)?(?P<host>[\w.-]+|\[[\w:.%]+\])(?P<port>:\d{1,5})?"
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
        if "://" in source or is_address(source, info.context or Path()):
            raise ValueError(
                "is no file, and an address must be rtsp://[USER:PASSWORD@]HOST[:PORT]/PATH; "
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
        """Made of parts that cannot be a secret: fixed words, an IP address, a path that exists.

        An address's path may be a token, and one lost character joins that or the password to a host's name.
        """
        if address := _RTSP.fullmatch(self.source):
            place = address["host"] + (address["port"] or "") if _is_ip(address["host"]) else "camera"
            return address["scheme"] + place
        is_usual = re.fullmatch(rf"{SIMULATED}|{PICAMERA}|/dev/video\d{{1,3}}", self.source)
        return self.source if is_usual or os.path.lexists(self.source) else "camera.source"


def _is_ip(host: str) -> bool:
    try:
        ipaddress.ip_address(host.strip("[]"))
    except ValueError:
        return False
    return "%" not in host  # any text can follow it


class ClipsSection(Section):
    quota_gb: float = Field(default=2, ge=0, le=1e6)
