"""One bee length for each hive and frame size, so that a hive's counts can be compared."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from beepi.archive.jobs import Size
from beepi.archive.plan import Clip
from beepi.counting.analyser import BeeLength
from beepi.vision.bee_length import Estimate

if TYPE_CHECKING:
    from beepi.records.store import Store

ENOUGH_CLIPS, MOST_CLIPS = 5, 60

Measurer = Callable[[list[Clip]], Iterator[tuple[Clip, Any]]]


class Lengths:
    """A length from too few bees holds only while the hive's clips stay the same."""

    def __init__(self, clips: Iterable[Clip], store: "Store | None") -> None:
        self._store = store
        self._clips: defaultdict[str, list[Clip]] = defaultdict(list)
        for clip in clips:
            if clip.hive and not clip.settings.view.bee_length:
                self._clips[clip.hive].append(clip)
        self._known = {
            hive: self._recall(hive) for hive in self._clips if store or len(self._clips[hive]) > 1
        }

    def of(self, clip: Clip) -> dict[Size, BeeLength] | None:
        known = self._known.get(clip.hive or "")
        return None if known is None else {(w, h): BeeLength(px, origin) for w, h, px, origin, _ in known}

    def settle(self, sized: Iterable[tuple[Clip, Size]], measure: Measurer) -> None:
        """The sample depends on the clips' names alone, and not on their order or on who finishes first."""
        untried: defaultdict[tuple[str, Size], list[Clip]] = defaultdict(list)
        for clip, size in sorted(sized, key=lambda item: (_digest(item[0].name), item[0].source)):
            if len(sample := untried[clip.hive or "", size]) < MOST_CLIPS:
                sample.append(clip)
        found: dict[tuple[str, Size], list[Estimate]] = {group: [] for group in untried}
        group_of = {clip.source: group for group, clips in untried.items() for clip in clips}
        while untried:
            wave: list[Clip] = []
            for group, clips in list(untried.items()):
                wanted = ENOUGH_CLIPS - len(_sure(found[group]))
                if not (wanted and clips):
                    self._keep(*group, found[group])
                    del untried[group]
                wave += clips[:wanted]
                del clips[:wanted]
            for clip, estimate in measure(wave):
                if isinstance(estimate, Estimate):
                    found[group_of[clip.source]].append(estimate)

    def _keep(self, hive: str, size: Size, estimates: list[Estimate]) -> None:
        if not estimates:  # each clip will say for itself what is wrong with it
            return
        sure = _sure(estimates)
        seen = sure or [estimate.length for estimate in estimates if estimate.length]
        pixels, origin = (
            (round(float(np.median(seen)), 1), "settled") if seen else (estimates[0].usable, "unknown")
        )
        self._known[hive].append([*size, float(pixels), origin, None if sure else self._listing(hive)])
        if self._store:
            self._store.remember(f"bee_length/{hive}", self._known[hive])

    def _recall(self, hive: str) -> list[list]:
        entries = (self._store and self._store.recall(f"bee_length/{hive}")) or []
        return [entry for entry in entries if entry[-1] is None or entry[-1] == self._listing(hive)]

    def _listing(self, hive: str) -> str:
        return _digest("/".join(sorted(clip.name for clip in self._clips[hive])))


def _sure(estimates: list[Estimate]) -> list[float]:
    return [estimate.sure_length for estimate in estimates if estimate.sure_length]


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
