"""Sorts each hive's clips into views, and settles each view's bee length and entrance before counting."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from beepi.archive.jobs import Counted
from beepi.archive.plan import Clip
from beepi.counting.analyser import BeeLength
from beepi.counting.bearings import Placement
from beepi.counting.settling import SettlingLength
from beepi.counting.views import Bearings, KnownView, Views, view_id
from beepi.errors import BeepiError
from beepi.vision.bee_length import Estimate, guess_bee_length

if TYPE_CHECKING:
    from beepi.archive.ledger import Ledger

MOST_CLIPS = 60
FEW_CLIPS, WATCHED_SHARE = 12, 0.05  # to watch a clip for the entrance costs as much as to count it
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
        self.newly_found: set[str] = set()
        """The views whose entrance became sure in this run."""
        self._alone: set[str] = set()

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

    def bearings(self, clip: Clip) -> Bearings | None:
        if not (view := self.view(clip)):
            return None
        bearings = view.bearings(clip.settings.view, self.placements[clip.source].shift)
        return bearings._replace(known=None) if view.entrance.names == [clip.name] else bearings

    def place(self, sources: Collection[str], look: Worker) -> None:
        """Those of these clips that have no view yet, each in the light of its hive's clip before it."""
        if not (wanted := set(sources) - set(self.placements)):
            return
        clips = sorted(self._clips, key=_by_time)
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

    def anchor(self, clips: list[Clip]) -> None:
        """A line or mask belongs to the earliest clip of a view that it is given for."""
        changed = {}
        for clip in sorted(clips, key=_by_time):
            if view := self.view(clip):
                before = len(view.anchors.shifts)
                view.anchors.note(clip.settings.view, self.placements[clip.source].shift)
                if len(view.anchors.shifts) > before:
                    changed[clip.hive] = clip
        self._save(list(changed.values()))

    def settle_length(self, clips: list[Clip], measure: Worker) -> None:
        """Learns from a sample of these clips, which their names alone decide."""
        samples = [
            _Sample(
                view,
                group[0],
                [c for c in _shuffled(group)[:MOST_CLIPS] if c.name not in (view.length.sure or ())],
            )
            for view, group in self._by_view(clip for clip in clips if not clip.settings.view.bee_length)
            if view.length.wanted
        ]
        for view, clip, estimate in _in_waves(samples, lambda view: view.length.wanted, measure):
            if isinstance(estimate, Estimate):  # otherwise counting it will say what is wrong
                view.length.learn(clip.name, estimate)
        self._save([sample.first for sample in samples])

    def settle_entrance(self, new: list[Clip], watch: Worker) -> None:
        """Where new clips have no line. Counted clips are in the draw, so that a stop changes nothing."""
        if not (sources := {clip.source for clip in new if not clip.settings.view.entrance}):
            return
        samples = []
        for view, group in self._by_view(clip for clip in self._clips if not clip.settings.view.entrance):
            if not view.entrance.wanted or sources.isdisjoint(clip.source for clip in group):
                continue
            if len(group) == 1:
                self._alone.add(group[0].source)
                continue
            sample = _shuffled(group)[: min(max(FEW_CLIPS, int(WATCHED_SHARE * len(group))), MOST_CLIPS)]
            samples.append(_Sample(view, group[0], [c for c in sample if c.name not in view.entrance.names]))
        unsure = [sample.view for sample in samples if not sample.view.entrance.times_sure]
        for view, clip, counted in _in_waves(samples, lambda view: view.entrance.wanted, watch):
            if isinstance(counted, Counted):
                self._learn(view, clip, counted)
        self.newly_found.update(view.id for view in unsure if view.entrance.times_sure)
        self._save([sample.first for sample in samples])

    def learn_if_alone(self, clip: Clip, counted: Counted) -> None:
        """A view's only clip in a run is not read twice: its count teaches the runs to come."""
        if clip.source in self._alone and (view := self.view(clip)):
            self._learn(view, clip, counted)
            self._save([clip])

    def _learn(self, view: KnownView, clip: Clip, counted: Counted) -> None:
        length = counted.measurement.bee_length or guess_bee_length(view.size)
        view.entrance.learn(
            clip.name, counted.evidence, self.placements[clip.source].shift, length, view.size
        )

    def _by_view(self, clips: Iterable[Clip]) -> list[tuple[KnownView, list[Clip]]]:
        groups: defaultdict[tuple[str | None, str], list[Clip]] = defaultdict(list)
        for clip in clips:
            if view := self.view(clip):
                groups[clip.hive, view.id].append(clip)
        return [(self.views(hive).known[identity], group) for (hive, identity), group in groups.items()]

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


class _Sample(NamedTuple):
    view: KnownView
    first: Clip
    untried: list[Clip]


def _in_waves(
    samples: list[_Sample], wanted: Callable[[KnownView], int], worker: Worker
) -> Iterator[tuple[KnownView, Clip, Any]]:
    """A wave has as many clips as each view still wants. Views share it, so that no worker idles."""
    while wave := [(view, untried.pop(0)) for view, _, untried in samples for _ in untried[: wanted(view)]]:
        for (view, clip), result in zip(wave, _in_order([clip for _, clip in wave], worker), strict=True):
            yield view, clip, result


def _in_order(clips: list[Clip], worker: Worker) -> Iterator[Any]:
    early: dict[str, Any] = {}
    given = 0
    for clip, result in worker(clips):
        early[clip.source] = result
        while given < len(clips) and clips[given].source in early:
            yield early.pop(clips[given].source)
            given += 1


def _by_time(clip: Clip) -> tuple[Any, ...]:
    return clip.hive or "", clip.clock or (), clip.source


def _shuffled(clips: list[Clip]) -> list[Clip]:
    return sorted(clips, key=lambda clip: (hashlib.sha256(clip.name.encode()).digest(), clip.source))


def _key(hive: str | None) -> str:
    return f"views/{hive}"
