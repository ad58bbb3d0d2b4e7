"""Sorts each hive's clips into views, and settles a bee length for each view, before anything is counted."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from beepi.archive.plan import Clip
from beepi.counting.analyser import BeeLength
from beepi.counting.settling import SettlingLength
from beepi.counting.views import KnownView, Placement, Views, view_id
from beepi.errors import BeepiError
from beepi.vision.bee_length import Estimate, guess_bee_length

if TYPE_CHECKING:
    from beepi.archive.ledger import Ledger

MOST_CLIPS = 60
_PLACED_AT_ONCE = 200

Worker = Callable[[list[Clip]], Iterator[tuple[Clip, Any]]]
"""Gives each clip with its result or its BeepiError, in any order."""


class Survey:
    """Nothing in it depends on which worker finishes first, or on where a run was stopped."""

    def __init__(self, clips: Sequence[Clip], ledger: "Ledger | None") -> None:
        self._clips, self._ledger = clips, ledger
        self._hives: dict[str | None, Views] = {}
        noted = ledger.placements() if ledger else {}
        self.placements = {
            clip.source: placement
            for clip in clips
            if (placement := noted.get(clip.source)) and placement.view in self.views(clip.hive).known
        }
        self.errors: dict[str, BeepiError] = {}

    def views(self, hive: str | None) -> Views:
        if hive not in self._hives:
            self._hives[hive] = Views(self._recall(hive))
        return self._hives[hive]

    def view(self, clip: Clip) -> KnownView | None:
        placement = self.placements.get(clip.source)
        return self.views(clip.hive).known[placement.view] if placement else None

    def length(self, clip: Clip) -> BeeLength | None:
        """None when the clip's length is given, or is its own affair."""
        if clip.settings.view.bee_length or not (view := self.view(clip)):
            return None
        if view.length.pixels:
            return BeeLength(view.length.pixels, "settled")
        return BeeLength(guess_bee_length(view.size), "unknown")

    def place(self, sources: Collection[str], look: Worker) -> None:
        """Those of these clips that have no view yet, each in the light of its hive's clip before it."""
        if not (wanted := set(sources) - set(self.placements)):
            return
        clips = sorted(self._clips, key=lambda clip: (clip.hive or "", clip.clock or (), clip.source))
        results = _in_order([clip for clip in clips if clip.source in wanted], look)
        latest: dict[str | None, Placement] = {}
        unsaved: list[Clip] = []
        for clip in clips:
            if clip.source in wanted:
                if isinstance(seen := next(results), BeepiError):
                    self.errors[clip.source] = seen
                    continue
                name, before = f"{clip.hive}/{clip.name}", latest.get(clip.hive)
                self.placements[clip.source] = self.views(clip.hive).place(seen, name, before)
                unsaved.append(clip)
            if clip.source in self.placements:
                latest[clip.hive] = self.placements[clip.source]
            if len(unsaved) == _PLACED_AT_ONCE:
                self._save(unsaved)
                unsaved = []
        next(results, None)
        self._save(unsaved)

    def settle(self, clips: list[Clip], measure: Worker) -> None:
        """Learns from a sample of these clips, which their names alone decide."""
        groups: defaultdict[tuple[str | None, str], list[Clip]] = defaultdict(list)
        for clip in clips:
            if (view := self.view(clip)) and view.length.wanted and not clip.settings.view.bee_length:
                groups[clip.hive, view.id].append(clip)
        for (hive, identity), group in groups.items():
            length = self.views(hive).known[identity].length
            sample = sorted(group, key=lambda clip: (_digest(clip.name), clip.source))[:MOST_CLIPS]
            untried = [clip for clip in sample if clip.name not in (length.sure or ())]
            while wave := untried[: length.wanted]:
                del untried[: len(wave)]
                for clip, estimate in zip(wave, _in_order(wave, measure), strict=True):
                    if isinstance(estimate, Estimate):  # otherwise counting it will say what is wrong
                        length.learn(clip.name, estimate)
            self._save(group[:1])

    def _save(self, clips: list[Clip]) -> None:
        """Their placements, and their hives' views."""
        if self._ledger and clips:
            hives = {clip.hive for clip in clips}
            views = {
                _key(hive): [view.as_json() for view in self.views(hive).known.values()] for hive in hives
            }
            self._ledger.note({clip.source: self.placements[clip.source] for clip in clips}, views)

    def _recall(self, hive: str | None) -> list[KnownView]:
        if not self._ledger:
            return []
        if stored := self._ledger.store.recall(_key(hive)):
            return list(map(KnownView.from_json, stored))
        # 0.1.0 kept a length for each frame size and no picture, and marked a doubtful one with a text.
        return [
            KnownView(
                view_id(f"{hive} {width} {height}"),
                (width, height),
                SettlingLength(
                    pixels if origin == "settled" else None, {} if isinstance(sure, str) else sure
                ),
            )
            for width, height, pixels, origin, sure, *_ in self._ledger.store.recall(f"bee_length/{hive}")
            or []
        ]


def _in_order(clips: list[Clip], worker: Worker) -> Iterator[Any]:
    early: dict[str, Any] = {}
    given = 0
    for clip, result in worker(clips):
        early[clip.source] = result
        while given < len(clips) and clips[given].source in early:
            yield early.pop(clips[given].source)
            given += 1


def _key(hive: str | None) -> str:
    return f"views/{hive}"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
