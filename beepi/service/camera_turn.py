"""Lends the camera between captures. The lock is on the data folder itself, so it takes no write access."""

import fcntl
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from beepi.config.file import Config
from beepi.errors import BeepiError, SourceError
from beepi.service.locks import CAMERA_LOCK, service_state
from beepi.service.worker import ENVIRONMENT
from beepi.system.child import Child, ChildHung, ChildLost
from beepi.system.files import opened
from beepi.system.locks import try_lock

MARGIN_SECONDS = 2  # what a turn must leave before the next capture
_POLL_SECONDS = 0.2
_SERVICE_WAITS_SECONDS = 2
_ASKING_SECONDS = 20  # a watch may have just begun, by measuring bees


class CameraInUse(BeepiError):
    """The camera is not free now, but will be."""


@contextmanager
def camera_turn(config: Config, seconds: float) -> Iterator[None]:
    """The camera for `seconds`, unless that would run into a capture. A watch gives way."""
    check_free(config, seconds)
    with ExitStack() as stack:
        if config.camera.is_live:
            with suppress(FileNotFoundError):  # no service has run here
                patience = _ask(stack, config) if config.watches else 0
                if not try_lock(stack.enter_context(opened(config.data_dir)), patience):
                    length = config.camera.seconds + MARGIN_SECONDS
                    raise CameraInUse(f"the camera is in use; try again in {length:.0f} s")
        yield


def _ask(stack: ExitStack, config: Config) -> float:
    """Until `stack` closes. Gives how long the answer may take."""
    with suppress(FileNotFoundError):
        try_lock(stack.enter_context(opened(config.data_dir / CAMERA_LOCK)), 1, fcntl.LOCK_SH)
    return _ASKING_SECONDS


def check_free(config: Config, seconds: float = 0) -> None:
    """Raises CameraInUse if a capture is due within `seconds`. A borrower keeps asking: it can move."""
    due = config.camera.is_live and not config.watches and service_state(config.data_dir).due
    if due and (left := max(0, due - time.time())) < seconds + MARGIN_SECONDS:
        free = left + config.camera.seconds + MARGIN_SECONDS
        raise CameraInUse(f"a capture starts in {left:.0f} s; try again in {free:.0f} s")


@contextmanager
def service_turn(config: Config) -> Iterator[None]:
    """Keeps borrowers out. One that overstays gets a moment, and then the capture goes ahead."""
    with ExitStack() as stack:
        with suppress(OSError):
            try_lock(stack.enter_context(opened(config.data_dir)), _SERVICE_WAITS_SECONDS)
        yield


def preview_in_child(config: Config, patience: float, function: str, *arguments: Any) -> Any:
    """The result of `function`, named as "module:name". Call it in a camera turn.

    The child is killed after `patience` seconds, when a capture comes due, and when the caller dies.
    """
    child = Child(quiet=True, environment=ENVIRONMENT)
    try:
        with suppress(OSError):  # short of memory, this process goes first
            Path(f"/proc/{child.pid}/oom_score_adj").write_text("1000")
        child.submit(function, *arguments, patience=patience)
        return child.result(lambda: check_free(config), _POLL_SECONDS)
    except ChildLost as error:
        cause = f"no answer within {patience:g} s" if isinstance(error, ChildHung) else error
        raise SourceError(f"{config.camera.label}: {cause}") from None
    finally:
        child.stop()
