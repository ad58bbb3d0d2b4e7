"""Work that is done again and again in a thread of its own, so that nobody has to wait for it."""

import logging
import threading
import time
from collections.abc import Callable

from beepi.errors import BeepiError

log = logging.getLogger(__name__)

FIRST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 5.0, 900.0


class Errand:
    """Runs when asked, and every so often. After a failure it waits ever longer, unless it is urged."""

    def __init__(self, name: str, work: Callable[[], None], every_seconds: float | None = None) -> None:
        self._name, self._work, self._every = name, work, every_seconds
        self._changed = threading.Condition()
        self._asked = self._urged = self._answered = 0
        self._closing = False
        self._thread = threading.Thread(target=self._run, name=f"beepi-{name}", daemon=True)
        self._thread.start()

    def ask(self, urgently: bool = False) -> None:
        with self._changed:
            self._asked += 1
            self._urged = self._asked if urgently else self._urged
            self._changed.notify_all()

    def wait(self, deadline: float) -> None:
        """For the run that was last urged, until that monotonic time."""
        with self._changed:
            self._changed.wait_for(lambda: self._answered >= self._urged, deadline - time.monotonic())

    def close(self) -> None:
        """Work that is under way may end with the process."""
        with self._changed:
            self._closing = True
            self._changed.notify_all()
        self._thread.join(0.1)

    def _run(self) -> None:
        trouble, pause = None, FIRST_PAUSE_SECONDS / 2
        while (request := self._next_request(pause if trouble else None)) is not None:
            try:
                self._work()
                trouble, pause = None, FIRST_PAUSE_SECONDS / 2
            except Exception as error:
                # An unforeseen error's message could hold a secret.
                text = str(error) if isinstance(error, BeepiError) else f"failed with {type(error).__name__}"
                if text != trouble and not self._closing:
                    log.warning("%s: %s; beepi keeps trying", self._name, text)
                trouble, pause = text, min(2 * pause, LONGEST_PAUSE_SECONDS)
            with self._changed:
                self._answered = request
                self._changed.notify_all()

    def _next_request(self, pause: float | None) -> int | None:
        with self._changed:
            self._changed.wait_for(
                lambda: self._closing or (self._urged if pause else self._asked) > self._answered,
                pause or self._every,
            )
            return None if self._closing else self._asked
