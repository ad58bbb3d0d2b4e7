"""The [power] section of the configuration."""

from typing import Literal, Self

from pydantic import Field, model_validator

from beepi.config.section import Section, Text

BoardName = Literal["zero2w", "pi3", "pi4", "pi5"]


class PowerSection(Section):
    budget_wh_per_day: float | None = Field(default=None, gt=0, le=1e6)
    battery: Text | None = None
    battery_command: Text | None = None
    halt: bool = False
    sensor: Literal["auto", "pmic", "ina", "none"] = "auto"
    board: BoardName | None = None
    idle_watts: float | None = Field(default=None, gt=0, le=1000)
    cpu_watts: float | None = Field(default=None, gt=0, le=1000)
    camera_watts: float | None = Field(default=None, ge=0, le=1000)
    halted_watts: float | None = Field(default=None, ge=0, le=1000)

    @model_validator(mode="after")
    def _check_battery(self) -> Self:
        if self.battery and self.battery_command:
            raise ValueError("give battery or battery_command, not both")
        if self.battery and "/" in self.battery:
            raise ValueError("battery is a name in /sys/class/power_supply, not a path")
        return self

    @property
    def overrides(self) -> dict[str, float]:
        """The figures that replace those of the board's profile."""
        return {key: watts for key, watts in self if key.endswith("_watts") and watts is not None}
