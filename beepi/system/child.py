"""A supervised child process, since only a kill cures a stuck camera driver, a hung decoder or a leak.

The parent names a function and its arguments. The child sends beats while it works, and then the result.
"""

import ctypes
import gc
import io
import logging
import os
import pickle
import pkgutil
import signal
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe, wait
from typing import Any, NoReturn

from beepi.errors import BeepiError
from beepi.system.files import os_errors

HANG_SECONDS = 30.0
ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "OPENCV_FOR_THREADS_NUM": "1"}
"""Counting works on small arrays, and a pool of threads only burns CPU waiting for them."""

_BEAT_SECONDS = 0.25
_PR_SET_PDEATHSIG = 1
_libc = ctypes.CDLL(None)
_parent: Connection | None = None
_last_beat = 0.0
_chore: Callable[[], bool] = bool


class ChildLost(BeepiError):
    """The child crashed or hung, and has been stopped."""


class ChildHung(ChildLost):
    """It was silent for too long."""


class Child:
    """It dies with the thread that started it.

    A fork has the parent's imports and model for nothing, but is safe only in a process without threads.
    `quiet` drops what it prints: libraries quote a camera's address there, password included.
    """

    def __init__(self, fork: bool = False, quiet: bool = False, environment: dict[str, str] | None = None):
        self.busy = False
        self._patience = self._silent_seconds = 0.0
        self._status: int | None = None
        with os_errors("cannot start a counting process", ChildLost):
            self._pipe, far_end = Pipe()
            with far_end:
                parent = os.getpid()
                if fork:
                    self.pid = os.fork() or _serve(far_end, parent)
                else:
                    self.pid = _spawn(far_end, quiet, environment or {})

    @property
    def usable(self) -> bool:
        """False once it is stopped, or has died while idle."""
        return self._status is None and (self.busy or not self._pipe.poll())

    def submit(self, function: str, *arguments: Any, patience: float | None = None) -> None:
        """`function` is "module:name", so the parent need not load it. `patience` is between beats."""
        self.busy, self._patience, self._silent_seconds = True, patience or HANG_SECONDS, 0
        with suppress(ConnectionError):  # the next read finds it dead
            self._pipe.send((function, arguments))

    def result(self, meanwhile: Callable[[], None], tick_seconds: float) -> Any:
        """Waits for it, and raises it if it is an error. `meanwhile` is called at least once a tick."""
        while True:
            meanwhile()
            for _, result in listen([self], tick_seconds):
                if isinstance(result, BeepiError):
                    raise result
                return result

    def stop(self, tidying_seconds: float = 0) -> int:
        """Its exit status. Given the time, a child at work first unwinds, and so deletes its drafts."""
        if self._status is None:
            self._status = -signal.SIGKILL
            if self.busy and tidying_seconds:
                os.kill(self.pid, signal.SIGTERM)
                with suppress(EOFError, OSError):
                    while self._pipe.poll(tidying_seconds):
                        self._pipe.recv_bytes()
            os.kill(self.pid, signal.SIGKILL)
            self._pipe.close()
            for _ in range(250):  # one that is stuck in a driver, or on a lost disk, cannot even die
                pid, status = os.waitpid(self.pid, os.WNOHANG)
                if pid:
                    self._status = os.waitstatus_to_exitcode(status)
                    break
                time.sleep(0.002)
        self.busy = False
        return self._status

    def _hear(self, has_spoken: bool, waited: float) -> tuple[bool, Any]:
        """Whether the work has ended, and then its result; or else the news of a beat, if there was one."""
        self._silent_seconds = 0 if has_spoken else self._silent_seconds + waited
        if self._silent_seconds > self._patience:
            self.stop()
            return True, ChildHung(f"the counting process hung: no frame for {self._patience:g} s")
        try:
            ended, content = self._pipe.recv() if has_spoken else (False, None)
        except (EOFError, OSError):
            return True, ChildLost(f"the counting process crashed ({cause_of_exit(self.stop())})")
        self.busy = not ended
        return ended, content


