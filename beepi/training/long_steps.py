"""Long steps: run on every core, with their progress on standard error."""

import logging
import multiprocessing
import os
import signal
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from typing import Any, TypeVar

import cv2

EVERY_SECONDS = 10

log = logging.getLogger(__name__)

Item = TypeVar("Item")
Result = TypeVar("Result")

_work: Callable[[Any], Any]


def tracked(
    items: Iterable[Item], title: str, total: int, size: Callable[[Item], int] = lambda _: 1
) -> Iterator[Item]:
    """Plain lines, not a bar: runs are long, and their output often goes to a log."""
    started = reported = time.monotonic()
    done = 0
    log.info("%s: %d to do", title, total)
    for item in items:
        yield item
        done += size(item)
        if (now := time.monotonic()) - reported > EVERY_SECONDS and 0 < done < total:
            reported = now
            log.info(
                "%s: %d of %d, about %.0f s left", title, done, total, (now - started) * (total / done - 1)
            )


def map_on_all_cores(work: Callable[[Item], Result], jobs: Iterable[Item]) -> Iterator[Result]:
    """Results in order. Workers are forked, so `work` may close over large data at no cost."""
    cv2.setNumThreads(0)  # OpenCV's thread pool does not survive a fork
    cores = len(os.sched_getaffinity(0))  # a job on a cluster gets only some of the machine's
    pool = ProcessPoolExecutor(cores, multiprocessing.get_context("fork"), _adopt, (work,))
    try:
        yield from pool.map(_run, jobs)
    finally:
        pool.shutdown(cancel_futures=True)


def _adopt(work: Callable[[Any], Any]) -> None:
    global _work
    _work = work
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C


def _run(job: Any) -> Any:
    return _work(job)
