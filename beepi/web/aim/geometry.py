"""The four settings that the page may change, as it sends and receives them."""

from typing import Annotated, Any, Self

from pydantic import Field, ValidationError

from beepi.config.section import Section
from beepi.errors import UsageError
from beepi.vision.view import HiveSide, View

MOST_PARTS, MOST_CORNERS = 20, 100

Point = Annotated[list[float], Field(min_length=2, max_length=2)]
Part = Annotated[list[Point], Field(min_length=3, max_length=MOST_CORNERS)]


class Geometry(Section):
    """Any other key is refused: elsewhere the configuration can name a command."""

    bee_length: float | None
    entrance: Annotated[list[Point], Field(min_length=2, max_length=2)] | None
    hive_side: HiveSide | None
    mask: list[Part] = Field(max_length=MOST_PARTS)

    @classmethod
    def parse(cls, body: bytes) -> Self:
        try:
            return cls.model_validate_json(body)
        except ValidationError as error:
            problem = error.errors()[0]
            raise UsageError(f"{(problem['loc'] or ['the request'])[0]}: {problem['msg']}") from error

    def build(self) -> View:
        return View.parse(self.bee_length, self.entrance, self.hive_side, self.mask)


def for_page(view: View) -> dict[str, Any]:
    line = view.entrance
    return {
        "bee_length": view.bee_length,
        "entrance": line and [[line.x0, line.y0], [line.x1, line.y1]],
        "hive_side": line and line.hive_side,
        "mask": [[list(corner) for corner in part] for part in view.mask],
    }


def changes(old: View, new: View, size: tuple[int, int]) -> dict[str, Any]:
    """The keys that differ, as the file holds them, with None for one to remove. They must fit `size`."""
    before = for_page(old)
    changed = {key: value for key, value in for_page(new).items() if value != before[key]}
    picture = f"the {size[0]}x{size[1]} picture"

    def flat(points: list[list[float]], name: str) -> list[float]:
        if not all(0 <= x <= size[0] and 0 <= y <= size[1] for x, y in points):
            raise UsageError(f"{name} reaches outside {picture}")
        return [_plain(number) for point in points for number in point]

    if length := changed.get("bee_length"):
        if length > min(size):
            raise UsageError(f"a bee {length:g} px long does not fit in {picture}")
        changed["bee_length"] = _plain(length)
    if line := changed.get("entrance"):
        changed["entrance"] = flat(line, "the entrance line")
    if "mask" in changed:
        changed["mask"] = [flat(part, "the mask") for part in changed["mask"]] or None
    return changed


def _plain(number: float) -> float:
    return int(number) if number == int(number) else number