def listen(
    children: Iterable[Child], seconds: float, on_beat: Callable[..., None] = lambda *_: None
) -> list[tuple[Child, Any]]:
    """Waits up to `seconds` for news. Gives each child that has ended its work, with its result or error."""
    busy, started = [child for child in children if child.busy], time.monotonic()
    spoken = wait([child._pipe for child in busy], seconds)
    waited = min(time.monotonic() - started, seconds)  # Ctrl-Z is no hang
    finished = []
    for child in busy:
        ended, content = child._hear(child._pipe in spoken, waited)
        if ended:
            finished.append((child, content))
        elif content:
            on_beat(*content)
    return finished


def beat(*news: object) -> None:
    """For each frame, and each batch of crops: tells the parent, if there is one, that the work goes on."""
    global _last_beat
    if _parent and time.monotonic() - _last_beat > _BEAT_SECONDS:
        _last_beat = time.monotonic()
        _send(_parent, (False, news))


def between_calls(chore: Callable[[], bool]) -> None:
    """In a child: while the parent asks nothing, do this short piece of work until it returns False."""
    global _chore
    _chore = chore


def cause_of_exit(status: int | None) -> str:
    return str(signal.strsignal(-status)).lower() if status and status < 0 else f"exit status {status}"


def release_memory() -> None:
    """The C library would keep what was freed, and each stage's peak would add to the next."""
    if trim := getattr(_libc, "malloc_trim", None):
        trim(ctypes.c_size_t(0))


def _spawn(far_end: Connection, quiet: bool, environment: dict[str, str]) -> int:
    actions: list[tuple] = [(os.POSIX_SPAWN_DUP2, far_end.fileno(), 0)]
    if quiet:
        actions += [(os.POSIX_SPAWN_OPEN, number, os.devnull, os.O_WRONLY, 0) for number in (1, 2)]
    program = f"from {__name__} import _main; _main({os.getpid()})"
    command = [sys.executable, "-P", "-c", program]
    return os.posix_spawn(command[0], command, os.environ | ONE_THREAD | environment, file_actions=actions)


def _main(parent: int) -> NoReturn:
    logging.basicConfig(level=logging.INFO, format="%(levelname)s %(message)s")
    pipe = Connection(os.dup(0))  # not inherited: a camera library's helper would keep it open
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    _serve(pipe, parent)


def _serve(pipe: Connection, parent: int) -> NoReturn:
    global _parent
    try:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())
        if sys.platform == "linux":  # by the kernel's hand, since a child that is stuck would never notice
            _libc.prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
        gc.freeze()  # looking through the parent's objects would copy their pages
        gc.set_threshold(700)  # frames are large, so garbage must not wait as it may in the parent
        while os.getppid() == parent:
            _parent = pipe
            _send(pipe, (True, _attempt(*pipe.recv())))
            _parent = None  # nobody listens for beats
            while _chore() and not pipe.poll():
                pass
    finally:
        os._exit(1)  # never the parent's clean-up, and no waiting for a camera library's stuck threads


def _attempt(function: str, arguments: tuple) -> Any:
    try:
        return pkgutil.resolve_name(function)(*arguments)
    except BeepiError as error:
        return error
    except Exception as error:  # its message could hold a password
        return BeepiError(f"the work broke off with {type(error).__name__}")


class _PlainPickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        """numpy's numbers go as Python's: the service's main process and the page do not load numpy."""
        if type(value).__module__ == "numpy" and hasattr(value, "item") and value.ndim == 0:
            return type(value.item()), (value.item(),)
        return NotImplemented


def _send(pipe: Connection, message: tuple) -> None:
    _PlainPickler(buffer := io.BytesIO()).dump(message)
    pipe.send_bytes(buffer.getbuffer())
