"""A run over clips: skips what is done, settles bee lengths, counts, and alone writes to the database."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from beepi.archive.jobs import Count, Job, Measure, Recipe, Runner, Size
from beepi.archive.lengths import Lengths
from beepi.archive.plan import Clip
from beepi.counting.analyser import Progress
from beepi.errors import BeepiError, SourceError, UsageError
from beepi.records.record import Energy, Measurement, Origin, Record

if TYPE_CHECKING:
    from beepi.archive.ledger import Ledger


@contextmanager
def open_ledger(database: Path | None) -> Iterator["Ledger | None"]:
    if database is None:
        yield None
        return
    from beepi.archive.ledger import Ledger
    from beepi.records.store import Store  # sqlite-utils is slow to import

    with Store(database) as store:
        yield Ledger(store)


class Batch:
    """A clip's error becomes a failed record, unless it is of a kind in `raises`."""

    def __init__(
        self,
        clips: Sequence[Clip],
        recipe: Recipe,
        ledger: "Ledger | None",
        raises: tuple[type[BeepiError], ...] = (),
        progress: Progress = lambda *_: None,
    ) -> None:
        self._clips, self._recipe, self._ledger = clips, recipe, ledger
        self._raises, self._progress = raises, progress
        self._ids = ledger.finished(clips, recipe) if ledger else {}
        self.finished = set() if recipe.outputs.paths else set(self._ids)
        """The sources that need no work. Output files are made anew, whatever the database has."""

    def records(self, runner: Runner, with_finished: bool = True) -> Iterator[tuple[Clip, Record]]:
        """In the order of the clips, though each is stored as soon as it is counted."""
        fresh, early = self._count([c for c in self._clips if c.source not in self.finished], runner), {}
        ids = [self._ids[clip.source] for clip in self._clips if clip.source in self.finished]
        stored = self._ledger.records(ids) if self._ledger else iter(())
        for clip in self._clips:
            if clip.source not in self.finished:
                while clip.source not in early:
                    source, record = next(fresh)
                    early[source] = record
                yield clip, early.pop(clip.source)
            elif with_finished:
                yield clip, next(stored)
        self._choose_among_copies()

    def _count(self, clips: list[Clip], runner: Runner) -> Iterator[tuple[str, Record]]:
        lengths = Lengths(self._clips, self._ledger.store if self._ledger else None)

        def run(stage: str, some: list[Clip], job: Callable[[Clip], Job]) -> Iterator[tuple[Clip, Any]]:
            done = 0

            def tick(*_: object) -> None:
                self._progress(stage, done, len(some))

            for finished, result in runner(map(job, some), self._progress if len(self._clips) == 1 else tick):
                done += 1
                yield finished.clip, result
                tick()

        def count(clip: Clip) -> Count:
            return Count(clip, self._recipe, lengths.of(clip))

        def measure(sample: list[Clip]) -> Iterator[tuple[Clip, Any]]:
            return run("measuring bees", sample, lambda clip: Measure(clip, self._recipe))

        # A clip whose hive has no length for its frame size only reports that size, and waits its turn.
        new = {clip.source for clip in clips if lengths.of(clip) == {}}
        rest = [clip for clip in clips if clip.source not in new]
        clips = [clip for clip in clips if clip.source in new]
        for stage in ("reading frame sizes", "counting", "counting"):
            unsettled: list[tuple[Clip, Size]] = []
            for clip, result in run(stage, clips, count):
                if isinstance(result, tuple):
                    unsettled.append((clip, result))
                else:
                    yield clip.source, self._store(clip, result)
            lengths.settle(unsettled, measure)
            waiting = {clip.source for clip in (*rest, *(clip for clip, _ in unsettled))}
            clips, rest = [clip for clip in self._clips if clip.source in waiting], []
        for clip, result in run("counting", clips, lambda clip: Count(clip, self._recipe, None)):
            yield clip.source, self._store(clip, result)

    def _store(self, clip: Clip, result: Measurement | BeepiError) -> Record:
        if isinstance(result, BeepiError):
            if isinstance(result, self._raises) or not isinstance(result, SourceError | UsageError):
                raise result
            result = self._recipe.analyser(clip.settings.view).failure(clip.source, result)
        box = (self._ledger and self._ledger.row_of_the_box(clip)) or {"started_at": clip.started_at}
        times = {key: box.get(key) for key in ("started_at", "clock_synced")}
        origin = Origin.from_row({"source": clip.source, "hive": clip.hive, **times})
        record = Record.of(origin, result, Energy.from_row(box), clip.name if clip.kept else None)
        if not self._ledger:
            return record
        if record.status != "failed":
            if known := self._ids.get(clip.source):  # counted again only for the output files
                return next(self._ledger.records([known]))
            self._ids[clip.source] = record.id
        return self._ledger.add(clip, self._recipe, record)

    def _choose_among_copies(self) -> None:
        """Of several files of one recording the first by path counts, whichever finished last."""
        copies: defaultdict[str, list[Clip]] = defaultdict(list)
        for clip in self._clips:
            if clip.capture and clip.source in self._ids:
                copies[clip.capture].append(clip)
        firsts = [min(same, key=lambda clip: clip.source) for same in copies.values() if len(same) > 1]
        if self._ledger:
            self._ledger.prefer((clip, self._ids[clip.source]) for clip in firsts)
