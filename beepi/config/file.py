"""The configuration file. Every key has a default, and an unknown key is an error."""

import socket
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    Field,
    ValidationInfo,
    field_validator,
    model_validator,
)

from beepi.classifiers.loading import DEFAULT_MODEL, shipped_names
from beepi.config.alerts import AlertsSection
from beepi.config.camera import CameraSection, ClipsSection
from beepi.config.mqtt import MqttSection
from beepi.config.power import PowerSection
from beepi.config.schedule import ScheduleSection
from beepi.config.section import Section, Text, beside_config, validated
from beepi.config.toml_file import read_toml
from beepi.config.web import WebSection
from beepi.errors import BeepiError, ConfigError
from beepi.vision.view import DEFAULT_TIER1, MAX_BEE_LENGTH, MIN_BEE_LENGTH, HiveSide, View


class ViewSection(Section):
    """The counting process checks `model` and `tier1`, since that takes the heavy libraries."""

    bee_length: float | None = Field(default=None, ge=MIN_BEE_LENGTH, le=MAX_BEE_LENGTH)
    entrance: Any = None
    hive_side: HiveSide | None = None
    mask: list[Any] = Field(default_factory=list)
    model: Text = DEFAULT_MODEL
    tier1: Annotated[Text, AfterValidator(lambda name: name.lower())] = DEFAULT_TIER1

    @field_validator("mask")
    @classmethod
    def _check_mask(cls, mask: list[Any]) -> list[Any]:
        View.parse(mask=mask)
        return mask

    @field_validator("model")
    @classmethod
    def _locate_model(cls, model: str, info: ValidationInfo) -> str:
        if model.lower() in shipped_names():
            return model.lower()
        return str(beside_config(model, info)) if "/" in model else model

    def build(self) -> View:
        return View.parse(self.bee_length, self.entrance, self.hive_side, self.mask)


class Config(Section):
    hive: Text = Field(default_factory=socket.gethostname, max_length=100)
    data_dir: Annotated[Path, AfterValidator(beside_config)] = Field(
        default=Path("/var/lib/beepi"), strict=False
    )
    camera: CameraSection = Field(default={}, validate_default=True)  # type: ignore[assignment]
    clips: ClipsSection = ClipsSection()
    view: ViewSection = ViewSection()
    schedule: ScheduleSection = ScheduleSection()
    mqtt: MqttSection | None = None
    power: PowerSection | None = None
    web: WebSection = WebSection()
    alerts: AlertsSection = AlertsSection()

    @model_validator(mode="after")
    def _check_entrance(self) -> Self:
        try:
            self.view.build()
        except BeepiError as error:
            raise ValueError(f"view.entrance: {error}") from error
        return self

    @property
    def database(self) -> Path:
        return self.data_dir / "beepi.db"

    @property
    def clips_dir(self) -> Path:
        return self.data_dir / "clips"

    @property
    def watches(self) -> bool:
        """Captures follow each other without a pause, on a camera that stays open."""
        return self.camera.is_live and self.schedule.every_seconds == self.camera.seconds

    @property
    def latest_picture(self) -> Path:
        return self.data_dir / "latest.jpg"


def load_config(path: Path) -> Config:
    return validated(Config, read_toml(path), str(path), path.absolute().parent)


def load_storage(path: Path) -> Config:
    """With only `data_dir` read, for a file whose other keys this version may refuse."""
    table = {key: value for key, value in read_toml(path).items() if key.lower() == "data_dir"}
    return validated(Config, table, str(path), path.absolute().parent)


class ConfigFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._stamp = self._read_stamp()
        self.first = load_config(path)

    def edited(self) -> Config | None:
        """Each edit is given, or refused with ConfigError, once."""
        if (stamp := self._read_stamp()) == self._stamp:
            return None
        self._stamp = stamp
        config = load_config(self.path)
        if config.data_dir != self.first.data_dir:
            raise ConfigError(
                f"{self.path}: data_dir has changed, so neither this edit nor a later one applies until "
                "the service is restarted or data_dir is changed back"
            )
        return config

    def _read_stamp(self) -> tuple[int, ...] | None:
        try:
            status = self.path.stat()
        except OSError:
            return None
        return (status.st_ino, status.st_size, status.st_ctime_ns) if self.path.is_file() else None
