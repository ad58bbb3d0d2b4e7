"""One bee length for each hive and frame size, so that a hive's counts can be compared."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import astuple, dataclass, field
from statistics import median
from typing import TYPE_CHECKING, Any

from beepi.archive.jobs import Size
from beepi.archive.plan import Clip
from beepi.counting.analyser import BeeLength
from beepi.records.record import BeeLengthOrigin
from beepi.vision.bee_length import Estimate

if TYPE_CHECKING:
    from beepi.records.store import Store

ENOUGH_CLIPS, MOST_CLIPS = 5, 60

Measurer = Callable[[list[Clip]], Iterator[tuple[Clip, Any]]]


@dataclass
class _Length:
    """Of one hive at one frame size. It can move until it rests on enough clips."""

    width: int
    height: int
    pixels: float | None = None
    origin: BeeLengthOrigin = "unknown"
    sure: dict[str, float] | None = field(default_factory=dict)
    """By name, the clips that showed enough bees. None once there are enough of them."""
    doubtful: dict[str, float] = field(default_factory=dict)
    """Those that showed a few, which serve while there are no others."""

    def learn(self, clips: list[Clip], measure: Measurer) -> None:
        sure = self.sure or {}
        takes_doubtful = len(self.doubtful) < ENOUGH_CLIPS  # each change costs a recount
        untried = [clip for clip in clips if clip.name not in sure]
        while wave := untried[: ENOUGH_CLIPS - len(sure)]:
            del untried[: len(wave)]
            for clip, estimate in measure(wave):
                if not isinstance(estimate, Estimate):
                    continue  # counting it will say what is wrong
                self.pixels = self.pixels or float(estimate.usable)
                if estimate.sure_length:
                    sure[clip.name] = float(estimate.sure_length)
                elif estimate.length and takes_doubtful:
                    self.doubtful[clip.name] = float(estimate.length)
        if seen := sure or self.doubtful:
            self.pixels, self.origin = round(median(seen.values()), 1), "settled"
        self.sure = sure if len(sure) < ENOUGH_CLIPS else None


class Lengths:
    def __init__(self, store: "Store | None") -> None:
        self._store = store
        self._hives: dict[str, dict[Size, _Length]] = {}

    def of(self, hive: str, size: Size) -> BeeLength | None:
        length = self._of_hive(hive).get(size)
        return BeeLength(length.pixels, length.origin) if length and length.pixels else None

    def settle(self, sized: Iterable[tuple[Clip, Size]], measure: Measurer) -> None:
        """The sample depends on the clips' names alone, and not on their order or on who finishes first."""
        groups: defaultdict[tuple[str, Size], list[Clip]] = defaultdict(list)
        for clip, size in sorted(sized, key=lambda item: (_digest(item[0].name), item[0].source)):
            groups[clip.hive or "", size].append(clip)
        for (hive, size), clips in groups.items():
            lengths = self._of_hive(hive)
            length = lengths.setdefault(size, _Length(*size))
            if length.sure is not None:
                length.learn(clips[:MOST_CLIPS], measure)
                if self._store:
                    self._store.remember(f"bee_length/{hive}", list(map(astuple, lengths.values())))

    def _of_hive(self, hive: str) -> dict[Size, _Length]:
        if hive not in self._hives:
            stored = (self._store and self._store.recall(f"bee_length/{hive}")) or []
            self._hives[hive] = {
                # 0.1.0 marked a doubtful length with a digest of the hive's clips.
                (width, height): _Length(
                    width, height, pixels, origin, {} if isinstance(sure, str) else sure, *rest
                )
                for width, height, pixels, origin, sure, *rest in stored
            }
        return self._hives[hive]


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
