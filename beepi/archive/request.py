"""From the options of `beepi count` to a run, for the command and for Python alike."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict

from beepi.archive.cluster import Cluster
from beepi.archive.jobs import Runner
from beepi.archive.names import Naming
from beepi.archive.plan import Clip, hive_settings, plan_clips
from beepi.archive.pool import Pool
from beepi.archive.run import Batch, Recipes
from beepi.config.hive_settings import HiveSettings, hive_key
from beepi.counting.analyser import Progress
from beepi.counting.outputs import Outputs, check_request
from beepi.errors import BeepiError, UsageError
from beepi.vision.view import Coordinates

if TYPE_CHECKING:
    from beepi.archive.ledger import Ledger

AnyPath = str | os.PathLike[str]
_PATHS = ("db", "settings", "motions", "passages", "tracks", "annotate")


class Options(TypedDict, total=False):
    """None is the same as left out."""

    bee_length: float | None
    fps: float | None
    model: AnyPath | None
    tier1: str | None
    entrance: Coordinates | None
    hive_side: str | None
    mask: str | Iterable[Coordinates] | None
    hive: str | None
    pattern: str | None
    timezone: str | None
    settings: AnyPath | None
    motions: AnyPath | None
    passages: AnyPath | None
    tracks: AnyPath | None
    annotate: AnyPath | None
    show_rejected: bool
    db: AnyPath | None
    recount: bool
    forget: bool


class Request:
    def __init__(self, options: Options) -> None:
        """Refuses options that cannot work, whatever the clips."""
        if unknown := sorted(options.keys() - Options.__optional_keys__):
            raise TypeError(f"unexpected keyword argument {unknown[0]!r}")
        given: dict[str, Any] = {key: value for key, value in options.items() if value is not None}
        paths = {key: Path(given[key]) for key in _PATHS if key in given}
        if "model" in given:
            given["model"] = os.fspath(given["model"])
        self.db, settings = paths.pop("db", None), paths.pop("settings", None)
        self._options, self._common = options, HiveSettings.parse(given)
        self._hives = hive_settings(settings, self._common)
        self._naming = Naming(given.get("pattern"), given.get("hive"))
        self._outputs = Outputs(show_rejected=given.get("show_rejected", False), **paths)
        self.labels: dict[str, dict[str, Any]] = {}
        """By hive, once it is open. They include those that the database remembers."""

    @contextmanager
    def open(
        self,
        files: Sequence[Path],
        runner: AbstractContextManager[Runner],
        warn: Callable[[str], None],
        progress: Progress = lambda *_: None,
        raises: type[BeepiError] = UsageError,
    ) -> Iterator[Batch]:
        """A clip on its own `raises` such errors. Among several it fails, and the rest are counted."""
        check_request(files, self._common.fps, self._outputs, self.db)
        recipes = Recipes(self._outputs, [self._common, *self._hives.values()])
        with runner as run, self._open_ledger() as ledger:
            memory = ledger.memory if ledger else None
            naming = memory.naming if memory else self._naming
            clips = plan_clips(files, naming, self._common, self._hives, warn, memory)
            self.labels = self._label(clips, ledger)
            recount = self._options.get("recount", False)
            yield Batch(clips, recipes, ledger, run, recount, (raises,) if len(clips) == 1 else (), progress)

    @contextmanager
    def _open_ledger(self) -> Iterator["Ledger | None"]:
        if self.db is None:
            yield None
            return
        from beepi.archive.ledger import Ledger
        from beepi.archive.memory import Memory
        from beepi.records.store import Store  # sqlite-utils is slow to import

        given = self._options
        with Store(self.db) as store:
            yield Ledger(
                store, Memory(store, given.get("pattern"), given.get("hive"), given.get("forget", False))
            )

    def _label(self, clips: Sequence[Clip], ledger: "Ledger | None") -> dict[str, dict[str, Any]]:
        """A section also labels a hive that only an earlier run has counted."""
        here = {clip.hive for clip in clips}
        labels = {}
        for hive in sorted(filter(None, here.union(f.hive for f in (ledger.memory.files if ledger else ())))):
            if section := self._hives.get(hive_key(hive)):
                labels[hive] = section.labels
            elif self._options.get("forget") and hive in here:
                labels[hive] = {}
        return ledger.relabel(labels) if ledger else labels


@contextmanager
def workers(
    jobs: int | None, scheduler: str | None, warn: Callable[[str], None], fork: bool = sys.platform == "linux"
) -> Iterator[Runner]:
    """A `fork` starts sooner, but is safe only in a process without threads."""
    if jobs is not None and jobs < 1:
        raise UsageError("the number of jobs must be 1 or more")
    if jobs and scheduler:
        raise UsageError("--jobs is for this computer; with --scheduler, the cluster sets the number")
    with Cluster(scheduler, warn) if scheduler else Pool(jobs, fork) as started:
        yield started.run
