"""What live cameras share: reading on a thread, the end of a capture, and a recording that may fail."""

import math
import threading
from collections.abc import Callable, Generator, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from queue import Queue
from typing import Any, cast

from beepi.errors import SourceError
from beepi.sources.base import Stream
from beepi.system.files import cause_of
from beepi.vision.frame import Frame

QUEUE_BYTES = 12 << 20


@dataclass
class Recording:
    """Where a camera writes its clip. A camera notes a failure here, and goes on giving frames."""

    path: Path
    max_bytes: int
    fault: str | None = None
    is_open: bool = False

    def fail(self, cause: Exception | str) -> None:
        self.fault = self.fault or (
            cause_of(cause) if isinstance(cause, OSError) else str(cause) or repr(cause)
        )

    def goes_on(self) -> bool:
        with suppress(OSError):  # not written yet
            if self.path.stat().st_size > self.max_bytes:
                self.fail("the clip is larger than the quota or the free space")
        return not self.fault

    @contextmanager
    def attempt(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.fail(error)


class Reel:
    """Holds the recording that is wanted, if any. It can be changed while the camera runs."""

    def __init__(self, recording: Recording | None = None) -> None:
        self.recording = recording
        self._running: Recording | None = None
        self._recorder: Any = None
        self._stack = ExitStack()

    def follow(self, start: Callable[[Recording], AbstractContextManager[Any]]) -> Any:
        """For the camera to call before each frame. It gives what `start` yielded, or None."""
        if (wanted := self.recording) is not self._running:
            self.close()
            self._running = wanted
            if wanted:
                wanted.is_open = True
                with wanted.attempt():
                    self._recorder = self._stack.enter_context(start(wanted))
        return self._recorder

    def close(self) -> None:
        self._stack.close()
        if self._running:
            self._running.is_open = False
        self._running = self._recorder = None


@contextmanager
def live_stream(stream: Stream, seconds: float) -> Iterator[Stream]:
    """The first `seconds` of a stream, whose generator of frames ends by raising SourceError, if at all.

    The counter works in bursts and a camera does not wait, so a thread reads ahead. When its queue is
    full the camera drops frames, which shows in their times.
    """
    with closing(cast(Generator[Frame, None, None], stream.frames)) as frames:
        first = next(frames)
        queue: Queue[Frame | Exception | None] = Queue(max(2, QUEUE_BYTES // (first.y.size * 3 // 2)))
        stop, is_endless = threading.Event(), math.isinf(seconds)

        def read(time: float) -> None:
            try:
                while time + 1.5 / stream.fps <= seconds and not stop.is_set():
                    queue.put(frame := next(frames))
                    time = frame.time
            except SourceError as error:
                reached = time + 1 / stream.fps
                when = "" if is_endless else f" at {reached:.1f} s of {seconds:g} s"
                stream.faults.append(f"the stream ended{when}: {error}")
            except Exception as error:
                queue.put(error)
            finally:
                queue.put(None)

        def deliver() -> Iterator[Frame]:
            while (item := queue.get()) is not None:
                if isinstance(item, Exception):
                    raise item
                yield item

        stream.frames = deliver()
        stream.expected_frames = None if is_endless else max(1, round(seconds * stream.fps))
        reader = threading.Thread(target=read, args=(first.time,), name="camera", daemon=True)
        queue.put(first)
        del first  # or it would hold one of the decoder's buffers to the end
        reader.start()
        try:
            yield stream
        finally:
            stop.set()
            # No time limit: a driver that never returns holds the camera until the process is ended.
            while reader.is_alive():
                while not queue.empty():
                    queue.get()
                reader.join(0.05)
