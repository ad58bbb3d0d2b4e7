"""A run over clips: skips what is done, surveys, counts, and alone writes to the database."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any

from beepi.archive.events import EventTables
from beepi.archive.jobs import LOOKING, Count, Counted, Job, Look, Measure, Picture, Recipe, Runner
from beepi.archive.names import clock_synced_at
from beepi.archive.plan import Clip
from beepi.archive.survey import Survey
from beepi.classifiers.loading import DEFAULT_MODEL, shipped_names
from beepi.config.hive_settings import HiveSettings
from beepi.counting.analyser import REVISION, Progress
from beepi.counting.outputs import Events, Outputs
from beepi.errors import BeepiError, SourceError, UsageError
from beepi.records.record import Energy, Origin, Record
from beepi.sources.video_file import VideoFile
from beepi.vision.view import DEFAULT_TIER1, View

if TYPE_CHECKING:
    from beepi.archive.ledger import Ledger
    from beepi.records.files import CountedFile

_EVENT_FIGURES = attrgetter("frames", "motions", "upward", "downward", "lateral", "bees_in", "bees_out")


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
        self._copies = 0
        """How many clips' events were left out."""

        done = ledger.finished(clips, recipes.text) if ledger else {}
        if recount or recipes.outputs.destinations:  # output files must agree with the record
            done = {source: file for source, file in done.items() if file.revision == REVISION}
        self._survey = Survey(clips, ledger)
        self._settle(done)
        self._done = {
            clip.source: file
            for clip in clips
            if (file := done.get(clip.source)) and not self._is_stale(clip, file)
        }
        self.finished = set() if recipes.outputs.destinations else set(self._done)

    def records(self, with_finished: bool = True) -> Iterator[tuple[Clip, Record]]:
        """In the order of the clips, though each is stored as soon as it is counted. The tables come last."""
        with EventTables(self._recipes.outputs.tables) as tables:
            fresh, early = self._count([c for c in self._clips if c.source not in self.finished]), {}
            ids = [self._done[clip.source].record_id for clip in self._clips if clip.source in self.finished]
            stored = self._ledger.records(ids) if self._ledger else iter(())
            for clip in self._clips:
                if clip.source not in self.finished:
                    while clip.source not in early:
                        counted, result = next(fresh)
                        early[counted.source] = record = self._store(counted, result)
                        self._ids[counted.source] = record.id
                        if isinstance(result, Counted) and result.events:
                            tables.add(counted.source, record, result.events)
                    yield clip, early.pop(clip.source)
                elif with_finished:
                    yield clip, next(stored)
            tables.write(self._standing(tables.kept(clip.source for clip in self._clips)))
        if self._ledger:
            self._picture_views(self._ledger)

    def stored(self, among: Iterable[Clip] | None = None) -> Iterator[tuple[Clip, Record]]:
        """After the run: each of the clips' records once, now that it is settled which copies stand."""
        assert self._ledger
        among = self._clips if among is None else among
        clips = {self._ids.get(c.source) or self._done[c.source].record_id: c for c in among}
        return ((clips[record.id], record) for record in self._ledger.records(list(clips)))

    def notices(self) -> Iterator[str]:
        """For after the run."""
        if self._ledger:
            yield from self._ledger.notices()
        if self._copies:
            yield f"left out the events of {self._copies} of {len(self._clips)} clips, as another copy counts"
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
        watch = partial(self._count_job, identify=False, for_the_entrance=True)
        self._survey.settle_entrance(new, lambda sample: self._run("finding the entrance", sample, watch))

    def _is_stale(self, clip: Clip, file: "CountedFile") -> bool:
        """It was counted before its view's length or entrance was known. Older revisions wait to be asked."""
        if file.revision != REVISION or file.motions is None:
            return False
        if file.bees_in is None and file.view in self._survey.newly_found:
            return True
        length = self._survey.length(clip)
        return length is not None and length.origin == "settled" and length.pixels != file.bee_length

    def _standing(self, kept: Iterator[tuple[Record, Events]]) -> Iterator[tuple[Record, Events]]:
        """Each recording once, with the hive and time that it has by now. A clip on its own always stands."""
        seen = set()
        for record, events in kept:
            now = next(self._ledger.records([record.id])) if self._ledger else record
            if now.id in seen or (now.superseded and len(self._clips) > 1):
                self._copies += 1
            else:
                seen.add(now.id)
                yield now, events

    def _picture_views(self, ledger: "Ledger") -> None:
        """Those that lack one, each from its busiest clip, which is likely to be well lit."""
        pictured = ledger.pictured()
        views = {source: file.view for source, file in self._done.items()}
        views |= {source: placement.view for source, placement in self._survey.placements.items()}
        best: dict[tuple[str | None, str | None], tuple[Clip, Record]] = {}
        for clip, record in self.stored(
            c for c in self._clips if (c.hive, views.get(c.source)) not in pictured
        ):
            key = record.hive, record.view
            if record.motions is None or record.superseded or key in pictured:
                continue
            if key not in best or record.motions > (best[key][1].motions or 0):
                best[key] = clip, record
        chosen = dict(best.values())
        plain = HiveSettings(View())  # a clip's remembered model may have gone
        jobs = (Picture(clip, self._recipes.of(plain)) for clip in chosen)
        for job, jpeg in self._runner(jobs, lambda *_: None):
            if isinstance(jpeg, bytes):  # otherwise the next run tries again
                ledger.add_picture(chosen[job.clip], jpeg)

    def _count(self, clips: list[Clip]) -> Iterator[tuple[Clip, Counted | BeepiError]]:
        job = partial(self._count_job, identify=bool(self._ledger))
        errors = self._survey.errors
        yield from ((clip, errors[clip.source]) for clip in clips if clip.source in errors)
        yield from self._run("counting", [clip for clip in clips if clip.source not in errors], job)

    def _count_job(self, clip: Clip, recipe: Recipe, **purpose: bool) -> Count:
        return Count(clip, recipe, self._survey.length(clip), self._survey.bearings(clip), **purpose)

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
            stored = next(self._ledger.records([known.record_id]))
            if _EVENT_FIGURES(stored) == _EVENT_FIGURES(record):  # more may be known of the entrance by now
                return stored
        return self._ledger.add(clip, self._recipes.text(clip.settings, True), record, result.footage)
