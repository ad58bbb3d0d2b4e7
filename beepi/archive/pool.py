"""Runs jobs in child processes on this computer."""

import os
import sys
from collections.abc import Iterable, Iterator
from typing import Any, Self

from beepi.archive.jobs import Job
from beepi.counting.analyser import Progress
from beepi.errors import SourceError
from beepi.system.child import Child, ChildLost, listen

_TICK_SECONDS = _TIDYING_SECONDS = 1.0


def usable_cores() -> int:
    """A batch system or container may allow fewer than the computer has."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


class Pool:
    """Children start when they are needed, and die with the thread that started them."""

    def __init__(self, size: int | None, fork: bool) -> None:
        self._size, self._fork = size or usable_cores(), fork
        self._jobs: dict[Child, Job] = {}
        """The latest that each child was given."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for child, job in self._jobs.items():
            child.stop(_TIDYING_SECONDS if job.recipe.outputs.annotate else 0)

    def run(self, jobs: Iterable[Job], progress: Progress) -> Iterator[tuple[Job, Any]]:
        waiting = iter(jobs)
        self._hand_out(waiting)
        while any(child.busy for child in self._jobs):
            finished = [
                (self._jobs[child], SourceError(str(result)) if isinstance(result, ChildLost) else result)
                for child, result in listen(self._jobs, _TICK_SECONDS, progress)
            ]
            self._hand_out(waiting)  # first, so that no core idles while a result is stored
            yield from finished

    def _hand_out(self, waiting: Iterator[Job]) -> None:
        for child in [child for child in self._jobs if not child.usable]:
            child.stop()  # one that died while idle is no clip's fault
            del self._jobs[child]
        idle = [child for child in self._jobs if not child.busy]
        while (idle or len(self._jobs) < self._size) and (job := next(waiting, None)):
            child = idle.pop() if idle else Child(self._fork)
            self._jobs[child] = job
            child.submit("beepi.archive.jobs:attempt_in_child", job)
