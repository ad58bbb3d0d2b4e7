"""The three settings that the page may change, as it sends and receives them."""

from typing import Annotated, Any, Self

from pydantic import Field, ValidationError

from beepi.config.section import Section
from beepi.errors import UsageError
from beepi.vision.view import Entrance, View

MOST_PARTS, MOST_CORNERS = 20, 100

Point = Annotated[list[float], Field(min_length=2, max_length=2)]
Part = Annotated[list[Point], Field(min_length=3, max_length=MOST_CORNERS)]


class Geometry(Section):
    """Any other key is refused: elsewhere the configuration can name a command."""

    bee_length: float | None = None
    entrance: Annotated[list[Point], Field(min_length=2, max_length=2)] | None = None
    mask: list[Part] = Field([], max_length=MOST_PARTS)

    @classmethod
    def parse(cls, body: bytes) -> Self:
        try:
            return cls.model_validate_json(body)
        except ValidationError as error:
            problem = error.errors()[0]
            raise UsageError(f"{(problem['loc'] or ['the request'])[0]}: {problem['msg']}") from error

    def over(self, view: View) -> View:
        """What was not sent stays, since another device may have changed it."""
        return View.parse(**for_page(view) | self.model_dump(exclude_unset=True))


def ends(line: Entrance) -> list[list[float]]:
    return [[line.x0, line.y0], [line.x1, line.y1]]


def for_page(view: View) -> dict[str, Any]:
    line = view.entrance
    return {
        "bee_length": view.bee_length,
        "entrance": line and ends(line),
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
    if "entrance" in changed:
        line = changed["entrance"]
        changed["entrance"] = line and flat(line, "the entrance line")
        changed["hive_side"] = None  # it changes no count, and the new line may have no such side
    if "mask" in changed:
        changed["mask"] = [flat(part, "the mask") for part in changed["mask"]] or None
    return changed


def check_in_sight(view: View, found: list[Entrance]) -> None:
    """Refuse areas that hold no part of the line or, without one, of any opening that beepi found."""
    lines = [view.entrance] if view.entrance else found
    if lines and all(map(view.hides, lines)):
        raise UsageError("the area leaves out the entrance; widen it, or lay the line where the entrance is")


def _plain(number: float) -> float:
    return int(number) if number == int(number) else number
