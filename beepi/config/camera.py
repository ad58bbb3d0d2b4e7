"""The `[camera]` and `[clips]` sections."""

import ipaddress
import os
import re
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from beepi.config.section import Section, Text, beside_config
from beepi.sources.addresses import is_address, parse_address
from beepi.sources.base import MAX_FPS, MIN_FPS

SIMULATED, PICAMERA = "simulated", "picamera"

_USB_PREFIXES = "/dev/video", "/dev/v4l/"


class CameraSection(Section):
    source: Text = Field(default=PICAMERA, validate_default=True, repr=False)
    """May hold a password: show `label` instead."""
    seconds: float = Field(default=30, gt=0, le=3600)
    fps: float | None = Field(default=None, ge=MIN_FPS, le=MAX_FPS)
    width: int = Field(default=1280, ge=320, le=1920)
    rotation: Literal[0, 180] = 0
    focus_metres: float | None = Field(default=None, ge=0.05)
    certificate: str | None = None
    """The SHA-256 fingerprint of the one certificate to trust."""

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
        source = re.sub(r"(?i)^(rtsp|http)s?://", lambda scheme: scheme[0].lower(), source)
        if source.startswith(_USB_PREFIXES) or parse_address(source):
            return source
        if "://" in source or is_address(source, info.context or Path()):
            raise ValueError(
                "is no file, and an address must be rtsp://[USER:PASSWORD@]HOST[:PORT]/PATH, "
                "or the like with rtsps, http or https; in a password, write / ? # @ % as %2F %3F %23 %40 %25"
            )
        return str(beside_config(source, info))

    @field_validator("certificate")
    @classmethod
    def _as_digits(cls, fingerprint: str | None) -> str | None:
        if fingerprint is None:
            return None
        digits = re.sub("[: ]", "", fingerprint).lower()
        if not re.fullmatch("[0-9a-f]{64}", digits):
            raise ValueError(
                "must be a SHA-256 fingerprint of 64 hex digits; without it, doctor shows the camera's"
            )
        return digits

    @model_validator(mode="after")
    def _check_settings_fit_source(self) -> Self:
        if (self.rotation or self.focus_metres) and self.kind in ("usb", "rtsp", "http"):
            raise ValueError("rotation and focus_metres work only with a Raspberry Pi camera")
        if self.certificate and not self.source.startswith(("rtsps://", "https://")):
            raise ValueError("certificate works only with an rtsps:// or https:// camera")
        return self

    @property
    def kind(self) -> str:
        """`picamera`, `usb`, `rtsp`, `http`, `simulated` or `file`."""
        if self.source in (SIMULATED, PICAMERA):
            return self.source
        if self.source.startswith(_USB_PREFIXES):
            return "usb"
        address = parse_address(self.source)
        return address.scheme.removesuffix("s") if address else "file"

    @property
    def is_live(self) -> bool:
        return self.kind not in (SIMULATED, "file")

    @property
    def label(self) -> str:
        """Made of parts that cannot be a secret: fixed words, an IP address, a path that exists.

        An address's path may be a token, and one lost character joins that or the password to a host's name.
        """
        if address := parse_address(self.source):
            return f"{address.scheme}://{address.place if _is_ip(address.host) else 'camera'}"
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
