"""What every source of frames provides."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:  # the configuration needs the limits below, and not numpy
    from beepi.vision.frame import Frame

MIN_FPS, MAX_FPS = 0.1, 1000


@dataclass
class Stream:
    """One pass over a source. It has at least one frame, and all its frames have the same size."""

    frames: Iterator["Frame"]
    size: tuple[int, int]
    fps: float
    """Of the distinct frames. It may be put right as they are read, so a copy of a stream goes stale."""
    fps_guessed: bool = False
    expected_frames: int | None = None
    faults: list[str] = field(default_factory=list)
    """What was wrong with the footage; complete once `frames` is exhausted."""
    surplus_frames: int = 0
    """Repeats that were given in a quiet stretch, before the padding showed. `fps` leaves them out."""


class Source(Protocol):
    @property
    def name(self) -> str:
        """The record's `source`."""

    def open(self) -> AbstractContextManager[Stream]:
        """Start from the beginning. Raises SourceError when there is no frame to be had."""


@dataclass(frozen=True)
class Tapped:
    """A source whose streams are read within `tap`, which may put its own `frames` in their place."""

    source: Source
    tap: Callable[[Stream], AbstractContextManager[None]]

    @property
    def name(self) -> str:
        return self.source.name

    @contextmanager
    def open(self) -> Iterator[Stream]:
        with self.source.open() as stream, self.tap(stream):
            yield stream
