"""Runs jobs on the workers of a Dask scheduler."""

import threading
import uuid
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from itertools import islice
from typing import Any, Self

from beepi.archive.jobs import Job
from beepi.archive.pool import Pool
from beepi.counting.analyser import Progress
from beepi.errors import BeepiError, SourceError, UsageError

_CONNECT_SECONDS = 15
_JOBS_AHEAD = 2000  # enough for a large cluster, without sending the scheduler a whole archive
_thread = threading.local()


class Cluster:
    def __init__(self, address: str, warn: Callable[[str], None]) -> None:
        self._address, self._warn = address, warn

    def __enter__(self) -> Self:
        try:
            from distributed import Client
        except ImportError as error:
            raise UsageError(
                "--scheduler needs Dask: in beepi's checkout, pip install '.[cluster]'"
            ) from error
        try:
            self._client = Client(self._address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, TypeError) as error:
            raise UsageError(f"{self._address}: no Dask scheduler answers there ({error})") from error
        if not self._client.nthreads():
            self._warn(f"{self._address} has no workers yet; waiting for them")
        return self

    def __exit__(self, *_: object) -> None:
        self._client.close()

    def run(self, jobs: Iterable[Job], progress: Progress) -> Iterator[tuple[Job, Any]]:
        from distributed import KilledWorker, as_completed

        waiting, sent, running = iter(jobs), {}, as_completed(loop=self._client.loop)

        def send(number: int) -> None:
            for job in islice(waiting, number):
                future = self._client.submit(_Parcel(job), key=f"beepi-{uuid.uuid4().hex}")
                sent[future.key] = job
                running.add(future)

        send(_JOBS_AHEAD)
        for future in running:
            try:
                result = future.result()
            except KilledWorker:
                result = SourceError("several workers in turn died while counting it")
            except (Exception, CancelledError) as error:
                cause = str(error).partition("\n")[0] or type(error).__name__
                raise BeepiError(f"{self._address}: the cluster failed ({cause}); rerun to go on") from error
            yield sent.pop(future.key), result
            if self._client.status == "running":
                send(1)
        if next(waiting, None):
            raise BeepiError(f"{self._address}: the scheduler has gone; rerun to go on")


class _Parcel:
    """Runs on a worker. As a plain argument, the job's tuples would be taken apart by Dask."""

    def __init__(self, job: Job) -> None:
        self._job = job

    def __call__(self) -> Any:
        if not hasattr(_thread, "pool"):
            _thread.pool = Pool(1, fork=False)
        ((_, result),) = _thread.pool.run([self._job], lambda *_: None)
        return result
