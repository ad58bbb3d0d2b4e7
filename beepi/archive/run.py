"""A run over clips: skips what is done, surveys, counts, and alone writes to the database."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from beepi.archive.jobs import LOOKING, Count, Counted, Job, Look, Measure, Recipe, Runner, Watch
from beepi.archive.names import clock_synced_at
from beepi.archive.plan import Clip
from beepi.archive.survey import Survey
from beepi.classifiers.loading import DEFAULT_MODEL, shipped_names
from beepi.config.hive_settings import HiveSettings
from beepi.counting.analyser import REVISION, Progress
from beepi.counting.outputs import Outputs
from beepi.errors import BeepiError, SourceError, UsageError
from beepi.records.record import Energy, Origin, Record
from beepi.sources.video_file import VideoFile
from beepi.vision.view import DEFAULT_TIER1

if TYPE_CHECKING:
    from beepi.archive.ledger import Ledger
    from beepi.records.files import CountedFile


@contextmanager
def open_ledger(
    database: Path | None, pattern: str | None, hive: str | None, forget: bool
) -> Iterator["Ledger | None"]:
    if database is None:
        yield None
        return
    from beepi.archive.ledger import Ledger
    from beepi.archive.memory import Memory
    from beepi.records.store import Store  # sqlite-utils is slow to import

    with Store(database) as store:
        yield Ledger(store, Memory(store, pattern, hive, forget))


class Recipes:
    """Each model is loaded once, when it is first needed."""

    def __init__(self, outputs: Outputs, given: Iterable[HiveSettings]) -> None:
        """Refuses a bad model or tier 1 among the `given`."""
        self.outputs, self._load, self.text = outputs, cache(Recipe.load), cache(self._text)
        for settings in given:
            for dated in (settings, *(later for _, later in settings.later)):
                self.of(dated)

    def of(self, settings: HiveSettings) -> Recipe:
        return self._load(settings.model or DEFAULT_MODEL, settings.tier1 or DEFAULT_TIER1, self.outputs)

    def _text(self, settings: HiveSettings, counted: bool = False) -> str:
        """As a database keeps them. A remembered model is taken as unchanged until it has `counted`."""
        model = settings.model or DEFAULT_MODEL
        if not (settings.sha256 or model in shipped_names()):
            model = str(Path(model).expanduser().absolute())
        sha256 = (not counted and settings.sha256) or self.of(settings).sha256
        used = {"model": model, "tier1": settings.tier1 or DEFAULT_TIER1, "sha256": sha256}
        return json.dumps(settings.given() | used)


class Batch:
    """A clip's error becomes a failed record, unless it is of a kind in `raises`."""

    def __init__(
        self,
        clips: Sequence[Clip],
        recipes: Recipes,
        ledger: "Ledger | None",
        runner: Runner,
        recount: bool = False,
        raises: tuple[type[BeepiError], ...] = (),
        progress: Progress = lambda *_: None,
    ) -> None:
        """Settles what the hives' clips share, and so which clips are `finished` and need no work."""
        self._clips, self._recipes, self._ledger, self._runner = clips, recipes, ledger, runner
        self._raises, self._progress = raises, progress
        self._ids: dict[str, str] = {}

        done = ledger.finished(clips, recipes.text) if ledger else {}
        if recount or recipes.outputs.paths:  # output files must agree with the record
            done = {source: file for source, file in done.items() if file.revision == REVISION}
        self._survey = Survey(clips, ledger)
        self._settle(done)
        self._done = {
            clip.source: file
            for clip in clips
            if (file := done.get(clip.source)) and not self._is_stale(clip, file)
        }
        self.finished = set() if recipes.outputs.paths else set(self._done)

    def records(self, with_finished: bool = True) -> Iterator[tuple[Clip, Record]]:
        """In the order of the clips, though each is stored as soon as it is counted."""
        fresh, early = self._count([c for c in self._clips if c.source not in self.finished]), {}
        ids = [self._done[clip.source].record_id for clip in self._clips if clip.source in self.finished]
        stored = self._ledger.records(ids) if self._ledger else iter(())
        for clip in self._clips:
            if clip.source not in self.finished:
                while clip.source not in early:
                    source, record = next(fresh)
                    early[source], self._ids[source] = record, record.id
                yield clip, early.pop(clip.source)
            elif with_finished:
                yield clip, next(stored)

    def stored(self) -> Iterator[tuple[Clip, Record]]:
        """After the run: each of the clips' records once, now that it is settled which copies stand."""
        assert self._ledger
        clips = {self._ids.get(c.source) or self._done[c.source].record_id: c for c in self._clips}
        return ((clips[record.id], record) for record in self._ledger.records(list(clips)))

    def notices(self) -> Iterator[str]:
        """For after the run."""
        if self._ledger:
            yield from self._ledger.notices()
        if older := sum((file.revision or 0) < REVISION for file in self._done.values()):
            yield (
                f"{older} of {len(self._clips)} clips were counted in an older way, and do not compare "
                "with new counts; --recount counts them again"
            )

    def _settle(self, done: dict[str, "CountedFile"]) -> None:
        """Learns from the clips that are to be counted. One that is alone, with no database, has no view."""
        sizes = Counter(clip.hive for clip in self._clips)
        shared = [clip for clip in self._clips if clip.hive and (self._ledger or sizes[clip.hive] > 1)]
        new = [clip for clip in shared if clip.source not in done]
        self._survey.place([clip.source for clip in new], lambda clips: self._run(LOOKING, clips, Look))
        self._survey.anchor(new)
        self._survey.settle_length(new, lambda sample: self._run("measuring bees", sample, Measure))

        def watch(clip: Clip, recipe: Recipe) -> Watch:
            return Watch(clip, recipe, self._survey.length(clip), self._survey.bearings(clip))

        self._survey.settle_entrance(new, lambda sample: self._run("finding the entrance", sample, watch))

    def _is_stale(self, clip: Clip, file: "CountedFile") -> bool:
        """It was counted before its view's length or entrance was known. Older revisions wait to be asked."""
        if file.revision != REVISION or file.motions is None:
            return False
        if file.bees_in is None and file.view in self._survey.newly_found:
            return True
        length = self._survey.length(clip)
        return length is not None and length.origin == "settled" and length.pixels != file.bee_length

    def _count(self, clips: list[Clip]) -> Iterator[tuple[str, Record]]:
        def job(clip: Clip, recipe: Recipe) -> Count:
            length, bearings = self._survey.length(clip), self._survey.bearings(clip)
            return Count(clip, recipe, length, bearings, identify=bool(self._ledger))

        errors = self._survey.errors
        for clip in clips:
            if error := errors.get(clip.source):
                yield clip.source, self._store(clip, error)
        for clip, result in self._run("counting", [c for c in clips if c.source not in errors], job):
            yield clip.source, self._store(clip, result)

    def _run(
        self, stage: str, clips: list[Clip], job: Callable[[Clip, Recipe], Job]
    ) -> Iterator[tuple[Clip, Any]]:
        done = 0

        def tick(*_: object) -> None:
            self._progress(stage, done, len(clips))

        jobs = (job(clip, self._recipes.of(clip.settings)) for clip in clips)
        for finished, result in self._runner(jobs, self._progress if len(self._clips) == 1 else tick):
            done += 1
            yield finished.clip, result
            tick()

    def _store(self, clip: Clip, result: Counted | BeepiError) -> Record:
        if isinstance(result, BeepiError):
            if isinstance(result, self._raises) or not isinstance(result, SourceError | UsageError):
                raise result
            analyser = self._recipes.of(clip.settings).analyser(clip.settings.view)
            result = Counted(analyser.failure(clip.source, result), None)
        self._survey.learn_if_alone(clip, result)
        box = (self._ledger and self._ledger.row_of_the_box(clip)) or {}
        started_at = clip.started_at
        if not clip.clock and result.measurement.frames:  # a worker has opened it and come to no harm
            with suppress(SourceError):
                started_at = VideoFile(clip.path).tagged_time()
        times = {"started_at": started_at, "clock_synced": clock_synced_at(started_at)}
        times |= {key: box[key] for key in times if key in box}
        origin = Origin.from_row({"source": clip.source, "hive": clip.hive, **times})
        measurement = result.measurement
        if measurement.frames and (placement := self._survey.placements.get(clip.source)):
            measurement = replace(measurement, view=placement.view, camera_shift=placement.camera_shift)
        record = Record.of(origin, measurement, Energy.from_row(box), clip.name if clip.kept else None)
        if not self._ledger:
            return record
        if record.status != "failed" and (known := self._done.get(clip.source)):  # read only for output files
            return next(self._ledger.records([known.record_id]))
        return self._ledger.add(clip, self._recipes.text(clip.settings, True), record, result.footage)
